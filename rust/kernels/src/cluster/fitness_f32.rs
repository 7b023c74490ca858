//! The fast path of `fitness`: each cluster's weight and sum of distances, for many sets of
//! centres, in single precision. Each point still goes to the centre that is nearest in double
//! precision.
//!
//! Consecutive points are alike, so a tile's bounding box rules out most centres, and often all but
//! one (the filtering algorithm of Kanungo and others, 2002).

use super::nearest::NearestSearch;
use super::tile::Tile;
use super::tile_array::{self, Float, TILE, TileArray, consecutive, vectors};
use crate::bits::ones;
use crate::points::Points;
use crate::{Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Values and weights up to this, and weights down to its inverse, suit single precision.
const F32_LIMIT: f64 = 1e12;

/// Up to `TILE` sets of centres.
struct CenterSets<'a> {
    searches: Vec<NearestSearch<'a>>,
    /// For each cluster and band, a lane for each set.
    transposed: Vec<TileArray<f64>>,
}

/// A weight and a sum for each centre in `positions`, or `None` if the data is out of range.
pub fn cluster_sums_f32(points: Points, positions: &[f64], k: usize) -> Result<Option<Vec<f64>>> {
    let (size, mut totals) = (k * points.bands, Vec::new());
    if positions.iter().any(|value| value.abs() > F32_LIMIT) {
        return Ok(None);
    }
    for positions in positions.chunks(TILE * size) {
        let mut sets =
            CenterSets { searches: Vec::new(), transposed: vec![TileArray::zero(); size] };
        for (lane, centers) in positions.chunks_exact(size).enumerate() {
            sets.searches.push(NearestSearch::new(centers, points.bands));
            sets.transposed.iter_mut().zip(centers).for_each(|(lanes, &value)| lanes[lane] = value);
        }
        // Longer jobs would lose digits. Their size ignores the number of sets, so that a set's
        // sums do not depend on the other sets.
        let jobs = parallel::ranges(0..points.len, points.plan_jobs(8 * k).0.min(1 << 13));
        let cost = points.plan_jobs(positions.len() / points.bands).1;
        let mut sums = vec![0.0; 2 * k * sets.searches.len()];
        for batch in jobs.collect::<Vec<_>>().chunks(1024) {
            let work =
                |range: &Range<usize>| vectorized!(accumulate(&points, &sets, range.clone()));
            let parts = parallel::map(batch.iter(), cost, work)?.into_iter().chain([Some(sums)]);
            let Some(parts) = parts.collect() else { return Ok(None) };
            sums = parallel::sum_parts(parts);
        }
        totals.extend(sums);
    }
    Ok(Some(totals))
}

#[simd]
fn accumulate<S: Simd>(
    simd: S,
    points: &Points,
    sets: &CenterSets,
    range: Range<usize>,
) -> Option<Vec<f64>> {
    let (bands, k) = (points.bands, sets.transposed.len() / points.bands);
    let zero = S::f32s::splat(simd, 0.0);
    let (mut tile, mut filter) = (Tile::new(bands, k), BoxFilter::new(bands, k));
    let (mut totals, mut candidates) = (vec![[zero; 2]; k * sets.searches.len()], vec![0; k]);
    for range in parallel::ranges(range, TILE) {
        tile.load(simd, points, range.clone());
        let exact_weights = tile_array::weights(points, range.clone());
        let is_in_range = |all, weight: &f64| all & (1.0 / F32_LIMIT..=F32_LIMIT).contains(weight);
        exact_weights[..range.len()].iter().fold(true, is_in_range).then_some(())?;
        let (mut weights, mut tile_weight) = (TileArray::<f32>::zero(), zero);
        weights.iter_mut().zip(*exact_weights).for_each(|(out, weight)| *out = f32::of(weight));
        for index in vectors::<S, f32>() {
            tile_weight += weights.get(simd, index);
        }
        let ambiguous = filter.apply(simd, &tile.bands, sets)?;
        for (label, &possible) in filter.possible.iter().enumerate() {
            for set in ones(possible & !ambiguous) {
                let squares = tile.distances_to(simd, sets.searches[set].center(label));
                let mut sum = zero;
                for index in vectors::<S, f32>() {
                    sum = squares.get(simd, index).sqrt().mul_add(weights.get(simd, index), sum);
                }
                let [weight, distance] = &mut totals[set * k + label];
                (*weight, *distance) = (*weight + tile_weight, *distance + sum);
            }
        }
        let indices = consecutive(range.start);
        for set in ones(ambiguous) {
            let (search, mut count) = (&sets.searches[set], 0);
            for (label, possible) in filter.possible.iter().enumerate() {
                candidates[count] = label;
                count += (possible >> set & 1) as usize;
            }
            let candidates = &candidates[..count];
            // With most centres left, doing all at once is faster, as it reads the tile less often.
            if count >= 4 && 4 * count > 3 * k {
                tile.compute_distances(simd, search.centers());
            } else {
                for &label in candidates {
                    tile.distances[label] = tile.distances_to(simd, search.center(label));
                }
            }
            let indices = &indices[..range.len()];
            let assignment = search.assign_among(
                simd,
                points,
                &tile.distances,
                candidates.iter().copied(),
                indices,
            );
            for &label in candidates {
                let [mut weight, mut distance] = [zero; 2];
                for index in vectors::<S, f32>() {
                    let wins = assignment.labels(simd, index).simd_eq(label as u32);
                    let claimed = wins.select(weights.get(simd, index), zero);
                    weight += claimed;
                    distance = claimed.mul_add(assignment.distances.get(simd, index), distance);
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
struct BoxFilter {
    /// For each cluster, a bit for each set in which its centre may be nearest to some point.
    possible: Vec<u64>,
    /// The middle and the half width of the tile's box in each band.
    sides: Vec<(f64, f64)>,
    /// Each centre's squared distance from the middle, and the nearest centre's bands.
    squares: Vec<TileArray<f64>>,
    nearest: Vec<TileArray<f64>>,
}

impl BoxFilter {
    fn new(bands: usize, k: usize) -> Self {
        let (squares, nearest) = (vec![TileArray::zero(); k], vec![TileArray::zero(); bands]);
        Self { possible: vec![0; k], sides: vec![(0.0, 0.0); bands], squares, nearest }
    }

    /// Fills `possible`, and returns a bit for each set with more than one possible centre. `None`
    /// if the values are out of range.
    #[inline(always)]
    fn apply<S: Simd>(
        &mut self,
        simd: S,
        bands: &[TileArray<f32>],
        sets: &CenterSets,
    ) -> Option<u64> {
        for (side, values) in self.sides.iter_mut().zip(bands) {
            let (mut low, mut high) = (values.get(simd, 0), values.get(simd, 0));
            for index in vectors::<S, f32>() {
                (low, high) = (low.min(values.get(simd, index)), high.max(values.get(simd, index)));
            }
            let (low, high) = (f64::from(low.reduce_min()), f64::from(high.reduce_max()));
            let size = high.max(-low);
            (size <= F32_LIMIT).then_some(())?;
            // Widened, so that the box also holds the values as they were before rounding.
            *side = ((low + high) / 2.0, (high - low) / 2.0 + size * 1e-7 + 1e-40);
        }
        let (zero, used) =
            (S::f64s::splat(simd, 0.0), 0..sets.searches.len().div_ceil(S::f64s::LEN));
        let mut least = TileArray([f64::INFINITY; TILE]);
        for (center, squares) in sets.transposed.chunks_exact(bands.len()).zip(&mut self.squares) {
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
        let centers = sets.transposed.chunks_exact(bands.len()).zip(&self.squares);
        for ((center, squares), possible) in centers.zip(&mut self.possible) {
            *possible = 0;
            for index in used.clone() {
                // The most that any corner of the box favours this centre over the middle's
                // nearest.
                let mut gain = zero;
                for ((values, nearest), side) in center.iter().zip(&self.nearest).zip(&self.sides) {
                    let offset = values.get(simd, index) - nearest.get(simd, index);
                    gain = offset.abs().mul_add(2.0 * side.1, gain);
                }
                let limit = (least.get(simd, index) + gain) * (1.0 + 1e-9);
                *possible |=
                    squares.get(simd, index).simd_le(limit).to_bitmask() << (index * S::f64s::LEN);
            }
            *possible &= u64::MAX >> (TILE - sets.searches.len());
            (once, twice) = (once | *possible, twice | once & *possible);
        }
        Some(twice)
    }
}
