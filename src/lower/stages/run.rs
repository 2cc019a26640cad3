//! Runs the pieces of a stage, each alone.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Factor, Pieces, Row, Sequence, Stage, Stages};
use crate::budget::Budget;
use crate::ir::bits;
use crate::limits::{Limit, Limits, Stop};
use crate::lower::frame::{Eval, Frame};

pub enum Ran {
    /// What the pieces write, and whether some draws break an assumption.
    Factors(Vec<Factor>, bool),
    /// All draws break an assumption.
    Sink,
    /// The factors of this origin must be drawn first.
    Needs(usize),
    /// A run-time error, which the plain evaluator has to describe.
    Error,
}

pub struct StageRunner<'s> {
    stages: &'s Stages,
    frame: Frame,
    /// For each bit of a state, the cell of its variable after the step.
    cell_of_bit: Vec<(u32, usize)>,
    /// What the earlier stages have emitted.
    letter: Vec<u64>,
    no_state: Vec<u64>,
    /// The cells of the transient variables after the step.
    transient: FxHashSet<u32>,
    /// How many the last stage took.
    pub paths: usize,
}

/// Factors are independent, so two that can write different values to a cell sometimes do.
fn conflict(factors: &[Factor]) -> bool {
    let mut writers = FxHashMap::<u32, (usize, i64, [bool; 2])>::default();
    for (writer, factor) in factors.iter().enumerate() {
        for &(cell, value) in factor.outcomes.iter().flat_map(|(row, _)| row) {
            let (first_writer, first_value, [is_shared, varies]) =
                writers.entry(cell).or_insert((writer, value, [false; 2]));
            *is_shared |= *first_writer != writer;
            *varies |= *first_value != value;
        }
    }
    writers.values().any(|writer| writer.2 == [true; 2])
}

impl<'s> StageRunner<'s> {
    pub fn new(stages: &'s Stages, limits: &Limits) -> StageRunner<'s> {
        let mut frame = Frame::new(&stages.model, &stages.layout, stages.sizes);
        (frame.budget, frame.instance) = (Budget::unbounded(limits), 0);
        let mut cell_of_bit = vec![(0, 0); 64 * stages.layout.words];
        for (slot, field) in stages.layout.fields.iter().enumerate() {
            for bit in bits(&[field.mask]) {
                cell_of_bit[(64 * field.word + bit) as usize] = ((stages.first_next + slot) as u32, slot);
            }
        }
        let (letter, no_state) = (frame.letter.clone(), frame.next.clone());
        let transient = stages.layout.transient_slots(&stages.model).into_iter();
        let transient = transient.map(|slot| (stages.first_next + slot) as u32).collect();
        StageRunner { stages, frame, cell_of_bit, letter, no_state, transient, paths: 0 }
    }

    /// `open` are the factors that have not been drawn, and the row has the other cells.
    pub fn run(
        &mut self,
        (sequence, stage): (&Sequence, usize),
        row: &Row,
        open: &[Arc<Factor>],
        max_paths: usize,
    ) -> Result<Ran, Limit> {
        self.paths = 0;
        if !sequence.stages[stage].probes.is_empty() && !open.is_empty() {
            match self.attempt((sequence, stage), row, open, max_paths, true) {
                Ok(Ran::Factors(_, false)) => return Ok(Ran::Factors(Vec::new(), false)),
                Ok(_) | Err(Limit::Branches) => {}
                Err(limit) => return Err(limit),
            }
        }
        self.attempt((sequence, stage), row, open, max_paths.saturating_add(self.paths), false)
    }

    /// Probes only look at what they draw, so they may all draw the same factors.
    fn attempt(
        &mut self,
        (sequence, stage): (&Sequence, usize),
        row: &Row,
        open: &[Arc<Factor>],
        max_paths: usize,
        is_probing: bool,
    ) -> Result<Ran, Limit> {
        let (stages, frame) = (self.stages, &mut self.frame);
        frame.slots.copy_from_slice(&stages.blank);
        row.iter().for_each(|&(slot, value)| frame.slots[slot as usize] = value);
        stages.pack_letter(&frame.slots, &mut self.letter);
        frame.state_clock += 1;
        frame.undrawn.reset(stages.slot_count());
        for factor in open {
            frame
                .undrawn
                .add(factor, !is_probing && factor.cells().any(|cell| stages.is_live(sequence, stage + 1, cell)));
        }
        let ran = self.factors((&sequence.stages[stage], stage), max_paths, is_probing);
        self.frame.draws.clear();
        ran.or_else(|_| match (self.frame.undrawn.needed, self.frame.cause.take().expect("a trap has a cause").0) {
            (Some(origin), _) => Ok(Ran::Needs(origin)),
            (None, Stop::Error(_)) => Ok(Ran::Error),
            (None, Stop::Limit(limit)) => Err(limit),
        })
    }

    fn factors(&mut self, (own, stage): (&Stage, usize), max_paths: usize, is_probing: bool) -> Eval<Ran> {
        let (mut factors, mut may_sink) = (Vec::new(), false);
        for pieces in if is_probing { &own.probes } else { &own.pieces } {
            let extents = pieces.binders.iter().map(|(_, values)| (values.end - values.start) as usize);
            for binding in 0..extents.product() {
                let mut rest = binding as i64;
                for (slot, values) in pieces.binders.iter().rev() {
                    let extent = values.end - values.start;
                    (self.frame.slots[*slot], rest) = (values.start + rest % extent, rest / extent);
                }
                let mut outcomes = Vec::new();
                loop {
                    self.paths += 1;
                    if self.paths > max_paths {
                        return Err(self.frame.stop(Limit::Branches.into()));
                    }
                    self.frame.undrawn.begin_path(if is_probing { 0 } else { factors.len() });
                    match self.path(pieces, binding)? {
                        Some(row) => outcomes.push((row, self.frame.draws.mass().clone())),
                        None => may_sink = true,
                    }
                    if !self.frame.draws.advance() {
                        break;
                    }
                }
                if outcomes.is_empty() {
                    return Ok(Ran::Sink);
                }
                factors.push(Factor::new(outcomes, stage));
            }
        }
        if factors.len() > 1 && conflict(&factors) {
            return Ok(Ran::Error);
        }
        if !self.transient.is_empty() {
            for factor in &mut factors {
                let mut outcomes = std::mem::take(&mut factor.outcomes);
                outcomes.iter_mut().for_each(|(row, _)| row.retain(|entry| !self.transient.contains(&entry.0)));
                *factor = Factor::new(outcomes, stage);
            }
        }
        Ok(Ran::Factors(factors, may_sink))
    }

    /// What one path of a piece writes. `None` if it breaks an assumption.
    fn path(&mut self, pieces: &Pieces, binding: usize) -> Eval<Option<Row>> {
        let frame = &mut self.frame;
        frame.begin_path(&self.no_state);
        frame.letter.copy_from_slice(&self.letter);
        for approach in &pieces.approach {
            if !approach(frame)? {
                return Ok(Some(Row::new()));
            }
        }
        match &pieces.body {
            Body::Assumptions(assumes) => {
                for assume in assumes {
                    if !assume.holds(frame)? {
                        return Ok(None);
                    }
                }
                Ok(Some(Row::new()))
            }
            Body::Element { value, first } => Ok(Some(vec![((first + binding) as u32, value.eval(frame)?)])),
            Body::Effects(action) => {
                action(frame)?;
                let written = bits(&frame.written).map(|bit| self.cell_of_bit[bit as usize]);
                let mut row: Row =
                    written.map(|(cell, slot)| (cell, frame.layout.fields[slot].get(&frame.next))).collect();
                row.dedup();
                frame.letter.iter_mut().zip(&self.letter).for_each(|(word, earlier)| *word &= !earlier);
                row.extend(bits(&frame.letter).map(|signal| (self.stages.outputs.start as u32 + signal, 1)));
                Ok(Some(row))
            }
        }
    }
}
