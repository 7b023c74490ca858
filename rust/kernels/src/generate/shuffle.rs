//! Places a histogram's pixels so that every arrangement is equally likely.
//!
//! This is the Rao-Sandelius shuffle: a fair coin sends each pixel to the first or the second
//! part, and each part is shuffled alike. Equal pixels need only the number of heads, so the
//! splitting works on the histogram; parts that fit in the cache are finished by Fisher-Yates.

use super::Level;
use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// One bin of the histogram: `count` pixels of one level and label.
#[derive(Clone, Copy)]
pub struct Bin {
    pub level: u16,
    pub label: u16,
    pub count: u32,
}

struct Part {
    /// Its index in the binary tree of parts, which keys its random stream.
    node: u64,
    bins: Vec<Bin>,
    len: usize,
}

impl Part {
    fn new(node: u64, bins: Vec<Bin>) -> Self {
        Self { node, len: bins.iter().map(|bin| bin.count as usize).sum(), bins }
    }

    /// Whether to finish by Fisher-Yates. A split costs time per bin, so many bins raise the limit.
    fn is_small(&self) -> bool {
        self.len <= (128 * self.bins.len()).clamp(1 << 13, 3 << 16)
    }
}

/// Fills `levels`, and `labels` unless it is empty, with the bins' pixels in random order.
pub fn shuffle<T: Level, L: Level>(
    bins: Vec<Bin>,
    seed: u64,
    mut levels: &mut [T],
    mut labels: &mut [L],
) -> Result<()> {
    let mut parts = vec![Part::new(1, bins)];
    let len = parts[0].len;
    let valid = levels.len() == len && (labels.is_empty() || labels.len() == len);
    Error::unless(valid, "the counts must add up to the size of the image")?;
    // The first splits make enough jobs; each job goes on splitting alone.
    while parts.len() < len >> 20 && !parts.iter().all(Part::is_small) {
        let halves = parallel::map(parts.iter(), len / 16, |part| vectorized!(split(part, seed)))?;
        parts = halves.into_iter().flatten().collect();
    }
    let jobs = parts.into_iter().map(|part| {
        let levels = levels.split_off_mut(..part.len).expect("the parts add up");
        (levels, labels.split_off_mut(..part.len).unwrap_or_default(), part)
    });
    parallel::map(jobs, 4 * len, |(levels, labels, part)| {
        shuffle_part(part, seed, levels, labels, &mut Vec::new());
    })?;
    Ok(())
}

fn shuffle_part<T: Level, L: Level>(
    part: Part,
    seed: u64,
    levels: &mut [T],
    labels: &mut [L],
    scratch: &mut Vec<u32>,
) {
    if part.is_small() {
        return vectorized!(fisher_yates(&part, seed, levels, labels, scratch));
    }
    let [first, second] = vectorized!(split(&part, seed));
    let (levels, labels) =
        (levels.split_at_mut(first.len), labels.split_at_mut(first.len.min(labels.len())));
    shuffle_part(first, seed, levels.0, labels.0, scratch);
    shuffle_part(second, seed, levels.1, labels.1, scratch);
}

#[simd]
fn split<S: Simd>(_: S, part: &Part, seed: u64) -> [Part; 2] {
    let mut stream = Stream::new(seed, part.node);
    let [mut first, mut second] = [(); 2].map(|()| Vec::with_capacity(part.bins.len()));
    for &bin in &part.bins {
        let heads = stream.heads(bin.count);
        for (half, count) in [(&mut first, heads), (&mut second, bin.count - heads)] {
            if count > 0 {
                half.push(Bin { count, ..bin });
            }
        }
    }
    [Part::new(2 * part.node, first), Part::new(2 * part.node + 1, second)]
}

#[simd]
fn fisher_yates<S: Simd, T: Level, L: Level>(
    _: S,
    part: &Part,
    seed: u64,
    levels: &mut [T],
    labels: &mut [L],
    scratch: &mut Vec<u32>,
) {
    scratch.clear();
    for bin in &part.bins {
        let packed = u32::from(bin.label) << 16 | u32::from(bin.level);
        scratch.extend(std::iter::repeat_n(packed, bin.count as usize));
    }
    let (mut stream, mut unshuffled) = (Stream::new(seed, part.node), scratch.as_mut_slice());
    while unshuffled.len() > 3 {
        let len = unshuffled.len();
        let [a, b, c] = stream.below([len, len - 1, len - 2]);
        unshuffled.swap(len - 1, a);
        unshuffled.swap(len - 2, b);
        unshuffled.swap(len - 3, c);
        unshuffled = &mut unshuffled[..len - 3];
    }
    for len in (2..=unshuffled.len()).rev() {
        unshuffled.swap(len - 1, stream.below([len])[0]);
    }
    levels.iter_mut().zip(&*scratch).for_each(|(out, &packed)| *out = T::of(packed as u16));
    labels.iter_mut().zip(&*scratch).for_each(|(out, &packed)| *out = L::of((packed >> 16) as u16));
}

/// How often each outcome comes up in `draws` independent draws by `weights`.
pub fn multinomial(weights: &[u64], mut draws: u64, seed: u64) -> Vec<u64> {
    let (mut stream, mut rest) = (Stream::new(seed, 0), weights.iter().sum::<u64>());
    let count = |&weight: &u64| {
        let count = stream.binomial(draws, weight as f64 / rest.max(1) as f64);
        (draws, rest) = (draws - count, rest - weight);
        count
    };
    weights.iter().map(count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_orders_of_five_pixels_are_equally_likely() {
        let bins: Vec<_> = (0..5).map(|level| Bin { level, label: 0, count: 1 }).collect();
        let mut counts = std::collections::HashMap::<[u8; 5], f64>::new();
        for seed in 0..24_000 {
            let mut levels = [0; 5];
            shuffle::<u8, u8>(bins.clone(), seed, &mut levels, &mut []).unwrap();
            *counts.entry(levels).or_default() += 1.0;
        }
        assert_eq!(counts.len(), 120);
        let chi_squared: f64 = counts.values().map(|count| (count - 200.0).powi(2) / 200.0).sum();
        assert!(chi_squared < 173.0, "{chi_squared} passes the 0.1% point of 119 degrees");
    }
}
