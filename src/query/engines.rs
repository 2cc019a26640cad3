//! The engines that search marked systems. A new one is its own files, and a row here.

use super::portfolio::{FIRST_TURN, Terms};
use crate::listing::Listing;
use crate::marked;
use crate::sat::Sat;
use crate::symbolic::Symbolic;

/// How a circuit's states are searched. It changes no verdict and no value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Whichever needs less work.
    #[default]
    Auto,
    /// One state at a time.
    Explicit,
    /// Sets of states, as decision diagrams.
    Symbolic,
    /// Short runs and inductive proofs, by a SAT solver. It takes no question about symmetry or equivalence.
    Sat,
}

/// A small design is listed before diagrams are set up. Their unit of work is a miss in a table that outgrows the cache.
const DIAGRAMS: Terms = Terms { handicap: FIRST_TURN, price: 7, starts_slowly: true };

/// What the others answer at once, they also show by shortest runs.
const SOLVER: Terms = Terms { handicap: 16 * FIRST_TURN, price: 2, ..Terms::EVEN };

/// Held requests give so many ports thousands of states, so whatever needs no gates lets the others go first.
const MANY_PORTS: usize = 12;
const YIELDED_WORK: u64 = 8 * FIRST_TURN;

struct Row {
    name: Engine,
    needs_gates: bool,
    terms: Terms,
    start: fn() -> Box<dyn marked::Engine>,
}

const ROWS: [Row; 3] = [
    Row { name: Engine::Explicit, needs_gates: false, terms: Terms::EVEN, start: || Box::new(Listing) },
    Row { name: Engine::Symbolic, needs_gates: true, terms: DIAGRAMS, start: || Box::new(Symbolic::default()) },
    Row { name: Engine::Sat, needs_gates: true, terms: SOLVER, start: || Box::new(Sat) },
];

/// An engine that is at work on one design.
pub struct Started {
    pub engine: Box<dyn marked::Engine>,
    pub terms: Terms,
}

impl Engine {
    pub(crate) fn allows(self, engine: Engine) -> bool {
        self == Engine::Auto || self == engine
    }

    /// The choice is about gates. What has none is searched by whatever can take it. `ports` hold their requests.
    pub(crate) fn start(self, has_gates: bool, ports: usize) -> Vec<Started> {
        let rows = ROWS.iter().filter(|row| if has_gates { self.allows(row.name) } else { !row.needs_gates });
        let start = |row: &Row| {
            let yielded = if has_gates && !row.needs_gates && ports >= MANY_PORTS { YIELDED_WORK } else { 0 };
            Started { engine: (row.start)(), terms: Terms { handicap: row.terms.handicap + yielded, ..row.terms } }
        };
        rows.map(start).collect()
    }
}
