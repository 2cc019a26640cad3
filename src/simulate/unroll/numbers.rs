//! Exact fractions on a tape, and the doubt that a step may raise a run-time error.

use num_integer::Integer;
use rustc_hash::FxHashSet;

use crate::ir::Stream;
use crate::model::{Arithmetic, Compare};
use crate::number::Rational;
use crate::simulate::tape::{Builder, ONE, Op, Wire, ZERO};

/// No larger exponent leaves a result that fits, unless the base is trivial.
const LARGEST_EXPONENT: i64 = 31;

/// A number, or any other value as its integer. The bottom is positive, and nearly always a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fraction {
    pub top: Wire,
    pub bottom: Wire,
}

impl From<Wire> for Fraction {
    fn from(top: Wire) -> Fraction {
        Fraction { top, bottom: ONE }
    }
}

#[derive(Default)]
pub struct Doubt {
    /// Whether the code that is being written may raise an error, if the run gets there. It may be true where there is none.
    pub wire: Wire,
    /// What that code and the code around it have doubted so far, which need not be doubted again.
    causes: Vec<Wire>,
    is_cause: FxHashSet<Wire>,
}

/// What to go back to after code that runs under a condition.
pub struct Outer {
    reached: Wire,
    doubt: Wire,
    causes: usize,
}

pub struct Numbers {
    pub tape: Builder,
    /// Whether a run gets to the code that is being written.
    pub reached: Wire,
    pub doubt: Doubt,
}

impl Numbers {
    pub fn new() -> Numbers {
        Numbers { tape: Builder::new(), reached: ONE, doubt: Doubt::default() }
    }

    pub fn enter(&mut self, condition: Wire) -> Outer {
        let outer = Outer { reached: self.reached, doubt: self.doubt.wire, causes: self.doubt.causes.len() };
        (self.reached, self.doubt.wire) = (self.tape.and(self.reached, condition), ZERO);
        outer
    }

    pub fn leave(&mut self, condition: Wire, outer: Outer) {
        let Doubt { wire, causes, is_cause } = &mut self.doubt;
        causes.drain(outer.causes..).for_each(|cause| _ = is_cause.remove(&cause));
        let inner = self.tape.and(condition, std::mem::replace(wire, outer.doubt));
        self.reached = outer.reached;
        self.doubt_if(inner);
    }

    pub fn doubt_if(&mut self, condition: Wire) {
        if condition != ZERO && self.doubt.is_cause.insert(condition) {
            self.doubt.causes.push(condition);
            self.doubt.wire = self.tape.or(self.doubt.wire, condition);
        }
    }

    pub fn doubt_unless(&mut self, condition: Wire) {
        let fails = self.tape.not(condition);
        self.doubt_if(fails);
    }

    pub fn literal(&mut self, value: &Rational) -> Fraction {
        let (top, bottom) = value.small_parts().unwrap_or((i64::MAX, 1));
        Fraction { top: self.tape.constant(top), bottom: self.tape.constant(bottom) }
    }

    pub fn as_literal(&self, value: Fraction) -> Option<Rational> {
        Some(Rational::new(self.tape.as_constant(value.top)?, self.tape.as_constant(value.bottom)?.max(1)))
    }

    /// The tops over one bottom, and that bottom.
    pub fn over_one_bottom(&mut self, values: &[Fraction]) -> (Vec<Wire>, Wire) {
        let mut bottoms: Vec<Wire> = values.iter().map(|value| value.bottom).collect();
        bottoms.sort_unstable();
        bottoms.dedup();
        let tape = &mut self.tape;
        let bottom = bottoms.into_iter().fold(ONE, |all, one| match tape.as_constant(all).zip(tape.as_constant(one)) {
            Some((all, one)) => tape.constant(all.lcm(&one)),
            None => tape.apply(Op::Multiply, all, one),
        });
        let widened = |value: &Fraction| {
            let factor = if value.bottom == bottom { ONE } else { tape.apply(Op::Divide, bottom, value.bottom) };
            tape.apply(Op::Multiply, value.top, factor)
        };
        (values.iter().map(widened).collect(), bottom)
    }

    fn aligned(&mut self, a: Fraction, b: Fraction) -> (Wire, Wire, Wire) {
        if a.bottom == b.bottom {
            return (a.top, b.top, a.bottom);
        }
        let (tops, bottom) = self.over_one_bottom(&[a, b]);
        (tops[0], tops[1], bottom)
    }

    pub fn select(&mut self, condition: Wire, then: Fraction, otherwise: Fraction) -> Fraction {
        if [then, otherwise].iter().any(|value| self.tape.as_constant(value.bottom).is_none()) {
            let top = self.tape.select(condition, then.top, otherwise.top);
            return Fraction { top, bottom: self.tape.select(condition, then.bottom, otherwise.bottom) };
        }
        let (then, otherwise, bottom) = self.aligned(then, otherwise);
        Fraction { top: self.tape.select(condition, then, otherwise), bottom }
    }

    pub fn floor(&mut self, value: Fraction) -> Wire {
        self.tape.apply(Op::Divide, value.top, value.bottom)
    }

    pub fn whole(&mut self, value: Fraction) -> Wire {
        let floor = self.floor(value);
        let again = self.tape.apply(Op::Multiply, floor, value.bottom);
        let is_whole = self.tape.apply(Op::Equal, again, value.top);
        self.doubt_unless(is_whole);
        floor
    }

    pub fn within(&mut self, value: Fraction, (low, high): (i64, i64)) -> Wire {
        let whole = self.whole(value);
        let range = self.tape.range(whole);
        if range.0 < low || range.1 > high {
            let [low, high] =
                [low.clamp(range.0, range.1 + 1), high.clamp(range.0 - 1, range.1)].map(|end| self.tape.constant(end));
            let is_outside = self.tape.apply3(Op::Outside, [whole, low, high]);
            self.doubt_if(is_outside);
        }
        whole
    }

    pub fn count_within(&mut self, truths: &[Wire], bounds: (i64, i64)) {
        let count = truths.iter().fold(ZERO, |count, &truth| self.tape.apply(Op::Add, count, truth));
        self.within(count.into(), bounds);
    }

    pub fn negated(&mut self, value: Fraction) -> Fraction {
        Fraction { top: self.tape.apply(Op::Subtract, ZERO, value.top), ..value }
    }

    pub fn absolute(&mut self, value: Fraction) -> Fraction {
        if self.tape.range(value.top).0 >= 0 {
            return value;
        }
        let negated = self.negated(value).top;
        Fraction { top: self.tape.apply(Op::Max, value.top, negated), ..value }
    }

    pub fn compare(&mut self, operator: Compare, a: Fraction, b: Fraction) -> Wire {
        let (a, b, _) = self.aligned(a, b);
        let holds = match operator {
            Compare::Equal | Compare::NotEqual => self.tape.apply(Op::Equal, a, b),
            Compare::Less | Compare::AtLeast => self.tape.apply(Op::Less, a, b),
            Compare::Greater | Compare::AtMost => self.tape.apply(Op::Less, b, a),
        };
        if matches!(operator, Compare::Equal | Compare::Less | Compare::Greater) { holds } else { self.tape.not(holds) }
    }

    fn times(&mut self, a: Fraction, b: Fraction) -> Fraction {
        let top = self.tape.apply(Op::Multiply, a.top, b.top);
        Fraction { top, bottom: self.tape.apply(Op::Multiply, a.bottom, b.bottom) }
    }

    /// Anything, for 0.
    fn inverse(&mut self, value: Fraction) -> Fraction {
        let (is_negative, size) = (self.tape.apply(Op::Less, value.top, ZERO), self.absolute(value).top);
        let negated = self.tape.apply(Op::Subtract, ZERO, value.bottom);
        Fraction {
            top: self.tape.select(is_negative, negated, value.bottom),
            bottom: self.tape.apply(Op::Max, size, ONE),
        }
    }

    fn power(&mut self, base: Fraction, exponent: Wire) -> Fraction {
        let ((low, high), mut result) = (self.tape.range(exponent), Fraction::from(ONE));
        self.tape.overflows |= low < -LARGEST_EXPONENT || high > LARGEST_EXPONENT;
        for candidate in low.max(-LARGEST_EXPONENT)..=high.min(LARGEST_EXPONENT) {
            let factor = if candidate < 0 { self.inverse(base) } else { base };
            let power = (0..candidate.abs()).fold(ONE.into(), |power, _| self.times(power, factor));
            let candidate = self.tape.constant(candidate);
            let is_it = self.tape.apply(Op::Equal, exponent, candidate);
            result = self.select(is_it, power, result);
        }
        let (is_zero, inverts) =
            (self.tape.apply(Op::Equal, base.top, ZERO), self.tape.apply(Op::Less, exponent, ZERO));
        let divides_by_zero = self.tape.and(is_zero, inverts);
        self.doubt_if(divides_by_zero);
        result
    }

    fn remainder(&mut self, a: Wire, b: Wire) -> Wire {
        let ((low, high), tape) = (self.tape.range(a), &mut self.tape);
        // An index that goes round a ring needs no division, which has no vector instruction.
        if let Some(modulus @ 1..) = tape.as_constant(b)
            && high.div_euclid(modulus) - low.div_euclid(modulus) <= 1
        {
            let multiple = tape.constant(high - high.rem_euclid(modulus));
            return tape.apply3(Op::Around, [a, multiple, b]);
        }
        let quotient = tape.apply(Op::Divide, a, b);
        let multiple = tape.apply(Op::Multiply, quotient, b);
        // The clamp changes no value, but tells the tape its range.
        let (rest, most) = (tape.apply(Op::Subtract, a, multiple), tape.apply(Op::Subtract, b, ONE));
        let rest = tape.apply(Op::Min, rest, most);
        tape.apply(Op::Max, rest, ZERO)
    }

    pub fn arithmetic(&mut self, operator: Arithmetic, a: Fraction, b: Fraction) -> Fraction {
        // In lowest terms, a product of rates from tables still fits a register.
        if let Some((a, b)) = self.as_literal(a).zip(self.as_literal(b))
            && let Ok(value) = operator.apply(&a, &b)
        {
            return self.literal(&value);
        }
        let op = match operator {
            Arithmetic::Add => Op::Add,
            Arithmetic::Subtract => Op::Subtract,
            Arithmetic::Min => Op::Min,
            Arithmetic::Max => Op::Max,
            Arithmetic::Multiply => return self.times(a, b),
            Arithmetic::Divide => {
                let (is_zero, inverse) = (self.tape.apply(Op::Equal, b.top, ZERO), self.inverse(b));
                self.doubt_if(is_zero);
                return self.times(a, inverse);
            }
            Arithmetic::Remainder => {
                let (a, b) = (self.whole(a), self.within(b, (1, i64::MAX)));
                return self.remainder(a, b).into();
            }
            Arithmetic::Power => {
                let exponent = self.whole(b);
                return self.power(a, exponent);
            }
        };
        let (a, b, bottom) = self.aligned(a, b);
        Fraction { top: self.tape.apply(op, a, b), bottom }
    }

    /// Whether one roll reaches the threshold.
    pub fn roll_from(&mut self, threshold: u64) -> Wire {
        self.tape.flip(self.reached, threshold)
    }

    pub fn roll_below(&mut self, bound: Wire) -> Wire {
        self.tape.apply(Op::Roll, self.reached, bound)
    }

    /// As [`Stream::pick`] would choose between false and true. The chance need not fit a register.
    pub fn constant_flip(&mut self, chance: &Rational) -> Wire {
        if chance.is_negative() || *chance > Rational::ONE {
            self.doubt_if(ONE);
            return ZERO;
        }
        match Stream::threshold(&(&Rational::ONE - chance)) {
            Some(threshold) => self.roll_from(threshold),
            None => {
                self.roll_below(ONE);
                ZERO
            }
        }
    }

    /// The position that [`Stream::pick`] would choose among these weights, which are whole.
    pub fn pick(&mut self, weights: &[Wire]) -> Wire {
        let mut sums = vec![ZERO];
        for &weight in weights {
            self.within(weight.into(), (0, i64::MAX));
            sums.push(self.tape.apply(Op::Add, sums[sums.len() - 1], weight));
        }
        let total = self.within(sums[weights.len()].into(), (1, i64::MAX));
        let point = self.roll_below(total);
        let last = self.tape.constant(weights.len().saturating_sub(1) as i64);
        sums[..weights.len()].iter().skip(1).fold(last, |position, &sum| {
            let comes_earlier = self.tape.apply(Op::Less, point, sum);
            self.tape.apply(Op::Subtract, position, comes_earlier)
        })
    }
}
