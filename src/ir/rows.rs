//! A table that numbers rows of machine words: packed states, and letters as bits.

use std::hint::select_unpredictable;

/// This many rows are looked up together.
const BLOCK: usize = 64;
/// Below this length an index is kept nearly empty, so that a probe seldom takes a second step.
const SMALL_INDEX: usize = 1 << 18;

#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product >> 64) as u64 ^ product as u64
}

#[inline]
pub(super) fn hash_words(words: &[u64]) -> u64 {
    words.iter().fold(0x2545_f491_4f6c_dd1d, |hash, &word| mix(hash, word))
}

/// Rows are a word or two long, where a call to `memcmp` costs more than the comparison.
#[inline]
pub(super) fn same_words(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).all(|(a, b)| a == b)
}

/// Likewise for `memcpy`.
#[inline(always)]
pub(super) fn push_words(words: &mut Vec<u64>, row: &[u64]) {
    row.iter().for_each(|&word| words.push(word));
}

/// The positions of the set bits, in increasing order.
pub fn bits(words: &[u64]) -> impl Iterator<Item = u32> + '_ {
    words.iter().zip(0u32..).flat_map(|(&word, index)| {
        let remaining = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        remaining.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros())
    })
}

#[inline]
pub fn has_bit(words: &[u64], position: u32) -> bool {
    words[position as usize / 64] >> (position % 64) & 1 == 1
}

/// The inverse of [`bits`], in this many words.
pub fn as_bits(positions: &[u32], words: usize) -> Vec<u64> {
    let mut row = vec![0; words];
    positions.iter().for_each(|&position| row[position as usize / 64] |= 1 << (position % 64));
    row
}

/// A place in the index: the high half of a row's hash, and its number.
#[derive(Clone, Copy)]
struct Entry {
    tag: u32,
    id: u32,
}

const VACANT: Entry = Entry { tag: 0, id: Rows::ABSENT };
const FARTHER: u32 = Rows::ABSENT - 1;

/// No two short rows have the same.
#[inline(always)]
fn short_tag(word: u64) -> u32 {
    let stirred = (word as u32).wrapping_mul(0x9e37_79b9);
    (stirred ^ stirred >> 15).wrapping_mul(0x7f4a_7c15)
}

#[inline(always)]
fn tag_of(row: &[u64]) -> u32 {
    match *row {
        [word] if is_short(row) => short_tag(word),
        [word] => (hash_words(&[word]) >> 32) as u32,
        _ => (hash_words(row) >> 32) as u32,
    }
}

#[inline(always)]
fn is_short(row: &[u64]) -> bool {
    matches!(row, [word] if word >> 32 == 0)
}

/// The index is probed linearly. A library's table would not let [`Rows::find_all`] overlap the waits for memory.
#[derive(Clone)]
pub struct Rows {
    width: usize,
    count: usize,
    words: Vec<u64>,
    /// Its length is a power of two, and at least a quarter of it is vacant.
    index: Vec<Entry>,
    are_all_short: bool,
}

impl Rows {
    pub const ABSENT: u32 = u32::MAX;

    pub fn new(width: usize) -> Rows {
        assert!(width > 0, "a row has at least one word");
        Rows { width, count: 0, words: Vec::new(), index: vec![VACANT; 8], are_all_short: true }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.index[..])
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u64] {
        &self.words[id as usize * self.width..][..self.width]
    }

    /// It grows with the tag, so that the index is enlarged in one sweep.
    #[inline(always)]
    fn home(&self, tag: u32) -> usize {
        ((u64::from(tag) * self.index.len() as u64) >> 32) as usize
    }

    /// The first place from the tag's home on that is vacant, or has the tag and a number that `accepts` takes.
    #[inline(always)]
    fn probe(&self, tag: u32, accepts: impl Fn(u32) -> bool) -> usize {
        let mut place = self.home(tag);
        loop {
            let entry = self.index[place];
            if entry.id == Rows::ABSENT || entry.tag == tag && accepts(entry.id) {
                return place;
            }
            place = (place + 1) & (self.index.len() - 1);
        }
    }

    /// For a number that was found by the row's tag.
    #[inline(always)]
    fn holds(&self, id: u32, row: &[u64]) -> bool {
        match *row {
            _ if self.are_all_short && is_short(row) => true,
            [word] => self.words[id as usize] == word,
            _ => same_words(self.get(id), row),
        }
    }

    #[inline]
    pub fn find(&self, row: &[u64]) -> Option<u32> {
        Some(self.index[self.probe(tag_of(row), |id| self.holds(id, row))].id).filter(|&id| id != Rows::ABSENT)
    }

    /// The number at which a probe for the tag ends, if it ends within two places, or else [`FARTHER`].
    #[inline(always)]
    fn probe_near_home(&self, tag: u32) -> u32 {
        let number_or = |place: usize, otherwise| {
            let entry = self.index[place & (self.index.len() - 1)];
            select_unpredictable((entry.tag == tag) | (entry.id == Rows::ABSENT), entry.id, otherwise)
        };
        number_or(self.home(tag), number_or(self.home(tag) + 1, FARTHER))
    }

    /// Appends the number of each row, or [`Rows::ABSENT`]. The first pass over a block takes no branch that depends on
    /// memory, so its waits overlap.
    pub fn find_all(&self, rows: &[u64], ids: &mut Vec<u32>) {
        if self.width == 1 {
            self.find_all_of_width(1, rows, ids)
        } else {
            self.find_all_of_width(self.width, rows, ids)
        }
    }

    #[inline(always)]
    fn find_all_of_width(&self, width: usize, rows: &[u64], ids: &mut Vec<u32>) {
        for block in rows.chunks(BLOCK * width) {
            let first = ids.len();
            let are_short = width == 1 && is_short(&[block.iter().fold(0, |all, word| all | word)]);
            if are_short {
                ids.extend(block.iter().map(|&word| self.probe_near_home(short_tag(word))));
            } else {
                ids.extend(block.chunks_exact(width).map(|row| self.probe_near_home(tag_of(row))));
            }
            let are_tags_enough = are_short && self.are_all_short;
            for (id, row) in ids[first..].iter_mut().zip(block.chunks_exact(width)) {
                if *id == FARTHER || !are_tags_enough && *id != Rows::ABSENT && !self.holds(*id, row) {
                    *id = self.find(row).unwrap_or(Rows::ABSENT);
                }
            }
        }
    }

    /// The row's number, which is the next one if the row is new.
    #[inline]
    pub fn intern(&mut self, row: &[u64]) -> u32 {
        let tag = tag_of(row);
        let place = self.probe(tag, |id| self.holds(id, row));
        if self.index[place].id != Rows::ABSENT {
            return self.index[place].id;
        }
        let id = self.count as u32;
        self.index[place] = Entry { tag, id };
        push_words(&mut self.words, row);
        self.are_all_short &= is_short(row);
        self.count += 1;
        if self.count * 4 > self.index.len() * if self.index.len() < SMALL_INDEX { 1 } else { 3 } {
            self.enlarge_index();
        }
        id
    }

    #[cold]
    fn enlarge_index(&mut self) {
        let larger = vec![VACANT; self.index.len() * 2];
        for entry in std::mem::replace(&mut self.index, larger).into_iter().filter(|entry| entry.id != Rows::ABSENT) {
            let place = self.probe(entry.tag, |_| false);
            self.index[place] = entry;
        }
    }

    /// Takes the next number for a row that no search finds.
    pub(super) fn reserve_number(&mut self) {
        self.words.resize(self.words.len() + self.width, 0);
        self.count += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Rows;

    /// There are enough rows for some to share a tag.
    #[test]
    fn rows_are_numbered_as_a_map_would() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, values) in [(1, 1 << 19), (1, 1 << 10), (1, 1 << 11), (2, 1 << 9)] {
            let mut random_rows = || (0..width * 150_000).map(|_| rng.u64(..values).pow(3)).collect::<Vec<u64>>();
            let (added, sought) = (random_rows(), random_rows());
            let (mut rows, mut plain) = (Rows::new(width), BTreeMap::new());
            for row in added.chunks(width) {
                let next = plain.len() as u32;
                assert_eq!(rows.intern(row), *plain.entry(row).or_insert(next));
            }
            let mut ids = Vec::new();
            rows.find_all(&sought, &mut ids);
            assert!(sought.chunks(width).map(|row| plain.get(row).map_or(Rows::ABSENT, |&id| id)).eq(ids));
        }
    }
}
