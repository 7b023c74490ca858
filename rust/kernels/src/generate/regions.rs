//! Cuts a field into regions of exact sizes, and fills regions with values.

use super::Level;
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::points::Sample;
use crate::{Error, Result};

/// Labels the `counts[0]` lowest pixels of `field` 1, the next `counts[1]` 2, and so on.
/// Equal pixels are taken row by row.
pub fn cut_field<L: Level>(field: &[u16], counts: &[u64], labels: &mut [L]) -> Result<()> {
    let valid = labels.len() == field.len() && counts.iter().sum::<u64>() == field.len() as u64;
    Error::unless(valid && counts.len() < 1 << 16, "the counts must add up to the field's size")?;
    let jobs = field.chunks(PIXELS_PER_JOB);
    let workers = parallel::workers_for(field.len());
    let sizes = parallel::sum_parts(parallel::fold(
        jobs,
        workers,
        || vec![0u64; 1 << 16],
        |sizes, part| {
            part.chunk_by(|a, b| a == b)
                .for_each(|run| sizes[usize::from(run[0])] += run.len() as u64);
        },
    )?);
    let ends = running_totals(counts.iter().copied()).split_off(1);
    let label_at = |rank: u64| ends.partition_point(|&end| end <= rank) as u16 + 1;
    let mut ranks = running_totals(sizes.into_iter());
    // Zero marks the few values whose pixels are split between clusters; they are labelled last.
    let label_of_value = |ranks: &[u64]| {
        let label = label_at(ranks[0]);
        if ranks[1] == ranks[0] || label == label_at(ranks[1] - 1) { label } else { 0 }
    };
    let table: Vec<u16> = ranks.windows(2).map(label_of_value).collect();
    let split_pixels = parallel::fill(labels, PIXELS_PER_JOB, field.len(), |range, labels| {
        let mut split_pixels = Vec::new();
        for ((out, &value), pixel) in labels.iter_mut().zip(&field[range.clone()]).zip(range) {
            let label = table[usize::from(value)];
            *out = L::of(label);
            if label == 0 {
                split_pixels.push(pixel as u32);
            }
        }
        split_pixels
    })?;
    for pixel in split_pixels.into_iter().flatten().map(|pixel| pixel as usize) {
        let rank = &mut ranks[usize::from(field[pixel])];
        labels[pixel] = L::of(label_at(*rank));
        *rank += 1;
    }
    Ok(())
}

/// The running totals of `sizes`, from zero to their sum.
fn running_totals(sizes: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut totals = vec![0];
    sizes.for_each(|size| totals.push(totals[totals.len() - 1] + size));
    totals
}

/// Gives each pixel the next value of its cluster. `pools` holds one row per band, and in it the
/// values of cluster 1, then those of cluster 2, and so on.
pub fn fill_regions<T: Sample, L>(
    labels: &[L],
    k: usize,
    pools: &[T],
    image: &mut [T],
) -> Result<()>
where
    L: Copy + Eq + Sync + Into<usize>,
{
    let (len, bands) = (labels.len(), pools.len() / labels.len().max(1));
    let valid = bands > 0 && pools.len() == len * bands && image.len() == pools.len();
    Error::unless(valid, "the pools and the image must match the labels")?;
    let size = PIXELS_PER_JOB.max(64 * k);
    let mut cursors = parallel::map(labels.chunks(size), len, |part| {
        let mut counts = vec![0; k + 1];
        part.chunk_by(|a, b| a == b).for_each(|run| counts[run[0].into().min(k)] += run.len());
        counts
    })?;
    let mut next = 0;
    for label in 0..=k {
        for counts in &mut cursors {
            next += std::mem::replace(&mut counts[label], next);
        }
    }
    let jobs = labels.chunks(size).zip(image.chunks_mut(size * bands)).zip(cursors);
    parallel::map(jobs, len * bands, |((labels, mut image), mut cursors)| {
        for run in labels.chunk_by(|a, b| a == b) {
            let cursor = &mut cursors[run[0].into().min(k)];
            let out = image.split_off_mut(..run.len() * bands).expect("the runs add up");
            if bands == 1 {
                out.copy_from_slice(&pools[*cursor..][..run.len()]);
            } else {
                for (pixel, at) in out.chunks_exact_mut(bands).zip(*cursor..) {
                    (0..bands).for_each(|band| pixel[band] = pools[band * len + at]);
                }
            }
            *cursor += run.len();
        }
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_pixels_are_shared_out_exactly() {
        let mut labels = [0u8; 6];
        cut_field(&[9, 5, 5, 0, 5, 5], &[2, 1, 3], &mut labels).unwrap();
        assert_eq!(labels, [3, 1, 2, 1, 3, 3]);
        let mut image = [0u8; 6];
        fill_regions(&labels, 3, &[10, 11, 20, 30, 31, 32], &mut image).unwrap();
        assert_eq!(image, [30, 10, 20, 11, 31, 32]);
    }
}
