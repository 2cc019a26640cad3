//! By how much? The values of a model's measures, and whether they keep their bounds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::json::as_object;
use super::{Context, GroupSummary, Interim, Status, Subject, vacuity};
use crate::diagnostic::{Diagnostic, closest};
use crate::ir::{Alphabet, Explorer, SMALL_MODEL_BRANCHES, Trace};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::System;
pub use crate::measure::{Accuracy, Aim, Demand, Distribution, Idling, Value};
use crate::measure::{Case, Finding, Orbit, Task, part_text};
use crate::model::{ExprKind, Load, Measure, Model, Quantity};
use crate::quotient::show_binding;
use crate::simulate::{self, Estimation};
pub use crate::simulate::{Estimate, Simulation};

/// More bindings than this are abridged in a row.
const LISTED_BINDINGS: usize = 8;
pub const ADVISED_STEPS: u64 = 1_000_000;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Holds,
    Fails,
    Undecided,
}

/// The values for one binding. A limit can leave either out.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(serialize_with = "as_object")]
    pub binding: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most: Option<Value>,
    /// In place of those two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// Of a delay, if that was asked for, and is not an earlier measure's.
    #[serde(skip)]
    pub distribution: Distribution,
    /// Bindings with the same number are alike by symmetry.
    pub orbit: usize,
    /// Each stated bound, and whether it is kept.
    #[serde(skip)]
    pub demands: Vec<(Demand, Option<bool>)>,
}

/// Bindings that have the same values and state the same bounds.
pub struct Row<'m> {
    /// Such as `i = 1, 2` or `every i`. Empty if the measure has no `for`.
    pub bindings: String,
    pub outcome: &'m Outcome,
}

/// What the adversary does to break a bound.
#[derive(Serialize)]
pub struct Witness {
    #[serde(serialize_with = "as_object")]
    pub binding: Vec<(String, String)>,
    pub extreme: Aim,
    #[serde(flatten)]
    pub run: Trace,
}

/// How estimates came about.
#[derive(Serialize)]
pub struct Statistical {
    pub confidence: &'static str,
    pub steps: u64,
    pub runs: usize,
    pub seed: u64,
    /// The runs were slow to forget their start, and some interval is wider for that.
    pub mixes_slowly: bool,
}

impl Statistical {
    pub fn of(simulation: Simulation) -> Statistical {
        let Simulation { steps, seed } = simulation;
        Statistical { confidence: "0.99", steps, runs: simulation.runs(), seed, mixes_slowly: false }
    }
}

#[derive(Serialize)]
pub struct Measurement {
    pub name: String,
    /// As the text has it, such as `average grant[i]`.
    pub quantity: String,
    pub load: Option<String>,
    /// `None` if it states no bound.
    pub verdict: Option<Verdict>,
    pub cases: usize,
    pub cases_checked: usize,
    pub states: usize,
    pub group: Option<GroupSummary>,
    /// The inputs that the adversary chooses, and whether it chooses who moves.
    pub free_inputs: Vec<String>,
    pub free_moves: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistical: Option<Statistical>,
    pub results: Vec<Outcome>,
    /// The extremes that are 0 or infinite when the adversary does nothing, and not otherwise always.
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    pub idling: Vec<(Aim, Idling)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// Why something is undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// A command that would estimate what a limit has left undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// If it is a delay's mean or quantile, that delay as the text has it.
    #[serde(skip)]
    pub delay: Option<String>,
    #[serde(skip)]
    can_be_simulated: bool,
    #[serde(skip)]
    is_too_large: bool,
    #[serde(skip)]
    is_pending: bool,
}

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    /// Those that `ptxc build` would find, errors in the loads, and states in which every choice could break an `assume`.
    /// None lies where a measure's runs go, so the values stand either way.
    pub errors_excluded: bool,
    pub measures: Vec<Measurement>,
    /// The run-time errors that have left some measures without a value.
    #[serde(skip)]
    pub errors: Vec<Diagnostic>,
}

impl Report {
    pub fn status(&self) -> Status {
        Status::of_all(self.measures.iter().map(Measurement::status))
    }

    /// `command` is the one that measures this subject, with no option.
    pub fn advise(&mut self, command: &str) {
        for measurement in self.measures.iter_mut().filter(|it| it.is_too_large && it.can_be_simulated) {
            measurement.advice = Some(format!("{command} --measure {} --simulate {ADVISED_STEPS}", measurement.name));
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

fn quantity_text(model: &Model, quantity: &Quantity) -> String {
    let text = |part| part_text(model, part);
    match quantity {
        Quantity::Chance { goal, within: None } => format!("chance {}", text(goal)),
        Quantity::Chance { goal, within: Some(last) } => match &last.kind {
            ExprKind::Number(last) => format!("chance {} within {last}", text(goal)),
            _ => format!("chance {} within {}", text(goal), text(last)),
        },
        Quantity::ChanceBefore { goal, rival } => format!("chance {} before {}", text(goal), text(rival)),
        Quantity::Total { amount, until } => format!("total {} until {}", text(amount), text(until)),
        Quantity::Average(amount) => format!("average {}", text(amount)),
        Quantity::Ratio { amount, per } => format!("average {} per {}", text(amount), text(per)),
        Quantity::Delay { quantile, .. } => {
            let quantile = quantile.as_ref().map(|fraction| format!("quantile {} of ", text(fraction)));
            quantile.into_iter().chain(delay_text(model, quantity)).collect()
        }
    }
}

fn delay_text(model: &Model, quantity: &Quantity) -> Option<String> {
    let Quantity::Delay { from, until, .. } = quantity else { return None };
    Some(format!("delay {} until {}", part_text(model, from), part_text(model, until)))
}

/// Whether fewer states would avoid it.
fn is_about_size(limit: &Limit) -> bool {
    matches!(limit.cause(), Limit::States(_) | Limit::Memory(_) | Limit::Time(_) | Limit::Branches | Limit::Work(_))
}

pub fn binding_text(binding: &[(String, String)]) -> String {
    binding.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

impl Outcome {
    /// Whether the least and the most are not known to be alike, to the digits that are shown.
    pub fn has_range(&self) -> bool {
        match (&self.least, &self.most) {
            (Some(Value::Finite(least)), Some(Value::Finite(most))) => {
                least.upper < most.lower || least.to_string() != most.to_string()
            }
            (least, most) => least != most,
        }
    }
}

impl Measurement {
    pub fn status(&self) -> Status {
        match self.verdict {
            Some(Verdict::Fails) => Status::Fails,
            _ if self.reason.is_some() => Status::Undecided,
            _ => Status::Holds,
        }
    }

    /// One for each orbit, unless its bindings state different bounds.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let mut sorted: Vec<&Outcome> = self.results.iter().collect();
        sorted.sort_by_key(|result| result.orbit);
        let bindings = |alike: &[&Outcome]| match (&alike[0].binding[..], alike.len()) {
            (only, 1) => binding_text(only),
            ([(name, _)], count) if count == self.cases => format!("every {name}"),
            ([(name, _)], ..=LISTED_BINDINGS) => {
                format!("{name} = {}", Vec::from_iter(alike.iter().map(|it| &*it.binding[0].1)).join(", "))
            }
            (first, count) => format!("{} ({} more alike)", binding_text(first), count - 1),
        };
        let chunks = sorted.chunk_by(|a, b| (a.orbit, &a.demands) == (b.orbit, &b.demands));
        chunks.map(|alike| Row { bindings: bindings(alike), outcome: alike[0] }).collect()
    }

    /// Before any work.
    fn new(system: System, measure: &Measure, alphabet: &Alphabet, simulation: Option<Simulation>) -> Measurement {
        let (model, load) = (system.model, measure.load.map(|load| &system.model.loads[load]));
        let inputs = alphabet.inputs.families().iter().enumerate();
        let free = inputs.filter(|(input, _)| load.is_none_or(|load| !load.drives.contains(input)));
        Measurement {
            name: measure.name.clone(),
            quantity: quantity_text(model, &measure.quantity),
            load: load.map(|load| load.name.clone()),
            verdict: (!measure.bounds.is_empty()).then_some(Verdict::Undecided),
            cases: 0,
            cases_checked: 0,
            states: 0,
            group: None,
            free_inputs: free.map(|(_, family)| family.name.clone()).collect(),
            free_moves: alphabet.mover_count() > 1,
            statistical: simulation.map(Statistical::of),
            results: Vec::new(),
            idling: Vec::new(),
            witness: None,
            reason: None,
            advice: None,
            delay: delay_text(model, &measure.quantity),
            can_be_simulated: simulation.is_none() && simulate::undriven(system, load) == (Vec::new(), false),
            is_too_large: false,
            is_pending: false,
        }
    }

    fn record_estimates(&mut self, model: &Model, measure: &Measure, estimation: Estimation) {
        let Estimation { cases, orbits, group } = estimation;
        let outcome = |Case { binding, orbit, demands }: Case| Outcome {
            binding: show_binding(model, &measure.binders, &binding),
            least: None,
            most: None,
            estimate: orbits[orbit].estimate.clone().ok(),
            distribution: orbits[orbit].distribution.clone(),
            orbit,
            demands: demands.into_iter().map(|demand| (demand, None)).collect(),
        };
        self.results = cases.into_iter().map(outcome).collect();
        (self.cases, self.cases_checked) = (self.results.len(), self.results.len());
        self.group = (orbits.len() < self.cases).then(|| GroupSummary::of(&group));
        self.statistical.iter_mut().for_each(|it| it.mixes_slowly = orbits.iter().any(|orbit| orbit.is_slow));
        let limit = orbits.iter().find_map(|orbit| orbit.estimate.as_ref().err()).map(Limit::to_string);
        self.reason = limit.or(self.verdict.map(|_| "an estimate proves no bound".to_owned()));
    }

    fn record(&mut self, model: &Model, measure: &Measure, finding: Finding) {
        let Finding { cases, orbits, group, .. } = finding;
        let value = |orbit: &Orbit, aim: Aim| orbit.extremes[aim as usize].as_ref().map(|it| it.value.clone());
        let outcome = |Case { binding, orbit, demands }: Case| {
            let found: &Orbit = &orbits[orbit];
            let judge = |demand: Demand| {
                let is_met = value(found, demand.aim).and_then(|value| demand.is_met_by(&value));
                (demand, is_met)
            };
            Outcome {
                binding: show_binding(model, &measure.binders, &binding),
                least: value(found, Aim::Least),
                most: value(found, Aim::Most),
                estimate: None,
                distribution: found.distribution.clone(),
                orbit,
                demands: demands.into_iter().map(judge).collect(),
            }
        };
        self.results = cases.into_iter().map(outcome).collect();
        let has = |answer| self.results.iter().flat_map(|result| &result.demands).any(|demand| demand.1 == answer);
        let open = if has(None) { Verdict::Undecided } else { Verdict::Holds };
        self.verdict = self.verdict.map(|_| if has(Some(false)) { Verdict::Fails } else { open });
        (self.cases, self.cases_checked) = (self.results.len(), orbits.len());
        self.states = orbits.iter().map(|orbit| orbit.states).sum();
        self.group = (!group.generators().is_empty()).then(|| GroupSummary::of(&group));
        // How far it got is in `states`.
        let limit = orbits.iter().find_map(|orbit| orbit.limit.as_ref());
        (self.reason, self.is_too_large) = (limit.map(Limit::to_string), limit.is_some_and(is_about_size));
        for orbit in &orbits {
            for (extreme, aim) in orbit.extremes.iter().zip([Aim::Least, Aim::Most]) {
                let Some(extreme) = extreme else { continue };
                let matters = value(orbit, aim.opposite()).is_some_and(|other| other != extreme.value);
                let is_new = self.idling.iter().all(|known| known.0 != aim);
                self.idling.extend(extreme.idling.filter(|_| matters && is_new).map(|idling| (aim, idling)));
                if let Some(run) = extreme.run.clone() {
                    let binding = show_binding(model, &measure.binders, &orbit.binding);
                    self.witness = Some(Witness { binding, extreme: aim, run });
                }
            }
        }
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
