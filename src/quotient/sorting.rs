//! The canonical form of states in which no cell relates two points that can move.
//!
//! All that a state says of such a point fits in a key: the bits of its own cells, which are its row, and one bit for
//! each cell that may point to it. Sorting the keys is then exact. A next state differs from its sorted parent in few
//! bits, so only those are read, and few neighbours then change places.

use std::ops::Range;

use super::cells::Cells;
use crate::ir::bits;
use crate::lower::Field;

const FIXED: u32 = u32::MAX;

/// Bits of one word that change places with those of another word, or the same, a fixed rotation away.
struct Exchange {
    words: [usize; 2],
    /// In the first word.
    mask: u64,
    rotation: u32,
}

/// What exchanges two rows, given where their bits lie in a state.
fn exchanges(first: &[u32], second: &[u32]) -> Vec<Exchange> {
    let mut exchanges = Vec::<Exchange>::new();
    for (&a, &b) in first.iter().zip(second) {
        let (words, rotation) = ([a as usize / 64, b as usize / 64], b.wrapping_sub(a) % 64);
        match exchanges.iter_mut().find(|known| known.words == words && known.rotation == rotation) {
            Some(known) => known.mask |= 1 << (a % 64),
            None => exchanges.push(Exchange { words, mask: 1 << (a % 64), rotation }),
        }
    }
    exchanges
}

pub struct Sorting {
    /// The points that can move, block by block. A position here is a place.
    points: Vec<u32>,
    extents: Vec<Range<usize>>,
    /// For each point, its place or [`FIXED`].
    places: Vec<u32>,
    /// For each place, what exchanges its row with the one before it in its block.
    exchanges: Vec<Vec<Exchange>>,
    /// For each bit of a state, its place and its bit in that row, or [`FIXED`] and the number of its pointer.
    owners: Vec<(u32, u32)>,
    /// The bits of a state that have an owner.
    owned: Vec<u64>,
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
            exchanges: Vec::new(),
            owners: vec![(FIXED, 0); cells.words() * 64],
            owned: vec![0; cells.words()],
            pointers: Vec::new(),
            points,
        };
        sorting.points.iter().zip(0..).for_each(|(&point, place)| sorting.places[point as usize] = place);
        for block in blocks {
            let first = sorting.places[block[0]] as usize;
            sorting.extents.push(first..first + block.len());
        }
        let (sorts, mut rows) = (&cells.sorts, vec![Vec::new(); sorting.points.len()]);
        let moves = |first: &u32| blocks.iter().any(|block| sorts.sort_of(block[0]) == sorts.sort_of(*first as usize));
        for cell in cells.all() {
            let field = cells.fields[cell.slot];
            let places = cell.element.axes.iter().map(|&(_, point)| sorting.places[point as usize]);
            match (&places.filter(|&place| place != FIXED).collect::<Vec<_>>()[..], cell.holds.filter(moves)) {
                ([], None) => {}
                ([], Some(first)) => sorting.add_pointer(field, first),
                (&[place], None) => sorting.add_to_row(place, field, &mut rows[place as usize]),
                _ => return None,
            }
        }
        if rows.iter().any(|row| row.len() + sorting.pointers.len() > 64) {
            return None;
        }
        for extent in &sorting.extents {
            sorting.exchanges.push(Vec::new());
            sorting.exchanges.extend(rows[extent.clone()].windows(2).map(|pair| exchanges(&pair[0], &pair[1])));
        }
        Some(sorting)
    }

    fn add_pointer(&mut self, field: Field, first: u32) {
        self.owned[field.word as usize] |= field.mask;
        for bit in bits(&[field.mask]) {
            self.owners[(field.word * 64 + bit) as usize] = (FIXED, self.pointers.len() as u32);
        }
        self.pointers.push((field, first));
    }

    /// Turns over a pointer's bit in the key of its point.
    #[inline]
    fn point(&self, number: usize, state: &[u64], keys: &mut [u64]) {
        let (field, first) = self.pointers[number];
        let place = usize::try_from(field.get(state)).map_or(FIXED, |point| self.places[first as usize + point]);
        if let Some(key) = keys.get_mut(place as usize) {
            *key ^= 1 << (63 - number);
        }
    }

    fn add_to_row(&mut self, place: u32, field: Field, row: &mut Vec<u32>) {
        self.owned[field.word as usize] |= field.mask;
        for bit in bits(&[field.mask]).map(|bit| field.word * 64 + bit) {
            self.owners[bit as usize] = (place, row.len() as u32);
            row.push(bit);
        }
    }
}

/// Scratch space for one thread.
pub struct Sorter<'s> {
    sorting: &'s Sorting,
    /// The state that [`Sorter::find_twins`] saw last, and its keys.
    parent: Vec<u64>,
    parent_keys: Vec<u64>,
    keys: Vec<u64>,
    /// For each place, the point that has come there.
    sources: Vec<u32>,
}

impl<'s> Sorter<'s> {
    pub fn new(sorting: &'s Sorting) -> Sorter<'s> {
        let (parent, mut keys) = (vec![0; sorting.owned.len()], vec![0; sorting.points.len()]);
        (0..sorting.pointers.len()).for_each(|number| sorting.point(number, &parent, &mut keys));
        Sorter { sorting, parent, parent_keys: keys.clone(), keys, sources: sorting.points.clone() }
    }

    #[inline(always)]
    fn read_keys(&mut self, state: &[u64]) {
        let sorting = self.sorting;
        self.keys.copy_from_slice(&self.parent_keys);
        for (word, owned) in sorting.owned.iter().enumerate() {
            let mut changed = (self.parent[word] ^ state[word]) & owned;
            while changed != 0 {
                match sorting.owners[word * 64 + changed.trailing_zeros() as usize] {
                    (FIXED, number) => {
                        sorting.point(number as usize, &self.parent, &mut self.keys);
                        sorting.point(number as usize, state, &mut self.keys);
                        changed &= !sorting.pointers[number as usize].0.mask;
                    }
                    (place, bit) => {
                        self.keys[place as usize] ^= 1 << bit;
                        changed &= changed - 1;
                    }
                }
            }
        }
    }

    /// Makes a state canonical, and says where each point of the blocks went.
    #[inline]
    pub fn sort(&mut self, state: &mut [u64], renaming: &mut [u32]) {
        let sorting = self.sorting;
        self.read_keys(state);
        let (keys, sources) = (&mut self.keys[..], &mut self.sources[..]);
        sources.copy_from_slice(&sorting.points);
        // The bits of the keys that have changed places.
        let mut moved = 0u64;
        for extent in &sorting.extents {
            let (keys, sources) = (&mut keys[extent.clone()], &mut sources[extent.clone()]);
            let (exchanges, mut greatest) = (&sorting.exchanges[extent.clone()], 0);
            for mut place in 0..keys.len() {
                let (key, source) = (keys[place], sources[place]);
                if key >= greatest {
                    greatest = key;
                    continue;
                }
                while place > 0 && keys[place - 1] > key {
                    moved |= keys[place - 1] | key;
                    (keys[place], sources[place]) = (keys[place - 1], sources[place - 1]);
                    for &Exchange { words: [first, second], mask, rotation } in &exchanges[place] {
                        let different = (state[first] ^ state[second].rotate_right(rotation)) & mask;
                        state[first] ^= different;
                        state[second] ^= different.rotate_left(rotation);
                    }
                    place -= 1;
                }
                (keys[place], sources[place]) = (key, source);
            }
        }
        sources.iter().zip(&sorting.points).for_each(|(&source, &point)| renaming[source as usize] = point);
        while let Some((field, first)) = sorting.pointers.get(moved.leading_zeros() as usize) {
            let point = *first as usize + field.get(state) as usize;
            field.set(state, (renaming[point] - first).into());
            moved ^= 1 << (63 - moved.leading_zeros());
        }
    }

    /// Sets the twin of each point that has the same key as the one before it in its block. States like this one are
    /// then quickest to sort.
    pub fn find_twins(&mut self, state: &[u64], twins: &mut [u32]) {
        let Sorting { extents, points, owned, .. } = self.sorting;
        self.read_keys(state);
        self.parent_keys.copy_from_slice(&self.keys);
        self.parent.copy_from_slice(&state[..owned.len()]);
        for place in extents.iter().flat_map(|extent| extent.start + 1..extent.end) {
            if self.keys[place] == self.keys[place - 1] {
                twins[points[place] as usize] = points[place - 1];
            }
        }
    }
}
