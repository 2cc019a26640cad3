//! Do a model's properties hold? For a circuit: those of its specification, or else its own assertions.

use serde::Serialize;

use super::for_all::{self, Family, Values, Varying};
use super::json::as_object;
use super::search::Engines;
use super::{Context, Engine, GroupSummary, Status, Subject, weak};
use crate::circuit::{Circuit, Lit};
use crate::diagnostic::{Diagnostic, closest};
use crate::ir::{Trace, Valuation};
use crate::limits::{Limit, Stop};
use crate::model::{Claim, Define, ExprKind, Model, Property, Type};
use crate::number::Rational;
use crate::verify::{self, Finding, LeastBound, Reduction, Run, System, Verdict};

/// Whether the `assume`s can be met for ever is looked into for this many branches. A model gets more: so many for
/// each state that a property took.
const BRANCHES_FOR_SINK: usize = 100_000;
const BRANCHES_OF_STATE: usize = 64;

/// How to save work. No verdict depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reduce {
    #[default]
    Auto,
    None,
    Symmetry,
    Weak,
}

#[derive(Clone, Default)]
pub struct Question {
    /// Empty for all.
    pub properties: Vec<String>,
    pub reduce: Reduce,
    pub engine: Engine,
    /// The constant for whose every value the properties are checked, and the values of the others.
    pub for_all: Option<Varying>,
    pub defines: Vec<Define>,
}

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_all: Option<String>,
    pub errors_excluded: bool,
    /// Of a deadlock that was met, if no claim speaks of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps_to_deadlock: Option<usize>,
    pub properties: Vec<PropertyReport>,
}

/// A claim with its conditions as the user wrote them.
pub enum Wording {
    Always(String),
    Reachable(String),
    Leadsto { premise: String, goal: String, within: Option<u64> },
    Before { premise: String, goal: String, rival: String },
    Assertion,
}

#[derive(Serialize)]
pub struct PropertyReport {
    pub name: String,
    #[serde(skip)]
    pub wording: Wording,
    #[serde(skip)]
    pub has_cases: bool,
    #[serde(skip)]
    pub status: Status,
    pub verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// `None` if a limit left them uncounted.
    pub cases: Option<u64>,
    pub cases_checked: u64,
    pub states: u64,
    pub method: String,
    pub group: Option<GroupSummary>,
    pub error_bound: Rational,
    pub notes: Vec<String>,
    /// The inner `None` says that no bound holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_bound: Option<Option<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned: Option<u64>,
    #[serde(flatten)]
    pub values: Option<Values>,
    #[serde(flatten)]
    pub failure: Option<Failure>,
}

#[derive(Serialize)]
pub struct Failure {
    #[serde(serialize_with = "as_object")]
    pub binding: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Run>,
}

#[derive(Serialize)]
struct NamedRun<'a> {
    #[serde(flatten)]
    trace: &'a Trace,
    #[serde(skip_serializing_if = "Option::is_none")]
    premise_step: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trap: Option<Vec<NamedTrapState<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trap_complete: Option<bool>,
}

#[derive(Serialize)]
struct NamedTrapState<'a> {
    state: Valuation<'a>,
    inputs: Vec<Vec<String>>,
}

impl Serialize for Run {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let trace = &self.trace;
        let states = self.trap.iter().flat_map(|trap| &trap.states).map(|state| NamedTrapState {
            state: trace.valuation(&state.values),
            inputs: state.inputs.iter().map(|(input, _)| trace.alphabet.input_names(input)).collect(),
        });
        let (trap, trap_complete) = self.trap.as_ref().map(|trap| (states.collect(), trap.is_whole)).unzip();
        NamedRun { trace, premise_step: self.premise_step.map(|step| step + 1), trap, trap_complete }
            .serialize(serializer)
    }
}

impl Report {
    pub fn status(&self) -> Status {
        Status::of_all(self.properties.iter().map(|property| property.status))
    }

    /// Each counterexample, with the name of its property. One that ends in a trap goes on into it.
    pub fn traces(&self) -> Vec<(&str, &Trace)> {
        let runs = self.properties.iter().filter_map(|it| Some((&*it.name, it.failure.as_ref()?.witness.as_ref()?)));
        runs.map(|(name, run)| (name, run.prolonged.as_ref().unwrap_or(&run.trace))).collect()
    }
}

impl Wording {
    fn of(model: &Model, claim: &Claim) -> Wording {
        let quote =
            |part: &crate::model::Expr| model.source.slice(part.span).split_whitespace().collect::<Vec<_>>().join(" ");
        match claim {
            Claim::Always(invariant) => Wording::Always(quote(invariant)),
            Claim::Reachable(goal) => Wording::Reachable(quote(goal)),
            Claim::Leadsto { premise, goal, within } => {
                Wording::Leadsto { premise: quote(premise), goal: quote(goal), within: *within }
            }
            Claim::Before { premise, goal, rival } => {
                Wording::Before { premise: quote(premise), goal: quote(goal), rival: quote(rival) }
            }
        }
    }
}

impl PropertyReport {
    fn new(name: &str, wording: Wording, finding: Finding) -> PropertyReport {
        let (status, verdict, reason, failure) = match finding.verdict {
            Verdict::Holds => (Status::Holds, "holds", None, None),
            Verdict::Undecided(limit) => (Status::Undecided, "undecided", Some(limit.to_string()), None),
            Verdict::Fails(it) => {
                (Status::Fails, "fails", None, Some(Failure { binding: it.binding, witness: it.run }))
            }
        };
        PropertyReport {
            name: name.to_owned(),
            wording,
            has_cases: false,
            status,
            verdict,
            cases: Some(finding.cases).filter(|&cases| cases > 0 || reason.is_none()),
            reason,
            cases_checked: finding.cases_checked,
            states: finding.states,
            method: finding.method,
            group: finding.group.as_ref().map(GroupSummary::of),
            // A counterexample has been replayed, whatever group led to it.
            error_bound: if failure.is_some() { Rational::ZERO } else { finding.doubt.bound() },
            notes: finding.notes,
            least_bound: finding.least_bound.map(|bound| match bound {
                LeastBound::Steps(steps) => Some(steps),
                LeastBound::Unbounded => None,
            }),
            pruned: finding.pruned,
            values: None,
            failure,
        }
    }
}

impl Question {
    fn reduction(&self) -> Reduction {
        if self.reduce == Reduce::None { Reduction::None } else { Reduction::Symmetry }
    }

    /// The positions of the names that are asked for.
    pub(super) fn chosen(&self, owner: &str, names: &[&str]) -> Result<Vec<usize>, Diagnostic> {
        if let Some(unknown) = self.properties.iter().find(|name| !names.contains(&name.as_str())) {
            let error = Diagnostic::error("E1003", format!("`{owner}` has no property `{unknown}`"));
            return Err(match closest(unknown, names.iter().copied()) {
                Some(near) => error.help(format!("did you mean `{near}`?")),
                None if names.is_empty() => error.note("it has none at all"),
                None => error.note(format!("its properties are {}", names.join(", "))),
            });
        }
        let is_wanted =
            |&at: &usize| self.properties.is_empty() || self.properties.iter().any(|name| name == names[at]);
        Ok((0..names.len()).filter(is_wanted).collect())
    }

    fn check(
        &self,
        engines: Option<&Engines>,
        system: System,
        property: &Property,
        context: &Context,
    ) -> Result<Finding, Stop> {
        match (engines, self.reduce) {
            (Some(engines), _) => engines
                .check(&|engine, limits| verify::check_property_by(engine, system, property, self.reduction(), limits)),
            (None, Reduce::Auto) => weak::check_if_it_helps(system.model, property, &context.limits),
            (None, Reduce::Weak) => weak::check(system.model, property, &context.limits),
            (None, _) => verify::check_property_by(None, system, property, self.reduction(), &context.limits),
        }
    }
}

fn of_assertions(circuit: &Circuit, question: &Question, context: &Context) -> Result<Vec<PropertyReport>, Stop> {
    let assertions = &circuit.gates().bad;
    if assertions.is_empty() && circuit.unread.is_empty() {
        let error = Diagnostic::error("E1004", format!("`{}` has no assertion to verify", circuit.name));
        return Err(error.help("`--spec FILE.ptx` gives a circuit properties; `ptxc audit` needs none").into());
    }
    let (engines, mut reports) = (Engines::new(circuit.gates(), question.engine, &context.limits), Vec::new());
    for position in question.chosen(&circuit.name, &assertions.iter().map(|it| &*it.name).collect::<Vec<_>>())? {
        let finding = engines
            .check(&|engine, limits| verify::check_assertion(engine, circuit, assertions[position].signal, limits))?;
        reports.push(PropertyReport::new(&assertions[position].name, Wording::Assertion, finding));
    }
    if reports.iter().any(|report| report.status == Status::Holds) && circuit.gates().constraint() != Lit::TRUE {
        let warning = verify::design_sink_warning(circuit, BRANCHES_FOR_SINK, &context.limits)?;
        warning.into_iter().for_each(|warning| context.warn(warning));
    }
    for unread in circuit.unread.iter().filter(|_| question.properties.is_empty()) {
        let verdict = Verdict::Undecided(Limit::Other(unread.message.clone()));
        let finding = Finding { cases_checked: 0, ..Finding::new(verdict, "none") };
        reports.push(PropertyReport::new("(not read)", Wording::Assertion, finding));
    }
    Ok(reports)
}

/// Whether the model can raise no run-time error, as far as a short look shows.
fn scan_for_errors(subject: &Subject, context: &Context) -> Result<bool, Stop> {
    let Some(program) = subject.program() else { return Ok(true) };
    match subject.study(context) {
        Ok(study) => {
            subject.warn_if_explored(&study, context);
            Ok(study.errors_excluded())
        }
        // Each property then says for itself that it is undecided.
        Err(Stop::Limit(_)) => Ok(!program.may_fail),
        Err(error) => Err(error),
    }
}

fn warn_of_empty_success(system: System, question: &Question, report: &Report, context: &Context) -> Result<(), Stop> {
    if report.properties.is_empty() {
        let warning = Diagnostic::warning("W1004", "there is nothing to verify")
            .at(system.model.name_span, "this model has no property")
            .help("add one, such as `property served for i in proc: req[i] leadsto grant[i];`");
        context.warn(warning.in_source(&system.model.source));
    }
    let successes = report
        .properties
        .iter()
        .filter(|it| it.status == Status::Holds && !matches!(it.wording, Wording::Reachable(_)));
    if let Some(states) = successes.map(|property| if system.design.is_some() { 0 } else { property.states }).max() {
        let branches = (states as usize * BRANCHES_OF_STATE).max(BRANCHES_FOR_SINK);
        let warning = verify::sink_warning(system, question.reduction(), branches, &context.limits)?;
        warning.into_iter().for_each(|warning| context.warn(warning));
    }
    Ok(())
}

pub fn answer(subject: &Subject, question: &Question, context: &Context) -> Result<Report, Stop> {
    let mut report = Report {
        model: subject.name.clone(),
        processes: question.for_all.is_none().then_some(subject.alphabet().processes),
        for_all: question.for_all.as_ref().map(|varying| varying.constant.clone()),
        errors_excluded: true,
        steps_to_deadlock: None,
        properties: Vec::new(),
    };
    let design = subject.circuit();
    if question.for_all.is_some() && design.is_some() {
        return Err(Diagnostic::error("E0507", "`--for-all` reads a .ptx model, not a circuit").into());
    }
    let Some(whole) = subject.model() else {
        let circuit = design.expect("it is no model");
        return Ok(Report { properties: of_assertions(circuit, question, context)?, ..report });
    };
    let chosen = question.chosen(&whole.name, &whole.properties.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
    let family = question.for_all.as_ref().map(|varying| Family::new(whole, &question.defines, varying)).transpose()?;
    // What holds for this one value says nothing of the others.
    report.errors_excluded = family.is_none() && scan_for_errors(subject, context)?;
    // Each search copies the model, and has no use for these.
    let model = Model { properties: Vec::new(), measures: Vec::new(), ..whole.clone() };
    let system = System { model: &model, design: design.map(|circuit| circuit as _) };
    let engines = design.map(|circuit| Engines::new(circuit.gates(), question.engine, &context.limits));
    for position in chosen {
        let property = &whole.properties[position];
        let (finding, values) = match &family {
            None => (question.check(engines.as_ref(), system, property, context)?, None),
            Some(family) => {
                let (finding, values) =
                    for_all::check_property(family, position, question.reduction(), &context.limits)?;
                (finding, Some(values))
            }
        };
        finding.warnings.iter().for_each(|warning| context.warn(warning.clone()));
        report.errors_excluded |= finding.saw_every_step;
        report.steps_to_deadlock = report.steps_to_deadlock.or(finding.steps_to_deadlock);
        let plain = PropertyReport::new(&property.name, Wording::of(whole, &property.claim), finding);
        report.properties.push(PropertyReport { has_cases: !property.binders.binders.is_empty(), values, ..plain });
    }
    let is_deadlock = |part: &ExprKind| matches!(part, ExprKind::Call(def, _) if Some(*def) == whole.deadlock);
    if whole.properties.iter().any(|property| verify::mentions(whole, &property.claim, is_deadlock)) {
        report.steps_to_deadlock = None;
    }
    warn_of_empty_success(system, question, &report, context)?;
    Ok(report)
}
