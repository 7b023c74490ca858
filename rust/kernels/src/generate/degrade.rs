//! Adds bias and noise to an image.

use crate::points::Sample;
use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// What happens to an image, in this order; it is rounded once, at the end.
pub struct Degradation<'a> {
    /// A pixel is multiplied by its row's gain plus its column's.
    pub row_gains: &'a [f64],
    pub column_gains: &'a [f64],
    /// Standard deviations of the noise; the first is relative to the pixel's value.
    pub speckle: f64,
    pub gaussian: f64,
    pub rician: f64,
    /// The share of pixels that become 0 or `salt` in all bands.
    pub salt_and_pepper: f64,
    pub salt: f64,
    pub limits: (f64, f64),
}

pub fn degrade<T: Sample>(image: &mut [T], settings: &Degradation, seed: u64) -> Result<()> {
    let pixels = settings.row_gains.len() * settings.column_gains.len();
    let valid = !image.is_empty() && image.len().is_multiple_of(pixels);
    Error::unless(valid, "the gains must match the image's rows and columns")?;
    let (row, bands) = (image.len() / settings.row_gains.len(), image.len() / pixels);
    let gains: Vec<f64> =
        settings.column_gains.iter().flat_map(|&g| std::iter::repeat_n(g, bands)).collect();
    parallel::fill(image, row * (1 + (1 << 15) / row), 4 * image.len(), |range, rows| {
        let (first, stream) = (range.start / row, Stream::new(seed, range.start as u64));
        vectorized!(degrade_rows(rows, settings, &settings.row_gains[first..], &gains, stream));
    })?;
    Ok(())
}

#[simd]
fn degrade_rows<S: Simd, T: Sample>(
    _: S,
    rows: &mut [T],
    settings: &Degradation,
    row_gains: &[f64],
    gains: &[f64],
    mut stream: Stream,
) {
    let (bands, (low, high)) = (gains.len() / settings.column_gains.len(), settings.limits);
    let mut values = vec![0.0; gains.len()];
    let mut hits = vec![(0, 0); settings.column_gains.len().next_multiple_of(2)];
    for (row, row_gain) in rows.chunks_exact_mut(gains.len()).zip(row_gains) {
        for ((value, &pixel), gain) in values.iter_mut().zip(&*row).zip(gains) {
            *value = pixel.into() * (row_gain + gain);
        }
        if settings.speckle > 0.0 {
            values.iter_mut().for_each(|value| *value *= 1.0 + settings.speckle * stream.normal());
        }
        if settings.gaussian > 0.0 {
            values.iter_mut().for_each(|value| *value += settings.gaussian * stream.normal());
        }
        if settings.rician > 0.0 {
            for value in &mut values {
                let real = *value + settings.rician * stream.normal();
                let imaginary = settings.rician * stream.normal();
                *value = (real * real + imaginary * imaginary).sqrt();
            }
        }
        if settings.salt_and_pepper > 0.0 {
            // Listing the hits first avoids a mispredicted branch on each pixel.
            let (threshold, mut count) =
                ((settings.salt_and_pepper * (1u64 << 31) as f64) as u32, 0);
            for pair in 0..hits.len() / 2 {
                let word = stream.bits();
                for (pixel, draw) in [(2 * pair, word as u32), (2 * pair + 1, (word >> 32) as u32)]
                {
                    hits[count] = (pixel as u32, draw & 1);
                    count += usize::from(draw >> 1 < threshold);
                }
            }
            for &(pixel, is_salt) in &hits[..count] {
                let hit = values.iter_mut().skip(pixel as usize * bands).take(bands);
                hit.for_each(|value| *value = settings.salt * f64::from(is_salt));
            }
        }
        for (pixel, value) in row.iter_mut().zip(&values) {
            *pixel = T::nearest(value.max(low).min(high));
        }
    }
}
