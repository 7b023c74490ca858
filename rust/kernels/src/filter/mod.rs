//! Linear filters and derivatives of an image whose bands come last, in single precision.
//!
//! A value's bits depend on its neighbours alone, never on where it lies in the array, so that a
//! window gives what the whole image does.

// Loops over a constant number of vectors unroll more surely by index than by `zip`.
#![allow(clippy::needless_range_loop)]

mod derivatives;
mod rows;
mod stack;

pub use derivatives::{derivatives, pad_first_band};
pub use rows::{RowFilter, filter_rows};
pub use stack::{Block, stack};

use crate::cluster::tile_array::MAX_LANES;
use crate::{Error, Result};
use fearless_simd::prelude::*;

/// How far apart `lines` lines of `line_len` values start, if the first begins a slice of `len`
/// values and the last ends it. What lies between them is not theirs.
fn line_stride(len: usize, lines: usize, line_len: usize) -> Result<usize> {
    let valid = lines > 0 && line_len > 0 && len >= lines * line_len;
    let valid = valid && (len - line_len).is_multiple_of(lines - 1);
    Error::unless(valid, "the lines must be evenly spaced")?;
    Ok((len - line_len).checked_div(lines - 1).unwrap_or(line_len))
}

/// Stores as much of `vector` as fits, from `out[at]` on.
#[inline(always)]
fn store_clipped<S: Simd>(vector: S::f32s, out: &mut [f32], at: usize) {
    #[cold]
    #[inline(never)]
    fn last(lanes: &[f32; MAX_LANES], out: &mut [f32], at: usize) {
        out.iter_mut().skip(at).zip(lanes).for_each(|(out, &lane)| *out = lane);
    }
    if let Some(out) = out.get_mut(at..at + S::f32s::LEN) {
        return vector.store_slice(out);
    }
    let mut lanes = [0.0; MAX_LANES];
    vector.store_slice(&mut lanes[..S::f32s::LEN]);
    last(&lanes, out, at);
}
