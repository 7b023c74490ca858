//! Gaussian classes, and their densities at a tile of points. Logarithms are to base 2.

use super::tile::Tile;
use super::tile_array::{TILE, TileArray, vectors};
use crate::points::Points;
use crate::power::{MIN_LOG2, exp2, log2};
use crate::{Error, Result, parallel};
use fearless_simd::prelude::*;
use std::f64::consts::{LOG2_E, TAU};

/// The rows of a matrix that are worked on together.
pub const ROWS: usize = 4;
/// A log density that stands for minus infinity, but can be subtracted from itself.
const LOG_ZERO: f64 = -1e300;

pub struct Gaussians {
    pub(super) bands: usize,
    pub(super) centers: Vec<f64>,
    /// Whether bands may be correlated.
    pub(super) is_full: bool,
    classes: Vec<Class>,
}

struct Class {
    /// The log of the class's share times its density at its centre.
    log_peak: f64,
    whitener: Whitener,
}

/// Turns offsets from the centre into independent ones of variance 1.
enum Whitener {
    Scales(Vec<f64>),
    /// The inverse Cholesky factor, in blocks of `ROWS` rows that are stored column by column.
    Triangle(Vec<Vec<[f64; ROWS]>>),
}

impl Gaussians {
    /// `covariances` holds a matrix for each class, or only its diagonal.
    pub fn new(shares: &[f64], centers: &[f64], covariances: &[f64]) -> Result<Self> {
        let (k, bands) = (shares.len(), centers.len() / shares.len().max(1));
        let is_full = covariances.len() != centers.len();
        let size = if is_full { bands * bands } else { bands };
        let valid = bands > 0 && centers.len() == k * bands && covariances.len() == k * size;
        Error::unless(valid, "each class needs a share, a centre and a covariance")?;
        let are_shares = shares.iter().all(|&share| share >= 0.0 && share.is_finite());
        Error::unless(are_shares && shares.iter().any(|&s| s > 0.0), "shares must be 0 or more")?;
        let jobs = shares.iter().zip(covariances.chunks_exact(size));
        let classes = parallel::map(jobs, k * size * bands / 4, |(share, covariance)| {
            let (scales, whitener) =
                if is_full { inverse_cholesky(covariance, bands) } else { diagonal(covariance) };
            let height: f64 = scales.iter().map(|scale| scale.log2() - TAU.log2() / 2.0).sum();
            height.is_finite().then(|| Class { log_peak: share.log2() + height, whitener })
        })?;
        let message = "a class's covariance is singular; raise the ridge, or use fewer bands";
        let classes = classes.into_iter().collect::<Option<_>>().ok_or(Error::Invalid(message))?;
        Ok(Self { bands, centers: centers.to_vec(), is_full, classes })
    }

    pub fn k(&self) -> usize {
        self.classes.len()
    }

    pub(super) fn check(&self, points: &Points) -> Result<()> {
        Error::unless(points.bands == self.bands, "the classes and the points differ in bands")?;
        points.count_centers(&self.centers).map(drop)
    }

    /// The scratch space for `log_densities`: a tile, and offsets from a centre.
    pub(super) fn scratch(&self) -> (Tile<f64>, Vec<TileArray<f64>>) {
        (Tile::new(self.bands, self.k()), vec![TileArray::zero(); self.bands])
    }

    /// Fills the tile's `distances` with the log of each class's share times its density.
    #[inline(always)]
    pub(super) fn log_densities<S: Simd>(
        &self,
        simd: S,
        tile: &mut Tile<f64>,
        offsets: &mut [TileArray<f64>],
    ) {
        let classes = self.classes.iter().zip(self.centers.chunks_exact(self.bands));
        for ((class, center), logs) in classes.zip(&mut tile.distances) {
            let mut squares = TileArray::<f64>::zero();
            match &class.whitener {
                Whitener::Scales(scales) => {
                    for ((values, &center), &scale) in tile.bands.iter().zip(center).zip(scales) {
                        for index in vectors::<S, f64>() {
                            let whitened = (values.get(simd, index) - center) * scale;
                            squares
                                .set(index, whitened.mul_add(whitened, squares.get(simd, index)));
                        }
                    }
                }
                Whitener::Triangle(blocks) => {
                    subtract(simd, &tile.bands, center, offsets);
                    for columns in blocks {
                        add_whitened(simd, columns, offsets, &mut squares);
                    }
                }
            }
            for index in vectors::<S, f64>() {
                let log = squares.get(simd, index).mul_add(-LOG2_E / 2.0, class.log_peak);
                logs.set(index, log.simd_gt(LOG_ZERO).select(log, S::f64s::splat(simd, LOG_ZERO)));
            }
        }
    }
}

fn diagonal(variances: &[f64]) -> (Vec<f64>, Whitener) {
    let scales: Vec<_> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
    (scales.clone(), Whitener::Scales(scales))
}

/// The diagonal of the inverse Cholesky factor, which is not finite if the covariance is singular,
/// and that inverse. Not by LAPACK, whose last bits depend on the number of threads.
fn inverse_cholesky(covariance: &[f64], bands: usize) -> (Vec<f64>, Whitener) {
    fn subtract_multiple(row: &mut [f64], times: f64, pivot: &[f64]) {
        row.iter_mut().zip(pivot).for_each(|(value, pivot)| *value -= times * pivot);
    }
    // What is left of the covariance lies on and above the diagonal, and the inverse grows below.
    let mut matrix = covariance.to_vec();
    (0..bands).for_each(|row| matrix[row * bands..][..row].fill(0.0));
    let mut scales = Vec::new();
    for at in 0..bands {
        let (pivot, below) = matrix[at * bands..].split_at_mut(bands);
        let scale = pivot[at].sqrt().recip();
        pivot[at] = 1.0;
        pivot.iter_mut().for_each(|value| *value *= scale);
        for (row, index) in below.chunks_exact_mut(bands).zip(at + 1..) {
            subtract_multiple(&mut row[..=at], pivot[index], pivot);
            subtract_multiple(&mut row[index..], pivot[index], &pivot[index..]);
        }
        scales.push(scale);
    }
    let entry =
        |row, column| if column <= row && row < bands { matrix[row * bands + column] } else { 0.0 };
    let blocks = parallel::ranges(0..bands, ROWS).map(|rows| {
        (0..rows.end)
            .map(|column| std::array::from_fn(|at| entry(rows.start + at, column)))
            .collect()
    });
    (scales, Whitener::Triangle(blocks.collect()))
}

#[inline(always)]
pub fn subtract<S: Simd>(
    simd: S,
    bands: &[TileArray<f64>],
    center: &[f64],
    out: &mut [TileArray<f64>],
) {
    for ((out, values), &center) in out.iter_mut().zip(bands).zip(center) {
        for index in vectors::<S, f64>() {
            out.set(index, values.get(simd, index) - center);
        }
    }
}

/// Adds the squares of `ROWS` whitened offsets, which stay in registers.
#[inline(always)]
fn add_whitened<S: Simd>(
    simd: S,
    columns: &[[f64; ROWS]],
    offsets: &[TileArray<f64>],
    squares: &mut TileArray<f64>,
) {
    const WIDE: usize = 2;
    for group in 0..TILE / S::f64s::LEN / WIDE {
        let mut whitened_rows = [[S::f64s::splat(simd, 0.0); ROWS]; WIDE];
        for (column, offsets) in columns.iter().zip(offsets) {
            for (at, whitened_rows) in whitened_rows.iter_mut().enumerate() {
                let offset = offsets.get(simd, group * WIDE + at);
                for (whitened, &entry) in whitened_rows.iter_mut().zip(column) {
                    *whitened = offset.mul_add(entry, *whitened);
                }
            }
        }
        for (at, whitened_rows) in whitened_rows.into_iter().enumerate() {
            let mut sum = squares.get(simd, group * WIDE + at);
            for whitened in whitened_rows {
                sum = whitened.mul_add(whitened, sum);
            }
            squares.set(group * WIDE + at, sum);
        }
    }
}

/// Softmax: turns each point's logs into posteriors, and returns the log of their former sum.
#[inline(always)]
pub fn normalise<S: Simd>(simd: S, logs: &mut [TileArray<f64>]) -> TileArray<f64> {
    let (mut top, mut total) = (logs[0], TileArray::<f64>::zero());
    for logs in &logs[1..] {
        for index in vectors::<S, f64>() {
            top.set(index, top.get(simd, index).max(logs.get(simd, index)));
        }
    }
    for logs in logs.iter_mut() {
        for index in vectors::<S, f64>() {
            let log = logs.get(simd, index) - top.get(simd, index);
            let density = log.simd_gt(MIN_LOG2).select(exp2(simd, log), S::f64s::splat(simd, 0.0));
            total.set(index, total.get(simd, index) + density);
            logs.set(index, density);
        }
    }
    for index in vectors::<S, f64>() {
        top.set(index, top.get(simd, index) + log2(simd, total.get(simd, index)));
        total.set(index, S::f64s::splat(simd, 1.0) / total.get(simd, index));
    }
    for posteriors in logs {
        for index in vectors::<S, f64>() {
            posteriors.set(index, posteriors.get(simd, index) * total.get(simd, index));
        }
    }
    top
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_triangle_inverts_the_cholesky_factor() {
        // The factor is [[2, 0], [1, 3]].
        let (scales, Whitener::Triangle(blocks)) = inverse_cholesky(&[4.0, 2.0, 2.0, 10.0], 2)
        else {
            panic!("a full covariance has a triangle")
        };
        assert_eq!(scales, [0.5, 1.0 / 3.0]);
        assert_eq!(blocks, [[[0.5, -1.0 / 6.0, 0.0, 0.0], [0.0, 1.0 / 3.0, 0.0, 0.0]]]);
    }

    #[test]
    fn a_singular_covariance_is_refused() {
        assert!(Gaussians::new(&[1.0], &[0.0, 0.0], &[1.0, 1.0, 1.0, 1.0]).is_err());
        assert!(Gaussians::new(&[1.0], &[0.0, 0.0], &[1.0, 0.0]).is_err());
    }
}
