//! Remembers an instance's outcomes by what it read, since most rules read a small part of the state.
//!
//! Evaluation is deterministic: what it reads next follows from the values read so far. So the evaluations of one
//! instance, or of one move, form a decision tree. A look-up reads the same inputs in the same order as the
//! evaluation would, so nothing but speed depends on what is remembered.

use std::ops::Range;

use super::frame::{Eval, Frame};
use super::outcomes::Outcomes;
use super::program::Program;
use super::recorder::Operand;

/// An evaluation that reads more bits of the state is unlikely to come again.
const MAX_BITS_READ: u32 = 16;
/// Yet few of those values may be reachable. So once a search has had to skip so many, a cache of up to so many bytes
/// takes longer ones too. A shorter search would not win back what remembering them costs.
const SKIPS_BEFORE_LONG_ONES: u64 = if cfg!(test) { 2 } else { 1 << 14 };
const MAX_BITS_WHILE_SMALL: u32 = 64;
const SMALL_BYTES: usize = 16 << 20;
/// Such an evaluation is followed for this many bits, and all that begin alike are then given up on.
const BITS_TO_GIVE_UP: u32 = 8;
/// A look-up takes a cell for each value of an input that it passes.
const MAX_VALUES: usize = 256;
const MAX_BYTES: usize = 2 * SMALL_BYTES;

#[derive(Clone, Copy)]
enum Cell {
    Unknown,
    GivenUp,
    Known {
        first: u32,
        count: u16,
        are_distinct: bool,
    },
    /// The cells from `children` on are those for each value.
    Input {
        signal: u16,
        children: u32,
    },
    Variable {
        word: u8,
        shift: u8,
        bits: u8,
        children: u32,
    },
}

/// Some outcomes of the cache.
pub struct Found {
    pub outcomes: Range<usize>,
    pub are_distinct: bool,
}

pub enum Lookup {
    /// Valid until the next look-up.
    Found(Found),
    TooManyPaths,
    /// They are not worth remembering, and the instance has not been run.
    Skipped,
}

pub enum Reached {
    /// The cell for true comes after the one for false.
    Input {
        signal: u32,
        when_false: usize,
    },
    Known(Found),
    End {
        is_given_up: bool,
    },
}

pub struct Cache {
    /// The roots come first: one for each move, or else for each instance.
    cells: Vec<Cell>,
    pub outcomes: Outcomes,
    /// The outcomes after these are those of the last evaluation, if no cell has them.
    kept: usize,
    /// No state is expanded twice, so an evaluation that reads all of one is not worth keeping.
    useful_bits: u32,
    skips: u64,
}

impl Cache {
    /// Whether the cells have room for the program's numbers, and no input is quicker to read than to look up.
    pub fn suits(program: &Program) -> bool {
        let is_wide = program.alphabet.inputs.carriers().any(|carrier| carrier.signals.len() > MAX_VALUES);
        !is_wide && program.alphabet.inputs.len() <= u16::MAX.into() && program.layout.words <= u8::MAX.into()
    }

    pub fn new(program: &Program) -> Cache {
        let state_bits: u32 = program.layout.fields.iter().map(|field| field.mask.count_ones()).sum();
        Cache {
            cells: vec![Cell::Unknown; program.instances.len().max(program.moves.len())],
            outcomes: Outcomes::new(program),
            kept: 0,
            useful_bits: state_bits.saturating_sub(1),
            skips: 0,
        }
    }

    /// Follows a tree from the cell `at` as far as the state alone decides.
    #[inline(always)]
    pub fn follow(&self, at: usize, state: &[u64]) -> Reached {
        let mut cell = self.cells[at];
        while let Cell::Variable { word, shift, bits, children } = cell {
            cell = self.cells[children as usize + (state[usize::from(word)] >> shift & ((1 << bits) - 1)) as usize];
        }
        match cell {
            Cell::Input { signal, children } => Reached::Input { signal: signal.into(), when_false: children as usize },
            Cell::Known { first, count, are_distinct } => {
                Reached::Known(Found { outcomes: first as usize..first as usize + usize::from(count), are_distinct })
            }
            _ => Reached::End { is_given_up: matches!(cell, Cell::GivenUp) },
        }
    }

    /// The outcomes of a moving instance.
    #[inline(always)]
    pub fn find(&mut self, program: &Program, frame: &mut Frame, state: &[u64], instance: usize) -> Eval<Lookup> {
        let root = if program.moves.is_empty() { instance } else { frame.mover as usize };
        let mut at = root;
        loop {
            at = match self.follow(at, state) {
                Reached::Input { signal, when_false } => when_false + frame.read_input(signal as usize) as usize,
                Reached::Known(found) => return Ok(Lookup::Found(found)),
                Reached::End { is_given_up } if is_given_up || self.bytes() > MAX_BYTES => return Ok(self.skip()),
                Reached::End { .. } => return self.learn(program, frame, state, instance, root),
            };
        }
    }

    fn skip(&mut self) -> Lookup {
        self.skips += 1;
        if self.skips == SKIPS_BEFORE_LONG_ONES {
            self.cells.iter_mut().filter(|cell| matches!(cell, Cell::GivenUp)).for_each(|cell| *cell = Cell::Unknown);
        }
        Lookup::Skipped
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.cells[..]) + self.outcomes.bytes()
    }

    #[inline(never)]
    fn learn(
        &mut self,
        program: &Program,
        frame: &mut Frame,
        state: &[u64],
        instance: usize,
        root: usize,
    ) -> Eval<Lookup> {
        frame.start_recording();
        self.outcomes.truncate(self.kept);
        let listed = self.outcomes.list(program, frame, state, instance);
        frame.recorder.stop();
        let widths = frame.recorder.operands.iter().map(|&operand| bits_of(operand, program));
        let bits_read: u32 = widths.clone().sum();
        let found =
            listed?.map(|outcomes| Found { are_distinct: self.outcomes.are_distinct(outcomes.clone()), outcomes });
        // A variable takes a cell for each of its values.
        let has_room = self.bytes() < SMALL_BYTES && widths.max().is_none_or(|widest| widest <= MAX_BITS_READ);
        let max_bits =
            if has_room && self.skips >= SKIPS_BEFORE_LONG_ONES { MAX_BITS_WHILE_SMALL } else { MAX_BITS_READ };
        match &found {
            Some(Found { outcomes, are_distinct }) if bits_read <= max_bits.min(self.useful_bits) => {
                let (first, count) = (outcomes.start as u32, outcomes.len() as u16);
                self.insert(
                    program,
                    frame,
                    state,
                    root,
                    bits_read,
                    Cell::Known { first, count, are_distinct: *are_distinct },
                );
                self.kept = outcomes.end;
            }
            _ => self.insert(program, frame, state, root, BITS_TO_GIVE_UP.min(self.useful_bits), Cell::GivenUp),
        }
        Ok(found.map_or(Lookup::TooManyPaths, Lookup::Found))
    }

    /// Follows the recorded reads from the root, adding decisions as far as `max_bits` of the state, and puts `leaf`
    /// where that ends.
    fn insert(&mut self, program: &Program, frame: &Frame, state: &[u64], root: usize, max_bits: u32, leaf: Cell) {
        let (mut at, mut bits_read) = (root, 0);
        for &operand in &frame.recorder.operands {
            bits_read += bits_of(operand, program);
            let children = self.cells.len() as u32;
            let (decision, value, values) = match operand {
                Operand::Input { signal } => {
                    (Cell::Input { signal: signal as u16, children }, frame.is_true(signal as u32).into(), 2)
                }
                Operand::Variable { slot } => {
                    let (field, bits) = (program.layout.fields[slot], bits_of(operand, program) as u8);
                    let decision = Cell::Variable { word: field.word as u8, shift: field.shift as u8, bits, children };
                    (decision, (field.get(state) - field.low) as usize, 1 << bits)
                }
            };
            at = match self.cells[at] {
                Cell::Input { children, .. } | Cell::Variable { children, .. } => children as usize + value,
                _ if bits_read > max_bits => break,
                _ => {
                    self.cells[at] = decision;
                    self.cells.resize(self.cells.len() + values, Cell::Unknown);
                    children as usize + value
                }
            };
        }
        self.cells[at] = leaf;
    }
}

fn bits_of(operand: Operand, program: &Program) -> u32 {
    match operand {
        Operand::Variable { slot } => program.layout.fields[slot].mask.count_ones(),
        Operand::Input { .. } => 0,
    }
}
