//! From files to a circuit.

use std::path::{Path, PathBuf};

use super::aiger::{is_aiger, read_aiger};
use super::options::{CircuitOptions, Purpose};
use super::verilog::read_verilog;
use super::wired::Wired;
use crate::define::Define;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::limits::{Failure, Limits};

pub struct Loaded {
    pub wired: Wired,
    /// The names that `-D` can set.
    pub parameters: Vec<String>,
    /// The flags that load it again, but for `-D`.
    pub arguments: Vec<String>,
    pub is_verilog: bool,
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

/// Reads the `first` file, whose bytes are given, and `more` files of Verilog. It passes over a `-D` name that the
/// design does not declare.
pub fn load(
    first: Option<(&Path, &[u8])>,
    more: &[PathBuf],
    defines: &[Define],
    options: &CircuitOptions,
    limits: &Limits,
    warn: &dyn Fn(Diagnostic),
) -> Result<Loaded, Failure> {
    let aiger = first.filter(|(path, bytes)| !is_verilog(path, bytes));
    let (design, parameters, mut arguments) = if let Some((path, bytes)) = aiger {
        let is_for_bad_states = matches!(options.wiring.purpose, Purpose::Assertions);
        (read_aiger(&files::display_name(path), bytes, is_for_bad_states, limits)?, Vec::new(), Vec::new())
    } else {
        let first = first.map(|(path, bytes)| Ok(files::decode(path, bytes)));
        let own = first.into_iter().chain(more.iter().map(|path| files::read_source(path)));
        let read = read_verilog(own.collect::<Result<_, _>>()?, defines, options, limits, warn)?;
        let mut verilog = options.verilog.clone();
        verilog.tops.retain(|top| *top == read.design.name || verilog.instance.is_some());
        (read.design, read.parameters, verilog.arguments())
    };
    let (wired, warnings) = Wired::new(&design, &options.wiring, limits)?;
    warnings.into_iter().for_each(warn);
    arguments.extend(options.wiring.arguments(&wired.roles.renamed));
    Ok(Loaded { wired, parameters, arguments, is_verilog: aiger.is_none() })
}

/// Instances that are one arbiter.
pub struct Found<Read> {
    pub paths: Vec<String>,
    /// The paths of arbiters inside these that have no state.
    pub parts: Vec<String>,
    pub module: String,
    pub read: Result<Read, Failure>,
}

/// Each arbiter in a design of Verilog files, and the names that `-D` can set.
pub fn load_arbiters(
    files: &[PathBuf],
    defines: &[Define],
    options: &CircuitOptions,
    limits: &Limits,
    warn: &dyn Fn(Diagnostic),
) -> Result<(Vec<Found<Loaded>>, Vec<String>), Failure> {
    let mut all = options.clone();
    all.verilog.finds_arbiters = true;
    let own = files.iter().map(|path| files::read_source(path)).collect::<Result<_, _>>()?;
    let read = read_verilog(own, defines, &all, limits, warn)?;
    let found = read.arbiters.into_iter().map(|alike| {
        let loaded = alike.design.and_then(|design| {
            let (wired, mut verilog) = (Wired::new(&design, &options.wiring, limits)?.0, options.verilog.clone());
            verilog.instance = alike.paths.first().cloned();
            let arguments = [verilog.arguments(), options.wiring.arguments(&wired.roles.renamed)].concat();
            Ok(Loaded { wired, parameters: read.parameters.clone(), arguments, is_verilog: true })
        });
        Found { paths: alike.paths, parts: alike.parts, module: alike.module, read: loaded }
    });
    Ok((found.collect(), read.parameters))
}
