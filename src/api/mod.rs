//! The library's public interface. Everything here is promised to later releases, so it is kept small: it names no
//! type of an engine, and gives numbers and signals as text.

mod model;
mod options;
mod question;
mod report;
mod subject;

use std::fmt;

pub use self::model::{Model, Verdict, Witness};
pub use self::options::Options;
pub use self::question::Question;
pub use self::report::{Answer, Report, Value};
pub use self::subject::{Setting, Subject};
use crate::diagnostic::Diagnostic;
use crate::limits::STACK_BYTES;

/// A mistake in a subject or in a question, or a run-time error of a model. It displays as the command line shows it.
#[derive(Clone, Debug)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter().filter(|found| found.is_error())
    }

    /// The code of each error, such as `E0201`.
    pub fn codes(&self) -> Vec<&'static str> {
        self.errors().map(|error| error.code).collect()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.errors().try_for_each(|error| formatter.write_str(&error.render(false)))
    }
}

impl std::error::Error for Error {}

/// Deeply nested models need more stack than the caller's thread may have.
fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started").install(work)
}
