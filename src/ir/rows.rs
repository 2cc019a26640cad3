//! A table that numbers rows of machine words: packed states, and letters as bits.

use hashbrown::HashTable;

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

#[derive(Clone)]
pub struct Rows {
    width: usize,
    words: Vec<u64>,
    index: HashTable<u32>,
}

impl Rows {
    pub fn new(width: usize) -> Rows {
        assert!(width > 0, "a row has at least one word");
        Rows { width, words: Vec::new(), index: HashTable::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn bytes(&self) -> usize {
        self.words.len() * 8 + self.index.capacity() * 5
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u64] {
        &self.words[id as usize * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn find(&self, row: &[u64]) -> Option<u32> {
        match *row {
            [word] => self.index.find(hash_words(&[word]), |&id| self.words[id as usize] == word).copied(),
            _ => self.index.find(hash_words(row), |&id| same_words(self.get(id), row)).copied(),
        }
    }

    /// The row's number, which is the next one if the row is new.
    #[inline]
    pub fn intern(&mut self, row: &[u64]) -> u32 {
        self.find(row).unwrap_or_else(|| {
            let id = self.len() as u32;
            self.words.extend_from_slice(row);
            let (words, width) = (&self.words, self.width);
            self.index.insert_unique(hash_words(row), id, |&id| hash_words(&words[id as usize * width..][..width]));
            id
        })
    }

    /// Takes the next number for a row that no search finds.
    pub(super) fn reserve_number(&mut self) {
        self.words.resize(self.words.len() + self.width, 0);
    }
}
