//! Counts the pixels of each pair of labels, in the quickest way that the labels allow.

use super::few_labels;
use super::labels::{BLOCK, Labels, Pair, with_labels};
use super::runs::{self, RunEnds};
use super::table::Table;
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use hashbrown::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// From this many pixels on, a table for all bytes costs less than finding the labels' range.
const LARGE: usize = 1 << 20;
/// A table for all pairs of bytes. Rows are padded, as a stride of 256 causes cache conflicts.
const BYTE_LAYOUT: DenseLayout =
    DenseLayout { first_row: 0, first_column: 0, columns: 272, cells: 256 * 272 };

/// The table of `reference` (rows) against `result` (columns), over the pixels inside `mask`.
pub fn contingency(reference: Labels, result: Labels, mask: Option<&[bool]>) -> Result<Table> {
    let len = reference.len();
    let valid = result.len() == len && mask.is_none_or(|mask| mask.len() == len);
    Error::unless(valid && len < u32::MAX as usize, "the maps and the mask must be equally large")?;
    let pair = Pair { reference, result, mask, len };
    let runs = if len >= LARGE { vectorized!(typical_runs(&pair)) } else { None };
    if runs.is_none_or(|runs| runs > runs::MAX_RUNS / 4)
        && let Some(table) = few_labels::table(&pair)?
    {
        return Ok(table);
    }
    if runs.is_some()
        && let Some(table) = dense(&pair, &BYTE_LAYOUT)?
    {
        return Ok(table);
    }
    let ((first_row, rows), (first_column, columns)) = (reference.span()?, result.span()?);
    // A dense table is faster, but only while it is not much larger than the maps.
    if rows.saturating_mul(columns) > (2 * len).clamp(1 << 12, 1 << 25) as u128 {
        return sparse(&pair);
    }
    let (columns, cells) = (columns as usize, (rows * columns) as usize);
    let table = dense(&pair, &DenseLayout { first_row, first_column, columns, cells })?;
    Ok(table.expect("the grid spans the labels"))
}

/// The mean number of runs in a few blocks, or `None` if their labels are not bytes.
#[simd]
fn typical_runs<S: Simd>(simd: S, pair: &Pair) -> Option<usize> {
    let (mut total, mut buffer) = (0, [0; BLOCK]);
    for first in (1..=8).map(|sample| pair.len / 9 * sample) {
        let mut ends = RunEnds::new();
        for map in [pair.reference, pair.result] {
            ends.cut(simd, map.as_bytes(first..first + BLOCK, &mut buffer)?);
        }
        total += ends.count();
    }
    Some(total / 8)
}

#[derive(PartialEq)]
struct DenseLayout {
    first_row: i64,
    first_column: i64,
    columns: usize,
    cells: usize,
}

/// Counts into a dense table; `None` if the layout is `BYTE_LAYOUT` and a label is not a byte.
fn dense(pair: &Pair, layout: &DenseLayout) -> Result<Option<Table>> {
    let jobs = parallel::ranges(0..pair.len, PIXELS_PER_JOB);
    let workers = parallel::workers_for(pair.len).min(pair.len / layout.cells);
    let gave_up = AtomicBool::new(false);
    let start = || vec![0; layout.cells];
    let parts = parallel::fold(jobs, workers, start, |counts, range| {
        if !gave_up.load(Relaxed) && vectorized!(count(pair, layout, range, counts)).is_none() {
            gave_up.store(true, Relaxed);
        }
    })?;
    let table = || {
        Table::from_full(
            &parallel::sum_parts(parts),
            layout.columns,
            layout.first_row,
            layout.first_column,
        )
    };
    Ok((!gave_up.into_inner()).then(table))
}

#[simd]
fn count<S: Simd>(
    simd: S,
    pair: &Pair,
    layout: &DenseLayout,
    range: Range<usize>,
    counts: &mut [u32],
) -> Option<()> {
    #[inline(always)]
    fn append<T: Copy + Into<i64>>(keys: &mut [u32], labels: &[T], first: i64, base: usize) {
        for (key, &label) in keys.iter_mut().zip(labels) {
            let digit = (label.into() as u32).wrapping_sub(first as u32);
            *key = key.wrapping_mul(base as u32).wrapping_add(digit);
        }
    }
    let (mut keys, mut buffer, mut run_ends) =
        ([0; BLOCK + 1], [[0; BLOCK]; 2], runs::EMPTY_BUFFER);
    let maps = [pair.reference.raw_bytes(), pair.result.raw_bytes()];
    // After a block of short runs, the next few are counted pixel by pixel without trying runs.
    let mut next_try = 0;
    for range in parallel::ranges(range, BLOCK) {
        let (first, len) = (range.start, range.len());
        let mut try_runs = first >= next_try && len == BLOCK;
        next_try = if try_runs { first + 8 * BLOCK } else { next_try };
        let mut ends = RunEnds::new();
        if *layout == BYTE_LAYOUT {
            let [for_rows, for_columns] = &mut buffer;
            let rows = pair.reference.as_bytes(range.clone(), for_rows)?;
            let columns = pair.result.as_bytes(range.clone(), for_columns)?;
            let key =
                |at: usize| usize::from(rows[at]) * BYTE_LAYOUT.columns + usize::from(columns[at]);
            let counts = &mut counts[..BYTE_LAYOUT.cells];
            if try_runs && pair.mask.is_none() {
                ends.cut(simd, rows);
                ends.cut(simd, columns);
                if ends.count() <= runs::MAX_RUNS {
                    ends.for_each_run(&mut run_ends, |at, pixels| counts[key(at)] += pixels);
                    next_try = 0;
                    continue;
                }
                try_runs = false;
            }
            (0..BLOCK).for_each(|at| keys[at] = key(at) as u32);
        } else {
            let (keys, width) = (&mut keys[..len], layout.columns);
            with_labels!(pair.reference, |l| append(keys, &l[first..], layout.first_row, 0));
            with_labels!(pair.result, |l| append(keys, &l[first..], layout.first_column, width));
        }
        for (key, &inside) in keys.iter_mut().zip(pair.mask.map_or(&[][..], |mask| &mask[range])) {
            *key = if inside { *key } else { layout.cells as u32 };
        }
        let mut tally = |key: u32, pixels: u32| {
            if let Some(count) = counts.get_mut(key as usize) {
                *count += pixels;
            }
        };
        if try_runs {
            ends.cut_keys(simd, &keys);
            if ends.count() <= runs::MAX_RUNS {
                ends.for_each_run(&mut run_ends, |at, pixels| tally(keys[at], pixels));
                next_try = 0;
                continue;
            }
        }
        let (groups, rest) = keys[..len].as_chunks::<32>();
        for (group, at) in groups.iter().zip((first + BLOCK..).step_by(32)) {
            // Prefetch the next block while this one is counted.
            for (start, size) in maps {
                crate::prefetch(start, at * size, 1);
            }
            group.iter().for_each(|&key| tally(key, 1));
        }
        rest.iter().for_each(|&key| tally(key, 1));
    }
    Some(())
}

/// Counts into hash tables, for labels that are spread too widely for a dense table.
fn sparse(pair: &Pair) -> Result<Table> {
    let len = pair.len;
    let jobs = parallel::ranges(0..len, BLOCK * 8);
    let parts =
        parallel::fold(jobs, parallel::workers_for(8 * len), HashMap::new, |cells, range| {
            let (mut rows, mut columns) = (vec![0; range.len()], vec![0; range.len()]);
            pair.reference.load(range.start, &mut rows);
            pair.result.load(range.start, &mut columns);
            let inside = |&(_, at): &(_, usize)| pair.mask.is_none_or(|mask| mask[at]);
            let pairs = rows.into_iter().zip(columns).zip(range).filter(inside);
            let mut pairs = pairs.map(|(labels, _)| labels).peekable();
            while let Some(labels) = pairs.next() {
                let run = 1 + std::iter::from_fn(|| pairs.next_if_eq(&labels)).count();
                *cells.entry(labels).or_insert(0) += run as u64;
            }
        })?;
    let mut cells: Vec<_> = parts.into_iter().flatten().collect();
    parallel::sort(&mut cells, &|a: &((i64, i64), u64), b| a.0.cmp(&b.0))?;
    Ok(Table::new(cells))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_apart_labels_count_like_close_ones() {
        let result = Labels::U8(&[0, 0, 1, 1]);
        let close = contingency(Labels::I16(&[-1, 0, 1, 1]), result, None).unwrap();
        let far =
            contingency(Labels::I64(&[i64::MIN, 7, i64::MAX, i64::MAX]), result, None).unwrap();
        assert_eq!(close.cells, far.cells);
        assert_eq!(far.rows, [i64::MIN, 7, i64::MAX]);
    }
}
