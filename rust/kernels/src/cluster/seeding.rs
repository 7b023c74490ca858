//! Initial centres: k-means++, random distinct points, and restarts of empty clusters.

use super::distance_kernel::DistanceKernel;
use super::tile_array::{self, TILE, vectors};
use crate::points::Points;
use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Each point's squared distance to the nearest centre so far.
struct NearestSquares<'a> {
    points: Points<'a>,
    squares: Vec<f64>,
    /// The weighted sum of `squares` over each job, so that a draw scans only one job.
    job_sums: Vec<f64>,
    job_size: usize,
}

impl<'a> NearestSquares<'a> {
    fn new(points: Points<'a>, centers: &[f64]) -> Result<Self> {
        let (squares, job_size) = (vec![f64::MAX; points.len], points.plan_jobs(1).0);
        let mut nearest = Self { points, squares, job_sums: Vec::new(), job_size };
        nearest.add(centers)?;
        Ok(nearest)
    }

    fn add(&mut self, centers: &[f64]) -> Result<()> {
        let points = self.points;
        let cost = points.plan_jobs(centers.len() / points.bands).1;
        self.job_sums =
            parallel::fill(&mut self.squares, self.job_size, cost, |range, squares| {
                vectorized!(update_squares(&points, centers, range, squares))
            })?;
        Ok(())
    }

    /// The potential, the weighted sum of `squares`, after adding each candidate alone.
    fn potentials_with(&self, candidates: &[f64]) -> Result<Vec<f64>> {
        let (size, cost) = self.points.plan_jobs(candidates.len() / self.points.bands);
        let parts = parallel::map(parallel::ranges(0..self.points.len, size), cost, |range| {
            vectorized!(sum_potentials(&self.points, candidates, range, &self.squares))
        })?;
        Ok(parallel::sum_parts(parts))
    }

    /// A point drawn by weight times squared distance; `None` once all points are centres.
    fn draw(&self, stream: &mut Stream) -> Option<usize> {
        let job = pick(
            self.job_sums.iter().copied(),
            stream.uniform() * self.job_sums.iter().sum::<f64>(),
        )?;
        let range = job * self.job_size..self.points.len.min((job + 1) * self.job_size);
        let terms = range.clone().map(|point| self.points.weight(point) * self.squares[point]);
        Some(range.start + pick(terms, stream.uniform() * self.job_sums[job])?)
    }
}

/// The index at which the running total of `weights` passes `target`; never one of weight zero.
fn pick(weights: impl Iterator<Item = f64>, mut target: f64) -> Option<usize> {
    let mut last = None;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (last, target) = (Some(index), target - weight);
        if target < 0.0 {
            break;
        }
    }
    last
}

#[simd]
fn update_squares<S: Simd>(
    simd: S,
    points: &Points,
    centers: &[f64],
    range: Range<usize>,
    squares: &mut [f64],
) -> f64 {
    let mut kernel = DistanceKernel::new(simd, points, centers);
    let mut potential = S::f64s::splat(simd, 0.0);
    for (range, squares) in parallel::ranges(range, TILE).zip(squares.chunks_mut(TILE)) {
        let all_distances = kernel.distances_in(simd, range.clone());
        let (weights, mut updated) =
            (tile_array::weights(points, range), tile_array::padded(squares));
        for index in vectors::<S, f64>() {
            let mut least = updated.get(simd, index);
            for distances in all_distances {
                least = least.min(distances.get(simd, index));
            }
            potential += least * weights.get(simd, index);
            updated.set(index, least);
        }
        squares.copy_from_slice(&updated[..squares.len()]);
    }
    potential.reduce_sum()
}

#[simd]
fn sum_potentials<S: Simd>(
    simd: S,
    points: &Points,
    candidates: &[f64],
    range: Range<usize>,
    squares: &[f64],
) -> Vec<f64> {
    let mut kernel = DistanceKernel::new(simd, points, candidates);
    let mut potentials = vec![S::f64s::splat(simd, 0.0); candidates.len() / points.bands];
    for range in parallel::ranges(range, TILE) {
        let all_distances = kernel.distances_in(simd, range.clone());
        let (squares, weights) =
            (tile_array::padded(&squares[range.clone()]), tile_array::weights(points, range));
        for (potential, distances) in potentials.iter_mut().zip(all_distances) {
            for index in vectors::<S, f64>() {
                let least = distances.get(simd, index).min(squares.get(simd, index));
                *potential += least * weights.get(simd, index);
            }
        }
    }
    potentials.into_iter().map(|potential| potential.reduce_sum()).collect()
}

/// Greedy k-means++: each centre is the best of a few points drawn by squared distance.
pub fn plus_plus(points: Points, k: usize, seed: u64) -> Result<Vec<f64>> {
    let mut stream = Stream::new(seed, 1);
    let mut centers = draw_distinct(points, 1, 1, seed)?;
    let mut nearest = NearestSquares::new(points, &centers)?;
    for placed in 1..k {
        let mut candidates = Vec::new();
        for _ in 0..2 + (k as f64).ln() as usize {
            let point = nearest
                .draw(&mut stream)
                .ok_or(Error::TooFewValues { wanted: k, distinct: placed })?;
            candidates.extend(points.row(point));
        }
        let tried =
            candidates.chunks_exact(points.bands).zip(nearest.potentials_with(&candidates)?);
        let (best, _) = tried.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are candidates");
        centers.extend(best);
        if placed + 1 < k {
            nearest.add(best)?;
        }
    }
    Ok(centers)
}

/// `sets` sets of `k` different values, each drawn by weight.
pub fn draw_distinct(points: Points, k: usize, sets: usize, seed: u64) -> Result<Vec<f64>> {
    let mut stream = Stream::new(seed, 0);
    let running = points.weights.map(|weights| {
        let add =
            |total: &mut f64, weight: &f64| Some(*total + weight).inspect(|sum| *total = *sum);
        weights.iter().scan(0.0, add).collect::<Vec<f64>>()
    });
    let mut centers = Vec::new();
    for _ in 0..sets {
        let mut set = Vec::new();
        for placed in 0..k {
            parallel::check_interrupt()?;
            let mut draw = || match &running {
                Some(running) => {
                    let target = stream.uniform() * running[points.len - 1];
                    running.partition_point(|&total| total <= target).min(points.len - 1)
                }
                None => stream.below([points.len])[0],
            };
            let is_new = |row: &Vec<f64>| set.chunks_exact(points.bands).all(|taken| taken != row);
            let row = match (0..32).map(|_| points.row(draw())).find(is_new) {
                Some(row) => row,
                // The values taken hold nearly all the weight: draw among the others directly.
                None => {
                    let mut nearest = NearestSquares::new(points, &set)?;
                    nearest.squares.iter_mut().for_each(|d| *d = f64::from(*d > 0.0));
                    let terms =
                        || nearest.squares.iter().enumerate().map(|(p, d)| d * points.weight(p));
                    let point = pick(terms(), stream.uniform() * terms().sum::<f64>());
                    points.row(point.ok_or(Error::TooFewValues { wanted: k, distinct: placed })?)
                }
            };
            set.extend(row);
        }
        centers.extend(set);
    }
    Ok(centers)
}

/// Moves each `empty` cluster of `next` to the point farthest from `centers` and those moved.
pub fn restart_empty(
    points: Points,
    centers: &[f64],
    empty: &[usize],
    next: &mut [f64],
) -> Result<()> {
    let mut nearest = NearestSquares::new(points, centers)?;
    for &cluster in empty {
        let squares = &nearest.squares;
        let farthest = (1..points.len).fold(0, |a, b| if squares[b] > squares[a] { b } else { a });
        if squares[farthest] > 0.0 {
            let row = points.row(farthest);
            next[cluster * points.bands..][..points.bands].copy_from_slice(&row);
            nearest.add(&row)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Samples;

    #[test]
    fn rare_values_are_found_and_missing_ones_reported() {
        let points = Points::new(Samples::U8(&[1, 2, 3]), 1, Some(&[1e12, 1.0, 1.0])).unwrap();
        for start in [draw_distinct(points, 3, 1, 5), plus_plus(points, 3, 5)] {
            let mut start = start.unwrap();
            start.sort_by(f64::total_cmp);
            assert_eq!(start, [1.0, 2.0, 3.0]);
        }
        let refusal = Err(Error::TooFewValues { wanted: 4, distinct: 3 });
        assert_eq!(draw_distinct(points, 4, 1, 5), refusal);
        assert_eq!(plus_plus(points, 4, 5), refusal);
    }
}
