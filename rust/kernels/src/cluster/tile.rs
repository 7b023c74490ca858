//! A tile of points, transposed so that each vector lane holds one point, and its distances to
//! centres. This layout suits all data but that with many bands and few centres.

use super::tile_array::{
    Float, MAX_LANES, TILE, TileArray, consecutive, converted, prefetch_row, vectors,
};
use crate::points::{Points, Sample, with_samples};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// From this many bands on, rows are transposed by explicit vector shuffles.
const MANY_BANDS: usize = 9;

/// Up to `TILE` points, band by band. Unused lanes hold stale but finite values.
pub struct Tile<F> {
    pub bands: Vec<TileArray<F>>,
    /// The squared distances to each centre, after `compute_distances`.
    pub distances: Vec<TileArray<F>>,
    /// Scratch for the transpose: as many converted rows as a vector has lanes, in `TILE`-band
    /// pieces.
    staged: Vec<[TileArray<F>; MAX_LANES]>,
}

impl<F: Float> Tile<F> {
    pub fn new(bands: usize, k: usize) -> Self {
        let staged = if bands < MANY_BANDS { 0 } else { bands.div_ceil(TILE) };
        Self {
            bands: vec![TileArray::zero(); bands],
            distances: vec![TileArray::zero(); k],
            staged: vec![[TileArray::zero(); MAX_LANES]; staged],
        }
    }

    /// Loads consecutive points.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, points: &Points, range: Range<usize>) {
        self.gather(simd, points, &consecutive(range.start)[..range.len()]);
    }

    /// Loads the points at `indices`, which must rise.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, points: &Points, indices: &[u32]) {
        let columns = &mut self.bands;
        with_samples!(points.samples, |data| match points.bands {
            1 => transpose_short_rows::<S, F, _, 1>(simd, data, indices, columns),
            2 => transpose_short_rows::<S, F, _, 2>(simd, data, indices, columns),
            3 => transpose_short_rows::<S, F, _, 3>(simd, data, indices, columns),
            4 => transpose_short_rows::<S, F, _, 4>(simd, data, indices, columns),
            5 => transpose_short_rows::<S, F, _, 5>(simd, data, indices, columns),
            6 => transpose_short_rows::<S, F, _, 6>(simd, data, indices, columns),
            7 => transpose_short_rows::<S, F, _, 7>(simd, data, indices, columns),
            8 => transpose_short_rows::<S, F, _, 8>(simd, data, indices, columns),
            _ => self.gather_long_rows(simd, points, indices),
        });
    }

    #[simd]
    #[inline(never)]
    fn gather_long_rows<S: Simd>(&mut self, simd: S, points: &Points, indices: &[u32]) {
        // Reading whole rows in order lets the hardware prefetch.
        for (index, group) in indices.chunks(F::Vector::<S>::LEN).enumerate() {
            with_samples!(points.samples, |data| for (row, &point) in (0..MAX_LANES).zip(group) {
                prefetch_row(data, points.bands, indices, index * F::Vector::<S>::LEN + row);
                self.stage(simd, row, &data[point as usize * points.bands..]);
            });
            for (bands, staged) in self.bands.chunks_mut(TILE).zip(&self.staged) {
                for (square, bands) in bands.chunks_mut(F::Vector::<S>::LEN).enumerate() {
                    let columns = transposed(simd, staged, square);
                    for (at, &column) in columns[..F::Vector::<S>::LEN].iter().enumerate() {
                        if let Some(band) = bands.get_mut(at) {
                            band.set(index, column);
                        }
                    }
                }
            }
        }
    }

    /// Converts the row at the start of `values` into `staged`. It may read past the row's end.
    #[inline(always)]
    fn stage<S: Simd, T: Sample>(&mut self, simd: S, row: usize, values: &[T]) {
        let (width, wanted) = (F::Vector::<S>::LEN, self.bands.len().next_multiple_of(MAX_LANES));
        let Some(values) = values.get(..wanted) else {
            for (band, &value) in values[..self.bands.len()].iter().enumerate() {
                self.staged[band / TILE][row][band % TILE] = F::of(value);
            }
            return;
        };
        for (staged, values) in self.staged.iter_mut().zip(values.chunks(TILE)) {
            for (index, values) in vectors::<S, F>().zip(values.chunks_exact(width)) {
                staged[row].set(index, converted::<S, F, T>(simd, values));
            }
        }
    }

    /// Fills `distances` for these centres.
    #[inline(always)]
    pub fn compute_distances<S: Simd>(&mut self, simd: S, centers: &[F]) {
        // A constant of three bands lets the loops unroll.
        match self.bands.len() {
            3 => distance_blocks(simd, &self.bands[..3], centers, &mut self.distances),
            _ => distance_blocks(simd, &self.bands, centers, &mut self.distances),
        }
    }

    /// The squared distances to one centre.
    #[inline(always)]
    pub fn distances_to<S: Simd>(&self, simd: S, center: &[F]) -> TileArray<F> {
        let mut out = [TileArray::zero()];
        match self.bands.len() {
            3 => distance_block::<S, F, 1, 4>(simd, &self.bands[..3], center, &mut out),
            _ => distance_block::<S, F, 1, 4>(simd, &self.bands, center, &mut out),
        }
        out[0]
    }
}

/// Transposes short rows into columns. With both sizes constant, the compiler uses shuffles.
#[simd]
#[inline(never)]
fn transpose_short_rows<S: Simd, F: Float, T: Sample, const BANDS: usize>(
    _: S,
    data: &[T],
    indices: &[u32],
    columns: &mut [TileArray<F>],
) {
    let (data, first) = (data.as_chunks::<BANDS>().0, indices[0] as usize);
    let mut gathered;
    let rows = if indices.get(TILE - 1).is_some_and(|&last| last as usize == first + TILE - 1) {
        data[first..first + TILE].as_flattened()
    } else {
        gathered = [data[first]; TILE];
        gathered.iter_mut().zip(indices).for_each(|(row, &point)| *row = data[point as usize]);
        gathered.as_flattened()
    };
    let (rows, columns) = (&rows[..TILE * BANDS], &mut columns[..BANDS]);
    for lane in 0..TILE {
        for band in 0..BANDS {
            columns[band][lane] = F::of(rows[lane * BANDS + band]);
        }
    }
}

/// Transposes a square: the `index`th vector of as many rows as a vector has lanes.
#[inline(always)]
fn transposed<S: Simd, F: Float>(
    simd: S,
    rows: &[TileArray<F>; MAX_LANES],
    index: usize,
) -> [F::Vector<S>; MAX_LANES] {
    let width = F::Vector::<S>::LEN;
    let mut square = [F::Vector::<S>::splat(simd, F::default()); MAX_LANES];
    for at in 0..width {
        square[at] = rows[at].get(simd, index);
    }
    // Each perfect shuffle moves one bit of the row number into the column number. They are
    // spelt out, as a loop would keep the square in memory rather than in registers.
    let square = shuffled::<S, F>(shuffled::<S, F>(square, 2), 4);
    shuffled::<S, F>(shuffled::<S, F>(square, 8), 16)
}

/// A perfect shuffle, if vectors have `min_lanes` lanes or more.
#[inline(always)]
fn shuffled<S: Simd, F: Float>(
    before: [F::Vector<S>; MAX_LANES],
    min_lanes: usize,
) -> [F::Vector<S>; MAX_LANES] {
    let (width, mut after) = (F::Vector::<S>::LEN, before);
    for at in 0..if width >= min_lanes { width / 2 } else { 0 } {
        (after[2 * at], after[2 * at + 1]) = before[at].interleave(before[at + width / 2]);
    }
    after
}

#[inline(always)]
fn distance_blocks<S: Simd, F: Float>(
    simd: S,
    bands: &[TileArray<F>],
    centers: &[F],
    out: &mut [TileArray<F>],
) {
    let (fours, rest) = out.as_chunks_mut::<4>();
    let (in_fours, in_rest) = centers.split_at(fours.len() * 4 * bands.len());
    for (out, centers) in fours.iter_mut().zip(in_fours.chunks_exact(4 * bands.len())) {
        // As many accumulators as fit in the registers.
        match S::u8s::LEN {
            64 => distance_block::<S, F, 4, 4>(simd, bands, centers, out),
            _ => distance_block::<S, F, 4, 2>(simd, bands, centers, out),
        }
    }
    let (pairs, last) = rest.as_chunks_mut::<2>();
    if let [pair] = pairs {
        distance_block::<S, F, 2, 4>(simd, bands, in_rest, pair);
    }
    if let [last] = last {
        distance_block::<S, F, 1, 4>(
            simd,
            bands,
            &in_rest[in_rest.len() - bands.len()..],
            std::array::from_mut(last),
        );
    }
}

/// `CENTERS` centres against `WIDE` vectors of points at a time, with the sums in registers.
#[inline(always)]
fn distance_block<S: Simd, F: Float, const CENTERS: usize, const WIDE: usize>(
    simd: S,
    bands: &[TileArray<F>],
    centers: &[F],
    out: &mut [TileArray<F>; CENTERS],
) {
    let mut rows = [&centers[..bands.len()]; CENTERS];
    for (center, row) in rows.iter_mut().enumerate() {
        *row = &centers[center * bands.len()..][..bands.len()];
    }
    for group in 0..vectors::<S, F>().len() / WIDE {
        let mut sums = [[F::Vector::<S>::splat(simd, F::default()); WIDE]; CENTERS];
        for (band, values) in bands.iter().enumerate() {
            for (sums, row) in sums.iter_mut().zip(&rows) {
                for (at, sum) in sums.iter_mut().enumerate() {
                    let offset = values.get(simd, group * WIDE + at) - row[band];
                    *sum = offset.mul_add(offset, *sum);
                }
            }
        }
        for (out, sums) in out.iter_mut().zip(sums) {
            for (at, sum) in sums.into_iter().enumerate() {
                out.set(group * WIDE + at, sum);
            }
        }
    }
}
