//! Makes superpixels connected: each piece of a label becomes one, and a small piece joins the
//! neighbour that is most like it. Pixels touch by their sides.

use super::{LANES, MASKED, for_each_run, lines_per_job};
use crate::{Result, parallel, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::ops::Range;

#[derive(Clone, Copy)]
struct Run {
    /// The column past its last. It starts where the run before it in the line ends.
    end: u32,
    label: i32,
}

/// A label map as runs of one label.
#[derive(Default)]
pub struct Runs {
    runs: Vec<Run>,
    /// For each line, the index past its last run.
    line_ends: Vec<usize>,
}

impl Runs {
    pub fn push_line(&mut self, labels: &[i32]) {
        vectorized!(push_runs(labels, &mut self.runs));
        self.line_ends.push(self.runs.len());
    }

    pub fn join(parts: Vec<Self>) -> Self {
        let mut all = Self::default();
        all.runs.reserve(parts.iter().map(|part| part.runs.len()).sum());
        for part in parts {
            all.line_ends.extend(part.line_ends.iter().map(|end| all.runs.len() + end));
            all.runs.extend(part.runs);
        }
        all
    }

    fn of_line(&self, line: usize) -> Range<usize> {
        line.checked_sub(1).map_or(0, |before| self.line_ends[before])..self.line_ends[line]
    }

    /// Each run of a line, as its index and its columns.
    fn spans(&self, line: usize) -> impl Iterator<Item = (usize, Range<u32>)> {
        let mut start = 0;
        self.of_line(line).map(move |run| {
            let end = self.runs[run].end;
            (run, std::mem::replace(&mut start, end)..end)
        })
    }

    /// The runs of a line that hold any of these columns.
    fn runs_at(&self, line: usize, columns: Range<u32>) -> Range<usize> {
        let runs = self.of_line(line);
        let holding = |column| self.runs[runs.clone()].partition_point(|run| run.end <= column);
        runs.start + holding(columns.start)..runs.start + holding(columns.end - 1) + 1
    }

    fn cost(&self) -> usize {
        32 * self.runs.len()
    }

    /// Appends the pairs of runs, one of each line, that touch and have the same label.
    fn link(&self, line: usize, earlier: usize, links: &mut Vec<[u32; 2]>) {
        let (here, there) = (self.of_line(line), self.of_line(earlier));
        let (mut a, mut b, mut count) = (here.start, there.start, links.len());
        links.resize(count + here.len() + there.len(), [0; 2]);
        // Branches would be mispredicted, so every pair is written, and only some are counted.
        while a < here.end {
            let (one, other) = (self.runs[a], self.runs[b]);
            links[count] = [a as u32, b as u32];
            count += usize::from(one.label == other.label);
            a += usize::from(one.end <= other.end);
            b += usize::from(other.end <= one.end);
        }
        links.truncate(count);
    }
}

#[simd]
fn push_runs<S: Simd>(simd: S, labels: &[i32], runs: &mut Vec<Run>) {
    for_each_run(simd, labels, |start, end| {
        runs.push(Run { end: end as u32, label: labels[start] })
    });
}

/// Disjoint sets, in which each set's root is its lowest member.
struct Sets(Vec<u32>);

impl Sets {
    fn new(len: usize) -> Self {
        Self((0..len as u32).collect())
    }

    fn root(&mut self, mut member: u32) -> u32 {
        loop {
            let parent = self.0[member as usize];
            let grandparent = self.0[parent as usize];
            if parent == grandparent {
                return parent;
            }
            (self.0[member as usize], member) = (grandparent, grandparent);
        }
    }

    /// Returns the root that stays and the one that goes; they are the same if nothing changed.
    fn unite(&mut self, a: u32, b: u32) -> [usize; 2] {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
        [a.min(b) as usize, a.max(b) as usize]
    }

    /// Makes each member's parent its root.
    fn flatten(&mut self) {
        for member in 0..self.0.len() {
            self.0[member] = self.0[self.0[member] as usize];
        }
    }

    /// Each member's set, numbered from 0, and how many sets there are.
    fn into_numbers(self) -> (Vec<u32>, usize) {
        let (mut numbers, mut count) = (self.0, 0);
        for member in 0..numbers.len() {
            let parent = numbers[member] as usize;
            numbers[member] = count;
            numbers[member] = numbers[parent];
            count += u32::from(parent == member);
        }
        (numbers, count as usize)
    }
}

/// A small piece, a piece that it touches, and how unlike their labels are.
type Contact = (u32, u32, f32);

/// The connected pieces of a map. Masked ones have no size.
struct Pieces {
    of_run: Vec<u32>,
    sizes: Vec<u32>,
}

impl Pieces {
    fn find(map: &Runs, grid: [usize; 3]) -> Result<Self> {
        let links = parallel::map(jobs(grid), map.cost(), |lines| {
            let mut links = vec![];
            for line in lines {
                for other in lines_beside(line, grid).filter(|&other| other < line) {
                    map.link(line, other, &mut links);
                }
            }
            links
        })?;
        let mut sets = Sets::new(map.runs.len());
        for links in links {
            parallel::check_interrupt()?;
            links.into_iter().for_each(|[a, b]| _ = sets.unite(a, b));
        }
        let (of_run, count) = sets.into_numbers();
        let mut sizes = vec![0; count];
        for line in 0..map.line_ends.len() {
            for (run, columns) in map.spans(line) {
                let has_data = map.runs[run].label != MASKED;
                sizes[of_run[run] as usize] += (columns.end - columns.start) * u32::from(has_data);
            }
        }
        Ok(Self { of_run, sizes })
    }

    /// The runs of a line that belong to small pieces. Listing them first saves a branch each.
    fn list_small(&self, runs: Range<usize>, min_size: u32, small: &mut Vec<usize>) {
        small.resize(runs.len(), 0);
        let mut count = 0;
        for run in runs {
            small[count] = run;
            count +=
                usize::from(self.sizes[self.of_run[run] as usize].wrapping_sub(1) < min_size - 1);
        }
        small.truncate(count);
    }

    /// In rounds, each group of pieces that is still small joins the neighbour most like it.
    fn join_small(&mut self, mut contacts: Vec<Vec<Contact>>, min_size: u32) -> Result<()> {
        let mut groups = Sets::new(self.sizes.len());
        let mut choices = vec![u64::MAX; self.sizes.len()];
        while !contacts.is_empty() {
            parallel::check_interrupt()?;
            for &(group, other, unlikeness) in contacts.iter().flatten() {
                // The bits of floats that are not negative have their order.
                let choice = u64::from(unlikeness.to_bits()) << 32 | u64::from(other);
                choices[group as usize] = choices[group as usize].min(choice);
            }
            for &(group, ..) in contacts.iter().flatten() {
                let choice = std::mem::replace(&mut choices[group as usize], u64::MAX);
                if choice != u64::MAX {
                    let [root, gone] = groups.unite(group, choice as u32);
                    let size = std::mem::take(&mut self.sizes[gone]);
                    self.sizes[root] += size;
                }
            }
            groups.flatten();
            for part in &mut contacts {
                part.retain_mut(|(group, other, _)| {
                    (*group, *other) = (groups.0[*group as usize], groups.0[*other as usize]);
                    self.sizes[*group as usize] < min_size && group != other
                });
            }
            contacts.retain(|part| !part.is_empty());
        }
        self.of_run.iter_mut().for_each(|piece| *piece = groups.0[*piece as usize]);
        Ok(())
    }
}

fn jobs([depth, height, width]: [usize; 3]) -> impl Iterator<Item = Range<usize>> {
    parallel::ranges(0..depth * height, lines_per_job(width))
}

fn lines_beside(line: usize, [depth, height, _]: [usize; 3]) -> impl Iterator<Item = usize> {
    let (plane, row) = (line / height, line % height);
    let before = [(row > 0).then(|| line - 1), (plane > 0).then(|| line - height)];
    let after =
        [(row + 1 < height).then_some(line + 1), (plane + 1 < depth).then_some(line + height)];
    before.into_iter().chain(after).flatten()
}

pub fn connect(
    map: Runs,
    grid: [usize; 3],
    min_size: u32,
    unlikeness: &(impl Fn(i32, i32) -> f32 + Sync),
    out: &mut [i32],
) -> Result<()> {
    let (width, cost, min_size) = (grid[2], map.cost(), min_size.max(1));
    let mut pieces = Pieces::find(&map, grid)?;
    // Nearly every small piece has a neighbour within a line, which takes no search.
    for looks_across in [false, true] {
        if !pieces.sizes.iter().any(|size| (1..min_size).contains(size)) {
            break;
        }
        let contacts = parallel::map(jobs(grid), cost, |lines| {
            let (mut contacts, mut small) = (vec![], vec![]);
            for line in lines {
                let in_line = map.of_line(line);
                pieces.list_small(in_line.clone(), min_size, &mut small);
                for &run in &small {
                    let mut touch = |other: usize| {
                        let (piece, other_piece) = (pieces.of_run[run], pieces.of_run[other]);
                        if piece != other_piece && map.runs[other].label != MASKED {
                            let unlikeness = unlikeness(map.runs[run].label, map.runs[other].label);
                            contacts.push((piece, other_piece, unlikeness));
                        }
                    };
                    touch(run.max(in_line.start + 1) - 1);
                    touch((run + 1).min(in_line.end - 1));
                    if looks_across {
                        let start = if run > in_line.start { map.runs[run - 1].end } else { 0 };
                        for other_line in lines_beside(line, grid) {
                            map.runs_at(other_line, start..map.runs[run].end).for_each(&mut touch);
                        }
                    }
                }
            }
            contacts
        })?;
        pieces.join_small(contacts, min_size)?;
    }
    let mut count = 0;
    let number = |&size: &u32| {
        count += i32::from(size > 0);
        if size > 0 { count - 1 } else { MASKED }
    };
    let numbers: Vec<_> = pieces.sizes.iter().map(number).collect();

    parallel::fill(out, lines_per_job(width) * width, cost, |pixels, out| {
        for (line, out) in (pixels.start / width..).zip(out.chunks_exact_mut(width)) {
            for (run, columns) in map.spans(line) {
                let number = numbers[pieces.of_run[run] as usize];
                let (start, end) = (columns.start as usize, columns.end as usize);
                // A fixed length needs no loop, and the next run overwrites the excess.
                match out.get_mut(start..start + 4 * LANES).filter(|_| end - start <= 4 * LANES) {
                    Some(block) => block.fill(number),
                    None => out[start..end].fill(number),
                }
            }
        }
    })?;
    Ok(())
}
