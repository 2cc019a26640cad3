//! How to read a circuit: the values of the flags, and the flags that say the same again.

use std::path::PathBuf;

use super::bus::BusFlags;
use crate::diagnostic::Diagnostic;
use crate::gates::{Aig, Pin};
use crate::ir::Alphabet;

/// What stands between the names in a flag's value.
const SEPARATORS: [char; 4] = [',', ':', '=', '+'];

#[derive(Clone, Debug, Default)]
pub struct CircuitOptions {
    pub verilog: VerilogOptions,
    pub wiring: Wiring,
}

/// Where a design's sources are.
#[derive(Clone, Debug, Default)]
pub struct VerilogOptions {
    /// The first of these that the sources have is the top module.
    pub tops: Vec<String>,
    /// Read before the other files, and never searched for the top.
    pub sources: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    /// Where a missing module or package is looked for, in a file of its name.
    pub library_folders: Vec<PathBuf>,
    pub file_lists: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=TEXT`.
    pub macros: Vec<String>,
    /// The path of an instance that is read in place of the top.
    pub instance: Option<String>,
    /// Each arbiter in the top is read in its place.
    pub finds_arbiters: bool,
}

/// The values of the flags that name ports.
#[derive(Clone, Debug, Default)]
pub struct Wiring {
    pub ports: Vec<String>,
    pub clock: Vec<String>,
    pub reset: Vec<String>,
    pub reset_low: Vec<String>,
    pub tie: Vec<String>,
    pub random: Vec<String>,
    pub shared: Vec<String>,
    pub index: Vec<String>,
    /// The number by which an index names the first process.
    pub index_from: usize,
    /// Pairs of names, each of which stands for the other, or after `!` for its inverse.
    pub aliases: Vec<(String, String)>,
    pub purpose: Purpose,
    /// A specification's signals. The circuit's begin with these, in this order.
    pub declared: Option<Alphabet>,
    pub input_conditions: Option<InputConditions>,
    /// The specification's properties are asked about.
    pub is_for_properties: bool,
    /// Runs need not keep to the design's own assumptions.
    pub ignores_assumptions: bool,
}

/// A specification's assumptions that read only the inputs of one step, as gates on its input signals.
#[derive(Clone, Debug)]
pub struct InputConditions {
    pub aig: Aig,
    pub outputs: Vec<Pin>,
}

/// What is asked of the circuit, which decides what its signals are. For all but symmetry, any other input that
/// matters is free.
#[derive(Clone, Debug, Default)]
pub enum Purpose {
    #[default]
    Symmetry,
    /// Unless others are declared, the first input signals are the requests, and the first output signals the grants.
    Arbiter(BusFlags),
    Specification,
    /// The first output signals say which of the design's assertions a step breaks.
    Assertions,
}

impl VerilogOptions {
    /// Whether instances are read in place of the top.
    pub(super) fn looks_inside(&self) -> bool {
        self.finds_arbiters || self.instance.is_some()
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        let shown = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
        let repeated: [(&str, Vec<String>); _] = [
            ("--top", self.tops.clone()),
            ("--source", shown(&self.sources)),
            ("-I", shown(&self.include_folders)),
            ("-y", shown(&self.library_folders)),
            ("-f", shown(&self.file_lists)),
            ("--macro", self.macros.clone()),
            ("--instance", Vec::from_iter(self.instance.clone())),
        ];
        let pairs = repeated.into_iter().flat_map(|(flag, values)| values.into_iter().map(move |value| (flag, value)));
        pairs.flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }
}

impl Wiring {
    pub fn specify(&mut self, signals: Alphabet) {
        self.declared = Some(signals);
        self.is_for_properties = matches!(self.purpose, Purpose::Assertions);
        if !matches!(self.purpose, Purpose::Arbiter(_)) {
            self.purpose = Purpose::Specification;
        }
    }

    /// Whether the question is about all that can happen, so that unknown values are the adversary's.
    pub fn is_for_worst_case(&self) -> bool {
        self.is_for_properties || matches!(self.purpose, Purpose::Assertions | Purpose::Arbiter(_))
    }

    /// Whether a specification's signal is true when its port is low, as in `--match 'req=!req_n'`.
    pub(super) fn is_inverse(&self, signal: &str) -> bool {
        let names_it = |name: &str| name.trim_start_matches('!') == signal;
        self.aliases.iter().any(|(a, b)| (names_it(a) || names_it(b)) && a.starts_with('!') != b.starts_with('!'))
    }

    fn flags(&self) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
        let lists = [
            ("--ports", &self.ports),
            ("--clock", &self.clock),
            ("--reset", &self.reset),
            ("--reset-low", &self.reset_low),
            ("--tie", &self.tie),
            ("--random", &self.random),
            ("--shared", &self.shared),
            ("--index", &self.index),
        ];
        lists.into_iter().filter(|(_, values)| !values.is_empty())
    }

    /// With the circuit's own names in place of the aliases that were `renamed`.
    pub(super) fn arguments(&self, renamed: &[(String, String)]) -> Vec<String> {
        let own = |piece: &str| {
            let name = piece.trim_end_matches(SEPARATORS);
            let renaming = renamed.iter().find(|(alias, _)| alias == name);
            renaming.map_or(piece.to_owned(), |(_, own)| piece.replacen(name, own, 1))
        };
        let list = |values: &[String]| values.join(",").split_inclusive(SEPARATORS).map(own).collect();
        let first = (self.index_from > 0).then(|| ["--index-from".to_owned(), self.index_from.to_string()]);
        self.flags().map(|(flag, values)| [flag.to_owned(), list(values)]).chain(first).flatten().collect()
    }
}

impl CircuitOptions {
    /// For the second of two designs, whose top module is named last.
    pub fn for_second_side(&self) -> CircuitOptions {
        let mut options = self.clone();
        options.verilog.tops.reverse();
        options
    }

    /// Refuses a flag for a kind of file that is not there.
    pub fn refuse_unless(&self, has_circuit: bool, has_verilog: bool) -> Result<(), Diagnostic> {
        let fits_model = |flag: &str| {
            flag == "--shared" && matches!(&self.wiring.purpose, Purpose::Arbiter(bus) if !bus.shared.is_empty())
        };
        let message = match (self.wiring.flags().find(|(flag, _)| !fits_model(flag)), self.verilog.arguments().first())
        {
            (Some((flag, _)), _) if !has_circuit => format!("`{flag}` applies only to a circuit"),
            (_, Some(flag)) if !has_verilog => format!("`{flag}` applies only to Verilog"),
            _ => return Ok(()),
        };
        Err(Diagnostic::error("E0644", message))
    }
}
