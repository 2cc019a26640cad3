//! Decides whether two transducers, or one and its renamed copies, behave alike.

mod bisimulation;
mod decide;
mod extract;
mod field;
mod kernel;
mod largest;
mod permuted;
mod proportions;
mod relation;
mod sides;
mod study;
mod weights;
mod witness;

pub use bisimulation::Blocks;
pub use decide::{Answer, Method, Proof, Question};
pub use field::Seed;
pub use largest::Fingerprints;
pub use permuted::permutes_states;
pub use sides::{Difference, Notion, Observation, Sides};
pub use study::Study;
pub use witness::{Run, Witness};

mod qualitative {
    use crate::limits::{Limit, Limits};
    pub fn shortest_difference(_: super::Sides, _: usize, _: &Limits) -> Result<Option<super::Difference>, Limit> {
        Err(Limit::Other("the search for `qualitative` is not written yet".to_owned()))
    }
}
