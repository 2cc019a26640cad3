//! Do a model's properties hold? For a circuit: those of its specification, or else its own assertions.

mod report;

pub use self::report::{Failure, PropertyReport, Report, Wording};
use super::for_all::{self, Family, Varying};
use super::search::Engines;
use super::{Context, Engine, Status, Subject, weak};
use crate::circuit::{Circuit, Lit};
use crate::diagnostic::{Diagnostic, closest};
use crate::limits::{Limit, Stop};
use crate::model::{Claim, Define, ExprKind, Model, Property};
use crate::verify::{self, Finding, Reduction, System, Verdict};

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

/// A verdict that rests on one run is open if the run may break an assumption that was not read.
fn heed_unread(circuit: &Circuit, is_reachability: bool, mut finding: Finding) -> Finding {
    let outcome = match finding.verdict {
        Verdict::Holds if is_reachability => "a run gets there",
        Verdict::Fails(_) if !is_reachability => "a run breaks it",
        Verdict::Holds | Verdict::Fails(_) | Verdict::Undecided(_) => return finding,
    };
    if circuit.unread.iter().any(|unread| unread.code == "W0614") {
        let reason = format!("{outcome}, but an assumption could not be read, and may rule that run out");
        (finding.verdict, finding.least_bound) = (Verdict::Undecided(Limit::Other(reason)), None);
    }
    finding
}

fn of_unread(unread: &Diagnostic) -> PropertyReport {
    let place = unread.source.as_ref().zip(unread.position());
    let name = place.map_or("(not read)".to_owned(), |(source, (line, _))| format!("{}:{line}", source.name));
    let reason = [&unread.message].into_iter().chain(unread.notes.first()).cloned().collect::<Vec<_>>().join(": ");
    let finding = Finding { cases_checked: 0, ..Finding::new(Verdict::Undecided(Limit::Other(reason)), "none") };
    PropertyReport::new(&name, Wording::Assertion(None), finding)
}

fn of_assertions(circuit: &Circuit, question: &Question, context: &Context) -> Result<Vec<PropertyReport>, Stop> {
    let assertions = &circuit.gates().bad;
    if assertions.is_empty() && circuit.unread.is_empty() {
        let error = Diagnostic::error("E1004", format!("`{}` has no assertion to verify", circuit.name));
        return Err(error.help("`--spec FILE.ptx` gives a circuit properties; `ptxc audit` needs none").into());
    }
    let (engines, mut reports) = (Engines::new(circuit.gates(), question.engine, &context.limits), Vec::new());
    for position in question.chosen(&circuit.name, &assertions.iter().map(|it| &*it.name).collect::<Vec<_>>())? {
        let bad = &assertions[position];
        let finding = engines.check(&|engine, limits| verify::check_assertion(engine, circuit, bad.signal, limits))?;
        let wording = Wording::Assertion(bad.place.clone());
        reports.push(PropertyReport::new(&bad.name, wording, heed_unread(circuit, false, finding)));
    }
    if reports.iter().any(|report| report.status == Status::Holds) && circuit.gates().constraint() != Lit::TRUE {
        let warning = engines
            .for_a_warning(|engine| verify::design_sink_warning(engine, circuit, BRANCHES_FOR_SINK, &context.limits))?;
        warning.into_iter().for_each(|warning| context.warn(warning));
    }
    reports.extend(circuit.unread.iter().filter(|_| question.properties.is_empty()).map(of_unread));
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

fn warn_of_empty_success(
    engines: Option<&Engines>,
    system: System,
    question: &Question,
    report: &Report,
    context: &Context,
) -> Result<(), Stop> {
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
        let look = |engine: Option<verify::Engine>| {
            verify::sink_warning(engine, system, question.reduction(), branches, &context.limits)
        };
        let warning = engines.map_or_else(|| look(None), |engines| engines.for_a_warning(look))?;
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
        let (mut finding, values) = match &family {
            None => (question.check(engines.as_ref(), system, property, context)?, None),
            Some(family) => {
                let (finding, values) =
                    for_all::check_property(family, position, question.reduction(), &context.limits)?;
                (finding, Some(values))
            }
        };
        if let Some(circuit) = design {
            finding = heed_unread(circuit, matches!(property.claim, Claim::Reachable(_)), finding);
        }
        finding.warnings.iter().for_each(|warning| context.warn(warning.clone()));
        report.errors_excluded |= finding.saw_every_step;
        report.steps_to_deadlock = report.steps_to_deadlock.or(finding.steps_to_deadlock);
        report.properties.push(PropertyReport { values, ..PropertyReport::of(whole, property, finding) });
    }
    let is_deadlock = |part: &ExprKind| matches!(part, ExprKind::Call(def, _) if Some(*def) == whole.deadlock);
    if whole.properties.iter().any(|property| verify::mentions(whole, &property.claim, is_deadlock)) {
        report.steps_to_deadlock = None;
    }
    warn_of_empty_success(engines.as_ref(), system, question, &report, context)?;
    Ok(report)
}
