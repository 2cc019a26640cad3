//! What limits a question about behaviour, and which methods may answer it.

use serde::Serialize;

use super::{Context, Engine, Subject};
use crate::diagnostic::{Diagnostic, Topic};
pub use crate::symmetry::Start;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Scope {
    /// Only input words of up to this many steps count.
    pub depth: Option<usize>,
    pub start: Start,
    /// Forbids the proof from a model's text or a circuit's netlist.
    #[serde(skip)]
    pub explore: bool,
    #[serde(skip)]
    pub engine: Engine,
}

/// For a question about renaming the processes.
pub fn warn_if_unobservable(subject: &Subject, context: &Context) {
    let alphabet = subject.alphabet();
    if let Some(program) = subject.program().filter(|_| alphabet.processes > 1 && !alphabet.has_process_signal()) {
        let warning =
            Diagnostic::warning("W0501", "no signal has a `proc` axis, so an observer cannot see who is served")
                .about(Topic::Unobservable)
                .at(program.model.name_span, "a verdict on its symmetry says little")
                .help("give each process a signal of its own, as in `output grant[proc];`");
        context.warn(warning.in_sources(&program.model.sources));
    }
}
