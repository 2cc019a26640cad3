//! Rudell's sifting: each block of variables in turn moves to where the diagrams are smallest.

use oxidd_core::{LevelView, Manager as _};

use super::store::{Manager, swap_levels};
use crate::budget::Budget;
use crate::limits::Limit;

/// A block goes no further once the diagrams have grown by this share of their least size.
const GROWTH_DIVISOR: usize = 8;
/// The work of exchanging two empty levels.
const SWAP_WORK: u64 = 8;
/// And of each node in them.
const NODE_WORK: u64 = 2;

struct Sifter<'a, 'id> {
    manager: &'a mut Manager<'id>,
    budget: &'a mut Budget,
    /// From the top, the first variable and the length of each block.
    blocks: Vec<(u32, u32)>,
    nodes: usize,
    max_nodes: usize,
    work: u64,
}

impl Sifter<'_, '_> {
    fn width(&self, level: u32) -> usize {
        self.manager.level(level).len()
    }

    fn block_width(&self, (first, length): (u32, u32)) -> usize {
        (first..first + length).map(|variable| self.width(self.manager.var_to_level(variable))).sum()
    }

    /// Exchanges a block with the one below it.
    fn exchange(&mut self, upper: usize) -> Result<(), Limit> {
        let ((first, upper_length), (_, lower_length)) = (self.blocks[upper], self.blocks[upper + 1]);
        let (top, mut work) = (self.manager.var_to_level(first), 0);
        for rising in 0..lower_length {
            for level in (top + rising..top + rising + upper_length).rev() {
                let before = self.width(level) + self.width(level + 1);
                // An exchange at most triples its levels, and OxiDD aborts if the store is full.
                if self.nodes + 2 * before > self.max_nodes {
                    return Err(Limit::Memory(self.budget.limits.max_memory));
                }
                swap_levels(self.manager, level);
                self.nodes = self.nodes + self.width(level) + self.width(level + 1) - before;
                work += NODE_WORK * before as u64 + SWAP_WORK;
            }
        }
        self.blocks.swap(upper, upper + 1);
        self.work += work;
        self.budget.spend(work)
    }

    fn step_towards(&mut self, place: usize, goal: usize) -> Result<usize, Limit> {
        let next = if goal < place { place - 1 } else { place + 1 };
        self.exchange(place.min(next))?;
        Ok(next)
    }

    fn sift_block(&mut self, start: usize) -> Result<(), Limit> {
        let (mut place, mut best, mut least) = (start, start, self.nodes);
        let last = self.blocks.len() - 1;
        for end in if start < last - start { [0, last] } else { [last, 0] } {
            while place != start {
                place = self.step_towards(place, start)?;
            }
            while place != end && self.nodes <= least + least / GROWTH_DIVISOR {
                place = self.step_towards(place, end)?;
                if self.nodes < least {
                    (best, least) = (place, self.nodes);
                }
            }
        }
        while place != best {
            place = self.step_towards(place, best)?;
        }
        Ok(())
    }
}

/// Sifts the widest blocks first, and starts on no further one after `max_work`. The manager holds no garbage.
/// Gives the work done.
pub fn sift(
    manager: &mut Manager<'_>,
    blocks: &[(u32, u32)],
    max_work: u64,
    max_nodes: usize,
    budget: &mut Budget,
) -> Result<u64, Limit> {
    let mut blocks = blocks.to_vec();
    blocks.sort_by_key(|&(first, _)| manager.var_to_level(first));
    let nodes = manager.num_inner_nodes();
    let mut sifter = Sifter { manager, budget, blocks: blocks.clone(), nodes, max_nodes, work: 0 };
    blocks.sort_by_cached_key(|&block| std::cmp::Reverse(sifter.block_width(block)));
    for block in blocks {
        if sifter.work > max_work {
            break;
        }
        let place = sifter.blocks.iter().position(|&other| other == block).expect("blocks only move");
        sifter.sift_block(place)?;
    }
    Ok(sifter.work)
}
