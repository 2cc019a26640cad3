//! Who starves, who waits, and who gets what share, for any arbiter that is a `Machine`.
//!
//! The `protocol` of its ports is a monitor of `rules`. `holding` makes a marked system of that, which may be `pruned`,
//! and `systems` two more; on these any engine answers the `questions` about waiting. A symmetric model's are also put
//! with the protocol `relaxed`. `rates` and `traffic` solve
//! Markov chains, for which a `scene` may be needed. Traffic may come `under` a load, and `walk` simulates it.
//! Whichever engine found a run, `replay` confirms it by its `history`.

mod alike;
mod answer;
mod arbiter;
mod chain;
mod crowd;
mod gated;
mod history;
mod holding;
mod inputs;
mod lumping;
mod protocol;
mod pruned;
mod questions;
mod rates;
mod relaxed;
mod replay;
mod rules;
mod sample;
mod scene;
pub mod stall;
mod systems;
#[cfg(test)]
pub mod tests;
mod traffic;
mod under;
mod walk;

pub use answer::{Part, PortWaits, Shown, Waits, part};
pub use arbiter::{Arbiter, Tie};
pub use crowd::{Renamer, Starts, Symmetries};
pub use history::{Moment, PortStep, history};
pub use holding::Held;
pub use protocol::protocol;
pub use pruned::Survey;
pub use questions::{Auditor, Found, Question};
pub use rates::{Comparison, MOST_PORTS_FOR_ALL_SETS, Rates, RatesSearch, SetRates, Sets};
pub use relaxed::{Relaxation, RelaxedAuditor};
pub use replay::{Claim, replay, until_served};
pub use sample::run_under_load;
pub use traffic::{Arrivals, PortTraffic, Traffic};
pub use under::Under;
