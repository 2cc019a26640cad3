//! The parts of a state that a renaming can change.

use smallvec::SmallVec;

use crate::group::PROC;
use crate::ir::mix;
use crate::lower::{Field, Program};
use crate::model::{Domain, NONE};

/// A well-mixed hash of a small number.
pub fn salt(number: usize) -> u64 {
    mix(mix(0x243f_6a88_85a3_08d3, number as u64), 0x1319_8a2e_0370_7344)
}

/// An element of a variable that has a `proc` axis or holds a process.
pub struct Cell {
    pub slot: usize,
    /// Its slot if it had process 0 on every `proc` axis. Renaming keeps a cell within its column.
    pub column: usize,
    /// The stride and the process of each `proc` axis.
    pub axes: SmallVec<[(u32, u32); 2]>,
    pub holds_process: bool,
}

impl Cell {
    #[inline]
    pub fn slot_under(&self, rename: impl Fn(u32) -> u32) -> usize {
        self.axes.iter().fold(self.column, |slot, &(stride, process)| slot + (stride * rename(process)) as usize)
    }

    #[inline]
    pub fn value_under(&self, value: i64, rename: impl Fn(u32) -> u32) -> i64 {
        if self.holds_process && value != NONE { rename(value as u32).into() } else { value }
    }
}

pub struct Cells {
    cells: Vec<Cell>,
    fields: Vec<Field>,
    /// The bits of a state that no renaming changes.
    unmoved: Vec<u64>,
    /// For each process, the cells that have it on an axis.
    indexed_by: Vec<Vec<usize>>,
    /// The cells that hold a process.
    holders: Vec<usize>,
}

impl Cells {
    pub fn new(program: &Program) -> Cells {
        let (model, layout) = (&program.model, &program.layout);
        let mut cells = Cells {
            cells: Vec::new(),
            fields: layout.fields.clone(),
            unmoved: vec![0; layout.words],
            indexed_by: vec![Vec::new(); model.process_count],
            holders: Vec::new(),
        };
        for (slot, field) in layout.fields.iter().enumerate() {
            let (variable, position) = layout.slots.locate(slot as u32);
            let variable = &model.variables[variable];
            let axes: SmallVec<[(u32, u32); 2]> = (0..position.len())
                .filter(|&axis| variable.axes[axis] == Domain::Proc(PROC))
                .map(|axis| (model.elements(&variable.axes[axis + 1..]) as u32, position[axis] as u32))
                .collect();
            let holds_process = matches!(variable.domain, Domain::Proc(_) | Domain::MaybeProc(_));
            if axes.is_empty() && !holds_process {
                cells.unmoved[field.word as usize] |= field.mask;
                continue;
            }
            axes.iter().for_each(|&(_, process)| cells.indexed_by[process as usize].push(cells.cells.len()));
            cells.holders.extend(holds_process.then_some(cells.cells.len()));
            let column = slot - axes.iter().map(|(stride, process)| (stride * process) as usize).sum::<usize>();
            cells.cells.push(Cell { slot, column, axes, holds_process });
        }
        cells
    }

    pub fn all(&self) -> &[Cell] {
        &self.cells
    }

    pub fn slots(&self) -> usize {
        self.fields.len()
    }

    pub fn words(&self) -> usize {
        self.unmoved.len()
    }

    #[inline]
    pub fn unpack(&self, state: &[u64], values: &mut [i64]) {
        values.iter_mut().zip(&self.fields).for_each(|(value, field)| *value = field.get(state));
    }

    /// Overwrites every cell of `state` with the renamed `values`.
    #[inline]
    pub fn rename(&self, values: &[i64], renaming: &[u32], state: &mut [u64]) {
        let rename = |process: u32| renaming[process as usize];
        state.iter_mut().zip(&self.unmoved).for_each(|(word, unmoved)| *word &= unmoved);
        for cell in &self.cells {
            let field = &self.fields[cell.slot_under(rename)];
            state[field.word as usize] |= field.encode(cell.value_under(values[cell.slot], rename));
        }
    }

    /// A hash of a state that knows processes only by their colours.
    pub fn summary(&self, state: &[u64], colours: &[u32]) -> u64 {
        let colour = |process: u32| colours[process as usize];
        let hash = |cell: &Cell| {
            let value = cell.value_under(self.fields[cell.slot].get(state), colour);
            mix(salt(cell.slot_under(colour)), value as u64)
        };
        let cells = self.cells.iter().map(hash).fold(0, u64::wrapping_add);
        state.iter().zip(&self.unmoved).fold(cells, |hash, (word, unmoved)| mix(hash, word & unmoved))
    }

    /// Whether swapping two processes leaves the state as it is.
    #[inline]
    pub fn are_twins(&self, values: &[i64], a: u32, b: u32) -> bool {
        let swap = |process| if process == a || process == b { a ^ b ^ process } else { process };
        let keeps = |&cell: &usize| {
            let cell = &self.cells[cell];
            values[cell.slot_under(swap)] == cell.value_under(values[cell.slot], swap)
        };
        let holds_either = |&&cell: &&usize| [a, b].map(i64::from).contains(&values[self.cells[cell].slot]);
        // The swap is its own inverse, so the cells of `a` cover those of `b`.
        self.indexed_by[a as usize].iter().all(keeps) && self.holders.iter().filter(holds_either).all(keeps)
    }
}
