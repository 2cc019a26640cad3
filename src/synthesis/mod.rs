//! A model's text as gates.
//!
//! A `builder` runs the `step`s, `expressions` and `aggregates` of a model on `values` that depend on gates. Wide numbers
//! among those are `words`. With latches for a state and coins for the `draws`, one step is a `netlist` for the engines.
//! With a given input word and each draw as a source of its own, some `runs` have exact `odds`.

mod aggregates;
mod builder;
mod draws;
mod expressions;
mod netlist;
mod odds;
mod runs;
mod step;
#[cfg(test)]
mod tests;
mod values;
mod words;

pub use netlist::{Coins, Synthesized, flat_inputs, mover_of, synthesize};
pub use runs::{OutputWords, Runs};
