//! Finds distinct values that are too wide for a histogram.

use super::{Distinct, Sample};
use crate::random::Stream;
use crate::{Result, parallel};
use hashbrown::{HashMap, HashTable};
use std::hash::{BuildHasher, Hasher};

/// Up to this many pixels are always reduced, so that their distinct values are known exactly.
const ALWAYS_REDUCE: usize = 1024;

#[inline(always)]
fn hash<T: Sample>(row: &[T]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    row.iter().for_each(|value| hasher.write_u64(value.key()));
    hasher.finish()
}

/// Whether values repeat enough for a reduction to pay off, judged on a fixed sample of pixels.
pub fn repeats<T: Sample>(data: &[T], bands: usize, mask: Option<&[bool]>) -> bool {
    let len = data.len() / bands;
    if len <= ALWAYS_REDUCE {
        return true;
    }
    // If each value came twice, a sample of this size would hold about 32 pairs.
    let stride = len.isqrt() / 8;
    let mut stream = Stream::new(0, 0);
    let mut counts = HashMap::<u64, u32>::with_capacity(len / stride);
    let (mut drawn, mut repeated) = (0, 0);
    for stratum in parallel::ranges(0..len, stride) {
        let pixel = stratum.start + stream.below([stratum.len()])[0];
        if mask.is_none_or(|mask| mask[pixel]) {
            let row = bytemuck::cast_slice::<_, u8>(&data[pixel * bands..][..bands]);
            let count =
                counts.entry(foldhash::fast::FixedState::default().hash_one(row)).or_default();
            (*count, drawn) = (*count + 1, drawn + 1);
            repeated += usize::from(*count == 2);
            if repeated == 24 {
                return true;
            }
        }
    }
    2 * counts.len() <= drawn || drawn * stride <= ALWAYS_REDUCE
}

/// Distinct rows in order of appearance; gives up once most pixels have proved distinct.
pub fn hashed<T: Sample>(
    data: &[T],
    bands: usize,
    mask: Option<&[bool]>,
) -> Result<Option<Distinct<Vec<u32>>>> {
    let len = data.len() / bands;
    let mut table = HashTable::<u32>::new();
    let (mut values, mut weights) = (Vec::<T>::new(), Vec::new());
    let mut points = vec![u32::MAX; len];
    for (pixel, row) in data.chunks_exact(bands).enumerate() {
        if pixel % 4096 == 0 {
            parallel::check_interrupt()?;
            if weights.len() > ALWAYS_REDUCE.max(len / 2) {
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
    Ok(Some(Distinct { values, weights, index: points }))
}
