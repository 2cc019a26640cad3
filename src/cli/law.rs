//! `ptxc law`.

use std::path::Path;

use indicatif::HumanCount;

use super::session::{Outcome, Session, Tone};
use super::text::{counted, headings, table};
use crate::diagnostic::Source;
use crate::files;
use crate::laws::{self, Coverage};
use crate::number::Rational;
use crate::query::law::{self, Verdict, Witness};

const EXAMPLES: &str = "\
Terms are names, 0, 1, a + b (choice), a;b (sequence), a* (repetition) and parentheses.
a <= b says that b allows every outcome of a. Hypotheses are joined by && and ended by =>.

Examples:
  ptxc law 'a;b + a;c <= a;(b + c)'         Holds, with a proof
  ptxc law 'a;(b + c) = a;b + a;c'          Fails once the scheduler can see a coin
  ptxc law 'a;b <= c;a => a;b* <= c*;a'     Fails too, though its hypothesis is met";

/// Prove or refute a law about reordering probabilistic steps
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The law, in quotes, or - for standard input
    law: String,
    /// Look for counterexamples with up to this many states [default: search up to 4, construct up to 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=laws::MAX_STATES as i64))]
    states: Option<u8>,
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let path = Path::new(&args.law);
    let source = if files::is_stdin(path) { files::read_source(path)? } else { Source::new("<law>", &args.law) };
    let report = law::answer(&source, args.states.map(usize::from), session)?;
    session.present(report.status(), &report, || match &report.verdict {
        Verdict::Holds { .. } => proved(report.has_hypotheses, session),
        Verdict::Fails { witness } => refuted(witness, report.has_hypotheses, session),
        Verdict::Undecided { reason, searched } => undecided(reason, searched, report.has_hypotheses, session),
    })
}

fn proved(has_hypotheses: bool, session: &Session) -> String {
    let unneeded = if has_hypotheses { ", even without the hypotheses" } else { "" };
    format!(
        "{} for all probabilistic programs{unneeded}\n  proved by simulation between the automata of the two sides\n",
        session.paint(Tone::Good, "holds")
    )
}

fn undecided(reason: &str, searched: &[Coverage], has_hypotheses: bool, session: &Session) -> String {
    let mut rows = vec![headings(&["states", "enumerated", "sampled"], session)];
    rows.extend(searched.iter().map(|coverage| {
        let [enumerated, sampled] = [coverage.enumerated, coverage.sampled].map(|count| HumanCount(count as u64));
        let extent = if coverage.exhaustive { " (all)" } else { "" };
        vec![coverage.states.to_string(), format!("{enumerated}{extent}"), sampled.to_string()]
    }));
    let advice = if has_hypotheses {
        "This is no proof: ptxc proves only conclusions that need no hypothesis."
    } else {
        "No simulation proves it, so expect a counterexample with more states (--states)."
    };
    format!("{}: {reason}\n\n{}\n{advice}\n", session.paint(Tone::Unsure, "undecided"), table(&rows))
}

fn refuted(witness: &Witness, has_hypotheses: bool, session: &Session) -> String {
    let names = witness.programs.iter().map(|(name, _)| name.as_str());
    let mut rows = vec![headings(&["from"].into_iter().chain(names).collect::<Vec<_>>(), session)];
    rows.extend((0..witness.states).map(|start| {
        let cells = witness.programs.iter().map(|(_, program)| describe_choices(&program[start]));
        [format!("s{start}")].into_iter().chain(cells).collect()
    }));
    format!(
        "{} for these programs on {}{}\n\n{}\nFrom s{}, `{}` can end in {}.\n`{}` cannot: {}.\n",
        session.paint(Tone::Bad, "fails"),
        counted(witness.states, "state"),
        if has_hypotheses { ", which meet the hypotheses" } else { "" },
        table(&rows),
        witness.start,
        witness.allowed_by,
        describe_outcome(&witness.outcome),
        witness.refused_by,
        describe_bound(witness),
    )
}

fn nonzero(numbers: &[Rational]) -> impl Iterator<Item = (usize, &Rational)> {
    numbers.iter().enumerate().filter(|(_, number)| !number.is_zero())
}

fn describe_outcome(outcome: &laws::Outcome) -> String {
    if let Some(state) = outcome.iter().position(Rational::is_one) {
        return format!("s{state}");
    }
    let blocked = &Rational::ONE - &outcome.iter().sum();
    let mut parts: Vec<_> = nonzero(outcome).map(|(state, probability)| format!("s{state}: {probability}")).collect();
    parts.extend((!blocked.is_zero()).then(|| format!("blocked: {blocked}")));
    format!("{{{}}}", parts.join(", "))
}

fn describe_choices(choices: &[laws::Outcome]) -> String {
    choices.iter().map(describe_outcome).reduce(|all, next| format!("{all} or {next}")).unwrap_or("blocked".to_owned())
}

fn describe_bound(Witness { scores, value, bound, .. }: &Witness) -> String {
    if nonzero(scores).all(|(_, score)| score.is_one()) {
        let goal = nonzero(scores).map(|(state, _)| format!("s{state}")).collect::<Vec<_>>().join(" or ");
        let chance = format!("it ends in {goal} with probability at most {bound}, not {value}");
        return if bound.is_zero() { format!("it never ends in {goal}") } else { chance };
    }
    let scores = nonzero(scores).map(|(state, score)| format!("{score} for s{state}")).collect::<Vec<_>>().join(", ");
    format!("with a score of {scores}, it averages at most {bound}, not {value}")
}
