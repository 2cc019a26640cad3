//! Binders and aggregates on a tape: each binding is written out, with whether it is a candidate.

use super::numbers::Fraction;
use super::sharing::{any, reduce};
use super::{Unroller, Written};
use crate::model::{Aggregate, Arithmetic, Binder, Binders, Domain, Expr, Over};
use crate::simulate::tape::{ONE, Op, Wire, ZERO};

/// A binding that may be a candidate.
pub struct Candidate {
    /// Whether it is one.
    pub counts: Wire,
    /// The value of its first binder, which is a constant.
    pub element: Wire,
    /// The body's, or 1 if there is no body.
    pub value: Fraction,
}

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

    pub(super) fn candidates(&mut self, binders: &'m Binders, body: Option<&'m Expr>) -> Written<Vec<Candidate>> {
        let mut found = Vec::new();
        self.bindings((&binders.binders, binders.filter.as_deref()), ONE, &mut |this, is_candidate| {
            let element = this.locals[binders.binders[0].local][0].top;
            let value = this.under(is_candidate, |this| body.map_or(Ok(ONE.into()), |body| this.expr(body)))?;
            found.extend(value.map(|value| Candidate { counts: is_candidate, element, value }));
            Ok(())
        })?;
        Ok(found)
    }

    /// The top of each key, or one worse than any where it is no candidate's, and the best key.
    fn ranked(&mut self, kind: Aggregate, candidates: &[Candidate]) -> (Vec<Wire>, Fraction) {
        let (keys, bottom) = self.numbers.over_one_bottom(&Vec::from_iter(candidates.iter().map(|it| it.value)));
        let tape = &mut self.numbers.tape;
        let ranges = keys.iter().map(|&key| tape.range(key));
        let (op, worst) = match kind {
            Aggregate::Min | Aggregate::Argmin => (Op::Min, ranges.map(|it| it.1 + 1).max()),
            _ => (Op::Max, ranges.map(|it| it.0 - 1).min()),
        };
        let worst = tape.constant(worst.unwrap_or(0));
        let keys: Vec<Wire> = candidates.iter().zip(keys).map(|(it, key)| tape.select(it.counts, key, worst)).collect();
        let best = reduce(tape, op, keys.clone()).unwrap_or(worst);
        let is_empty = tape.apply(Op::Equal, best, worst);
        self.numbers.doubt_if(is_empty);
        (keys, Fraction { top: best, bottom })
    }

    /// The start and the size of a ring, if each key is its candidate's `dist` from that start.
    fn ring(&self, candidates: &[Candidate]) -> Option<[Wire; 2]> {
        let tape = &self.numbers.tape;
        let (_, [_, start, size]) = tape.operation(candidates.first()?.value.top)?;
        let is_distance = |it: &Candidate| {
            (tape.operation(it.value.top), it.value.bottom) == (Some((Op::Around, [it.element, start, size])), ONE)
                && (0..tape.range(size).0).contains(&tape.range(it.element).0)
        };
        candidates.iter().all(is_distance).then_some([start, size])
    }

    fn winner(&mut self, kind: Aggregate, candidates: &[Candidate]) -> Wire {
        let wins: Vec<Wire> = if candidates.iter().all(|it| it.value == candidates[0].value) {
            candidates.iter().map(|it| it.counts).collect()
        } else {
            let (keys, best) = self.ranked(kind, candidates);
            // Distances cannot tie, and the best one says whose it is.
            if let Some([start, size]) = self.ring(candidates) {
                let beyond = self.numbers.tape.apply(Op::Add, start, best.top);
                return self.numbers.tape.apply3(Op::Around, [beyond, size, size]);
            }
            keys.into_iter().map(|key| self.numbers.tape.apply(Op::Equal, key, best.top)).collect()
        };
        self.numbers.count_within(&wins, (1, 1));
        let (tape, first) = (&mut self.numbers.tape, candidates.first().map_or(ZERO, |it| it.element));
        candidates.iter().zip(wins).fold(first, |other, (it, wins)| tape.select(wins, it.element, other))
    }

    pub(super) fn aggregate(&mut self, kind: Aggregate, binders: &'m Binders, body: &'m Expr) -> Written<Fraction> {
        let candidates = self.candidates(binders, Some(body))?;
        let (numbers, all) = (&mut self.numbers, candidates.iter());
        Ok(match kind {
            Aggregate::Exists | Aggregate::Forall => {
                let tape = &mut numbers.tape;
                let deciding = all.map(|&Candidate { counts, value: holds, .. }| {
                    let decides = if kind == Aggregate::Exists { holds.top } else { tape.not(holds.top) };
                    tape.and(counts, decides)
                });
                let deciding = deciding.collect();
                let is_decided = any(tape, deciding);
                if kind == Aggregate::Exists { is_decided } else { tape.not(is_decided) }.into()
            }
            Aggregate::Count | Aggregate::Sum => all.fold(ZERO.into(), |total, it| {
                let term = numbers.select(it.counts, it.value, ZERO.into());
                numbers.arithmetic(Arithmetic::Add, total, term)
            }),
            Aggregate::Min | Aggregate::Max => self.ranked(kind, &candidates).1,
            Aggregate::Argmin | Aggregate::Argmax => self.winner(kind, &candidates).into(),
        })
    }
}
