//! What is known of a number: its exact value, or proved bounds.

use std::fmt;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Signed;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::number::Rational;

/// A decimal is shown with this many significant digits, unless its bounds allow only fewer or call for more.
const SHOWN_DIGITS: i64 = 6;
const MOST_DIGITS: i64 = 60;
/// A fraction that is longer than the first gets a decimal beside it. Beyond the second it gives way to the decimal.
const SHORT_FRACTION: usize = 4;
const LONG_FRACTION: usize = 32;

/// Both ends are included. They are equal if the value is exact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub lower: Rational,
    pub upper: Rational,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Finite(Bounds),
    Infinite,
}

fn power_of_ten(exponent: i64) -> BigRational {
    let power = |exponent: i64| BigInt::from(10).pow(exponent.max(0) as u32);
    BigRational::new_raw(power(exponent), power(-exponent))
}

/// The position of the first digit of a number that is not 0.
fn magnitude(value: &BigRational) -> i64 {
    let estimate = (value.numer().bits() as i64 - value.denom().bits() as i64) * 30_103 / 100_000;
    let value = value.abs();
    (estimate - 4..).find(|&exponent| value < power_of_ten(exponent + 1)).expect("powers grow without bound")
}

/// The nearest number of so many significant digits, with an exponent if it is very large or small.
pub fn decimal(value: &Rational, digits: i64) -> String {
    if value.is_zero() {
        return "0".to_owned();
    }
    let (sign, value) = (if value.is_negative() { "-" } else { "" }, value.to_big().abs());
    let last = magnitude(&value) + 1 - digits;
    let text = (value / power_of_ten(last)).round().to_string();
    let first = last + text.len() as i64 - 1;
    let (whole, fraction, exponent) = match first {
        -5..0 => ("0", "0".repeat((-first - 1) as usize) + &text, String::new()),
        0.. if first < digits => (&text[..=first as usize], text[first as usize + 1..].to_owned(), String::new()),
        _ => (&text[..1], text[1..].to_owned(), format!("e{first}")),
    };
    let fraction = fraction.trim_end_matches('0');
    format!("{sign}{whole}{}{fraction}{exponent}", if fraction.is_empty() { "" } else { "." })
}

impl Bounds {
    pub fn exact(value: Rational) -> Bounds {
        Bounds { lower: value.clone(), upper: value }
    }

    pub fn as_exact(&self) -> Option<&Rational> {
        (self.lower == self.upper).then_some(&self.lower)
    }

    /// Whether they differ by at most `precision` times the value.
    pub fn is_within(&self, precision: &Rational) -> bool {
        let nearest_to_zero = if self.lower.is_negative() { -&self.upper } else { self.lower.clone() };
        &self.upper - &self.lower <= precision * &nearest_to_zero
    }

    /// `None` if the divisor may be 0.
    pub fn divided_by(&self, divisor: &Bounds) -> Option<Bounds> {
        if divisor.lower <= Rational::ZERO && Rational::ZERO <= divisor.upper {
            return None;
        }
        let corners = [&self.lower, &self.upper].map(|top| [top / &divisor.lower, top / &divisor.upper]).concat();
        Some(Bounds { lower: corners.iter().min()?.clone(), upper: corners.iter().max()?.clone() })
    }

    /// Moved outwards to short decimals, as far as the precision allows.
    pub fn shortened(self, precision: &Rational) -> Bounds {
        if self.as_exact().is_some() || self.upper.is_zero() {
            return self;
        }
        let (lower, upper) = (self.lower.to_big(), self.upper.to_big());
        let first = magnitude(&upper);
        let widened = [12, 16, 20].map(|digits| {
            let unit = power_of_ten(first + 1 - digits);
            Bounds { lower: ((&lower / &unit).floor() * &unit).into(), upper: ((&upper / &unit).ceil() * &unit).into() }
        });
        widened.into_iter().find(|bounds| bounds.is_within(precision)).unwrap_or(self)
    }

    /// The exact fraction however long it is, with a decimal beside it if that helps.
    pub fn in_full(&self) -> String {
        match self.as_exact() {
            Some(value) if value.is_integer() && value.bits() < 64 => value.to_string(),
            Some(value) if value.to_string().len() <= SHORT_FRACTION => value.to_string(),
            Some(value) => {
                let near = decimal(value, SHOWN_DIGITS);
                format!("{value} {} {near}", if near.parse().as_ref() == Ok(value) { "=" } else { "≈" })
            }
            None => self.to_string(),
        }
    }

    /// A short fraction, or else a decimal with as many digits as the precision calls for.
    pub fn shown_to(&self, precision: &Rational) -> String {
        let is_short = |value: &Rational| value.bits() < 128 && value.to_string().len() <= LONG_FRACTION;
        if self.as_exact().is_some_and(is_short) {
            return self.in_full();
        }
        // Every digit that is shown is the same for both bounds.
        let wanted = -magnitude(&precision.to_big());
        let agreed = (1..=wanted.clamp(SHOWN_DIGITS, MOST_DIGITS)).rev().find_map(|digits| {
            Some(decimal(&self.lower, digits)).filter(|lower| *lower == decimal(&self.upper, digits))
        });
        let middle = || decimal(&(&(&self.lower + &self.upper) / &Rational::from(2)), 2);
        format!("≈ {}", agreed.unwrap_or_else(middle))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.shown_to(&Rational::ONE))
    }
}

impl Value {
    pub fn finite(&self) -> Option<&Bounds> {
        match self {
            Value::Finite(bounds) => Some(bounds),
            Value::Infinite => None,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.finite().and_then(Bounds::as_exact).is_some_and(Rational::is_zero)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Finite(bounds) => bounds.fmt(formatter),
            Value::Infinite => formatter.pad("infinite"),
        }
    }
}

fn serialize_ends<S: Serializer>(lower: &str, upper: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let mut ends = serializer.serialize_struct("Bounds", 2)?;
    ends.serialize_field("lower", lower)?;
    ends.serialize_field("upper", upper)?;
    ends.end()
}

impl Serialize for Bounds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_ends(&self.lower.to_string(), &self.upper.to_string(), serializer)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Finite(bounds) => bounds.serialize(serializer),
            Value::Infinite => serialize_ends("inf", "inf", serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_a_person_would_write_them() {
        let shown = |lower: &str, upper: &str| Bounds { lower: lower.parse().unwrap(), upper: upper.parse().unwrap() };
        let huge = "9".repeat(40);
        for (value, text) in [
            ("1/3", "1/3"),
            ("1200", "1200"),
            ("37/64", "37/64 = 0.578125"),
            ("-158/571", "-158/571 ≈ -0.276708"),
            ("1/3000000", "1/3000000 ≈ 3.33333e-7"),
            ("1/3000", "1/3000 ≈ 0.000333333"),
            (&huge, "≈ 1e40"),
        ] {
            assert_eq!(shown(value, value).to_string(), text);
        }
        assert_eq!(shown("2522.99999", "2523.00001").to_string(), "≈ 2523");
        assert_eq!(shown("0.1231", "0.1234").to_string(), "≈ 0.123");
        assert_eq!(shown("0.12345678911", "0.12345678912").shown_to(&Rational::new(1, 1_000_000_000)), "≈ 0.123456789");
    }
}
