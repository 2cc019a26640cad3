//! The work done in the background: a model's symmetry and its run-time errors, under a small budget.

use std::sync::Arc;
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Span};
use crate::ir::Explorer;
use crate::limits::{Limits, Progress, Stop};
use crate::lower::Program;
use crate::model::Model;

const MAX_STATES: usize = 200_000;
const MAX_MEMORY: usize = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(3);

pub fn judge(model: &Model, _header: Span, progress: Arc<Progress>) -> Vec<Diagnostic> {
    let limits = Limits {
        max_states: MAX_STATES,
        max_memory: MAX_MEMORY,
        timeout: Some(TIMEOUT),
        progress,
        ..Limits::default()
    };
    let program = Program::new(model.clone());
    match Explorer::build(&program, &limits) {
        Ok(_) => program.unfired_rules(),
        Err(Stop::Error(error)) => vec![error],
        Err(Stop::Limit(_)) => Vec::new(),
    }
}
