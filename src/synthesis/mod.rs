//! A model's text as gates.
//!
//! A `builder` runs the `step`s, `expressions` and `aggregates` of a model on `values` that depend on gates. Wide numbers
//! among those are `words`. With latches for a state, coins for the `draws` and inputs for the `movers`, one step is a
//! `netlist` for the engines. With a given input word and each draw as a source of its own, some `runs` have exact
//! `odds`.

mod aggregates;
mod builder;
mod draws;
mod expressions;
mod movers;
mod netlist;
mod odds;
mod runs;
mod step;
#[cfg(test)]
mod tests;
mod values;
mod words;

pub use movers::{NamedMovers, flat_inputs, mover_of};
pub use netlist::{Coins, Synthesized, synthesize, synthesize_for_renamings};
pub use runs::{OutputWords, Runs};
