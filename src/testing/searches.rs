//! Asks engines as the portfolio does, and works the same searches out on a table of every state and input.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::budget::{Attempt, Budget};
use crate::gates::{Circuit, Lit};
use crate::ir::{Input, Letter, Machine, Runner, State, bits};
use crate::limits::{Limit, Limits, Stop};
use crate::listing::Listing;
use crate::marked::{Bound, Duty, Engine, Mark, Marked, MarkedGates, Wait};
use crate::quotient::Quotient;
use crate::symbolic::Symbolic;

pub fn engines() -> [Box<dyn Engine>; 2] {
    [Box::new(Listing), Box::new(Symbolic::default())]
}

/// Finishes a task in turns that begin very small, or else in one.
pub fn finish<T>(in_turns: bool, mut task: impl FnMut(&mut Budget) -> Result<Attempt<T>, Stop>) -> T {
    let mut work = if in_turns { 4 } else { u64::MAX };
    loop {
        match task(&mut Budget::new("the turn", work, &Limits::default())).unwrap() {
            Attempt::Done(answer) => return answer,
            Attempt::OutOfWork => work += work / 4,
            Attempt::NotApplicable(reason) => panic!("{reason}"),
        }
    }
}

/// A circuit all of whose outputs are marks.
pub struct Outputs<'s>(pub &'s Circuit);

impl<'s> Marked<'s> for Outputs<'s> {
    fn machine(&self) -> &dyn Machine {
        self.0
    }

    fn marks(&self) -> Vec<u32> {
        self.0.alphabet().outputs.all().collect()
    }

    fn may_fail(&self) -> bool {
        false
    }

    fn quotient(&self, _: Option<usize>) -> Quotient<'_> {
        Quotient::trivial(self.0, self.marks())
    }

    fn has_gates(&self) -> bool {
        true
    }

    fn gates(&self, _: &mut Budget) -> Result<MarkedGates<'s>, Limit> {
        Ok(MarkedGates { gates: Cow::Borrowed(self.0.gates()), error: Lit::FALSE })
    }

    fn shows_loops(&self) -> bool {
        true
    }
}

type States = BTreeSet<usize>;
type Action = Vec<(Letter, usize)>;

/// For each reachable state, the branches of each input that breaks no assumption.
pub struct Steps(Vec<Vec<Action>>);

pub fn fixpoint<T: PartialEq>(mut value: T, improve: impl Fn(&T) -> T) -> T {
    loop {
        let next = improve(&value);
        if next == value {
            return value;
        }
        value = next;
    }
}

impl Steps {
    pub fn of(machine: &dyn Machine) -> Steps {
        let (mut runner, mut actions) = (Runner::new(machine, &Limits::default()), Vec::new());
        let mut states: Vec<State> = runner.start().unwrap().into_keys().flatten().collect();
        while let Some(state) = states.get(actions.len()).cloned() {
            let mut here = BTreeSet::new();
            for letter in 0..1 << machine.alphabet().inputs.len() {
                let input = Input { mover: 0, signals: bits(&[letter]).collect() };
                let mut action = Vec::new();
                for (letter, next, _) in runner.step(&Some(state.clone()), &[input]).unwrap() {
                    let Some(next) = next else { continue };
                    states.extend((!states.contains(&next)).then(|| next.clone()));
                    action.push((letter, states.iter().position(|known| *known == next).unwrap()));
                }
                here.extend(Some(action).filter(|action| !action.is_empty()));
            }
            actions.push(here.into_iter().collect());
        }
        Steps(actions)
    }

    fn states_where(&self, test: impl Fn(usize) -> bool) -> States {
        (0..self.0.len()).filter(|&state| test(state)).collect()
    }

    fn branches(&self, state: usize) -> impl Iterator<Item = &(Letter, usize)> {
        self.0[state].iter().flatten()
    }

    fn all_branches(&self) -> impl Iterator<Item = &(Letter, usize)> {
        self.0.iter().flatten().flatten()
    }

    fn weight(marks: &[Mark], letter: &[u32]) -> u64 {
        marks.iter().filter(|mark| mark.is_among(letter)).count() as u64
    }

    pub fn can_reach(&self, marks: &[Mark], at_least: u64) -> bool {
        self.all_branches().any(|(letter, _)| Steps::weight(marks, letter) >= at_least)
    }

    /// A path that repeats no state has fewer steps than there are states, and weighs no more than so many full steps.
    pub fn longest_wait(&self, wait: Wait, weight: &[Mark]) -> Bound {
        let cap = (self.0.len() as u64 + 1) * weight.len() as u64 + 1;
        let via =
            |ahead: &[u64], (letter, next): &(Letter, usize)| cap.min(Steps::weight(weight, letter) + ahead[*next]);
        let ahead = fixpoint(vec![0; self.0.len()], |ahead| {
            let lasting = |state| self.branches(state).filter(|(letter, _)| wait.lasts.is_among(letter));
            (0..self.0.len()).map(|state| lasting(state).map(|it| via(ahead, it)).max().unwrap_or(0)).collect()
        });
        let first = self.all_branches().filter(|(it, _)| wait.premise.is_among(it) && wait.lasts.is_among(it));
        Some(first.map(|it| via(&ahead, it)).max().unwrap_or(0))
            .filter(|&it| it < cap)
            .map_or(Bound::Unbounded, Bound::Finite)
    }

    /// Tries every way to divide the duties into those that are met and those that never come due.
    pub fn has_fair_trap(&self, wait: Wait, duties: &[Duty]) -> bool {
        let waiting = fixpoint(States::new(), |waiting| {
            let goes_on = |state, letter| {
                wait.lasts.is_among(letter) && (waiting.contains(&state) || wait.premise.is_among(letter))
            };
            let from = |state| self.branches(state).filter(move |(letter, _)| goes_on(state, letter));
            (0..self.0.len()).flat_map(from).map(|&(_, next)| next).collect()
        });
        (0..1 << duties.len()).any(|met: u32| {
            let (met, avoided): (Vec<_>, Vec<_>) = duties.iter().zip(0..).partition(|(_, at)| met >> at & 1 == 1);
            let is_safe =
                |letter: &Letter| wait.lasts.is_among(letter) && !avoided.iter().any(|it| it.0.when.is_among(letter));
            let trap = fixpoint(waiting.clone(), |inside| {
                let staying = |state: usize| {
                    let stays = |action: &&Action| action.iter().all(|(it, next)| is_safe(it) && inside.contains(next));
                    self.0[state].iter().filter(stays).flatten()
                };
                let can_meet = |then: &[Mark]| {
                    fixpoint(States::new(), |able| {
                        let leads =
                            |(letter, next): &(Letter, usize)| Steps::weight(then, letter) > 0 || able.contains(next);
                        self.states_where(|state| inside.contains(&state) && staying(state).any(leads))
                    })
                };
                met.iter().fold(can_meet(&[Mark::Always]), |kept, (duty, _)| &kept & &can_meet(&duty.then))
            });
            !trap.is_empty()
        })
    }

    pub fn can_be_stuck(&self, after: Mark, goal: Mark) -> bool {
        let able = fixpoint(States::new(), |able| {
            self.states_where(|state| self.branches(state).any(|(it, next)| goal.is_among(it) || able.contains(next)))
        });
        self.all_branches().any(|(letter, next)| after.is_among(letter) && !able.contains(next))
    }
}
