//! A small set of real states, with inputs that keep a run among them and its wait going.
//!
//! Whoever picks at random among a state's inputs is fair: each part of the set that cannot be left meets every duty.
//! Every input is replayed as it is added.

use rustc_hash::FxHashSet;

use super::fairness::Duties;
use super::traps::Traps;
use crate::ir::{Basin, Digraph, Input, Rows, Runner, State};
use crate::limits::Stop;
use crate::marked::{Strategy, StrategyState};
use crate::quotient::{Lifter, unconfirmed};

struct Builder<'s, 'q> {
    traps: &'s Traps<'s, 'q>,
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

/// `entry` is a real state of the basin.
pub fn from_entry(entry: &[u64], traps: &Traps, basin: &Basin) -> Result<Strategy, Stop> {
    let mut builder = Builder {
        traps,
        basin,
        lifter: traps.space.lifter(),
        runner: Runner::new(traps.space.quotient.real, traps.space.limits()),
        anchor: None,
        states: Rows::new(entry.len()),
        inputs: Vec::new(),
        enabled: Vec::new(),
    };
    builder.number(entry);
    let is_whole = builder.complete()?;
    let listed = builder.inputs.into_iter().take_while(|inputs| !inputs.is_empty()).zip(0..);
    let states =
        listed.map(|(inputs, id)| StrategyState { packed: builder.states.get(id).into(), values: Vec::new(), inputs });
    Ok(Strategy { states: states.collect(), is_whole })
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
        let number = |next: &[u64]| self.states.intern(next);
        let targets = Strategy::targets(&mut self.runner, (state, &input), self.traps.lasts, number)?;
        self.inputs.resize(self.states.len(), Vec::new());
        self.inputs[id].push((input, targets));
        Ok(())
    }

    /// Gives a state the input that heads for a home soonest. Among those it takes the one that adds fewest states, and
    /// then the one that looks most like the anchor.
    fn head_home(&mut self, state: &[u64]) -> Result<(), Stop> {
        let mut costs = Vec::new();
        for choice in self.traps.staying_choices(&mut self.lifter, state, Some(self.basin), &[])? {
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
                if id == Strategy::MAX_STATES {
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
        let component = graph.components(self.traps.space.limits())?;
        let members = Digraph::members(&component);
        Ok(members.nodes().find_map(|own| {
            let part = members.successors(own);
            if part.iter().flat_map(|&state| graph.successors(state)).any(|&next| component[next as usize] != own) {
                return None;
            }
            let mut duties = Duties::new(&self.traps.schedule);
            for &state in part {
                duties.visit(self.enabled[state as usize].iter().copied());
                self.inputs[state as usize].iter().for_each(|(input, _)| duties.take(input.mover));
            }
            Some((part.to_vec(), duties.unmet_for_good().into_iter().chain(duties.unmet_strong()).min()?))
        }))
    }

    /// Adds a shortest way from a part to a state that meets the duty. Two real states are alike for this if they have
    /// the same orbit and the duty has the same place in it.
    fn meet(&mut self, part: &[u32], duty: usize) -> Result<(), Stop> {
        let (schedule, lifter) = (&self.traps.schedule, &mut self.lifter);
        let mut found: Vec<(State, Option<(usize, Input)>)> =
            part.iter().map(|&state| (self.states.get(state).into(), None)).collect();
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        let last = loop {
            let state = &found.get(at).ok_or_else(unconfirmed)?.0;
            let choices = self.traps.staying_choices(lifter, state, Some(self.basin), &[])?;
            if let Some(&choice) = choices.iter().find(|choice| schedule.serves(choice.0, duty)) {
                break Some((at, lifter.input(choice)));
            }
            if schedule.lapses(duty, lifter.enabled_movers()) {
                break found[at].1.clone();
            }
            for choice in choices {
                for branch in lifter.draft.leaf(choice.1) {
                    let (orbit, renaming) = lifter.locate_next(branch)?;
                    if seen.insert((orbit, schedule.rename(duty, renaming))) {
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
