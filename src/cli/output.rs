//! The files that a command writes beside its report.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::session::Session;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::formats::testbench::{self, Bench, Run, Test};
use crate::formats::vcd;
use crate::gates::Bus;
use crate::ir::Trace;
use crate::limits::Stop;
use crate::query::Subject;

/// The type of every flag that names a file to write.
#[derive(Clone)]
pub struct OutputFile(pub PathBuf);

impl From<std::ffi::OsString> for OutputFile {
    fn from(path: std::ffi::OsString) -> OutputFile {
        OutputFile(path.into())
    }
}

fn also_used(path: &Path) -> Diagnostic {
    Diagnostic::error("E0516", format!("{} is not written, because this command also uses it", path.display()))
        .help("give the output a file name of its own")
}

impl OutputFile {
    /// Replaces the file only once `write` has produced all of the new one.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        if files::is_used(&self.0) { Err(also_used(&self.0)) } else { files::write_whole(&self.0, write) }
    }
}

/// Each value of this type among a command's arguments, with the name of its flag.
fn values_of<T: Clone + Send + Sync + 'static>(arguments: &ArgMatches) -> impl Iterator<Item = (&str, &T)> {
    let values = |id: &str| arguments.try_get_many(id).ok().flatten().into_iter().flatten();
    arguments.ids().map(clap::Id::as_str).flat_map(move |id| values(id).map(move |value| (id, value)))
}

/// Refuses, before any work, every output of a command that could not be written after it.
pub fn check_paths(arguments: &ArgMatches) -> Result<(), Diagnostic> {
    let mut used: Vec<PathBuf> =
        values_of::<PathBuf>(arguments).filter_map(|(_, path)| files::real_path(path)).collect();
    for (flag, OutputFile(path)) in values_of(arguments) {
        match flag {
            // An export takes the place of the report.
            "output" if files::is_stdin(path) => continue,
            _ if files::is_stdin(path) => {
                let message = format!("`--{flag}` cannot write to `-`: the report goes to standard output");
                return Err(Diagnostic::error("E0504", message).help("give it the name of a file"));
            }
            _ => {}
        }
        let Some(target) = files::check_writable(path)? else { continue };
        if used.contains(&target) {
            return Err(also_used(path));
        }
        used.push(target);
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct WitnessFiles {
    /// Write the witness, if there is one, as a waveform
    #[arg(long, value_name = "FILE")]
    vcd: Option<OutputFile>,
    /// Write a circuit's witness as a Verilog testbench, which prints `reproduced` if a simulator agrees
    #[arg(long, value_name = "FILE")]
    testbench: Option<OutputFile>,
}

fn bench<'a>(&(subject, runs): &Side<'a>, session: &Session) -> Result<Option<Bench<'a>>, Stop> {
    let traces: Vec<&Trace> = runs.iter().map(|&(_, trace)| trace).collect();
    let run = |(&(title, trace), stimulus): (&(&'a str, &Trace), _)| Run {
        title,
        stimulus,
        prefix: trace.prefix,
        repeats_from: trace.repeats_from,
    };
    let stimuli = subject.stimuli(&traces, &session.limits)?;
    Ok(stimuli.map(|(harness, stimuli)| Bench { harness, runs: runs.iter().zip(stimuli).map(run).collect() }))
}

/// The verdict stands, whatever keeps the file from being made.
fn write_testbench(
    file: &OutputFile,
    sides: &[Side],
    findings: Option<Findings>,
    session: &Session,
) -> Result<(), Diagnostic> {
    let benches =
        sides.iter().chain(findings.iter().map(|it| &it.0)).filter_map(|side| bench(side, session).transpose());
    match benches.collect::<Result<Vec<_>, _>>() {
        Ok(mut benches) => {
            let regression = findings.and_then(|(_, bus, tests)| Some((benches.pop()?, bus, tests)));
            file.write(|out| testbench::write(out, &benches[0], benches.get(1), regression.as_ref()))
        }
        Err(Stop::Error(error)) => Err(error),
        Err(Stop::Limit(limit)) => {
            session.tell(&format!("{} was not written: {limit}\n", file.0.display()));
            Ok(())
        }
    }
}

/// A subject and its runs, each of which has a title.
pub type Side<'a> = (&'a Subject, &'a [(&'a str, &'a Trace)]);

/// The runs of an audit's findings, its ports, and a test for each run.
pub type Findings<'a> = (Side<'a>, &'a Bus, &'a [Test]);

impl WitnessFiles {
    pub fn has_testbench(&self) -> bool {
        self.testbench.is_some()
    }

    pub fn is_asked_for(&self) -> bool {
        self.vcd.is_some() || self.testbench.is_some()
    }

    pub fn write(&self, subject: &Subject, runs: &[(&str, &Trace)], session: &Session) -> Result<(), Diagnostic> {
        self.write_sides(&[(subject, runs)], session)
    }

    pub fn write_sides(&self, sides: &[Side], session: &Session) -> Result<(), Diagnostic> {
        self.write_with(sides, None, session)
    }

    pub fn write_with(&self, sides: &[Side], findings: Option<Findings>, session: &Session) -> Result<(), Diagnostic> {
        if self.testbench.is_some() && sides.iter().all(|(subject, _)| !subject.has_pins()) {
            let error = Diagnostic::error("E0644", "`--testbench` applies only to a circuit");
            return Err(error.help("`--vcd` writes a model's witness as a waveform"));
        }
        let runs: Vec<(&str, &Trace)> = sides.iter().flat_map(|(_, runs)| runs.iter().copied()).collect();
        if runs.is_empty() {
            for file in self.vcd.iter().chain(&self.testbench) {
                session.tell(&format!("there is no run to show, so {} was not written\n", file.0.display()));
            }
            return Ok(());
        }
        let waveform = self.vcd.iter().map(|file| file.write(|out| vcd::write_traces(out, &runs)));
        let bench = self.testbench.iter().map(|file| write_testbench(file, sides, findings, session));
        waveform.chain(bench).filter_map(Result::err).for_each(|error| session.fail_in_part(error));
        Ok(())
    }
}
