//! Verilog to a netlist, through Yosys.
//!
//! `list` and `project` find the files, which `preprocess` expands into `sources`. Yosys reads copies (`rewrite`), which
//! an `editor` has mended by their `outline`, and in which `assertions` have become a `monitor` each. One of its
//! `readers` elaborates them, and its `log`, `warnings` and syntax `tree` tell of modules, parameters and errors. The
//! result (`rtlil`) is searched for `stale` reads, and has its `labels`, `drivers` and `undefined` bits mended. Yosys
//! flattens that, and its `cells` become gates. Where `instances` are asked for, only their part of the `hierarchy`
//! is flattened.

mod assertions;
mod cases;
mod cells;
mod checks;
mod classic;
mod clocks;
mod constants;
mod drivers;
mod edges;
mod editor;
mod effects;
mod elaborate;
mod exits;
mod formals;
mod hierarchy;
mod instances;
mod isunknown;
mod json;
mod keywords;
mod labels;
mod list;
mod log;
mod marks;
mod members;
mod memories;
mod monitor;
mod operators;
mod outline;
mod power_up;
mod preprocess;
mod project;
mod properties;
mod readers;
mod reads;
mod rewrite;
mod rtlil;
mod script;
mod selects;
mod shadows;
mod shared;
mod sources;
mod stale;
mod statements;
mod stubs;
mod timing;
mod tokens;
mod translator;
mod tree;
mod turns;
mod undefined;
mod unknowns;
mod warnings;
mod widths;
mod yosys;

pub use elaborate::read_verilog;
pub use keywords::is_plain_name;
