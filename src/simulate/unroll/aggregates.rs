//! Binders and aggregates on a tape: each binding is written out, with whether it is a candidate.

use super::numbers::Fraction;
use super::{Unroller, Written};
use crate::model::{Aggregate, Arithmetic, Binder, Binders, Domain, Expr, Over};
use crate::simulate::tape::{ONE, Op, Wire, ZERO};

impl<'m> Unroller<'m> {
    /// Visits each binding that may be a candidate, with whether it is. `inside` says whether the outer binders are in range.
    pub(super) fn bindings(
        &mut self,
        (binders, filter): (&'m [Binder], Option<&'m Expr>),
        inside: Wire,
        visit: &mut dyn FnMut(&mut Self, Wire) -> Written<()>,
    ) -> Written<()> {
        let Some((binder, inner)) = binders.split_first() else {
            let passes = self.under(inside, |this| filter.map_or(Ok(ONE.into()), |filter| this.expr(filter)))?;
            let is_candidate = self.numbers.tape.and(inside, passes.map_or(ZERO, |passes| passes.top));
            return if is_candidate == ZERO { Ok(()) } else { visit(self, is_candidate) };
        };
        let ends = match &binder.over {
            Over::Domain(domain) => {
                Some(<[i64; 2]>::from(self.model.bounds(*domain)).map(|it| self.numbers.tape.constant(it)))
            }
            Over::Between(low, high) => {
                self.under(inside, |this| Ok([this.within(low, Domain::WIDEST)?, this.within(high, Domain::WIDEST)?]))?
            }
        };
        let Some([low, high]) = ends else { return Ok(()) };
        for value in self.numbers.tape.range(low).0..=self.numbers.tape.range(high).1 {
            self.spend(1)?;
            let tape = &mut self.numbers.tape;
            let value = tape.constant(value);
            let is_outside = tape.apply3(Op::Outside, [value, low, high]);
            let is_inside = tape.not(is_outside);
            let inside = tape.and(inside, is_inside);
            self.bind(binder.local, value);
            self.bindings((inner, filter), inside, visit)?;
        }
        Ok(())
    }

    /// For each candidate: whether it is one, the value of its first binder, and the body's value, or else 1.
    pub(super) fn candidates(
        &mut self,
        binders: &'m Binders,
        body: Option<&'m Expr>,
    ) -> Written<Vec<(Wire, Wire, Fraction)>> {
        let mut found = Vec::new();
        self.bindings((&binders.binders, binders.filter.as_deref()), ONE, &mut |this, is_candidate| {
            let element = this.locals[binders.binders[0].local][0].top;
            let value = this.under(is_candidate, |this| body.map_or(Ok(ONE.into()), |body| this.expr(body)))?;
            found.extend(value.map(|value| (is_candidate, element, value)));
            Ok(())
        })?;
        Ok(found)
    }

    fn extreme(&mut self, kind: Aggregate, candidates: &[(Wire, Wire, Fraction)]) -> Fraction {
        let (keys, bottom) = self.numbers.over_one_bottom(&Vec::from_iter(candidates.iter().map(|it| it.2)));
        let tape = &mut self.numbers.tape;
        let ranges = keys.iter().map(|&key| tape.range(key));
        let (op, worst) = match kind {
            Aggregate::Min | Aggregate::Argmin => (Op::Min, ranges.map(|it| it.1 + 1).max()),
            _ => (Op::Max, ranges.map(|it| it.0 - 1).min()),
        };
        let worst = tape.constant(worst.unwrap_or(0));
        let keys: Vec<Wire> = candidates.iter().zip(keys).map(|(it, key)| tape.select(it.0, key, worst)).collect();
        let best = keys.iter().fold(worst, |best, &key| tape.apply(op, best, key));
        let is_empty = tape.apply(Op::Equal, best, worst);
        self.numbers.doubt_if(is_empty);
        if matches!(kind, Aggregate::Min | Aggregate::Max) {
            return Fraction { top: best, bottom };
        }
        let (tape, mut winners, mut winner) = (&mut self.numbers.tape, ZERO, None);
        for (&(_, element, _), key) in candidates.iter().zip(keys) {
            let wins = tape.apply(Op::Equal, key, best);
            winners = tape.apply(Op::Add, winners, wins);
            winner = Some(winner.map_or(element, |other| tape.select(wins, element, other)));
        }
        self.numbers.within(winners.into(), (1, 1));
        winner.unwrap_or(ZERO).into()
    }

    pub(super) fn aggregate(&mut self, kind: Aggregate, binders: &'m Binders, body: &'m Expr) -> Written<Fraction> {
        let candidates = self.candidates(binders, Some(body))?;
        let (numbers, all) = (&mut self.numbers, candidates.iter());
        Ok(match kind {
            Aggregate::Exists | Aggregate::Forall => {
                let tape = &mut numbers.tape;
                let is_decided = all.fold(ZERO, |is_decided, &(is_candidate, _, holds)| {
                    let decides = if kind == Aggregate::Exists { holds.top } else { tape.not(holds.top) };
                    let decides = tape.and(is_candidate, decides);
                    tape.or(is_decided, decides)
                });
                if kind == Aggregate::Exists { is_decided } else { tape.not(is_decided) }.into()
            }
            Aggregate::Count | Aggregate::Sum => all.fold(ZERO.into(), |total, &(is_candidate, _, term)| {
                let term = numbers.select(is_candidate, term, ZERO.into());
                numbers.arithmetic(Arithmetic::Add, total, term)
            }),
            Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax => self.extreme(kind, &candidates),
        })
    }
}
