//! Looks for a counterexample on a given number of states. The abstract model proposes, and exact arithmetic decides.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::programs::{Outcome, Program, point};
use super::supports::{self, Supports};
use super::tables::{TABLES, Tables, complexity};
use super::term::{Inclusion, Law, Term, TermId};
use super::witness::{Witness, confirm};
use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Programs that take more arithmetic than this to confirm are passed over.
const CANDIDATE_WORK: u64 = 500_000;
const TASK: &str = "the search for a counterexample";

/// What was tried on one number of states.
#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct Coverage {
    pub states: usize,
    /// Whether every abstract interpretation was covered.
    pub exhaustive: bool,
    pub enumerated: usize,
    pub sampled: usize,
}

enum Halt {
    Found(Box<Witness>),
    Limit(Limit),
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Halt {
        Halt::Limit(limit)
    }
}

/// The terms and hypotheses that can be evaluated as soon as the first so many names have a program.
#[derive(Clone, Default)]
struct Stage {
    terms: Vec<TermId>,
    hypotheses: Vec<Inclusion>,
}

fn stages(law: &Law) -> Vec<Stage> {
    let mut stages = vec![Stage::default(); law.names.len() + 1];
    let mut needs: Vec<usize> = Vec::new();
    for (id, &term) in law.terms.iter().enumerate() {
        needs.push(match term {
            Term::Zero | Term::One => 0,
            Term::Name(name) => name + 1,
            Term::Choice(left, right) | Term::Sequence(left, right) => needs[left].max(needs[right]),
            Term::Star(body) => needs[body],
        });
        stages[needs[id]].terms.push(id);
    }
    for &hypothesis in &law.hypotheses {
        stages[needs[hypothesis.lower.term].max(needs[hypothesis.upper.term])].hypotheses.push(hypothesis);
    }
    stages
}

struct Generator(ChaCha8Rng);

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    /// Sometimes a rotation: those commute and have exact periods, which random rows seldom do.
    fn program(&mut self, states: usize, wildness: usize) -> Program {
        let shift = self.below(4 * states);
        let rotation = |start| (shift < states).then(|| vec![point(states, (start + shift) % states)]);
        (0..states).map(|start| rotation(start).unwrap_or_else(|| self.choices(states, start, wildness))).collect()
    }

    /// Mostly a sure step to one state; the higher `wildness`, from 0 to 3, the more often a choice or a coin.
    fn choices(&mut self, states: usize, start: usize, wildness: usize) -> Vec<Outcome> {
        let count = if self.below(8) < wildness { [0, 2, 2, 3][self.below(4)] } else { 1 };
        let outcome = |_| {
            let mut weights = vec![0; states + 1];
            weights[if self.below(4) == 0 { start } else { self.below(states) }] = 1;
            while self.below(8) < wildness {
                weights[self.below(states + 1)] += 1;
            }
            let total = weights.iter().sum();
            weights[..states].iter().map(|&weight| Rational::new(weight, total)).collect()
        };
        (0..count).map(outcome).collect()
    }
}

pub struct Search<'a> {
    law: &'a Law,
    limits: &'a Limits,
    budget: Budget,
    pub coverage: Coverage,
}

impl<'a> Search<'a> {
    pub fn new(law: &'a Law, states: usize, limits: &'a Limits) -> Search<'a> {
        Search {
            law,
            limits,
            budget: Budget::new(TASK, 0, limits),
            coverage: Coverage { states, ..Coverage::default() },
        }
    }

    /// Tries every abstract interpretation up to renaming, if there are few enough states, and `work` suffices.
    pub fn enumerate(&mut self, work: u64) -> Result<Option<Witness>, Limit> {
        let Some(tables) = TABLES.get(self.coverage.states - 1) else { return Ok(None) };
        (self.budget, self.coverage.exhaustive) = (Budget::new(TASK, work, self.limits), true);
        let ended = self.extend(tables, &stages(self.law), &mut Vec::new(), &mut vec![0; self.law.terms.len()], true);
        self.coverage.exhaustive &= ended.is_ok();
        self.finish(ended)
    }

    /// Changes one row of one program at a time, towards meeting the hypotheses and breaking the conclusion.
    pub fn sample(&mut self, work: u64) -> Result<Option<Witness>, Limit> {
        if self.law.names.is_empty() {
            return Ok(None);
        }
        self.budget = Budget::new(TASK, work, self.limits);
        let mut generator = Generator(ChaCha8Rng::seed_from_u64(0));
        let ended = std::iter::repeat(()).try_for_each(|()| self.climb(&mut generator));
        self.finish(ended)
    }

    fn finish(&self, ended: Result<(), Halt>) -> Result<Option<Witness>, Limit> {
        match ended {
            Ok(()) | Err(Halt::Limit(Limit::Work(_))) => Ok(None),
            Err(Halt::Found(witness)) => Ok(Some(self.simplify(*witness))),
            Err(Halt::Limit(limit)) => Err(limit),
        }
    }

    /// Whether the programs were judged; it halts if they are a counterexample.
    fn judge(&mut self, programs: &[Program]) -> Result<bool, Halt> {
        let mut budget = Budget::new(TASK, CANDIDATE_WORK, self.limits);
        let judged = match confirm(self.law, self.coverage.states, programs, &mut budget) {
            Ok(Some(witness)) => return Err(Halt::Found(Box::new(witness))),
            Ok(None) => true,
            Err(Limit::Work(_)) => false,
            Err(limit) => return Err(limit.into()),
        };
        // A step of exact arithmetic takes about as long as eight in the abstract model.
        self.budget.spend(8 * (CANDIDATE_WORK - budget.left() + self.law.terms.len() as u64))?;
        Ok(judged)
    }

    /// `symmetric` says that renaming leaves the programs chosen so far as they are. Only then can the next one
    /// be skipped in favour of its image.
    fn extend(
        &mut self,
        tables: &Tables,
        stages: &[Stage],
        chosen: &mut Vec<usize>,
        values: &mut [usize],
        symmetric: bool,
    ) -> Result<(), Halt> {
        let stage = &stages[chosen.len()];
        self.budget.spend((stage.terms.len() + stage.hypotheses.len()) as u64)?;
        for &term in &stage.terms {
            values[term] = match self.law.terms[term] {
                Term::Name(name) => chosen[name],
                Term::Zero => tables.zero,
                Term::One => tables.one,
                Term::Choice(left, right) => tables.choice[values[left]][values[right]],
                Term::Sequence(first, then) => tables.sequence[values[first]][values[then]],
                Term::Star(body) => tables.star[values[body]],
            };
        }
        let possible = tables.meets(&stage.hypotheses, values);
        if chosen.len() == self.law.names.len() {
            self.coverage.enumerated += 1;
            if possible && !tables.meets(&self.law.conclusion, values) {
                let programs: Vec<_> = chosen.iter().map(|&index| tables.programs[index].clone()).collect();
                self.coverage.exhaustive &= self.judge(&programs)?;
            }
            return Ok(());
        }
        if !possible {
            return Ok(());
        }
        for (index, &image) in tables.renamed.iter().enumerate() {
            if !symmetric || index <= image {
                chosen.push(index);
                self.extend(tables, stages, chosen, values, symmetric && index == image)?;
                chosen.pop();
            }
        }
        Ok(())
    }

    fn climb(&mut self, generator: &mut Generator) -> Result<(), Halt> {
        let (law, states, wildness) = (self.law, self.coverage.states, generator.below(4));
        let mut programs: Vec<_> = law.names.iter().map(|_| generator.program(states, wildness)).collect();
        let mut names: Vec<_> = programs.iter().map(Supports::of).collect();
        // No one length of walk, and no one balance between hypotheses and conclusion, suits every law.
        let (steps, penalty) = (4 << generator.below(8), 1 + generator.below(2 * states));
        let mut distance = usize::MAX;
        for _ in 0..steps {
            self.budget.spend(((law.terms.len() + 4) * (states << states)) as u64)?;
            self.coverage.sampled += 1;
            let (name, start) = (generator.below(names.len()), generator.below(states));
            let choices = match generator.below(8) {
                0 => programs[generator.below(names.len())][generator.below(states)].clone(),
                _ => generator.choices(states, start, wildness),
            };
            let old_choices = std::mem::replace(&mut programs[name][start], choices);
            let old_supports = std::mem::replace(&mut names[name], Supports::of(&programs[name]));
            let values = supports::evaluate(law, states, &names);
            let excess = |of: &[Inclusion]| of.iter().map(|i| values[i.lower.term].excess(&values[i.upper.term])).sum();
            let (unmet, broken): (usize, usize) = (excess(&law.hypotheses), excess(&law.conclusion));
            // Now and then also where the supports agree, since the probabilities alone may differ.
            if unmet == 0 && (broken > 0 || generator.below(64) == 0) {
                self.judge(&programs)?;
            }
            let new_distance = unmet + if broken == 0 { penalty } else { 0 };
            if new_distance <= distance || generator.below(16) == 0 {
                distance = new_distance;
            } else {
                (programs[name][start], names[name]) = (old_choices, old_supports);
            }
        }
        Ok(())
    }

    /// Replaces rows by simpler ones for as long as the programs remain a counterexample.
    fn simplify(&self, mut witness: Witness) -> Witness {
        let states = self.coverage.states;
        let mut budget = Budget::new(TASK, 4 * CANDIDATE_WORK, self.limits);
        for (name, start) in (0..self.law.names.len()).flat_map(|name| (0..states).map(move |start| (name, start))) {
            let mut programs = witness.programs.clone();
            let old = programs[name][start].clone();
            let steps = (0..states).map(|offset| vec![point(states, (start + offset) % states)]);
            let simpler = steps.chain([Vec::new()]).chain(old.iter().map(|outcome| vec![outcome.clone()]));
            let found = simpler.filter(|choices| complexity(choices) < complexity(&old)).find_map(|choices| {
                programs[name][start] = choices;
                confirm(self.law, states, &programs, &mut budget).ok()?
            });
            witness = found.unwrap_or(witness);
        }
        witness
    }
}
