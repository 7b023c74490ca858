//! The gradient and the Hessian of one band, by central differences.

use super::{line_stride, store_clipped};
use crate::cluster::tile_array::{MAX_LANES, load_padded};
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Writes the first band of `values`, times `gain`, to `padded`, and repeats its edges once.
///
/// There may be gaps between the lines of `values`, whose `shape` is the grid and then the bands.
pub fn pad_first_band(
    values: &[f32],
    shape: &[usize],
    gain: f32,
    padded: &mut [f32],
) -> Result<()> {
    Error::unless(shape.len() > 2, "the values must be a picture or a volume")?;
    let (grid, bands) = (&shape[..shape.len() - 1], shape[shape.len() - 1]);
    let (rows, columns) = (grid[grid.len() - 2], grid[grid.len() - 1]);
    let valid = padded.len() == grid.iter().map(|side| side + 2).product();
    Error::unless(valid && columns > 0, "the padded band must match the grid")?;
    let pixels: usize = grid.iter().product();
    let stride = line_stride(values.len(), pixels / columns, columns * bands)?;
    let size = parallel::PIXELS_PER_JOB.next_multiple_of(columns + 2);
    parallel::fill(padded, size, pixels, |range, out| {
        for (out, line) in out.chunks_mut(columns + 2).zip(range.start / (columns + 2)..) {
            let slice = (line / (rows + 2)).clamp(1, pixels / rows / columns) - 1;
            let row = (line % (rows + 2)).clamp(1, rows) - 1;
            let values = &values[(slice * rows + row) * stride..][..columns * bands];
            for (out, pixel) in out[1..].iter_mut().zip(values.chunks_exact(bands)) {
                *out = pixel[0] * gain;
            }
            (out[0], out[columns + 1]) = (out[1], out[columns]);
        }
    })?;
    Ok(())
}

/// Describes the shape of a picture or volume around each pixel, in two rows of `AXES + 1` values.
///
/// `padded` has one more pixel on every side than `grid`. A derivative along an axis is multiplied
/// by its entry in `units`. `shapes` gets the gradient's length and the Hessian's eigenvalues,
/// largest first. `energies`, unless it is empty, gets the size of each first derivative and of
/// half the Laplacian. There may be gaps between the lines of `shapes`.
pub fn derivatives<const AXES: usize>(
    padded: &[f32],
    grid: [usize; AXES],
    units: [f32; AXES],
    shapes: &mut [f32],
    energies: &mut [f32],
) -> Result<()> {
    let (pixels, line_len) = (grid.iter().product::<usize>(), grid[AXES - 1] * (AXES + 1));
    let valid = pixels > 0 && padded.len() == grid.iter().map(|side| side + 2).product();
    let valid = valid && (energies.is_empty() || energies.len() == pixels * (AXES + 1));
    Error::unless(valid, "the band and the outputs must match the grid")?;
    let stride = line_stride(shapes.len(), pixels / grid[AXES - 1], line_len)?;
    let strides =
        std::array::from_fn(|axis| grid[axis + 1..].iter().map(|side| side + 2).product());
    let lines_per_job = parallel::PIXELS_PER_JOB.div_ceil(line_len);
    let mut pieces = energies.chunks_mut(lines_per_job * line_len);
    let jobs = shapes.chunks_mut(lines_per_job * stride).map(|shapes| (shapes, pieces.next()));
    parallel::map(jobs.enumerate(), 4 * pixels, |(job, (shapes, energies))| {
        let mut energies = energies.unwrap_or_default().chunks_mut(line_len);
        for (shapes, line) in shapes.chunks_mut(stride).zip(job * lines_per_job..) {
            let slice = line / grid[AXES - 2];
            let start = strides.iter().sum::<usize>() + (line + 2 * slice) * strides[AXES - 2];
            let (shapes, energies) = (&mut shapes[..line_len], energies.next().unwrap_or_default());
            vectorized!(describe_line(padded, start, strides, units, shapes, energies));
        }
    })?;
    Ok(())
}

#[simd]
fn describe_line<S: Simd, const AXES: usize>(
    simd: S,
    padded: &[f32],
    start: usize,
    strides: [usize; AXES],
    units: [f32; AXES],
    shapes: &mut [f32],
    energies: &mut [f32],
) {
    let (lanes, zero) = (S::f32s::LEN, S::f32s::splat(simd, 0.0));
    let mut energies = energies.chunks_mut(lanes * (AXES + 1));
    for (index, shapes) in shapes.chunks_mut(lanes * (AXES + 1)).enumerate() {
        let at = start + index * lanes;
        let (centre, mut hessian) = (load(simd, padded, at), [[zero; 3]; 3]);
        let (mut sizes, mut squares, mut laplacian) = ([zero; 4], zero, zero);
        for axis in 0..AXES {
            let (step, unit) = (strides[axis], units[axis]);
            let (before, after) = (load(simd, padded, at - step), load(simd, padded, at + step));
            sizes[axis] = ((after - before) * (unit / 2.0)).abs();
            squares += sizes[axis] * sizes[axis];
            hessian[axis][axis] = ((after - centre) + (before - centre)) * (unit * unit);
            laplacian += hessian[axis][axis];
            for other in 0..axis {
                let (ahead, behind) = (at + strides[other], at - strides[other]);
                let twist = (load(simd, padded, ahead + step) - load(simd, padded, ahead - step))
                    - (load(simd, padded, behind + step) - load(simd, padded, behind - step));
                hessian[axis][other] = twist * (unit * units[other] / 4.0);
            }
        }
        let [high, middle, low] =
            if AXES == 2 { eigenvalues_2d::<S>(hessian) } else { eigenvalues_3d(simd, hessian) };
        interleave::<S, AXES>(simd, [squares.sqrt(), high, middle, low], shapes);
        if let Some(energies) = energies.next() {
            sizes[AXES] = (laplacian * 0.5).abs();
            interleave::<S, AXES>(simd, sizes, energies);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> S::f32s {
    load_padded::<S, f32, f32>(simd, values, at)
}

#[inline(always)]
fn interleave<S: Simd, const AXES: usize>(simd: S, columns: [S::f32s; 4], out: &mut [f32]) {
    let mut rows = [0.0; 4 * MAX_LANES];
    for lane in 0..S::f32s::LEN {
        for column in 0..AXES + 1 {
            rows[lane * (AXES + 1) + column] = columns[column][lane];
        }
    }
    for index in 0..AXES + 1 {
        store_clipped::<S>(load(simd, &rows, index * S::f32s::LEN), out, index * S::f32s::LEN);
    }
}

/// Of a symmetric matrix, from its lower triangle. The third value is not used.
#[inline(always)]
fn eigenvalues_2d<S: Simd>([[a, ..], [b, c, _], [unused, ..]]: [[S::f32s; 3]; 3]) -> [S::f32s; 3] {
    let (mean, half) = ((a + c) * 0.5, (a - c) * 0.5);
    let radius = (half * half + b * b).sqrt();
    [mean + radius, mean - radius, unused]
}

/// Of a symmetric matrix, from its lower triangle, largest first.
///
/// With the matrix as mean + 2 spread B, the eigenvalues of B solve 4 x^3 - 3 x = 4 det B. The one
/// that lies furthest out is a simple root, which Newton's method finds at once.
#[inline(always)]
fn eigenvalues_3d<S: Simd>(simd: S, matrix: [[S::f32s; 3]; 3]) -> [S::f32s; 3] {
    let ([[a, ..], [d, b, _], [e, f, c]], one) = (matrix, S::f32s::splat(simd, 1.0));
    let mean = (a + b + c) * (1.0 / 3.0);
    let (a, b, c) = (a - mean, b - mean, c - mean);
    let spread =
        ((a * a + b * b + c * c) * (1.0 / 6.0) + (d * d + e * e + f * f) * (1.0 / 3.0)).sqrt();
    let scale = spread.simd_gt(0.0).select(one / spread, one);
    let (a, b, c, d, e, f) = (a * scale, b * scale, c * scale, d * scale, e * scale, f * scale);
    let cosine = (a * (b * c - f * f) - d * (d * c - f * e) + e * (d * f - b * e)) * 0.5;
    let size = cosine.abs().min(1.0);
    let mut root = size * 0.134 + 0.866;
    for _ in 0..2 {
        let square = root * root;
        root -= (root * (square * 4.0 - 3.0) - size) / (square * 12.0 - 3.0);
    }
    let gap = ((one - root * root).max(0.0) * 3.0).sqrt();
    let (outer, near, far) = (root * 2.0, gap - root, -gap - root);
    let is_high = cosine.simd_gt(0.0);
    [
        mean + spread * is_high.select(outer, -far),
        mean + spread * is_high.select(near, -near),
        mean + spread * is_high.select(far, -outer),
    ]
}
