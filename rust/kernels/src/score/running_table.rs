//! Counts that grow batch by batch, at little more than the cost of each batch's pixels.

use super::bytes::Square;
use super::contingency::{Counted, count};
use super::labels::Labels;
use super::table::Table;
use crate::{Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// The sum of a first table and of batches that hold no other labels.
pub struct RunningTable {
    table: Table,
    bytes: Square<u64>,
}

impl RunningTable {
    pub fn new(table: Table) -> Self {
        Self { table, bytes: Square::default() }
    }

    /// Adds a batch. One with a new label is not added, and its table is returned.
    pub fn add(
        &mut self,
        reference: Labels,
        result: Labels,
        mask: Option<&[bool]>,
    ) -> Result<Option<Table>> {
        Ok(match count(reference, result, mask, self.table.columns.len())? {
            Counted::Bytes(square) => {
                (!vectorized!(add_if_known(self, &square))).then(|| square.table())
            }
            Counted::Table(table) if self.knows(&table.rows, &table.columns) => {
                self.table = self.table.plus(&table);
                None
            }
            Counted::Table(table) => Some(table),
        })
    }

    pub fn table(&self) -> Table {
        self.table.plus(&self.bytes.clone().table())
    }

    fn knows(&self, rows: &[i64], columns: &[i64]) -> bool {
        let has_all = |known: &[i64], labels: &[i64]| {
            labels.iter().all(|label| known.binary_search(label).is_ok())
        };
        has_all(&self.table.rows, rows) && has_all(&self.table.columns, columns)
    }
}

#[simd]
fn add_if_known<S: Simd>(_: S, total: &mut RunningTable, square: &Square<u32>) -> bool {
    let [rows, columns] = square.labels();
    let is_known = total.knows(&rows, &columns);
    if is_known {
        total.bytes.add(square);
    }
    is_known
}
