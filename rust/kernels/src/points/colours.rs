//! The set of 24-bit colours in an image, as a bit set in which a colour's rank is its point.
//!
//! The colour cube is cut into boxes of 8 x 8 x 8, a cache line each, and only boxes in use are
//! stored. A photograph uses a few thousand.

use super::{Distinct, look_up};
use crate::bits::{BATCH, list_ones, ones};
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::ops::Range;

const BOXES: usize = 1 << 15;
/// The key of pixels outside the mask, which is above every colour's key.
const OUTSIDE: u32 = 1 << 24;
const MAX_STORED_RANKS: usize = 1 << 20;
const BLOCK: usize = 512;
const JOB: usize = PIXELS_PER_JOB / 2;

pub struct Colours {
    /// For each box, the index of its eight words in `words`. Unused boxes share the empty box 0.
    box_slots: Vec<u16>,
    words: Vec<u64>,
    /// How many colours come before each word.
    ranks_before: Vec<u32>,
    /// Each pixel's rank, unless there are too many to keep.
    ranks: Vec<u32>,
}

/// The box in the high 15 bits, then the word in the box, then the bit in the word.
#[inline(always)]
fn key([red, green, blue]: [u8; 3]) -> u32 {
    let spread = |value: u8, first_word: u32| {
        u32::from(value >> 3) << (9 + 5 * first_word) | u32::from(value & 7) << (3 * first_word)
    };
    spread(red, 2) | spread(green, 1) | spread(blue, 0)
}

/// Calls `visit` with each block's offset within `range`, and its keys.
#[inline(always)]
fn for_each_block(
    pixels: &[[u8; 3]],
    mask: Option<&[bool]>,
    range: Range<usize>,
    mut visit: impl FnMut(usize, &[u32]),
) {
    let mut keys = [0; BLOCK];
    for block in parallel::ranges(range.clone(), keys.len()) {
        let keys = &mut keys[..block.len()];
        for (out, pixel) in keys.iter_mut().zip(&pixels[block.clone()]) {
            *out = key([pixel[0], pixel[1], pixel[2]]);
        }
        for (key, &inside) in keys.iter_mut().zip(mask.map_or(&[][..], |mask| &mask[block.clone()]))
        {
            *key = if inside { *key } else { OUTSIDE };
        }
        visit(block.start - range.start, keys);
    }
}

impl Colours {
    fn new() -> Self {
        Self {
            box_slots: vec![0; BOXES + 1],
            words: vec![0; 8],
            ranks_before: Vec::new(),
            ranks: Vec::new(),
        }
    }

    #[inline(always)]
    fn word_of(&self, key: u32) -> usize {
        8 * usize::from(self.box_slots[key as usize >> 9]) + (key as usize >> 6 & 7)
    }

    /// The words of a box, which is allocated on first use.
    #[inline(always)]
    fn box_words(&mut self, at: usize) -> &mut [u64] {
        if self.box_slots[at] == 0 {
            self.box_slots[at] = (self.words.len() / 8) as u16;
            self.words.extend([0; 8]);
        }
        &mut self.words[8 * usize::from(self.box_slots[at])..][..8]
    }

    /// The boxes in use, rising, each with the index of its first word.
    #[inline(always)]
    fn used_boxes(&self) -> Vec<(usize, usize)> {
        let mut used_boxes = Vec::with_capacity(self.words.len() / 8);
        for (box_slots, first) in self.box_slots.as_chunks::<64>().0.iter().zip((0..).step_by(64)) {
            let bits = (0..64).fold(0, |bits, at| bits | u64::from(box_slots[at] != 0) << at);
            used_boxes.extend(ones(bits).map(|at| (first + at, 8 * usize::from(box_slots[at]))));
        }
        used_boxes
    }

    /// The index of a colour's point. An absent colour gets a rank past all the points.
    #[inline(always)]
    fn rank(&self, key: u32) -> usize {
        let word = self.word_of(key);
        self.ranks_before[word] as usize
            + (self.words[word] & ((1 << (key % 64)) - 1)).count_ones() as usize
    }

    pub fn reduce(pixels: &[[u8; 3]], mask: Option<&[bool]>) -> Result<Distinct<Self>> {
        let jobs = || parallel::ranges(0..pixels.len(), JOB);
        let mut sets = parallel::fold(
            jobs(),
            parallel::workers_for(2 * pixels.len()),
            Self::new,
            |set, range| {
                vectorized!(insert_colours(set, pixels, mask, range));
            },
        )?;
        let mut colours = sets.pop().unwrap_or_else(Self::new);
        let values = vectorized!(rank_all(&mut colours, &sets));

        // Each worker has its own counters; together they stay smaller than the image.
        let distinct = values.len();
        let workers =
            parallel::workers_for(2 * pixels.len()).min(3 * pixels.len() / 4 / (distinct + 1));
        let mut ranks = vec![0; if pixels.len() <= MAX_STORED_RANKS { pixels.len() } else { 0 }];
        let stored_ranks = ranks.chunks_mut(JOB).chain(std::iter::repeat_with(Default::default));
        let parts = parallel::fold(
            jobs().zip(stored_ranks),
            workers,
            || vec![0; distinct],
            |counts, (range, stored_ranks)| {
                vectorized!(count(&colours, pixels, mask, range, counts, stored_ranks));
            },
        )?;
        colours.ranks = ranks;
        let weights = parallel::sum_parts(parts).into_iter().map(f64::from).collect();
        Ok(Distinct { values: values.into_flattened(), weights, index: colours })
    }

    pub fn spread<T: bytemuck::Pod + Default + Send + Sync>(
        &self,
        pixels: &[[u8; 3]],
        per_point: &[T],
        out: &mut [T],
    ) -> Result<()> {
        if !self.ranks.is_empty() {
            return look_up(&self.ranks, per_point, out);
        }
        parallel::fill(out, JOB, 2 * pixels.len(), |range, out| {
            vectorized!(spread_block(self, &pixels[range], per_point, out));
        })?;
        Ok(())
    }
}

/// Merges `others` into `colours`, ranks all the colours, and returns them in order.
#[simd]
fn rank_all<S: Simd>(_: S, colours: &mut Colours, others: &[Colours]) -> Vec<[u8; 3]> {
    for other in others {
        for (at, first_word) in other.used_boxes() {
            colours
                .box_words(at)
                .iter_mut()
                .zip(&other.words[first_word..first_word + 8])
                .for_each(|(a, b)| *a |= b);
        }
    }
    let colour_count: u32 = colours.words.iter().map(|word| word.count_ones()).sum();
    let (mut keys, mut values) =
        (Vec::with_capacity(1 << 11), Vec::with_capacity(colour_count as usize));
    let (mut ranks_before, mut bits) = (vec![u32::MAX / 2; colours.words.len()], [0; 512 + BATCH]);
    let mut rank = 0;
    for (at, first_word) in colours.used_boxes() {
        let words = &colours.words[first_word..first_word + 8];
        for (ranks_before, word) in ranks_before[first_word..].iter_mut().zip(words) {
            (*ranks_before, rank) = (rank, rank + word.count_ones());
        }
        let count = list_ones(words, &mut bits);
        keys.extend(bits[..count].iter().map(|&bit| (at as u32) << 9 | u32::from(bit)));
        if keys.len() > 1 << 10 {
            drain_as_colours(&mut keys, &mut values);
        }
    }
    drain_as_colours(&mut keys, &mut values);
    colours.ranks_before = ranks_before;
    values
}

/// Moves `keys` to the end of `values`, as colours.
#[inline(always)]
fn drain_as_colours(keys: &mut Vec<u32>, values: &mut Vec<[u8; 3]>) {
    let first = values.len();
    values.resize(first + keys.len(), [0; 3]);
    for (value, &key) in values[first..].iter_mut().zip(&*keys) {
        for (band, value) in value.iter_mut().enumerate() {
            *value = ((key >> (19 - 5 * band) & 31) << 3 | key >> (6 - 3 * band) & 7) as u8;
        }
    }
    keys.clear();
}

#[simd]
fn insert_colours<S: Simd>(
    _: S,
    set: &mut Colours,
    pixels: &[[u8; 3]],
    mask: Option<&[bool]>,
    range: Range<usize>,
) {
    for_each_block(
        pixels,
        mask,
        range,
        #[inline(always)]
        |_, keys| {
            for &key in keys {
                set.box_words(key as usize >> 9)[key as usize >> 6 & 7] |= 1 << (key % 64);
            }
        },
    );
}

#[simd]
fn count<S: Simd>(
    _: S,
    colours: &Colours,
    pixels: &[[u8; 3]],
    mask: Option<&[bool]>,
    range: Range<usize>,
    counts: &mut [u32],
    stored_ranks: &mut [u32],
) {
    let mut buffer = [0; BLOCK];
    for_each_block(
        pixels,
        mask,
        range,
        #[inline(always)]
        |first, keys| {
            let ranks = stored_ranks
                .get_mut(first..first + keys.len())
                .unwrap_or(&mut buffer[..keys.len()]);
            ranks.iter_mut().zip(keys).for_each(|(rank, &key)| *rank = colours.rank(key) as u32);
            for &rank in &*ranks {
                if let Some(count) = counts.get_mut(rank as usize) {
                    *count += 1;
                }
            }
        },
    );
}

#[simd]
fn spread_block<S: Simd, T: Copy + Default>(
    _: S,
    colours: &Colours,
    pixels: &[[u8; 3]],
    per_point: &[T],
    out: &mut [T],
) {
    for_each_block(
        pixels,
        None,
        0..pixels.len(),
        #[inline(always)]
        |first, keys| {
            for (out, &key) in out[first..].iter_mut().zip(keys) {
                *out = per_point.get(colours.rank(key)).copied().unwrap_or_default();
            }
        },
    );
}
