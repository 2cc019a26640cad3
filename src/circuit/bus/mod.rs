//! An arbiter's ports as conditions.
//!
//! Each is a `condition` that a flag gives, or that is a `guess` from the names. A circuit's get their pins in `assign`,
//! which knows `wishbone` and the `channels` of AXI.
//! Whatever their wires are, they `compile` to a [`Bus`](crate::gates::Bus).

mod assign;
mod channels;
mod compile;
mod condition;
mod contests;
mod guess;
mod probe;
mod rivalry;
mod wishbone;

pub(super) use assign::Assigned;
pub use compile::{Wire, Wires, compile};
pub use condition::{Condition, Expr};
pub use contests::{Kind, Levels, Vector, ask_which, other_handshake};
pub use guess::{Named, PROBED_STEPS, doubt, guess, is_held_inactive, loop_of_grants, may_accept, may_be_readiness};
pub(super) use rivalry::{Rivalry, may_compete, rivalry};

/// The values of the flags that describe the ports.
#[derive(Clone, Debug, Default)]
pub struct BusFlags {
    pub request: Option<String>,
    pub grant: Option<String>,
    pub last: Option<String>,
    pub hold: Option<String>,
    pub target: Option<String>,
    pub sink: Option<String>,
    pub assume: Vec<String>,
    /// A model's signals that have no fields, and are not held inactive. A circuit's are part of its wiring.
    pub shared: Vec<String>,
    /// Of a bus that has several, the position of the one that is meant.
    pub channel: usize,
}

impl BusFlags {
    /// Each flag that is given, with its value.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let BusFlags { request, grant, last, hold, target, sink, assume, .. } = self;
        let single = [
            ("request", request),
            ("grant", grant),
            ("last", last),
            ("hold", hold),
            ("target", target),
            ("sink", sink),
        ];
        let single = single.into_iter().filter_map(|(flag, text)| Some((flag, text.as_ref()?)));
        single.chain(assume.iter().map(|text| ("assume", text)))
    }
}

/// A bus whose other handshakes only follow from one.
struct Recognised {
    /// The request and the grant.
    sides: [String; 2],
    /// Further flags, with their values.
    terms: Vec<(&'static str, String)>,
}
