//! Reads a word off the kernel's non-zero polynomial, from the last step to the first.
//!
//! The polynomial is linear in each weight, so if it vanishes at 0 it does not at 1. Weights are set to 0 wherever
//! possible, which gives a word with few true signals, and the same word whatever the random weights were.

use std::ops::Range;

use super::field::Residue;
use super::kernel::{Lane, RandomSteps};
use super::weights::{Vector, Weights};
use super::{Difference, Notion, Observation, Sides, outcomes};
use crate::ir::{Input, Letter, Transducer};
use crate::limits::{Limit, Limits};

type Part = fn(&mut Weights) -> &mut Vec<Residue>;

struct Extraction<'a> {
    sides: [&'a Transducer; 2],
    random_steps: &'a RandomSteps,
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
            part(weights)[range.start] = self.random_steps.field.one;
            return Ok(vec![range.start as u32]);
        }
        part(weights)[range.clone()].copy_from_slice(&saved);
        // The upper half goes first, so that what has to stay is numbered low.
        let middle = range.start + range.len() / 2;
        let upper = self.settle(before, weights, part, middle..range.end)?;
        Ok([self.settle(before, weights, part, range.start..middle)?, upper].concat())
    }

    fn fix_step(&mut self, step: usize, before: &[Vector; 2]) -> Result<(), Limit> {
        let (notion, is_last) = (self.random_steps.notion, step + 1 == self.length);
        let mut weights = self.random_steps.weights(&self.sides[0].alphabet, step);
        if is_last {
            weights = self.random_steps.as_last(&weights);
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
            self.set(&self.random_steps.weights(&self.sides[0].alphabet, step))?;
            halfway = [0, 1].map(|side| self.lanes[side].matrix.forward(self.sides[side], &halfway[side]));
        }
        self.fix_steps(middle..steps.end, &halfway)?;
        self.fix_steps(steps.start..middle, before)
    }
}

/// The sides' totals differ after `length` of the random steps, under this renaming.
pub fn difference(
    sides: Sides,
    renaming: usize,
    length: usize,
    random_steps: &RandomSteps,
    limits: &Limits,
) -> Result<Difference, Limit> {
    let lanes = Lane::pair(random_steps.field, sides, renaming)?;
    let start = [lanes[0].vector.clone(), lanes[1].vector.clone()];
    let both = [sides.left, sides.right];
    let worth = both.map(|side| vec![random_steps.field.one; side.states.len()]);
    let mut extraction = Extraction { sides: both, random_steps, limits, length, lanes, worth, letters: Vec::new() };
    extraction.fix_steps(0..length, &start)?;
    let (inputs, outputs): (Vec<Input>, Vec<Letter>) = extraction.letters.into_iter().rev().unzip();
    let observation = match random_steps.notion {
        Notion::Parikh => Observation::Counts(outcomes::counts(sides, renaming, &inputs, limits)?),
        Notion::Expected => Observation::Signal(outputs[length - 1].first().copied().unwrap_or(0)),
        _ => Observation::Outputs(outcomes::outputs(sides, renaming, &inputs, limits).unwrap_or(outputs)),
    };
    Ok(Difference { renaming, inputs, observation })
}
