//! Arithmetic on numbers that depend on K. What is not linear gets a symbol, with the linear facts that it obeys.

use super::value::{Number, Truth, both, not};
use super::world::{Alarm, Eval, Opaque, World};
use crate::base::Linear;
use crate::diagnostic::Span;
use crate::model::{Arithmetic, Compare};
use crate::number::Rational;

/// The highest power of a varying number.
const MAX_EXPONENT: i64 = 8;

/// Raises the alarm unless `truth` is certain.
pub fn require(truth: Truth, span: Span, error: &'static str) -> Eval<()> {
    if truth == Some(true) { Ok(()) } else { Err(Alarm::Error(span, error).into()) }
}

impl World {
    pub fn exactly(&self, form: Linear) -> Number {
        Number { whole: self.space.is_whole(&form), ..Number::integer(form) }
    }

    pub fn at_least(&mut self, a: &Number, b: &Number) -> Eval<Truth> {
        let difference = a.minus(b);
        if let Some(low) = &difference.low
            && self.holds(low)?
        {
            return Ok(Some(true));
        }
        match &difference.high {
            Some(high) if !self.holds(high)? => Ok(Some(false)),
            _ => Ok(None),
        }
    }

    pub fn within(&mut self, number: &Number, range: &Number) -> Eval<Truth> {
        let mut truth = Some(true);
        if let Some(low) = &range.low {
            truth = self.at_least(number, &self.exactly(low.clone()))?;
        }
        if let Some(high) = range.high.as_ref().filter(|_| truth != Some(false)) {
            truth = both(truth, self.at_least(&self.exactly(high.clone()), number)?);
        }
        Ok(truth)
    }

    pub fn compare(&mut self, operator: Compare, a: &Number, b: &Number) -> Eval<Truth> {
        match operator {
            Compare::AtLeast => self.at_least(a, b),
            Compare::AtMost => self.at_least(b, a),
            Compare::Less => self.at_least(a, b).map(not),
            Compare::Greater => self.at_least(b, a).map(not),
            Compare::NotEqual => self.compare(Compare::Equal, a, b).map(not),
            Compare::Equal => self.within(&a.minus(b), &0.into()),
        }
    }

    /// The greater or the lesser of two ends. A missing end wins if `unbounded_wins`.
    fn extreme_end(&mut self, ends: [&Option<Linear>; 2], greater: bool, unbounded_wins: bool) -> Eval<Option<Linear>> {
        Ok(match ends {
            [Some(a), Some(b)] if self.sign(&(b - a)) == Some(true) => Some(if greater { b } else { a }.clone()),
            [Some(a), Some(b)] => Some(if self.holds(&(a - b))? == greater { a } else { b }.clone()),
            _ if unbounded_wins => None,
            [a, b] => a.clone().or(b.clone()),
        })
    }

    pub fn extreme(&mut self, a: &Number, b: &Number, greater: bool) -> Eval<Number> {
        let low = self.extreme_end([&a.low, &b.low], greater, !greater)?;
        let high = self.extreme_end([&a.high, &b.high], greater, greater)?;
        Ok(Number { low, high, whole: a.whole && b.whole, id_of: None })
    }

    /// A number that is one of the two.
    pub fn either(&mut self, a: &Number, b: &Number) -> Eval<Number> {
        let low = self.extreme_end([&a.low, &b.low], false, true)?;
        let high = self.extreme_end([&a.high, &b.high], true, true)?;
        Ok(Number { low, high, whole: a.whole && b.whole, id_of: None })
    }

    pub fn abs(&mut self, number: &Number) -> Eval<Number> {
        let larger = self.extreme(number, &number.negated(), true)?;
        self.extreme(&larger, &0.into(), true)
    }

    /// The symbol for `opaque`. A new one gets the `facts`, each a form that is at least 0.
    pub fn symbol_for(
        &mut self,
        opaque: Opaque,
        whole: bool,
        facts: impl FnOnce(&mut World, &Linear) -> Vec<Linear>,
    ) -> Eval<Linear> {
        if let Some(known) = self.opaque.get(&opaque) {
            return Ok(known.clone());
        }
        let symbol = self.space.fresh(None, whole);
        for fact in facts(self, &symbol) {
            self.assume(&fact, true)?;
        }
        self.opaque.insert(opaque, symbol.clone());
        Ok(symbol)
    }

    fn floor_of(&mut self, form: &Linear) -> Eval<Linear> {
        if let Some(constant) = form.as_constant() {
            return Ok(constant.floor().into());
        }
        if self.space.is_whole(form) {
            return Ok(form.clone());
        }
        let floor = self.symbol_for(Opaque::Floor(form.clone()), true, |_, floor| vec![form - floor])?;
        self.assume(&(form - &floor).plus(-1), false)?;
        Ok(floor)
    }

    pub fn floor(&mut self, number: &Number) -> Eval<Number> {
        let low = number.low.as_ref().map(|low| self.floor_of(low)).transpose()?;
        let high = number.high.as_ref().map(|high| self.floor_of(high)).transpose()?;
        Ok(Number { low, high, whole: true, id_of: None })
    }

    fn product(&mut self, a: &Linear, b: &Linear) -> Eval<Linear> {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => return Ok(b.times(factor)),
            (_, Some(factor)) => return Ok(a.times(factor)),
            _ => {}
        }
        let whole = self.space.is_whole(a) && self.space.is_whole(b);
        // McCormick's inequalities: (a - x)(b - y) has a known sign when x and y are bounds of a and b.
        self.symbol_for(Opaque::Product(a.clone(), b.clone()), whole, |world, product| {
            let mut ends = |form| [(world.space.least(form), 1), (world.space.greatest(form), -1)];
            let (ends_of_a, ends_of_b) = (ends(a), ends(b));
            let corners = ends_of_a.iter().flat_map(|x| ends_of_b.iter().map(move |y| (x, y)));
            let facts = corners.filter_map(|((x, x_side), (y, y_side))| {
                let (x, y) = (x.as_ref()?, y.as_ref()?);
                let spread = &product.add_scaled(a, &-y).add_scaled(b, &-x) + &(x * y).into();
                Some(spread.times(&(x_side * y_side).into()))
            });
            facts.collect()
        })
    }

    /// `number` times a whole form that is not negative.
    pub fn repeated(&mut self, number: &Number, times: &Linear) -> Eval<Number> {
        let low = number.low.as_ref().map(|low| self.product(low, times)).transpose()?;
        let high = number.high.as_ref().map(|high| self.product(high, times)).transpose()?;
        Ok(Number { low, high, whole: number.whole, id_of: None })
    }

    fn multiply(&mut self, a: &Number, b: &Number) -> Eval<Number> {
        let whole = a.whole && b.whole;
        let product = match (a.exact(), b.exact()) {
            (Some(a), Some(b)) => {
                let product = self.product(a, b)?;
                return Ok(Number { whole: whole || self.space.is_whole(&product), ..Number::integer(product) });
            }
            (Some(_), None) => return self.multiply(b, a),
            (None, Some(factor)) if self.holds(factor)? => self.repeated(a, factor)?,
            (None, Some(factor)) => self.repeated(a, &-factor)?.negated(),
            (None, None) => match (&a.low, &b.low) {
                (Some(x), Some(y)) if self.holds(x)? && self.holds(y)? => {
                    let high = a.high.as_ref().zip(b.high.as_ref()).map(|(x, y)| self.product(x, y)).transpose()?;
                    Number { low: Some(self.product(x, y)?), high, whole, id_of: None }
                }
                _ => Number { low: None, high: None, whole, id_of: None },
            },
        };
        Ok(Number { whole, ..product })
    }

    fn divide(&mut self, a: &Number, b: &Number, span: Span) -> Eval<Number> {
        require(self.compare(Compare::NotEqual, b, &0.into())?, span, "a division by zero")?;
        if let Some(divisor) = b.exact().and_then(Linear::as_constant) {
            return self.multiply(a, &self.exactly((&Rational::ONE / divisor).into()));
        }
        let mut quotient = Number { low: None, high: None, whole: false, id_of: None };
        if both(self.compare(Compare::Greater, b, &0.into())?, self.at_least(a, &0.into())?) != Some(true) {
            return Ok(quotient);
        }
        let (Some(a), Some(b)) = (a.exact(), b.exact()) else {
            (quotient.low, quotient.high) = (Some(0.into()), (self.at_least(b, a)? == Some(true)).then(|| 1.into()));
            return Ok(quotient);
        };
        if self.is_zero(a)? {
            return Ok(0.into());
        }
        if self.is_zero(&(a - b))? {
            return Ok(1.into());
        }
        // A probability such as 1/K needs no more than where it lies against 0 and 1.
        let is_large = self.holds(&(a - b))?;
        let quotient = self.symbol_for(Opaque::Quotient(a.clone(), b.clone()), false, |_, _| Vec::new())?;
        self.assume(&-&quotient, false)?;
        self.assume(&quotient.plus(-1), is_large)?;
        Ok(self.exactly(quotient))
    }

    fn remainder(&mut self, a: &Number, b: &Number, span: Span) -> Eval<Number> {
        require(Some(a.whole && b.whole), span, "a fraction where an integer is needed")?;
        require(self.at_least(b, &1.into())?, span, "`%` by a number that is not positive")?;
        if let (Some(a), Some(modulus)) = (a.exact(), b.exact()) {
            if let Some(modulus) = modulus.as_constant() {
                let times = self.floor_of(&a.times(&(&Rational::ONE / modulus)))?;
                return Ok(Number::integer(a.add_scaled(&times, &-modulus)));
            }
            for rest in [a.clone(), a - modulus, a + modulus] {
                if self.holds(&rest)? && !self.holds(&(&rest - modulus))? {
                    return Ok(Number::integer(rest));
                }
            }
        }
        Ok(Number { low: Some(0.into()), high: b.high.as_ref().map(|high| high.plus(-1)), whole: true, id_of: None })
    }

    pub fn arithmetic(&mut self, operator: Arithmetic, a: &Number, b: &Number, span: Span) -> Eval<Number> {
        let constant = |number: &Number| number.exact()?.as_constant().cloned();
        if let (Some(a), Some(b)) = (constant(a), constant(b)) {
            let result = operator.apply(&a, &b).map_err(|_| Alarm::Error(span, "an error in arithmetic"))?;
            return Ok(self.exactly(result.into()));
        }
        match operator {
            Arithmetic::Add => Ok(a.plus(b)),
            Arithmetic::Subtract => Ok(a.minus(b)),
            Arithmetic::Multiply => self.multiply(a, b),
            Arithmetic::Divide => self.divide(a, b, span),
            Arithmetic::Remainder => self.remainder(a, b, span),
            Arithmetic::Min => self.extreme(a, b, false),
            Arithmetic::Max => self.extreme(a, b, true),
            Arithmetic::Power => match b.as_i64() {
                Some(exponent @ 0..=MAX_EXPONENT) => {
                    (0..exponent).try_fold(1.into(), |power, _| self.multiply(&power, a))
                }
                _ => Err(Alarm::Unsupported(span, "a power that varies in this way").into()),
            },
        }
    }

    /// The value of a whole form, moved into `low..=high`.
    pub fn clamped(&mut self, form: &Linear, (mut low, mut high): (i64, i64)) -> Eval<i64> {
        while low < high {
            let middle = low + (high - low + 1) / 2;
            (low, high) = if self.holds(&form.plus(-middle))? { (middle, high) } else { (low, middle - 1) };
        }
        Ok(low)
    }
}
