//! Lloyd's iteration that revisits only the points whose label might have changed.
//!
//! Each point remembers by what margin its centre won. That margin shrinks by no more than its
//! own centre's move plus the largest move of another (Hamerly's bound), so until those moves add
//! up to it, the label stands. The cluster sums follow the points that change sides.

use super::lanes::TILE;
use super::nearest::{Found, Screen, whole};
use super::seeding::restart_empty;
use super::{Step, moves};
use crate::points::{Points, Sample, with_rows};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Points that are sifted together.
const BLOCK: usize = 2048;
const NO_LABEL: u16 = u16::MAX;
/// Sums that have shrunk by this factor have lost too many digits and are built again.
const CANCELLATION: f64 = 1e6;

#[derive(Default)]
pub struct Lloyd {
    labels: Vec<u16>,
    /// The drift of its cluster at which each point must be looked at again.
    due: Vec<f32>,
    /// For each cluster, the total of all that its points' margins may have lost.
    drift: Vec<f64>,
    centers: Vec<f64>,
    totals: Totals,
}

/// Per cluster: the weighted sum of its points, their weight and their number.
#[derive(Default)]
struct Totals {
    sums: Vec<f64>,
    weights: Vec<[f64; 2]>,
    /// The largest magnitude that has passed through the sums.
    peaks: Vec<f64>,
}

impl Totals {
    fn new(k: usize, bands: usize) -> Self {
        Self { sums: vec![0.0; k * bands], weights: vec![[0.0; 2]; k], peaks: vec![0.0; k] }
    }

    #[inline(always)]
    fn add<T: Sample>(&mut self, label: u16, row: &[T], weight: f64, sign: f64) {
        let label = usize::from(label);
        for (sum, &value) in self.sums[label * row.len()..][..row.len()].iter_mut().zip(row) {
            *sum += sign * weight * value.into();
        }
        self.weights[label][0] += sign * weight;
        self.weights[label][1] += sign;
    }

    fn merge(&mut self, other: &Self) {
        self.sums.iter_mut().zip(&other.sums).for_each(|(a, b)| *a += b);
        let weights = self.weights.as_flattened_mut().iter_mut();
        weights.zip(other.weights.as_flattened()).for_each(|(a, b)| *a += b);
        self.peaks.iter_mut().zip(&other.peaks).for_each(|(a, b)| *a = a.max(*b));
    }

    /// Notes the present magnitudes, and says whether the sums still have their digits.
    fn keep_digits(&mut self, bands: usize) -> bool {
        let mut kept = true;
        for (sums, peak) in self.sums.chunks_exact(bands).zip(&mut self.peaks) {
            let size = sums.iter().fold(0.0, |size: f64, sum| size.max(sum.abs()));
            kept &= *peak <= size * CANCELLATION;
            *peak = peak.max(size);
        }
        kept
    }
}

impl Lloyd {
    /// Assigns the points to `centers` and returns their means. An emptied cluster restarts at
    /// the point farthest from its centre.
    ///
    /// The step's objective is the sum of squared distances less a constant of the data: the
    /// differences between steps come free, while the constant would cost a pass.
    pub fn step(&mut self, points: Points, centers: &[f64]) -> Result<Step> {
        self.assign(points, centers)?;
        let (bands, Totals { sums, weights, .. }) = (points.bands, &self.totals);
        let total: f64 = weights.iter().map(|weight| weight[0]).sum();
        let (mut means, mut objective) = (centers.to_vec(), 0.0);
        for band in 0..bands {
            let overall = sums[band..].iter().step_by(bands).sum::<f64>() / total;
            for (cluster, &[weight, count]) in weights.iter().enumerate() {
                let at = cluster * bands + band;
                if count > 0.0 {
                    means[at] = sums[at] / weight;
                    let (off, apart) = (means[at] - centers[at], means[at] - overall);
                    objective += weight * (off * off - apart * apart);
                }
            }
        }
        let empty: Vec<_> = (0..weights.len()).filter(|&at| weights[at][1] == 0.0).collect();
        if !empty.is_empty() {
            restart_empty(points, centers, &empty, &mut means)?;
        }
        Ok(Step::new(centers, means, bands, objective))
    }

    /// The nearest centre of each point at the last step.
    pub fn labels(&self) -> &[u16] {
        &self.labels
    }

    fn assign(&mut self, points: Points, centers: &[f64]) -> Result<()> {
        let (k, bands) = (points.centers_in(centers)?, points.bands);
        // Taken out, so that an interrupted pass leaves a state that starts afresh.
        let before = std::mem::take(&mut self.centers);
        let afresh = before.len() != centers.len() || self.labels.len() != points.len;
        if afresh {
            (self.labels, self.due) = (vec![NO_LABEL; points.len], vec![0.0; points.len]);
            (self.drift, self.totals) = (vec![0.0; k], Totals::new(k, bands));
        } else {
            self.note_moves(moves(&before, centers, bands).collect());
        }
        let drift = self.drift.iter().map(|&drift| (drift as f32).next_up()).collect();
        let pass = Pass { points, screen: Screen::new(centers, bands), drift };
        let (size, cost) = points.plan(k);
        // A job has totals for every cluster to clear and to merge, so it should have more points.
        let size = size.max(16 * k);
        let jobs = self.labels.chunks_mut(size).zip(self.due.chunks_mut(size)).enumerate();
        let changes = parallel::map(jobs, cost, |(job, (labels, due))| {
            vectorized!(revisit(&pass, job * size, labels, due))
        })?;
        changes.iter().for_each(|change| self.totals.merge(change));
        Error::unless(self.totals.sums.iter().all(|s| s.is_finite()), "the values are too large")?;
        if !points.is_integer() && !self.totals.keep_digits(bands) && !afresh {
            return self.assign(points, centers);
        }
        self.centers = centers.to_vec();
        Ok(())
    }

    fn note_moves(&mut self, moves: Vec<f64>) {
        let (mut largest, mut second) = (0.0, 0.0);
        for &distance in &moves {
            (largest, second) = (distance.max(largest), distance.min(largest).max(second));
        }
        for (drift, own) in self.drift.iter_mut().zip(moves) {
            *drift += own + if own == largest { second } else { largest };
        }
    }
}

struct Pass<'a> {
    points: Points<'a>,
    screen: Screen<'a>,
    /// The clusters' drifts, rounded up.
    drift: Vec<f32>,
}

/// Relabels the points that are due, from point `first` on, and returns the change in the totals.
#[simd]
fn revisit<S: Simd>(
    simd: S,
    pass: &Pass,
    first: usize,
    labels: &mut [u16],
    due: &mut [f32],
) -> Totals {
    let (points, k) = (&pass.points, pass.drift.len());
    let mut change = Totals::new(k, points.bands);
    let mut ruler = pass.screen.ruler(points);
    let mut listed = [0; BLOCK + 16];
    let blocks = labels.chunks_mut(BLOCK).zip(due.chunks_mut(BLOCK));
    for ((labels, due), first) in blocks.zip((first..).step_by(BLOCK)) {
        let count = list_due(simd, &pass.drift, first, labels, due, &mut listed);
        for listed in listed[..count].chunks(TILE) {
            let found = pass.screen.find(simd, points, &mut ruler, listed);
            record(pass, &found, listed, first, labels, due, &mut change);
        }
    }
    change
}

/// Lists the points whose cluster has drifted as far as they allow, and returns their number.
#[inline(always)]
fn list_due<S: Simd>(
    simd: S,
    drift: &[f32],
    first: usize,
    labels: &[u16],
    due: &[f32],
    listed: &mut [u32],
) -> usize {
    let mut slack = [f32::INFINITY; BLOCK];
    for ((slack, &label), &due) in slack.iter_mut().zip(labels).zip(due) {
        *slack = due - drift[usize::from(label).min(drift.len() - 1)];
    }
    let (mut points, mut count) = (S::u32s::from_fn(simd, |lane| (first + lane) as u32), 0);
    for slack in slack[..labels.len().next_multiple_of(16)].chunks_exact(S::f32s::LEN) {
        let is_due = !S::f32s::from_slice(simd, slack).simd_gt(0.0);
        points.compress(is_due).store_slice(&mut listed[count..][..S::u32s::LEN]);
        count += is_due.to_bitmask().count_ones() as usize;
        points += S::u32s::LEN as u32;
    }
    count
}

/// Stores what the screen found, and moves the points that changed sides between the totals.
#[inline(always)]
fn record(
    pass: &Pass,
    found: &Found,
    listed: &[u32],
    first: usize,
    labels: &mut [u16],
    due: &mut [f32],
    change: &mut Totals,
) {
    let mut moved = 0u64;
    for (lane, &point) in (0..TILE).zip(listed) {
        let (at, label) = (point as usize - first, whole(found.labels[lane]));
        // The factor undoes the rounding up of the drift and of this sum.
        let reach = found.margins[lane] + pass.drift[usize::from(label)];
        due[at] = reach * (1.0 - 4.0 * f32::EPSILON);
        moved |= u64::from(labels[at] != label) << lane;
    }
    with_rows!(pass.points, |data, bands| while moved != 0 {
        let lane = moved.trailing_zeros() as usize % TILE;
        let (point, label) = (listed[lane] as usize, whole(found.labels[lane]));
        let (row, weight) = (&data[point * bands..][..bands], pass.points.weight(point));
        let before = std::mem::replace(&mut labels[point - first], label);
        if before != NO_LABEL {
            change.add(before, row, weight, -1.0);
        }
        change.add(label, row, weight, 1.0);
        let (peak, distance) =
            (&mut change.peaks[usize::from(label)], found.distances[lane].into());
        if distance > *peak {
            *peak = distance;
        }
        moved &= moved - 1;
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Samples;
    use crate::random::Stream;

    #[test]
    fn skipping_points_changes_nothing() {
        let mut stream = Stream::new(3, 0);
        let data: Vec<u8> = (0..30_000).map(|_| stream.bits() as u8).collect();
        let points = Points::new(Samples::U8(&data), 3, None).unwrap();
        let mut centers: Vec<f64> = data[..27].iter().map(|&value| value.into()).collect();
        let mut pruned = Lloyd::default();
        for _ in 0..25 {
            let plain = Lloyd::default().step(points, &centers).unwrap();
            centers = pruned.step(points, &centers).unwrap().centers;
            assert_eq!(centers, plain.centers);
        }
    }

    #[test]
    fn an_outlier_that_leaves_takes_no_digits_with_it() {
        let points = Points::new(Samples::F64(&[1.0, 2.0, 1e30, -5.0]), 1, None).unwrap();
        let mut lloyd = Lloyd::default();
        lloyd.step(points, &[0.0, -5.0]).unwrap();
        let step = lloyd.step(points, &[0.0, 1e30]).unwrap();
        assert_eq!(step.centers, [-2.0 / 3.0, 1e30]);
    }
}
