//! Numbers about a model: chances, expected totals and long-run averages, at their least and most.
//!
//! `observer` adds outputs for a quantity, `space` explores that under its `load`, and `decisions` hands the result to
//! the `solver`. `case` does so for one binding of each orbit, and `adversary` explains an extreme.

mod adversary;
mod case;
mod decisions;
mod load;
mod observer;
mod solver;
mod space;
#[cfg(test)]
mod tests;

pub use adversary::Idling;
pub use case::{Case, Demand, Finding, Orbit, Task};
pub use observer::part_text;
pub use solver::{Accuracy, Aim, Bounds, Mdp, MdpBuilder, Objective, Solver, Value, decimal, shares};
