//! Integers in binary, for ranges too wide to have a gate for each value.

use super::builder::{Made, no_gates};
use crate::gates::{Aig, Lit};

/// The number is `low` plus its bits, of which the lowest is first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub bits: Vec<Lit>,
    pub low: i64,
    pub high: i64,
}

/// How many bits tell these values apart.
pub fn width(low: i64, high: i64) -> usize {
    (u64::BITS - high.abs_diff(low).leading_zeros()) as usize
}

fn constant_bits(value: i64, width: usize) -> Vec<Lit> {
    (0..width).map(|place| (value >> place.min(63) & 1 == 1).into()).collect()
}

/// Modulo 2 to the `width`.
fn add(aig: &mut Aig, a: &[Lit], b: &[Lit], mut carry: Lit, width: usize) -> Vec<Lit> {
    let digit = |place| {
        let [a, b] = [a, b].map(|number| number.get(place).copied().unwrap_or(Lit::FALSE));
        let differ = aig.xor(a, b);
        let (digit, both, passed) = (aig.xor(differ, carry), aig.and(a, b), aig.and(differ, carry));
        carry = aig.or(both, passed);
        digit
    };
    (0..width).map(digit).collect()
}

/// Of two numbers of one width.
fn is_less(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> Lit {
    a.iter().zip(b).fold(Lit::FALSE, |so_far, (&a, &b)| {
        let (wins, does_not_lose) = (aig.and(!a, b), aig.or(!a, b));
        let kept = aig.and(does_not_lose, so_far);
        aig.or(wins, kept)
    })
}

pub fn are_equal(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> Lit {
    let alike: Vec<Lit> = a.iter().zip(b).map(|(&a, &b)| !aig.xor(a, b)).collect();
    aig.all(alike)
}

/// Whether the bits stand for a number below `count`.
pub fn is_below(aig: &mut Aig, bits: &[Lit], count: i64) -> Lit {
    !is_less(aig, &constant_bits(count - 1, bits.len()), bits)
}

/// For each number below `count`, whether the bits stand for it. A bit that would make the number too large is ignored,
/// so exactly one holds.
pub fn decode(aig: &mut Aig, bits: &[Lit], count: usize) -> Vec<Lit> {
    let mut prefixes = vec![Lit::TRUE];
    for (place, &bit) in bits.iter().enumerate().rev() {
        let longer = (0..count.div_ceil(1 << place)).map(|number| match (number | 1) << place < count {
            true => aig.and(prefixes[number / 2], bit.inverted_if(number % 2 == 0)),
            false => prefixes[number / 2],
        });
        prefixes = longer.collect();
    }
    prefixes
}

fn bounds(values: impl IntoIterator<Item = i128> + Clone) -> Made<(i64, i64)> {
    let fit = |value: Option<i128>| value.filter(|value| value.abs() < 1 << 62).map(|value| value as i64);
    let bounds = fit(values.clone().into_iter().min()).zip(fit(values.into_iter().max()));
    bounds.ok_or_else(|| no_gates("it computes with numbers of more than 62 bits"))
}

impl Word {
    pub fn constant(value: i64) -> Made<Word> {
        bounds([value.into()]).map(|(low, high)| Word { bits: Vec::new(), low, high })
    }

    /// The number less `base`, modulo 2 to the `width`.
    pub fn above(&self, aig: &mut Aig, base: i64, width: usize) -> Vec<Lit> {
        add(aig, &self.bits, &constant_bits(self.low - base, width), Lit::FALSE, width)
    }

    /// It means nothing unless the number lies within these bounds.
    pub fn narrowed(&self, aig: &mut Aig, low: i64, high: i64) -> Word {
        let (low, high) = (self.low.clamp(low, high), self.high.clamp(low, high));
        Word { bits: self.above(aig, low, width(low, high)), low, high }
    }

    fn corners(&self, other: &Word, apply: fn(i128, i128) -> i128) -> Made<(i64, i64)> {
        let pairs = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)];
        bounds(pairs.map(|(a, b)| apply(a.into(), b.into())))
    }

    pub fn plus(&self, aig: &mut Aig, other: &Word) -> Made<Word> {
        let (low, high) = self.corners(other, |a, b| a + b)?;
        Ok(Word { bits: add(aig, &self.bits, &other.bits, Lit::FALSE, width(low, high)), low, high })
    }

    pub fn negated(&self, aig: &mut Aig) -> Word {
        let (inverted, width) = (Vec::from_iter(self.bits.iter().map(|&bit| !bit)), self.bits.len());
        let bits = add(aig, &inverted, &constant_bits(self.high - self.low, width), Lit::TRUE, width);
        Word { bits, low: -self.high, high: -self.low }
    }

    pub fn times(&self, aig: &mut Aig, other: &Word) -> Made<Word> {
        let (low, high) = self.corners(other, |a, b| a * b)?;
        let width = width(low, high);
        let (a, b, mut bits) = (self.above(aig, 0, width), other.above(aig, 0, width), constant_bits(-low, width));
        for (place, &digit) in b.iter().enumerate() {
            let mut row = vec![Lit::FALSE; place];
            row.extend(a[..width - place].iter().map(|&bit| aig.and(bit, digit)));
            bits = add(aig, &bits, &row, Lit::FALSE, width);
        }
        Ok(Word { bits, low, high })
    }

    /// The quotient, rounded down, and the remainder. The divisor's least value is above 0.
    pub fn divided(&self, aig: &mut Aig, divisor: &Word) -> Made<[Word; 2]> {
        let lift = Word::constant(-self.low.min(0).div_euclid(divisor.low))?;
        let lifting = divisor.times(aig, &lift)?;
        let (lifted, places) = (self.plus(aig, &lifting)?, width(0, divisor.high) + 1);
        let (subtracted, dividend) = (divisor.above(aig, 0, places), lifted.above(aig, 0, width(0, lifted.high)));
        let inverted: Vec<Lit> = subtracted.iter().map(|&bit| !bit).collect();
        let (mut rest, mut quotient) = (vec![Lit::FALSE; places], Vec::new());
        for &digit in dividend.iter().rev() {
            rest.pop();
            rest.insert(0, digit);
            let (fits, less) = (!is_less(aig, &rest, &subtracted), add(aig, &rest, &inverted, Lit::TRUE, places));
            rest.iter_mut().zip(less).for_each(|(bit, less)| *bit = aig.mux(fits, less, *bit));
            quotient.insert(0, fits);
        }
        let (most, most_left) = (lifted.high / divisor.low, divisor.high - 1);
        quotient.truncate(width(0, most));
        rest.truncate(width(0, most_left));
        Ok([
            Word { bits: quotient, low: -lift.low, high: most - lift.low },
            Word { bits: rest, low: 0, high: most_left },
        ])
    }

    fn beside(&self, aig: &mut Aig, other: &Word) -> [Vec<Lit>; 2] {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        [self, other].map(|word| word.above(aig, low, width(low, high)))
    }

    pub fn is_less(&self, aig: &mut Aig, other: &Word) -> Lit {
        if self.high < other.low || self.low >= other.high {
            return (self.high < other.low).into();
        }
        let [a, b] = self.beside(aig, other);
        is_less(aig, &a, &b)
    }

    pub fn equals(&self, aig: &mut Aig, other: &Word) -> Lit {
        if self.high < other.low || self.low > other.high {
            return Lit::FALSE;
        }
        let [a, b] = self.beside(aig, other);
        are_equal(aig, &a, &b)
    }

    /// The one whose condition holds. There is at least one.
    pub fn select(aig: &mut Aig, options: &[(Lit, Word)]) -> Word {
        let widen = |(low, high): (i64, i64), (_, word): &(Lit, Word)| (low.min(word.low), high.max(word.high));
        let (low, high) = options.iter().fold((i64::MAX, i64::MIN), widen);
        let mut bits = vec![Lit::FALSE; width(low, high)];
        for (when, word) in options {
            for (bit, own) in bits.iter_mut().zip(word.above(aig, low, width(low, high))) {
                let own = aig.and(*when, own);
                *bit = aig.or(*bit, own);
            }
        }
        Word { bits, low, high }
    }
}
