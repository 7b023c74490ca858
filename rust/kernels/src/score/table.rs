use crate::{Error, Result};
use std::ops::{AddAssign, BitOrAssign};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub row: u32,
    pub column: u32,
    pub count: u64,
}

/// What a matrix counts in.
pub trait Count: Copy + Default + PartialEq + AddAssign + BitOrAssign + Into<u64> {}
impl Count for u32 {}
impl Count for u64 {}

/// A contingency table that holds only its occupied cells, row by row.
#[derive(Clone)]
pub struct Table {
    /// The label of each row, rising.
    pub rows: Vec<i64>,
    /// The label of each column, rising.
    pub columns: Vec<i64>,
    pub cells: Vec<Cell>,
}

impl Table {
    /// From counts of (row label, column label), in any order and perhaps repeated.
    pub fn new(mut counts: Vec<((i64, i64), u64)>) -> Self {
        counts.sort_unstable_by_key(|&(labels, _)| labels);
        let distinct: hashbrown::HashSet<i64> =
            counts.iter().map(|((_, column), _)| *column).collect();
        let mut columns: Vec<i64> = distinct.into_iter().collect();
        columns.sort_unstable();
        let column_indices: hashbrown::HashMap<i64, u32> =
            columns.iter().copied().zip(0..).collect();
        let (mut rows, mut cells) = (Vec::new(), Vec::with_capacity(counts.len()));
        for duplicates in counts.chunk_by(|a, b| a.0 == b.0) {
            let ((row, column), count) =
                (duplicates[0].0, duplicates.iter().map(|&(_, count)| count).sum());
            if rows.last() != Some(&row) {
                rows.push(row);
            }
            cells.push(Cell { row: rows.len() as u32 - 1, column: column_indices[&column], count });
        }
        Self { rows, columns, cells }
    }

    /// From a matrix, and the rising labels of its rows and columns, used or not.
    pub fn from_full<T: Count>(
        counts: &[T],
        width: usize,
        row_label: impl Fn(usize) -> i64,
        column_label: impl Fn(usize) -> i64,
    ) -> Self {
        let (zero, mut occupied) = (T::default(), 0);
        let (mut used, mut used_rows) = (vec![zero; width], Vec::new());
        for (offset, row) in counts.chunks_exact(width).enumerate() {
            let mut in_row = 0u32;
            for (used, &count) in used.iter_mut().zip(row) {
                *used |= count;
                in_row += u32::from(count != zero);
            }
            used_rows.extend((in_row > 0).then_some((offset, row)));
            occupied += in_row as usize;
        }
        let (mut columns, mut column_indices) = (Vec::new(), Vec::new());
        for (offset, used) in used.into_iter().enumerate() {
            column_indices.push(columns.len() as u32);
            columns.extend((used != zero).then(|| column_label(offset)));
        }
        let rows = used_rows.iter().map(|&(offset, _)| row_label(offset)).collect();
        let (mut cells, mut filled) = (vec![Cell { row: 0, column: 0, count: 0 }; occupied + 1], 0);
        for (row, (_, counts)) in (0..).zip(used_rows) {
            // Write every cell and advance only past occupied ones: a branch would be mispredicted.
            for (&count, &column) in counts.iter().zip(&column_indices) {
                cells[filled] = Cell { row, column, count: count.into() };
                filled += usize::from(count != zero);
            }
        }
        cells.pop();
        Self { rows, columns, cells }
    }

    /// The occupied cells, in the form that `new` takes.
    pub fn counts(&self) -> impl Iterator<Item = ((i64, i64), u64)> {
        let labels =
            |cell: &Cell| (self.rows[cell.row as usize], self.columns[cell.column as usize]);
        self.cells.iter().map(move |cell| (labels(cell), cell.count))
    }

    pub fn plus(&self, other: &Self) -> Self {
        if self.cells.is_empty() || other.cells.is_empty() {
            return if self.cells.is_empty() { other.clone() } else { self.clone() };
        }
        let mut counts: Vec<_> = self.counts().chain(other.counts()).collect();
        // This sort merges two sorted halves in one pass.
        counts.sort_by_key(|&(labels, _)| labels);
        Self::new(counts)
    }

    pub fn without_rows(&self, labels: &[i64]) -> Self {
        Self::new(self.counts().filter(|((row, _), _)| !labels.contains(row)).collect())
    }

    /// For a table whose columns are points: merges the columns that share a label in `labels`.
    pub fn grouped(&self, labels: &[u16]) -> Result<Self> {
        let is_point = |column: &i64| (0..labels.len() as i64).contains(column);
        Error::unless(self.columns.iter().all(is_point), "each point needs one label")?;
        let mut sums = vec![0; usize::from(labels.iter().copied().max().unwrap_or(0)) + 1];
        let mut counts = Vec::new();
        for cells in self.cells.chunk_by(|a, b| a.row == b.row) {
            for cell in cells {
                sums[usize::from(labels[self.columns[cell.column as usize] as usize])] +=
                    cell.count;
            }
            let row = self.rows[cells[0].row as usize];
            let occupied = (0..).zip(&mut sums).filter(|(_, sum)| **sum > 0);
            counts.extend(occupied.map(|(label, sum)| ((row, label), std::mem::take(sum))));
        }
        Ok(Self::new(counts))
    }

    /// The pixels of each row and of each column.
    pub fn totals(&self) -> (Vec<u64>, Vec<u64>) {
        let (mut rows, mut columns) = (vec![0; self.rows.len()], vec![0; self.columns.len()]);
        for cell in &self.cells {
            rows[cell.row as usize] += cell.count;
            columns[cell.column as usize] += cell.count;
        }
        (rows, columns)
    }

    /// For each column, its largest cell; a tie goes to the first row.
    pub fn majorities(&self) -> Vec<Cell> {
        let mut largest = vec![Cell { row: 0, column: 0, count: 0 }; self.columns.len()];
        for cell in &self.cells {
            let best = &mut largest[cell.column as usize];
            *best = if cell.count > best.count { *cell } else { *best };
        }
        largest
    }
}
