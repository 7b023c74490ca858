//! Every score that a contingency table gives.

use super::matching::max_weight_matching;
use super::table::{Cell, Table};
use crate::{Error, Result};

/// Scores that are undefined for the table are NaN.
pub struct Agreement {
    pub pixels: u64,
    pub correct: u64,
    pub largest_class: u64,
    pub kappa: f64,
    /// Normalised clustering accuracy.
    pub nca: f64,
    pub ari: f64,
    pub rand: f64,
    pub nmi: f64,
    /// Variation of information, in bits.
    pub vi: f64,
    /// How well the clusters cover the classes.
    pub covering: f64,
}

impl Table {
    /// The row of each column under the best one-to-one matching. Columns whose label is in
    /// `unassigned` get none.
    pub fn optimal_matching(&self, unassigned: &[i64]) -> Result<Vec<Option<usize>>> {
        let usable = self.usable(unassigned);
        let columns =
            max_weight_matching(self, |cell| cell.count as i64 * usable[cell.column as usize])?;
        let mut rows = vec![None; self.columns.len()];
        for (row, &column) in columns.iter().enumerate() {
            column.into_iter().for_each(|column| rows[column] = Some(row));
        }
        // Classes and clusters that share no pixel still pair up, as in a full assignment.
        let mut unmatched_rows = (0..columns.len()).filter(|&row| columns[row].is_none());
        for (row, _) in
            rows.iter_mut().zip(usable).filter(|(row, usable)| row.is_none() && *usable > 0)
        {
            *row = unmatched_rows.next();
        }
        Ok(rows)
    }

    /// For each column, 1 if it may be matched and 0 if not.
    fn usable(&self, unassigned: &[i64]) -> Vec<i64> {
        self.columns.iter().map(|label| i64::from(!unassigned.contains(label))).collect()
    }

    /// The scores, with accuracy and kappa under `matching`, the row of each column.
    pub fn agreement(&self, matching: &[Option<usize>], unassigned: &[i64]) -> Result<Agreement> {
        let valid = matching.len() == self.columns.len()
            && matching.iter().flatten().all(|&row| row < self.rows.len());
        Error::unless(valid, "the matching must give a row for each column")?;
        let (rows, columns) = self.totals();
        let pixels: u64 = rows.iter().sum();
        let total = pixels as f64;

        let hits =
            self.cells.iter().filter(|c| matching[c.column as usize] == Some(c.row as usize));
        let correct: u64 = hits.map(|cell| cell.count).sum();
        let by_chance =
            |(row, &size): (&Option<usize>, &u64)| Some(rows[(*row)?] as f64 * size as f64);
        let chance = matching.iter().zip(&columns).filter_map(by_chance).sum::<f64>() / total;

        let counts = GroupSums::of(self.cells.iter().map(|cell| cell.count));
        let margins = [&rows, &columns].map(|sizes| GroupSums::of(sizes.iter().copied()));
        let (ari, rand) = pair_scores(counts.pairs, margins[0].pairs, margins[1].pairs, pixels);
        let [joint, classes, clusters] =
            [counts, margins[0], margins[1]].map(|sizes| total.log2() - sizes.bits / total);
        let mutual = (classes + clusters - joint).min(classes.min(clusters)).max(0.0);
        let is_identical = [rows.len(), columns.len()] == [self.cells.len(); 2];
        Ok(Agreement {
            pixels,
            correct,
            largest_class: rows.iter().copied().max().unwrap_or(0),
            kappa: (correct as f64 - chance) / (total - chance),
            nca: self.nca(&rows, unassigned)?,
            ari,
            rand,
            nmi: if is_identical { 1.0 } else { 2.0 * mutual / (classes + clusters) },
            vi: if is_identical { 0.0 } else { classes + clusters - 2.0 * mutual },
            covering: self.covered(&rows, &columns, unassigned) / total,
        })
    }

    fn nca(&self, rows: &[u64], unassigned: &[i64]) -> Result<f64> {
        let usable = self.usable(unassigned);
        let recall = |cell: &Cell| cell.count as f64 / rows[cell.row as usize] as f64;
        // Integer weights, as rounding errors could keep the matching from terminating.
        let units: Vec<i64> = rows.iter().map(|&size| (1 << 56) / size as i64).collect();
        let weight = |cell: &Cell| cell.count as i64 * units[cell.row as usize];
        let columns =
            max_weight_matching(self, |cell| weight(cell) * usable[cell.column as usize])?;
        let matched =
            self.cells.iter().filter(|c| columns[c.row as usize] == Some(c.column as usize));
        let recalls: f64 = matched.map(recall).sum();
        Ok(if rows.len() > 1 { (recalls - 1.0) / (rows.len() - 1) as f64 } else { f64::NAN })
    }

    /// The sum over the classes of their size times their best intersection over union.
    fn covered(&self, rows: &[u64], columns: &[u64], unassigned: &[i64]) -> f64 {
        let usable = self.usable(unassigned);
        let weighted = |cell: &Cell| {
            let (class, cluster) = (rows[cell.row as usize], columns[cell.column as usize]);
            let shared = (cell.count as i64 * usable[cell.column as usize]) as f64;
            class as f64 * (shared / (class + cluster - cell.count) as f64)
        };
        let classes = self.cells.chunk_by(|a, b| a.row == b.row);
        classes.map(|cells| cells.iter().map(weighted).fold(0.0, f64::max)).sum()
    }
}

/// Sums over the sizes of some groups of pixels.
#[derive(Clone, Copy)]
struct GroupSums {
    /// The pairs of pixels that share a group.
    pairs: i128,
    /// The sum of `n log2 n`.
    bits: f64,
}

impl GroupSums {
    fn of(sizes: impl Iterator<Item = u64>) -> Self {
        let (mut total, mut small) = (Self { pairs: 0, bits: 0.0 }, [0u64; 32]);
        let mut add = |size: u64, times: u64| {
            total.pairs += i128::from(size) * i128::from(size - 1) / 2 * i128::from(times);
            total.bits += (size * times) as f64 * (size as f64).log2();
        };
        // A large table is mostly small counts, whose logarithms are then taken once.
        for size in sizes {
            match small.get_mut(size as usize) {
                Some(times) => *times += 1,
                None => add(size, 1),
            }
        }
        (0..)
            .zip(small)
            .skip(2)
            .filter(|&(_, times)| times > 0)
            .for_each(|(n, times)| add(n, times));
        total
    }
}

/// The adjusted and the plain Rand index, in integers until the last division.
fn pair_scores(both: i128, class: i128, cluster: i128, pixels: u64) -> (f64, f64) {
    let all = i128::from(pixels) * (i128::from(pixels) - 1) / 2;
    let disagreements = class + cluster - 2 * both;
    if disagreements == 0 {
        return (1.0, 1.0);
    }
    // Past three billion pixels the products would overflow, so the lowest bits are dropped.
    let shift = all.ilog2().saturating_sub(61);
    let [both, class, cluster, all, disagreements] =
        [both, class, cluster, all, disagreements].map(|pairs| pairs >> shift);
    let above_chance = 2 * (both * all - class * cluster);
    let max_above_chance = class * (all - cluster) + cluster * (all - class);
    (above_chance as f64 / max_above_chance as f64, (all - disagreements) as f64 / all as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pair_counts_do_not_overflow() {
        let cells = [((0, 0), 400_000), ((0, 1), 100_000), ((1, 0), 100_000), ((1, 1), 400_000)];
        let table = Table::new(cells.to_vec());
        let scores = table.agreement(&table.optimal_matching(&[]).unwrap(), &[]).unwrap();
        assert!((scores.ari - 0.35999935999872).abs() < 1e-14);
        assert_eq!((scores.correct, scores.kappa), (800_000, 0.6));
        let huge = Table::new(cells.map(|(labels, count)| (labels, count * 250_000)).to_vec());
        let scores = huge.agreement(&huge.optimal_matching(&[]).unwrap(), &[]).unwrap();
        assert!((scores.ari - 0.36).abs() < 1e-10 && (scores.nca - 0.6).abs() < 1e-10);
        assert_eq!(scores.correct, 200_000_000_000);
    }
}
