//! Checks a witness by running the model on it, and on its renaming.

use std::collections::BTreeMap;

use super::file::{Notion, Witness};
use super::{Checked, Rejection, require};
use crate::ir::{Input, Letter, Machine, Renaming, Runner, Signals, Spread};
use crate::limits::Limits;
use crate::number::Rational;

/// What is measured, with signals by number.
enum Quantity {
    Word(Vec<Letter>),
    /// Each signal as often as it is emitted, in order.
    Counts(Vec<u32>),
    Expectation(u32),
}

fn number(signals: &Signals, name: &str) -> Checked<u32> {
    let unknown = || Rejection::Refused(format!("the witness names {name:?}, which does not fit the model there"));
    signals.all().find(|&signal| signals.name(signal) == name).ok_or_else(unknown)
}

/// The images of the named signals.
fn letter(signals: &Signals, images: &[u32], names: &[String]) -> Checked<Letter> {
    let mut letter =
        names.iter().map(|name| Ok(images[number(signals, name)? as usize])).collect::<Checked<Letter>>()?;
    letter.sort_unstable();
    require(letter.is_sorted_by(|a, b| a < b), || "a letter of the witness repeats a signal".to_owned())?;
    Ok(letter)
}

impl Witness {
    fn word(&self, machine: &dyn Machine, renaming: &Renaming) -> Checked<Vec<Input>> {
        let alphabet = machine.alphabet();
        let input = |names: &Vec<String>| {
            let (mover, signals) = match names.split_first() {
                _ if alphabet.movers.is_empty() => (0, &names[..]),
                Some((mover, signals)) => (number(&alphabet.movers, mover)?, signals),
                None => return Err(Rejection::Refused("a step of the witness names no instance".to_owned())),
            };
            Ok(Input {
                mover: renaming.movers[mover as usize],
                signals: letter(&alphabet.inputs, &renaming.inputs, signals)?,
            })
        };
        self.inputs.iter().map(input).collect()
    }

    fn quantity(&self, notion: Notion, outputs: &Signals, images: &[u32]) -> Checked<Quantity> {
        let image = |name: &str| Ok::<_, Rejection>(images[number(outputs, name)? as usize]);
        match (notion, &self.outputs, &self.counts, &self.signal) {
            (Notion::Exact | Notion::Qualitative | Notion::Approx, Some(word), None, None)
                if word.len() == self.inputs.len() =>
            {
                Ok(Quantity::Word(word.iter().map(|names| letter(outputs, images, names)).collect::<Checked<_>>()?))
            }
            (Notion::Parikh, None, Some(counts), None) if counts.values().all(|&count| count <= self.inputs.len()) => {
                let repeated = counts.iter().flat_map(|(name, &count)| std::iter::repeat_n(name.as_str(), count));
                let mut emitted = repeated.map(image).collect::<Checked<Vec<_>>>()?;
                emitted.sort_unstable();
                Ok(Quantity::Counts(emitted))
            }
            (Notion::Expected, None, None, Some(signal)) => Ok(Quantity::Expectation(image(signal)?)),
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
        let quantity = self.quantity(notion, &machine.alphabet().outputs, &renaming.outputs)?;
        // Runs are kept apart by the signals that they have yet to emit.
        let owed = if let Quantity::Counts(counts) = &quantity { counts.clone() } else { Vec::new() };
        let (mut runner, mut runs) = (Runner::new(machine, limits), BTreeMap::from([(owed, start.clone())]));
        let mut expectation = Rational::ZERO;
        for step in 0..word.len() {
            for (owed, spread) in std::mem::take(&mut runs) {
                for (letter, after) in runner.advance(&spread, &word[..=step])? {
                    let mut owed = owed.clone();
                    let goes_on = match &quantity {
                        Quantity::Word(outputs) => outputs[step] == letter,
                        Quantity::Counts(_) => {
                            letter.iter().all(|s| owed.binary_search(s).map(|at| owed.remove(at)).is_ok())
                        }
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
        let probability = runs.get(&Vec::new()).into_iter().flat_map(Spread::values).sum();
        Ok(if let Quantity::Expectation(_) = quantity { expectation } else { probability })
    }
}
