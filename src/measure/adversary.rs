//! Shows what the adversary does to get an extreme value.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::decisions::Decisions;
use super::observer::{Ending, part_text};
use super::solver::{Accuracy, Aim, FOLLOWED_STEPS, Policy, Solver, Value};
use super::space::Space;
use crate::ir::Transition;
use crate::ir::{Trace, as_bits, bits};
use crate::limits::Stop;
use crate::model::Quantity;
use crate::number::Rational;
use crate::quotient::{Lifter, unconfirmed};

/// A way of doing nothing that is enough for a value of 0, or an infinite one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Idling {
    /// It raises no input, but those that an `assume` calls for.
    NoInput,
    /// It repeats a move that changes nothing.
    EmptyMove,
    /// It leads the run to a state that no move changes.
    Deadlock,
}

/// The probability of each next state, and the expected amount.
type Outlook = (BTreeMap<u32, Rational>, Rational);

pub struct Adversary<'a, 's> {
    pub space: &'a Space<'s>,
    pub decisions: &'a Decisions,
    pub quantity: &'a Quantity,
}

impl Adversary<'_, '_> {
    fn is_chance(&self) -> bool {
        matches!(self.quantity, Quantity::Chance { .. } | Quantity::ChanceBefore { .. })
    }

    /// `solver` has found the `value`, which is 0 or infinite.
    pub fn idling(&self, solver: &Solver, value: &Value) -> Result<Option<Idling>, Stop> {
        let (graph, Decisions { mdp, rewards, .. }) = (self.space.graph(), self.decisions);
        let (idling, chain) = if graph.alphabet.movers.is_empty() {
            (Some(Idling::NoInput), self.decisions.under(|state| self.decisions.quietest_choice(graph, state)).0)
        } else {
            let earns = |choice: u32| value.is_zero() && rewards.get(choice as usize).is_some_and(|it| !it.is_zero());
            let staying = |state: u32| {
                mdp.choices(state).find(|&choice| mdp.targets(choice).iter().all(|&to| to == state) && !earns(choice))
            };
            let policy = solver.policy()?;
            let (chain, states) =
                self.decisions.under(|state| staying(state).unwrap_or_else(|| policy.choice(0, state)));
            (self.idling_in(states.into_iter().filter(|&state| staying(state).is_some()))?, chain)
        };
        let Some(idling) = idling else { return Ok(None) };
        let mut idle = Solver::new(&chain.mdp, chain.objective(self.quantity), Aim::Most, self.space.limits())?;
        Ok((idle.value(&Accuracy::default())? == *value).then_some(idling))
    }

    /// How a run stays in these orbits. It takes the real steps, since a move within an orbit may change the state.
    fn idling_in(&self, orbits: impl Iterator<Item = u32>) -> Result<Option<Idling>, Stop> {
        let (mut lifter, mut found) = (self.space.lifter(), None);
        for state in orbits.map(|orbit| self.space.graph().states.get(orbit + 1)) {
            let moves = lifter.load(state)?.into_iter().map(|(_, leaf)| lifter.draft.leaf(leaf));
            let stays = |mut branches: Range<usize>| branches.all(|branch| lifter.draft.branch(branch).1 == state);
            let stays: Vec<bool> = moves.filter(|branches| !branches.is_empty()).map(stays).collect();
            found = match (stays.contains(&true), stays.contains(&false)) {
                (false, _) => return Ok(None),
                (true, true) => Some(Idling::EmptyMove),
                // That a run has ended is no explanation of a chance.
                (true, false) => found.or((!self.is_chance()).then_some(Idling::Deadlock)),
            };
        }
        Ok(found)
    }

    fn last_step(&self) -> usize {
        let within = self.quantity.deadline();
        within.map_or(FOLLOWED_STEPS, |last| last.min(FOLLOWED_STEPS as u64 - 1) as usize + 1)
    }

    /// The states of a shortest run to the goal under the policy, if one is short enough to show.
    fn way_to_goal(&self, policy: &Policy) -> Option<Vec<u32>> {
        let (mdp, goal) = (&self.decisions.mdp, self.decisions.state_of(Ending::Goal));
        let mut parents: FxHashMap<u32, Option<u32>> = mdp.start.iter().map(|start| (start.0, None)).collect();
        let mut waiting: VecDeque<(u32, usize)> = mdp.start.iter().map(|start| (start.0, 0)).collect();
        while let Some((state, step)) = waiting.pop_front().filter(|_| !parents.contains_key(&goal)) {
            if step < self.last_step() && !mdp.choices(state).is_empty() {
                for &next in mdp.targets(policy.choice(step, state)) {
                    parents.entry(next).or_insert_with(|| {
                        waiting.push_back((next, step + 1));
                        Some(state)
                    });
                }
            }
        }
        parents.get(&goal)?;
        let backwards: Vec<u32> = std::iter::successors(Some(goal), |state| parents[state]).collect();
        Some(backwards.into_iter().rev().collect())
    }

    /// The states of a run that always takes the likeliest branch, but keeps from the goal as long as it can. For an
    /// average it also keeps from a loop that is sure to be left, since that says nothing of the long run.
    fn likely_way(&self, policy: &Policy) -> Result<Vec<u32>, Stop> {
        let (mdp, goal) = (&self.decisions.mdp, self.decisions.state_of(Ending::Goal));
        let lasting: Option<FxHashSet<u32>> = if matches!(self.quantity, Quantity::Average(_)) {
            let choices: Vec<u32> = mdp.states().map(|state| policy.choice(0, state)).collect();
            Some(mdp.recurrent_classes(&choices, self.space.limits())?.into_iter().flatten().collect())
        } else {
            None
        };
        let likeliest = |options: Vec<(u32, Rational)>, way: &[u32]| {
            let is_shunned =
                |state: &u32| lasting.as_ref().map_or(*state == goal, |it| !it.contains(state) && way.contains(state));
            let best = options.into_iter().rev().max_by_key(|(state, chance)| (!is_shunned(state), chance.clone()));
            best.expect("a distribution has a branch").0
        };
        let mut way = vec![likeliest(mdp.start.clone(), &[])];
        while let Some(&state) = way.last().filter(|&&it| way.len() <= self.last_step() && !mdp.choices(it).is_empty())
        {
            way.push(likeliest(self.outlook(policy.choice(way.len() - 1, state)).0.into_iter().collect(), &way));
        }
        Ok(way)
    }

    fn outlook(&self, choice: u32) -> Outlook {
        let mut next = BTreeMap::<u32, Rational>::new();
        self.decisions.mdp.branches(choice).for_each(|(state, chance)| *next.entry(state).or_default() += chance);
        (next, self.decisions.rewards.get(choice as usize).cloned().unwrap_or_default())
    }

    /// The real step that is like a choice of the quotient, and its likeliest branch into the state `wanted`.
    fn lift_step(&self, lifter: &mut Lifter, state: &[u64], choice: u32, wanted: u32) -> Result<Transition, Stop> {
        let (marks, outlook) = (self.space.marks, self.outlook(choice));
        for (mover, leaf) in lifter.load(state)? {
            let (mut real, mut best) = (Outlook::default(), None);
            for branch in lifter.draft.leaf(leaf) {
                let orbit = lifter.locate_next(branch)?.0;
                let (letter, _, chance) = lifter.draft.branch(branch);
                let ending = marks.ending(letter).map(|ending| self.decisions.state_of(ending));
                let next = ending.or(orbit.map(|orbit| orbit - 1)).ok_or_else(unconfirmed)?;
                *real.0.entry(next).or_default() += chance;
                real.1 += &(chance * &marks.amount(letter));
                if next == wanted && best.is_none_or(|best| chance > lifter.draft.branch(best).2) {
                    best = Some(branch);
                }
            }
            if let Some(branch) = best.filter(|_| real == outlook) {
                let letter = bits(lifter.draft.branch(branch).0).collect();
                return Ok(Transition { input: lifter.input((mover, leaf)), letter, next: lifter.next(branch) });
            }
        }
        Err(unconfirmed())
    }

    fn note(&self, ending: Ending) -> String {
        let part = match (self.quantity, ending) {
            (Quantity::ChanceBefore { rival, .. }, Ending::Rival) => rival,
            (Quantity::Chance { goal, .. } | Quantity::ChanceBefore { goal, .. }, _) => goal,
            (Quantity::Total { until, .. }, _) => until,
            _ => unreachable!("the long run has no ending"),
        };
        format!("`{}` holds", part_text(self.space.model, part))
    }

    /// One run under the solver's policy, which has been replayed on the real machine.
    pub fn run(&self, solver: &Solver, aim: Aim) -> Result<Trace, Stop> {
        let (policy, marks, mut lifter) = (solver.policy()?, self.space.marks, self.space.lifter());
        let is_chance = self.is_chance();
        let wants_goal = if is_chance { aim == Aim::Most } else { aim == Aim::Least };
        let way =
            wants_goal.then(|| self.way_to_goal(&policy)).flatten().map_or_else(|| self.likely_way(&policy), Ok)?;
        let mut path = lifter.lift(way[0] + 1, &[])?;
        for (step, pair) in way.windows(2).enumerate() {
            path.steps.push(self.lift_step(&mut lifter, path.end(), policy.choice(step, pair[0]), pair[1])?);
            let is_stationary = !matches!(self.quantity, Quantity::Chance { within: Some(_), .. });
            if is_stationary && !self.decisions.is_ending(pair[1]) {
                path.repeats_from = (0..=step).find(|&earlier| path.state(earlier) == path.end());
            }
            if path.repeats_from.is_some() {
                break;
            }
        }
        self.space.complete(&mut path)?;
        let mut trace = self.space.replay(&path)?;
        trace.quantity = (!is_chance).then_some("total");
        let mut total = Rational::ZERO;
        for step in &mut trace.steps {
            let outputs = step.outputs.get_or_insert_default();
            let letter = as_bits(outputs, trace.alphabet.letter_words());
            outputs.retain(|&signal| signal < marks.first);
            total += &marks.amount(&letter);
            step.so_far = (!is_chance).then(|| total.clone());
            step.note = marks.ending(&letter).map(|ending| self.note(ending));
        }
        Ok(trace)
    }
}
