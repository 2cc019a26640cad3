//! Where a run can stay for ever, and a run that does.

use super::diagram::Bdd;
use super::relation::Relation;
use super::search::{Path, Rings, lost};
use super::system::System;
use crate::limits::Limit;

/// States, and steps from them. From each of the states, steps that stay among them lead to a marked one that does.
pub struct Trap {
    pub states: Bdd,
    pub guard: Bdd,
    /// The steps of the guard.
    pub relation: Relation,
    pub mark: Bdd,
}

impl System {
    /// The largest set `within` these states that some inputs never leave, however the coins fall, and in which no
    /// step is `banned`, while steps that satisfy `mark` come again and again with probability 1. Its guard holds
    /// those inputs.
    pub fn sure_trap(&self, within: &Bdd, banned: &Bdd, mark: &Bdd) -> Result<Trap, Limit> {
        let diagrams = &self.diagrams;
        let steps = self.relation_with_inputs(&diagrams.constant(true))?;
        let mut states = within.clone();
        loop {
            let may_leave = diagrams.or(&self.preimage(&steps, &!&states)?, banned)?;
            let guard = diagrams.and_not(&states, &diagrams.exists(&may_leave, &self.coins)?)?;
            let mut kept = self.enabling(&guard)?;
            if kept == states {
                let relation = self.relation(&guard)?;
                kept = self.explore_back(&self.enabling(&diagrams.and(&guard, mark)?)?, &relation, &states)?.all;
                if kept == states {
                    return Ok(Trap { states, guard, relation, mark: mark.clone() });
                }
            }
            states = kept;
        }
    }

    /// Extends a path within a trap to the nearest of the `goal` states. If there is none, it goes as far as it can.
    fn walk(&self, path: &mut Path, trap: &Trap, goal: &Bdd) -> Result<bool, Limit> {
        let diagrams = &self.diagrams;
        let mut rings = Rings::new(self.only(path.end())?);
        let is_found = loop {
            if diagrams.intersects(rings.last(), goal)? {
                break true;
            }
            if !rings.add(self, &diagrams.and(&self.image(&trap.relation, rings.last())?, &trap.states)?)? {
                break false;
            }
        };
        path.append(self.path_to(&rings, &trap.guard, if is_found { goal } else { rings.last() })?.ok_or_else(lost)?);
        Ok(is_found)
    }

    /// Extends a path that ends in a trap to a loop with a marked step, and gives the first step of that loop.
    pub fn close_loop(&self, path: &mut Path, trap: &Trap) -> Result<usize, Limit> {
        let marked = self.diagrams.and(&self.diagrams.and(&trap.states, &trap.guard)?, &trap.mark)?;
        let end = self.only(path.end())?;
        if self.extend(path, &marked, &end)? {
            return Ok(path.inputs.len() - 1);
        }
        let sources = self.preimage(&self.relation(&marked)?, &trap.states)?;
        // Each failure to return ends in a component further down, and the last one has no way out.
        loop {
            let (first, home) = (path.inputs.len(), self.only(path.end())?);
            if !self.walk(path, trap, &sources)? {
                return Err(lost());
            }
            if self.extend(path, &marked, &home)? {
                return Ok(first);
            }
            self.extend(path, &marked, &trap.states)?.then_some(()).ok_or_else(lost)?;
            if self.walk(path, trap, &home)? {
                return Ok(first);
            }
        }
    }
}
