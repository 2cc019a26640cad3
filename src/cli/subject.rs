//! The arguments that name a model or a circuit.

use std::path::PathBuf;

use super::circuit::{CircuitArgs, account};
use super::session::{Failure, Session, Tone};
use super::text::{counted, letter_cell, table};
use crate::ir::Trace;
use crate::model::Define;
pub use crate::query::Subject;
use crate::query::{Loading, Pair};

/// A longer command line is not offered for reproducing a run.
const LONGEST_COMMAND: usize = 1000;

pub fn parse_pair(text: &str) -> Result<Pair, &'static str> {
    let names = text.split_once('=').map(|(a, b)| (a.trim().to_owned(), b.trim().to_owned()));
    names.filter(|(a, b)| !a.is_empty() && !b.is_empty()).ok_or("expected two names, as in grant=gnt")
}

#[derive(clap::Args)]
pub struct LoadArgs {
    /// Give a constant, or a Verilog parameter, another value
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub defines: Vec<Define>,
    #[command(flatten)]
    pub circuit: CircuitArgs,
}

impl LoadArgs {
    pub fn loading(&self) -> Loading {
        Loading { defines: self.defines.clone(), circuit: self.circuit.options(), ..Loading::default() }
    }
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A .ptx model, an AIGER file, or one or more Verilog files; `-` reads standard input
    #[arg(value_name = "MODEL", required_unless_present = "file_list")]
    pub files: Vec<PathBuf>,
    /// Put the assumptions, properties, loads and measures of this .ptx file on a circuit
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Pair a signal of the specification with a port of another name, or with its inverse: 'req=!req_n'; may be repeated
    #[arg(long = "match", value_name = "A=B", value_parser = parse_pair, requires = "spec")]
    pairs: Vec<Pair>,
    #[command(flatten)]
    pub load: LoadArgs,
}

impl ModelArgs {
    pub fn loading(&self) -> Loading {
        let mut loading = Loading { spec: self.spec.clone(), ..self.load.loading() };
        loading.circuit.wiring.aliases.clone_from(&self.pairs);
        loading
    }

    pub fn load(&self, session: &Session) -> Result<Subject, Failure> {
        Ok(self.loading().load(&self.files, session)?.announced(session))
    }
}

impl Subject {
    /// Says on standard error how a circuit was read.
    pub fn announced(self, session: &Session) -> Subject {
        self.reading().inspect(|reading| session.tell(&account(&self, reading)));
        self
    }

    /// What follows a process's number, if it has a name of its own.
    pub fn aside_for(&self, process: usize) -> String {
        self.own_names(process).first().map(|name| format!(" ({name})")).unwrap_or_default()
    }

    /// The paragraph that says what a circuit's inputs did during the reset before this run, if they had a say.
    pub fn during_reset(&self, trace: &Trace, session: &Session) -> String {
        let cycles = self.inputs_during_reset(trace, &session.limits.for_replay());
        let mut rows = Vec::new();
        for same in cycles.unwrap_or_default().chunk_by(|a, b| a == b) {
            let title = if rows.is_empty() { "reset" } else { "then" };
            let high = if same[0].is_empty() { "no input high".to_owned() } else { letter_cell(&same[0]) };
            rows.push(vec![session.paint(Tone::Faint, title), format!("{} with", counted(same.len(), "cycle")), high]);
        }
        table(&rows)
    }

    /// A line for a shell that runs `command` on it.
    pub fn command_line(&self, command: &str, more: &[&str]) -> String {
        let words =
            ["ptxc", command].into_iter().chain(self.arguments.iter().map(String::as_str)).chain(more.iter().copied());
        let quote = |word: &str| {
            let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./=,:+".contains(c));
            if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        words.map(quote).collect::<Vec<_>>().join(" ")
    }
}

/// The paragraph that offers `ptxc run` lines, unless one is too long to read.
pub fn see_it_yourself(commands: &[String]) -> String {
    if commands.iter().any(|command| command.len() > LONGEST_COMMAND) {
        return String::new();
    }
    format!("\nTo see it yourself:\n  {}\n", commands.join("\n  "))
}
