//! The image that shows where a result differs from its reference.

use super::labels::Labels;
use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use hashbrown::HashMap;

/// Writes 255 where `result`, read through `pairs` of (cluster, class), is not `reference`.
/// Pixels whose class is `ignored` get 0.
pub fn difference(
    reference: Labels,
    result: Labels,
    pairs: &[(i64, i64)],
    ignored: &[i64],
    out: &mut [u8],
) -> Result<()> {
    let valid = reference.len() == out.len() && result.len() == out.len();
    Error::unless(valid, "the maps must be equally large")?;
    let classes: HashMap<i64, i64> = pairs.iter().copied().collect();
    let small = std::array::from_fn(|cluster| classes.get(&(cluster as i64)).copied());
    let comparison = Comparison { reference, result, classes, small, ignored };
    parallel::fill(out, PIXELS_PER_JOB, 2 * out.len(), |range, out| {
        vectorized!(mark(&comparison, range.start, out));
    })?;
    Ok(())
}

struct Comparison<'a> {
    reference: Labels<'a>,
    result: Labels<'a>,
    classes: HashMap<i64, i64>,
    /// `classes` for the labels 0 to 255, as an array to avoid hashing.
    small: [Option<i64>; 256],
    ignored: &'a [i64],
}

#[simd]
fn mark<S: Simd>(_: S, comparison: &Comparison, first: usize, out: &mut [u8]) {
    let (mut classes, mut clusters) = ([0; 512], [0; 512]);
    for (out, first) in out.chunks_mut(512).zip((first..).step_by(512)) {
        comparison.reference.load(first, &mut classes);
        comparison.result.load(first, &mut clusters);
        for ((out, &class), cluster) in out.iter_mut().zip(&classes).zip(&clusters) {
            let small = comparison.small.get(*cluster as usize).copied();
            let expected = small.unwrap_or_else(|| comparison.classes.get(cluster).copied());
            *out = 255 * u8::from(expected.is_none() | (expected.unwrap_or(0) != class));
        }
        for ignored in comparison.ignored {
            for (out, class) in out.iter_mut().zip(&classes) {
                *out = if class == ignored { 0 } else { *out };
            }
        }
    }
}
