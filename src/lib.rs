//! A symmetry checker for arbiters and protocols.

mod diagnostic;
mod limits;
mod model;
mod number;
