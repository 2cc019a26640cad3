//! The audits of several arbiters: the channels of one bus, or the instances in a design.

use std::path::PathBuf;

use serde::Serialize;

use super::{Question, Report};
use crate::circuit::Found;
use crate::diagnostic::Diagnostic;
use crate::limits::{Failure, Stop};
use crate::query::{Context, Loading, Status, Subject};

/// For each method on each arbiter of a design: some seconds.
const WORK_FOR_ONE: u64 = 1 << 29;

/// An arbiter that has an audit.
#[derive(Serialize)]
pub struct Audited {
    #[serde(skip)]
    pub subject: Subject,
    #[serde(flatten)]
    pub report: Report,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Audited(Box<Audited>),
    Open {
        model: String,
        reason: String,
        /// They say what to do about it.
        errors: Vec<Diagnostic>,
    },
}

#[derive(Serialize)]
pub struct Entry {
    /// The paths of those that are alike.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Default, Serialize)]
pub struct Overview {
    pub arbiters: Vec<Entry>,
}

impl Outcome {
    pub fn open(model: &str, failure: Failure, context: &Context) -> Outcome {
        let (reason, errors) = match failure {
            Failure::Limit(limit) => (context.explain(&limit), Vec::new()),
            Failure::Errors(errors) => (errors.iter().take(1).map(|error| error.message.clone()).collect(), errors),
        };
        Outcome::Open { model: model.to_owned(), reason, errors }
    }

    fn starves_none(&self) -> bool {
        matches!(self, Outcome::Audited(it) if it.report.ports.iter().all(|port| port.starves == Some(false)))
    }

    pub fn status(&self) -> Status {
        if let Outcome::Audited(audited) = self { audited.report.status() } else { Status::Undecided }
    }
}

impl Overview {
    /// Of each arbiter in a design. None may keep the others waiting for long.
    pub fn of_design(
        loading: &Loading,
        files: &[PathBuf],
        question: &Question,
        context: &Context,
    ) -> Result<Overview, Failure> {
        let (mut overview, question) = (Overview::default(), Question { work: Some(WORK_FOR_ONE), ..question.clone() });
        let (wholes, innermost): (Vec<_>, Vec<_>) =
            loading.load_arbiters(files, context)?.into_iter().partition(|found| !found.parts.is_empty());
        // A round robin may be built from priority arbiters, whose ports then starve only when they are taken alone.
        let mut absorbed = Vec::new();
        for Found { paths, parts, read, .. } in wholes {
            let mut whole = Overview::default();
            read.into_iter().for_each(|subject| whole.add(&paths, subject, &question, context));
            if !whole.arbiters.is_empty() && whole.arbiters.iter().all(|entry| entry.outcome.starves_none()) {
                overview.arbiters.extend(whole.arbiters);
                absorbed.extend(parts);
            }
        }
        for Found { paths: mut instances, module, read, .. } in innermost {
            instances.retain(|path| !absorbed.contains(path));
            match read {
                _ if instances.is_empty() => {}
                Ok(subject) => overview.add(&instances, subject, &question, context),
                Err(failure) => {
                    let outcome = Outcome::open(&module, failure, context);
                    overview.arbiters.push(Entry { instances, channel: None, outcome });
                }
            }
        }
        overview.arbiters.sort_by(|a, b| a.instances.cmp(&b.instances));
        if overview.arbiters.is_empty() {
            let error = Diagnostic::error("E1311", "`--all` finds no arbiter in the design")
                .note("one has two or more requests and grants, and a grant depends on another port's request")
                .help("name an instance and its ports with `--instance PATH --request C --grant C`");
            return Err(error.into());
        }
        Ok(overview)
    }

    /// Audits each channel of the subject, which was read for the first.
    pub fn add(&mut self, instances: &[String], subject: Subject, question: &Question, context: &Context) {
        let (name, channels) = (subject.name.clone(), subject.channels().to_vec());
        let others: Vec<_> = (1..channels.len())
            .map(|channel| subject.with_bus(|flags| flags.channel = channel, &context.limits))
            .collect();
        for (position, subject) in [Ok(subject)].into_iter().chain(others).enumerate() {
            let audited =
                |subject| Ok::<_, Stop>(Audited { report: super::answer(&subject, question, context)?, subject });
            let outcome = match subject.and_then(audited) {
                Ok(audited) => Outcome::Audited(audited.into()),
                Err(stop) => Outcome::open(&name, stop.into(), context),
            };
            self.arbiters.push(Entry {
                instances: instances.to_vec(),
                channel: channels.get(position).cloned(),
                outcome,
            });
        }
    }

    pub fn status(&self) -> Status {
        let has = |status| self.arbiters.iter().any(|entry| entry.outcome.status() == status);
        [Status::Fails, Status::Undecided].into_iter().find(|&status| has(status)).unwrap_or(Status::Holds)
    }
}

/// For a question that has room for one answer.
pub fn require_one_channel(subject: &Subject) -> Result<(), Diagnostic> {
    let (channels, Some(bus)) = (subject.channels(), subject.bus()) else { return Ok(()) };
    let flags: Vec<String> = bus.terms[..2].iter().map(|term| format!("--{} '{}'", term.flag, term.text)).collect();
    let error = Diagnostic::error("E0630", format!("`{}` has the channels {}", subject.name, channels.join(" and ")));
    if channels.is_empty() { Ok(()) } else { Err(error.help(format!("choose one, as in `{}`", flags.join(" ")))) }
}
