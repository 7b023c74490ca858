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
pub fn derivatives(
    py: Python,
    values: In<f32>,
    plan: (Vec<usize>, Vec<f32>, f32),
    mut padded: Out<f32>,
    mut shapes: Out<f32>,
    mut energies: Out<f32>,
) -> PyResult<()> {
    let (grid, units, gain) = plan;
    let (padded, shapes) = (slice_mut(&mut padded)?, slice_mut(&mut shapes)?);
    let (values, energies) = (slice(&values)?, slice_mut(&mut energies)?);
    run(py, || filter::pad_first_band(values, &grid, gain, padded))?;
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
    blocks: Vec<(In<f32>, Option<f32>)>,
    centres: In<f32>,
    gains: In<f32>,
    mut out: Out<f32>,
) -> PyResult<()> {
    let blocks =
        blocks.iter().map(|(values, floor)| Ok(Block { values: slice(values)?, floor: *floor }));
    let blocks = blocks.collect::<PyResult<Vec<_>>>()?;
    let (centres, gains, out) = (slice(&centres)?, slice(&gains)?, slice_mut(&mut out)?);
    run(py, || filter::stack(&blocks, centres, gains, out))
}
