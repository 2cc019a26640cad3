//! Rudell's sifting: each block of variables in turn moves to where the diagrams are smallest.

use super::Variable;
use super::store::{References, Store};
use crate::budget::Budget;
use crate::limits::Limit;

/// A block goes no further once the diagrams have grown by this share of their least size.
const GROWTH_DIVISOR: usize = 8;
/// The work of exchanging two empty levels.
const SWAP_WORK: u64 = 8;
/// And of each node in them.
const NODE_WORK: u64 = 2;

/// Its first variable and its length.
type Block = (Variable, u32);

pub struct Sifter<'a> {
    store: &'a mut Store,
    budget: &'a mut Budget,
    /// From the top.
    blocks: Vec<Block>,
    max_nodes: usize,
    /// The limit that it has met. It then only takes the moving block back to its best place.
    outcome: Result<(), Limit>,
    pub references: References,
    pub work: u64,
}

impl<'a> Sifter<'a> {
    pub fn new(
        store: &'a mut Store,
        references: References,
        blocks: &[Block],
        max_nodes: usize,
        budget: &'a mut Budget,
    ) -> Sifter<'a> {
        let mut blocks = blocks.to_vec();
        blocks.sort_by_key(|&(first, _)| store.level_of_variable(first));
        Sifter { store, budget, blocks, max_nodes, outcome: Ok(()), references, work: 0 }
    }

    fn block_width(&self, (first, length): Block) -> usize {
        (first..first + length).map(|variable| self.store.width(self.store.level_of_variable(variable))).sum()
    }

    /// Exchanges a block with the one below it.
    fn exchange(&mut self, upper: usize) {
        let ((first, upper_length), (_, lower_length)) = (self.blocks[upper], self.blocks[upper + 1]);
        let (top, mut work) = (self.store.level_of_variable(first), 0);
        for rising in 0..lower_length {
            for level in (top + rising..top + rising + upper_length).rev() {
                work += NODE_WORK * (self.store.width(level) + self.store.width(level + 1)) as u64 + SWAP_WORK;
                self.store.swap_levels(level, &mut self.references);
            }
        }
        self.blocks.swap(upper, upper + 1);
        self.work += work;
        if let Err(limit) = self.budget.spend(work) {
            self.outcome = Err(limit);
        }
    }

    fn step_towards(&mut self, place: usize, goal: usize) -> usize {
        let next = if goal < place { place - 1 } else { place + 1 };
        self.exchange(place.min(next));
        next
    }

    /// Whether a block may try another place. An exchange can triple its levels.
    fn may_go_on(&self, place: usize, least: usize) -> bool {
        let nodes = self.store.len();
        nodes <= least + least / GROWTH_DIVISOR && nodes + 2 * self.block_width(self.blocks[place]) <= self.max_nodes
    }

    fn sift_block(&mut self, start: usize) {
        let (mut place, mut best, mut least) = (start, start, self.store.len());
        let last = self.blocks.len() - 1;
        for end in if start < last - start { [0, last] } else { [last, 0] } {
            while place != start && self.outcome.is_ok() {
                place = self.step_towards(place, start);
            }
            while place != end && self.outcome.is_ok() && self.may_go_on(place, least) {
                place = self.step_towards(place, end);
                if self.store.len() < least {
                    (best, least) = (place, self.store.len());
                }
            }
        }
        // Only work comes back: after any other limit nobody waits for a better order.
        while place != best && matches!(self.outcome, Ok(()) | Err(Limit::Work(_))) {
            place = self.step_towards(place, best);
        }
    }

    /// Sifts the widest blocks first, and starts on no further one after `max_work`.
    pub fn sift(&mut self, max_work: u64) -> Result<(), Limit> {
        let mut blocks = self.blocks.clone();
        blocks.sort_by_cached_key(|&block| std::cmp::Reverse(self.block_width(block)));
        for block in blocks {
            if self.work > max_work || self.outcome.is_err() {
                break;
            }
            self.sift_block(self.blocks.iter().position(|&other| other == block).expect("blocks only move"));
        }
        self.outcome.clone()
    }
}
