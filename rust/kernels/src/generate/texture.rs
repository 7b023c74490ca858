//! Noise, and the blur that makes it smooth.

use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// Independent standard normal values.
pub fn white_noise(seed: u64, out: &mut [f32]) -> Result<()> {
    parallel::fill(out, 1 << 15, 4 * out.len(), |range, out| {
        let mut stream = Stream::new(seed, range.start as u64);
        out.iter_mut().for_each(|value| *value = stream.normal() as f32);
    })?;
    Ok(())
}

/// A weighted sum along one axis of a grid.
pub struct Blur<'a> {
    /// Slices, rows and columns.
    pub grid: [usize; 3],
    pub axis: usize,
    /// An odd number of them, centred on the pixel.
    pub weights: &'a [f32],
    /// Whether the edges wrap around; otherwise the edge pixel is repeated.
    pub wraps: bool,
}

impl Blur<'_> {
    /// The coordinate along the axis that weight `tap` reads for the pixel `at`.
    #[inline(always)]
    fn source(&self, at: usize, tap: usize) -> usize {
        let length = self.grid[self.axis] as isize;
        let position = (at + tap) as isize - (self.weights.len() / 2) as isize;
        (if self.wraps { position.rem_euclid(length) } else { position.clamp(0, length - 1) })
            as usize
    }
}

pub fn blur(values: &[f32], filter: &Blur, out: &mut [f32]) -> Result<()> {
    let pixels: usize = filter.grid.iter().product();
    let valid =
        !values.is_empty() && values.len().is_multiple_of(pixels) && out.len() == values.len();
    let is_centred = filter.axis < 3 && filter.weights.len() % 2 == 1;
    Error::unless(valid && is_centred, "a blur needs whole pixels, and an odd number of weights")?;
    let row_len = values.len() / pixels * filter.grid[2];
    let (size, cost) =
        (row_len * (1 + (1 << 14) / row_len), values.len() * filter.weights.len() / 4);
    parallel::fill(out, size, cost, |range, out| {
        vectorized!(blur_rows(values, filter, row_len, range.start / row_len, out));
    })?;
    Ok(())
}

#[simd]
fn blur_rows<S: Simd>(
    _: S,
    values: &[f32],
    filter: &Blur,
    row_len: usize,
    first: usize,
    out: &mut [f32],
) {
    let ([_, rows, columns], mut padded) = (filter.grid, Vec::new());
    let bands = row_len / columns;
    for (out, number) in out.chunks_exact_mut(row_len).zip(first..) {
        let (slice, y) = (number / rows, number % rows);
        if filter.axis == 2 {
            padded.clear();
            let (line, radius) = (&values[number * row_len..][..row_len], filter.weights.len() / 2);
            let pixel = |at, tap| &line[filter.source(at, tap) * bands..][..bands];
            padded.extend((0..radius).flat_map(|tap| pixel(0, tap)));
            padded.extend_from_slice(line);
            padded.extend((1..=radius).flat_map(|tap| pixel(columns - 1, radius + tap)));
        }
        out.fill(0.0);
        for (tap, weight) in filter.weights.iter().enumerate() {
            let source = match filter.axis {
                0 => &values[(filter.source(slice, tap) * rows + y) * row_len..],
                1 => &values[(slice * rows + filter.source(y, tap)) * row_len..],
                _ => &padded[tap * bands..],
            };
            out.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * value);
        }
    }
}
