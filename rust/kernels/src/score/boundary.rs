//! Boundaries as the Berkeley benchmark draws and matches them (Martin, Fowlkes and Malik 2004).

use super::labels::{Labels, with_labels};
use super::matching::heaviest_in_rows;
use super::surface::{GRID_RULE, each_flagged, is_grid};
use super::table::Cell;
use crate::{Error, Result, parallel};

/// Pairs of pixels within reach of each other, between two boundaries.
const MOST_PAIRS: usize = 1 << 25;
/// Distances are matched in this many parts of a pixel.
const FINENESS: f64 = 256.0;
/// So heavy that one more pair outweighs any saving of distance.
const PAIR_WEIGHT: i64 = 1 << 44;

/// The rising indices of the pixels that differ from the next to the right, below, or both,
/// thinned to lines one pixel wide.
pub fn boundary(labels: Labels, height: usize, width: usize) -> Result<Vec<u32>> {
    Error::unless(is_grid(&[height, width]) && height * width == labels.len(), GRID_RULE)?;
    // With a margin, every pixel has eight neighbours.
    let stride = width + 2;
    let mut canvas = vec![0u8; ((height + 2) * stride).next_multiple_of(8)];
    for (y, out) in canvas[stride + 1..].chunks_mut(stride).take(height).enumerate() {
        let starts = [y, (y + 1).min(height - 1)].map(|y| y * width);
        with_labels!(labels, |data| mark(starts.map(|at| &data[at..at + width]), out));
    }
    let mut pixels = Vec::new();
    each_flagged(&canvas, |at| pixels.push(at));
    thin(&mut canvas, &mut pixels, stride)?;
    Ok(pixels.iter().map(|at| ((at / stride - 1) * width + at % stride - 1) as u32).collect())
}

fn mark<T: Eq>([line, below]: [&[T]; 2], out: &mut [u8]) {
    let blocks = line.iter().zip(&line[1..]).zip(below.iter().zip(&below[1..]));
    for (out, ((own, right), (under, across))) in out.iter_mut().zip(blocks) {
        *out = u8::from(own != right) | u8::from(own != under) | u8::from(own != across);
    }
    out[line.len() - 1] = u8::from(line.last() != below.last());
}

/// Guo and Hall's (1989) two alternating passes, until neither takes a pixel away.
fn thin(canvas: &mut [u8], pixels: &mut Vec<usize>, stride: usize) -> Result<()> {
    let (mut pass, mut idle, mut gone) = (0, 0, Vec::new());
    while idle < 2 {
        parallel::check_interrupt()?;
        pixels.retain(|&at| {
            let (up, down) = (at - stride, at + stride);
            let ring = [at + 1, up + 1, up, up - 1, at - 1, down - 1, down, down + 1];
            let ring = ring.iter().rev().fold(0, |bits, &at| bits << 1 | canvas[at]);
            // The second pass is the first, turned by half.
            let is_kept = !is_spare(ring.rotate_right(4 * (pass % 2)));
            gone.extend((!is_kept).then_some(at));
            is_kept
        });
        (pass, idle) = (pass + 1, if gone.is_empty() { idle + 1 } else { 0 });
        gone.drain(..).for_each(|at| canvas[at] = 0);
    }
    Ok(())
}

/// `ring` has a bit for each neighbour, anticlockwise from the right.
fn is_spare(ring: u8) -> bool {
    let [next, after] = [1, 2].map(|steps| ring.rotate_right(steps));
    let count = |bits: u8| (bits & 0b0101_0101).count_ones();
    let is_simple = count(!ring & (next | after)) == 1;
    let is_no_end = (2..=3).contains(&count(ring | next).min(count(next | after)));
    let faces_the_pass = (next | after | !(ring >> 7)) & ring & 1 == 0;
    is_simple && is_no_end && faces_the_pass
}

/// For each of `references`: which pixels of `result` it matches. A matching is one to one and
/// within `reach`, has as many pairs as can be, and with `by_distance`, of those the least distance.
pub fn match_boundaries(
    result: &[u32],
    references: &[&[u32]],
    width: usize,
    reach: f64,
    by_distance: bool,
) -> Result<Vec<Vec<bool>>> {
    let are_rising = references.iter().chain([&result]).all(|pixels| pixels.is_sorted());
    Error::unless(are_rising && width > 0, "pixels must be rising indices into the picture")?;
    Error::unless((0.0..1e6).contains(&reach), "the reach must be under a million pixels")?;
    let cost = 256 * result.len() * references.len();
    let each = parallel::map(references.iter(), cost, |reference| {
        // A pixel that finds no partner costs a long search, so the fewer do the searching.
        let is_turned = reference.len() < result.len();
        let (from, to) = if is_turned { (*reference, result) } else { (result, *reference) };
        let cells = within_reach(from, to, width, reach)?;
        let mut rows: Vec<&[Cell]> = cells.chunk_by(|a, b| a.row == b.row).collect();
        // Taken in order along a line, each pixel would push all those before it one place on.
        rows.sort_by_cached_key(|row| row[0].row.wrapping_mul(0x9E37_79B9));
        let weight = |cell: &Cell| PAIR_WEIGHT - i64::from(by_distance) * cell.count as i64;
        let partners = heaviest_in_rows(&rows, to.len(), weight)?;
        let mut matched = vec![false; result.len()];
        for (row, column) in rows.iter().zip(partners) {
            if let Some(column) = column {
                matched[if is_turned { column } else { row[0].row as usize }] = true;
            }
        }
        Ok(matched)
    })?;
    each.into_iter().collect()
}

/// A cell for each pair within reach, whose count is its distance.
fn within_reach(from: &[u32], to: &[u32], width: usize, reach: f64) -> Result<Vec<Cell>> {
    let (width, most) = (width as i64, reach as i64);
    // For each row of the disc: its half-width, and the first of `to` that it has not passed.
    let half = |dy: i64| (reach * reach - (dy * dy) as f64).sqrt() as i64;
    let mut disc: Vec<_> = (-most..=most).map(|dy| (dy, half(dy), 0)).collect();
    let mut cells = Vec::new();
    for (row, &pixel) in (0..).zip(from) {
        let (y, x) = (i64::from(pixel) / width, i64::from(pixel) % width);
        for (dy, half, cursor) in &mut disc {
            let line = (y + *dy) * width;
            let (low, high) = (line + (x - *half).max(0), line + (x + *half).min(width - 1));
            *cursor += to[*cursor..].iter().take_while(|&&at| i64::from(at) < low).count();
            let near = (*cursor..to.len()).take_while(|&column| i64::from(to[column]) <= high);
            cells.extend(near.map(|column| {
                let dx = i64::from(to[column]) - line - x;
                let distance = ((dx * dx + *dy * *dy) as f64).sqrt();
                Cell { row, column: column as u32, count: (FINENESS * distance + 0.5) as u64 }
            }));
        }
        let rule = "over 33 million pairs of boundary pixels are within reach; lower the tolerance";
        Error::unless(cells.len() <= MOST_PAIRS, rule)?;
    }
    Ok(cells)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_more_pair_beats_a_nearer_one() {
        let matched = match_boundaries(&[1, 2], &[&[0, 1]], 9, 1.0, true).unwrap();
        assert_eq!(matched, [[true, true]]);
    }
}
