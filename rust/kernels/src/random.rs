//! Random streams that are the same on every platform.

use rand_distr::{Binomial, Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// The stream of one block of work. Keyed by block, it does not depend on the thread count.
    pub fn new(seed: u64, block: u64) -> Self {
        let scrambled = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
        Self(Xoshiro256PlusPlus::seed_from_u64(scrambled ^ block))
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform on [0, 1).
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline(always)]
    pub fn normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.0)
    }

    #[inline(always)]
    pub fn fill_normal(&mut self, out: &mut [f64]) {
        // A local copy of the state stays in registers.
        let mut local = Self(self.0.clone());
        out.iter_mut().for_each(|value| *value = local.normal());
        *self = local;
    }

    pub fn binomial(&mut self, tries: u64, chance: f64) -> u64 {
        Binomial::new(tries, chance).map_or(0, |binomial| binomial.sample(&mut self.0))
    }

    /// One unbiased integer below each bound, all from one word (Brackett-Rozinsky and Lemire).
    /// The product of the bounds must fit in 64 bits.
    #[inline(always)]
    pub fn below<const N: usize>(&mut self, bounds: [usize; N]) -> [usize; N] {
        let product: u64 = bounds.iter().map(|&bound| bound as u64).product();
        loop {
            let mut rest = self.bits();
            let mut draws = [0; N];
            for (draw, bound) in draws.iter_mut().zip(bounds) {
                let wide = u128::from(rest) * bound as u128;
                (*draw, rest) = ((wide >> 64) as usize, wide as u64);
            }
            if rest >= product || rest >= product.wrapping_neg() % product {
                return draws;
            }
        }
    }

    /// The number of heads in `tosses` fair tosses.
    #[inline(always)]
    pub fn heads(&mut self, tosses: u32) -> u32 {
        let whole: u32 = (0..tosses / 64).map(|_| self.bits().count_ones()).sum();
        whole + (self.bits() & ((1 << (tosses % 64)) - 1)).count_ones()
    }
}
