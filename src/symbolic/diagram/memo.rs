//! The results of recent operations. A new one replaces whichever has its slot.

use fixedbitset::FixedBitSet;

use super::store::{EDGE_BITS, Edge, YES};

const FIRST_SLOTS: usize = 1 << 8;

const AND_EXISTS: u32 = 1 << EDGE_BITS;
const SIMPLIFY: u32 = 2 << EDGE_BITS;
const SUBSTITUTE: u32 = 3 << EDGE_BITS;

/// Three operands, with the operation in the top bits of the first.
#[derive(Clone, Copy, PartialEq)]
pub struct Key(u32, u32, u32);

impl Key {
    #[inline]
    pub fn ite(test: Edge, then: Edge, otherwise: Edge) -> Key {
        Key(test.0, then.0, otherwise.0)
    }

    #[inline]
    pub fn and_exists(f: Edge, g: Edge, variables: Edge) -> Key {
        Key(AND_EXISTS | f.0, g.0, variables.0)
    }

    #[inline]
    pub fn simplify(f: Edge, care: Edge) -> Key {
        Key(SIMPLIFY | f.0, care.0, 0)
    }

    #[inline]
    pub fn substitute(f: Edge, substitution: u32) -> Key {
        Key(SUBSTITUTE | f.0, substitution, 0)
    }

    fn edges(self) -> [Edge; 3] {
        [Edge(self.0 % (1 << EDGE_BITS)), if self.0 >= SUBSTITUTE { YES } else { Edge(self.1) }, Edge(self.2)]
    }
}

/// It is true, and is never asked.
const FREE: (Key, Edge) = (Key(YES.0, YES.0, YES.0), YES);

pub struct Memo {
    slots: Vec<(Key, Edge)>,
    /// Until the table grows.
    insertions_left: usize,
    max_slots: usize,
}

impl Memo {
    pub const SLOT_BYTES: usize = size_of::<(Key, Edge)>();

    /// `max_slots` is a power of 2.
    pub fn new(max_slots: usize) -> Memo {
        Memo { slots: vec![FREE; FIRST_SLOTS.min(max_slots)], insertions_left: FIRST_SLOTS, max_slots }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[inline]
    fn slot(&self, Key(a, b, c): Key) -> usize {
        let first = (u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = (first ^ first >> 32 ^ u64::from(c)).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
        (hash >> 32) as usize & (self.slots.len() - 1)
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Edge> {
        let (known, result) = self.slots[self.slot(key)];
        (known == key).then_some(result)
    }

    #[inline]
    pub fn insert(&mut self, key: Key, result: Edge) {
        let slot = self.slot(key);
        self.slots[slot] = (key, result);
        self.insertions_left -= 1;
        if self.insertions_left == 0 {
            self.grow();
        }
    }

    /// Each entry is copied to the new half, and then leaves the half in which it does not belong.
    #[cold]
    fn grow(&mut self) {
        let old = self.slots.len();
        self.insertions_left = 2 * old;
        if old < self.max_slots {
            self.slots.extend_from_within(..);
            for low in 0..old {
                let other = old - (self.slot(self.slots[low].0) & old);
                self.slots[low + other] = FREE;
            }
        }
    }

    /// Forgets whatever mentions another node than these.
    pub fn keep_only(&mut self, nodes: &FixedBitSet) {
        for slot in &mut self.slots {
            if ![slot.1].iter().chain(&slot.0.edges()).all(|edge| nodes.contains(edge.node())) {
                *slot = FREE;
            }
        }
    }
}
