//! A small set of real states, with inputs that keep a run among them and away from the goal.
//!
//! Whoever picks at random among a state's inputs moves every instance infinitely often: each part of the trap that
//! cannot be left has an input for each of them. Every input is replayed as it is added.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::digraph::{Digraph, members};
use super::observer::Marks;
use super::space::Space;
use super::starvation::{Region, Starvation};
use super::witness::{State, Values, unconfirmed};
use crate::ir::{Input, Rows, Runner};
use crate::limits::Stop;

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
    pub state: Values,
    /// Each input, and the positions of the states that it can lead to.
    pub inputs: Vec<(Input, Vec<u32>)>,
}

struct Builder<'s, 'q> {
    region: Region<'s, 'q>,
    runner: Runner<'s>,
    /// From each orbit to the home of a fair end component.
    distances: &'s [u32],
    /// The first real state that was found in a home.
    anchor: Option<u32>,
    states: Rows,
    inputs: Vec<Vec<(Input, Vec<u32>)>>,
}

impl Trap {
    /// `entry` is a real state at the end of the starvation's path.
    pub fn around(entry: &[u64], starvation: &Starvation, space: &Space) -> Result<Trap, Stop> {
        let mut builder = Builder {
            region: starvation.region(space),
            distances: &starvation.basin.distances,
            anchor: None,
            runner: Runner::new(&space.quotient.observer.program, space.limits()),
            states: Rows::new(entry.len()),
            inputs: Vec::new(),
        };
        builder.number(entry);
        let is_whole = builder.complete()?;
        let values = space.quotient.observer.value_reader();
        let listed = builder.inputs.into_iter().take_while(|inputs| !inputs.is_empty()).zip(0..);
        let states = listed.map(|(inputs, id)| TrapState { state: values(builder.states.get(id)), inputs }).collect();
        Ok(Trap { states, is_whole })
    }
}

impl Builder<'_, '_> {
    fn number(&mut self, state: &[u64]) -> u32 {
        let id = self.states.intern(state);
        self.inputs.resize(self.states.len(), Vec::new());
        id
    }

    fn add(&mut self, state: &[u64], input: Input) -> Result<(), Stop> {
        let id = self.number(state) as usize;
        if self.inputs[id].iter().any(|known| known.0 == input) {
            return Ok(());
        }
        if self.anchor.is_none()
            && self.region.lifter.locate(state)?.0.is_some_and(|at| self.distances[at as usize] == 0)
        {
            self.anchor = Some(id as u32);
        }
        let (observer, mut targets) = (self.region.lifter.space.quotient.observer, Vec::new());
        for (letter, next, _) in self.runner.step(&Some(state.into()), std::slice::from_ref(&input))? {
            let next = next.filter(|_| !observer.marks_among(letter).has(Marks::GOAL)).ok_or_else(unconfirmed)?;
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
        let (fields, mut costs) = (&self.region.lifter.space.quotient.observer.program.layout.fields, Vec::new());
        for choice in self.region.staying_choices(state)? {
            let (lifter, mut distance, mut added, mut unlike) = (&mut self.region.lifter, u32::MAX, 0, 0);
            for branch in lifter.draft.leaf(choice.1) {
                distance = distance.min(self.distances[lifter.next_orbit(branch)?.ok_or_else(unconfirmed)? as usize]);
                let next = lifter.draft.branch(branch).1;
                added += usize::from(self.states.find(next).is_none());
                unlike += fields
                    .iter()
                    .filter(|field| field.get(next) != field.get(self.states.get(self.anchor.unwrap_or(0))))
                    .count();
            }
            costs.push(((distance, added, unlike), choice));
        }
        let (_, choice) = costs.into_iter().min_by_key(|cost| cost.0).ok_or_else(unconfirmed)?;
        self.add(state, self.region.lifter.input(choice))
    }

    /// Says whether the trap was closed and fair before it grew too large.
    fn complete(&mut self) -> Result<bool, Stop> {
        let mut closed = 0;
        loop {
            while closed < self.inputs.len() {
                if closed == MAX_STATES {
                    return Ok(false);
                }
                if self.inputs[closed].is_empty() {
                    self.head_home(&State::from(self.states.get(closed as u32)))?;
                }
                closed += 1;
            }
            match self.neglected_instance()? {
                Some((part, mover)) => self.let_move(&part, mover)?,
                None => return Ok(true),
            }
        }
    }

    /// A part that cannot be left, and an instance that never moves in it.
    fn neglected_instance(&self) -> Result<Option<(Vec<u32>, u32)>, Stop> {
        let space = self.region.lifter.space;
        let graph: Digraph = self.inputs.iter().map(|inputs| inputs.iter().flat_map(|input| input.1.clone())).collect();
        let component = graph.components(space.limits())?;
        let members = members(&component);
        Ok(members.nodes().find_map(|own| {
            let part = members.successors(own);
            if part.iter().flat_map(|&state| graph.successors(state)).any(|&next| component[next as usize] != own) {
                return None;
            }
            let inputs = part.iter().flat_map(|&state| &self.inputs[state as usize]);
            let moving: FixedBitSet = inputs.map(|input| input.0.mover as usize).collect();
            let neglected = (0..space.graph().alphabet.mover_count()).find(|&mover| !moving.contains(mover))?;
            Some((part.to_vec(), neglected as u32))
        }))
    }

    /// Adds a shortest way from a part to a move of `mover`. Two real states are alike for this if they have the same
    /// orbit and the mover has the same place in it.
    fn let_move(&mut self, part: &[u32], mover: u32) -> Result<(), Stop> {
        let quotient = self.region.lifter.space.quotient;
        let mut found: Vec<(State, Option<(usize, Input)>)> =
            part.iter().map(|&state| (self.states.get(state).into(), None)).collect();
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        let last = loop {
            let state = found.get(at).ok_or_else(unconfirmed)?.0.clone();
            let (choices, lifter) = (self.region.staying_choices(&state)?, &mut self.region.lifter);
            if let Some(&choice) = choices.iter().find(|choice| choice.0 == mover) {
                break lifter.input(choice);
            }
            for choice in choices {
                for branch in lifter.draft.leaf(choice.1) {
                    let next = lifter.next(branch);
                    let (orbit, renaming) = lifter.locate(&next)?;
                    if seen.insert((orbit, quotient.rename_mover(mover, renaming))) {
                        found.push((next, Some((at, lifter.input(choice)))));
                    }
                }
            }
            at += 1;
        };
        let way: Vec<(usize, Input)> =
            std::iter::successors(Some((at, last)), |step| found[step.0].1.clone()).collect();
        way.into_iter().rev().try_for_each(|(from, input)| self.add(&found[from].0, input))
    }
}
