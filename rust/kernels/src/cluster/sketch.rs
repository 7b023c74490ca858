//! A weighted sample that stands for all the points: a lightweight coreset (Bachem, Lucic and
//! Krause, 2018). Half is drawn by weight and half by squared distance from the mean, so that a
//! small class far from the rest is kept.

use super::distance_kernel::Ruler;
use super::squared_distance;
use super::tile_array::{self, Lanes, TILE, vectors};
use crate::bits::ones;
use crate::points::Points;
use crate::random::Stream;
use crate::{Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// The points from which the mean and the spread are guessed. A poor guess biases nothing.
const GLIMPSE: usize = 512;
/// Multiples of this fall evenly between whole numbers, so every stretch gives its share.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// A point's chance is its weight times `flat + far * (its squared distance from mean)`.
struct Chances {
    mean: Vec<f64>,
    flat: f64,
    far: f64,
    seed: u64,
}

/// About `size` of the points, rising, and the weight that each then stands for.
pub fn sketch(points: Points, size: usize, seed: u64) -> Result<(Vec<u32>, Vec<f64>)> {
    let mut stream = Stream::new(seed, 0);
    let drawn = (0..GLIMPSE).map(|_| stream.below([points.len])[0]);
    let glimpse: Vec<_> = drawn.map(|point| (points.row(point), points.weight(point))).collect();
    let seen: f64 = glimpse.iter().map(|(_, weight)| weight).sum();
    let mean_of = |value: &dyn Fn(&[f64]) -> f64| {
        glimpse.iter().map(|(row, weight)| weight / seen * value(row)).sum::<f64>()
    };
    let mean: Vec<_> = (0..points.bands).map(|band| mean_of(&|row| row[band])).collect();
    let variance = mean_of(&|row| squared_distance(row, &mean));
    let total = points.weights.map_or(points.len as f64, |weights| weights.iter().sum());
    let flat = size as f64 / 2.0 / total;
    let chances = Chances { mean, flat, far: (flat / variance).min(f64::MAX), seed };
    let (size, cost) = points.plan(8);
    let parts = parallel::map(parallel::ranges(0..points.len, size), cost, |range| {
        vectorized!(draw(&points, &chances, range))
    })?;
    let (chosen, weights): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    Ok((chosen.concat(), weights.concat()))
}

#[simd]
fn draw<S: Simd>(
    simd: S,
    points: &Points,
    chances: &Chances,
    range: Range<usize>,
) -> (Vec<u32>, Vec<f64>) {
    let mut ruler = Ruler::new(simd, points, &chances.mean);
    let mut stream = Stream::new(chances.seed, 1 + range.start as u64);
    let steps = Lanes(std::array::from_fn(|lane| GOLDEN * lane as f64));
    let (mut chosen, mut stand_for) = (Vec::new(), Vec::new());
    for range in parallel::ranges(range, TILE) {
        let squares = &ruler.measure_range(simd, range.clone())[0];
        let (weights, start) = (tile_array::weights(points, range.clone()), stream.uniform());
        let (mut odds, mut taken) = (Lanes::<f64>::zero(), 0u64);
        for index in vectors::<S, f64>() {
            let rate = squares.get(simd, index).mul_add(chances.far, chances.flat);
            let chance = rate * weights.get(simd, index);
            let is_taken = (steps.get(simd, index) + start).fract().simd_lt(chance);
            taken |= is_taken.to_bitmask() << (index * S::f64s::LEN);
            odds.set(index, chance);
        }
        for lane in ones(taken) {
            chosen.push((range.start + lane) as u32);
            stand_for.push(weights[lane] / odds[lane].min(1.0));
        }
    }
    (chosen, stand_for)
}
