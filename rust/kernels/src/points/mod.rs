//! Weighted points, and the reduction of an image to them.

mod bounds;
mod colours;
mod distinct;
mod lookup;
mod neighbourhood;
mod reduce;
mod sorted_band;

pub use bounds::bounds;
pub use lookup::look_up;
pub use neighbourhood::blend_neighbours;
pub use reduce::{Index, Reduction, reduce};
pub use sorted_band::SortedBand;

use crate::{Error, Result};

/// An image's distinct values and their counts, with an index from each pixel to its value.
pub struct Distinct<I> {
    /// The bytes of the distinct rows, in the pixels' own sample type.
    pub values: Vec<u8>,
    pub weights: Vec<f64>,
    pub index: I,
}

/// A type in which pixels are stored.
pub trait Sample: bytemuck::Pod + Default + PartialOrd + Send + Sync + Into<f64> {
    /// Bits that are equal exactly when the values are; in their order, for integers.
    fn key(self) -> u64;
    fn to_f32(self) -> f32;
    /// The nearest value of the type, for a value within its range.
    fn nearest(value: f64) -> Self;
}

macro_rules! sample {
    ($type:ty, |$x:ident| $key:expr, $round:path) => {
        impl Sample for $type {
            #[inline(always)]
            fn key(self) -> u64 {
                let $x = self;
                $key.into()
            }
            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                $round(value) as Self
            }
        }
    };
}
/// Adding 1.5 * 2^52 rounds a number and leaves it in the low bits; a cast would not vectorise.
#[inline(always)]
fn rounded(value: f64) -> u64 {
    (value + (3u64 << 51) as f64).to_bits()
}
sample!(u8, |x| x, rounded);
sample!(u16, |x| x, rounded);
sample!(i16, |x| x as u16 ^ 0x8000, rounded);
// Adding zero turns -0.0 into 0.0.
sample!(f32, |x| (x + 0.0).to_bits(), std::convert::identity);
sample!(f64, |x| (x + 0.0).to_bits(), std::convert::identity);

/// Rows of values, borrowed in the type that they came in.
#[derive(Clone, Copy)]
pub enum Samples<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    I16(&'a [i16]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Evaluates `$body` with the samples as a typed slice.
macro_rules! with_samples {
    ($samples:expr, |$data:ident| $body:expr) => {
        match $samples {
            $crate::points::Samples::U8($data) => $body,
            $crate::points::Samples::U16($data) => $body,
            $crate::points::Samples::I16($data) => $body,
            $crate::points::Samples::F32($data) => $body,
            $crate::points::Samples::F64($data) => $body,
        }
    };
}

/// As `with_samples`, with the common band counts as constants, so that their loops unroll.
macro_rules! with_rows {
    ($points:expr, |$data:ident, $bands:ident| $body:expr) => {
        $crate::points::with_samples!($points.samples, |$data| match $points.bands {
            1 => {
                let $bands = 1;
                $body
            }
            3 => {
                let $bands = 3;
                $body
            }
            $bands => $body,
        })
    };
}
pub(crate) use {with_rows, with_samples};

/// Finite points with positive weights; without weights, each counts once.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) bands: usize,
    pub(crate) len: usize,
}

impl<'a> Points<'a> {
    pub fn new(samples: Samples<'a>, bands: usize, weights: Option<&'a [f64]>) -> Result<Self> {
        let values = with_samples!(samples, |data| data.len());
        Error::unless(values > 0 && values.is_multiple_of(bands), "points need whole rows")?;
        let len = values / bands;
        Error::unless(len < u32::MAX as usize, "there are too many points")?;
        Error::unless(weights.is_none_or(|w| w.len() == len), "each point needs one weight")?;
        Ok(Self { samples, weights, bands, len })
    }

    /// Whether the samples are integers, whose sums are exact in any order.
    pub(crate) fn is_integer(&self) -> bool {
        !matches!(self.samples, Samples::F32(_) | Samples::F64(_))
    }

    #[inline(always)]
    pub(crate) fn weight(&self, point: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[point])
    }

    pub(crate) fn row(&self, point: usize) -> Vec<f64> {
        fn widen<T: Sample>(row: &[T]) -> Vec<f64> {
            row.iter().map(|&value| value.into()).collect()
        }
        with_samples!(self.samples, |data| widen(&data[point * self.bands..][..self.bands]))
    }

    /// Checks a flat array of centres, and returns their number.
    pub(crate) fn count_centers(&self, centers: &[f64]) -> Result<usize> {
        let k = centers.len() / self.bands;
        let is_valid = k * self.bands == centers.len() && (1..=usize::from(u16::MAX)).contains(&k);
        Error::unless(is_valid, "centres must be 1 to 65,535 rows with one value per band")?;
        Error::unless(centers.iter().all(|c| c.is_finite()), "centres must be finite")?;
        Ok(k)
    }

    /// The points in one job, and the cost of all jobs, for a pass against `k` centres.
    pub(crate) fn plan_jobs(&self, k: usize) -> (usize, usize) {
        let per_point = 2 + self.bands / 2 + k * (self.bands + 3) / 16;
        let size = ((1 << 16) / per_point).max(self.len / 1024).max(512);
        (size.next_multiple_of(64), self.len * per_point)
    }
}
