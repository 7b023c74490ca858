use super::{Points, Sample, with_samples};
use crate::{Error, Result, parallel};
use std::ops::Range;

/// One band's distinct values in rising order, with running totals. On one band a cluster is a run
/// of consecutive values, so its sums take constant time.
pub struct SortedBand {
    pub(crate) values: Vec<f64>,
    /// Moments are taken about this value, to avoid cancellation.
    pub(crate) origin: f64,
    totals: Vec<(f64, f64)>,
    /// Buckets per unit of value. The range is cut into equal buckets to speed up searches.
    scale: f64,
    /// The index in `values` at which each bucket starts.
    starts: Vec<usize>,
}

impl SortedBand {
    pub fn new(points: Points) -> Result<Self> {
        fn pairs<T: Sample>(data: &[T], points: Points) -> Vec<(f64, f64)> {
            data.iter().enumerate().map(|(at, &value)| (value.into(), points.weight(at))).collect()
        }
        Error::unless(points.bands == 1, "this works on one band only; use a grey image")?;
        let mut pairs = with_samples!(points.samples, |data| pairs(data, points));
        parallel::sort(&mut pairs, &|a, b| a.0.total_cmp(&b.0))?;
        let origin = pairs[pairs.len() / 2].0;
        let (mut values, mut totals) = (Vec::new(), vec![(0.0, 0.0)]);
        for equal in pairs.chunk_by(|a, b| a.0 == b.0) {
            let (value, weight) = (equal[0].0, equal.iter().map(|pair| pair.1).sum::<f64>());
            values.push(value);
            totals.push((weight, weight * (value - origin)));
        }
        // Totals accumulate outward from the origin, so an outlier costs nearer values no
        // precision.
        let middle = values.partition_point(|&value| value < origin);
        totals[..=middle].rotate_left(1);
        for at in (0..middle).rev() {
            totals[at] = (totals[at + 1].0 - totals[at].0, totals[at + 1].1 - totals[at].1);
        }
        for at in middle + 1..totals.len() {
            totals[at] = (totals[at - 1].0 + totals[at].0, totals[at - 1].1 + totals[at].1);
        }
        let buckets = (2 * values.len()).min(1 << 13);
        let scale = buckets as f64 / (values[values.len() - 1] - values[0]);
        let mut band = Self { values, origin, totals, scale, starts: vec![0; buckets + 1] };
        for at in 0..band.values.len() {
            let bucket = band.bucket(band.values[at]);
            band.starts[bucket + 1] += 1;
        }
        (0..buckets).for_each(|bucket| band.starts[bucket + 1] += band.starts[bucket]);
        Ok(band)
    }

    #[inline(always)]
    fn bucket(&self, value: f64) -> usize {
        (((value - self.values[0]) * self.scale) as i32).clamp(0, self.starts.len() as i32 - 2)
            as usize
    }

    /// How many values are below the limit.
    #[inline(always)]
    pub(crate) fn count_below(&self, limit: f64) -> usize {
        let bucket = self.bucket(limit);
        let (start, end) = (self.starts[bucket], self.starts[bucket + 1]);
        // Most buckets hold one value or none, and then nothing here needs a branch.
        if end - start <= 1 && start < self.values.len() {
            return start + usize::from(self.values[start] < limit);
        }
        start + self.values[start..end].partition_point(|&value| value < limit)
    }

    /// The weight of a run, and its moment about `origin`.
    #[inline(always)]
    pub(crate) fn sums(&self, run: Range<usize>) -> (f64, f64) {
        let (start, end) = (self.totals[run.start], self.totals[run.end]);
        (end.0 - start.0, end.1 - start.1)
    }
}
