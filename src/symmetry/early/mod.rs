//! Looks for a witness before any state of a model is listed.
//!
//! Most asymmetries show on `words` with few true signals, whose runs turn on few draws, or else on the `walks` of a few
//! processes. The witnesses also narrow down the largest `group`. Nothing here proves that two sides are alike.

mod group;
#[cfg(test)]
mod tests;
mod walks;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::group::largest_group;
use self::walks::Walker;
pub use self::walks::has_more_branches;
use self::words::{Letters, Words, placing};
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
/// From the second round on, there is a walk for so many words. The words get at least so many times their work.
const WORDS_A_WALK: usize = 4;
const WORK_OF_WORDS: u64 = 2;
/// The evaluator takes about so many steps in the time of one on gates.
const EVALUATED_STEPS_A_STEP: u64 = 8;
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

/// After so many steps, something has these two values.
type Difference = (usize, Observation, [Rational; 2]);

fn renamed(word: &[Input], renaming: &Renaming) -> Vec<Input> {
    word.iter().map(|input| renaming.input(input)).collect()
}

/// The outputs on a word, or the last round in which they took too much work.
type Known = Result<Rc<OutputWords>, usize>;

/// One model and its renamings, or two models.
pub struct Early<'p> {
    programs: &'p [&'p Program],
    /// For each, its runs on the empty word.
    starts: Vec<Runs<'p>>,
    question: Question,
    /// So many steps emit nothing, on any word.
    silent: usize,
    words: Words,
    idle_work: u64,
    /// For each point, the first that the text cannot tell from it.
    orbits: Vec<usize>,
    /// For each model.
    known: Vec<FxHashMap<Vec<Input>, Known>>,
}

impl<'p> Early<'p> {
    pub fn new(programs: &'p [&'p Program], question: Question, budget: &mut Budget) -> Result<Early<'p>, Limit> {
        let (mut idle_work, mut silent) = (0, LONGEST_DELAY);
        let starts = programs.iter().map(|program| Runs::new(program, budget)).collect::<Result<Vec<_>, _>>()?;
        for (program, start) in programs.iter().zip(&starts) {
            let before = budget.left();
            start.then(&[Input { mover: 0, signals: Letters::new(&program.alphabet().inputs).plain }], budget)?;
            idle_work = idle_work.max(before - budget.left());
            let work = WORD_WORK + 4 * IDLE_STEPS_A_STEP * idle_work;
            silent = budget.attempt(work, |budget| Runs::silent_steps(program, silent, budget))?.unwrap_or(0);
        }
        let (words, known) = (Words::new(programs[0].alphabet(), silent), vec![FxHashMap::default(); programs.len()]);
        let mut orbits = vec![0; programs[0].alphabet().sorts().points()];
        for orbit in Structure::of(&programs[0].model).group().orbits() {
            orbit.iter().for_each(|&point| orbits[point] = orbit[0]);
        }
        Ok(Early { programs, starts, question, silent, words, idle_work, orbits, known })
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
            let task = |budget: &mut Budget| Ok(self.starts[side].then(word, budget)?.outputs(budget)?);
            let outputs = if_affordable(budget, self.word_work(word.len(), round), task)?;
            self.known[side].insert(word.to_vec(), outputs.map(Rc::new).ok_or(round));
        }
        Ok(self.known[side][word].clone().ok())
    }

    /// What the notion tells apart in the fewest first steps, with its two values: the one on which they differ most.
    fn difference(&self, sides: [&OutputWords; 2], back: &Renaming) -> Option<Difference> {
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

    fn difference_on(
        &mut self,
        word: &[Input],
        renaming: &Renaming,
        round: usize,
        budget: &mut Budget,
    ) -> Result<Option<Difference>, Stop> {
        let (other, image) = (self.programs.len() - 1, renamed(word, renaming));
        let Some(here) = self.outputs(0, word, round, budget)? else { return Ok(None) };
        let Some(there) = self.outputs(other, &image, round, budget)? else { return Ok(None) };
        budget.spend((32 * word.len() * word.len() * (here.len() + there.len())) as u64)?;
        Ok(self.difference([&here, &there], &renaming.inverse()))
    }

    /// A witness that is a beginning of the word.
    fn try_word(
        &mut self,
        word: Vec<Input>,
        (position, renaming): (usize, &Renaming),
        round: usize,
        budget: &mut Budget,
    ) -> Result<Option<Witness>, Stop> {
        let Some((steps, seen, values)) = self.difference_on(&word, renaming, round, budget)? else { return Ok(None) };
        let (other, image) = (self.programs.len() - 1, renamed(&word, renaming));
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

    /// Leaves out each step and each signal that the difference on the word's image under `placed` can do without.
    fn shrunk(
        &mut self,
        mut word: Vec<Input>,
        [placed, renaming]: [&Renaming; 2],
        round: usize,
        budget: &mut Budget,
    ) -> Result<Vec<Input>, Stop> {
        let mut offer = |this: &mut Self, word: &mut Vec<Input>, less: Vec<Input>| {
            let difference = this.difference_on(&renamed(&less, placed), renaming, round, budget)?;
            difference.into_iter().for_each(|(steps, ..)| *word = less[..steps].to_vec());
            Ok::<_, Stop>(())
        };
        for step in (0..word.len()).rev() {
            let less = word.iter().enumerate().filter(|&(other, _)| other != step).map(|it| it.1.clone()).collect();
            offer(self, &mut word, less)?;
        }
        let signals = word.iter().enumerate().flat_map(|(step, input)| input.signals.iter().map(move |&it| (step, it)));
        for (step, signal) in Vec::from_iter(signals.filter(|&(_, signal)| !self.words.letters.is_plain(signal))) {
            let mut less = word.clone();
            let Some(Input { signals, .. }) = less.get_mut(step) else { break };
            *signals = self.words.letters.of(signals.iter().filter(|&&other| other != signal));
            offer(self, &mut word, less)?;
        }
        Ok(renamed(&word, placed))
    }

    fn placed(&self, permutation: &Permutation, place: usize, budget: &mut Budget) -> Result<Renaming, Limit> {
        let alphabet = self.programs[0].alphabet();
        budget.spend(64 + (alphabet.inputs.len() + alphabet.outputs.len()) as u64 / 2)?;
        Ok(alphabet.renaming(&placing(alphabet.sorts(), &self.orbits, permutation, place)))
    }

    /// Each witness that it finds is shorter than the one before.
    fn try_words(
        &mut self,
        tests: &[(Permutation, Renaming)],
        best: &mut Option<Witness>,
        round: usize,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let count = FIRST_WORDS << round;
        let places = |pattern: usize| (0..(count / (2 * pattern + 4)).max(1)).map(move |place| (pattern, place));
        for (pattern, place) in (0..count).flat_map(places) {
            let Some(mut word) = self.words.get(pattern) else { break };
            for (position, (permutation, renaming)) in tests.iter().enumerate() {
                word.truncate(best.as_ref().map_or(self.question.depth, |best| best.steps() - 1));
                if word.len() <= self.silent {
                    return Ok(());
                }
                let word = renamed(&word, &self.placed(permutation, place, budget)?);
                *best = self.try_word(word, (position, renaming), round, budget)?.or(best.take());
            }
        }
        Ok(())
    }

    /// It begins no walk after this much work. Many walks turn on too many draws, so each gets less than a word.
    fn try_walks(
        &mut self,
        tests: &[(Permutation, Renaming)],
        round: usize,
        work: u64,
        budget: &mut Budget,
    ) -> Result<Option<Witness>, Stop> {
        let (count, step_work) = ((FIRST_WORDS << round) / WORDS_A_WALK, self.idle_work / EVALUATED_STEPS_A_STEP);
        let (round, kept) = (round / 3, budget.left().saturating_sub(work));
        for number in count..2 * count {
            if budget.left() < kept {
                break;
            }
            let position = number % tests.len();
            let (permutation, renaming) = &tests[position];
            // Two in three go to the elements that the permutation moves.
            let turn = number / tests.len();
            let placed = self.placed(permutation, if turn % 3 == 2 { turn / 3 } else { 0 }, budget)?;
            let walker = Walker { program: self.programs[0], words: &self.words, silent: self.silent, step_work };
            let walk = |budget: &mut Budget| walker.walk(number, &placed, budget);
            let Some(mut word) = if_affordable(budget, u64::MAX, walk)? else { continue };
            word.truncate(self.question.depth);
            if let Some((steps, ..)) = self.difference_on(&renamed(&word, &placed), renaming, round, budget)? {
                word.truncate(steps);
                let word = self.shrunk(word, [&placed, renaming], round, budget)?;
                if let Some(witness) = self.try_word(word, (position, renaming), round, budget)? {
                    return Ok(Some(witness));
                }
            }
        }
        Ok(None)
    }

    /// After the first witness it takes only one more round.
    fn improve(
        &mut self,
        tests: &[(Permutation, Renaming)],
        best: &mut Option<Witness>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        for round in (0..=ROUNDS).filter(|_| !tests.is_empty()) {
            let (is_last, before) = (best.is_some(), budget.left());
            self.try_words(tests, best, round, budget)?;
            if best.is_none() && round > 0 {
                *best = self.try_walks(tests, round, (before - budget.left()) / WORK_OF_WORDS, budget)?;
            }
            if is_last {
                break;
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
