//! Joins blocks of features into one row for each pixel.

use crate::{Error, Result, parallel, prefetch, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

/// Pixels whose rows are filled together, while they are in the cache.
const TILE: usize = 64;
/// Columns that are moved at once.
const WIDE: usize = 4;

pub struct Block<'a> {
    /// Pixels x columns.
    pub values: &'a [f32],
    /// If it is given, each value becomes the natural logarithm of its sum with this.
    pub floor: Option<f32>,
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
    let size = parallel::PIXELS_PER_JOB.next_multiple_of(TILE * width);
    parallel::fill(out, size, out.len(), |range, out| {
        vectorized!(stack_rows(blocks, pixels, range.start / width, centres, gains, out));
    })?;
    Ok(())
}

#[simd]
fn stack_rows<S: Simd>(
    _: S,
    blocks: &[Block],
    pixels: usize,
    first: usize,
    centres: &[f32],
    gains: &[f32],
    out: &mut [f32],
) {
    let width = centres.len();
    let mut room = vec![0.0; TILE * width + WIDE];
    for (tile, out) in out.chunks_mut(TILE * width).enumerate() {
        let (rows, mut start) = (out.len() / width, 0);
        for block in blocks {
            let columns = block.values.len() / pixels;
            let values = &block.values[(first + tile * TILE) * columns..][..rows * columns];
            // There are more blocks than the processor follows by itself.
            prefetch(values, values.len(), values.len().div_ceil(16));
            let copy = &mut room[..values.len()];
            match block.floor {
                Some(floor) => {
                    for at in 0..values.len() {
                        copy[at] = ln(values[at] + floor);
                    }
                }
                None => copy.copy_from_slice(values),
            }
            // What is moved past this block's last column, the next block writes over.
            let mut column = start;
            while column < start + columns {
                let (from, to) = (&room[column - start..], &mut out[column..]);
                let (centres, gains, strides) =
                    (&centres[column..], &gains[column..], [columns, width]);
                column += if column + WIDE <= width {
                    move_columns::<WIDE>(from, to, rows, strides, centres, gains)
                } else {
                    move_columns::<1>(from, to, rows, strides, centres, gains)
                };
            }
            start += columns;
        }
    }
}

/// Moves and scales the first `N` columns of rows that lie these `strides` apart, and returns `N`.
#[inline(always)]
fn move_columns<const N: usize>(
    from: &[f32],
    to: &mut [f32],
    rows: usize,
    strides: [usize; 2],
    centres: &[f32],
    gains: &[f32],
) -> usize {
    let (centres, gains) = (&centres[..N], &gains[..N]);
    for row in 0..rows {
        let (from, to) = (&from[row * strides[0]..][..N], &mut to[row * strides[1]..][..N]);
        let mut values = [0.0; N];
        for at in 0..N {
            values[at] = (from[at] - centres[at]) * gains[at];
        }
        to.as_chunks_mut().0[0] = values;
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
