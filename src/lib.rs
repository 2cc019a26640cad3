//! A symmetry and fairness checker for arbiters and protocols, in exact arithmetic.
//!
//! A [`Subject`] is a model, a circuit, a register automaton or a law. Ask it a [`Question`], and get a [`Report`]:
//!
//! ```
//! use ptxc::{Options, Question, Setting, Status, Subject};
//!
//! let switch = Subject::file("examples/islip.ptx").with(Setting::Define("N", "2"));
//! let report = switch.ask(Question::Measure(&["matched"]), &Options::default())?;
//! assert_eq!(report.status, Status::Holds);
//! assert_eq!(report.answers[0].values[0].lower, "2");
//!
//! let report = Subject::file("examples/polling.ptx").ask(Question::Check("Sk"), &Options::default())?;
//! assert_eq!(report.status, Status::Fails);
//! assert_eq!(report.json["witness"]["permutation"], "(1 2)");
//! # Ok::<(), ptxc::Error>(())
//! ```
//!
//! For the symmetry of a model alone, [`Model`] has a short way with a typed witness:
//!
//! ```
//! use ptxc::{Model, Options, Verdict};
//!
//! let text = "
//!     model round_robin;
//!     const K = 3;
//!     processes K;
//!     input req[proc];
//!     output grant[proc];
//!     process arbiter {
//!       var turn: proc = uniform(p in proc);
//!       otherwise -> { if req[turn] { emit grant[turn]; } turn' = next(turn); }
//!     }";
//! let model = Model::compile("round_robin.ptx", text, &[("K", "4")])?;
//!
//! // Rotating the processes changes nothing, but swapping two of them does.
//! assert_eq!(model.check("Ck", &Options::default())?, Verdict::Symmetric);
//! let Verdict::Asymmetric(witness) = model.check("Sk", &Options::default())? else { panic!() };
//! assert_eq!(witness.inputs.len(), 2);
//! assert_eq!((&*witness.value, &*witness.permuted_value), ("1/4", "0"));
//! # Ok::<(), ptxc::Error>(())
//! ```

#![warn(missing_docs)]

mod api;
mod audit;
mod base;
mod budget;
mod circuit;
mod cli;
mod define;
mod diagnostic;
mod files;
mod formats;
mod gates;
mod group;
mod ir;
mod laws;
mod leftovers;
mod limits;
mod listing;
mod lower;
mod lsp;
mod marked;
mod measure;
mod model;
mod number;
mod query;
mod quotient;
mod recheck;
mod registers;
mod sat;
mod simulate;
mod symbolic;
mod symmetry;
mod syntax;
mod synthesis;
#[cfg(test)]
mod testing;
mod verify;

pub use api::{Answer, Error, Model, Options, Question, Report, Setting, Subject, Value, Verdict, Witness};
#[doc(hidden)]
pub use cli::{Allocator, main};
pub use query::{Engine, Start, Status};
pub use symmetry::Notion;
