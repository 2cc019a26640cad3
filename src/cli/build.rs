//! `ptxc build`.

use std::path::PathBuf;

use serde_json::json;

use super::export::{self, Format};
use super::files;
use super::session::{Exit, Outcome, Report, Session};
use super::subject::ModelArgs;
use super::text::counted;
use crate::diagnostic::Diagnostic;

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
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let mut study = subject.study(session)?;
    study.explorer.finish()?;
    subject.warn_if_explored(&study, session);
    let transducer = study.explorer.transducer();
    let (states, branches, alphabet) = (transducer.state_count(), transducer.branch_count(), &transducer.alphabet);
    let mut json =
        json!({ "model": subject.name, "processes": alphabet.processes, "states": states, "branches": branches });
    let mut text = format!(
        "{}: {} ({} initial), {}; {}, {}, {}\n",
        session.paint(super::session::Tone::Strong, &subject.name),
        counted(states, "state"),
        transducer.start.len(),
        counted(branches, "branch"),
        counted(alphabet.processes, "process"),
        counted(alphabet.inputs.len(), "input"),
        counted(alphabet.outputs.len(), "output"),
    );
    match (args.emit, args.output.as_deref().filter(|path| !files::is_stdin(path))) {
        (Some(format), Some(path)) => files::write_whole(path, |out| export::emit(format, &subject, transducer, out))?,
        (Some(format), None) => {
            let mut bytes = Vec::new();
            export::emit(format, &subject, transducer, &mut bytes)
                .map_err(|error| Diagnostic::error("E0506", format!("cannot export the model: {error}")))?;
            text = String::from_utf8(bytes).expect("exports are text");
            if session.json {
                json["export"] = std::mem::take(&mut text).into();
            }
        }
        (None, _) => {}
    }
    Ok(Report { exit: Exit::Holds, text, json })
}
