//! The steps of K-harmonic means and of searches over a pool of centres.

use crate::arrays::{In, slice};
use crate::points::{Floats, Points, Step};
use numpy::PyArray1;
use pyo3::prelude::*;
use sigt_kernels::cluster;

#[pyfunction]
pub fn harmonic_step<'py>(
    py: Python<'py>,
    points: &Points,
    centers: In<f64>,
    p: f64,
    reach: f64,
) -> PyResult<Step<'py>> {
    let centers = points.centers(&centers)?;
    let step = points.run(py, |points| cluster::harmonic_step(points, centers, p, reach))?;
    Ok(points.step(py, step))
}

#[pyfunction]
pub fn subset_errors<'py>(
    py: Python<'py>,
    points: &Points,
    pool: In<f64>,
    chosen: In<bool>,
) -> PyResult<Floats<'py>> {
    let (pool, chosen) = (points.centers(&pool)?, slice(&chosen)?);
    let errors = points.run(py, |points| cluster::subset_errors(points, pool, chosen))?;
    Ok(PyArray1::from_vec(py, errors))
}
