//! The parts of a state that a renaming can change.

use smallvec::SmallVec;

use crate::group::Sorts;
use crate::ir::{Signals, mix};
use crate::lower::{Field, Program};
use crate::model::NONE;

/// A well-mixed hash of a small number.
pub fn salt(number: usize) -> u64 {
    mix(mix(0x243f_6a88_85a3_08d3, number as u64), 0x1319_8a2e_0370_7344)
}

/// An element of an array, as a renaming sees it.
pub struct Element {
    /// Its number, less what the `axes` add to that.
    origin: isize,
    /// The stride and the point of each axis over a sort.
    pub axes: SmallVec<[(u32, u32); 2]>,
}

impl Element {
    pub fn new(arrays: &Signals, number: u32) -> Element {
        let (family, position) = arrays.locate(number);
        let (mut stride, mut axes) = (1, SmallVec::<[(u32, u32); 2]>::new());
        for (axis, index) in arrays.families()[family].axes.iter().zip(position).rev() {
            axes.extend(axis.sort().map(|sort| (stride as u32, (arrays.sorts().first(sort) + index) as u32)));
            stride *= arrays.extent(axis);
        }
        let added: isize = axes.iter().map(|&(stride, point)| stride as isize * point as isize).sum();
        Element { origin: number as isize - added, axes }
    }

    /// Of arrays that are numbered from `first` on.
    pub fn shifted(self, first: usize) -> Element {
        Element { origin: self.origin + first as isize, ..self }
    }

    /// The number of its image.
    #[inline]
    pub fn under(&self, rename: impl Fn(u32) -> u32) -> usize {
        let add = |number, &(stride, point): &(u32, u32)| number + stride as isize * rename(point) as isize;
        self.axes.iter().fold(self.origin, add) as usize
    }
}

/// An element of a variable that has an axis over a sort, or that holds one of its points.
pub struct Cell {
    pub slot: usize,
    pub element: Element,
    /// Its slot if it had the first point on every axis. Renaming keeps a cell within its column.
    pub column: usize,
    /// The first point of the sort whose elements it holds.
    pub holds: Option<u32>,
}

impl Cell {
    /// The point that a value of this cell stands for.
    #[inline]
    pub fn held(&self, value: i64) -> Option<u32> {
        self.holds.filter(|_| value != NONE).map(|first| first + value as u32)
    }

    #[inline]
    pub fn value_under(&self, value: i64, rename: impl Fn(u32) -> u32) -> i64 {
        self.held(value).map_or(value, |point| value + i64::from(rename(point)) - i64::from(point))
    }
}

/// How a renaming acts on packed states. It leaves alone any words beyond those of the cells.
pub struct Cells {
    pub(super) sorts: Sorts,
    pub(super) fields: Vec<Field>,
    cells: Vec<Cell>,
    /// The bits of a state that belong to some cell.
    moved: Vec<u64>,
    /// For each point, the cells that have it on an axis.
    indexed_by: Vec<Vec<usize>>,
    /// The cells that hold a point.
    holders: Vec<usize>,
}

impl Cells {
    /// For states that no renaming changes.
    pub fn none(sorts: &Sorts) -> Cells {
        Cells {
            sorts: sorts.clone(),
            fields: Vec::new(),
            cells: Vec::new(),
            moved: Vec::new(),
            indexed_by: vec![Vec::new(); sorts.points()],
            holders: Vec::new(),
        }
    }

    pub fn of(program: &Program) -> Cells {
        let (model, layout, sorts) = (&program.model, &program.layout, &program.model.sorts);
        let mut cells = Cells { fields: layout.fields.clone(), moved: vec![0; layout.words], ..Cells::none(sorts) };
        for (slot, field) in layout.fields.iter().enumerate() {
            let element = Element::new(&layout.slots, slot as u32);
            let holds = model.variables[layout.variable(slot)].domain.ty().sort().map(|sort| sorts.first(sort) as u32);
            if element.axes.is_empty() && holds.is_none() {
                continue;
            }
            cells.moved[field.word as usize] |= field.mask;
            element.axes.iter().for_each(|&(_, point)| cells.indexed_by[point as usize].push(cells.cells.len()));
            cells.holders.extend(holds.map(|_| cells.cells.len()));
            let column = element.under(|point| sorts.first(sorts.sort_of(point as usize)) as u32);
            cells.cells.push(Cell { slot, element, column, holds });
        }
        cells
    }

    pub fn all(&self) -> &[Cell] {
        &self.cells
    }

    pub fn words(&self) -> usize {
        self.moved.len()
    }

    #[inline]
    pub fn unpack(&self, state: &[u64], values: &mut [i64]) {
        values.iter_mut().zip(&self.fields).for_each(|(value, field)| *value = field.get(state));
    }

    /// For each cell, whether renaming these points can change it.
    pub fn affected_by(&self, is_renamed: &[bool]) -> Vec<bool> {
        let sorts: Vec<bool> =
            self.sorts.all().map(|sort| is_renamed[self.sorts.range(sort)].contains(&true)).collect();
        let is_affected = |cell: &Cell| {
            cell.element.axes.iter().any(|&(_, point)| is_renamed[point as usize])
                || cell.holds.is_some_and(|first| sorts[self.sorts.sort_of(first as usize)])
        };
        self.cells.iter().map(is_affected).collect()
    }

    /// False if the cell's bits have room for this value, and its sort has no such element.
    pub fn can_hold(&self, cell: &Cell, value: i64) -> bool {
        cell.holds.is_none_or(|first| value < self.sorts.size(self.sorts.sort_of(first as usize)) as i64)
    }

    /// The word and the bits that a cell with this value is renamed to.
    #[inline]
    pub fn image(&self, cell: &Cell, value: i64, renaming: &[u32]) -> (usize, u64) {
        let rename = |point: u32| renaming[point as usize];
        let field = &self.fields[cell.element.under(rename)];
        (field.word as usize, field.encode(cell.value_under(value, rename)))
    }

    /// Overwrites every cell of `state` with the renamed `values`.
    #[inline]
    pub fn rename(&self, values: &[i64], renaming: &[u32], state: &mut [u64]) {
        state.iter_mut().zip(&self.moved).for_each(|(word, moved)| *word &= !moved);
        for cell in &self.cells {
            let (word, bits) = self.image(cell, values[cell.slot], renaming);
            state[word] |= bits;
        }
    }

    /// A hash of a state that knows points only by their colours.
    pub fn summary(&self, state: &[u64], colours: &[u32]) -> u64 {
        let colour = |point: u32| colours[point as usize];
        let hash = |cell: &Cell| {
            let value = self.fields[cell.slot].get(state);
            let value = cell.held(value).map_or(value, |point| colour(point).into());
            let axes = cell.element.axes.iter().map(|&(_, point)| u64::from(colour(point)));
            axes.fold(mix(salt(cell.column), value as u64), mix)
        };
        let cells = self.cells.iter().map(hash).fold(0, u64::wrapping_add);
        state.iter().zip(&self.moved).fold(cells, |hash, (word, moved)| mix(hash, word & !moved))
    }

    /// Whether swapping two points of one sort leaves the state as it is.
    #[inline]
    pub fn are_twins(&self, values: &[i64], a: u32, b: u32) -> bool {
        let swap = |point| if point == a || point == b { a ^ b ^ point } else { point };
        let keeps = |&cell: &usize| {
            let cell = &self.cells[cell];
            values[cell.element.under(swap)] == cell.value_under(values[cell.slot], swap)
        };
        let holds_either = |&&cell: &&usize| {
            let cell = &self.cells[cell];
            cell.held(values[cell.slot]).is_some_and(|point| point == a || point == b)
        };
        // The swap is its own inverse, so the cells of `a` cover those of `b`.
        self.indexed_by[a as usize].iter().all(keeps) && self.holders.iter().filter(holds_either).all(keeps)
    }
}
