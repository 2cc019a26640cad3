//! The whole transducer of a subject.

use serde::Serialize;

use super::json::as_object;
use super::{Context, Subject};
use crate::ir::Explorer;
use crate::limits::Stop;

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    /// The size of each further sort.
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    pub sorts: Vec<(String, usize)>,
    /// Under `schedule any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moves: Option<usize>,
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
    let (transducer, alphabet) = (study.explorer.transducer(), subject.alphabet());
    let sorts = alphabet.sorts();
    let report = Report {
        model: subject.name.clone(),
        processes: alphabet.processes,
        sorts: sorts.all().skip(1).map(|sort| (sorts.name(sort).to_owned(), sorts.size(sort))).collect(),
        moves: alphabet.choice.as_ref().map(|_| alphabet.mover_count()),
        states: transducer.state_count(),
        branches: transducer.branch_count(),
        initial_states: transducer.start.len(),
    };
    Ok((report, study.explorer))
}
