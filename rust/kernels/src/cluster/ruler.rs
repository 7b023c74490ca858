//! Measures points against one set of centres, in the layout that suits their shape.
//!
//! With many bands and few centres, turning rows into columns costs more than the distances do.
//! The lanes then run along the bands instead, and memory is read as one steady stream.

use super::lanes::{Lanes, Real, TILE, WIDEST, consecutive, converted, fetch_ahead};
use super::tile::Tile;
use crate::points::{Points, Sample, with_samples};
use fearless_simd::prelude::*;
use std::ops::Range;

const POINTS: usize = 2;
const CENTERS: usize = 4;

pub struct Ruler<'a, F> {
    points: &'a Points<'a>,
    centers: &'a [F],
    tile: Tile<F>,
    /// For the long layout: groups of centres, piece by piece, padded with zeros.
    groups: Vec<[Piece<F>; CENTERS]>,
    rows: Vec<[Piece<F>; POINTS]>,
}

/// A few bands of one row.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Piece<F>([F; WIDEST]);

impl<'a, F: Real> Ruler<'a, F> {
    pub fn new(points: &'a Points<'a>, centers: &'a [F]) -> Self {
        let (bands, k) = (points.bands, centers.len() / points.bands);
        let pieces = if bands >= 32.max(3 * k) { bands.div_ceil(WIDEST) } else { 0 };
        let mut groups = vec![[Piece::default(); CENTERS]; pieces * k.div_ceil(CENTERS)];
        for (at, center) in centers.chunks_exact(bands).enumerate().filter(|_| pieces > 0) {
            for (group, values) in
                groups[at / CENTERS * pieces..].iter_mut().zip(center.chunks(WIDEST))
            {
                group[at % CENTERS].0[..values.len()].copy_from_slice(values);
            }
        }
        let tile = Tile::new(if pieces > 0 { 0 } else { bands }, k);
        Self { points, centers, tile, groups, rows: vec![[Piece::default(); POINTS]; pieces] }
    }

    /// The squared distances of up to `TILE` consecutive points to each centre.
    #[inline(always)]
    pub fn measure_range<S: Simd>(&mut self, simd: S, range: Range<usize>) -> &[Lanes<F>] {
        self.measure(simd, &consecutive(range.start)[..range.len()])
    }

    /// The same for listed points, which rise.
    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, listed: &[u32]) -> &[Lanes<F>] {
        if self.rows.is_empty() {
            let span = listed[0] as usize..listed[listed.len() - 1] as usize + 1;
            if span.len() == listed.len() {
                self.tile.load(simd, self.points, span);
            } else {
                self.tile.gather(simd, self.points, listed);
            }
            self.tile.measure(simd, self.centers);
            return &self.tile.distances;
        }
        let bands = self.points.bands;
        for (lane, pair) in (0..TILE).step_by(POINTS).zip(listed.chunks(POINTS)) {
            with_samples!(self.points.samples, |data| for (row, &point) in (0..POINTS).zip(pair) {
                fetch_ahead(data, bands, listed, lane + row);
                stage(simd, &mut self.rows, row, &data[point as usize * bands..][..bands]);
            });
            let groups = self.groups.chunks_exact(self.rows.len());
            for (group, out) in groups.zip(self.tile.distances.chunks_mut(CENTERS)) {
                for (out, sums) in out.iter_mut().zip(block(simd, &self.rows, group)) {
                    out[lane..lane + POINTS].copy_from_slice(&sums);
                }
            }
        }
        &self.tile.distances
    }
}

#[inline(always)]
fn stage<S: Simd, F: Real, T: Sample>(
    simd: S,
    rows: &mut [[Piece<F>; POINTS]],
    row: usize,
    values: &[T],
) {
    let (width, (whole, rest)) = (F::Vector::<S>::LEN, values.as_chunks::<WIDEST>());
    for (pieces, values) in rows.iter_mut().zip(whole) {
        for (out, values) in pieces[row].0.chunks_exact_mut(width).zip(values.chunks_exact(width)) {
            converted::<S, F, T>(simd, values).store_slice(out);
        }
    }
    if let Some(pieces) = rows.get_mut(whole.len()) {
        pieces[row].0.iter_mut().zip(rest).for_each(|(out, &value)| *out = F::of(value));
    }
}

#[inline(always)]
fn block<S: Simd, F: Real>(
    simd: S,
    rows: &[[Piece<F>; POINTS]],
    centers: &[[Piece<F>; CENTERS]],
) -> [[F; POINTS]; CENTERS] {
    let width = F::Vector::<S>::LEN;
    let mut sums = [[F::Vector::<S>::splat(simd, F::default()); POINTS]; CENTERS];
    for (rows, centers) in rows.iter().zip(centers) {
        for first in (0..WIDEST / width).map(|vector| vector * width) {
            for (sums, center) in sums.iter_mut().zip(centers) {
                let center = F::Vector::<S>::from_slice(simd, &center.0[first..first + width]);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    let offset =
                        F::Vector::<S>::from_slice(simd, &row.0[first..first + width]) - center;
                    *sum = offset.mul_add(offset, *sum);
                }
            }
        }
    }
    // Adding up the lanes of all eight sums together takes a third of the shuffles.
    let [[a, b], [c, d], [e, f], [g, h]] = sums;
    let mut totals = [[F::default(); POINTS]; CENTERS];
    if width >= 8 {
        let (first, second) =
            (halved(halved(a, b), halved(c, d)), halved(halved(e, f), halved(g, h)));
        let all = halved(first, second);
        let all = if width > 8 { halved(all, all) } else { all };
        totals.as_flattened_mut().copy_from_slice(&all.as_slice()[..8]);
    } else {
        for (total, sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total = sum.reduce_sum();
        }
    }
    totals
}

/// The sums of neighbouring lanes: those of `first`, and then those of `second`.
#[inline(always)]
fn halved<S: Simd, V: SimdBase<S>>(first: V, second: V) -> V {
    let (even, odd) = first.deinterleave(second);
    even + odd
}
