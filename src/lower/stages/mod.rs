//! A synchronous step, or the start, as stages whose pieces draw independently of each other.
//!
//! A stage gives an array of the text its values, or does the step's assignments. Each of its pieces is run alone and
//! gives a [`Factor`], so K flips are K factors and not 2^K paths. Whoever runs the stages multiplies the factors out,
//! and only when a stage cannot do without.

mod plan;
mod run;
mod undrawn;

use std::ops::Range;
use std::sync::Arc;

pub use self::run::{Ran, StageRunner};
pub use self::undrawn::Undrawn;
use super::code::Int;
use super::compile::Action;
use super::frame::{Eval, Frame, Sizes};
use super::layout::Layout;
use crate::ir::Signals;
use crate::model::{Model, NONE, SortId};
use crate::number::Rational;

/// Some cells with their values, in order. A cell is an element of an [`Array`], and its number is its slot.
pub type Row = Vec<(u32, i64)>;

/// A distribution over what is written to some cells, independent of all other factors.
pub struct Factor {
    /// Distinct, in order, and with positive probabilities.
    pub outcomes: Vec<(Row, Rational)>,
    /// The stage that made it, or one of the two below.
    pub origin: usize,
}

impl Factor {
    /// A load makes these: one for some inputs, or one for nothing but the next values of its own variables.
    pub const LOAD: usize = usize::MAX;
    pub const MEMORY: usize = usize::MAX - 1;

    pub fn new(mut outcomes: Vec<(Row, Rational)>, origin: usize) -> Factor {
        outcomes.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        outcomes.dedup_by(|later, first| {
            let is_same = later.0 == first.0;
            if is_same {
                first.1 += &later.1;
            }
            is_same
        });
        Factor { outcomes, origin }
    }

    /// With repeats.
    pub fn cells(&self) -> impl Iterator<Item = u32> + '_ {
        self.outcomes.iter().flat_map(|(row, _)| row).map(|entry| entry.0)
    }
}

/// A variable before or after the step, a signal, or a local that holds what was drawn.
pub struct Array {
    /// The slot of its first element.
    pub first: usize,
    pub elements: Signals,
    pub holds: Option<SortId>,
    /// Whether a piece can read it while it is still to be drawn.
    is_lazy: bool,
}

/// What the text does on the way to a piece. It is false if the way is not taken.
type Approach = Arc<dyn Fn(&mut Frame) -> Eval<bool> + Send + Sync>;

enum Body {
    Assumptions(Vec<Int>),
    /// The element for each binding, from the slot `first` on.
    Element {
        value: Int,
        first: usize,
    },
    Effects(Action),
}

/// One piece for each binding.
struct Pieces {
    /// The slot and the values of each binder.
    binders: Vec<(usize, Range<i64>)>,
    approach: Vec<Approach>,
    body: Body,
}

#[derive(Default)]
pub struct Stage {
    pieces: Vec<Pieces>,
    /// The same assumptions in small parts. If each holds on all draws, the stage need not run, and draws nothing.
    probes: Vec<Pieces>,
    /// In place of pieces: these slots get rows of so many shuffled numbers.
    pub shuffle: Option<(Range<u32>, usize)>,
    /// The next state begins here, as a copy of the old one.
    pub begins_next: bool,
    /// For each array.
    reads: Vec<bool>,
}

/// Stages that run one after the other.
pub struct Sequence {
    pub stages: Vec<Stage>,
    /// Before each stage, and after the last: for each array, whether it still matters.
    live: Vec<Vec<bool>>,
    /// Where the variables of the resulting state lie.
    result: usize,
}

pub struct Stages {
    model: Arc<Model>,
    layout: Arc<Layout>,
    sizes: Sizes,
    pub arrays: Vec<Array>,
    /// For each slot that is a cell.
    array_of: Vec<u32>,
    /// For each variable, whether a load gives it its next value.
    is_driven: Vec<bool>,
    /// For each slot, the value that a row leaves out.
    blank: Vec<i64>,
    /// The slots of the first input, the first variable after the step, and the first output.
    first_input: usize,
    first_next: usize,
    outputs: Range<usize>,
    pub start: Option<Sequence>,
    pub step: Option<Sequence>,
}

impl Stages {
    pub fn slot_count(&self) -> usize {
        self.blank.len()
    }

    pub fn input_cell(&self, signal: u32) -> u32 {
        self.first_input as u32 + signal
    }

    /// For the variable in this slot, after the step.
    pub fn next_cell(&self, slot: usize) -> u32 {
        (self.first_next + slot) as u32
    }

    /// Whether a cell matters to this stage or a later one, or to the result.
    pub fn is_live(&self, sequence: &Sequence, stage: usize, cell: u32) -> bool {
        sequence.live[stage][self.array_of[cell as usize] as usize]
    }

    /// Whether a stage can run only after a factor has been drawn.
    pub fn must_draw(&self, stage: &Stage, factor: &Factor) -> bool {
        let mut arrays = factor.cells().map(|cell| self.array_of[cell as usize] as usize);
        arrays.any(|array| stage.reads[array] && !self.arrays[array].is_lazy)
    }

    pub fn row_of(&self, state: &[u64]) -> Row {
        let values = (0..).zip(&self.layout.fields).map(|(slot, field)| (slot, field.get(state)));
        values.filter(|&(slot, value)| value != self.blank[slot as usize]).collect()
    }

    /// Adds the next state, as it is if nothing is assigned.
    pub fn begin_next(&self, row: &mut Row) {
        let old = row.iter().take_while(|entry| (entry.0 as usize) < self.layout.fields.len());
        let old = old.filter(|entry| !self.is_driven[self.array_of[entry.0 as usize] as usize]);
        let next: Row = old.map(|&(slot, value)| (slot + self.first_next as u32, value)).collect();
        row.extend(next);
        row.sort_unstable();
    }

    /// Writes an outcome over a row.
    pub fn apply(&self, row: &[(u32, i64)], outcome: &[(u32, i64)], result: &mut Row) {
        result.clear();
        let mut rest = row;
        for &(cell, value) in outcome {
            let (before, after) = rest.split_at(rest.partition_point(|entry| entry.0 < cell));
            result.extend_from_slice(before);
            result.extend((value != self.blank[cell as usize]).then_some((cell, value)));
            rest = &after[usize::from(after.first().is_some_and(|entry| entry.0 == cell))..];
        }
        result.extend_from_slice(rest);
    }

    /// The output letter and the state of a row that has been through all stages.
    pub fn pack(&self, sequence: &Sequence, row: &Row, letter: &mut [u64], state: &mut [u64]) {
        let mut values = self.blank.clone();
        row.iter().for_each(|&(slot, value)| values[slot as usize] = value);
        self.layout.pack(&values[sequence.result..], state);
        self.pack_letter(&values, letter);
    }

    fn pack_letter(&self, values: &[i64], letter: &mut [u64]) {
        letter.fill(0);
        for (signal, &value) in values[self.outputs.clone()].iter().enumerate() {
            letter[signal / 64] |= (value as u64) << (signal % 64);
        }
    }
}

impl Array {
    fn slots(&self) -> Range<usize> {
        self.first..self.first + self.elements.len()
    }

    fn blank(&self) -> i64 {
        if self.holds.is_some() { NONE } else { 0 }
    }
}
