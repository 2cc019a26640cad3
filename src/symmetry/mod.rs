//! Decides whether two transducers, or one and its renamed copies, behave alike.

mod sides;

pub use sides::{Difference, Notion, Observation, Sides};
