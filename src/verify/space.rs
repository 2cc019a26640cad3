//! The explored part of a quotient.

use super::lift::Lifter;
use super::observer::Marks;
use super::quotient::Quotient;
use crate::ir::{Edge, Explorer, SINK, SMALL_MODEL_BRANCHES, StateId, Step, Transducer};
use crate::limits::{Limits, Stop};

/// A path through the quotient: where it starts, and the marks and the orbit after each step.
pub struct Path {
    pub start: StateId,
    pub hops: Vec<(Marks, StateId)>,
}

pub struct Space<'q> {
    pub quotient: &'q Quotient<'q>,
    explorer: Explorer<'q>,
    /// For each of the transducer's labels.
    marks: Vec<Marks>,
    seen: Marks,
}

impl<'q> Space<'q> {
    pub fn new(quotient: &'q Quotient<'q>, limits: &Limits) -> Space<'q> {
        Space {
            quotient,
            explorer: Explorer::new(quotient.machine(), limits),
            marks: Vec::new(),
            seen: Marks::default(),
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.explorer.limits
    }

    pub fn graph(&self) -> &Transducer {
        self.explorer.transducer()
    }

    pub fn is_complete(&self) -> bool {
        self.explorer.is_complete()
    }

    /// Every run of up to this many steps has been seen.
    pub fn depth(&self) -> usize {
        self.explorer.depth()
    }

    #[inline]
    pub fn marks(&self, edge: Edge) -> Marks {
        self.marks[edge.label as usize]
    }

    /// Whether some step so far has this mark.
    pub fn has_seen(&self, mark: Marks) -> bool {
        self.seen.has(mark)
    }

    /// The states that have their step, nearest the start first.
    pub fn expanded(&self) -> std::ops::Range<StateId> {
        SINK + 1..self.graph().expanded()
    }

    /// The edges of a state, without those into the sink. A state that is not expanded yet has none.
    pub fn edges(&self, state: StateId) -> impl Iterator<Item = Edge> + '_ {
        let edges = if state < self.graph().expanded() { self.graph().edges_of(state) } else { &[] };
        edges.iter().copied().filter(|edge| edge.next != SINK)
    }

    /// Explores one more step.
    pub fn deepen(&mut self) -> Result<(), Stop> {
        let result = self.explorer.explore_to(self.depth().saturating_add(1));
        self.take_stock(result)
    }

    /// Explores whole steps until there are this many states, or no more.
    pub fn grow_to(&mut self, states: usize) -> Result<(), Stop> {
        loop {
            self.deepen()?;
            if self.is_complete() || self.graph().state_count() >= states {
                return Ok(());
            }
        }
    }

    pub fn look_for_errors(&mut self) -> Result<(), Stop> {
        if !self.quotient.observer.program.may_fail {
            return Ok(());
        }
        let result = self.explorer.finish_if_small(SMALL_MODEL_BRANCHES).map(drop);
        self.take_stock(result)
    }

    fn take_stock(&mut self, result: Result<(), Stop>) -> Result<(), Stop> {
        let graph = self.explorer.transducer();
        for label in &graph.labels[self.marks.len()..] {
            let marks = self.quotient.observer.marks(graph.letters.get(label.letter));
            self.marks.push(marks);
            self.seen = self.seen.with(marks);
        }
        match result {
            // The explorer's own account of an error follows the quotient's inputs, which are not a real run's.
            Err(Stop::Error(_)) if !self.quotient.orbits.is_trivial() && !graph.start.is_empty() => {
                Err(Lifter::new(self).error_after(&self.path_to(graph.expanded())))
            }
            other => other,
        }
    }

    /// A shortest path.
    pub fn path_to(&self, target: StateId) -> Path {
        let steps = self.explorer.path_to(target);
        let hops = steps.iter().map(|&(_, _, edge)| (self.marks(edge), edge.next)).collect();
        Path { start: steps.first().map_or(target, |first| first.0), hops }
    }

    /// A shortest path whose last edge passes the test.
    pub fn path_through(&self, test: impl Fn(Edge) -> bool) -> Option<Path> {
        let (state, edge) = self.expanded().find_map(|state| Some((state, self.edges(state).find(|&e| test(e))?)))?;
        let mut path = self.path_to(state);
        path.hops.push((self.marks(edge), edge.next));
        Some(path)
    }
}

/// Each mover of a step with each leaf that some input gives it.
pub fn choices(step: &Step) -> Vec<(u32, usize)> {
    let mut choices = Vec::new();
    let (mut node_seen_by, mut leaf_seen_by) = (vec![u32::MAX; step.nodes.len()], vec![u32::MAX; step.leaf_ends.len()]);
    let mut waiting = Vec::new();
    for (&root, mover) in step.roots.iter().zip(0..) {
        waiting.push(root);
        while let Some(at) = waiting.pop() {
            let seen_by = if at.is_leaf() { &mut leaf_seen_by } else { &mut node_seen_by };
            if std::mem::replace(&mut seen_by[at.index()], mover) == mover {
                continue;
            }
            match at.is_leaf() {
                true => choices.push((mover, at.index())),
                false => waiting.extend([step.nodes[at.index()].high, step.nodes[at.index()].low]),
            }
        }
    }
    choices
}
