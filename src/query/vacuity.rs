//! What keeps an answer from resting on assumptions that no run meets, or that were not read.

use super::engines::Started;
use super::portfolio::{self, Contestant, Terms};
use super::{Context, Engine, Subject};
use crate::budget::{Attempt, Budget};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Stop};
use crate::lower::Program;
use crate::model::Schedule;
use crate::verify::{Case, Observer, Reduction};

/// Whether the assumptions can be met for ever is looked into for this long, where only a warning depends on it.
const SURVIVAL_WORK: u64 = 1 << 23;

fn lacks_assumption(subject: &Subject) -> bool {
    subject.unread().iter().any(|unread| unread.is_assumption)
}

/// Why an answer that rests on one run is open, if the run may break an assumption that was not read.
pub fn doubt_of_runs(subject: &Subject, outcome: &str) -> Option<Limit> {
    let reason = || format!("{outcome}, but an assumption could not be read, and may rule that out");
    lacks_assumption(subject).then(|| Limit::Other(reason()))
}

/// Why it is open whether two behaviours are alike. An assumption may hide a difference, or hold on one side only.
pub fn doubt_of_likeness(subject: &Subject) -> Option<Limit> {
    let reason = "an assumption could not be read, and it may make or hide a difference";
    lacks_assumption(subject).then(|| Limit::Other(reason.to_owned()))
}

/// Leaves the question undecided if there is a [`doubt_of_runs`].
pub fn trust_runs(subject: &Subject, outcome: &str) -> Result<(), Stop> {
    doubt_of_runs(subject, outcome).map_or(Ok(()), |doubt| Err(doubt.into()))
}

/// One engine's search for a fair run that keeps to the assumptions for ever.
struct Survival<'s> {
    started: Started,
    observer: &'s (dyn Fn() -> Observer<'s> + Sync),
    case: Option<Case<'s>>,
}

impl Contestant<bool> for Survival<'_> {
    fn attempt(&mut self, _: usize, budget: &mut Budget) -> Result<Attempt<bool>, Stop> {
        let case = match &mut self.case {
            Some(case) => case,
            None => match Case::open((self.observer)(), &*self.started.engine) {
                Ok(case) => self.case.insert(case),
                Err(reason) => return Ok(Attempt::NotApplicable(reason)),
            },
        };
        budget.turn(|budget| case.can_survive(budget))
    }

    fn bytes(&self) -> usize {
        self.case.as_ref().map_or(0, |case| case.searcher.bytes())
    }

    fn forget(&mut self) {
        self.case = None;
    }

    fn terms(&self) -> Terms {
        self.started.terms
    }
}

/// Whether a search of about this much more work shows that every fair run breaks an assumption, with probability 1.
pub fn every_run_ends(
    subject: &Subject,
    (engine, reduction): (Engine, Reduction),
    work: u64,
    context: &Context,
) -> Result<bool, Diagnostic> {
    if subject.program().map_or(!subject.has_assumptions(), |program| program.model.written_assumes().is_empty()) {
        return Ok(false);
    }
    let observer = || {
        let group = subject.model().map(|model| reduction.group(subject.system(model), &[]));
        group.into_iter().fold(Observer::of_survival(subject.observed()), Observer::under)
    };
    let on_model = |program: &Program| engine.start_on_model(&program.model, true, &context.limits);
    let engines = subject.program().map_or_else(|| engine.start(true, 0), on_model).into_iter();
    let mut searches: Vec<_> = engines.map(|started| Survival { started, observer: &observer, case: None }).collect();
    let contestants = searches.iter_mut().map(|search| search as _).collect();
    let outcome = portfolio::run(1, contestants, SURVIVAL_WORK.saturating_add(work), &context.limits)?.remove(0);
    Ok(matches!(outcome, Ok(false)))
}

/// For a subject of which every fair run breaks an assumption.
pub fn warning(subject: &Subject) -> Diagnostic {
    let Some(model) = subject.model().filter(|model| !model.assumes.is_empty()) else {
        return Diagnostic::warning("W1003", "every run ends by breaking an assumption of the design")
            .note("claims are checked only up to there; a tied input or a released reset can be the cause");
    };
    let runs = match model.schedule {
        Schedule::Synchronous => "every run",
        Schedule::Interleaved | Schedule::Any => "every run in which all instances keep moving",
    };
    let warning = Diagnostic::warning("W1003", format!("{runs} ends by breaking an `assume`"))
        .note("properties are checked only up to there, so a `leadsto` without a bound is undecided");
    model
        .written_assumes()
        .iter()
        .fold(warning, |warning, assume| warning.at(assume.span, ""))
        .in_sources(&model.sources)
}
