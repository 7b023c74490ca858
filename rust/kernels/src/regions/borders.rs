//! Which regions of a label map touch, and along how much of a border.

use super::{for_each_difference, lines_per_job};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use hashbrown::HashMap;

/// Two labels, the lower first; the area of their border; and the field's integral over it.
pub type Border = ([i32; 2], [f64; 2]);

/// A value for each pixel, on a grid that may be coarser than the labels'.
pub struct Field<'a> {
    pub values: &'a [f32],
    pub grid: [usize; 3],
}

/// The borders, in the order of their labels. `areas` are those of a pixel's faces across each axis.
pub fn borders(
    labels: &[i32],
    grid: [usize; 3],
    areas: [f64; 3],
    field: &Field,
) -> Result<Vec<Border>> {
    let matches = |grid: [usize; 3], len: usize| len > 0 && grid.iter().product::<usize>() == len;
    let valid = matches(grid, labels.len()) && matches(field.grid, field.values.len());
    Error::unless(valid, "the labels and the field must match their grids")?;
    let [_, height, width] = grid;
    let coarse = |axis: usize, coordinate: usize| coordinate * field.grid[axis] / grid[axis];
    let columns: Vec<_> = (0..width).map(|column| coarse(2, column)).collect();
    let line_at = |line: usize| {
        let first = coarse(0, line / height) * field.grid[1] + coarse(1, line % height);
        let values = &field.values[first * field.grid[2]..];
        Line { labels: &labels[line * width..][..width], values, columns: &columns }
    };
    let jobs = parallel::ranges(0..labels.len() / width, lines_per_job(width));
    let parts = parallel::map(jobs, 4 * labels.len(), |lines| {
        let mut sums = Sums::default();
        for line in lines {
            let here = line_at(line);
            vectorized!(add_faces(&here, &here, 1, areas[2], &mut sums));
            if line % height > 0 {
                vectorized!(add_faces(&here, &line_at(line - 1), 0, areas[1], &mut sums));
            }
            if line >= height {
                vectorized!(add_faces(&here, &line_at(line - height), 0, areas[0], &mut sums));
            }
        }
        sums
    })?;
    let mut total = Sums::default();
    for (pair, sums) in parts.into_iter().flatten() {
        add(&mut total, pair, sums);
    }
    let labels_of = |pair: u64| [(pair >> 32) as i32, pair as i32];
    let mut borders: Vec<_> =
        total.into_iter().map(|(pair, sums)| (labels_of(pair), sums)).collect();
    parallel::sort(&mut borders, &|a: &Border, b: &Border| a.0.cmp(&b.0))?;
    Ok(borders)
}

type Sums = HashMap<u64, [f64; 2]>;

#[inline(always)]
fn add(sums: &mut Sums, pair: u64, [area, integral]: [f64; 2]) {
    let sums = sums.entry(pair).or_default();
    *sums = [sums[0] + area, sums[1] + integral];
}

struct Line<'a> {
    labels: &'a [i32],
    values: &'a [f32],
    /// Each column's in `values`.
    columns: &'a [usize],
}

/// Adds the faces between each pixel of `here` and the one `shift` columns on in `there`.
#[simd]
fn add_faces<S: Simd>(
    simd: S,
    here: &Line,
    there: &Line,
    shift: usize,
    area: f64,
    sums: &mut Sums,
) {
    let len = here.labels.len() - shift;
    for_each_difference(simd, &here.labels[..len], &there.labels[shift..], |column| {
        let (a, b) = (here.labels[column], there.labels[column + shift]);
        if a.min(b) >= 0 {
            let values =
                here.values[here.columns[column]] + there.values[here.columns[column + shift]];
            let pair = (a.min(b) as u64) << 32 | a.max(b) as u64;
            add(sums, pair, [area, 0.5 * area * f64::from(values)]);
        }
    });
}
