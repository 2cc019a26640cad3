//! One representative for each orbit of states.

mod cells;
mod refine;
#[cfg(test)]
mod tests;

pub use self::cells::Cells;
use self::refine::{Blocks, Refiner};
use crate::group::{Group, Permutation};
use crate::limits::{Limit, Limits};
use crate::lower::Program;

/// A group that is no product of symmetric groups is listed if its elements take no more numbers than this.
const MAX_LISTED: usize = 1 << 24;

enum Method {
    Blocks(Blocks),
    /// Every element with its inverse. For rotations there are only K.
    Listed(Vec<[Permutation; 2]>),
}

/// How a group acts on the states of a program.
pub struct Orbits {
    cells: Cells,
    method: Method,
    /// The group in use: the one asked for, unless that is both large and irregular.
    pub group: Group,
}

impl Orbits {
    pub fn new(program: &Program, group: &Group) -> Orbits {
        let cells = Cells::new(program);
        let method = match group.symmetric_blocks() {
            Some(blocks) => Method::Blocks(Blocks::new(&cells, blocks)),
            None if group.order() * group.degree() <= MAX_LISTED.into() => {
                Method::Listed(group.elements().map(|element| [element.inverse(), element]).collect())
            }
            None => return Orbits::new(program, &Group::trivial(group.degree())),
        };
        Orbits { cells, method, group: group.clone() }
    }

    pub fn is_trivial(&self) -> bool {
        self.group.generators().is_empty()
    }
}

/// Scratch space for one thread.
pub struct Canoniser<'o> {
    orbits: &'o Orbits,
    values: Vec<i64>,
    refiner: Refiner,
    candidates: Vec<usize>,
    image: Vec<u64>,
    renaming: Vec<u32>,
}

impl<'o> Canoniser<'o> {
    pub fn new(orbits: &'o Orbits) -> Canoniser<'o> {
        let (cells, degree) = (&orbits.cells, orbits.group.degree());
        Canoniser {
            orbits,
            values: vec![0; cells.slots()],
            refiner: Refiner::new(degree, cells.words()),
            candidates: Vec::new(),
            image: vec![0; cells.words()],
            renaming: (0..degree as u32).collect(),
        }
    }

    /// The representative of a state's orbit.
    pub fn canonical(&mut self, state: &[u64], limits: &Limits) -> Result<&[u64], Limit> {
        let cells = &self.orbits.cells;
        if self.orbits.is_trivial() {
            self.image.copy_from_slice(state);
            return Ok(&self.image);
        }
        cells.unpack(state, &mut self.values);
        match &self.orbits.method {
            Method::Blocks(blocks) => {
                self.refiner.order(blocks, cells, &self.values, limits, &mut self.renaming)?;
            }
            Method::Listed(elements) => {
                let least = self.least_element(elements);
                self.renaming.copy_from_slice(elements[least][1].images());
            }
        }
        self.image.copy_from_slice(state);
        cells.rename(&self.values, &self.renaming, &mut self.image);
        Ok(&self.image)
    }

    /// What the last call of [`Canoniser::canonical`] renamed each process to.
    pub fn renaming(&self) -> &[u32] {
        &self.renaming
    }

    /// Compares the images cell by cell, so that most elements drop out after a few.
    fn least_element(&mut self, elements: &[[Permutation; 2]]) -> usize {
        self.candidates.clear();
        self.candidates.extend(0..elements.len());
        for cell in self.orbits.cells.all() {
            let (mut least, mut kept) = (i64::MAX, 0);
            for position in 0..self.candidates.len() {
                let candidate = self.candidates[position];
                let [inverse, element] = &elements[candidate];
                let source = self.values[cell.slot_under(|process| inverse.images()[process as usize])];
                let value = cell.value_under(source, |process| element.images()[process as usize]);
                if value < least {
                    (least, kept) = (value, 0);
                }
                if value <= least {
                    self.candidates[kept] = candidate;
                    kept += 1;
                }
            }
            self.candidates.truncate(kept);
            if kept == 1 {
                break;
            }
        }
        self.candidates[0]
    }

    /// For each process, itself or an earlier one that the group can swap it with, leaving the state as it is.
    pub fn find_twins(&mut self, state: &[u64], twins: &mut Vec<u32>) {
        twins.clear();
        twins.extend(0..self.orbits.group.degree() as u32);
        if let Method::Blocks(blocks) = &self.orbits.method {
            self.orbits.cells.unpack(state, &mut self.values);
            for (before, process) in blocks.neighbours() {
                if self.orbits.cells.are_twins(&self.values, before, process) {
                    twins[process as usize] = twins[before as usize];
                }
            }
        }
    }
}
