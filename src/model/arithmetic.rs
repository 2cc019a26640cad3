//! The language's arithmetic, shared by constant folding and evaluation.

use num_integer::Integer;
use num_rational::BigRational;
use num_traits::Pow;

use super::{Arithmetic, Identity, Unary};
use crate::diagnostic::{Diagnostic, Span};
use crate::number::Rational;

/// The most bits in a numerator or denominator that a model computes.
pub const MAX_NUMBER_BITS: u64 = 1 << 15;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ArithmeticError {
    DivisionByZero,
    Fraction(Rational),
    Modulus(Rational),
    TooLarge,
}

impl ArithmeticError {
    pub fn at(&self, span: Span) -> Diagnostic {
        match self {
            ArithmeticError::DivisionByZero => {
                Diagnostic::error("E0401", "division by zero").at(span, "this divides by 0")
            }
            ArithmeticError::Fraction(value) => Diagnostic::error("E0402", format!("{value} is not an integer"))
                .at(span, "an integer is needed here")
                .help("`/` is exact; round down with `floor(...)`"),
            ArithmeticError::Modulus(value) => Diagnostic::error("E0403", format!("`%` by {value}"))
                .at(span, "the right side must be a positive integer"),
            ArithmeticError::TooLarge => Diagnostic::error("E0404", "this number is too large")
                .at(span, format!("it needs more than {MAX_NUMBER_BITS} bits")),
        }
    }
}

fn integer(value: &Rational) -> Result<&Rational, ArithmeticError> {
    if value.is_integer() { Ok(value) } else { Err(ArithmeticError::Fraction(value.clone())) }
}

fn remainder(dividend: &Rational, modulus: &Rational) -> Result<Rational, ArithmeticError> {
    if *integer(modulus)? <= Rational::ZERO {
        return Err(ArithmeticError::Modulus(modulus.clone()));
    }
    Ok(match (integer(dividend)?.to_i64(), modulus.to_i64()) {
        (Some(dividend), Some(modulus)) => dividend.rem_euclid(modulus).into(),
        _ => BigRational::from(dividend.to_big().numer().mod_floor(modulus.to_big().numer())).into(),
    })
}

fn power(base: &Rational, exponent: &Rational) -> Result<Rational, ArithmeticError> {
    if integer(exponent)?.is_zero() {
        return Ok(Rational::ONE);
    }
    if base.is_zero() {
        return if exponent.is_negative() { Err(ArithmeticError::DivisionByZero) } else { Ok(Rational::ZERO) };
    }
    if base.abs().is_one() {
        return Ok(if remainder(exponent, &2.into())?.is_zero() { Rational::ONE } else { base.clone() });
    }
    let fits = |exponent: &i64| exponent.unsigned_abs().saturating_mul(base.bits() - 1) <= MAX_NUMBER_BITS;
    let exponent = exponent.to_i64().filter(fits).ok_or(ArithmeticError::TooLarge)?;
    Ok(Pow::pow(base.to_big(), exponent).into())
}

impl Unary {
    /// Booleans are 0 and 1. The two operators of `past` pass a value on; what they do with errors is not said here.
    pub fn apply(self, value: &Rational) -> Rational {
        match self {
            Unary::Not => &Rational::ONE - value,
            Unary::Negate => -value,
            Unary::Abs => value.abs(),
            Unary::Floor => value.floor(),
            Unary::Attempt | Unary::Recall => value.clone(),
        }
    }
}

impl Identity {
    /// In a sort of `size` elements, which count from 0. Only `dist` looks at `second`.
    #[inline]
    pub fn apply(self, first: i64, second: i64, size: i64) -> i64 {
        match self {
            Identity::Id => first + 1,
            Identity::Proc => first - 1,
            Identity::Next if first + 1 == size => 0,
            Identity::Next => first + 1,
            Identity::Prev if first == 0 => size - 1,
            Identity::Prev => first - 1,
            Identity::Dist if second < first => second + size - first,
            Identity::Dist => second - first,
        }
    }
}

impl Arithmetic {
    pub fn apply(self, left: &Rational, right: &Rational) -> Result<Rational, ArithmeticError> {
        let result = match self {
            Arithmetic::Add => left + right,
            Arithmetic::Subtract => left - right,
            Arithmetic::Multiply => left * right,
            Arithmetic::Divide if right.is_zero() => return Err(ArithmeticError::DivisionByZero),
            Arithmetic::Divide => left / right,
            Arithmetic::Remainder => remainder(left, right)?,
            Arithmetic::Power => power(left, right)?,
            Arithmetic::Min => left.min(right).clone(),
            Arithmetic::Max => left.max(right).clone(),
        };
        if result.bits() > MAX_NUMBER_BITS { Err(ArithmeticError::TooLarge) } else { Ok(result) }
    }
}
