//! Arithmetic modulo a random prime of 127 bits, in Montgomery form, and the chance that it misleads.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::ToPrimitive;
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use sha2::{Digest, Sha256};

use crate::base;
use crate::limits::Limit;
use crate::number::Rational;

/// A composite passes this many rounds of Miller-Rabin with a chance below 2^-128.
const PRIMALITY_ROUNDS: usize = 64;
/// There are more than 2^119 primes to draw from, and each has more than 2^119 residues.
const DOUBT_UNIT_BITS: u32 = 119;

/// Where all randomness comes from: a hash of the question, so that runs repeat and no model can aim at its prime.
#[derive(Clone, Copy, Default)]
pub struct Seed([u8; 32]);

impl AsRef<[u8]> for Seed {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Seed {
    /// An independent seed for each `purpose`.
    pub fn with(self, purpose: impl AsRef<[u8]>) -> Seed {
        Seed(Sha256::new().chain_update(self.0).chain_update(purpose).finalize().into())
    }

    pub fn stream(self, number: usize) -> Random {
        let mut generator = ChaCha12Rng::from_seed(self.0);
        generator.set_stream(number as u64);
        Random(generator)
    }
}

pub struct Random(ChaCha12Rng);

impl Random {
    fn bits_127(&mut self) -> u128 {
        (u128::from(self.0.next_u64()) << 64 | u128::from(self.0.next_u64())) >> 1
    }
}

/// An upper bound on the chance that a randomised proof is wrong, in units of 2^-119.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Doubt(u128);

impl Doubt {
    /// For taking a polynomial to be zero because it is at a random point. Either the point is a root, or the prime
    /// divides a coefficient, which has at most one prime factor of our size for every 126 bits.
    pub fn of_polynomial(degree: u128, coefficient_bits: u128) -> Doubt {
        Doubt(degree + coefficient_bits / 126 + 2)
    }

    pub fn plus(self, other: Doubt) -> Doubt {
        Doubt(self.0.saturating_add(other.0))
    }

    /// The bound is 2^-n for this n, unless there is no doubt at all.
    pub fn exponent(self) -> Option<u32> {
        (self.0 > 0).then(|| DOUBT_UNIT_BITS.saturating_sub(self.0.ilog2() + 1))
    }

    pub fn bound(self) -> Rational {
        self.exponent().map_or(Rational::ZERO, |n| BigRational::new(1.into(), BigInt::from(1) << n).into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Residue(u128);

impl Residue {
    pub const ZERO: Residue = Residue(0);

    #[inline]
    pub fn is_zero(self) -> bool {
        self.0 == 0
    }
}

#[derive(Clone, Copy)]
pub struct Field {
    prime: u128,
    /// -1 / prime modulo 2^64.
    negated_inverse: u64,
    pub one: Residue,
    /// 2^256 modulo the prime, which converts into Montgomery form.
    radix_squared: Residue,
}

impl Field {
    pub fn random(seed: Seed) -> Field {
        let mut random = seed.with("prime").stream(0);
        loop {
            let candidate = random.bits_127() | 1 << 126 | 1;
            if [3, 5, 7, 11, 13, 17, 19, 23, 29, 31].iter().all(|&small| !candidate.is_multiple_of(small)) {
                let field = Field::modulo(candidate);
                if (0..PRIMALITY_ROUNDS).all(|_| field.passes_miller_rabin(field.draw(&mut random))) {
                    return field;
                }
            }
        }
    }

    fn modulo(odd: u128) -> Field {
        let newton = |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub((odd as u64).wrapping_mul(inverse)));
        let one = Residue(odd.wrapping_neg() % odd);
        let mut field =
            Field { prime: odd, negated_inverse: (0..6).fold(1, newton).wrapping_neg(), one, radix_squared: one };
        field.radix_squared = (0..128).fold(one, |value, _| field.add(value, value));
        field
    }

    fn passes_miller_rabin(&self, base: Residue) -> bool {
        let twos = (self.prime - 1).trailing_zeros();
        let first = self.pow(base, (self.prime - 1) >> twos);
        let mut squares = std::iter::successors(Some(first), |&value| Some(self.mul(value, value))).take(twos as usize);
        first == self.one || squares.any(|value| self.add(value, self.one).is_zero())
    }

    /// A uniformly random residue other than 0.
    pub fn draw(&self, random: &mut Random) -> Residue {
        loop {
            let bits = random.bits_127();
            if (1..self.prime).contains(&bits) {
                return Residue(bits);
            }
        }
    }

    /// Brings a value from -prime..prime into range, without a branch that could not be predicted.
    #[inline(always)]
    fn lift(&self, signed: u128) -> Residue {
        Residue(signed.wrapping_add(self.prime & ((signed as i128) >> 127) as u128))
    }

    #[inline(always)]
    pub fn add(&self, a: Residue, b: Residue) -> Residue {
        self.lift((a.0 + b.0).wrapping_sub(self.prime))
    }

    #[inline(always)]
    pub fn sub(&self, a: Residue, b: Residue) -> Residue {
        self.lift(a.0.wrapping_sub(b.0))
    }

    #[inline(always)]
    pub fn mul(&self, a: Residue, b: Residue) -> Residue {
        let halves = |value: u128| (value as u64 as u128, value >> 64);
        let ((a_low, a_high), (p_low, p_high), (b_low, b_high)) = (halves(a.0), halves(self.prime), halves(b.0));
        // (total + a * digit + m * prime) / 2^64, with m chosen to make the division exact. It stays below 2 * prime.
        let round = |total: u128, digit: u128| {
            let (low, carry) = halves(a_low * digit + halves(total).0);
            let m = u128::from((low as u64).wrapping_mul(self.negated_inverse));
            a_high * digit + carry + (total >> 64) + m * p_high + ((m * p_low + low) >> 64)
        };
        self.lift(round(round(0, b_low), b_high).wrapping_sub(self.prime))
    }

    fn pow(&self, base: Residue, exponent: u128) -> Residue {
        (0..u128::BITS - exponent.leading_zeros()).rev().fold(self.one, |power, bit| {
            let square = self.mul(power, power);
            if exponent >> bit & 1 == 1 { self.mul(square, base) } else { square }
        })
    }

    pub fn inverse(&self, value: Residue) -> Residue {
        self.pow(value, self.prime - 2)
    }

    /// Inverts residues other than 0, at the price of one inversion and three products each.
    pub fn invert_all(&self, values: &mut [Residue]) {
        if values.is_empty() {
            return;
        }
        let mut product = self.one;
        let mut products_before = Vec::with_capacity(values.len());
        for value in values.iter() {
            products_before.push(product);
            product = self.mul(product, *value);
        }
        let mut inverse = self.inverse(product);
        for (value, before) in values.iter_mut().zip(products_before).rev() {
            (*value, inverse) = (self.mul(inverse, before), self.mul(inverse, *value));
        }
    }

    /// The residues of positive rationals.
    pub fn embed<'a>(&self, values: impl Iterator<Item = &'a Rational>) -> Result<Vec<Residue>, Limit> {
        let reduce = |big: &BigInt| big.mod_floor(&self.prime.into()).to_u128().expect("it is below the prime");
        let parts = values.map(|value| match value.small_parts() {
            Some((numerator, denominator)) => [numerator as u128, denominator as u128],
            None => [reduce(value.to_big().numer()), reduce(value.to_big().denom())],
        });
        let convert = |plain| self.mul(Residue(plain), self.radix_squared);
        let (numerators, mut denominators): (Vec<_>, Vec<_>) = parts.map(|[n, d]| (convert(n), convert(d))).unzip();
        if denominators.contains(&Residue::ZERO) {
            return Err(Limit::Other(
                "the random prime divides a denominator; any edit to the file draws another".into(),
            ));
        }
        self.invert_all(&mut denominators);
        Ok(numerators.into_iter().zip(denominators).map(|(numerator, inverse)| self.mul(numerator, inverse)).collect())
    }
}

impl base::Field for Field {
    type Element = Residue;

    fn is_zero(&self, value: &Residue) -> bool {
        value.is_zero()
    }

    fn product(&self, a: &Residue, b: &Residue) -> Residue {
        self.mul(*a, *b)
    }

    fn difference(&self, a: &Residue, b: &Residue) -> Residue {
        self.sub(*a, *b)
    }

    fn reciprocal(&self, value: &Residue) -> Residue {
        self.inverse(*value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_big_integers() {
        for purpose in 0..20u8 {
            let seed = Seed::default().with([purpose]);
            let (field, mut random) = (Field::random(seed), seed.stream(1));
            let prime = BigInt::from(field.prime);
            assert_eq!(BigInt::from(2).modpow(&(&prime - 1), &prime), 1.into());
            let plain = |value: Residue| BigInt::from(field.mul(value, Residue(1)).0);
            let top = Residue(field.prime - 1);
            for (a, b) in (0..50).map(|_| (field.draw(&mut random), field.draw(&mut random))).chain([(top, top)]) {
                assert_eq!(plain(field.mul(a, b)), plain(a) * plain(b) % &prime);
                assert_eq!(plain(field.add(a, b)), (plain(a) + plain(b)) % &prime);
                assert_eq!(plain(field.sub(a, b)), (plain(a) - plain(b)).mod_floor(&prime));
            }
        }
    }

    #[test]
    fn embeds_fractions_so_that_they_add_up() {
        let field = Field::random(Seed::default());
        let tiny: Rational = format!("1/1{}", "0".repeat(60)).parse().unwrap();
        let parts = [Rational::new(1, 3), &Rational::new(2, 3) - &tiny, tiny];
        let total = field.embed(parts.iter()).unwrap().into_iter().fold(Residue::ZERO, |a, b| field.add(a, b));
        assert_eq!(total, field.one);
    }
}
