//! Hands a step over to decision diagrams when its paths far outnumber its branches.

use rustc_hash::FxHashMap;

use super::{Flow, Interrupt, ModelStepper, Request};
use crate::ir::{Draft, Machine};
use crate::lower::wide::{Refusal, Wide};

/// After this many paths, and then each time that there are four times as many, diagrams are considered.
pub(super) const FEW_PATHS: u64 = 512;
/// They are tried if there are this many paths for each branch found, and get this many operations for each path.
const PATHS_PER_BRANCH: u64 = 8;
const DIAGRAM_WORK_PER_PATH: u64 = 64;

impl ModelStepper<'_> {
    #[inline]
    pub(super) fn count_paths(&mut self, paths: usize, request: Request, draft: &mut Draft) -> Flow<()> {
        self.paths += paths as u64;
        if self.paths < self.patience { Ok(()) } else { self.consider_diagrams(request, draft) }
    }

    #[cold]
    fn consider_diagrams(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        self.patience *= 4;
        if self.paths < PATHS_PER_BRANCH * draft.branch_count() as u64 {
            return Ok(());
        }
        self.try_diagrams(request, (self.paths * DIAGRAM_WORK_PER_PATH) as usize, draft)
    }

    /// Leaves everything as it is if the diagrams give up.
    pub(super) fn try_diagrams(&self, request: Request, budget: usize, draft: &mut Draft) -> Flow<()> {
        let (frame, limits) = (&self.frame, draft.limits.clone());
        let budget = budget.min(draft.max_work.saturating_sub(draft.work));
        let mut wide = Wide::new(self.program, &frame.slots, &frame.read_order, request.input, budget, &limits);
        if request.input.is_none() {
            wide.take_as_given(&draft.given);
        }
        let movers = request.input.map_or(0..self.program.alphabet().mover_count() as u32, |i| i.mover..i.mover + 1);
        let roots: Result<Vec<_>, _> = movers.map(|mover| wide.step(mover)).collect();
        draft.spend(budget - wide.unspent())?;
        match roots {
            Ok(roots) => {
                draft.clear();
                let mut copies = FxHashMap::default();
                for root in roots {
                    let root = wide.copy(root, request.state, draft, &mut copies)?;
                    draft.add_root(root);
                }
                Err(Interrupt::Done.into())
            }
            Err(Refusal::GiveUp) => Ok(()),
            Err(Refusal::Limit(limit)) => Err(limit.into()),
            Err(Refusal::Error(levels)) => {
                let mut input = wide.input_at(&levels);
                input.signals.extend(draft.given.iter().filter(|given| given.1).map(|given| given.0));
                input.signals.sort_unstable();
                Err(Interrupt::Errs(request.input.cloned().unwrap_or(input)).into())
            }
        }
    }
}
