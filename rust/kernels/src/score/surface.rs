//! The surface of every class of a map, in one pass.

use super::labels::{Labels, with_labels};
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::collections::BTreeMap;
use std::ops::Range;

/// For each label, the rising indices of its voxels that have a face neighbour outside the class
/// or outside the map.
pub type Surfaces = BTreeMap<i64, Vec<u32>>;

pub fn surfaces(labels: Labels, shape: &[usize]) -> Result<Surfaces> {
    let len = labels.len();
    Error::unless(is_grid(shape) && shape.iter().product::<usize>() == len, GRID_MESSAGE)?;
    let width = shape[shape.len() - 1];
    let jobs = parallel::ranges(0..len / width, (4 * PIXELS_PER_JOB).div_ceil(width));
    let parts = parallel::map(jobs, len / 2, |rows| {
        with_labels!(labels, |data| vectorized!(surfaces_in_rows(data, shape, rows)))
    })?;
    let mut merged = Surfaces::new();
    for (label, voxels) in parts.into_iter().flatten() {
        merged.entry(label).or_default().extend(voxels);
    }
    Ok(merged)
}

pub(super) const GRID_MESSAGE: &str = "a map must have 1 to 3 axes and from 1 to 2^31 pixels";

pub(super) fn is_grid(shape: &[usize]) -> bool {
    let len = shape.iter().try_fold(1usize, |len, &side| len.checked_mul(side));
    (1..=3).contains(&shape.len()) && len.is_some_and(|len| (1..=1 << 31).contains(&len))
}

#[simd]
fn surfaces_in_rows<S: Simd, T: Copy + Eq + Into<i64>>(
    _: S,
    data: &[T],
    shape: &[usize],
    rows: Range<usize>,
) -> Surfaces {
    let (&width, outer) = shape.split_last().expect("the shape has been checked");
    let (mut by_label, mut flags) = (Surfaces::new(), vec![0u8; width.next_multiple_of(8)]);
    // The map lookup would dominate, so the voxels of the last two labels are buffered.
    let mut recent = [(data[0], Vec::new()), (data[0], Vec::new())];
    for row in rows {
        let line = &data[row * width..][..width];
        (flags[0], flags[width - 1]) = (1, 1);
        for ((flag, left), (label, right)) in
            flags[1..].iter_mut().zip(line).zip(line[1..].iter().zip(&line[width.min(2)..]))
        {
            *flag = u8::from(label != left) | u8::from(label != right);
        }
        let mut stride = 1;
        for &side in outer.iter().rev() {
            if [0, side - 1].contains(&(row / stride % side)) {
                flags[..width].fill(1);
                break;
            }
            let (before, after) =
                (&data[(row - stride) * width..], &data[(row + stride) * width..]);
            for ((flag, label), (a, b)) in flags.iter_mut().zip(line).zip(before.iter().zip(after))
            {
                *flag |= u8::from(label != a) | u8::from(label != b);
            }
            stride *= side;
        }
        for_each_flagged(&flags, |x| {
            if recent[0].0 != line[x] {
                recent.swap(0, 1);
                if recent[0].0 != line[x] {
                    flush(&mut by_label, &mut recent[0]);
                    recent[0].0 = line[x];
                }
            }
            recent[0].1.push((row * width + x) as u32);
        });
    }
    recent.iter_mut().for_each(|entry| flush(&mut by_label, entry));
    by_label
}

fn flush<T: Copy + Into<i64>>(by_label: &mut Surfaces, (label, voxels): &mut (T, Vec<u32>)) {
    if !voxels.is_empty() {
        by_label.entry((*label).into()).or_default().append(voxels);
    }
}

/// Calls `visit` with the index of each 1 in `flags`, whose length is a multiple of eight.
#[inline(always)]
pub(super) fn for_each_flagged(flags: &[u8], mut visit: impl FnMut(usize)) {
    for (at, &eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        let mut word = u64::from_le_bytes(eight);
        while word != 0 {
            visit(8 * at + word.trailing_zeros() as usize / 8);
            word &= word - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edge_of_the_map_is_a_surface() {
        let by_label = surfaces(Labels::U8(&[7; 9]), &[3, 3]).unwrap();
        assert_eq!(by_label, Surfaces::from([(7, vec![0, 1, 2, 3, 5, 6, 7, 8])]));
    }
}
