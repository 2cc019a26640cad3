//! Estimates from random runs, for what has too many states to list. Nothing here gives a verdict.
//!
//! `plant` puts a model or a design under its load, and takes one run's steps. `unroll` writes the same step on a `tape`
//! with no branch, `assemble` gives that registers, and `lanes` plays it for many runs at once. `runs` shares them among
//! the threads, `long_run` and `episodes` tally what they show, and `interval` turns that into an estimate.

mod assemble;
mod episodes;
mod interval;
mod lanes;
mod long_run;
mod measures;
mod plant;
mod runs;
mod tape;
#[cfg(test)]
mod tests;
mod unroll;
mod waits;

pub use interval::Estimate;
pub use measures::{Estimation, estimate, sample_run};
pub use plant::undriven;
pub use runs::{FEWEST_STEPS, MOST_STEPS, Simulation};
pub use waits::{Queue, Requests, Waited, estimate_waits};
