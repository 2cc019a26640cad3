//! Draws: the trail that enumerates their outcomes, and their compiled forms.

use std::ops::Range;
use std::sync::Arc;

use super::code::{Code, Int};
use super::expressions::Compiler;
use super::frame::{Eval, Frame};
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::Dice;
use crate::model::{Binders, Expr};
use crate::number::Rational;

struct Choice {
    /// Where its options start and end in [`Draws::options`].
    first: usize,
    end: usize,
    taken: usize,
    /// The probability of getting here, divided by the options' total weight.
    scale: Rational,
    /// The probability of getting here and taking this option.
    mass: Rational,
    /// Made when an element of a `shuffle()` was first read, which can be inside another draw's arguments.
    lazy: bool,
}

/// The choices of the current path. A path repeats those of the one before, up to the last that had another option.
#[derive(Default)]
pub struct Draws {
    pub dice: Option<Dice>,
    choices: Vec<Choice>,
    /// Values with their positive weights.
    options: Vec<(i64, Rational)>,
    position: usize,
}

impl Draws {
    pub fn clear(&mut self) {
        self.choices.clear();
        self.options.clear();
    }

    #[inline]
    pub fn rewind(&mut self) {
        self.position = 0;
    }

    /// The probability of the path.
    #[inline]
    pub fn mass(&self) -> Rational {
        self.choices.last().map_or(Rational::ONE, |choice| choice.mass.clone())
    }

    /// Prepares the next path, if there is one.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        while let Some(choice) = self.choices.last_mut() {
            choice.taken += 1;
            if choice.taken < choice.end {
                let weight = &self.options[choice.taken].1;
                if *weight != self.options[choice.taken - 1].1 {
                    choice.mass = &choice.scale * weight;
                }
                return true;
            }
            self.options.truncate(choice.first);
            self.choices.pop();
        }
        false
    }

    #[inline]
    fn repeat(&mut self, lazy: bool) -> Option<i64> {
        let choice = self.choices.get(self.position).filter(|choice| choice.lazy == lazy)?;
        self.position += 1;
        Some(self.options[choice.taken].0)
    }

    /// Chooses among `options`, whose weights add up to the positive `total`, and leaves that list empty.
    fn choose(&mut self, options: &mut Vec<(i64, Rational)>, total: &Rational, lazy: bool) -> i64 {
        if let Some(value) = self.repeat(lazy) {
            options.clear();
            return value;
        }
        if let Some(dice) = &mut self.dice {
            let rolled = dice.pick(options.iter().map(|option| &option.1));
            options.swap(0, rolled);
            options.truncate(1);
        }
        let (value, first) = (options[0].0, self.options.len());
        let (scale, mass) = if options.len() == 1 {
            (Rational::ZERO, self.mass())
        } else {
            let scale = &self.mass() / total;
            let mass = &scale * &options[0].1;
            (scale, mass)
        };
        self.options.append(options);
        self.choices.push(Choice { first, end: self.options.len(), taken: first, scale, mass, lazy });
        self.position += 1;
        value
    }
}

impl Frame {
    /// The outcome of a draw. `list` gives its options, and runs only if the path has not made this draw before.
    #[inline]
    pub fn draw(&mut self, list: impl FnOnce(&mut Frame, &mut Vec<(i64, Rational)>) -> Eval<()>) -> Eval<i64> {
        if let Some(value) = self.draws.repeat(false) {
            return Ok(value);
        }
        let mut options = std::mem::take(&mut self.spare_options);
        list(self, &mut options)?;
        let mut total = Rational::ZERO;
        for (_, weight) in &options {
            total += weight;
            self.spend_on(&total)?;
        }
        let value = self.draws.choose(&mut options, &total, false);
        self.spare_options = options;
        let is_long = self.draws.choices.last().is_some_and(|choice| choice.mass.small_parts().is_none());
        if is_long { self.spend_on(&self.draws.mass()).map(|()| value) } else { Ok(value) }
    }

    /// An element of the shuffle in the slots `row`, drawn when it is first read; until then its slot holds 0.
    pub fn shuffled(&mut self, row: Range<usize>, slot: usize) -> Eval<i64> {
        if self.slots[slot] != 0 {
            return Ok(self.slots[slot]);
        }
        self.slots[slot] = match self.draws.repeat(true) {
            Some(number) => number,
            None => {
                self.spend(row.len() as u64)?;
                let mut taken = vec![false; row.len() + 1];
                self.slots[row].iter().for_each(|&number| taken[number as usize] = true);
                let free = (1..taken.len()).filter(|&number| !taken[number]);
                let mut options: Vec<_> = free.map(|number| (number as i64, Rational::ONE)).collect();
                let total = Rational::from(options.len() as i64);
                let number = self.draws.choose(&mut options, &total, true);
                self.spend_on(&self.draws.mass())?;
                number
            }
        };
        Ok(self.slots[slot])
    }
}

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
                    let (candidate, weight) = (frame.slots[slot], weight.eval(frame)?);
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
