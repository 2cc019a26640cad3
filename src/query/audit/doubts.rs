//! What keeps an audit's answers from resting on runs that do not count, or on the want of any that does.

use super::{Finding, Question};
use crate::audit::{Arbiter, Part, PortWaits, Rates, Shown, Waits};
use crate::diagnostic::Diagnostic;
use crate::limits::Limit;
use crate::marked::Bound;
use crate::query::{Subject, vacuity};

pub fn too_many_to_prune() -> Limit {
    Limit::Other("the assumptions let some runs end, and there are too many states to leave those out".to_owned())
}

/// It gives the reason, and withdraws the findings, if runs that end may not have been left out.
pub fn require_fair_runs(
    arbiter: &Arbiter,
    waits: &mut Waits,
    question: &Question,
) -> Result<Option<Limit>, Diagnostic> {
    let doubt = match &waits.has_dead_end {
        Ok(found) => found.value.then(too_many_to_prune),
        Err(limit) => Some(limit.clone()),
    };
    match &doubt {
        Some(doubt) => withdraw_findings(waits, question, doubt),
        None => require_endings(arbiter, waits)?,
    }
    Ok(doubt)
}

/// With a transaction that cannot end there is no fair run, and so nothing would starve.
fn require_endings(arbiter: &Arbiter, waits: &Waits) -> Result<(), Diagnostic> {
    let is = |part: &Part<Shown<bool>>, value| part.as_ref().is_ok_and(|shown| shown.value == value);
    // A port that is stuck cannot end it either, and that is the design's fault, unless it never could.
    let is_forced = |port: &PortWaits| is(&port.stuck, false) || is(&port.ever_ends, false);
    let Some(port) = waits.ports.iter().position(|port| is(&port.cannot_end, true) && is_forced(port)) else {
        return Ok(());
    };
    let flag = if arbiter.bus.is_held { "hold" } else { "last" };
    let text = arbiter.bus.term(flag).map_or("", |term| &term.text);
    let message = format!("a transaction of `{}` can be left with no way to end", arbiter.bus.ports[port].names[0]);
    let (level, remedy) = if arbiter.bus.is_held { ("true", "--hold none") } else { ("false", "--last true") };
    Err(Diagnostic::error("E1307", message)
        .note(format!("the ties or the assumptions keep `--{flag} '{text}'` {level}"))
        .help(format!("leave that free, or count each beat by itself with `{remedy}`")))
}

/// Why the port's transactions may leave no fair run, where that could pass for a design with no fault.
pub fn doubt_of_ending(port: &PortWaits, question: &Question) -> Option<Limit> {
    match &port.cannot_end {
        Ok(Shown { value: true, .. }) => port.ever_ends.clone().err().or_else(|| {
            let reason = "a transaction can be left with no way to end, and no run that does so is fair";
            question.allow.contains(&Finding::Stuck).then(|| Limit::Other(reason.to_owned()))
        }),
        other => other.clone().err(),
    }
}

/// Leaves undecided each finding that rests on runs, which an assumption that was not read may rule out.
pub fn withdraw_findings(waits: &mut Waits, question: &Question, doubt: &Limit) {
    fn withdraw<T>(part: &mut Part<Shown<T>>, is_doubtful: impl Fn(&T) -> bool, doubt: &Limit) {
        if part.as_ref().is_ok_and(|shown| is_doubtful(&shown.value)) {
            *part = Err(doubt.clone());
        }
    }
    let passes = |most: Option<u64>| move |&count: &Bound| count > Bound::Finite(most.unwrap_or(u64::MAX));
    for port in &mut waits.ports {
        // It may also take away the inputs that end a long wait.
        let is_bounded = port.wait.as_ref().is_ok_and(|wait| wait.value != Bound::Unbounded);
        withdraw(&mut port.stuck, |&is_stuck| is_stuck || !is_bounded, doubt);
        withdraw(&mut port.starves, |&starves| starves, doubt);
        withdraw(&mut port.blocked, |&is_blocked| is_blocked || !is_bounded, doubt);
        withdraw(&mut port.wait, passes(question.max_wait), doubt);
        withdraw(&mut port.overtakes, passes(question.max_overtakes), doubt);
    }
    withdraw(&mut waits.most_at_once, |&most| most > 1, doubt);
    withdraw(&mut waits.unbalanced, |&is_found| is_found, doubt);
    withdraw(&mut waits.interrupted, |&is_found| is_found, doubt);
}

/// Why the shares that were found say nothing, if so.
pub fn doubt_of_shares(subject: &Subject, arbiter: &Arbiter, rates: &Rates) -> Option<Limit> {
    let is_skewed = rates.most_skewed.as_ref().is_some_and(|set| !set.skew().is_zero());
    let outcome = match is_skewed {
        _ if rates.solved == 0 && rates.left_out > 0 => {
            return Some(Limit::Other("the assumptions let no set of ports keep asking".to_owned()));
        }
        true => "some shares differ",
        false if arbiter.free_inputs().is_empty() => return None,
        false => "shares are taken with the other inputs at random",
    };
    vacuity::doubt_of_runs(subject, outcome)
}
