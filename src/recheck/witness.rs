//! Checks a witness by running the model on it, and on its renaming.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::file::{Notion, Witness};
use super::rejection::{Checked, Rejection, require};
use crate::ir::{Input, Letter, Machine, Renaming, Runner, Signals, Spread};
use crate::limits::Limits;
use crate::number::Rational;

/// How often each signal is emitted, if at all.
type Counts = BTreeMap<u32, usize>;

/// Takes one from a signal's count. False if there is none.
fn take_one(counts: &mut Counts, signal: u32) -> bool {
    let count = counts.remove(&signal).unwrap_or(0);
    counts.extend((count > 1).then(|| (signal, count - 1)));
    count > 0
}

/// What is measured, with signals by number.
enum Quantity {
    Word(Vec<Letter>),
    Counts(Counts),
    Expectation(u32),
}

/// The image of each signal, by its name.
struct Named(FxHashMap<String, u32>);

impl Named {
    fn new(signals: &Signals, images: &[u32]) -> Named {
        Named(signals.all().rev().map(|signal| (signals.name(signal), images[signal as usize])).collect())
    }

    fn image(&self, name: &str) -> Checked<u32> {
        let unknown = || Rejection::Refused(format!("the witness names {name:?}, which does not fit the model there"));
        self.0.get(name).copied().ok_or_else(unknown)
    }

    fn letter(&self, names: &[String]) -> Checked<Letter> {
        let mut letter = names.iter().map(|name| self.image(name)).collect::<Checked<Letter>>()?;
        letter.sort_unstable();
        require(letter.is_sorted_by(|a, b| a < b), || "a letter of the witness repeats a signal".to_owned())?;
        Ok(letter)
    }
}

impl Witness {
    fn word(&self, machine: &dyn Machine, renaming: &Renaming) -> Checked<Vec<Input>> {
        let alphabet = machine.alphabet();
        let (movers, inputs) =
            (Named::new(&alphabet.movers, &renaming.movers), Named::new(&alphabet.inputs, &renaming.inputs));
        let input = |names: &Vec<String>| {
            let (mover, signals) = match names.split_first() {
                _ if alphabet.movers.is_empty() => (0, &names[..]),
                Some((mover, signals)) => (movers.image(mover)?, signals),
                None => return Err(Rejection::Refused("a step of the witness names no instance".to_owned())),
            };
            Ok(Input { mover, signals: inputs.letter(signals)? })
        };
        self.inputs.iter().map(input).collect()
    }

    fn quantity(&self, notion: Notion, outputs: &Named) -> Checked<Quantity> {
        match (notion, &self.outputs, &self.counts, &self.signal) {
            (Notion::Exact | Notion::Qualitative | Notion::Approx, Some(word), None, None)
                if word.len() == self.inputs.len() =>
            {
                Ok(Quantity::Word(word.iter().map(|names| outputs.letter(names)).collect::<Checked<_>>()?))
            }
            (Notion::Parikh, None, Some(counts), None) if counts.values().all(|&count| count <= self.inputs.len()) => {
                let renamed = counts.iter().map(|(name, &count)| Ok((outputs.image(name)?, count)));
                let mut counts = renamed.collect::<Checked<Counts>>()?;
                counts.retain(|_, count| *count > 0);
                Ok(Quantity::Counts(counts))
            }
            (Notion::Expected, None, None, Some(signal)) => Ok(Quantity::Expectation(outputs.image(signal)?)),
            _ => Err(Rejection::Refused("what the witness measures does not fit its notion and its inputs".to_owned())),
        }
    }

    /// What the witness measures, after renaming all of it.
    pub fn value(
        &self,
        notion: Notion,
        machine: &dyn Machine,
        start: &Spread,
        renaming: &Renaming,
        limits: &Limits,
    ) -> Checked<Rational> {
        let word = self.word(machine, renaming)?;
        let quantity = self.quantity(notion, &Named::new(&machine.alphabet().outputs, &renaming.outputs))?;
        // Runs are kept apart by the signals that they have yet to emit.
        let owed = if let Quantity::Counts(counts) = &quantity { counts.clone() } else { Counts::new() };
        let (mut runner, mut runs) = (Runner::new(machine, limits), BTreeMap::from([(owed, start.clone())]));
        let mut expectation = Rational::ZERO;
        for step in 0..word.len() {
            for (owed, spread) in std::mem::take(&mut runs) {
                for (letter, after) in runner.advance(&spread, &word[..=step])? {
                    let mut owed = owed.clone();
                    let goes_on = match &quantity {
                        Quantity::Word(outputs) => outputs[step] == letter,
                        Quantity::Counts(_) => letter.iter().all(|&signal| take_one(&mut owed, signal)),
                        Quantity::Expectation(signal) => {
                            expectation += &after.values().filter(|_| letter.contains(signal)).sum();
                            true
                        }
                    };
                    for (place, mass) in after.into_iter().filter(|_| goes_on) {
                        *runs.entry(owed.clone()).or_default().entry(place).or_default() += &mass;
                    }
                }
            }
        }
        let probability = runs.get(&Counts::new()).into_iter().flat_map(Spread::values).sum();
        Ok(if let Quantity::Expectation(_) = quantity { expectation } else { probability })
    }
}
