//! A model with its names, types and constants resolved.

pub mod arithmetic;
mod binary;
pub mod builtins;
mod check;
mod constant;
mod define;
mod expansions;
pub mod fold;
pub mod history;
mod imports;
pub mod index;
mod moves;
mod quantities;
mod rewrite;
mod score;
mod shape;
mod size;
mod structure;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod visit;

pub use crate::define::Define;
pub use check::{Analysis, MAX_PROCESSES, OpenModel, analyse, analyse_with, compile, compile_open};
pub use expansions::{ConstantTable, Expansions, Fault};
pub use imports::{STANDARD_LIBRARIES, sources, standard_library};
pub use quantities::{check_deadline, check_quantile};
pub use score::Score;
pub use shape::{Compound, Part, Record, RecordField, Shape};
pub use structure::Structure;
pub use table::Table;
pub use tree::*;
