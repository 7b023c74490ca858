//! Joins the cheapest pair of touching regions, again and again.
//!
//! A pair's cost is a product of powers, and is kept as its logarithm.

use crate::{Error, Result, parallel};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A row for each region. The factor is the squared distance of a pair's rows.
    Means,
    /// The same with the chi-squared distance.
    Histograms,
    /// A value for each border, which is the factor.
    Strengths,
}

/// One factor of the cost. What joins gets the weighted mean of its parts' rows.
pub struct Term {
    pub kind: Kind,
    pub rows: Vec<f32>,
    pub exponent: f64,
}

pub struct Graph {
    pub sizes: Vec<f64>,
    /// The regions on either side of each border.
    pub pairs: Vec<[u32; 2]>,
    pub lengths: Vec<f64>,
    pub terms: Vec<Term>,
    /// Of `a b / (a + b)`, for a pair's sizes.
    pub size_exponent: f64,
    pub length_exponent: f64,
    /// Each factor is raised by this share of its first mean, so that none alone can make a cost 0.
    pub floor: f64,
}

const NONE: u32 = u32::MAX;

/// The pairs that were joined, in order. The `i`th makes the node `regions + i`.
pub fn merge_regions(mut graph: Graph) -> Result<Vec<[u32; 2]>> {
    graph.check()?;
    let (regions, borders) = (graph.sizes.len(), graph.pairs.len());
    let floor_of = |term: &Term| {
        let total: f64 = (0..borders).map(|border| graph.factor(term, border)).sum();
        (graph.floor * total / borders as f64).max(f64::MIN_POSITIVE)
    };
    let floors: Vec<_> = graph.terms.iter().map(floor_of).collect();
    // A border's entry in the queue is stale unless it has this cost. A border that is gone has none.
    let mut costs: Vec<_> = (0..borders).map(|border| Some(graph.cost(border, &floors))).collect();
    let mut queue: BinaryHeap<_> =
        costs.iter().flatten().copied().zip(0..borders).map(Reverse).collect();
    let mut borders_of = vec![vec![]; regions];
    for (border, pair) in graph.pairs.iter().enumerate() {
        pair.iter().for_each(|&region| borders_of[region as usize].push(border));
    }
    let (mut nodes, mut merges): (Vec<_>, _) = ((0..regions as u32).collect(), vec![]);
    let mut border_with = vec![NONE; regions];

    while let Some(Reverse((cost, cheapest))) = queue.pop() {
        if costs[cheapest] != Some(cost) {
            continue;
        }
        if merges.len().is_multiple_of(64) {
            parallel::check_interrupt()?;
        }
        let [kept, gone] = graph.pairs[cheapest].map(|region| region as usize);
        let node = (regions + merges.len()) as u32;
        merges.push([std::mem::replace(&mut nodes[kept], node), nodes[gone]]);
        graph.join_regions(kept, gone);

        let mut around = std::mem::take(&mut borders_of[kept]);
        around.extend(std::mem::take(&mut borders_of[gone]));
        around.retain(|&border| {
            let other =
                graph.pairs[border].into_iter().find(|&r| ![kept, gone].contains(&(r as usize)));
            let (Some(_), Some(other)) = (costs[border].take(), other) else { return false };
            let first = border_with[other as usize];
            if first == NONE {
                border_with[other as usize] = border as u32;
                graph.pairs[border] = [kept as u32, other];
            } else {
                graph.join_borders(first as usize, border);
            }
            first == NONE
        });
        for &border in &around {
            border_with[graph.pairs[border][1] as usize] = NONE;
            let cost = graph.cost(border, &floors);
            costs[border] = Some(cost);
            queue.push(Reverse((cost, border)));
        }
        borders_of[kept] = around;
        if queue.len() > 4 * borders {
            queue.retain(|&Reverse((cost, border))| costs[border] == Some(cost));
        }
    }
    Ok(merges)
}

impl Graph {
    fn check(&self) -> Result<()> {
        let (regions, borders) = (self.sizes.len(), self.pairs.len());
        let is_pair = |&[a, b]: &[u32; 2]| a != b && (a.max(b) as usize) < regions;
        let is_positive = |value: &f64| value.is_finite() && *value > 0.0;
        let fits = |term: &Term| match term.kind {
            Kind::Strengths => term.rows.len() == borders,
            _ => term.rows.len().is_multiple_of(regions),
        };
        let is_allowed = |term: &Term| {
            term.rows
                .iter()
                .all(|&value| value.is_finite() && (value >= 0.0 || term.kind == Kind::Means))
        };
        Error::unless(self.pairs.iter().all(is_pair), "a border must lie between two regions")?;
        let has_rows = self.lengths.len() == borders && self.terms.iter().all(fits);
        Error::unless(has_rows, "there must be a row for each region, or for each border")?;
        let has_sizes = self.sizes.iter().chain(&self.lengths).all(is_positive);
        Error::unless(has_sizes, "sizes and lengths must be positive")?;
        Error::unless(
            self.terms.iter().all(is_allowed),
            "rows must be finite, and only means may be negative",
        )
    }

    fn factor(&self, term: &Term, border: usize) -> f64 {
        let width = term.rows.len() / self.sizes.len();
        let row = |side: usize| &term.rows[self.pairs[border][side] as usize * width..][..width];
        f64::from(match term.kind {
            Kind::Means => sum(row(0), row(1), |a, b| (a - b) * (a - b)),
            Kind::Histograms => sum(row(0), row(1), |a, b| (a - b) * (a - b) / (a + b + 1e-12)),
            Kind::Strengths => term.rows[border],
        })
    }

    /// As an integer that has the order of the costs.
    fn cost(&self, border: usize, floors: &[f64]) -> i64 {
        let [a, b] = self.pairs[border].map(|region| self.sizes[region as usize]);
        let mut cost = self.size_exponent * (a * b / (a + b)).ln();
        cost += self.length_exponent * self.lengths[border].ln();
        for (term, floor) in self.terms.iter().zip(floors) {
            cost += term.exponent * (self.factor(term, border) + floor).ln();
        }
        let bits = cost.to_bits() as i64;
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }

    fn join_regions(&mut self, kept: usize, gone: usize) {
        self.sizes[kept] += self.sizes[gone];
        let share = (self.sizes[gone] / self.sizes[kept]) as f32;
        for term in self.terms.iter_mut().filter(|term| term.kind != Kind::Strengths) {
            let width = term.rows.len() / self.sizes.len();
            for column in 0..width {
                let (to, from) = (kept * width + column, gone * width + column);
                term.rows[to] += share * (term.rows[from] - term.rows[to]);
            }
        }
    }

    fn join_borders(&mut self, kept: usize, gone: usize) {
        self.lengths[kept] += self.lengths[gone];
        let share = (self.lengths[gone] / self.lengths[kept]) as f32;
        for term in self.terms.iter_mut().filter(|term| term.kind == Kind::Strengths) {
            term.rows[kept] += share * (term.rows[gone] - term.rows[kept]);
        }
    }
}

/// Sums in eight lanes, which the compiler makes into vectors.
fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((whole_a, rest_a), (whole_b, rest_b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in whole_a.iter().zip(whole_b) {
        for lane in 0..8 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum::<f32>() + rest_a.iter().zip(rest_b).map(|(&a, &b)| term(a, b)).sum::<f32>()
}
