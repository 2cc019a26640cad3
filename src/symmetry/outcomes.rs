//! Given the input word of a witness, picks the outcome that shows the difference best.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Sides;
use crate::ir::{Input, Letter, Renaming, StateId, Transducer};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Output words are listed only for this many steps of single runs. Beyond that the kernel's word will do.
const MAX_LISTED_STEPS: usize = 2_000;

/// What is kept of an output word.
trait Outcome: Clone + Default + Ord {
    fn record(&mut self, letter: Letter);
    fn signals(&self) -> usize;
}

impl Outcome for Vec<Letter> {
    fn record(&mut self, letter: Letter) {
        self.push(letter);
    }

    fn signals(&self) -> usize {
        self.iter().map(Vec::len).sum()
    }
}

impl Outcome for BTreeMap<u32, usize> {
    fn record(&mut self, letter: Letter) {
        letter.into_iter().for_each(|signal| *self.entry(signal).or_default() += 1);
    }

    fn signals(&self) -> usize {
        self.values().sum()
    }
}

/// The exact distribution on one word, in the left side's signals; `renaming` leads from those to this side's.
fn distribution<O: Outcome>(
    side: &Transducer,
    renaming: &Renaming,
    word: &[Input],
    mut budget: usize,
    limits: &Limits,
) -> Result<BTreeMap<O, Rational>, Limit> {
    let back = renaming.inverse();
    let mut spread: BTreeMap<(O, StateId), Rational> =
        side.start.iter().map(|(state, mass)| ((O::default(), *state), mass.clone())).collect();
    for input in word.iter().map(|input| renaming.input(input)) {
        for ((outcome, state), mass) in std::mem::take(&mut spread) {
            let edges = side.step(state).on(&input);
            budget = budget.checked_sub(edges.len()).ok_or(Limit::Branches)?;
            limits.check()?;
            for &edge in edges {
                let (mut outcome, label) = (outcome.clone(), side.label(edge));
                outcome.record(back.output(&side.signals(label.letter).collect::<Letter>()));
                *spread.entry((outcome, edge.next)).or_default() += &(&mass * &label.probability);
            }
        }
    }
    let mut distribution: BTreeMap<O, Rational> = BTreeMap::new();
    spread.into_iter().for_each(|((outcome, _), mass)| *distribution.entry(outcome).or_default() += &mass);
    Ok(distribution)
}

/// Best is what only one side can do, then the widest gap, then the most signals, then the first.
fn most_telling<O: Outcome>(
    sides: Sides,
    renaming: usize,
    word: &[Input],
    budget: usize,
    limits: &Limits,
) -> Result<O, Limit> {
    let left: BTreeMap<O, _> = distribution(sides.left, &sides.left.alphabet.identity(), word, budget, limits)?;
    let right = distribution(sides.right, &sides.renamings[renaming], word, budget, limits)?;
    let best = left.keys().chain(right.keys()).max_by_key(|&outcome| {
        let [here, there] = [&left, &right].map(|side| side.get(outcome).unwrap_or(&Rational::ZERO).clone());
        (here.is_zero() || there.is_zero(), (&here - &there).abs(), outcome.signals(), here, Reverse(outcome))
    });
    Ok(best.cloned().unwrap_or_default())
}

pub fn counts(sides: Sides, renaming: usize, word: &[Input], limits: &Limits) -> Result<BTreeMap<u32, usize>, Limit> {
    most_telling(sides, renaming, word, usize::MAX, limits)
}

/// `None` if there are too many output words to compare.
pub fn outputs(sides: Sides, renaming: usize, word: &[Input], limits: &Limits) -> Option<Vec<Letter>> {
    let short = word.len() * word.len() <= MAX_LISTED_STEPS;
    short.then(|| most_telling(sides, renaming, word, MAX_LISTED_STEPS, limits).ok()).flatten()
}
