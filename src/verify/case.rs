//! Checks one case of a claim, on the quotient by a group that fixes the case.

use super::deadline::Waits;
use super::finding::LeastBound;
use super::lift::Lifter;
use super::observer::{Marks, Observer};
use super::quotient::Quotient;
use super::space::Space;
use super::starvation::Starvation;
use super::trap::Trap;
use super::witness::Run;
use crate::group::Group;
use crate::limits::{Limit, Limits, Stop};
use crate::model::Claim;

/// A growing graph is searched for a failed `leadsto` at this size, and again whenever it has grown this much.
const FIRST_LOOK: usize = 1 << 16;
const GROWTH: usize = 4;
/// Beyond this many states, a counterexample in hand is worth more than the search for a shorter one.
const PATIENCE: usize = 1 << 20;

pub enum Answer {
    Holds,
    /// `None` for `reachable`.
    Fails(Option<Box<Run>>),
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
}

/// An `always` or `before` is only searched for runs of fewer than `shorter_than` steps.
pub fn examine(
    observer: &Observer,
    claim: &Claim,
    group: &Group,
    shorter_than: usize,
    limits: &Limits,
) -> Result<Examined, Stop> {
    let quotient = Quotient::new(observer, group);
    let (mut space, mut least_bound) = (Space::new(&quotient, limits), None);
    let answer = match claim {
        Claim::Leadsto { .. } => search_waits(&mut space, claim, &mut least_bound),
        _ => search_steps(&mut space, claim, shorter_than),
    };
    let answer = match answer {
        Err(Stop::Limit(limit)) => Answer::Undecided(limit),
        other => other?,
    };
    Ok(Examined {
        answer,
        least_bound,
        states: space.graph().state_count(),
        branches: space.graph().branch_count(),
        is_complete: space.is_complete(),
        depth: space.depth(),
        premise_seen: space.has_seen(Marks::PREMISE),
    })
}

/// For the claims that one step settles.
fn search_steps(space: &mut Space, claim: &Claim, shorter_than: usize) -> Result<Answer, Stop> {
    while !space.has_seen(Marks::DECISIVE) && !space.is_complete() && space.depth() + 1 < shorter_than {
        match space.deepen() {
            Err(Stop::Limit(_)) if space.has_seen(Marks::DECISIVE) => {}
            other => other?,
        }
    }
    if let Err(error @ Stop::Error(_)) = space.look_for_errors() {
        return Err(error);
    }
    Ok(match (claim, space.has_seen(Marks::DECISIVE)) {
        (Claim::Reachable(_), true) => Answer::Holds,
        (Claim::Reachable(_), false) => Answer::Fails(None),
        (_, false) if space.is_complete() => Answer::Holds,
        (_, false) => Answer::NoShorter,
        (_, true) => {
            let path = space.path_through(|edge| space.marks(edge).has(Marks::DECISIVE)).expect("one has been seen");
            let trace = Lifter::new(space).lift(&path)?;
            Answer::Fails(Some(space.quotient.observer.confirm_steps(claim, &trace, space.limits())?.into()))
        }
    })
}

/// A counterexample to `leadsto` among the states so far, which stays one however the rest turns out.
fn failed_wait(space: &Space, claim: &Claim, least_bound: &mut Option<LeastBound>) -> Result<Option<Run>, Stop> {
    let confirm = |trace| space.quotient.observer.confirm_steps(claim, trace, space.limits());
    if let Claim::Leadsto { within: Some(bound), .. } = claim {
        let waits = Waits::new(space)?;
        *least_bound = Some(waits.least_bound()).filter(|&least| space.is_complete() || least == LeastBound::Unbounded);
        return waits.overrun(*bound)?.as_ref().map(confirm).transpose();
    }
    let Some(starvation) = Starvation::find(space)? else { return Ok(None) };
    let trace = Lifter::new(space).lift(&starvation.path)?;
    let trap = Trap::around(trace.end(), &starvation, space)?;
    Ok(Some(Run { trap: Some(trap), ..confirm(&trace)? }))
}

fn search_waits(space: &mut Space, claim: &Claim, least_bound: &mut Option<LeastBound>) -> Result<Answer, Stop> {
    let (mut size, mut found) = (FIRST_LOOK, None);
    let limit = loop {
        let reached = match space.grow_to(size) {
            Ok(()) => None,
            Err(Stop::Limit(limit @ Limit::States(_))) => Some(limit),
            Err(Stop::Limit(limit)) => break Some(limit),
            Err(error) => return Err(error),
        };
        found = match failed_wait(space, claim, least_bound) {
            Err(Stop::Limit(limit)) => break Some(limit),
            other => other?,
        };
        let wants_bound = matches!(claim, Claim::Leadsto { within: Some(_), .. }) && least_bound.is_none();
        if space.is_complete() || (found.is_some() && size >= PATIENCE && !wants_bound) {
            break None;
        }
        if reached.is_some() {
            break reached;
        }
        size = space.graph().state_count() * GROWTH;
    };
    Ok(match (found, limit) {
        (Some(run), _) => Answer::Fails(Some(run.into())),
        (None, Some(limit)) => Answer::Undecided(limit),
        (None, None) => Answer::Holds,
    })
}

/// Whether every run enters the sink with probability 1, whatever the inputs and the fair schedule.
pub fn always_sinks(observer: &Observer, group: &Group, limits: &Limits) -> Result<bool, Stop> {
    let quotient = Quotient::new(observer, group);
    let mut space = Space::new(&quotient, limits);
    while !space.is_complete() {
        space.grow_to(space.graph().state_count().max(1) * GROWTH)?;
        if Starvation::find(&space)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}
