//! What a question is about, and how to read it.

use std::path::{Path, PathBuf};

use crate::circuit::Purpose;
use crate::circuit::bus::BusFlags;
use crate::diagnostic::Diagnostic;
use crate::limits::Failure;
use crate::model::Define;
use crate::query::{self, Context, File, Loading};

/// A flag that says how to read a [`Subject`], with its value as the command line takes it. Each may be given
/// several times. What is not given about a circuit is inferred.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Setting<'a> {
    /// `-D NAME=VALUE`: another value for a constant or a Verilog parameter.
    Define(&'a str, &'a str),
    /// `--spec`: a `.ptx` file with assumptions, properties, loads and measures for a circuit.
    Spec(&'a Path),
    /// `--match A=B`: two names for one signal, in a specification or in a comparison.
    Match(&'a str, &'a str),
    /// `--request`: the input with each port's request, for an audit.
    Request(&'a str),
    /// `--grant`: the output with each port's grant, for an audit.
    Grant(&'a str),
    /// `--last`: when a beat ends its packet.
    Last(&'a str),
    /// `--hold`: for how long a port keeps the resource.
    Hold(&'a str),
    /// `--target`: the number of the output that a port asks for.
    Target(&'a str),
    /// `--sink`: when a transfer leaves.
    Sink(&'a str),
    /// `--assume`: what holds for every port in every step.
    Assume(&'a str),
    /// `--ports`: the inputs and outputs that are per process, such as `req,gnt`.
    Ports(&'a str),
    /// `--clock`.
    Clock(&'a str),
    /// `--reset`: active when high.
    Reset(&'a str),
    /// `--reset-low`: active when low.
    ResetLow(&'a str),
    /// `--tie`: a fixed input, such as `ready=1`.
    Tie(&'a str),
    /// `--random`: an input of fair coins.
    Random(&'a str),
    /// `--shared`: a signal that belongs to no one process.
    Shared(&'a str),
    /// `--index`: an output that holds a process's number, such as `id:valid`.
    Index(&'a str),
    /// `--index-from`: the number by which such an output names the first process.
    IndexFrom(u16),
    /// `--top`: the top module.
    Top(&'a str),
    /// `--source`: a further Verilog file, with packages or submodules.
    Source(&'a Path),
    /// `-I`: a folder of included files.
    Include(&'a Path),
    /// `-y`: a folder in which a missing module has a file of its name.
    Library(&'a Path),
    /// `-f`: a simulator's file list.
    FileList(&'a Path),
    /// `--macro`: `NAME` or `NAME=TEXT`.
    Macro(&'a str),
}

/// A model, a circuit, a register automaton or a law. It is read anew for each question, since the question decides
/// which of a circuit's ports matter. Verilog needs Yosys.
#[derive(Clone)]
pub struct Subject {
    path: PathBuf,
    bytes: Option<Vec<u8>>,
    pub(super) loading: Loading,
    pub(super) bus: BusFlags,
}

impl Subject {
    /// What a file holds.
    pub fn file(path: impl Into<PathBuf>) -> Subject {
        Subject { path: path.into(), bytes: None, loading: Loading::default(), bus: BusFlags::default() }
    }

    /// What a file of this name would hold.
    pub fn text(file_name: &str, text: impl Into<Vec<u8>>) -> Subject {
        Subject { bytes: Some(text.into()), ..Subject::file(file_name) }
    }

    /// The same, read with one more setting.
    #[must_use]
    pub fn with(mut self, setting: Setting) -> Subject {
        let (wiring, verilog) = (&mut self.loading.circuit.wiring, &mut self.loading.circuit.verilog);
        let add = |list: &mut Vec<String>, values: &str| list.extend(values.split(',').map(str::to_owned));
        match setting {
            Setting::Define(name, value) => {
                self.loading.defines.push(Define { name: name.into(), value: value.into() })
            }
            Setting::Spec(path) => self.loading.spec = Some(path.into()),
            Setting::Match(first, second) => wiring.aliases.push((first.into(), second.into())),
            Setting::Request(port) => self.bus.request = Some(port.into()),
            Setting::Grant(port) => self.bus.grant = Some(port.into()),
            Setting::Last(condition) => self.bus.last = Some(condition.into()),
            Setting::Hold(condition) => self.bus.hold = Some(condition.into()),
            Setting::Target(number) => self.bus.target = Some(number.into()),
            Setting::Sink(condition) => self.bus.sink = Some(condition.into()),
            Setting::Assume(condition) => self.bus.assume.push(condition.into()),
            Setting::Ports(ports) => add(&mut wiring.ports, ports),
            Setting::Clock(ports) => add(&mut wiring.clock, ports),
            Setting::Reset(ports) => add(&mut wiring.reset, ports),
            Setting::ResetLow(ports) => add(&mut wiring.reset_low, ports),
            Setting::Tie(ports) => add(&mut wiring.tie, ports),
            Setting::Random(ports) => add(&mut wiring.random, ports),
            Setting::Shared(ports) => add(&mut wiring.shared, ports),
            Setting::Index(ports) => add(&mut wiring.index, ports),
            Setting::IndexFrom(number) => wiring.index_from = number.into(),
            Setting::Top(module) => verilog.tops.push(module.into()),
            Setting::Source(path) => verilog.sources.push(path.into()),
            Setting::Include(folder) => verilog.include_folders.push(folder.into()),
            Setting::Library(folder) => verilog.library_folders.push(folder.into()),
            Setting::FileList(path) => verilog.file_lists.push(path.into()),
            Setting::Macro(definition) => verilog.macros.push(definition.into()),
        }
        self
    }

    pub(super) fn read(&self) -> Result<File, Diagnostic> {
        match &self.bytes {
            Some(bytes) => Ok(File { path: self.path.clone(), bytes: bytes.clone() }),
            None => File::read(&self.path),
        }
    }

    pub(super) fn load(&self, purpose: Purpose, context: &Context) -> Result<query::Subject, Failure> {
        let mut loading = self.loading.clone();
        loading.circuit.wiring.purpose = purpose;
        loading.load_file(&self.read()?, context)
    }
}
