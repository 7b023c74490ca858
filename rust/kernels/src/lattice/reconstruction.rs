//! Morphological reconstruction, by Vincent's two scans and a queue.
//!
//! Blanks are NaN here: neither higher nor lower than any level, also once levels are negated.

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
/// `room` is for the work: twice `lattice.extent()` for each row that may be closed at a time.
pub fn close_by_reconstruction<F: Level>(
    lattice: &Lattice,
    field: &mut [F],
    room: &mut [F],
) -> Result<()> {
    let (rows, rooms) = (lattice.rows_in(field)?, room.chunks_exact_mut(2 * lattice.extent()));
    Error::unless(rooms.len() > 0, "a closing needs room for two grids")?;
    let work = Reconstruction { lattice, paths: lattice.touching(), stopped: false.into() };
    let cost = field.len() * work.paths.len();
    let jobs = field.chunks_mut(lattice.len * rows.div_ceil(rooms.len())).zip(rooms);
    let done = parallel::map(jobs, cost, |(rows, room)| {
        room.fill(f32::NAN.into());
        rows.chunks_exact_mut(lattice.len).try_for_each(|row| vectorized!(close(&work, row, room)))
    })?;
    done.into_iter().collect()
}

#[simd]
fn close<S: Simd, F: Level>(
    _: S,
    work: &Reconstruction,
    row: &mut [F],
    room: &mut [F],
) -> Result<()> {
    let (runs, (ceiling, levels)) = (&work.lattice.runs, room.split_at_mut(room.len() / 2));
    // A closing is the opening of the negative.
    for _ in 0..2 {
        for run in runs {
            ceiling[run.place..][..run.len].copy_from_slice(&row[run.point..][..run.len]);
        }
        work.erode(ceiling, levels)?;
        work.spread(ceiling, levels)?;
        for run in runs {
            let pairs = row[run.point..][..run.len].iter_mut().zip(&levels[run.place..]);
            pairs.for_each(|(value, &level)| *value = -level);
        }
    }
    Ok(())
}

#[inline(always)]
fn higher<F: Level>(level: F, or_blank: F) -> F {
    if or_blank > level { or_blank } else { level }
}

#[inline(always)]
fn lower<F: Level>(level: F, or_blank: F) -> F {
    if or_blank < level { or_blank } else { level }
}

struct Reconstruction<'a> {
    lattice: &'a Lattice,
    /// The steps along which levels spread.
    paths: Vec<usize>,
    /// A row is too long a job to finish first, and only one thread hears of an interrupt.
    stopped: AtomicBool,
}

impl Reconstruction<'_> {
    /// Lets the caller stop after every so many runs or pixels.
    #[inline(always)]
    fn pause(&self, count: usize) -> Result<()> {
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
            self.pause(count)?;
            let eroded = &mut eroded[run.place..][..run.len];
            eroded.copy_from_slice(&image[run.place..][..run.len]);
            for step in &self.lattice.steps {
                for (least, &near) in
                    eroded.iter_mut().zip(&image[run.place + step - self.lattice.reach..])
                {
                    *least = lower(*least, near);
                }
            }
        }
        Ok(())
    }

    /// Raises `levels` to the most that they can spread to beneath `ceiling`.
    #[inline(always)]
    fn spread<F: Level>(&self, ceiling: &[F], levels: &mut [F]) -> Result<()> {
        let (Lattice { runs, reach, .. }, never) = (self.lattice, F::from(f32::INFINITY));
        let (mut line, mut seeds) = (Vec::new(), Vec::new());
        for (count, &run) in runs.iter().enumerate() {
            self.pause(count)?;
            self.scan::<F, true>(run, ceiling, levels, &mut line);
        }
        for (count, &run) in runs.iter().rev().enumerate() {
            self.pause(count)?;
            self.scan::<F, false>(run, ceiling, levels, &mut line);
            // Only a pixel that can still raise a neighbour which this scan has passed goes on.
            line.fill(never);
            for near in
                self.paths.iter().filter(|&step| step > reach).map(|step| run.place + step - reach)
            {
                for ((least, &level), &top) in
                    line.iter_mut().zip(&levels[near..]).zip(&ceiling[near..])
                {
                    *least = lower(*least, if level < top { level } else { never });
                }
            }
            let places = (run.place..).zip(&line);
            seeds.extend(places.filter(|&(at, &least)| least < levels[at]).map(|(at, _)| at));
        }
        // A few neighbouring seeds at a time, so that the queue's pixels stay in the cache.
        let (mut count, mut queue) = (0, VecDeque::<usize>::new());
        for seeds in seeds.chunks(1 << 14) {
            queue.extend(seeds);
            while let Some(at) = queue.pop_front() {
                count += 1;
                self.pause(count)?;
                let level = levels[at];
                for near in self.paths.iter().map(|step| at + step - reach) {
                    let raised = lower(level, ceiling[near]);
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
        ceiling: &[F],
        levels: &mut [F],
        line: &mut Vec<F>,
    ) {
        let (reach, places) = (self.lattice.reach, run.place..run.place + run.len);
        line.clear();
        line.extend_from_slice(&levels[places.clone()]);
        for step in self.paths.iter().filter(|&&step| (step < reach) == FORWARD) {
            for (most, &near) in line.iter_mut().zip(&levels[run.place + step - reach..]) {
                *most = higher(*most, near);
            }
        }
        let is_linked = self.paths.contains(&(reach + 1));
        let mut carried = F::from(f32::NEG_INFINITY);
        let raise = |((level, &top), &most): ((&mut F, &F), &F)| {
            carried = lower(if is_linked { higher(carried, most) } else { most }, top);
            *level = carried;
        };
        let pixels = levels[places.clone()].iter_mut().zip(&ceiling[places]).zip(&*line);
        if FORWARD { pixels.for_each(raise) } else { pixels.rev().for_each(raise) }
    }
}
