//! The objectives of K-means, FCM and K-harmonic means, for many sets of centres in one pass.

use super::fitness::check_positions;
use super::fuzzy::distance_ratios;
use super::tile::Tile;
use super::tile_array::{self, TILE, vectors};
use crate::points::Points;
use crate::power::{MIN_LOG2, exp2, log2};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// What a point adds, from its distances d to a set of centres.
#[derive(Clone, Copy)]
pub enum PointLoss {
    /// The least d^2.
    Nearest,
    /// (sum of d^-inner)^-outer
    Harmonic { inner: f64, outer: f64 },
}

/// The weighted sum for each set of `k` centres in `positions`.
pub fn population_losses(
    points: Points,
    positions: &[f64],
    k: usize,
    loss: PointLoss,
) -> Result<Vec<f64>> {
    check_positions(positions, k * points.bands)?;
    let mut work = 2;
    if let PointLoss::Harmonic { inner, outer } = loss {
        Error::unless(inner > 0.0 && outer > 0.0, "the exponents must be above zero")?;
        work = 12;
    }
    let (size, cost) = points.plan_jobs(work * positions.len() / points.bands);
    let parts = parallel::map(parallel::ranges(0..points.len, 2 * size), cost, |range| {
        vectorized!(accumulate(&points, positions, k, loss, range))
    })?;
    Ok(parallel::sum_parts(parts))
}

#[simd]
fn accumulate<S: Simd>(
    simd: S,
    points: &Points,
    positions: &[f64],
    k: usize,
    loss: PointLoss,
    range: Range<usize>,
) -> Vec<f64> {
    let zero = S::f64s::splat(simd, 0.0);
    let mut tile = Tile::new(points.bands, k);
    let mut totals = vec![zero; positions.len() / points.bands / k];
    for range in parallel::ranges(range, TILE) {
        tile.load(simd, points, range.clone());
        let weights = tile_array::weights(points, range);
        for (centers, total) in positions.chunks_exact(k * points.bands).zip(&mut totals) {
            tile.compute_distances(simd, centers);
            let PointLoss::Harmonic { inner, outer } = loss else {
                for index in vectors::<S, f64>() {
                    let mut least = tile.distances[0].get(simd, index);
                    for distances in &tile.distances[1..] {
                        least = least.min(distances.get(simd, index));
                    }
                    *total = least.mul_add(weights.get(simd, index), *total);
                }
                continue;
            };
            // FCM's ratios are these terms divided by the nearest centre's, so they cannot
            // overflow.
            let (least, inverse) = distance_ratios::<S, false>(simd, &mut tile, 1.0 + 2.0 / inner);
            for index in vectors::<S, f64>() {
                let (least, inverse) = (least.get(simd, index), inverse.get(simd, index));
                let value = if inner == 2.0 && outer == 1.0 {
                    least * inverse
                } else {
                    let log = (log2(simd, least) * (inner / 2.0) + log2(simd, inverse)) * outer;
                    (least.simd_gt(0.0) & log.simd_gt(MIN_LOG2))
                        .select(exp2(simd, log.min(1023.0)), zero)
                };
                // A stale lane has no weight, but its value may have overflowed.
                let weight = weights.get(simd, index);
                *total += weight.simd_gt(0.0).select(value * weight, zero);
            }
        }
    }
    totals.into_iter().map(|total| total.reduce_sum()).collect()
}
