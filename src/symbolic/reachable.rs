//! All reachable states, and a way from the start to any of them.
//!
//! Counters make the states within some distance of the start a far larger diagram than all states are, since the
//! distance ties them together. A search that takes one kind of step for as long as it can avoids that (Ravi and
//! Somenzi's hints), but knows no distances.

use std::cell::Cell;

use super::diagram::Bdd;
use super::relation::Relation;
use super::search::{Path, Rings, lost};
use super::system::System;
use crate::limits::Limit;

const SHORT_SEARCH_WORK: u64 = 1 << 22;
/// A breadth-first search gives way to hints once it is this deep and has taken this much work.
const DEEP: usize = 12;
const BREADTH_FIRST_WORK: u64 = 1 << 21;
/// After that, the search for a shortest path gets this much.
const SHORTEST_PATH_WORK: u64 = 1 << 23;

pub struct Reachable {
    pub all: Bdd,
    /// By their distance from the start.
    near: Rings,
    /// If those are not all: each ring is one step from earlier ones.
    guided: Option<Rings>,
    pub(super) seeks_shortest: Cell<bool>,
}

fn guided_search(system: &System, steps: &Relation, hints: &[Bdd]) -> Result<Rings, Limit> {
    let hints: Vec<Relation> = hints.iter().map(|hint| system.relation(hint)).collect::<Result<_, Limit>>()?;
    let mut rings = Rings::new(system.start.clone());
    loop {
        let before = rings.rings.len();
        for hint in &hints {
            if rings.add(system, &system.image(hint, &rings.all)?)? {
                while rings.advance(system, hint)? {}
            }
        }
        if rings.rings.len() == before && !rings.add(system, &system.image(steps, &rings.all)?)? {
            return Ok(rings);
        }
    }
}

impl Reachable {
    /// Only the states that a short search finds, and whether those are all.
    pub fn nearest(system: &System, steps: &Relation) -> Result<(Reachable, bool), Limit> {
        let (diagrams, mut near) = (&system.diagrams, Rings::new(system.start.clone()));
        let search = diagrams.attempt(SHORT_SEARCH_WORK.min(diagrams.budget().left() / 4), || {
            while near.rings.len() <= DEEP {
                if !near.advance(system, steps)? {
                    return Ok(true);
                }
            }
            Ok(false)
        });
        let is_complete = search.map_err(|limit| system.explain_at(limit, &near.progress(false)))? == Some(true);
        Ok((Reachable { all: near.all.clone(), near, guided: None, seeks_shortest: true.into() }, is_complete))
    }

    /// `steps` are all that are allowed, and each hint is a guard.
    pub fn new(system: &System, steps: &Relation, hints: &[Bdd]) -> Result<Reachable, Limit> {
        Reachable::turning_to_hints(system, steps, hints, |depth, work| depth > DEEP && work > BREADTH_FIRST_WORK)
    }

    /// `is_time` is told the depth and the work of the breadth-first search.
    pub(super) fn turning_to_hints(
        system: &System,
        steps: &Relation,
        hints: &[Bdd],
        is_time: impl Fn(usize, u64) -> bool,
    ) -> Result<Reachable, Limit> {
        let (mut near, mut guided, start) = (Rings::new(system.start.clone()), None, system.diagrams.work());
        let stopped = |limit, near: &Rings| system.explain_at(limit, &near.progress(false));
        while guided.is_none() && near.advance(system, steps).map_err(|limit| stopped(limit, &near))? {
            if is_time(near.rings.len(), system.diagrams.work() - start) {
                guided = Some(guided_search(system, steps, hints).map_err(|limit| stopped(limit, &near))?);
            }
        }
        Ok(Reachable { all: guided.as_ref().unwrap_or(&near).all.clone(), near, guided, seeks_shortest: true.into() })
    }

    /// How far the [`Reachable::nearest`] states go.
    pub fn progress(&self) -> String {
        self.near.progress(false)
    }

    /// Searches backwards until it meets the states whose distance is known.
    fn shortest_path(&self, system: &System, steps: &Relation, goal: &Bdd) -> Result<Path, Limit> {
        let (diagrams, any) = (&system.diagrams, system.diagrams.constant(true));
        let mut back = Rings::new(diagrams.and(goal, &self.all)?);
        while !diagrams.intersects(back.last(), &self.near.all)? {
            let sources = diagrams.and(&system.preimage(steps, back.frontier(system))?, &self.all)?;
            back.add(system, &sources)?.then_some(()).ok_or_else(lost)?;
        }
        let mut path = system.path_to(&self.near, &any, back.last())?.ok_or_else(lost)?;
        for ring in back.rings.iter().rev().skip(1) {
            system.extend(&mut path, &any, ring)?.then_some(()).ok_or_else(lost)?;
        }
        Ok(path)
    }

    /// To one of the `goal` states, some of which are reachable. It is a shortest one, unless hints were needed and
    /// that takes too much work. Then the path says so.
    pub fn path_to(&self, system: &System, steps: &Relation, goal: &Bdd) -> Result<Path, Limit> {
        let (diagrams, any) = (&system.diagrams, system.diagrams.constant(true));
        let Some(guided) = &self.guided else { return self.shortest_path(system, steps, goal) };
        if self.seeks_shortest.get() || diagrams.intersects(goal, &self.near.all)? {
            match diagrams.attempt(SHORTEST_PATH_WORK, || self.shortest_path(system, steps, goal))? {
                Some(path) => return Ok(path),
                None => self.seeks_shortest.set(false),
            }
        }
        let first = &guided.rings[guided.nearest(system, goal)?.ok_or_else(lost)?];
        let mut states = vec![system.pick_state(&diagrams.and(first, goal)?).ok_or_else(lost)?];
        let mut inputs = Vec::new();
        while !system.contains(&self.near.all, &states[inputs.len()]) {
            let here = system.only(&states[inputs.len()])?;
            let sources = system.preimage(steps, &here)?;
            let is_near = diagrams.intersects(&sources, &self.near.all)?;
            let ring = if is_near {
                &self.near.all
            } else {
                &guided.rings[guided.nearest(system, &sources)?.ok_or_else(lost)?]
            };
            let mut step = system.pick_step(&diagrams.and(ring, &sources)?, &any, &here)?.ok_or_else(lost)?;
            states.push(step.states.swap_remove(0));
            inputs.append(&mut step.inputs);
        }
        states.reverse();
        inputs.reverse();
        let mut path = system.path_to(&self.near, &any, &system.only(&states[0])?)?.ok_or_else(lost)?;
        path.append(Path { states, inputs, may_detour: true });
        Ok(path)
    }
}
