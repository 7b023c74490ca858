//! The criteria that population methods minimise, for many sets of centres in one pass.

use super::fitness_f32::cluster_sums_f32;
use super::tile::Tile;
use super::tile_array::{self, TILE, TileArray, vectors};
use super::{max_norm, squared_distance};
use crate::points::{Points, SortedBand};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Up to this many points, distances are always in double precision.
const FEW_POINTS: usize = 4096;

/// The terms of Omran's fitness, where `a` is the mean distance from a cluster's points to its
/// centre. If a cluster is empty, `je` and `dmax` are infinite.
pub struct Criteria {
    /// The mean of `a`: the quantisation error.
    pub je: f64,
    /// The largest `a`.
    pub dmax: f64,
    /// The least distance between two centres; zero for a single one.
    pub dmin: f64,
}

impl Criteria {
    /// From each cluster's weight and weighted sum of distances.
    pub fn new(clusters: &[[f64; 2]], centers: &[f64]) -> Self {
        let bands = centers.len() / clusters.len();
        let (mut total, mut dmax, mut least) = (0.0, 0.0, f64::INFINITY);
        for (at, &[weight, distance]) in clusters.iter().enumerate() {
            let mean = if weight > 0.0 { distance / weight } else { f64::INFINITY };
            (total, dmax) = (total + mean, mean.max(dmax));
            for other in centers[..at * bands].chunks_exact(bands) {
                least = least.min(squared_distance(other, &centers[at * bands..]));
            }
        }
        let dmin = if clusters.len() > 1 { least.sqrt() } else { 0.0 };
        Self { je: total / clusters.len() as f64, dmax, dmin }
    }
}

pub(super) fn check_positions(positions: &[f64], size: usize) -> Result<()> {
    let is_valid = size > 0 && !positions.is_empty() && positions.len().is_multiple_of(size);
    Error::unless(is_valid, "positions must be particles x K x bands")?;
    Error::unless(positions.iter().all(|value| value.is_finite()), "positions must be finite")
}

/// The criteria of each set of `k` centres in `positions`. On many points the distances are in
/// single precision, unless rounding could reach the fifth digit of `je`. It usually keeps seven.
pub fn criteria(points: Points, positions: &[f64], k: usize) -> Result<Vec<Criteria>> {
    let size = k * points.bands;
    check_positions(positions, size)?;
    let totals =
        if points.len > FEW_POINTS { cluster_sums_f32(points, positions, k)? } else { None };
    let Some(totals) = totals else { return exact_criteria(points, positions, k) };
    let mut results = from_totals(&totals, positions, k, points.bands);
    let (mut indices, mut imprecise) = (Vec::new(), Vec::new());
    for (index, centers) in positions.chunks_exact(size).enumerate() {
        // Rounding moves a centre, and a point near it, by this much at most.
        let max_error = f64::from(f32::EPSILON) * max_norm(centers, points.bands) + 1e-17;
        if max_error > 5e-6 * results[index].je {
            indices.push(index);
            imprecise.extend(centers);
        }
    }
    if !indices.is_empty() {
        let exact = exact_criteria(points, &imprecise, k)?;
        indices.into_iter().zip(exact).for_each(|(index, exact)| results[index] = exact);
    }
    Ok(results)
}

fn from_totals(totals: &[f64], positions: &[f64], k: usize, bands: usize) -> Vec<Criteria> {
    let sets = totals.as_chunks().0.chunks_exact(k).zip(positions.chunks_exact(k * bands));
    sets.map(|(clusters, centers)| Criteria::new(clusters, centers)).collect()
}

fn exact_criteria(points: Points, positions: &[f64], k: usize) -> Result<Vec<Criteria>> {
    let (size, cost) = points.plan_jobs(2 * positions.len() / points.bands);
    let parts = parallel::map(parallel::ranges(0..points.len, 2 * size), cost, |range| {
        vectorized!(accumulate(&points, positions, k, range))
    })?;
    Ok(from_totals(&parallel::sum_parts(parts), positions, k, points.bands))
}

#[simd]
fn accumulate<S: Simd>(
    simd: S,
    points: &Points,
    positions: &[f64],
    k: usize,
    range: Range<usize>,
) -> Vec<f64> {
    let zero = S::f64s::splat(simd, 0.0);
    let mut tile = Tile::new(points.bands, k);
    let mut totals = vec![[zero; 2]; positions.len() / points.bands];
    for range in parallel::ranges(range, TILE) {
        tile.load(simd, points, range.clone());
        let weights = tile_array::weights(points, range);
        let sets = positions.chunks_exact(k * points.bands).zip(totals.chunks_exact_mut(k));
        for (centers, totals) in sets {
            tile.compute_distances(simd, centers);
            let (mut least, mut roots) = (tile.distances[0], TileArray::<f64>::zero());
            for distances in &tile.distances[1..] {
                for index in vectors::<S, f64>() {
                    least.set(index, least.get(simd, index).min(distances.get(simd, index)));
                }
            }
            for index in vectors::<S, f64>() {
                roots.set(index, least.get(simd, index).sqrt());
            }
            // The first centre at the least distance takes the weight, and leaves none for a tie.
            let mut unclaimed = weights;
            for (total, distances) in totals.iter_mut().zip(&tile.distances) {
                let [mut weight, mut distance] = *total;
                for index in vectors::<S, f64>() {
                    let wins = distances.get(simd, index).simd_eq(least.get(simd, index));
                    let claimed = wins.select(unclaimed.get(simd, index), zero);
                    unclaimed.set(index, wins.select(zero, unclaimed.get(simd, index)));
                    weight += claimed;
                    distance = claimed.mul_add(roots.get(simd, index), distance);
                }
                *total = [weight, distance];
            }
        }
    }
    totals.into_iter().flatten().map(|total| total.reduce_sum()).collect()
}

/// As `criteria` for one band, where a cluster is a run of values: no pass over the data at all.
pub fn criteria_of_sorted(band: &SortedBand, positions: &[f64], k: usize) -> Result<Vec<Criteria>> {
    check_positions(positions, k)?;
    let (mut order, mut clusters) = (Vec::with_capacity(k), vec![[0.0; 2]; k]);
    let compute_distances = |centers: &[f64]| {
        order.clear();
        order.extend(centers.iter().copied().zip(0..k));
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        order.dedup_by(|later, first| later.0 == first.0);
        clusters.fill([0.0; 2]);
        let mut start = 0;
        for (rank, &(center, label)) in order.iter().enumerate() {
            let end = order.get(rank + 1).map_or(band.values.len(), |&(next, next_label)| {
                // The midpoint is rounded, so correct the split by comparing the distances.
                let is_nearer = |value: &f64| value - center < next - value;
                let mut end = band.count_below(center.midpoint(next));
                while band.values.get(end).is_some_and(is_nearer) {
                    end += 1;
                }
                while end > 0 && !is_nearer(&band.values[end - 1]) {
                    end -= 1;
                }
                let tied = band.values.get(end).is_some_and(|value| value - center == next - value);
                start.max(end + usize::from(tied && label < next_label))
            });
            let middle = band.count_below(center).clamp(start, end);
            let (lower, upper) = (band.sums(start..middle), band.sums(middle..end));
            let distance = (center - band.origin) * (lower.0 - upper.0) - lower.1 + upper.1;
            clusters[label] = [lower.0 + upper.0, distance.max(0.0)];
            start = end;
        }
        Criteria::new(&clusters, centers)
    };
    Ok(positions.chunks_exact(k).map(compute_distances).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Samples;
    use crate::random::Stream;

    #[test]
    fn the_line_agrees_with_the_general_pass_even_on_ties() {
        let mut stream = Stream::new(2, 0);
        let data: Vec<u8> = (0..500).map(|_| stream.below([40])[0] as u8).collect();
        let points = Points::new(Samples::U8(&data), 1, None).unwrap();
        let positions: Vec<f64> = (0..400).map(|_| stream.below([44])[0] as f64).collect();
        let sorted = criteria_of_sorted(&SortedBand::new(points).unwrap(), &positions, 4).unwrap();
        for (a, b) in sorted.iter().zip(criteria(points, &positions, 4).unwrap()) {
            assert_eq!((a.je, a.dmax, a.dmin), (b.je, b.dmax, b.dmin));
        }
    }
}
