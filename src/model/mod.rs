//! A model with its names, types and constants resolved.

pub mod arithmetic;
pub mod builtins;
mod check;
mod constant;
mod define;
mod fold;
pub mod history;
pub mod index;
mod moves;
mod quantities;
mod rewrite;
mod score;
mod size;
mod structure;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod visit;

pub use crate::define::Define;
pub use check::{Analysis, MAX_PROCESSES, OpenModel, analyse, compile, compile_open};
pub use quantities::{check_deadline, check_quantile};
pub use score::Score;
pub use structure::Structure;
pub use table::Table;
pub use tree::*;
