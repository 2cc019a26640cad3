//! Small tools that several engines share: elimination, the simplex method and decision diagrams.

mod diagram;
mod elimination;
mod linear;
mod simplex;

pub use diagram::{BOTTOM, Diagram, Diagrams, Level};
pub use elimination::{Field, Rationals, Subspace};
pub use linear::{Linear, Symbol};
pub use simplex::Polyhedron;
