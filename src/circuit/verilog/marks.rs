//! What is known of the assertions before Yosys has made cells of them.

use rustc_hash::FxHashMap;

use super::monitor::MONITOR;
use super::sources::{Sources, Spot};
use crate::circuit::netlist::Unread;
use crate::diagnostic::Diagnostic;

/// What the text says of the assertions on some lines.
#[derive(Default)]
pub struct Marks {
    pub labels: FxHashMap<Spot, String>,
    /// The stand-ins, each with the warning that is due if the design has an instance of it.
    pub unread: FxHashMap<Spot, Unread>,
}

/// A path without what monitors have added to it.
pub fn without_monitors(path: &str) -> String {
    let is_block = |step: &&str| step.strip_prefix(MONITOR).is_some_and(|number| !number.starts_with('_'));
    let steps = path.split('.').filter(|step| !is_block(step));
    steps.collect::<Vec<_>>().join(".").replace(&format!("{MONITOR}_"), "")
}

pub fn unread(is_assumption: bool, cause: &str, sources: &Sources, spot: Option<Spot>) -> Unread {
    let warning = if is_assumption {
        Diagnostic::warning("W0614", "this assumption could not be read, and is left out")
    } else {
        Diagnostic::warning("W0613", "this assertion could not be read, and is not checked")
    };
    Unread { is_assumption, warning: sources.mark(warning.note(cause), spot) }
}
