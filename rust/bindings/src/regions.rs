//! Superpixels, what they hold and touch, and the tree that joins them.

use crate::arrays::{Array, In, Out, optional, shaped, slice, slice_mut, typed};
use crate::errors::run;
use pyo3::prelude::*;
use sigt_kernels::regions::{self, Lines, Scaled, Slic, Srgb};

/// How values are read: as sRGB with this white, or less an origin and times a gain.
#[derive(FromPyObject)]
pub enum Reading {
    Srgb(f32),
    Scaled(Vec<f64>, f64),
}

fn with_lines<T: Send>(
    values: &Bound<PyAny>,
    reading: &Reading,
    kernel: impl FnOnce(&dyn Lines) -> sigt_kernels::Result<T> + Send,
) -> PyResult<T> {
    let py = values.py();
    match *reading {
        Reading::Srgb(white) => {
            typed!(values, [u8, u16], |values| run(py, || kernel(&Srgb::new(values, white))))
        }
        Reading::Scaled(ref origin, gain) => typed!(values, [u8, u16, i16, f32, f64], |values| {
            run(py, || kernel(&Scaled { values, origin, gain }))
        }),
    }
}

type Sizes = [usize; 3];

#[pyfunction]
pub fn slic(
    values: &Bound<PyAny>,
    reading: Reading,
    mask: Option<In<bool>>,
    plan: (Sizes, Sizes, Sizes, [f32; 3], usize, u32),
    mut out: Out<i32>,
) -> PyResult<()> {
    let (grid, cells, strides, sides, iterations, min_size) = plan;
    let plan = Slic { grid, cells, strides, sides, iterations, min_size };
    let (mask, out) = (optional(&mask)?, slice_mut(&mut out)?);
    with_lines(values, &reading, |image| regions::slic(image, mask, &plan, out))
}

#[pyfunction]
pub fn region_sums<'py>(
    values: &Bound<'py, PyAny>,
    labels: In<i32>,
    count: usize,
) -> PyResult<Array<'py, f64>> {
    let (py, labels) = (values.py(), slice(&labels)?);
    let sums = typed!(values, [u8, u16, i16, f32, f64], |values| {
        run(py, || regions::region_sums(values, labels, count))
    })?;
    let len = sums.len();
    Ok(shaped(py, sums, &[len]))
}
