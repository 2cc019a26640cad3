//! Longer words, from random runs in which a few elements of each sort are busy. They keep to the assumptions.

use super::words::{Item, Words};
use crate::budget::Budget;
use crate::ir::{Dice, Input, Letter, Machine, Renaming, Runner};
use crate::limits::Stop;
use crate::lower::Program;

/// Beyond those that the model is silent for, and twice as many if only one instance moves in each.
const STEPS: [usize; 3] = [4, 8, 14];
/// The chance of each signal of one input, in eighths.
const DENSITIES: [u64; 6] = [0, 1, 3, 4, 6, 8];
/// A step that breaks an assumption is tried so often.
const TRIES: usize = 10;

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
