//! The distance kernel: a few points at a time, one in each vector lane.

use crate::points::{Points, Sample, with_rows};
use fearless_simd::prelude::*;
use std::ops::{Deref, DerefMut, Range};

pub const TILE: usize = 64;
/// From this many bands on, rows are turned into columns with vector shuffles.
const MANY_BANDS: usize = 12;

/// One number for each point of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes<F>(pub [F; TILE]);

impl<F> Deref for Lanes<F> {
    type Target = [F; TILE];
    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<F> DerefMut for Lanes<F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<F: Real> Lanes<F> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self([F::default(); TILE])
    }

    /// The `index`th vector.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, index: usize) -> F::Vector<S> {
        F::Vector::<S>::from_slice(
            simd,
            &self[index * F::Vector::<S>::LEN..][..F::Vector::<S>::LEN],
        )
    }

    #[inline(always)]
    pub fn set<S: Simd, V: SimdBase<S, Element = F>>(&mut self, index: usize, vector: V) {
        vector.store_slice(&mut self[index * V::LEN..][..V::LEN]);
    }
}

/// A precision in which distances are computed.
pub trait Real: fearless_simd::SimdFloatElement {
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    fn of<T: Sample>(sample: T) -> Self;
}

impl Real for f32 {
    type Vector<S: Simd> = S::f32s;
    #[inline(always)]
    fn of<T: Sample>(sample: T) -> Self {
        sample.to_f32()
    }
}

impl Real for f64 {
    type Vector<S: Simd> = S::f64s;
    #[inline(always)]
    fn of<T: Sample>(sample: T) -> Self {
        sample.into()
    }
}

/// The indices of the vectors that make up one `Lanes`.
#[inline(always)]
pub fn vectors<S: Simd, F: Real>() -> Range<usize> {
    0..TILE / F::Vector::<S>::LEN
}

/// Up to `TILE` points, band by band. Unused lanes hold stale but finite values.
pub struct Tile<F> {
    pub bands: Vec<Lanes<F>>,
    /// The squared distances to each centre, after `measure`.
    pub distances: Vec<Lanes<F>>,
}

impl<F: Real> Tile<F> {
    pub fn new(bands: usize, k: usize) -> Self {
        Self { bands: vec![Lanes::zero(); bands], distances: vec![Lanes::zero(); k] }
    }

    /// Loads consecutive points.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, points: &Points, range: Range<usize>) {
        with_rows!(points, |data, bands| {
            let rows = &data[range.start * bands..range.end * bands];
            if bands >= MANY_BANDS || range.len() < TILE {
                self.take(simd, rows, bands, &IN_ORDER[..range.len()]);
            } else {
                // With the count of points fixed too, the compiler turns this into shuffles.
                let (rows, columns) = (&rows[..TILE * bands], &mut self.bands[..bands]);
                for lane in 0..TILE {
                    for band in 0..bands {
                        columns[band][lane] = F::of(rows[lane * bands + band]);
                    }
                }
            }
        });
    }

    /// Loads the listed points.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, points: &Points, listed: &[u32]) {
        with_rows!(points, |data, bands| self.take(simd, data, bands, listed));
    }

    #[inline(always)]
    fn take<S: Simd, T: Sample>(&mut self, simd: S, data: &[T], bands: usize, listed: &[u32]) {
        let width = F::Vector::<S>::LEN;
        let columns = &mut self.bands[..bands];
        if bands < MANY_BANDS.max(width) {
            for (lane, &point) in (0..TILE).zip(listed) {
                let row = &data[point as usize * bands..][..bands];
                columns.iter_mut().zip(row).for_each(|(band, &value)| band[lane] = F::of(value));
            }
            return;
        }
        for (index, group) in listed.chunks(width).enumerate() {
            let mut rows = [&data[..bands]; 16];
            for (row, &point) in rows.iter_mut().zip(group) {
                *row = &data[point as usize * bands..][..bands];
            }
            for first in (0..bands).step_by(width) {
                // The last square overlaps the one before it rather than leave the row.
                let first = first.min(bands - width);
                let square = transposed::<S, T, F>(simd, &rows, first);
                for (band, column) in columns[first..][..width].iter_mut().zip(square) {
                    band.set(index, column);
                }
            }
        }
    }

    /// Fills `distances` for these centres.
    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, centers: &[F]) {
        let bands = self.bands.len();
        let (fours, rest) = self.distances.as_chunks_mut::<4>();
        let (in_fours, in_rest) = centers.split_at(fours.len() * 4 * bands);
        for (out, centers) in fours.iter_mut().zip(in_fours.chunks_exact(4 * bands)) {
            block::<S, F, 4, 2>(simd, &self.bands, centers, out);
        }
        for (out, center) in rest.iter_mut().zip(in_rest.chunks_exact(bands)) {
            block::<S, F, 1, 4>(simd, &self.bands, center, std::array::from_mut(out));
        }
    }
}

const IN_ORDER: [u32; TILE] = {
    let (mut order, mut lane) = ([0; TILE], 0);
    while lane < TILE {
        order[lane] = lane as u32;
        lane += 1;
    }
    order
};

/// One vector's width of bands from as many rows, as columns.
#[inline(always)]
fn transposed<S: Simd, T: Sample, F: Real>(
    simd: S,
    rows: &[&[T]; 16],
    first: usize,
) -> [F::Vector<S>; 16] {
    let width = F::Vector::<S>::LEN;
    let mut square = [F::Vector::<S>::splat(simd, F::default()); 16];
    for at in 0..width {
        let (values, mut converted) = (&rows[at][first..first + width], [F::default(); 16]);
        for lane in 0..width {
            converted[lane] = F::of(values[lane]);
        }
        square[at] = F::Vector::<S>::from_slice(simd, &converted[..width]);
    }
    // Each perfect shuffle moves one bit of the row number into the column number.
    for _ in 0..width.ilog2() {
        let before = square;
        for at in 0..width / 2 {
            (square[2 * at], square[2 * at + 1]) = before[at].interleave(before[at + width / 2]);
        }
    }
    square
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

/// The weights of consecutive points, and zero in the unused lanes.
#[inline(always)]
pub fn weights(points: &Points, range: Range<usize>) -> Lanes<f64> {
    match points.weights {
        Some(weights) => padded(&weights[range]),
        None => padded(&[1.0; TILE][..range.len()]),
    }
}

#[inline(always)]
pub fn padded(values: &[f64]) -> Lanes<f64> {
    if let Ok(full) = values.try_into() {
        return Lanes(full);
    }
    let mut lanes = Lanes::zero();
    lanes[..values.len()].copy_from_slice(values);
    lanes
}
