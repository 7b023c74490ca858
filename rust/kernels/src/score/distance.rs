//! An exact Euclidean distance transform, in the box that two sets of voxels occupy, and worked
//! out only where it is read.
//!
//! A sweep through the slices knows, for each column, the nearest site before and after. Within a
//! slice, a query looks outwards until nothing nearer can come, which is quick where the two sets
//! are close. Where they are not, a few rows try every way with vectors, and many take the lower
//! envelopes of Felzenszwalb and Huttenlocher (2012), so the time stays linear in the box.

use super::surface::{GRID_RULE, is_grid};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

type Voxel = [u32; 3];

/// The cells that looking outwards may visit, for each one that the envelopes would: about as dear.
const PATIENCE: usize = 6;
/// Up to this many queries in a row try all its columns sooner than an envelope is fitted.
const FEW_IN_A_ROW: usize = 24;
const MOST_JOBS: usize = 8;
const QUERIES_PER_JOB: usize = 1 << 13;

/// The distance from each of `queries` to the nearest of `sites`. Both are rising indices into a
/// map of this `shape`.
pub fn nearest_distances(
    queries: &[u32],
    sites: &[u32],
    shape: &[usize],
    spacing: &[f64],
) -> Result<Vec<f64>> {
    Error::unless(is_grid(shape), GRID_RULE)?;
    let is_spacing = spacing.iter().all(|side| (1e-100..1e100).contains(side));
    Error::unless(
        is_spacing && spacing.len() == shape.len(),
        "each axis needs a positive spacing",
    )?;
    let len: usize = shape.iter().product();
    for set in [queries, sites] {
        let is_inside = set.last().is_some_and(|&last| (last as usize) < len);
        Error::unless(is_inside && set.is_sorted(), "voxels must be rising indices into the map")?;
    }
    let [_, height, width] = as_volume(shape, 1).map(|side| side as u32);
    let voxel = |&at: &u32| [at / width / height, at / width % height, at % width];
    let mut sets = [queries, sites].map(|set| set.iter().map(voxel).collect::<Vec<_>>());
    let [_, height, width] = crop(&mut sets);
    let [queries, sites] = sets;
    let field = Field::new(sites, height, width, as_volume(spacing, 1.0));
    // Each job plays the sweep up to its own slices, so there are few, and none splits a slice.
    let slices: Vec<&[Voxel]> = queries.chunk_by(|a, b| a[0] == b[0]).collect();
    let jobs = queries.len().div_ceil(QUERIES_PER_JOB).min(MOST_JOBS);
    let jobs = slices.chunks(slices.len().div_ceil(jobs));
    let parts = parallel::map(jobs, 64 * queries.len(), |slices| field.sweep(slices))?;
    Ok(parts.concat())
}

/// A picture's rows are the slices of the sweep.
fn as_volume<T: Copy>(axes: &[T], unit: T) -> [T; 3] {
    match *axes {
        [depth, height, width] => [depth, height, width],
        [rows, columns] => [rows, unit, columns],
        _ => [axes[0], unit, unit],
    }
}

fn corners<'a>(voxels: impl Iterator<Item = &'a Voxel>) -> [Voxel; 2] {
    voxels.fold([[u32::MAX; 3], [0; 3]], |[low, high], voxel| {
        [[0, 1, 2].map(|a| low[a].min(voxel[a])), [0, 1, 2].map(|a| high[a].max(voxel[a]))]
    })
}

/// Moves the voxels to the corner of their box, and returns its sides.
fn crop(sets: &mut [Vec<Voxel>; 2]) -> [usize; 3] {
    let [low, high] = corners(sets.iter().flatten());
    for voxel in sets.iter_mut().flatten() {
        *voxel = std::array::from_fn(|axis| voxel[axis] - low[axis]);
    }
    std::array::from_fn(|axis| (high[axis] - low[axis]) as usize + 1)
}

struct Field {
    sites: Vec<Voxel>,
    /// For each site, the slice of the next in its column.
    next: Vec<f64>,
    /// For each column, the slice of its first site.
    first: Vec<f64>,
    width: usize,
    spacing: [f64; 3],
    /// The rows and the columns in which there are sites.
    used: [Range<usize>; 2],
}

impl Field {
    fn new(sites: Vec<Voxel>, height: usize, width: usize, spacing: [f64; 3]) -> Self {
        let (mut first, mut next) = (vec![f64::INFINITY; height * width], vec![0.0; sites.len()]);
        for (&[z, y, x], next) in sites.iter().zip(&mut next).rev() {
            *next = std::mem::replace(&mut first[y as usize * width + x as usize], z.into());
        }
        let [low, high] = corners(sites.iter());
        let used = [1, 2].map(|axis| low[axis] as usize..high[axis] as usize + 1);
        Self { sites, next, first, width, spacing, used }
    }

    fn sweep(&self, slices: &[&[Voxel]]) -> Vec<f64> {
        let mut around: Vec<_> = self.first.iter().map(|&z| [f64::NEG_INFINITY, z]).collect();
        let mut sites = self.sites.iter().zip(&self.next).peekable();
        let (mut squares, mut envelope) = (Vec::new(), Envelope::default());
        let mut was_far = false;
        for &queries in slices {
            let z = queries[0][0];
            while let Some((&[z, y, x], &next)) = sites.next_if(|(site, _)| site[0] <= z) {
                around[y as usize * self.width + x as usize] = [z.into(), next];
            }
            let slice = Slice { field: self, around: &around, z: z.into() };
            // After a slice that was too far, the next is unlikely to be near.
            let cells = self.used[0].len() * self.used[1].len();
            let mut budget = if was_far { cells / 2 } else { PATIENCE * cells };
            let before = squares.len();
            squares.extend(queries.iter().map_while(|query| slice.look_out(query, &mut budget)));
            let rest = &queries[squares.len() - before..];
            was_far = !rest.is_empty();
            if was_far {
                slice.transform(rest, &mut envelope, &mut squares);
            }
        }
        squares.into_iter().map(f64::sqrt).collect()
    }
}

struct Slice<'a> {
    field: &'a Field,
    /// For each column, the slices of the sites before and after this one.
    around: &'a [[f64; 2]],
    z: f64,
}

fn square(steps: usize, side: f64) -> f64 {
    (steps as f64 * side).powi(2)
}

fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

impl Slice<'_> {
    /// The squared distance along a column.
    fn along(&self, [before, after]: [f64; 2]) -> f64 {
        (lesser(self.z - before, after - self.z) * self.field.spacing[0]).powi(2)
    }

    /// The squared distance, unless finding it would overspend the `budget`.
    fn look_out(&self, &[_, y, x]: &Voxel, budget: &mut usize) -> Option<f64> {
        let (y, x, width) = (y as usize, x as usize, self.field.width);
        let ([_, down, across], height) = (self.field.spacing, self.around.len() / width);
        let mut best = self.along(self.around[y * width + x]);
        for dy in 0..=y.max(height - 1 - y) {
            let aside = square(dy, down);
            if aside >= best {
                break;
            }
            for row in [y.saturating_sub(dy), (y + dy).min(height - 1)] {
                let line = &self.around[row * width..][..width];
                let mut dx = 0;
                while dx <= x.max(width - 1 - x) && aside + square(dx, across) < best {
                    // Past an end, the end is met again from further off, which does no harm.
                    let ends = [x.saturating_sub(dx), (x + dx).min(width - 1)];
                    let [left, right] = ends.map(|at| self.along(line[at]));
                    best = lesser(best, lesser(left, right) + aside + square(dx, across));
                    dx += 1;
                }
                *budget = budget.checked_sub(2 * dx)?;
            }
        }
        Some(best)
    }

    /// Appends the squared distances of `queries`, whose rows must rise.
    fn transform(&self, queries: &[Voxel], envelope: &mut Envelope, squares: &mut Vec<f64>) {
        let (width, [_, down, across]) = (self.field.width, self.field.spacing);
        let rows: Vec<&[Voxel]> = queries.chunk_by(|a, b| a[1] == b[1]).collect();
        let [ys, xs] = self.field.used.clone();
        let mut lines = vec![0.0; rows.len() * xs.len()];
        if !vectorized!(try_all_rows(self, &rows, &mut lines)) {
            for (at, x) in xs.clone().enumerate() {
                envelope.fit(ys.clone().map(|y| (y, self.along(self.around[y * width + x]))), down);
                for (row, line) in rows.iter().zip(lines.chunks_exact_mut(xs.len())) {
                    line[at] = envelope.at(row[0][1], down);
                }
            }
        }
        for (row, line) in rows.iter().zip(lines.chunks_exact(xs.len())) {
            if row.len() <= FEW_IN_A_ROW {
                vectorized!(try_all(row, xs.start, line, across, squares));
                continue;
            }
            envelope.fit(xs.clone().zip(line.iter().copied()), across);
            squares.extend(row.iter().map(|query| envelope.at(query[2], across)));
        }
    }
}

/// Fills a line for each of `rows` with the least squared distance by way of each column, unless
/// there are so many that envelopes are quicker.
#[simd]
fn try_all_rows<S: Simd>(simd: S, slice: &Slice, rows: &[&[Voxel]], lines: &mut [f64]) -> bool {
    let (field, width, far) = (slice.field, S::f64s::LEN, S::f64s::splat(simd, f64::INFINITY));
    if rows.len() > 40 * width {
        return false;
    }
    let ([ys, xs], mut strip) = (&field.used, Vec::new());
    for columns in parallel::ranges(xs.clone(), 4 * width) {
        strip.clear();
        for y in ys.clone() {
            let (mut heights, mut least) = ([far; 4], far);
            let around = &slice.around[y * field.width..][columns.clone()];
            for (heights, around) in heights.iter_mut().zip(around.chunks(width)) {
                heights
                    .as_mut_slice()
                    .iter_mut()
                    .zip(around)
                    .for_each(|(out, &ends)| *out = slice.along(ends));
                least = least.min(*heights);
            }
            if least.is_finite().any_true() {
                strip.push((y as f64, heights));
            }
        }
        for (row, line) in rows.iter().zip(lines.chunks_exact_mut(xs.len())) {
            let mut best = [far; 4];
            for (y, heights) in &strip {
                let aside = S::f64s::splat(simd, (y - f64::from(row[0][1])) * field.spacing[1]);
                for (best, &heights) in best.iter_mut().zip(heights) {
                    *best = best.min(aside.mul_add(aside, heights));
                }
            }
            let line = &mut line[columns.start - xs.start..columns.end - xs.start];
            for (out, best) in line.chunks_mut(width).zip(best) {
                out.copy_from_slice(&best.as_slice()[..out.len()]);
            }
        }
    }
    true
}

/// Appends each query's least squared distance by way of `heights`, which begin at column `first`.
#[simd]
fn try_all<S: Simd>(
    simd: S,
    queries: &[Voxel],
    first: usize,
    heights: &[f64],
    side: f64,
    squares: &mut Vec<f64>,
) {
    let (width, lanes) = (S::f64s::LEN, S::f64s::from_fn(simd, |lane| lane as f64));
    for query in queries {
        let (mut offset, mut best) =
            (first as f64 - f64::from(query[2]), S::f64s::splat(simd, f64::INFINITY));
        for heights in heights.chunks_exact(width) {
            let apart = (lanes + offset) * side;
            best = best.min(S::f64s::from_slice(simd, heights) + apart * apart);
            offset += width as f64;
        }
        let mut best = best.reduce_min();
        for height in heights.chunks_exact(width).remainder() {
            (best, offset) = (lesser(best, height + (offset * side).powi(2)), offset + 1.0);
        }
        squares.push(best);
    }
}

#[derive(Clone, Copy)]
struct Parabola {
    place: f64,
    height: f64,
    /// From where on it is the lowest.
    start: f64,
}

#[derive(Default)]
struct Envelope {
    parabolas: Vec<Parabola>,
    cursor: usize,
}

impl Envelope {
    fn fit(&mut self, heights: impl Iterator<Item = (usize, f64)>, side: f64) {
        self.parabolas.clear();
        self.cursor = 0;
        for (place, height) in heights.filter(|(_, height)| height.is_finite()) {
            let (place, mut start) = (place as f64, f64::NEG_INFINITY);
            while let Some(last) = self.parabolas.last() {
                let lean = (height - last.height) / (side * side * (place - last.place));
                start = (lean + place + last.place) / 2.0;
                if start > last.start {
                    break;
                }
                self.parabolas.pop();
            }
            self.parabolas.push(Parabola { place, height, start });
        }
    }

    /// Places must rise from call to call.
    fn at(&mut self, place: u32, side: f64) -> f64 {
        let place = f64::from(place);
        while self.parabolas.get(self.cursor + 1).is_some_and(|next| next.start < place) {
            self.cursor += 1;
        }
        let lowest = self.parabolas.get(self.cursor);
        lowest.map_or(f64::INFINITY, |own| own.height + ((place - own.place) * side).powi(2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_axis_has_its_own_spacing() {
        let found = nearest_distances(&[0, 7], &[7], &[2, 2, 2], &[2.0, 3.0, 6.0]).unwrap();
        assert_eq!(found, [7.0, 0.0]);
    }
}
