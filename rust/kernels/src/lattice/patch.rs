//! One job's part of the lattice, small enough to stay in the cache.

use super::{Lattice, Run};
use fearless_simd::prelude::*;
use std::ops::Range;

/// Vectors may reach this far past the last pixel.
const PADDING: usize = 64;

/// The halo: the pixels just before or after a patch, which are neighbours of its pixels.
pub struct Border {
    pub points: Range<usize>,
    /// Each row's values there, from before any job wrote over them.
    pub rows: Vec<Vec<f32>>,
}

impl Border {
    pub(super) fn new(lattice: &Lattice, positions: Range<usize>, field: &[f32]) -> Self {
        let points = lattice.points_on(positions);
        let rows = field.chunks_exact(lattice.len).map(|row| row[points.clone()].to_vec());
        Self { rows: rows.collect(), points }
    }
}

pub struct Patch<'a> {
    /// The pixels that this job updates.
    pub points: Range<usize>,
    pub borders: [Border; 2],
    steps: &'a [usize],
    reach: usize,
    /// The runs of the first border, of the patch itself and of the second border. Their `point`
    /// counts from the start of that part, and their `position` from the start of `window`.
    runs: [Vec<Run>; 3],
    /// One row's values on the padded grid, borders included.
    window: Vec<f32>,
}

impl<'a> Patch<'a> {
    pub(super) fn new(
        lattice: &'a Lattice,
        positions: Range<usize>,
        borders: [Border; 2],
        blank: f32,
    ) -> Self {
        let (reach, Range { start, end }) = (lattice.reach, positions);
        let runs = [start - reach..start, start..end, end..end + reach].map(|part| {
            let first = lattice.points_on(part.clone()).start;
            let local = |run: Run| Run {
                point: run.point - first,
                position: run.position + reach - start,
                ..run
            };
            lattice.runs_on(part).map(local).collect()
        });
        let (points, window) =
            (lattice.points_on(start..end), vec![blank; end - start + 2 * reach + PADDING]);
        Self { points, borders, steps: &lattice.steps, reach, runs, window }
    }

    #[inline(always)]
    fn load_window(&mut self, row: usize, inner: &[f32]) {
        let parts = [&self.borders[0].rows[row], inner, &self.borders[1].rows[row]];
        for (runs, values) in self.runs.iter().zip(parts) {
            for run in runs {
                self.window[run.position..][..run.len]
                    .copy_from_slice(&values[run.point..][..run.len]);
            }
        }
    }

    /// Replaces the patch's values of a row, `inner`, by the weighted sums of their neighbours.
    #[inline(always)]
    pub fn sums<S: Simd>(&mut self, simd: S, weights: &[f32], row: usize, inner: &mut [f32]) {
        self.load_window(row, inner);
        let width = S::f32s::LEN;
        for run in &self.runs[1] {
            let mut done = 0;
            while done < run.len {
                // Whatever is written past this run's end, the next one writes over.
                let (position, out) =
                    (run.position + done - self.reach, &mut inner[run.point + done..]);
                done += match (run.len - done).div_ceil(width) {
                    ..=2 => self.sum_at::<S, 2>(simd, weights, position, out),
                    3..=6 => self.sum_at::<S, 4>(simd, weights, position, out),
                    _ => self.sum_at::<S, 8>(simd, weights, position, out),
                };
            }
        }
    }

    /// Sums several vectors at once, to hide the latency of the additions.
    #[inline(always)]
    fn sum_at<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        weights: &[f32],
        position: usize,
        out: &mut [f32],
    ) -> usize {
        let width = S::f32s::LEN;
        let mut sums = [S::f32s::splat(simd, 0.0); VECTORS];
        for (&step, &weight) in self.steps.iter().zip(weights) {
            let values = &self.window[position + step..][..VECTORS * width];
            for (sum, values) in sums.iter_mut().zip(values.chunks_exact(width)) {
                *sum = S::f32s::from_slice(simd, values).mul_add(weight, *sum);
            }
        }
        if let Some(out) = out.get_mut(..VECTORS * width) {
            sums.iter()
                .zip(out.chunks_exact_mut(width))
                .for_each(|(sum, out)| sum.store_slice(out));
        } else {
            sums.into_iter().zip(out.chunks_mut(width)).for_each(|(sum, out)| store::<S>(sum, out));
        }
        VECTORS * width
    }

    /// As `sums`, for the median of each pixel and its neighbours. Blanks must be infinite, and
    /// `network` must sort that many values.
    #[inline(always)]
    pub fn medians<S: Simd>(
        &mut self,
        simd: S,
        network: &[(usize, usize)],
        row: usize,
        inner: &mut [f32],
    ) {
        self.load_window(row, inner);
        let (width, zero) = (S::f32s::LEN, S::f32s::splat(simd, 0.0));
        let mut sorted = vec![zero; self.steps.len() + 1];
        for run in &self.runs[1] {
            for done in (0..run.len).step_by(width) {
                let mut count = zero;
                for (value, step) in sorted.iter_mut().zip(self.steps.iter().chain([&self.reach])) {
                    *value = S::f32s::from_slice(
                        simd,
                        &self.window[run.position + done + step - self.reach..][..width],
                    );
                    count = value.simd_lt(f32::INFINITY).select(count + 1.0, count);
                }
                for &(low, high) in network {
                    let (a, b) = (sorted[low], sorted[high]);
                    (sorted[low], sorted[high]) = (a.min(b), a.max(b));
                }
                let (mut lower, mut upper) = (zero, zero);
                for (at, &value) in sorted[..=sorted.len() / 2].iter().enumerate() {
                    lower = count.simd_gt(2.0 * at as f32).select(value, lower);
                    upper = count.simd_ge(2.0 * at as f32).select(value, upper);
                }
                store::<S>(lower * 0.5 + upper * 0.5, &mut inner[run.point + done..]);
            }
        }
    }
}

/// Stores as much of the vector as there is room for.
#[inline(always)]
fn store<S: Simd>(vector: S::f32s, out: &mut [f32]) {
    // Not inlined, or the compiler merges both cases into one slow call of `memcpy`.
    #[cold]
    #[inline(never)]
    fn store_partial<S: Simd>(vector: S::f32s, out: &mut [f32]) {
        out.copy_from_slice(&vector.as_slice()[..out.len()]);
    }
    match out.get_mut(..S::f32s::LEN) {
        Some(out) => vector.store_slice(out),
        None => store_partial::<S>(vector, out),
    }
}
