//! From AIGER or Verilog to gates.
//!
//! `aiger` or `verilog` gives a `design`. Its pins are grouped into `ports`, which get their `roles` from the flags, from
//! what is asked (`purposes`), or by inference (`clocks`, `processes`, `infer`). `wire` keeps the gates that matter.
//! Their start is that of inputs at rest (`reset`), or all that an adversary can bring about (`resetting`, `endings`).
//! A `miter` asks whether the two differ, and a `stimulus` leads from a run back to the design's pins.

mod aiger;
pub mod bus;
mod clocks;
mod design;
mod endings;
mod first_step;
mod infer;
mod interface;
mod load;
mod miter;
pub mod names;
mod options;
mod ports;
mod processes;
mod purposes;
mod reset;
mod resetting;
mod roles;
mod stimulus;
mod stuck;
mod ternary;
#[cfg(test)]
pub mod tests;
mod verilog;
mod wire;
mod wired;

pub use design::Unread;
pub use first_step::no_first_step;
pub use interface::Declared;
pub use load::{Found, is_circuit, is_verilog, load, load_arbiters};
pub use miter::{Cause, Doubt, Follow, Miter};
pub use options::{CircuitOptions, InputConditions, Purpose, VerilogOptions, Wiring};
pub use roles::Fact;
pub use stimulus::{Cycle, Harness, Stimulus};
pub use verilog::is_plain_name;
pub use wired::Wired;
