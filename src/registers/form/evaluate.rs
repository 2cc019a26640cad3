//! Evaluates terms and runs loops, within a budget of work.

use indicatif::HumanCount;

use super::program::{Aggregate, Binder, Binders, Term, TermKind};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Span, Topic};
use crate::limits::Limits;
use crate::model::Arithmetic;
use crate::model::arithmetic::ArithmeticError;
use crate::number::Rational;

/// A step is about one operation, or one round of a loop.
const MAX_STEPS: u64 = 50_000_000;

pub fn too_large(what: &str, limit: u64, span: Span) -> Diagnostic {
    Diagnostic::error("E0709", format!("the automaton is too large: it needs more than {} {what}", HumanCount(limit)))
        .about(Topic::TooLarge)
        .at(span, "the limit is passed here")
        .help("try smaller constants")
}

pub fn budget(limits: &Limits) -> Budget {
    Budget::new("writing out the automaton", MAX_STEPS, limits)
}

pub struct Evaluator<'a> {
    /// The binders in scope and their values, outermost first.
    pub locals: Vec<(&'a Binder, i64)>,
    pub budget: Budget,
}

impl<'a> Evaluator<'a> {
    pub fn new(budget: Budget) -> Evaluator<'a> {
        Evaluator { locals: Vec::new(), budget }
    }

    /// Charges the work to a place in the text.
    pub fn spend(&mut self, steps: u64, span: Span) -> Result<(), Diagnostic> {
        self.budget.spend(steps).map_err(|_| too_large("steps to write out", MAX_STEPS, span))
    }

    /// Adds the values that the loop variables have now.
    pub fn explained(&self, error: Diagnostic) -> Diagnostic {
        let show = |(binder, value): &(&Binder, i64)| {
            Some(format!("{} = {}", binder.name.as_ref()?, binder.bounds[0].ty.show(*value)))
        };
        let values: Vec<String> = self.locals.iter().filter_map(show).collect();
        if values.is_empty() { error } else { error.note(format!("with {}", values.join(", "))) }
    }

    pub fn holds(&mut self, condition: &'a Term) -> Result<bool, Diagnostic> {
        Ok(!self.value(condition)?.is_zero())
    }

    pub fn integer(&mut self, term: &'a Term) -> Result<i64, Diagnostic> {
        let value = self.value(term)?;
        value.to_i64().ok_or_else(|| {
            self.explained(match value.is_integer() {
                true => Diagnostic::error("E0708", "this number is too large").at(term.span, "it must fit in 64 bits"),
                false => ArithmeticError::Fraction(value).at(term.span),
            })
        })
    }

    pub fn value(&mut self, term: &'a Term) -> Result<Rational, Diagnostic> {
        self.spend(1, term.span)?;
        let value = match &term.kind {
            TermKind::Constant(value) => value.clone(),
            TermKind::Local(index) => self.locals[*index].1.into(),
            TermKind::Arithmetic(operator, operands) => {
                let (left, right) = (self.value(&operands[0])?, self.value(&operands[1])?);
                self.apply(*operator, &left, &right, term.span)?
            }
            TermKind::Compare(operator, operands) => {
                truth(operator.accepts(self.value(&operands[0])?.cmp(&self.value(&operands[1])?)))
            }
            TermKind::If(parts) => {
                let chosen = if self.holds(&parts[0])? { &parts[1] } else { &parts[2] };
                self.value(chosen)?
            }
            TermKind::Unary(operator, inner) => operator.apply(&self.value(inner)?),
            TermKind::Aggregate(Aggregate::Fold(operator), parts) => self.fold(*operator, parts, term.span)?,
            TermKind::Aggregate(quantifier, parts) => truth(self.quantify(*quantifier == Aggregate::Exists, parts)?),
        };
        self.pay_for(&value, term.span)?;
        Ok(value)
    }

    /// Arithmetic on a long number takes time in the square of its length.
    fn pay_for(&mut self, value: &Rational, span: Span) -> Result<(), Diagnostic> {
        if value.small_parts().is_some() { Ok(()) } else { self.spend(100 + value.bits().pow(2) / 2048, span) }
    }

    fn apply(
        &self,
        operator: Arithmetic,
        left: &Rational,
        right: &Rational,
        span: Span,
    ) -> Result<Rational, Diagnostic> {
        operator.apply(left, right).map_err(|error| self.explained(error.at(span)))
    }

    fn fold(
        &mut self,
        operator: Arithmetic,
        (binders, body): &'a (Binders, Term),
        span: Span,
    ) -> Result<Rational, Diagnostic> {
        let mut total = (operator == Arithmetic::Add).then_some(Rational::ZERO);
        self.each(binders, &mut |this| {
            let value = this.value(body)?;
            let combined =
                total.take().map_or(Ok(value.clone()), |total| this.apply(operator, &total, &value, span))?;
            this.pay_for(total.insert(combined), span)
        })?;
        total.ok_or_else(|| {
            self.explained(
                Diagnostic::error("E0708", "there is no candidate to choose from").at(span, "this has no value"),
            )
        })
    }

    /// One candidate with the `decisive` value settles it, even where another raises an error.
    fn quantify(&mut self, decisive: bool, (binders, body): &'a (Binders, Term)) -> Result<bool, Diagnostic> {
        let (mut is_settled, mut fault) = (false, None);
        self.rounds(&binders.binders, &mut |this| {
            if !is_settled && fault.is_some() {
                // An error takes far longer to word than a value takes to compute.
                this.spend(100, body.span)?;
            }
            if !is_settled {
                match this.passes(binders).and_then(|passes| Ok(passes && this.holds(body)? == decisive)) {
                    Ok(settles) => is_settled = settles,
                    Err(error) if error.is_about(Topic::TooLarge) => return Err(error),
                    Err(error) => fault = fault.take().or(Some(error)),
                }
            }
            Ok(())
        })?;
        fault.filter(|_| !is_settled).map_or(Ok(is_settled == decisive), Err)
    }

    fn passes(&mut self, binders: &'a Binders) -> Result<bool, Diagnostic> {
        binders.filter.as_ref().map_or(Ok(true), |filter| self.holds(filter))
    }

    /// Calls `body` on each binding that passes the filter.
    pub fn each(&mut self, binders: &'a Binders, body: &mut Body<'_, 'a>) -> Result<(), Diagnostic> {
        self.rounds(&binders.binders, &mut |this| if this.passes(binders)? { body(this) } else { Ok(()) })
    }

    fn rounds(&mut self, binders: &'a [Binder], body: &mut Body<'_, 'a>) -> Result<(), Diagnostic> {
        let Some((binder, inner)) = binders.split_first() else { return body(self) };
        let [low, high] = &binder.bounds;
        let mut values = self.integer(low)?..=self.integer(high)?;
        self.spend(values.size_hint().0 as u64, low.span.to(high.span))?;
        values.try_for_each(|value| {
            self.locals.push((binder, value));
            let outcome = self.rounds(inner, body);
            self.locals.pop();
            outcome
        })
    }
}

type Body<'b, 'a> = dyn FnMut(&mut Evaluator<'a>) -> Result<(), Diagnostic> + 'b;

pub fn truth(value: bool) -> Rational {
    if value { Rational::ONE } else { Rational::ZERO }
}
