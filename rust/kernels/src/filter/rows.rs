//! Weighted sums of rows, and then along them: all that smoothing and resizing need.

use super::{line_stride, store_clipped};
use crate::cluster::tile_array::{MAX_LANES, converted, load_padded};
use crate::points::Sample;
use crate::{Error, Result, parallel, prefetch, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Rows that are made at once, so that each value that is loaded serves several sums.
const ROWS: usize = 4;
/// Vectors that are summed at once along a row; fewer would wait for each other.
const VECTORS: usize = 8;

/// A filter for each plane of an image. Past an edge, the image is reflected.
pub struct RowFilter<'a> {
    /// The input's planes, rows, columns and bands.
    pub shape: [usize; 4],
    /// For each row of the output, the first of the consecutive rows that it sums; in order.
    pub firsts: &'a [i64],
    /// Equally many for each row of the output.
    pub weights: &'a [f32],
    /// The weights along the row, from the pixel's own outwards; empty to leave the row as it is.
    pub across: &'a [f32],
}

/// Where a row of the input starts, and its weight in each of `ROWS` rows of the output.
type Tap = (usize, [f32; ROWS]);

impl RowFilter<'_> {
    /// The taps of each group of `ROWS` rows of the output.
    fn groups(&self) -> Vec<Vec<Tap>> {
        let (count, row_len) =
            (self.weights.len() / self.firsts.len(), self.shape[2] * self.shape[3]);
        let group = |(firsts, weights): (&[i64], &[f32])| {
            let rows = firsts[0]..firsts[firsts.len() - 1] + count as i64;
            let mut taps: Vec<Tap> =
                rows.map(|row| (reflected(row, self.shape[1]) * row_len, [0.0; ROWS])).collect();
            for member in 0..firsts.len() {
                let taps = &mut taps[(firsts[member] - firsts[0]) as usize..];
                for tap in 0..count {
                    taps[tap].1[member] = weights[member * count + tap];
                }
            }
            taps
        };
        self.firsts.chunks(ROWS).zip(self.weights.chunks(ROWS * count)).map(group).collect()
    }
}

fn reflected(at: i64, len: usize) -> usize {
    let at =
        if (0..len as i64).contains(&at) { at } else { at.rem_euclid(2 * len as i64) } as usize;
    at.min(2 * len - 1 - at)
}

/// There may be gaps between the rows of `out`.
pub fn filter_rows<T: Sample>(values: &[T], filter: &RowFilter, out: &mut [f32]) -> Result<()> {
    let ([planes, rows, columns, bands], new_rows) = (filter.shape, filter.firsts.len());
    let row_len = columns * bands;
    let valid = !values.is_empty() && values.len() == planes * rows * row_len;
    let valid =
        valid && !filter.weights.is_empty() && filter.weights.len().is_multiple_of(new_rows);
    let valid = valid && filter.firsts.is_sorted();
    Error::unless(valid, "the values and the weights must match the shape")?;
    let (groups, stride) = (filter.groups(), line_stride(out.len(), planes * new_rows, row_len)?);
    let groups_per_job = (1usize << 15).div_ceil(ROWS * row_len);
    let cost = planes * new_rows * row_len * (4 + groups[0].len() + 2 * filter.across.len()) / 16;
    let planes = values.chunks(rows * row_len).zip(out.chunks_mut(new_rows * stride));
    let jobs = planes.flat_map(|(plane, out)| {
        let pieces = out.chunks_mut(groups_per_job * ROWS * stride);
        groups.chunks(groups_per_job).zip(pieces).map(move |(groups, out)| (plane, groups, out))
    });
    parallel::fold(jobs, parallel::workers_for(cost), Vec::new, |room, (plane, groups, out)| {
        for (taps, out) in groups.iter().zip(out.chunks_mut(ROWS * stride)) {
            filter_group(plane, taps, filter, room, out, stride);
        }
    })?;
    Ok(())
}

fn filter_group<T: Sample>(
    plane: &[T],
    taps: &[Tap],
    filter: &RowFilter,
    room: &mut Vec<f32>,
    out: &mut [f32],
    out_stride: usize,
) {
    let [_, _, columns, bands] = filter.shape;
    let row_len = columns * bands;
    let Some(radius) = filter.across.len().checked_sub(1) else {
        return vectorized!(sum_rows(plane, row_len, taps, out, out_stride));
    };
    // Each row gets a margin on both sides, and room for the last vectors to read past that.
    let (margin, stride) = (radius * bands, row_len + 2 * radius * bands + VECTORS * MAX_LANES);
    room.resize(ROWS * stride, 0.0);
    vectorized!(sum_rows(plane, row_len, taps, &mut room[margin..], stride));
    for (padded, out) in room.chunks_mut(stride).zip(out.chunks_mut(out_stride)) {
        for column in (0..radius).chain(radius + columns..2 * radius + columns) {
            let from = margin + reflected(column as i64 - radius as i64, columns) * bands;
            padded.copy_within(from..from + bands, column * bands);
        }
        vectorized!(sum_along(padded, filter.across, bands, &mut out[..row_len]));
    }
}

/// Writes up to `ROWS` rows to `out`, `stride` apart.
#[simd]
fn sum_rows<S: Simd, T: Sample>(
    simd: S,
    plane: &[T],
    row_len: usize,
    taps: &[Tap],
    out: &mut [f32],
    stride: usize,
) {
    let lanes = S::f32s::LEN;
    for at in (0..row_len).step_by(2 * lanes) {
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; ROWS];
        if at + 2 * lanes <= row_len {
            for (start, weights) in taps {
                // There are more rows than the processor follows by itself.
                prefetch(plane, start + at + 256 / size_of::<T>(), 1);
                let values = &plane[start + at..][..2 * lanes];
                let low = converted::<S, f32, T>(simd, values);
                add::<S>(&mut sums, [low, converted::<S, f32, T>(simd, &values[lanes..])], weights);
            }
        } else {
            for (start, weights) in taps {
                let low = load_padded::<S, f32, T>(simd, plane, start + at);
                add::<S>(
                    &mut sums,
                    [low, load_padded::<S, f32, T>(simd, plane, start + at + lanes)],
                    weights,
                );
            }
        }
        for member in 0..ROWS {
            if let Some(out) = out.get_mut(member * stride..member * stride + row_len) {
                store_clipped::<S>(sums[member][0], out, at);
                store_clipped::<S>(sums[member][1], out, at + lanes);
            }
        }
    }
}

#[inline(always)]
fn add<S: Simd>(sums: &mut [[S::f32s; 2]; ROWS], [low, high]: [S::f32s; 2], weights: &[f32; ROWS]) {
    for row in 0..ROWS {
        let ([first, second], weight) = (sums[row], weights[row]);
        sums[row] = [low.mul_add(weight, first), high.mul_add(weight, second)];
    }
}

#[simd]
fn sum_along<S: Simd>(simd: S, padded: &[f32], weights: &[f32], bands: usize, out: &mut [f32]) {
    let (lanes, margin) = (S::f32s::LEN, (weights.len() - 1) * bands);
    for at in (0..out.len()).step_by(VECTORS * lanes) {
        let mut sums = [S::f32s::splat(simd, 0.0); VECTORS];
        let middle = &padded[margin + at..][..VECTORS * lanes];
        for index in 0..VECTORS {
            sums[index] = converted::<S, f32, f32>(simd, &middle[index * lanes..]) * weights[0];
        }
        for offset in 1..weights.len() {
            let left = &padded[margin + at - offset * bands..][..VECTORS * lanes];
            let right = &padded[margin + at + offset * bands..][..VECTORS * lanes];
            for index in 0..VECTORS {
                let pair = converted::<S, f32, f32>(simd, &left[index * lanes..])
                    + converted::<S, f32, f32>(simd, &right[index * lanes..]);
                sums[index] = pair.mul_add(weights[offset], sums[index]);
            }
        }
        for index in 0..VECTORS {
            store_clipped::<S>(sums[index], out, at + index * lanes);
        }
    }
}
