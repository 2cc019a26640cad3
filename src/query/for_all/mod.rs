//! Questions about every value of a constant.

mod attempt;
mod exact;
mod property;
pub mod symmetry;
#[cfg(test)]
mod tests;

pub use property::{Values, check_property};

pub use crate::verify::every_k::{Family, Varying};
