//! Clusters that are given by a mean and a covariance.

use crate::points::Sample;
use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

pub struct Gaussian {
    mean: Vec<f64>,
    /// Each column of the Cholesky factor from its diagonal down, without trailing zeros.
    columns: Vec<Vec<f64>>,
}

impl Gaussian {
    /// Factors the covariance here, as LAPACK's last bits differ between platforms.
    pub fn new(mean: Vec<f64>, covariance: &[f64]) -> Result<Self> {
        let bands = mean.len();
        Error::unless(covariance.len() == bands * bands, "the covariance must be bands x bands")?;
        let mut columns: Vec<Vec<f64>> = Vec::new();
        for band in 0..bands {
            let mut column = covariance[band * bands..][band..bands].to_vec();
            for (before, earlier) in columns.iter().enumerate() {
                let below = earlier.get(band - before..).unwrap_or_default();
                column
                    .iter_mut()
                    .zip(below)
                    .for_each(|(value, factor)| *value -= factor * below[0]);
            }
            let pivot = column[0];
            // A band that the earlier ones determine adds nothing of its own.
            let is_free = pivot > 1e-12 * covariance[band * bands + band];
            column.iter_mut().for_each(|v| *v = if is_free { *v / pivot.sqrt() } else { 0.0 });
            column.truncate(column.iter().rposition(|&value| value != 0.0).map_or(0, |at| at + 1));
            columns.push(column);
        }
        Ok(Self { mean, columns })
    }
}

/// Draws the pixels of each cluster that has a model, within `limits`. Label 1 has `models[0]`.
pub fn paint_gaussians<T: Sample, L: Copy + Sync + Into<usize>>(
    labels: &[L],
    models: &[Option<Gaussian>],
    limits: (f64, f64),
    seed: u64,
    image: &mut [T],
) -> Result<()> {
    let bands = image.len() / labels.len().max(1);
    let fits = bands > 0 && image.len() == labels.len() * bands;
    let fits = fits && models.iter().flatten().all(|model| model.mean.len() == bands);
    Error::unless(fits, "the image and the means must match the labels and the bands")?;
    let size = 1 + (1 << 15) / bands;
    parallel::fill(image, size * bands, 8 * image.len(), |range, image| {
        let (first, stream) = (range.start / bands, Stream::new(seed, range.start as u64));
        vectorized!(paint(&labels[first..], models, limits, stream, bands, image));
    })?;
    Ok(())
}

#[simd]
fn paint<S: Simd, T: Sample, L: Copy + Into<usize>>(
    _: S,
    labels: &[L],
    models: &[Option<Gaussian>],
    (low, high): (f64, f64),
    mut stream: Stream,
    bands: usize,
    image: &mut [T],
) {
    let mut offsets = vec![0.0; bands];
    for (pixel, &label) in image.chunks_exact_mut(bands).zip(labels) {
        let Some(Some(model)) = models.get(label.into().wrapping_sub(1)) else { continue };
        for (band, (column, mean)) in model.columns.iter().zip(&model.mean).enumerate() {
            let draw = stream.normal();
            offsets[band..].iter_mut().zip(column).for_each(|(sum, factor)| *sum += factor * draw);
            pixel[band] =
                T::nearest((mean + std::mem::take(&mut offsets[band])).max(low).min(high));
        }
    }
}
