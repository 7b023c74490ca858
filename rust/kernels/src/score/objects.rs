//! The objects of a label map, held as runs: after one pass, nothing visits a pixel again.

use super::labels::{BLOCK, Labels, with_labels};
use super::matching::max_weight_matching_of_rows;
use super::table::Cell;
use crate::bits::{BATCH, list_ones};
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use fearless_simd::{prelude::*, u8x64};
use fearless_simd_macros::simd;
use hashbrown::HashMap;
use std::ops::Range;

const NONE: u32 = u32::MAX;

/// Pixels of one object along one line: the first, the one past the last, and the object.
pub type Run = [u32; 3];

pub struct Objects {
    /// In the order of the pixels.
    pub runs: Vec<Run>,
    /// The first pixel of each object, and how many it has.
    pub first_pixels: Vec<i64>,
    pub sizes: Vec<i64>,
}

/// The objects inside `mask`, in the order of their first pixels.
///
/// With a `connectivity`, an object is a connected region of one label, in which neighbours differ
/// along at most so many axes. Without one, it is all the pixels of a label.
pub fn objects(
    labels: Labels,
    grid: [usize; 3],
    background: &[i64],
    mask: Option<&[bool]>,
    connectivity: Option<usize>,
) -> Result<Objects> {
    let len = labels.len();
    let valid = grid.iter().product::<usize>() == len && mask.is_none_or(|mask| mask.len() == len);
    Error::unless(valid && len > 0 && len < u32::MAX as usize, "the maps must match the grid")?;
    let runs = with_labels!(labels, |labels| {
        let jobs = parallel::ranges(0..len, (4 * PIXELS_PER_JOB).next_multiple_of(grid[2]));
        let scan = |range| vectorized!(find_runs(labels, range, grid[2], background, mask));
        let mut runs = parallel::map(jobs, size_of_val(labels) / 16, scan)?.concat();
        match connectivity {
            Some(connectivity) => number_components(labels, &mut runs, grid, connectivity)?,
            None => number_labels(labels, &mut runs),
        }
        runs
    });
    let (mut first_pixels, mut sizes) = (Vec::new(), Vec::new());
    for &[start, end, object] in &runs {
        if object as usize == sizes.len() {
            first_pixels.push(start.into());
            sizes.push(0);
        }
        sizes[object as usize] += i64::from(end - start);
    }
    Ok(Objects { runs, first_pixels, sizes })
}

/// The runs of a `range` of whole lines, not yet numbered.
#[simd]
fn find_runs<S: Simd, T: Copy + Eq + Into<i64>>(
    simd: S,
    labels: &[T],
    range: Range<usize>,
    width: usize,
    background: &[i64],
    mask: Option<&[bool]>,
) -> Vec<Run> {
    let is_object = |at: usize| {
        let label = labels[at].into();
        background.iter().fold(mask.is_none_or(|mask| mask[at]), |is, &other| is & (label != other))
    };
    let (mut runs, mut start) = (Vec::new(), range.start);
    let (mut ends, mut kept) = ([0; BLOCK + BATCH], [[0; 3]; BLOCK]);
    for block in parallel::ranges(range.clone(), BLOCK) {
        let mut words = [0; BLOCK / 64];
        for (word, first) in words.iter_mut().zip(block.clone().step_by(64)) {
            *word = changes(simd, &labels[first..range.end]);
            if let Some(mask) = mask {
                *word |= changes(simd, &mask[first..range.end]);
            }
        }
        if words == [0; BLOCK / 64] && !is_object(start) {
            continue;
        }
        for last in (width - 1 - block.start % width..block.len()).step_by(width) {
            words[last / 64] |= 1 << (last % 64);
        }
        // Write every run and advance only past an object's: a branch would be mispredicted.
        let (count, mut filled) = (list_ones(&words, &mut ends), 0);
        for &last in &ends[..count] {
            let last = block.start + usize::from(last);
            kept[filled % BLOCK] = [start as u32, last as u32 + 1, 0];
            filled += usize::from(is_object(last));
            start = last + 1;
        }
        runs.extend_from_slice(&kept[..filled]);
    }
    runs
}

/// A bit for each of the first 64 values that differs from the next, or is the last of all.
#[inline(always)]
fn changes<S: Simd, T: Copy + Eq>(simd: S, values: &[T]) -> u64 {
    let Some(values) = values.first_chunk::<65>() else {
        let is_end = |at: usize| values.get(at + 1) != Some(&values[at]);
        return (0..values.len()).map(|at| u64::from(is_end(at)) << at).sum();
    };
    crate::prefetch(values, 2048 / size_of::<T>(), size_of::<T>());
    let mut equal = [0; 64];
    for at in 0..64 {
        equal[at] = if values[at] == values[at + 1] { 255 } else { 0 };
    }
    u8x64::from_slice(simd, &equal).simd_eq(u8x64::splat(simd, 0)).to_bitmask()
}

fn number_labels<T: Copy + Into<i64>>(labels: &[T], runs: &mut [Run]) {
    // Most labels are small enough to index a table, which is quicker than hashing them.
    let (mut table, mut others, mut count) = (vec![NONE; runs.len()], HashMap::new(), 0);
    for [start, _, object] in runs {
        let label: i64 = labels[*start as usize].into();
        let slot = usize::try_from(label).ok().and_then(|index| table.get_mut(index));
        let number = slot.unwrap_or_else(|| others.entry(label).or_insert(NONE));
        if *number == NONE {
            (*number, count) = (count, count + 1);
        }
        *object = *number;
    }
}

/// Union-find, in which a run's third field is at first its parent: itself, or an earlier run.
fn number_components<T: Copy + Eq>(
    labels: &[T],
    runs: &mut [Run],
    [_, height, width]: [usize; 3],
    connectivity: usize,
) -> Result<()> {
    (0..).zip(runs.iter_mut()).for_each(|(index, run)| run[2] = index);
    // For each neighbouring line that comes earlier: how many planes and rows back it is.
    for (planes, rows) in [(0, 1), (1, 0), (1, 1), (1, -1)] {
        let axes = planes + usize::from(rows != 0);
        let back = (planes * height).wrapping_add_signed(rows) * width;
        if axes > connectivity || (planes > 0 && labels.len() == height * width) {
            continue;
        }
        let reach = usize::from(axes < connectivity);
        let (mut line, mut has_neighbour, mut candidate) = (0..0, false, 0);
        for index in 0..runs.len() {
            if index % PIXELS_PER_JOB == 0 {
                parallel::check_interrupt()?;
            }
            let (start, end) = (runs[index][0] as usize, runs[index][1] as usize);
            if start >= line.end {
                let number = start / width;
                let row = (number % height).wrapping_add_signed(-rows);
                has_neighbour = row < height && number >= planes * height;
                line = number * width..(number + 1) * width;
            }
            if !has_neighbour {
                continue;
            }
            let from = start.saturating_sub(reach).max(line.start) - back;
            let to = (end + reach).min(line.end) - back;
            while runs[candidate][1] as usize <= from {
                candidate += 1;
            }
            let mut other = candidate;
            while (runs[other][0] as usize) < to {
                let is_joined = runs[other][2] == runs[index][2];
                if !is_joined && labels[runs[other][0] as usize] == labels[start] {
                    let (a, b) = (root(runs, index), root(runs, other));
                    runs[a.max(b)][2] = a.min(b) as u32;
                }
                other += 1;
            }
        }
    }
    let mut count = 0;
    for index in 0..runs.len() {
        let parent = runs[index][2] as usize;
        runs[index][2] = if parent == index { count } else { runs[parent][2] };
        count += u32::from(parent == index);
    }
    Ok(())
}

#[inline(always)]
fn root(runs: &mut [Run], mut index: usize) -> usize {
    while runs[index][2] as usize != index {
        runs[index][2] = runs[runs[index][2] as usize][2];
        index = runs[index][2] as usize;
    }
    index
}

/// The pixels that each object of `rows` shares with each of `columns`, row by row.
pub fn overlaps(rows: &[Run], columns: &[Run]) -> Vec<Cell> {
    // An object mostly meets the same one as on its last line, so each adds up in one open cell.
    let count = rows.iter().map(|run| run[2] as usize + 1).max().unwrap_or(0);
    let mut open = vec![Cell { row: 0, column: NONE, count: 0 }; count];
    let (mut cells, mut candidate) = (Vec::new(), 0);
    for &[start, end, row] in rows {
        while columns.get(candidate).is_some_and(|run| run[1] <= start) {
            candidate += 1;
        }
        for &[from, to, column] in columns[candidate..].iter().take_while(|run| run[0] < end) {
            let cell = &mut open[row as usize];
            if cell.column != column {
                cells.push(std::mem::replace(cell, Cell { row, column, count: 0 }));
            }
            cell.count += u64::from(end.min(to).saturating_sub(start.max(from)));
        }
    }
    cells.extend(open);
    cells.retain(|cell| cell.count > 0);
    cells.sort_unstable_by_key(|cell| u64::from(cell.row) << 32 | u64::from(cell.column));
    cells.dedup_by(|next, cell| {
        let is_same = (next.row, next.column) == (cell.row, cell.column);
        cell.count += if is_same { next.count } else { 0 };
        is_same
    });
    cells
}

/// Which of the cells, listed row by row, make up the one-to-one matching of the greatest count.
pub fn heaviest_cells(cells: &[Cell]) -> Result<Vec<bool>> {
    let rows: Vec<&[Cell]> = cells.chunk_by(|a, b| a.row == b.row).collect();
    let columns = cells.iter().map(|cell| cell.column as usize + 1).max().unwrap_or(0);
    let matched = max_weight_matching_of_rows(&rows, columns, |cell| cell.count as i64)?;
    let by_row = rows.iter().zip(matched);
    Ok(by_row
        .flat_map(|(row, to)| row.iter().map(move |c| to == Some(c.column as usize)))
        .collect())
}

/// Raises each object's pixels to its value, after `dilation` steps across faces and edges.
pub fn paint<T: Copy + Ord + Default>(
    runs: &[Run],
    values: &[T],
    [depth, height, width]: [usize; 3],
    dilation: usize,
    out: &mut [T],
) -> Result<()> {
    let fits = |run: &Run| (run[0] as usize) < out.len() && (run[2] as usize) < values.len();
    let valid = depth * height * width == out.len() && runs.iter().all(fits);
    Error::unless(valid, "each object needs a value, and a place on the grid")?;
    let around = |at: usize, side: usize| at.saturating_sub(dilation)..side.min(at + dilation + 1);
    for batch in runs.chunks(256) {
        parallel::check_interrupt()?;
        for run in batch.iter().filter(|run| values[run[2] as usize] != T::default()) {
            let [start, end, object] = run.map(|field| field as usize);
            let (line, column) = (start / width, start % width);
            for plane in around(line / height, depth) {
                for row in around(line % height, height) {
                    // A step moves along two axes at most.
                    let used = plane.abs_diff(line / height) + row.abs_diff(line % height);
                    let reach = dilation.min(2 * dilation - used);
                    let to = width.min(column + end.saturating_sub(start) + reach);
                    let pixels = &mut out[(plane * height + row) * width..];
                    for pixel in &mut pixels[column.saturating_sub(reach)..to] {
                        *pixel = values[object].max(*pixel);
                    }
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corners_join_only_at_full_connectivity_and_lines_do_not_wrap() {
        let labels = Labels::U8(&[1, 0, 0, 1, 1, 0, 1, 0]);
        let sizes =
            |connectivity| objects(labels, [1, 2, 4], &[0], None, connectivity).unwrap().sizes;
        assert_eq!(sizes(Some(1)), [2, 1, 1]);
        assert_eq!(sizes(Some(2)), [2, 2]);
        assert_eq!(sizes(None), [4]);
    }
}
