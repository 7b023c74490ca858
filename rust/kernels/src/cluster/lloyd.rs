//! Lloyd's iteration that revisits only the points whose label might have changed.
//!
//! Each point remembers by what margin its centre won. That margin shrinks by no more than its
//! own centre's move plus the largest move of another (Hamerly's bound), so until those moves add
//! up to it, the label stands. The cluster sums follow the points that change sides.

use super::nearest::{Found, Screen};
use super::row_sums::RowSums;
use super::seeding::restart_empty;
use super::tile_array::{Lanes, TILE, WIDEST, consecutive, padded, vectors};
use super::{Step, moves};
use crate::bits::ones;
use crate::points::{Points, with_samples};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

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

#[derive(Default)]
struct Totals {
    /// For each cluster: the weighted sums of its points, their weight and their number.
    rows: Vec<f64>,
    /// The largest magnitude that has passed through the sums.
    peaks: Vec<f64>,
}

impl Totals {
    fn merge(&mut self, other: &Self) {
        self.rows.iter_mut().zip(&other.rows).for_each(|(a, b)| *a += b);
        self.peaks.iter_mut().zip(&other.peaks).for_each(|(a, b)| *a = a.max(*b));
    }

    /// Notes the present magnitudes, and says whether the sums still have their digits.
    fn keep_digits(&mut self, bands: usize) -> bool {
        let mut kept = true;
        for (sums, peak) in self.rows.chunks_exact(bands + 2).zip(&mut self.peaks) {
            let size = sums[..bands].iter().fold(0.0, |size: f64, sum| size.max(sum.abs()));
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
        let (bands, rows) = (points.bands, self.totals.rows.chunks_exact(points.bands + 2));
        let total: f64 = rows.clone().map(|row| row[bands]).sum();
        let (mut means, mut objective) = (centers.to_vec(), 0.0);
        for band in 0..bands {
            let overall = rows.clone().map(|row| row[band]).sum::<f64>() / total;
            for (cluster, row) in rows.clone().enumerate() {
                let (at, weight, count) = (cluster * bands + band, row[bands], row[bands + 1]);
                if count > 0.0 {
                    means[at] = row[band] / weight;
                    let (off, apart) = (means[at] - centers[at], means[at] - overall);
                    objective += weight * (off * off - apart * apart);
                }
            }
        }
        let empty = rows.enumerate().filter(|(_, row)| row[bands + 1] == 0.0);
        let empty: Vec<_> = empty.map(|(cluster, _)| cluster).collect();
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
            self.totals = Totals { rows: vec![0.0; k * (bands + 2)], peaks: vec![0.0; k] };
            self.drift = vec![0.0; k];
        } else {
            self.note_moves(moves(&before, centers, bands).collect());
        }
        let drift = self.drift.iter().map(|&drift| (drift as f32).next_up()).collect();
        let pass = Pass { points, screen: Screen::new(centers, bands), drift };
        let (size, cost) = points.plan(k);
        // A job has totals for every cluster to clear and to merge, so it should have more points.
        let size = size.max(16 * k).next_multiple_of(BLOCK);
        let jobs = self.labels.chunks_mut(size).zip(self.due.chunks_mut(size)).enumerate();
        let changes = parallel::map(jobs, cost, |(job, (labels, due))| {
            vectorized!(revisit(&pass, job * size, labels, due))
        })?;
        changes.iter().for_each(|change| self.totals.merge(change));
        Error::unless(self.totals.rows.iter().all(|s| s.is_finite()), "the values are too large")?;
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

/// One job's points, from point `first` on, and the change that they make to the totals.
struct Job<'a, S: Simd> {
    first: usize,
    labels: &'a mut [u16],
    due: &'a mut [f32],
    sums: RowSums<S>,
    peaks: Vec<f64>,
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
    let (points, k, len) = (&pass.points, pass.drift.len(), labels.len());
    let (sums, drifts) = (RowSums::new(simd, k, points.bands), Drifts::new(simd, &pass.drift));
    let mut job = Job { first, labels, due, sums, peaks: vec![0.0; k] };
    let mut ruler = pass.screen.ruler(simd, points);
    // Picking points out costs about six units each. From this many on, a whole tile is quicker.
    let measuring = 2 + k * (points.bands + 3) / 24;
    let crowd = (TILE * measuring / (measuring + 6)) as u32;
    let (mut tiles, mut scattered) = ([0; BLOCK / TILE], [0; BLOCK + WIDEST]);
    for block in parallel::ranges(0..len, BLOCK) {
        let (mut whole, mut count) = (0, 0);
        for tile in parallel::ranges(block, TILE) {
            let due = job.due_in(simd, &drifts, tile.clone());
            let is_whole = due.count_ones() >= crowd && tile.len() == TILE;
            tiles[whole] = first + tile.start;
            whole += usize::from(is_whole);
            let due = if is_whole { 0 } else { due };
            count += list(simd, due, first + tile.start, &mut scattered[count..]);
        }
        let mut lists = scattered[..count].chunks(TILE);
        for place in 0.. {
            let tile = tiles[..whole].get(place).map(|&first| consecutive(first));
            let Some(listed) = tile.as_ref().map(|tile| &tile[..]).or_else(|| lists.next()) else {
                break;
            };
            let found = pass.screen.find(simd, points, &mut ruler, listed);
            job.record(simd, points, &drifts, &found, listed);
        }
    }
    Totals { rows: job.sums.finish(), peaks: job.peaks }
}

/// Writes the points of a tile whose bits are set, and returns their number.
#[inline(always)]
fn list<S: Simd>(simd: S, bits: u64, first: usize, out: &mut [u32]) -> usize {
    let (width, mut count) = (S::u32s::LEN, 0);
    let mut points = S::u32s::from_fn(simd, |lane| lane as u32) + first as u32;
    for index in vectors::<S, f32>() {
        let bits = bits >> (index * width) & ((1 << width) - 1);
        let packed = points.compress(S::mask32s::from_bitmask(simd, bits));
        packed.store_slice(&mut out[count..][..width]);
        count += bits.count_ones() as usize;
        points += width as u32;
    }
    count
}

/// The clusters' drifts; a few are looked up in registers.
struct Drifts<'a, S: Simd>(&'a [f32], [S::u32s; 2]);

impl<'a, S: Simd> Drifts<'a, S> {
    #[inline(always)]
    fn new(simd: S, all: &'a [f32]) -> Self {
        let first = padded(&all[..all.len().min(TILE)]);
        Self(all, [first.get(simd, 0).to_bits(), first.get(simd, 1).to_bits()])
    }

    #[inline(always)]
    fn of(&self, simd: S, labels: S::u32s) -> S::f32s {
        let Self(all, [low, high]) = self;
        let labels = labels.min(all.len() as u32 - 1);
        if all.len() > 2 * S::u32s::LEN {
            return S::f32s::from_fn(
                simd,
                #[inline(always)]
                |lane| all[labels[lane] as usize],
            );
        }
        let bytes = labels * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3]);
        S::f32s::from_bits(low.concat_swizzle_dyn(*high, bytes.to_bytes()))
    }
}

impl<S: Simd> Job<'_, S> {
    /// A bit for each point of a tile whose cluster has drifted as far as it allows.
    #[inline(always)]
    fn due_in(&self, simd: S, drifts: &Drifts<S>, tile: Range<usize>) -> u64 {
        if tile.len() < TILE {
            return (1 << tile.len()) - 1;
        }
        let (labels, due) = (&self.labels[tile.start..][..TILE], &self.due[tile.start..][..TILE]);
        let (width, mut bits) = (S::f32s::LEN, 0);
        for at in (0..TILE).step_by(width) {
            let drift = drifts.of(simd, widened(simd, &labels[at..]));
            let holds = S::f32s::from_slice(simd, &due[at..at + width]).simd_gt(drift);
            bits |= (!holds).to_bitmask() << at;
        }
        bits
    }

    /// Stores what the screen found, and moves the points that changed sides between the totals.
    #[inline(always)]
    fn record(
        &mut self,
        simd: S,
        points: &Points,
        drifts: &Drifts<S>,
        found: &Found,
        listed: &[u32],
    ) {
        let (mut due, mut before) = (Lanes::<f32>::zero(), [0; TILE]);
        for index in vectors::<S, f32>() {
            let reach = found.margins.get(simd, index) + drifts.of(simd, found.labels(simd, index));
            // The factor undoes the rounding up of the drift and of this sum.
            due.set(index, reach * (1.0 - 4.0 * f32::EPSILON));
        }
        let at = listed[0] as usize - self.first;
        if listed.get(TILE - 1).is_some_and(|&last| last - listed[0] == TILE as u32 - 1) {
            before.copy_from_slice(&self.labels[at..at + TILE]);
            self.due[at..at + TILE].copy_from_slice(&*due);
        } else {
            for (lane, &point) in (0..TILE).zip(listed) {
                let at = point as usize - self.first;
                (before[lane], self.due[at]) = (self.labels[at], due[lane]);
            }
        }
        let mut moved = 0;
        for index in vectors::<S, f32>() {
            let at = index * S::f32s::LEN;
            moved |=
                widened(simd, &before[at..]).simd_ne(found.labels(simd, index)).to_bitmask() << at;
        }
        with_samples!(points.samples, |data| for lane in
            ones(moved & u64::MAX >> (TILE - listed.len()))
        {
            let (point, label) = (listed[lane] as usize, found.labels[lane] as u16);
            let weighted = (point, points.weight(point));
            if before[lane] != NO_LABEL {
                self.sums.add(simd, data, weighted, before[lane], -1.0);
            }
            self.sums.add(simd, data, weighted, label, 1.0);
            self.labels[point - self.first] = label;
            let (peak, distance) =
                (&mut self.peaks[usize::from(label)], found.distances[lane].into());
            if distance > *peak {
                *peak = distance;
            }
        });
    }
}

#[inline(always)]
fn widened<S: Simd>(simd: S, labels: &[u16]) -> S::u32s {
    let labels = &labels[..S::u32s::LEN];
    S::u32s::from_fn(
        simd,
        #[inline(always)]
        |lane| labels[lane].into(),
    )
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
