//! The seeded randomness of sampled runs.

use num_bigint::BigInt;
use num_rational::BigRational;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use crate::number::Rational;

/// SplitMix64. Its state is one word, so a simulation can keep one for each run, and take a step again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stream(u64);

impl Stream {
    /// It is read as a point in [0, 1), in units of 2^-64.
    #[inline(always)]
    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    #[inline(always)]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.roll()) * u128::from(bound)) >> 64) as u64
    }

    /// The least roll whose point is at least this share, which lies from 0 to 1. There may be none.
    pub fn threshold(share: &Rational) -> Option<u64> {
        u64::try_from((share.to_big() * BigRational::from(BigInt::from(1u128 << 64))).ceil().to_integer()).ok()
    }

    pub fn flip(&mut self, chance: &Rational) -> bool {
        match chance.small_parts() {
            Some((top, bottom)) => self.below(bottom as u64) < top as u64,
            None => self.pick([chance, &(&Rational::ONE - chance)].into_iter()) == 0,
        }
    }

    /// The first index at which the weights so far, as a share of all, pass the point of one roll.
    pub fn pick<'a>(&mut self, mut weights: impl Iterator<Item = &'a Rational> + Clone) -> usize {
        let (total, roll, mut below): (Rational, _, _) = (weights.clone().sum(), self.roll(), Rational::ZERO);
        let passes = |weight| {
            below += weight;
            let short = below.small_parts().zip(total.small_parts());
            match short.and_then(|((a, b), (c, d))| a.checked_mul(d).zip(b.checked_mul(c))) {
                Some((top, bottom)) => (top as u128) << 64 > u128::from(roll) * bottom as u128,
                None => Stream::threshold(&(&below / &total)).is_none_or(|threshold| roll < threshold),
            }
        };
        weights.position(passes).expect("the point lies below the total")
    }
}

pub enum Dice {
    /// What the seed of `run --sample` stands for.
    Seeded(Box<ChaCha8Rng>),
    Quick(Stream),
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice::Seeded(ChaCha8Rng::seed_from_u64(seed).into())
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        match self {
            Dice::Seeded(cipher) => ((u128::from(cipher.next_u64()) * u128::from(bound)) >> 64) as u64,
            Dice::Quick(stream) => stream.below(bound),
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last as u64 + 1) as usize));
    }

    /// One that is independent of all others that these dice give.
    pub fn stream(&mut self) -> Stream {
        Stream(self.below(u64::MAX))
    }

    /// An index in proportion to the weights, whose sum is positive.
    pub fn pick<'a>(&mut self, weights: impl Iterator<Item = &'a Rational> + Clone) -> usize {
        if let Dice::Quick(stream) = self {
            return stream.pick(weights);
        }
        let point = &Rational::new(self.below(1 << 62) as i64, 1 << 62) * &weights.clone().sum();
        let mut below = Rational::ZERO;
        let passes = |weight| {
            below += weight;
            below > point
        };
        weights.into_iter().position(passes).expect("the point lies below the total")
    }
}
