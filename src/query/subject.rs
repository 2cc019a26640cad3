//! Loads what a question is about: a model or a circuit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::spec::{self, Specified};
use super::{Context, first_step, unknowns};
use crate::circuit::{self, Circuit, CircuitOptions, Wiring};
use crate::diagnostic::{Diagnostic, Source, closest};
use crate::files;
use crate::group::Group;
use crate::ir::{Alphabet, Machine};
use crate::limits::{Failure, Stop};
use crate::lower::Program;
use crate::model::{self, Define, Model};
use crate::symmetry::{Seed, Study};

/// A file that has been read, since standard input can be read only once.
pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn read(path: &Path) -> Result<File, Diagnostic> {
        Ok(File { path: path.to_owned(), bytes: files::read_bytes(path)? })
    }

    pub fn source(&self) -> Arc<Source> {
        files::decode(&self.path, &self.bytes)
    }
}

/// How to read a subject.
#[derive(Clone, Default)]
pub struct Loading {
    pub defines: Vec<Define>,
    pub circuit: CircuitOptions,
    /// A specification to put on a circuit.
    pub spec: Option<PathBuf>,
    /// The question is about other sizes of a model than the one that is loaded.
    pub is_family: bool,
}

enum Kind {
    Model(Box<Program>),
    Circuit(Arc<Circuit>, Option<Box<Specified>>),
}

pub struct Subject {
    pub name: String,
    kind: Kind,
    /// The files and flags that load it again.
    pub arguments: Vec<String>,
    /// The names that `-D` can set.
    constants: Vec<String>,
    is_verilog: bool,
    seed: Seed,
}

fn define_arguments(define: &Define) -> [String; 2] {
    ["-D".to_owned(), format!("{}={}", define.name, define.value)]
}

/// Refuses a file of a kind that people bring, and that would make no sense as a model.
fn refuse_other_formats(path: &Path) -> Result<(), Diagnostic> {
    let (kind, help) = match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "vhd" | "vhdl" => ("VHDL", "convert it to Verilog first, as `ghdl synth --out=verilog` does"),
        "core" => ("a FuseSoC core file", "name the Verilog files themselves, or a list of them with `-f LIST`"),
        "yml" | "yaml" => {
            ("YAML", "name the Verilog files, or a list with `-f LIST`; `bender script flist-plus` writes one")
        }
        "f" | "flist" => ("a file list", "put `-f` before it"),
        "blif" | "btor" | "btor2" | "edif" | "il" => ("a netlist in another format", "convert it to AIGER first"),
        _ => return Ok(()),
    };
    let error = Diagnostic::error("E0500", format!("{} is {kind}, by its name", path.display()));
    Err(error.note("ptxc reads .ptx models, Verilog and AIGER").help(help))
}

impl Loading {
    /// One model, one AIGER file, or any number of Verilog files.
    pub fn load(&self, paths: &[PathBuf], context: &Context) -> Result<Subject, Failure> {
        let first = paths.first().map(|path| File::read(path)).transpose()?;
        let subject = self.read(first.as_ref(), paths.get(1..).unwrap_or_default(), context)?;
        self.refuse_unused(&[&subject])?;
        Ok(subject)
    }

    pub fn load_file(&self, file: &File, context: &Context) -> Result<Subject, Failure> {
        let subject = self.read(Some(file), &[], context)?;
        self.refuse_unused(&[&subject])?;
        Ok(subject)
    }

    /// The sides of a comparison. A `-D` or a flag applies to each that it fits.
    pub fn load_both(&self, [first, second]: &[File; 2], context: &Context) -> Result<[Subject; 2], Failure> {
        let for_second = Loading { circuit: self.circuit.for_second_side(), ..self.clone() };
        let subjects = [self.read(Some(first), &[], context)?, for_second.read(Some(second), &[], context)?];
        self.refuse_unused(&subjects.each_ref())?;
        Ok(subjects)
    }

    /// It passes over a `-D` name that this one does not declare, and over flags for another kind of file.
    fn read(&self, first: Option<&File>, more: &[PathBuf], context: &Context) -> Result<Subject, Failure> {
        let first = first.map(|file| (file.path.as_path(), file.bytes.as_slice()));
        let paths = || first.map(|(path, _)| path).into_iter().chain(more.iter().map(PathBuf::as_path));
        paths().try_for_each(refuse_other_formats)?;
        if let (Some((path, bytes)), [second, ..]) = (first, more)
            && !circuit::is_verilog(path, bytes)
        {
            let message = format!("unexpected argument `{}`: only Verilog can come in several files", second.display());
            return Err(Diagnostic::error("E0500", message).into());
        }
        let mut subject = match first.filter(|(path, bytes)| !circuit::is_circuit(path, bytes)) {
            Some(_) if self.spec.is_some() => return Err(spec::needs_circuit().into()),
            Some((path, bytes)) => {
                let (model, warnings) = model::compile(&files::decode(path, bytes), &self.defines)?;
                warnings.into_iter().for_each(|warning| context.warn(warning));
                Subject::of_model(model)
            }
            None => self.read_circuit(first, more, context)?,
        };
        if let Some(model) = subject.model().filter(|_| !self.is_family) {
            first_step::require(model, subject.circuit(), &context.limits)?;
        }
        if let Some(circuit) = subject.circuit().filter(|_| !self.circuit.wiring.is_for_worst_case()) {
            unknowns::refuse_if_they_matter(circuit, subject.assumed(), &context.limits)?;
        }
        subject.arguments.splice(..0, paths().map(|path| path.display().to_string()));
        let declared = self.defines.iter().filter(|define| subject.constants.contains(&define.name));
        subject.arguments.extend(declared.flat_map(define_arguments));
        Ok(subject)
    }

    fn read_circuit(
        &self,
        first: Option<(&Path, &[u8])>,
        more: &[PathBuf],
        context: &Context,
    ) -> Result<Subject, Failure> {
        let model = self.spec.as_ref().map(|path| spec::read(path, &self.defines, context)).transpose()?;
        let mut options = self.circuit.clone();
        if let Some(model) = &model {
            let alphabet = Program::new(model.clone()).alphabet().clone();
            options.wiring.input_conditions = Some(spec::input_conditions(model, &alphabet, &context.limits)?);
            options.wiring.specify(alphabet);
        }
        let warn = |warning| context.warn(warning);
        let mut loaded = circuit::load(first, more, &self.defines, &options, &context.limits, &warn)?;
        loaded.parameters.extend(model.iter().flat_map(|model| &model.constants).map(|it| it.name.clone()));
        if let Some(path) = &self.spec {
            loaded.arguments.extend(["--spec".to_owned(), path.display().to_string()]);
            let pairs = options.wiring.aliases.iter();
            loaded.arguments.extend(pairs.flat_map(|(a, b)| ["--match".to_owned(), format!("{a}={b}")]));
        }
        let circuit = Arc::new(loaded.circuit);
        let specified = model.map(|model| Specified::new(&circuit, model).into());
        Ok(Subject {
            name: circuit.name.clone(),
            kind: Kind::Circuit(circuit, specified),
            arguments: loaded.arguments,
            constants: loaded.parameters,
            is_verilog: loaded.is_verilog,
            seed: Seed::default().with(first.map(|(_, bytes)| bytes).unwrap_or_default()),
        })
    }

    /// Refuses a `-D` name or a flag that applies to none of the subjects.
    pub fn refuse_unused(&self, subjects: &[&Subject]) -> Result<(), Diagnostic> {
        let has_circuit = subjects.iter().any(|subject| subject.circuit().is_some());
        let has_verilog = subjects.iter().any(|subject| subject.is_verilog);
        self.circuit.refuse_unless(has_circuit, has_verilog)?;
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
    pub fn of_model(model: Model) -> Subject {
        Subject {
            name: model.name.clone(),
            arguments: Vec::new(),
            constants: model.constants.iter().map(|constant| constant.name.clone()).collect(),
            kind: Kind::Model(Program::new(model).into()),
            is_verilog: false,
            seed: Seed::default(),
        }
    }

    /// The same text, compiled with one more `-D`.
    pub fn with_value(&self, model: Model, define: &Define) -> Subject {
        Subject { arguments: [&self.arguments[..], &define_arguments(define)].concat(), ..Subject::of_model(model) }
    }

    /// An audit's subject as it is read for rates, with the same signals and latches. None if that is this one.
    /// It is an error if an unknown value can change an output.
    pub fn for_rates(&self, context: &Context) -> Result<Option<Subject>, Stop> {
        let Some(circuit) = self.circuit().filter(|circuit| circuit.has_unknown_values()) else { return Ok(None) };
        unknowns::refuse_if_they_matter(circuit, self.assumed(), &context.limits)?;
        Ok(Some(self.with_circuit(circuit.at_rest())))
    }

    /// Whether `run` has the same starts and inputs, and so can repeat a witness.
    pub fn can_be_run(&self) -> bool {
        !self.circuit().is_some_and(Circuit::has_unknown_values)
    }

    /// A circuit's subject, read with other flags. Signals and latches may get other numbers.
    pub(super) fn rewired(&self, change: impl FnOnce(&mut Wiring), context: &Context) -> Result<Subject, Stop> {
        let circuit = self.circuit().expect("only a circuit has flags").rewired(change, &context.limits)?;
        let rewired = self.with_circuit(circuit);
        rewired.assumed().map_or(Ok(()), |model| first_step::require(model, rewired.circuit(), &context.limits))?;
        Ok(rewired)
    }

    /// The circuit has the signals that the specification declares.
    fn with_circuit(&self, circuit: Circuit) -> Subject {
        let circuit = Arc::new(circuit);
        let specified = self.model().map(|model| Specified::fitted(&circuit, model.clone()).into());
        let (name, arguments, constants) = (self.name.clone(), self.arguments.clone(), self.constants.clone());
        Subject { name, kind: Kind::Circuit(circuit, specified), arguments, constants, ..*self }
    }

    /// Its model, if that has assumptions.
    pub(super) fn assumed(&self) -> Option<&Model> {
        self.model().filter(|model| !model.assumes.is_empty())
    }

    /// A circuit keeps to the `assume`s of its specification.
    pub fn machine(&self) -> &dyn Machine {
        match &self.kind {
            Kind::Model(program) => &**program,
            Kind::Circuit(circuit, specified) => match specified.as_ref().and_then(|it| it.assuming.as_ref()) {
                Some(assuming) => assuming,
                None => &**circuit,
            },
        }
    }

    pub fn alphabet(&self) -> &Alphabet {
        self.machine().alphabet()
    }

    pub fn program(&self) -> Option<&Program> {
        if let Kind::Model(program) = &self.kind { Some(program) } else { None }
    }

    /// The model itself, or a circuit's specification.
    pub fn model(&self) -> Option<&Model> {
        match &self.kind {
            Kind::Model(program) => Some(&program.model),
            Kind::Circuit(_, specified) => specified.as_ref().map(|specified| &specified.model),
        }
    }

    /// Without the `assume`s of its specification.
    pub fn circuit(&self) -> Option<&Circuit> {
        if let Kind::Circuit(circuit, _) = &self.kind { Some(circuit) } else { None }
    }

    /// Its name, and the arguments that follow its path.
    pub fn origin(&self) -> String {
        [&self.name].into_iter().chain(self.arguments.iter().skip(1)).cloned().collect::<Vec<_>>().join(" ")
    }

    /// A group of its renamings, as `--group` takes it.
    pub fn group(&self, text: &str, context: &Context) -> Result<Group, Stop> {
        Group::parse(text, self.alphabet().sorts(), &context.limits)
    }

    /// Explores a small model whole, so it fails on any run-time error of one.
    pub fn study(&self, context: &Context) -> Result<Study<'_>, Stop> {
        match self.program() {
            Some(program) => Study::of_model(program, &context.limits),
            None => Ok(Study::of_machine(self.machine(), self.seed, &context.limits)),
        }
    }

    /// Warns of what only a complete exploration shows. A question calls it once it has its answer.
    pub fn warn_if_explored(&self, study: &Study, context: &Context) {
        let explored = self.program().filter(|_| study.explorer.is_complete());
        explored.iter().flat_map(|program| program.unfired_rules()).for_each(|warning| context.warn(warning));
    }
}
