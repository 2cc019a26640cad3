//! A symmetry checker for arbiters and protocols.

mod cli;
mod diagnostic;
mod formats;
mod group;
mod ir;
mod laws;
mod limits;
mod lower;
mod lsp;
mod model;
mod number;
mod recheck;
mod registers;
mod symmetry;
mod syntax;
#[cfg(test)]
mod testing;
mod verify;

#[doc(hidden)]
pub use cli::main;
