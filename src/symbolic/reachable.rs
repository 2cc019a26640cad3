//! The reachable states, and a way from the start to any of them. Every search here can go on after a limit.
//!
//! Counters make the states within some distance of the start a far larger diagram than all states are, since the
//! distance ties them together. A search that takes one kind of step for as long as it can avoids that (Ravi and
//! Somenzi's hints), but knows no distances.

use std::cell::Cell;

use super::diagram::Bdd;
use super::encoding::Encoding;
use super::relation::Relation;
use super::search::{Path, Rings, lost};
use crate::limits::Limit;

const SHORT_SEARCH_WORK: u64 = 1 << 22;
/// A breadth-first search gives way to hints once it is this deep and has taken this much work.
const DEEP: usize = 12;
const BREADTH_FIRST_WORK: u64 = 1 << 21;
/// After that, the search for a shortest path gets this much.
const SHORTEST_PATH_WORK: u64 = 1 << 23;
/// A search from the goal backwards may take this much, and half as much as the search from the start has.
const BACKWARD_WORK: u64 = 1 << 16;

pub struct Reachable {
    /// By their distance from the start.
    near: Rings,
    work: u64,
    /// Once hints have taken over: each ring is one step from earlier ones.
    guided: Option<Rings>,
    hints: Vec<Relation>,
    pub is_complete: bool,
    pub(super) seeks_shortest: Cell<bool>,
}

/// The states that lead to a goal, as far as they have been followed.
pub struct Backward {
    rings: Rings,
    credit: u64,
    /// What the next step needs at least.
    needed: u64,
}

impl Backward {
    pub fn new(goal: Bdd) -> Backward {
        Backward { rings: Rings::new(goal), credit: BACKWARD_WORK, needed: 1 }
    }

    pub fn goal(&self) -> &Bdd {
        &self.rings.rings[0]
    }
}

impl Reachable {
    pub fn new(encoding: &Encoding) -> Reachable {
        let (near, seeks_shortest) = (Rings::new(encoding.start.clone()), true.into());
        Reachable { near, work: 0, guided: None, hints: Vec::new(), is_complete: false, seeks_shortest }
    }

    /// Those that have been found.
    pub fn states(&self) -> &Bdd {
        &self.guided.as_ref().filter(|_| self.is_complete).unwrap_or(&self.near).all
    }

    /// The steps of every run up to this length are known.
    pub fn depth(&self) -> usize {
        self.near.rings.len() - 1
    }

    pub fn progress(&self) -> String {
        self.near.progress(self.is_complete)
    }

    /// Goes one step further, and says how much work that was. `steps` are all that are allowed, here and below.
    pub(super) fn advance(&mut self, encoding: &Encoding, steps: &Relation) -> Result<u64, Limit> {
        let before = encoding.diagrams.work();
        let has_grown = self.near.advance(encoding, steps);
        let work = encoding.diagrams.work() - before;
        self.work += work;
        self.is_complete = !has_grown?;
        // What hints have found so far is only a part.
        self.guided.take_if(|_| self.is_complete);
        Ok(work)
    }

    /// Finds the states that a short search does.
    pub fn find_nearest(&mut self, encoding: &Encoding, steps: &Relation) -> Result<(), Limit> {
        while !self.is_complete && self.depth() < DEEP && self.work < SHORT_SEARCH_WORK {
            if encoding.diagrams.attempt(SHORT_SEARCH_WORK - self.work, || self.advance(encoding, steps))?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Each hint is a guard.
    pub fn find_all(&mut self, encoding: &Encoding, steps: &Relation, hints: &[Bdd]) -> Result<(), Limit> {
        while !self.is_complete {
            if hints.is_empty() || self.depth() < DEEP || self.work <= BREADTH_FIRST_WORK {
                self.advance(encoding, steps)?;
            } else {
                self.follow_hints(encoding, steps, hints)?;
            }
        }
        Ok(())
    }

    pub(super) fn follow_hints(&mut self, encoding: &Encoding, steps: &Relation, hints: &[Bdd]) -> Result<(), Limit> {
        for hint in &hints[self.hints.len()..] {
            self.hints.push(encoding.relation(hint)?);
        }
        let rings = self.guided.get_or_insert_with(|| Rings::new(encoding.start.clone()));
        while !self.is_complete {
            let before = rings.rings.len();
            for hint in &self.hints {
                if rings.add(encoding, &encoding.image(hint, &rings.all)?)? {
                    while rings.advance(encoding, hint)? {}
                }
            }
            self.is_complete =
                rings.rings.len() == before && !rings.add(encoding, &encoding.image(steps, &rings.all)?)?;
        }
        Ok(())
    }

    /// Searches until one of the goal's states is found, or none can be.
    ///
    /// It also goes backwards, which proves an invariant that is nearly inductive without the reachable states.
    pub fn finds(&mut self, encoding: &Encoding, steps: &Relation, back: &mut Backward) -> Result<bool, Limit> {
        let diagrams = &encoding.diagrams;
        while !diagrams.intersects(self.states(), back.goal())? {
            if self.is_complete {
                return Ok(false);
            }
            while back.credit >= back.needed && !diagrams.intersects(back.rings.last(), self.states())? {
                let (rings, before) = (&mut back.rings, diagrams.work());
                match diagrams.attempt(back.credit, || rings.add(encoding, &encoding.preimage(steps, rings.last())?))? {
                    Some(false) if !diagrams.intersects(&rings.all, self.states())? => return Ok(false),
                    Some(false) => back.needed = u64::MAX,
                    Some(true) => {}
                    None => back.needed = 2 * back.credit,
                }
                back.credit = back.credit.saturating_sub(diagrams.work() - before);
            }
            back.credit += self.advance(encoding, steps)? / 2;
        }
        Ok(true)
    }

    /// The fewest steps to one of these states, if any is reachable. Beyond the first hint it is only a lower bound.
    pub fn distance(&self, encoding: &Encoding, states: &Bdd) -> Result<Option<usize>, Limit> {
        let far = encoding.diagrams.intersects(self.states(), states)?.then_some(self.near.rings.len());
        Ok(self.near.nearest(encoding, states)?.or(far))
    }

    /// Searches backwards until it meets the states whose distance is known.
    fn shortest_path(&self, encoding: &Encoding, steps: &Relation, goal: &Bdd) -> Result<Path, Limit> {
        let (diagrams, any) = (&encoding.diagrams, encoding.diagrams.constant(true));
        let mut back = Rings::new(diagrams.and(goal, self.states())?);
        while !diagrams.intersects(back.last(), &self.near.all)? {
            let sources = diagrams.and(&encoding.preimage(steps, back.frontier(encoding))?, self.states())?;
            back.add(encoding, &sources)?.then_some(()).ok_or_else(lost)?;
        }
        let mut path = encoding.path_to(&self.near, &any, back.last())?.ok_or_else(lost)?;
        for ring in back.rings.iter().rev().skip(1) {
            encoding.extend(&mut path, &any, ring)?.then_some(()).ok_or_else(lost)?;
        }
        Ok(path)
    }

    /// To one of the `goal` states, some of which are reachable. It is a shortest one, unless hints were needed and
    /// that takes too much work. Then the path says so.
    pub fn path_to(&self, encoding: &Encoding, steps: &Relation, goal: &Bdd) -> Result<Path, Limit> {
        let (diagrams, any) = (&encoding.diagrams, encoding.diagrams.constant(true));
        let Some(guided) = self.guided.as_ref().filter(|_| self.is_complete) else {
            return self.shortest_path(encoding, steps, goal);
        };
        if self.seeks_shortest.get() || diagrams.intersects(goal, &self.near.all)? {
            match diagrams.attempt(SHORTEST_PATH_WORK, || self.shortest_path(encoding, steps, goal))? {
                Some(path) => return Ok(path),
                None => self.seeks_shortest.set(false),
            }
        }
        let first = &guided.rings[guided.nearest(encoding, goal)?.ok_or_else(lost)?];
        let mut states = vec![encoding.pick_state(&diagrams.and(first, goal)?).ok_or_else(lost)?];
        let mut inputs = Vec::new();
        while !encoding.contains(&self.near.all, &states[inputs.len()]) {
            let here = encoding.only(&states[inputs.len()])?;
            let sources = encoding.preimage(steps, &here)?;
            let is_near = diagrams.intersects(&sources, &self.near.all)?;
            let ring = if is_near {
                &self.near.all
            } else {
                &guided.rings[guided.nearest(encoding, &sources)?.ok_or_else(lost)?]
            };
            let mut step = encoding.pick_step(&diagrams.and(ring, &sources)?, &any, &here)?.ok_or_else(lost)?;
            states.push(step.states.swap_remove(0));
            inputs.append(&mut step.inputs);
        }
        states.reverse();
        inputs.reverse();
        let mut path = encoding.path_to(&self.near, &any, &encoding.only(&states[0])?)?.ok_or_else(lost)?;
        path.append(Path { states, inputs, may_detour: true });
        Ok(path)
    }
}
