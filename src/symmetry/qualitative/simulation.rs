//! The simulation preorder: a vertex lies below another that can answer each of its arcs, for ever.

use fixedbitset::FixedBitSet;

use crate::limits::{Limit, Limits};
use crate::symmetry::automaton::{Automaton, Guard, Vertex};

/// Two bit matrices of this side take 64 MiB.
pub const MAX_VERTICES: usize = 1 << 14;

pub struct Simulation {
    pub above: Vec<FixedBitSet>,
    pub below: Vec<FixedBitSet>,
}

fn answers(automaton: &mut Automaton, above: &[FixedBitSet], low: Vertex, high: Vertex) -> Result<bool, Limit> {
    for arc in automaton.arcs.leaving(low) {
        let mut unanswered = arc.guard;
        for answer in automaton.arcs.with_action(high, arc.action) {
            if above[arc.next as usize].contains(answer.next as usize) {
                unanswered = automaton.guards.minus(unanswered, answer.guard)?;
            }
        }
        if unanswered != Guard::FALSE {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Simulation {
    pub fn new(automaton: &mut Automaton, limits: &Limits) -> Result<Simulation, Limit> {
        let (count, predecessors) = (automaton.arcs.vertex_count(), automaton.arcs.predecessors());
        let mut dirty: FixedBitSet = (0..count).collect();
        let mut above = vec![dirty.clone(); count];
        while !dirty.is_clear() {
            for low in (0..count).rev() {
                if !dirty.contains(low) {
                    continue;
                }
                limits.check()?;
                dirty.remove(low);
                let before = above[low].clone();
                for high in before.ones() {
                    if !answers(automaton, &above, low as Vertex, high as Vertex)? {
                        above[low].remove(high);
                    }
                }
                if above[low] != before {
                    dirty.extend(predecessors[low].iter().map(|&vertex| vertex as usize));
                }
            }
        }
        let mut below = vec![FixedBitSet::with_capacity(count); count];
        for (low, highs) in above.iter().enumerate() {
            highs.ones().for_each(|high| below[high].insert(low));
        }
        Ok(Simulation { above, below })
    }
}
