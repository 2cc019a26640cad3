//! The engine that searches sets of states, as binary decision diagrams.
//!
//! A `encoding` is the gates' step as `diagram`s, in an `order` that `trials` pick among some `candidates`, or by a model's `arrays`.
//! Its `relation`s
//! give images, on which `search` finds paths. A `space` is a system with its `reachable` states, on which the
//! `searches` of a marked system look for `waits`, `traps` and `stuck` states. The `engine` shares out spaces. Paths leave as `runs`, and
//! at a limit `cost` names what was too large.

mod arrays;
mod candidates;
mod clusters;
mod cost;
mod diagram;
mod encoding;
mod engine;
mod order;
mod reachable;
mod relation;
mod runs;
mod search;
mod searches;
mod space;
mod stuck;
pub mod symmetry;
#[cfg(test)]
pub mod tests;
mod traps;
mod trials;
mod waits;

pub use engine::Symbolic;
pub use trials::order_of_sources;
