//! The contingency table of two maps whose labels are bytes, in a square that grows with them.

use super::labels::{BLOCK, Pair};
use super::runs::{self, RunEnds};
use super::table::{Count, Table};
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A block is counted in so many parts at once, as neighbours would wait for the same cell.
/// They are of an odd length, so that they seldom lie above one another in a picture.
const PARTS: usize = 7;
const PART: usize = BLOCK / PARTS;
pub const MAX_SIDE: usize = 256;

/// A label's row or column. 255 often marks what is ignored, and comes first to keep squares small.
#[inline(always)]
fn place(label: u8) -> u8 {
    label.wrapping_add(1)
}

fn label(place: usize) -> i64 {
    (place as u8).wrapping_sub(1).into()
}

/// The pixels of each pair of places below `side`.
#[derive(Clone, Default)]
pub struct Square<T> {
    side: usize,
    counts: Vec<T>,
}

impl<T: Count> Square<T> {
    /// Makes room for the places up to `last`. An odd side avoids conflicts in the cache.
    fn hold(&mut self, last: usize) {
        self.grow(((last + 1) | 7).min(MAX_SIDE));
    }

    fn grow(&mut self, side: usize) {
        if side > self.side {
            let counts = vec![T::default(); side * side];
            let smaller = std::mem::replace(self, Self { side, counts });
            self.add(&smaller);
        }
    }

    #[inline(always)]
    pub fn add<U: Copy + Into<T>>(&mut self, other: &Square<U>) {
        self.grow(other.side);
        for (row, counts) in other.rows().enumerate() {
            let sums = self.counts[row * self.side..].iter_mut();
            sums.zip(counts).for_each(|(sum, &count)| *sum += count.into());
        }
    }

    pub fn table(self) -> Table {
        // The first row and column go last, so that the labels rise.
        let Self { side, mut counts } = self;
        counts.rotate_left(side);
        counts.chunks_mut(side.max(1)).for_each(|row| row.rotate_left(1));
        let label = |at: usize| label((at + 1) % side);
        Table::from_full(&counts, side.max(1), label, label)
    }
}

impl<T> Square<T> {
    fn rows(&self) -> impl Iterator<Item = &[T]> {
        self.counts.chunks_exact(self.side.max(1))
    }
}

impl Square<u32> {
    /// The labels that occur in the rows, and in the columns.
    #[inline(always)]
    pub fn labels(&self) -> [Vec<i64>; 2] {
        let (mut rows, mut columns) = (vec![0; self.side], vec![0; self.side]);
        for (row, counts) in rows.iter_mut().zip(self.rows()) {
            *row = counts.iter().fold(0, |any, count| any | count);
            columns.iter_mut().zip(counts).for_each(|(any, count)| *any |= count);
        }
        [rows, columns].map(|any| (0..self.side).filter(|&at| any[at] > 0).map(label).collect())
    }
}

/// The counts, or `None` if a label is not a byte. It starts with room for so many `labels`.
pub fn square(pair: &Pair, labels: usize) -> Result<Option<Square<u32>>> {
    let jobs = parallel::ranges(0..pair.len, PIXELS_PER_JOB);
    let gave_up = AtomicBool::new(false);
    let workers = parallel::workers_for(pair.len);
    let mut parts = parallel::fold(jobs, workers, Square::default, |square, range| {
        square.hold(labels);
        if !gave_up.load(Relaxed) && vectorized!(count(pair, range, square)).is_none() {
            gave_up.store(true, Relaxed);
        }
    })?;
    let mut total = parts.pop().unwrap_or_default();
    parts.iter().for_each(|part| total.add(part));
    Ok((!gave_up.into_inner()).then_some(total))
}

#[simd]
fn count<S: Simd>(
    simd: S,
    pair: &Pair,
    range: Range<usize>,
    square: &mut Square<u32>,
) -> Option<()> {
    let (mut buffers, mut run_ends) = ([[0; BLOCK]; 3], runs::EMPTY_BUFFER);
    let mut keys = [0u16; BLOCK];
    // After a block of short runs, the next few are counted pixel by pixel without trying runs.
    let mut next_try = 0;
    for range in parallel::ranges(range, BLOCK) {
        let [for_rows, for_columns, for_mask] = &mut buffers;
        let rows = pair.reference.as_bytes(simd, range.clone(), for_rows)?;
        let columns = pair.result.as_bytes(simd, range.clone(), for_columns)?;
        let inside = pair.inside(range.clone(), for_mask);
        if square.side < MAX_SIDE {
            let mut last = 0;
            for at in 0..BLOCK {
                last = last.max(place(rows[at])).max(place(columns[at]));
            }
            square.hold(last.into());
        }
        let (side, counts) = (square.side as u16, &mut square.counts[..]);
        let key = |at: usize| u16::from(place(rows[at])) * side + u16::from(place(columns[at]));
        if range.start >= next_try {
            let mut ends = RunEnds::new();
            ends.cut(simd, rows);
            ends.cut(simd, columns);
            if let Some(inside) = inside {
                ends.cut(simd, inside);
            }
            if ends.count() <= runs::MAX_RUNS {
                match (inside, <&mut [u32; MAX_SIDE * MAX_SIDE]>::try_from(&mut *counts)) {
                    // The usual case of large maps needs neither a product nor a check of bounds.
                    (None, Ok(counts)) => ends.for_each_run(&mut run_ends, |at, pixels| {
                        let [row, column] = [place(rows[at]), place(columns[at])];
                        counts[usize::from(row) * MAX_SIDE + usize::from(column)] += pixels;
                    }),
                    _ => ends.for_each_run(&mut run_ends, |at, pixels| {
                        let weight = inside.map_or(1, |inside| inside[at].into());
                        counts[usize::from(key(at))] += pixels * weight;
                    }),
                }
                continue;
            }
            next_try = range.start + 8 * BLOCK;
        }
        (0..BLOCK).for_each(|at| keys[at] = key(at));
        match inside {
            Some(inside) => count_keys(pair, range.end, &keys, counts, |at| inside[at].into()),
            None => count_keys(pair, range.end, &keys, counts, |_| 1),
        }
    }
    Some(())
}

/// Meanwhile it prefetches the block that starts at `next`.
#[inline(always)]
fn count_keys(
    pair: &Pair,
    next: usize,
    keys: &[u16; BLOCK],
    counts: &mut [u32],
    weight: impl Fn(usize) -> u32,
) {
    let [(rows, row_size), (columns, column_size)] =
        [pair.reference.raw_bytes(), pair.result.raw_bytes()];
    for step in 0..PART {
        crate::prefetch(rows, (next + PARTS * step) * row_size, 1);
        crate::prefetch(columns, (next + PARTS * step) * column_size, 1);
        for at in (0..PARTS).map(|part| part * PART + step) {
            counts[usize::from(keys[at])] += weight(at);
        }
    }
    (PARTS * PART..BLOCK).for_each(|at| counts[usize::from(keys[at])] += weight(at));
}
