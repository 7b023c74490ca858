//! K-harmonic means, which is fuzzy C-means with another weight for each point.
//!
//! With `q = (least squared distance) / (this one)` and `r = q^(p/2)`, the paper's weight
//! `d^(-p-2) / sum(d^-p)^2` is `least^(p/2-1) r q / sum(r)^2`, which stays finite at distance zero.

use super::Step;
use super::fuzzy::{PointWeight, soft_step};
use crate::points::Points;
use crate::power::power;
use crate::{Error, Result};
use fearless_simd::prelude::*;

#[derive(Clone, Copy)]
struct Harmonic {
    exponent: f64,
    /// Scales squared distances to at most 1, as `power` requires.
    scale: f64,
}

impl PointWeight for Harmonic {
    #[inline(always)]
    fn factor<S: Simd>(self, simd: S, least: S::f64s, inverse: S::f64s) -> S::f64s {
        if self.exponent == 0.0 {
            return inverse;
        }
        inverse * power(simd, least * self.scale, self.exponent)
    }
}

/// One update of the centres, none of which is more than `max_distance` from a point. The objective
/// is the sum of `K / sum(d^-p)`.
pub fn harmonic_step(points: Points, centers: &[f64], p: f64, max_distance: f64) -> Result<Step> {
    Error::unless(p >= 2.0 && p.is_finite(), "the power p must be 2 or more")?;
    let max_distance = max_distance.max(1e-150);
    let point_weight = Harmonic { exponent: p / 2.0 - 1.0, scale: max_distance.powi(-2) };
    let mut step = soft_step(points, centers, 1.0 + 2.0 / p, point_weight)?;
    if step.objective > 0.0 {
        step.objective *= (centers.len() / points.bands) as f64 * max_distance.powf(p - 2.0);
        let message =
            "the distances to the power p are out of range; rescale the image, or lower p";
        Error::unless(step.objective.is_normal(), message)?;
    }
    Ok(step)
}
