//! Joins blocks of features into one row for each pixel.

use crate::cluster::tile_array::{TILE, load_padded};
use crate::power::log2;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::f64::consts::LN_2;

pub struct Block<'a> {
    /// Pixels x columns.
    pub values: &'a [f32],
    /// If it is given, each value becomes the natural logarithm of its sum with this.
    pub floor: Option<f64>,
}

/// Each column of `out` is (value - centre) x gain.
pub fn stack(blocks: &[Block], centres: &[f32], gains: &[f32], out: &mut [f32]) -> Result<()> {
    let width = centres.len();
    let valid = !out.is_empty() && out.len().is_multiple_of(width) && gains.len() == width;
    Error::unless(valid, "each column needs a centre and a gain")?;
    let pixels = out.len() / width;
    let lengths = || blocks.iter().map(|block| block.values.len());
    let valid = lengths().all(|len| len > 0 && len.is_multiple_of(pixels));
    Error::unless(valid && lengths().sum::<usize>() == out.len(), "the blocks must fill the rows")?;
    // Repeated for a tile, so that the loop over them need not stop at the end of each row.
    let (centres, gains) = (centres.repeat(TILE), gains.repeat(TILE));
    let size = parallel::PIXELS_PER_JOB.next_multiple_of(TILE * width);
    parallel::fill(out, size, out.len(), |range, out| {
        vectorized!(stack_rows(blocks, pixels, range.start / width, &centres, &gains, out));
    })?;
    Ok(())
}

#[simd]
fn stack_rows<S: Simd>(
    simd: S,
    blocks: &[Block],
    pixels: usize,
    first: usize,
    centres: &[f32],
    gains: &[f32],
    out: &mut [f32],
) {
    let (width, mut logs) = (centres.len() / TILE, Vec::new());
    for (out, first) in out.chunks_mut(TILE * width).zip((first..).step_by(TILE)) {
        let (rows, mut column) = (out.len() / width, 0);
        for block in blocks {
            let columns = block.values.len() / pixels;
            let mut values = &block.values[first * columns..][..rows * columns];
            if let Some(floor) = block.floor {
                logs.resize(values.len().next_multiple_of(S::f64s::LEN), 0.0);
                for (index, logs) in logs.chunks_exact_mut(S::f64s::LEN).enumerate() {
                    let sums =
                        load_padded::<S, f64, f32>(simd, values, index * S::f64s::LEN) + floor;
                    let natural = log2(simd, sums) * LN_2;
                    logs.iter_mut().zip(natural.as_slice()).for_each(|(to, &log)| *to = log as f32);
                }
                values = &logs[..values.len()];
            }
            // With a constant, the copy of a row is no call.
            match columns {
                1 => copy_columns(values, 1, &mut out[column..], width),
                3 => copy_columns(values, 3, &mut out[column..], width),
                4 => copy_columns(values, 4, &mut out[column..], width),
                _ => copy_columns(values, columns, &mut out[column..], width),
            }
            column += columns;
        }
        for ((value, centre), gain) in out.iter_mut().zip(centres).zip(gains) {
            *value = (*value - centre) * gain;
        }
    }
}

#[inline(always)]
fn copy_columns(values: &[f32], columns: usize, out: &mut [f32], width: usize) {
    for (row, values) in values.chunks_exact(columns).enumerate() {
        out[row * width..][..columns].copy_from_slice(values);
    }
}
