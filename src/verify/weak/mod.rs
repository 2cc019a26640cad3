//! Weak symmetry (Chu and Jaffar): an invariant of a model whose processes move one at a time and use their ids.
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
use super::finding::{Finding, Verdict};
use super::reading::walk_with_defs;
use super::witness::replay;
use crate::diagnostic::Diagnostic;
use crate::ir::Runner;
use crate::limits::{Limits, Stop};
use crate::lower::Program;
use crate::model::{Aggregate, Binders, Claim, Expr, ExprKind, Identity, Model, Property, Schedule, SortId, history};
use crate::quotient::{Cases, unconfirmed};

/// The work for finding out whether a premise is ever true, which only a warning depends on: a second or two.
const PREMISE_WORK: u64 = 20_000_000;
const PREMISE_STARTS: usize = 1 << 16;

/// An invariant that the method may help with.
pub struct Problem<'a> {
    model: &'a Model,
    property: &'a Property,
    /// The sort that is renamed. The elements of any other are like the members of an enum.
    sort: SortId,
    /// With `past` recorded, as in the binders and the invariant.
    program: Program,
    binders: Binders,
    invariant: Expr,
}

/// A search that can be given more work.
pub struct Prover<'a> {
    problem: &'a Problem<'a>,
    search: Search<'a>,
    limits: &'a Limits,
}

pub enum Answer {
    Found(Box<Finding>),
    /// The work is spent.
    Unfinished,
    /// The method cannot go on, for this reason.
    GivesWay(&'static str),
}

/// The largest sort whose elements the text tells apart, or else why the method has nothing to offer.
pub fn sort_to_rename(model: &Model, property: &Property) -> Result<SortId, &'static str> {
    let Claim::Always(invariant) = &property.claim else { return Err("weak symmetry covers only `always`") };
    if model.schedule == Schedule::Synchronous || model.processes.is_empty() {
        return Err("weak symmetry covers only models whose processes move one at a time");
    }
    let (mut roots, mut sorts) = (vec![invariant], Vec::new());
    model.each_behaviour_expr(&mut |expr| roots.push(expr));
    walk_with_defs(model, &roots, &mut |expr| {
        if let ExprKind::Identity(_, arguments) = &expr.kind {
            sorts.push(Identity::sort(arguments, expr.ty));
        }
    });
    let largest = sorts.into_iter().max_by_key(|&sort| model.sorts.size(sort));
    largest.ok_or("no id is used, so weak symmetry adds nothing to plain symmetry")
}

impl<'a> Problem<'a> {
    /// `sort` is what [`sort_to_rename`] gives.
    pub fn new(model: &'a Model, property: &'a Property, sort: SortId) -> Result<Problem<'a>, Diagnostic> {
        let Claim::Always(invariant) = &property.claim else { unreachable!("no other claim has a sort to rename") };
        let all = ExprKind::Aggregate(Aggregate::Forall, property.binders.clone(), Box::new(invariant.clone()));
        let (mut recording, mut claim) = (model.clone(), [Expr::condition(all, invariant.span)]);
        recording.add_idle_move();
        history::record(&mut recording, &mut claim)?;
        let [Expr { kind: ExprKind::Aggregate(_, binders, invariant), .. }] = claim else {
            unreachable!("it was built above")
        };
        Ok(Problem { model, property, sort, program: Program::new(recording), binders, invariant: *invariant })
    }

    /// More than `max_starts` ways to start are too many branches.
    pub fn attempt(&'a self, max_starts: usize, limits: &'a Limits) -> Result<Prover<'a>, Stop> {
        let starts = Runner::new(&self.program, limits).with_max_branches(max_starts).start()?;
        let claim = (&self.binders, &self.invariant);
        let search = Search::new(&self.program, self.sort, claim, starts.into_keys().flatten().collect(), limits);
        Ok(Prover { problem: self, search, limits })
    }

    fn warn_of_idle_premise(&self, limits: &Limits) -> Option<Diagnostic> {
        let premise = premise(&self.property.claim)?;
        let never = Property { claim: Claim::Always(premise.clone().negated()), ..self.property.clone() };
        let problem = Problem::new(self.model, &never, self.sort).ok()?;
        let outcome = problem.attempt(PREMISE_STARTS, limits).ok()?.search.run(PREMISE_WORK).ok()?;
        matches!(outcome, Outcome::Safe).then(|| {
            Diagnostic::warning("W1001", format!("`{}` says nothing: its premise is never true", self.property.name))
                .at(premise.span, "no reachable step has this")
                .in_sources(&self.model.sources)
        })
    }
}

impl Prover<'_> {
    /// Whether the search so far has been no smaller than a plain one.
    pub fn prunes_little(&self) -> bool {
        self.search.prunes_little()
    }

    /// Goes on until about this much work has been done in all.
    pub fn run(&mut self, work: u64) -> Result<Answer, Stop> {
        let (Problem { model, property, program, .. }, limits) = (self.problem, self.limits);
        let cases = Cases::new(model, &property.binders, limits)?.count();
        if cases == 0 {
            return Ok(Answer::GivesWay(NOT_COVERED));
        }
        let outcome = self.search.run(work)?;
        let (states, pruned) = (self.search.expanded() as u64, self.search.pruned as u64);
        let mut finding = Finding { cases, cases_checked: cases, states, ..Finding::new(Verdict::Holds, "weak") };
        (finding.pruned, finding.steps_to_deadlock) = (Some(pruned), self.search.steps_to_deadlock);
        finding.notes.push(format!("by weak symmetry, which pruned {} more", HumanCount(pruned)));
        match outcome {
            Outcome::Unfinished => return Ok(Answer::Unfinished),
            Outcome::GivesWay(reason) => return Ok(Answer::GivesWay(reason)),
            Outcome::Safe => {
                finding.saw_every_step = true;
                finding.warnings.extend(self.problem.warn_of_idle_premise(limits));
            }
            Outcome::Suspect(Suspect { last_state, word, binding: None }) => {
                // The ordinary evaluator describes the error.
                Runner::new(program, limits).step(&Some(last_state), &word)?;
                return Err(unconfirmed());
            }
            Outcome::Suspect(Suspect { word, binding: Some(binding), .. }) => {
                let counterexample = replay(model, property, &binding, &word, limits)?;
                finding.verdict = Verdict::Fails(counterexample.ok_or_else(unconfirmed)?.into());
                finding.notes.push("not every state was explored, so a shorter run may exist".to_owned());
            }
        }
        Ok(Answer::Found(finding.into()))
    }
}
