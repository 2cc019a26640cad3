//! Arithmetic on a real state that also notes the atoms under which it goes the same way in another.

use std::cmp::Ordering;

use super::condition::Vocabulary;
use super::terms::{Atom, Sum, Symbol, Term, TooLarge};
use crate::limits::Limit;
use crate::model::{Arithmetic, Compare};
use crate::number::Rational;

/// The most sums in one term.
const MAX_SUMS: usize = 1 << 10;

#[derive(Clone, Debug)]
pub enum Number {
    /// The same in every state that meets the atoms.
    Plain(Rational),
    Data(Term),
}

/// Why a path has no result.
pub enum Fault {
    /// A run-time error, for the real evaluator to confirm and describe.
    Error,
    /// Something that the terms cannot express.
    Unsupported,
    TooManyPaths,
    Limit(Limit),
}

impl From<TooLarge> for Fault {
    fn from(_: TooLarge) -> Fault {
        Fault::Unsupported
    }
}

pub type Eval<T> = Result<T, Fault>;

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number::Plain(value.into())
    }
}

impl From<Sum> for Number {
    fn from(sum: Sum) -> Number {
        match i64::try_from(sum.constant) {
            Ok(constant) if sum.terms.is_empty() => constant.into(),
            _ => Number::Data(sum.into()),
        }
    }
}

impl Number {
    /// `None` for a fraction or a long integer.
    pub fn term(&self) -> Option<Term> {
        match self {
            Number::Plain(value) => Some(Sum::from(i128::from(value.to_i64()?)).into()),
            Number::Data(term) => Some(term.clone()),
        }
    }
}

pub struct Calculator<'a> {
    pub vocabulary: &'a mut Vocabulary,
    pub state: &'a [i64],
    /// All of them hold in the state.
    pub atoms: Vec<Atom>,
}

fn rational(value: i128) -> Rational {
    i64::try_from(value).map_or_else(|_| num_rational::BigRational::from_integer(value.into()).into(), Rational::from)
}

impl Calculator<'_> {
    pub fn actual(&self, number: &Number) -> Rational {
        match number {
            Number::Plain(value) => value.clone(),
            Number::Data(term) => rational(term.sums[0].value(|symbol| match symbol {
                Symbol::Cell(slot) => self.state[slot as usize],
                Symbol::Id(process, table) => self.vocabulary.tables.value(table, process),
            })),
        }
    }

    /// Notes `larger >= smaller + margin`.
    fn note_order(&mut self, larger: &Term, smaller: &Term, margin: i128) -> Eval<()> {
        for high in larger.bounds(false) {
            for low in smaller.bounds(true) {
                let mut difference = high.minus(low)?;
                difference.constant -= margin;
                self.atoms.push(Atom::AtLeastZero(difference));
            }
        }
        Ok(())
    }

    /// Gives up generalising this number: it is to keep its value.
    pub fn fix(&mut self, number: &Number) -> Eval<Rational> {
        let value = self.actual(number);
        if let Number::Data(term) = number {
            let constant = Number::Plain(value.clone()).term().ok_or(Fault::Unsupported)?;
            self.note_order(term, &constant, 0)?;
            self.note_order(&constant, term, 0)?;
        }
        Ok(value)
    }

    fn winner(&mut self, term: &Term) -> Eval<Sum> {
        self.atoms.extend(term.winning().collect::<Result<Vec<_>, _>>()?);
        Ok(term.sums[0].clone())
    }

    /// If both depend on one and the same id at most: whose it is, and their values for every id.
    fn pointwise(&self, a: &Number, b: &Number) -> Option<(u32, Vec<(Rational, Rational)>)> {
        let owner = |number: &Number| match number {
            Number::Plain(_) => Some(None),
            Number::Data(term) => term.sums[0].only_process().filter(|_| term.sums.len() == 1).map(Some),
        };
        let (first, second) = (owner(a)?, owner(b)?);
        let process = first.or(second).filter(|&process| second.is_none_or(|second| second == process))?;
        let tables = &self.vocabulary.tables;
        let at = |number: &Number, other| match number {
            Number::Plain(value) => value.clone(),
            Number::Data(term) => rational(term.sums[0].value(tables.as_if(other))),
        };
        Some((process, tables.processes().map(|other| (at(a, other), at(b, other))).collect()))
    }

    pub fn compare(&mut self, operator: Compare, a: &Number, b: &Number) -> Eval<bool> {
        if let (Number::Plain(a), Number::Plain(b)) = (a, b) {
            return Ok(operator.accepts(a.cmp(b)));
        }
        let order = self.actual(a).cmp(&self.actual(b));
        let result = operator.accepts(order);
        let (Some(left), Some(right)) = (a.term(), b.term()) else {
            match self.pointwise(a, b) {
                Some((process, pairs)) => {
                    let agrees: Vec<bool> = pairs.iter().map(|(a, b)| operator.accepts(a.cmp(b)) == result).collect();
                    self.atoms.push(self.vocabulary.tables.among(process, &agrees));
                }
                None => [a, b].into_iter().try_for_each(|number| self.fix(number).map(drop))?,
            }
            return Ok(result);
        };
        // Ids can stand in any order. For other numbers, "below" or "above" implies more than "different" does.
        let is_id = |term: &Term| term.sums.len() == 1 && term.sums[0].only_process().is_some();
        // The orders that give the same result.
        match [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| operator.accepts(order) == result) {
            [true, false, true] if left.sums.len() + right.sums.len() == 2 && (is_id(&left) || is_id(&right)) => {
                self.atoms.push(Atom::NotZero(left.sums[0].minus(&right.sums[0])?));
            }
            [false, true, false] => {
                self.note_order(&left, &right, 0)?;
                self.note_order(&right, &left, 0)?;
            }
            [less, equal, greater] if greater && (!less || order.is_gt()) => {
                self.note_order(&left, &right, i128::from(!equal))?
            }
            [_, equal, _] => self.note_order(&right, &left, i128::from(!equal))?,
        }
        Ok(result)
    }

    /// An integer in the range, or an error.
    pub fn check_range(&mut self, number: &Number, (low, high): (i64, i64)) -> Eval<i64> {
        let value = self.actual(number).to_i64().filter(|value| (low..=high).contains(value)).ok_or(Fault::Error)?;
        self.compare(Compare::AtLeast, number, &low.into())?;
        self.compare(Compare::AtMost, number, &high.into())?;
        Ok(value)
    }

    fn extreme(&mut self, terms: [Term; 2], a_wins: bool, greatest: bool) -> Eval<Number> {
        let mut result = Term { sums: Default::default(), greatest };
        for term in if a_wins { [&terms[0], &terms[1]] } else { [&terms[1], &terms[0]] } {
            let merges = term.greatest == greatest && term.sums.len() < MAX_SUMS;
            let sums = if merges { term.sums.clone() } else { [self.winner(term)?].into() };
            for sum in sums {
                if !result.sums.contains(&sum) {
                    result.sums.push(sum);
                }
            }
        }
        Ok(Number::Data(result))
    }

    /// `base + factor * term`. A `min` or `max` is kept as one.
    fn add_scaled(&mut self, base: &Term, term: &Term, factor: i64) -> Eval<Number> {
        if term.sums.len() == 1 && base.sums.len() > 1 {
            let sums = base.sums.iter().map(|sum| sum.add_scaled(&term.sums[0], factor));
            return Ok(Number::Data(Term { sums: sums.collect::<Result<_, _>>()?, ..*base }));
        }
        let base = self.winner(base)?;
        let sums = term.sums.iter().map(|sum| base.add_scaled(sum, factor)).collect::<Result<_, _>>()?;
        let mut result = Term { sums, greatest: term.greatest == (factor >= 0) };
        Ok(if result.sums.len() == 1 { result.sums.remove(0).into() } else { Number::Data(result) })
    }

    /// The operation as a new function of one id, if it gives an integer for every id.
    fn tabulated(&mut self, operator: Arithmetic, a: &Number, b: &Number) -> Option<Number> {
        let (process, pairs) = self.pointwise(a, b)?;
        let values =
            pairs.iter().map(|(a, b)| operator.apply(a, b).ok()?.to_i64().filter(|it| it.unsigned_abs() <= 1 << 60));
        let table = self.vocabulary.tables.intern(values.collect::<Option<_>>()?);
        Some(Sum::from(Symbol::Id(process, table)).into())
    }

    pub fn apply(&mut self, operator: Arithmetic, a: &Number, b: &Number) -> Eval<Number> {
        let is_small = |number: &Number| match number {
            Number::Plain(value) => value.to_i64().filter(|value| value.unsigned_abs() < 1 << 16),
            Number::Data(_) => None,
        };
        if let (Number::Plain(a), Number::Plain(b)) = (a, b) {
            return operator.apply(a, b).map(Number::Plain).map_err(|_| Fault::Error);
        }
        if let (Some(left), Some(right)) = (a.term(), b.term()) {
            let zero = Term::from(Sum::default());
            match (operator, is_small(a), is_small(b)) {
                (Arithmetic::Add, ..) => return self.add_scaled(&left, &right, 1),
                (Arithmetic::Subtract, ..) => return self.add_scaled(&left, &right, -1),
                (Arithmetic::Multiply, Some(factor), _) => return self.add_scaled(&zero, &right, factor),
                (Arithmetic::Multiply, _, Some(factor)) => return self.add_scaled(&zero, &left, factor),
                (Arithmetic::Max, ..) => return self.extreme([left, right], self.actual(a) >= self.actual(b), true),
                (Arithmetic::Min, ..) => return self.extreme([left, right], self.actual(a) <= self.actual(b), false),
                _ => {}
            }
        }
        if let Some(number) = self.tabulated(operator, a, b) {
            return Ok(number);
        }
        let (a, b) = (self.fix(a)?, self.fix(b)?);
        operator.apply(&a, &b).map(Number::Plain).map_err(|_| Fault::Error)
    }
}
