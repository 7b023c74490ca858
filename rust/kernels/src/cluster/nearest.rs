//! Finds each point's nearest centre in single precision, yet with the double-precision answer: a
//! point whose two least distances differ by less than their rounding error is done again.

use super::distance_kernel::DistanceKernel;
use super::tile_array::{TILE, TileArray, consecutive, vectors};
use super::{max_norm, squared_distance};
use crate::points::{Points, with_rows};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// The vectors that are compared at once, to hide the latency of each one's comparisons.
const CHAINS: usize = 4;
const UNCERTAIN: u32 = u32::MAX;

/// One set of centres, prepared for finding the nearest.
pub struct NearestSearch<'a> {
    exact: &'a [f64],
    rounded: Vec<f32>,
    bands: usize,
    /// Rounding can change a margin by `absolute + relative * (the least distance)` at most.
    absolute: f32,
    relative: f32,
}

/// The nearest centre of each point of a tile.
pub struct Assignment {
    pub labels: TileArray<u32>,
    pub distances: TileArray<f32>,
    /// A lower bound on how much farther the second nearest centre is; zero for a near tie.
    pub margins: TileArray<f32>,
}

impl Assignment {
    /// The `index`th vector of labels.
    #[inline(always)]
    pub fn labels<S: Simd>(&self, simd: S, index: usize) -> S::u32s {
        S::u32s::from_slice(simd, &self.labels[index * S::u32s::LEN..][..S::u32s::LEN])
    }
}

impl<'a> NearestSearch<'a> {
    pub fn new(centers: &'a [f64], bands: usize) -> Self {
        Self {
            exact: centers,
            bands,
            rounded: centers.iter().map(|&value| value as f32).collect(),
            // The second term covers squares that underflow.
            absolute: 3.0 * f32::EPSILON * max_norm(centers, bands) as f32 + 1e-17,
            relative: (2 * bands + 16) as f32 * f32::EPSILON,
        }
    }

    #[inline(always)]
    pub fn distance_kernel<S: Simd>(
        &'a self,
        simd: S,
        points: &'a Points,
    ) -> DistanceKernel<'a, S, f32> {
        DistanceKernel::new(simd, points, &self.rounded)
    }

    #[inline(always)]
    pub fn centers(&self) -> &[f32] {
        &self.rounded
    }

    #[inline(always)]
    pub fn center(&self, label: usize) -> &[f32] {
        &self.rounded[label * self.bands..][..self.bands]
    }

    /// Assigns up to `TILE` points, whose `indices` must rise.
    #[inline(always)]
    pub fn assign<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        kernel: &mut DistanceKernel<S, f32>,
        indices: &[u32],
    ) -> Assignment {
        let squares = kernel.distances(simd, indices);
        self.assign_among(simd, points, squares, 0..squares.len(), indices)
    }

    /// The same from squared distances, where only the `candidates` can be the nearest.
    #[inline(always)]
    pub fn assign_among<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        squares: &[TileArray<f32>],
        candidates: impl Iterator<Item = usize> + Clone,
        indices: &[u32],
    ) -> Assignment {
        let zero = TileArray::zero();
        let mut assignment =
            Assignment { labels: TileArray([0; TILE]), distances: zero, margins: zero };
        let mut all_certain = S::mask32s::splat(simd, true);
        for group in 0..vectors::<S, f32>().len() / CHAINS {
            let far = S::f32s::splat(simd, f32::MAX);
            let mut ranks = [(far, far, S::u32s::splat(simd, 0)); CHAINS];
            for candidate in candidates.clone() {
                let (distances, label) =
                    (&squares[candidate], S::u32s::splat(simd, candidate as u32));
                for (at, (best, second, winner)) in ranks.iter_mut().enumerate() {
                    let distance = distances.get(simd, CHAINS * group + at);
                    *winner = distance.simd_lt(*best).select(label, *winner);
                    *second = second.min(best.max(distance));
                    *best = best.min(distance);
                }
            }
            for (at, (best, second, winner)) in ranks.into_iter().enumerate() {
                let (index, best) = (CHAINS * group + at, best.sqrt());
                let upper_bound = best.mul_add(1.0 + self.relative, self.absolute);
                let is_certain = second.simd_gt(upper_bound * upper_bound);
                let margin = (second.sqrt() - upper_bound) * (1.0 - self.relative);
                let winner = is_certain.select(winner, S::u32s::splat(simd, UNCERTAIN));
                all_certain &= is_certain;
                winner.store_slice(&mut assignment.labels[index * S::u32s::LEN..][..S::u32s::LEN]);
                assignment.distances.set(index, best);
                assignment.margins.set(index, is_certain.select(margin, S::f32s::splat(simd, 0.0)));
            }
        }
        if !all_certain.all_true() {
            for (label, &point) in assignment.labels.iter_mut().zip(indices) {
                if *label == UNCERTAIN {
                    *label = self.nearest_in_f64(simd, points, point as usize) as u32;
                }
            }
        }
        assignment
    }

    /// The nearest centre in double precision; a tie goes to the first.
    #[simd]
    #[inline(never)]
    fn nearest_in_f64<S: Simd>(&self, _: S, points: &Points, point: usize) -> usize {
        let mut best = (0, f64::INFINITY);
        with_rows!(points, |data, bands| {
            let row = &data[point * bands..][..bands];
            for (label, center) in self.exact.chunks_exact(bands).enumerate() {
                let distance = squared_distance(row, center);
                best = if distance < best.1 { (label, distance) } else { best };
            }
        });
        best.0
    }
}

/// Writes the index of each point's nearest centre.
pub fn nearest(points: Points, centers: &[f64], labels: &mut [u16]) -> Result<()> {
    let k = points.count_centers(centers)?;
    Error::unless(labels.len() == points.len, "each point needs one label")?;
    let search = NearestSearch::new(centers, points.bands);
    let (size, cost) = points.plan_jobs(k);
    parallel::fill(labels, size, cost, |range, labels| {
        vectorized!(label_range(&points, &search, range, labels));
    })?;
    Ok(())
}

#[simd]
fn label_range<S: Simd>(
    simd: S,
    points: &Points,
    search: &NearestSearch,
    range: Range<usize>,
    labels: &mut [u16],
) {
    let mut kernel = search.distance_kernel(simd, points);
    for (range, labels) in parallel::ranges(range, TILE).zip(labels.chunks_mut(TILE)) {
        let assignment =
            search.assign(simd, points, &mut kernel, &consecutive(range.start)[..range.len()]);
        labels.iter_mut().zip(*assignment.labels).for_each(|(out, label)| *out = label as u16);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Samples;
    use crate::random::Stream;

    #[test]
    fn differences_too_small_for_single_precision_are_seen() {
        let data = [0.0, 1.0, 10.0, 11.0].map(|value| 1e9 + value);
        let mut labels = [9; 4];
        let points = Points::new(Samples::F64(&data), 1, None).unwrap();
        nearest(points, &[1e9 + 10.5, 1e9 + 0.5], &mut labels).unwrap();
        assert_eq!(labels, [1, 1, 0, 0]);
    }

    #[test]
    fn every_instruction_set_agrees_with_the_best() {
        let mut stream = Stream::new(1, 1);
        for bands in [1, 3, 7, 13, 27, 40] {
            let data: Vec<f64> = (0..333 * bands).map(|_| stream.normal()).collect();
            let points = Points::new(Samples::F64(&data), bands, None).unwrap();
            let search = NearestSearch::new(&data[..7 * bands], bands);
            let (mut best, mut plain) = ([0; 333], [0; 333]);
            nearest(points, search.exact, &mut best).unwrap();
            for level in crate::levels() {
                fearless_simd::dispatch!(level, simd =>
                    label_range(simd, &points, &search, 0..333, &mut plain));
                assert_eq!(best, plain);
            }
            let exact = |at| fearless_simd::dispatch!(fearless_simd::Level::new(), simd => search.nearest_in_f64(simd, &points, at));
            assert!((0..333).all(|at| usize::from(best[at]) == exact(at)));
        }
    }
}
