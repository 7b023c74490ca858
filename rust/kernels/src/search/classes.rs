//! Objectives that are a sum over the classes of one band.

use crate::power::log2;
use crate::{Error, Result, vectorized};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use std::f64::consts::LN_2;
use std::ops::Range;

/// A class's value from two sums over its levels, its share `w` and a moment `m`.
#[derive(Clone, Copy, PartialEq)]
pub enum Formula {
    /// m^2 / w
    Square,
    /// ln w - m / w
    Entropy,
    /// -m ln(m / w)
    CrossEntropy,
}

/// A macro, so that it serves both scalars and vectors; `$ln` is their logarithm.
macro_rules! formula {
    ($formula:expr, $w:expr, $m:expr, $ln:expr) => {
        match $formula {
            Formula::Square => $m * $m / $w,
            Formula::Entropy => $ln($w) - $m / $w,
            Formula::CrossEntropy => -$m * $ln(($m / $w).max(f64::MIN_POSITIVE)),
        }
    };
}

impl Formula {
    #[inline(always)]
    pub fn value(self, share: f64, moment: f64) -> f64 {
        formula!(self, share, moment, f64::ln)
    }
}

/// Running totals, from which any class's value takes constant time.
pub struct ClassValues {
    formula: Formula,
    /// 1 if more of the value is better, else -1.
    sign: f64,
    shares: Vec<f64>,
    moments: Vec<f64>,
}

impl ClassValues {
    /// `totals` are the running shares and then the running moments, each from a leading zero.
    pub fn new(formula: Formula, sign: f64, totals: &[f64]) -> Result<Self> {
        Error::unless(totals.len() >= 4 && totals.len().is_multiple_of(2), "it takes two terms")?;
        let (shares, moments) = totals.split_at(totals.len() / 2);
        Ok(Self { formula, sign, shares: shares.into(), moments: moments.into() })
    }

    pub fn levels(&self) -> usize {
        self.shares.len() - 1
    }

    /// Whether a later end never has an earlier best start, as holds for Bregman divergences.
    pub fn is_monotone(&self) -> bool {
        match self.formula {
            Formula::Square => self.sign > 0.0,
            Formula::CrossEntropy => self.sign < 0.0,
            Formula::Entropy => false,
        }
    }

    /// The class's value, with the sign that makes more of it better.
    #[inline(always)]
    pub fn gain(&self, class: Range<usize>) -> f64 {
        let between = |totals: &[f64]| totals[class.end] - totals[class.start];
        self.sign * self.formula.value(between(&self.shares), between(&self.moments))
    }

    /// The loss of each row of edges.
    pub fn losses(&self, edges: &[u32], out: &mut [f64]) {
        vectorized!(losses(self, edges, out));
    }

    /// The gains of the classes that start at 0, 1 and so on, and end at `end`.
    pub fn gains(&self, end: usize, out: &mut [f64]) {
        vectorized!(gains(self, end, out));
    }
}

#[inline(always)]
fn vector_gain<S: Simd>(
    simd: S,
    classes: &ClassValues,
    share: S::f64s,
    moment: S::f64s,
) -> S::f64s {
    formula!(classes.formula, share, moment, |x| log2(simd, x) * LN_2) * classes.sign
}

/// Each class gets a lane, so a row's loss does not depend on the rows around it.
#[simd]
fn losses<S: Simd>(simd: S, classes: &ClassValues, edges: &[u32], out: &mut [f64]) {
    let (width, k) = (S::f64s::LEN, edges.len() / out.len() - 1);
    let padded = (out.len() * k).next_multiple_of(width);
    let mut sums = vec![1.0; 2 * padded];
    let (values, moments) = sums.split_at_mut(padded);
    let rows = values.chunks_exact_mut(k).zip(moments.chunks_exact_mut(k));
    for (edges, (shares, moments)) in edges.chunks_exact(k + 1).zip(rows) {
        let mut before = (0.0, 0.0);
        for ((&end, share), moment) in edges[1..].iter().zip(shares).zip(moments) {
            let totals = (classes.shares[end as usize], classes.moments[end as usize]);
            (*share, *moment, before) = (totals.0 - before.0, totals.1 - before.1, totals);
        }
    }
    for (shares, moments) in values.chunks_exact_mut(width).zip(moments.chunks_exact(width)) {
        let (share, moment) =
            (S::f64s::from_slice(simd, shares), S::f64s::from_slice(simd, moments));
        vector_gain(simd, classes, share, moment).store_slice(shares);
    }
    for (loss, gains) in out.iter_mut().zip(values.chunks_exact(k)) {
        *loss = -gains.iter().sum::<f64>();
    }
}

#[simd]
fn gains<S: Simd>(simd: S, classes: &ClassValues, end: usize, out: &mut [f64]) {
    let (width, last) = (S::f64s::LEN, [classes.shares[end], classes.moments[end]]);
    let vectorized_len = out.len() / width * width;
    let totals = classes.shares.chunks_exact(width).zip(classes.moments.chunks_exact(width));
    for (out, (shares, moments)) in out.chunks_exact_mut(width).zip(totals) {
        let share = -S::f64s::from_slice(simd, shares) + last[0];
        let moment = -S::f64s::from_slice(simd, moments) + last[1];
        vector_gain(simd, classes, share, moment).store_slice(out);
    }
    for (start, out) in out.iter_mut().enumerate().skip(vectorized_len) {
        *out = classes.gain(start..end);
    }
}
