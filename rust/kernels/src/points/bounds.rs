use super::{Points, Sample, with_samples};
use crate::{Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// The least and the greatest value of each band, or `None` if any value is not finite.
pub fn bounds(points: Points) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
    with_samples!(points.samples, |data| typed_bounds(data, points.bands))
}

fn typed_bounds<T: Sample>(data: &[T], bands: usize) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
    // Treating many rows as one long row lets the loop vectorise for any number of bands.
    let width = bands * (512 / bands).max(1);
    let jobs = data.chunks(width * 512);
    let parts =
        parallel::map(jobs, data.len() / 8, |part| vectorized!(column_bounds(part, width)))?;
    let (mut low, mut high) = (vec![f64::INFINITY; bands], vec![f64::NEG_INFINITY; bands]);
    for part in parts {
        let Some((least, greatest)) = part else { return Ok(None) };
        for (band, (least, greatest)) in (0..bands).cycle().zip(least.into_iter().zip(greatest)) {
            low[band] = low[band].min(least.into());
            high[band] = high[band].max(greatest.into());
        }
    }
    Ok(low.iter().chain(&high).all(|value| value.is_finite()).then_some((low, high)))
}

#[simd]
fn column_bounds<S: Simd, T: Sample>(_: S, data: &[T], width: usize) -> Option<(Vec<T>, Vec<T>)> {
    let mut low = data[..width.min(data.len())].to_vec();
    let mut high = low.clone();
    let mut has_nan = false;
    for row in data.chunks(width) {
        for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(row) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
            has_nan |= value.to_f32().is_nan();
        }
    }
    (!has_nan).then_some((low, high))
}
