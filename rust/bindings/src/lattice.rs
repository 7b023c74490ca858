//! The unmasked pixels of a grid, and the kernels that read their neighbours.

use crate::arrays::{In, Out, slice, slice_mut, typed};
use crate::errors::run;
use crate::points::{Points, Step};
use pyo3::prelude::*;
use sigt_kernels::{cluster, lattice};

#[pyclass(frozen, module = "sigt_core._native")]
pub struct Lattice(pub lattice::Lattice);

#[pymethods]
impl Lattice {
    #[new]
    fn new(py: Python, grid: [usize; 3], mask: In<bool>, offsets: Vec<[i16; 3]>) -> PyResult<Self> {
        let mask = slice(&mask)?;
        run(py, || lattice::Lattice::new(grid, mask, &offsets)).map(Self)
    }

    fn sums(&self, py: Python, weights: In<f32>, mut field: Out<f32>) -> PyResult<()> {
        let (weights, field) = (slice(&weights)?, slice_mut(&mut field)?);
        run(py, || lattice::sums(&self.0, weights, field))
    }

    fn medians(&self, py: Python, mut field: Out<f32>) -> PyResult<()> {
        let field = slice_mut(&mut field)?;
        run(py, || lattice::medians(&self.0, field))
    }

    fn label_map(&self, py: Python, field: In<f32>, mut out: Out<u16>) -> PyResult<()> {
        let (field, out) = (slice(&field)?, slice_mut(&mut out)?);
        run(py, || lattice::label_map(&self.0, field, out))
    }

    fn extent(&self) -> usize {
        self.0.padded_len()
    }

    fn close_by_reconstruction(&self, field: &Bound<PyAny>, room: &Bound<PyAny>) -> PyResult<()> {
        let py = field.py();
        typed!(field, [f32, f64], |mut field| {
            let mut room = room.extract::<Out<_>>()?;
            let room = slice_mut(&mut room)?;
            run(py, || lattice::close_by_reconstruction(&self.0, field, room))
        })
    }

    fn flicm_step<'py>(
        &self,
        points: &Points,
        weights: In<f32>,
        centers: In<'py, f64>,
        m: f64,
        mut shares: Out<f32>,
    ) -> PyResult<Step<'py>> {
        let (py, centers) = (centers.py(), points.centers(&centers)?);
        let (weights, shares) = (slice(&weights)?, slice_mut(&mut shares)?);
        let step = points
            .run(py, |points| cluster::flicm_step(points, &self.0, weights, centers, m, shares))?;
        Ok(points.step(py, step))
    }
}

#[pyfunction]
pub fn merge_specks(
    labels: &Bound<PyAny>,
    grid: [usize; 3],
    least: usize,
    lines: (usize, usize),
    is_cut: bool,
) -> PyResult<()> {
    let py = labels.py();
    typed!(labels, [u8, u16], |mut labels| {
        run(py, || lattice::merge_specks(labels, grid, least, lines.0..lines.1, is_cut))
    })
}
