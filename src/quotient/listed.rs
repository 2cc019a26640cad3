//! The part of a group whose elements are tried one by one, such as the rotations of a ring.

use super::cells::{Cell, Cells};
use crate::group::{Group, Permutation};

/// Tables of more words than this would not stay in the cache.
const MAX_TABLE_WORDS: usize = 1 << 16;
/// Neighbouring cells share a table if they lie within this many bits.
const BITS_OF_TABLE: u32 = 8;

pub struct Listed {
    /// The identity comes first.
    pub elements: Vec<Permutation>,
    inverses: Vec<Permutation>,
    /// The cells that the elements change and nothing else does. Most elements drop out on these.
    deciding: Vec<usize>,
    pub tables: Option<Tables>,
}

/// Some neighbouring cells, as bits of a state.
struct Piece {
    word: usize,
    shift: u32,
    mask: u64,
    /// The row for the value 0.
    first_row: usize,
}

/// For small states: what each value of each piece becomes under every element. An image is the union of its pieces'.
pub struct Tables {
    pieces: Vec<Piece>,
    /// Each row has the first word of the image under every element, then the second, and so on.
    rows: Vec<u64>,
    /// The bits that lie in some piece, and those of the deciding cells.
    changed: Vec<u64>,
    deciding: Vec<u64>,
}

fn bits_of<'c>(cells: &Cells, chosen: impl Iterator<Item = &'c Cell>) -> Vec<u64> {
    let mut bits = vec![0; cells.words()];
    chosen.map(|cell| cells.fields[cell.slot]).for_each(|field| bits[field.word as usize] |= field.mask);
    bits
}

impl Tables {
    fn new(cells: &Cells, changed: &[&Cell], deciding: &[usize], elements: &[Permutation]) -> Option<Tables> {
        let (mut pieces, mut members) = (Vec::<Piece>::new(), Vec::<Vec<&Cell>>::new());
        for &cell in changed {
            let field = cells.fields[cell.slot];
            let fits =
                |piece: &Piece| piece.word == field.word as usize && field.mask >> piece.shift < 1 << BITS_OF_TABLE;
            if !pieces.last().is_some_and(fits) {
                pieces.push(Piece { word: field.word as usize, shift: field.shift, mask: 0, first_row: 0 });
                members.push(Vec::new());
            }
            pieces.last_mut()?.mask |= field.mask;
            members.last_mut()?.push(cell);
        }
        let (width, mut rows) = (cells.words() * elements.len(), Vec::new());
        let values = |piece: &Piece| (piece.mask >> piece.shift) as usize + 1;
        if pieces.iter().map(values).fold(0, usize::saturating_add).saturating_mul(width) > MAX_TABLE_WORDS {
            return None;
        }
        let mut state = vec![0; cells.words()];
        for (piece, members) in pieces.iter_mut().zip(members) {
            piece.first_row = rows.len() / width;
            rows.resize(rows.len() + values(piece) * width, 0);
            for (value, row) in rows[piece.first_row * width..].chunks_mut(width).enumerate() {
                state[piece.word] = (value as u64) << piece.shift;
                let values = members.iter().map(|cell| (cell, cells.fields[cell.slot].get(&state)));
                for (cell, value) in values.filter(|&(cell, value)| cells.can_hold(cell, value)) {
                    for (position, element) in elements.iter().enumerate() {
                        let (word, bits) = cells.image(cell, value, element.images());
                        row[word * elements.len() + position] |= bits;
                    }
                }
            }
        }
        let deciding = bits_of(cells, deciding.iter().map(|&position| &cells.all()[position]));
        Some(Tables { pieces, rows, changed: bits_of(cells, changed.iter().copied()), deciding })
    }
}

impl Listed {
    /// `is_free` tells the points that are renamed by other means.
    pub fn new(cells: &Cells, group: &Group, is_free: &[bool]) -> Listed {
        let moves = |point| group.generators().iter().any(|generator| generator.apply(point) != point);
        let is_changed = cells.affected_by(&(0..group.degree()).map(moves).collect::<Vec<_>>());
        let is_free = cells.affected_by(is_free);
        let changed = (0..is_changed.len()).filter(|&position| is_changed[position]);
        let deciding: Vec<usize> = changed.clone().filter(|&position| !is_free[position]).collect();
        let changed: Vec<&Cell> = changed.map(|position| &cells.all()[position]).collect();
        let elements: Vec<Permutation> = group.elements().collect();
        Listed {
            tables: Tables::new(cells, &changed, &deciding, &elements),
            inverses: elements.iter().map(Permutation::inverse).collect(),
            deciding,
            elements,
        }
    }
}

/// Keeps the candidates of least value.
#[inline]
fn keep_least<Value: Ord + Copy>(candidates: &mut Vec<usize>, value: impl Fn(usize) -> Value) {
    let (mut least, mut kept) = (value(candidates[0]), 1);
    for position in 1..candidates.len() {
        let (candidate, value) = (candidates[position], value(candidates[position]));
        if value < least {
            (least, kept) = (value, 0);
        }
        if value <= least {
            candidates[kept] = candidate;
            kept += 1;
        }
    }
    candidates.truncate(kept);
}

/// Scratch space for one thread.
pub struct Images<'l> {
    listed: &'l Listed,
    cells: &'l Cells,
    /// As a row of the tables.
    row: Vec<u64>,
    /// A state for which the identity was the only candidate, or empty.
    settled: Vec<u64>,
    values: Vec<i64>,
}

impl<'l> Images<'l> {
    pub fn new(listed: &'l Listed, cells: &'l Cells) -> Images<'l> {
        let width = listed.tables.as_ref().map_or(0, |_| cells.words() * listed.elements.len());
        Images { listed, cells, row: vec![0; width], settled: Vec::new(), values: vec![0; cells.fields.len()] }
    }

    /// The elements that give the deciding cells their least values.
    #[inline]
    pub fn find_candidates(&mut self, state: &[u64], candidates: &mut Vec<usize>) {
        let (Listed { elements, inverses, deciding, tables }, cells) = (self.listed, self.cells);
        candidates.clear();
        let is_settled = |tables: &Tables| {
            (0..tables.deciding.len()).all(|word| (state[word] ^ self.settled[word]) & tables.deciding[word] == 0)
        };
        if !self.settled.is_empty() && tables.as_ref().is_some_and(is_settled) {
            return candidates.push(0);
        }
        candidates.extend(0..elements.len());
        let Some(tables) = tables else {
            for cell in deciding.iter().map(|&position| &cells.all()[position]) {
                keep_least(candidates, |candidate| {
                    let source = cell.element.under(|point| inverses[candidate].images()[point as usize]);
                    let value = cells.fields[source].get(state);
                    cell.value_under(value, |point| elements[candidate].images()[point as usize])
                });
                if candidates.len() == 1 {
                    break;
                }
            }
            return;
        };
        let width = self.row.len();
        self.row.fill(0);
        for piece in &tables.pieces {
            let row = piece.first_row + ((state[piece.word] & piece.mask) >> piece.shift) as usize;
            self.row.iter_mut().zip(&tables.rows[row * width..]).for_each(|(image, bits)| *image |= bits);
        }
        for (word, &deciding) in tables.deciding.iter().enumerate().filter(|word| *word.1 != 0) {
            let images = &self.row[word * elements.len()..];
            keep_least(candidates, |candidate| images[candidate] & deciding);
        }
        if candidates[..] == [0] {
            self.settled.clear();
            self.settled.extend_from_slice(state);
        }
    }

    /// Renames the state that [`Images::find_candidates`] saw last.
    #[inline]
    pub fn rename(&mut self, state: &mut [u64], element: usize) {
        let Listed { elements, tables, .. } = self.listed;
        match tables {
            Some(tables) => {
                for (word, changed) in tables.changed.iter().enumerate() {
                    state[word] = state[word] & !changed | self.row[word * elements.len() + element];
                }
            }
            None => {
                self.cells.unpack(state, &mut self.values);
                self.cells.rename(&self.values, elements[element].images(), state);
            }
        }
    }
}
