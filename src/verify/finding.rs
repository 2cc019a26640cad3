//! What checking one property gives, by any method.

use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::ir::Trace;
use crate::limits::Limit;
use crate::marked::{Bound, Strategy};
use crate::symmetry::Doubt;

#[derive(Clone, Debug)]
pub enum Verdict {
    Holds,
    Fails(Box<Witness>),
    Undecided(Limit),
}

/// Why a `leadsto` that no run refutes is undecided all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vacuity {
    /// Every fair run breaks an assumption, with probability 1.
    EveryRunEnds,
    /// A wait ends only because some instance has to move, and every move of it breaks an assumption.
    MoveBreaksAssumption,
}

impl Vacuity {
    pub fn reason(self) -> &'static str {
        match self {
            Vacuity::EveryRunEnds => "every run ends by breaking an assumption, so none can wait for ever",
            Vacuity::MoveBreaksAssumption => "a wait ends only because an instance has to move and breaks an `assume`",
        }
    }
}

/// It needs no model to be shown, so it may be for another number of processes than the text's.
#[derive(Clone, Debug)]
pub struct Witness {
    pub processes: usize,
    /// Each binder's name and value.
    pub binding: Vec<(String, String)>,
    /// `None` for `reachable`, which no single run refutes.
    pub run: Option<Run>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub trace: Trace,
    /// The step, from 0, whose premise is still unanswered at the end.
    pub premise_step: Option<usize>,
    /// For `leadsto` with no bound.
    pub trap: Option<Strategy>,
    /// The trace and then a way round the trap, for a waveform or a testbench, which cannot show a trap.
    pub prolonged: Option<Trace>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    /// How the verdict was reached, as a short phrase.
    pub method: String,
    /// How many bindings the property has, or 0 if a limit left them uncounted, and how many were looked at.
    pub cases: u64,
    pub cases_checked: u64,
    /// Summed over the searches.
    pub states: u64,
    /// Under weak symmetry, the steps whose successor was not expanded.
    pub pruned: Option<u64>,
    pub least_bound: Option<Bound>,
    /// The group whose orbits the cases, or the states, were taken from, and the chance that it is too large.
    pub group: Option<Group>,
    pub doubt: Doubt,
    /// Whether every step of the model was evaluated, up to symmetry, so that none can raise an error.
    pub saw_every_step: bool,
    /// Under `schedule any`, the fewest steps to a deadlock that was met.
    pub steps_to_deadlock: Option<usize>,
    /// Why it is undecided, if no limit is to blame.
    pub vacuity: Option<Vacuity>,
    /// Further lines for the reader.
    pub notes: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

impl Finding {
    /// One case, and no state.
    pub fn new(verdict: Verdict, method: impl Into<String>) -> Finding {
        Finding {
            verdict,
            method: method.into(),
            cases: 1,
            cases_checked: 1,
            states: 0,
            pruned: None,
            least_bound: None,
            group: None,
            doubt: Doubt::default(),
            saw_every_step: false,
            steps_to_deadlock: None,
            vacuity: None,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }
}
