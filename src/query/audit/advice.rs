//! Tries flags before they are suggested. Whatever engine the user has chosen, the advice is the same.

use rustc_hash::FxHashMap;

use super::{Finding, Gated, IfHeld, IfTaken, Report, Source, Stall, TiedInput, contest};
use crate::audit::stall::{self, Trial};
use crate::audit::{Arbiter, Found, Held, Part, Question, Tie};
use crate::diagnostic::Diagnostic;
use crate::ir::Input;
use crate::limits::Limits;
use crate::marked::Bound;
use crate::query::{Context, Engine, Subject};

/// Advice only explains the answers, so each trial gets a fraction of a second, and those that fail some seconds in all.
const TRIAL_WORK: u64 = 1 << 26;
const MOST_UNFINISHED_TRIALS: usize = 2;

/// What ties are to achieve for every port.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    BoundedWait,
    /// It neither starves nor is stuck or blocked.
    ServedInTheEnd,
}

/// What an endless wait or a starvation among the answers comes to. Its loop is there with fewer ties too.
fn miss(answers: &[Found]) -> Option<Trial> {
    let runs = answers.iter().filter_map(|found| match found {
        Found::Count(wait) => (wait.value == Bound::Unbounded).then_some(&wait.run),
        Found::Truth(starves) => starves.value.then_some(&starves.run),
    });
    Some(runs.min_by_key(|run| run.is_none())?.as_ref().map_or(Trial::Useless, Trial::endless))
}

/// `None` if it takes too much work.
fn judge(arbiter: &Arbiter, ties: &[Tie], goal: Goal, limits: &Limits) -> Result<Option<Trial>, Diagnostic> {
    let ask = |questions: &[Question]| -> Result<Option<Vec<Found>>, Diagnostic> {
        let answers = contest::ask(Held::new(arbiter, ties), questions, TRIAL_WORK, limits)?;
        Ok(answers.into_iter().collect::<Part<_>>().ok())
    };
    // A tie holds all of an input, so it keeps every symmetry.
    let ports = arbiter.distinct_ports();
    let each = |question: fn(usize) -> Question| ports.iter().map(move |&port| question(port));
    // Most ties end no wait, and one port is enough to see that.
    if let [_, .., last] = ports[..] {
        let question = if goal == Goal::BoundedWait { Question::Wait(last) } else { Question::Starves(last) };
        let Some(first) = ask(&[question])? else { return Ok(None) };
        if let Some(trial) = miss(&first) {
            return Ok(Some(trial));
        }
    }
    let mut questions = Vec::from_iter(each(Question::Wait));
    if goal == Goal::ServedInTheEnd {
        questions.extend([Question::Starves, Question::Stuck, Question::Blocked].into_iter().flat_map(each));
    }
    // A port that is free to ask, and does not wait for ever, is served.
    if arbiter.free_requests().is_none() {
        questions.extend(each(Question::CanBeServed).chain([Question::HasDeadEnd]));
    }
    let Some(answers) = ask(&questions)? else { return Ok(None) };
    let missed = miss(&answers[if goal == Goal::BoundedWait { 0 } else { ports.len() }..][..ports.len()]);
    let (mut longest, mut is_harmful) = (Bound::Finite(0), false);
    for (question, found) in questions.into_iter().zip(answers) {
        match question {
            Question::Wait(_) => longest = longest.max(found.count().value),
            Question::Starves(_) => {}
            Question::CanBeServed(_) => is_harmful |= !found.truth().value,
            _ => is_harmful |= found.truth().value,
        }
    }
    // Where no port ever waits, the tie has switched the arbiter off.
    let is_off = longest == Bound::Finite(0) && arbiter.ports() > 1;
    Ok(Some(if is_harmful || is_off { Trial::Useless } else { missed.unwrap_or(Trial::Ends(longest)) }))
}

/// Tries ties on the free inputs of an arbiter.
pub struct Tying<'a> {
    pub subject: &'a Subject,
    pub arbiter: &'a Arbiter<'a>,
    pub question: &'a super::Question,
    pub limits: &'a Limits,
}

impl Tying<'_> {
    /// What has pins is read again as `--tie` would have it, since a tie also holds during the reset.
    fn judge_as_flags(&self, ties: &[Tie], goal: Goal) -> Result<Option<Trial>, Diagnostic> {
        let Tying { subject, arbiter, question, limits } = *self;
        let flags = ties.iter().map(|tie| format!("{}='{}", tie.name, u8::from(tie.level)));
        let tied = match subject.with_ties(flags, limits) {
            Ok(Some(tied)) => tied,
            Ok(None) => return judge(arbiter, ties, goal, limits),
            Err(_) => return Ok(Some(Trial::Useless)),
        };
        let gated = Gated::new(&tied, limits);
        let Ok(arbiter) = gated.arbiter(question, limits) else { return Ok(Some(Trial::Useless)) };
        let mut trial = judge(&arbiter, &[], goal, limits)?;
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

    fn find(&self, goal: Goal) -> Result<Option<(Vec<Tie>, Bound)>, Diagnostic> {
        let mut unfinished = 0;
        stall::find(self.arbiter, |ties| {
            let is_affordable = unfinished < MOST_UNFINISHED_TRIALS && self.limits.check().is_ok();
            let trial = if is_affordable { self.judge_as_flags(ties, goal)? } else { None };
            unfinished += usize::from(trial.is_none());
            Ok(trial.unwrap_or(Trial::Useless))
        })
    }

    /// Ties under which every wait has a bound.
    pub fn stall(&self) -> Result<Option<Stall>, Diagnostic> {
        let tied =
            |Tie { name, level }| TiedInput { width: self.arbiter.input_signals(&name).len(), input: name, level };
        let Some((ties, Bound::Finite(wait))) = self.find(Goal::BoundedWait)? else { return Ok(None) };
        Ok(Some(Stall { ties: ties.into_iter().map(tied).collect(), wait }))
    }

    /// The inputs without which no port would wait for ever, though a long transaction may keep it for any time.
    pub fn causes(&self) -> Result<Vec<String>, Diagnostic> {
        Ok(self.find(Goal::ServedInTheEnd)?.into_iter().flat_map(|(ties, _)| ties).map(|tie| tie.name).collect())
    }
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
