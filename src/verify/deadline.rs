//! `P leadsto Q within N`: the longest that a wait can last.

use rustc_hash::FxHashSet;

use super::marks::Marks;
use super::space::Space;
use crate::ir::{Digraph, Edge, StateId};
use crate::limits::{Limit, Stop};
use crate::quotient::Path;

const FOR_EVER: u64 = u64::MAX;

/// Under a bound above this, a wait that comes round to the same state is shown only that far.
const LONGEST_UNROLLED: u64 = 1000;

/// The least N for which `leadsto ... within N` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeastBound {
    Steps(u64),
    Unbounded,
}

pub struct Waits<'s, 'q> {
    space: &'s Space<'q>,
    /// For each state, the most steps in a row that can miss both the goal and the sink.
    longest: Vec<u64>,
}

impl<'s, 'q> Waits<'s, 'q> {
    pub fn new(space: &'s Space<'q>) -> Result<Waits<'s, 'q>, Limit> {
        let missing = |state| space.edges(state).filter(|&edge| !space.marks(edge).has(Marks::GOAL));
        let states = 0..space.graph().states.len() as StateId;
        let graph: Digraph = states.map(|state| missing(state).map(|edge| edge.next)).collect();
        let component = graph.components(space.limits())?;
        let (members, mut longest) = (Digraph::members(&component), vec![0u64; component.len()]);
        for &state in members.nodes().flat_map(|each| members.successors(each)) {
            let via = |&next: &u32| match component[next as usize] == component[state as usize] {
                true => FOR_EVER,
                false => longest[next as usize].saturating_add(1),
            };
            longest[state as usize] = graph.successors(state).iter().map(via).max().unwrap_or(0);
        }
        Ok(Waits { space, longest })
    }

    /// For how many steps the goal can stay away, from a premise on this edge on.
    fn length(&self, edge: Edge) -> u64 {
        if self.space.marks(edge).starts_wait() { self.longest[edge.next as usize].saturating_add(1) } else { 0 }
    }

    pub fn least_bound(&self) -> LeastBound {
        let edges = self.space.expanded().flat_map(|state| self.space.edges(state));
        match edges.map(|edge| self.length(edge)).max().unwrap_or(0) {
            FOR_EVER => LeastBound::Unbounded,
            steps => LeastBound::Steps(steps),
        }
    }

    /// A shortest run in which the goal misses the premise's step and the `bound` steps after it.
    pub fn overrun(&self, bound: u64) -> Result<Option<Path>, Stop> {
        let outlasts = |edge| self.length(edge) > bound || self.length(edge) == FOR_EVER;
        let Some(mut path) = self.space.path_through(outlasts)? else { return Ok(None) };
        let (mut lifter, mut seen) = (self.space.lifter(), FxHashSet::default());
        for left in (0..bound).rev() {
            if bound > LONGEST_UNROLLED && !seen.insert(path.end().clone()) {
                break;
            }
            let goes_on = |letter: &[u64], next: StateId| {
                !self.space.marks_in(letter).has(Marks::GOAL) && self.longest[next as usize] >= left
            };
            lifter.extend(&mut path, goes_on)?;
        }
        Ok(Some(path))
    }
}
