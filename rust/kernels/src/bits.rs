//! The indices of the set bits of a word.

/// The indices of the set bits, rising.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize % 64);
        bits &= bits.wrapping_sub(1);
        index
    })
}

/// `list_ones` writes this many entries at a time, needed or not, to avoid mispredicted branches.
pub const BATCH: usize = 6;

/// Writes the indices of all set bits, and returns their number. `out` needs `BATCH` extra entries.
#[inline(always)]
pub fn list_ones(words: &[u64], out: &mut [u16]) -> usize {
    let mut count = 0;
    for (at, &word) in words.iter().enumerate() {
        let (mut rest, mut filled) = (word, count);
        loop {
            for index in &mut out[filled..filled + BATCH] {
                *index = (64 * at) as u16 + rest.trailing_zeros() as u16;
                rest &= rest.wrapping_sub(1);
            }
            if rest == 0 {
                break;
            }
            filled += BATCH;
        }
        count += word.count_ones() as usize;
    }
    count
}
