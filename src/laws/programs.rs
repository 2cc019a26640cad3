//! Concrete probabilistic programs in exact rationals: the paper's model LS, for finitely many choices.
//!
//! The probability that an outcome lacks is that of the paper's miracle. A program therefore allows every
//! mixture of its listed outcomes and everything below one, and a list can be pruned to the corners of that set.

use std::rc::Rc;

use super::term::{Inclusion, Law, Term, TermId};
use crate::base::{Linear, Polyhedron};
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// The probability of ending in each state. The sum is at most 1.
pub type Outcome = Vec<Rational>;

/// For each start state, the outcomes among which the scheduler chooses.
pub type Program = Vec<Vec<Outcome>>;

/// The work of one operation on each number, which grows once it outgrows a machine word.
fn cost(numbers: &[Rational]) -> u64 {
    numbers.iter().map(|n| if n.bits() < 32 { 1 } else { n.bits() * 4 }).sum()
}

pub fn dot(outcome: &[Rational], scores: &[Rational], budget: &mut Budget) -> Result<Rational, Limit> {
    let products: Vec<_> = outcome.iter().zip(scores).map(|(a, b)| a * b).collect();
    budget.spend(cost(&products))?;
    Ok(products.iter().sum())
}

pub fn add_scaled(
    total: &mut [Rational],
    factor: &Rational,
    part: &[Rational],
    budget: &mut Budget,
) -> Result<(), Limit> {
    if factor.is_zero() {
        return Ok(());
    }
    total.iter_mut().zip(part).filter(|(_, p)| !p.is_zero()).for_each(|(sum, p)| *sum += &(factor * p));
    budget.spend(cost(total))
}

pub fn point(states: usize, state: usize) -> Outcome {
    (0..states).map(|other| i64::from(other == state).into()).collect()
}

/// Equal probabilities on the states for which `inside` is true.
pub fn uniform(states: usize, inside: impl Fn(usize) -> bool) -> Outcome {
    let size = (0..states).filter(|&state| inside(state)).count() as i64;
    (0..states).map(|state| Rational::new(inside(state).into(), size)).collect()
}

/// Where a loop ends from each state, if it takes the given step there or, given none, stops.
pub fn run_loop(steps: &[Option<&Outcome>], budget: &mut Budget) -> Result<Vec<Outcome>, Limit> {
    let states = steps.len();
    budget.spend((states * states) as u64)?;
    let mut ends: Vec<_> = (0..states).map(|s| steps[s].cloned().unwrap_or_else(|| point(states, s))).collect();
    for state in (0..states).filter(|&state| steps[state].is_some()) {
        let leaving = &Rational::ONE - &std::mem::take(&mut ends[state][state]);
        if !leaving.is_zero() {
            ends[state].iter_mut().for_each(|probability| *probability = &*probability / &leaving);
        }
        let onward = ends[state].clone();
        for end in &mut ends {
            let entering = std::mem::take(&mut end[state]);
            add_scaled(end, &entering, &onward, budget)?;
        }
    }
    Ok(ends)
}

/// Scores for the states under which `outcome` beats all of `others`. There are none exactly when it lies below
/// a mixture of them.
pub fn separate(outcome: &Outcome, others: &[Outcome], budget: &mut Budget) -> Result<Option<Vec<Rational>>, Limit> {
    let states = outcome.len();
    budget.spend((states * (others.len() + 1)) as u64)?;
    if others.iter().any(|other| outcome.iter().zip(other).all(|(p, q)| p <= q)) {
        return Ok(None);
    }
    match (0..states).find(|&s| !outcome[s].is_zero() && others.iter().all(|other| other[s] < outcome[s])) {
        Some(state) => Ok(Some(point(states, state))),
        None => separate_by_simplex(outcome, others, budget),
    }
}

/// Maximises the score of `outcome` while that of each other is at most 1.
fn separate_by_simplex(
    outcome: &Outcome,
    others: &[Outcome],
    budget: &mut Budget,
) -> Result<Option<Vec<Rational>>, Limit> {
    let mut space = Polyhedron::default();
    let unknowns: Vec<Linear> = outcome.iter().map(|_| space.fresh(Some(Rational::ZERO), false)).collect();
    let score = |outcome: &Outcome| Linear {
        constant: Rational::ZERO,
        terms: (0..).zip(outcome.iter().cloned()).filter(|(_, probability)| !probability.is_zero()).collect(),
    };
    for other in others {
        space.assume(&(-&score(other)).plus(1));
    }
    let best = space.greatest(&score(outcome)).expect("some other outcome bounds each state that this one reaches");
    let scores: Vec<Rational> = unknowns.iter().map(|unknown| space.value(unknown)).collect();
    budget.spend(2 * (space.pivots + 1) * (others.len() as u64 + 1) * cost(&scores))?;
    Ok((best > Rational::ONE).then_some(scores))
}

fn corners(mut outcomes: Vec<Outcome>, budget: &mut Budget) -> Result<Vec<Outcome>, Limit> {
    outcomes.sort();
    outcomes.dedup();
    // Largest first, so that few are kept only to be dropped in the second pass.
    let mut kept = Vec::new();
    for outcome in outcomes.into_iter().rev() {
        if separate(&outcome, &kept, budget)?.is_some() {
            kept.push(outcome);
        }
    }
    if kept.len() > 2 {
        for index in (0..kept.len()).rev() {
            let outcome = kept.swap_remove(index);
            if separate(&outcome, &kept, budget)?.is_some() {
                kept.push(outcome);
            }
        }
    }
    Ok(kept)
}

/// The scheduler sees where `first` has led before it chooses in `then`.
fn sequence(first: &[Outcome], then: &Program, budget: &mut Budget) -> Result<Vec<Outcome>, Limit> {
    let mut all = Vec::new();
    for outcome in first {
        let mut sums = vec![vec![Rational::ZERO; then.len()]];
        for (probability, choices) in outcome.iter().zip(then).filter(|(p, c)| !p.is_zero() && !c.is_empty()) {
            let mut longer = Vec::new();
            for (sum, choice) in sums.iter().flat_map(|sum| choices.iter().map(move |choice| (sum, choice))) {
                let mut sum = sum.clone();
                add_scaled(&mut sum, probability, choice, budget)?;
                longer.push(sum);
            }
            sums = if longer.len() > 8 { corners(longer, budget)? } else { longer };
        }
        all.extend(sums);
    }
    corners(all, budget)
}

/// Whatever the scores, some best scheduler of a loop on finitely many states always does the same in one state.
/// So the corners are among the outcomes of those schedulers, limits of endless runs included.
fn star(body: &Program, budget: &mut Budget) -> Result<Program, Limit> {
    let schedulers = body.iter().fold(1, |count: usize, choices| count.saturating_mul(choices.len() + 1));
    budget.spend(schedulers as u64)?;
    let mut program = vec![Vec::new(); body.len()];
    for mut scheduler in 0..schedulers {
        let mut steps = Vec::new();
        for choices in body {
            steps.push(choices.get(scheduler % (choices.len() + 1)));
            scheduler /= choices.len() + 1;
        }
        program.iter_mut().zip(run_loop(&steps, budget)?).for_each(|(choices, end)| choices.push(end));
    }
    program.into_iter().map(|choices| corners(choices, budget)).collect()
}

/// Evaluates the terms of a law, each at most once, with a program for each name.
pub struct Evaluator<'a> {
    law: &'a Law,
    states: usize,
    programs: &'a [Program],
    known: Vec<Option<Rc<Program>>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(law: &'a Law, states: usize, programs: &'a [Program]) -> Evaluator<'a> {
        Evaluator { law, states, programs, known: vec![None; law.terms.len()] }
    }

    pub fn value(&mut self, term: TermId, budget: &mut Budget) -> Result<Rc<Program>, Limit> {
        if let Some(known) = &self.known[term] {
            return Ok(known.clone());
        }
        let program = match self.law.terms[term] {
            Term::Name(name) => self.programs[name].clone(),
            Term::Zero => vec![Vec::new(); self.states],
            Term::One => (0..self.states).map(|state| vec![point(self.states, state)]).collect(),
            Term::Choice(left, right) => {
                let (left, right) = (self.value(left, budget)?, self.value(right, budget)?);
                let either = left.iter().zip(right.iter()).map(|(l, r)| [&l[..], r].concat());
                either.map(|choices| corners(choices, budget)).collect::<Result<_, _>>()?
            }
            Term::Sequence(first, then) => {
                let (first, then) = (self.value(first, budget)?, self.value(then, budget)?);
                first.iter().map(|choices| sequence(choices, &then, budget)).collect::<Result<_, _>>()?
            }
            Term::Star(body) => star(&*self.value(body, budget)?, budget)?,
        };
        Ok(self.known[term].insert(Rc::new(program)).clone())
    }

    /// The first inclusion that fails, with scores under which its lower side beats its upper side.
    pub fn breach(
        &mut self,
        inclusions: &[Inclusion],
        budget: &mut Budget,
    ) -> Result<Option<(Inclusion, Vec<Rational>)>, Limit> {
        for inclusion in inclusions {
            let (lower, upper) = (self.value(inclusion.lower.term, budget)?, self.value(inclusion.upper.term, budget)?);
            for (outcomes, allowed) in lower.iter().zip(upper.iter()) {
                for outcome in outcomes {
                    if let Some(scores) = separate(outcome, allowed, budget)? {
                        return Ok(Some((*inclusion, scores)));
                    }
                }
            }
        }
        Ok(None)
    }
}
