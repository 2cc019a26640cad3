//! Do a model's properties hold? For a circuit: those of its specification, or else its own assertions.

mod checks;
mod report;
mod weak;

pub(super) use self::checks::check_all;
use self::checks::check_telling;
pub use self::report::{FailedCase, PropertyReport, Report, Wording};
use super::for_all::{self, Family, Varying};
use super::{Context, Engine, Interim, Status, Subject, vacuity};
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::{Bad, Circuit};
use crate::limits::{Limit, Stop};
use crate::model::{Claim, Define, ExprKind};
use crate::verify::{self, Claimed, Finding, Reduction, Verdict};

/// Whether the assumptions can be met for ever is looked into for this much work for each state that a property took.
const SURVIVAL_WORK_A_STATE: u64 = 256;
const MOST_LISTED_STATES: u64 = 1 << 22;
/// Under `--for-all`, it is looked into for so many values.
const SURVIVAL_VALUES: i64 = 4;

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

fn unchecked(reason: String) -> Finding {
    Finding { cases: 0, cases_checked: 0, ..Finding::new(Verdict::Undecided(Limit::Other(reason)), "none") }
}

fn of_unread(unread: &Diagnostic) -> PropertyReport {
    let place = unread.place().map(|(source, span)| format!("{}:{}", source.name, source.position(span).0));
    let name = place.unwrap_or("(not read)".to_owned());
    let reason = [&unread.message].into_iter().chain(unread.notes.first()).cloned().collect::<Vec<_>>().join(": ");
    PropertyReport::new(&name, Wording::Assertion(None), Finding { cases: 1, ..unchecked(reason) })
}

/// With no property yet.
fn empty_report(subject: &Subject, question: &Question) -> Report {
    Report {
        model: subject.name.clone(),
        processes: question.for_all.is_none().then_some(subject.alphabet().processes),
        for_all: question.for_all.as_ref().map(|varying| varying.constant.clone()),
        errors_excluded: true,
        steps_to_deadlock: None,
        properties: Vec::new(),
    }
}

/// A report whose properties have no finding yet, but for some.
pub struct Draft {
    report: Report,
    is_pending: Vec<bool>,
}

impl Draft {
    /// `of` makes the report of each of the first so many properties. The others follow.
    fn new(report: Report, count: usize, of: impl Fn(usize, Finding) -> PropertyReport) -> Draft {
        let pending = (0..count).map(|part| of(part, unchecked(String::new())));
        let properties = pending.chain(report.properties).collect();
        Draft { report: Report { properties, ..report }, is_pending: vec![true; count] }
    }
}

/// The report is made outside the lock, since a thread may be stopped wherever it takes much memory.
fn keep(interim: &Interim<Draft>, part: usize, property: PropertyReport) {
    interim.edit(|draft| (draft.report.properties[part], draft.is_pending[part]) = (property, false));
}

/// What there is, with this reason for the properties that have had no finding yet.
pub fn abandon(interim: &Interim<Draft>, reason: &str) -> Option<Report> {
    let Draft { mut report, is_pending } = interim.take()?;
    let open = report.properties.iter_mut().zip(is_pending).filter(|&(_, is_pending)| is_pending);
    open.for_each(|(property, _)| property.reason = Some(reason.to_owned()));
    Some(report)
}

fn of_assertions(
    subject: &Subject,
    circuit: &Circuit,
    question: &Question,
    context: &Context,
    interim: &Interim<Draft>,
) -> Result<Vec<PropertyReport>, Stop> {
    let assertions = &circuit.gates().bad;
    if assertions.is_empty() && subject.unread().is_empty() {
        let error = Diagnostic::error("E1004", format!("`{}` has no assertion to verify", subject.name));
        return Err(error.help("`--spec FILE.ptx` gives a circuit properties; `ptxc audit` needs none").into());
    }
    let chosen = question.chosen(&subject.name, &assertions.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
    let claims: Vec<_> = chosen.iter().map(|&position| Claimed::Assertion(circuit, &assertions[position])).collect();
    let of = |part: usize, finding| {
        let Bad { name, is_cover, place, .. } = &assertions[chosen[part]];
        let wording = if *is_cover { Wording::Cover(place.clone()) } else { Wording::Assertion(place.clone()) };
        PropertyReport::new(name, wording, heed_unread(subject, *is_cover, finding))
    };
    let unread = || subject.unread().iter().filter(|_| question.properties.is_empty()).map(|it| of_unread(&it.warning));
    let rest = Report { properties: unread().collect(), ..empty_report(subject, question) };
    interim.begin(Draft::new(rest, chosen.len(), of));
    let listener = |part, finding: &Finding| keep(interim, part, of(part, finding.clone()));
    let mut reports = Vec::new();
    for (part, finding) in check_telling(&claims, question, &listener, &context.limits)?.into_iter().enumerate() {
        finding.warnings.iter().for_each(|warning| context.warn(warning.clone()));
        reports.push(of(part, finding));
    }
    warn_if_every_run_ends(subject, None, question, &reports, context)?;
    reports.extend(unread());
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

/// A claim that holds then says less than it seems to. Of a `family`, it looks at the first few values.
fn warn_if_every_run_ends(
    subject: &Subject,
    family: Option<&Family>,
    question: &Question,
    reports: &[PropertyReport],
    context: &Context,
) -> Result<(), Stop> {
    let is_success = |it: &&PropertyReport| {
        it.status == Status::Holds && !matches!(it.wording, Wording::Reachable(_) | Wording::Cover(_))
    };
    if reports.iter().any(|it| it.every_run_ends) {
        context.warn(vacuity::warning(subject));
        return Ok(());
    }
    // The states that diagrams count say nothing of their work.
    let listed = |it: &PropertyReport| subject.program().map_or(0, |_| it.states.min(MOST_LISTED_STATES));
    let states = reports.iter().filter(is_success).map(listed).max();
    let Some(states) = states.filter(|_| subject.has_assumptions()) else { return Ok(()) };
    let how = (question.engine, question.reduction());
    let Some(family) = family else {
        if vacuity::every_run_ends(subject, how, states.saturating_mul(SURVIVAL_WORK_A_STATE), context)? {
            context.warn(vacuity::warning(subject));
        }
        return Ok(());
    };
    for value in family.first..family.first + SURVIVAL_VALUES {
        let Ok(member) = family.model(value).map(Subject::of_model) else { continue };
        if vacuity::every_run_ends(&member, how, 0, context)? {
            context.warn(family.at_value(value, vacuity::warning(&member)));
            break;
        }
    }
    Ok(())
}

pub fn answer(subject: &Subject, question: &Question, context: &Context) -> Result<Report, Stop> {
    answer_keeping(subject, question, context, &Interim::default())
}

/// As [`answer`]. The `interim` has each finding as soon as it is made.
pub fn answer_keeping(
    subject: &Subject,
    question: &Question,
    context: &Context,
    interim: &Interim<Draft>,
) -> Result<Report, Stop> {
    let mut report = empty_report(subject, question);
    if question.for_all.is_some() && subject.program().is_none() {
        return Err(Diagnostic::error("E0507", "`--for-all` reads a .ptx model, not a circuit").into());
    }
    let Some(whole) = subject.model() else {
        let circuit = subject.gates().expect("what has no text has gates");
        return Ok(Report { properties: of_assertions(subject, circuit, question, context, interim)?, ..report });
    };
    let chosen = question.chosen(&whole.name, &whole.properties.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
    let family = question.for_all.as_ref().map(|varying| Family::new(whole, &question.defines, varying)).transpose()?;
    // What holds for this one value says nothing of the others.
    report.errors_excluded = family.is_none() && scan_for_errors(subject, context)?;
    // Each search copies the model, and has no use for these.
    let model = whole.without_questions();
    let of = |part: usize, finding| {
        let property = &whole.properties[chosen[part]];
        PropertyReport::of(
            whole,
            property,
            heed_unread(subject, matches!(property.claim, Claim::Reachable(_)), finding),
        )
    };
    let rest = Report { errors_excluded: report.errors_excluded, ..empty_report(subject, question) };
    interim.begin(Draft::new(rest, chosen.len(), of));
    let findings: Vec<_> = match &family {
        None => {
            let system = subject.system(&model);
            let claim =
                |&position: &usize| Claimed::Property(system, &whole.properties[position], question.reduction());
            let listener = |part, finding: &Finding| keep(interim, part, of(part, finding.clone()));
            let claims: Vec<_> = chosen.iter().map(claim).collect();
            let findings = check_telling(&claims, question, &listener, &context.limits)?;
            findings.into_iter().map(|finding| (finding, None)).collect()
        }
        Some(family) => {
            let check = |(part, &position): (usize, &usize)| {
                let (finding, values) =
                    for_all::check_property(family, position, question.reduction(), &context.limits)?;
                keep(interim, part, PropertyReport { values: Some(values.clone()), ..of(part, finding.clone()) });
                Ok((finding, Some(values)))
            };
            chosen.iter().enumerate().map(check).collect::<Result<_, Diagnostic>>()?
        }
    };
    for (part, (finding, values)) in findings.into_iter().enumerate() {
        finding.warnings.iter().for_each(|warning| context.warn(warning.clone()));
        report.errors_excluded |= finding.saw_every_step;
        report.steps_to_deadlock = report.steps_to_deadlock.or(finding.steps_to_deadlock);
        report.properties.push(PropertyReport { values, ..of(part, finding) });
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
    warn_if_every_run_ends(subject, family.as_ref(), question, &report.properties, context)?;
    Ok(report)
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::limits::Limits;

    #[test]
    fn what_is_decided_can_be_had_before_the_end() {
        let text = "model m; processes 1; output o; process p { var x: 0..99 = 0; otherwise -> { x' = (x + 1) % 100; emit o; } }
            property near: always p.x < 2; property far: always p.x < 100;
            property empty for i in proc where false: always o;";
        let subject = Subject::of_model(crate::testing::compile(text));
        let (interim, salvaged) = (Arc::new(Interim::default()), Arc::new(Mutex::new(None)));
        let (shared, slot) = (interim.clone(), salvaged.clone());
        // The warning about the last property comes after the search.
        let listener = move |warning: Diagnostic| {
            if warning.code == "W1002" {
                *slot.lock().unwrap() = abandon(&shared, "it was ended");
            }
        };
        let context = Context::new(Limits::default().with_max_states(Some(10)), listener);
        answer_keeping(&subject, &Question::default(), &context, &interim).unwrap();
        let report: Report = salvaged.lock().unwrap().take().unwrap();
        let verdicts: Vec<_> = report.properties.iter().map(|it| (it.verdict, it.reason.as_deref())).collect();
        assert_eq!(verdicts, [("fails", None), ("undecided", Some("it was ended")), ("holds", None)]);
    }
}
