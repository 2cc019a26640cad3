//! `ptxc group`.

use serde_json::json;

use super::question::{QuestionArgs, Start, compared, errors_text, group_json, method_name, proof_text};
use super::session::{Exit, Outcome, Report, Session, Tone};
use super::subject::ModelArgs;
use super::text::{counted, group_order, table};
use crate::symmetry::{Method, Notion};

/// Find the largest group of renamings that preserve the behaviour
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc group arbiter.ptx
  ptxc group arbiter.ptx --notion expected --start uniform")]
pub struct Args {
    /// What must not change
    #[arg(long, value_name = "N", default_value = "exact")]
    notion: Notion,
    #[command(flatten)]
    question: QuestionArgs,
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

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let mut study = args.question.study_symmetry(&subject, session)?;
    let (group, proof) = study.largest_group(args.notion, args.question.depth)?;
    subject.warn_if_explored(&study, session);

    let orbits: Vec<Vec<usize>> =
        group.orbits().iter().map(|orbit| orbit.iter().map(|process| process + 1).collect()).collect();
    let generators: Vec<String> = group.generators().iter().map(ToString::to_string).collect();
    let facts = [
        ("name", group.name().map(|name| session.paint(Tone::Strong, name))),
        ("order", Some(group_order(&group))),
        ("generators", (!generators.is_empty()).then(|| generators.join(", "))),
        ("orbits", Some(orbits.iter().map(|orbit| show_orbit(orbit)).collect::<Vec<_>>().join(" "))),
    ];
    let rows: Vec<Vec<String>> =
        facts.into_iter().filter_map(|(what, value)| Some(vec![what.to_owned(), value?])).collect();
    let processes = counted(group.degree(), "process");
    let mut text =
        format!("The largest symmetry group of {} with {processes}{}\n", subject.name, args.question.scope());
    text += &format!(
        "Notion `{}`: {}.\n\n{}\n{}\n",
        args.notion.name(),
        compared(args.notion),
        table(&rows),
        group.describe()
    );
    if proof.method != Method::Trivial {
        text += &proof_text(proof, &[&study]);
    } else if subject.program().is_none() && args.question.start == Start::Initial {
        text +=
            "Most circuits favour a port just after reset. To ask about the design itself, add `--start uniform`.\n";
    }
    text += errors_text(&[&study]);

    let mut json = json!({
        "model": subject.name,
        "processes": group.degree(),
        "notion": args.notion.name(),
        "depth": args.question.depth,
        "start": args.question.start_name(),
        "group": group_json(&group),
        "method": method_name(proof.method),
        "error_bound": proof.doubt.bound().to_string(),
        "errors_excluded": study.errors_excluded(),
    });
    json["group"]["orbits"] = orbits.into();
    json["group"]["name"] = group.name().into();
    Ok(Report { exit: Exit::Holds, text, json })
}
