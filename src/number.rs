//! Exact rationals that live in machine integers and widen only on overflow.

use std::cmp::Ordering;
use std::fmt;
use std::hash::BuildHasher;
use std::iter::Sum;
use std::num::NonZeroI64;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};
use std::str::FromStr;
use std::sync::Arc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use rustc_hash::FxBuildHasher;

/// Always in lowest terms, and `Small` whenever it fits, so that derived equality and hashing are right.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Form {
    /// The denominator is never 0, which leaves room to tell the forms apart within two words.
    Small(i64, NonZeroI64),
    Big(Arc<BigRational>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rational(Form);

#[inline]
fn gcd(mut a: u64, mut b: u64) -> u64 {
    if a == 0 || b == 0 {
        return a | b;
    }
    let twos = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    loop {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), a.abs_diff(b));
        if b == 0 {
            return a << twos;
        }
    }
}

/// a/b + c/d, not yet in lowest terms.
#[inline]
fn add_fractions(a: i128, b: i128, c: i128, d: i128) -> (i128, i128) {
    if b == d { (a + c, b) } else { (a * d + c * b, b * d) }
}

/// The library's method takes a round for each bit of the longer number, which one division spares.
fn big_gcd(a: &BigInt, b: &BigInt) -> BigInt {
    let (long, short) = if a.bits() < b.bits() { (b, a) } else { (a, b) };
    if short.is_zero() { long.abs() } else { (long % short).gcd(short) }
}

/// Cancelling crosswise leaves it in lowest terms.
fn big_product(x: BigRational, y: BigRational) -> BigRational {
    let (first, second) = (big_gcd(x.numer(), y.denom()), big_gcd(y.numer(), x.denom()));
    BigRational::new_raw((x.numer() / &first) * (y.numer() / &second), (x.denom() / second) * (y.denom() / first))
}

impl Rational {
    pub const ZERO: Rational = Rational::reduced(0, 1);
    pub const ONE: Rational = Rational::reduced(1, 1);

    #[inline(always)]
    const fn reduced(numerator: i64, denominator: i64) -> Rational {
        Rational(Form::Small(numerator, NonZeroI64::new(denominator).expect("a denominator is positive")))
    }

    /// `numerator / denominator`; the denominator is positive.
    #[inline]
    pub fn new(numerator: i64, denominator: i64) -> Rational {
        debug_assert!(denominator > 0);
        if denominator == 1 || numerator == 1 {
            return Rational::reduced(numerator, denominator);
        }
        match gcd(numerator.unsigned_abs(), denominator as u64) as i64 {
            1 => Rational::reduced(numerator, denominator),
            common => Rational::reduced(numerator / common, denominator / common),
        }
    }

    #[inline(always)]
    fn from_wide(numerator: i128, denominator: i128) -> Rational {
        match (i64::try_from(numerator), i64::try_from(denominator)) {
            (Ok(numerator), Ok(denominator)) => Rational::new(numerator, denominator),
            _ => Rational::widened(numerator, denominator),
        }
    }

    #[cold]
    fn widened(numerator: i128, denominator: i128) -> Rational {
        BigRational::new(numerator.into(), denominator.into()).into()
    }

    /// The numerator and denominator, if both fit a machine integer.
    #[inline]
    pub fn small_parts(&self) -> Option<(i64, i64)> {
        match self.0 {
            Form::Small(numerator, denominator) => Some((numerator, denominator.get())),
            Form::Big(_) => None,
        }
    }

    /// Equal numbers have equal hashes. It is cheap, and needs mixing before a table can use it.
    #[inline]
    pub fn quick_hash(&self) -> u64 {
        match &self.0 {
            Form::Small(numerator, denominator) => (*numerator as u64).rotate_left(32) ^ denominator.get() as u64,
            Form::Big(big) => FxBuildHasher.hash_one((big.numer(), big.denom())),
        }
    }

    pub fn to_big(&self) -> BigRational {
        match &self.0 {
            Form::Small(numerator, denominator) => BigRational::new_raw((*numerator).into(), denominator.get().into()),
            Form::Big(big) => (**big).clone(),
        }
    }

    /// The value, if it is an integer that fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        self.small_parts().filter(|&(_, denominator)| denominator == 1).map(|(numerator, _)| numerator)
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Form::Small(_, denominator) => denominator.get() == 1,
            Form::Big(big) => big.is_integer(),
        }
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Form::Small(0, _))
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        self.small_parts() == Some((1, 1))
    }

    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Form::Small(numerator, _) => *numerator < 0,
            Form::Big(big) => big.is_negative(),
        }
    }

    pub fn abs(&self) -> Rational {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn floor(&self) -> Rational {
        match &self.0 {
            Form::Small(numerator, denominator) => numerator.div_euclid(denominator.get()).into(),
            Form::Big(big) => big.floor().into(),
        }
    }

    /// The length in bits of the numerator or the denominator, whichever is longer.
    pub fn bits(&self) -> u64 {
        match &self.0 {
            Form::Small(n, d) => u64::from(u64::BITS - (n.unsigned_abs() | d.get() as u64).leading_zeros()),
            Form::Big(big) => big.numer().bits().max(big.denom().bits()),
        }
    }

    #[inline]
    fn combine(
        &self,
        other: &Rational,
        small: impl FnOnce(i128, i128, i128, i128) -> (i128, i128),
        big: fn(BigRational, BigRational) -> BigRational,
    ) -> Rational {
        if let (Some((a, b)), Some((c, d))) = (self.small_parts(), other.small_parts()) {
            let (numerator, denominator) = small(a.into(), b.into(), c.into(), d.into());
            return Rational::from_wide(numerator, denominator);
        }
        big(self.to_big(), other.to_big()).into()
    }
}

impl Default for Rational {
    fn default() -> Rational {
        Rational::ZERO
    }
}

impl From<i64> for Rational {
    #[inline]
    fn from(integer: i64) -> Rational {
        Rational::reduced(integer, 1)
    }
}

impl From<BigRational> for Rational {
    fn from(big: BigRational) -> Rational {
        match (big.numer().to_i64(), big.denom().to_i64()) {
            (Some(numerator), Some(denominator)) => Rational::reduced(numerator, denominator),
            _ => Rational(Form::Big(Arc::new(big))),
        }
    }
}

impl Add for &Rational {
    type Output = Rational;

    #[inline]
    fn add(self, other: &Rational) -> Rational {
        if let (Some(a), Some(b)) = (self.to_i64(), other.to_i64())
            && let Some(sum) = a.checked_add(b)
        {
            return sum.into();
        }
        if self.is_zero() {
            return other.clone();
        }
        self.combine(other, add_fractions, |x, y| x + y)
    }
}

impl Sub for &Rational {
    type Output = Rational;

    fn sub(self, other: &Rational) -> Rational {
        self.combine(other, |a, b, c, d| add_fractions(a, b, -c, d), |x, y| x - y)
    }
}

impl Mul for &Rational {
    type Output = Rational;

    #[inline]
    fn mul(self, other: &Rational) -> Rational {
        match (self.is_one(), other.is_one()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => self.combine(other, |a, b, c, d| (a * c, b * d), big_product),
        }
    }
}

impl Div for &Rational {
    type Output = Rational;

    fn div(self, other: &Rational) -> Rational {
        assert!(!other.is_zero(), "division by zero");
        self.combine(other, |a, b, c, d| (a * d * c.signum(), b * c.abs()), |x, y| big_product(x, y.recip()))
    }
}

impl Neg for &Rational {
    type Output = Rational;

    fn neg(self) -> Rational {
        &Rational::ZERO - self
    }
}

impl AddAssign<&Rational> for Rational {
    #[inline]
    fn add_assign(&mut self, other: &Rational) {
        *self = &*self + other;
    }
}

impl<'a> Sum<&'a Rational> for Rational {
    fn sum<I: Iterator<Item = &'a Rational>>(terms: I) -> Rational {
        terms.fold(Rational::ZERO, |total, term| &total + term)
    }
}

impl Ord for Rational {
    #[inline]
    fn cmp(&self, other: &Rational) -> Ordering {
        match (self.small_parts(), other.small_parts()) {
            (Some((a, b)), Some((c, d))) => (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b))),
            _ => {
                let (x, y) = (self.to_big(), other.to_big());
                (x.numer() * y.denom()).cmp(&(y.numer() * x.denom()))
            }
        }
    }
}

impl PartialOrd for Rational {
    fn partial_cmp(&self, other: &Rational) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rational {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.to_big().to_string())
    }
}

impl fmt::Debug for Rational {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A few characters must not ask for a number of any length.
const MAX_EXPONENT: u32 = 1000;
const NO_NUMBER: &str = "expected an exact number such as 3, 0.25, 1e-9 or 1/3";

fn decimal(text: &str) -> Result<BigRational, String> {
    let (mantissa, exponent) = text.trim().split_once(['e', 'E']).unwrap_or((text.trim(), "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let is_plain = fraction.bytes().all(|byte| byte.is_ascii_digit()) && !text.contains('_');
    let numerator: BigInt = digits.parse().ok().filter(|_| is_plain).ok_or(NO_NUMBER)?;
    let exponent: BigInt = exponent.parse().map_err(|_| NO_NUMBER)?;
    let exponent = exponent.to_i32().filter(|exponent| exponent.unsigned_abs() <= MAX_EXPONENT);
    let exponent = exponent.ok_or(format!("the exponent must lie between -{MAX_EXPONENT} and {MAX_EXPONENT}"))?;
    let power = |places: u32| BigInt::from(10).pow(places);
    let [up, down] = [exponent.max(0), exponent.min(0)].map(i32::unsigned_abs);
    Ok(BigRational::new(numerator * power(up), power(fraction.len() as u32 + down)))
}

/// Reads `12`, `-0.25`, `1e-9` or `1/3`.
impl FromStr for Rational {
    type Err = String;

    fn from_str(text: &str) -> Result<Rational, String> {
        let Some((top, bottom)) = text.split_once('/') else { return Ok(decimal(text)?.into()) };
        let bottom = Some(decimal(bottom)?).filter(|bottom| !bottom.is_zero()).ok_or(NO_NUMBER)?;
        Ok((decimal(top)? / bottom).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_big_rationals_around_the_overflow_boundary() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || {
            let edges = [0, 1, -1, 6, i64::MAX, i64::MIN, i64::MAX / 3, random.i64(..), random.i64(-50..50)];
            let (top, bottom) = (edges[random.usize(..9)], edges[random.usize(..9)]);
            BigRational::new(top.into(), if bottom == 0 { 1 } else { bottom }.into())
        };
        for _ in 0..5000 {
            let (x, y) = (draw(), draw());
            let (a, b) = (Rational::from(x.clone()), Rational::from(y.clone()));
            assert_eq!(&a + &b, (&x + &y).into());
            assert_eq!(&a - &b, (&x - &y).into());
            assert_eq!(&a * &b, (&x * &y).into());
            assert_eq!(a.cmp(&b), x.cmp(&y));
            assert_eq!(a.floor(), x.floor().into());
            if !b.is_zero() {
                assert_eq!(&a / &b, (&x / &y).into());
            }
        }
    }

    #[test]
    fn long_products_stay_in_lowest_terms() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut ours, mut plain) = (Rational::ONE, BigRational::from(BigInt::from(1)));
        for _ in 0..2000 {
            let factor = Rational::new([-1, 1][random.usize(..2)] * random.i64(1..200), random.i64(1..200));
            (ours, plain) = match random.bool() {
                true => (&ours * &factor, plain * factor.to_big()),
                false => (&factor / &ours, factor.to_big() / plain),
            };
            assert_eq!(ours.to_string(), plain.to_string());
        }
        assert!(ours.small_parts().is_none() && (&ours / &ours).is_one() && (&ours * &Rational::ZERO).is_zero());
    }

    #[test]
    fn reads_integers_decimals_and_fractions() {
        let read = |text: &str| text.parse::<Rational>().ok().map(|value| value.to_string());
        assert_eq!(read("-0.25").as_deref(), Some("-1/4"));
        assert_eq!(read("21/256").as_deref(), Some("21/256"));
        assert_eq!(read("1e-9").as_deref(), Some("1/1000000000"));
        assert_eq!(read("-2.5E+2").as_deref(), Some("-250"));
        assert_eq!(read("1/4e1").as_deref(), Some("1/40"));
        assert_eq!(["1e1001", "1e-99999999999999999999", "1e", "e3", "1e1.5", "1e1_0"].map(read), [const { None }; 6]);
        assert_eq!(read("12").as_deref(), Some("12"));
        assert!(["", ".", "1/0", "1.-2", "x"].iter().all(|text| read(text).is_none()));
    }
}
