//! Checks a model's properties, and uses its symmetry to check less.
//!
//! A case of a claim becomes an `observer`, whose `quotient` is explored into a `space`. What is found there is
//! turned back into real states by `lift`, and replayed by `witness`.

mod budget;
mod canonical;
mod case;
mod cases;
mod deadline;
mod digraph;
mod end_components;
mod every_k;
mod finding;
mod hidden_symmetry;
mod lift;
mod observer;
mod property;
#[cfg(test)]
mod protocols;
mod quotient;
mod reading;
mod sorted_start;
mod space;
mod starvation;
#[cfg(test)]
mod tests;
mod trap;
pub mod weak;
mod witness;

pub use every_k::{Extent, Family};
pub use finding::{Counterexample, Finding, LeastBound, Verdict};
pub use observer::claim_parts;
pub use property::{Reduction, check_property, sink_warning};
pub use trap::Trap;
pub use witness::Run;
