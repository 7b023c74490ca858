//! Blends each pixel with the mean of its window.

use super::{Points, Sample, with_samples};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use std::ops::Range;

/// Writes `(pixel + weight * mean of its window) / (1 + weight)`. The window reaches `radius`
/// pixels along each axis of `grid` (depth, rows, columns) and holds only pixels inside the mask.
pub fn blend_neighbours<Out: Sample>(
    pixels: Points,
    grid: [usize; 3],
    mask: Option<&[bool]>,
    radius: [usize; 3],
    weight: f64,
    out: &mut [Out],
) -> Result<()> {
    let valid = grid.iter().product::<usize>() == pixels.len
        && out.len() == pixels.len * pixels.bands
        && mask.is_none_or(|mask| mask.len() == pixels.len);
    Error::unless(valid, "the grid, the mask and the output must match the pixels")?;
    let window = Window { grid, bands: pixels.bands, mask, radius, weight };
    let row = grid[2] * pixels.bands;
    parallel::fill(out, row * (1 + (1 << 15) / row), out.len() * (1 + radius[2]), |range, out| {
        with_samples!(pixels.samples, |data| vectorized!(blend_rows(
            &window,
            data,
            range.start / row,
            out
        )));
    })?;
    Ok(())
}

struct Window<'a> {
    grid: [usize; 3],
    bands: usize,
    mask: Option<&'a [bool]>,
    radius: [usize; 3],
    weight: f64,
}

impl Window<'_> {
    fn around(&self, at: usize, axis: usize) -> Range<usize> {
        at.saturating_sub(self.radius[axis])..self.grid[axis].min(at + self.radius[axis] + 1)
    }
}

#[simd]
fn blend_rows<S: Simd, T: Sample, Out: Sample>(
    _: S,
    window: &Window,
    data: &[T],
    first: usize,
    out: &mut [Out],
) {
    let ([_, height, width], bands) = (window.grid, window.bands);
    let (len, margin) = (width * bands, window.radius[2].min(width) * bands);
    // Sums down the window's columns, between margins of zero; then sums across them.
    let mut columns = [vec![0.0; len + 2 * margin], vec![0.0; len + 2 * margin]];
    let mut windows = [vec![0.0; len], vec![0.0; len]];
    for (out, row) in out.chunks_exact_mut(len).zip(first..) {
        let [sums, counts] = columns.each_mut().map(|column| &mut column[margin..margin + len]);
        sums.fill(0.0);
        counts.fill(0.0);
        for plane in window.around(row / height, 0) {
            for near in window.around(row % height, 1).map(|near| plane * height + near) {
                let cells = sums.iter_mut().zip(counts.iter_mut()).zip(&data[near * len..][..len]);
                let add = |((sum, count), &value): ((&mut f64, &mut f64), &T)| {
                    (*sum, *count) = (*sum + value.into(), *count + 1.0);
                };
                match window.mask.map(|mask| &mask[near * width..][..width]) {
                    None => cells.for_each(add),
                    Some(inside) => {
                        let inside = inside.iter().flat_map(|&is| std::iter::repeat_n(is, bands));
                        cells.zip(inside).filter(|pair| pair.1).for_each(|pair| add(pair.0));
                    }
                }
            }
        }
        for (totals, column) in windows.iter_mut().zip(&columns) {
            totals.fill(0.0);
            for shift in (0..=2 * margin).step_by(bands) {
                totals.iter_mut().zip(&column[shift..]).for_each(|(total, sum)| *total += sum);
            }
        }
        let means = windows[0].iter().zip(&windows[1]).map(|(sum, count)| sum / count.max(1.0));
        for ((out, &value), mean) in out.iter_mut().zip(&data[row * len..]).zip(means) {
            *out =
                Out::nearest((value.into() + window.weight * mean) * (1.0 / (1.0 + window.weight)));
        }
    }
}
