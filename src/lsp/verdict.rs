//! The work done in the background, under small limits: a model's symmetry, its measures and its run-time errors.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use num_bigint::BigUint;

use crate::diagnostic::{Diagnostic, Span, Topic};
use crate::group::{Group, Sorts};
use crate::limits::{Limits, Progress, Stop};
use crate::model::Model;
use crate::query::measure::{self, Aim, Measurement, Outcome};
use crate::query::{Context, Scope, Subject, build, group};
use crate::symmetry::Notion;

const MAX_STATES: usize = 200_000;
const MAX_MEMORY: usize = 256 << 20;
/// For each of the three questions.
const TIMEOUT: Duration = Duration::from_secs(3);
/// With more processes, an order is too long to tell anyone anything.
const LARGEST_DEGREE_WITH_ORDER: usize = 20;
const MOST_VALUES_SHOWN: usize = 8;

/// Publishes the symmetry as soon as it is known, and everything again whenever a later question adds to it.
pub fn judge(model: &Model, header: Span, progress: Arc<Progress>, publish: &dyn Fn(&[Diagnostic])) {
    let (sender, warnings) = mpsc::channel();
    let context = || {
        let (progress, sender, timeout) = (progress.clone(), sender.clone(), Some(TIMEOUT));
        let limits = Limits { max_states: MAX_STATES, max_memory: MAX_MEMORY, timeout, progress, ..Limits::default() };
        Context::new(limits, move |warning| drop(sender.send(warning)))
    };
    let mut findings = Vec::new();
    let mut add = |more: Vec<Diagnostic>| {
        let known = findings.len();
        // Nobody has asked about symmetry, so a model need not have signals that show it.
        for finding in more
            .into_iter()
            .chain(warnings.try_iter().filter(|warning: &Diagnostic| !warning.is_about(Topic::Unobservable)))
        {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        if findings.len() > known {
            publish(&findings);
        }
    };

    let subject = Subject::of_model(model.clone());
    match group::answer(&subject, Notion::Exact, Scope::default(), &context()) {
        Ok(report) => add(vec![symmetry(&report.largest, &model.sorts).at(header, "")]),
        Err(Stop::Error(error)) => return publish(&[error]),
        Err(Stop::Limit(_)) => {
            let undecided = Diagnostic::remark("symmetry undecided within the editor's small budget");
            add(vec![undecided.at(header, "").help("run `ptxc group` on the file, or try fewer processes")]);
        }
    }
    if !model.measures.is_empty() {
        match measure::answer(&subject, &measure::Question::default(), &context()) {
            Ok(report) => {
                let placed = report.measures.iter().zip(&model.measures);
                add(placed.map(|(measurement, declared)| values(measurement).at(declared.span, "")).collect());
            }
            Err(Stop::Error(error)) => add(vec![error]),
            Err(Stop::Limit(_)) => {}
        }
    }
    match build::answer(&subject, &context()) {
        Err(Stop::Error(error)) => publish(&[error]),
        Ok(_) | Err(Stop::Limit(_)) => add(Vec::new()),
    }
}

fn symmetry(group: &Group, sorts: &Sorts) -> Diagnostic {
    let (degree, name) = (group.degree(), group.name());
    let is_named = |letter: char| name == Some(format!("{letter}{degree}"));
    let is_whole = group.order() == sorts.all().flat_map(|sort| 1..=sorts.size(sort)).product::<BigUint>();
    let under = match &name {
        _ if degree == 1 => return Diagnostic::remark("symmetric, since there is only one process"),
        _ if is_whole && sorts.all().len() == 1 => "every renaming of the processes".to_owned(),
        _ if is_whole => "every renaming of each sort".to_owned(),
        _ if group.generators().is_empty() => {
            let unfair = Diagnostic::remark("not symmetric: no two processes are interchangeable");
            return unfair.help("`ptxc check` shows a shortest input that tells them apart");
        }
        _ if is_named('C') && group.orbits().len() == 1 => "rotations only".to_owned(),
        _ if is_named('D') => "rotations and reflections only".to_owned(),
        Some(name) => format!("{name} only"),
        None => "some renamings only".to_owned(),
    };
    let order = if degree <= LARGEST_DEGREE_WITH_ORDER { format!(", order {}", group.order()) } else { String::new() };
    let verdict = Diagnostic::remark(format!("symmetric under {under}{order}"));
    if is_whole { verdict } else { verdict.note(group.describe()) }
}

/// The value of one row, and the bounds that it breaks.
fn value(outcome: &Outcome) -> String {
    let value = match (&outcome.least, &outcome.most) {
        (Some(least), Some(most)) if outcome.has_range() => format!("from {least} to {most}"),
        (Some(least), Some(_)) => least.to_string(),
        _ => "undecided".to_owned(),
    };
    let broken = outcome.demands.iter().filter(|(_, is_met)| *is_met == Some(false)).map(|(demand, _)| {
        format!(", which breaks `at {} {}`", if demand.aim == Aim::Least { "least" } else { "most" }, demand.limit)
    });
    value + &broken.collect::<String>()
}

fn values(measurement @ Measurement { name, reason, .. }: &Measurement) -> Diagnostic {
    if reason.is_some() {
        let undecided = Diagnostic::remark(format!("{name}: undecided within the editor's small budget"));
        return undecided.help("run `ptxc measure` on the file");
    }
    let rows = measurement.rows();
    let values: Vec<String> = rows.iter().map(|row| value(row.outcome)).collect();
    if values.iter().all(|value| *value == values[0]) {
        return Diagnostic::remark(format!("{name}: {}", values.first().map_or("no case", String::as_str)));
    }
    let cases =
        rows.iter().zip(&values).take(MOST_VALUES_SHOWN).map(|(row, value)| format!("{value} for {}", row.bindings));
    let more = (values.len() > MOST_VALUES_SHOWN).then(|| "...".to_owned());
    Diagnostic::remark(format!("{name}: {}", cases.chain(more).collect::<Vec<_>>().join("; ")))
}
