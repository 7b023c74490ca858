//! Linear filters, derivatives, and the stack of their results.

use crate::arrays::{In, Out, slice, slice_mut, typed};
use crate::errors::{data_error, run};
use pyo3::prelude::*;
use sigt_kernels::filter::{self, Block, RowFilter};

#[pyfunction]
pub fn filter_rows(
    values: &Bound<PyAny>,
    shape: [usize; 4],
    firsts: In<i64>,
    weights: In<f32>,
    across: Vec<f32>,
    mut out: Out<f32>,
) -> PyResult<()> {
    let (firsts, weights, out) = (slice(&firsts)?, slice(&weights)?, slice_mut(&mut out)?);
    let (py, filter) = (values.py(), RowFilter { shape, firsts, weights, across: &across });
    typed!(values, [u8, u16, i16, f32, f64], |values| {
        run(py, || filter::filter_rows(values, &filter, out))
    })
}

#[pyfunction]
pub fn pad_first_band(
    py: Python,
    values: In<f32>,
    shape: Vec<usize>,
    gain: f32,
    mut padded: Out<f32>,
) -> PyResult<()> {
    let (values, padded) = (slice(&values)?, slice_mut(&mut padded)?);
    run(py, || filter::pad_first_band(values, &shape, gain, padded))
}

#[pyfunction]
pub fn derivatives(
    py: Python,
    padded: In<f32>,
    grid: Vec<usize>,
    units: Vec<f32>,
    mut shapes: Out<f32>,
    mut energies: Out<f32>,
) -> PyResult<()> {
    let (shapes, energies) = (slice_mut(&mut shapes)?, slice_mut(&mut energies)?);
    let padded = slice(&padded)?;
    match (&grid[..], &units[..]) {
        (&[rows, columns], &[y, x]) => {
            run(py, || filter::derivatives(padded, [rows, columns], [y, x], shapes, energies))
        }
        (&[slices, rows, columns], &[z, y, x]) => run(py, || {
            filter::derivatives(padded, [slices, rows, columns], [z, y, x], shapes, energies)
        }),
        _ => Err(data_error("derivatives need a picture or a volume")),
    }
}

#[pyfunction]
pub fn stack(
    py: Python,
    mut lines: Out<f32>,
    pixels: usize,
    blocks: Vec<(usize, Option<f32>)>,
    centres: In<f32>,
    gains: In<f32>,
) -> PyResult<()> {
    let blocks: Vec<_> = blocks.iter().map(|&(columns, floor)| Block { columns, floor }).collect();
    let (centres, gains, lines) = (slice(&centres)?, slice(&gains)?, slice_mut(&mut lines)?);
    run(py, || filter::stack(lines, pixels, &blocks, centres, gains))
}
