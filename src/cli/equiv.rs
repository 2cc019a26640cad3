//! `ptxc equiv`.

use std::path::PathBuf;

use super::output::WitnessFiles;
use super::question::{ScopeArgs, errors_text, notion_text, proof_text, scope_text};
use super::registers;
use super::session::{Outcome, Session, Tone};
use super::subject::{LoadArgs, parse_pair};
use super::witness::Shown;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::query::equiv::{self, Report, Verdict};
use crate::query::registers::is_automaton;
use crate::query::{File, Pair, Start, Subject};
use crate::symmetry::Notion;

/// Decide whether two models, or two register automata, behave alike
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc equiv old.ptx new.ptx -D K=4
  ptxc equiv spec.ptx design.v --match grant=gnt --start steady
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
    scope: ScopeArgs,
    #[command(flatten)]
    witness_files: WitnessFiles,
    #[command(flatten)]
    load: LoadArgs,
}

pub fn painted(verdict: Verdict, session: &Session) -> String {
    match verdict {
        Verdict::Equivalent => session.paint(Tone::Good, "equivalent"),
        Verdict::Different => session.paint(Tone::Bad, "different"),
    }
}

fn text(report: &Report, subjects: [&Subject; 2], session: &Session) -> String {
    let shown = |witness| Shown { witness, subjects, start: report.scope.start, session }.text();
    format!(
        "{}: {}{}\n{}{}{}",
        painted(report.verdict, session),
        report.models.join(" and "),
        scope_text(&report.scope),
        notion_text(report.notion),
        report.evidence.witness.as_ref().map_or_else(|| proof_text(&report.evidence), shown),
        errors_text(report.errors_excluded),
    )
}

fn compare_models([first, second]: &[File; 2], args: &Args, session: &Session) -> Outcome {
    let mut loading = args.load.loading();
    loading.circuit.wiring.aliases = args.pairs.clone();
    let first = loading.read(Some(first), &[], session)?.announced(session);
    loading.circuit = loading.circuit.for_second_side();
    let second = loading.read(Some(second), &[], session)?.announced(session);
    let subjects = [&first, &second];
    loading.refuse_unused(&subjects)?;
    let report = equiv::answer(subjects, &args.pairs, args.notion, args.scope.scope(), session)?;
    args.witness_files.write_witness(&first, &report.evidence.witness, session)?;
    session.present(report.evidence.status(), &report, || text(&report, subjects, session))
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let refuse = |message: &str| Err(Diagnostic::error("E0509", message).into());
    if files::is_stdin(&args.first) && files::is_stdin(&args.second) {
        return refuse("only one of the two can be read from standard input");
    }
    let both = [File::read(&args.first)?, File::read(&args.second)?];
    let sources = both.each_ref().map(|file| files::decode(&file.path, &file.bytes));
    let scope = args.scope.scope();
    let has_model_flags = args.notion != Notion::Exact
        || scope.depth.is_some()
        || scope.start != Start::Initial
        || args.witness_files.is_asked_for();
    match sources.each_ref().map(|source| is_automaton(source)) {
        [true, true] if has_model_flags => {
            refuse("`--notion`, `--depth`, `--start` and `--vcd` do not apply to register automata")
        }
        [true, true] => registers::equiv(sources.each_ref(), &args.load.defines, session),
        [false, false] => compare_models(&both, args, session),
        [first_is_automaton, _] => {
            let [automaton, model] = (if first_is_automaton { [0, 1] } else { [1, 0] }).map(|side| &sources[side].name);
            refuse(&format!("{automaton} is a register automaton and {model} is not, so they cannot be compared"))
        }
    }
}
