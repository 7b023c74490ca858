//! Joins blocks of features into one row for each pixel, in place.

use crate::{Error, Result, parallel, prefetch, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

/// Pixels whose rows are filled together, while they are in the cache.
const TILE: usize = 64;
/// Columns that are moved at once.
const WIDE: usize = 4;

pub struct Block {
    pub columns: usize,
    /// If it is given, each value becomes the natural logarithm of its sum with this.
    pub floor: Option<f32>,
}

/// Each line holds its `pixels` x columns of one block after another, and is rewritten as a row of
/// all the columns for each pixel. A column becomes (value - centre) x gain.
pub fn stack(
    lines: &mut [f32],
    pixels: usize,
    blocks: &[Block],
    centres: &[f32],
    gains: &[f32],
) -> Result<()> {
    let width: usize = blocks.iter().map(|block| block.columns).sum();
    let valid = centres.len() == width && gains.len() == width;
    Error::unless(valid, "each column needs a centre and a gain")?;
    let valid = !lines.is_empty() && lines.len().is_multiple_of(pixels * width);
    Error::unless(valid, "the blocks must fill the lines")?;
    let workers = parallel::workers_for(lines.len() / 4);
    let jobs = lines.chunks_mut(parallel::PIXELS_PER_JOB.next_multiple_of(pixels * width));
    let room = || vec![0.0; pixels * width + WIDE];
    parallel::fold(jobs, workers, room, |room, lines| {
        for line in lines.chunks_mut(pixels * width) {
            vectorized!(stack_line(line, blocks, centres, gains, room));
        }
    })?;
    Ok(())
}

#[simd]
fn stack_line<S: Simd>(
    _: S,
    line: &mut [f32],
    blocks: &[Block],
    centres: &[f32],
    gains: &[f32],
    room: &mut [f32],
) {
    let (width, pixels, mut start) = (centres.len(), line.len() / centres.len(), 0);
    for block in blocks {
        let values = &line[start..][..pixels * block.columns];
        let copy = &mut room[start..][..values.len()];
        match block.floor {
            Some(floor) => {
                for at in 0..values.len() {
                    copy[at] = ln(values[at] + floor);
                }
            }
            None => copy.copy_from_slice(values),
        }
        start += values.len();
    }
    let line_len = line.len();
    for (tile, out) in line.chunks_mut(TILE * width).enumerate() {
        let mut start = 0;
        for &Block { columns, .. } in blocks {
            let values = &room[start * pixels + tile * TILE * columns..];
            // The next line arrives meanwhile.
            prefetch(out, line_len + start * TILE, columns * TILE / 16);
            // What is moved past this block's last column, the next block writes over.
            let mut column = start;
            while column < start + columns {
                let from = &values[column - start..];
                column += match width - column {
                    WIDE.. => move_columns::<WIDE>(from, columns, out, column, centres, gains),
                    3 => move_columns::<3>(from, columns, out, column, centres, gains),
                    _ => move_columns::<1>(from, columns, out, column, centres, gains),
                };
            }
            start += columns;
        }
    }
}

/// Scales the first `N` columns of rows that lie `stride` apart, moves them to `column` of `out`,
/// and returns `N`.
#[inline(always)]
fn move_columns<const N: usize>(
    from: &[f32],
    stride: usize,
    out: &mut [f32],
    column: usize,
    centres: &[f32],
    gains: &[f32],
) -> usize {
    let width = centres.len();
    let (centres, gains) =
        (centres[column..].as_chunks::<N>().0[0], gains[column..].as_chunks::<N>().0[0]);
    // In this form, the loop's own test is the only check of the bounds.
    assert!(from.len() >= N && out.len() >= N);
    let (mut source, mut target) = (0, column);
    while source < from.len() - (N - 1) && target < out.len() - (N - 1) {
        let mut values: [f32; N] = from[source..source + N].as_chunks().0[0];
        for at in 0..N {
            values[at] = (values[at] - centres[at]) * gains[at];
        }
        out[target..target + N].copy_from_slice(&values);
        (source, target) = (source + stride, target + width);
    }
    N
}

/// For a positive, normal number. Unlike the standard library's, a loop of these is vectorised.
#[inline(always)]
fn ln(value: f32) -> f32 {
    // value = 2^exponent * mantissa, with the mantissa in [sqrt(1/2), sqrt(2)).
    let exponent = value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    exponent as f32 * LN_2
        + ratio * (2.0 + square * (2.0 / 3.0 + square * (0.4 + square * (2.0 / 7.0))))
}
