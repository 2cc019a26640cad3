//! Makes the draws of a step or a start one at a time, and merges the partial outcomes that a renaming maps onto each
//! other. K flips of interchangeable processes then have K + 1 outcomes.
//!
//! A partial outcome is a row of cells, and some factors that are still open. A factor stays open for as long as it
//! can, since a row that has forgotten more merges with more. `likeness` says which renamings keep the open factors,
//! and `tidy` picks one of those. `draws` takes a row through the stages, and `inputs` does so for each input letter.

mod draws;
mod inputs;
mod likeness;
#[cfg(test)]
mod tests;
mod tidy;

use std::sync::OnceLock;

use self::draws::{Merger, Refusal};
use self::tidy::{Blocks, RowCells};
use super::canonical::free_blocks;
use crate::group::Group;
use crate::ir::{Draft, Halt, Load, Machine};
use crate::limits::Limit;
use crate::lower::{Program, Stages};

/// A model with more variables and signals than this is only listed.
const MAX_CELLS: usize = 1 << 17;

/// What listing, and then merging, may take.
#[derive(Clone, Copy)]
struct Turn {
    branches: usize,
    listing_work: usize,
    /// The least and the most rows that may stand side by side. In between, enough of them must have merged.
    rows: [usize; 2],
    /// The least and the most work for merging. In between, it gets half of what listing is thought to take.
    work: [usize; 2],
}

impl Turn {
    const FIRST: Turn =
        Turn { branches: 1 << 10, listing_work: 1 << 11, rows: [1 << 7, 1 << 12], work: [1 << 12, 1 << 20] };
    /// Here the listing's decision diagrams have a full try.
    const SECOND: Turn =
        Turn { branches: 1 << 12, listing_work: 1 << 16, rows: [1 << 12, 1 << 16], work: [1 << 14, 1 << 23] };

    fn all() -> impl Iterator<Item = Turn> {
        let more = |amount: usize| amount.saturating_mul(4);
        let next = move |&Turn { branches, listing_work, rows, work }: &Turn| {
            Some(Turn {
                branches: more(branches),
                listing_work: more(listing_work),
                rows: rows.map(more),
                work: work.map(more),
            })
        };
        [Turn::FIRST].into_iter().chain(std::iter::successors(Some(Turn::SECOND), next))
    }
}

struct Plan {
    stages: Stages,
    cells: RowCells,
}

pub struct Merging<'m> {
    program: &'m Program,
    load: Option<&'m dyn Load>,
    blocks: Blocks,
    kept: Vec<u64>,
    /// Most models never need it.
    plan: OnceLock<Plan>,
}

impl<'m> Merging<'m> {
    /// `None` unless the machine is the program, under a load or not, and the group permutes some points freely.
    pub fn new(real: &'m dyn Machine, program: &'m Program, group: &Group, kept: &[u64]) -> Option<Merging<'m>> {
        let (inner, load) = real.under_load().map_or((real, None), |(inner, load)| (inner, Some(load)));
        let (blocks, mut first) = (free_blocks(group), Vec::from_iter(0..group.degree() as u32));
        for block in &blocks {
            block.iter().for_each(|&point| first[point] = block[0] as u32);
        }
        let cells = program.layout.fields.len() + program.alphabet().inputs.len() + program.alphabet().outputs.len();
        (std::ptr::addr_eq(inner, program) && !blocks.is_empty() && cells <= MAX_CELLS).then(|| Merging {
            program,
            load,
            blocks: Blocks::new(first),
            kept: kept.to_vec(),
            plan: OnceLock::new(),
        })
    }

    /// Fills a cleared draft with the step from a state, or else with the start. `list` does the same plainly. Neither
    /// is always the quicker, so they take turns. If merging wins, only the kept outputs and the orbits are right.
    #[inline]
    pub fn fill(
        &self,
        state: Option<&[u64]>,
        draft: &mut Draft,
        mut list: impl FnMut(&mut Draft) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let (max_branches, max_work) = (draft.max_branches, draft.max_work);
        let is_whole = draft.given.is_empty() && draft.dice.is_none();
        if !is_whole || state.is_some() && !self.program.alphabet().movers.is_empty() {
            return list(draft);
        }
        for turn in Turn::all() {
            let work = draft.work.saturating_add(turn.listing_work);
            (draft.max_branches, draft.max_work) = (turn.branches.min(max_branches), work.min(max_work));
            let listed = list(draft);
            (draft.max_branches, draft.max_work) = (max_branches, max_work);
            if !matches!(listed, Err(Halt::Limit(Limit::Branches))) || draft.work > max_work {
                return listed;
            }
            draft.clear();
            match self.merge(state, turn, draft) {
                Ok(()) => return Ok(()),
                Err(Refusal::Limit(limit)) => return Err(limit.into()),
                Err(Refusal::TooCostly) if turn.branches < max_branches => draft.clear(),
                Err(Refusal::TooCostly | Refusal::Unfit) => break,
            }
        }
        draft.clear();
        list(draft)
    }

    fn memory(&self) -> &[u32] {
        self.load.map_or(&[], Load::memory)
    }

    #[cold]
    fn merge(&self, state: Option<&[u64]>, turn: Turn, draft: &mut Draft) -> Result<(), Refusal> {
        let plan = self.plan.get_or_init(|| {
            let stages = Stages::new(self.program, &self.kept, self.memory());
            Plan { cells: RowCells::new(&stages, &self.program.model.sorts), stages }
        });
        let sequence = if state.is_some() { &plan.stages.step } else { &plan.stages.start };
        let mut merger = Merger::new(self, plan, sequence.as_ref().ok_or(Refusal::Unfit)?, turn, draft);
        let merged = match state {
            Some(state) => merger.step(state, draft),
            None => merger.leaf(Vec::new(), Vec::new(), 1, draft).map(drop),
        };
        draft.spend(merger.work)?;
        merged
    }
}
