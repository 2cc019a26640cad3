//! Tries some simple words on the machines themselves, before a step that has a great many branches is explored.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Difference, Notion, Observation};
use crate::ir::{Alphabet, Explorer, Input, Letter, Renaming, Runner, Spread};
use crate::limits::{Limit, Stop};
use crate::number::Rational;

const LONGEST_WORD: usize = 8;
/// How many branches are followed for all the words of one length, and for one word.
const BRANCHES_PER_LENGTH: usize = 40_000;
const BRANCHES_PER_WORD: usize = 1 << 10;

/// A letter, then either no signal or the same letter again. It has all signals, none, each one, then each pair.
fn words(alphabet: &Alphabet, length: usize) -> impl Iterator<Item = Vec<Input>> {
    let signals = alphabet.inputs.all();
    let pairs = signals.clone().flat_map(|second| (0..second).map(move |first| vec![first, second]));
    let singles = signals.clone().map(|signal| vec![signal]);
    let letters = [signals.collect(), Letter::new()].into_iter().chain(singles).chain(pairs);
    let movers = alphabet.mover_count() as u32;
    let firsts =
        letters.flat_map(move |signals| (0..movers).map(move |mover| Input { mover, signals: signals.clone() }));
    firsts.flat_map(move |first| {
        let mut fading = vec![Input { mover: first.mover, signals: Letter::new() }; length];
        fading[0] = first.clone();
        let held = Some(vec![first; length]).filter(|held| *held != fading);
        [fading].into_iter().chain(held)
    })
}

/// What a notion sees of output words with these probabilities.
pub fn seen_by(
    notion: Notion,
    runs: impl IntoIterator<Item = (Vec<Letter>, Rational)>,
) -> BTreeMap<Observation, Rational> {
    let mut seen: BTreeMap<Observation, Rational> = BTreeMap::new();
    for (outputs, mass) in runs {
        let signals = outputs.concat().into_iter();
        match notion {
            Notion::Exact => *seen.entry(Observation::Outputs(outputs)).or_default() += &mass,
            Notion::Qualitative => drop(seen.insert(Observation::Outputs(outputs), Rational::ONE)),
            Notion::Expected => {
                signals.for_each(|signal| *seen.entry(Observation::Signal(signal)).or_default() += &mass)
            }
            Notion::Parikh => {
                let mut counts = BTreeMap::new();
                signals.for_each(|signal| *counts.entry(signal).or_default() += 1);
                *seen.entry(Observation::Counts(counts)).or_default() += &mass;
            }
        }
    }
    seen
}

struct Side<'m> {
    runner: Runner<'m>,
    start: Spread,
    branches: usize,
}

impl<'m> Side<'m> {
    fn new(explorer: &Explorer<'m>) -> Side<'m> {
        let runner = Runner::new(explorer.machine, &explorer.limits).with_max_branches(BRANCHES_PER_WORD);
        Side { runner, start: explorer.transducer().start_spread(), branches: 0 }
    }

    /// The distribution of the output words, renamed.
    fn outputs(&mut self, word: &[Input], renaming: &Renaming) -> Result<Vec<(Vec<Letter>, Rational)>, Stop> {
        let mut runs: BTreeMap<_, Rational> =
            self.start.iter().map(|(place, mass)| ((Vec::new(), place.clone()), mass.clone())).collect();
        let allowed = self.branches + BRANCHES_PER_WORD + runs.len() * word.len();
        for step in 0..word.len() {
            for ((outputs, place), mass) in std::mem::take(&mut runs) {
                for (letter, next, probability) in self.runner.step(&place, &word[..=step])? {
                    let outputs = [&outputs[..], &[renaming.output(&letter)]].concat();
                    *runs.entry((outputs, next)).or_default() += &(&mass * &probability);
                    self.branches += 1;
                }
                if self.branches > allowed {
                    return Err(Limit::Branches.into());
                }
            }
        }
        Ok(runs.into_iter().map(|((outputs, _), mass)| (outputs, mass)).collect())
    }

    /// What the notion sees on one word, or `None` if there are too many runs.
    fn observe(
        &mut self,
        word: &[Input],
        renaming: &Renaming,
        notion: Notion,
    ) -> Result<Option<BTreeMap<Observation, Rational>>, Stop> {
        let runs = match self.outputs(word, renaming) {
            Err(Stop::Limit(Limit::Branches)) => {
                self.branches += BRANCHES_PER_WORD;
                return Ok(None);
            }
            other => other?,
        };
        Ok(Some(seen_by(notion, runs)))
    }
}

/// A difference on a word of one of these lengths. Shorter words are tried first, but not all of them.
pub fn search(
    left: &Explorer,
    right: &Explorer,
    renamings: &[Renaming],
    notion: Notion,
    lengths: RangeInclusive<usize>,
) -> Result<Option<Difference>, Stop> {
    let (alphabet, mut left, mut right) = (left.machine.alphabet(), Side::new(left), Side::new(right));
    let (identity, inverses) = (alphabet.identity(), renamings.iter().map(Renaming::inverse).collect::<Vec<_>>());
    let starts = left.start.len() + right.start.len();
    // Every word is run from every initial state.
    for length in lengths.take_while(|&length| length <= LONGEST_WORD && starts * length <= BRANCHES_PER_LENGTH) {
        (left.branches, right.branches) = (0, 0);
        for inputs in words(alphabet, length) {
            if left.branches + right.branches > BRANCHES_PER_LENGTH {
                break;
            }
            let Some(here) = left.observe(&inputs, &identity, notion)? else { continue };
            for (renaming, inverse) in inverses.iter().enumerate() {
                let renamed: Vec<Input> = inputs.iter().map(|input| renamings[renaming].input(input)).collect();
                let Some(there) = right.observe(&renamed, inverse, notion)? else { continue };
                if let Some(observation) = here.keys().chain(there.keys()).find(|&key| here.get(key) != there.get(key))
                {
                    return Ok(Some(Difference { renaming, inputs, observation: observation.clone() }));
                }
            }
        }
    }
    Ok(None)
}
