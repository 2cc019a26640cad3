//! The canonical form of states in which no cell relates two points that can move.
//!
//! All that a state says of such a point fits in a key: the bits of its own cells, which are its row, and one bit for
//! each cell that may point to it. Sorting the keys is then exact. States that are met one after another differ in few
//! bits, so the rows are kept from one to the next, and only the bits that differ are read and written.

use std::ops::Range;

use super::cells::Cells;
use crate::ir::bits;
use crate::lower::Field;

const FIXED: u32 = u32::MAX;

pub struct Sorting {
    /// The points that can move, block by block. A position here is a place.
    points: Vec<u32>,
    extents: Vec<Range<usize>>,
    /// For each point, its place or [`FIXED`].
    places: Vec<u32>,
    /// For each place, where each bit of its row lies in a state.
    row_bits: Vec<Vec<u32>>,
    /// For each bit of a state, its place and its bit in that row.
    owners: Vec<(u32, u32)>,
    /// The bits of a state that lie in some row.
    in_rows: Vec<u64>,
    /// The cells that may hold a point that can move, each with the first point of its sort.
    pointers: Vec<(Field, u32)>,
}

impl Sorting {
    /// `None` if some cell relates two points of the blocks, or a key needs more than a word.
    pub fn new(cells: &Cells, blocks: &[Vec<usize>]) -> Option<Sorting> {
        let points: Vec<u32> = blocks.iter().flatten().map(|&point| point as u32).collect();
        let mut sorting = Sorting {
            extents: Vec::new(),
            places: vec![FIXED; cells.sorts.points()],
            row_bits: vec![Vec::new(); points.len()],
            owners: vec![(FIXED, 0); cells.words() * 64],
            in_rows: vec![0; cells.words()],
            pointers: Vec::new(),
            points,
        };
        sorting.points.iter().zip(0..).for_each(|(&point, place)| sorting.places[point as usize] = place);
        for block in blocks {
            let first = sorting.places[block[0]] as usize;
            sorting.extents.push(first..first + block.len());
        }
        let sorts = &cells.sorts;
        let moves = |first: &u32| blocks.iter().any(|block| sorts.sort_of(block[0]) == sorts.sort_of(*first as usize));
        for cell in cells.all() {
            let field = cells.fields[cell.slot];
            let places = cell.element.axes.iter().map(|&(_, point)| sorting.places[point as usize]);
            match (&places.filter(|&place| place != FIXED).collect::<Vec<_>>()[..], cell.holds.filter(moves)) {
                ([], None) => {}
                ([], Some(first)) => sorting.pointers.push((field, first)),
                (&[place], None) => sorting.add_to_row(place, field),
                _ => return None,
            }
        }
        let widest = sorting.row_bits.iter().map(Vec::len).max().unwrap_or(0);
        (widest + sorting.pointers.len() <= 64).then_some(sorting)
    }

    fn add_to_row(&mut self, place: u32, field: Field) {
        self.in_rows[field.word as usize] |= field.mask;
        let row = &mut self.row_bits[place as usize];
        for bit in bits(&[field.mask]).map(|bit| field.word * 64 + bit) {
            self.owners[bit as usize] = (place, row.len() as u32);
            row.push(bit);
        }
    }

    /// The place of the point that a pointer holds, if that can move.
    #[inline]
    fn target(&self, (field, first): &(Field, u32), state: &[u64]) -> Option<usize> {
        let place = self.places[*first as usize + usize::try_from(field.get(state)).ok()?];
        (place != FIXED).then_some(place as usize)
    }
}

/// Scratch space for one thread.
pub struct Sorter<'s> {
    sorting: &'s Sorting,
    /// The state that was read last, and its rows.
    last: Vec<u64>,
    rows: Vec<u64>,
    /// For each place, a key and the place that it came from.
    keys: Vec<(u64, u32)>,
}

impl<'s> Sorter<'s> {
    pub fn new(sorting: &'s Sorting) -> Sorter<'s> {
        let places = sorting.points.len();
        Sorter { sorting, last: vec![0; sorting.in_rows.len()], rows: vec![0; places], keys: vec![(0, 0); places] }
    }

    #[inline]
    fn read_keys(&mut self, state: &[u64]) {
        let sorting = self.sorting;
        for (word, (last, in_rows)) in self.last.iter_mut().zip(&sorting.in_rows).enumerate() {
            let mut changed = (std::mem::replace(last, state[word]) ^ state[word]) & in_rows;
            while changed != 0 {
                let (place, bit) = sorting.owners[word * 64 + changed.trailing_zeros() as usize];
                self.rows[place as usize] ^= 1 << bit;
                changed &= changed - 1;
            }
        }
        self.keys.iter_mut().zip(&self.rows).zip(0..).for_each(|((key, &row), place)| *key = (row, place));
        for (number, pointer) in sorting.pointers.iter().enumerate() {
            if let Some(place) = sorting.target(pointer, state) {
                self.keys[place].0 |= 1 << (63 - number);
            }
        }
    }

    /// Makes a state canonical, and says where each point of the blocks went.
    #[inline]
    pub fn sort(&mut self, state: &mut [u64], renaming: &mut [u32]) {
        let sorting = self.sorting;
        self.read_keys(state);
        sorting.extents.iter().for_each(|extent| self.keys[extent.clone()].sort_by_key(|key| key.0));
        for (place, &(key, source)) in self.keys.iter().enumerate() {
            let point = sorting.points[place];
            renaming[sorting.points[source as usize] as usize] = point;
            if source as usize == place {
                continue;
            }
            let row = self.rows[source as usize];
            let (mut changed, mut pointers) = (row ^ self.rows[place], key ^ row);
            while changed != 0 {
                let bit = sorting.row_bits[place][changed.trailing_zeros() as usize];
                state[bit as usize / 64] ^= 1 << (bit % 64);
                changed &= changed - 1;
            }
            while pointers != 0 {
                let (field, first) = sorting.pointers[63 - pointers.trailing_zeros() as usize];
                field.set(state, (point - first).into());
                pointers &= pointers - 1;
            }
        }
    }

    /// Sets the twin of each point that has the same key as the one before it in its block.
    pub fn find_twins(&mut self, state: &[u64], twins: &mut [u32]) {
        let Sorting { extents, points, .. } = self.sorting;
        self.read_keys(state);
        for place in extents.iter().flat_map(|extent| extent.start + 1..extent.end) {
            if self.keys[place].0 == self.keys[place - 1].0 {
                twins[points[place] as usize] = points[place - 1];
            }
        }
    }
}
