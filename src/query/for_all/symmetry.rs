//! Symmetry for every value: from the text, or else a search of the first values for a witness.

use serde::Serialize;

use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Stop};
use crate::model::{Define, Identity, SortId};
use crate::number::Rational;
use crate::query::check::{self, Asked, Question, Verdict};
use crate::query::{Context, Status, Subject};
use crate::verify::every_k::sampling::work_per_state;
use crate::verify::every_k::{Family, Varying};

/// Where the text proves nothing, this many values are searched, each within these limits.
const SEARCHED_VALUES: i64 = 8;
const FEW_STATES: usize = 20_000;
const WORK: u64 = 200_000_000;

#[derive(Serialize)]
pub struct GroupName {
    pub name: String,
}

/// It is symmetric by its text, or undecided.
#[derive(Serialize)]
pub struct Summary {
    pub model: String,
    pub for_all: String,
    pub from: i64,
    pub notion: Asked,
    pub group: GroupName,
    pub verdict: Verdict,
    pub method: &'static str,
    pub error_bound: Rational,
    pub errors_excluded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds_below: Option<i64>,
}

/// The report for the least value that has a witness.
#[derive(Serialize)]
pub struct Refutation {
    #[serde(flatten)]
    pub report: check::Report,
    pub for_all: String,
    pub fails_at: i64,
    #[serde(skip)]
    pub subject: Subject,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Summary(Summary),
    Refutation(Box<Refutation>),
}

impl Report {
    pub fn status(&self) -> Status {
        match self {
            Report::Summary(Summary { reason: None, .. }) => Status::Holds,
            Report::Summary(_) => Status::Undecided,
            Report::Refutation(_) => Status::Fails,
        }
    }
}

/// The factors of a group that has a meaning for every size: one for all sorts, or one for each.
fn factors(group: &str) -> Result<Vec<String>, Diagnostic> {
    let factors: Vec<String> = group.split(['x', '×']).map(|factor| factor.trim().to_ascii_uppercase()).collect();
    if factors.iter().all(|factor| ["SK", "AK", "CK", "DK", "1"].contains(&factor.as_str())) {
        return Ok(factors);
    }
    let error = Diagnostic::error("E0507", format!("`--group {group}` is for one number of processes"));
    Err(error.help("with `--for-all`, write Sk, Ak, Ck or Dk"))
}

/// Whether the group respects a call of this function on this sort.
fn respects(factors: &[String], sort: SortId, function: Identity) -> bool {
    let factor = factors.get(sort).unwrap_or(&factors[0]);
    match function {
        Identity::Id | Identity::Proc => factor == "1",
        Identity::Next | Identity::Prev | Identity::Dist => factor == "1" || factor == "CK",
    }
}

fn check_value(subject: &Subject, question: &Question, context: &Context) -> Result<check::Report, Stop> {
    let model = &subject.program().expect("it was compiled from the text").model;
    let work = work_per_state(model, WORK / 16, &context.limits)?.ok_or(Limit::Work("one step"))?;
    let limits = context.limits.clone().with_max_states(Some(FEW_STATES.min((WORK / work) as usize)));
    let report = check::answer(subject, question, &context.with_limits(limits))?;
    Ok(check::Report { errors_excluded: false, ..report })
}

pub fn answer(
    subject: &Subject,
    question: &Question,
    defines: &[Define],
    varying: &Varying,
    context: &Context,
) -> Result<Report, Stop> {
    let factors = factors(&question.group)?;
    let program = subject.program();
    let program = program.ok_or_else(|| Diagnostic::error("E0507", "`--for-all` reads a .ptx model, not a circuit"))?;
    if factors.len() > 1 {
        subject.group(&question.group, context)?;
    }
    let family = Family::new(&program.model, defines, varying)?;
    let summary = Summary {
        model: subject.name.clone(),
        for_all: family.constant.clone(),
        from: family.first,
        notion: question.notion,
        group: GroupName { name: question.group.trim().to_owned() },
        verdict: Verdict::Symmetric,
        method: "structural",
        error_bound: Rational::ZERO,
        errors_excluded: false,
        reason: None,
        holds_below: None,
    };
    let suspect = family.suspects()?.into_iter().find(|&(_, sort, function)| !respects(&factors, sort, function));
    let Some((span, ..)) = suspect else { return Ok(Report::Summary(summary)) };
    let mut value = family.first;
    while value < family.first + SEARCHED_VALUES {
        let subject = subject.with_value(family.model(value)?, &family.define(value));
        match check_value(&subject, question, context) {
            Ok(report) if report.status() == Status::Holds => value += 1,
            Ok(report) if report.status() == Status::Fails => {
                return Ok(Report::Refutation(
                    Refutation { report, for_all: summary.for_all, fails_at: value, subject }.into(),
                ));
            }
            Ok(_) | Err(Stop::Limit(_)) => break,
            Err(Stop::Error(error)) => return Err(family.at_value(value, error).into()),
        }
    }
    let mut reason = format!("the text may tell processes apart ({})", family.quote(span));
    if let Err(limit) = context.limits.check() {
        reason += &format!(", and {limit}");
    }
    let (verdict, reason, holds_below) = (Verdict::Undecided, Some(reason), Some(value));
    Ok(Report::Summary(Summary { verdict, method: "none", reason, holds_below, ..summary }))
}
