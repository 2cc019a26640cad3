//! The flags that describe a circuit, and loading one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::matching::Pair;
use super::session::{Failure, Session};
use super::text::{counted, table};
use super::{files, yosys};
use crate::diagnostic::{Diagnostic, Source};
use crate::formats::circuit::{Circuit, Netlist, Wiring, is_aiger, read_aiger, verilog};
use crate::ir::{Machine, Signals};
use crate::model::Define;

/// With more processes than this, only the first two and the last are spelt out.
const MOST_NUMBERED: usize = 4;
/// What stands between the names in a flag's value.
const SEPARATORS: [char; 4] = [',', ':', '=', '+'];

#[derive(clap::Args)]
#[command(next_help_heading = "Circuits (what is not given is inferred)")]
pub struct CircuitArgs {
    /// The inputs and outputs with a bit, or a field, for each process: `req,gnt`, `req,prio:2,gnt`, `a+b,'gnt_*'`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ports: Vec<String>,
    /// The reset, active when high
    #[arg(long, value_name = "P", value_delimiter = ',')]
    reset: Vec<String>,
    /// The reset, active when low
    #[arg(long, value_name = "P", value_delimiter = ',')]
    reset_low: Vec<String>,
    /// The clock, or several inputs that are the same clock
    #[arg(long, value_name = "P", value_delimiter = ',')]
    clock: Vec<String>,
    /// Fix an input
    #[arg(long, value_name = "P=V", value_delimiter = ',')]
    tie: Vec<String>,
    /// An input whose bits are fair coins, tossed in every step
    #[arg(long, value_name = "P", value_delimiter = ',')]
    random: Vec<String>,
    /// An input or output that belongs to no one process
    #[arg(long, value_name = "P", value_delimiter = ',')]
    shared: Vec<String>,
    /// An output that holds a process's number from 0, and the output that says when it does
    #[arg(long, value_name = "P[:VALID]", value_delimiter = ',')]
    index: Vec<String>,
    /// The top module of the Verilog
    #[arg(long, value_name = "MODULE")]
    top: Vec<String>,
    /// A Verilog file with packages or submodules, read before the others
    #[arg(long, value_name = "FILE")]
    source: Vec<PathBuf>,
    /// A folder in which to look for included Verilog files
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Define a Verilog macro
    #[arg(long = "macro", value_name = "NAME[=TEXT]")]
    macros: Vec<String>,
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub fn is_verilog(path: &Path, bytes: &[u8]) -> bool {
    let ends_module = |line: &str| line.split("//").next().is_some_and(|code| code.trim_end().ends_with("endmodule"));
    has_extension(path, &["v", "sv", "vh", "svh"])
        || (path.extension().is_none() && files::decode(path, bytes).text.lines().any(ends_module))
}

pub fn is_circuit(path: &Path, bytes: &[u8]) -> bool {
    is_aiger(bytes) || has_extension(path, &["aag", "aig"]) || is_verilog(path, bytes)
}

impl CircuitArgs {
    /// The flags for Verilog, as they were given.
    pub fn verilog_arguments(&self) -> Vec<String> {
        let shown = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>();
        let (sources, includes) = (shown(&self.source), shown(&self.include));
        let repeated = [("--top", &self.top), ("--source", &sources), ("-I", &includes), ("--macro", &self.macros)];
        repeated
            .iter()
            .flat_map(|(flag, values)| values.iter().flat_map(|value| [flag.to_string(), value.clone()]))
            .collect()
    }

    fn wiring_flags(&self) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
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

    /// The flags that name ports, with the circuit's own names in place of their aliases.
    pub fn wiring_arguments(&self, circuit: &Circuit) -> Vec<String> {
        let own = |piece: &str| {
            let name = piece.trim_end_matches(SEPARATORS);
            circuit
                .renamed
                .iter()
                .find(|(alias, _)| alias == name)
                .map_or(piece.to_owned(), |(_, own)| piece.replacen(name, own, 1))
        };
        let list = |values: &[String]| values.join(",").split_inclusive(SEPARATORS).map(own).collect();
        self.wiring_flags().flat_map(|(flag, values)| [flag.to_owned(), list(values)]).collect()
    }

    pub fn refuse_unless(&self, has_circuit: bool, has_verilog: bool) -> Result<(), Diagnostic> {
        let message = match (self.wiring_flags().next(), self.verilog_arguments().first()) {
            (Some((flag, _)), _) if !has_circuit => format!("`{flag}` applies only to a circuit"),
            (_, Some(flag)) if !has_verilog => format!("`{flag}` applies only to Verilog"),
            _ => return Ok(()),
        };
        Err(Diagnostic::error("E0644", message))
    }

    fn wiring(&self, aliases: &[Pair]) -> Wiring {
        Wiring {
            ports: self.ports.clone(),
            clock: self.clock.clone(),
            reset: self.reset.clone(),
            reset_low: self.reset_low.clone(),
            tie: self.tie.clone(),
            random: self.random.clone(),
            shared: self.shared.clone(),
            index: self.index.clone(),
            aliases: aliases.to_vec(),
        }
    }

    fn macro_source(&self) -> Result<Arc<Source>, Diagnostic> {
        let line = |given: &String| match given.split_once('=').unwrap_or((given, "1")) {
            (name, text) if verilog::is_identifier(name) && !text.contains('\n') => {
                Ok(format!("`define {name} {text}\n"))
            }
            _ => Err(Diagnostic::error("E0644", format!("`--macro {given}` is not of the form NAME or NAME=TEXT"))),
        };
        Ok(Source::new("--macro", self.macros.iter().map(line).collect::<Result<String, _>>()?))
    }

    fn included(&self, by: &Source, name: &str) -> Option<String> {
        let folders = Path::new(&by.name).parent().into_iter().chain(self.include.iter().map(PathBuf::as_path));
        let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file())?;
        Some(files::read_source(&path).ok()?.text.clone())
    }

    /// The design, and the names of its parameters.
    fn read_verilog(
        &self,
        own: Vec<Arc<Source>>,
        defines: &[Define],
        session: &Session,
    ) -> Result<(Netlist, Vec<String>), Failure> {
        if let Some(missing) = self.include.iter().find(|folder| !folder.is_dir()) {
            return Err(
                Diagnostic::error("E0644", format!("`-I {}`: there is no such folder", missing.display())).into()
            );
        }
        let libraries = self.source.iter().map(|path| files::read_source(path)).collect::<Result<Vec<_>, _>>()?;
        let outline = |source: &Arc<Source>| verilog::modules(&source.text, &|name| self.included(source, name));
        let modules = |sources: &[Arc<Source>]| sources.iter().flat_map(outline).collect();
        let top = verilog::find_top(modules(&own), modules(&libraries), &self.top)
            .map_err(|error| error.in_source(&own[0]))?;
        let constant = |define: &Define| {
            let error = Diagnostic::error(
                "E0644",
                format!("`-D {}={}`: this is not a Verilog constant", define.name, define.value),
            );
            let value = verilog::constant(&define.value).ok_or(
                error.help("write a whole number, 4'b1010, or a string with quotes for the shell too: '\"TEXT\"'"),
            )?;
            Ok((define.name.clone(), value))
        };
        let parameters = defines
            .iter()
            .filter(|define| top.parameters.contains(&define.name))
            .map(constant)
            .collect::<Result<Vec<_>, Diagnostic>>()?;
        let macros = (!self.macros.is_empty()).then(|| self.macro_source()).transpose()?;
        let sources: Vec<Arc<Source>> = macros.into_iter().chain(libraries).chain(own).collect();
        let design = yosys::Design {
            sources: &sources,
            include_folders: &self.include,
            top: &top.name,
            parameters: &parameters,
        };
        Ok((yosys::elaborate(&design, session)?, top.parameters))
    }

    /// The circuit and the names of its parameters. `more` are further Verilog files.
    pub fn load(
        &self,
        (path, bytes): (&Path, &[u8]),
        more: &[PathBuf],
        defines: &[Define],
        aliases: &[Pair],
        session: &Session,
    ) -> Result<(Circuit, Vec<String>), Failure> {
        let (netlist, parameters) = if is_verilog(path, bytes) {
            let sources =
                std::iter::once(Ok(files::decode(path, bytes))).chain(more.iter().map(|path| files::read_source(path)));
            self.read_verilog(sources.collect::<Result<_, _>>()?, defines, session)?
        } else {
            (read_aiger(&files::display_name(path), bytes)?, Vec::new())
        };
        let (circuit, warnings) = Circuit::new(&netlist, &self.wiring(aliases), &session.limits)?;
        session.tell(&account(&circuit));
        warnings.into_iter().for_each(|warning| session.warn(warning));
        Ok((circuit, parameters))
    }
}

/// The first signal that a process has in each family.
fn signals_of(signals: &Signals, process: usize) -> Vec<String> {
    let own: Vec<u32> = signals.all().filter(|&signal| signals.processes_of(signal) == [process]).collect();
    let fields = own.chunk_by(|&a, &b| signals.locate(a).0 == signals.locate(b).0);
    fields
        .map(|field| match *field {
            [first, .., last] => format!("{} to {}", signals.name(first), signals.name(last)),
            _ => signals.name(field[0]),
        })
        .collect()
}

/// A process by the circuit's own name for it.
pub fn process_name(circuit: &Circuit, process: usize) -> String {
    let alphabet = circuit.alphabet();
    [&alphabet.inputs, &alphabet.outputs]
        .into_iter()
        .flat_map(|signals| signals_of(signals, process))
        .next()
        .unwrap_or_default()
}

/// How the circuit was read.
fn account(circuit: &Circuit) -> String {
    let alphabet = circuit.alphabet();
    let inferred = |is_inferred| if is_inferred { " (inferred)" } else { "" };
    let mut rows: Vec<Vec<String>> = circuit
        .facts
        .iter()
        .map(|fact| vec![fact.role.to_owned(), format!("{}{}", fact.ports, inferred(fact.is_inferred))])
        .collect();
    for process in 0..alphabet.processes {
        if alphabet.processes <= MOST_NUMBERED || process < 2 || process + 1 == alphabet.processes {
            let signals = [signals_of(&alphabet.inputs, process), signals_of(&alphabet.outputs, process)].concat();
            rows.push(vec![format!("process {}", process + 1), signals.join(", ")]);
        }
    }
    let dropped = match circuit.dropped_latches {
        0 => String::new(),
        dropped => format!(" (of {}; the rest do not matter)", dropped + circuit.latch_names.len()),
    };
    let (processes, latches) = (counted(alphabet.processes, "process"), counted(circuit.latch_names.len(), "latch"));
    format!("circuit {}: {processes}, {latches}{dropped}\n{}\n", circuit.name, table(&rows))
}
