//! Reads a word off the kernel's non-zero polynomial, from the last step to the first.
//!
//! The polynomial is linear in each weight, so if it vanishes at 0 it does not at 1. Weights are set to 0 wherever
//! possible, which gives a word with few true signals, and the same word whatever the random weights were.

use std::collections::BTreeMap;
use std::ops::Range;

use super::field::Residue;
use super::kernel::{Lane, Schedule};
use super::weights::{Vector, Weights};
use super::{Difference, Notion, Observation, Sides};
use crate::ir::{Input, Letter, StateId, Transducer};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

type Part = fn(&mut Weights) -> &mut Vec<Residue>;

struct Extraction<'a> {
    sides: [&'a Transducer; 2],
    schedule: &'a Schedule,
    limits: &'a Limits,
    length: usize,
    lanes: [Lane; 2],
    /// For each side and state, the weight of the steps fixed so far when they start there.
    worth: [Vec<Residue>; 2],
    /// The fixed steps, last first.
    letters: Vec<(Input, Letter)>,
}

impl Extraction<'_> {
    fn set(&mut self, weights: &Weights) -> Result<(), Limit> {
        self.limits.check()?;
        self.lanes.iter_mut().zip(self.sides).try_for_each(|(lane, side)| lane.set(side, weights))
    }

    fn differs(&mut self, before: &[Vector; 2], weights: &Weights) -> Result<bool, Limit> {
        self.set(weights)?;
        let [left, right] = [0, 1].map(|side| {
            self.lanes[side].matrix.between(self.sides[side], &before[side], |state| self.worth[side][state as usize])
        });
        Ok(left != right)
    }

    /// Sets these weights to 0 where the sides still differ, and lists the others, which it sets to 1.
    fn settle(
        &mut self,
        before: &[Vector; 2],
        weights: &mut Weights,
        part: Part,
        range: Range<usize>,
    ) -> Result<Letter, Limit> {
        let saved = part(weights)[range.clone()].to_vec();
        part(weights)[range.clone()].fill(Residue::ZERO);
        if range.is_empty() || self.differs(before, weights)? {
            return Ok(Letter::new());
        }
        if range.len() == 1 {
            part(weights)[range.start] = self.schedule.field.one;
            return Ok(vec![range.start as u32]);
        }
        part(weights)[range.clone()].copy_from_slice(&saved);
        // The upper half goes first, so that what has to stay is numbered low.
        let middle = range.start + range.len() / 2;
        let upper = self.settle(before, weights, part, middle..range.end)?;
        Ok([self.settle(before, weights, part, range.start..middle)?, upper].concat())
    }

    fn fix_step(&mut self, step: usize, before: &[Vector; 2]) -> Result<(), Limit> {
        let (notion, is_last) = (self.schedule.notion, step + 1 == self.length);
        let mut weights = self.schedule.weights(&self.sides[0].alphabet, step);
        if is_last {
            weights = self.schedule.as_last(&weights);
        }
        let mut settle = |part: Part| {
            let count = part(&mut weights).len();
            self.settle(before, &mut weights, part, 0..count)
        };
        let signals = settle(|weights| &mut weights.inputs)?;
        let mover = settle(|weights| &mut weights.movers)?.first().copied().unwrap_or(0);
        let outputs = match notion {
            Notion::Parikh => Letter::new(),
            Notion::Expected if !is_last => Letter::new(),
            _ => settle(|weights| &mut weights.outputs)?,
        };
        self.letters.push((Input { mover, signals }, outputs));
        self.set(&weights)?;
        for (side, lane) in self.lanes.iter_mut().enumerate() {
            let (transducer, worth) = (self.sides[side], &mut self.worth[side]);
            let rows =
                before[side].iter().map(|&(state, _)| lane.matrix.row(transducer, state, |next| worth[next as usize]));
            let rows: Vec<Residue> = rows.collect();
            before[side].iter().zip(rows).for_each(|(&(state, _), row)| worth[state as usize] = row);
        }
        Ok(())
    }

    /// Halving keeps only a logarithmic number of forward vectors in memory.
    fn fix_steps(&mut self, steps: Range<usize>, before: &[Vector; 2]) -> Result<(), Limit> {
        if steps.len() == 1 {
            return self.fix_step(steps.start, before);
        }
        let middle = steps.start + steps.len() / 2;
        let mut halfway = before.clone();
        for step in steps.start..middle {
            self.set(&self.schedule.weights(&self.sides[0].alphabet, step))?;
            halfway = [0, 1].map(|side| self.lanes[side].matrix.forward(self.sides[side], &halfway[side]));
        }
        self.fix_steps(middle..steps.end, &halfway)?;
        self.fix_steps(steps.start..middle, before)
    }
}

/// The sides' totals differ after `length` steps of the schedule, under this renaming.
pub fn difference(
    sides: Sides,
    renaming: usize,
    length: usize,
    schedule: &Schedule,
    limits: &Limits,
) -> Result<Difference, Limit> {
    let lanes = Lane::pair(schedule.field, sides, renaming)?;
    let start = [lanes[0].vector.clone(), lanes[1].vector.clone()];
    let both = [sides.left, sides.right];
    let worth = both.map(|side| vec![schedule.field.one; side.states.len()]);
    let mut extraction = Extraction { sides: both, schedule, limits, length, lanes, worth, letters: Vec::new() };
    extraction.fix_steps(0..length, &start)?;
    let (inputs, outputs): (Vec<Input>, Vec<Letter>) = extraction.letters.into_iter().rev().unzip();
    let observation = match schedule.notion {
        Notion::Parikh => Observation::Counts(differing_counts(sides, renaming, &inputs, limits)?),
        Notion::Expected => Observation::Signal(outputs[length - 1].first().copied().unwrap_or(0)),
        _ => Observation::Outputs(outputs),
    };
    Ok(Difference { renaming, inputs, observation })
}

type Counts = BTreeMap<u32, usize>;

/// The exact distribution of the counts on one word, with each output counted as its image.
fn count_distribution(
    side: &Transducer,
    word: &[Input],
    images: &[u32],
    limits: &Limits,
) -> Result<BTreeMap<Counts, Rational>, Limit> {
    let mut spread: BTreeMap<(Counts, StateId), Rational> =
        side.start.iter().map(|(state, mass)| ((Counts::new(), *state), mass.clone())).collect();
    for input in word {
        for ((counts, state), mass) in std::mem::take(&mut spread) {
            limits.check()?;
            for &edge in side.step(state).on(input) {
                let (mut counts, label) = (counts.clone(), side.label(edge));
                side.signals(label.letter).for_each(|signal| *counts.entry(images[signal as usize]).or_default() += 1);
                *spread.entry((counts, edge.next)).or_default() += &(&mass * &label.probability);
            }
        }
    }
    let mut distribution: BTreeMap<Counts, Rational> = BTreeMap::new();
    spread.into_iter().for_each(|((counts, _), mass)| *distribution.entry(counts).or_default() += &mass);
    Ok(distribution)
}

/// The counts whose probabilities lie furthest apart.
fn differing_counts(sides: Sides, renaming: usize, word: &[Input], limits: &Limits) -> Result<Counts, Limit> {
    let renaming = &sides.renamings[renaming];
    let renamed: Vec<Input> = word.iter().map(|input| renaming.input(input)).collect();
    let mut gaps = count_distribution(sides.left, word, &sides.left.alphabet.identity().outputs, limits)?;
    for (counts, mass) in count_distribution(sides.right, &renamed, &renaming.inverse().outputs, limits)? {
        *gaps.entry(counts).or_default() += &-&mass;
    }
    Ok(gaps.into_iter().max_by_key(|(_, gap)| gap.abs()).map(|(counts, _)| counts).unwrap_or_default())
}
