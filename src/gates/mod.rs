//! A step as gates, which a front end makes and engines read or add to. Nothing here knows of a source language.
//!
//! [`Gates`] are a `netlist` of an `aig`, with signals and a start. A [`Circuit`] runs them as a machine: its `stepper`
//! evaluates their `logic` to small diagrams (`bdd`). `tossed` runs them as a Markov chain.

mod aig;
pub mod bdd;
mod bus;
mod circuit;
mod first_step;
pub mod logic;
pub mod names;
mod netlist;
pub mod order;
mod step;
mod stepper;
mod tossed;

pub use aig::{Aig, Gate, Images, Lit};
pub use bus::{Bus, Requester, Signal, Term};
pub use circuit::{Circuit, Feed};
pub use first_step::{can_be_true, can_meet};
pub use netlist::{Check, CheckKind, Cone, Index, Latch, Naming, Netlist, Pin, Unknown};
pub use stepper::{MAX_START_STATES, too_many_starts};
pub use tossed::{Tossed, Tossing};

use crate::diagnostic::Diagnostic;
use crate::ir::{Alphabet, Family, Signals};
use crate::number::Rational;

/// The latches when the reset is released.
#[derive(Clone, Debug, Default)]
pub struct Start {
    /// Packed states with their probabilities.
    pub states: Vec<(Vec<u64>, Rational)>,
    /// Latches that are 0 in those states, and stand for fair coins that are independent of everything else.
    pub unknown: Vec<usize>,
}

/// An assertion or a cover of the design, or a bad state of an AIGER file.
#[derive(Clone, Debug)]
pub struct Bad {
    pub name: String,
    /// The output signal of a step that breaks it, or that hits a cover.
    pub signal: u32,
    pub is_cover: bool,
    /// The output signal of a step in which an assertion's antecedent matches, if it has one.
    pub premise: Option<u32>,
    /// A remark that shows it in the source.
    pub place: Option<Diagnostic>,
}

/// The reset is released and the ties are in place.
///
/// The netlist's inputs are the input signals and then the coins, its outputs are the output signals, and its latches
/// are the bits of a state. In a [`Circuit`], every gate comes after those that it reads.
#[derive(Clone)]
pub struct Gates {
    pub netlist: Netlist,
    pub alphabet: Alphabet,
    pub start: Start,
    pub bad: Vec<Bad>,
    /// The input signals that chance sets and the adversary does not, in increasing order. Coins are always chance's.
    /// Chance goes second, and each of its values that the constraint then allows has positive probability.
    pub chance: Vec<u32>,
}

impl Gates {
    pub fn input(&self, signal: u32) -> Lit {
        self.netlist.inputs[signal as usize].lit
    }

    pub fn output(&self, signal: u32) -> Lit {
        self.netlist.outputs[signal as usize].lit
    }

    /// Inputs that are tossed anew in every step.
    pub fn coins(&self) -> &[Pin] {
        &self.netlist.inputs[self.alphabet.inputs.len()..]
    }

    /// Whether chance sets the netlist's input with this number.
    pub fn is_chance(&self, input: usize) -> bool {
        input >= self.alphabet.inputs.len() || self.chance.binary_search(&(input as u32)).is_ok()
    }

    /// A step in which this is false leads to the sink. It reads no coin.
    pub fn constraint(&self) -> Lit {
        self.netlist.constraint
    }

    pub fn state_words(&self) -> usize {
        self.netlist.latches.len().div_ceil(64).max(1)
    }

    pub fn constrain(&mut self, lit: Lit) {
        self.netlist.constrain(lit);
    }

    /// The last bit of the state. It keeps its value until its `next` is set.
    pub fn add_latch(&mut self, name: String, initial: bool) -> Lit {
        let place = self.netlist.latches.len();
        for (state, _) in &mut self.start.states {
            state.resize(place / 64 + 1, 0);
            state[place / 64] |= u64::from(initial) << (place % 64);
        }
        self.netlist.add_latch(name, Some(initial))
    }

    /// As [`Gates::add_latch`], for one that no message should name.
    pub fn add_hidden_latch(&mut self, name: String) -> Lit {
        let (place, lit) = (self.netlist.latches.len(), self.add_latch(name, false));
        self.netlist.latches[place].naming = Naming::Hidden;
        lit
    }

    pub fn set_next(&mut self, latch: Lit, next: Lit) {
        let Gate::Latch(place) = self.netlist.aig.gates[latch.gate()] else { panic!("only a latch has a next value") };
        self.netlist.latches[place].next = next;
    }

    /// Adds output signals after the others, and gives the first.
    pub fn add_output(&mut self, family: Family, lits: impl IntoIterator<Item = Lit>) -> u32 {
        let first = self.alphabet.outputs.len() as u32;
        let families = [self.alphabet.outputs.families(), &[family]].concat();
        self.alphabet.outputs = Signals::new(self.alphabet.sorts().clone(), families);
        let outputs = &self.alphabet.outputs;
        self.netlist.outputs.extend(lits.into_iter().zip(first..).map(|(lit, at)| Pin { name: outputs.name(at), lit }));
        first
    }
}
