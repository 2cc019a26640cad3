//! Verilog to a netlist, through Yosys.
//!
//! `list` and `project` find the files, which `preprocess` expands into `sources`. Yosys reads copies (`rewrite`) in which
//! `assertions` have become a `monitor` each. One of its `readers` runs a `script`, and its `log` and syntax `tree` tell of
//! modules, parameters and errors. Its `cells` become gates.

mod assertions;
mod cases;
mod cells;
mod checks;
mod elaborate;
mod json;
mod list;
mod log;
mod marks;
mod memories;
mod monitor;
mod operators;
mod preprocess;
mod project;
mod readers;
mod rewrite;
mod rtlil;
mod script;
mod sources;
mod tokens;
mod tree;
mod yosys;

pub use elaborate::read_verilog;
pub use tokens::is_identifier;
