//! The flat probabilistic transducer, and how any [`Machine`] is explored into one.
//!
//! It knows signals and how a permutation renames them, and nothing of where they came from.

mod alphabet;
mod chunk;
mod dice;
mod digraph;
mod draft;
mod end_components;
mod explore;
mod load;
mod machine;
mod monitor;
mod path;
mod replay;
mod rows;
mod trace;
mod transducer;
mod values;
mod word;

pub use alphabet::{Alphabet, Axis, Choice, Family, Input, Letter, Move, Renaming, Signals, Strength};
pub use dice::{Dice, Stream};
pub use digraph::Digraph;
pub use draft::Draft;
pub use end_components::{Basin, EndComponents};
pub use explore::{Explored, Explorer, SMALL_MODEL_BRANCHES};
pub use load::{Coins, Driver, Load, Loaded, Source, Traffic};
pub use machine::{Halt, Machine, StateRenamer, StepCost, Stepper};
pub use monitor::{Monitor, Monitored, Pause, Seen, Watcher};
pub use path::{Path, State, Transition};
pub use replay::{Place, Runner, Spread, in_state, place_fault};
pub use rows::{Rows, as_bits, bits, has_bit, mix};
pub use trace::{RuleTaken, Trace, TraceState, TraceStep, Valuation};
pub use transducer::{Edge, Node, Ref, SINK, StateId, Step, Transducer};
pub use values::{Carrier, Carries};
