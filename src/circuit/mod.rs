//! Synchronous circuits as machines.
//!
//! `aiger` or `verilog` gives a `netlist`. Its pins are grouped into `ports`, which get their `roles` from the flags, from
//! what is asked (`purposes`), or by inference (`processes`, `infer`). `wire` keeps the `gates` that matter, with their
//! start (`reset`). The `machine` steps (`stepper`) by evaluating them (`logic`) to diagrams.

mod aiger;
mod bdd;
mod gates;
mod infer;
mod interface;
mod load;
mod logic;
mod machine;
mod names;
mod netlist;
mod options;
mod ports;
mod processes;
mod purposes;
mod reset;
mod roles;
mod stepper;
mod stimulus;
mod stuck;
mod ternary;
#[cfg(test)]
mod tests;
mod tossed;
mod verilog;
mod wire;

pub use gates::{Gates, Start};
pub use interface::Declared;
pub use load::{is_circuit, is_verilog, load};
pub use machine::Circuit;
pub use netlist::{Aig, Gate, Lit, Netlist, Pin};
pub use options::{CircuitOptions, Purpose, VerilogOptions, Wiring};
pub use ports::abridge;
pub use stimulus::{Cycle, Harness, Stimulus};
pub use tossed::{Tossed, Tossing};
pub use verilog::is_identifier;
