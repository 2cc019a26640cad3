//! The evaluator: a typed model compiled to closures, as a [`Machine`](crate::ir::Machine).

mod cache;
mod code;
mod compile;
mod draws;
mod facts;
mod frame;
mod layout;
mod movers;
mod outcomes;
mod product;
mod program;
mod recorder;
mod sampler;
mod specification;
mod stages;
mod stepper;
#[cfg(test)]
mod tests;
mod wide;

pub use layout::{Field, Layout};
pub use program::Program;
pub use sampler::{Rig, Sampler, Walker};
pub use specification::Specification;
pub use stages::{Factor, Ran, Row, Sequence, StageRunner, Stages};
pub use wide::{Condition, Decisions, Read};
