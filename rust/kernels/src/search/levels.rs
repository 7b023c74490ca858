//! Turns candidate thresholds into classes of one band's distinct values.

use crate::{Error, Result, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Up to this K, a branch-free insertion sort is faster than the standard sort.
const MAX_INSERTION_SORT: usize = 12;

/// One band's distinct values, rising. K classes are K + 1 edges among them, from 0 to their count.
pub struct Levels {
    values: Vec<f64>,
    /// `ranks[i]` counts the values up to `values[0] + i`. Empty unless they are 16-bit integers.
    ranks: Vec<u32>,
}

impl Levels {
    pub fn new(values: Vec<f64>) -> Result<Self> {
        let is_rising = !values.is_empty() && values.is_sorted_by(|a, b| a < b);
        Error::unless(is_rising, "levels must rise")?;
        let (span, mut ranks) = (values[values.len() - 1] - values[0], Vec::new());
        if span < 65536.0 && values.iter().all(|value| value.fract() == 0.0) {
            for (rank, pair) in (1..).zip(values.windows(2)) {
                ranks.resize(ranks.len() + (pair[1] - pair[0]) as usize, rank);
            }
            ranks.push(values.len() as u32);
        }
        Ok(Self { values, ranks })
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// For each row of K - 1 thresholds its K + 1 edges: sorted, and moved by the fewest levels
    /// that leave no class empty. K is at least 2, and at most the count of levels.
    pub fn edges(&self, rows: &[f64], k: usize) -> Vec<u32> {
        vectorized!(edges(self, rows, k))
    }

    /// How many values are at most `threshold`. NaN gives the lowest count.
    #[inline(always)]
    fn count_at_most(&self, threshold: f64) -> u32 {
        if self.ranks.is_empty() {
            return self.values.partition_point(|&value| value <= threshold) as u32;
        }
        // Round down before subtracting, as the difference could round up to the next level.
        self.ranks[((threshold.floor() - self.values[0]) as usize).min(self.ranks.len() - 1)]
    }

    /// The highest level of each class but the last.
    pub fn thresholds(&self, edges: &[u32]) -> Vec<f64> {
        edges[1..edges.len() - 1].iter().map(|&edge| self.values[edge as usize - 1]).collect()
    }
}

#[simd]
fn edges<S: Simd>(_simd: S, levels: &Levels, rows: &[f64], k: usize) -> Vec<u32> {
    let mut all_edges = vec![0; rows.len() / (k - 1) * (k + 1)];
    for (thresholds, edges) in rows.chunks_exact(k - 1).zip(all_edges.chunks_exact_mut(k + 1)) {
        for (at, &threshold) in thresholds.iter().enumerate() {
            let mut edge = levels.count_at_most(threshold);
            for earlier in edges[1..].iter_mut().take(if k <= MAX_INSERTION_SORT { at } else { 0 })
            {
                (*earlier, edge) = (edge.min(*earlier), edge.max(*earlier));
            }
            edges[at + 1] = edge;
        }
        if k > MAX_INSERTION_SORT {
            edges[1..k].sort_unstable();
        }
        let (count, mut last) = (levels.count() as u32, 0);
        for (edge, classes_left) in edges[1..k].iter_mut().zip((1..k as u32).rev()) {
            last = (*edge).max(last + 1).min(count - classes_left);
            *edge = last;
        }
        edges[k] = count;
    }
    all_edges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_thresholds_give_classes_that_are_not_empty() {
        for shift in [0.0, 0.5] {
            let levels =
                Levels::new([-3.0, 0.0, 4.0, 9.0, 20.0].map(|v| v + shift).into()).unwrap();
            for (thresholds, expected) in [
                ([9.0, 3.9], [0, 2, 4, 5]),
                ([4.0, 4.0], [0, 3, 4, 5]),
                ([f64::INFINITY, 99.0], [0, 3, 4, 5]),
                ([f64::NAN, -99.0], [0, 1, 2, 5]),
            ] {
                assert_eq!(levels.edges(&thresholds.map(|t| t + shift), 3), expected);
            }
        }
    }
}
