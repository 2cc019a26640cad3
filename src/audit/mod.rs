//! Who starves, who waits, and who gets what share, for any arbiter that is a `Machine`.
//!
//! A `port` says when it asks and when it is served. `holding` turns that into a marked system, on which any engine
//! answers the `questions` about waiting. `rates` and `traffic` solve Markov chains. Whichever engine found a run,
//! `replay` confirms it.

mod answer;
mod arbiter;
mod chain;
mod gated;
mod holding;
mod lumping;
mod port;
mod questions;
mod rates;
mod replay;
mod sample;
pub mod stall;
#[cfg(test)]
pub mod tests;
mod traffic;

pub use answer::{Part, PortWaits, Shown, Waits, part};
pub use arbiter::{Arbiter, Tie};
pub use holding::{Held, hold_requests};
pub use port::Port;
pub use questions::{Auditor, Found, Question};
pub use rates::{MOST_PORTS_FOR_ALL_SETS, Rates, RatesSearch, SetRates, Sets};
pub use replay::{Claim, replay, until_served};
pub use traffic::{PortTraffic, Traffic};
