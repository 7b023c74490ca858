//! One step of EM for Gaussian classes under a Potts prior, in the mean-field approximation.

use super::gaussians::{Gaussians, normalise};
use super::moments::Moments;
use super::tile_array::{self, Lanes, TILE, vectors};
use crate::lattice::{Lattice, Patch};
use crate::points::Points;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::f64::consts::{LN_2, LOG2_E};

/// Smaller memberships would be subnormal in single precision, which some processors are slow at.
const NEGLIGIBLE: f64 = 1e-30;

/// Replaces `shares` by the posteriors, where a class's log prior is the weighted sum of its shares
/// among the neighbours. Returns the classes' `Moments` under them, and the free energy.
pub fn potts_moments(
    points: Points,
    lattice: &Lattice,
    weights: &[f32],
    classes: &Gaussians,
    shares: &mut [f32],
) -> Result<Vec<f64>> {
    classes.check(&points)?;
    lattice.check_weights(weights)?;
    let fits = points.len == lattice.len && lattice.rows_in(shares)? == classes.k();
    Error::unless(fits, "the memberships must be K x pixels")?;
    let cost = 2 * classes.k() + classes.sums() / 8;
    let parts = lattice.sweep(shares, 0.0, cost, |patch, rows| {
        vectorized!(update(&points, patch, weights, classes, rows))
    })?;
    Ok(parallel::add_up(parts))
}

#[simd]
fn update<S: Simd>(
    simd: S,
    points: &Points,
    patch: &mut Patch,
    weights: &[f32],
    classes: &Gaussians,
    rows: &mut [&mut [f32]],
) -> Vec<f64> {
    for (class, own) in rows.iter_mut().enumerate() {
        patch.sums(simd, weights, class, own);
    }
    let (mut tile, mut offsets) = classes.room();
    let mut moments = Moments::new(&classes.centers, points.bands, classes.is_full);
    let mut priors = vec![Lanes::<f64>::zero(); classes.k()];
    let mut energy = S::f64s::splat(simd, 0.0);
    for range in parallel::ranges(patch.own.clone(), TILE) {
        let here = range.start - patch.own.start..range.end - patch.own.start;
        tile.load(simd, points, range.clone());
        classes.measure(simd, &mut tile, &mut offsets);
        for ((logs, priors), sums) in tile.distances.iter_mut().zip(&mut priors).zip(rows.iter()) {
            let sums = tile_array::padded(&sums[here.clone()]);
            for lane in 0..TILE {
                priors[lane] = f64::from(sums[lane]) * LOG2_E;
                logs[lane] += priors[lane];
            }
        }
        let mut logs = normalise(simd, &mut tile.distances);
        for ((shares, priors), out) in tile.distances.iter().zip(&priors).zip(rows.iter_mut()) {
            let mut narrow = Lanes::<f32>::zero();
            for lane in 0..TILE {
                // Each pair of neighbours has been counted from both sides.
                logs[lane] -= 0.5 * shares[lane] * priors[lane];
                narrow[lane] = if shares[lane] > NEGLIGIBLE { shares[lane] as f32 } else { 0.0 };
            }
            narrow.store(&mut out[here.clone()]);
        }
        let counts = tile_array::weights(points, range);
        for index in vectors::<S, f64>() {
            energy = logs.get(simd, index).mul_add(counts.get(simd, index), energy);
        }
        moments.add(simd, &tile, &counts);
    }
    moments.finish(-LN_2 * energy.reduce_sum())
}
