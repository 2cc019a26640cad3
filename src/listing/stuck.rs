//! The states from which no run gets to a goal.

use fixedbitset::FixedBitSet;

use super::space::{Space, Step};
use crate::ir::{Digraph, Edge, SINK, StateId};
use crate::limits::Limit;
use crate::marked::Mark;

impl Space<'_> {
    /// The edges of a state on the inputs in which these signals are true.
    fn edges_given(&self, state: StateId, high: &FixedBitSet) -> impl Iterator<Item = Edge> + use<'_> {
        let step = self.graph().step(state);
        let (mut leaves, mut seen) = (Vec::new(), FixedBitSet::with_capacity(step.nodes.len()));
        let mut pending = step.roots.to_vec();
        while let Some(at) = pending.pop() {
            if at.is_leaf() {
                leaves.push(at.index());
            } else if !seen.put(at.index()) {
                let node = step.nodes[at.index()];
                pending.push(node.high);
                pending.extend((!high.contains(node.signal as usize)).then_some(node.low));
            }
        }
        leaves.sort_unstable();
        leaves.dedup();
        leaves.into_iter().flat_map(move |leaf| step.leaf(leaf)).copied().filter(|edge| edge.next != SINK)
    }

    /// The nearest step marked `after` from whose end no step marked `goal` can be reached, with the inputs `high`
    /// true all the way. The space must be complete.
    pub fn stuck(&self, after: Mark, goal: Mark, high: &[u32]) -> Result<Option<Step>, Limit> {
        let (high, is_goal) = (high.iter().map(|&it| it as usize).collect(), self.of_labels(|it| goal.is_in(it)));
        let mut pending = Vec::new();
        let successors = self.states().map(|state| {
            let edges: Vec<Edge> = self.edges_given(state, &high).collect();
            pending.extend(edges.iter().any(|edge| is_goal[edge.label as usize]).then_some(state));
            edges.into_iter().map(|edge| edge.next)
        });
        let predecessors = successors.collect::<Digraph>().reversed(self.states().len());
        let mut can_reach = FixedBitSet::with_capacity(self.states().len());
        while let Some(state) = pending.pop() {
            if !can_reach.put(state as usize) {
                self.limits().check()?;
                pending.extend(predecessors.successors(state).iter().filter(|&&from| !can_reach[from as usize]));
            }
        }
        let is_after = self.of_labels(|letter| after.is_in(letter));
        Ok(self.steps().find(|(_, edge)| is_after[edge.label as usize] && !can_reach[edge.next as usize]))
    }
}
