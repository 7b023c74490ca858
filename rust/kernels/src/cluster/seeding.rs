//! Ways to place centres on points.

use super::distance_kernel::Ruler;
use super::tile_array::{self, TILE, vectors};
use crate::points::Points;
use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Each point's squared distance to the nearest centre so far.
struct Coverage<'a> {
    points: Points<'a>,
    closest: Vec<f64>,
    /// The weighted sum of `closest` over each job, which makes drawing a point quick.
    masses: Vec<f64>,
    job_size: usize,
}

impl<'a> Coverage<'a> {
    fn new(points: Points<'a>, centers: &[f64]) -> Result<Self> {
        let (closest, job_size) = (vec![f64::MAX; points.len], points.plan(1).0);
        let mut coverage = Self { points, closest, masses: Vec::new(), job_size };
        coverage.add(centers)?;
        Ok(coverage)
    }

    fn add(&mut self, centers: &[f64]) -> Result<()> {
        let points = self.points;
        let cost = points.plan(centers.len() / points.bands).1;
        self.masses = parallel::fill(&mut self.closest, self.job_size, cost, |range, closest| {
            vectorized!(cover(&points, centers, range, closest))
        })?;
        Ok(())
    }

    /// The total mass that would be left after adding each candidate alone.
    fn left_by(&self, candidates: &[f64]) -> Result<Vec<f64>> {
        let (size, cost) = self.points.plan(candidates.len() / self.points.bands);
        let parts = parallel::map(parallel::ranges(0..self.points.len, size), cost, |range| {
            vectorized!(try_out(&self.points, candidates, range, &self.closest))
        })?;
        Ok(parallel::add_up(parts))
    }

    /// A point drawn by weight times squared distance; `None` once all points are centres.
    fn draw(&self, stream: &mut Stream) -> Option<usize> {
        let job =
            pick(self.masses.iter().copied(), stream.uniform() * self.masses.iter().sum::<f64>())?;
        let range = job * self.job_size..self.points.len.min((job + 1) * self.job_size);
        let masses = range.clone().map(|point| self.points.weight(point) * self.closest[point]);
        Some(range.start + pick(masses, stream.uniform() * self.masses[job])?)
    }
}

/// The place at which the running total of `masses` passes `target`, never one without mass.
fn pick(masses: impl Iterator<Item = f64>, mut target: f64) -> Option<usize> {
    let mut last = None;
    for (place, mass) in masses.enumerate().filter(|&(_, mass)| mass > 0.0) {
        (last, target) = (Some(place), target - mass);
        if target < 0.0 {
            break;
        }
    }
    last
}

#[simd]
fn cover<S: Simd>(
    simd: S,
    points: &Points,
    centers: &[f64],
    range: Range<usize>,
    closest: &mut [f64],
) -> f64 {
    let mut ruler = Ruler::new(simd, points, centers);
    let mut mass = S::f64s::splat(simd, 0.0);
    for (range, closest) in parallel::ranges(range, TILE).zip(closest.chunks_mut(TILE)) {
        let measured = ruler.measure_range(simd, range.clone());
        let (weights, mut kept) = (tile_array::weights(points, range), tile_array::padded(closest));
        for index in vectors::<S, f64>() {
            let mut least = kept.get(simd, index);
            for distances in measured {
                least = least.min(distances.get(simd, index));
            }
            mass += least * weights.get(simd, index);
            kept.set(index, least);
        }
        closest.copy_from_slice(&kept[..closest.len()]);
    }
    mass.reduce_sum()
}

#[simd]
fn try_out<S: Simd>(
    simd: S,
    points: &Points,
    candidates: &[f64],
    range: Range<usize>,
    closest: &[f64],
) -> Vec<f64> {
    let mut ruler = Ruler::new(simd, points, candidates);
    let mut masses = vec![S::f64s::splat(simd, 0.0); candidates.len() / points.bands];
    for range in parallel::ranges(range, TILE) {
        let measured = ruler.measure_range(simd, range.clone());
        let (closest, weights) =
            (tile_array::padded(&closest[range.clone()]), tile_array::weights(points, range));
        for (mass, distances) in masses.iter_mut().zip(measured) {
            for index in vectors::<S, f64>() {
                let least = distances.get(simd, index).min(closest.get(simd, index));
                *mass += least * weights.get(simd, index);
            }
        }
    }
    masses.into_iter().map(|mass| mass.reduce_sum()).collect()
}

/// Greedy k-means++: each centre is the best of a few points drawn by squared distance.
pub fn plus_plus(points: Points, k: usize, seed: u64) -> Result<Vec<f64>> {
    let mut stream = Stream::new(seed, 1);
    let mut centers = draw_distinct(points, 1, 1, seed)?;
    let mut coverage = Coverage::new(points, &centers)?;
    for found in 1..k {
        let mut candidates = Vec::new();
        for _ in 0..2 + (k as f64).ln() as usize {
            let point =
                coverage.draw(&mut stream).ok_or(Error::TooFewValues { wanted: k, found })?;
            candidates.extend(points.row(point));
        }
        let tried = candidates.chunks_exact(points.bands).zip(coverage.left_by(&candidates)?);
        let (best, _) = tried.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are candidates");
        centers.extend(best);
        if found + 1 < k {
            coverage.add(best)?;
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
        for found in 0..k {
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
                    let mut coverage = Coverage::new(points, &set)?;
                    coverage.closest.iter_mut().for_each(|d| *d = f64::from(*d > 0.0));
                    let masses =
                        || coverage.closest.iter().enumerate().map(|(p, d)| d * points.weight(p));
                    let point = pick(masses(), stream.uniform() * masses().sum::<f64>());
                    points.row(point.ok_or(Error::TooFewValues { wanted: k, found })?)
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
    let mut coverage = Coverage::new(points, centers)?;
    for &cluster in empty {
        let closest = &coverage.closest;
        let farthest = (1..points.len).fold(0, |a, b| if closest[b] > closest[a] { b } else { a });
        if closest[farthest] > 0.0 {
            let row = points.row(farthest);
            next[cluster * points.bands..][..points.bands].copy_from_slice(&row);
            coverage.add(&row)?;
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
        let refusal = Err(Error::TooFewValues { wanted: 4, found: 3 });
        assert_eq!(draw_distinct(points, 4, 1, 5), refusal);
        assert_eq!(plus_plus(points, 4, 5), refusal);
    }
}
