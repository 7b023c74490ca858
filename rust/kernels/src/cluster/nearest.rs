//! Finds each point's nearest centre at single-precision speed with the double-precision answer:
//! a point whose two best distances are within their rounding error is measured again.

use super::distance_kernel::Ruler;
use super::tile_array::{Lanes, TILE, consecutive, vectors};
use super::{reach, squared_distance};
use crate::points::{Points, with_rows};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

const CHAINS: usize = 4;
const UNSURE: u32 = u32::MAX;

pub struct Screen<'a> {
    exact: &'a [f64],
    rounded: Vec<f32>,
    bands: usize,
    /// Rounding can change a margin by `absolute + relative * (the least distance)` at most.
    absolute: f32,
    relative: f32,
}

/// What the screen found for each point of a tile.
pub struct Found {
    pub labels: Lanes<u32>,
    pub distances: Lanes<f32>,
    /// At least how much farther the runner-up is; zero for a close call.
    pub margins: Lanes<f32>,
}

impl Found {
    /// The `index`th vector of labels.
    #[inline(always)]
    pub fn labels<S: Simd>(&self, simd: S, index: usize) -> S::u32s {
        S::u32s::from_slice(simd, &self.labels[index * S::u32s::LEN..][..S::u32s::LEN])
    }
}

impl<'a> Screen<'a> {
    pub fn new(centers: &'a [f64], bands: usize) -> Self {
        Self {
            exact: centers,
            bands,
            rounded: centers.iter().map(|&value| value as f32).collect(),
            // The second term covers squares that underflow.
            absolute: 3.0 * f32::EPSILON * reach(centers, bands) as f32 + 1e-17,
            relative: (2 * bands + 16) as f32 * f32::EPSILON,
        }
    }

    #[inline(always)]
    pub fn ruler<S: Simd>(&'a self, simd: S, points: &'a Points) -> Ruler<'a, S, f32> {
        Ruler::new(simd, points, &self.rounded)
    }

    #[inline(always)]
    pub fn centers(&self) -> &[f32] {
        &self.rounded
    }

    #[inline(always)]
    pub fn center(&self, label: usize) -> &[f32] {
        &self.rounded[label * self.bands..][..self.bands]
    }

    /// Labels up to `TILE` listed points, which rise.
    #[inline(always)]
    pub fn find<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        ruler: &mut Ruler<S, f32>,
        listed: &[u32],
    ) -> Found {
        let measured = ruler.measure(simd, listed);
        self.rank(simd, points, measured, 0..measured.len(), listed)
    }

    /// The same from squared distances, of which only those of the `rivals` can be the least.
    #[inline(always)]
    pub fn rank<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        measured: &[Lanes<f32>],
        rivals: impl Iterator<Item = usize> + Clone,
        listed: &[u32],
    ) -> Found {
        let zero = Lanes::zero();
        let mut found = Found { labels: Lanes([0; TILE]), distances: zero, margins: zero };
        let mut all_sure = S::mask32s::splat(simd, true);
        // Several vectors at a time, because each one's comparisons form a chain.
        for group in 0..vectors::<S, f32>().len() / CHAINS {
            let far = S::f32s::splat(simd, f32::MAX);
            let mut ranks = [(far, far, S::u32s::splat(simd, 0)); CHAINS];
            for rival in rivals.clone() {
                let (distances, label) = (&measured[rival], S::u32s::splat(simd, rival as u32));
                for (at, (best, second, winner)) in ranks.iter_mut().enumerate() {
                    let distance = distances.get(simd, CHAINS * group + at);
                    *winner = distance.simd_lt(*best).select(label, *winner);
                    *second = second.min(best.max(distance));
                    *best = best.min(distance);
                }
            }
            for (at, (best, second, winner)) in ranks.into_iter().enumerate() {
                let (index, best) = (CHAINS * group + at, best.sqrt());
                let beyond = best.mul_add(1.0 + self.relative, self.absolute);
                let sure = second.simd_gt(beyond * beyond);
                let margin = (second.sqrt() - beyond) * (1.0 - self.relative);
                let winner = sure.select(winner, S::u32s::splat(simd, UNSURE));
                all_sure &= sure;
                winner.store_slice(&mut found.labels[index * S::u32s::LEN..][..S::u32s::LEN]);
                found.distances.set(index, best);
                found.margins.set(index, sure.select(margin, S::f32s::splat(simd, 0.0)));
            }
        }
        if !all_sure.all_true() {
            for (label, &point) in found.labels.iter_mut().zip(listed) {
                if *label == UNSURE {
                    *label = self.settle(simd, points, point as usize) as u32;
                }
            }
        }
        found
    }

    /// The nearest centre in double precision; a tie goes to the first.
    #[simd]
    #[inline(never)]
    fn settle<S: Simd>(&self, _: S, points: &Points, point: usize) -> usize {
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
    let mut ruler = screen.ruler(simd, points);
    for (range, labels) in parallel::ranges(range, TILE).zip(labels.chunks_mut(TILE)) {
        let found = screen.find(simd, points, &mut ruler, &consecutive(range.start)[..range.len()]);
        labels.iter_mut().zip(*found.labels).for_each(|(out, label)| *out = label as u16);
    }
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
    fn every_instruction_set_agrees_with_the_best() {
        let mut stream = Stream::new(1, 1);
        for bands in [1, 3, 7, 13, 27, 40] {
            let data: Vec<f64> = (0..333 * bands).map(|_| stream.normal()).collect();
            let points = Points::new(Samples::F64(&data), bands, None).unwrap();
            let screen = Screen::new(&data[..7 * bands], bands);
            let (mut best, mut plain) = ([0; 333], [0; 333]);
            nearest(points, screen.exact, &mut best).unwrap();
            for level in crate::levels() {
                fearless_simd::dispatch!(level, simd =>
                    label_range(simd, &points, &screen, 0..333, &mut plain));
                assert_eq!(best, plain);
            }
            let settled = |at| fearless_simd::dispatch!(fearless_simd::Level::new(), simd => screen.settle(simd, &points, at));
            assert!((0..333).all(|at| usize::from(best[at]) == settled(at)));
        }
    }
}
