//! The generator's per-pixel work.

use crate::arrays::{In, Out, slice, slice_mut, typed};
use crate::errors::run;
use numpy::PyArray1;
use pyo3::prelude::*;
use sigt_kernels::generate::{self, Bin, Blur, Degradation, Gaussian};

/// `symbols` has rows of level, label and count.
#[pyfunction]
pub fn shuffle(
    symbols: In<u32>,
    seed: u64,
    levels: &Bound<PyAny>,
    labels: &Bound<PyAny>,
) -> PyResult<()> {
    let to_bin =
        |&[level, label, count]: &[u32; 3]| Bin { level: level as u16, label: label as u16, count };
    let (py, symbols) = (levels.py(), slice(&symbols)?.as_chunks().0.iter().map(to_bin).collect());
    typed!(levels, [u8, u16, f32], |mut levels| {
        typed!(labels, [u8, u16], |mut labels| run(py, || generate::shuffle(
            symbols, seed, levels, labels
        )))
    })
}

#[pyfunction]
pub fn multinomial(weights: Vec<u64>, draws: u64, seed: u64) -> Vec<u64> {
    generate::multinomial(&weights, draws, seed)
}

#[pyfunction]
pub fn uniforms(py: Python<'_>, seed: u64, count: usize) -> Bound<'_, PyArray1<f64>> {
    PyArray1::from_vec(py, generate::uniforms(seed, count))
}

#[pyfunction]
pub fn voronoi_field(
    py: Python,
    width: usize,
    size: usize,
    seed: u64,
    mut out: Out<u16>,
) -> PyResult<()> {
    let out = slice_mut(&mut out)?;
    run(py, || generate::voronoi_field(width, size, seed, out))
}

#[pyfunction]
pub fn voronoi_volume(
    py: Python,
    grid: [usize; 3],
    size: usize,
    seed: u64,
    mut out: Out<u16>,
) -> PyResult<()> {
    let out = slice_mut(&mut out)?;
    run(py, || generate::voronoi_volume(grid, size, seed, out))
}

#[pyfunction]
pub fn white_noise(py: Python, seed: u64, mut out: Out<f32>) -> PyResult<()> {
    let out = slice_mut(&mut out)?;
    run(py, || generate::white_noise(seed, out))
}

#[pyfunction]
pub fn blur(
    py: Python,
    values: In<f32>,
    grid: [usize; 3],
    axis: usize,
    weights: Vec<f32>,
    wraps: bool,
    mut out: Out<f32>,
) -> PyResult<()> {
    let (values, out) = (slice(&values)?, slice_mut(&mut out)?);
    run(py, || generate::blur(values, &Blur { grid, axis, weights: &weights, wraps }, out))
}

#[pyfunction]
pub fn smooth_field(
    py: Python,
    width: usize,
    size: usize,
    seed: u64,
    mut out: Out<u16>,
) -> PyResult<()> {
    let out = slice_mut(&mut out)?;
    run(py, || generate::smooth_field(width, size, seed, out))
}

#[pyfunction]
pub fn cut_field(py: Python, field: In<u16>, counts: Vec<u64>, out: &Bound<PyAny>) -> PyResult<()> {
    let field = slice(&field)?;
    typed!(out, [u8, u16], |mut out| run(py, || generate::cut_field(field, &counts, out)))
}

/// Gives each pixel the next value from its cluster's pool.
#[pyfunction]
pub fn deal(
    labels: &Bound<PyAny>,
    k: u16,
    pools: &Bound<PyAny>,
    out: &Bound<PyAny>,
) -> PyResult<()> {
    typed!(out, [u8, u16, f32], |mut out| {
        let pools = pools.extract::<In<_>>()?;
        let (py, pools) = (labels.py(), slice(&pools)?);
        typed!(labels, [u8, u16], |labels| run(py, || generate::fill_regions(
            labels,
            k.into(),
            pools,
            out
        )))
    })
}

/// `models` has a mean and a covariance for each cluster that is to be painted.
#[pyfunction]
pub fn paint_gaussians(
    labels: &Bound<PyAny>,
    models: Vec<Option<(Vec<f64>, Vec<f64>)>>,
    limits: (f64, f64),
    seed: u64,
    noise: In<f32>,
    image: &Bound<PyAny>,
) -> PyResult<()> {
    let (py, noise) = (labels.py(), slice(&noise)?);
    let factor =
        |model: Option<(_, Vec<f64>)>| model.map(|(mean, c)| Gaussian::new(mean, &c)).transpose();
    let models: Vec<_> = run(py, || models.into_iter().map(factor).collect())?;
    typed!(image, [u8, u16, f32], |mut image| {
        typed!(labels, [u8, u16], |labels| run(py, || generate::paint_gaussians(
            labels, &models, limits, seed, noise, image
        )))
    })
}

#[pyfunction]
pub fn degrade(
    image: &Bound<PyAny>,
    gains: [Vec<f64>; 2],
    noise: [f64; 4],
    salt: f64,
    limits: (f64, f64),
    seed: u64,
) -> PyResult<()> {
    let [speckle, gaussian, rician, salt_and_pepper] = noise;
    let (py, [row_gains, column_gains]) = (image.py(), &gains);
    let degradation = Degradation {
        row_gains,
        column_gains,
        speckle,
        gaussian,
        rician,
        salt_and_pepper,
        salt,
        limits,
    };
    typed!(image, [u8, u16, f32], |mut image| run(py, || generate::degrade(
        image,
        &degradation,
        seed
    )))
}
