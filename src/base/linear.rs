//! Linear forms with exact coefficients.

use std::ops::{Add, Neg, Sub};

use num_integer::Integer;
use num_rational::BigRational;

use crate::number::Rational;

pub type Symbol = u32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: Rational,
    /// In the order of the symbols, with no coefficient of 0.
    pub terms: Vec<(Symbol, Rational)>,
}

impl From<Rational> for Linear {
    fn from(constant: Rational) -> Linear {
        Linear { constant, terms: Vec::new() }
    }
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Linear {
        Rational::from(constant).into()
    }
}

/// The largest number of which both are whole multiples.
fn common_measure(a: &Rational, b: &Rational) -> Rational {
    if let (Some(a), Some(b)) = (a.abs().to_i64(), b.abs().to_i64()) {
        return a.gcd(&b).into();
    }
    let (a, b) = (a.to_big(), b.to_big());
    BigRational::new(a.numer().gcd(b.numer()), a.denom().lcm(b.denom())).into()
}

impl Linear {
    pub fn symbol(symbol: Symbol) -> Linear {
        Linear { constant: Rational::ZERO, terms: vec![(symbol, Rational::ONE)] }
    }

    pub fn as_constant(&self) -> Option<&Rational> {
        self.terms.is_empty().then_some(&self.constant)
    }

    pub fn coefficient(&self, symbol: Symbol) -> Rational {
        self.terms.binary_search_by_key(&symbol, |term| term.0).map_or(Rational::ZERO, |at| self.terms[at].1.clone())
    }

    pub fn plus(&self, constant: i64) -> Linear {
        Linear { constant: &self.constant + &constant.into(), terms: self.terms.clone() }
    }

    pub fn times(&self, factor: &Rational) -> Linear {
        Linear::default().add_scaled(self, factor)
    }

    /// `self + factor * other`
    pub fn add_scaled(&self, other: &Linear, factor: &Rational) -> Linear {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let mut mine = self.terms.iter().peekable();
        for (symbol, coefficient) in &other.terms {
            while let Some(earlier) = mine.next_if(|term| term.0 < *symbol) {
                terms.push(earlier.clone());
            }
            let mut sum = coefficient * factor;
            if let Some((_, own)) = mine.next_if(|term| term.0 == *symbol) {
                sum += own;
            }
            if !sum.is_zero() {
                terms.push((*symbol, sum));
            }
        }
        terms.extend(mine.cloned());
        Linear { constant: &self.constant + &(&other.constant * factor), terms }
    }

    /// The positive multiple whose coefficients are integers without a common factor. The form is not constant.
    pub fn primitive(&self) -> Linear {
        let measure = self.terms.iter().fold(Rational::ZERO, |measure, term| common_measure(&measure, &term.1));
        if measure.is_one() { self.clone() } else { self.times(&(&Rational::ONE / &measure)) }
    }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: &Linear) -> Linear {
        self.add_scaled(other, &Rational::ONE)
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: &Linear) -> Linear {
        self.add_scaled(other, &(-1).into())
    }
}

impl Neg for &Linear {
    type Output = Linear;

    fn neg(self) -> Linear {
        self.times(&(-1).into())
    }
}
