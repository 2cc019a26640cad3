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
use crate::query::registers::automata_in;
use crate::query::{File, Pair, Start, Subject};
use crate::symmetry::Notion;

/// Decide whether two models, circuits or register automata behave alike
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

fn painted(verdict: Verdict, session: &Session) -> String {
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

fn compare_models(files: &[File; 2], args: &Args, session: &Session) -> Outcome {
    let mut loading = args.load.loading();
    loading.circuit.wiring.aliases = args.pairs.clone();
    let [first, second] = loading.load_both(files, session)?.map(|subject| subject.announced(session));
    let subjects = [&first, &second];
    let report = equiv::answer(subjects, &args.pairs, args.notion, args.scope.scope(), session)?;
    args.witness_files.write_witness(&subjects, &report.evidence.witness, session)?;
    session.present(report.evidence.status(), &report, || text(&report, subjects, session))
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let refuse = |message: &str| Err(Diagnostic::error("E0509", message).into());
    if files::is_stdin(&args.first) && files::is_stdin(&args.second) {
        return refuse("only one of the two can be read from standard input");
    }
    let both = [File::read(&args.first)?, File::read(&args.second)?];
    let scope = args.scope.scope();
    let has_model_flags = args.notion != Notion::Exact
        || scope.depth.is_some()
        || scope.start != Start::Initial
        || args.witness_files.is_asked_for();
    match automata_in(&both)? {
        Some(_) if has_model_flags => {
            refuse("`--notion`, `--depth`, `--start` and `--vcd` do not apply to register automata")
        }
        Some(sources) => registers::equiv(sources.each_ref(), &args.load.defines, session),
        None => compare_models(&both, args, session),
    }
}
