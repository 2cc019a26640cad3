//! One state for each orbit, and one binding of a `for` for each orbit.
//!
//! `cells` says how a renaming acts on a state, and `canonical` picks the representative: by `sorting` where that is
//! enough, else by `refine`, after trying what is `listed`. `machine` is the quotient, and `lift` turns its paths back
//! into real ones. `merging` works out steps that have too many outcomes to list.

mod canonical;
mod cases;
mod cells;
mod lift;
mod listed;
mod machine;
mod merging;
mod refine;
mod sorted_start;
mod sorting;
#[cfg(test)]
mod tests;

pub use cases::{Binding, CaseOrbits, Cases, Representative, probe_letter, show_binding, stabiliser};
pub use cells::{Cells, Element};
pub use lift::{Lifter, choices, unconfirmed};
pub use machine::Quotient;
pub use sorted_start::sorted_start;
