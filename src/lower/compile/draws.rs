//! Compiles draws, and the choice among the branches of a rule.

use std::sync::Arc;

use super::Compiler;
use crate::diagnostic::{Diagnostic, Span};
use crate::lower::code::{Code, Int};
use crate::model::{Binders, Expr};
use crate::number::Rational;

fn bad_probability(value: &Rational, span: Span) -> Diagnostic {
    Diagnostic::error("E0411", format!("{value} is not a probability")).at(span, "this must lie between 0 and 1")
}

fn is_probability(value: &Rational) -> bool {
    !value.is_negative() && *value <= Rational::ONE
}

impl Compiler<'_> {
    pub fn flip(&mut self, chance: &Expr) -> Int {
        let (span, chance) = (chance.span, self.code(chance));
        self.may_fail_unless(chance.as_constant().is_some_and(|chance| is_probability(&chance)));
        Int::new((0, 1), move |frame| {
            frame.draw(|frame, options| {
                let chance = chance.eval(frame)?;
                if !is_probability(&chance) {
                    return Err(frame.fail(bad_probability(&chance, span)));
                }
                options.extend([(0, &Rational::ONE - &chance), (1, chance)].into_iter().filter(|o| !o.1.is_zero()));
                Ok(())
            })
        })
    }

    pub fn draw(&mut self, span: Span, binders: &Binders, weight: Option<&Expr>) -> Int {
        let scan = self.scan(binders);
        let weight_span = weight.map(|weight| weight.span);
        let weight = weight.map_or(Code::Int(Int::constant(1)), |weight| self.code(weight));
        self.may_fail_unless(scan.is_never_empty() && weight.int_bounds().is_some_and(|(low, _)| low > 0));
        let (slot, ty) = (scan.first().slot, self.model.locals[binders.binders[0].local].ty);
        Int::new(scan.first().bounds(), move |frame| {
            frame.draw(|frame, options| {
                let mut candidates = 0;
                scan.each(frame, |frame| {
                    let candidate = frame.slots[slot];
                    let weight = match &weight {
                        Code::Int(weight) if weight.low > 0 => {
                            options.push((candidate, weight.eval(frame)?.into()));
                            return frame.spend(1);
                        }
                        weight => weight.eval(frame)?,
                    };
                    if weight.is_negative() {
                        let label = format!("this is {weight} for the candidate {}", frame.model.show(ty, candidate));
                        let error = Diagnostic::error("E0412", "a weight is negative");
                        return Err(frame.fail(error.at(weight_span.unwrap_or(span), label)));
                    }
                    candidates += 1;
                    if !weight.is_zero() {
                        options.push((candidate, weight));
                    }
                    frame.spend(1)
                })?;
                if options.is_empty() {
                    let label = if candidates == 0 { "there is no candidate" } else { "every candidate has weight 0" };
                    let error = Diagnostic::error("E0413", "there is nothing to draw from").at(span, label);
                    return Err(
                        frame.fail(error.help("draw only when there is a candidate: guard it with `exists(...)`"))
                    );
                }
                Ok(())
            })
        })
    }

    /// The position of the branch that a rule takes.
    pub fn branch_choice<'e>(&mut self, probabilities: impl Iterator<Item = &'e Expr>) -> Int {
        let probabilities: Arc<[(Span, Code)]> = probabilities.map(|p| (p.span, self.code(p))).collect();
        let constants: Option<Vec<Rational>> = probabilities.iter().map(|(_, code)| code.as_constant()).collect();
        let valid =
            constants.is_some_and(|all| all.iter().all(is_probability) && all.iter().sum::<Rational>().is_one());
        if valid && probabilities.len() == 1 {
            return Int::constant(0);
        }
        self.may_fail_unless(valid);
        Int::new((0, probabilities.len() as i64 - 1), move |frame| {
            frame.draw(|frame, options| {
                for (branch, (span, probability)) in probabilities.iter().enumerate() {
                    let probability = probability.eval(frame)?;
                    if probability.is_negative() {
                        return Err(frame.fail(bad_probability(&probability, *span)));
                    }
                    options.push((branch as i64, probability));
                }
                if !valid && !options.iter().map(|option| &option.1).sum::<Rational>().is_one() {
                    return Err(frame.fail(bad_total(&probabilities, options)));
                }
                options.retain(|option| !option.1.is_zero());
                Ok(())
            })
        })
    }
}

fn bad_total(probabilities: &[(Span, Code)], values: &[(i64, Rational)]) -> Diagnostic {
    let total: Rational = values.iter().map(|option| &option.1).sum();
    let error = Diagnostic::error("E0414", format!("the probabilities of this rule add up to {total}, not 1"));
    let labelled = probabilities
        .iter()
        .zip(values)
        .fold(error, |error, ((span, _), (_, value))| error.at(*span, value.to_string()));
    match &Rational::ONE - &total {
        rest if rest.is_negative() => labelled.help(format!("that is {} too much", rest.abs())),
        rest => labelled.help(format!(
            "numbers are exact, so write a third as `1/3`; to do nothing otherwise, add `| {rest}: {{}}`"
        )),
    }
}
