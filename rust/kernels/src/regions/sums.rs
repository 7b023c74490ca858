//! The size of each region of a label map, and the sum of its values.

use super::for_each_run;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Returns `count` rows, each of a region's sum in every band and then its size.
pub fn region_sums<T: Copy + Into<f64> + Sync>(
    values: &[T],
    labels: &[i32],
    count: usize,
) -> Result<Vec<f64>> {
    let valid =
        !labels.is_empty() && !values.is_empty() && values.len().is_multiple_of(labels.len());
    Error::unless(valid, "each label needs one value in each band")?;
    let bands = values.len() / labels.len();
    // Each job has a table of all regions, which must stay small beside its pixels.
    let size = parallel::PIXELS_PER_JOB.max(64 * count).max(labels.len().div_ceil(64));
    let jobs = labels.chunks(size).zip(values.chunks(size * bands));
    let parts = parallel::map(jobs, values.len(), |(labels, values)| {
        let mut sums = vec![0.0; count * (bands + 1)];
        vectorized!(add_runs(values, labels, bands, &mut sums));
        sums
    })?;
    Ok(parallel::sum_parts(parts))
}

#[simd]
fn add_runs<S: Simd, T: Copy + Into<f64>>(
    simd: S,
    values: &[T],
    labels: &[i32],
    bands: usize,
    sums: &mut [f64],
) {
    for_each_run(
        simd,
        labels,
        #[inline(always)]
        |start, end| {
            let Some(sums) = sums.chunks_exact_mut(bands + 1).nth(labels[start] as usize) else {
                return;
            };
            let run = &values[start * bands..end * bands];
            sums[bands] += (end - start) as f64;
            let mut band = 0;
            while band < bands {
                band += match bands - band {
                    8.. => add_bands::<8, T>(run, bands, band, sums),
                    4.. => add_bands::<4, T>(run, bands, band, sums),
                    3 => add_bands::<3, T>(run, bands, band, sums),
                    _ => add_bands::<1, T>(run, bands, band, sums),
                };
            }
        },
    );
}

/// Adds `N` bands from `first` on, with their sums in registers, and returns `N`.
#[inline(always)]
fn add_bands<const N: usize, T: Copy + Into<f64>>(
    run: &[T],
    bands: usize,
    first: usize,
    sums: &mut [f64],
) -> usize {
    let (mut totals, mut at) = ([0.0; N], first);
    while let Some(pixel) = run.get(at..at + N) {
        totals.iter_mut().zip(pixel).for_each(|(total, &value)| *total += value.into());
        at += bands;
    }
    sums[first..first + N].iter_mut().zip(totals).for_each(|(sum, total)| *sum += total);
    N
}
