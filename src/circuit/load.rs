//! From files to a circuit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::aiger::{is_aiger, read_aiger};
use super::machine::Circuit;
use super::netlist::Netlist;
use super::options::{CircuitOptions, VerilogOptions};
use super::{verilog, yosys};
use crate::diagnostic::{Diagnostic, Source};
use crate::files;
use crate::limits::{Failure, Limits};
use crate::model::Define;

pub struct Loaded {
    pub circuit: Circuit,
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

fn macro_source(macros: &[String]) -> Result<Arc<Source>, Diagnostic> {
    let line = |given: &String| match given.split_once('=').unwrap_or((given, "1")) {
        (name, text) if verilog::is_identifier(name) && !text.contains('\n') => Ok(format!("`define {name} {text}\n")),
        _ => Err(Diagnostic::error("E0644", format!("`--macro {given}` is not of the form NAME or NAME=TEXT"))),
    };
    Ok(Source::new("--macro", macros.iter().map(line).collect::<Result<String, _>>()?))
}

fn included(options: &VerilogOptions, by: &Source, name: &str) -> Option<String> {
    let folders = Path::new(&by.name).parent().into_iter().chain(options.include_folders.iter().map(PathBuf::as_path));
    let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file())?;
    Some(files::read_source(&path).ok()?.text.clone())
}

/// The design, and the names of its parameters.
fn read_verilog(
    own: Vec<Arc<Source>>,
    defines: &[Define],
    options: &VerilogOptions,
    limits: &Limits,
    warn: &dyn Fn(Diagnostic),
) -> Result<(Netlist, Vec<String>), Failure> {
    if let Some(missing) = options.include_folders.iter().find(|folder| !folder.is_dir()) {
        return Err(Diagnostic::error("E0644", format!("`-I {}`: there is no such folder", missing.display())).into());
    }
    let libraries = options.sources.iter().map(|path| files::read_source(path)).collect::<Result<Vec<_>, _>>()?;
    let outline = |source: &Arc<Source>| verilog::modules(&source.text, &|name| included(options, source, name));
    let modules = |sources: &[Arc<Source>]| sources.iter().flat_map(outline).collect();
    let top = verilog::find_top(modules(&own), modules(&libraries), &options.tops)
        .map_err(|error| own.iter().take(1).fold(error, Diagnostic::in_source))?;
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
    let declared = defines.iter().filter(|define| top.parameters.contains(&define.name));
    let parameters = declared.map(constant).collect::<Result<Vec<_>, Diagnostic>>()?;
    let macros = (!options.macros.is_empty()).then(|| macro_source(&options.macros)).transpose()?;
    let sources: Vec<Arc<Source>> = macros.into_iter().chain(libraries).chain(own).collect();
    let design = yosys::Design {
        sources: &sources,
        include_folders: &options.include_folders,
        top: &top.name,
        parameters: &parameters,
    };
    Ok((yosys::elaborate(&design, limits, warn)?, top.parameters))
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
    let (netlist, parameters, mut arguments) = if let Some((path, bytes)) = aiger {
        (read_aiger(&files::display_name(path), bytes)?, Vec::new(), Vec::new())
    } else {
        let first = first.map(|(path, bytes)| Ok(files::decode(path, bytes)));
        let own = first.into_iter().chain(more.iter().map(|path| files::read_source(path)));
        let (netlist, parameters) =
            read_verilog(own.collect::<Result<_, _>>()?, defines, &options.verilog, limits, warn)?;
        (netlist, parameters, options.verilog.arguments())
    };
    let (circuit, warnings) = Circuit::new(&netlist, &options.wiring, limits)?;
    warnings.into_iter().for_each(warn);
    arguments.extend(options.wiring.arguments(circuit.wired.as_ref().map_or(&[], |wired| &wired.roles.renamed)));
    Ok(Loaded { circuit, parameters, arguments, is_verilog: aiger.is_none() })
}
