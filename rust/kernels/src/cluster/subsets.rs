//! The squared errors of many subsets of one pool of centres, whose distances are computed once.

use super::tile::Tile;
use super::tile_array::{self, TILE, TileArray, vectors};
use crate::points::Points;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// For each row of `chosen`, the sum of squared distances to the nearest centre that it picks.
pub fn subset_errors(points: Points, pool: &[f64], chosen: &[bool]) -> Result<Vec<f64>> {
    let k = points.count_centers(pool)?;
    let to_indices = |row: &[bool]| (0..row.len()).filter(|&at| row[at]).collect();
    let subsets: Vec<Vec<usize>> = chosen.chunks(k).map(to_indices).collect();
    let valid = chosen.len().is_multiple_of(k) && subsets.iter().all(|subset| !subset.is_empty());
    Error::unless(valid, "each choice needs a truth value for each centre, and one that is true")?;
    let (size, cost) = points.plan_jobs(k + chosen.len() / (points.bands + 3));
    let parts = parallel::map(parallel::ranges(0..points.len, size), cost, |range| {
        vectorized!(accumulate(&points, pool, &subsets, range))
    })?;
    Ok(parallel::sum_parts(parts))
}

#[simd]
fn accumulate<S: Simd>(
    simd: S,
    points: &Points,
    pool: &[f64],
    subsets: &[Vec<usize>],
    range: Range<usize>,
) -> Vec<f64> {
    let mut tile = Tile::new(points.bands, pool.len() / points.bands);
    let mut totals = vec![S::f64s::splat(simd, 0.0); subsets.len()];
    for range in parallel::ranges(range, TILE) {
        tile.load(simd, points, range.clone());
        tile.compute_distances(simd, pool);
        let weights = tile_array::weights(points, range);
        for (total, subset) in totals.iter_mut().zip(subsets) {
            let mut least: TileArray<f64> = tile.distances[subset[0]];
            for &center in &subset[1..] {
                let distances = &tile.distances[center];
                for index in vectors::<S, f64>() {
                    least.set(index, least.get(simd, index).min(distances.get(simd, index)));
                }
            }
            for index in vectors::<S, f64>() {
                *total = least.get(simd, index).mul_add(weights.get(simd, index), *total);
            }
        }
    }
    totals.into_iter().map(|total| total.reduce_sum()).collect()
}
