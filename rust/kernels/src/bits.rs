//! The places of the bits that are set in a word.

/// Rising.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize % 64);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// `list_ones` writes this many at a time, present or not, to spare a branch that cannot be foreseen.
pub const BATCH: usize = 6;

/// Lists the places in all the words, and returns their number. `out` needs `BATCH` to spare.
#[inline(always)]
pub fn list_ones(words: &[u64], out: &mut [u16]) -> usize {
    let mut count = 0;
    for (at, &word) in words.iter().enumerate() {
        let (mut rest, mut filled) = (word, count);
        loop {
            for place in &mut out[filled..filled + BATCH] {
                *place = (64 * at) as u16 + rest.trailing_zeros() as u16;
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
