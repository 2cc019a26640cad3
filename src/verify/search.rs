//! Decides an objective on a quotient whose last outputs are the marks.

use super::deadline::{LeastBound, Waits};
use super::fairness::{Excuse, Fairness};
use super::marks::{Marks, Objective};
use super::space::Space;
use super::starvation::Waiting;
use super::trap::Trap;
use crate::limits::{Limit, Stop};
use crate::quotient::Path;

/// A growing graph is searched for a failed `leadsto` at this size, and again whenever it has grown this much.
const FIRST_LOOK: usize = 1 << 16;
const GROWTH: usize = 4;
/// Beyond this many states, a counterexample in hand is worth more than the search for a shorter one.
const PATIENCE: usize = 1 << 20;

pub enum Answer {
    Holds,
    /// A goal that is never reached has no path, and only a wait without a bound has a trap.
    Fails(Option<Path>, Option<Trap>),
    /// It has no counterexample shorter than one that is known.
    NoShorter,
    Undecided(Limit),
}

pub struct Examined {
    pub answer: Answer,
    pub least_bound: Option<LeastBound>,
    pub states: usize,
    pub branches: usize,
    pub is_complete: bool,
    /// Every run of up to this many steps was looked at.
    pub depth: usize,
    pub premise_seen: bool,
    pub steps_to_deadlock: Option<usize>,
    /// A wait ends only because some instance has to move, and every move of it enters the sink.
    pub is_forced_to_sink: bool,
}

/// A decisive step is only looked for in runs of fewer than `shorter_than` steps.
pub fn examine(space: &mut Space, objective: Objective, may_fail: bool, shorter_than: usize) -> Result<Examined, Stop> {
    let mut waits = WaitSearch { objective, least_bound: None, is_forced_to_sink: false };
    let answer = match objective {
        Objective::Never | Objective::Sometimes => search_steps(space, objective, may_fail, shorter_than),
        Objective::Within(_) | Objective::Eventually => waits.search(space),
    };
    Ok(Examined {
        answer: match answer {
            Err(Stop::Limit(limit)) => Answer::Undecided(limit),
            other => other?,
        },
        least_bound: waits.least_bound,
        states: space.graph().state_count(),
        branches: space.graph().branch_count(),
        is_complete: space.is_complete(),
        depth: space.depth(),
        premise_seen: space.has_seen(Marks::PREMISE),
        steps_to_deadlock: space.steps_to_deadlock(),
        is_forced_to_sink: waits.is_forced_to_sink,
    })
}

/// For the objectives that one step settles.
fn search_steps(space: &mut Space, objective: Objective, may_fail: bool, shorter_than: usize) -> Result<Answer, Stop> {
    while !space.has_seen(Marks::DECISIVE) && !space.is_complete() && space.depth() + 1 < shorter_than {
        match space.deepen() {
            Err(Stop::Limit(_)) if space.has_seen(Marks::DECISIVE) => {}
            other => other?,
        }
    }
    if may_fail && let Err(error @ Stop::Error(_)) = space.look_for_errors() {
        return Err(error);
    }
    Ok(match (objective, space.has_seen(Marks::DECISIVE)) {
        (Objective::Sometimes, true) => Answer::Holds,
        (Objective::Sometimes, false) => Answer::Fails(None, None),
        (_, false) if space.is_complete() => Answer::Holds,
        (_, false) => Answer::NoShorter,
        (_, true) => Answer::Fails(space.path_through(|edge| space.marks(edge).has(Marks::DECISIVE))?, None),
    })
}

struct WaitSearch {
    objective: Objective,
    least_bound: Option<LeastBound>,
    is_forced_to_sink: bool,
}

impl WaitSearch {
    /// A counterexample among the states so far, which stays one however the rest turns out.
    fn failure(&mut self, space: &Space) -> Result<Option<Answer>, Stop> {
        if let Objective::Within(bound) = self.objective {
            let waits = Waits::new(space)?;
            self.least_bound =
                Some(waits.least_bound()).filter(|&it| space.is_complete() || it == LeastBound::Unbounded);
            return Ok(waits.overrun(bound)?.map(|path| Answer::Fails(Some(path), None)));
        }
        let (waiting, mut fairness) = (Waiting::new(space)?, Fairness::of(&space.graph().alphabet));
        if let Some((path, basin)) = waiting.starvation(&fairness)? {
            let trap = Trap::around(path.end(), &waiting, &basin, &fairness)?;
            return Ok(Some(Answer::Fails(Some(path), Some(trap))));
        }
        let enters_sink = |state| space.edges(state).count() < space.graph().edges_of(state).len();
        if space.is_complete() && fairness.excuse == Excuse::None && space.expanded().any(enters_sink) {
            fairness.excuse = Excuse::AlwaysBlocked;
            self.is_forced_to_sink = waiting.can_starve(&fairness)?;
        }
        Ok(None)
    }

    fn search(&mut self, space: &mut Space) -> Result<Answer, Stop> {
        let (mut size, mut found) = (FIRST_LOOK, None);
        let limit = loop {
            let reached = match space.grow_to(size) {
                Ok(()) => None,
                Err(Stop::Limit(limit @ Limit::States(_))) => Some(limit),
                Err(Stop::Limit(limit)) => break Some(limit),
                Err(error) => return Err(error),
            };
            found = match self.failure(space) {
                Err(Stop::Limit(limit)) => break Some(limit),
                other => other?,
            };
            let wants_bound = matches!(self.objective, Objective::Within(_)) && self.least_bound.is_none();
            if space.is_complete() || (found.is_some() && size >= PATIENCE && !wants_bound) {
                break None;
            }
            if reached.is_some() {
                break reached;
            }
            size = space.graph().state_count() * GROWTH;
        };
        Ok(found.or(limit.map(Answer::Undecided)).unwrap_or(Answer::Holds))
    }
}
