//! What every engine is given, and what it may be asked.
//!
//! A command turns its question into [`Mark`]s, which are conditions on one step. An [`Engine`] searches the
//! [`Marked`] system, and knows nothing of the command. A model's marks are compiled into an `observer`, and a
//! `specification` becomes gates beside a circuit's. To an engine that reads gates, a `scheduled` model is synchronous.

mod mark;
mod observer;
mod scheduled;
mod search;
mod specification;
mod strategy;

use std::borrow::Cow;
use std::sync::Arc;

pub use mark::{Bound, Mark, Wait, count};
pub use observer::{Observed, System};
pub use scheduled::open;
pub use search::{
    Coverage, Duty, Fairness, LONGEST_UNROLLED, Longest, Reached, Searcher, ShowTrap, ShowWait, Target, Trapped,
};
pub use specification::{Added, add_specification, assuming, fill_last_word};
pub use strategy::{Strategy, StrategyState};

use crate::budget::Budget;
use crate::gates::{Gates, Lit};
use crate::ir::Machine;
use crate::limits::Limit;
use crate::quotient::Quotient;

/// An input that has to stay high after a step with this mark, as a request does while its port waits.
#[derive(Clone, Copy)]
pub struct HeldInput {
    pub input: u32,
    pub waits: Mark,
}

/// A marked system as gates, with the same states and signals as its machine.
pub struct MarkedGates<'s> {
    pub gates: Cow<'s, Gates>,
    /// True in a step that raises a run-time error.
    pub error: Lit,
}

/// A machine, some of whose outputs are marks. `'s` is the life of what it was made from.
pub trait Marked<'s>: Send + Sync {
    /// Every path that a search gives is a run of it.
    fn machine(&self) -> &dyn Machine;

    /// The outputs that its marks read.
    fn marks(&self) -> Vec<u32>;

    /// Whether a step may raise a run-time error.
    fn may_fail(&self) -> bool;

    /// What to list: a smaller machine with the same answers, for all marks or for those of one focus.
    fn quotient(&self, focus: Option<usize>) -> Quotient<'_>;

    /// The focus that is enough for searches about this mark. Its runs reach the same states of the design, but tie
    /// the adversary's hands less.
    fn focus(&self, _mark: Mark) -> Option<usize> {
        None
    }

    fn has_gates(&self) -> bool;

    /// Only if it has them.
    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'s>, Limit>;

    fn held_inputs(&self) -> &[HeldInput] {
        &[]
    }

    /// Whether a search may be asked for a loop, which has to close on every part of the state.
    fn shows_loops(&self) -> bool {
        false
    }
}

/// A way to search marked systems. The systems of one engine are all about the same design, and may share work.
pub trait Engine: Send + Sync {
    /// Fails with the reason why it cannot take this system.
    fn open<'s>(&self, system: Arc<dyn Marked<'s> + 's>) -> Result<Box<dyn Searcher + 's>, &'static str>;

    /// Whether each input that a step reads multiplies the work.
    fn lists_inputs(&self) -> bool;

    /// Whether one search leaves it with the states, which makes the next cheap.
    fn keeps_states(&self) -> bool {
        true
    }

    /// Lets go of what it keeps for later systems.
    fn forget(&self) {}
}
