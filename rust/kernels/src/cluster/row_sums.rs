//! Weighted sums of whole rows, with the lanes along the bands.

use super::tile_array::{TILE, TileArray, converted, load_padded};
use crate::points::{Points, Sample, with_samples};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// For each cluster, the weighted sum of its points, their weight and their number.
pub struct RowSums<S: Simd> {
    /// A row's last vector also adds up what follows the row, which is never read.
    sums: Vec<S::f64s>,
    weights: Vec<[f64; 2]>,
    bands: usize,
    /// Consecutive points add to separate copies, or each addition would wait for the last.
    copies: usize,
}

impl<S: Simd> RowSums<S> {
    #[inline(always)]
    pub fn new(simd: S, k: usize, bands: usize) -> Self {
        let copies = if k * bands <= 512 { 4 } else { 1 };
        let sums = vec![S::f64s::splat(simd, 0.0); k * copies * bands.div_ceil(S::f64s::LEN)];
        Self { sums, weights: vec![[0.0; 2]; k * copies], bands, copies }
    }

    /// Adds a point to a cluster or, with a `sign` of -1, takes it out.
    #[inline(always)]
    pub fn add<T: Sample>(
        &mut self,
        simd: S,
        data: &[T],
        (point, weight): (usize, f64),
        label: u16,
        sign: f64,
    ) {
        let slot = usize::from(label) * self.copies + (point & (self.copies - 1));
        let (vectors, mut at) = (self.bands.div_ceil(S::f64s::LEN), point * self.bands);
        for sum in &mut self.sums[slot * vectors..][..vectors] {
            *sum = load_padded::<S, f64, T>(simd, data, at).mul_add(sign * weight, *sum);
            at += S::f64s::LEN;
        }
        let [total, count] = &mut self.weights[slot];
        (*total, *count) = (*total + sign * weight, *count + sign);
    }

    /// A row for each cluster: its sums, its weight and its number of points.
    #[inline(always)]
    pub fn finish(self) -> Vec<f64> {
        let mut rows = vec![0.0; self.weights.len() / self.copies * (self.bands + 2)];
        let sums = self.sums.chunks_exact(self.bands.div_ceil(S::f64s::LEN));
        for (slot, (sums, weights)) in sums.zip(&self.weights).enumerate() {
            let row = &mut rows[slot / self.copies * (self.bands + 2)..][..self.bands + 2];
            let (row, last) = row.split_at_mut(self.bands);
            for (row, sums) in row.chunks_mut(S::f64s::LEN).zip(sums) {
                row.iter_mut().zip(sums.as_slice()).for_each(|(total, sum)| *total += sum);
            }
            (last[0], last[1]) = (last[0] + weights[0], last[1] + weights[1]);
        }
        rows
    }
}

/// Adds each of up to `TILE` rows, times its soft weight in each cluster, to the clusters' `sums`.
/// Rows must be at least 24 bands long.
#[simd]
#[inline(never)]
pub fn add_weighted_rows<S: Simd>(
    simd: S,
    points: &Points,
    range: Range<usize>,
    soft_weights: &[TileArray<f64>],
    sums: &mut [f64],
) {
    let bands = points.bands;
    with_samples!(points.samples, |data| {
        let rows = &data[range.start * bands..range.end * bands];
        // As many accumulators as fit in the registers.
        let max_clusters = if S::u8s::LEN == 64 { 8 } else { 4 };
        for (soft_weights, sums) in
            soft_weights.chunks(max_clusters).zip(sums.chunks_mut(max_clusters * bands))
        {
            match soft_weights.len().min(max_clusters) {
                _ if max_clusters == 4 => {
                    add_weighted_block::<S, _, 4, 2>(simd, rows, bands, soft_weights, sums)
                }
                ..=4 => add_weighted_block::<S, _, 4, 3>(simd, rows, bands, soft_weights, sums),
                5..=6 => add_weighted_block::<S, _, 6, 3>(simd, rows, bands, soft_weights, sums),
                _ => add_weighted_block::<S, _, 8, 2>(simd, rows, bands, soft_weights, sums),
            }
        }
    });
}

/// `WIDE` vectors of bands at a time, with the sums in registers.
#[inline(always)]
fn add_weighted_block<S: Simd, T: Sample, const CLUSTERS: usize, const WIDE: usize>(
    simd: S,
    rows: &[T],
    bands: usize,
    soft_weights: &[TileArray<f64>],
    out: &mut [f64],
) {
    let width = S::f64s::LEN;
    let soft_weights: [_; CLUSTERS] =
        std::array::from_fn(|at| &soft_weights[at.min(soft_weights.len() - 1)]);
    for wanted in (0..bands).step_by(WIDE * width) {
        // The last chunk overlaps bands that are done, rather than reading past the row.
        let first = wanted.min(bands - WIDE * width);
        let mut sums = [[S::f64s::splat(simd, 0.0); WIDE]; CLUSTERS];
        for lane in 0..TILE.min(rows.len() / bands) {
            let row = &rows[lane * bands + first..][..WIDE * width];
            for at in 0..WIDE {
                let values = converted::<S, f64, T>(simd, &row[at * width..]);
                for (sums, soft_weights) in sums.iter_mut().zip(soft_weights) {
                    sums[at] = values.mul_add(soft_weights[lane], sums[at]);
                }
            }
        }
        for (out, sums) in out.chunks_exact_mut(bands).zip(sums) {
            for (at, sum) in sums.into_iter().enumerate() {
                let done = (wanted - first).saturating_sub(at * width).min(width);
                let out = &mut out[first + at * width..][..width];
                let before = S::f64s::from_slice(simd, out);
                S::mask64s::from_bitmask(simd, 0xff << done)
                    .select(before + sum, before)
                    .store_slice(out);
            }
        }
    }
}
