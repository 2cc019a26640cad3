//! Checks the properties of a model or a design, and uses symmetry to check less.
//!
//! A `check` takes the cases that its `property` calls for. Each becomes an `observer`, whose marks come from the
//! `claims`, and an engine examines that `case`. What it finds is replayed by `witness`, and added to the `tally`.

mod case;
mod check;
mod claims;
pub mod every_k;
mod finding;
mod hidden_symmetry;
mod observer;
mod property;
#[cfg(test)]
pub mod protocols;
mod reading;
mod tally;
#[cfg(test)]
mod tests;
pub mod weak;
mod witness;

pub use case::Case;
pub use check::{Check, Claimed, check_property};
pub use claims::{claim_parts, mentions};
pub use finding::{Finding, Run, Vacuity, Verdict, Witness};
pub use observer::{Objective, Observer};
pub use property::Reduction;
