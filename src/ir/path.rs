//! A run as a search finds it. It becomes a [`Trace`](super::Trace) by being replayed.

use super::{Input, Letter};

/// Packed into words.
pub type State = Box<[u64]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    pub input: Input,
    pub letter: Letter,
    pub next: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub start: State,
    pub steps: Vec<Transition>,
    /// The steps from this one on, counted from 0, can repeat for ever.
    pub repeats_from: Option<usize>,
    /// The search for a shortest way from the start was given up.
    pub may_detour: bool,
}

impl Path {
    /// With no steps.
    pub fn at(start: State) -> Path {
        Path { start, steps: Vec::new(), repeats_from: None, may_detour: false }
    }

    /// The state after this many steps.
    pub fn state(&self, steps: usize) -> &State {
        steps.checked_sub(1).map_or(&self.start, |last| &self.steps[last].next)
    }

    pub fn end(&self) -> &State {
        self.state(self.steps.len())
    }

    pub fn word(&self) -> Vec<Input> {
        self.steps.iter().map(|step| step.input.clone()).collect()
    }
}
