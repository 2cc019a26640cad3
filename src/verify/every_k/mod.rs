//! The methods that speak of every value of a constant, as a rule the number of processes.
//!
//! A property of a [`Family`] becomes a [`Problem`], which [`views`] and [`counting`] try to prove. Each proof passes
//! a check against real steps before it is returned.

pub mod assumptions;
pub mod counting;
mod family;
mod problem;
pub mod sampling;
mod self_check;
pub mod views;

pub use family::{Family, Varying};
pub use problem::{Obstacle, Problem, Proof};
pub use self_check::checked_values;
