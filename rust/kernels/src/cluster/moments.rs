//! The weight, mean and covariance of soft classes, as sums about centres that are near the means.
//!
//! A class's sums are the products of `[1, x - centre]` with itself: the lower triangle of that
//! matrix or, for independent bands, its first column and its diagonal.

use super::gaussians::{ROWS, subtract};
use super::tile::Tile;
use super::tile_array::{TILE, TileArray, vectors};
use fearless_simd::prelude::*;

pub struct Moments<'a> {
    centers: &'a [f64],
    is_full: bool,
    /// Ones, the offsets from a centre, and zeros up to a multiple of `ROWS`.
    terms: Vec<TileArray<f64>>,
    /// The classes' sums in turn, and then one for the caller's objective.
    sums: Vec<f64>,
}

/// The number of sums for each class.
pub fn sums_per_class(bands: usize, is_full: bool) -> usize {
    (bands + 1) * if is_full { bands + 1 } else { 2 }
}

impl<'a> Moments<'a> {
    pub fn new(centers: &'a [f64], bands: usize, is_full: bool) -> Self {
        let mut terms = vec![TileArray::zero(); (bands + 1).next_multiple_of(ROWS)];
        terms[0] = TileArray([1.0; TILE]);
        let sums = vec![0.0; centers.len() / bands * sums_per_class(bands, is_full) + 1];
        Self { centers, is_full, terms, sums }
    }

    pub fn finish(mut self, objective: f64) -> Vec<f64> {
        self.sums.pop();
        self.sums.push(objective);
        self.sums
    }

    /// Adds a tile whose `distances` hold its points' membership in each class.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, tile: &Tile<f64>, weights: &TileArray<f64>) {
        let (bands, zero) = (tile.bands.len(), S::f64s::splat(simd, 0.0));
        let sums = self.sums.chunks_exact_mut(sums_per_class(bands, self.is_full));
        for ((sums, center), shares) in sums.zip(self.centers.chunks(bands)).zip(&tile.distances) {
            let (mut soft_weights, mut total) = (TileArray::<f64>::zero(), zero);
            for index in vectors::<S, f64>() {
                soft_weights.set(index, shares.get(simd, index) * weights.get(simd, index));
                total += soft_weights.get(simd, index);
            }
            let total = total.reduce_sum();
            if total == 0.0 {
                continue;
            }
            if self.is_full {
                subtract(simd, &tile.bands, center, &mut self.terms[1..]);
                add_products(simd, &soft_weights, self.terms.as_chunks().0, bands + 1, sums);
                continue;
            }
            sums[0] += total;
            let pairs = sums[2..].as_chunks_mut::<2>().0;
            for ((pair, values), &center) in pairs.iter_mut().zip(&tile.bands).zip(center) {
                let (mut first, mut second) = (zero, zero);
                for index in vectors::<S, f64>() {
                    let offset = values.get(simd, index) - center;
                    let weighted = offset * soft_weights.get(simd, index);
                    (first, second) = (first + weighted, weighted.mul_add(offset, second));
                }
                *pair = [pair[0] + first.reduce_sum(), pair[1] + second.reduce_sum()];
            }
        }
    }
}

/// Adds to the `ROWS` x `ROWS` blocks of sums that touch the lower triangle of the matrix.
#[inline(always)]
fn add_products<S: Simd>(
    simd: S,
    soft_weights: &TileArray<f64>,
    terms: &[[TileArray<f64>; ROWS]],
    side: usize,
    sums: &mut [f64],
) {
    for (block_row, rows) in terms.iter().enumerate() {
        let mut weighted = [TileArray::<f64>::zero(); ROWS];
        for (weighted, row) in weighted.iter_mut().zip(rows) {
            for index in vectors::<S, f64>() {
                weighted.set(index, row.get(simd, index) * soft_weights.get(simd, index));
            }
        }
        for (block_column, columns) in terms[..=block_row].iter().enumerate() {
            let mut square = [[S::f64s::splat(simd, 0.0); ROWS]; ROWS];
            for index in vectors::<S, f64>() {
                for (sums, row) in square.iter_mut().zip(&weighted) {
                    for (sum, column) in sums.iter_mut().zip(columns) {
                        *sum = row.get(simd, index).mul_add(column.get(simd, index), *sum);
                    }
                }
            }
            let mut reduced = [[0.0; ROWS]; ROWS];
            for (reduced, vectors) in reduced.iter_mut().zip(square) {
                *reduced = sum_each(simd, vectors);
            }
            for (row, reduced) in (block_row * ROWS..side).zip(reduced) {
                let sums = &mut sums[row * side..][block_column * ROWS..side];
                match sums.first_chunk_mut::<ROWS>() {
                    Some(sums) => (0..ROWS).for_each(|at| sums[at] += reduced[at]),
                    None => sums.iter_mut().zip(reduced).for_each(|(sum, more)| *sum += more),
                }
            }
        }
    }
}

/// The sum of each vector's lanes, in a third of the shuffles that four separate sums take.
#[inline(always)]
fn sum_each<S: Simd>(_: S, [a, b, c, d]: [S::f64s; ROWS]) -> [f64; ROWS] {
    let (ac, bd) = (a.zip_low(c) + a.zip_high(c), b.zip_low(d) + b.zip_high(d));
    let (low, high) = ac.interleave(bd);
    if S::f64s::LEN < ROWS {
        return [low[0], low[1], high[0], high[1]];
    }
    let (both, mut sums) = (low + high, [0.0; ROWS]);
    for lanes in both.as_slice().as_chunks::<ROWS>().0 {
        (0..ROWS).for_each(|at| sums[at] += lanes[at]);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};

    fn check<S: Simd>(simd: S) {
        let vectors = [1.0, 10.0, 100.0, 1000.0]
            .map(|scale| S::f64s::from_fn(simd, |lane| scale * (lane + 1) as f64));
        assert_eq!(sum_each(simd, vectors), vectors.map(|vector| vector.reduce_sum()));
    }

    #[test]
    fn four_sums_at_once_on_narrow_and_wide_vectors() {
        for level in [Level::baseline(), Level::new()] {
            dispatch!(level, simd => check(simd));
        }
    }
}
