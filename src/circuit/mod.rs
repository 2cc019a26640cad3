//! Synchronous circuits as machines.
//!
//! AIGER (`aiger`), or Yosys's cells (`cells`, `operators`, `arrays`), become a `netlist`. Its pins are grouped into `ports`,
//! which get their `roles` from the flags or by inference (`infer`). The `machine` keeps the latches that reach a named
//! output and can change (`stuck`), finds its start (`reset`), and steps (`stepper`)
//! by evaluating the gates (`logic`) to diagrams (`bdd`).

mod aiger;
mod arrays;
mod bdd;
mod cells;
mod gates;
mod infer;
mod load;
mod logic;
mod machine;
mod names;
mod netlist;
mod operators;
mod options;
mod ports;
mod processes;
mod purposes;
mod reset;
mod roles;
mod stepper;
mod stuck;
#[cfg(test)]
mod tests;
mod tossed;
mod verilog;
mod wire;
mod yosys;

pub use gates::{Bad, Gates, Start};
pub use load::{Loaded, is_circuit, is_verilog, load};
pub use machine::Circuit;
pub use netlist::{Aig, Gate, Latch, Lit, Netlist, Pin};
pub use options::{CircuitOptions, Purpose, VerilogOptions, Wiring};
pub use ports::abridge;
pub use tossed::Tossed;
