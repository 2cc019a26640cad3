//! The explored part of a quotient, and real paths through it.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::ir::{Edge, Explorer, Path, SINK, SMALL_MODEL_BRANCHES, StateId, Transducer};
use crate::limits::{Limit, Limits, Stop};
use crate::quotient::{Lifter, Quotient};

/// An edge, with the state that it leaves.
pub type Step = (StateId, Edge);

pub struct Space<'q> {
    pub quotient: &'q Quotient<'q>,
    /// Of the quotient's machine.
    pub explorer: Explorer<'q>,
}

/// Looks for the nearest step whose letter passes a test, and reads each part of a growing space once.
pub struct Scan<Test> {
    test: Test,
    passes: Vec<bool>,
    any_passes: bool,
    next_state: StateId,
}

impl<Test: Fn(&[u64]) -> bool> Scan<Test> {
    pub fn first(&mut self, space: &Space) -> Option<Step> {
        let graph = space.graph();
        for label in &graph.labels[self.passes.len()..] {
            self.passes.push((self.test)(graph.letters.get(label.letter)));
            self.any_passes |= self.passes[self.passes.len() - 1];
        }
        let mut steps = (self.next_state..graph.expanded()).flat_map(|state| space.steps_of(state));
        let first = self.any_passes.then(|| steps.find(|(_, edge)| self.passes[edge.label as usize])).flatten();
        self.next_state = first.map_or(graph.expanded(), |(state, _)| state);
        first
    }
}

impl<'q> Space<'q> {
    pub fn limits(&self) -> &Limits {
        &self.explorer.limits
    }

    pub fn graph(&self) -> &Transducer {
        self.explorer.transducer()
    }

    pub fn lifter(&self) -> Lifter<'_> {
        Lifter::new(self.quotient, self.graph(), self.limits())
    }

    pub fn is_complete(&self) -> bool {
        self.explorer.is_complete()
    }

    /// Every run of up to this many steps has been seen.
    pub fn depth(&self) -> usize {
        self.explorer.depth()
    }

    /// A value for each label, from its letter.
    pub fn of_labels<T>(&self, value: impl Fn(&[u64]) -> T) -> Vec<T> {
        let graph = self.graph();
        graph.labels.iter().map(|label| value(graph.letters.get(label.letter))).collect()
    }

    pub fn scan<Test>(&self, test: Test) -> Scan<Test> {
        Scan { test, passes: Vec::new(), any_passes: false, next_state: SINK + 1 }
    }

    /// All that have been found, and the sink.
    pub fn states(&self) -> std::ops::Range<StateId> {
        0..self.graph().states.len() as StateId
    }

    /// The states that have their step, nearest the start first.
    pub fn expanded(&self) -> std::ops::Range<StateId> {
        SINK + 1..self.graph().expanded()
    }

    /// The edges of a state, without those into the sink. A state that is not expanded yet has none.
    pub fn edges(&self, state: StateId) -> impl Iterator<Item = Edge> + Clone + '_ {
        let edges = if state < self.graph().expanded() { self.graph().edges_of(state) } else { &[] };
        edges.iter().copied().filter(|edge| edge.next != SINK)
    }

    pub fn steps_of(&self, state: StateId) -> impl Iterator<Item = Step> + '_ {
        self.edges(state).map(move |edge| (state, edge))
    }

    /// Nearest the start first.
    pub fn steps(&self) -> impl Iterator<Item = Step> + '_ {
        self.expanded().flat_map(|state| self.steps_of(state))
    }

    /// Explores one more step.
    pub fn deepen(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.explorer.deepen(usize::MAX, budget).map_err(|stop| self.quotient.real_stop(&self.explorer, stop))
    }

    /// Explores whole steps until there are this many states, or no more.
    pub fn grow_to(&mut self, states: usize, budget: &mut Budget) -> Result<(), Stop> {
        while !self.is_complete() && (self.depth() == 0 || self.graph().state_count() < states) {
            self.deepen(budget)?;
        }
        Ok(())
    }

    /// Says whether it did.
    pub fn finish_if_small(&mut self, branches: usize) -> Result<bool, Stop> {
        self.explorer.finish_if_small(branches).map_err(|stop| self.quotient.real_stop(&self.explorer, stop))
    }

    pub fn look_for_errors(&mut self) -> Result<bool, Stop> {
        self.finish_if_small(SMALL_MODEL_BRANCHES)
    }

    /// A shortest real path into an orbit.
    pub fn path_to(&self, state: StateId) -> Result<Path, Stop> {
        self.lifter().path_to(&self.explorer, state)
    }

    /// A shortest real path that ends with this step.
    pub fn path_through(&self, (state, last): Step) -> Result<Path, Stop> {
        let mut path = self.path_to(state)?;
        self.lifter().follow(&mut path, last)?;
        Ok(path)
    }

    /// The fewest edges, each one of `edges` of its state, that lead from a state up to and over one that `is_last`.
    pub fn way<Edges: Iterator<Item = Edge>>(
        &self,
        from: StateId,
        edges: impl Fn(StateId) -> Edges,
        is_last: impl Fn(Edge) -> bool,
    ) -> Result<Option<Vec<Edge>>, Limit> {
        let (mut queue, mut entered_by) = (VecDeque::from([from]), FxHashMap::from_iter([(from, None::<Step>)]));
        while let Some(state) = queue.pop_front() {
            self.limits().check()?;
            for edge in edges(state) {
                if is_last(edge) {
                    let backwards = std::iter::successors(Some((state, edge)), |(state, _)| entered_by[state]);
                    let mut way: Vec<Edge> = backwards.map(|(_, edge)| edge).collect();
                    way.reverse();
                    return Ok(Some(way));
                } else if let Entry::Vacant(entry) = entered_by.entry(edge.next) {
                    entry.insert(Some((state, edge)));
                    queue.push_back(edge.next);
                }
            }
        }
        Ok(None)
    }

    /// Adds a cycle of the quotient to a path that ends where it begins, as often as it takes to close a real loop.
    pub fn close_loop(&self, path: &mut Path, cycle: &[Edge]) -> Result<(), Stop> {
        let (mut lifter, mut passed) = (self.lifter(), FxHashMap::default());
        while path.repeats_from.is_none() {
            passed.insert(path.end().clone(), path.steps.len());
            cycle.iter().try_for_each(|&edge| lifter.follow(path, edge))?;
            path.repeats_from = passed.get(path.end()).copied();
        }
        path.may_detour = !self.is_complete();
        Ok(())
    }
}
