//! From text to a syntax tree, and back through the formatter.

mod builder;
mod explain;
mod foreign;
mod format;
mod habits;
pub mod lexer;
mod parser;
mod recovery;
mod tree;
pub mod words;

lalrpop_util::lalrpop_mod!(grammar, "/ptx.rs");

pub use format::format;
pub use parser::{is_automaton, parse, too_deep, what_fits};
pub use tree::*;

/// The longest text that is parsed, in bytes.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// The deepest nesting of expressions, and of blocks. Each operator of a chain and each `else if` is a level.
pub const MAX_DEPTH: usize = 4000;
/// The longest name or number.
pub const MAX_WORD_BYTES: usize = 1000;
/// The most errors that one run reports.
pub const MAX_ERRORS: usize = 50;
