//! Where a run can stay for ever, and a run that does.

use super::diagram::Bdd;
use super::encoding::Encoding;
use super::relation::Relation;
use super::search::{Path, Rings, lost};
use super::space::{Space, Steps};
use super::waits::Waiting;
use crate::limits::Limit;

/// States, and steps that stay among them. Each part of it that those steps cannot leave is fair.
pub struct Trap {
    pub states: Bdd,
    pub guard: Bdd,
    /// The steps of the guard.
    pub relation: Relation,
    /// A loop takes each of these kinds of step that it can.
    pub recurring: Vec<Bdd>,
}

/// The search for the largest set of states that some inputs never leave, however the coins fall, on a fair run. It goes
/// on after a limit.
pub struct Pruning {
    pub states: Bdd,
    pub banned: Bdd,
    /// The `when` and the `then` of each duty.
    pub duties: Vec<[Bdd; 2]>,
}

impl Pruning {
    /// A step that owes what can no longer be paid is banned. That may put more out of reach, and so on.
    pub fn finish(&mut self, space: &Space) -> Result<Trap, Limit> {
        let (encoding, diagrams) = (&space.encoding, &space.encoding.diagrams);
        let steps = match space.steps_with_inputs.get() {
            Some(steps) => steps,
            None => {
                let steps = encoding.relation_with_inputs(&space.any)?;
                space.steps_with_inputs.get_or_init(|| steps)
            }
        };
        loop {
            let may_leave = diagrams.or(&encoding.preimage(steps, &!&self.states)?, &self.banned)?;
            let may_leave = diagrams.and_exists(&may_leave, &encoding.allowed, &encoding.coins)?;
            let guard = diagrams.and_not(&self.states, &may_leave)?;
            let (mut kept, mut banned) = (encoding.enabling(&guard)?, self.banned.clone());
            if kept == self.states {
                let relation = encoding.relation(&guard)?;
                for [when, then] in &self.duties {
                    let paying = encoding.enabling(&diagrams.and(&guard, then)?)?;
                    let can_pay = encoding.explore_back(&paying, &relation, &self.states)?.all;
                    if when.is_true() {
                        kept = diagrams.and(&kept, &can_pay)?;
                    } else {
                        banned = diagrams.or(&banned, &diagrams.and_not(&diagrams.and(&guard, when)?, &can_pay)?)?;
                    }
                }
                if kept == self.states && banned == self.banned {
                    let recurring = self.duties.iter().map(|[_, then]| then.clone()).collect();
                    return Ok(Trap { states: kept, guard, relation, recurring });
                }
            }
            (self.states, self.banned) = (kept, banned);
        }
    }
}

impl Encoding {
    /// Searches a trap from the end of a path, up to the nearest of the `goal` states, and says whether there is one.
    fn look_ahead(&self, path: &Path, trap: &Trap, goal: &Bdd) -> Result<(Rings, bool), Limit> {
        let (diagrams, mut rings) = (&self.diagrams, Rings::new(self.only(path.end())?));
        while !diagrams.intersects(rings.last(), goal)? {
            if !rings.add(self, &diagrams.and(&self.image(&trap.relation, rings.last())?, &trap.states)?)? {
                return Ok((rings, false));
            }
        }
        Ok((rings, true))
    }

    /// Extends a path that ends in a trap to a fair loop, and gives the first step of that loop.
    pub fn close_loop(&self, path: &mut Path, trap: &Trap) -> Result<usize, Limit> {
        let diagrams = &self.diagrams;
        let inside = diagrams.and(&trap.states, &trap.guard)?;
        let mut kinds = trap.recurring.iter().map(|it| diagrams.and(&inside, it)).collect::<Result<Vec<_>, _>>()?;
        let all_at_once = kinds.iter().try_fold(inside.clone(), |all, kind| diagrams.and(&all, kind))?;
        if self.extend(path, &all_at_once, &self.only(path.end())?)? {
            return Ok(path.inputs.len() - 1);
        }
        kinds.push(inside);
        let sources = |kind| self.preimage(&self.relation(kind)?, &trap.states);
        let sources = kinds.iter().map(sources).collect::<Result<Vec<_>, _>>()?;
        // Each failure to return ends in a component further down, and the last one has no way out.
        loop {
            let (first, home) = (path.inputs.len(), self.only(path.end())?);
            for (position, (kind, sources)) in kinds.iter().zip(&sources).enumerate() {
                // The last kind is any step, since a loop needs one.
                if position == trap.recurring.len() && path.inputs.len() > first {
                    break;
                }
                if let (rings, true) = self.look_ahead(path, trap, sources)? {
                    path.append(self.path_to(&rings, &trap.guard, sources)?.ok_or_else(lost)?);
                    let has_moved = self.extend(path, kind, &home)? || self.extend(path, kind, &trap.states)?;
                    has_moved.then_some(()).ok_or_else(lost)?;
                }
            }
            (path.inputs.len() > first).then_some(()).ok_or_else(lost)?;
            let (rings, returns) = self.look_ahead(path, trap, &home)?;
            let goal = if returns { &home } else { rings.last() };
            path.append(self.path_to(&rings, &trap.guard, goal)?.ok_or_else(lost)?);
            if returns {
                return Ok(first);
            }
        }
    }
}

impl Space {
    /// A shortest path on which a wait is under way in one of these states, if there is one. It stays `within` those.
    pub fn approach(&self, waiting: &Waiting, goal: &Bdd, within: &Bdd) -> Result<Option<Path>, Limit> {
        let (encoding, diagrams, lasts) = (&self.encoding, &self.encoding.diagrams, &waiting.lasts);
        let guard = diagrams.and(waiting.premise.as_ref().unwrap_or(&self.any), &lasts.guard)?;
        let (begins, mut rings) = (Steps { guard, into: lasts.into.clone() }, Rings::new(goal.clone()));
        let mut shortest = None;
        while shortest.is_none_or(|(steps, _)| rings.rings.len() <= steps) {
            let after = rings.rings.len() - 1;
            if let Some(before) = self.reached.distance(encoding, &self.before(&begins, &self.any, rings.last())?)? {
                shortest = shortest.into_iter().chain([(before + after, after)]).min();
            }
            if !rings
                .add(encoding, &diagrams.and(&self.before(lasts, &self.any, rings.frontier(encoding))?, within)?)?
            {
                break;
            }
        }
        let Some((_, after)) = shortest else { return Ok(None) };
        let mut path = self.path_through(&begins, &rings.rings[after])?;
        for ring in rings.rings[..after].iter().rev() {
            self.extend(&mut path, lasts, &self.any, ring)?;
        }
        Ok(Some(path))
    }

    /// A run whose wait goes on throughout a fair loop of the trap, with the first step of that loop.
    pub fn looping(&self, waiting: &Waiting, trap: &Trap, within: &Bdd) -> Result<Option<(Path, usize)>, Limit> {
        let stem = match waiting.premise {
            _ if trap.states.is_false() => None,
            None => Some(self.path_to(&trap.states)?),
            Some(_) => self.approach(waiting, &trap.states, within)?,
        };
        let Some(mut path) = stem else { return Ok(None) };
        let first = self.encoding.close_loop(&mut path, trap)?;
        Ok(Some((path, first)))
    }
}
