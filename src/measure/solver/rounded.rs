//! Numbers of 64 significant bits, in integers, whose every operation rounds in a stated direction.
//!
//! None is negative, so a computation that always rounds one way bounds the exact result from that side.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};

use crate::number::Rational;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    Up,
}

impl Rounding {
    pub const BOTH: [Rounding; 2] = [Rounding::Down, Rounding::Up];
}

/// `mantissa * 2^exponent`. The mantissa's top bit is set unless it is 0, so the derived order is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rounded {
    exponent: i64,
    mantissa: u64,
}

impl Rounded {
    pub const ZERO: Rounded = Rounded { exponent: i64::MIN / 4, mantissa: 0 };
    pub const ONE: Rounded = Rounded { exponent: -63, mantissa: 1 << 63 };

    #[inline]
    fn new(wide: u128, exponent: i64, rounding: Rounding) -> Rounded {
        if wide == 0 {
            return Rounded::ZERO;
        }
        let shift = wide.leading_zeros();
        let (wide, exponent) = (wide << shift, exponent + 64 - i64::from(shift));
        let carry = u64::from(rounding == Rounding::Up && wide as u64 != 0);
        match ((wide >> 64) as u64).checked_add(carry) {
            Some(mantissa) => Rounded { exponent, mantissa },
            None => Rounded { exponent: exponent + 1, mantissa: 1 << 63 },
        }
    }

    /// The value is not negative.
    pub fn of(value: &Rational, rounding: Rounding) -> Rounded {
        let (quotient, is_exact, shift) = match value.small_parts() {
            Some((0, _)) => return Rounded::ZERO,
            Some((numerator, denominator)) => {
                let shift = (numerator as u128).leading_zeros();
                let (quotient, rest) = ((numerator as u128) << shift).div_rem(&(denominator as u128));
                (quotient, rest == 0, i64::from(shift))
            }
            None => {
                let (numerator, denominator) = value.to_big().into_raw();
                let shift = 100 + denominator.bits() as i64 - numerator.bits() as i64;
                let (quotient, rest) = (numerator << shift.max(0)).div_rem(&(denominator << (-shift).max(0)));
                (quotient.to_u128().expect("it has about 100 bits"), rest.is_zero(), shift)
            }
        };
        Rounded::new(quotient + u128::from(rounding == Rounding::Up && !is_exact), -shift, rounding)
    }

    /// Exactly the guess, or 0 if that is no ordinary positive number.
    pub fn from_f64(guess: f64) -> Rounded {
        if !guess.is_normal() || guess < 0.0 {
            return Rounded::ZERO;
        }
        let bits = guess.to_bits();
        Rounded { exponent: (bits >> 52) as i64 - 1023 - 63, mantissa: bits << 11 | 1 << 63 }
    }

    pub fn to_f64(self) -> f64 {
        match self.exponent + 63 + 1023 {
            ..=0 => 0.0,
            2047.. => f64::INFINITY,
            biased => f64::from_bits((biased as u64) << 52 | self.mantissa << 1 >> 12),
        }
    }

    pub fn to_rational(self) -> Rational {
        if self == Rounded::ZERO {
            return Rational::ZERO;
        }
        let twos = self.mantissa.trailing_zeros();
        let (odd, exponent) = (BigInt::from(self.mantissa >> twos), self.exponent + i64::from(twos));
        BigRational::new_raw(odd << exponent.max(0), BigInt::from(1) << (-exponent).max(0)).into()
    }

    #[inline]
    pub fn times(self, other: Rounded, rounding: Rounding) -> Rounded {
        Rounded::new(u128::from(self.mantissa) * u128::from(other.mantissa), self.exponent + other.exponent, rounding)
    }

    /// In units of 2^(exponent - 63), for an exponent that is at least its own.
    #[inline]
    fn aligned(self, exponent: i64, rounding: Rounding) -> u128 {
        let (wide, shift) = (u128::from(self.mantissa) << 63, (exponent - self.exponent).min(127) as u32);
        let kept = wide >> shift;
        kept + u128::from(rounding == Rounding::Up && kept << shift != wide)
    }

    /// A power of two of which this number is fewer than 2^62.
    pub fn unit(self) -> Rounded {
        Rounded { exponent: self.exponent + 3 - 63, ..Rounded::ONE }
    }

    /// How many it is of the [`Rounded::unit`] of a number that is at least as large.
    pub fn in_units_of(self, largest: Rounded, rounding: Rounding) -> i64 {
        self.aligned(largest.exponent + 3 + 63, rounding) as i64
    }

    #[inline]
    pub fn plus(self, other: Rounded, rounding: Rounding) -> Rounded {
        let exponent = self.exponent.max(other.exponent);
        Rounded::new(self.aligned(exponent, rounding) + other.aligned(exponent, rounding), exponent - 63, rounding)
    }

    /// Of fewer than 2^32 products. They are added in units of 2^-96 of the largest, and normalised once.
    #[inline]
    pub fn sum_of_products(factors: impl Iterator<Item = (Rounded, Rounded)> + Clone, rounding: Rounding) -> Rounded {
        let top = factors.clone().map(|(a, b)| a.exponent + b.exponent).max().unwrap_or(0);
        let term = |(a, b): (Rounded, Rounded)| {
            let (wide, shift) = (u128::from(a.mantissa) * u128::from(b.mantissa), 32 + top - a.exponent - b.exponent);
            let kept = if shift < 128 { wide >> shift } else { 0 };
            kept + u128::from(rounding == Rounding::Up && wide != 0 && i64::from(wide.trailing_zeros()) < shift)
        };
        Rounded::new(factors.map(term).sum(), top + 32, rounding)
    }

    /// 0 if the other is greater.
    pub fn minus(self, other: Rounded, rounding: Rounding) -> Rounded {
        let exponent = self.exponent.max(other.exponent);
        let opposite = Rounding::BOTH[1 - rounding as usize];
        let difference = self.aligned(exponent, rounding).saturating_sub(other.aligned(exponent, opposite));
        Rounded::new(difference, exponent - 63, rounding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operation_bounds_the_exact_result_closely() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || {
            let mut part =
                || BigInt::from([1, 3, u64::MAX, random.u64(1..)][random.usize(..4)]) << (random.u8(..3) * 70);
            let value: Rational = BigRational::new(part(), part()).into();
            if random.u8(..10) == 0 { Rational::ZERO } else { value }
        };
        let check = |exact: Rational, [lower, upper]: [Rounded; 2]| {
            let (lower, upper) = (lower.to_rational(), upper.to_rational());
            assert!(lower <= exact && exact <= upper, "{lower} {exact} {upper}");
            assert!(&upper - &lower <= &exact * &Rational::new(1, 1 << 60));
        };
        for _ in 0..500 {
            let (x, y) = (draw(), draw());
            check(x.clone(), Rounding::BOTH.map(|rounding| Rounded::of(&x, rounding)));
            let (a, b) = (Rounded::of(&x, Rounding::Down), Rounded::of(&y, Rounding::Up));
            let (x, y) = (a.to_rational(), b.to_rational());
            check(&x * &y, Rounding::BOTH.map(|rounding| a.times(b, rounding)));
            let products = [(a, b), (a, a), (b, Rounded::ONE)].into_iter();
            check(&(&x * &(&x + &y)) + &y, Rounding::BOTH.map(|way| Rounded::sum_of_products(products.clone(), way)));
            check(&x + &y, Rounding::BOTH.map(|rounding| a.plus(b, rounding)));
            check((&x - &y).max(Rational::ZERO), Rounding::BOTH.map(|rounding| a.minus(b, rounding)));
            assert_eq!(a.cmp(&b), x.cmp(&y));
            assert_eq!(Rounded::from_f64(a.to_f64()).mantissa >> 11, a.mantissa >> 11);
        }
    }
}
