//! Weak symmetry as a contestant. It or the plain search can be exponentially faster, and the text does not tell which.

use std::sync::OnceLock;

use crate::budget::{Attempt, Budget};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{Model, Property};
use crate::query::portfolio::{Contestant, Terms};
use crate::verify::weak::{self, Answer, Problem, sort_to_rename};
use crate::verify::{Finding, Reduction, Verdict, check_property};

/// A unit of its own work takes about as long as this many of the portfolio's.
const UNIT: u64 = 3;
/// It goes this many times slower once it prunes next to nothing.
const SLOWDOWN: u64 = 256;

/// How far weak symmetry is followed.
#[derive(Clone, Copy)]
pub struct Patience {
    /// The work after which it gives way for good. With a bound, it also does once it prunes next to nothing.
    most_work: Option<u64>,
    max_starts: usize,
    /// How many states are searched for a shorter run than the one that it finds.
    nearby_states: usize,
}

/// Under `--reduce auto`: a second or two.
pub const TRIAL: Patience = Patience { most_work: Some(20_000_000), max_starts: 1 << 16, nearby_states: 1_000_000 };
pub const ASKED_FOR: Patience = Patience { most_work: None, max_starts: 1 << 22, nearby_states: 20_000 };
/// Under `--reduce auto` the plain search gets this much first: a small one has shortest counterexamples.
const HEAD_START: u64 = 1 << 22;
/// Where weak symmetry is asked for, it gets some tenths of a second first, and then most of the work.
pub const FAVOUR: Terms = Terms { handicap: 1 << 25, price: 16, ..Terms::EVEN };

const PRUNED_LITTLE: &str = "weak symmetry pruned next to nothing, and gave way";
const PLAIN_WAS_FASTER: &str = "weak symmetry gave way to the plain search, which was faster";

pub type Problems<'a> = [OnceLock<Result<Problem<'a>, Diagnostic>>];

#[derive(Default)]
struct Progress<'a> {
    attempt: Option<weak::Prover<'a>>,
    work: u64,
    reason: Option<&'static str>,
}

pub struct Weak<'a, 'm> {
    model: &'m Model,
    properties: &'a [&'m Property],
    /// A place for each property's.
    problems: &'a Problems<'m>,
    patience: Patience,
    progress: Vec<Progress<'a>>,
    limits: &'a Limits,
}

impl<'a, 'm> Weak<'a, 'm> {
    pub fn new(
        model: &'m Model,
        properties: &'a [&'m Property],
        problems: &'a Problems<'m>,
        patience: Patience,
        limits: &'a Limits,
    ) -> Weak<'a, 'm> {
        let progress = properties.iter().map(|_| Progress::default()).collect();
        Weak { model, properties, problems, patience, progress, limits }
    }

    /// Why another method has answered this part.
    pub fn reason_for_giving_way(&self, part: usize) -> &'static str {
        let unsuited = sort_to_rename(self.model, self.properties[part]).err();
        unsuited.or(self.progress[part].reason).unwrap_or(PLAIN_WAS_FASTER)
    }

    fn search(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Finding>, Stop> {
        let (model, property, progress) = (self.model, self.properties[part], &mut self.progress[part]);
        let sort = match sort_to_rename(model, property) {
            Ok(sort) => sort,
            Err(reason) => return Ok(Attempt::NotApplicable(reason)),
        };
        let attempt = match &mut progress.attempt {
            Some(attempt) => attempt,
            None => {
                let problem = self.problems[part].get_or_init(|| Problem::new(model, property, sort));
                match problem.as_ref().map_err(Diagnostic::clone)?.attempt(self.patience.max_starts, self.limits) {
                    Err(Stop::Limit(Limit::Branches)) => {
                        return Ok(Attempt::NotApplicable("weak symmetry gave way to a start with many draws"));
                    }
                    attempt => progress.attempt.insert(attempt?),
                }
            }
        };
        let turn = budget.left() / if attempt.prunes_little() { UNIT * SLOWDOWN } else { UNIT };
        progress.work = progress.work.saturating_add(turn).min(self.patience.most_work.unwrap_or(u64::MAX));
        budget.charge(if budget.is_unbounded() { 0 } else { budget.left() });
        Ok(match attempt.run(progress.work)? {
            Answer::Found(finding) => Attempt::Done(*finding),
            Answer::GivesWay(reason) => Attempt::NotApplicable(reason),
            Answer::Unfinished => {
                progress.reason = attempt.prunes_little().then_some(PRUNED_LITTLE);
                match self.patience.most_work {
                    Some(most) if attempt.prunes_little() || progress.work == most => {
                        Attempt::NotApplicable(progress.reason.unwrap_or(PLAIN_WAS_FASTER))
                    }
                    _ => Attempt::OutOfWork,
                }
            }
        })
    }
}

impl Contestant<Finding> for Weak<'_, '_> {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Finding>, Stop> {
        let failure = match self.search(part, budget) {
            Ok(Attempt::Done(finding @ Finding { verdict: Verdict::Fails(_), .. })) => Ok(finding),
            Err(Stop::Error(error)) => Err(error),
            Ok(Attempt::NotApplicable(reason)) => {
                self.progress[part].reason = Some(reason);
                return Ok(Attempt::NotApplicable(reason));
            }
            // Its search cannot go on from the middle of a step.
            Err(limit) => {
                self.progress[part] = Progress { reason: Some("weak symmetry reached a limit"), ..Progress::default() };
                return Err(limit);
            }
            other => return other,
        };
        // A failure or an error is shown with a shortest run, if one is near.
        let nearby = self.limits.clone().with_max_states(Some(self.patience.nearby_states));
        let shortest = check_property(self.model, self.properties[part], Reduction::Symmetry, &nearby)?;
        Ok(Attempt::Done(if matches!(shortest.verdict, Verdict::Fails(_)) { shortest } else { failure? }))
    }

    fn close(&mut self, part: usize) {
        self.progress[part].attempt = None;
    }

    /// About one for each unit of work.
    fn bytes(&self) -> usize {
        self.progress.iter().filter(|progress| progress.attempt.is_some()).map(|progress| progress.work as usize).sum()
    }

    fn forget(&mut self) {
        self.progress.iter_mut().for_each(|progress| (progress.attempt, progress.work) = (None, 0));
    }

    fn terms(&self) -> Terms {
        Terms { handicap: self.patience.most_work.map_or(0, |_| HEAD_START), ..Terms::EVEN }
    }
}
