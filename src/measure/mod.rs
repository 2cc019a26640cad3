//! Numbers about a model: chances, expected totals and long-run averages, at their least and most.
//!
//! `observer` adds outputs for a quantity, `space` explores that under its `load`, and `decisions` hands the result to
//! the `solver`. `case` does so for one binding of each orbit, and `adversary` explains an extreme. `ratio` has the
//! quantities that divide two averages.

mod adversary;
mod case;
mod decisions;
mod load;
mod observer;
mod ratio;
mod solver;
mod space;
#[cfg(test)]
mod tests;

pub use adversary::Idling;
pub use case::{Case, Demand, Finding, Orbit, Task};
pub use observer::{Observer, keep, part_text, watch_delay};
pub use solver::{
    Accuracy, Aim, Bounds, Delays, Distribution, Mdp, MdpBuilder, Objective, Solver, Value, bicgstab, decimal, shares,
};
