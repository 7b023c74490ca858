//! The distance kernel for the usual shapes of data: one point in each vector lane.

use super::tile_array::{Lanes, Real, TILE, WIDEST, consecutive, converted, fetch_ahead, vectors};
use crate::points::{Points, Sample, with_samples};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

/// From this many bands on, rows are turned into columns with vector shuffles.
const MANY_BANDS: usize = 9;

/// Up to `TILE` points, band by band. Unused lanes hold stale but finite values.
pub struct Tile<F> {
    pub bands: Vec<Lanes<F>>,
    /// The squared distances to each centre, after `measure`.
    pub distances: Vec<Lanes<F>>,
    /// One vector's width of rows on their way to becoming columns, `TILE` bands at a time.
    staged: Vec<[Lanes<F>; WIDEST]>,
}

impl<F: Real> Tile<F> {
    pub fn new(bands: usize, k: usize) -> Self {
        let staged = if bands < MANY_BANDS { 0 } else { bands.div_ceil(TILE) };
        Self {
            bands: vec![Lanes::zero(); bands],
            distances: vec![Lanes::zero(); k],
            staged: vec![[Lanes::zero(); WIDEST]; staged],
        }
    }

    /// Loads consecutive points.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, points: &Points, range: Range<usize>) {
        self.gather(simd, points, &consecutive(range.start)[..range.len()]);
    }

    /// Loads the listed points, which rise.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, points: &Points, listed: &[u32]) {
        let columns = &mut self.bands;
        with_samples!(points.samples, |data| match points.bands {
            1 => turn::<S, F, _, 1>(simd, data, listed, columns),
            2 => turn::<S, F, _, 2>(simd, data, listed, columns),
            3 => turn::<S, F, _, 3>(simd, data, listed, columns),
            4 => turn::<S, F, _, 4>(simd, data, listed, columns),
            5 => turn::<S, F, _, 5>(simd, data, listed, columns),
            6 => turn::<S, F, _, 6>(simd, data, listed, columns),
            7 => turn::<S, F, _, 7>(simd, data, listed, columns),
            8 => turn::<S, F, _, 8>(simd, data, listed, columns),
            _ => self.gather_long(simd, points, listed),
        });
    }

    #[simd]
    #[inline(never)]
    fn gather_long<S: Simd>(&mut self, simd: S, points: &Points, listed: &[u32]) {
        // Reading whole rows, one after another, lets the hardware fetch ahead.
        for (index, group) in listed.chunks(F::Vector::<S>::LEN).enumerate() {
            with_samples!(points.samples, |data| for (row, &point) in (0..WIDEST).zip(group) {
                fetch_ahead(data, points.bands, listed, index * F::Vector::<S>::LEN + row);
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

    /// Converts the row that `values` begins with, and perhaps a little of what follows it.
    #[inline(always)]
    fn stage<S: Simd, T: Sample>(&mut self, simd: S, row: usize, values: &[T]) {
        let (width, wanted) = (F::Vector::<S>::LEN, self.bands.len().next_multiple_of(WIDEST));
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
    pub fn measure<S: Simd>(&mut self, simd: S, centers: &[F]) {
        // The loops over a colour's bands unroll.
        match self.bands.len() {
            3 => blocks(simd, &self.bands[..3], centers, &mut self.distances),
            _ => blocks(simd, &self.bands, centers, &mut self.distances),
        }
    }

    /// The squared distances to one centre.
    #[inline(always)]
    pub fn measure_one<S: Simd>(&self, simd: S, center: &[F]) -> Lanes<F> {
        let mut out = [Lanes::zero()];
        match self.bands.len() {
            3 => block::<S, F, 1, 4>(simd, &self.bands[..3], center, &mut out),
            _ => block::<S, F, 1, 4>(simd, &self.bands, center, &mut out),
        }
        out[0]
    }
}

/// Turns short rows into columns. With both counts fixed, the compiler does it by shuffles.
#[simd]
#[inline(never)]
fn turn<S: Simd, F: Real, T: Sample, const BANDS: usize>(
    _: S,
    data: &[T],
    listed: &[u32],
    columns: &mut [Lanes<F>],
) {
    let (data, first) = (data.as_chunks::<BANDS>().0, listed[0] as usize);
    let mut picked;
    let rows = if listed.get(TILE - 1).is_some_and(|&last| last as usize == first + TILE - 1) {
        data[first..first + TILE].as_flattened()
    } else {
        picked = [data[first]; TILE];
        picked.iter_mut().zip(listed).for_each(|(row, &point)| *row = data[point as usize]);
        picked.as_flattened()
    };
    let (rows, columns) = (&rows[..TILE * BANDS], &mut columns[..BANDS]);
    for lane in 0..TILE {
        for band in 0..BANDS {
            columns[band][lane] = F::of(rows[lane * BANDS + band]);
        }
    }
}

/// The `index`th vectors of as many rows as a vector is wide, as columns.
#[inline(always)]
fn transposed<S: Simd, F: Real>(
    simd: S,
    rows: &[Lanes<F>; WIDEST],
    index: usize,
) -> [F::Vector<S>; WIDEST] {
    let width = F::Vector::<S>::LEN;
    let mut square = [F::Vector::<S>::splat(simd, F::default()); WIDEST];
    for at in 0..width {
        square[at] = rows[at].get(simd, index);
    }
    // Each perfect shuffle moves one bit of the row number into the column number. They are
    // spelt out, as a loop would keep the square in memory rather than in registers.
    let square = shuffled::<S, F>(shuffled::<S, F>(square, 2), 4);
    shuffled::<S, F>(shuffled::<S, F>(square, 8), 16)
}

/// A perfect shuffle, if vectors have `needed` lanes or more.
#[inline(always)]
fn shuffled<S: Simd, F: Real>(
    before: [F::Vector<S>; WIDEST],
    needed: usize,
) -> [F::Vector<S>; WIDEST] {
    let (width, mut after) = (F::Vector::<S>::LEN, before);
    for at in 0..if width >= needed { width / 2 } else { 0 } {
        (after[2 * at], after[2 * at + 1]) = before[at].interleave(before[at + width / 2]);
    }
    after
}

#[inline(always)]
fn blocks<S: Simd, F: Real>(simd: S, bands: &[Lanes<F>], centers: &[F], out: &mut [Lanes<F>]) {
    let (fours, rest) = out.as_chunks_mut::<4>();
    let (in_fours, in_rest) = centers.split_at(fours.len() * 4 * bands.len());
    for (out, centers) in fours.iter_mut().zip(in_fours.chunks_exact(4 * bands.len())) {
        // As many sums as leave registers for the rest.
        match S::u8s::LEN {
            64 => block::<S, F, 4, 4>(simd, bands, centers, out),
            _ => block::<S, F, 4, 2>(simd, bands, centers, out),
        }
    }
    let (pairs, last) = rest.as_chunks_mut::<2>();
    if let [pair] = pairs {
        block::<S, F, 2, 4>(simd, bands, in_rest, pair);
    }
    if let [last] = last {
        block::<S, F, 1, 4>(
            simd,
            bands,
            &in_rest[in_rest.len() - bands.len()..],
            std::array::from_mut(last),
        );
    }
}

/// `CENTERS` centres against `WIDE` vectors of points at a time, with the sums in registers.
#[inline(always)]
fn block<S: Simd, F: Real, const CENTERS: usize, const WIDE: usize>(
    simd: S,
    bands: &[Lanes<F>],
    centers: &[F],
    out: &mut [Lanes<F>; CENTERS],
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
