//! Sums over the clusters of a given labelling.

use super::row_sums::RowSums;
use super::squared_distance;
use super::tile_array::{converted, load_padded};
use crate::points::{Points, with_rows, with_samples};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

pub(super) fn check_labels(points: &Points, labels: &[u16], k: usize) -> Result<()> {
    let valid = labels.len() == points.len && usize::from(vectorized!(greatest(labels))) < k;
    Error::unless(valid, "each point needs one label below K")
}

#[simd]
fn greatest<S: Simd>(_: S, labels: &[u16]) -> u16 {
    let mut max = 0;
    for &label in labels {
        max = label.max(max);
    }
    max
}

/// The weighted mean of each cluster; NaN for an empty one.
pub fn means(points: Points, labels: &[u16], k: usize) -> Result<Vec<f64>> {
    check_labels(&points, labels, k)?;
    let (size, cost) = points.plan_jobs(1);
    let parts = parallel::map(parallel::ranges(0..points.len, size.max(8 * k)), cost, |range| {
        vectorized!(add_rows(&points, labels, k, range))
    })?;
    let (totals, bands) = (parallel::sum_parts(parts), points.bands);
    let rows = totals.chunks_exact(bands + 2);
    Ok(rows.flat_map(|row| row[..bands].iter().map(|sum| sum / row[bands])).collect())
}

#[simd]
fn add_rows<S: Simd>(
    simd: S,
    points: &Points,
    labels: &[u16],
    k: usize,
    range: Range<usize>,
) -> Vec<f64> {
    let mut sums = RowSums::new(simd, k, points.bands);
    with_samples!(points.samples, |data| for point in range {
        sums.add(simd, data, (point, points.weight(point)), labels[point], 1.0);
    });
    sums.finish()
}

/// The weighted sum of squared distances from the points to their centres.
pub fn squared_error(points: Points, labels: &[u16], centers: &[f64]) -> Result<f64> {
    check_labels(&points, labels, points.count_centers(centers)?)?;
    // Padded, so that a whole vector can be read from the last band on.
    let centers = [centers, &[0.0; 8]].concat();
    let (size, cost) = points.plan_jobs(1);
    let parts = parallel::map(parallel::ranges(0..points.len, size), cost, |range| {
        vectorized!(add_squares(&points, labels, &centers, range))
    })?;
    Ok(parts.iter().sum())
}

#[simd]
fn add_squares<S: Simd>(
    simd: S,
    points: &Points,
    labels: &[u16],
    centers: &[f64],
    range: Range<usize>,
) -> f64 {
    let (bands, width, zero) = (points.bands, S::f64s::LEN, S::f64s::splat(simd, 0.0));
    let last = (bands - 1) / width * width;
    let is_band = S::mask64s::from_bitmask(simd, (1 << (bands - last)) - 1);
    let mut total = zero;
    with_samples!(
        points.samples,
        |data| for (point, &label) in range.clone().zip(&labels[range]) {
            let (row, center) =
                (point * bands, &centers[usize::from(label) * bands..][..last + width]);
            let offset = load_padded::<S, f64, _>(simd, data, row + last)
                - S::f64s::from_slice(simd, &center[last..]);
            let mut square = is_band.select(offset * offset, zero);
            for (center, values) in
                center.chunks_exact(width).zip(data[row..row + last].chunks_exact(width))
            {
                let offset =
                    converted::<S, f64, _>(simd, values) - S::f64s::from_slice(simd, center);
                square = offset.mul_add(offset, square);
            }
            total += square * points.weight(point);
        }
    );
    total.reduce_sum()
}

/// A cluster's weight, and the weighted sums of its points' distances and of their squares.
pub type Spread = [f64; 3];

pub fn spreads(points: Points, labels: &[u16], centers: &[f64]) -> Result<Vec<Spread>> {
    let k = points.count_centers(centers)?;
    check_labels(&points, labels, k)?;
    let (size, cost) = points.plan_jobs(8);
    let parts = parallel::map(parallel::ranges(0..points.len, size.max(8 * k)), cost, |range| {
        vectorized!(accumulate(&points, labels, centers, range))
    })?;
    Ok(parallel::sum_parts(parts)
        .as_chunks::<4>()
        .0
        .iter()
        .map(|&[w, d, s, _]| [w, d, s])
        .collect())
}

#[simd]
fn accumulate<S: Simd>(
    _: S,
    points: &Points,
    labels: &[u16],
    centers: &[f64],
    range: Range<usize>,
) -> Vec<f64> {
    // Four sums add as one vector. Odd and even points use separate copies, to hide latency.
    let mut totals = vec![[[0.0; 4]; 2]; centers.len() / points.bands];
    for range in parallel::ranges(range, 64) {
        let mut squares = [0.0; 64];
        with_rows!(points, |data, bands| for (square, point) in
            squares.iter_mut().zip(range.clone())
        {
            let center = &centers[usize::from(labels[point]) * bands..];
            *square = squared_distance(&data[point * bands..][..bands], center);
        });
        let mut roots = squares;
        roots.iter_mut().for_each(|root| *root = root.sqrt());
        for (lane, point) in (0..64).zip(range) {
            let total = &mut totals[usize::from(labels[point])][lane % 2];
            for (sum, term) in total.iter_mut().zip([1.0, roots[lane], squares[lane], 0.0]) {
                *sum += points.weight(point) * term;
            }
        }
    }
    totals.iter().flat_map(|[even, odd]| even.iter().zip(odd).map(|(a, b)| a + b)).collect()
}
