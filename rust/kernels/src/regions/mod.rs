//! Superpixels, what they hold and touch, and the tree that joins them.
//!
//! A grid has three axes, and a line runs along the last. A negative label marks a masked pixel.

mod connect;
mod lines;
mod slic;
mod sums;

pub use lines::{Lines, Scaled, Srgb};
pub use slic::{Slic, slic};
pub use sums::region_sums;

use crate::parallel::PIXELS_PER_JOB;
use fearless_simd::{i32x8, prelude::*};

const MASKED: i32 = -1;
/// Fixed, so that a result does not depend on the processor.
const LANES: usize = 8;

fn lines_per_job(width: usize) -> usize {
    PIXELS_PER_JOB.div_ceil(width)
}

/// Calls `visit` with the first and the past-the-end column of each run of one label.
#[inline(always)]
fn for_each_run<S: Simd>(simd: S, labels: &[i32], mut visit: impl FnMut(usize, usize)) {
    let (mut start, mut column) = (0, 1);
    while column + 64 <= labels.len() {
        let (block, mut changes) = (&labels[column - 1..column + 64], 0);
        for at in (0..64).step_by(LANES) {
            let before = i32x8::from_slice(simd, &block[at..][..LANES]);
            let here = i32x8::from_slice(simd, &block[at + 1..][..LANES]);
            changes |= before.simd_ne(here).to_bitmask() << at;
        }
        for at in crate::bits::ones(changes) {
            visit(std::mem::replace(&mut start, column + at), column + at);
        }
        column += 64;
    }
    for column in (column..labels.len()).filter(|&column| labels[column] != labels[column - 1]) {
        visit(std::mem::replace(&mut start, column), column);
    }
    visit(start, labels.len());
}
