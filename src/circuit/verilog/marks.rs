//! What is known of the assertions before Yosys has made cells of them.

use rustc_hash::FxHashMap;

use super::assertions::Kind;
use super::monitor::MONITOR;
use super::sources::{Spot, Units};
use crate::circuit::Unread;
use crate::diagnostic::Diagnostic;

/// What the text says of the assertion on a line.
pub struct Mark {
    pub kind: Kind,
    pub label: Option<String>,
    /// Its cell is enabled only where its antecedent matches, or where it fails.
    pub has_premise: bool,
    /// Why its cell is only a stand-in.
    pub unread: Option<String>,
}

pub type Marks = FxHashMap<Spot, Mark>;

/// A path without what monitors have added to it.
pub fn without_monitors(path: &str) -> String {
    let is_block = |step: &&str| step.strip_prefix(MONITOR).is_some_and(|number| !number.starts_with('_'));
    let steps = path.split('.').filter(|step| !is_block(step));
    steps.collect::<Vec<_>>().join(".").replace(&format!("{MONITOR}_"), "")
}

pub fn unread(kind: Kind, cause: &str, sources: &Units, spot: Option<Spot>) -> Unread {
    let warning = match kind {
        Kind::Assumption => Diagnostic::warning("W0614", "this assumption could not be read, and is left out"),
        Kind::Cover => Diagnostic::warning("W0613", "this cover could not be read, and is not checked"),
        _ => Diagnostic::warning("W0613", "this assertion could not be read, and is not checked"),
    };
    Unread { is_assumption: kind == Kind::Assumption, warning: sources.mark(warning.note(cause), spot) }
}
