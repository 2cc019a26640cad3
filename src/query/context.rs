//! What every question is given: its limits, and someone who listens to warnings.

use std::sync::Arc;

use serde::Serialize;

use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits};

/// The report of any question that a limit has left with nothing else to say.
#[derive(Serialize)]
#[serde(tag = "verdict", rename = "undecided")]
pub struct Stopped {
    pub reason: String,
}

#[derive(Clone)]
pub struct Context {
    pub limits: Limits,
    listener: Arc<dyn Fn(Diagnostic) + Send + Sync>,
}

impl Context {
    pub fn new(limits: Limits, listener: impl Fn(Diagnostic) + Send + Sync + 'static) -> Context {
        Context { limits, listener: Arc::new(listener) }
    }

    pub fn with_limits(&self, limits: Limits) -> Context {
        Context { limits, listener: self.listener.clone() }
    }

    /// Passes on a warning or a remark at once, since the work that follows may be long.
    pub fn warn(&self, diagnostic: Diagnostic) {
        (self.listener)(diagnostic);
    }

    /// Why the answer is "undecided", and how far the work got.
    pub fn explain(&self, limit: &Limit) -> String {
        self.limits.progress.reach().map_or_else(|| limit.to_string(), |reach| format!("{limit}; {reach}"))
    }
}
