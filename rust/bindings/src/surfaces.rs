//! Surfaces, boundaries, and how far apart they lie.

use crate::arrays::{In, slice};
use crate::errors::run;
use crate::scoring::with_labels;
use numpy::PyArray1;
use pyo3::prelude::*;
use sigt_kernels::score;
use std::collections::BTreeMap;

type List<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
pub fn surfaces<'py>(
    labels: &Bound<'py, PyAny>,
    shape: Vec<usize>,
) -> PyResult<BTreeMap<i64, List<'py, u32>>> {
    let py = labels.py();
    let by_label = with_labels(labels, &mut |labels| run(py, || score::surfaces(labels, &shape)))?;
    Ok(by_label
        .into_iter()
        .map(|(label, voxels)| (label, PyArray1::from_vec(py, voxels)))
        .collect())
}

#[pyfunction]
pub fn nearest_distances<'py>(
    py: Python<'py>,
    queries: In<u32>,
    sites: In<u32>,
    shape: Vec<usize>,
    spacing: Vec<f64>,
) -> PyResult<List<'py, f64>> {
    let (queries, sites) = (slice(&queries)?, slice(&sites)?);
    let distances = run(py, || score::nearest_distances(queries, sites, &shape, &spacing))?;
    Ok(PyArray1::from_vec(py, distances))
}

#[pyfunction]
pub fn boundary<'py>(
    labels: &Bound<'py, PyAny>,
    height: usize,
    width: usize,
) -> PyResult<List<'py, u32>> {
    let py = labels.py();
    with_labels(labels, &mut |labels| run(py, || score::boundary(labels, height, width)))
        .map(|pixels| PyArray1::from_vec(py, pixels))
}

#[pyfunction]
pub fn match_boundaries<'py>(
    py: Python<'py>,
    result: In<u32>,
    references: Vec<In<u32>>,
    width: usize,
    reach: f64,
    by_distance: bool,
) -> PyResult<Vec<List<'py, bool>>> {
    let result = slice(&result)?;
    let references = references.iter().map(slice).collect::<PyResult<Vec<_>>>()?;
    let matches =
        run(py, || score::match_boundaries(result, &references, width, reach, by_distance))?;
    Ok(matches.into_iter().map(|matched| PyArray1::from_vec(py, matched)).collect())
}
