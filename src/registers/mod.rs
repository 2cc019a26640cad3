//! Deterministic fresh-register automata, and whether two of them accept the same words.

mod automaton;
mod bisimulation;
mod build;
mod form;
mod generators;
mod partial;
mod run;
#[cfg(test)]
mod tests;
pub mod xml;

pub use automaton::{Automaton, Mode};
pub use bisimulation::{Verdict, compare};
pub use form::compile;
pub use run::{Letter, Refusal, Run, Witness};
