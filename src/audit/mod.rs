//! Who starves, who waits, and who gets what share, for any arbiter that is a `Machine`.

mod answer;

pub use answer::{Bound, Outcomes, Part, Port, PortWaits, Run, Shown, Waits};
