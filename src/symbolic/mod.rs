//! Circuits with too many states to list, on binary decision diagrams.
//!
//! A `system` is a circuit's step as `diagram`s, in an `order` found from its gates. Its `relation`s give images, on
//! which `search` and `cycles` find states and paths. `waits` answers an audit. Paths leave as `runs`, to be replayed
//! on the circuit, and at a limit `cost` names what was too large.

mod cost;
mod cycles;
mod diagram;
mod order;
mod relation;
mod runs;
mod search;
mod system;
mod waits;
mod watched;

pub use waits::{audit, longest_wait};
pub use watched::{Watched, assuming};
