use super::{Points, Sample, with_samples};
use crate::{Error, Result, parallel};
use std::ops::Range;

/// One band's distinct values in rising order, with running totals: any run of them, which is
/// what a cluster is on a line, sums in constant time.
pub struct Line {
    pub(crate) values: Vec<f64>,
    /// Moments are taken about this value, to keep their digits.
    pub(crate) origin: f64,
    totals: Vec<(f64, f64)>,
}

impl Line {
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
        // Totals run outward from the origin, so an outlier cannot swamp the values inside it.
        let middle = values.partition_point(|&value| value < origin);
        totals[..=middle].rotate_left(1);
        for at in (0..middle).rev() {
            totals[at] = (totals[at + 1].0 - totals[at].0, totals[at + 1].1 - totals[at].1);
        }
        for at in middle + 1..totals.len() {
            totals[at] = (totals[at - 1].0 + totals[at].0, totals[at - 1].1 + totals[at].1);
        }
        Ok(Self { values, origin, totals })
    }

    /// The weight of a run, and its moment about `origin`.
    #[inline(always)]
    pub(crate) fn sums(&self, run: Range<usize>) -> (f64, f64) {
        let (start, end) = (self.totals[run.start], self.totals[run.end]);
        (end.0 - start.0, end.1 - start.1)
    }
}
