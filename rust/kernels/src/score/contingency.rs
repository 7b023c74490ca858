//! Counts the pixels of each pair of labels.

use super::labels::{Labels, with_labels};
use super::table::Table;
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use hashbrown::HashMap;
use std::ops::Range;

const BLOCK: usize = 1024;

/// The table of `reference` (rows) against `result` (columns), over the pixels inside `mask`.
pub fn contingency(reference: Labels, result: Labels, mask: Option<&[bool]>) -> Result<Table> {
    let len = reference.len();
    let fits = result.len() == len && mask.is_none_or(|mask| mask.len() == len);
    Error::unless(fits && len < u32::MAX as usize, "the maps and the mask must be equally large")?;
    let ((first_row, rows), (first_column, columns)) = (reference.span()?, result.span()?);
    let pair = Pair { reference, result, mask };
    // A full table is quicker, but only while it is not much larger than the maps.
    if rows.saturating_mul(columns) > (2 * len).clamp(1 << 12, 1 << 25) as u128 {
        return sparse(&pair);
    }
    let (columns, cells) = (columns as usize, (rows * columns) as usize);
    let copies = if cells <= 1 << 16 && 16 * cells <= len { 4 } else { 1 };
    let grid = Grid { first_row, first_column, columns, cells, copies };
    let jobs = parallel::ranges(0..len, PIXELS_PER_JOB);
    let workers = parallel::workers_for(len).min(len / cells);
    let start = || vec![0; (cells + 1) * copies];
    let counts = parallel::add_up(parallel::fold(jobs, workers, start, |counts, range| {
        vectorized!(count(&pair, &grid, range, counts));
    })?);
    let counted = counts[..counts.len().saturating_sub(copies)].iter().enumerate();
    let occupied = counted.filter(|&(_, &count)| count > 0).map(|(at, &count)| {
        let (row, column) = (at / copies / columns, at / copies % columns);
        ((first_row + row as i64, first_column + column as i64), count.into())
    });
    Ok(Table::new(occupied.collect()))
}

struct Pair<'a> {
    reference: Labels<'a>,
    result: Labels<'a>,
    mask: Option<&'a [bool]>,
}

/// A full table, with one more cell at its end for the pixels outside the mask.
struct Grid {
    first_row: i64,
    first_column: i64,
    columns: usize,
    cells: usize,
    /// Neighbours count in separate copies, or a region would wait on one counter.
    copies: usize,
}

#[simd]
fn count<S: Simd>(_: S, pair: &Pair, grid: &Grid, range: Range<usize>, counts: &mut [u32]) {
    #[inline(always)]
    fn add<T: Copy + Into<i64>>(keys: &mut [u32], labels: &[T], first: i64, step: usize) {
        for (key, &label) in keys.iter_mut().zip(labels) {
            let offset = (label.into() as u32).wrapping_sub(first as u32);
            *key = key.wrapping_add(offset.wrapping_mul(step as u32));
        }
    }
    let copy_of: [u32; BLOCK] = std::array::from_fn(|at| (at & (grid.copies - 1)) as u32);
    for range in parallel::ranges(range, BLOCK) {
        let mut keys = copy_of;
        let (keys, row_step) = (&mut keys[..range.len()], grid.columns * grid.copies);
        with_labels!(pair.reference, |l| add(keys, &l[range.start..], grid.first_row, row_step));
        with_labels!(pair.result, |l| add(keys, &l[range.start..], grid.first_column, grid.copies));
        if let Some(mask) = pair.mask {
            for ((key, &inside), copy) in keys.iter_mut().zip(&mask[range]).zip(&copy_of) {
                *key = if inside { *key } else { (grid.cells * grid.copies) as u32 + copy };
            }
        }
        let mut tally = |key: u32, pixels: u32| {
            // A key is out of range only if another thread changes the maps under us.
            if let Some(count) = counts.get_mut(key as usize) {
                *count += pixels;
            }
        };
        let (runs, rest) = keys.as_chunks::<32>();
        for run in runs {
            if run.iter().fold(0, |unlike, key| unlike | (key ^ run[0])) < grid.copies as u32 {
                tally(run[0], 32);
            } else {
                run.iter().for_each(|&key| tally(key, 1));
            }
        }
        rest.iter().for_each(|&key| tally(key, 1));
    }
}

fn sparse(pair: &Pair) -> Result<Table> {
    let len = pair.reference.len();
    let jobs = parallel::ranges(0..len, BLOCK * 16);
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
    Ok(Table::new(parts.into_iter().flatten().collect()))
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
