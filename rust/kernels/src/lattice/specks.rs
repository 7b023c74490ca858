//! Merges small regions of a label map into their neighbours, in one pass from the top.
//!
//! Every pixel before the current one is final: its region is large, or has no neighbour to join.
//! So a flood fill can stop when it meets such a pixel, and a map can be done strip by strip, given
//! the last line of the strip before.

use crate::{Error, Result, parallel};
use std::ops::Range;

/// Gives each region of under `min_size` pixels the label with which it shares the longest border;
/// a tie goes to the lowest. Pixels touch by their sides, and the label 0 is ignored.
///
/// Only regions that begin in `lines` are merged. If the map `continues_below`, a region that
/// reaches its last line is left as it is.
pub fn merge_specks<T: Copy + Ord + Default>(
    labels: &mut [T],
    grid: [usize; 3],
    min_size: usize,
    lines: Range<usize>,
    continues_below: bool,
) -> Result<()> {
    let valid = grid.iter().product::<usize>() == labels.len() && lines.end <= grid[0] * grid[1];
    Error::unless(valid && !labels.is_empty(), "the labels must match the grid")?;
    let (width, plane) = (grid[2], grid[1] * grid[2]);
    let end = labels.len() - if continues_below { width } else { 0 };
    let mut fill = FloodFill {
        grid,
        min_size,
        end,
        visited: vec![false; labels.len()],
        region: vec![],
        border: vec![],
    };
    for line in lines {
        parallel::check_interrupt()?;
        let (has_above, has_behind) = (line % grid[1] > 0, line >= grid[1]);
        for (column, first) in (line * width..(line + 1) * width).enumerate() {
            loop {
                let label = labels[first];
                let is_settled = label == T::default()
                    || (column > 0 && labels[first - 1] == label)
                    || (has_above && labels[first - width] == label)
                    || (has_behind && labels[first - plane] == label);
                if is_settled || !fill.merge(labels, first) {
                    break;
                }
            }
        }
    }
    Ok(())
}

struct FloodFill<T> {
    grid: [usize; 3],
    min_size: usize,
    /// A region that reaches this pixel may continue in the next strip.
    end: usize,
    visited: Vec<bool>,
    region: Vec<usize>,
    /// The label beyond each side of the region.
    border: Vec<T>,
}

impl<T: Copy + Ord + Default> FloodFill<T> {
    /// Whether the region of the pixel `first` was a speck, and now has another label.
    fn merge(&mut self, labels: &mut [T], first: usize) -> bool {
        let is_speck = self.explore(labels, first);
        self.region.iter().for_each(|&pixel| self.visited[pixel] = false);
        if !is_speck || self.border.is_empty() {
            return false;
        }
        self.border.sort_unstable();
        let longest = self.border.chunk_by(T::eq).rev().max_by_key(|sides| sides.len());
        let label = longest.expect("the border is not empty")[0];
        self.region.iter().for_each(|&pixel| labels[pixel] = label);
        true
    }

    /// Fills `region` and `border` from the pixel `first`, and returns whether it is a speck.
    fn explore(&mut self, labels: &[T], first: usize) -> bool {
        let ([_, height, width], label) = (self.grid, labels[first]);
        self.region.clear();
        self.border.clear();
        self.region.push(first);
        self.visited[first] = true;
        let mut done = 0;
        while let Some(&pixel) = self.region.get(done) {
            if self.region.len() >= self.min_size || pixel >= self.end {
                return false;
            }
            done += 1;
            let (line, column) = (pixel / width, pixel % width);
            let coordinates = [line / height, line % height, column];
            for ((coordinate, side), step) in
                coordinates.into_iter().zip(self.grid).zip([height * width, width, 1])
            {
                let before = (coordinate > 0).then(|| pixel - step);
                for next in
                    before.into_iter().chain((coordinate + 1 < side).then_some(pixel + step))
                {
                    if labels[next] != label {
                        self.border
                            .extend(Some(labels[next]).filter(|&other| other != T::default()));
                    } else if next < first {
                        return false;
                    } else if !std::mem::replace(&mut self.visited[next], true) {
                        self.region.push(next);
                    }
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_speck_joins_the_longest_border_and_an_island_stays() {
        let mut labels: [u8; 15] = [1, 1, 2, 0, 4, 1, 3, 2, 0, 0, 1, 1, 2, 2, 2];
        merge_specks(&mut labels, [1, 3, 5], 2, 0..3, false).unwrap();
        assert_eq!(labels, [1, 1, 2, 0, 4, 1, 1, 2, 0, 0, 1, 1, 2, 2, 2]);
    }
}
