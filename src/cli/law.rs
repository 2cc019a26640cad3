use std::path::Path;

use indicatif::HumanCount;
use serde_json::{Value, json};

use super::files;
use super::session::{Exit, Outcome, Report, Session, Tone};
use crate::diagnostic::Source;
use crate::laws::{self, Coverage, Law, Verdict, Witness};
use crate::number::Rational;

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
    let law = laws::parse(&source)?;
    law.warnings.iter().for_each(|warning| session.warn(warning.clone()));
    Ok(match laws::decide(&law, args.states.map(usize::from), &session.limits)? {
        Verdict::Holds => proved(&law, session),
        Verdict::Fails(witness) => refuted(&law, &source, &witness, session),
        Verdict::Undecided(searched) => undecided(&law, &searched, session),
    })
}

fn count_states(states: usize) -> String {
    format!("{states} state{}", if states == 1 { "" } else { "s" })
}

fn proved(law: &Law, session: &Session) -> Report {
    let unneeded = if law.hypotheses.is_empty() { "" } else { ", even without the hypotheses" };
    let text = format!(
        "{} for all probabilistic programs{unneeded}\n  proved by simulation between the automata of the two sides\n",
        session.paint(Tone::Good, "holds")
    );
    Report { exit: Exit::Holds, text, json: json!({ "verdict": "holds", "method": "simulation" }) }
}

fn undecided(law: &Law, searched: &[Coverage], session: &Session) -> Report {
    let reason = format!("no counterexample with up to {} was found", count_states(searched.len()));
    let mut rows = vec![["states", "enumerated", "sampled"].map(String::from).to_vec()];
    rows.extend(searched.iter().map(|coverage| {
        let [enumerated, sampled] = [coverage.enumerated, coverage.sampled].map(|count| HumanCount(count as u64));
        let extent = if coverage.exhaustive { " (all)" } else { "" };
        vec![coverage.states.to_string(), format!("{enumerated}{extent}"), sampled.to_string()]
    }));
    let advice = if law.hypotheses.is_empty() {
        "No simulation proves it, so expect a counterexample with more states (--states)."
    } else {
        "This is no proof: ptxc proves only conclusions that need no hypothesis."
    };
    let text =
        format!("{}: {reason}\n\n{}\n{advice}\n", session.paint(Tone::Unsure, "undecided"), table(&rows, session));
    Report {
        exit: Exit::Undecided,
        text,
        json: json!({ "verdict": "undecided", "reason": reason, "searched": searched }),
    }
}

fn refuted(law: &Law, source: &Source, witness: &Witness, session: &Session) -> Report {
    let states = witness.outcome.len();
    let [lower, upper] = [witness.broken.lower, witness.broken.upper]
        .map(|side| source.slice(side.span).split_whitespace().collect::<Vec<_>>().join(" "));
    let mut rows = vec![[vec!["from".to_owned()], law.names.clone()].concat()];
    rows.extend((0..states).map(|start| {
        let cells = witness.programs.iter().map(|program| describe_choices(&program[start]));
        [format!("s{start}")].into_iter().chain(cells).collect()
    }));
    let text = format!(
        "{} for these programs on {}{}\n\n{}\nFrom s{}, `{lower}` can end in {}.\n`{upper}` cannot: {}.\n",
        session.paint(Tone::Bad, "fails"),
        count_states(states),
        if law.hypotheses.is_empty() { "" } else { ", which meet the hypotheses" },
        table(&rows, session),
        witness.start,
        describe_outcome(&witness.outcome),
        describe_bound(witness),
    );
    let numbers = |numbers: &Vec<Rational>| numbers.iter().map(Rational::to_string).collect::<Value>();
    let programs = witness
        .programs
        .iter()
        .map(|program| program.iter().map(|choices| choices.iter().map(numbers).collect::<Value>()).collect::<Value>());
    let witness = json!({
        "states": states,
        "programs": law.names.iter().zip(programs).collect::<Value>(),
        "start": witness.start,
        "allowed_by": lower,
        "refused_by": upper,
        "outcome": numbers(&witness.outcome),
        "scores": numbers(&witness.scores),
        "value": witness.value.to_string(),
        "bound": witness.bound.to_string(),
    });
    Report { exit: Exit::Fails, text, json: json!({ "verdict": "fails", "witness": witness }) }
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

/// The first row is the heading.
fn table(rows: &[Vec<String>], session: &Session) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |(index, row): (usize, &Vec<String>)| {
        let cells: String = row
            .iter()
            .enumerate()
            .map(|(at, cell)| format!("{cell}{}", " ".repeat(width(at) + 3 - cell.chars().count())))
            .collect();
        let cells = cells.trim_end();
        format!("  {}\n", if index == 0 { session.paint(Tone::Strong, cells) } else { cells.to_owned() })
    };
    rows.iter().enumerate().map(line).collect()
}
