//! Renames a row so that rows of one orbit become equal, or nearly always do.
//!
//! Points are coloured as in `refine`, and then numbered outwards from the first, with no search among ties. That is
//! exact where the cells relate points as a forest does. Elsewhere an orbit may keep several rows, which costs only
//! time, since each result is a true renaming.

use smallvec::SmallVec;

use crate::group::Sorts;
use crate::ir::mix;
use crate::lower::{Row, Stages};
use crate::quotient::cells::{Cell, Element, salt};

pub type Points = SmallVec<[u32; 4]>;

/// How a renaming acts on rows.
pub struct RowCells {
    /// For each slot that is a cell: that, and a hash of its column.
    cells: Vec<Option<(Cell, u64)>>,
}

impl RowCells {
    pub fn new(stages: &Stages, sorts: &Sorts) -> RowCells {
        let mut cells = Vec::from_iter((0..stages.slot_count()).map(|_| None));
        for array in &stages.arrays {
            for number in array.elements.all() {
                let (slot, element) = (array.first + number as usize, Element::new(&array.elements, number));
                let element = element.shifted(array.first);
                let column = element.under(|point| sorts.first(sorts.sort_of(point as usize)) as u32);
                let holds = array.holds.map(|sort| sorts.first(sort) as u32);
                cells[slot] = Some((Cell { slot, element, column, holds }, salt(column)));
            }
        }
        RowCells { cells }
    }

    #[inline]
    fn cell(&self, slot: u32) -> &(Cell, u64) {
        self.cells[slot as usize].as_ref().expect("a row has only cells")
    }

    /// A hash of all that no renaming changes in an entry, and the points that it mentions.
    #[inline]
    pub fn describe(&self, (slot, value): (u32, i64)) -> (u64, Points) {
        let (cell, column) = self.cell(slot);
        let mut points = Points::new();
        cell.element.axes.iter().for_each(|axis| points.push(axis.1));
        match cell.held(value) {
            Some(point) => {
                points.push(point);
                (*column, points)
            }
            None => (mix(*column, value as u64), points),
        }
    }

    #[inline]
    pub fn rename(&self, row: &mut Row, rename: impl Fn(u32) -> u32 + Copy) {
        for (slot, value) in row.iter_mut() {
            let (cell, _) = self.cell(*slot);
            (*slot, *value) = (cell.element.under(rename) as u32, cell.value_under(*value, rename));
        }
        row.sort_unstable_by_key(|entry| entry.0);
    }
}

/// Sets of points, each of which may be permuted freely.
#[derive(Clone)]
pub struct Blocks {
    /// For each point, the first of its block, and the next if there is one.
    pub first: Vec<u32>,
    next: Vec<u32>,
    colours: Vec<u64>,
}

impl Blocks {
    pub fn new(first: Vec<u32>) -> Blocks {
        let (mut next, mut last) = (first.clone(), first.clone());
        for (point, &first) in (0..).zip(&first) {
            next[std::mem::replace(&mut last[first as usize], point) as usize] = point;
        }
        Blocks { colours: first.iter().map(|&first| salt(first as usize)).collect(), first, next }
    }
}

const UNNAMED: u32 = u32::MAX;

/// Scratch space.
#[derive(Default)]
pub struct Tidier {
    colours: Vec<u64>,
    next_colours: Vec<u64>,
    order: Vec<(u64, u32)>,
    /// The entries that relate several points.
    edges: Vec<(u64, Points)>,
    /// For each point a list of its edges, each with the position of the one before.
    last_link: Vec<u32>,
    links: Vec<(u32, u32)>,
    /// Points that have no name yet, and a neighbour that has.
    reached: Vec<u32>,
    /// For the first point of each block, the next name to give.
    unused: Vec<u32>,
    names: Vec<u32>,
}

impl Tidier {
    pub fn tidy(&mut self, cells: &RowCells, blocks: &Blocks, row: &mut Row) {
        self.colours.clone_from(&blocks.colours);
        self.edges.clear();
        for &entry in row.iter() {
            let (hash, points) = cells.describe(entry);
            match points[..] {
                [] => {}
                [point] => self.colours[point as usize] = self.colours[point as usize].wrapping_add(hash),
                _ => self.edges.push((hash, points)),
            }
        }
        self.refine();
        self.name_points(blocks);
        cells.rename(row, |point| self.names[point as usize]);
    }

    /// Sorts the points by colour, and says how many colours there are.
    fn sort(&mut self) -> usize {
        self.order.clear();
        self.order.extend(self.colours.iter().copied().zip(0..));
        self.order.sort_unstable_by_key(|entry| entry.0);
        self.order.chunk_by(|a, b| a.0 == b.0).count()
    }

    fn spread_colours(&mut self) {
        self.next_colours.clear();
        self.next_colours.extend(self.colours.iter().map(|&colour| mix(colour, 1)));
        for (hash, points) in &self.edges {
            let with = |hash: u64, &point: &u32| {
                mix(hash.wrapping_add((point == points[0]).into()), self.colours[point as usize])
            };
            let hash = points.iter().fold(*hash, with);
            for (&point, role) in points.iter().zip(1..) {
                let next = &mut self.next_colours[point as usize];
                *next = next.wrapping_add(mix(hash, role));
            }
        }
        std::mem::swap(&mut self.colours, &mut self.next_colours);
    }

    fn refine(&mut self) {
        if self.edges.is_empty() {
            self.sort();
            return;
        }
        self.spread_colours();
        let mut classes = 0;
        loop {
            self.spread_colours();
            let before = std::mem::replace(&mut classes, self.sort());
            if classes <= before || classes == self.colours.len() {
                return;
            }
        }
    }

    fn name_points(&mut self, blocks: &Blocks) {
        self.unused.clone_from(&blocks.first);
        for list in [&mut self.names, &mut self.last_link] {
            list.clear();
            list.resize(blocks.first.len(), UNNAMED);
        }
        self.links.clear();
        for (edge, (_, points)) in (0..).zip(&self.edges) {
            for &point in points {
                let before = std::mem::replace(&mut self.last_link[point as usize], self.links.len() as u32);
                self.links.push((edge, before));
            }
        }
        for position in 0..self.order.len() {
            let mut next = Some(self.order[position].1).filter(|&point| self.names[point as usize] == UNNAMED);
            while let Some(point) = next {
                self.name(point as usize, blocks);
                let least = (0..self.reached.len()).min_by_key(|&at| self.colours[self.reached[at] as usize]);
                next = least.map(|at| self.reached.swap_remove(at));
            }
        }
    }

    /// Gives a point the next name of its block, and tells its neighbours.
    fn name(&mut self, point: usize, blocks: &Blocks) {
        let unused = &mut self.unused[blocks.first[point] as usize];
        let name = std::mem::replace(unused, blocks.next[*unused as usize]);
        self.names[point] = name;
        let mut link = self.last_link[point];
        while let Some(&(edge, before)) = self.links.get(link as usize) {
            let (hash, points) = &self.edges[edge as usize];
            for (&other, role) in points.iter().zip(1u64..).filter(|it| self.names[*it.0 as usize] == UNNAMED) {
                let colour = &mut self.colours[other as usize];
                *colour = colour.wrapping_add(mix(hash.wrapping_add(role), name.into()));
                if !self.reached.contains(&other) {
                    self.reached.push(other);
                }
            }
            link = before;
        }
    }
}
