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
pub mod testbench;
pub mod vcd;

use crate::ir::{Machine, Ref, SINK, StateId, Step, Transducer};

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

    /// Whether the model has `schedule any`.
    fn has_moves(&self) -> bool {
        self.transducer.alphabet.choice.is_some()
    }

    /// Whether a leaf of a state's graph is shown. That of a move which is not enabled is not.
    fn is_shown(&self, state: StateId, leaf: usize) -> bool {
        !self.has_moves() || self.transducer.step(state).leaf(leaf)[0].next != SINK
    }

    /// The movers of a state, each with its graph.
    fn movers(&self, state: StateId) -> impl Iterator<Item = (u32, Ref)> {
        let all = (0..).zip(self.transducer.step(state).roots.iter().copied());
        all.filter(move |(_, root)| !root.is_leaf() || self.is_shown(state, root.index()))
    }

    fn reaches_sink(&self) -> bool {
        let inputs = &self.transducer.alphabet.inputs;
        // Inputs that give one signal two values lead there too, and are not shown.
        let on_real_input = |step: Step| {
            let mut guards = step.roots.iter().flat_map(|&root| guards::guards(&step, root, inputs));
            inputs.carriers().next().is_none() || guards.any(|guard| step.leaf(guard.leaf)[0].next == SINK)
        };
        let enters = |state| {
            self.transducer.edges_of(state).iter().any(|edge| edge.next == SINK)
                && on_real_input(self.transducer.step(state))
        };
        !self.has_moves() && self.states().any(enters)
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
