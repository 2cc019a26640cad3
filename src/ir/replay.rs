//! Runs a machine on concrete inputs in exact rationals, without the explored transducer.

use std::collections::BTreeMap;

use super::{Dice, Draft, Halt, Input, Letter, Machine, Stepper, Transducer, bits};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limits, Stop};
use crate::number::Rational;

/// More variables, or more steps, than this are abridged in an error.
const SHOWN_IN_ERRORS: usize = 40;

/// A packed state, or `None` for the sink.
pub type Place = Option<Box<[u64]>>;

/// Positive probabilities of places.
pub type Spread = BTreeMap<Place, Rational>;

/// Adds to a run-time error the name and value of each variable.
pub fn in_state(error: Diagnostic, variables: &[(String, String)]) -> Diagnostic {
    let mut shown: Vec<String> =
        variables.iter().take(SHOWN_IN_ERRORS).map(|(name, value)| format!("{name} = {value}")).collect();
    shown
        .extend((variables.len() > SHOWN_IN_ERRORS).then(|| format!("and {} more", variables.len() - SHOWN_IN_ERRORS)));
    if shown.is_empty() { error } else { error.note(format!("in the state {}", shown.join(", "))) }
}

/// Adds to a run-time error the state that it happens in and the input that gets there.
pub fn place_fault(error: Diagnostic, machine: &dyn Machine, state: &[u64], word: &[Input], what: &str) -> Diagnostic {
    let (error, alphabet) = (in_state(error, &machine.describe(state)), machine.alphabet());
    let text = match word.len() {
        steps if steps <= SHOWN_IN_ERRORS => alphabet.show_word(word),
        steps => format!("{}; ...; {}", alphabet.show_word(&word[..5]), alphabet.show_word(&word[steps - 5..])),
    };
    let blank = if text.chars().all(|c| "; .".contains(c)) { " (no input is true)" } else { "" };
    error
        .note(format!("in step {} of {what} that gets there: \"{text}\"{blank}", word.len()))
        .reached_by(word.iter().map(|input| alphabet.input_names(input)).collect())
}

impl Transducer {
    pub fn start_spread(&self) -> Spread {
        self.start.iter().map(|(state, mass)| (Some(self.states.get(*state).into()), mass.clone())).collect()
    }
}

pub struct Runner<'m> {
    machine: &'m dyn Machine,
    stepper: Box<dyn Stepper + 'm>,
    draft: Draft,
    /// Replaces the machine's own initial distribution.
    start: Option<Spread>,
}

impl<'m> Runner<'m> {
    pub fn new(machine: &'m dyn Machine, limits: &Limits) -> Runner<'m> {
        Runner { machine, stepper: machine.stepper(), draft: Draft::new(machine, limits), start: None }
    }

    /// A runner whose [`Runner::start`] and [`Runner::step`] give one rolled branch.
    pub fn sampling(machine: &'m dyn Machine, limits: &Limits, dice: Dice) -> Runner<'m> {
        let mut runner = Runner::new(machine, limits);
        runner.draft.dice = Some(dice);
        runner
    }

    pub fn starting_in(self, start: Option<Spread>) -> Runner<'m> {
        Runner { start, ..self }
    }

    /// A step with more branches than this, or with far more paths, stops with `Limit::Branches`.
    pub fn with_max_branches(mut self, branches: usize) -> Runner<'m> {
        (self.draft.max_branches, self.draft.max_work) = (branches, 8 * branches);
        self
    }

    fn branches(&mut self) -> Vec<(Letter, Place, Rational)> {
        let branches = (0..self.draft.branch_count()).map(|branch| self.draft.branch(branch));
        let mut branches: Vec<_> =
            branches.map(|(letter, next, p)| (bits(letter).collect(), Some(next.into()), p.clone())).collect();
        if branches.is_empty() {
            return vec![(Letter::new(), None, Rational::ONE)];
        }
        match &mut self.draft.dice {
            Some(dice) => vec![branches.swap_remove(dice.pick(branches.iter().map(|branch| &branch.2)))],
            None => branches,
        }
    }

    pub fn start(&mut self) -> Result<Spread, Stop> {
        match (&self.start, &mut self.draft.dice) {
            (Some(start), None) => return Ok(start.clone()),
            (Some(start), Some(dice)) => {
                return Ok(start
                    .keys()
                    .nth(dice.pick(start.values()))
                    .map(|place| (place.clone(), Rational::ONE))
                    .into_iter()
                    .collect());
            }
            (None, _) => {}
        }
        self.draft.clear();
        match self.stepper.start(&mut self.draft) {
            Ok(()) => Ok(self.branches().into_iter().map(|(_, place, mass)| (place, mass)).collect()),
            Err(Halt::Fault(error, _)) => Err(error.note("this happens before the first step").into()),
            Err(Halt::Limit(limit)) => Err(limit.into()),
        }
    }

    /// The branches on the last letter of `word`. The letters before it only serve to describe an error.
    pub fn step(&mut self, place: &Place, word: &[Input]) -> Result<Vec<(Letter, Place, Rational)>, Stop> {
        self.draft.limits.check()?;
        self.draft.work = 0;
        self.draft.clear();
        if let Some(state) = place {
            self.stepper.step(state, word.last(), &mut self.draft).map_err(|halt| match halt {
                Halt::Fault(error, _) => Stop::Error(place_fault(error, self.machine, state, word, "the input")),
                Halt::Limit(limit) => Stop::Limit(limit),
            })?;
        }
        Ok(self.branches())
    }

    /// Where the mass goes on the last letter of `word`, for each output letter.
    pub fn advance(&mut self, spread: &Spread, word: &[Input]) -> Result<BTreeMap<Letter, Spread>, Stop> {
        let mut after: BTreeMap<Letter, Spread> = BTreeMap::new();
        for (place, mass) in spread {
            for (letter, next, probability) in self.step(place, word)? {
                *after.entry(letter).or_default().entry(next).or_default() += &(mass * &probability);
            }
        }
        Ok(after)
    }
}
