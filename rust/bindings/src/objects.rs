//! The objects of label maps, as arrays of runs.

use crate::arrays::{Array, In, Out, optional, shaped, slice, slice_mut, typed};
use crate::errors::run;
use crate::scoring::{cell_array, with_labels};
use numpy::PyArray1;
use pyo3::prelude::*;
use sigt_kernels::score::{self, Cell};

type List<'py, T> = Bound<'py, PyArray1<T>>;

/// The runs, and each object's first pixel and size.
#[pyfunction]
pub fn find_objects<'py>(
    labels: &Bound<'py, PyAny>,
    grid: [usize; 3],
    background: Vec<i64>,
    mask: Option<In<bool>>,
    connectivity: Option<usize>,
) -> PyResult<(Array<'py, u32>, List<'py, i64>, List<'py, i64>)> {
    let (py, mask) = (labels.py(), optional(&mask)?);
    let score::Objects { runs, first_pixels, sizes } = with_labels(labels, &mut |labels| {
        run(py, || score::objects(labels, grid, &background, mask, connectivity))
    })?;
    let shape = [runs.len(), 3];
    let runs = shaped(py, runs.into_flattened(), &shape);
    Ok((runs, PyArray1::from_vec(py, first_pixels), PyArray1::from_vec(py, sizes)))
}

#[pyfunction]
pub fn object_overlaps<'py>(
    py: Python<'py>,
    rows: In<u32>,
    columns: In<u32>,
) -> PyResult<Array<'py, i64>> {
    let (rows, columns) = (slice(&rows)?.as_chunks().0, slice(&columns)?.as_chunks().0);
    Ok(cell_array(py, &run(py, || Ok(score::overlaps(rows, columns)))?))
}

#[pyfunction]
pub fn heaviest_cells<'py>(py: Python<'py>, cells: In<i64>) -> PyResult<List<'py, bool>> {
    let cell = |&[row, column, count]: &[i64; 3]| Cell {
        row: row as u32,
        column: column as u32,
        count: count as u64,
    };
    let cells: Vec<_> = slice(&cells)?.as_chunks().0.iter().map(cell).collect();
    Ok(PyArray1::from_vec(py, run(py, || score::heaviest_cells(&cells))?))
}

#[pyfunction]
pub fn paint_objects(
    runs: In<u32>,
    values: &Bound<PyAny>,
    grid: [usize; 3],
    dilation: usize,
    out: &Bound<PyAny>,
) -> PyResult<()> {
    let (py, runs) = (values.py(), slice(&runs)?.as_chunks().0);
    typed!(values, [u8, u16, u32], |values| {
        let mut out = out.extract::<Out<_>>()?;
        let out = slice_mut(&mut out)?;
        run(py, || score::paint(runs, values, grid, dilation, out))
    })
}
