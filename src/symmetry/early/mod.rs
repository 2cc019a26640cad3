//! Looks for a witness before any state of a model is listed.
//!
//! Most asymmetries show on `words` with few true signals, whose runs turn on few draws. The witnesses also narrow down
//! the largest `group`. Nothing here proves that two sides are alike.

mod group;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::group::largest_group;
use self::words::{Words, placing};
use super::probe::seen_by;
use super::{Notion, Observation, Run, Witness};
use crate::budget::Budget;
use crate::group::Permutation;
use crate::ir::{Input, Machine, Renaming, Runner};
use crate::limits::{Limit, Stop};
use crate::lower::Program;
use crate::model::Structure;
use crate::number::Rational;
use crate::synthesis::{OutputWords, Runs};

/// The first round tries so many words, the first of them in several places. Each later one doubles that.
const FIRST_WORDS: usize = 8;
const ROUNDS: usize = 9;
/// What a word may take in the first round: so much, and for each step so many times what a step on no signal takes.
const WORD_WORK: u64 = 1 << 15;
const IDLE_STEPS_A_STEP: u64 = 8;
/// A witness, with its errors and its replay, may take so many times as much.
const WORDS_A_WITNESS: u64 = 64;
const LONGEST_DELAY: usize = 8;
/// Of one step of a replay.
const MOST_BRANCHES: usize = 1 << 14;

#[derive(Clone)]
pub struct Question {
    pub notion: Notion,
    /// `usize::MAX` for words of every length.
    pub depth: usize,
    /// Two values differ if they are further apart than this.
    pub margin: Rational,
}

/// `None` if the task takes more than this much work, or is otherwise too wide.
fn if_affordable<T>(
    budget: &mut Budget,
    work: u64,
    task: impl FnOnce(&mut Budget) -> Result<T, Stop>,
) -> Result<Option<T>, Stop> {
    let result = budget.attempt(work, |budget| match task(budget) {
        Err(Stop::Limit(limit)) => Err(limit),
        other => Ok(other),
    });
    match result {
        Err(Limit::Branches | Limit::Other(_)) => Ok(None),
        other => other?.transpose(),
    }
}

/// One side of a witness, with the values that the evaluator gives. It fails with any run-time error on the word.
pub fn replay(program: &Program, inputs: Vec<Input>, seen: Observation, budget: &mut Budget) -> Result<Run, Stop> {
    let runs = Runs::on(program, &inputs, budget)?;
    runs.rule_out_errors(budget)?;
    let (starts, runner) = (runs.telling_starts(budget)?, Runner::new(program, &budget.limits));
    budget.spend((starts.len() * inputs.len() * program.alphabet().inputs.len().max(16) / 8) as u64)?;
    Run::replay_from(runner.with_max_branches(MOST_BRANCHES), starts, inputs, seen)
}

/// One model and its renamings, or two models.
pub struct Early<'p> {
    programs: &'p [&'p Program],
    question: Question,
    /// So many steps emit nothing, on any word.
    silent: usize,
    words: Words,
    idle_work: u64,
    /// For each point, the first that the text cannot tell from it.
    orbits: Vec<usize>,
    /// For each model and each word, its outputs, or the last round in which they took too much work.
    known: Vec<FxHashMap<Vec<Input>, Result<Rc<OutputWords>, usize>>>,
}

impl<'p> Early<'p> {
    pub fn new(programs: &'p [&'p Program], question: Question, budget: &mut Budget) -> Result<Early<'p>, Limit> {
        let (mut idle_work, mut silent) = (0, LONGEST_DELAY);
        for program in programs {
            let before = budget.left();
            Runs::on(program, &[Input::default()], budget)?;
            idle_work = idle_work.max(before - budget.left());
            let work = WORD_WORK + 4 * IDLE_STEPS_A_STEP * idle_work;
            silent = budget.attempt(work, |budget| Runs::silent_steps(program, silent, budget))?.unwrap_or(0);
        }
        let (words, known) = (Words::new(programs[0].alphabet(), silent), vec![FxHashMap::default(); programs.len()]);
        let mut orbits = vec![0; programs[0].alphabet().sorts().points()];
        for orbit in Structure::of(&programs[0].model).group().orbits() {
            orbit.iter().for_each(|&point| orbits[point] = orbit[0]);
        }
        Ok(Early { programs, question, silent, words, idle_work, orbits, known })
    }

    fn word_work(&self, steps: usize, round: usize) -> u64 {
        (WORD_WORK + IDLE_STEPS_A_STEP * self.idle_work * steps as u64) << round
    }

    fn outputs(
        &mut self,
        side: usize,
        word: &[Input],
        round: usize,
        budget: &mut Budget,
    ) -> Result<Option<Rc<OutputWords>>, Stop> {
        if self.known[side].get(word).is_none_or(|known| known.as_ref().is_err_and(|&last| last < round)) {
            let task = |budget: &mut Budget| Ok(Runs::on(self.programs[side], word, budget)?.outputs(budget)?);
            let outputs = if_affordable(budget, self.word_work(word.len(), round), task)?;
            self.known[side].insert(word.to_vec(), outputs.map(Rc::new).ok_or(round));
        }
        Ok(self.known[side][word].clone().ok())
    }

    /// What the notion tells apart in the fewest first steps, with its two values: the one on which they differ most.
    fn difference(&self, sides: [&OutputWords; 2], back: &Renaming) -> Option<(usize, Observation, [Rational; 2])> {
        (self.silent + 1..=sides[0].keys().next()?.len()).find_map(|steps| {
            let [here, there] = [0, 1].map(|side| {
                let named = |letter: &Vec<u32>| if side == 0 { letter.clone() } else { back.output(letter) };
                let runs =
                    sides[side].iter().map(|(word, mass)| (word[..steps].iter().map(named).collect(), mass.clone()));
                seen_by(self.question.notion, runs)
            });
            let value = |seen: &BTreeMap<_, Rational>, key: &Observation| seen.get(key).cloned().unwrap_or_default();
            let pairs = here.keys().chain(there.keys()).map(|key| (key, [value(&here, key), value(&there, key)]));
            let (key, values) = pairs.min_by_key(|(_, [a, b])| -&(a - b).abs())?;
            ((&values[0] - &values[1]).abs() > self.question.margin).then(|| (steps, key.clone(), values))
        })
    }

    /// A witness that is a beginning of the word.
    fn try_word(
        &mut self,
        word: Vec<Input>,
        (position, renaming): (usize, &Renaming),
        round: usize,
        budget: &mut Budget,
    ) -> Result<Option<Witness>, Stop> {
        let (other, image) = (self.programs.len() - 1, Vec::from_iter(word.iter().map(|input| renaming.input(input))));
        let Some(here) = self.outputs(0, &word, round, budget)? else { return Ok(None) };
        let Some(there) = self.outputs(other, &image, round, budget)? else { return Ok(None) };
        budget.spend((32 * word.len() * word.len() * (here.len() + there.len())) as u64)?;
        let Some((steps, seen, values)) = self.difference([&here, &there], &renaming.inverse()) else {
            return Ok(None);
        };
        let sides = if_affordable(budget, WORDS_A_WITNESS * self.word_work(steps, round), |budget| {
            let right = replay(self.programs[other], image[..steps].to_vec(), seen.renamed(renaming), budget)?;
            Ok([replay(self.programs[0], word[..steps].to_vec(), seen, budget)?, right])
        });
        let Some([left, right]) = sides? else { return Ok(None) };
        if self.question.notion != Notion::Qualitative && [left.value(), right.value()] != values.each_ref() {
            return Err(Witness::refusal().into());
        }
        let witness = Witness { renaming: position, left, right, is_shortest: steps == self.silent + 1 };
        Ok(Some(witness.confirmed(self.question.notion, (other == 0).then_some(renaming))?))
    }

    /// Each witness that it finds is shorter than the one before. After the first it takes only one more round.
    fn improve(
        &mut self,
        tests: &[(Permutation, Renaming)],
        best: &mut Option<Witness>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (alphabet, mut last_round) = (self.programs[0].alphabet(), ROUNDS);
        for round in 0..=ROUNDS {
            let count = if round <= last_round { FIRST_WORDS << round } else { 0 };
            for (pattern, place) in
                (0..count).flat_map(|it| (0..(count / (4 * it + 2)).max(1)).map(move |place| (it, place)))
            {
                let Some(mut word) = self.words.get(pattern) else { break };
                for (position, (permutation, renaming)) in tests.iter().enumerate() {
                    word.truncate(best.as_ref().map_or(self.question.depth, |best| best.steps() - 1));
                    if word.len() <= self.silent {
                        return Ok(());
                    }
                    budget.spend(64 + (alphabet.inputs.len() + alphabet.outputs.len()) as u64 / 2)?;
                    let placed = alphabet.renaming(&placing(alphabet.sorts(), &self.orbits, permutation, place));
                    let word = word.iter().map(|input| placed.input(input)).collect();
                    if let Some(witness) = self.try_word(word, (position, renaming), round, budget)? {
                        (*best, last_round) = (Some(witness), last_round.min(round + 1));
                    }
                }
            }
        }
        Ok(())
    }

    fn search(&mut self, tests: &[(Permutation, Renaming)], budget: &mut Budget) -> Result<Option<Witness>, Stop> {
        let mut best = None;
        match self.improve(tests, &mut best, budget) {
            Err(Stop::Limit(_)) if best.is_some() => Ok(best),
            result => result.map(|()| best),
        }
    }

    /// Of one model. A witness gives the position of its permutation.
    pub fn refute(&mut self, permutations: &[Permutation], budget: &mut Budget) -> Result<Option<Witness>, Stop> {
        let alphabet = self.programs[0].alphabet();
        self.search(&Vec::from_iter(permutations.iter().map(|it| (it.clone(), alphabet.renaming(it)))), budget)
    }

    /// Of two models, on the signals that `matching` gives.
    pub fn tell_apart(&mut self, matching: &Renaming, budget: &mut Budget) -> Result<Option<Witness>, Stop> {
        self.search(&[(Permutation::identity(self.programs[0].alphabet().sorts().points()), matching.clone())], budget)
    }
}
