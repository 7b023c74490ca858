//! The unmasked pixels of a grid and their neighbours.
//!
//! A field is rows of one value for each unmasked pixel, in order. To reach neighbours, a row is
//! copied to a flat grid that is padded after each line and plane. There each neighbour is at a
//! fixed offset, and the padding is treated like masked pixels.
//!
//! A `point` is an index among the unmasked pixels, and a `position` is one on the padded grid.

mod filters;
mod patch;
mod reconstruction;
mod specks;

pub use filters::{label_map, medians, sums};
pub(crate) use patch::Patch;
pub use reconstruction::close_by_reconstruction;
pub use specks::merge_specks;

use crate::{Error, Result, parallel};
use patch::Border;
use std::ops::Range;

/// The values of a field that one job keeps in the cache.
const VALUES_PER_PATCH: usize = 1 << 17;

/// Unmasked pixels that follow each other in a line.
#[derive(Clone, Copy)]
struct Run {
    /// The first one's index among the unmasked pixels.
    point: usize,
    /// Its index on the padded grid.
    position: usize,
    len: usize,
}

pub struct Lattice {
    grid: [usize; 3],
    /// The most pixels between a pixel and a neighbour, along each axis.
    radii: [usize; 3],
    /// The padded grid's stride along each axis.
    strides: [usize; 3],
    runs: Vec<Run>,
    pub(crate) len: usize,
    /// Each neighbour's offset on the padded grid, plus `reach` so that it is not negative.
    steps: Vec<usize>,
    /// The offset from a pixel to the farthest corner of its window.
    reach: usize,
}

impl Lattice {
    /// `offsets` lead from a pixel to its neighbours, along the axes of `grid`.
    pub fn new(grid: [usize; 3], mask: &[bool], offsets: &[[i16; 3]]) -> Result<Self> {
        let valid = !mask.is_empty() && grid.iter().product::<usize>() == mask.len();
        Error::unless(valid, "the mask must match the grid")?;
        let radius = |axis: usize| offsets.iter().map(|by| by[axis].unsigned_abs()).max();
        let radii = [0, 1, 2].map(|axis| usize::from(radius(axis).unwrap_or(0)));
        let strides = [(grid[1] + radii[1]) * (grid[2] + radii[2]), grid[2] + radii[2], 1];
        let reach = (0..3).map(|axis| radii[axis] * strides[axis]).sum();
        let mut lattice = Self { grid, radii, strides, runs: vec![], len: 0, steps: vec![], reach };
        lattice.steps = offsets.iter().map(|by| lattice.step(by.map(isize::from))).collect();
        let (mut runs, mut len) = (Vec::new(), 0);
        for (line, inside) in mask.chunks_exact(grid[2]).enumerate() {
            let start = lattice.start_of(line);
            let mut column = count_leading(inside, false);
            while column < inside.len() {
                let run = count_leading(&inside[column..], true);
                runs.push(Run { point: len, position: start + column, len: run });
                len += run;
                column += run + count_leading(&inside[column + run..], false);
            }
            if line % 1024 == 0 {
                parallel::check_interrupt()?;
            }
        }
        Error::unless(len > 0, "the mask holds no pixel")?;
        Ok(Self { runs, len, ..lattice })
    }

    fn step(&self, offset: [isize; 3]) -> usize {
        let terms = offset.iter().zip(self.strides).map(|(by, stride)| by * stride as isize);
        self.reach.wrapping_add_signed(terms.sum())
    }

    /// The steps to the adjacent pixels, along the axes whose radius is not zero.
    fn touching_steps(&self) -> Vec<usize> {
        let offsets = (0..27).map(|code| [code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1]);
        let is_near = |by: &[isize; 3]| (0..3).all(|axis| by[axis] == 0 || self.radii[axis] > 0);
        offsets.filter(|by| is_near(by) && *by != [0; 3]).map(|by| self.step(by)).collect()
    }

    /// The position at which a line of the grid starts.
    fn start_of(&self, line: usize) -> usize {
        self.reach + line / self.grid[1] * self.strides[0] + line % self.grid[1] * self.strides[1]
    }

    /// The length of the padded grid, up to the last pixel's last neighbour.
    pub fn padded_len(&self) -> usize {
        self.positions().end + self.reach
    }

    /// The positions from the first unmasked pixel to the last.
    fn positions(&self) -> Range<usize> {
        let last = self.runs[self.runs.len() - 1];
        self.runs[0].position..last.position + last.len
    }

    /// The runs, clipped to these positions.
    fn runs_on(&self, positions: Range<usize>) -> impl Iterator<Item = Run> + Clone {
        let Range { start, end } = positions;
        let first = self.runs.partition_point(|run| run.position + run.len <= start);
        self.runs[first..].iter().take_while(move |run| run.position < end).map(move |run| {
            let position = run.position.max(start);
            let len = end.min(run.position + run.len) - position;
            Run { point: run.point + position - run.position, position, len }
        })
    }

    /// The unmasked pixels at these positions.
    fn points_on(&self, positions: Range<usize>) -> Range<usize> {
        let [start, end] = [positions.start, positions.end].map(|position| {
            self.runs_on(position..usize::MAX).next().map_or(self.len, |run| run.point)
        });
        start..end
    }

    /// The number of rows in a field.
    pub(crate) fn rows_in<T>(&self, field: &[T]) -> Result<usize> {
        let valid = !field.is_empty() && field.len().is_multiple_of(self.len);
        Error::unless(valid, "a field needs rows of one value for each unmasked pixel")?;
        Ok(field.len() / self.len)
    }

    pub(crate) fn check_weights(&self, weights: &[f32]) -> Result<()> {
        let valid = weights.len() == self.steps.len() && weights.iter().all(|w| w.is_finite());
        Error::unless(valid, "each neighbour needs one finite weight")
    }

    /// Runs `work` on each patch, with its part of each row of `field` to update; the results keep
    /// their order. `blank` is the value of masked pixels and padding; `cost` is per pixel.
    pub(crate) fn sweep<Out: Send>(
        &self,
        field: &mut [f32],
        blank: f32,
        cost: usize,
        work: impl Fn(&mut Patch, &mut [&mut [f32]]) -> Out + Sync,
    ) -> Result<Vec<Out>> {
        // Small enough for the cache and for interrupts, but large compared with the borders.
        let size = (VALUES_PER_PATCH / self.rows_in(field)?)
            .min((1 << 22) / cost)
            .max(1024)
            .max(8 * self.reach);
        let mut patches = Vec::new();
        for Range { start, end } in parallel::ranges(self.positions(), size) {
            parallel::check_interrupt()?;
            if !self.points_on(start..end).is_empty() {
                let sides = [start - self.reach..start, end..end + self.reach];
                patches.push((start..end, sides.map(|side| Border::new(self, side, field))));
            }
        }
        let mut rows: Vec<_> = field.chunks_exact_mut(self.len).collect();
        let jobs = patches.into_iter().map(|(positions, borders)| {
            let len = self.points_on(positions.clone()).len();
            let row_parts = rows.iter_mut().filter_map(|row| row.split_off_mut(..len));
            (positions, borders, row_parts.collect::<Vec<_>>())
        });
        parallel::map(jobs, self.len * cost, |(positions, borders, mut row_parts)| {
            work(&mut Patch::new(self, positions, borders, blank), &mut row_parts)
        })
    }
}

/// How many values at the start equal `value`.
fn count_leading(values: &[bool], value: bool) -> usize {
    let whole = 16 * values.as_chunks::<16>().0.iter().take_while(|&&c| c == [value; 16]).count();
    whole + values[whole..].iter().take_while(|&&other| other == value).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_end_at_edges_and_masks() {
        let mask = [true, true, true, true, false, true];
        let lattice = Lattice::new([1, 2, 3], &mask, &[[0, 0, 1], [0, 1, 0]]).unwrap();
        let mut field = [1.0, 2.0, 3.0, 4.0, 5.0];
        sums(&lattice, &[1.0, 10.0], &mut field).unwrap();
        assert_eq!(field, [42.0, 3.0, 50.0, 0.0, 0.0]);
    }
}
