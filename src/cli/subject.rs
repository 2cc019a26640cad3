//! Loads what a command is about: a model or a circuit.

use std::path::{Path, PathBuf};

use super::circuit::{self, CircuitArgs};
use super::files;
use super::session::{Failure, Session};
use crate::diagnostic::Diagnostic;
use crate::ir::Machine;
use crate::lower::Program;
use crate::model::{self, Define};
use crate::symmetry::{Seed, Study};

/// How to read a model.
#[derive(clap::Args)]
pub struct LoadArgs {
    /// Give a constant, or a Verilog parameter, another value
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub defines: Vec<Define>,
    #[command(flatten)]
    pub circuit: CircuitArgs,
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A .ptx model, an AIGER file or Verilog; `-` reads standard input
    pub model: PathBuf,
    #[command(flatten)]
    pub load: LoadArgs,
}

pub enum Kind {
    Model(Box<Program>),
    Circuit(Box<dyn Machine>),
}

pub struct Subject {
    pub name: String,
    pub kind: Kind,
    /// The arguments that load it again.
    pub arguments: Vec<String>,
    seed: Seed,
}

impl ModelArgs {
    pub fn load(&self, session: &Session) -> Result<Subject, Failure> {
        let subject = self.load.subject(&self.model, &files::read_bytes(&self.model)?, session)?;
        self.load.refuse_unknown_defines(&[&subject])?;
        Ok(subject)
    }
}

impl LoadArgs {
    /// It passes over a `-D` name that this one does not declare.
    pub fn subject(&self, path: &Path, bytes: &[u8], session: &Session) -> Result<Subject, Failure> {
        let (name, kind) = if circuit::is_circuit(path, bytes) {
            let circuit = circuit::load(path, bytes, &self.circuit, &self.defines, session)?;
            (path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), Kind::Circuit(circuit))
        } else {
            let (model, warnings) = model::compile(&files::decode(path, bytes), &self.defines)?;
            warnings.into_iter().for_each(|warning| session.warn(warning));
            (model.name.clone(), Kind::Model(Program::new(model).into()))
        };
        let mut subject =
            Subject { name, kind, arguments: vec![path.display().to_string()], seed: Seed::default().with(bytes) };
        for define in &self.defines {
            if subject.declares(&define.name) {
                subject.arguments.extend(["-D".to_owned(), format!("{}={}", define.name, define.value)]);
            }
        }
        Ok(subject)
    }

    pub fn refuse_unknown_defines(&self, subjects: &[&Subject]) -> Result<(), Diagnostic> {
        let Some(unknown) = self.defines.iter().find(|define| !subjects.iter().any(|s| s.declares(&define.name)))
        else {
            return Ok(());
        };
        let models = subjects.iter().filter_map(|subject| subject.program());
        let names: Vec<&str> = models.flat_map(|program| &program.model.constants).map(|c| c.name.as_str()).collect();
        Err(unknown.undeclared(&names))
    }
}

impl Subject {
    pub fn machine(&self) -> &dyn Machine {
        match &self.kind {
            Kind::Model(program) => &**program,
            Kind::Circuit(circuit) => &**circuit,
        }
    }

    pub fn program(&self) -> Option<&Program> {
        if let Kind::Model(program) = &self.kind { Some(program) } else { None }
    }

    fn declares(&self, name: &str) -> bool {
        self.program().is_none_or(|program| program.model.constants.iter().any(|constant| constant.name == name))
    }

    /// Explores a small model whole, so it fails on any run-time error of one.
    pub fn study(&self, session: &Session) -> Result<Study<'_>, Failure> {
        Ok(match self.program() {
            Some(program) => Study::of_model(program, &session.limits)?,
            None => Study::of_machine(self.machine(), self.seed, &session.limits),
        })
    }

    /// Warns of what only a complete exploration shows. A command calls it once it has its answer.
    pub fn warn_if_explored(&self, study: &Study, session: &Session) {
        let explored = self.program().filter(|_| study.explorer.is_complete());
        explored.iter().flat_map(|program| program.unfired_rules()).for_each(|warning| session.warn(warning));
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
