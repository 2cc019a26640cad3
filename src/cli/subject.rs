//! Loads what a command is about: a model or a circuit.

use std::path::{Path, PathBuf};

use super::circuit::{CircuitArgs, account};
use super::files;
use super::matching::Pair;
use super::session::{Failure, Session};
use crate::circuit::{self, Circuit};
use crate::diagnostic::{Diagnostic, closest};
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
    /// A .ptx model, an AIGER file, or one or more Verilog files; `-` reads standard input
    #[arg(value_name = "MODEL", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub load: LoadArgs,
}

pub enum Kind {
    Model(Box<Program>),
    Circuit(Box<Circuit>),
}

pub struct Subject {
    pub name: String,
    pub kind: Kind,
    /// The arguments that load it again.
    pub arguments: Vec<String>,
    /// The names that `-D` can set.
    constants: Vec<String>,
    is_verilog: bool,
    seed: Seed,
}

impl ModelArgs {
    pub fn load(&self, session: &Session) -> Result<Subject, Failure> {
        self.load_from(&self.files, session)
    }

    /// For a command whose last files are no part of the model.
    pub fn load_from(&self, paths: &[PathBuf], session: &Session) -> Result<Subject, Failure> {
        let (path, more) = paths.split_first().expect("one file is required");
        let bytes = files::read_bytes(path)?;
        if !more.is_empty() && !circuit::is_verilog(path, &bytes) {
            let message =
                format!("unexpected argument `{}`: only Verilog can come in several files", more[0].display());
            return Err(Diagnostic::error("E0500", message).into());
        }
        let subject = self.load.subject((path, &bytes), more, &[], session)?;
        self.load.refuse_unused(&[&subject])?;
        Ok(subject)
    }
}

impl LoadArgs {
    /// It passes over a `-D` name that this one does not declare, and over flags for another kind of file.
    pub fn subject(
        &self,
        (path, bytes): (&Path, &[u8]),
        more: &[PathBuf],
        aliases: &[Pair],
        session: &Session,
    ) -> Result<Subject, Failure> {
        let mut arguments: Vec<String> = std::iter::once(path)
            .chain(more.iter().map(PathBuf::as_path))
            .map(|path| path.display().to_string())
            .collect();
        let is_verilog = circuit::is_verilog(path, bytes);
        let (name, kind, constants) = if circuit::is_circuit(path, bytes) {
            let mut options = self.circuit.options();
            options.wiring.aliases = aliases.to_vec();
            let warn = |warning| session.warn(warning);
            let loaded = circuit::load(Some((path, bytes)), more, &self.defines, &options, &session.limits, &warn)?;
            let circuit::Loaded { circuit, parameters, .. } = loaded;
            session.tell(&account(&circuit));
            arguments.extend(loaded.arguments);
            (circuit.name.clone(), Kind::Circuit(circuit.into()), parameters)
        } else {
            let (model, warnings) = model::compile(&files::decode(path, bytes), &self.defines)?;
            warnings.into_iter().for_each(|warning| session.warn(warning));
            let constants = model.constants.iter().map(|constant| constant.name.clone()).collect();
            (model.name.clone(), Kind::Model(Program::new(model).into()), constants)
        };
        let declared = self.defines.iter().filter(|define| constants.contains(&define.name));
        arguments.extend(declared.flat_map(|define| ["-D".to_owned(), format!("{}={}", define.name, define.value)]));
        Ok(Subject { name, kind, arguments, constants, is_verilog, seed: Seed::default().with(bytes) })
    }

    /// Refuses a `-D` name or a flag that applies to none of the subjects.
    pub fn refuse_unused(&self, subjects: &[&Subject]) -> Result<(), Diagnostic> {
        let has_circuit = subjects.iter().any(|subject| subject.circuit().is_some());
        let has_verilog = subjects.iter().any(|subject| subject.is_verilog);
        self.circuit.options().refuse_unless(has_circuit, has_verilog)?;
        let names: Vec<&str> = subjects.iter().flat_map(|subject| &subject.constants).map(String::as_str).collect();
        let Some(unknown @ Define { name, .. }) = self.defines.iter().find(|define| !names.contains(&&*define.name))
        else {
            return Ok(());
        };
        if !has_circuit {
            return Err(unknown.undeclared(&names));
        }
        let error = Diagnostic::error("E0505", format!("`-D {name}`: there is no parameter of that name"));
        Err(match closest(name, names.iter().copied()) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if !names.is_empty() => error.note(format!("the parameters are {}", names.join(", "))),
            None if has_verilog => error.help("the top module has none; `--macro` defines a macro"),
            None => error.note("an AIGER file has none"),
        })
    }
}

impl Subject {
    pub fn machine(&self) -> &dyn Machine {
        match &self.kind {
            Kind::Model(program) => &**program,
            Kind::Circuit(circuit) => &**circuit,
        }
    }

    /// The same text, compiled with one more `-D`.
    pub fn with_value(&self, model: model::Model, define: &Define) -> Subject {
        let arguments = [&self.arguments[..], &["-D".to_owned(), format!("{}={}", define.name, define.value)]].concat();
        let (name, constants) = (self.name.clone(), self.constants.clone());
        Subject { name, kind: Kind::Model(Program::new(model).into()), arguments, constants, ..*self }
    }

    pub fn program(&self) -> Option<&Program> {
        if let Kind::Model(program) = &self.kind { Some(program) } else { None }
    }

    pub fn circuit(&self) -> Option<&Circuit> {
        if let Kind::Circuit(circuit) = &self.kind { Some(circuit) } else { None }
    }

    /// A process's number from 1, and beside it what a circuit calls it.
    pub fn process_title(&self, process: usize) -> String {
        let own = self.circuit().map(|circuit| format!(" ({})", circuit.process_name(process)));
        format!("{}{}", process + 1, own.unwrap_or_default())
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
