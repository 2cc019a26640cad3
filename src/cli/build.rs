//! `ptxc build`.

use std::io::{self, Write};

use serde::Serialize;

use super::output::OutputFile;
use super::session::{Outcome, Session, Tone};
use super::subject::ModelArgs;
use super::text::counted;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::formats::{Export, dot, drn, listing, prism};
use crate::query::build::{self, Report};
use crate::query::{Status, Subject};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The transducer as readable text
    Ir,
    /// A state diagram for Graphviz
    Dot,
    /// An MDP in the PRISM language
    Prism,
    /// An MDP in Storm's explicit format
    Drn,
}

/// Build the whole transducer, and print its size or export it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc build arbiter.ptx -D K=8
  ptxc build arbiter.ptx --emit dot | dot -Tsvg > arbiter.svg")]
pub struct Args {
    /// Write the transducer in this format
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Write it to this file, not to standard output
    #[arg(short, long, value_name = "FILE", requires = "emit")]
    output: Option<OutputFile>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Serialize)]
struct Exported<'a> {
    #[serde(flatten)]
    report: &'a Report,
    export: &'a str,
}

fn emit(format: Format, export: Export, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Ir => listing::write(out, export),
        Format::Dot => dot::write(out, export),
        Format::Prism => prism::write(out, export),
        Format::Drn => drn::write(out, export),
    }
}

fn text(report: &Report, subject: &Subject, session: &Session) -> String {
    let sorts: String = report.sorts.iter().map(|(name, size)| format!(", {size} in {name}")).collect();
    format!(
        "{}: {} ({} initial), {}; {}{sorts}, {}, {}\n",
        session.paint(Tone::Strong, &report.model),
        counted(report.states, "state"),
        report.initial_states,
        counted(report.branches, "branch"),
        counted(report.processes, "process"),
        report.moves.map_or_else(|| counted(subject.alphabet().inputs.len(), "input"), |moves| counted(moves, "move")),
        counted(subject.alphabet().outputs.len(), "output"),
    )
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let (report, explorer) = build::answer(&subject, session)?;
    let export = Export { name: &subject.name, machine: subject.machine(), transducer: explorer.transducer() };
    match (args.emit, args.output.as_ref().filter(|file| !files::is_stdin(&file.0))) {
        (Some(format), Some(file)) => file.write(|out| emit(format, export, out))?,
        (Some(format), None) => {
            let mut bytes = Vec::new();
            emit(format, export, &mut bytes)
                .map_err(|error| Diagnostic::error("E0506", format!("cannot export the model: {error}")))?;
            let export = str::from_utf8(&bytes).expect("exports are text");
            return session.present(Status::Holds, &Exported { report: &report, export }, || export.to_owned());
        }
        (None, _) => {}
    }
    session.present(Status::Holds, &report, || text(&report, &subject, session))
}
