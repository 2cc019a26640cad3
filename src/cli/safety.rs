//! `--emit aiger`, for `verify` and `audit`.

use serde::Serialize;

use super::output::OutputFile;
use super::session::{Outcome, Session};
use super::text::counted;
use crate::files;
use crate::formats::aiger;
use crate::gates::Netlist;
use crate::query::Status;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Aiger,
}

#[derive(clap::Args)]
pub struct SafetyArgs {
    /// Write the safety questions, with their monitors, for another model checker
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Write them to this file, not to standard output; in binary unless it ends in .aag
    #[arg(short, long, value_name = "FILE", requires = "emit")]
    output: Option<OutputFile>,
}

#[derive(Serialize)]
struct Exported<'a> {
    model: &'a str,
    bad: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    export: Option<&'a str>,
}

impl SafetyArgs {
    pub fn is_asked_for(&self) -> bool {
        self.emit.is_some()
    }

    pub fn write(&self, questions: &Netlist, session: &Session) -> Outcome {
        let bad = questions.outputs.iter().map(|pin| &*pin.name).collect();
        let report = Exported { model: &questions.name, bad, export: None };
        let Some(file) = self.output.as_ref().filter(|file| !files::is_stdin(&file.0)) else {
            let mut bytes = Vec::new();
            aiger::write_ascii(&mut bytes, questions).expect("memory takes any bytes");
            let text = str::from_utf8(&bytes).expect("this form is text");
            return session.present(Status::Holds, &Exported { export: Some(text), ..report }, || text.to_owned());
        };
        let is_ascii = file.0.extension().is_some_and(|extension| extension == "aag");
        file.write(
            |out| if is_ascii { aiger::write_ascii(out, questions) } else { aiger::write_binary(out, questions) },
        )?;
        let (bad, latches) = (counted(report.bad.len(), "bad state"), counted(questions.latches.len(), "latch"));
        session.present(Status::Holds, &report, || format!("{}: {bad}, {latches}\n", file.0.display()))
    }
}
