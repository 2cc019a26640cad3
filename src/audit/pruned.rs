//! What only a list of all states shows: where no run goes on for ever, and where a port is stuck.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Held;
use crate::budget::Budget;
use crate::ir::{
    Alphabet, Digraph, Draft, Explorer, Halt, Input, Machine, Ref, SINK, State, StateId, StepCost, Stepper, Transducer,
};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::Marked;

/// States of a [`Held`] arbiter.
pub type DeadEnds = Arc<FxHashSet<State>>;
/// For each state of a [`Held`] arbiter in which ports are stuck, the outputs that would say that they are idle.
pub type Hopeless = FxHashMap<State, Vec<u32>>;

/// A machine that takes no step which may lead to a dead end.
pub struct Pruned<M> {
    pub machine: M,
    dead_ends: DeadEnds,
    pub hopeless: Hopeless,
}

impl<M> Pruned<M> {
    pub fn new(machine: M, dead_ends: DeadEnds) -> Pruned<M> {
        Pruned { machine, dead_ends, hopeless: Hopeless::default() }
    }

    /// Whether it is the machine itself.
    pub fn is_whole(&self) -> bool {
        self.dead_ends.is_empty() && self.hopeless.is_empty()
    }
}

impl<M: Machine> Machine for Pruned<M> {
    fn alphabet(&self) -> &Alphabet {
        self.machine.alphabet()
    }

    fn state_words(&self) -> usize {
        self.machine.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(PrunedStepper {
            pruned: self,
            stepper: self.machine.stepper(),
            own: Draft::new(self, &Limits::default()),
        })
    }

    fn step_cost(&self) -> StepCost {
        self.machine.step_cost()
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.machine.describe(state)
    }
}

struct PrunedStepper<'p, M> {
    pruned: &'p Pruned<M>,
    stepper: Box<dyn Stepper + 'p>,
    own: Draft,
}

impl<M: Machine> Stepper for PrunedStepper<'_, M> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.stepper.start(draft)
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        self.own.on_behalf_of(draft, |own| self.stepper.step(state, input, own))?;
        let (own, mut leaves, mut nodes) = (&self.own, Vec::new(), Vec::new());
        for leaf in 0..own.leaf_count() {
            let branches = own.leaf(leaf).map(|branch| own.branch(branch));
            let is_safe = branches.clone().all(|(_, next, _)| !self.pruned.dead_ends.contains(next));
            for (letter, next, probability) in branches.filter(|_| is_safe) {
                let mut letter = letter.to_vec();
                let excused = self.pruned.hopeless.get(next).into_iter().flatten();
                excused.for_each(|&output| letter[output as usize / 64] &= !(1 << (output % 64)));
                draft.add_branch(&letter, next, probability.clone())?;
            }
            leaves.push(draft.end_leaf());
        }
        let copy = |nodes: &[Ref], at: Ref| if at.is_leaf() { leaves[at.index()] } else { nodes[at.index()] };
        for node in &own.nodes {
            nodes.push(draft.node(node.signal, copy(&nodes, node.low), copy(&nodes, node.high)));
        }
        own.roots.iter().for_each(|&root| draft.add_root(copy(&nodes, root)));
        Ok(())
    }
}

/// All the states and steps of a [`Held`] arbiter.
pub struct Survey(Transducer);

impl Survey {
    pub fn new(held: &Held, max_branches: usize, budget: &mut Budget) -> Result<Survey, Stop> {
        let mut explorer = Explorer::resume(held.machine(), None, &budget.limits);
        while !explorer.is_complete() {
            explorer.deepen(max_branches, budget)?;
        }
        Ok(Survey(explorer.explored.transducer))
    }

    fn predecessors(&self) -> Digraph {
        let graph = &self.0;
        let successors = (0..graph.expanded()).map(|state| graph.edges_of(state).iter().map(|edge| edge.next));
        successors.collect::<Digraph>().reversed(graph.states.len())
    }

    /// The states from which the adversary cannot keep to the assumptions for ever, and whether a run can start in one.
    /// With `has_false_starts`, a start that has no step at all is none.
    pub fn dead_ends(&self, has_false_starts: bool, limits: &Limits) -> Result<(DeadEnds, bool), Limit> {
        let (graph, predecessors) = (&self.0, self.predecessors());
        let mut is_dead = Vec::from_iter((0..graph.expanded()).map(|state| state == SINK));
        let mut pending = vec![SINK];
        while let Some(dead) = pending.pop() {
            limits.check()?;
            let mut before = predecessors.successors(dead).to_vec();
            before.dedup();
            for state in before {
                let has_way_on = || graph.step(state).leaves().any(|it| it.iter().all(|it| !is_dead[it.next as usize]));
                if !is_dead[state as usize] && !has_way_on() {
                    is_dead[state as usize] = true;
                    pending.push(state);
                }
            }
        }
        let is_false = |state: StateId| has_false_starts && graph.edges_of(state).iter().all(|edge| edge.next == SINK);
        let starts = || graph.start.iter().map(|start| start.0).filter(|&state| !is_false(state));
        let starts_dead = starts().next().is_none() || starts().any(|state| is_dead[state as usize]);
        let is_entered = |state: StateId| !predecessors.successors(state).is_empty();
        let dead = (SINK + 1..graph.expanded()).filter(|&state| is_dead[state as usize] && is_entered(state));
        Ok((Arc::new(dead.map(|state| graph.states.get(state).into()).collect()), starts_dead))
    }

    pub fn hopeless(&self, held: &Held, limits: &Limits) -> Result<Hopeless, Limit> {
        let (graph, predecessors, mut hopeless) = (&self.0, self.predecessors(), Hopeless::default());
        for (served, idles) in held.marks.served.iter().zip(&held.marks.idles) {
            limits.check()?;
            let letters = |state| graph.edges_of(state).iter().map(|&edge| graph.letters.get(graph.label(edge).letter));
            let mut pending: Vec<StateId> =
                (SINK + 1..graph.expanded()).filter(|&state| letters(state).any(|it| served.is_in(it))).collect();
            let mut has_hope = vec![false; graph.states.len()];
            while let Some(state) = pending.pop() {
                if !std::mem::replace(&mut has_hope[state as usize], true) {
                    pending.extend(predecessors.successors(state));
                }
            }
            for state in (SINK + 1..graph.expanded()).filter(|&state| !has_hope[state as usize]) {
                hopeless.entry(graph.states.get(state).into()).or_default().extend(idles.output());
            }
        }
        Ok(hopeless)
    }
}
