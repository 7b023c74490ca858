//! Makes images. The bytes depend on the arguments alone: not on the platform, nor the threads,
//! so nothing here may fuse a multiplication with an addition or call the system's `libm`.

mod degrade;
mod fields;
mod gaussian;
mod regions;
mod shuffle;
mod texture;
mod voronoi_volume;

pub use degrade::{Degradation, degrade};
pub use fields::{smooth_field, voronoi_field};
pub use gaussian::{Gaussian, paint_gaussians};
pub use regions::{cut_field, fill_regions};
pub use shuffle::{Bin, multinomial, shuffle};
pub use texture::{Blur, blur, white_noise};
pub use voronoi_volume::voronoi_volume;

/// `count` numbers that are uniform on [0, 1).
pub fn uniforms(seed: u64, count: usize) -> Vec<f64> {
    let mut stream = crate::random::Stream::new(seed, 0);
    (0..count).map(|_| stream.uniform()).collect()
}

/// A type that holds levels or labels of up to 16 bits.
pub trait Level: Copy + Send + Sync {
    fn of(level: u16) -> Self;
}

macro_rules! level {
    ($($type:ty),*) => {$(
        impl Level for $type {
            #[inline(always)]
            fn of(level: u16) -> Self {
                level as Self
            }
        }
    )*};
}
level!(u8, u16, f32);
