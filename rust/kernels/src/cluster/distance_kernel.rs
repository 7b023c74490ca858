//! Squared distances from points to one set of centres, in the faster of two layouts.
//!
//! The usual layout is a `Tile`, with a point in each lane. With many bands and few centres,
//! transposing costs more than the distances do, so the row-wise layout reads rows in place: each
//! 128-bit block of a vector holds a few bands of a different centre, and the same bands of a row
//! are broadcast to all the blocks.

use super::tile::Tile;
use super::tile_array::{Float, MAX_LANES, TILE, TileArray, consecutive};
use crate::points::{Points, Sample, with_samples};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::any::TypeId;
use std::ops::Range;

/// The rows that the row-wise inner loop takes at once.
const ROWS: usize = 4;
/// The bands that it takes in each step.
const STEP: usize = 4;
/// The rows that are converted together, and the prefetch distance in rows.
const BATCH: usize = 16;

type Mask<S, F> = <<F as Float>::Vector<S> as SimdBase<S>>::Mask;
type Block<S, F> = <<F as Float>::Vector<S> as SimdBase<S>>::Block;

pub struct DistanceKernel<'a, S: Simd, F: Float> {
    points: &'a Points<'a>,
    centers: &'a [F],
    /// In the row-wise layout it holds only the distances, and no bands.
    pub tile: Tile<F>,
    /// Row-wise layout only: the centres in groups that fill a vector, block by block of bands.
    groups: Vec<F::Vector<S>>,
    /// Row-wise layout only: a batch of rows converted to `F`.
    staged: Vec<F>,
}

impl<'a, S: Simd, F: Float> DistanceKernel<'a, S, F> {
    const BLOCK_LEN: usize = Block::<S, F>::LEN;
    const CENTERS_PER_VECTOR: usize = F::Vector::<S>::LEN / Self::BLOCK_LEN;

    #[inline(always)]
    pub fn new(simd: S, points: &'a Points<'a>, centers: &'a [F]) -> Self {
        let (bands, k) = (points.bands, centers.len() / points.bands);
        if bands < 24 || 2 * k > bands {
            let (groups, staged) = Default::default();
            return Self { points, centers, tile: Tile::new(bands, k), groups, staged };
        }
        // The last step covers the last `STEP` bands, so it may overlap the step before.
        let (whole_bands, blocks) =
            (bands / STEP * STEP, bands.next_multiple_of(STEP) / Self::BLOCK_LEN);
        let zero = F::Vector::<S>::splat(simd, F::default());
        let mut groups = vec![zero; k.div_ceil(Self::CENTERS_PER_VECTOR) * blocks];
        for (at, center) in centers.chunks_exact(bands).enumerate() {
            let parts = center[..whole_bands].chunks_exact(Self::BLOCK_LEN);
            let parts = parts.chain(center[bands - STEP..].chunks_exact(Self::BLOCK_LEN));
            for (vector, part) in
                groups[at / Self::CENTERS_PER_VECTOR * blocks..][..blocks].iter_mut().zip(parts)
            {
                let offset = at % Self::CENTERS_PER_VECTOR * Self::BLOCK_LEN;
                vector.as_mut_slice()[offset..offset + Self::BLOCK_LEN].copy_from_slice(part);
            }
        }
        let staged = vec![F::default(); BATCH * bands.next_multiple_of(MAX_LANES)];
        Self { points, centers, tile: Tile::new(0, k), groups, staged }
    }

    /// The squared distances of up to `TILE` consecutive points to each centre.
    #[inline(always)]
    pub fn distances_in(&mut self, simd: S, range: Range<usize>) -> &[TileArray<F>] {
        self.distances(simd, &consecutive(range.start)[..range.len()])
    }

    /// The same for the points at `indices`, which must rise.
    #[inline(always)]
    pub fn distances(&mut self, simd: S, indices: &[u32]) -> &[TileArray<F>] {
        if self.groups.is_empty() {
            self.tile.gather(simd, self.points, indices);
            self.tile.compute_distances(simd, self.centers);
        } else {
            row_wise_distances(simd, self, indices);
        }
        &self.tile.distances
    }
}

#[simd]
#[inline(never)]
fn row_wise_distances<S: Simd, F: Float>(
    simd: S,
    kernel: &mut DistanceKernel<S, F>,
    indices: &[u32],
) {
    let DistanceKernel { points, tile, groups, staged, .. } = kernel;
    let (bands, group) = (points.bands, DistanceKernel::<S, F>::CENTERS_PER_VECTOR);
    let (stride, blocks) = (
        bands.next_multiple_of(MAX_LANES),
        bands.next_multiple_of(STEP) / DistanceKernel::<S, F>::BLOCK_LEN,
    );
    let (bytes, size, unconverted) = with_samples!(points.samples, |data| {
        (bytemuck::cast_slice::<_, u8>(data), size_of_val(&data[0]), same_type::<_, F>(data))
    });
    let last = indices[indices.len() - 1] as usize;
    let mut starts = [last * bands; TILE + 2 * BATCH];
    starts.iter_mut().zip(indices).for_each(|(start, &point)| *start = point as usize * bands);
    // Past the end of the list, prefetch the rows that follow in memory.
    let mut upcoming = starts;
    upcoming[indices.len()..]
        .iter_mut()
        .zip(last + 1..)
        .for_each(|(start, row)| *start = row * bands);
    // Scattered rows were not prefetched by the last call; requested together, they load in
    // parallel.
    for &start in starts[..BATCH].iter().filter(|_| last - indices[0] as usize >= TILE) {
        crate::prefetch(bytes, start * size, bands * size / 64 + 2);
    }
    let staged_starts: [usize; BATCH] = std::array::from_fn(|row| row * stride);
    for lane in (0..indices.len()).step_by(BATCH) {
        let starts = &starts[lane..][..BATCH.min(indices.len() - lane).next_multiple_of(ROWS)];
        if unconverted.is_none() {
            with_samples!(points.samples, |data| for (out, &start) in
                staged.chunks_exact_mut(stride).zip(starts)
            {
                stage(&data[start..], out);
            });
        }
        let (values, starts) = match unconverted {
            Some(data) => (data, starts),
            None => (&staged[..], &staged_starts[..starts.len()]),
        };
        let batch =
            Batch { values, starts, bands, lane, bytes, size, upcoming: &upcoming[lane + BATCH..] };
        // As many accumulators as fit in the registers.
        let max_groups = if S::u8s::LEN == 64 { 4 } else { 2 };
        for (groups, out) in
            groups.chunks(max_groups * blocks).zip(tile.distances.chunks_mut(max_groups * group))
        {
            match out.len().div_ceil(group).min(max_groups) {
                1 => batch.write_distances::<S, 1>(simd, groups, out),
                2 => batch.write_distances::<S, 2>(simd, groups, out),
                3 => batch.write_distances::<S, 3>(simd, groups, out),
                _ => batch.write_distances::<S, 4>(simd, groups, out),
            }
        }
    }
    // Callers read whole tiles and may have overwritten the unused lanes, so make those finite.
    for distances in tile.distances.iter_mut().filter(|_| indices.len() < TILE) {
        let first = distances[0];
        distances[indices.len()..].fill(first);
    }
}

fn same_type<T: Sample, F: Float>(data: &[T]) -> Option<&[F]> {
    (TypeId::of::<T>() == TypeId::of::<F>()).then(|| bytemuck::cast_slice(data))
}

/// Converts the row at the start of `values`. It may read past the row's end.
#[inline(always)]
fn stage<F: Float, T: Sample>(values: &[T], out: &mut [F]) {
    out.iter_mut().zip(values).for_each(|(out, &value)| *out = F::of(value));
}

/// The rows of `values` at `starts`, whose distances go to the lanes from `lane` on.
struct Batch<'a, F> {
    values: &'a [F],
    starts: &'a [usize],
    bands: usize,
    lane: usize,
    /// For prefetching: the points' raw bytes, the size of a sample, and where later rows start.
    bytes: &'a [u8],
    size: usize,
    upcoming: &'a [usize],
}

impl<F: Float> Batch<'_, F> {
    /// Writes the distances to `GROUPS` groups of centres.
    #[inline(always)]
    fn write_distances<S: Simd, const GROUPS: usize>(
        &self,
        simd: S,
        groups: &[F::Vector<S>],
        out: &mut [TileArray<F>],
    ) {
        let (bands, block_len, group) = (
            self.bands,
            DistanceKernel::<S, F>::BLOCK_LEN,
            DistanceKernel::<S, F>::CENTERS_PER_VECTOR,
        );
        let (steps, parts) = (bands / STEP, STEP / block_len);
        let (blocks, zero) =
            (bands.div_ceil(STEP) * parts, F::Vector::<S>::splat(simd, F::default()));
        let mut centers = [&[][..]; GROUPS];
        for (at, centers) in centers.iter_mut().enumerate() {
            *centers = &groups[at * blocks..][..steps * parts];
        }
        let fours =
            self.starts.as_chunks::<ROWS>().0.iter().zip(self.upcoming.as_chunks::<ROWS>().0);
        for ((starts, upcoming), lane) in fours.zip((self.lane..TILE).step_by(ROWS)) {
            let mut rows = [&[][..]; ROWS];
            for (row, &start) in rows.iter_mut().zip(starts) {
                *row = &self.values[start..start + bands];
            }
            // The prefetches in the loop below may miss the upcoming rows' last cache lines.
            for start in upcoming {
                crate::prefetch(self.bytes, (start + bands) * self.size - 1, 1);
                crate::prefetch(self.bytes, (start + bands - 16) * self.size, 1);
            }
            let mut sums = [[zero; ROWS]; GROUPS];
            for step in 0..steps {
                // One prefetch in each step overlaps the loads with the arithmetic.
                crate::prefetch(
                    self.bytes,
                    (upcoming[step % ROWS] + (step & !3) * STEP) * self.size,
                    1,
                );
                for part in 0..parts {
                    for (at, row) in rows.iter().enumerate() {
                        let values = broadcast_block::<S, F>(
                            simd,
                            &row.as_chunks::<STEP>().0[..steps][step][part * block_len..],
                        );
                        for (sums, centers) in sums.iter_mut().zip(centers) {
                            let offset = values - centers[step * parts + part];
                            sums[at] = offset.mul_add(offset, sums[at]);
                        }
                    }
                }
            }
            // The overlapping last step, with the bands that are already summed masked out.
            for part in 0..blocks - steps * parts {
                let is_new =
                    (0b1111_0000 >> (bands % STEP) >> (part * block_len)) & ((1 << block_len) - 1);
                let is_new =
                    Mask::<S, F>::from_bitmask(simd, is_new * (0xffff / ((1 << block_len) - 1)));
                for (at, row) in rows.iter().enumerate() {
                    let values =
                        broadcast_block::<S, F>(simd, &row[bands - STEP + part * block_len..]);
                    for (index, sums) in sums.iter_mut().enumerate() {
                        let offset = values - groups[index * blocks + steps * parts + part];
                        sums[at] = is_new.select(offset.mul_add(offset, sums[at]), sums[at]);
                    }
                }
            }
            // Sum across lanes, so that each block holds one centre's distances to consecutive
            // rows.
            let mut totals = [[zero; 2]; GROUPS];
            for index in 0..GROUPS {
                let [a, b, c, d] = sums[index];
                let (first, second) =
                    (add_lane_pairs::<S, F>(simd, a, b, 1), add_lane_pairs::<S, F>(simd, c, d, 1));
                totals[index] = if parts == 1 {
                    [add_lane_pairs::<S, F>(simd, first, second, 2); 2]
                } else {
                    [first, second]
                };
            }
            for (center, out) in (0..GROUPS * group).zip(&mut *out) {
                for (out, total) in
                    out[lane..lane + ROWS].chunks_exact_mut(block_len).zip(&totals[center / group])
                {
                    out.copy_from_slice(
                        &total.as_slice()[center % group * block_len..][..block_len],
                    );
                }
            }
        }
    }
}

/// The first 128 bits of `values`, repeated in every block of a vector.
#[inline(always)]
fn broadcast_block<S: Simd, F: Float>(simd: S, values: &[F]) -> F::Vector<S> {
    F::Vector::<S>::block_splat(Block::<S, F>::from_slice(simd, &values[..Block::<S, F>::LEN]))
}

/// Adds pairs of lanes that are `gap` apart. The sums alternate between `gap` lanes from `first`
/// and `gap` lanes from `second`.
#[inline(always)]
fn add_lane_pairs<S: Simd, F: Float>(
    simd: S,
    first: F::Vector<S>,
    second: F::Vector<S>,
    gap: usize,
) -> F::Vector<S> {
    let is_first = Mask::<S, F>::from_bitmask(simd, if gap == 1 { 0x5555 } else { 0x3333 });
    let swap = <F::Vector<S> as SimdBase<S>>::ByteVector::from_fn(
        simd,
        #[inline(always)]
        |at| ((at % 16) ^ (gap * size_of::<F>())) as u8,
    );
    is_first.select(first, second) + is_first.select(second, first).swizzle_dyn_within_blocks(swap)
}
