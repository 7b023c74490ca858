//! Finds distinct values that are too wide for a histogram.

use super::Sample;
use super::reduce::{Index, Reduction, Route, each_inside};
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::random::Stream;
use crate::{Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use hashbrown::{HashMap, HashTable};
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Up to this many pixels are always reduced, so that their distinct values are known exactly.
const ALWAYS: usize = 1024;

#[inline(always)]
fn hash<T: Sample>(row: &[T]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    row.iter().for_each(|value| hasher.write_u64(value.key()));
    hasher.finish()
}

/// Whether values repeat enough to repay a reduction, judged on a fixed sample of pixels.
pub fn repeats<T: Sample>(data: &[T], bands: usize, mask: Option<&[bool]>) -> bool {
    let len = data.len() / bands;
    if len <= ALWAYS {
        return true;
    }
    // If each value came twice, a sample of this size would hold about 32 pairs.
    let stride = len.isqrt() / 8;
    let mut stream = Stream::new(0, 0);
    let mut seen = HashMap::<u64, u32>::with_capacity(len / stride);
    let mut drawn = 0;
    for stretch in parallel::ranges(0..len, stride) {
        let pixel = stretch.start + stream.below([stretch.len()])[0];
        if mask.is_none_or(|mask| mask[pixel]) {
            *seen.entry(hash(&data[pixel * bands..][..bands])).or_default() += 1;
            drawn += 1;
        }
    }
    let repeated = seen.values().filter(|&&count| count > 1).count();
    repeated >= 24 || 2 * seen.len() <= drawn || drawn * stride <= ALWAYS
}

/// Distinct rows in order of appearance; gives up once most pixels have proved distinct.
pub fn hashed<T: Sample>(
    data: &[T],
    bands: usize,
    mask: Option<&[bool]>,
) -> Result<Option<Reduction>> {
    let len = data.len() / bands;
    let mut table = HashTable::<u32>::new();
    let (mut values, mut weights) = (Vec::<T>::new(), Vec::new());
    let mut points = vec![u32::MAX; len];
    for (pixel, row) in data.chunks_exact(bands).enumerate() {
        if pixel % 4096 == 0 {
            parallel::check_interrupt()?;
            if weights.len() > ALWAYS.max(len / 2) {
                return Ok(None);
            }
        }
        if mask.is_some_and(|mask| !mask[pixel]) {
            continue;
        }
        let stored = |&point: &u32| &values[point as usize * bands..][..bands];
        let entry = table.entry(hash(row), |p| stored(p) == row, |p| hash(stored(p)));
        let point = *entry.or_insert(weights.len() as u32).get();
        if point as usize == weights.len() {
            values.extend_from_slice(row);
            weights.push(0.0);
        }
        weights[point as usize] += 1.0;
        points[pixel] = point;
    }
    let values = bytemuck::cast_slice(&values).to_vec();
    Ok(Some(Reduction { values, weights, index: Index(Route::Listed(points)) }))
}

/// The set of 24-bit colours present, in 3 MB whatever the size of the image.
pub struct Colours {
    present: Box<[u64; WORDS]>,
    /// How many colours come before each word of `present`.
    before: Box<[u32; WORDS]>,
}

const WORDS: usize = 1 << 18;

#[inline(always)]
fn word_and_bit([red, green, blue]: [u8; 3]) -> (usize, u64) {
    let colour = u32::from_be_bytes([0, red, green, blue]);
    (colour as usize / 64, 1 << (colour % 64))
}

impl Colours {
    pub fn reduce(pixels: &[[u8; 3]], mask: Option<&[bool]>) -> Result<Reduction> {
        let jobs = || parallel::ranges(0..pixels.len(), PIXELS_PER_JOB / 4);
        let shared: Vec<AtomicU64> = (0..WORDS).map(|_| AtomicU64::new(0)).collect();
        parallel::map(jobs(), 4 * pixels.len(), |range| {
            each_inside(pixels, mask, range, |_, &pixel| {
                let (word, bit) = word_and_bit(pixel);
                if shared[word].load(Relaxed) & bit == 0 {
                    shared[word].fetch_or(bit, Relaxed);
                }
            });
        })?;
        let present: Vec<u64> = shared.into_iter().map(AtomicU64::into_inner).collect();
        let (before, values) = vectorized!(list(&present));
        let colours = Self {
            present: present.try_into().expect("there are WORDS words"),
            before: before.try_into().expect("there are WORDS words"),
        };

        // Each worker has its own counters; together they stay smaller than the image.
        let distinct = values.len() / 3;
        let workers =
            parallel::workers_for(4 * pixels.len()).min(pixels.len() / 2 / (distinct + 1));
        let parts = parallel::fold(
            jobs(),
            workers,
            || vec![0; distinct],
            |counts, range| {
                vectorized!(count(&colours, pixels, mask, range, counts));
            },
        )?;
        let weights = parallel::add_up(parts).into_iter().map(f64::from).collect();
        Ok(Reduction { values, weights, index: Index(Route::Colours(colours)) })
    }

    #[inline(always)]
    fn rank(&self, pixel: [u8; 3]) -> usize {
        let (word, bit) = word_and_bit(pixel);
        (self.before[word] + (self.present[word] & (bit - 1)).count_ones()) as usize
    }

    pub fn spread<T: Copy + Default + Send + Sync>(
        &self,
        pixels: &[[u8; 3]],
        per_point: &[T],
        out: &mut [T],
    ) -> Result<()> {
        parallel::fill(out, PIXELS_PER_JOB / 4, 4 * pixels.len(), |range, out| {
            vectorized!(paint(self, &pixels[range], per_point, out));
        })?;
        Ok(())
    }
}

// These three are `#[simd]` for the sake of the population-count instruction.

#[simd]
fn list<S: Simd>(_: S, present: &[u64]) -> (Vec<u32>, Vec<u8>) {
    let distinct: usize = present.iter().map(|bits| bits.count_ones() as usize).sum();
    let (mut before, mut values) = (vec![0; WORDS], Vec::with_capacity(distinct));
    for (word, &bits) in present.iter().enumerate().filter(|&(_, &bits)| bits != 0) {
        before[word] = values.len() as u32;
        let mut rest = bits;
        while rest != 0 {
            let [_, colour @ ..] = (word as u32 * 64 + rest.trailing_zeros()).to_be_bytes();
            values.push(colour);
            rest &= rest - 1;
        }
    }
    (before, values.into_flattened())
}

#[simd]
fn count<S: Simd>(
    _: S,
    colours: &Colours,
    pixels: &[[u8; 3]],
    mask: Option<&[bool]>,
    range: Range<usize>,
    counts: &mut [u32],
) {
    each_inside(pixels, mask, range, |_, &pixel| {
        if let Some(count) = counts.get_mut(colours.rank(pixel)) {
            *count += 1;
        }
    });
}

#[simd]
fn paint<S: Simd, T: Copy + Default>(
    _: S,
    colours: &Colours,
    pixels: &[[u8; 3]],
    per_point: &[T],
    out: &mut [T],
) {
    for (out, &pixel) in out.iter_mut().zip(pixels) {
        *out = per_point.get(colours.rank(pixel)).copied().unwrap_or_default();
    }
}
