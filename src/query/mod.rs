//! From a subject and a question to a report. This layer orders the engines, and formats no text.
//!
//! Each command has a module with a function `answer`, whose `Report` serialises to the command's JSON.

pub mod audit;
pub mod build;
pub mod check;
mod context;
mod engines;
pub mod equiv;
mod evidence;
pub mod for_all;
pub mod gap;
pub mod group;
mod inquiry;
mod interim;
pub mod json;
pub mod law;
mod matching;
pub mod measure;
mod model_engines;
mod model_inquiry;
mod paced;
mod portfolio;
pub mod recheck;
pub mod registers;
pub mod run;
pub mod safety;
mod scope;
mod subject;
mod summary;
pub mod sweep;
#[cfg(test)]
mod tests;
mod vacuity;
pub mod verify;
mod witness;

pub use context::{Context, Stopped};
pub use engines::Engine;
pub use evidence::Evidence;
pub use interim::Interim;
pub use matching::Pair;
pub use scope::{Scope, Start};
#[cfg(test)]
pub use subject::unknowns;
pub use subject::{File, Loading, Reading, Subject};
pub use summary::GroupSummary;
pub use witness::Witness;

/// What a report comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is symmetric, equivalent or verified, or what was asked for has been computed.
    Holds,
    /// It does not hold, and the report has a witness.
    Fails,
    /// A limit was reached, or the question has no decision procedure.
    Undecided,
}

impl Status {
    /// Of several claims together: a failure outweighs an open question.
    pub(crate) fn of_all(statuses: impl IntoIterator<Item = Status>) -> Status {
        let statuses: Vec<Status> = statuses.into_iter().collect();
        [Status::Fails, Status::Undecided].into_iter().find(|bad| statuses.contains(bad)).unwrap_or(Status::Holds)
    }
}
