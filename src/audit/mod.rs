//! Who starves, who waits, and who gets what share, for any arbiter that is a `Machine`.
//!
//! `explicit` finds the waits (`answer`) on the machine's product with the `holding` monitor, and `graph` searches
//! that product. `rates` and `traffic` solve Markov chains. Whichever engine found a run, `replay` confirms it.

mod answer;
mod arbiter;
mod chain;
pub mod explicit;
mod graph;
mod holding;
mod rates;
mod replay;
pub mod stall;
#[cfg(test)]
mod tests;
mod traffic;

pub use answer::{Bound, Outcomes, Part, Port, PortWaits, Run, Shown, Waits, part};
pub use arbiter::{Arbiter, Tie};
pub use rates::{MOST_PORTS_FOR_ALL_SETS, Rates, SetRates};
pub use replay::{Claim, replay, until_served};
pub use traffic::{PortTraffic, traffic};
