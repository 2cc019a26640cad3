//! Factors that a piece draws when it first reads one of their cells.
//!
//! That is right only if no other piece, of this stage or a later one, reads what was drawn. Otherwise the stage is
//! given up, and runs again once the factors of that origin have been multiplied out.

use std::sync::Arc;

use super::Factor;
use crate::limits::Limit;
use crate::lower::frame::{Eval, Frame};
use crate::number::Rational;

/// The factors that one path draws may have this many outcomes together. More are better merged first.
const MOST_COMBINATIONS: usize = 256;

struct Entry {
    factor: Arc<Factor>,
    is_read_later: bool,
    reader: Option<usize>,
    /// The last path that drew it.
    path: u64,
}

#[derive(Default)]
pub struct Undrawn {
    entries: Vec<Entry>,
    /// For each slot, the position of its entry.
    of_slot: Vec<Option<u32>>,
    piece: usize,
    path: u64,
    combinations: usize,
    /// The origin of a factor that the piece could not draw.
    pub(super) needed: Option<usize>,
}

impl Undrawn {
    pub(super) fn reset(&mut self, slots: usize) {
        self.entries.clear();
        self.of_slot.clear();
        self.of_slot.resize(slots, None);
        self.needed = None;
    }

    pub(super) fn add(&mut self, factor: &Arc<Factor>, is_read_later: bool) {
        factor.cells().for_each(|cell| self.of_slot[cell as usize] = Some(self.entries.len() as u32));
        self.entries.push(Entry { factor: factor.clone(), is_read_later, reader: None, path: 0 });
    }

    pub(super) fn begin_path(&mut self, piece: usize) {
        (self.piece, self.path, self.combinations) = (piece, self.path + 1, 1);
    }
}

impl Frame {
    pub fn read_undrawn(&mut self, slot: usize) -> Eval<i64> {
        let Undrawn { entries, of_slot, piece, path, combinations, needed } = &mut self.undrawn;
        let Some(entry) = of_slot[slot].map(|at| &mut entries[at as usize]).filter(|entry| entry.path != *path) else {
            return Ok(self.slots[slot]);
        };
        let outcomes = &entry.factor.outcomes;
        let is_too_wide = *combinations > 1 && *combinations * outcomes.len() > MOST_COMBINATIONS;
        if is_too_wide || entry.is_read_later || *entry.reader.get_or_insert(*piece) != *piece {
            *needed = Some(entry.factor.origin);
            return Err(self.stop(Limit::Branches.into()));
        }
        (entry.path, *combinations) = (*path, *combinations * outcomes.len());
        let taken = self.draws.repeat(true).unwrap_or_else(|| {
            let mut options = (0..).zip(outcomes).map(|(number, outcome)| (number, outcome.1.clone())).collect();
            self.draws.choose(&mut options, &Rational::ONE, true)
        });
        // An outcome of a load leaves out the inputs that are false.
        entry.factor.cells().for_each(|cell| self.slots[cell as usize] = 0);
        outcomes[taken as usize].0.iter().for_each(|&(cell, value)| self.slots[cell as usize] = value);
        Ok(self.slots[slot])
    }
}
