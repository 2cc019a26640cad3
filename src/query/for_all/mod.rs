//! Questions about every value of a constant.

mod exact;
mod property;
mod setback;
pub mod symmetry;
#[cfg(test)]
mod tests;

pub use property::{Values, check_property};

pub use crate::verify::every_k::{Family, Varying};
