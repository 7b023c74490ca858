//! Finds runs of equal pixels in a block. Real maps have large regions, so counting by runs is
//! fast.

use super::labels::BLOCK;
use crate::bits::{BATCH, list_ones};
use fearless_simd::{prelude::*, u8x64};

/// With more runs than this in a block, counting pixel by pixel is as quick.
pub const MAX_RUNS: usize = BLOCK / 5;

/// A bit for each pixel of a block that is the last of its run.
pub struct RunEnds([u64; BLOCK / 64]);

impl RunEnds {
    /// The block as one run.
    #[inline(always)]
    pub fn new() -> Self {
        let mut words = [0; BLOCK / 64];
        words[BLOCK / 64 - 1] = 1 << 63;
        Self(words)
    }

    /// Also ends a run wherever these bytes change.
    #[inline(always)]
    pub fn cut<S: Simd>(&mut self, simd: S, bytes: &[u8; BLOCK]) {
        let (last, words) = self.0.split_last_mut().expect("a block has words");
        for (word, at) in words.iter_mut().zip((0..).step_by(64)) {
            crate::prefetch(bytes, at + 2 * BLOCK, 1);
            *word |= changes(simd, &bytes[at..]);
        }
        *last |= changes(simd, &bytes[BLOCK - 65..]) >> 1;
    }

    /// Also ends a run wherever these keys change.
    #[inline(always)]
    pub fn cut_keys<S: Simd>(&mut self, simd: S, keys: &[u32; BLOCK + 1]) {
        for (word, first) in self.0.iter_mut().zip((0..).step_by(64)) {
            for at in (0..64).step_by(S::u32s::LEN) {
                let here = S::u32s::from_slice(simd, &keys[first + at..][..S::u32s::LEN]);
                let next = S::u32s::from_slice(simd, &keys[first + at + 1..][..S::u32s::LEN]);
                *word |= here.simd_ne(next).to_bitmask() << at;
            }
        }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Calls `visit` with the last pixel and the length of each run; `MAX_RUNS` runs at most.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        buffer: &mut [u16; MAX_RUNS + BATCH],
        mut visit: impl FnMut(usize, u32),
    ) {
        let count = list_ones(&self.0, buffer);
        let mut previous_end = u32::MAX;
        for &end in &buffer[..count] {
            visit(usize::from(end) % BLOCK, u32::from(end).wrapping_sub(previous_end));
            previous_end = end.into();
        }
    }
}

/// The initial buffer for `for_each_run`.
pub const EMPTY_BUFFER: [u16; MAX_RUNS + BATCH] = [0; MAX_RUNS + BATCH];

/// A bit for each of the first 64 bytes that differs from the next.
#[inline(always)]
fn changes<S: Simd>(simd: S, bytes: &[u8]) -> u64 {
    !u8x64::from_slice(simd, &bytes[..64])
        .simd_eq(u8x64::from_slice(simd, &bytes[1..65]))
        .to_bitmask()
}
