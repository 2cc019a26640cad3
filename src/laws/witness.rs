//! Counterexamples. [`replay`] alone makes one, by a method that shares no pruning or search with its callers.

use super::programs::{Evaluator, Outcome, Program, add_scaled, dot, point, run_loop};
use super::term::{Inclusion, Law, Term, TermId};
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// Programs that meet a law's hypotheses and break its conclusion.
#[derive(Debug)]
pub struct Witness {
    /// One for each name.
    pub programs: Vec<Program>,
    pub broken: Inclusion,
    pub start: usize,
    /// The lower side allows it, and the upper side does not.
    pub outcome: Outcome,
    /// Why not: with this score for ending in each state, `outcome` averages `value`, and the upper side at most `bound`.
    pub scores: Vec<Rational>,
    pub value: Rational,
    pub bound: Rational,
}

/// A witness, if the hypotheses hold of these programs and the conclusion does not.
pub fn confirm(law: &Law, states: usize, programs: &[Program], budget: &mut Budget) -> Result<Option<Witness>, Limit> {
    let mut evaluator = Evaluator::new(law, states, programs);
    if evaluator.breach(&law.hypotheses, budget)?.is_some() {
        return Ok(None);
    }
    let Some((broken, scores)) = evaluator.breach(&law.conclusion, budget)? else { return Ok(None) };
    replay(law, programs, broken, scores, budget)
}

/// A witness, if from some state the lower side can score more than the upper. The caller checks the hypotheses.
pub fn replay(
    law: &Law,
    programs: &[Program],
    broken: Inclusion,
    scores: Vec<Rational>,
    budget: &mut Budget,
) -> Result<Option<Witness>, Limit> {
    let mut scheduler = Scheduler { law, programs, budget };
    let lower = scheduler.best(broken.lower.term, &scores)?;
    let upper = scheduler.best(broken.upper.term, &scores)?;
    Ok(lower.into_iter().zip(upper).enumerate().find(|(_, (lower, upper))| lower.0 > upper.0).map(
        |(start, ((value, outcome), (bound, _)))| Witness {
            programs: programs.to_vec(),
            broken,
            start,
            outcome,
            scores,
            value,
            bound,
        },
    ))
}

/// Resolves every choice so as to end with the highest average score.
pub struct Scheduler<'a> {
    pub law: &'a Law,
    pub programs: &'a [Program],
    pub budget: &'a mut Budget,
}

impl Scheduler<'_> {
    /// From each state, the highest average and an outcome that has it.
    pub fn best(&mut self, term: TermId, scores: &[Rational]) -> Result<Vec<(Rational, Outcome)>, Limit> {
        let states = scores.len();
        self.budget.spend((states * states) as u64)?;
        let blocked = (Rational::ZERO, vec![Rational::ZERO; states]);
        match self.law.terms[term] {
            Term::Zero => Ok(vec![blocked; states]),
            Term::One => Ok((0..states).map(|state| (scores[state].clone(), point(states, state))).collect()),
            Term::Name(name) => (self.programs[name].iter())
                .map(|choices| Ok(self.scored(choices.clone(), scores)?.into_iter().max().unwrap_or(blocked.clone())))
                .collect(),
            Term::Choice(left, right) => {
                let (left, right) = (self.best(left, scores)?, self.best(right, scores)?);
                Ok(left.into_iter().zip(right).map(|(left, right)| left.max(right)).collect())
            }
            Term::Sequence(first, then) => {
                let (values, ends): (Vec<_>, Vec<_>) = self.best(then, scores)?.into_iter().unzip();
                let mut best = self.best(first, &values)?;
                for (_, outcome) in &mut best {
                    for (probability, end) in std::mem::replace(outcome, blocked.1.clone()).iter().zip(&ends) {
                        add_scaled(outcome, probability, end, self.budget)?;
                    }
                }
                Ok(best)
            }
            Term::Star(body) => self.best_loop(body, scores),
        }
    }

    /// Policy iteration, from stopping everywhere. What it ends with is attained, and neither stopping nor another
    /// round improves on it, so it is the least fixed point.
    fn best_loop(&mut self, body: TermId, scores: &[Rational]) -> Result<Vec<(Rational, Outcome)>, Limit> {
        let mut steps = vec![None; scores.len()];
        loop {
            let ends = run_loop(&steps.iter().map(Option::as_ref).collect::<Vec<_>>(), self.budget)?;
            let best = self.scored(ends, scores)?;
            let values: Vec<_> = best.iter().map(|(value, _)| value.clone()).collect();
            let mut improved = false;
            for (state, (value, step)) in self.best(body, &values)?.into_iter().enumerate() {
                if value > values[state] {
                    (steps[state], improved) = (Some(step), true);
                }
            }
            if !improved {
                return Ok(best);
            }
        }
    }

    fn scored(&mut self, outcomes: Vec<Outcome>, scores: &[Rational]) -> Result<Vec<(Rational, Outcome)>, Limit> {
        outcomes.into_iter().map(|outcome| Ok((dot(&outcome, scores, self.budget)?, outcome))).collect()
    }
}
