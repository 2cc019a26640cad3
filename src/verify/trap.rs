//! A small set of real states, with inputs that keep a run among them and away from the goal.
//!
//! Whoever picks at random among a state's inputs is fair: each part of the trap that cannot be left meets every duty.
//! Every input is replayed as it is added.

use rustc_hash::FxHashSet;

use super::fairness::{Fairness, Ledger};
use super::marks::Marks;
use super::observer::Observer;
use super::starvation::Waiting;
use crate::ir::{Basin, Digraph, Input, Rows, Runner};
use crate::limits::{Limit, Limits, Stop};
use crate::quotient::{Lifter, State, unconfirmed};

/// A trap is listed up to about this many states.
const MAX_STATES: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Trap {
    /// The run ends in the first.
    pub states: Vec<TrapState>,
    /// False if there are more states than are listed.
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub struct TrapState {
    pub packed: State,
    /// The variables as the user reads them, once the run has been confirmed.
    pub values: Vec<String>,
    /// Each input, and the positions of the states that it can lead to.
    pub inputs: Vec<(Input, Vec<u32>)>,
}

struct Builder<'s, 'q> {
    waiting: &'s Waiting<'s, 'q>,
    fairness: &'s Fairness,
    basin: &'s Basin,
    lifter: Lifter<'s>,
    runner: Runner<'s>,
    /// The first real state that was found in a home.
    anchor: Option<u32>,
    states: Rows,
    inputs: Vec<Vec<(Input, Vec<u32>)>>,
    /// For each state that has an input, the movers that need not enter the sink.
    enabled: Vec<Vec<u32>>,
}

impl Trap {
    /// Of a synchronous machine, where `keep_away` knows an input for each state of a trap.
    pub fn following(
        entry: &[u64],
        observer: &Observer,
        keep_away: impl Fn(&[u64]) -> Result<Input, Limit>,
        limits: &Limits,
    ) -> Result<Trap, Stop> {
        let (mut runner, mut found) = (Runner::new(observer.machine(), limits), Rows::new(entry.len()));
        let mut states = Vec::new();
        found.intern(entry);
        while states.len() < found.len() && found.len() <= MAX_STATES {
            let packed = State::from(found.get(states.len() as u32));
            let (input, mut targets) = (keep_away(&packed)?, Vec::new());
            for (letter, next, _) in runner.step(&Some(packed.clone()), std::slice::from_ref(&input))? {
                let next = next.filter(|_| !observer.marks_among(letter).has(Marks::GOAL)).ok_or_else(unconfirmed)?;
                targets.push(found.intern(&next));
            }
            targets.sort_unstable();
            targets.dedup();
            states.push(TrapState { packed, values: Vec::new(), inputs: vec![(input, targets)] });
        }
        Ok(Trap { is_whole: states.len() == found.len(), states })
    }

    /// `entry` is a real state of the basin.
    pub fn around(entry: &[u64], waiting: &Waiting, basin: &Basin, fairness: &Fairness) -> Result<Trap, Stop> {
        let mut builder = Builder {
            waiting,
            fairness,
            basin,
            lifter: waiting.space.lifter(),
            runner: Runner::new(waiting.space.quotient.real, waiting.space.limits()),
            anchor: None,
            states: Rows::new(entry.len()),
            inputs: Vec::new(),
            enabled: Vec::new(),
        };
        builder.number(entry);
        let is_whole = builder.complete()?;
        let listed = builder.inputs.into_iter().take_while(|inputs| !inputs.is_empty()).zip(0..);
        let states =
            listed.map(|(inputs, id)| TrapState { packed: builder.states.get(id).into(), values: Vec::new(), inputs });
        Ok(Trap { states: states.collect(), is_whole })
    }

    /// A way from the first state until one comes again: each input and its next state. If that way left no choice, also
    /// how many of its steps come before those that repeat for ever.
    pub fn tour(&self) -> (Vec<(&Input, &State)>, Option<usize>) {
        let (mut steps, mut met_after, mut is_forced) = (Vec::new(), vec![None; self.states.len()], true);
        let mut at = 0;
        while met_after[at].is_none() {
            met_after[at] = Some(steps.len());
            let inputs = &self.states[at].inputs;
            let (input, targets) = &inputs[0];
            is_forced &= inputs.len() == 1 && targets.len() == 1;
            at = targets[0] as usize;
            let Some(next) = self.states.get(at) else { return (steps, None) };
            steps.push((input, &next.packed));
        }
        (steps, met_after[at].filter(|_| is_forced))
    }
}

impl Builder<'_, '_> {
    fn number(&mut self, state: &[u64]) -> u32 {
        let id = self.states.intern(state);
        self.inputs.resize(self.states.len(), Vec::new());
        id
    }

    fn distance(&self, orbit: Option<u32>) -> u32 {
        orbit.map_or(u32::MAX, |orbit| self.basin.distances[orbit as usize])
    }

    fn add(&mut self, state: &[u64], input: Input) -> Result<(), Stop> {
        let id = self.number(state) as usize;
        if self.inputs[id].iter().any(|known| known.0 == input) {
            return Ok(());
        }
        let orbit = self.lifter.locate(state)?.0;
        if self.anchor.is_none() && self.distance(orbit) == 0 {
            self.anchor = Some(id as u32);
        }
        let first_mark = self.waiting.space.first_mark();
        let mut targets = Vec::new();
        for (letter, next, _) in self.runner.step(&Some(state.into()), std::slice::from_ref(&input))? {
            let next = next.filter(|_| !Marks::among(letter, first_mark).has(Marks::GOAL)).ok_or_else(unconfirmed)?;
            targets.push(self.number(&next));
        }
        targets.sort_unstable();
        targets.dedup();
        self.inputs[id].push((input, targets));
        Ok(())
    }

    /// Gives a state the input that heads for a home soonest. Among those it takes the one that adds fewest states, and
    /// then the one that looks most like the anchor.
    fn head_home(&mut self, state: &[u64]) -> Result<(), Stop> {
        let mut costs = Vec::new();
        for choice in self.waiting.staying_choices(&mut self.lifter, state, Some(self.basin))? {
            let (mut distance, mut added, mut unlike) = (u32::MAX, 0, 0);
            for branch in self.lifter.draft.leaf(choice.1) {
                let orbit = self.lifter.locate_next(branch)?.0;
                distance = distance.min(self.distance(orbit));
                let (next, anchor) = (self.lifter.draft.branch(branch).1, self.states.get(self.anchor.unwrap_or(0)));
                added += usize::from(self.states.find(next).is_none());
                unlike += next.iter().zip(anchor).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>();
            }
            costs.push(((distance, added, unlike), choice));
        }
        let (_, choice) = costs.into_iter().min_by_key(|cost| cost.0).ok_or_else(unconfirmed)?;
        self.add(state, self.lifter.input(choice))
    }

    /// Says whether the trap was closed and fair before it grew too large.
    fn complete(&mut self) -> Result<bool, Stop> {
        loop {
            while self.enabled.len() < self.inputs.len() {
                let id = self.enabled.len();
                if id == MAX_STATES {
                    return Ok(false);
                }
                let state = State::from(self.states.get(id as u32));
                if self.inputs[id].is_empty() {
                    self.head_home(&state)?;
                } else {
                    self.lifter.load(&state)?;
                }
                self.enabled.push(self.lifter.enabled_movers().collect());
            }
            match self.neglected_duty()? {
                Some((part, duty)) => self.meet(&part, duty)?,
                None => return Ok(true),
            }
        }
    }

    /// A part that cannot be left, and a duty that it does not meet.
    fn neglected_duty(&self) -> Result<Option<(Vec<u32>, usize)>, Stop> {
        let graph: Digraph = self.inputs.iter().map(|inputs| inputs.iter().flat_map(|input| input.1.clone())).collect();
        let component = graph.components(self.waiting.space.limits())?;
        let members = Digraph::members(&component);
        Ok(members.nodes().find_map(|own| {
            let part = members.successors(own);
            if part.iter().flat_map(|&state| graph.successors(state)).any(|&next| component[next as usize] != own) {
                return None;
            }
            let mut ledger = Ledger::new(self.fairness);
            for &state in part {
                ledger.visit(self.enabled[state as usize].iter().copied());
                self.inputs[state as usize].iter().for_each(|(input, _)| ledger.take(input.mover));
            }
            Some((part.to_vec(), ledger.neglected()?))
        }))
    }

    /// Adds a shortest way from a part to a state that meets the duty. Two real states are alike for this if they have
    /// the same orbit and the duty has the same place in it.
    fn meet(&mut self, part: &[u32], duty: usize) -> Result<(), Stop> {
        let (fairness, lifter) = (self.fairness, &mut self.lifter);
        let mut found: Vec<(State, Option<(usize, Input)>)> =
            part.iter().map(|&state| (self.states.get(state).into(), None)).collect();
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        let last = loop {
            let state = &found.get(at).ok_or_else(unconfirmed)?.0;
            let choices = self.waiting.staying_choices(lifter, state, Some(self.basin))?;
            if let Some(&choice) = choices.iter().find(|choice| fairness.serves(choice.0, duty)) {
                break Some((at, lifter.input(choice)));
            }
            if fairness.excused(lifter.enabled_movers()).contains(duty) {
                break found[at].1.clone();
            }
            for choice in choices {
                for branch in lifter.draft.leaf(choice.1) {
                    let (orbit, renaming) = lifter.locate_next(branch)?;
                    if seen.insert((orbit, fairness.rename(duty, renaming))) {
                        found.push((lifter.next(branch), Some((at, lifter.input(choice)))));
                    }
                }
            }
            at += 1;
        };
        let way: Vec<(usize, Input)> = std::iter::successors(last, |step| found[step.0].1.clone()).collect();
        way.into_iter().rev().try_for_each(|(from, input)| self.add(&found[from].0, input))
    }
}
