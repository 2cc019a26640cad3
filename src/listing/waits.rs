//! The longest wait: a heaviest path among the strongly connected components, unless one of them has weight inside.

use rustc_hash::FxHashSet;

use super::space::{Space, Step};
use crate::ir::{Digraph, Edge, Path, StateId};
use crate::limits::{Limit, Stop};
use crate::marked::{Bound, LONGEST_UNROLLED, Mark, Wait, count};
use crate::quotient::unconfirmed;

const FOR_EVER: u64 = u64::MAX;

/// What a label means for the wait.
#[derive(Clone, Copy)]
struct Meaning {
    begins: bool,
    lasts: bool,
    weight: u64,
}

pub struct Lengths<'s, 'q> {
    space: &'s Space<'q>,
    labels: Vec<Meaning>,
    /// For each state, its component among the steps in which the wait lasts.
    component: Vec<u32>,
    /// For each component, the most weight that a wait can gather from there on.
    ahead: Vec<u64>,
}

impl<'s, 'q> Lengths<'s, 'q> {
    pub fn new(space: &'s Space<'q>, wait: Wait, weight: &[Mark]) -> Result<Lengths<'s, 'q>, Limit> {
        let labels = space.of_labels(|letter| Meaning {
            begins: wait.continues(false, letter),
            lasts: wait.continues(true, letter),
            weight: count(weight, letter),
        });
        let mut lengths = Lengths { space, labels, component: Vec::new(), ahead: Vec::new() };
        let graph: Digraph = space.states().map(|state| lengths.lasting(state).map(|edge| edge.next)).collect();
        lengths.component = graph.components(space.limits())?;
        let members = Digraph::members(&lengths.component);
        for own in members.nodes() {
            let via = |edge: Edge| match lengths.component[edge.next as usize] == own {
                true if lengths.weight(edge) > 0 => FOR_EVER,
                true => 0,
                false => lengths.via(edge),
            };
            let edges = members.successors(own).iter().flat_map(|&state| lengths.lasting(state));
            let most = edges.map(via).max().unwrap_or(0);
            lengths.ahead.push(most);
        }
        Ok(lengths)
    }

    fn lasting(&self, state: StateId) -> impl Iterator<Item = Edge> + '_ {
        self.space.edges(state).filter(|edge| self.labels[edge.label as usize].lasts)
    }

    fn weight(&self, edge: Edge) -> u64 {
        self.labels[edge.label as usize].weight
    }

    /// The most weight from this edge on.
    fn via(&self, edge: Edge) -> u64 {
        self.ahead[self.component[edge.next as usize] as usize].saturating_add(self.weight(edge))
    }

    fn beginnings(&self) -> impl Iterator<Item = Step> + '_ {
        self.space.steps().filter(|(_, edge)| self.labels[edge.label as usize].begins)
    }

    pub fn longest(&self) -> Bound {
        match self.beginnings().map(|(_, edge)| self.via(edge)).max().unwrap_or(0) {
            FOR_EVER => Bound::Unbounded,
            weight => Bound::Finite(weight),
        }
    }

    fn way(
        &self,
        from: StateId,
        is_allowed: impl Fn(Edge) -> bool,
        is_last: impl Fn(Edge) -> bool,
    ) -> Result<Vec<Edge>, Stop> {
        let allowed = |state| self.lasting(state).filter(|&edge| is_allowed(edge));
        self.space.way(from, allowed, is_last)?.ok_or_else(unconfirmed)
    }

    /// A run that ends with a wait of this weight, or more. There must be one.
    fn gathering(&self, mut due: u64, may_stop_at_loop: bool) -> Result<Path, Stop> {
        let first = self.beginnings().find(|&(_, edge)| self.via(edge) >= due).ok_or_else(unconfirmed)?;
        let (mut path, mut last) = (self.space.path_through(first)?, first.1);
        let (mut lifter, mut seen) = (self.space.lifter(), FxHashSet::default());
        loop {
            due = due.saturating_sub(self.weight(last));
            if due == 0 || may_stop_at_loop && !seen.insert(path.end().clone()) {
                return Ok(path);
            }
            for edge in self.way(last.next, |edge| self.via(edge) >= due, |edge| self.weight(edge) > 0)? {
                lifter.follow(&mut path, edge)?;
                last = edge;
            }
        }
    }

    pub fn run_beyond(&self, most: u64) -> Result<Path, Stop> {
        self.gathering(most.saturating_add(1), most > LONGEST_UNROLLED)
    }

    /// A run whose wait goes on throughout a loop that has weight.
    fn endless(&self) -> Result<Path, Stop> {
        let is_inner = |(state, edge): Step| self.component[state as usize] == self.component[edge.next as usize];
        let is_heavy = |step: Step| is_inner(step) && self.weight(step.1) > 0;
        let heavy_edge = |state| self.lasting(state).find(|&edge| is_heavy((state, edge)));
        // A wait that begins on its loop needs no way there.
        let (mut path, home, first) = match self.beginnings().find(|&step| is_heavy(step)) {
            Some((home, first)) => (self.space.path_to(home)?, home, first),
            None => {
                let begun = self.beginnings().find(|&(_, edge)| self.via(edge) == FOR_EVER).ok_or_else(unconfirmed)?;
                let (mut path, mut home) = (self.space.path_through(begun)?, begun.1.next);
                if heavy_edge(home).is_none() {
                    for edge in self.way(home, |_| true, |edge| heavy_edge(edge.next).is_some())? {
                        self.space.lifter().follow(&mut path, edge)?;
                        home = edge.next;
                    }
                }
                (path, home, heavy_edge(home).ok_or_else(unconfirmed)?)
            }
        };
        let mut cycle = vec![first];
        if first.next != home {
            cycle.extend(self.way(first.next, |edge| is_inner((home, edge)), |edge| edge.next == home)?);
        }
        self.space.close_loop(&mut path, &cycle).map(|()| path)
    }

    /// Of the [`Lengths::longest`] wait.
    pub fn run_of(&self, longest: Bound) -> Result<Option<Path>, Stop> {
        match longest {
            Bound::Finite(0) => Ok(None),
            Bound::Finite(weight) => self.gathering(weight, false).map(Some),
            Bound::Unbounded => self.endless().map(Some),
        }
    }
}
