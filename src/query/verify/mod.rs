//! Do a model's properties hold? For a circuit: those of its specification, or else its own assertions.

mod checks;
mod report;
mod weak;

pub(super) use self::checks::check_all;
pub use self::report::{FailedCase, PropertyReport, Report, Wording};
use super::for_all::{self, Family, Varying};
use super::{Context, Engine, Status, Subject, vacuity};
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::{Bad, Circuit};
use crate::limits::{Limit, Stop};
use crate::model::{Claim, Define, ExprKind};
use crate::verify::{self, Claimed, Finding, Reduction, Verdict};

/// Whether the assumptions can be met for ever is looked into for this much work for each state that a property took.
const SURVIVAL_WORK_A_STATE: u64 = 256;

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
}

/// A verdict that rests on one run is open if the run may break an assumption that was not read.
fn heed_unread(subject: &Subject, is_reachability: bool, mut finding: Finding) -> Finding {
    let outcome = match finding.verdict {
        Verdict::Holds if is_reachability => "a run gets there",
        Verdict::Fails(_) if !is_reachability => "a run breaks it",
        Verdict::Holds | Verdict::Fails(_) | Verdict::Undecided(_) => return finding,
    };
    if let Some(doubt) = vacuity::doubt_of_runs(subject, outcome) {
        (finding.verdict, finding.least_bound) = (Verdict::Undecided(doubt), None);
    }
    finding
}

fn of_unread(unread: &Diagnostic) -> PropertyReport {
    let place = unread.place().map(|(source, span)| format!("{}:{}", source.name, source.position(span).0));
    let name = place.unwrap_or("(not read)".to_owned());
    let reason = [&unread.message].into_iter().chain(unread.notes.first()).cloned().collect::<Vec<_>>().join(": ");
    let finding = Finding { cases_checked: 0, ..Finding::new(Verdict::Undecided(Limit::Other(reason)), "none") };
    PropertyReport::new(&name, Wording::Assertion(None), finding)
}

fn of_assertions(
    subject: &Subject,
    circuit: &Circuit,
    question: &Question,
    context: &Context,
) -> Result<Vec<PropertyReport>, Stop> {
    let assertions = &circuit.gates().bad;
    if assertions.is_empty() && subject.unread().is_empty() {
        let error = Diagnostic::error("E1004", format!("`{}` has no assertion to verify", subject.name));
        return Err(error.help("`--spec FILE.ptx` gives a circuit properties; `ptxc audit` needs none").into());
    }
    let chosen = question.chosen(&subject.name, &assertions.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
    let claims: Vec<_> = chosen.iter().map(|&position| Claimed::Assertion(circuit, &assertions[position])).collect();
    let mut reports = Vec::new();
    for (position, finding) in chosen.into_iter().zip(check_all(&claims, question, &context.limits)?) {
        let Bad { name, is_cover, place, .. } = &assertions[position];
        finding.warnings.iter().for_each(|warning| context.warn(warning.clone()));
        let wording = if *is_cover { Wording::Cover(place.clone()) } else { Wording::Assertion(place.clone()) };
        reports.push(PropertyReport::new(name, wording, heed_unread(subject, *is_cover, finding)));
    }
    warn_if_every_run_ends(subject, question, &reports, context)?;
    reports.extend(subject.unread().iter().filter(|_| question.properties.is_empty()).map(|it| of_unread(&it.warning)));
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

/// A claim that holds then says less than it seems to.
fn warn_if_every_run_ends(
    subject: &Subject,
    question: &Question,
    reports: &[PropertyReport],
    context: &Context,
) -> Result<(), Stop> {
    let is_success = |it: &&PropertyReport| {
        it.status == Status::Holds && !matches!(it.wording, Wording::Reachable(_) | Wording::Cover(_))
    };
    // The states that diagrams count say nothing of their work.
    let states = reports.iter().filter(is_success).map(|it| subject.program().map_or(0, |_| it.states)).max();
    let (how, mut ends) = ((question.engine, question.reduction()), reports.iter().any(|it| it.every_run_ends));
    if let Some(states) = states.filter(|_| !ends && question.for_all.is_none()) {
        ends = vacuity::every_run_ends(subject, how, states.saturating_mul(SURVIVAL_WORK_A_STATE), context)?;
    }
    ends.then(|| vacuity::warning(subject)).into_iter().for_each(|warning| context.warn(warning));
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
    if question.for_all.is_some() && subject.program().is_none() {
        return Err(Diagnostic::error("E0507", "`--for-all` reads a .ptx model, not a circuit").into());
    }
    let Some(whole) = subject.model() else {
        let circuit = subject.gates().expect("what has no text has gates");
        return Ok(Report { properties: of_assertions(subject, circuit, question, context)?, ..report });
    };
    let chosen = question.chosen(&whole.name, &whole.properties.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
    let family = question.for_all.as_ref().map(|varying| Family::new(whole, &question.defines, varying)).transpose()?;
    // What holds for this one value says nothing of the others.
    report.errors_excluded = family.is_none() && scan_for_errors(subject, context)?;
    // Each search copies the model, and has no use for these.
    let model = whole.without_questions();
    let findings: Vec<_> = match &family {
        None => {
            let system = subject.system(&model);
            let claim =
                |&position: &usize| Claimed::Property(system, &whole.properties[position], question.reduction());
            let findings = check_all(&chosen.iter().map(claim).collect::<Vec<_>>(), question, &context.limits)?;
            findings.into_iter().map(|finding| (finding, None)).collect()
        }
        Some(family) => {
            let check =
                |&position: &usize| for_all::check_property(family, position, question.reduction(), &context.limits);
            chosen
                .iter()
                .map(|position| check(position).map(|(it, values)| (it, Some(values))))
                .collect::<Result<_, _>>()?
        }
    };
    for (position, (finding, values)) in chosen.into_iter().zip(findings) {
        let property = &whole.properties[position];
        let finding = heed_unread(subject, matches!(property.claim, Claim::Reachable(_)), finding);
        finding.warnings.iter().for_each(|warning| context.warn(warning.clone()));
        report.errors_excluded |= finding.saw_every_step;
        report.steps_to_deadlock = report.steps_to_deadlock.or(finding.steps_to_deadlock);
        report.properties.push(PropertyReport { values, ..PropertyReport::of(whole, property, finding) });
    }
    let is_deadlock = |part: &ExprKind| matches!(part, ExprKind::Call(def, _) if Some(*def) == whole.deadlock);
    if whole.properties.iter().any(|property| verify::mentions(whole, &property.claim, is_deadlock)) {
        report.steps_to_deadlock = None;
    }
    if report.properties.is_empty() {
        let warning = Diagnostic::warning("W1004", "there is nothing to verify")
            .at(model.name_span, "this model has no property")
            .help("add one, such as `property served for i in proc: req[i] leadsto grant[i];`");
        context.warn(warning.in_sources(&model.sources));
    }
    warn_if_every_run_ends(subject, question, &report.properties, context)?;
    Ok(report)
}
