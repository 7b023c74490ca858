//! One step of fuzzy local information C-means, in single precision.
//!
//! As in `fuzzy`, `q` is a pixel's least cost over this one, and `r` is `q^(1/(m-1))`.

use super::Step;
use super::tile::Tile;
use super::tile_array::{self, TILE, TileArray, vectors};
use crate::lattice::{Lattice, Patch};
use crate::points::Points;
use crate::power::power;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Added to each cost, so that a pixel on its centre causes no division by zero.
const MIN_COST: f32 = 1e-36;

struct Problem<'a> {
    points: Points<'a>,
    weights: &'a [f32],
    centers: Vec<f32>,
}

/// Updates `memberships` in place from their old values and `centers`, and returns the new centres.
/// The objective is the sum of `u^m d^2 + G`, where `G` is the paper's fuzzy factor.
pub fn flicm_step(
    points: Points,
    lattice: &Lattice,
    weights: &[f32],
    centers: &[f64],
    m: f64,
    memberships: &mut [f32],
) -> Result<Step> {
    let (k, bands) = (super::fuzzy::check_arguments(&points, centers, m)?, points.bands);
    lattice.check_weights(weights)?;
    let valid = points.len == lattice.len && lattice.rows_in(memberships)? == k;
    Error::unless(valid, "the memberships must be K x pixels")?;
    let narrow = centers.iter().map(|&value| value as f32).collect();
    let problem = Problem { points, weights, centers: narrow };
    let cost = k * (if m == 2.0 { 2 } else { 12 } + bands / 4);
    let parts = lattice.sweep(memberships, 0.0, cost, |patch, rows| match m == 2.0 {
        true => vectorized!(step(&problem, Two, patch, rows)),
        false => vectorized!(step(&problem, m, patch, rows)),
    })?;
    let totals = parallel::sum_parts(parts);
    let is_finite = totals.iter().all(|total| total.is_finite());
    Error::unless(is_finite, "the centres are too far from the pixels for single precision")?;
    let mut next: Vec<_> = problem.centers.iter().map(|&value| f64::from(value)).collect();
    for (center, sums) in next.chunks_exact_mut(bands).zip(totals.chunks_exact(bands + 1)) {
        if sums[bands] > 0.0 {
            center.iter_mut().zip(sums).for_each(|(value, sum)| *value += sum / sums[bands]);
        }
    }
    Ok(Step::new(centers, next, bands, totals[k * (bands + 1)]))
}

/// The fuzzifier m. The usual m = 2 has its own type, so that its powers stay in registers.
trait Fuzzifier: Copy {
    /// Each value, which is in [0, 1], to the power m.
    fn raise<S: Simd>(self, simd: S, values: TileArray<f32>) -> TileArray<f32>;
    /// The same to the power `1 / (m - 1)`.
    fn root<S: Simd>(self, simd: S, values: TileArray<f32>) -> TileArray<f32>;
}

#[derive(Clone, Copy)]
struct Two;

impl Fuzzifier for Two {
    #[inline(always)]
    fn raise<S: Simd>(self, simd: S, mut values: TileArray<f32>) -> TileArray<f32> {
        for index in vectors::<S, f32>() {
            values.set(index, values.get(simd, index) * values.get(simd, index));
        }
        values
    }

    #[inline(always)]
    fn root<S: Simd>(self, _: S, values: TileArray<f32>) -> TileArray<f32> {
        values
    }
}

impl Fuzzifier for f64 {
    #[inline(always)]
    fn raise<S: Simd>(self, simd: S, mut values: TileArray<f32>) -> TileArray<f32> {
        let mut wide = TileArray::<f64>::zero();
        for index in vectors::<S, f64>() {
            let base = tile_array::converted::<S, f64, f32>(simd, &values[index * S::f64s::LEN..]);
            wide.set(index, power(simd, base, self));
        }
        values.iter_mut().zip(*wide).for_each(|(out, value)| *out = value as f32);
        values
    }

    #[inline(always)]
    fn root<S: Simd>(self, simd: S, values: TileArray<f32>) -> TileArray<f32> {
        (1.0 / (self - 1.0)).raise(simd, values)
    }
}

/// Turns the memberships into `(1 - u)^m d^2`, sums that over the neighbours into `G`, and turns
/// `G` into the new memberships.
#[simd]
fn step<S: Simd, M: Fuzzifier>(
    simd: S,
    problem: &Problem,
    m: M,
    patch: &mut Patch,
    rows: &mut [&mut [f32]],
) -> Vec<f64> {
    for border in &mut patch.borders {
        let mut rows: Vec<_> = border.rows.iter_mut().map(Vec::as_mut_slice).collect();
        terms(simd, problem, m, border.points.clone(), &mut rows);
    }
    terms(simd, problem, m, patch.points.clone(), rows);
    for (class, row) in rows.iter_mut().enumerate() {
        patch.sums(simd, problem.weights, class, row);
    }
    update(simd, problem, m, patch, rows)
}

/// Replaces these pixels' memberships by `(1 - u)^m d^2`.
#[simd]
fn terms<S: Simd, M: Fuzzifier>(
    simd: S,
    problem: &Problem,
    m: M,
    pixels: Range<usize>,
    rows: &mut [&mut [f32]],
) {
    let mut tile = Tile::new(problem.points.bands, rows.len());
    for range in parallel::ranges(pixels.clone(), TILE) {
        let local = range.start - pixels.start..range.end - pixels.start;
        tile.load(simd, &problem.points, range);
        tile.compute_distances(simd, &problem.centers);
        for (row, squares) in rows.iter_mut().zip(&tile.distances) {
            crate::prefetch(row, local.start + 8 * TILE, 4);
            let mut rest = tile_array::padded(&row[local.clone()]);
            for index in vectors::<S, f32>() {
                rest.set(index, (-rest.get(simd, index) + 1.0).max(0.0));
            }
            let mut term = m.raise(simd, rest);
            for index in vectors::<S, f32>() {
                term.set(index, term.get(simd, index) * squares.get(simd, index));
            }
            term.store(&mut row[local.clone()]);
        }
    }
}

/// Replaces `G` by the memberships. Returns, for each cluster, the weighted sums of the offsets
/// from its centre and their weight; the objective comes last.
#[simd]
fn update<S: Simd, M: Fuzzifier>(
    simd: S,
    problem: &Problem,
    m: M,
    patch: &Patch,
    rows: &mut [&mut [f32]],
) -> Vec<f64> {
    let (Problem { points, centers, .. }, k) = (problem, rows.len());
    let (bands, zero) = (points.bands, S::f32s::splat(simd, 0.0));
    let (mut tile, mut costs) = (Tile::new(bands, k), vec![TileArray::<f32>::zero(); k]);
    let (mut totals, mut objective) = (vec![zero; k * (bands + 1)], zero);
    for range in parallel::ranges(patch.points.clone(), TILE) {
        let local = range.start - patch.points.start..range.end - patch.points.start;
        tile.load(simd, points, range);
        tile.compute_distances(simd, centers);
        let (mut least, mut total, mut loss) =
            (TileArray([f32::MAX; TILE]), TileArray::<f32>::zero(), zero);
        for ((costs, squares), factors) in costs.iter_mut().zip(&tile.distances).zip(rows.iter()) {
            let factors = tile_array::padded(&factors[local.clone()]);
            for index in vectors::<S, f32>() {
                let cost = squares.get(simd, index) + factors.get(simd, index) + MIN_COST;
                costs.set(index, cost);
                least.set(index, least.get(simd, index).min(cost));
                loss += factors.get(simd, index);
            }
        }
        for costs in &mut costs {
            for index in vectors::<S, f32>() {
                costs.set(index, least.get(simd, index) / costs.get(simd, index));
            }
            *costs = m.root(simd, *costs);
            for index in vectors::<S, f32>() {
                total.set(index, total.get(simd, index) + costs.get(simd, index));
            }
        }
        // Zero in the unused lanes.
        let mut inverse = tile_array::padded(&[1f32; TILE][..local.len()]);
        for index in vectors::<S, f32>() {
            inverse.set(index, inverse.get(simd, index) / total.get(simd, index));
        }
        for (class, totals) in totals.chunks_exact_mut(bands + 1).enumerate() {
            let mut memberships = costs[class];
            for index in vectors::<S, f32>() {
                memberships.set(index, memberships.get(simd, index) * inverse.get(simd, index));
            }
            memberships.store(&mut rows[class][local.clone()]);
            let (soft_weights, squares) = (m.raise(simd, memberships), &tile.distances[class]);
            let (mut weight, mut error) = (zero, zero);
            for index in vectors::<S, f32>() {
                weight += soft_weights.get(simd, index);
                error = soft_weights.get(simd, index).mul_add(squares.get(simd, index), error);
            }
            (totals[bands], loss) = (totals[bands] + weight, loss + error);
            let center = &centers[class * bands..];
            for ((total, values), &center) in totals.iter_mut().zip(&tile.bands).zip(center) {
                let mut sum = zero;
                for index in vectors::<S, f32>() {
                    sum = soft_weights
                        .get(simd, index)
                        .mul_add(values.get(simd, index) - center, sum);
                }
                *total += sum;
            }
        }
        objective += loss;
    }
    totals.into_iter().chain([objective]).map(|total| total.reduce_sum().into()).collect()
}
