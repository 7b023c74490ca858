//! Reads an image a line at a time in single precision, so that it is never converted whole.

use crate::vectorized;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Keeps squared distances finite, whatever a masked pixel or an outlier holds.
const LARGEST: f32 = 1e12;

pub trait Lines: Sync {
    fn bands(&self) -> usize;

    fn pixels(&self) -> usize;

    /// Reads `len` pixels, `stride` apart from `first` on. `out` has an equal part for each band.
    fn read(&self, first: usize, stride: usize, len: usize, out: &mut [f32]);
}

/// Values as `(value - origin) * gain`, with an origin for each band.
pub struct Scaled<'a, T> {
    pub values: &'a [T],
    pub origin: &'a [f64],
    pub gain: f64,
}

impl<T: Copy + Into<f64> + Sync> Lines for Scaled<'_, T> {
    fn bands(&self) -> usize {
        self.origin.len()
    }

    fn pixels(&self) -> usize {
        self.values.len() / self.bands().max(1)
    }

    fn read(&self, first: usize, stride: usize, len: usize, out: &mut [f32]) {
        let bands = self.bands();
        let rows = out.chunks_exact_mut(out.len() / bands);
        for (band, (row, origin)) in rows.zip(self.origin).enumerate() {
            let values = &self.values[first * bands + band..];
            let convert = |(out, &value): (&mut f32, &T)| {
                let scaled = ((value.into() - origin) * self.gain) as f32;
                *out = if scaled.abs() < LARGEST { scaled } else { LARGEST.copysign(scaled) };
            };
            match stride * bands {
                1 => row[..len].iter_mut().zip(values).for_each(convert),
                step => row[..len].iter_mut().zip(values.iter().step_by(step)).for_each(convert),
            }
        }
    }
}

/// sRGB values as CIELAB, under the D65 white.
pub struct Srgb<'a, T> {
    colours: &'a [[T; 3]],
    /// The linear light of every value that the type has.
    linear: Vec<f32>,
}

impl<'a, T> Srgb<'a, T> {
    pub fn new(values: &'a [T], white: f32) -> Self {
        let decode = |level: u32| match (level as f32 / white).min(1.0) {
            share if share > 0.04045 => ((share + 0.055) / 1.055).powf(2.4),
            share => share / 12.92,
        };
        let linear = (0..1 << (8 * size_of::<T>())).map(decode).collect();
        Self { colours: values.as_chunks().0, linear }
    }
}

impl<T: Copy + Into<usize> + Sync> Lines for Srgb<'_, T> {
    fn bands(&self) -> usize {
        3
    }

    fn pixels(&self) -> usize {
        self.colours.len()
    }

    fn read(&self, first: usize, stride: usize, len: usize, out: &mut [f32]) {
        let (red, rest) = out.split_at_mut(out.len() / 3);
        let (green, blue) = rest.split_at_mut(red.len());
        let (red, green, blue) = (&mut red[..len], &mut green[..len], &mut blue[..len]);
        // With its length known, the table needs no bounds checks.
        let linear = &self.linear[..1 << (8 * size_of::<T>())];
        let colours = &self.colours[first..];
        for at in 0..len {
            let [r, g, b] = colours[at * stride];
            (red[at], green[at], blue[at]) = (linear[r.into()], linear[g.into()], linear[b.into()]);
        }
        vectorized!(linear_to_lab(red, green, blue));
    }
}

#[simd]
fn linear_to_lab<S: Simd>(_: S, red: &mut [f32], green: &mut [f32], blue: &mut [f32]) {
    for ((r, g), b) in red.iter_mut().zip(green).zip(blue) {
        // IEC 61966-2-1's matrix, with each row divided by the white.
        let x = lab_curve(0.433_946 * *r + 0.376_214 * *g + 0.189_840 * *b);
        let y = lab_curve(0.212_671 * *r + 0.715_160 * *g + 0.072_169 * *b);
        let z = lab_curve(0.017_757 * *r + 0.109_469 * *g + 0.872_774 * *b);
        (*r, *g, *b) = (116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z));
    }
}

/// The cube root is good to four digits: a guess from the bits, and two Newton steps on its inverse.
#[inline(always)]
fn lab_curve(light: f32) -> f32 {
    let mut inverse = f32::from_bits(0x54a2_3400 - (light.to_bits() >> 16) * 21845);
    let third = light * (1.0 / 3.0);
    for _ in 0..2 {
        let square = inverse * inverse;
        inverse = inverse * (4.0 / 3.0) - third * square * square;
    }
    if light > 0.008_856 { light * inverse * inverse } else { 7.787 * light + 4.0 / 29.0 }
}
