//! The results of recent operations. A new one replaces whichever has its slot.

use oxidd_core::Edge;

const FIRST_SLOTS: usize = 1 << 10;

/// An operation's number and its operands.
pub type Key<E> = (u32, [E; 3]);

pub struct Memo<E> {
    /// Operation 0 marks a free slot.
    slots: Vec<(Key<E>, E)>,
    /// Since the table last grew or was cleared.
    insertions: usize,
    is_clear: bool,
    pub max_slots: usize,
}

impl<E> Default for Memo<E> {
    fn default() -> Memo<E> {
        Memo { slots: Vec::new(), insertions: 0, is_clear: true, max_slots: FIRST_SLOTS }
    }
}

impl<E: Edge<Tag = bool>> Memo<E> {
    pub const SLOT_BYTES: usize = size_of::<(Key<E>, E)>();

    #[inline]
    fn slot(&self, (operation, [a, b, c]): Key<E>) -> usize {
        let number = |edge: E| (edge.node_id() as u64) << 1 | u64::from(edge.tag());
        let first = (number(a) << 32 | number(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let second = (number(c) << 32 | u64::from(operation)).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
        let hash = (first ^ first >> 32 ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> 32) as usize & self.slots.len().wrapping_sub(1)
    }

    #[inline]
    pub fn get(&self, key: Key<E>) -> Option<E> {
        self.slots.get(self.slot(key)).filter(|slot| slot.0 == key).map(|slot| slot.1)
    }

    #[inline]
    pub fn insert(&mut self, key: Key<E>, result: E) {
        self.insertions += 1;
        if self.insertions > 2 * self.slots.len() && self.slots.len() < self.max_slots {
            self.grow(result);
        }
        let slot = self.slot(key);
        self.slots[slot] = (key, result);
        self.is_clear = false;
    }

    fn grow(&mut self, filler: E) {
        let larger = vec![((0, [filler; 3]), filler); (2 * self.slots.len()).max(FIRST_SLOTS)];
        for entry in std::mem::replace(&mut self.slots, larger).into_iter().filter(|entry| entry.0.0 != 0) {
            let slot = self.slot(entry.0);
            self.slots[slot] = entry;
        }
        self.insertions = 0;
    }

    pub fn clear(&mut self) {
        self.insertions = 0;
        if !std::mem::replace(&mut self.is_clear, true) {
            self.slots.iter_mut().for_each(|slot| slot.0.0 = 0);
        }
    }
}
