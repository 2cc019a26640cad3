//! Circuits with too many states to list, on binary decision diagrams.
//!
//! A `system` is a circuit's step as `diagram`s, in an `order` found from its gates, the best of some `candidates`. Its `relation`s give images, on
//! which `search`, `reachable` and `cycles` find states and paths. `waits` answers an audit, and `claims` checks a circuit that is
//! `watched` by a specification. Paths leave as `runs`, to be replayed on the circuit, and at a limit `cost` names
//! what was too large. `safety` states the same questions for other model checkers.

mod candidates;
mod claims;
mod clusters;
mod cost;
mod cycles;
mod diagram;
mod order;
mod reachable;
mod relation;
mod runs;
mod safety;
mod search;
pub mod symmetry;
mod system;
#[cfg(test)]
mod tests;
mod waits;
mod watched;

pub use claims::Checker;
pub use safety::Safety;
pub use waits::{audit, bounds_of_waits, order_of_sources};
pub use watched::assuming;
