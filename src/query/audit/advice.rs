//! Tries flags before they are suggested. Whatever engine the user has chosen, the advice is the same.

use rustc_hash::FxHashMap;

use super::{Finding, Gated, IfHeld, IfTaken, Report, Source, contest};
use crate::audit::stall::{self, Stall, Trial};
use crate::audit::{Arbiter, Found, Held, Part, Question, Shown, Tie};
use crate::diagnostic::Diagnostic;
use crate::ir::Input;
use crate::limits::Limits;
use crate::marked::Bound;
use crate::query::{Context, Engine, Subject};

/// Advice only explains the answers, so each trial gets a fraction of a second, and those that fail some seconds in all.
const TRIAL_WORK: u64 = 1 << 26;
const MOST_UNFINISHED_TRIALS: usize = 2;

/// `None` if it takes too much work.
fn judge(arbiter: &Arbiter, ties: &[Tie], limits: &Limits) -> Result<Option<Trial>, Diagnostic> {
    let ask = |questions: &[Question]| -> Result<Option<Vec<Found>>, Diagnostic> {
        let answers = contest::ask(Held::new(arbiter, ties), questions, TRIAL_WORK, limits)?;
        Ok(answers.into_iter().collect::<Part<_>>().ok())
    };
    let endless = |waits: &[Shown<Bound>]| {
        waits
            .iter()
            .filter(|wait| wait.value == Bound::Unbounded)
            .find_map(|wait| wait.run.as_ref())
            .map(Trial::endless)
    };
    // Most ties end no wait, and one port is enough to see that.
    let last = arbiter.ports() - 1;
    let Some(mut first) = ask(&[Question::Wait(last)])? else { return Ok(None) };
    if let Some(trial) = endless(&[first.remove(0).count()]) {
        return Ok(Some(trial));
    }
    let questions = (0..=last).map(Question::Wait).chain((0..=last).map(Question::CanBeServed));
    let Some(mut waits) = ask(&questions.chain([Question::HasDeadEnd]).collect::<Vec<_>>())? else { return Ok(None) };
    let mut truths: Vec<bool> = waits.drain(last + 1..).map(|found| found.truth().value).collect();
    let (has_dead_end, waits): (_, Vec<_>) =
        (truths.pop() == Some(true), waits.into_iter().map(Found::count).collect());
    Ok(Some(match (endless(&waits), waits.iter().map(|wait| wait.value).max()) {
        _ if has_dead_end || truths.contains(&false) => Trial::Useless,
        (Some(trial), _) => trial,
        // Where no port ever waits, the tie has switched the arbiter off.
        (None, Some(Bound::Finite(longest))) if longest > 0 || last == 0 => Trial::Bounds(longest),
        (None, _) => Trial::Useless,
    }))
}

/// What has pins is read again as `--tie` would have it, since a tie also holds during the reset.
fn judge_as_flags(
    subject: &Subject,
    arbiter: &Arbiter,
    ties: &[Tie],
    question: &super::Question,
    context: &Context,
) -> Result<Option<Trial>, Diagnostic> {
    let flags = ties.iter().map(|tie| format!("{}='{}", tie.name, u8::from(tie.level)));
    let tied = match subject.with_ties(flags, &context.limits) {
        Ok(Some(tied)) => tied,
        Ok(None) => return judge(arbiter, ties, &context.limits),
        Err(_) => return Ok(Some(Trial::Useless)),
    };
    let gated = Gated::new(&tied, &context.limits);
    let Ok(arbiter) = gated.arbiter(question, &context.limits) else { return Ok(Some(Trial::Useless)) };
    let mut trial = judge(&arbiter, &[], &context.limits)?;
    if let Some(Trial::Endless(inputs)) = &mut trial {
        // Its signals have other numbers.
        let (own, all) = (&tied.alphabet().inputs, &subject.alphabet().inputs);
        let numbers: FxHashMap<String, u32> = all.all().map(|signal| (all.name(signal), signal)).collect();
        for Input { signals, .. } in inputs {
            *signals = signals.iter().filter_map(|&signal| numbers.get(&own.name(signal)).copied()).collect();
        }
    }
    Ok(trial)
}

/// Ties that end every endless wait.
pub fn ties(
    subject: &Subject,
    arbiter: &Arbiter,
    question: &super::Question,
    context: &Context,
) -> Result<Option<Stall>, Diagnostic> {
    let mut unfinished = 0;
    stall::find(arbiter, |ties| {
        let is_affordable = unfinished < MOST_UNFINISHED_TRIALS && context.limits.check().is_ok();
        let trial = if is_affordable { judge_as_flags(subject, arbiter, ties, question, context)? } else { None };
        unfinished += usize::from(trial.is_none());
        Ok(trial.unwrap_or(Trial::Useless))
    })
}

fn trial(question: &super::Question) -> super::Question {
    super::Question { engine: Engine::Auto, work: Some(TRIAL_WORK), curve: false, simulation: None, ..question.clone() }
}

/// What there is to find with the acceptance that the user's grant leaves out.
pub fn take(subject: &Subject, report: &Report, question: &super::Question, context: &Context) -> Option<IfTaken> {
    let (grant, mut question) = (report.bus.untaken.clone()?, trial(question));
    question.bus.grant = Some(grant.clone());
    let reread =
        subject.has_pins().then(|| subject.with_bus(|flags| flags.grant = Some(grant.clone()), &context.limits));
    let taken =
        super::report(reread.transpose().ok()?.as_ref().unwrap_or(subject), &question, Source::Trial(None), context)
            .ok()?;
    Some(IfTaken { grant, complete: taken.undecided.iter().all(|gap| !gap.could_fail), findings: taken.findings })
}

/// What `--hold` finds, if a port starves in a loop in which a rival is served and never stops asking.
pub fn hold(subject: &Subject, report: &Report, question: &super::Question, context: &Context) -> Option<IfHeld> {
    let run = report.runs.iter().find(|run| run.shows == Finding::Starvation)?;
    let moments = &run.moments[run.trace.repeats_from?..];
    let stays = |port: usize| {
        moments.iter().all(|it| it.ports[port].asks) && moments.iter().any(|it| it.ports[port].is_served())
    };
    if report.bus.is_held || report.bus.has_transactions() || !(0..report.processes).any(stays) {
        return None;
    }
    let source = Source::Trial(Some(report.bus.held_by_requests().into()));
    let held = super::report(subject, &trial(question), source, context).ok()?;
    let starves: Vec<bool> = held.ports.iter().map(|port| port.starves).collect::<Option<_>>()?;
    let starving: Vec<usize> = (0..starves.len()).filter(|&port| starves[port]).collect();
    // An arbiter that does not wait for its owner was never meant to be held.
    if held.findings.contains(&Finding::Interrupted) && !starving.is_empty() {
        return None;
    }
    let complete = held.undecided.iter().all(|gap| !gap.could_fail);
    Some(IfHeld { hold: held.bus.term("hold")?.text.clone(), findings: held.findings, complete, starving })
}
