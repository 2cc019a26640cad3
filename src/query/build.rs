//! The whole transducer of a subject.

use serde::Serialize;

use super::{Context, Subject};
use crate::ir::Explorer;
use crate::limits::Stop;

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    pub states: usize,
    pub branches: usize,
    #[serde(skip)]
    pub initial_states: usize,
}

/// The explorer holds the transducer, for an export.
pub fn answer<'s>(subject: &'s Subject, context: &Context) -> Result<(Report, Explorer<'s>), Stop> {
    let mut study = subject.study(context)?;
    study.explorer.finish()?;
    subject.warn_if_explored(&study, context);
    let transducer = study.explorer.transducer();
    let report = Report {
        model: subject.name.clone(),
        processes: subject.alphabet().processes,
        states: transducer.state_count(),
        branches: transducer.branch_count(),
        initial_states: transducer.start.len(),
    };
    Ok((report, study.explorer))
}
