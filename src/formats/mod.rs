//! Outside formats: waveforms, pictures and other checkers' models.

pub mod aiger;
pub mod dot;
pub mod drn;
pub mod guards;
pub mod html;
pub mod listing;
mod mdp;
mod names;
pub mod prism;
pub mod vcd;

use crate::ir::{Machine, SINK, StateId, Transducer};

/// A complete transducer, with what it takes to name its parts.
#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub name: &'a str,
    pub machine: &'a dyn Machine,
    pub transducer: &'a Transducer,
}

impl Export<'_> {
    /// Every state but the sink.
    fn states(&self) -> std::ops::Range<StateId> {
        SINK + 1..self.transducer.expanded()
    }

    fn reaches_sink(&self) -> bool {
        self.states().any(|state| self.transducer.edges_of(state).iter().any(|edge| edge.next == SINK))
    }

    /// `name = value` for each variable of a state other than the sink.
    fn valuation(&self, state: StateId) -> Vec<String> {
        let variables = self.machine.describe(self.transducer.states.get(state));
        variables.iter().map(|(name, value)| names::one_line(&format!("{name} = {value}"))).collect()
    }

    fn outputs(&self, letter: u32) -> Vec<String> {
        self.transducer.signals(letter).map(|signal| self.transducer.alphabet.outputs.name(signal)).collect()
    }
}
