//! Values that depend on gates, and the language's operators on them.
//!
//! Most have few possible values, and a gate for each. An operator then works on the numbers themselves, with the
//! evaluator's own arithmetic, and costs no gate unless it combines values that depend on different things.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::builder::{Builder, Made, no_gates};
use super::words::{Word, decode, width};
use crate::gates::Lit;
use crate::model::arithmetic::ArithmeticError;
use crate::model::{Arithmetic, Compare};
use crate::number::Rational;

/// With more pairs of cases than this, integers are added and multiplied in binary.
const FEW_PAIRS: usize = 256;
/// With more cases than this, they are selected and divided in binary.
const MANY_CASES: usize = 1 << 12;
pub const MOST_CASES: usize = 1 << 16;

/// Exactly one condition holds wherever the value means anything. Several may have the same value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cases {
    pub when: Rc<[Lit]>,
    pub values: Vec<Rational>,
}

/// A Boolean is 0 or 1, and the elements of other domains are their numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Known(Rational),
    Bit(Lit),
    Cases(Rc<Cases>),
    Word(Rc<Word>),
}

/// Cases, each with two values.
type Paired = (Rc<[Lit]>, Vec<[Rational; 2]>);

impl From<Lit> for Value {
    fn from(lit: Lit) -> Value {
        if lit.is_constant() { Value::of((lit == Lit::TRUE).into()) } else { Value::Bit(lit) }
    }
}

impl From<Word> for Value {
    fn from(word: Word) -> Value {
        if word.low == word.high { Value::of(word.low) } else { Value::Word(word.into()) }
    }
}

impl From<Cases> for Value {
    fn from(cases: Cases) -> Value {
        match cases.when.iter().position(|&when| when == Lit::TRUE) {
            Some(sure) => Value::Known(cases.values[sure].clone()),
            None if cases.values.windows(2).any(|pair| pair[0] != pair[1]) => Value::Cases(cases.into()),
            None => Value::Known(cases.values.into_iter().next().unwrap_or(Rational::ZERO)),
        }
    }
}

impl Value {
    pub fn of(value: i64) -> Value {
        Value::Known(value.into())
    }

    pub fn of_cases(cases: impl IntoIterator<Item = (Rational, Lit)>) -> Value {
        let (values, when): (Vec<_>, Vec<_>) = cases.into_iter().filter(|case| case.1 != Lit::FALSE).unzip();
        Cases { when: when.into(), values }.into()
    }

    fn case_count(&self) -> usize {
        match self {
            Value::Known(_) => 1,
            Value::Bit(_) => 2,
            Value::Cases(cases) => cases.values.len(),
            Value::Word(word) => (word.high.abs_diff(word.low) as usize).saturating_add(1),
        }
    }

    pub fn is_word(&self) -> bool {
        matches!(self, Value::Word(_))
    }

    /// Its least and greatest value, if all are integers that a word can hold.
    pub fn bounds(&self) -> Option<(i64, i64)> {
        let fit = |value: &Rational| value.to_i64().filter(|value| value.unsigned_abs() < 1 << 62);
        match self {
            Value::Known(value) => fit(value).map(|value| (value, value)),
            Value::Bit(_) => Some((0, 1)),
            Value::Cases(cases) => cases.values.iter().try_fold((i64::MAX, i64::MIN), |(low, high), value| {
                fit(value).map(|value| (low.min(value), high.max(value)))
            }),
            Value::Word(word) => Some((word.low, word.high)),
        }
    }
}

fn too_many_values() -> crate::limits::Limit {
    no_gates(&format!("an index, a power or a fraction has more than {MOST_CASES} possible values"))
}

impl Builder<'_> {
    pub fn cases(&mut self, value: &Value) -> Made<Rc<Cases>> {
        let count = Some(value.case_count()).filter(|&count| count <= MOST_CASES).ok_or_else(too_many_values)?;
        self.spend(count)?;
        let (when, values): (Rc<[Lit]>, _) = match value {
            Value::Cases(cases) => return Ok(cases.clone()),
            Value::Known(value) => ([Lit::TRUE].into(), vec![value.clone()]),
            &Value::Bit(lit) => ([!lit, lit].into(), vec![Rational::ZERO, Rational::ONE]),
            Value::Word(word) => {
                (decode(self.aig(), &word.bits, count).into(), (word.low..=word.high).map(Rational::from).collect())
            }
        };
        Ok(Cases { when, values }.into())
    }

    pub fn add_case(&mut self, cases: &mut BTreeMap<Rational, Lit>, value: &Rational, when: Lit) {
        if when != Lit::FALSE {
            let known = cases.entry(value.clone()).or_insert(Lit::FALSE);
            *known = self.or(*known, when);
        }
    }

    /// One case for each value.
    pub fn distinct_cases(&mut self, value: &Value) -> Made<BTreeMap<Rational, Lit>> {
        let (cases, mut distinct) = (self.cases(value)?, BTreeMap::new());
        cases.values.iter().zip(&*cases.when).for_each(|(value, &when)| self.add_case(&mut distinct, value, when));
        Ok(distinct)
    }

    /// Whether the case that holds is one whose position passes the test.
    fn is_among(&mut self, when: &[Lit], test: impl Fn(usize) -> bool) -> Lit {
        let (passing, failing): (Vec<usize>, Vec<usize>) = (0..when.len()).partition(|&case| test(case));
        let is_inverted = failing.len() < passing.len();
        let fewer = if is_inverted { failing } else { passing };
        self.aig().any(fewer.into_iter().map(|case| when[case])).inverted_if(is_inverted)
    }

    /// Of a Boolean.
    pub fn truth(&mut self, value: &Value) -> Made<Lit> {
        match value {
            Value::Known(value) => Ok((!value.is_zero()).into()),
            Value::Bit(lit) => Ok(*lit),
            _ => self.compare(Compare::NotEqual, value, &Value::of(0)),
        }
    }

    /// Of a value that has [bounds](Value::bounds).
    pub fn word(&mut self, value: &Value) -> Made<Word> {
        if let Value::Word(word) = value {
            return Ok((**word).clone());
        }
        let ((low, high), cases) = (value.bounds().ok_or_else(too_many_values)?, self.cases(value)?);
        let code = |case: usize| cases.values[case].to_i64().map_or(0, |value| value - low);
        let bits = (0..width(low, high)).map(|place| self.is_among(&cases.when, |case| code(case) >> place & 1 == 1));
        Ok(Word { bits: bits.collect(), low, high })
    }

    /// Both in binary, if they are integers and `is_worth` it.
    fn words(&mut self, a: &Value, b: &Value, is_worth: bool) -> Made<Option<(Word, Word)>> {
        let is_possible = is_worth && a.bounds().is_some() && b.bounds().is_some();
        Ok(if is_possible { Some((self.word(a)?, self.word(b)?)) } else { None })
    }

    /// The value whose condition holds. At most one does.
    pub fn select(&mut self, mut options: Vec<(Lit, Value)>) -> Made<Value> {
        options.retain(|option| option.0 != Lit::FALSE);
        if options.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            return Ok(options.pop().map_or(Value::of(0), |option| option.1));
        }
        self.spend(options.len())?;
        let values = || options.iter().map(|option| &option.1);
        let known = |(when, value): &(Lit, Value)| match value {
            Value::Known(value) => Some((value.clone(), *when)),
            _ => None,
        };
        if let Some(cases) = options.iter().map(known).collect::<Option<Vec<_>>>() {
            return Ok(Value::of_cases(cases));
        }
        if values().all(|value| value.bounds().is_some_and(|(low, high)| low >= 0 && high <= 1)) {
            let mut any = Lit::FALSE;
            for (when, value) in &options {
                let holds = self.truth(value)?;
                let holds = self.and(*when, holds);
                any = self.or(any, holds);
            }
            return Ok(any.into());
        }
        let is_wide = values().any(Value::is_word) || values().map(Value::case_count).sum::<usize>() > MANY_CASES;
        if is_wide && values().all(|value| value.bounds().is_some()) {
            let words = options.iter().map(|(when, value)| Ok((*when, self.word(value)?))).collect::<Made<Vec<_>>>()?;
            return Ok(Word::select(self.aig(), &words).into());
        }
        let mut cases = BTreeMap::new();
        for (when, value) in &options {
            for (value, own) in self.distinct_cases(value)? {
                let both = self.and(*when, own);
                self.add_case(&mut cases, &value, both);
            }
        }
        Ok(Value::of_cases(cases))
    }

    pub fn mux(&mut self, condition: Lit, then: Value, otherwise: Value) -> Made<Value> {
        self.select(vec![(condition, then), (!condition, otherwise)])
    }

    /// A case with no result is an error.
    fn with_results(&mut self, when: Rc<[Lit]>, results: Vec<Option<Rational>>) -> Value {
        let fails = self.is_among(&when, |case| results[case].is_none());
        self.fail(fails);
        let stand_in = results.iter().flatten().next().cloned().unwrap_or(Rational::ZERO);
        Cases { when, values: results.into_iter().map(|it| it.unwrap_or_else(|| stand_in.clone())).collect() }.into()
    }

    /// Applies a function to each case. `None` is an error.
    pub fn map(&mut self, value: &Value, apply: impl Fn(&Rational) -> Option<Rational>) -> Made<Value> {
        let cases = self.cases(value)?;
        Ok(self.with_results(cases.when.clone(), cases.values.iter().map(apply).collect()))
    }

    /// The cases that serve both, with the two values in each, if that takes no new gate.
    fn in_step(&mut self, a: &Value, b: &Value) -> Made<Option<Paired>> {
        let (a, b) = (self.cases(a)?, self.cases(b)?);
        if a.values.len() > 1 && b.values.len() > 1 && a.when != b.when {
            return Ok(None);
        }
        let when = if a.values.len() > 1 { a.when.clone() } else { b.when.clone() };
        let pairs = (0..when.len()).map(|case| [&a, &b].map(|side| side.values[case % side.values.len()].clone()));
        let pairs = pairs.collect();
        Ok(Some((when, pairs)))
    }

    /// Applies a function to each pair of cases. `None` is an error.
    pub fn combine(
        &mut self,
        a: &Value,
        b: &Value,
        apply: impl Fn(&Rational, &Rational) -> Option<Rational>,
    ) -> Made<Value> {
        if let (Value::Known(a), Value::Known(b)) = (a, b) {
            let result = apply(a, b);
            self.fail(result.is_none().into());
            return Ok(Value::Known(result.unwrap_or(Rational::ZERO)));
        }
        if let Some((when, pairs)) = self.in_step(a, b)? {
            return Ok(self.with_results(when, pairs.iter().map(|[a, b]| apply(a, b)).collect()));
        }
        let (a, b, mut cases) = (self.distinct_cases(a)?, self.distinct_cases(b)?, BTreeMap::new());
        if a.len() * b.len() > MOST_CASES {
            return Err(too_many_values());
        }
        let mut fails = Lit::FALSE;
        for (a, &when_a) in &a {
            self.spend(2 * b.len())?;
            for (b, &when_b) in &b {
                let both = self.and(when_a, when_b);
                match apply(a, b) {
                    Some(result) => self.add_case(&mut cases, &result, both),
                    None => fails = self.or(fails, both),
                }
            }
        }
        self.fail(fails);
        Ok(Value::of_cases(cases))
    }

    pub fn compare(&mut self, operator: Compare, a: &Value, b: &Value) -> Made<Lit> {
        match (a, b) {
            (Value::Known(a), Value::Known(b)) => return Ok(operator.accepts(a.cmp(b)).into()),
            _ if a == b => return Ok(operator.accepts(std::cmp::Ordering::Equal).into()),
            _ => {}
        }
        let (is_equality, [a, b], is_inverted) = match operator {
            Compare::Equal | Compare::NotEqual => (true, [a, b], operator == Compare::NotEqual),
            Compare::Less | Compare::AtLeast => (false, [a, b], operator == Compare::AtLeast),
            Compare::Greater | Compare::AtMost => (false, [b, a], operator == Compare::AtMost),
        };
        let holds = if let Some((a, b)) = self.words(a, b, a.is_word() || b.is_word())? {
            if is_equality { a.equals(self.aig(), &b) } else { a.is_less(self.aig(), &b) }
        } else if let Some((when, pairs)) = self.in_step(a, b)? {
            let test = |[a, b]: &[Rational; 2]| if is_equality { a == b } else { a < b };
            self.is_among(&when, |case| test(&pairs[case]))
        } else {
            let (a, b) = (self.distinct_cases(a)?, self.distinct_cases(b)?);
            let (mut lesser, mut is_less, mut holds) = (a.iter().peekable(), Lit::FALSE, Lit::FALSE);
            for (value, &when) in &b {
                while let Some((_, &own)) = lesser.next_if(|(own, _)| !is_equality && *own < value) {
                    is_less = self.or(is_less, own);
                }
                let fits = if is_equality { a.get(value).copied().unwrap_or(Lit::FALSE) } else { is_less };
                let both = self.and(fits, when);
                holds = self.or(holds, both);
            }
            holds
        };
        Ok(holds.inverted_if(is_inverted))
    }

    /// An error unless it is an integer within these bounds.
    pub fn within(&mut self, value: Value, (low, high): (i64, i64)) -> Made<Value> {
        if value.bounds().is_some_and(|(least, most)| low <= least && most <= high) {
            return Ok(value);
        }
        let Value::Word(word) = &value else {
            let fits = |value: &Rational| value.to_i64().is_some_and(|value| (low..=high).contains(&value));
            let fitted = self.map(&value, |value| fits(value).then(|| value.clone()))?;
            return Ok(if matches!(&fitted, Value::Known(only) if !fits(only)) { Value::of(low) } else { fitted });
        };
        for (operator, bound) in [(Compare::Less, low), (Compare::Greater, high)] {
            let is_outside = self.compare(operator, &value, &Value::of(bound))?;
            self.fail(is_outside);
        }
        Ok(word.narrowed(self.aig(), low, high).into())
    }

    /// The quotient, rounded down, and the remainder, if they are better worked out in binary. It is an error unless the
    /// divisor is above 0.
    pub fn long_division(&mut self, a: &Value, b: &Value) -> Made<Option<[Value; 2]>> {
        let is_wide = a.case_count().saturating_mul(b.case_count()) > MANY_CASES;
        let Some((_, most)) = b.bounds().filter(|_| is_wide && a.bounds().is_some()) else { return Ok(None) };
        let positive = self.within(b.clone(), (1, most.max(1)))?;
        let (a, b) = (self.word(a)?, self.word(&positive)?);
        Ok(Some(a.divided(self.aig(), &b)?.map(Value::from)))
    }

    fn in_binary(&mut self, operator: Arithmetic, a: &Value, b: &Value) -> Made<Option<Value>> {
        let is_in_step = match (a, b) {
            (Value::Cases(a), Value::Cases(b)) => a.when == b.when,
            _ => matches!(a, Value::Known(_)) || matches!(b, Value::Known(_)),
        };
        let is_wide = a.is_word() || b.is_word() || !is_in_step && a.case_count() * b.case_count() > FEW_PAIRS;
        match operator {
            Arithmetic::Divide | Arithmetic::Power => return Ok(None),
            Arithmetic::Remainder => return Ok(self.long_division(a, b)?.map(|[_, remainder]| remainder)),
            _ => {}
        }
        let (Some((a, b)), aig) = (self.words(a, b, is_wide)?, self.aig()) else { return Ok(None) };
        let word = match operator {
            Arithmetic::Add => a.plus(aig, &b)?,
            Arithmetic::Subtract => b.negated(aig).plus(aig, &a)?,
            Arithmetic::Multiply => a.times(aig, &b)?,
            _ => {
                let pick = if operator == Arithmetic::Min { i64::min } else { i64::max };
                let (low, high) = (pick(a.low, b.low), pick(a.high, b.high));
                let is_first = a.is_less(aig, &b).inverted_if(operator == Arithmetic::Max);
                Word::select(aig, &[(is_first, a), (!is_first, b)]).narrowed(aig, low, high)
            }
        };
        Ok(Some(word.into()))
    }

    pub fn arithmetic(&mut self, operator: Arithmetic, a: &Value, b: &Value) -> Made<Value> {
        if let Some(result) = self.in_binary(operator, a, b)? {
            return Ok(result);
        }
        let bits = std::cell::Cell::new(0);
        let result = self.combine(a, b, |a, b| {
            let result = operator.apply(a, b);
            let own = result
                .as_ref()
                .map_or_else(|it| u64::MAX * u64::from(*it == ArithmeticError::TooLarge), Rational::bits);
            bits.set(bits.get().max(own));
            result.ok()
        })?;
        // The work on long numbers is not counted, and where they grow too long depends on the order of a sum.
        if bits.get() > 1 << 10 { Err(no_gates("it computes with very long numbers")) } else { Ok(result) }
    }
}
