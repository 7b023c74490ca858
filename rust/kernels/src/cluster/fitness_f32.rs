//! The weight and the summed distances of each cluster, for many sets of centres, at
//! single-precision speed. Each point goes to the centre that double precision would give it.
//!
//! Neighbouring points are alike, so the box around a tile of them rules out most centres, and
//! often all but one (the filter of Kanungo and others, 2002).

use super::nearest::Screen;
use super::tile::Tile;
use super::tile_array::{self, Lanes, Real, TILE, consecutive, vectors};
use crate::bits::ones;
use crate::points::Points;
use crate::{Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Values and weights up to this, and weights down to its inverse, suit single precision.
const RANGE: f64 = 1e12;

/// Up to `TILE` sets of centres.
struct Sets<'a> {
    screens: Vec<Screen<'a>>,
    /// For each cluster and band, a lane for each set.
    across: Vec<Lanes<f64>>,
}

/// A weight and a sum for each centre in `positions`, or `None` if the data is out of range.
pub fn contest(points: Points, positions: &[f64], k: usize) -> Result<Option<Vec<f64>>> {
    let (size, mut totals) = (k * points.bands, Vec::new());
    if positions.iter().any(|value| value.abs() > RANGE) {
        return Ok(None);
    }
    for positions in positions.chunks(TILE * size) {
        let mut sets = Sets { screens: Vec::new(), across: vec![Lanes::zero(); size] };
        for (lane, centers) in positions.chunks_exact(size).enumerate() {
            sets.screens.push(Screen::new(centers, points.bands));
            sets.across.iter_mut().zip(centers).for_each(|(lanes, &value)| lanes[lane] = value);
        }
        // Longer jobs would lose digits, and a set's sums must not depend on its company.
        let jobs = parallel::ranges(0..points.len, points.plan(8 * k).0.min(1 << 13));
        let cost = points.plan(positions.len() / points.bands).1;
        let mut sums = vec![0.0; 2 * k * sets.screens.len()];
        for wave in jobs.collect::<Vec<_>>().chunks(1024) {
            let work = |range: &Range<usize>| vectorized!(claim(&points, &sets, range.clone()));
            let parts = parallel::map(wave.iter(), cost, work)?.into_iter().chain([Some(sums)]);
            let Some(parts) = parts.collect() else { return Ok(None) };
            sums = parallel::add_up(parts);
        }
        totals.extend(sums);
    }
    Ok(Some(totals))
}

#[simd]
fn claim<S: Simd>(simd: S, points: &Points, sets: &Sets, range: Range<usize>) -> Option<Vec<f64>> {
    let (bands, k) = (points.bands, sets.across.len() / points.bands);
    let zero = S::f32s::splat(simd, 0.0);
    let (mut tile, mut sieve) = (Tile::new(bands, k), Sieve::new(bands, k));
    let (mut totals, mut rivals) = (vec![[zero; 2]; k * sets.screens.len()], vec![0; k]);
    for range in parallel::ranges(range, TILE) {
        tile.load(simd, points, range.clone());
        let given = tile_array::weights(points, range.clone());
        let fits = |all, weight: &f64| all & (1.0 / RANGE..=RANGE).contains(weight);
        given[..range.len()].iter().fold(true, fits).then_some(())?;
        let (mut weights, mut whole) = (Lanes::<f32>::zero(), zero);
        weights.iter_mut().zip(*given).for_each(|(out, weight)| *out = f32::of(weight));
        for index in vectors::<S, f32>() {
            whole += weights.get(simd, index);
        }
        let contested = sieve.sift(simd, &tile.bands, sets)?;
        for (label, &kept) in sieve.kept.iter().enumerate() {
            for set in ones(kept & !contested) {
                let squares = tile.measure_one(simd, sets.screens[set].center(label));
                let mut sum = zero;
                for index in vectors::<S, f32>() {
                    sum = squares.get(simd, index).sqrt().mul_add(weights.get(simd, index), sum);
                }
                let [weight, distance] = &mut totals[set * k + label];
                (*weight, *distance) = (*weight + whole, *distance + sum);
            }
        }
        let listed = consecutive(range.start);
        for set in ones(contested) {
            let (screen, mut count) = (&sets.screens[set], 0);
            for (label, kept) in sieve.kept.iter().enumerate() {
                rivals[count] = label;
                count += (kept >> set & 1) as usize;
            }
            let rivals = &rivals[..count];
            // Measuring several centres at once reads the tile less often.
            if count >= 4 && 4 * count > 3 * k {
                tile.measure(simd, screen.centers());
            } else {
                for &label in rivals {
                    tile.distances[label] = tile.measure_one(simd, screen.center(label));
                }
            }
            let listed = &listed[..range.len()];
            let found = screen.rank(simd, points, &tile.distances, rivals.iter().copied(), listed);
            for &label in rivals {
                let [mut weight, mut distance] = [zero; 2];
                for index in vectors::<S, f32>() {
                    let wins = found.labels(simd, index).simd_eq(label as u32);
                    let claimed = wins.select(weights.get(simd, index), zero);
                    weight += claimed;
                    distance = claimed.mul_add(found.distances.get(simd, index), distance);
                }
                let total = &mut totals[set * k + label];
                *total = [total[0] + weight, total[1] + distance];
            }
        }
    }
    let mut sums = Vec::with_capacity(2 * totals.len());
    for total in totals.as_flattened() {
        sums.push(total.reduce_sum().into());
    }
    Some(sums)
}

/// Rules centres out for a tile, with a set of centres in each lane.
struct Sieve {
    /// For each cluster, a bit for each set in which it may win a point.
    kept: Vec<u64>,
    /// The middle and the half width of the tile's box in each band.
    sides: Vec<(f64, f64)>,
    /// Each centre's squared distance from the middle, and the nearest centre's bands.
    squares: Vec<Lanes<f64>>,
    nearest: Vec<Lanes<f64>>,
}

impl Sieve {
    fn new(bands: usize, k: usize) -> Self {
        let (squares, nearest) = (vec![Lanes::zero(); k], vec![Lanes::zero(); bands]);
        Self { kept: vec![0; k], sides: vec![(0.0, 0.0); bands], squares, nearest }
    }

    /// Fills `kept`, and returns a bit for each set that keeps more than one centre.
    #[inline(always)]
    fn sift<S: Simd>(&mut self, simd: S, bands: &[Lanes<f32>], sets: &Sets) -> Option<u64> {
        for (side, values) in self.sides.iter_mut().zip(bands) {
            let (mut low, mut high) = (values.get(simd, 0), values.get(simd, 0));
            for index in vectors::<S, f32>() {
                (low, high) = (low.min(values.get(simd, index)), high.max(values.get(simd, index)));
            }
            let (low, high) = (f64::from(low.reduce_min()), f64::from(high.reduce_max()));
            let size = high.max(-low);
            (size <= RANGE).then_some(())?;
            // The box also holds the values as they were before rounding.
            *side = ((low + high) / 2.0, (high - low) / 2.0 + size * 1e-7 + 1e-40);
        }
        let (zero, used) =
            (S::f64s::splat(simd, 0.0), 0..sets.screens.len().div_ceil(S::f64s::LEN));
        let mut least = Lanes([f64::INFINITY; TILE]);
        for (center, squares) in sets.across.chunks_exact(bands.len()).zip(&mut self.squares) {
            for index in used.clone() {
                let mut square = zero;
                for (values, side) in center.iter().zip(&self.sides) {
                    let offset = values.get(simd, index) - side.0;
                    square = offset.mul_add(offset, square);
                }
                let is_nearer = square.simd_lt(least.get(simd, index));
                for (values, nearest) in center.iter().zip(&mut self.nearest) {
                    let before = nearest.get(simd, index);
                    nearest.set(index, is_nearer.select(values.get(simd, index), before));
                }
                least.set(index, square.min(least.get(simd, index)));
                squares.set(index, square);
            }
        }
        let (mut once, mut twice) = (0, 0);
        let centers = sets.across.chunks_exact(bands.len()).zip(&self.squares);
        for ((center, squares), kept) in centers.zip(&mut self.kept) {
            *kept = 0;
            for index in used.clone() {
                // How much the box's most favourable corner gains on the nearest centre.
                let mut gain = zero;
                for ((values, nearest), side) in center.iter().zip(&self.nearest).zip(&self.sides) {
                    let apart = values.get(simd, index) - nearest.get(simd, index);
                    gain = apart.abs().mul_add(2.0 * side.1, gain);
                }
                let reach = (least.get(simd, index) + gain) * (1.0 + 1e-9);
                *kept |=
                    squares.get(simd, index).simd_le(reach).to_bitmask() << (index * S::f64s::LEN);
            }
            *kept &= u64::MAX >> (TILE - sets.screens.len());
            (once, twice) = (once | *kept, twice | once & *kept);
        }
        Some(twice)
    }
}
