//! From files and flags to a subject.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::spec::{self, Specified};
use super::{Kind, Subject, define_arguments, unknowns};
use crate::circuit::{self, CircuitOptions, Found};
use crate::diagnostic::{Diagnostic, Source, closest};
use crate::files;
use crate::ir::Machine;
use crate::limits::Failure;
use crate::lower::Program;
use crate::model::{self, Define};
use crate::query::Context;
use crate::symmetry::Seed;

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
        self.load_files(first.as_ref(), paths.get(1..).unwrap_or_default(), context)
    }

    pub fn load_file(&self, file: &File, context: &Context) -> Result<Subject, Failure> {
        self.load_files(Some(file), &[], context)
    }

    /// As [`Loading::load`], with the first file read already.
    pub fn load_files(&self, first: Option<&File>, more: &[PathBuf], context: &Context) -> Result<Subject, Failure> {
        let subject = self.read(first, more, context)?;
        self.refuse_unused(&[&subject])?;
        Ok(subject)
    }

    /// Each arbiter in a design, with the first of its instances as the subject.
    pub fn load_arbiters(&self, paths: &[PathBuf], context: &Context) -> Result<Vec<Found<Subject>>, Failure> {
        paths.iter().try_for_each(|path| refuse_other_formats(path))?;
        if let Some(first) =
            paths.first().filter(|path| File::read(path).is_ok_and(|it| !circuit::is_verilog(path, &it.bytes)))
        {
            return Err(Diagnostic::error(
                "E0644",
                format!("`--all` applies only to Verilog, and {} is not", first.display()),
            )
            .into());
        }
        let (found, names) =
            circuit::load_arbiters(paths, &self.defines, &self.circuit, &context.limits, &|it| context.warn(it))?;
        if let Some(Define { name, .. }) = self.defines.iter().find(|define| !names.contains(&define.name)) {
            return Err(Diagnostic::error("E0505", format!("`-D {name}`: there is no parameter of that name")).into());
        }
        let inner = found.into_iter().map(|Found { paths: instances, parts, module, read }| {
            let read = read.map(|loaded| {
                let (circuit, files) =
                    (loaded.wired.circuit.clone(), paths.iter().map(|path| path.display().to_string()));
                Subject {
                    name: circuit.name().to_owned(),
                    kind: Kind::Circuit { circuit, design: loaded.wired.into(), specified: None },
                    arguments: files
                        .chain(loaded.arguments)
                        .chain(self.defines.iter().flat_map(define_arguments))
                        .collect(),
                    constants: loaded.parameters,
                    is_verilog: true,
                    seed: Seed::default(),
                }
            });
            Found { paths: instances, parts, module, read }
        });
        Ok(inner.collect())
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
        if !self.is_family {
            subject.require_first_step(&context.limits)?;
        }
        if let Some(design) = subject.design().filter(|_| !self.circuit.wiring.is_for_worst_case()) {
            unknowns::refuse_if_they_matter(design, subject.assumed(), &context.limits)?;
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
        let mut model = self.spec.as_ref().map(|path| spec::read(path, &self.defines, context)).transpose()?;
        let numbers = model.as_mut().map_or(Ok(Vec::new()), model::Model::spell_in_binary)?;
        let mut options = self.circuit.clone();
        if let Some(model) = &model {
            let alphabet = Program::new(model.clone()).alphabet().clone();
            options.wiring.input_conditions = Some(spec::input_conditions(model, &alphabet, &context.limits)?);
            options.wiring.specify(alphabet);
        }
        let warn = |warning| context.warn(warning);
        let mut loaded = circuit::load(first, more, &self.defines, &options, &context.limits, &warn)?;
        loaded.parameters.extend(model.iter().flat_map(|model| model.constant_names()));
        if let Some(path) = &self.spec {
            loaded.arguments.extend(["--spec".to_owned(), path.display().to_string()]);
            let pairs = options.wiring.aliases.iter();
            loaded.arguments.extend(pairs.flat_map(|(a, b)| ["--match".to_owned(), format!("{a}={b}")]));
        }
        let circuit = loaded.wired.circuit.clone();
        if let Some(model) = &model {
            spec::refuse_ascending(model, &numbers, &loaded.wired)?;
            spec::refuse_tossed_outputs(model, circuit.gates())?;
        }
        let specified = model.map(|model| Specified::new(&loaded.wired, model).into());
        Ok(Subject {
            name: circuit.name().to_owned(),
            kind: Kind::Circuit { circuit, design: loaded.wired.into(), specified },
            arguments: loaded.arguments,
            constants: loaded.parameters,
            is_verilog: loaded.is_verilog,
            seed: Seed::default().with(first.map(|(_, bytes)| bytes).unwrap_or_default()),
        })
    }

    /// Refuses a `-D` name or a flag that applies to none of the subjects.
    pub fn refuse_unused(&self, subjects: &[&Subject]) -> Result<(), Diagnostic> {
        let has_circuit = subjects.iter().any(|subject| subject.design().is_some());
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
