//! The largest channel of each pixel, for floats of any width.
//!
//! Floats are read as whole numbers of the same order, so that half precision needs no conversion.

use crate::parallel;
use crate::{Error, Result, vectorized};
use fearless_simd::{SimdIntElement, prelude::*};
use fearless_simd_macros::simd;
use std::ops::Range;

/// The pixels that are taken at once, in vectors.
const TILE: usize = 64;
/// As many as any vector has.
const LANES: usize = 32;
const VALUES_PER_JOB: usize = 1 << 18;

/// The bits of a float.
pub trait Bits: SimdIntElement + From<i16> + Into<i64> + Send + Sync {
    const MAX: Self;
}
impl Bits for i16 {
    const MAX: Self = i16::MAX;
}
impl Bits for i32 {
    const MAX: Self = i32::MAX;
}
impl Bits for i64 {
    const MAX: Self = i64::MAX;
}

/// Floats in the shape (any, `channels`, `plane`), and the bits of their type's infinity.
pub struct Channels<'a, T> {
    pub values: &'a [T],
    pub channels: usize,
    pub plane: usize,
    pub infinity: T,
}

/// Writes the first of each pixel's largest channels; but the number of channels where all are
/// zero, and one more where any is NaN. Returns the largest label written.
pub fn argmax<T: Bits, L: Copy + Default + TryFrom<u16> + Send>(
    source: &Channels<T>,
    out: &mut [L],
) -> Result<u16> {
    let &Channels { values, channels, plane, .. } = source;
    let fits = (1..1 << 14).contains(&channels) && L::try_from(channels as u16 + 1).is_ok();
    Error::unless(fits, "there are too many channels, or none")?;
    let is_whole = values.len() == out.len() * channels && out.len().is_multiple_of(plane);
    Error::unless(is_whole, "each pixel needs a value for each channel")?;
    let size = (VALUES_PER_JOB / channels).next_multiple_of(TILE * LANES);
    let tops = parallel::fill(out, size, values.len() / 4, |range, out| {
        vectorized!(fill(source, range, out))
    })?;
    Ok(tops.into_iter().max().unwrap_or(0))
}

#[simd]
fn fill<S: Simd, T: Bits, L: Copy + Default + TryFrom<u16>>(
    simd: S,
    source: &Channels<T>,
    range: Range<usize>,
    out: &mut [L],
) -> u16 {
    let lanes = T::Native::<S>::LEN;
    let (mut first, mut top) = (range.start, 0);
    let mut labels = [T::default(); TILE * LANES];
    while first < range.end {
        let mut len = (TILE * lanes).min(range.end - first);
        if source.plane == 1 {
            for at in (0..len.div_ceil(lanes)).map(|vector| vector * lanes) {
                of_rows(simd, source, first + at).store_slice(&mut labels[at..at + lanes]);
            }
        } else {
            len = len.min(source.plane - first % source.plane);
            of_planes(simd, source, first, &mut labels[..len.next_multiple_of(lanes)]);
        }
        for (out, &label) in out[first - range.start..].iter_mut().zip(&labels[..len]) {
            let label = label.into() as u16;
            (*out, top) = (L::try_from(label).unwrap_or_default(), top.max(label));
        }
        first += len;
    }
    top
}

/// The best channel so far, with a pixel in each lane.
#[derive(Clone, Copy)]
struct Best<V> {
    value: V,
    channel: V,
    /// The largest absolute value, which tells of NaN and of nothing but zeros.
    size: V,
}

impl<V> Best<V> {
    #[inline(always)]
    fn new<S: Simd, T: Bits>(simd: S) -> Self
    where
        V: SimdInt<S, Element = T>,
    {
        let zero = V::splat(simd, T::default());
        Self { value: V::splat(simd, !T::MAX), channel: zero, size: zero }
    }

    #[inline(always)]
    fn update<S: Simd, T: Bits>(&mut self, bits: V, channel: V)
    where
        V: SimdInt<S, Element = T>,
    {
        let (size, sign) = (bits & T::MAX, bits >> (T::BITS as u32 - 1));
        let value = (size ^ sign) - sign;
        self.channel = value.simd_gt(self.value).select(channel, self.channel);
        (self.value, self.size) = (self.value.max(value), self.size.max(size));
    }

    #[inline(always)]
    fn labels<S: Simd, T: Bits>(self, simd: S, source: &Channels<T>) -> V
    where
        V: SimdInt<S, Element = T>,
    {
        let none = V::splat(simd, T::from(source.channels as i16));
        let labels = self.size.simd_eq(T::default()).select(none, self.channel);
        self.size.simd_gt(source.infinity).select(none + T::from(1i16), labels)
    }
}

/// The vector from `at` on, with zeros past the end.
#[inline(always)]
fn load<S: Simd, T: Bits>(simd: S, values: &[T], at: usize) -> T::Native<S> {
    #[cold]
    fn padded<T: Bits>(values: &[T], at: usize) -> [T; LANES] {
        std::array::from_fn(|lane| values.get(at + lane).copied().unwrap_or_default())
    }
    let lanes = T::Native::<S>::LEN;
    match values.get(at..at + lanes) {
        Some(vector) => T::Native::<S>::from_slice(simd, vector),
        None => T::Native::<S>::from_slice(simd, &padded(values, at)[..lanes]),
    }
}

/// The labels of a tile, where each channel is a plane.
#[inline(always)]
fn of_planes<S: Simd, T: Bits>(simd: S, source: &Channels<T>, first: usize, labels: &mut [T]) {
    let &Channels { values, channels, plane, .. } = source;
    let lanes = T::Native::<S>::LEN;
    let bests = &mut [Best::<T::Native<S>>::new(simd); TILE][..labels.len() / lanes];
    for channel in 0..channels {
        let mut at = (first / plane * channels + channel) * plane + first % plane;
        let label = T::Native::<S>::splat(simd, T::from(channel as i16));
        for best in bests.iter_mut() {
            crate::prefetch(values, at + TILE * lanes, 1);
            best.update(load(simd, values, at), label);
            at += lanes;
        }
    }
    for (best, labels) in bests.iter().zip(labels.chunks_exact_mut(lanes)) {
        best.labels(simd, source).store_slice(labels);
    }
}

/// The labels of a vector of pixels whose channels lie together. Squares of them are transposed.
#[inline(always)]
fn of_rows<S: Simd, T: Bits>(simd: S, source: &Channels<T>, first: usize) -> T::Native<S> {
    const AHEAD: usize = 1024;
    let &Channels { values, channels, .. } = source;
    let lanes = T::Native::<S>::LEN;
    let mut best = Best::<T::Native<S>>::new(simd);
    let mut label = best.channel;
    for start in (0..channels.div_ceil(lanes)).map(|square| square * lanes) {
        let next = (first * channels + start * lanes) + AHEAD.max(2 * lanes * channels);
        crate::prefetch(values, next, (lanes * lanes * size_of::<T>()).div_ceil(64));
        let mut square = [label; LANES];
        for (pixel, row) in square[..lanes].iter_mut().enumerate() {
            *row = load(simd, values, (first + pixel) * channels + start);
        }
        for _ in 0..lanes.ilog2() {
            let rows = square;
            for pair in 0..lanes / 2 {
                (square[2 * pair], square[2 * pair + 1]) =
                    rows[pair].interleave(rows[pair + lanes / 2]);
            }
        }
        for (offset, &bits) in square[..lanes].iter().enumerate() {
            if start + offset < channels {
                best.update(bits, label);
                label += T::from(1i16);
            }
        }
    }
    best.labels(simd, source)
}
