//! Weighted points and the clustering steps on them.

use crate::arrays::{Array, In, Out, optional, shaped, slice, slice_mut, typed};
use crate::errors::{data_error, run};
use numpy::{PyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use sigt_kernels::cluster::PointLoss;
use sigt_kernels::points::{self, Samples, SortedBand};
use sigt_kernels::{Result, cluster};
use std::sync::OnceLock;

/// Sorting more points than this would take too much memory.
const MAX_SORTED_POINTS: usize = 1 << 24;

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Reduction<'py> = (Bound<'py, PyArray1<u8>>, Floats<'py>, Index);
pub type Step<'py> = (Array<'py, f64>, f64, f64);

#[pyclass(frozen, module = "sigt_core._native")]
pub struct Points {
    values: Py<PyAny>,
    weights: Option<Py<PyAny>>,
    len: usize,
    bands: usize,
    sorted_band: OnceLock<SortedBand>,
}

impl Points {
    /// Runs a kernel on the points, without the GIL.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python,
        kernel: impl FnOnce(points::Points) -> Result<T> + Send,
    ) -> PyResult<T> {
        let weights = self.weights.as_ref().map(|w| w.extract::<In<f64>>(py)).transpose()?;
        let (weights, mut kernel) = (optional(&weights)?, Some(kernel));
        let mut call = |samples: Samples| {
            let kernel = kernel.take().expect("only one type matches");
            run(py, || kernel(points::Points::new(samples, self.bands, weights)?))
        };
        typed!(
            self.values.bind(py),
            [u8 => Samples::U8, u16 => Samples::U16, i16 => Samples::I16, f32 => Samples::F32, f64 => Samples::F64],
            |samples| call(samples)
        )
    }

    fn sorted_band(&self, points: points::Points) -> Result<&SortedBand> {
        if let Some(sorted_band) = self.sorted_band.get() {
            return Ok(sorted_band);
        }
        let sorted_band = SortedBand::new(points)?;
        Ok(self.sorted_band.get_or_init(|| sorted_band))
    }

    fn rows<'py>(&self, py: Python<'py>, values: Vec<f64>) -> Array<'py, f64> {
        let shape = [values.len() / self.bands, self.bands];
        shaped(py, values, &shape)
    }

    pub(crate) fn step<'py>(&self, py: Python<'py>, step: cluster::Step) -> Step<'py> {
        (self.rows(py, step.centers), step.objective, step.shift)
    }

    /// The centres of many candidates, and K.
    fn population<'a>(&self, positions: &'a In<f64>) -> PyResult<(&'a [f64], usize)> {
        match positions.shape() {
            &[_, k, bands] if bands == self.bands => Ok((slice(positions)?, k)),
            _ => Err(data_error(format!("positions must be particles x K x {}", self.bands))),
        }
    }

    pub(crate) fn centers<'a>(&self, centers: &'a In<f64>) -> PyResult<&'a [f64]> {
        match centers.shape() {
            &[_, bands] if bands == self.bands => slice(centers),
            shape => Err(data_error(format!("centres must be K x {}, not {shape:?}", self.bands))),
        }
    }
}

#[pymethods]
impl Points {
    #[new]
    fn new(values: Bound<PyUntypedArray>, weights: Option<Py<PyAny>>) -> PyResult<Self> {
        let &[len, bands] = values.shape() else {
            return Err(data_error("points must be N x bands"));
        };
        Ok(Self {
            values: values.into_any().unbind(),
            weights,
            len,
            bands,
            sorted_band: OnceLock::new(),
        })
    }

    fn bounds<'py>(&self, py: Python<'py>) -> PyResult<Option<(Floats<'py>, Floats<'py>)>> {
        let bounds = self.run(py, points::bounds)?;
        Ok(bounds.map(|(low, high)| (PyArray1::from_vec(py, low), PyArray1::from_vec(py, high))))
    }

    fn reduce<'py>(
        &self,
        py: Python<'py>,
        mask: Option<In<bool>>,
    ) -> PyResult<Option<Reduction<'py>>> {
        let mask = optional(&mask)?;
        Ok(self.run(py, |pixels| points::reduce(pixels, mask))?.map(|reduction| {
            let weights = PyArray1::from_vec(py, reduction.weights);
            (PyArray1::from_vec(py, reduction.values), weights, Index(reduction.index))
        }))
    }

    fn spread(
        &self,
        py: Python,
        index: &Index,
        mask: Option<In<bool>>,
        per_point: &Bound<PyAny>,
        out: &Bound<PyAny>,
    ) -> PyResult<()> {
        let mask = optional(&mask)?;
        typed!(out, [u8, u16, u32], |mut out| {
            let per_point = per_point.extract::<In<_>>()?;
            let per_point = slice(&per_point)?;
            self.run(py, |pixels| index.0.spread(pixels, mask, per_point, out))
        })
    }

    fn blend_neighbours(
        &self,
        py: Python,
        grid: [usize; 3],
        mask: Option<In<bool>>,
        radius: [u16; 3],
        pull: f64,
        out: &Bound<PyAny>,
    ) -> PyResult<()> {
        let mask = optional(&mask)?;
        typed!(out, [f32, f64], |mut out| self.run(py, |pixels| points::blend_neighbours(
            pixels,
            grid,
            mask,
            radius.map(usize::from),
            pull,
            out
        )))
    }

    fn plus_plus<'py>(&self, py: Python<'py>, k: u16, seed: u64) -> PyResult<Array<'py, f64>> {
        Ok(self.rows(py, self.run(py, |points| cluster::plus_plus(points, k.into(), seed))?))
    }

    fn draw_distinct<'py>(
        &self,
        py: Python<'py>,
        k: u16,
        sets: usize,
        seed: u64,
    ) -> PyResult<Array<'py, f64>> {
        Ok(self
            .rows(py, self.run(py, |points| cluster::draw_distinct(points, k.into(), sets, seed))?))
    }

    fn sketch<'py>(
        &self,
        py: Python<'py>,
        size: usize,
        seed: u64,
    ) -> PyResult<(Bound<'py, PyArray1<u32>>, Floats<'py>)> {
        let (chosen, weights) = self.run(py, |points| cluster::sketch(points, size, seed))?;
        Ok((PyArray1::from_vec(py, chosen), PyArray1::from_vec(py, weights)))
    }

    fn optimal_centers<'py>(&self, py: Python<'py>, k: u16) -> PyResult<Array<'py, f64>> {
        if self.len > MAX_SORTED_POINTS {
            return Err(data_error(
                "the optimal partition takes 2^24 values at most; round the image",
            ));
        }
        Ok(self
            .rows(py, self.run(py, |p| cluster::optimal_centers(self.sorted_band(p)?, k.into()))?))
    }

    fn nearest(&self, py: Python, centers: In<f64>, mut out: Out<u16>) -> PyResult<()> {
        let (centers, out) = (self.centers(&centers)?, slice_mut(&mut out)?);
        self.run(py, |points| cluster::nearest(points, centers, out))
    }

    fn means<'py>(&self, py: Python<'py>, labels: In<u16>, k: u16) -> PyResult<Array<'py, f64>> {
        let labels = slice(&labels)?;
        Ok(self.rows(py, self.run(py, |points| cluster::means(points, labels, k.into()))?))
    }

    fn spreads<'py>(
        &self,
        py: Python<'py>,
        labels: In<u16>,
        centers: In<f64>,
    ) -> PyResult<Array<'py, f64>> {
        let (labels, centers) = (slice(&labels)?, self.centers(&centers)?);
        let spreads = self.run(py, |points| cluster::spreads(points, labels, centers))?;
        let shape = [spreads.len(), 3];
        Ok(shaped(py, spreads.into_flattened(), &shape))
    }

    fn squared_error(&self, py: Python, labels: In<u16>, centers: In<f64>) -> PyResult<f64> {
        let (labels, centers) = (slice(&labels)?, self.centers(&centers)?);
        self.run(py, |points| cluster::squared_error(points, labels, centers))
    }

    fn fuzzy_step<'py>(&self, py: Python<'py>, centers: In<f64>, m: f64) -> PyResult<Step<'py>> {
        let centers = self.centers(&centers)?;
        let step = self.run(py, |points| cluster::fuzzy_step(points, centers, m))?;
        Ok(self.step(py, step))
    }

    fn memberships(
        &self,
        py: Python,
        centers: In<f64>,
        m: f64,
        first: usize,
        mut out: Out<f64>,
    ) -> PyResult<()> {
        let (centers, out) = (self.centers(&centers)?, slice_mut(&mut out)?);
        self.run(py, |points| cluster::memberships(points, centers, m, first, out))
    }

    /// For each particle a row of dmax, dmin and Je; NaN with an empty cluster. With `blend`, three
    /// weights and an offset, each row's weighted sum instead; infinite with an empty cluster.
    fn swarm_criteria<'py>(
        &self,
        py: Python<'py>,
        positions: In<f64>,
        blend: Option<(f64, f64, f64, f64)>,
    ) -> PyResult<Array<'py, f64>> {
        let (positions, k) = self.population(&positions)?;
        let criteria =
            self.run(py, |points| match self.bands == 1 && self.len <= MAX_SORTED_POINTS {
                true => cluster::criteria_of_sorted(self.sorted_band(points)?, positions, k),
                false => cluster::criteria(points, positions, k),
            })?;
        if let Some((w1, w2, w3, offset)) = blend {
            let sum = |c: &cluster::Criteria| match c.je.is_finite() {
                true => w1 * c.dmax + w2 * c.dmin + w3 * c.je + offset,
                false => f64::INFINITY,
            };
            return Ok(shaped(py, criteria.iter().map(sum).collect(), &[criteria.len()]));
        }
        let row = |c: &cluster::Criteria| match c.je.is_finite() {
            true => [c.dmax, c.dmin, c.je],
            false => [f64::NAN; 3],
        };
        Ok(shaped(py, criteria.iter().flat_map(row).collect(), &[criteria.len(), 3]))
    }

    /// Without exponents, the squared distances to the nearest centre.
    fn pooled<'py>(
        &self,
        py: Python<'py>,
        positions: In<f64>,
        exponents: Option<(f64, f64)>,
    ) -> PyResult<Floats<'py>> {
        let (positions, k) = self.population(&positions)?;
        let loss = exponents
            .map_or(PointLoss::Nearest, |(inner, outer)| PointLoss::Harmonic { inner, outer });
        Ok(PyArray1::from_vec(
            py,
            self.run(py, |p| cluster::population_losses(p, positions, k, loss))?,
        ))
    }
}

#[pyclass(frozen, module = "sigt_core._native")]
pub struct Index(points::Index);

#[pyclass(module = "sigt_core._native")]
pub struct Lloyd(Py<Points>, cluster::Lloyd);

#[pymethods]
impl Lloyd {
    #[new]
    fn new(points: Py<Points>) -> Self {
        Self(points, cluster::Lloyd::default())
    }

    fn step<'py>(&mut self, py: Python<'py>, centers: In<f64>) -> PyResult<Step<'py>> {
        let (points, state) = (self.0.get(), &mut self.1);
        let centers = points.centers(&centers)?;
        let step = points.run(py, |points| state.step(points, centers))?;
        Ok(points.step(py, step))
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u16>> {
        PyArray1::from_slice(py, self.1.labels())
    }
}

#[pyfunction]
pub fn look_up(keys: &Bound<PyAny>, table: &Bound<PyAny>, out: &Bound<PyAny>) -> PyResult<()> {
    typed!(out, [u8, u16, u32], |mut out| {
        let table = table.extract::<In<_>>()?;
        let (py, table) = (keys.py(), slice(&table)?);
        typed!(keys, [u8, u16, u32], |keys| run(py, || points::look_up(keys, table, out)))
    })
}

#[pyfunction]
pub fn move_swarm(
    mut positions: Out<f64>,
    mut velocities: Out<f64>,
    own_best: In<f64>,
    leader: In<f64>,
    draws: In<f64>,
    pulls: [f64; 3],
    limits: In<f64>,
) -> PyResult<()> {
    let ([inertia, cognitive, social], limits) = (pulls, slice(&limits)?);
    let (low, rest) = limits.split_at(limits.len() / 3);
    let (high, speed_limit) = rest.split_at(low.len());
    let parameters =
        cluster::SwarmParameters { inertia, cognitive, social, speed_limit, low, high };
    let (positions, velocities) = (slice_mut(&mut positions)?, slice_mut(&mut velocities)?);
    let (own_best, leader, draws) = (slice(&own_best)?, slice(&leader)?, slice(&draws)?);
    cluster::move_swarm(&parameters, positions, velocities, own_best, leader, draws)
        .map_err(data_error)
}

#[pyfunction]
pub fn keep_bests(
    positions: In<f64>,
    losses: In<f64>,
    mut own_best: Out<f64>,
    mut own_losses: Out<f64>,
) -> PyResult<usize> {
    let (own_best, own_losses) = (slice_mut(&mut own_best)?, slice_mut(&mut own_losses)?);
    cluster::keep_bests(slice(&positions)?, slice(&losses)?, own_best, own_losses)
        .map_err(data_error)
}
