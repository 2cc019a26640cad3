//! The explored part of a quotient, with the marks of its edges.

use super::marks::Marks;
use crate::ir::{Edge, Explorer, Input, SINK, SMALL_MODEL_BRANCHES, StateId, Transducer, bits};
use crate::limits::{Limits, Stop};
use crate::quotient::{Lifter, Path, Quotient};

pub struct Space<'q> {
    pub quotient: &'q Quotient<'q>,
    explorer: Explorer<'q>,
    /// For each of the transducer's labels.
    marks: Vec<Marks>,
    seen: Marks,
}

impl<'q> Space<'q> {
    /// The machine's last outputs are the marks.
    pub fn new(quotient: &'q Quotient<'q>, limits: &Limits) -> Space<'q> {
        let explorer = Explorer::new(quotient.machine(), limits);
        Space { quotient, explorer, marks: Vec::new(), seen: Marks::default() }
    }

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

    #[inline]
    pub fn marks(&self, edge: Edge) -> Marks {
        self.marks[edge.label as usize]
    }

    pub fn first_mark(&self) -> u32 {
        (self.graph().alphabet.outputs.len() - Marks::NAMES.len()) as u32
    }

    /// The marks in a letter given as bits.
    pub fn marks_in(&self, letter: &[u64]) -> Marks {
        Marks::among(bits(letter), self.first_mark())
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

    /// As [`Space::deepen`], but gives up beyond this many branches, and says whether it got there.
    pub fn deepen_if_small(&mut self, branches: usize) -> Result<bool, Stop> {
        let result = self.explorer.explore_if_small(self.depth().saturating_add(1), branches);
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
        let result = self.explorer.finish_if_small(SMALL_MODEL_BRANCHES).map(drop);
        self.take_stock(result)
    }

    fn take_stock<T>(&mut self, result: Result<T, Stop>) -> Result<T, Stop> {
        let graph = self.explorer.transducer();
        for label in &graph.labels[self.marks.len()..] {
            let marks = self.marks_in(graph.letters.get(label.letter));
            self.marks.push(marks);
            self.seen = self.seen.with(marks);
        }
        result.map_err(|stop| self.quotient.real_stop(&self.explorer, stop))
    }

    /// A shortest real path whose last edge passes the test.
    pub fn path_through(&self, test: impl Fn(Edge) -> bool) -> Result<Option<Path>, Stop> {
        let found = self.expanded().find_map(|state| Some((state, self.edges(state).find(|&edge| test(edge))?)));
        let Some((state, last)) = found else { return Ok(None) };
        let steps = self.explorer.path_to(state);
        let edges: Vec<Edge> = steps.iter().map(|step| step.2).chain([last]).collect();
        self.lifter().lift(steps.first().map_or(state, |first| first.0), &edges).map(Some)
    }

    /// The fewest steps to a state in which no move is enabled, if there is one so far.
    pub fn steps_to_deadlock(&self) -> Option<usize> {
        let idle = Input { mover: self.graph().alphabet.choice.as_ref()?.idle?, signals: Vec::new() };
        let state = self.expanded().find(|&state| self.graph().step(state).on(&idle)[0].next != SINK)?;
        Some(self.explorer.path_to(state).len())
    }
}
