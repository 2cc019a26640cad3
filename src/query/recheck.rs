//! Does a certificate prove its claim about a subject?

use std::sync::Arc;

use serde::Serialize;

use super::check::{self, Asked};
use super::{Context, GroupSummary, Start, Status, Subject};
use crate::diagnostic::{Diagnostic, Source};
use crate::limits::Stop;
use crate::model::Variable;
use crate::number::Rational;
pub use crate::recheck::Confirmed;
use crate::recheck::{self, Certificate, Names, Rejection};
use crate::symmetry::Notion;

/// All of it has been checked.
#[derive(Serialize)]
pub struct Claim {
    pub processes: usize,
    pub notion: Asked,
    pub group: GroupSummary,
    pub epsilon: Option<Rational>,
    pub start: Start,
    pub verdict: check::Verdict,
    /// What a witness comes to, and what its renaming does.
    #[serde(skip)]
    pub values: Vec<Rational>,
}

#[derive(Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Confirmed {
        claim: Claim,
        #[serde(skip)]
        how: Confirmed,
    },
    Refused {
        reason: String,
    },
}

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip)]
    pub certificate: Certificate,
}

impl Report {
    pub fn status(&self) -> Status {
        if let Verdict::Confirmed { .. } = self.verdict { Status::Holds } else { Status::Fails }
    }
}

fn claim(certificate: &Certificate, subject: &Subject, context: &Context) -> Result<Claim, Stop> {
    let generators: Vec<String> = certificate.group.generators.iter().map(|cycles| cycles.text.clone()).collect();
    let group = subject.group(&if generators.is_empty() { "()".to_owned() } else { generators.join(", ") }, context)?;
    let values = certificate.witness.iter().flat_map(|witness| [&witness.value, &witness.permuted_value]);
    Ok(Claim {
        values: values.map(|number| number.value(&context.limits)).collect::<Result<_, _>>()?,
        processes: certificate.processes,
        notion: match certificate.notion {
            recheck::Notion::Exact => Asked::One(Notion::Exact),
            recheck::Notion::Parikh => Asked::One(Notion::Parikh),
            recheck::Notion::Expected => Asked::One(Notion::Expected),
            recheck::Notion::Qualitative => Asked::One(Notion::Qualitative),
            recheck::Notion::Approx => Asked::Approx,
        },
        group: GroupSummary { generators, ..GroupSummary::of(&group) },
        epsilon: certificate.epsilon.as_ref().map(|epsilon| epsilon.value(&context.limits)).transpose()?,
        start: match certificate.start {
            recheck::Start::Initial => Start::Initial,
            recheck::Start::Uniform => Start::Uniform,
            recheck::Start::Steady => Start::Steady,
        },
        verdict: match certificate.verdict {
            recheck::Verdict::Symmetric => check::Verdict::Symmetric,
            recheck::Verdict::Asymmetric => check::Verdict::Asymmetric,
        },
    })
}

pub fn answer(subject: &Subject, certificate: &Arc<Source>, context: &Context) -> Result<Report, Stop> {
    let certificate = Certificate::read(certificate)?;
    let unassuming = certificate.ignores_assumptions().then(|| subject.without_own_assumptions(&context.limits));
    let unassuming = unassuming.transpose()?.flatten();
    if unassuming.is_some() {
        let message = "the design's own assumptions are ignored here, as they were when this certificate was written";
        context.warn(
            Diagnostic::warning("W0605", message).help("`ptxc check --certificate` writes one that keeps to them"),
        );
    }
    let subject = unassuming.as_ref().unwrap_or(subject);
    // A small model's run-time error is reported, even if a witness does not meet it.
    subject.study(context)?;
    let is_declared =
        subject.program().is_some_and(|program| program.model.variables.iter().all(Variable::is_declared));
    let names = if is_declared { Names::Declared } else { Names::Derived };
    let verdict = match certificate.confirm(subject.machine(), names, &context.limits) {
        Ok(how) => Verdict::Confirmed { claim: claim(&certificate, subject, context)?, how },
        Err(Rejection::Refused(reason)) => Verdict::Refused { reason },
        Err(Rejection::Stop(stop)) => return Err(stop),
    };
    Ok(Report { model: subject.name.clone(), verdict, certificate })
}
