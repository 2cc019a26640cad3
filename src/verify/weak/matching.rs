//! Guesses the renaming under which one state may meet another's condition. A guess is checked, never trusted.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::condition::Vocabulary;
use crate::model::NONE;

/// A state's control, in a form that no renaming changes, and its processes in some telling orders.
pub struct Profile {
    pub signature: u64,
    /// By control and then: by colour, data and id; by id alone.
    orders: [Box<[u32]>; 2],
    /// How many colours there were.
    pub colour_count: usize,
}

fn scramble(parts: impl std::hash::Hash) -> u64 {
    let hash = FxBuildHasher.hash_one(parts);
    (hash ^ hash >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31)
}

impl Profile {
    pub fn new(values: &[i64], vocabulary: &Vocabulary) -> Profile {
        let colours = &vocabulary.tables.colours;
        let (mut shared, mut control, mut data) = (0u64, vec![0u64; colours.len()], vec![0i64; colours.len()]);
        for (slot, &value) in vocabulary.slots.iter().zip(values) {
            if slot.is_data {
                slot.holders.iter().for_each(|it| data[it.0 as usize] = data[it.0 as usize].wrapping_add(value));
                continue;
            }
            let target = Some(value as usize).filter(|_| slot.is_pointer && value != NONE);
            let seen = target.map_or(value, |target| i64::from(slot.holders.iter().any(|it| it.0 as usize == target)));
            shared = shared.wrapping_add(scramble((slot.base, seen)));
            let involved = slot.holders.iter().map(|holder| holder.0 as usize).chain(target);
            for (role, process) in involved.enumerate() {
                control[process] = control[process].wrapping_add(scramble((slot.base, seen, role)));
            }
        }
        let mut by_id: Box<[u32]> = vocabulary.tables.processes().collect();
        by_id.sort_by_key(|&process| control[process as usize]);
        let mut by_kind = by_id.clone();
        by_kind.sort_by_key(|&process| (control[process as usize], colours[process as usize], data[process as usize]));
        let signature = control.iter().fold(shared, |sum, own| sum.wrapping_add(scramble(own)));
        Profile { signature, orders: [by_kind, by_id], colour_count: vocabulary.tables.colour_count }
    }

    /// Renamings that take this state's processes to the like ones of `other`.
    pub fn renamings(&self, other: &Profile) -> impl Iterator<Item = Box<[u32]>> {
        let is_repeated = self.orders[0] == self.orders[1] && other.orders[0] == other.orders[1];
        self.orders.iter().zip(&other.orders).take(if is_repeated { 1 } else { 2 }).map(|(mine, theirs)| {
            let mut renaming = mine.clone();
            mine.iter().zip(theirs).for_each(|(&from, &to)| renaming[from as usize] = to);
            renaming
        })
    }
}
