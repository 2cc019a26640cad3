//! The questions about one port, asked of an explored machine whose ports hold their requests.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::holding::Signals;
use super::{Bound, Outcomes, Run, Shown};
use crate::ir::{Digraph, Edge, EndComponents, SINK, StateId, Transducer};
use crate::limits::{Limit, Limits};

/// An edge, with the state and the leaf that it belongs to.
#[derive(Clone, Copy)]
struct Transition {
    from: StateId,
    leaf: usize,
    edge: Edge,
}

pub struct WaitGraph<'a> {
    pub graph: &'a Transducer,
    pub signals: &'a Signals,
    pub limits: &'a Limits,
}

impl WaitGraph<'_> {
    fn states(&self) -> std::ops::Range<StateId> {
        0..self.graph.expanded()
    }

    fn letter(&self, edge: Edge) -> &[u64] {
        self.graph.letters.get(self.graph.label(edge).letter)
    }

    fn waits(&self, port: usize, edge: Edge) -> bool {
        self.signals.waits(self.letter(edge), port)
    }

    fn served(&self, edge: Edge) -> usize {
        self.signals.count_served(self.letter(edge))
    }

    fn transitions(&self, from: StateId) -> impl Iterator<Item = Transition> + '_ {
        let leaves = self.graph.step(from).leaves().enumerate();
        let all = leaves.flat_map(move |(leaf, edges)| edges.iter().map(move |&edge| Transition { from, leaf, edge }));
        all.filter(|step| step.edge.next != SINK)
    }

    /// States are numbered breadth first, so the first of these that has some property is the nearest.
    fn all_transitions(&self) -> impl Iterator<Item = Transition> + '_ {
        self.states().flat_map(|state| self.transitions(state))
    }

    /// A shortest path of allowed transitions, from one of `sources` to a state that is a goal. There must be one.
    fn path(
        &self,
        sources: impl IntoIterator<Item = StateId>,
        is_allowed: impl Fn(Transition) -> bool,
        is_goal: impl Fn(StateId) -> bool,
    ) -> Result<Vec<Transition>, Limit> {
        let mut queue: VecDeque<StateId> = sources.into_iter().collect();
        let mut entered_by: FxHashMap<StateId, Option<Transition>> = queue.iter().map(|&state| (state, None)).collect();
        loop {
            self.limits.check()?;
            let state = queue.pop_front().expect("a goal can be reached");
            if is_goal(state) {
                let backwards = std::iter::successors(entered_by[&state], |step| entered_by[&step.from]);
                let mut path: Vec<Transition> = backwards.collect();
                path.reverse();
                return Ok(path);
            }
            for step in self.transitions(state).filter(|&step| is_allowed(step)) {
                if let Entry::Vacant(entry) = entered_by.entry(step.edge.next) {
                    entry.insert(Some(step));
                    queue.push_back(step.edge.next);
                }
            }
        }
    }

    /// The run that takes a shortest way from reset to `steps`, and then those. There is at least one.
    fn run(&self, steps: Vec<Transition>, is_loop: bool) -> Result<Run, Limit> {
        let starts = self.graph.start.iter().map(|&(state, _)| state);
        let mut path = self.path(starts, |_| true, |state| state == steps[0].from)?;
        let loop_start = is_loop.then_some(path.len());
        path.extend(steps);
        let own_state = |state| self.signals.own_state(self.graph.states.get(state)).into();
        let outcome = |step: &Transition| (self.signals.own_outputs(self.letter(step.edge)), own_state(step.edge.next));
        let outcomes = Outcomes { start: own_state(path[0].from), steps: path.iter().map(outcome).collect() };
        let inputs = path.iter().map(|step| self.graph.step(step.from).input_for(step.leaf)).collect();
        Ok(Run { inputs, loop_start, outcomes: Some(outcomes), may_detour: false })
    }

    /// A run whose loop begins with `first`, and comes back by allowed transitions.
    fn lasso(&self, first: Transition, is_allowed: impl Fn(Transition) -> bool) -> Result<Run, Limit> {
        let back = self.path([first.edge.next], is_allowed, |state| state == first.from)?;
        self.run([first].into_iter().chain(back).collect(), true)
    }

    pub fn wait(&self, port: usize) -> Result<Shown<Bound>, Limit> {
        self.heaviest_wait(port, |_| 1)
    }

    pub fn overtakes(&self, port: usize) -> Result<Shown<Bound>, Limit> {
        self.heaviest_wait(port, |edge| self.served(edge) as u64)
    }

    /// The greatest total weight of a path throughout which the port waits: a longest path among the strongly
    /// connected components, unless one of them has weight inside.
    fn heaviest_wait(&self, port: usize, weight: impl Fn(Edge) -> u64) -> Result<Shown<Bound>, Limit> {
        let is_waiting = |step: Transition| self.waits(port, step.edge);
        let waiting = |state| self.transitions(state).filter(|&step| is_waiting(step));
        let successors: Digraph = self.states().map(|state| waiting(state).map(|step| step.edge.next)).collect();
        let component = successors.components(self.limits)?;
        let source = |step: Transition| component[step.from as usize] as usize;
        let target = |step: Transition| component[step.edge.next as usize] as usize;
        let is_inner = |step: Transition| is_waiting(step) && source(step) == target(step);
        if let Some(first) = self.all_transitions().find(|&step| is_inner(step) && weight(step.edge) > 0) {
            return Ok(Shown { value: Bound::Unbounded, run: Some(self.lasso(first, is_inner)?) });
        }

        let members = Digraph::members(&component);
        let mut ahead = vec![0; members.nodes().len()];
        for own in members.nodes() {
            self.limits.check()?;
            let steps = members.successors(own).iter().flat_map(|&state| waiting(state));
            ahead[own as usize] = steps.map(|step| weight(step.edge) + ahead[target(step)]).max().unwrap_or(0);
        }
        let most = ahead.iter().copied().max().unwrap_or(0);
        let loses_nothing =
            |step: Transition| is_waiting(step) && weight(step.edge) + ahead[target(step)] == ahead[source(step)];
        let ahead_of = |state: StateId| ahead[component[state as usize] as usize];
        let first = self.states().find(|&state| ahead_of(state) == most);
        let steps = self.path(first, loses_nothing, |state| ahead_of(state) == 0)?;
        Ok(Shown { value: Bound::Finite(most), run: (most > 0).then(|| self.run(steps, false)).transpose()? })
    }

    /// Whether there is an end component in which the port is sure to wait, and another can be served.
    pub fn starves(&self, port: usize) -> Result<Shown<bool>, Limit> {
        let mut actions = Vec::new();
        for state in self.states() {
            self.limits.check()?;
            let leaves = self.graph.step(state).leaves().enumerate();
            let sure = leaves.filter(|(_, edges)| edges.iter().all(|&edge| self.waits(port, edge)));
            actions.extend(sure.map(|(leaf, _)| (state, leaf)));
        }
        let targets =
            |&(state, leaf): &(StateId, usize)| self.graph.step(state).leaf(leaf).iter().map(|edge| edge.next);
        let owners = actions.iter().map(|&(state, _)| state).collect();
        let components =
            EndComponents::new(self.states().len(), owners, actions.iter().map(targets).collect(), self.limits)?;
        let stays = |step: Transition| {
            actions.binary_search(&(step.from, step.leaf)).is_ok_and(|action| components.stays(action as u32))
        };
        let first = self.all_transitions().find(|&step| self.served(step.edge) > 0 && stays(step));
        Ok(Shown { value: first.is_some(), run: first.map(|first| self.lasso(first, stays)).transpose()? })
    }

    /// The first step that leaves the port waiting where no `allowed` transitions get it served.
    fn first_hopeless<Steps: Iterator<Item = Transition>>(
        &self,
        port: usize,
        allowed: impl Fn(StateId) -> Steps,
    ) -> Result<Option<Transition>, Limit> {
        let successors: Digraph = self.states().map(|state| allowed(state).map(|step| step.edge.next)).collect();
        let predecessors = successors.reversed(self.states().len());
        let serves = |&state: &StateId| allowed(state).any(|step| self.signals.is_served(self.letter(step.edge), port));
        let mut pending: Vec<StateId> = self.states().filter(serves).collect();
        let mut hopeful = FixedBitSet::with_capacity(self.states().len());
        while let Some(state) = pending.pop() {
            if !hopeful.put(state as usize) {
                self.limits.check()?;
                pending.extend(predecessors.successors(state).iter().filter(|&&from| !hopeful[from as usize]));
            }
        }
        Ok(self.all_transitions().find(|step| self.waits(port, step.edge) && !hopeful[step.edge.next as usize]))
    }

    pub fn stuck(&self, port: usize) -> Result<Shown<bool>, Limit> {
        let last = self.first_hopeless(port, |state| self.transitions(state))?;
        Ok(Shown { value: last.is_some(), run: last.map(|last| self.run(vec![last], false)).transpose()? })
    }

    /// Whether, wherever the port waits, it can still be served if every port asks from then on.
    pub fn can_be_served_in_a_crowd(&self, port: usize) -> Result<bool, Limit> {
        let crowded = |state| {
            let step = self.graph.step(state);
            let (mut leaves, mut seen) = (FixedBitSet::with_capacity(step.leaf_ends.len()), FixedBitSet::new());
            let mut pending = step.roots.to_vec();
            seen.grow(step.nodes.len());
            while let Some(at) = pending.pop() {
                if at.is_leaf() {
                    leaves.insert(at.index());
                } else if !seen.put(at.index()) {
                    let node = step.nodes[at.index()];
                    pending.push(node.high);
                    pending.extend(self.signals.port_of(node.signal).is_none().then_some(node.low));
                }
            }
            self.transitions(state).filter(move |step| leaves[step.leaf])
        };
        Ok(self.first_hopeless(port, crowded)?.is_none())
    }

    pub fn most_at_once(&self) -> Result<Shown<usize>, Limit> {
        let most = self.all_transitions().map(|step| self.served(step.edge)).max().unwrap_or(0);
        let last = self.all_transitions().find(|step| most > 1 && self.served(step.edge) == most);
        Ok(Shown { value: most, run: last.map(|last| self.run(vec![last], false)).transpose()? })
    }
}
