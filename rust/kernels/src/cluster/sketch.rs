//! A weighted sample that stands for all the points: a lightweight coreset (Bachem, Lucic and
//! Krause, 2018). Half is drawn by weight and half by squared distance from the mean, so that a
//! small class far from the rest is kept.

use super::distance_kernel::DistanceKernel;
use super::squared_distance;
use super::tile_array::{self, TILE, TileArray, vectors};
use crate::bits::ones;
use crate::points::Points;
use crate::random::Stream;
use crate::{Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// The size of the pilot sample that estimates the mean and variance. Its error causes no bias.
const PILOT_SIZE: usize = 512;
/// Multiples of the golden ratio are spread evenly modulo 1, which stratifies the sample.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// A point's chance is its weight times `base + per_square * (its squared distance from mean)`.
struct Sampling {
    mean: Vec<f64>,
    base: f64,
    per_square: f64,
    seed: u64,
}

/// The rising indices of about `size` points, and their new weights.
pub fn sketch(points: Points, size: usize, seed: u64) -> Result<(Vec<u32>, Vec<f64>)> {
    let mut stream = Stream::new(seed, 0);
    let drawn = (0..PILOT_SIZE).map(|_| stream.below([points.len])[0]);
    let pilot: Vec<_> = drawn.map(|point| (points.row(point), points.weight(point))).collect();
    let pilot_weight: f64 = pilot.iter().map(|(_, weight)| weight).sum();
    let mean_of = |value: &dyn Fn(&[f64]) -> f64| {
        pilot.iter().map(|(row, weight)| weight / pilot_weight * value(row)).sum::<f64>()
    };
    let mean: Vec<_> = (0..points.bands).map(|band| mean_of(&|row| row[band])).collect();
    let variance = mean_of(&|row| squared_distance(row, &mean));
    let total = points.weights.map_or(points.len as f64, |weights| weights.iter().sum());
    let base = size as f64 / 2.0 / total;
    let sampling = Sampling { mean, base, per_square: (base / variance).min(f64::MAX), seed };
    let (size, cost) = points.plan_jobs(8);
    let parts = parallel::map(parallel::ranges(0..points.len, size), cost, |range| {
        vectorized!(draw(&points, &sampling, range))
    })?;
    let (chosen, weights): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    Ok((chosen.concat(), weights.concat()))
}

#[simd]
fn draw<S: Simd>(
    simd: S,
    points: &Points,
    sampling: &Sampling,
    range: Range<usize>,
) -> (Vec<u32>, Vec<f64>) {
    let mut kernel = DistanceKernel::new(simd, points, &sampling.mean);
    let mut stream = Stream::new(sampling.seed, 1 + range.start as u64);
    let steps = TileArray(std::array::from_fn(|lane| GOLDEN * lane as f64));
    let (mut chosen, mut sample_weights) = (Vec::new(), Vec::new());
    for range in parallel::ranges(range, TILE) {
        let squares = &kernel.distances_in(simd, range.clone())[0];
        let (weights, start) = (tile_array::weights(points, range.clone()), stream.uniform());
        let (mut chances, mut taken) = (TileArray::<f64>::zero(), 0u64);
        for index in vectors::<S, f64>() {
            let rate = squares.get(simd, index).mul_add(sampling.per_square, sampling.base);
            let chance = rate * weights.get(simd, index);
            let is_taken = (steps.get(simd, index) + start).fract().simd_lt(chance);
            taken |= is_taken.to_bitmask() << (index * S::f64s::LEN);
            chances.set(index, chance);
        }
        for lane in ones(taken) {
            chosen.push((range.start + lane) as u32);
            sample_weights.push(weights[lane] / chances[lane].min(1.0));
        }
    }
    (chosen, sample_weights)
}
