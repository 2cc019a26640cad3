//! One form for the reports of all questions.

use serde::Serialize;

use crate::ir::{Alphabet, Input, Trace};
use crate::measure;
use crate::number::Rational;
use crate::query::{self, Evidence, Status};

/// What a [`Question`](super::Question) comes to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What the command's exit status says.
    pub status: Status,
    /// One for each property, measure, or finding of an audit, and otherwise a single one. `Run`, `Sample` and `Build`
    /// have one only if a limit stopped them.
    pub answers: Vec<Answer>,
    /// For [`Question::Certify`](super::Question::Certify), if the verdict has one.
    pub certificate: Option<String>,
    /// As the command line shows them.
    pub warnings: Vec<String>,
    /// The whole report: what the command prints with `--json`, without the warnings.
    pub json: serde_json::Value,
}

/// The verdict on one claim.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// Of the property, the measure, the finding or the notion. It is empty for a question that has no parts.
    pub name: String,
    /// A measure that states no bound holds once its values are known.
    pub status: Status,
    /// How it was decided, where there are several ways.
    pub method: Option<String>,
    /// The chance that the verdict is wrong, as a fraction: `0`, unless the proof is randomised.
    pub error_bound: String,
    /// Why it is undecided, or why a certificate is refused.
    pub reason: Option<String>,
    /// The numbers that were asked for.
    pub values: Vec<Value>,
    /// An input that shows a failure. For each step: the move or the moving instance if any, then the true inputs.
    pub witness: Option<Vec<Vec<String>>>,
}

/// A number between proved bounds, which are equal if it is exact. Each is a fraction such as `1/3`, or `inf`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Value {
    /// `least` or `most` for a measure, `gap`, or the `order` of a group.
    pub name: &'static str,
    /// Each binder of a measure, with its value.
    pub binding: Vec<(String, String)>,
    /// The value is at least this.
    pub lower: String,
    /// The value is at most this.
    pub upper: String,
}

impl Report {
    pub(super) fn new(status: Status, report: &impl Serialize, answers: impl IntoIterator<Item = Answer>) -> Report {
        let json = serde_json::to_value(report).expect("a report has only text as keys");
        Report { status, answers: answers.into_iter().collect(), certificate: None, warnings: Vec::new(), json }
    }

    pub(super) fn single(report: &impl Serialize, answer: Answer) -> Report {
        Report::new(answer.status, report, [answer])
    }
}

impl Value {
    pub(super) fn new(name: &'static str, lower: &impl ToString, upper: &impl ToString) -> Value {
        Value { name, binding: Vec::new(), lower: lower.to_string(), upper: upper.to_string() }
    }

    fn of_measure(name: &'static str, value: &measure::Value) -> Value {
        match value {
            measure::Value::Finite(bounds) => Value::new(name, &bounds.lower, &bounds.upper),
            measure::Value::Infinite => Value::new(name, &"inf", &"inf"),
        }
    }
}

fn named(alphabet: &Alphabet, word: &[Input]) -> Vec<Vec<String>> {
    word.iter().map(|input| alphabet.input_names(input)).collect()
}

fn inputs(trace: &Trace) -> Vec<Vec<String>> {
    named(&trace.alphabet, &trace.word())
}

impl Answer {
    pub(super) fn new(name: &str, status: Status) -> Answer {
        let (name, error_bound) = (name.to_owned(), Rational::ZERO.to_string());
        Answer { name, status, method: None, error_bound, reason: None, values: Vec::new(), witness: None }
    }

    pub(super) fn of_evidence(name: &str, evidence: &Evidence, gap: Option<&query::gap::Bounds>) -> Answer {
        Answer {
            method: Some(evidence.method().to_owned()),
            error_bound: evidence.proof.map_or(Rational::ZERO, |proof| proof.doubt.bound()).to_string(),
            reason: evidence.reason.clone(),
            values: gap.map(|gap| Value::new("gap", &gap.lower, &gap.upper)).into_iter().collect(),
            witness: evidence.witness.as_ref().map(|it| named(&it.alphabets[0], &it.runs.left.inputs)),
            ..Answer::new(name, evidence.status())
        }
    }

    pub(super) fn of_check(report: &query::check::Report) -> Answer {
        Answer::of_evidence(report.notion.name(), &report.evidence, report.gap.as_ref())
    }

    pub(super) fn of_property(property: &query::verify::PropertyReport) -> Answer {
        Answer {
            method: Some(property.method.clone()),
            error_bound: property.error_bound.to_string(),
            reason: property.reason.clone(),
            witness: property.failure.as_ref().and_then(|failure| Some(inputs(&failure.witness.as_ref()?.trace))),
            ..Answer::new(&property.name, property.status)
        }
    }

    pub(super) fn of_measure(measure: &query::measure::Measurement) -> Answer {
        let values = measure.results.iter().flat_map(|result| {
            [("least", &result.least), ("most", &result.most)].into_iter().filter_map(|(name, value)| {
                Some(Value { binding: result.binding.clone(), ..Value::of_measure(name, value.as_ref()?) })
            })
        });
        Answer {
            reason: measure.reason.clone(),
            values: values.collect(),
            witness: measure.witness.as_ref().map(|witness| inputs(&witness.run)),
            ..Answer::new(&measure.name, measure.status())
        }
    }

    /// Those of one channel among several.
    pub(super) fn of_entry(entry: &query::audit::Entry) -> Vec<Answer> {
        match &entry.outcome {
            query::audit::Outcome::Audited(audited) => Answer::of_audit(&audited.report),
            query::audit::Outcome::Open { reason, .. } => {
                let name = entry.channel.as_deref().unwrap_or_default();
                vec![Answer { reason: Some(reason.clone()), ..Answer::new(name, Status::Undecided) }]
            }
        }
    }

    /// Each finding, and then each part that is undecided.
    pub(super) fn of_audit(report: &query::audit::Report) -> Vec<Answer> {
        let findings = report.findings.iter().map(|&finding| Answer {
            witness: report.runs.iter().find(|run| run.shows == finding).map(|run| inputs(&run.trace)),
            ..Answer::new(finding.name(), Status::Fails)
        });
        let open = report.undecided.iter();
        let open = open.map(|it| Answer { reason: Some(it.reason.clone()), ..Answer::new(it.part, Status::Undecided) });
        findings.chain(open).collect()
    }
}
