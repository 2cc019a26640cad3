//! The evaluator: a typed model compiled to closures, as a [`Machine`](crate::ir::Machine).

mod aggregates;
mod code;
mod draws;
mod expressions;
mod facts;
mod frame;
mod layout;
mod movers;
mod places;
mod program;
mod specification;
mod statements;
mod stepper;
#[cfg(test)]
mod tests;
mod wide;

pub use layout::Field;
pub use program::Program;
pub use specification::Specification;
