//! Neighbourhood filters on a field, and its label map.

use super::{Lattice, Patch};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

enum Filter<'a> {
    Sum(&'a [f32]),
    Median(Vec<(usize, usize)>),
}

/// Replaces each value by the weighted sum of its neighbours.
pub fn sums(lattice: &Lattice, weights: &[f32], field: &mut [f32]) -> Result<()> {
    lattice.check_weights(weights)?;
    apply(lattice, &Filter::Sum(weights), field)
}

/// Replaces each value by the median of it and its neighbours.
pub fn medians(lattice: &Lattice, field: &mut [f32]) -> Result<()> {
    apply(lattice, &Filter::Median(sorting_network(lattice.steps.len() + 1)), field)
}

fn apply(lattice: &Lattice, filter: &Filter, field: &mut [f32]) -> Result<()> {
    let (blank, operations) = match filter {
        Filter::Sum(weights) => (0.0, weights.len()),
        Filter::Median(network) => (f32::INFINITY, 2 * network.len()),
    };
    let cost = lattice.rows_in(field)? * (1 + operations / 8);
    lattice
        .sweep(field, blank, cost, |patch, rows| vectorized!(filter_patch(patch, filter, rows)))?;
    Ok(())
}

#[simd]
fn filter_patch<S: Simd>(simd: S, patch: &mut Patch, filter: &Filter, rows: &mut [&mut [f32]]) {
    for (row, values) in rows.iter_mut().enumerate() {
        match filter {
            Filter::Sum(weights) => patch.sums(simd, weights, row, values),
            Filter::Median(network) => patch.medians(simd, network, row, values),
        }
    }
}

/// The comparisons of Batcher's odd-even merge sort, in order.
fn sorting_network(len: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for level in 0..len.next_power_of_two().ilog2() {
        let merged = 2 << level;
        for gap in (0..=level).rev().map(|shift| 1usize << shift) {
            let lows = (gap % (merged / 2)..len).step_by(2 * gap).flat_map(|at| at..at + gap);
            let within = lows.filter(|low| low + gap < len && low / merged == (low + gap) / merged);
            pairs.extend(within.map(|low| (low, low + gap)));
        }
    }
    pairs
}

/// Writes the number, from 1, of each unmasked pixel's highest row to its place on the grid.
/// A tie goes to the first.
pub fn label_map(lattice: &Lattice, field: &[f32], out: &mut [u16]) -> Result<()> {
    let (width, rows) = (lattice.grid[2], lattice.rows_in(field)?);
    let valid = out.len() == lattice.grid.iter().product::<usize>() && rows < 1 << 16;
    Error::unless(valid, "the map must match the grid, and hold 65,535 labels at most")?;
    let size = width * parallel::PIXELS_PER_JOB.div_ceil(width);
    parallel::fill(out, size, field.len(), |range, out| {
        let mut top = Vec::new();
        for (out, line) in out.chunks_exact_mut(width).zip(range.start / width..) {
            let start = lattice.start_of(line);
            for run in lattice.runs_on(start..start + width) {
                top.clear();
                top.resize(run.len, f32::NEG_INFINITY);
                let out = &mut out[run.position - start..][..run.len];
                vectorized!(argmax_rows(&field[run.point..], lattice.len, &mut top, out));
            }
        }
    })?;
    Ok(())
}

#[simd]
fn argmax_rows<S: Simd>(_: S, field: &[f32], stride: usize, top: &mut [f32], out: &mut [u16]) {
    for (row, label) in field.chunks(stride).zip(1..=u16::MAX) {
        for ((top, out), &value) in top.iter_mut().zip(out.iter_mut()).zip(row) {
            let is_higher = value > *top;
            *top = if is_higher { value } else { *top };
            *out = if is_higher { label } else { *out };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_network_sorts_all_zeros_and_ones_and_so_everything() {
        for len in 1..=11 {
            for bits in 0..1u32 << len {
                let mut values: Vec<_> = (0..len).map(|at| bits >> at & 1).collect();
                for (low, high) in sorting_network(len) {
                    if values[low] > values[high] {
                        values.swap(low, high);
                    }
                }
                assert!(values.is_sorted(), "{len} values");
            }
        }
    }
}
