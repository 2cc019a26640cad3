//! The flags that describe a circuit, and the account of how one was read.

use std::path::PathBuf;

use super::text::{counted, table};
use crate::circuit::{CircuitOptions, VerilogOptions, Wiring};
use crate::query::{Reading, Subject};

/// With more processes than this, only the first two and the last are spelt out.
const MOST_NUMBERED: usize = 4;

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
    /// An output that holds a process's number, and the output that says when it does
    #[arg(long, value_name = "P[:VALID]", value_delimiter = ',')]
    index: Vec<String>,
    /// The number by which `--index` outputs name the first process
    #[arg(long, value_name = "N", default_value_t = 0, requires = "index")]
    index_from: u16,
    /// The top module of the Verilog
    #[arg(long, value_name = "MODULE")]
    top: Vec<String>,
    /// A Verilog file with packages or submodules, read before the others
    #[arg(long, value_name = "FILE")]
    source: Vec<PathBuf>,
    /// A folder in which to look for included Verilog files
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// A folder in which a missing module or package has a file of its name
    #[arg(short = 'y', long, value_name = "FOLDER")]
    library: Vec<PathBuf>,
    /// A simulator's file list, with +incdir+, +define+, -y and further -f
    #[arg(short = 'f', long, value_name = "LIST")]
    file_list: Vec<PathBuf>,
    /// Define a Verilog macro
    #[arg(long = "macro", value_name = "NAME[=TEXT]")]
    macros: Vec<String>,
}

impl CircuitArgs {
    pub fn options(&self) -> CircuitOptions {
        let verilog = VerilogOptions {
            tops: self.top.clone(),
            sources: self.source.clone(),
            include_folders: self.include.clone(),
            library_folders: self.library.clone(),
            file_lists: self.file_list.clone(),
            macros: self.macros.clone(),
            ..VerilogOptions::default()
        };
        let wiring = Wiring {
            ports: self.ports.clone(),
            clock: self.clock.clone(),
            reset: self.reset.clone(),
            reset_low: self.reset_low.clone(),
            tie: self.tie.clone(),
            random: self.random.clone(),
            shared: self.shared.clone(),
            index: self.index.clone(),
            index_from: self.index_from.into(),
            ..Wiring::default()
        };
        CircuitOptions { verilog, wiring }
    }
}

/// How the circuit was read.
pub fn account(subject: &Subject, reading: &Reading) -> String {
    let alphabet = subject.alphabet();
    let inferred = |is_inferred| if is_inferred { " (inferred)" } else { "" };
    let mut rows: Vec<Vec<String>> = reading
        .facts
        .iter()
        .map(|fact| vec![fact.role.to_owned(), format!("{}{}", fact.ports, inferred(fact.is_inferred))])
        .collect();
    for process in (0..alphabet.processes).filter(|_| alphabet.has_process_signal()) {
        if alphabet.processes <= MOST_NUMBERED || process < 2 || process + 1 == alphabet.processes {
            rows.push(vec![format!("process {}", process + 1), subject.own_names(process).join(", ")]);
        }
    }
    let dropped = match reading.dropped_latches {
        0 => String::new(),
        dropped => format!(" (of {}; the rest do not matter)", dropped + reading.latches),
    };
    let (processes, latches) = (counted(alphabet.processes, "process"), counted(reading.latches, "latch"));
    format!("circuit {}: {processes}, {latches}{dropped}\n{}\n", subject.name, table(&rows))
}
