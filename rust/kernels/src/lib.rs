//! The per-pixel work of SIGT. Every kernel gives the same bits on any number of threads.

pub mod cluster;
mod error;
pub mod generate;
pub mod parallel;
pub mod points;
mod random;
pub mod score;

pub use error::{Error, Result};

/// Calls a `#[simd]` function with the best instruction set of this processor.
macro_rules! vectorized {
    ($function:ident($($argument:expr),* $(,)?)) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => $function(simd, $($argument),*))
    };
}
use vectorized;
