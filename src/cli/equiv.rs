//! `ptxc equiv`.

use std::path::PathBuf;

use serde_json::json;

use super::matching::{Pair, match_signals, parse_pair};
use super::question::{QuestionArgs, Start, compared, errors_text, method_name, proof_text};
use super::session::{Exit, Outcome, Report, Session, Tone};
use super::subject::{LoadArgs, Subject};
use super::witness::Shown;
use super::{files, registers};
use crate::diagnostic::Diagnostic;
use crate::symmetry::{Answer, Notion};

/// Decide whether two models, or two register automata, behave alike
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc equiv old.ptx new.ptx -D K=4
  ptxc equiv spec.ptx design.v --match grant=gnt --start uniform
  ptxc equiv stack.ptx stack.xml")]
pub struct Args {
    /// A model, a circuit or a register automaton
    #[arg(value_name = "A")]
    first: PathBuf,
    /// Another, with the same signals
    #[arg(value_name = "B")]
    second: PathBuf,
    /// What must be the same
    #[arg(long, value_name = "N", default_value = "exact")]
    notion: Notion,
    /// Pair a signal of one side with a signal of the other that has another name
    #[arg(long = "match", value_name = "A=B", value_delimiter = ',', value_parser = parse_pair)]
    pairs: Vec<Pair>,
    #[command(flatten)]
    question: QuestionArgs,
    /// Write the witness, if there is one, as a waveform
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
    #[command(flatten)]
    load: LoadArgs,
}

fn compare_models(subjects: [&Subject; 2], args: &Args, session: &Session) -> Outcome {
    args.load.refuse_unused(&subjects)?;
    let (matching, question) = (match_signals(subjects, &args.pairs, session)?, &args.question);
    let (mut left, mut right) = (question.study(subjects[0], session)?, question.study(subjects[1], session)?);
    let answer = left.compare(&mut right, matching, args.notion, question.depth)?;
    subjects[0].warn_if_explored(&left, session);
    subjects[1].warn_if_explored(&right, session);

    let (exit, verdict, tone) = match answer {
        Answer::Alike(_) => (Exit::Holds, "equivalent", Tone::Good),
        Answer::Different(_) => (Exit::Fails, "different", Tone::Bad),
    };
    let names = subjects.map(|subject| subject.name.as_str());
    let mut text = format!("{}: {}{}\n", session.paint(tone, verdict), names.join(" and "), question.scope());
    text += &format!("Notion `{}`: {}.\n", args.notion.name(), compared(args.notion));
    let mut json = json!({
        "models": names,
        "notion": args.notion.name(),
        "depth": question.depth,
        "start": question.start_name(),
        "verdict": verdict,
        "method": "witness",
        "error_bound": "0",
        "errors_excluded": left.errors_excluded() && right.errors_excluded(),
    });
    match &answer {
        Answer::Alike(proof) => {
            text += &proof_text(*proof, &[&left, &right]);
            json["method"] = method_name(proof.method).into();
            json["error_bound"] = proof.doubt.bound().to_string().into();
        }
        Answer::Different(witness) => {
            let shown = Shown { witness, subjects, permutation: None, question };
            args.vcd.iter().try_for_each(|path| shown.write_vcd(path))?;
            text += &shown.text(session);
            json["witness"] = shown.json();
        }
    }
    Ok(Report { exit, text: text + errors_text(&[&left, &right]), json })
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let refuse = |message: String| Err(Diagnostic::error("E0509", message).into());
    let paths = [&args.first, &args.second];
    if paths.iter().all(|path| files::is_stdin(path)) {
        return refuse("only one of the two can be read from standard input".to_owned());
    }
    let bytes = [files::read_bytes(paths[0])?, files::read_bytes(paths[1])?];
    let sources = [0, 1].map(|side| files::decode(paths[side], &bytes[side]));
    let question = &args.question;
    let has_model_flags = args.notion != Notion::Exact
        || question.depth.is_some()
        || question.start != Start::Initial
        || args.vcd.is_some();
    match sources.each_ref().map(|source| registers::is_automaton(source)) {
        [true, true] if has_model_flags => {
            refuse("`--notion`, `--depth`, `--start` and `--vcd` do not apply to register automata".to_owned())
        }
        [true, true] => registers::equiv(&sources[0], &sources[1], &args.load.defines, session),
        [false, false] => {
            let load = |side: usize| args.load.subject((paths[side], &bytes[side]), &[], &args.pairs, session);
            compare_models([&load(0)?, &load(1)?], args, session)
        }
        [first_is_automaton, _] => {
            let [automaton, model] =
                if first_is_automaton { [&sources[0], &sources[1]] } else { [&sources[1], &sources[0]] };
            refuse(format!(
                "{} is a register automaton and {} is not, so they cannot be compared",
                automaton.name, model.name
            ))
        }
    }
}
