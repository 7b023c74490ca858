//! Clusters that are given by a mean and a covariance.

use crate::points::Sample;
use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// Pixels that are drawn side by side.
const LANES: usize = 32;

pub struct Gaussian {
    mean: Vec<f64>,
    /// Each row of the Cholesky factor up to its diagonal, without leading zeros.
    rows: Vec<Vec<f64>>,
}

impl Gaussian {
    /// Factors the covariance here, as LAPACK's last bits differ between platforms.
    pub fn new(mean: Vec<f64>, covariance: &[f64]) -> Result<Self> {
        let bands = mean.len();
        Error::unless(covariance.len() == bands * bands, "the covariance must be bands x bands")?;
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for band in 0..bands {
            parallel::check_interrupt()?;
            let entries = &covariance[band * bands..][..=band];
            let first = entries.iter().position(|&value| value != 0.0).unwrap_or(band);
            let mut row = Vec::new();
            for (earlier, value) in rows[first..].iter().zip(&entries[first..]) {
                let (pivot, before) = earlier.split_last().expect("a row has its diagonal");
                let rest = value - dot_of_tails(&row, before);
                row.push(if *pivot > 0.0 { rest / pivot } else { 0.0 });
            }
            // A band that depends linearly on earlier ones gets no noise of its own.
            let residual = entries[band] - dot_of_tails(&row, &row);
            row.push(if residual > 1e-12 * entries[band] { residual.sqrt() } else { 0.0 });
            rows.push(row);
        }
        Ok(Self { mean, rows })
    }
}

/// The dot product of two slices that are aligned at their ends.
fn dot_of_tails(a: &[f64], b: &[f64]) -> f64 {
    a.iter().rev().zip(b.iter().rev()).map(|(a, b)| a * b).sum()
}

/// Draws the pixels of each cluster that has a model, within `limits`. Label 1 has `models[0]`.
/// `noise` has a standard normal value for each value of the image; if it is empty, they are drawn.
pub fn paint_gaussians<T: Sample, L: Copy + Sync + Into<usize>>(
    labels: &[L],
    models: &[Option<Gaussian>],
    limits: (f64, f64),
    seed: u64,
    noise: &[f32],
    image: &mut [T],
) -> Result<()> {
    let bands = image.len() / labels.len().max(1);
    let valid = bands > 0 && image.len() == labels.len() * bands;
    let valid = valid && (noise.is_empty() || noise.len() == image.len());
    let valid = valid && models.iter().flatten().all(|model| model.mean.len() == bands);
    Error::unless(valid, "the image and the means must match the labels and the bands")?;
    let size = ((1 << 18) / bands).min(1 << 14);
    parallel::fill(image, size.max(LANES) * bands, 8 * image.len(), |range, image| {
        let mut members = vec![Vec::new(); models.len() + 1];
        for (pixel, &label) in labels[range.start / bands..range.end / bands].iter().enumerate() {
            members[label.into().min(models.len())].push(pixel);
        }
        let mut stream = Stream::new(seed, range.start as u64);
        let noise = noise.get(range).unwrap_or_default();
        for (model, pixels) in models.iter().zip(&members[1..]) {
            if let Some(model) = model.as_ref().filter(|_| !pixels.is_empty()) {
                vectorized!(paint(model, pixels, limits, &mut stream, noise, image));
            }
        }
    })?;
    Ok(())
}

#[simd]
fn paint<S: Simd, T: Sample>(
    _: S,
    model: &Gaussian,
    pixels: &[usize],
    (low, high): (f64, f64),
    stream: &mut Stream,
    noise: &[f32],
    image: &mut [T],
) {
    let bands = model.mean.len();
    let mut draws = vec![[0.0; LANES]; bands];
    for pixels in pixels.chunks(LANES) {
        for (band, (row, &mean)) in model.rows.iter().zip(&model.mean).enumerate() {
            if noise.is_empty() {
                stream.fill_normal(&mut draws[band][..pixels.len()]);
            } else {
                for (draw, pixel) in draws[band].iter_mut().zip(pixels) {
                    *draw = noise[pixel * bands + band].into();
                }
            }
            let (mut sums, mut values) = ([mean; LANES], [T::default(); LANES]);
            for (factor, draws) in row.iter().zip(&draws[band + 1 - row.len()..]) {
                for lane in 0..LANES {
                    sums[lane] += factor * draws[lane];
                }
            }
            for lane in 0..LANES {
                values[lane] = T::nearest(sums[lane].max(low).min(high));
            }
            pixels
                .iter()
                .zip(values)
                .for_each(|(pixel, value)| image[pixel * bands + band] = value);
        }
    }
}
