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
/// Stands for every pixel outside the mask: a key that is past all colours.
const OUTSIDE: u32 = 1 << 24;
const MOST_RANKS: usize = 1 << 20;
const BLOCK: usize = 512;
const JOB: usize = PIXELS_PER_JOB / 2;

pub struct Colours {
    /// Where each box's eight words are; zero, an empty box, for those not in use.
    places: Vec<u16>,
    words: Vec<u64>,
    /// How many colours come before each word.
    before: Vec<u32>,
    /// Each pixel's rank, unless there are too many to keep.
    ranks: Vec<u32>,
}

/// The box in the high 15 bits, then the word in the box, then the bit in the word.
#[inline(always)]
fn key([red, green, blue]: [u8; 3]) -> u32 {
    let spread = |value: u8, place: u32| {
        u32::from(value >> 3) << (9 + 5 * place) | u32::from(value & 7) << (3 * place)
    };
    spread(red, 2) | spread(green, 1) | spread(blue, 0)
}

/// Gives `visit` the keys of a few pixels at a time, with their place in the range.
#[inline(always)]
fn each_block(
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
            places: vec![0; BOXES + 1],
            words: vec![0; 8],
            before: Vec::new(),
            ranks: Vec::new(),
        }
    }

    #[inline(always)]
    fn word_of(&self, key: u32) -> usize {
        8 * usize::from(self.places[key as usize >> 9]) + (key as usize >> 6 & 7)
    }

    /// The words of a box, which is made if need be.
    #[inline(always)]
    fn open(&mut self, at: usize) -> &mut [u64] {
        if self.places[at] == 0 {
            self.places[at] = (self.words.len() / 8) as u16;
            self.words.extend([0; 8]);
        }
        &mut self.words[8 * usize::from(self.places[at])..][..8]
    }

    /// The boxes in use, rising, with the place of their words.
    #[inline(always)]
    fn used(&self) -> Vec<(usize, usize)> {
        let mut used = Vec::with_capacity(self.words.len() / 8);
        for (places, first) in self.places.as_chunks::<64>().0.iter().zip((0..).step_by(64)) {
            let bits = (0..64).fold(0, |bits, at| bits | u64::from(places[at] != 0) << at);
            used.extend(ones(bits).map(|at| (first + at, 8 * usize::from(places[at]))));
        }
        used
    }

    /// A colour that is absent gets a rank past all the points.
    #[inline(always)]
    fn rank(&self, key: u32) -> usize {
        let word = self.word_of(key);
        self.before[word] as usize
            + (self.words[word] & ((1 << (key % 64)) - 1)).count_ones() as usize
    }

    pub fn reduce(pixels: &[[u8; 3]], mask: Option<&[bool]>) -> Result<Distinct<Self>> {
        let jobs = || parallel::ranges(0..pixels.len(), JOB);
        let mut sets = parallel::fold(
            jobs(),
            parallel::workers_for(2 * pixels.len()),
            Self::new,
            |set, range| {
                vectorized!(collect(set, pixels, mask, range));
            },
        )?;
        let mut colours = sets.pop().unwrap_or_else(Self::new);
        let values = vectorized!(rank_all(&mut colours, &sets));

        // Each worker has its own counters; together they stay smaller than the image.
        let distinct = values.len();
        let workers =
            parallel::workers_for(2 * pixels.len()).min(3 * pixels.len() / 4 / (distinct + 1));
        let mut ranks = vec![0; if pixels.len() <= MOST_RANKS { pixels.len() } else { 0 }];
        let kept = ranks.chunks_mut(JOB).chain(std::iter::repeat_with(Default::default));
        let parts = parallel::fold(
            jobs().zip(kept),
            workers,
            || vec![0; distinct],
            |counts, (range, kept)| {
                vectorized!(count(&colours, pixels, mask, range, counts, kept));
            },
        )?;
        colours.ranks = ranks;
        let weights = parallel::add_up(parts).into_iter().map(f64::from).collect();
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
            vectorized!(paint(self, &pixels[range], per_point, out));
        })?;
        Ok(())
    }
}

/// Takes in the `others`, ranks all the colours, and returns them.
#[simd]
fn rank_all<S: Simd>(_: S, colours: &mut Colours, others: &[Colours]) -> Vec<[u8; 3]> {
    for other in others {
        for (at, place) in other.used() {
            colours
                .open(at)
                .iter_mut()
                .zip(&other.words[place..place + 8])
                .for_each(|(a, b)| *a |= b);
        }
    }
    let most: u32 = colours.words.iter().map(|word| word.count_ones()).sum();
    let (mut keys, mut values) = (Vec::with_capacity(1 << 11), Vec::with_capacity(most as usize));
    let (mut before, mut listed) = (vec![u32::MAX / 2; colours.words.len()], [0; 512 + BATCH]);
    let mut rank = 0;
    for (at, place) in colours.used() {
        let words = &colours.words[place..place + 8];
        for (before, word) in before[place..].iter_mut().zip(words) {
            (*before, rank) = (rank, rank + word.count_ones());
        }
        let count = list_ones(words, &mut listed);
        keys.extend(listed[..count].iter().map(|&bit| (at as u32) << 9 | u32::from(bit)));
        if keys.len() > 1 << 10 {
            move_colours(&mut keys, &mut values);
        }
    }
    move_colours(&mut keys, &mut values);
    colours.before = before;
    values
}

/// Moves `keys` to the end of `values`, as colours.
#[inline(always)]
fn move_colours(keys: &mut Vec<u32>, values: &mut Vec<[u8; 3]>) {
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
fn collect<S: Simd>(
    _: S,
    set: &mut Colours,
    pixels: &[[u8; 3]],
    mask: Option<&[bool]>,
    range: Range<usize>,
) {
    each_block(
        pixels,
        mask,
        range,
        #[inline(always)]
        |_, keys| {
            for &key in keys {
                set.open(key as usize >> 9)[key as usize >> 6 & 7] |= 1 << (key % 64);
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
    kept: &mut [u32],
) {
    let mut spare = [0; BLOCK];
    each_block(
        pixels,
        mask,
        range,
        #[inline(always)]
        |first, keys| {
            let ranks = kept.get_mut(first..first + keys.len()).unwrap_or(&mut spare[..keys.len()]);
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
fn paint<S: Simd, T: Copy + Default>(
    _: S,
    colours: &Colours,
    pixels: &[[u8; 3]],
    per_point: &[T],
    out: &mut [T],
) {
    each_block(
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
