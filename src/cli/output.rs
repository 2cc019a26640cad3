//! The files that a command writes beside its report.

use std::io::{self, Write};
use std::path::PathBuf;

use super::session::Session;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::formats::vcd;
use crate::ir::Trace;
use crate::query::Subject;

/// The type of every flag that names a file to write.
#[derive(Clone)]
pub struct OutputFile(pub PathBuf);

impl From<std::ffi::OsString> for OutputFile {
    fn from(path: std::ffi::OsString) -> OutputFile {
        OutputFile(path.into())
    }
}

impl OutputFile {
    /// Replaces the file only once `write` has produced all of the new one.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        if files::is_used(&self.0) {
            let message = format!("{} is not written, because this command also uses it", self.0.display());
            return Err(Diagnostic::error("E0516", message).help("give the output a file name of its own"));
        }
        files::write_whole(&self.0, write)
    }
}

#[derive(clap::Args)]
pub struct WitnessFiles {
    /// Write the witness, if there is one, as a waveform
    #[arg(long, value_name = "FILE")]
    vcd: Option<OutputFile>,
}

impl WitnessFiles {
    pub fn is_asked_for(&self) -> bool {
        self.vcd.is_some()
    }

    /// Each run has a title.
    pub fn write(&self, _subject: &Subject, runs: &[(&str, &Trace)], session: &Session) -> Result<(), Diagnostic> {
        match &self.vcd {
            Some(file) if runs.is_empty() => {
                session.tell(&format!("there is no run to show, so {} was not written\n", file.0.display()));
                Ok(())
            }
            Some(file) => file.write(|out| vcd::write_traces(out, runs)),
            None => Ok(()),
        }
    }
}
