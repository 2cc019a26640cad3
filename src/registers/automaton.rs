//! An automaton that has passed every check.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Source, Span};

pub type Register = u32;

/// What a transition asks of its datum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It is in the register.
    Read,
    /// It is in no register now, and is stored.
    Fresh,
    /// It has never been seen, and is stored.
    New,
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    /// Sorted. A register's place in this list is its slot.
    pub registers: Vec<Register>,
    pub span: Span,
}

impl State {
    pub fn slot(&self, register: Register) -> Option<usize> {
        self.registers.binary_search(&register).ok()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub from: usize,
    pub tag: usize,
    pub mode: Mode,
    pub register: Register,
    pub to: usize,
    pub span: Span,
}

impl Transition {
    /// Determinism means that no two transitions share this.
    pub(super) fn key(&self) -> (usize, usize, Option<Register>) {
        (self.from, self.tag, (self.mode == Mode::Read).then_some(self.register))
    }

    pub(super) fn stores_in(&self) -> Option<Register> {
        (self.mode != Mode::Read).then_some(self.register)
    }
}

#[derive(Clone, Debug)]
pub struct Automaton {
    pub source: Arc<Source>,
    pub states: Vec<State>,
    pub start: usize,
    pub tags: Vec<String>,
    /// Sorted by their keys.
    transitions: Vec<Transition>,
    /// Where each state's transitions begin, and then where the last end.
    offsets: Vec<usize>,
}

impl Automaton {
    pub(super) fn new(
        source: Arc<Source>,
        states: Vec<State>,
        start: usize,
        tags: Vec<String>,
        transitions: Vec<Transition>,
    ) -> Automaton {
        let offsets = (0..=states.len()).map(|state| transitions.partition_point(|t| t.from < state)).collect();
        Automaton { source, states, start, tags, transitions, offsets }
    }

    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    pub fn leaving(&self, state: usize) -> &[Transition] {
        &self.transitions[self.offsets[state]..self.offsets[state + 1]]
    }

    /// The transition that reads `register`, or with `None` the one that stores.
    pub(super) fn transition(&self, state: usize, tag: usize, register: Option<Register>) -> Option<&Transition> {
        let leaving = self.leaving(state);
        leaving.binary_search_by_key(&(state, tag, register), Transition::key).ok().map(|index| &leaving[index])
    }

    pub(super) fn tag_numbers(&self) -> FxHashMap<&str, usize> {
        self.tags.iter().map(String::as_str).zip(0..).collect()
    }

    pub(super) fn reachable(&self) -> Vec<bool> {
        let mut reached = vec![false; self.states.len()];
        let mut stack = vec![self.start];
        while let Some(state) = stack.pop() {
            if !std::mem::replace(&mut reached[state], true) {
                stack.extend(self.leaving(state).iter().map(|transition| transition.to));
            }
        }
        reached
    }

    /// Renames the tag `t[1]` to `t1` where `other` spells it so and nothing else could be meant. Returns the renamings.
    pub fn adopt_spelling(&mut self, other: &Automaton) -> Vec<(String, String)> {
        let theirs = other.tag_numbers();
        let flat: Vec<String> = self.tags.iter().map(|tag| tag.replace(['[', ']'], "").replace(',', "_")).collect();
        let mut seen = FxHashSet::default();
        let ambiguous: FxHashSet<&String> = flat.iter().filter(|&name| !seen.insert(name)).collect();
        let mut renamed = Vec::new();
        for (tag, flat) in self.tags.iter_mut().zip(&flat) {
            if !theirs.contains_key(tag.as_str()) && theirs.contains_key(flat.as_str()) && !ambiguous.contains(flat) {
                renamed.push((std::mem::replace(tag, flat.clone()), flat.clone()));
            }
        }
        renamed
    }
}
