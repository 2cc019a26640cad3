//! Questions about every value of a constant.

mod property;
pub mod symmetry;
#[cfg(test)]
mod tests;

pub use property::{Extent, check_property};

pub use crate::verify::every_k::{Family, Varying};
