//! Counts the pixels of each pair of labels, in the quickest way that the labels allow.

use super::few_labels;
use super::labels::{BLOCK, Labels, Pair, with_labels};
use super::table::Table;
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use hashbrown::HashMap;
use std::ops::Range;

/// The table of `reference` (rows) against `result` (columns), over the pixels inside `mask`.
pub fn contingency(reference: Labels, result: Labels, mask: Option<&[bool]>) -> Result<Table> {
    let len = reference.len();
    let fits = result.len() == len && mask.is_none_or(|mask| mask.len() == len);
    Error::unless(fits && len < u32::MAX as usize, "the maps and the mask must be equally large")?;
    let pair = Pair { reference, result, mask, len };
    if let Some(table) = few_labels::table(&pair)? {
        return Ok(table);
    }
    let ((first_row, rows), (first_column, columns)) = (reference.span()?, result.span()?);
    // A full table is quicker, but only while it is not much larger than the maps.
    if rows.saturating_mul(columns) > (2 * len).clamp(1 << 12, 1 << 25) as u128 {
        return sparse(&pair);
    }
    let (columns, cells) = (columns as usize, (rows * columns) as usize);
    let grid = Grid { first_row, first_column, columns, cells };
    let jobs = parallel::ranges(0..len, PIXELS_PER_JOB);
    let workers = parallel::workers_for(len).min(len / cells);
    let parts = parallel::fold(
        jobs,
        workers,
        || vec![0; cells],
        |counts, range| {
            vectorized!(count(&pair, &grid, range, counts));
        },
    )?;
    Ok(Table::from_full(&parallel::add_up(parts), columns, first_row, first_column))
}

struct Grid {
    first_row: i64,
    first_column: i64,
    columns: usize,
    cells: usize,
}

#[simd]
fn count<S: Simd>(_: S, pair: &Pair, grid: &Grid, range: Range<usize>, counts: &mut [u32]) {
    #[inline(always)]
    fn append<T: Copy + Into<i64>>(keys: &mut [u32], labels: &[T], first: i64, base: usize) {
        for (key, &label) in keys.iter_mut().zip(labels) {
            let digit = (label.into() as u32).wrapping_sub(first as u32);
            *key = key.wrapping_mul(base as u32).wrapping_add(digit);
        }
    }
    let mut keys = [0; BLOCK];
    for range in parallel::ranges(range, BLOCK) {
        let (keys, first) = (&mut keys[..range.len()], range.start);
        with_labels!(pair.reference, |l| append(keys, &l[first..], grid.first_row, 0));
        with_labels!(pair.result, |l| append(keys, &l[first..], grid.first_column, grid.columns));
        for (key, &inside) in keys.iter_mut().zip(pair.mask.map_or(&[][..], |mask| &mask[range])) {
            *key = if inside { *key } else { grid.cells as u32 };
        }
        let mut tally = |key: u32, pixels: u32| {
            if let Some(count) = counts.get_mut(key as usize) {
                *count += pixels;
            }
        };
        // Inside a region, each pixel would wait for the one before it on the same counter.
        let (runs, rest) = keys.as_chunks::<32>();
        for run in runs {
            if (run[0] ^ run[15]) | (run[0] ^ run[31]) == 0
                && run.iter().fold(0, |any, key| any | (key ^ run[0])) == 0
            {
                tally(run[0], 32);
            } else {
                run.iter().for_each(|&key| tally(key, 1));
            }
        }
        rest.iter().for_each(|&key| tally(key, 1));
    }
}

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
