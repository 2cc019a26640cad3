//! The flat probabilistic transducer, and how any [`Machine`] is explored into one.
//!
//! It knows signals and how a permutation renames them, and nothing of where they came from.

mod alphabet;
mod draft;
mod explore;
mod machine;
mod replay;
mod rows;
mod transducer;
mod word;

pub use alphabet::{Alphabet, Axis, Choice, Family, Input, Letter, Move, Renaming, Signals};
pub use draft::{Dice, Draft};
pub use explore::{Explorer, SMALL_MODEL_BRANCHES};
pub use machine::{Halt, Machine, StateRenamer, Stepper};
pub use replay::{Place, Runner, Spread};
pub use rows::{Rows, bits, mix};
pub use transducer::{Edge, Node, Ref, SINK, StateId, Step, Transducer};
