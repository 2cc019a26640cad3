//! Tries some single steps on the machines themselves, for when even the first step has too many letters to explore.
//! A witness of one step is a shortest one however it is found.

use std::collections::BTreeMap;

use super::{Difference, Notion, Observation};
use crate::ir::{Alphabet, Explorer, Input, Letter, Renaming, Runner, Spread};
use crate::limits::{Limit, Stop};
use crate::number::Rational;

/// How many steps of single states are tried in all, and how many branches each may have.
const MAX_STEPS: usize = 20_000;
const MAX_BRANCHES: usize = 1 << 12;

/// All signals, none, each one, then each pair.
fn inputs(alphabet: &Alphabet) -> impl Iterator<Item = Input> {
    let signals = alphabet.inputs.all();
    let pairs = signals.clone().flat_map(|second| (0..second).map(move |first| vec![first, second]));
    let letters =
        [signals.clone().collect(), Letter::new()].into_iter().chain(signals.map(|signal| vec![signal])).chain(pairs);
    let movers = alphabet.mover_count() as u32;
    letters.flat_map(move |signals| (0..movers).map(move |mover| Input { mover, signals: signals.clone() }))
}

struct Side<'m> {
    runner: Runner<'m>,
    start: Spread,
}

impl<'m> Side<'m> {
    fn new(explorer: &Explorer<'m>) -> Side<'m> {
        let runner = Runner::new(explorer.machine, &explorer.limits).with_max_branches(MAX_BRANCHES);
        Side { runner, start: explorer.transducer().start_spread() }
    }

    /// What the notion sees of one step, with the outputs renamed.
    fn observe(
        &mut self,
        input: Input,
        renaming: &Renaming,
        notion: Notion,
    ) -> Result<BTreeMap<Letter, Rational>, Stop> {
        let mut seen: BTreeMap<Letter, Rational> = BTreeMap::new();
        for (letter, spread) in self.runner.advance(&self.start, &[input])? {
            let (letter, mass) = (renaming.output(&letter), spread.values().sum());
            match notion {
                Notion::Expected => {
                    letter.into_iter().for_each(|signal| *seen.entry(vec![signal]).or_default() += &mass)
                }
                Notion::Qualitative => drop(seen.insert(letter, Rational::ONE)),
                Notion::Exact | Notion::Parikh => drop(seen.insert(letter, mass)),
            }
        }
        Ok(seen)
    }
}

pub fn first_step(
    left: &Explorer,
    right: &Explorer,
    renamings: &[Renaming],
    notion: Notion,
) -> Result<Option<Difference>, Stop> {
    let (alphabet, mut left, mut right) = (left.machine.alphabet(), Side::new(left), Side::new(right));
    let (identity, inverses) = (alphabet.identity(), renamings.iter().map(Renaming::inverse).collect::<Vec<_>>());
    let tries = inputs(alphabet).flat_map(|input| (0..renamings.len()).map(move |renaming| (input.clone(), renaming)));
    let mut too_wide = 0;
    for (input, renaming) in tries.take(MAX_STEPS / (left.start.len() + right.start.len())) {
        let here = left.observe(input.clone(), &identity, notion);
        let both = here.and_then(|here| {
            Ok((here, right.observe(renamings[renaming].input(&input), &inverses[renaming], notion)?))
        });
        let (here, there) = match both {
            Err(Stop::Limit(Limit::Branches)) if too_wide > renamings.len() => break,
            Err(Stop::Limit(Limit::Branches)) => {
                too_wide += 1;
                continue;
            }
            other => other?,
        };
        if let Some(letter) = here.keys().chain(there.keys()).find(|&letter| here.get(letter) != there.get(letter)) {
            let observation = match notion {
                Notion::Expected => Observation::Signal(letter[0]),
                Notion::Parikh => Observation::Counts(letter.iter().map(|&signal| (signal, 1)).collect()),
                Notion::Exact | Notion::Qualitative => Observation::Outputs(vec![letter.clone()]),
            };
            return Ok(Some(Difference { renaming, inputs: vec![input], observation }));
        }
    }
    Ok(None)
}
