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
mod infer;
mod logic;
mod machine;
mod netlist;
mod operators;
mod ports;
mod reset;
mod roles;
mod stepper;
mod stuck;
#[cfg(test)]
mod tests;
pub mod verilog;

pub use aiger::{is_aiger, read_aiger};
pub use cells::read_cells;
pub use machine::Circuit;
pub use netlist::Netlist;
pub use ports::abridge;
pub use roles::Wiring;
