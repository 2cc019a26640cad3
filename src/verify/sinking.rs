//! Assumptions that no run can meet for ever, under which a claim holds for no good reason.

use super::fairness::Fairness;
use super::observer::{Observer, System};
use super::property::{Engine, Reduction};
use super::search::Answer;
use super::space::Space;
use super::starvation::Waiting;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::ir::Machine;
use crate::limits::{Limits, Stop};
use crate::model::Schedule;

/// The graph is searched for a run that lasts whenever it has grown this much.
const GROWTH: usize = 4;

/// Whether every run enters the sink with probability 1, whatever the inputs and the fair schedule. It is false if
/// that takes more than `branches` branches to see, or more work than the engine has.
fn always_sinks(
    engine: Option<Engine>,
    observer: &Observer,
    group: &Group,
    branches: usize,
    limits: &Limits,
) -> Result<bool, Diagnostic> {
    if let Some(engine) = engine {
        return Ok(engine(observer, usize::MAX).is_ok_and(|examined| matches!(examined.answer, Answer::Holds)));
    }
    let quotient = observer.quotient(group);
    let (mut space, fairness) = (Space::new(&quotient, limits), Fairness::of(observer.machine().alphabet()));
    let (mut looked_at, mut sinks) = (0, false);
    let mut search = || -> Result<(), Stop> {
        while !sinks && space.deepen_if_small(branches)? {
            if space.is_complete() || space.expanded().len() > looked_at * GROWTH {
                looked_at = space.expanded().len();
                if Waiting::new(&space)?.can_starve(&fairness)? {
                    break;
                }
                sinks = space.is_complete();
            }
        }
        Ok(())
    };
    match search() {
        Err(Stop::Error(error)) => Err(error),
        Ok(()) | Err(Stop::Limit(_)) => Ok(sinks),
    }
}

/// A warning if no run can meet the `assume`s for ever.
pub fn sink_warning(
    engine: Option<Engine>,
    system: System,
    reduction: Reduction,
    branches: usize,
    limits: &Limits,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let model = system.model;
    if model.assumes.is_empty()
        || !always_sinks(engine, &Observer::of_survival(system), &reduction.group(system, &[]), branches, limits)?
    {
        return Ok(None);
    }
    let runs = match model.schedule {
        Schedule::Synchronous => "every run",
        Schedule::Interleaved | Schedule::Any => "every run in which all instances keep moving",
    };
    let warning = Diagnostic::warning("W1003", format!("{runs} ends by breaking an `assume`"))
        .note("properties ignore all that follows, so every `leadsto` without a bound holds for no good reason");
    Ok(Some(model.assumes.iter().fold(warning, |warning, assume| warning.at(assume.span, "")).in_source(&model.source)))
}

/// As [`sink_warning`], for a design's own assumptions.
pub fn design_sink_warning(
    engine: Option<Engine>,
    design: &dyn Machine,
    branches: usize,
    limits: &Limits,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let group = Group::trivial(design.alphabet().sorts().points());
    let warning = Diagnostic::warning("W1003", "every run ends by breaking an assumption of the design")
        .note("its assertions are checked only up to there; a tied input or a released reset can be the cause");
    Ok(always_sinks(engine, &Observer::of_design_survival(design), &group, branches, limits)?.then_some(warning))
}
