//! Decides whether two transducers, or one and its renamed copies, behave alike.

pub mod approx;
mod automaton;
mod bisimulation;
pub mod certificate;
mod decide;
pub mod early;
mod extract;
mod field;
mod kernel;
mod largest;
mod named;
mod outcomes;
mod permuted;
mod probe;
mod proportions;
mod qualitative;
mod relation;
mod sides;
mod sparse;
mod study;
#[cfg(test)]
mod tests;
mod weights;
mod witness;

pub use bisimulation::Blocks;
pub use decide::{Answer, Method, Proof};
pub use field::{Doubt, Field, Residue, Seed};
pub use largest::Fingerprints;
pub use named::NamedDifference;
pub use permuted::permutes_states;
pub use sides::{Difference, Notion, Observation, Sides, Start};
pub use study::Study;
pub use witness::{Run, Witness};
