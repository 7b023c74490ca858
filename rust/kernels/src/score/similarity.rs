//! Wang's structural similarity, with his Gaussian window.

use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

const TAPS: usize = 11;
const SIGMA: f64 = 1.5;
/// Small enough that a job's five planes stay in the cache.
const JOB_PIXELS: usize = 1 << 14;

/// The sum of SSIM over the windows that lie inside `shape` and hold no NaN, and their number.
pub fn similarity(first: &[f64], second: &[f64], shape: &[usize], range: f64) -> Result<[f64; 2]> {
    let len = shape.iter().product();
    Error::unless(
        !shape.is_empty() && [first.len(), second.len()] == [len; 2],
        "shapes must match",
    )?;
    if shape.iter().any(|&side| side < TAPS) {
        return Ok([0.0; 2]);
    }
    let stride = len / shape[0];
    let jobs = parallel::ranges(0..shape[0] - TAPS + 1, (JOB_PIXELS / stride).max(2 * TAPS));
    let parts = parallel::map(jobs, 40 * len, |rows| {
        let span = rows.start * stride..(rows.end + TAPS - 1) * stride;
        vectorized!(slab_sums(&first[span.clone()], &second[span], &shape[1..], range)).to_vec()
    })?;
    let totals = parallel::sum_parts(parts);
    Ok([totals[0], totals[1]])
}

#[simd]
fn slab_sums<S: Simd>(
    _: S,
    first: &[f64],
    second: &[f64],
    sides: &[usize],
    range: f64,
) -> [f64; 2] {
    let mut window: [f64; TAPS] =
        std::array::from_fn(|tap| (-((tap as f64 - 5.0) / SIGMA).powi(2) / 2.0).exp());
    let total: f64 = window.iter().sum();
    window.iter_mut().for_each(|weight| *weight /= total);
    // Subtracting a value of the data avoids cancellation in the variances.
    let origin = first.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
    let pairs = || first.iter().zip(second).map(|(x, y)| (x - origin, y - origin));
    let mut planes: [Vec<f64>; 4] = [
        pairs().map(|(x, _)| x).collect(),
        pairs().map(|(_, y)| y).collect(),
        pairs().map(|(x, y)| x * x + y * y).collect(),
        pairs().map(|(x, y)| x * y).collect(),
    ];
    // Each axis is filtered on the flat array; windows that wrap around are never read.
    let mut buffer = vec![0.0; first.len()];
    for axis in 0..=sides.len() {
        let stride: usize = sides[axis..].iter().product();
        for plane in &mut planes {
            let len = plane.len() - (TAPS - 1) * stride;
            let taps: [&[f64]; TAPS] = std::array::from_fn(|tap| &plane[tap * stride..][..len]);
            buffer.truncate(len);
            buffer.resize(len, 0.0);
            for (at, out) in buffer[..len].iter_mut().enumerate() {
                *out = (0..TAPS).map(|tap| window[tap] * taps[tap][at]).sum();
            }
            std::mem::swap(plane, &mut buffer);
        }
    }
    let (c1, c2) = ((0.01 * range).powi(2), (0.03 * range).powi(2));
    let [xs, ys, squares, products] = &planes;
    let ssim = |(((x, y), square), product): (((&f64, &f64), &f64), &f64)| {
        let (variances, covariance) = (square - x * x - y * y, product - x * y);
        let (x, y) = (x + origin, y + origin);
        (2.0 * x * y + c1) * (2.0 * covariance + c2) / ((x * x + y * y + c1) * (variances + c2))
    };
    buffer.clear();
    buffer.extend(xs.iter().zip(ys).zip(squares).zip(products).map(ssim));
    let (width, outer) =
        sides.split_last().map_or((buffer.len() + TAPS - 1, sides), |(w, o)| (*w, o));
    let mut sums = [0.0; 2];
    for (mut line, values) in buffer.chunks(width).enumerate() {
        let mut is_inside = true;
        for side in outer.iter().rev() {
            (is_inside, line) = (is_inside && line % side + TAPS <= *side, line / side);
        }
        for value in values.iter().take(width + 1 - TAPS).filter(|v| is_inside && !v.is_nan()) {
            sums = [sums[0] + value, sums[1] + 1.0];
        }
    }
    sums
}
