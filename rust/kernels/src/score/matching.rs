//! Maximum-weight one-to-one matching in a sparse table, by shortest augmenting paths.
//!
//! The assignment crates take dense matrices, which are too large for thousands of labels. Each row
//! gets a dummy column of weight zero, so that it may stay unmatched.

use super::table::{Cell, Table};
use crate::{Result, parallel};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const NONE: usize = usize::MAX;

#[derive(Clone, Copy)]
struct Column {
    /// The column's dual variable.
    potential: i64,
    matched_row: usize,
    /// The weight of the cell that joins it to `matched_row`.
    weight: i64,
    /// The shortest path to it in the current search: its cost, last row and last weight.
    path: (i64, usize, i64),
}

const UNREACHED: (i64, usize, i64) = (i64::MAX, NONE, 0);

/// The column of each row, or `None`. Cells of weight zero are never matched.
pub fn max_weight_matching(
    table: &Table,
    weight: impl Fn(&Cell) -> i64,
) -> Result<Vec<Option<usize>>> {
    let rows: Vec<&[Cell]> = table.cells.chunk_by(|a, b| a.row == b.row).collect();
    max_weight_matching_of_rows(&rows, table.columns.len(), weight)
}

/// As `max_weight_matching`, from each row's cells.
pub fn max_weight_matching_of_rows(
    rows: &[&[Cell]],
    column_count: usize,
    weight: impl Fn(&Cell) -> i64,
) -> Result<Vec<Option<usize>>> {
    let free = Column { potential: 0, matched_row: NONE, weight: 0, path: UNREACHED };
    let (mut columns, mut matched) =
        (vec![free; column_count + rows.len()], vec![NONE; rows.len()]);
    let (mut heap, mut reached) = (BinaryHeap::new(), Vec::new());
    for start in 0..rows.len() {
        if start % 16 == 15 {
            parallel::check_interrupt()?;
        }
        // The cheapest free column so far bounds the search.
        let (mut end, mut bound) = (NONE, i64::MAX);
        let (mut row, mut base) = (start, 0);
        loop {
            let cells = rows[row].iter().map(|cell| (cell.column as usize, weight(cell)));
            for (at, weight) in
                cells.filter(|&(_, weight)| weight > 0).chain([(column_count + row, 0)])
            {
                let (column, cost) = (&mut columns[at], base - weight);
                let cost = cost + column.potential;
                if cost < bound && cost < column.path.0 {
                    column.path = (cost, row, weight);
                    reached.push(at);
                    if column.matched_row == NONE {
                        (end, bound) = (at, cost);
                    } else {
                        heap.push(Reverse((cost, at)));
                    }
                }
            }
            let mut candidates =
                std::iter::from_fn(|| heap.pop()).take_while(|next| next.0.0 < bound);
            let Some(Reverse((cost, at))) =
                candidates.find(|next| next.0.0 == columns[next.0.1].path.0)
            else {
                break;
            };
            (row, base) =
                (columns[at].matched_row, cost + columns[at].weight - columns[at].potential);
        }
        while end != NONE {
            let (_, row, weight) = columns[end].path;
            (columns[end].matched_row, columns[end].weight) = (row, weight);
            end = std::mem::replace(&mut matched[row], end);
        }
        for at in reached.drain(..) {
            let column = &mut columns[at];
            column.potential += bound - column.path.0.min(bound);
            column.path = UNREACHED;
        }
        heap.clear();
    }
    Ok(matched.into_iter().map(|column| (column < column_count).then_some(column)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beats_the_greedy_choice() {
        let table = Table::new(vec![((0, 0), 5), ((0, 1), 4), ((1, 0), 4)]);
        assert_eq!(
            max_weight_matching(&table, |cell| cell.count as i64).unwrap(),
            [Some(1), Some(0)]
        );
    }
}
