//! Checks the properties of a model or a design, and uses symmetry to check less.
//!
//! A claim (`claims`) becomes an `observer`, which emits `marks`. The `search` explores its quotient into a `space`, and
//! knows only a machine and those marks. What it finds is replayed by `witness`.

mod claims;
mod deadline;
pub mod every_k;
mod fairness;
mod finding;
mod hidden_symmetry;
mod marks;
mod observer;
mod property;
#[cfg(test)]
pub mod protocols;
mod reading;
mod search;
mod sinking;
mod space;
mod starvation;
mod tally;
#[cfg(test)]
mod tests;
mod trap;
pub mod weak;
mod witness;

pub use claims::{claim_parts, mentions};
pub use deadline::LeastBound;
pub use finding::{Counterexample, Finding, Run, Verdict};
pub use marks::{Marks, Objective};
pub use observer::{Observed, Observer, System};
pub use property::{Engine, Reduction, check_assertion, check_property, check_property_by};
pub use search::{Answer, Examined};
pub use sinking::{design_sink_warning, sink_warning};
pub use trap::Trap;
