//! Label maps of any integer type.

use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::ops::Range;

/// A label map, borrowed in the type that it came in.
#[derive(Clone, Copy)]
pub enum Labels<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
}

/// Evaluates `$body` with the labels as a typed slice.
macro_rules! with_labels {
    ($labels:expr, |$data:ident| $body:expr) => {
        match $labels {
            Labels::U8($data) => $body,
            Labels::U16($data) => $body,
            Labels::U32($data) => $body,
            Labels::I16($data) => $body,
            Labels::I32($data) => $body,
            Labels::I64($data) => $body,
        }
    };
}
pub(super) use with_labels;

/// The pixels in one block; the counting kernels take a block at a time.
pub(super) const BLOCK: usize = 2048;

/// Two maps of `len` pixels, and which of those count.
pub(super) struct Pair<'a> {
    pub reference: Labels<'a>,
    pub result: Labels<'a>,
    pub mask: Option<&'a [bool]>,
    pub len: usize,
}

impl<'a> Labels<'a> {
    /// A block of labels as bytes, or `None` if one does not fit. `buffer` holds any converted
    /// copy.
    #[inline(always)]
    pub(super) fn as_bytes(
        self,
        range: Range<usize>,
        buffer: &'a mut [u8; BLOCK],
    ) -> Option<&'a [u8; BLOCK]> {
        #[inline(always)]
        fn narrow<T>(labels: &[T], out: &mut [u8]) -> bool
        where
            T: Copy + Default + Into<i64> + std::ops::BitOr<Output = T>,
        {
            let mut all_bits = T::default();
            for (out, &label) in out.iter_mut().zip(labels) {
                (*out, all_bits) = (label.into() as u8, all_bits | label);
            }
            all_bits.into() >> 8 == 0
        }
        match self {
            Labels::U8(bytes) if range.len() == BLOCK => bytes[range].try_into().ok(),
            _ => with_labels!(self, |labels| narrow(&labels[range], buffer)).then_some(buffer),
        }
    }

    pub(super) fn len(&self) -> usize {
        with_labels!(self, |data| data.len())
    }

    /// The labels' raw bytes and the size of one label, for prefetching.
    pub(super) fn raw_bytes(self) -> (&'a [u8], usize) {
        with_labels!(self, |data| (bytemuck::cast_slice(data), size_of_val(&data[0])))
    }

    /// The least label, and how many values there are from it to the greatest.
    pub(super) fn span(&self) -> Result<(i64, u128)> {
        let parts = with_labels!(self, |data| {
            let jobs = data.chunks(4 * PIXELS_PER_JOB);
            parallel::map(jobs, size_of_val(*data) / 16, |part| vectorized!(extremes(part)))?
        });
        let (low, high) =
            parts.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        Ok((low, u128::from(high.abs_diff(low)) + 1))
    }

    /// Copies the labels from `first` on into `out`.
    #[inline(always)]
    pub(super) fn load(&self, first: usize, out: &mut [i64]) {
        #[inline(always)]
        fn widen<T: Copy + Into<i64>>(labels: &[T], out: &mut [i64]) {
            out.iter_mut().zip(labels).for_each(|(out, &label)| *out = label.into());
        }
        with_labels!(self, |data| widen(&data[first..], out));
    }
}

#[simd]
fn extremes<S: Simd, T: Copy + Ord + Into<i64>>(_: S, labels: &[T]) -> (i64, i64) {
    let (mut low, mut high) = (labels[0], labels[0]);
    for &label in labels {
        (low, high) = (low.min(label), high.max(label));
    }
    (low.into(), high.into())
}
