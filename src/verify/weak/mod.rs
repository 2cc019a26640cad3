//! Weak symmetry (Chu and Jaffar): an invariant of an interleaved model whose processes use their ids.
//!
//! With the ids taken as data, every renaming is a symmetry again. Each state that is expanded gets a condition on
//! its data and the ids under which it is safe, by weakest preconditions. A state that meets a renaming of some
//! condition is not expanded.

mod condition;
mod evaluate;
mod matching;
mod numbers;
mod search;
mod slots;
mod step;
mod terms;
#[cfg(test)]
mod tests;

use indicatif::HumanCount;

use self::search::{NOT_COVERED, Outcome, Search, Suspect};
use super::claims::premise;
use super::reading::walk_with_defs;
use super::witness::replay;
use super::{Finding, Reduction, Verdict, check_property};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::ir::Runner;
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::model::Schedule;
use crate::model::{Aggregate, Claim, Expr, ExprKind, Model, Property, history};
use crate::quotient::{Cases, unconfirmed};

/// A plain search of this many states takes no time to speak of, and its counterexamples are shortest.
const FEW_STATES: usize = 20_000;
/// Once weak symmetry has found a failure, this many are searched for a shortest run under `auto`.
const MANY_STATES: usize = 1_000_000;
/// The work of a search that is only a trial, as under `auto`: a second or two.
const TRIAL_WORK: u64 = 20_000_000;

/// Why the method has nothing to offer for this property.
fn unsuited(model: &Model, property: &Property) -> Option<&'static str> {
    let Claim::Always(invariant) = &property.claim else { return Some("weak symmetry covers only `always`") };
    if model.schedule != Schedule::Interleaved || model.processes.is_empty() {
        return Some("weak symmetry covers only interleaved models");
    }
    if model.sorts.all().len() > 1 {
        return Some("weak symmetry covers only models with one sort");
    }
    let (mut roots, mut uses_ids) = (vec![invariant], false);
    model.each_behaviour_expr(&mut |expr| roots.push(expr));
    walk_with_defs(model, &roots, &mut |expr| uses_ids |= matches!(expr.kind, ExprKind::Identity(..)));
    (!uses_ids).then_some("no id is used, so weak symmetry adds nothing to plain symmetry")
}

/// What the weak search comes to.
enum Answer {
    Found(Box<Finding>),
    GivesWay(&'static str),
}

struct Question<'a> {
    model: &'a Model,
    property: &'a Property,
    limits: &'a Limits,
    work: u64,
}

impl Question<'_> {
    /// The outcome for all cases of an invariant, with the states expanded and the steps pruned.
    fn search(&self, invariant: &Expr) -> Result<(Outcome, usize, usize), Stop> {
        let all = ExprKind::Aggregate(Aggregate::Forall, self.property.binders.clone(), Box::new(invariant.clone()));
        let (mut model, mut claim) = (self.model.clone(), [Expr::condition(all, invariant.span)]);
        history::record(&mut model, &mut claim)?;
        let ExprKind::Aggregate(_, binders, invariant) = &claim[0].kind else { unreachable!("it was built above") };
        let program = Program::new(model);
        let mut runner = Runner::new(&program, self.limits).with_max_branches((self.work >> 8) as usize);
        let starts = runner.start()?.into_keys().flatten().collect();
        let mut search =
            Search::new(&program, binders, invariant, Budget::new("weak symmetry", self.work, self.limits));
        let outcome = search.run(starts)?;
        if let Outcome::Suspect(Suspect { last_state, word, binding: None }) = &outcome {
            runner.step(&Some(last_state.clone()), word)?;
            return Err(unconfirmed());
        }
        Ok((outcome, search.expanded(), search.pruned))
    }

    fn idle_premise(&self) -> Option<Diagnostic> {
        let premise = premise(&self.property.claim)?;
        let (Outcome::Safe, ..) =
            (Question { work: self.work.min(TRIAL_WORK), ..*self }).search(&premise.clone().negated()).ok()?
        else {
            return None;
        };
        let warning =
            Diagnostic::warning("W1001", format!("`{}` says nothing: its premise is never true", self.property.name));
        Some(warning.at(premise.span, "no reachable step has this").in_source(&self.model.source))
    }

    fn answer(&self) -> Result<Answer, Stop> {
        let (model, property, limits) = (self.model, self.property, self.limits);
        let cases = Cases::new(model, &property.binders, limits)?.count();
        let (Claim::Always(invariant), 1..) = (&property.claim, cases) else {
            return Ok(Answer::GivesWay(NOT_COVERED));
        };
        let (outcome, states, pruned) = self.search(invariant)?;
        let mut finding =
            Finding { cases, cases_checked: cases, states: states as u64, ..Finding::new(Verdict::Holds, "weak") };
        finding.pruned = Some(pruned as u64);
        finding.notes.push(format!("by weak symmetry, which pruned {} more", HumanCount(pruned as u64)));
        match outcome {
            Outcome::GivesWay(reason) => return Ok(Answer::GivesWay(reason)),
            Outcome::Safe => {
                finding.saw_every_step = true;
                finding.warnings.extend(self.idle_premise());
            }
            Outcome::Suspect(Suspect { word, binding, .. }) => {
                let counterexample = replay(model, property, &binding.unwrap_or_default(), &word, limits)?;
                finding.verdict = Verdict::Fails(counterexample.ok_or_else(unconfirmed)?.into());
                finding.notes.push("not every state was explored, so a shorter run may exist".to_owned());
            }
        }
        Ok(Answer::Found(finding.into()))
    }

    fn plain(&self, max_states: usize) -> Result<Finding, Stop> {
        let limits = self.limits.clone().with_max_states(Some(max_states));
        check_property(self.model, self.property, Reduction::Symmetry, &limits)
    }

    /// A failure or an error is shown with a shortest run, if a plain search of `nearby` states finds one.
    fn shortened(&self, found: Result<Finding, Stop>, nearby: usize) -> Result<Finding, Stop> {
        if matches!(found, Ok(Finding { verdict: Verdict::Holds, .. })) {
            return found;
        }
        let shortest = self.plain(nearby)?;
        if matches!(shortest.verdict, Verdict::Fails(_)) { Ok(shortest) } else { found }
    }
}

/// `--reduce weak`. What the method does not cover, or does not help with, is checked with plain symmetry.
pub fn check(model: &Model, property: &Property, limits: &Limits) -> Result<Finding, Stop> {
    let question = Question { model, property, limits, work: u64::MAX };
    match unsuited(model, property).map_or_else(|| question.answer(), |reason| Ok(Answer::GivesWay(reason))) {
        Ok(Answer::Found(finding)) => question.shortened(Ok(*finding), FEW_STATES),
        Ok(Answer::GivesWay(reason)) => {
            let mut finding = question.plain(usize::MAX)?;
            finding.notes.push(reason.to_owned());
            Ok(finding)
        }
        Err(Stop::Limit(limit)) => Ok(Finding::new(Verdict::Undecided(limit), "weak")),
        Err(error) => question.shortened(Err(error), FEW_STATES),
    }
}

/// `--reduce auto`: plain symmetry, with a short trial of weak symmetry once that has proved large.
pub fn check_if_it_helps(model: &Model, property: &Property, limits: &Limits) -> Result<Finding, Stop> {
    let question = Question { model, property, limits, work: TRIAL_WORK };
    if unsuited(model, property).is_some() {
        return question.plain(usize::MAX);
    }
    let small = question.plain(FEW_STATES)?;
    match small.verdict {
        Verdict::Undecided(Limit::States(_)) => {}
        // A case that was cut short may have a shorter run.
        Verdict::Fails(_) if small.cases_checked > 1 && small.states >= FEW_STATES as u64 => {
            return question.plain(usize::MAX);
        }
        Verdict::Holds | Verdict::Fails(_) | Verdict::Undecided(_) => return Ok(small),
    }
    match question.answer() {
        Ok(Answer::Found(finding)) => question.shortened(Ok(*finding), MANY_STATES),
        Ok(Answer::GivesWay(_)) | Err(Stop::Limit(_)) => question.plain(usize::MAX),
        Err(error) => question.shortened(Err(error), MANY_STATES),
    }
}
