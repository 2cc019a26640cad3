//! By how much? The values of a model's measures, and whether they keep their bounds.

mod report;

use std::collections::{BTreeMap, BTreeSet};

pub use self::report::*;
use super::{Context, Interim, Subject, vacuity};
use crate::diagnostic::{Diagnostic, closest};
use crate::ir::{Explorer, SMALL_MODEL_BRANCHES};
use crate::limits::{Limit, Limits, Stop};
use crate::measure::Task;
pub use crate::measure::{Accuracy, Aim, Distribution, Idling, Value};
use crate::model::{Load, Measure, Model};
use crate::simulate::{self, Estimation};
pub use crate::simulate::{Estimate, Simulation};

#[derive(Clone)]
pub struct Question {
    /// The names of the measures, or none for all.
    pub measures: Vec<String>,
    pub accuracy: Accuracy,
    pub uses_symmetry: bool,
    /// Estimates, in place of values.
    pub simulation: Option<Simulation>,
    /// Whether each delay's distribution is worked out too.
    pub wants_distributions: bool,
}

impl Default for Question {
    fn default() -> Question {
        Question {
            measures: Vec::new(),
            accuracy: Accuracy::default(),
            uses_symmetry: true,
            simulation: None,
            wants_distributions: false,
        }
    }
}

fn chosen<'m>(model: &'m Model, names: &[String]) -> Result<Vec<&'m Measure>, Diagnostic> {
    let declared: Vec<&str> = model.measures.iter().map(|measure| measure.name.as_str()).collect();
    if declared.is_empty() {
        return Err(Diagnostic::error("E1203", format!("`{}` has no measure", model.name))
            .help("add one, such as `measure share for i in proc: average grant[i];`"));
    }
    if let Some(name) = names.iter().find(|name| !declared.contains(&name.as_str())) {
        let error = Diagnostic::error("E1204", format!("`--measure {name}`: there is no measure of that name"));
        return Err(match closest(name, declared.iter().copied()) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error.note(format!("the measures are {}", declared.join(", "))),
        });
    }
    Ok(model.measures.iter().filter(|measure| names.is_empty() || names.contains(&measure.name)).collect())
}

impl Subject {
    /// For `--under`: its model or specification, and the load of this name there.
    pub fn load_named(&self, name: &str) -> Result<(&Model, &Load), Diagnostic> {
        let error = Diagnostic::error("E1210", format!("`--under {name}`: there is no load of that name"));
        let Some(model) = self.model() else {
            return Err(error.help("a circuit gets its loads from `--spec FILE.ptx`"));
        };
        let declared: Vec<&str> = model.loads.iter().map(|load| load.name.as_str()).collect();
        let position = declared.iter().position(|load| *load == name);
        position.map(|load| (model, &model.loads[load])).ok_or_else(|| match closest(name, declared.iter().copied()) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if declared.is_empty() => error.help(format!("declare it, as in `load {name} drives req {{ ... }}`")),
            None => error.note(format!("the loads are {}", declared.join(", "))),
        })
    }
}

/// Whether the subject is known to have no run-time error. It raises any of a small model.
pub(super) fn exclude_errors(subject: &Subject, context: &Context) -> Result<bool, Stop> {
    let Some(program) = subject.program().filter(|program| program.may_fail) else { return Ok(true) };
    // The scan has a bound of its own, and `--max-states` must not hide an error from it.
    let limits = Limits { max_states: usize::MAX, ..context.limits.clone() };
    match Explorer::new(program, &limits).finish_if_small(SMALL_MODEL_BRANCHES) {
        Err(Stop::Limit(_)) => Ok(false),
        scanned => scanned,
    }
}

/// A limit leaves a measure undecided, so the only `Stop` is an error.
pub fn answer(subject: &Subject, question: &Question, context: &Context) -> Result<Report, Stop> {
    let report = answer_each(subject, question, context, &Interim::default())?;
    report.errors.first().cloned().map_or(Ok(report), |error| Err(error.into()))
}

/// What there is, with this reason for the measures that have had no result yet.
pub fn abandon(interim: &Interim<Report>, reason: &str) -> Option<Report> {
    let mut report = interim.take()?;
    for measurement in report.measures.iter_mut().filter(|measurement| measurement.is_pending) {
        (measurement.reason, measurement.is_too_large) = (Some(reason.to_owned()), true);
    }
    Some(report)
}

/// As [`answer`], but an error that one measure meets leaves only that one undecided, and goes into the report.
pub fn answer_each(
    subject: &Subject,
    question: &Question,
    context: &Context,
    interim: &Interim<Report>,
) -> Result<Report, Stop> {
    let whole = subject.model().ok_or_else(|| {
        Diagnostic::error("E1205", "a circuit has no measures of its own")
            .help("give it some with `--spec FILE.ptx`; for an arbiter's shares and waits, `ptxc audit` needs none")
    })?;
    let (measures, model) = (chosen(whole, &question.measures)?, &whole.without_questions());
    let (mut model_is_clean, mut clean_loads) = (exclude_errors(subject, context)?, BTreeMap::new());
    let measured = subject.system(model);
    let (alphabet, mut error_places) = (subject.alphabet(), BTreeSet::new());
    let blank = |measure| Measurement::new(measured, measure, alphabet, question.simulation);
    let report = Report {
        model: subject.name.clone(),
        processes: alphabet.processes,
        errors_excluded: false,
        measures: measures.iter().map(|measure| Measurement { is_pending: true, ..blank(measure) }).collect(),
        errors: Vec::new(),
    };
    interim.begin(report);
    let (mut delays, mut estimations) = (BTreeSet::new(), BTreeMap::new());
    let tasks = measures.iter().map(|&measure| {
        let is_new = |delay| delays.insert((measure.load, delay));
        let wants_distribution =
            question.wants_distributions && delay_text(model, &measure.quantity).is_some_and(is_new);
        let (accuracy, uses_symmetry) = (&question.accuracy, question.uses_symmetry);
        Task { measured, measure, accuracy, uses_symmetry, wants_distribution, limits: &context.limits }
    });
    let tasks: Vec<Task> = tasks.collect();
    for (position, measure) in measures.iter().enumerate() {
        let mut measurement = blank(measure);
        context.limits.forget_work();
        // One measure that visits all states under a load speaks for the others.
        let load_is_clean =
            clean_loads.entry(measure.load).or_insert(measure.load.is_none() && model.assumes.is_empty());
        let measured = vacuity::trust_runs(subject, "each run counts towards it").and_then(|()| {
            if let Some(simulation) = question.simulation {
                let estimation = estimate(&tasks, position, simulation, &mut estimations)?;
                measurement.record_estimates(model, measure, estimation);
                return Ok(());
            }
            let finding = tasks[position].run()?;
            *load_is_clean |= finding.errors_excluded;
            measurement.record(model, measure, finding);
            let sees_all = measure.load.is_none() && measure.quantity.is_long_run();
            model_is_clean |= sees_all && measurement.reason.is_none() && measurement.cases > 0;
            Ok(())
        });
        match measured {
            Ok(()) if measurement.results.is_empty() => {
                let warning = Diagnostic::warning("W1201", format!("`{}` says nothing: it has no case", measure.name));
                context.warn(warning.at(measure.span, "no binding meets its `for`").in_sources(&model.sources));
            }
            Ok(()) => {}
            Err(Stop::Limit(limit)) => {
                let reason = if limit.is_users() { context.explain(&limit) } else { limit.to_string() };
                (measurement.reason, measurement.is_too_large) = (Some(reason), is_about_size(&limit));
            }
            Err(Stop::Error(error)) => {
                measurement.reason = Some(format!("it meets the error {}: {}", error.code, error.message));
                if error_places.insert((error.code, error.span())) {
                    interim.edit(|report| report.errors.push(error));
                }
            }
        }
        interim.edit(|report| report.measures[position] = measurement);
    }
    let report = interim.take().ok_or(Limit::Cancelled)?;
    let loads_are_clean = clean_loads.into_values().all(|is_clean| is_clean);
    Ok(Report { errors_excluded: model_is_clean && loads_are_clean && report.errors.is_empty(), ..report })
}

/// Measures of the long run under one load share their runs, and leave their estimates in `known`. If that meets an
/// error, each has `None` there and goes alone, so that only those at fault are lost.
fn estimate(
    tasks: &[Task],
    position: usize,
    simulation: Simulation,
    known: &mut BTreeMap<usize, Option<Estimation>>,
) -> Result<Estimation, Stop> {
    let load_of = |task: &Task| task.measure.quantity.is_long_run().then_some(task.measure.load);
    let shares = |(other, task): &(usize, &Task)| {
        *other == position || load_of(task).is_some_and(|load| Some(load) == load_of(&tasks[position]))
    };
    if !known.contains_key(&position) {
        let (positions, together): (Vec<usize>, Vec<Task>) =
            tasks.iter().enumerate().skip(position).filter(shares).unzip();
        match simulate::estimate(&together, simulation) {
            Ok(estimations) => known.extend(positions.into_iter().zip(estimations.into_iter().map(Some))),
            Err(Stop::Error(_)) if together.len() > 1 => known.extend(positions.into_iter().map(|it| (it, None))),
            Err(stop) => return Err(stop),
        }
    }
    let alone = || Ok(simulate::estimate(&tasks[position..=position], simulation)?.remove(0));
    known.remove(&position).flatten().map_or_else(alone, Ok)
}
