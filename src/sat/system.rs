//! Gates with one cube of starting states, and the monitors that questions add to them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::busy::Busy;
use super::guesses::Guesses;
use super::precedents::Precedents;
use super::simulation::Inputs;
use super::work::Meter;
use crate::gates::{Aig, Gate, Images, Lit};

const GATE_BYTES: usize = 48;

/// Of latches.
pub type Clause = Vec<Lit>;

#[derive(Clone, Copy)]
pub struct Latch {
    pub lit: Lit,
    pub next: Lit,
    pub initial: Option<bool>,
    /// Its values in 64 starting states.
    pub samples: u64,
}

/// An input that has to be high while this latch is.
#[derive(Clone, Copy)]
pub struct Held {
    pub input: usize,
    pub latch: Lit,
}

/// Every step but the last is allowed. Latches and inputs that it has no value for are false.
#[derive(Clone, Default)]
pub struct Run {
    pub start: Vec<bool>,
    pub inputs: Vec<Vec<bool>>,
}

#[derive(Clone, Default)]
pub struct System {
    pub aig: Aig,
    pub inputs: Vec<Lit>,
    pub latches: Vec<Latch>,
    /// The first so many latches are the state. Later ones only watch it, or say how it began.
    pub own: usize,
    /// No run goes on from a step without it.
    pub allowed: Lit,
    pub held: Vec<Held>,
    /// False in the first step, if not every state of the cube is a start.
    pub begun: Lit,
    /// They have been confirmed to hold in every state that a run can get to.
    pub facts: Vec<Clause>,
    pub guesses: Option<Guesses>,
    /// The first so many latches are those that the `guesses` are about.
    pub guessed: usize,
    pub precedents: Precedents,
    /// The place of the latch that records the wait which a question is about.
    pub subject: Option<usize>,
    pub busy: Option<Busy>,
    pub driven: Arc<Inputs>,
    pub meter: Meter,
    /// The bounded search has covered every run of so many steps.
    pub depth: Arc<AtomicUsize>,
}

impl System {
    pub fn add_input(&mut self) -> Lit {
        self.inputs.push(self.aig.push(Gate::Input(self.inputs.len())));
        self.inputs[self.inputs.len() - 1]
    }

    /// It is false until its `next` is set.
    pub fn add_latch(&mut self) -> Lit {
        let lit = self.aig.push(Gate::Latch(self.latches.len()));
        self.latches.push(Latch { lit, next: Lit::FALSE, initial: Some(false), samples: 0 });
        lit
    }

    /// About.
    pub fn bytes(&self) -> usize {
        GATE_BYTES * self.aig.gates.len()
    }

    pub fn state(&self) -> Vec<Lit> {
        self.latches.iter().map(|latch| latch.lit).collect()
    }

    pub fn place(&self, latch: Lit) -> usize {
        if let Gate::Latch(place) = self.aig.gates[latch.gate()] { place } else { unreachable!("it is a latch") }
    }

    pub fn set_next(&mut self, latch: Lit, next: Lit) {
        let place = self.place(latch);
        self.latches[place].next = next;
    }

    /// Of a latch or its opposite.
    pub fn next(&self, latch: Lit) -> Lit {
        self.latches[self.place(latch)].next.inverted_if(latch.is_inverted())
    }

    /// Whether a latch, or its opposite, is true in every state of the starting cube.
    pub fn starts_true(&self, latch: Lit) -> bool {
        self.latches[self.place(latch)].initial == Some(!latch.is_inverted())
    }

    /// The same gates from one state that a run can get to, so the facts stay true.
    pub fn starting_in(&self, state: &[bool]) -> System {
        let mut system = self.clone();
        for (latch, &value) in system.latches.iter_mut().zip(state) {
            (latch.initial, latch.samples) = (Some(value), spread(value));
        }
        system
    }

    /// A latch that says whether the last step had this. It is false at the start.
    pub fn recorded(&mut self, step: Lit) -> Lit {
        let known = self.latches.iter().find(|latch| latch.next == step && latch.initial == Some(false));
        known.map(|latch| latch.lit).unwrap_or_else(|| {
            let latch = self.add_latch();
            self.set_next(latch, step);
            latch
        })
    }

    /// The steps in which a wait is under way.
    pub fn waiting(&mut self, premise: Lit, lasts: Lit) -> Lit {
        self.subject = self.latches.iter().position(|latch| latch.next == lasts);
        if premise == lasts || premise == Lit::TRUE {
            return lasts;
        }
        let waited = self.add_latch();
        let has_begun = self.aig.or(waited, premise);
        let waits = self.aig.and(has_begun, lasts);
        self.set_next(waited, waits);
        waits
    }

    /// For k = 0 to `most`, whether at least k of these are true.
    pub fn at_least(&mut self, lits: &[Lit], most: usize) -> Vec<Lit> {
        let mut at_least = vec![Lit::FALSE; most + 1];
        at_least[0] = Lit::TRUE;
        for (before, &lit) in lits.iter().enumerate() {
            for count in (1..=most.min(before + 1)).rev() {
                let with_this = self.aig.and(at_least[count - 1], lit);
                at_least[count] = self.aig.or(at_least[count], with_this);
            }
        }
        at_least
    }

    /// Counts, in unary, the marks of the steps of a wait, but at most `at_once` in a step. Gives the steps that take
    /// the count beyond `most`.
    pub fn count_beyond(&mut self, waits: Lit, marks: &[Lit], at_once: usize, most: usize) -> Lit {
        let step = self.at_least(marks, at_once.min(marks.len()));
        let before: Vec<Lit> = [Lit::TRUE].into_iter().chain((0..most).map(|_| self.add_latch())).collect();
        let reaches = |system: &mut System, count: usize| {
            let ways =
                step.iter().enumerate().filter_map(|(now, &has)| Some((has, *before.get(count.checked_sub(now)?)?)));
            let ways: Vec<Lit> = ways.map(|(has, had)| system.aig.and(has, had)).collect();
            let some_way = system.aig.any(ways);
            system.aig.and(waits, some_way)
        };
        for (count, &latch) in before.iter().enumerate().skip(1) {
            let next = reaches(self, count);
            self.set_next(latch, next);
        }
        reaches(self, most + 1)
    }

    /// The allowed steps with this.
    pub fn step_with(&mut self, lit: Lit) -> Lit {
        self.aig.and(self.allowed, lit)
    }

    /// Adds a copy of a system's step, from these latches and on these inputs.
    pub fn add_step(&mut self, of: &System, latches: &[Lit], inputs: &[Lit]) -> Images {
        self.meter.charge(of.aig.gates.len() as u64);
        self.aig.import(&of.aig, |source| match source {
            Gate::Latch(latch) => latches[latch],
            Gate::Input(input) => inputs[input],
            _ => unreachable!("it is a source"),
        })
    }

    /// For each gate, whether the roots read it: in this step, or also through latches.
    pub fn cone(&self, roots: impl IntoIterator<Item = Lit>, through_latches: bool) -> Vec<bool> {
        self.aig.reached(roots, |_| false, |latch| through_latches.then(|| self.latches[latch].next))
    }
}

/// A value in all 64 lanes.
pub fn spread(value: bool) -> u64 {
    if value { u64::MAX } else { 0 }
}
