//! From Fortran order, in which scans are stored, to C order.

use crate::{Error, Result, parallel};

const TILE: usize = 16;

/// `source` has this `shape` in Fortran order. Tiles keep both sides in the cache.
pub fn from_fortran<T: Copy + Default + Eq + Send + Sync>(
    source: &[T],
    [depth, height, width]: [usize; 3],
    out: &mut [T],
) -> Result<()> {
    let len = depth.checked_mul(height).and_then(|area| area.checked_mul(width));
    let valid = len == Some(source.len()) && source.len() == out.len() && !out.is_empty();
    Error::unless(valid, "both arrays must have the shape")?;
    let area = height * width;
    parallel::fill(out, 4 * TILE * area, source.len(), |range, out| {
        let (first, slices) = (range.start / area, range.len() / area);
        for y in 0..height {
            for xs in parallel::ranges(0..width, TILE) {
                for zs in parallel::ranges(0..slices, TILE) {
                    let from = &source[(xs.start * height + y) * depth + first + zs.start..];
                    let to = &mut out[zs.start * area + y * width + xs.start..];
                    // Constant sides let the compiler use whole vectors.
                    match [zs.len(), xs.len()] {
                        [TILE, TILE] => {
                            transpose_tile(from, height * depth, to, area, [TILE, TILE])
                        }
                        sides => transpose_tile(from, height * depth, to, area, sides),
                    }
                }
            }
        }
    })?;
    Ok(())
}

#[inline(always)]
fn transpose_tile<T: Copy + Default + Eq>(
    from: &[T],
    from_stride: usize,
    to: &mut [T],
    to_stride: usize,
    [rows, columns]: [usize; 2],
) {
    let mut tile = [[T::default(); TILE]; TILE];
    for (x, line) in tile.iter_mut().enumerate().take(columns) {
        line[..rows].copy_from_slice(&from[x * from_stride..][..rows]);
    }
    // Four perfect shuffles of the rows transpose a 16 x 16 tile. Most tiles of a label map hold
    // one label, and need no shuffle.
    let is_uniform =
        tile.as_flattened().iter().fold(true, |all, &value| all & (value == tile[0][0]));
    for _ in 0..if is_uniform { 0 } else { TILE.ilog2() } {
        tile = std::array::from_fn(|row| {
            std::array::from_fn(|at| tile[row / 2 + at % 2 * TILE / 2][row % 2 * TILE / 2 + at / 2])
        });
    }
    for (z, line) in tile.iter().enumerate().take(rows) {
        to[z * to_stride..][..columns].copy_from_slice(&line[..columns]);
    }
}
