//! The audits of several arbiters, as text and as a page.

use super::wording::Wording;
use super::{page, text};
use crate::cli::session::{Session, Tone};
use crate::cli::text::{abridged, counted};
use crate::formats::html::{self, aside, escape, prose, section};
use crate::query::Status;
use crate::query::audit::{Audited, Entry, Outcome, Overview, Question};

const MOST_PATHS: usize = 2;

fn title(entry: &Entry) -> String {
    let channel = entry.channel.iter().map(|channel| format!("channel {channel}"));
    Vec::from_iter(abridged(entry.instances.clone(), MOST_PATHS).into_iter().chain(channel)).join(", ")
}

fn wording<'a>(audited: &'a Audited, question: &'a Question) -> Wording<'a> {
    Wording::new(&audited.report, question, audited.subject.has_pins())
}

/// What it is, a word or two on how it is, and the first sentence that says why.
fn line(entry: &Entry, question: &Question) -> (String, String, Tone, String) {
    match &entry.outcome {
        Outcome::Open { model, reason, .. } => {
            (model.clone(), "undecided".to_owned(), Tone::Unsure, format!("{reason}."))
        }
        Outcome::Audited(audited) => {
            let (report, mut verdicts) = (&audited.report, wording(audited, question).verdicts());
            verdicts.dedup_by(|a, b| a.tag == b.tag);
            let tags = Vec::from_iter(verdicts.iter().map(|verdict| &*verdict.tag)).join(", ");
            let tone = match report.status() {
                Status::Holds => Tone::Good,
                Status::Fails => Tone::Bad,
                Status::Undecided => Tone::Unsure,
            };
            (
                format!("{}, {}", report.model, counted(report.processes, "port")),
                tags,
                tone,
                verdicts.swap_remove(0).sentence,
            )
        }
    }
}

/// The channels of one design each get their whole report.
pub fn channels(overview: &Overview, question: &Question, session: &Session) -> String {
    let report = |entry: &Entry| {
        let body = match &entry.outcome {
            Outcome::Audited(audited) => text::text(&wording(audited, question), &audited.subject, session),
            Outcome::Open { reason, .. } => format!("{}: {reason}.\n", session.paint(Tone::Unsure, "undecided")),
        };
        format!("{}\n{body}", session.paint(Tone::Strong, format!("== {} ==", title(entry))))
    };
    Vec::from_iter(overview.arbiters.iter().map(report)).join("\n")
}

pub fn lines(overview: &Overview, question: &Question, session: &Session) -> String {
    let mut text = String::new();
    for entry in &overview.arbiters {
        let (what, tags, tone, sentence) = line(entry, question);
        text += &format!(
            "{}: {what}: {sentence} {}\n",
            session.paint(tone, tags),
            session.paint(Tone::Faint, format!("At {}.", title(entry)))
        );
    }
    let count = |status| overview.arbiters.iter().filter(|entry| entry.outcome.status() == status).count();
    text += &format!(
        "\n{}: {} with findings, {} undecided. Each is audited alone, with its inputs free unless they are constant.\n",
        counted(overview.arbiters.len(), "arbiter"),
        count(Status::Fails),
        count(Status::Undecided)
    );
    text + "`--instance PATH` in place of `--all` gives the whole report of one.\n"
}

/// `command` gives the line that repeats an audit.
pub fn page(overview: &Overview, question: &Question, command: impl Fn(&Audited) -> String) -> String {
    let (mut table, mut reports) = (String::new(), String::new());
    for (number, entry) in overview.arbiters.iter().enumerate() {
        let (what, tags, tone, sentence) = line(entry, question);
        table += &format!(
            "<tr><td><a href=\"#arbiter{number}\">{}</a></td><td><span class=\"tag {}\">{}</span> {}{}</td></tr>\n",
            escape(&what).replace(' ', "&nbsp;"),
            tone.class(),
            escape(&tags),
            prose(&sentence),
            aside(&title(entry))
        );
        let channel = String::from_iter(entry.channel.iter().map(|channel| format!("channel {channel}")));
        reports += &format!("<h1 id=\"arbiter{number}\">{} <small>{channel}</small></h1>\n", escape(&what));
        reports.extend(entry.instances.iter().map(|path| aside(path)));
        reports += &match &entry.outcome {
            Outcome::Audited(audited) => page::sections(&wording(audited, question), &command(audited)),
            Outcome::Open { reason, errors, .. } => {
                let errors: String = errors.iter().map(|error| error.render(false)).collect();
                section(
                    "Undecided",
                    &format!("<pre>{}</pre>\n", escape(if errors.is_empty() { reason } else { &errors })),
                )
            }
        };
    }
    let heading = format!("<h1>Overview <small>{}</small></h1>\n", counted(overview.arbiters.len(), "arbiter"));
    html::page(
        "Audit",
        &format!("{heading}<section>\n<div class=\"scroll\"><table>\n{table}</table></div>\n</section>\n{reports}"),
    )
}
