//! A symmetry checker for arbiters and protocols, in exact arithmetic.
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
mod diagnostic;
mod files;
mod formats;
mod group;
mod ir;
mod laws;
mod leftovers;
mod limits;
mod lower;
mod lsp;
mod measure;
mod model;
mod number;
mod query;
mod quotient;
mod recheck;
mod registers;
mod symbolic;
mod symmetry;
mod syntax;
#[cfg(test)]
mod testing;
mod verify;

pub use api::{Error, Model, Options, Verdict, Witness};
#[doc(hidden)]
pub use cli::{Allocator, main};
pub use symmetry::Notion;
