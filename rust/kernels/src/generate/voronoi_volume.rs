//! Voronoi cells in a volume.

use crate::random::Stream;
use crate::{Error, Result, parallel};

/// One site in each cube of `size` voxels, and a random value for each cell.
pub fn voronoi_volume(grid: [usize; 3], size: usize, seed: u64, field: &mut [u16]) -> Result<()> {
    let valid = !field.is_empty() && field.len() == grid.iter().product();
    Error::unless(valid, "a field needs whole slices")?;
    Error::unless((2..1 << 20).contains(&size), "regions must be 2 or more pixels across")?;
    let [deep, down, across] = grid.map(|side| side.div_ceil(size) + 4);
    let mut stream = Stream::new(seed, 0);
    let words: Vec<u64> = (0..deep * down * across).map(|_| stream.bits()).collect();
    let (side, width) = (size as f32, grid[2]);
    parallel::fill(field, width * (1 + (1 << 14) / width), 16 * field.len(), |range, rows| {
        let mut least = Vec::new();
        for (row, number) in rows.chunks_exact_mut(width).zip(range.start / width..) {
            let (z, y) = (number / grid[1], number % grid[1]);
            for (cube, out) in row.chunks_mut(size).enumerate() {
                // A site's x, its squared distance from this row, and its value.
                let site = |neighbour: usize| {
                    let [dz, dy, dx] = [neighbour / 25, neighbour / 5 % 5, neighbour % 5];
                    let word = words[((z / size + dz) * down + y / size + dy) * across + cube + dx];
                    let coordinate = |step: usize, shift: u32| {
                        (step as f32 - 2.0 + f32::from((word >> shift) as u16) / 65536.0) * side
                    };
                    let (a, b) = (
                        coordinate(dz, 0) - (z % size) as f32,
                        coordinate(dy, 16) - (y % size) as f32,
                    );
                    (coordinate(dx, 32), a * a + b * b, (word >> 48) as u16)
                };
                // The nearest site is within two cubes, and no farther than this cube's can be.
                let (x, row_square, _) = site(62);
                let max_square = x.max(side - x) * x.max(side - x) + row_square;
                least.clear();
                least.resize(out.len(), f32::MAX);
                for (x, row_square, value) in (0..125).map(site).filter(|site| site.1 <= max_square)
                {
                    for ((out, least), at) in out.iter_mut().zip(&mut least).zip(0i32..) {
                        let distance = (at as f32 - x) * (at as f32 - x) + row_square;
                        *out = if distance < *least { value } else { *out };
                        *least = distance.min(*least);
                    }
                }
            }
        }
    })?;
    Ok(())
}
