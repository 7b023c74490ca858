//! Measures points against one set of centres, in the layout that suits their shape.
//!
//! With many bands and few centres, turning rows into columns costs more than the distances do.
//! Each 128 bits of a vector then hold a few bands of another centre, and the same bands of a
//! row are read into all of them at once.

use super::tile::Tile;
use super::tile_array::{Lanes, Real, TILE, WIDEST, consecutive};
use crate::points::{Points, Sample, with_samples};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::any::TypeId;
use std::ops::Range;

/// The rows that are measured together, and the bands that they advance by.
const ROWS: usize = 4;
const STEP: usize = 4;
/// The rows that are converted together, and how far ahead rows are asked for.
const BATCH: usize = 16;

type Mask<S, F> = <<F as Real>::Vector<S> as SimdBase<S>>::Mask;
type Block<S, F> = <<F as Real>::Vector<S> as SimdBase<S>>::Block;

pub struct Ruler<'a, S: Simd, F: Real> {
    points: &'a Points<'a>,
    centers: &'a [F],
    /// It has no bands in the long layout.
    pub tile: Tile<F>,
    /// For the long layout: each group of centres that fills a vector, along the bands.
    groups: Vec<F::Vector<S>>,
    /// Rows that had to be converted.
    staged: Vec<F>,
}

impl<'a, S: Simd, F: Real> Ruler<'a, S, F> {
    const SIDE: usize = Block::<S, F>::LEN;
    const GROUP: usize = F::Vector::<S>::LEN / Self::SIDE;

    #[inline(always)]
    pub fn new(simd: S, points: &'a Points<'a>, centers: &'a [F]) -> Self {
        let (bands, k) = (points.bands, centers.len() / points.bands);
        if bands < 24 || 2 * k > bands {
            let (groups, staged) = Default::default();
            return Self { points, centers, tile: Tile::new(bands, k), groups, staged };
        }
        // The last step takes the last bands, even if some of them have been taken before.
        let (whole, blocks) = (bands / STEP * STEP, bands.next_multiple_of(STEP) / Self::SIDE);
        let zero = F::Vector::<S>::splat(simd, F::default());
        let mut groups = vec![zero; k.div_ceil(Self::GROUP) * blocks];
        for (at, center) in centers.chunks_exact(bands).enumerate() {
            let parts = center[..whole].chunks_exact(Self::SIDE);
            let parts = parts.chain(center[bands - STEP..].chunks_exact(Self::SIDE));
            for (vector, part) in
                groups[at / Self::GROUP * blocks..][..blocks].iter_mut().zip(parts)
            {
                let place = at % Self::GROUP * Self::SIDE;
                vector.as_mut_slice()[place..place + Self::SIDE].copy_from_slice(part);
            }
        }
        let staged = vec![F::default(); BATCH * bands.next_multiple_of(WIDEST)];
        Self { points, centers, tile: Tile::new(0, k), groups, staged }
    }

    /// The squared distances of up to `TILE` consecutive points to each centre.
    #[inline(always)]
    pub fn measure_range(&mut self, simd: S, range: Range<usize>) -> &[Lanes<F>] {
        self.measure(simd, &consecutive(range.start)[..range.len()])
    }

    /// The same for listed points, which rise.
    #[inline(always)]
    pub fn measure(&mut self, simd: S, listed: &[u32]) -> &[Lanes<F>] {
        if self.groups.is_empty() {
            self.tile.gather(simd, self.points, listed);
            self.tile.measure(simd, self.centers);
        } else {
            measure_rows(simd, self, listed);
        }
        &self.tile.distances
    }
}

#[simd]
#[inline(never)]
fn measure_rows<S: Simd, F: Real>(simd: S, ruler: &mut Ruler<S, F>, listed: &[u32]) {
    let Ruler { points, tile, groups, staged, .. } = ruler;
    let (bands, group) = (points.bands, Ruler::<S, F>::GROUP);
    let (stride, blocks) =
        (bands.next_multiple_of(WIDEST), bands.next_multiple_of(STEP) / Ruler::<S, F>::SIDE);
    let (bytes, size, as_is) = with_samples!(points.samples, |data| {
        (bytemuck::cast_slice::<_, u8>(data), size_of_val(&data[0]), same_type::<_, F>(data))
    });
    let last = listed[listed.len() - 1] as usize;
    let mut starts = [last * bands; TILE + 2 * BATCH];
    starts.iter_mut().zip(listed).for_each(|(start, &point)| *start = point as usize * bands);
    // Past the end of the list, the next rows are the best guess.
    let mut coming = starts;
    coming[listed.len()..].iter_mut().zip(last + 1..).for_each(|(start, row)| *start = row * bands);
    // No guess foresaw the first of scattered rows; asked for together, they come together.
    for &start in starts[..BATCH].iter().filter(|_| last - listed[0] as usize >= TILE) {
        crate::prefetch(bytes, start * size, bands * size / 64 + 2);
    }
    let in_staged: [usize; BATCH] = std::array::from_fn(|row| row * stride);
    for lane in (0..listed.len()).step_by(BATCH) {
        let starts = &starts[lane..][..BATCH.min(listed.len() - lane).next_multiple_of(ROWS)];
        if as_is.is_none() {
            with_samples!(points.samples, |data| for (out, &start) in
                staged.chunks_exact_mut(stride).zip(starts)
            {
                stage(&data[start..], out);
            });
        }
        let (values, starts) = match as_is {
            Some(data) => (data, starts),
            None => (&staged[..], &in_staged[..starts.len()]),
        };
        let batch =
            Batch { values, starts, bands, lane, bytes, size, coming: &coming[lane + BATCH..] };
        // As many sums as leave registers for the rest.
        let most = if S::u8s::LEN == 64 { 4 } else { 2 };
        for (groups, out) in
            groups.chunks(most * blocks).zip(tile.distances.chunks_mut(most * group))
        {
            match out.len().div_ceil(group).min(most) {
                1 => batch.measure::<S, 1>(simd, groups, out),
                2 => batch.measure::<S, 2>(simd, groups, out),
                3 => batch.measure::<S, 3>(simd, groups, out),
                _ => batch.measure::<S, 4>(simd, groups, out),
            }
        }
    }
    // Callers work on whole tiles, and may have left anything in the unused lanes.
    for distances in tile.distances.iter_mut().filter(|_| listed.len() < TILE) {
        let first = distances[0];
        distances[listed.len()..].fill(first);
    }
}

fn same_type<T: Sample, F: Real>(data: &[T]) -> Option<&[F]> {
    (TypeId::of::<T>() == TypeId::of::<F>()).then(|| bytemuck::cast_slice(data))
}

/// Converts the row that `values` begins with, and perhaps a little of what follows it.
#[inline(always)]
fn stage<F: Real, T: Sample>(values: &[T], out: &mut [F]) {
    out.iter_mut().zip(values).for_each(|(out, &value)| *out = F::of(value));
}

/// The rows of `values` at `starts`, whose distances go to the lanes from `lane` on.
struct Batch<'a, F> {
    values: &'a [F],
    starts: &'a [usize],
    bands: usize,
    lane: usize,
    /// The points' memory, the size of a sample, and where later rows start.
    bytes: &'a [u8],
    size: usize,
    coming: &'a [usize],
}

impl<F: Real> Batch<'_, F> {
    /// Writes the distances to `GROUPS` groups of centres.
    #[inline(always)]
    fn measure<S: Simd, const GROUPS: usize>(
        &self,
        simd: S,
        groups: &[F::Vector<S>],
        out: &mut [Lanes<F>],
    ) {
        let (bands, side, group) = (self.bands, Ruler::<S, F>::SIDE, Ruler::<S, F>::GROUP);
        let (steps, parts) = (bands / STEP, STEP / side);
        let (blocks, zero) =
            (bands.div_ceil(STEP) * parts, F::Vector::<S>::splat(simd, F::default()));
        let mut centers = [&[][..]; GROUPS];
        for (at, centers) in centers.iter_mut().enumerate() {
            *centers = &groups[at * blocks..][..steps * parts];
        }
        let fours = self.starts.as_chunks::<ROWS>().0.iter().zip(self.coming.as_chunks::<ROWS>().0);
        for ((starts, coming), lane) in fours.zip((self.lane..TILE).step_by(ROWS)) {
            let mut rows = [&[][..]; ROWS];
            for (row, &start) in rows.iter_mut().zip(starts) {
                *row = &self.values[start..start + bands];
            }
            // The loop below may stop short of the coming rows' last lines.
            for start in coming {
                crate::prefetch(self.bytes, (start + bands) * self.size - 1, 1);
                crate::prefetch(self.bytes, (start + bands - 16) * self.size, 1);
            }
            let mut sums = [[zero; ROWS]; GROUPS];
            for step in 0..steps {
                // Asking for a line at each step keeps memory busy all the while.
                crate::prefetch(
                    self.bytes,
                    (coming[step % ROWS] + (step & !3) * STEP) * self.size,
                    1,
                );
                for part in 0..parts {
                    for (at, row) in rows.iter().enumerate() {
                        let values = everywhere::<S, F>(
                            simd,
                            &row.as_chunks::<STEP>().0[..steps][step][part * side..],
                        );
                        for (sums, centers) in sums.iter_mut().zip(centers) {
                            let offset = values - centers[step * parts + part];
                            sums[at] = offset.mul_add(offset, sums[at]);
                        }
                    }
                }
            }
            for part in 0..blocks - steps * parts {
                let new = (0b1111_0000 >> (bands % STEP) >> (part * side)) & ((1 << side) - 1);
                let new = Mask::<S, F>::from_bitmask(simd, new * (0xffff / ((1 << side) - 1)));
                for (at, row) in rows.iter().enumerate() {
                    let values = everywhere::<S, F>(simd, &row[bands - STEP + part * side..]);
                    for (index, sums) in sums.iter_mut().enumerate() {
                        let offset = values - groups[index * blocks + steps * parts + part];
                        sums[at] = new.select(offset.mul_add(offset, sums[at]), sums[at]);
                    }
                }
            }
            // Each 128 bits end up with one centre's distance to as many rows as they have lanes.
            let mut totals = [[zero; 2]; GROUPS];
            for index in 0..GROUPS {
                let [a, b, c, d] = sums[index];
                let (first, second) =
                    (merged::<S, F>(simd, a, b, 1), merged::<S, F>(simd, c, d, 1));
                totals[index] = if parts == 1 {
                    [merged::<S, F>(simd, first, second, 2); 2]
                } else {
                    [first, second]
                };
            }
            for (center, out) in (0..GROUPS * group).zip(&mut *out) {
                for (out, total) in
                    out[lane..lane + ROWS].chunks_exact_mut(side).zip(&totals[center / group])
                {
                    out.copy_from_slice(&total.as_slice()[center % group * side..][..side]);
                }
            }
        }
    }
}

/// The first 128 bits of `values`, all along a vector.
#[inline(always)]
fn everywhere<S: Simd, F: Real>(simd: S, values: &[F]) -> F::Vector<S> {
    F::Vector::<S>::block_splat(Block::<S, F>::from_slice(simd, &values[..Block::<S, F>::LEN]))
}

/// The sums of lanes that are `apart`: that many of `first`, that many of `second`, and so on.
#[inline(always)]
fn merged<S: Simd, F: Real>(
    simd: S,
    first: F::Vector<S>,
    second: F::Vector<S>,
    apart: usize,
) -> F::Vector<S> {
    let is_first = Mask::<S, F>::from_bitmask(simd, if apart == 1 { 0x5555 } else { 0x3333 });
    let swap = <F::Vector<S> as SimdBase<S>>::ByteVector::from_fn(
        simd,
        #[inline(always)]
        |at| ((at % 16) ^ (apart * size_of::<F>())) as u8,
    );
    is_first.select(first, second) + is_first.select(second, first).swizzle_dyn_within_blocks(swap)
}
