//! What narrows a question, and what limits the work on it.

use std::time::Duration;

use crate::limits::Limits;
use crate::query::{Engine, Scope, Start, check};
use crate::symmetry::Notion;

/// The flags of the command line that have a default. Start from `Options::default()`, which asks for exact symmetry
/// without limits. A question passes over the fields that its command has no flag for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What must not change.
    pub notion: Notion,
    /// Ask only about input words of up to this many steps.
    pub depth: Option<usize>,
    /// Where runs start.
    pub start: Start,
    /// How a circuit's states are searched.
    pub engine: Engine,
    /// Give every measure as a fraction, however long that takes.
    pub exact: bool,
    /// For an audit: the probability, such as `1/4`, with which an idle port asks.
    pub load: Option<String>,
    /// For an audit, in place of that: the name of a load of the model or the specification.
    pub under: Option<String>,
    /// For an audit: a longer wait is a finding.
    pub max_wait: Option<u64>,
    /// For an audit: more overtakes in one wait are a finding.
    pub max_overtakes: Option<u64>,
    /// Stop, undecided, beyond this many states.
    pub max_states: Option<usize>,
    /// Stop, undecided, after this long.
    pub timeout: Option<Duration>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            notion: Notion::Exact,
            depth: None,
            start: Start::Initial,
            engine: Engine::Auto,
            exact: false,
            load: None,
            under: None,
            max_wait: None,
            max_overtakes: None,
            max_states: None,
            timeout: None,
        }
    }
}

impl Options {
    pub(super) fn limits(&self) -> Limits {
        Limits { timeout: self.timeout, ..Limits::default() }.with_max_states(self.max_states)
    }

    pub(super) fn scope(&self) -> Scope {
        Scope { depth: self.depth, start: self.start, engine: self.engine, ..Scope::default() }
    }

    pub(super) fn symmetry_under(&self, group: &str) -> check::Question {
        check::Question {
            group: group.to_owned(),
            notion: check::Asked::One(self.notion),
            epsilon: None,
            scope: self.scope(),
            wants_certificate: false,
            wants_largest_group: false,
        }
    }
}
