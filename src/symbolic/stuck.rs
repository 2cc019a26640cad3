//! The states from which no run gets to a goal.

use super::diagram::Bdd;
use super::search::Rings;
use super::space::{SHORTCUT_WORK, Space};
use crate::limits::Limit;

impl Space {
    /// Whether some reachable state has no allowed step.
    pub fn has_dead_ends(&self) -> Result<bool, Limit> {
        if self.has_dead_ends.get().is_none() {
            let encoding = &self.encoding;
            self.has_dead_ends.set(Some(encoding.diagrams.intersects(self.states(), &!encoding.enabling(&self.any)?)?));
        }
        Ok(self.has_dead_ends.get() == Some(true))
    }

    /// Whether a short search shows that every reachable state leads to one in which none of these latches is set.
    pub fn can_drain(&self, latches: &[Bdd]) -> Result<bool, Limit> {
        let (diagrams, states) = (&self.encoding.diagrams, self.states());
        let work = SHORTCUT_WORK.max(diagrams.work());
        let drains = || {
            let drained = latches.iter().try_fold(states.clone(), |rest, latch| diagrams.and_not(&rest, latch))?;
            Ok(self.encoding.explore_back(&drained, &self.steps, states)?.all == *states)
        };
        Ok(self.encoding.overdrawing(work + 1, || diagrams.attempt(work, drains))? == Some(true))
    }

    /// Adds all states `within` these that lead to the rings, and gives those that do not. It goes on after a limit.
    pub fn cut_off(&self, rings: &mut Rings, within: &Bdd) -> Result<Bdd, Limit> {
        let (encoding, diagrams) = (&self.encoding, &self.encoding.diagrams);
        while rings.add(encoding, &diagrams.and(&encoding.preimage(&self.steps, rings.frontier(encoding))?, within)?)? {
        }
        diagrams.and_not(within, &rings.all)
    }
}
