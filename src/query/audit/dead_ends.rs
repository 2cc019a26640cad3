//! Only states from which a run can go on for ever count, and a port that is stuck is not also blocked.

use super::contest;
use crate::audit::{Arbiter, Found, Held, Part, Question, Survey, Waits, part};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::limits::{Limits, Stop};

/// So many branches are listed before anything is asked, and so many once it is known that the list is needed.
pub const FEW_BRANCHES: usize = 1 << 13;
pub const MANY_BRANCHES: usize = 1 << 23;
const WORK_FOR_A_BRANCH: u64 = 1 << 8;

fn survey(held: &Held, branches: usize, limits: &Limits) -> Result<Survey, Stop> {
    Survey::new(held, branches, &mut Budget::new("the list of all states", branches as u64 * WORK_FOR_A_BRANCH, limits))
}

/// Tells the arbiter its dead ends, unless that takes more branches.
pub fn settle(
    arbiter: &mut Arbiter,
    has_false_starts: bool,
    branches: usize,
    limits: &Limits,
) -> Result<Part<()>, Diagnostic> {
    if !arbiter.may_have_dead_ends() {
        return Ok(Ok(()));
    }
    let found =
        survey(&Held::new(arbiter, &[]), branches, limits).and_then(|it| Ok(it.dead_ends(has_false_starts, limits)?));
    match part(found)? {
        Ok((_, true)) => Err(Diagnostic::error("E1306", "from some start, every run ends by breaking an assumption")
            .note("a port that waited must ask again, and no toss of a coin may break an assumption")),
        found => Ok(found.map(|(dead_ends, _)| arbiter.dead_ends = dead_ends)),
    }
}

/// The engines find where a port is idle for ever. If it can also be stuck, that may be only there.
pub fn tell_blocked_from_stuck(
    arbiter: &Arbiter,
    waits: &mut Waits,
    can_list: bool,
    limits: &Limits,
) -> Result<(), Diagnostic> {
    let is_in_doubt = |port: &usize| {
        let port = &waits.ports[*port];
        port.blocked.as_ref().is_ok_and(|it| it.value) && !port.stuck.as_ref().is_ok_and(|it| !it.value)
    };
    let (held, ports) = (Held::new(arbiter, &[]), Vec::from_iter((0..arbiter.ports()).filter(is_in_doubt)));
    if ports.is_empty() {
        return Ok(());
    }
    let listed = survey(&held, if can_list { MANY_BRANCHES / 16 } else { 0 }, limits);
    let questions: Vec<Question> = ports.iter().copied().map(Question::Blocked).collect();
    let mut answers = match part(listed.and_then(|survey| Ok(survey.hopeless(&held, limits)?)))? {
        Ok(hopeless) => contest::ask(held.excusing(hopeless), &questions, u64::MAX, limits)?,
        Err(limit) => vec![Err(limit); ports.len()],
    };
    // The only run may have been one of theirs.
    let others = (0..arbiter.ports())
        .filter(|it| !ports.contains(it) && waits.ports[*it].blocked.as_ref().is_ok_and(|it| it.value));
    let other = others.take(1).find(|&port| waits.ports[port].blocked.as_ref().is_ok_and(|it| it.run.is_none()));
    if let Some(port) = other {
        answers.extend(contest::ask(Held::new(arbiter, &[]), &[Question::Blocked(port)], u64::MAX, limits)?);
    }
    ports
        .into_iter()
        .chain(other)
        .zip(answers)
        .for_each(|(port, found)| waits.ports[port].blocked = found.map(Found::truth));
    Ok(())
}
