//! Finds each point's nearest centre at single-precision speed with the double-precision answer:
//! a point whose two best distances are within their rounding error is measured again.

use super::lanes::{Lanes, TILE, consecutive, vectors};
use super::ruler::Ruler;
use super::squared_distance;
use crate::points::{Points, with_rows};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

pub struct Screen<'a> {
    exact: &'a [f64],
    rounded: Vec<f32>,
    /// Rounding can change a margin by `absolute + relative * (the two distances)` at most.
    absolute: f32,
    relative: f32,
}

/// What the screen found for each point of a tile.
pub struct Found {
    pub labels: Lanes<f32>,
    pub distances: Lanes<f32>,
    /// At least how much farther the runner-up is; zero for a close call.
    pub margins: Lanes<f32>,
}

impl<'a> Screen<'a> {
    pub fn new(centers: &'a [f64], bands: usize) -> Self {
        let norms = centers.chunks_exact(bands).map(|c| c.iter().map(|v| v * v).sum::<f64>());
        let reach = norms.fold(0.0, f64::max).sqrt() as f32;
        Self {
            exact: centers,
            rounded: centers.iter().map(|&value| value as f32).collect(),
            // The second term covers squares that underflow.
            absolute: 3.0 * f32::EPSILON * reach + 1e-17,
            relative: (bands + 8) as f32 * f32::EPSILON,
        }
    }

    pub fn ruler(&'a self, points: &'a Points) -> Ruler<'a, f32> {
        Ruler::new(points, &self.rounded)
    }

    /// Labels up to `TILE` listed points, which rise.
    #[inline(always)]
    pub fn find<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        ruler: &mut Ruler<f32>,
        listed: &[u32],
    ) -> Found {
        let measured = ruler.measure(simd, listed);
        let zero = Lanes::zero();
        let mut found = Found { labels: zero, distances: zero, margins: zero };
        let mut unsure = 0u64;
        // Two vectors at a time, because each one's comparisons form a chain.
        for pair in 0..vectors::<S, f32>().len() / 2 {
            let far = S::f32s::splat(simd, f32::MAX);
            let mut label = S::f32s::splat(simd, 0.0);
            let mut ranks = [(far, far, label); 2];
            for distances in measured {
                for (at, (best, second, winner)) in ranks.iter_mut().enumerate() {
                    let distance = distances.get(simd, 2 * pair + at);
                    *winner = distance.simd_lt(*best).select(label, *winner);
                    *second = second.min(best.max(distance));
                    *best = best.min(distance);
                }
                label += 1.0;
            }
            for (at, (best, second, winner)) in ranks.into_iter().enumerate() {
                let (index, best, second) = (2 * pair + at, best.sqrt(), second.sqrt());
                let margin = second - best - (best + second) * self.relative - self.absolute;
                let sure = margin.simd_gt(0.0);
                unsure |= (!sure).to_bitmask() << (index * S::f32s::LEN);
                found.labels.set(index, winner);
                found.distances.set(index, best);
                found.margins.set(index, sure.select(margin, S::f32s::splat(simd, 0.0)));
            }
        }
        unsure &= u64::MAX >> (TILE - listed.len());
        while unsure != 0 {
            let lane = unsure.trailing_zeros() as usize;
            found.labels[lane] = self.settle(points, listed[lane] as usize) as f32;
            unsure &= unsure - 1;
        }
        found
    }

    /// The nearest centre in double precision; a tie goes to the first.
    #[inline(never)]
    fn settle(&self, points: &Points, point: usize) -> usize {
        let mut best = (0, f64::INFINITY);
        with_rows!(points, |data, bands| {
            let row = &data[point * bands..][..bands];
            for (label, center) in self.exact.chunks_exact(bands).enumerate() {
                let distance = squared_distance(row, center);
                best = if distance < best.1 { (label, distance) } else { best };
            }
        });
        best.0
    }
}

/// Writes the index of each point's nearest centre.
pub fn nearest(points: Points, centers: &[f64], labels: &mut [u16]) -> Result<()> {
    let k = points.centers_in(centers)?;
    Error::unless(labels.len() == points.len, "each point needs one label")?;
    let screen = Screen::new(centers, points.bands);
    let (size, cost) = points.plan(k);
    parallel::fill(labels, size, cost, |range, labels| {
        vectorized!(label_range(&points, &screen, range, labels));
    })?;
    Ok(())
}

#[simd]
fn label_range<S: Simd>(
    simd: S,
    points: &Points,
    screen: &Screen,
    range: Range<usize>,
    labels: &mut [u16],
) {
    let mut ruler = screen.ruler(points);
    for (range, labels) in parallel::ranges(range, TILE).zip(labels.chunks_mut(TILE)) {
        let found = screen.find(simd, points, &mut ruler, &consecutive(range.start)[..range.len()]);
        labels.iter_mut().zip(*found.labels).for_each(|(out, label)| *out = whole(label));
    }
}

/// A small whole number's value. Adding 2^23 leaves it in the low bits, with no range check.
#[inline(always)]
pub fn whole(label: f32) -> u16 {
    (label + 8_388_608.0).to_bits() as u16
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Samples;
    use crate::random::Stream;

    #[test]
    fn differences_too_small_for_single_precision_are_seen() {
        let data = [0.0, 1.0, 10.0, 11.0].map(|value| 1e9 + value);
        let mut labels = [9; 4];
        let points = Points::new(Samples::F64(&data), 1, None).unwrap();
        nearest(points, &[1e9 + 10.5, 1e9 + 0.5], &mut labels).unwrap();
        assert_eq!(labels, [1, 1, 0, 0]);
    }

    #[test]
    fn the_baseline_instruction_set_agrees_with_the_best() {
        let mut stream = Stream::new(1, 1);
        for bands in [1, 3, 7, 13, 40] {
            let data: Vec<f64> = (0..333 * bands).map(|_| stream.normal()).collect();
            let points = Points::new(Samples::F64(&data), bands, None).unwrap();
            let screen = Screen::new(&data[..7 * bands], bands);
            let (mut best, mut plain) = ([0; 333], [0; 333]);
            nearest(points, screen.exact, &mut best).unwrap();
            fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd =>
                label_range(simd, &points, &screen, 0..333, &mut plain));
            assert_eq!(best, plain);
            assert!((0..333).all(|at| usize::from(best[at]) == screen.settle(&points, at)));
        }
    }
}
