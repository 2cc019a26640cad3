//! Concrete runs, and the witnesses that are checked by them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::automaton::{Automaton, Mode, Register, State, Transition};
use super::partial::Partial;
use crate::limits::{Limit, Limits};

/// A tag and a datum. Data are numbered from 1 in the order in which they first appear.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Letter {
    pub tag: String,
    pub datum: usize,
}

/// Why an automaton does not take a letter.
#[derive(Clone, Copy, Debug)]
pub enum Refusal<'a> {
    /// The automaton has no such tag anywhere.
    UnknownTag,
    /// The state has no transition with the tag.
    NoTransition,
    /// The datum is in this register, which no transition reads.
    NotRead(Register),
    /// The datum is in no register, and every transition reads one.
    NotHeld,
    /// The datum has been seen, and this transition takes only new ones.
    NotNew(&'a Transition),
}

#[derive(Clone)]
pub struct Run<'a> {
    automaton: &'a Automaton,
    tags: FxHashMap<&'a str, usize>,
    state: usize,
    /// The datum in each slot.
    data: Vec<usize>,
    history: FxHashSet<usize>,
}

impl<'a> Run<'a> {
    pub fn new(automaton: &'a Automaton) -> Run<'a> {
        let (data, history) = Default::default();
        Run { automaton, tags: automaton.tag_numbers(), state: automaton.start, data, history }
    }

    pub fn state(&self) -> &'a State {
        &self.automaton.states[self.state]
    }

    /// Each register that is held, with its datum.
    pub fn contents(&self) -> impl Iterator<Item = (Register, usize)> {
        self.state().registers.iter().copied().zip(self.data.iter().copied())
    }

    /// A refusal leaves the run as it was.
    pub fn step(&mut self, letter: &Letter) -> Result<&'a Transition, Refusal<'a>> {
        let tag = *self.tags.get(letter.tag.as_str()).ok_or(Refusal::UnknownTag)?;
        let register = self.contents().find(|&(_, datum)| datum == letter.datum).map(|(register, _)| register);
        let Some(transition) = self.automaton.transition(self.state, tag, register) else {
            let has_tag = self.automaton.leaving(self.state).iter().any(|transition| transition.tag == tag);
            return Err(if has_tag {
                register.map_or(Refusal::NotHeld, Refusal::NotRead)
            } else {
                Refusal::NoTransition
            });
        };
        if transition.mode == Mode::New && self.history.contains(&letter.datum) {
            return Err(Refusal::NotNew(transition));
        }
        let content = |&register: &Register| match transition.stores_in() == Some(register) {
            true => letter.datum,
            false => self.data[self.state().slot(register).expect("the builder checked it")],
        };
        self.data = self.automaton.states[transition.to].registers.iter().map(content).collect();
        self.state = transition.to;
        self.history.insert(letter.datum);
        Ok(transition)
    }
}

/// A datum, as two automata that run side by side can tell it from others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Datum {
    Held {
        side: usize,
        slot: usize,
    },
    /// Seen before, and now held by neither.
    Forgotten,
    New,
}

impl Datum {
    /// Where each side holds it, given each side's matching to the other.
    pub fn slots(self, matchings: [&Partial; 2]) -> [Option<usize>; 2] {
        match self {
            Datum::Held { side, slot } => {
                [0, 1].map(|s| if s == side { Some(slot) } else { matchings[side].get(slot) })
            }
            Datum::Forgotten | Datum::New => [None; 2],
        }
    }
}

/// A letter that `side` takes, with that side's number for the tag.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub side: usize,
    pub tag: usize,
    pub datum: Datum,
}

/// A word that the automaton `accepted_by` accepts, and whose last letter the other refuses.
#[derive(Debug)]
pub struct Witness {
    pub word: Vec<Letter>,
    pub accepted_by: usize,
}

impl Witness {
    /// Gives the moves concrete data, running both automata on them to confirm that they part at the last.
    pub(super) fn replayed(automata: [&Automaton; 2], moves: &[Move], limits: &Limits) -> Result<Witness, Limit> {
        let unconfirmed = || Limit::Other("a witness failed its replay, which is a fault in ptxc".to_owned());
        let mut runs = automata.map(Run::new);
        let mut word = Vec::new();
        for step in moves {
            limits.check()?;
            let seen = runs[0].history.len();
            let datum = match step.datum {
                Datum::Held { side, slot } => runs[side].data.get(slot).copied(),
                Datum::Forgotten => (1..=seen).find(|datum| runs.iter().all(|run| !run.data.contains(datum))),
                Datum::New => Some(seen + 1),
            };
            let letter =
                Letter { tag: automata[step.side].tags[step.tag].clone(), datum: datum.ok_or_else(unconfirmed)? };
            let accepts = runs.each_mut().map(|run| run.step(&letter).is_ok());
            word.push(letter);
            if accepts != [true; 2] {
                let as_foreseen = accepts[step.side] && word.len() == moves.len();
                return as_foreseen.then_some(Witness { word, accepted_by: step.side }).ok_or_else(unconfirmed);
            }
        }
        Err(unconfirmed())
    }
}
