//! Checks a model's properties, and uses its symmetry to check less.

mod cases;
mod finding;
mod observer;
mod witness;

pub use finding::{Binding, Counterexample, Finding, LeastBound, Verdict};
pub use witness::{Run, replay};
