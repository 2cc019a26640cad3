//! What a source language provides in order to be explored, run and checked.

use super::{Alphabet, Draft, Input, Load};
use crate::diagnostic::Diagnostic;
use crate::group::Permutation;
use crate::limits::Limit;

/// Why a step has no result.
#[derive(Debug)]
pub enum Halt {
    /// A run-time error, with an input on which it happens.
    Fault(Diagnostic, Input),
    Limit(Limit),
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Halt {
        Halt::Limit(limit)
    }
}

/// Writes the image of a packed state into the second argument.
pub type StateRenamer<'a> = Box<dyn Fn(&[u64], &mut [u64]) + Sync + 'a>;

/// About how much [work](crate::budget::Budget) it takes to list a state's step.
#[derive(Clone, Copy)]
pub struct StepCost {
    pub state: u64,
    /// For each path through its inputs and draws.
    pub path: u64,
}

impl StepCost {
    pub fn simplest(alphabet: &Alphabet) -> StepCost {
        StepCost { state: 8 + 2 * alphabet.mover_count() as u64, path: 2 }
    }
}

/// A transducer given by its rules. Its states are rows of machine words.
pub trait Machine: Sync {
    fn alphabet(&self) -> &Alphabet;

    /// At least 1.
    fn state_words(&self) -> usize;

    /// Scratch space for one thread.
    fn stepper(&self) -> Box<dyn Stepper + '_>;

    /// Each variable's name and value.
    fn describe(&self, state: &[u64]) -> Vec<(String, String)>;

    fn step_cost(&self) -> StepCost {
        StepCost::simplest(self.alphabet())
    }

    /// The machine and the load, if this is the one with some inputs drawn by the other, and nothing more. A choice
    /// that could enter the sink then surely does.
    fn under_load(&self) -> Option<(&dyn Machine, &dyn Load)> {
        None
    }

    /// A guess at how the permutation acts on states. It is checked, never trusted.
    fn state_renamer(&self, _permutation: &Permutation) -> Option<StateRenamer<'_>> {
        None
    }
}

/// Both methods fill a cleared [`Draft`], and their result depends on their arguments alone.
pub trait Stepper: Send {
    /// The initial distribution, as the branches of one leaf with empty letters.
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt>;

    /// With an input: one leaf. Without: a decision graph, with one root for each mover.
    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt>;
}
