//! Merges the states of a chain that emit alike for ever. A FIFO's two pointers, for one, matter only through their
//! difference.

use crate::ir::{StateId, Transducer};
use crate::limits::{Limits, Stop};
use crate::number::Rational;
use crate::symmetry::{Blocks, Seed};

/// A chain with no more states than this is quicker solved than lumped.
const FEW_STATES: usize = 1 << 7;

/// The probability of each letter together with each next block.
fn row(chain: &Transducer, blocks: &Blocks, state: StateId) -> Vec<((u32, u32), Rational)> {
    let mut row = std::collections::BTreeMap::<_, Rational>::new();
    for &edge in chain.edges_of(state) {
        let label = chain.label(edge);
        *row.entry((label.letter, blocks.of[edge.next as usize])).or_default() += &label.probability;
    }
    row.into_iter().collect()
}

/// A smaller chain in which each output word is as likely, if there is one. The chain never enters the sink.
pub fn lumped(chain: &Transducer, limits: &Limits) -> Result<Option<Transducer>, Stop> {
    if chain.state_count() <= FEW_STATES {
        return Ok(None);
    }
    let blocks = Blocks::of(chain, Seed::default(), limits)?;
    if blocks.count == chain.states.len() {
        return Ok(None);
    }
    // The blocks come from hashes, and a rate may rest on none.
    let mut rows = vec![None; blocks.count];
    for state in 0..chain.expanded() {
        limits.check()?;
        let own = row(chain, &blocks, state);
        if *rows[blocks.of[state as usize] as usize].get_or_insert_with(|| own.clone()) != own {
            return Ok(None);
        }
    }
    blocks.quotient(chain, limits).map(Some)
}
