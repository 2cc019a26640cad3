//! How a search came to each thing that it holds, so that the word can be read back.

use super::Automaton;
use crate::ir::{Input, Letter};
use crate::symmetry::{Difference, Observation};

#[derive(Clone)]
pub enum Origin {
    Start {
        renaming: usize,
    },
    /// `from` is a position in the search's own list.
    Step {
        from: usize,
        action: u32,
        signals: Letter,
    },
}

impl Automaton {
    /// The word that ends in `last`. `origin_of` looks up a position.
    pub fn retrace<'o>(&self, mut last: &'o Origin, origin_of: impl Fn(usize) -> &'o Origin) -> Difference {
        let mut steps = Vec::new();
        loop {
            match last {
                Origin::Step { from, action, signals } => {
                    let (mover, outputs) = self.actions.items[*action as usize].clone();
                    steps.push((Input { mover, signals: signals.clone() }, outputs));
                    last = origin_of(*from);
                }
                &Origin::Start { renaming } => {
                    let (inputs, outputs) = steps.into_iter().rev().unzip();
                    return Difference { renaming, inputs, observation: Observation::Outputs(outputs) };
                }
            }
        }
    }
}
