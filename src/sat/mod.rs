//! The engine that asks a SAT solver. It never holds a set of states, so it does not mind what a question can do without.
//!
//! Each search becomes questions of `safety` about a `system` with monitors: `waits` adds counters, `loops` a copy of
//! the state, `traps` luck, and `stuck` plans. A run comes from `simulation`, `bounded` search or `ic3`. An invariant comes
//! from `ic3` or from `guesses`, and counts only once `confirm` has checked it. Like questions pass on
//! `precedents`. All are coroutines that pause for their `work`.

mod bounded;
mod busy;
mod confirm;
mod design;
mod engine;
mod guesses;
mod ic3;
mod loops;
mod precedents;
mod replay;
mod safety;
mod searches;
mod simulation;
mod solver;
mod stages;
mod stuck;
mod system;
#[cfg(test)]
pub mod tests;
mod tidy;
mod traps;
mod waits;
mod work;

pub use engine::{METHOD, Sat};
