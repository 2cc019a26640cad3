//! Exact solutions of sparse integer equations, by p-adic lifting (Dixon).
//!
//! The matrix is factored once, modulo a prime. Each solve with the factors then gives 61 more bits of the solution,
//! until it can be read as fractions that satisfy the equations.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::eliminate::Lu;
use crate::base::Field;
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

const PRIME_BITS: u32 = 61;
/// 2^61 less each of these is prime. The next is tried if one divides a pivot.
const PRIME_OFFSETS: [u64; 6] = [1, 31, 45, 229, 259, 283];
/// A fraction is believed, and then checked, if it is this many bits shorter than it could have been by chance.
const MARGIN_BITS: u64 = 16;

#[derive(Clone, Copy)]
struct WordPrime {
    offset: u64,
}

impl WordPrime {
    fn value(self) -> u64 {
        (1 << PRIME_BITS) - self.offset
    }

    fn residue(self, number: &BigInt) -> u64 {
        let rest = (number.magnitude() % self.value()).to_u64().expect("it is below the prime");
        if number.is_negative() { self.difference(&0, &rest) } else { rest }
    }
}

impl Field for WordPrime {
    type Element = u64;

    fn is_zero(&self, value: &u64) -> bool {
        *value == 0
    }

    #[inline]
    fn product(&self, a: &u64, b: &u64) -> u64 {
        let fold = |wide: u128| (wide >> PRIME_BITS) * u128::from(self.offset) + (wide & ((1 << PRIME_BITS) - 1));
        let folded = fold(fold(u128::from(*a) * u128::from(*b))) as u64;
        folded.min(folded.wrapping_sub(self.value()))
    }

    #[inline]
    fn difference(&self, a: &u64, b: &u64) -> u64 {
        let wrapped = a.wrapping_sub(*b);
        wrapped.min(wrapped.wrapping_add(self.value()))
    }

    fn reciprocal(&self, value: &u64) -> u64 {
        let prime = self.value() as i64;
        (*value as i64).extended_gcd(&prime).x.rem_euclid(prime) as u64
    }
}

/// Numbers over one positive denominator, not in lowest terms.
pub struct Fractions {
    pub numerators: Vec<BigInt>,
    pub denominator: BigInt,
}

impl Fractions {
    pub fn of<'a>(values: impl Iterator<Item = &'a Rational> + Clone, budget: &mut Budget) -> Result<Fractions, Limit> {
        let mut denominator = BigInt::one();
        for value in values.clone() {
            let own = value.to_big().into_raw().1;
            budget.spend(4 + words(&denominator) * words(&own) / 8)?;
            if !denominator.is_multiple_of(&own) {
                budget.spend_on(value)?;
                denominator = denominator.lcm(&own);
            }
        }
        let scaled = values.map(|value| value.to_big().into_raw()).map(|(top, bottom)| top * (&denominator / bottom));
        Ok(Fractions { numerators: scaled.collect(), denominator })
    }

    pub fn get(&self, position: usize, budget: &mut Budget) -> Result<Rational, Limit> {
        fraction(self.numerators[position].clone(), self.denominator.clone(), budget)
    }
}

/// In lowest terms.
pub fn fraction(numerator: BigInt, denominator: BigInt, budget: &mut Budget) -> Result<Rational, Limit> {
    if let (Some(numerator), Some(denominator @ 1..)) = (numerator.to_i64(), denominator.to_i64()) {
        return Ok(Rational::new(numerator, denominator));
    }
    let length = words(&numerator).max(words(&denominator));
    budget.spend(length * (length + 32))?;
    Ok(BigRational::new(numerator, denominator).into())
}

pub fn words(number: &BigInt) -> u64 {
    number.bits() / 64 + 1
}

/// The left side of an equation. Nearly all coefficients are short, and those are multiplied in machine words.
struct Row {
    short: Vec<(u32, i32)>,
    long: Vec<(u32, BigInt)>,
}

pub struct LinearSystem {
    rows: Vec<Row>,
    prime: WordPrime,
    factors: Lu<WordPrime>,
}

impl LinearSystem {
    /// The matrix is square and not singular. A row may name a column more than once.
    pub fn new(mut matrix: Vec<Vec<(u32, BigInt)>>, budget: &mut Budget) -> Result<LinearSystem, Limit> {
        for row in &mut matrix {
            row.sort_by_key(|entry| entry.0);
            row.dedup_by(|later, kept| {
                let is_same = later.0 == kept.0;
                if is_same {
                    kept.1 += &later.1;
                }
                is_same
            });
        }
        for prime in PRIME_OFFSETS.map(|offset| WordPrime { offset }) {
            let reduce = |row: &Vec<(u32, BigInt)>| row.iter().map(|(at, entry)| (*at, prime.residue(entry))).collect();
            if let Some(factors) = Lu::factor(prime, matrix.iter().map(reduce).collect(), budget)? {
                let split = |mut long: Vec<(u32, BigInt)>| {
                    let short = long.iter().filter_map(|(column, entry)| Some((*column, entry.to_i32()?))).collect();
                    long.retain(|(_, entry)| entry.to_i32().is_none());
                    long.shrink_to_fit();
                    Row { short, long }
                };
                return Ok(LinearSystem { rows: matrix.into_iter().map(split).collect(), prime, factors });
            }
        }
        Err(Limit::Other("the equations are not solvable modulo any prime that was tried".into()))
    }

    pub fn solve(&self, right: &[BigInt], budget: &mut Budget) -> Result<Fractions, Limit> {
        let (mut rest, mut solution) = (right.to_vec(), vec![BigInt::zero(); right.len()]);
        let (mut modulus, mut next_attempt) = (BigInt::one(), 1);
        loop {
            let residues: Vec<u64> = rest.iter().map(|entry| self.prime.residue(entry)).collect();
            let digits = self.factors.solve(residues, budget)?;
            for (((row, rest), entry), &digit) in self.rows.iter().zip(&mut rest).zip(&mut solution).zip(&digits) {
                budget.spend(6 + (words(&modulus) + words(rest) + row.short.len() as u64) / 8)?;
                let times_digit = |&(at, entry): &(u32, i32)| i128::from(entry) * i128::from(digits[at as usize]);
                *rest -= row.short.iter().map(times_digit).sum::<i128>();
                for (column, entry) in &row.long {
                    budget.spend(2 + words(entry) / 8)?;
                    *rest -= entry * digits[*column as usize];
                }
                *rest /= self.prime.value();
                *entry += &modulus * digit;
            }
            budget.limits.count_round();
            modulus *= self.prime.value();
            if words(&modulus) >= next_attempt {
                next_attempt = words(&modulus) * 5 / 4 + 1;
                if let Some(found) = reconstruct(&solution, &modulus, budget)?
                    && self.is_solved_by(&found, right, budget)?
                {
                    return Ok(found);
                }
            }
        }
    }

    fn is_solved_by(&self, found: &Fractions, right: &[BigInt], budget: &mut Budget) -> Result<bool, Limit> {
        for (row, right) in self.rows.iter().zip(right) {
            budget.spend((row.short.len() + row.long.len()) as u64 * (2 + words(&found.denominator) / 8))?;
            let short = row.short.iter().map(|(column, entry)| &found.numerators[*column as usize] * entry);
            let long = row.long.iter().map(|(column, entry)| &found.numerators[*column as usize] * entry);
            if short.chain(long).sum::<BigInt>() != right * &found.denominator {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Short fractions with these residues. They share most of their denominator, so few need Euclid's algorithm.
fn reconstruct(residues: &[BigInt], modulus: &BigInt, budget: &mut Budget) -> Result<Option<Fractions>, Limit> {
    let (most_bits, length) = (modulus.bits() / 2 - MARGIN_BITS / 2, words(modulus));
    let mut found = Fractions { numerators: Vec::new(), denominator: BigInt::one() };
    for residue in residues {
        budget.spend(4 + length * length / 16)?;
        let (mut before, mut now) =
            ((modulus.clone(), BigInt::zero()), (residue * &found.denominator % modulus, 1.into()));
        while now.0.bits() > most_bits {
            budget.spend(4 + length / 8)?;
            let (quotient, rest) = before.0.div_rem(&now.0);
            let factor: BigInt = before.1 - quotient * &now.1;
            before = std::mem::replace(&mut now, (rest, factor));
        }
        let (numerator, factor) = if now.1.is_negative() { (-now.0, -now.1) } else { now };
        if !factor.is_one() {
            found.denominator *= &factor;
            if found.denominator.bits() > most_bits {
                return Ok(None);
            }
            budget.spend(found.numerators.len() as u64 * (1 + length * words(&factor) / 16))?;
            found.numerators.iter_mut().for_each(|earlier| *earlier *= &factor);
        }
        found.numerators.push(numerator);
    }
    Ok(Some(found))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::Limits;

    #[test]
    fn each_modulus_is_a_field() {
        let mut random = fastrand::Rng::with_seed(1);
        for prime in PRIME_OFFSETS.map(|offset| WordPrime { offset }) {
            let modulus = BigInt::from(prime.value());
            assert!([2, 3, 5, 7].iter().all(|&base| BigInt::from(base).modpow(&(&modulus - 1), &modulus).is_one()));
            for a in (0..100).map(|_| random.u64(1..prime.value())).chain([1, prime.value() - 1]) {
                assert_eq!(prime.product(&a, &prime.reciprocal(&a)), 1);
                assert_eq!(BigInt::from(prime.product(&a, &a)), BigInt::from(a) * a % &modulus);
            }
        }
    }

    #[test]
    fn a_determinant_that_the_first_prime_divides_is_no_obstacle() {
        let (prime, budget) = ((1u64 << PRIME_BITS) - 1, &mut Budget::unbounded(&Limits::default()));
        let equations = LinearSystem::new(vec![vec![(0, prime.into())]], budget).unwrap();
        let solution = equations.solve(&[BigInt::from(-3)], budget).unwrap();
        assert_eq!(solution.get(0, budget).unwrap(), Rational::new(-3, prime as i64));
    }
}
