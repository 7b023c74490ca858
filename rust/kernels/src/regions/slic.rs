//! Simple linear iterative clustering (Achanta and others, 2012).
//!
//! The centres are fitted to a regular sample of the pixels. Only the last assignment reads them
//! all, and it keeps runs of one label instead of a map.

use super::connect::{Runs, connect};
use super::{LANES, Lines, MASKED, lines_per_job};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::{f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;

pub struct Slic {
    pub grid: [usize; 3],
    /// Along each axis, the boxes that each start one centre.
    pub cells: [usize; 3],
    /// Along each axis, the pixels from one sample to the next.
    pub strides: [usize; 3],
    /// Along each axis, what a pixel's side counts for, in typical deviations of a cell's values.
    pub sides: [f32; 3],
    pub iterations: usize,
    /// A piece of fewer pixels joins a neighbour.
    pub min_size: u32,
}

/// Writes each pixel's superpixel, numbered from 0 in the order of their first pixels.
pub fn slic(image: &dyn Lines, mask: Option<&[bool]>, plan: &Slic, out: &mut [i32]) -> Result<()> {
    let pixels: usize = plan.grid.iter().product();
    let is_within = |counts: [usize; 3]| (0..3).all(|a| (1..=plan.grid[a]).contains(&counts[a]));
    let sizes = [image.pixels(), out.len(), mask.map_or(pixels, <[bool]>::len)];
    Error::unless(sizes == [pixels; 3] && image.bands() > 0, "the arrays must match the grid")?;
    Error::unless(is_within(plan.cells) && is_within(plan.strides), "cells must fit the grid")?;
    Error::unless(pixels < 1 << 30, "superpixels take fewer than 2^30 pixels; crop the image")?;

    let mut sample = Sample::read(image, mask, plan)?;
    let mut centers = Centers::of_cells(&mut sample, plan);
    for _ in 0..plan.iterations {
        sample.assign(&centers)?;
        centers.move_to_means(&sample);
    }
    drop(sample);

    let (width, bands) = (plan.grid[2], image.bands());
    let jobs = parallel::ranges(0..pixels / width, lines_per_job(width * bands.div_ceil(4)));
    let columns = Columns::new(plan, 1);
    let parts = parallel::map(jobs, 8 * pixels * bands, |lines| {
        let (mut runs, mut line) = (Runs::default(), Line::new(&columns));
        let mut values = vec![0.0; bands * columns.padded()];
        for index in lines {
            image.read(index * width, 1, width, &mut values);
            let place = [index / plan.grid[1], index % plan.grid[1]];
            // A pixel that no centre reaches stays with the others of its cell.
            let first_cell = (centers.len() + plan.first_cell(place)) as i32;
            line.labels.iter_mut().zip(&columns.cells).for_each(|(l, cell)| *l = first_cell + cell);
            vectorized!(assign_line(&centers, &columns, place, &values, &mut line));
            if let Some(mask) = mask {
                for (label, &has_data) in
                    line.labels.iter_mut().zip(&mask[index * width..][..width])
                {
                    *label = if has_data { *label } else { MASKED };
                }
            }
            runs.push_line(&line.labels[..width]);
        }
        runs
    })?;
    let unlikeness = |a: i32, b: i32| centers.squared_difference(a as usize, b as usize);
    connect(Runs::join(parts), plan.grid, plan.min_size, &unlikeness, out)
}

impl Slic {
    fn cell(&self, axis: usize, coordinate: usize) -> usize {
        coordinate * self.cells[axis] / self.grid[axis]
    }

    /// The cell in which the line at this plane and row starts.
    fn first_cell(&self, [plane, row]: [usize; 2]) -> usize {
        (self.cell(0, plane) * self.cells[1] + self.cell(1, row)) * self.cells[2]
    }

    /// How far a centre looks along an axis, in pixels: a cell's side.
    fn reach(&self, axis: usize) -> f32 {
        self.grid[axis] as f32 / self.cells[axis] as f32
    }

    fn coordinates(&self, axis: usize, stride: usize) -> impl Iterator<Item = usize> + Clone {
        (stride / 2..self.grid[axis]).step_by(stride)
    }
}

/// The columns that are read of each line.
struct Columns {
    stride: usize,
    /// Their coordinates, padded to whole vectors.
    places: Vec<f32>,
    cells: Vec<i32>,
}

impl Columns {
    fn new(plan: &Slic, stride: usize) -> Self {
        let columns = plan.coordinates(2, stride);
        let mut places: Vec<_> = columns.clone().map(|column| column as f32).collect();
        places.resize(places.len().next_multiple_of(LANES), f32::MAX);
        Self { stride, places, cells: columns.map(|column| plan.cell(2, column) as i32).collect() }
    }

    fn len(&self) -> usize {
        self.cells.len()
    }

    fn padded(&self) -> usize {
        self.places.len()
    }
}

/// For each column, the nearest centre so far and its squared distance.
struct Line {
    labels: Vec<i32>,
    distances: Vec<f32>,
}

impl Line {
    fn new(columns: &Columns) -> Self {
        Self { labels: vec![0; columns.padded()], distances: vec![0.0; columns.padded()] }
    }
}

/// The pixels to which the centres are fitted.
struct Sample {
    bands: usize,
    columns: Columns,
    /// Each line's plane and row.
    places: Vec<[usize; 2]>,
    /// Lines x bands x padded columns.
    values: Vec<f32>,
    /// Lines x columns. At first they are the cells.
    labels: Vec<i32>,
}

impl Sample {
    fn read(image: &dyn Lines, mask: Option<&[bool]>, plan: &Slic) -> Result<Self> {
        let (bands, columns) = (image.bands(), Columns::new(plan, plan.strides[2]));
        let rows = |plane| plan.coordinates(1, plan.strides[1]).map(move |row| [plane, row]);
        let places: Vec<_> = plan.coordinates(0, plan.strides[0]).flat_map(rows).collect();
        let mut values = vec![0.0; places.len() * bands * columns.padded()];
        let mut labels = vec![0; places.len() * columns.len()];
        let cost = 8 * values.len();
        let lines =
            values.chunks_mut(bands * columns.padded()).zip(labels.chunks_mut(columns.len()));
        parallel::map(lines.zip(&places), cost, |((values, labels), &place)| {
            let first = (place[0] * plan.grid[1] + place[1]) * plan.grid[2] + columns.stride / 2;
            image.read(first, columns.stride, columns.len(), values);
            let first_cell = plan.first_cell(place) as i32;
            for (at, (label, cell)) in labels.iter_mut().zip(&columns.cells).enumerate() {
                let has_data = mask.is_none_or(|mask| mask[first + at * columns.stride]);
                *label = if has_data { first_cell + cell } else { MASKED };
            }
        })?;
        Ok(Self { bands, columns, places, values, labels })
    }

    fn assign(&mut self, centers: &Centers) -> Result<()> {
        let (columns, line_len) = (&self.columns, self.bands * self.columns.padded());
        let step = lines_per_job(8 * columns.len());
        let jobs = self.labels.chunks_mut(step * columns.len()).enumerate();
        parallel::map(jobs, 8 * self.values.len(), |(job, labels)| {
            let mut line = Line::new(columns);
            for (index, labels) in (job * step..).zip(labels.chunks_mut(columns.len())) {
                let values = &self.values[index * line_len..][..line_len];
                line.labels[..labels.len()].copy_from_slice(labels);
                vectorized!(assign_line(centers, columns, self.places[index], values, &mut line));
                for (label, &nearest) in labels.iter_mut().zip(&line.labels) {
                    *label = if *label == MASKED { MASKED } else { nearest };
                }
            }
        })?;
        Ok(())
    }

    /// Calls `visit` with the label, the place and the values of each unmasked pixel.
    /// A band's value is the first of its chunk of `padded` values.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, [f32; 3], &[f32])) {
        let values = self.values.chunks_exact(self.bands * self.columns.padded());
        let lines = self.labels.chunks_exact(self.columns.len()).zip(values).zip(&self.places);
        for ((labels, values), &[plane, row]) in lines {
            for (at, (&label, &column)) in labels.iter().zip(&self.columns.places).enumerate() {
                if label != MASKED {
                    visit(label as usize, [plane as f32, row as f32, column], &values[at..]);
                }
            }
        }
    }
}

struct Centers<'a> {
    plan: &'a Slic,
    bands: usize,
    places: Vec<[f32; 3]>,
    values: Vec<f32>,
    /// What a squared step along each axis adds to a squared distance.
    weights: [f32; 3],
    /// The centres in each line of cells.
    by_line: Vec<Vec<u32>>,
}

impl<'a> Centers<'a> {
    /// One at the mean of each cell that has samples. The sample's labels become the centres'.
    fn of_cells(sample: &mut Sample, plan: &'a Slic) -> Self {
        let (mut numbers, mut count) = (vec![MASKED; plan.cells.iter().product()], 0);
        for label in sample.labels.iter_mut().filter(|label| **label != MASKED) {
            let number = &mut numbers[*label as usize];
            if *number == MASKED {
                (*number, count) = (count as i32, count + 1);
            }
            *label = *number;
        }
        let mut centers = Self {
            plan,
            bands: sample.bands,
            places: vec![[0.0; 3]; count],
            values: vec![0.0; count * sample.bands],
            weights: [0.0; 3],
            by_line: vec![vec![]; plan.cells[0] * plan.cells[1]],
        };
        centers.move_to_means(sample);
        let deviation = centers.typical_deviation(sample);
        centers.weights = plan.sides.map(|side| (side * deviation).powi(2));
        centers
    }

    fn len(&self) -> usize {
        self.places.len()
    }

    #[inline(always)]
    fn values_of(&self, center: usize) -> &[f32] {
        &self.values[center * self.bands..][..self.bands]
    }

    fn squared_difference(&self, a: usize, b: usize) -> f32 {
        if a.max(b) >= self.len() {
            return f32::MAX;
        }
        self.values_of(a).iter().zip(self.values_of(b)).map(|(a, b)| (a - b) * (a - b)).sum()
    }

    /// A centre without pixels stays where it is.
    fn move_to_means(&mut self, sample: &Sample) {
        let (bands, padded) = (self.bands, sample.columns.padded());
        let mut places = vec![[0.0f64; 4]; self.len()];
        let mut values = vec![0.0f64; self.values.len()];
        sample.for_each(|label, [plane, row, column], pixel| {
            let terms = [plane, row, column, 1.0].map(f64::from);
            places[label].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            for (band, sum) in values[label * bands..][..bands].iter_mut().enumerate() {
                *sum += f64::from(pixel[band * padded]);
            }
        });
        self.by_line.iter_mut().for_each(Vec::clear);
        for (center, &[plane, row, column, size]) in places.iter().enumerate() {
            if size > 0.0 {
                self.places[center] = [plane, row, column].map(|sum| (sum / size) as f32);
                let means = &mut self.values[center * bands..][..bands];
                for (mean, sum) in means.iter_mut().zip(&values[center * bands..]) {
                    *mean = (sum / size) as f32;
                }
            }
            let [plane, row, _] = self.places[center].map(|place| place as usize);
            let line = self.plan.first_cell([plane, row]) / self.plan.cells[2];
            self.by_line[line].push(center as u32);
        }
    }

    /// The mean deviation of the cells that have any, less the top twentieth, which may hold outliers.
    fn typical_deviation(&self, sample: &Sample) -> f32 {
        let mut sums = vec![[0.0f32; 2]; self.len()];
        sample.for_each(|label, _, pixel| {
            let values = pixel.iter().step_by(sample.columns.padded());
            let differences = values.zip(self.values_of(label)).map(|(a, b)| a - b);
            sums[label][0] += differences.map(|difference| difference * difference).sum::<f32>();
            sums[label][1] += 1.0;
        });
        let mut deviations: Vec<_> = sums
            .iter()
            .map(|[squares, size]| (squares / size).sqrt())
            .filter(|&d| d > 0.0)
            .collect();
        deviations.sort_unstable_by(f32::total_cmp);
        let kept = &deviations[..deviations.len() - deviations.len() / 20];
        // Without any, place need only decide between equal values.
        (kept.iter().sum::<f32>() / kept.len().max(1) as f32).max(1e-9)
    }
}

/// Gives each column the nearest of the centres that reach it. The others keep their labels.
#[simd]
fn assign_line<S: Simd>(
    simd: S,
    centers: &Centers,
    columns: &Columns,
    place: [usize; 2],
    values: &[f32],
    line: &mut Line,
) {
    let plan = centers.plan;
    let reach = [0, 1, 2].map(|axis| plan.reach(axis));
    let near = |axis: usize| {
        let cell = plan.cell(axis, place[axis]);
        cell.saturating_sub(1)..plan.cells[axis].min(cell + 2)
    };
    line.distances.fill(f32::INFINITY);
    let far = f32x8::splat(simd, f32::INFINITY);
    let (values, places) = (values.as_chunks::<LANES>().0, columns.places.as_chunks::<LANES>().0);
    let distances = &mut line.distances.as_chunks_mut::<LANES>().0[..places.len()];
    let labels = &mut line.labels.as_chunks_mut::<LANES>().0[..places.len()];
    let (start, vectors_per_pixel) = (places[0][0], 1.0 / (columns.stride * LANES) as f32);
    for plane in near(0) {
        for row in near(1) {
            for &center in &centers.by_line[plane * plan.cells[1] + row] {
                let [z, y, x] = centers.places[center as usize];
                let (dz, dy) = (z - place[0] as f32, y - place[1] as f32);
                if dz.abs() > reach[0] || dy.abs() > reach[1] {
                    continue;
                }
                let across = centers.weights[0] * dz * dz + centers.weights[1] * dy * dy;
                let first = ((x - reach[2] - start) * vectors_per_pixel) as u32 as usize;
                let last = ((x + reach[2] - start + 0.5) * vectors_per_pixel) as u32 as usize;
                let (means, label) =
                    (centers.values_of(center as usize), i32x8::splat(simd, center as i32));
                for vector in first..places.len().min(last + 1) {
                    let dx = f32x8::load_array(simd, places[vector]) - x;
                    let mut distance = dx * dx * centers.weights[2] + across;
                    let square = |band: usize| {
                        let pixels = f32x8::load_array(simd, values[band * places.len() + vector]);
                        (pixels - means[band]) * (pixels - means[band])
                    };
                    if means.len() == 3 {
                        distance = distance + square(0) + square(1) + square(2);
                    } else {
                        for band in 0..means.len() {
                            distance += square(band);
                        }
                    }
                    let distance = dx.abs().simd_le(reach[2]).select(distance, far);
                    let best = f32x8::load_array(simd, distances[vector]);
                    let old = i32x8::load_array(simd, labels[vector]);
                    // A `select` of the distance would become a masked store, which is slow.
                    distance.min(best).store_array(&mut distances[vector]);
                    distance.simd_lt(best).select(label, old).store_array(&mut labels[vector]);
                }
            }
        }
    }
}
