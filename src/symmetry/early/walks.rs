//! Longer words, from random runs in which a few elements of each sort are busy. They keep to the assumptions.

use rustc_hash::FxHashSet;

use super::words::{Item, Letters, Words};
use crate::budget::Budget;
use crate::ir::{Dice, Input, Letter, Machine, Renaming, Runner};
use crate::limits::{Limits, Stop};
use crate::lower::Program;

/// Beyond those that the model is silent for, and twice as many if only one instance moves in each.
const STEPS: [usize; 3] = [4, 8, 14];
/// The chance of each signal of one input, in eighths.
const DENSITIES: [u64; 6] = [0, 1, 3, 4, 6, 8];
/// A step that breaks an assumption is tried so often.
const TRIES: usize = 10;
/// In counting branches, a run has so many steps, and the count is given up after so many for each branch.
const COUNTED_STEPS: usize = 64;
const STEPS_A_BRANCH: usize = 4;

/// Whether random runs take more than so many different branches. It fails with a run-time error that one meets.
pub fn has_more_branches(program: &Program, branches: usize, limits: &Limits) -> Result<bool, Stop> {
    let (alphabet, letters) = (program.alphabet(), Letters::new(&program.alphabet().inputs));
    let (mut dice, mut runner) = (Dice::new(0), Runner::sampling(program, limits, Dice::new(1)));
    let (mut seen, mut signals) = (FxHashSet::default(), Vec::from_iter(alphabet.inputs.all()));
    for _ in 0..STEPS_A_BRANCH * branches / COUNTED_STEPS {
        let (mut place, mut word) = (runner.start()?.into_keys().next().flatten(), Vec::new());
        for _ in 0..COUNTED_STEPS {
            dice.shuffle(&mut signals);
            let count = dice.below(signals.len() as u64 + 1) >> dice.below(4).pow(2);
            let mover = dice.below(alphabet.mover_count() as u64) as u32;
            word.push(Input { mover, signals: letters.of(&signals[..count as usize]) });
            match runner.step(&place, &word)?.pop() {
                Some((letter, next @ Some(_), _)) => {
                    seen.insert((std::mem::replace(&mut place, next.clone()), letter, next));
                }
                _ => drop(word.pop()),
            }
        }
        if seen.len() > branches {
            return Ok(true);
        }
    }
    Ok(false)
}

pub struct Walker<'w> {
    pub program: &'w Program,
    pub words: &'w Words,
    pub silent: usize,
    /// Of the evaluator.
    pub step_work: u64,
}

impl Walker<'_> {
    /// What is most often assumed is that few signals are true, or that they stay so.
    fn letter(&self, attempt: usize, fresh: &[u32], before: &[u32]) -> Letter {
        let (letters, one) = (&self.words.letters, fresh.iter().take(1));
        let kept = before.iter().filter(|&&signal| !letters.is_plain(signal));
        match attempt % 5 {
            0 => letters.of(fresh),
            1 => letters.of(kept.chain(fresh)),
            2 => letters.of(one),
            3 => letters.of(kept.chain(one)),
            _ => letters.of(kept),
        }
    }

    /// Its busy elements are the first, and the run was made on its image under `placed`.
    pub fn walk(&self, number: usize, placed: &Renaming, budget: &mut Budget) -> Result<Vec<Input>, Stop> {
        let (alphabet, mut dice) = (self.program.alphabet(), Dice::new(number as u64));
        let (busy, steps) = (2 + dice.below(2) as usize, STEPS[number % STEPS.len()]);
        let of_busy = |items: &[Item]| -> Vec<u32> {
            items.iter().filter(|(_, points)| points.iter().all(|point| point.1 < busy)).map(|item| item.0).collect()
        };
        let (mut signals, mut movers) = (of_busy(&self.words.signals), of_busy(&self.words.movers));
        let density = |_| DENSITIES[dice.below(DENSITIES.len() as u64) as usize];
        let densities: Vec<u64> = alphabet.inputs.families().iter().map(density).collect();
        let mut runner = Runner::sampling(self.program, &budget.limits, Dice::new(dice.below(u64::MAX)));
        let mut place = runner.start()?.into_keys().next().flatten();
        let (mut word, mut image) = (Vec::<Input>::new(), Vec::new());
        for _ in 0..self.silent + if movers.is_empty() { steps } else { 2 * steps } {
            dice.shuffle(&mut movers);
            let (count, length) = (alphabet.mover_count(), word.len());
            let others = (0..count as u32).cycle().skip(dice.below(count as u64) as usize).take(count.max(TRIES));
            for (attempt, mover) in movers.iter().copied().chain(others).enumerate() {
                budget.spend(self.step_work + signals.len() as u64)?;
                dice.shuffle(&mut signals);
                let is_true = |&signal: &u32| dice.below(8) < densities[alphabet.inputs.locate(signal).0];
                let fresh: Vec<u32> = signals.iter().copied().filter(is_true).collect();
                let before = word.last().map_or(&[][..], |input| &input.signals);
                let input = Input { mover, signals: self.letter(attempt, &fresh, before) };
                image.truncate(length);
                image.push(placed.input(&input));
                if let Some((_, next @ Some(_), _)) = runner.step(&place, &image)?.pop() {
                    word.push(input);
                    place = next;
                    break;
                }
            }
            if word.len() == length {
                break;
            }
        }
        Ok(word)
    }
}
