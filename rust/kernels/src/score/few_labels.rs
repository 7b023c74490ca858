//! The contingency table of two maps with few labels, without a loop over single pixels.
//!
//! Each label of a block becomes a bit set, and a cell is the size of two sets' intersection.

use super::labels::{BLOCK, Labels, Pair};
use super::table::Table;
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Result, vectorized};
use fearless_simd::{prelude::*, u8x64, u64x8};
use fearless_simd_macros::simd;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// With more labels than this, counting pixel by pixel is as quick.
pub const MAX_LABELS: usize = 14;
const VECTORS: usize = BLOCK / 512;

/// A bit for each pixel of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct BitSet([[u64; 8]; VECTORS]);

const EMPTY: BitSet = BitSet([[0; 8]; VECTORS]);

impl BitSet {
    #[inline(always)]
    fn set_where_equal<S: Simd>(&mut self, simd: S, bytes: &[u8; BLOCK], label: u8) {
        for (bits, bytes) in self.0.as_flattened_mut().iter_mut().zip(bytes.as_chunks::<64>().0) {
            *bits = u8x64::from_slice(simd, bytes).simd_eq(label).to_bitmask();
        }
    }

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, at: usize) -> u64x8<S> {
        u64x8::from_slice(simd, &self.0[at])
    }
}

/// The labels seen so far in one map, and the pixels of each in the current block.
struct LabelSets {
    labels: Vec<u8>,
    sets: [BitSet; MAX_LABELS],
}

impl LabelSets {
    /// Fills a bit set for each label. `None` if the pixels not `outside` hold too many labels.
    #[inline(always)]
    fn split_by_label<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8; BLOCK],
        outside: &BitSet,
    ) -> Option<()> {
        let lines = (BLOCK / 64).div_ceil(self.labels.len().max(1));
        for (index, (set, &label)) in self.sets.iter_mut().zip(&self.labels).enumerate() {
            // Prefetch the next block during the repeated passes over this one.
            crate::prefetch(bytes, BLOCK + 64 * lines * index, lines);
            set.set_where_equal(simd, bytes, label);
        }
        for at in 0..VECTORS {
            loop {
                let mut covered = outside.get(simd, at);
                for set in &self.sets[..self.labels.len()] {
                    covered |= set.get(simd, at);
                }
                if covered.simd_eq(u64::MAX).all_true() {
                    break;
                }
                let word = covered.iter().position(|&bits| bits != u64::MAX)?;
                let label = bytes[512 * at + 64 * word + covered[word].trailing_ones() as usize];
                self.sets.get_mut(self.labels.len())?.set_where_equal(simd, bytes, label);
                self.labels.push(label);
            }
        }
        Some(())
    }
}

/// The table, or `None` if a map has many labels, or one that is not a byte.
pub fn table(pair: &Pair) -> Result<Option<Table>> {
    let gave_up = AtomicBool::new(false);
    let parts =
        parallel::map(parallel::ranges(0..pair.len, 4 * PIXELS_PER_JOB), pair.len / 4, |range| {
            let cells = if gave_up.load(Relaxed) { None } else { vectorized!(count(pair, range)) };
            gave_up.fetch_or(cells.is_none(), Relaxed);
            cells
        })?;
    Ok(parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| Table::new(parts.concat())))
}

#[simd]
fn count<S: Simd>(simd: S, pair: &Pair, range: Range<usize>) -> Option<Vec<((i64, i64), u64)>> {
    let mut label_sets =
        [(); 2].map(|()| LabelSets { labels: Vec::new(), sets: [EMPTY; MAX_LABELS] });
    let (mut buffer, mut counts) = ([0; BLOCK], [[u64x8::splat(simd, 0); MAX_LABELS]; MAX_LABELS]);
    for range in parallel::ranges(range, BLOCK) {
        let mut outside = EMPTY;
        if let Some(inside) = pair.inside(range.clone(), &mut buffer) {
            outside.set_where_equal(simd, inside, 0);
        }
        for (sets, map) in label_sets.iter_mut().zip([pair.reference, pair.result]) {
            sets.split_by_label(
                simd,
                Labels::as_bytes(map, simd, range.clone(), &mut buffer)?,
                &outside,
            )?;
        }
        let [rows, columns] = &label_sets;
        // Narrower vectors have no population count instruction, so they pay off for fewer cells.
        if S::u8s::LEN < 64 && rows.labels.len() * columns.labels.len() > 81 {
            return None;
        }
        for (row, counts) in rows.sets[..rows.labels.len()].iter().zip(&mut counts) {
            let mut inside = [row.get(simd, 0); VECTORS];
            for (at, inside) in inside.iter_mut().enumerate() {
                *inside = row.get(simd, at) & !outside.get(simd, at);
            }
            for (column, count) in columns.sets[..columns.labels.len()].iter().zip(counts) {
                for (at, &inside) in inside.iter().enumerate() {
                    *count += (inside & column.get(simd, at)).count_ones();
                }
            }
        }
    }
    let mut cells = Vec::new();
    for (&row, counts) in label_sets[0].labels.iter().zip(&counts) {
        for (&column, count) in label_sets[1].labels.iter().zip(counts) {
            cells.push(((row.into(), column.into()), count.reduce_sum()));
        }
    }
    cells.retain(|&(_, count)| count > 0);
    Some(cells)
}
