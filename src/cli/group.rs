//! `ptxc group`.

use super::question::{
    ScopeArgs, errors_text, fairness_text, notion_text, proof_text, scope_text, size_text, start_up_text,
};
use super::session::{Outcome, Session, Tone};
use super::subject::ModelArgs;
use super::text::{group_order, table};
use crate::query::group::{self, Report};
use crate::query::{Status, Subject};
use crate::symmetry::Notion;

/// Find the largest group of renamings that preserve the behaviour
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc group arbiter.ptx
  ptxc group arbiter.ptx --notion expected --start steady")]
pub struct Args {
    /// What must not change
    #[arg(long, value_name = "N", default_value = "exact")]
    notion: Notion,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    model: ModelArgs,
}

/// `{1, 2}`, `{1..40}`.
fn show_orbit(orbit: &[usize]) -> String {
    let runs = orbit.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, _, .., last] => format!("{first}..{last}"),
        _ => run.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    });
    format!("{{{}}}", runs.collect::<Vec<_>>().join(", "))
}

fn text(report: &Report, subject: &Subject, session: &Session) -> String {
    let group = &report.group;
    let show_orbits =
        |orbits: &[Vec<usize>]| orbits.iter().map(|orbit| show_orbit(orbit)).collect::<Vec<_>>().join(" ");
    let other_sorts = group.sorts.iter().map(|sort| format!("\n{} {}", sort.name, show_orbits(&sort.orbits)));
    let facts = [
        ("name", group.name.as_ref().map(|name| session.paint(Tone::Strong, name))),
        ("order", Some(group_order(group))),
        ("generators", (!group.generators.is_empty()).then(|| group.generators.join(", "))),
        ("orbits", Some(show_orbits(&group.orbits) + &other_sorts.collect::<String>())),
    ];
    let rows: Vec<Vec<String>> =
        facts.into_iter().filter_map(|(what, value)| Some(vec![what.to_owned(), value?])).collect();
    let (processes, scope) = (size_text(subject), scope_text(&report.scope));
    let mut text = format!("The largest symmetry group of {} with {processes}{scope}\n", report.model);
    text += &format!("{}\n{}\n{}\n", notion_text(report.notion), table(&rows), report.largest.describe());
    if !group.generators.is_empty() {
        text += &(proof_text(&report.evidence) + &fairness_text(subject));
    } else if let Some(cause) = start_up_text(subject, report.scope.start) {
        text += &format!("{cause} To ask about the design itself, use `--start steady`.\n");
    }
    text + errors_text(report.errors_excluded)
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let report = group::answer(&subject, args.notion, args.scope.scope(), session)?;
    session.present(Status::Holds, &report, || text(&report, &subject, session))
}
