//! Random fields whose level sets make regions about `size` pixels across.

use crate::random::Stream;
use crate::{Error, Result, parallel, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// One random word for each square of `size` pixels, with a margin all round.
struct RandomGrid {
    words: Vec<u64>,
    across: usize,
    size: usize,
    width: usize,
}

impl RandomGrid {
    fn new(len: usize, width: usize, size: usize, seed: u64) -> Result<Self> {
        Error::unless(len > 0 && len.is_multiple_of(width), "a field needs whole rows")?;
        Error::unless((2..1 << 20).contains(&size), "regions must be 2 or more pixels across")?;
        let (down, across) = ((len / width).div_ceil(size) + 4, width.div_ceil(size) + 4);
        let mut stream = Stream::new(seed, 0);
        Ok(Self { words: (0..down * across).map(|_| stream.bits()).collect(), across, size, width })
    }

    fn fill(&self, field: &mut [u16], row: impl Fn(usize, &mut [u16]) + Sync) -> Result<()> {
        let size = self.width * (1 + (1 << 15) / self.width);
        parallel::fill(field, size, 2 * field.len(), |range, rows| {
            let numbers = range.start / self.width..;
            rows.chunks_exact_mut(self.width).zip(numbers).for_each(|(out, y)| row(y, out));
        })?;
        Ok(())
    }
}

/// Voronoi cells of one site per square, each cell with a random value.
pub fn voronoi_field(width: usize, size: usize, seed: u64, field: &mut [u16]) -> Result<()> {
    let grid = RandomGrid::new(field.len(), width, size, seed)?;
    grid.fill(field, |y, out| vectorized!(voronoi_row(&grid, y, out)))
}

#[simd]
fn voronoi_row<S: Simd>(_: S, grid: &RandomGrid, y: usize, out: &mut [u16]) {
    let size = grid.size as f32;
    let jitter = |bits: u64| f32::from(bits as u16) / 65536.0 * size;
    for (square, out) in out.chunks_mut(grid.size).enumerate() {
        // The nearest site is within two squares, and no farther than this square's site can be.
        let (mut sites, mut count) = ([(0.0, 0.0, 0); 25], 0);
        let site = |neighbour: usize| {
            let word =
                grid.words[(y / grid.size + neighbour / 5) * grid.across + square + neighbour % 5];
            let x = ((neighbour % 5) as f32 - 2.0) * size + jitter(word);
            let dy =
                ((neighbour / 5) as f32 - 2.0) * size + jitter(word >> 16) - (y % grid.size) as f32;
            (x, dy * dy, (word >> 32) as u32)
        };
        let (home_x, home_dy_squared, _) = site(12);
        let max_square = home_x.max(size - home_x) * home_x.max(size - home_x) + home_dy_squared;
        for neighbour in 0..25 {
            sites[count] = site(neighbour);
            let gap = sites[count].0 - sites[count].0.clamp(0.0, size);
            count += usize::from(gap * gap + sites[count].1 <= max_square);
        }
        for (out, first) in out.chunks_mut(16).zip((0..).step_by(16)) {
            let (mut least, mut values) = ([f32::MAX; 16], [0; 16]);
            for &(x, dy_squared, value) in &sites[..count] {
                for lane in 0..16 {
                    let dx = (first + lane as i32) as f32 - x;
                    let distance = dx * dx + dy_squared;
                    values[lane] = if distance < least[lane] { value } else { values[lane] };
                    least[lane] = if distance < least[lane] { distance } else { least[lane] };
                }
            }
            out.iter_mut().zip(values).for_each(|(out, value)| *out = value as u16);
        }
    }
}

/// Smooth noise: a cubic B-spline over random heights.
pub fn smooth_field(width: usize, size: usize, seed: u64, field: &mut [u16]) -> Result<()> {
    let grid = RandomGrid::new(field.len(), width, size, seed)?;
    let taps: Vec<[f32; 4]> = (0..size).map(|at| spline(at as f32 / size as f32)).collect();
    let by_tap = [0, 1, 2, 3].map(|tap| taps.iter().map(|weights| weights[tap]).collect());
    grid.fill(field, |y, out| vectorized!(smooth_row(&grid, &by_tap, y, out)))
}

fn spline(t: f32) -> [f32; 4] {
    let (outer, inner) = (|t: f32| t * t * t / 6.0, |t: f32| 2.0 / 3.0 - t * t * (1.0 - t / 2.0));
    [outer(1.0 - t), inner(t), inner(1.0 - t), outer(t)]
}

#[simd]
fn smooth_row<S: Simd>(_: S, grid: &RandomGrid, taps: &[Vec<f32>; 4], y: usize, out: &mut [u16]) {
    let mut heights = vec![0.0; grid.across];
    for (row, tap) in grid.words.chunks(grid.across).skip(y / grid.size).zip(taps) {
        for (height, &word) in heights.iter_mut().zip(row) {
            *height += tap[y % grid.size] * f32::from((word as u16).min(65_000));
        }
    }
    for (out, near) in out.chunks_mut(grid.size).zip(heights.windows(4)) {
        let [a, b, c, d] = taps.each_ref().map(|tap| &tap[..out.len()]);
        for (x, out) in out.iter_mut().enumerate() {
            let height = a[x] * near[0] + b[x] * near[1] + c[x] * near[2] + d[x] * near[3];
            // Adding 2^23 rounds the height and leaves it in the low bits.
            *out = (height + 8_388_608.0).to_bits() as u16;
        }
    }
}
