//! Morphological reconstruction, by Vincent's two scans and a queue.
//!
//! Masked pixels and margins are NaN, which compares false with every level, even after negation.

use super::{Lattice, Run};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::collections::VecDeque;
use std::ops::Neg;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// `f32` or `f64`.
pub trait Level: Copy + PartialOrd + Neg<Output = Self> + From<f32> + Send + Sync {}
impl<F: Copy + PartialOrd + Neg<Output = Self> + From<f32> + Send + Sync> Level for F {}

/// Opens and then closes each row by reconstruction, in place. That levels the peaks and pits that
/// a pixel and its neighbours do not fit into, and moves no edge.
///
/// `scratch` holds twice `lattice.extent()` values for each row that is processed in parallel.
pub fn close_by_reconstruction<F: Level>(
    lattice: &Lattice,
    field: &mut [F],
    scratch: &mut [F],
) -> Result<()> {
    let (rows, buffers) =
        (lattice.rows_in(field)?, scratch.chunks_exact_mut(2 * lattice.padded_len()));
    Error::unless(buffers.len() > 0, "a closing needs room for two grids")?;
    let work =
        Reconstruction { lattice, touching_steps: lattice.touching_steps(), stopped: false.into() };
    let cost = field.len() * work.touching_steps.len();
    let jobs = field.chunks_mut(lattice.len * rows.div_ceil(buffers.len())).zip(buffers);
    let done = parallel::map(jobs, cost, |(rows, scratch)| {
        scratch.fill(f32::NAN.into());
        rows.chunks_exact_mut(lattice.len)
            .try_for_each(|row| vectorized!(close(&work, row, scratch)))
    })?;
    done.into_iter().collect()
}

#[simd]
fn close<S: Simd, F: Level>(
    _: S,
    work: &Reconstruction,
    row: &mut [F],
    scratch: &mut [F],
) -> Result<()> {
    let (runs, (mask_image, levels)) =
        (&work.lattice.runs, scratch.split_at_mut(scratch.len() / 2));
    // A closing is the opening of the negative.
    for _ in 0..2 {
        for run in runs {
            mask_image[run.position..][..run.len].copy_from_slice(&row[run.point..][..run.len]);
        }
        work.erode(mask_image, levels)?;
        work.reconstruct(mask_image, levels)?;
        for run in runs {
            let pairs = row[run.point..][..run.len].iter_mut().zip(&levels[run.position..]);
            pairs.for_each(|(value, &level)| *value = -level);
        }
    }
    Ok(())
}

#[inline(always)]
fn max<F: Level>(level: F, other_or_nan: F) -> F {
    if other_or_nan > level { other_or_nan } else { level }
}

#[inline(always)]
fn min<F: Level>(level: F, other_or_nan: F) -> F {
    if other_or_nan < level { other_or_nan } else { level }
}

struct Reconstruction<'a> {
    lattice: &'a Lattice,
    /// The steps to the adjacent pixels, along which levels propagate.
    touching_steps: Vec<usize>,
    /// Passes an interrupt on to the other threads, as a row takes too long to finish first.
    stopped: AtomicBool,
}

impl Reconstruction<'_> {
    /// Checks for an interrupt at every 256th `count`.
    #[inline(always)]
    fn check_interrupt_at(&self, count: usize) -> Result<()> {
        if count.is_multiple_of(256)
            && (self.stopped.load(Relaxed) || parallel::check_interrupt().is_err())
        {
            self.stopped.store(true, Relaxed);
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    #[inline(always)]
    fn erode<F: Level>(&self, image: &[F], eroded: &mut [F]) -> Result<()> {
        for (count, run) in self.lattice.runs.iter().enumerate() {
            self.check_interrupt_at(count)?;
            let eroded = &mut eroded[run.position..][..run.len];
            eroded.copy_from_slice(&image[run.position..][..run.len]);
            for step in &self.lattice.steps {
                for (lowest, &near) in
                    eroded.iter_mut().zip(&image[run.position + step - self.lattice.reach..])
                {
                    *lowest = min(*lowest, near);
                }
            }
        }
        Ok(())
    }

    /// Reconstruction by dilation of the marker `levels` under `mask_image`.
    #[inline(always)]
    fn reconstruct<F: Level>(&self, mask_image: &[F], levels: &mut [F]) -> Result<()> {
        let (Lattice { runs, reach, .. }, infinity) = (self.lattice, F::from(f32::INFINITY));
        let (mut line, mut seeds) = (Vec::new(), Vec::new());
        for (count, &run) in runs.iter().enumerate() {
            self.check_interrupt_at(count)?;
            self.scan::<F, true>(run, mask_image, levels, &mut line);
        }
        for (count, &run) in runs.iter().rev().enumerate() {
            self.check_interrupt_at(count)?;
            self.scan::<F, false>(run, mask_image, levels, &mut line);
            // Queue only the pixels that can still raise a neighbour which this scan has passed.
            line.fill(infinity);
            for near in self
                .touching_steps
                .iter()
                .filter(|&step| step > reach)
                .map(|step| run.position + step - reach)
            {
                for ((lowest, &level), &top) in
                    line.iter_mut().zip(&levels[near..]).zip(&mask_image[near..])
                {
                    *lowest = min(*lowest, if level < top { level } else { infinity });
                }
            }
            let positions = (run.position..).zip(&line);
            seeds.extend(positions.filter(|&(at, &lowest)| lowest < levels[at]).map(|(at, _)| at));
        }
        // A few neighbouring seeds at a time, so that the queue's pixels stay in the cache.
        let (mut count, mut queue) = (0, VecDeque::<usize>::new());
        for seeds in seeds.chunks(1 << 14) {
            queue.extend(seeds);
            while let Some(at) = queue.pop_front() {
                count += 1;
                self.check_interrupt_at(count)?;
                let level = levels[at];
                for near in self.touching_steps.iter().map(|step| at + step - reach) {
                    let raised = min(level, mask_image[near]);
                    if levels[near] < raised {
                        levels[near] = raised;
                        queue.push_back(near);
                    }
                }
            }
        }
        Ok(())
    }

    /// Raises each pixel of a run to the neighbours that come before it in the scan.
    #[inline(always)]
    fn scan<F: Level, const FORWARD: bool>(
        &self,
        run: Run,
        mask_image: &[F],
        levels: &mut [F],
        line: &mut Vec<F>,
    ) {
        let (reach, positions) = (self.lattice.reach, run.position..run.position + run.len);
        line.clear();
        line.extend_from_slice(&levels[positions.clone()]);
        for step in self.touching_steps.iter().filter(|&&step| (step < reach) == FORWARD) {
            for (highest, &near) in line.iter_mut().zip(&levels[run.position + step - reach..]) {
                *highest = max(*highest, near);
            }
        }
        let is_linked = self.touching_steps.contains(&(reach + 1));
        let mut carried = F::from(f32::NEG_INFINITY);
        let raise = |((level, &top), &highest): ((&mut F, &F), &F)| {
            carried = min(if is_linked { max(carried, highest) } else { highest }, top);
            *level = carried;
        };
        let pixels = levels[positions.clone()].iter_mut().zip(&mask_image[positions]).zip(&*line);
        if FORWARD { pixels.for_each(raise) } else { pixels.rev().for_each(raise) }
    }
}
