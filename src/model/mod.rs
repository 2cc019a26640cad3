//! A model with its names, types and constants resolved.

pub mod arithmetic;
mod tree;
mod visit;

pub use tree::*;
