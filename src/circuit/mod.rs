//! Synchronous circuits as machines.
//!
//! `aiger` or `verilog` gives a `netlist`. Its pins are grouped into `ports`, which get their `roles` from the flags, from
//! what is asked (`purposes`), or by inference (`clocks`, `processes`, `infer`). `wire` keeps the `gates` that matter, with their
//! start: that of inputs at rest (`reset`), or all that an adversary can bring about (`resetting`, `endings`). A `miter`
//! asks whether the two differ. The `machine` steps (`stepper`) by evaluating the gates (`logic`) to diagrams.

mod aiger;
mod bdd;
mod clocks;
mod endings;
mod first_step;
mod gates;
mod infer;
mod interface;
mod load;
mod logic;
mod machine;
mod miter;
pub mod names;
mod netlist;
mod options;
mod order;
mod ports;
mod processes;
mod purposes;
mod reset;
mod resetting;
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

pub use first_step::no_first_step;
pub use gates::{Bad, Gates, Start};
pub use interface::Declared;
pub use load::{is_circuit, is_verilog, load};
pub use machine::Circuit;
pub use miter::{Cause, Doubt, Follow, Miter};
pub use netlist::{Aig, Gate, Lit, Netlist, Pin};
pub use options::{CircuitOptions, InputConditions, Purpose, VerilogOptions, Wiring};
pub use ports::abridge;
pub use stimulus::{Cycle, Harness, Stimulus};
pub use tossed::{Tossed, Tossing};
pub use verilog::is_plain_name;
