//! The globally optimal K-means partition of one band, by dynamic programming.

use crate::points::Line;
use crate::{Error, Result, parallel};
use std::ops::Range;

/// The table of best splits is kept under 1 GB.
const MOST_CELLS: usize = 1 << 28;

/// The centres, in rising order, of the partition with the least sum of squared distances.
pub fn optimal_centers(line: &Line, k: usize) -> Result<Vec<f64>> {
    let len = line.values.len();
    if k == 0 || k > len {
        return Err(Error::TooFewValues { wanted: k, found: len });
    }
    Error::unless(k * len <= MOST_CELLS, "K times the distinct values passes 2^28; lower K")?;
    // best[end]: the most variance that the clusters so far explain in the first `end` values.
    let mut best: Vec<f64> = (0..=len).map(|end| explained(line, 0..end)).collect();
    let mut splits = vec![vec![0; len + 1]];
    for before in 1..k {
        let mut layer =
            Layer { line, previous: &best, best: vec![0.0; len + 1], splits: vec![0; len + 1] };
        let first_end = if before + 1 == k { len } else { before + 1 };
        layer.solve(first_end..len + 1, before..len)?;
        splits.push(layer.splits);
        best = layer.best;
    }
    let (mut centers, mut end) = (vec![0.0; k], len);
    for (center, splits) in centers.iter_mut().zip(splits).rev() {
        let (weight, moment) = line.sums(splits[end] as usize..end);
        (*center, end) = (line.origin + moment / weight, splits[end] as usize);
    }
    Ok(centers)
}

#[inline(always)]
fn explained(line: &Line, run: Range<usize>) -> f64 {
    let (weight, moment) = line.sums(run);
    moment * moment / weight
}

/// One more cluster on top of `previous`.
struct Layer<'a> {
    line: &'a Line,
    previous: &'a [f64],
    best: Vec<f64>,
    splits: Vec<u32>,
}

impl Layer<'_> {
    /// The best split never falls as the end rises, so each end's answer halves the search.
    fn solve(&mut self, ends: Range<usize>, starts: Range<usize>) -> Result<()> {
        if ends.is_empty() {
            return Ok(());
        }
        if ends.len() > 4096 {
            parallel::check_interrupt()?;
        }
        let end = ends.start.midpoint(ends.end - 1);
        let (mut split, mut best) = (starts.start, f64::NEG_INFINITY);
        for start in starts.start..starts.end.min(end) {
            let total = self.previous[start] + explained(self.line, start..end);
            (split, best) = if total > best { (start, total) } else { (split, best) };
        }
        (self.splits[end], self.best[end]) = (split as u32, best);
        self.solve(ends.start..end, starts.start..split + 1)?;
        self.solve(end + 1..ends.end, split..starts.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::{Points, Samples};

    #[test]
    fn finds_three_pairs() {
        let points = Points::new(Samples::U16(&[65535, 0, 30000, 1, 30001, 65534]), 1, None);
        let centers = optimal_centers(&Line::new(points.unwrap()).unwrap(), 3).unwrap();
        assert_eq!(centers, [0.5, 30000.5, 65534.5]);
    }
}
