//! What checking one property gives, by any method.

use super::Run;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::limits::Limit;
use crate::model::{Model, Property};

/// A value for each binder of a property's `for`, in order. Processes count from 0.
pub type Binding = Vec<i64>;

#[derive(Clone, Debug)]
pub enum Verdict {
    Holds,
    Fails(Box<Counterexample>),
    Undecided(Limit),
}

/// It needs no model to be shown, so it may be for another number of processes than the text's.
#[derive(Clone, Debug)]
pub struct Counterexample {
    pub processes: usize,
    /// Each binder's name and value.
    pub binding: Vec<(String, String)>,
    /// `None` for `reachable`, which no single run refutes.
    pub run: Option<Run>,
}

/// The least N for which `leadsto ... within N` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeastBound {
    Steps(u64),
    Unbounded,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    /// How the verdict was reached, as a short phrase.
    pub method: String,
    /// How many bindings the property has, and how many of them were looked at.
    pub cases: u64,
    pub cases_checked: u64,
    /// Summed over the cases checked.
    pub states: u64,
    /// Under weak symmetry, the steps whose successor was not expanded.
    pub pruned: Option<u64>,
    pub least_bound: Option<LeastBound>,
    /// The group whose orbits the cases, or the states, were taken from.
    pub group: Option<Group>,
    /// Whether every step of the model was evaluated, up to symmetry, so that none can raise an error.
    pub saw_every_step: bool,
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
            saw_every_step: false,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// Each binder's name, and its value as the user reads it.
pub fn show_binding(model: &Model, property: &Property, binding: &[i64]) -> Vec<(String, String)> {
    let locals = property.binders.binders.iter().map(|binder| &model.locals[binder.local]);
    locals.zip(binding).map(|(local, &value)| (local.name.clone(), model.show(local.ty, value))).collect()
}
