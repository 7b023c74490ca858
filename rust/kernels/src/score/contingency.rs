//! Counts the pixels of each pair of labels, in the quickest way that the labels allow.

use super::bytes::{self, Square};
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

/// From this many pixels on, it pays to look how long the runs are.
const LARGE: usize = 1 << 20;

pub(super) enum Counted {
    Bytes(Square<u32>),
    Table(Table),
}

/// The table of `reference` (rows) against `result` (columns), over the pixels inside `mask`.
pub fn contingency(reference: Labels, result: Labels, mask: Option<&[bool]>) -> Result<Table> {
    Ok(match count(reference, result, mask, 0)? {
        Counted::Bytes(square) => square.table(),
        Counted::Table(table) => table,
    })
}

/// `labels` is how many the result is expected to have, or 0 if that is not known.
pub(super) fn count(
    reference: Labels,
    result: Labels,
    mask: Option<&[bool]>,
    labels: usize,
) -> Result<Counted> {
    let len = reference.len();
    let valid = result.len() == len && mask.is_none_or(|mask| mask.len() == len);
    Error::unless(valid && len < u32::MAX as usize, "the maps and the mask must be equally large")?;
    let pair = Pair { reference, result, mask, len };
    let may_be_few = labels <= few_labels::MAX_LABELS;
    let runs = if may_be_few && len >= LARGE { vectorized!(typical_runs(&pair)) } else { None };
    if may_be_few
        && runs.is_none_or(|runs| runs > runs::MAX_RUNS / 4)
        && let Some(table) = few_labels::table(&pair)?
    {
        return Ok(Counted::Table(table));
    }
    // Runs are counted so quickly that finding their labels' range would show.
    let has_runs = runs.is_some_and(|runs| runs <= runs::MAX_RUNS);
    if let Some(square) = bytes::square(&pair, if has_runs { bytes::MAX_SIDE } else { labels })? {
        return Ok(Counted::Bytes(square));
    }
    let ((first_row, rows), (first_column, columns)) = (reference.span()?, result.span()?);
    // A dense table is faster, but only while it is not much larger than the maps.
    if rows.saturating_mul(columns) > (2 * len).clamp(1 << 12, 1 << 25) as u128 {
        return sparse(&pair).map(Counted::Table);
    }
    let (columns, cells) = (columns as usize, (rows * columns) as usize);
    dense(&pair, &DenseLayout { first_row, first_column, columns, cells }).map(Counted::Table)
}

/// The mean number of runs in a few blocks, or `None` if their labels are not bytes.
#[simd]
fn typical_runs<S: Simd>(simd: S, pair: &Pair) -> Option<usize> {
    let (mut total, mut buffer) = (0, [0; BLOCK]);
    for first in (1..=8).map(|sample| pair.len / 9 * sample) {
        let mut ends = RunEnds::new();
        for map in [pair.reference, pair.result] {
            ends.cut(simd, map.as_bytes(simd, first..first + BLOCK, &mut buffer)?);
        }
        total += ends.count();
    }
    Some(total / 8)
}

struct DenseLayout {
    first_row: i64,
    first_column: i64,
    columns: usize,
    cells: usize,
}

fn dense(pair: &Pair, layout: &DenseLayout) -> Result<Table> {
    let jobs = parallel::ranges(0..pair.len, PIXELS_PER_JOB);
    let workers = parallel::workers_for(pair.len).min(pair.len / layout.cells);
    let start = || vec![0u32; layout.cells];
    let parts = parallel::fold(jobs, workers, start, |counts, range| {
        vectorized!(count_dense(pair, layout, range, counts));
    })?;
    let row = |offset| layout.first_row + offset as i64;
    let column = |offset| layout.first_column + offset as i64;
    Ok(Table::from_full(&parallel::sum_parts(parts), layout.columns, row, column))
}

#[simd]
fn count_dense<S: Simd>(
    simd: S,
    pair: &Pair,
    layout: &DenseLayout,
    range: Range<usize>,
    counts: &mut [u32],
) {
    #[inline(always)]
    fn append<T: Copy + Into<i64>>(keys: &mut [u32], labels: &[T], first: i64, base: usize) {
        for (key, &label) in keys.iter_mut().zip(labels) {
            let digit = (label.into() as u32).wrapping_sub(first as u32);
            *key = key.wrapping_mul(base as u32).wrapping_add(digit);
        }
    }
    let (mut keys, mut run_ends) = ([0; BLOCK + 1], runs::EMPTY_BUFFER);
    let maps = [pair.reference.raw_bytes(), pair.result.raw_bytes()];
    // After a block of short runs, the next few are counted pixel by pixel without trying runs.
    let mut next_try = 0;
    for range in parallel::ranges(range, BLOCK) {
        let (first, len) = (range.start, range.len());
        let try_runs = first >= next_try && len == BLOCK;
        next_try = if try_runs { first + 8 * BLOCK } else { next_try };
        with_labels!(pair.reference, |l| append(
            &mut keys[..len],
            &l[first..],
            layout.first_row,
            0
        ));
        let (first_column, width) = (layout.first_column, layout.columns);
        with_labels!(pair.result, |l| append(&mut keys[..len], &l[first..], first_column, width));
        for (key, &inside) in keys.iter_mut().zip(pair.mask.map_or(&[][..], |mask| &mask[range])) {
            *key = if inside { *key } else { layout.cells as u32 };
        }
        let mut tally = |key: u32, pixels: u32| {
            if let Some(count) = counts.get_mut(key as usize) {
                *count += pixels;
            }
        };
        if try_runs {
            let mut ends = RunEnds::new();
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
