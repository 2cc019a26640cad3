//! `P leadsto Q` fails exactly when a wait can get into an end component in which every instance moves.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::end_components::{Basin, EndComponents};
use super::lift::Lifter;
use super::observer::Marks;
use super::space::{Path, Space, choices};
use super::witness::State;
use crate::group::Permutation;
use crate::ir::StateId;
use crate::limits::{Limit, Stop};

const NODES_BETWEEN_CHECKS: usize = 1 << 10;

/// A state, and whether a premise is waiting for its goal.
type Situation = (StateId, bool);

/// A breadth-first search over situations.
struct Approaches {
    /// How each situation was first reached; a start has itself as its parent.
    parents: Vec<[Option<(Situation, Marks)>; 2]>,
    /// The states in which a premise can be waiting, nearest first.
    waiting: Vec<StateId>,
}

impl Approaches {
    fn new(space: &Space) -> Result<Approaches, Limit> {
        let mut parents = vec![[None; 2]; space.graph().states.len()];
        let mut order: Vec<Situation> = space.graph().start.iter().map(|start| (start.0, false)).collect();
        order.iter().for_each(|&start| parents[start.0 as usize][0] = Some((start, Marks::default())));
        let mut done = 0;
        while let Some(&(state, waits)) = order.get(done) {
            if done.is_multiple_of(NODES_BETWEEN_CHECKS) {
                space.limits().check()?;
            }
            for edge in space.edges(state) {
                let marks = space.marks(edge);
                let still_waits = (waits || marks.has(Marks::PREMISE)) && !marks.has(Marks::GOAL);
                if let parent @ None = &mut parents[edge.next as usize][usize::from(still_waits)] {
                    *parent = Some(((state, waits), marks));
                    order.push((edge.next, still_waits));
                }
            }
            done += 1;
        }
        Ok(Approaches { parents, waiting: order.into_iter().filter(|found| found.1).map(|found| found.0).collect() })
    }

    fn path_to(&self, state: StateId) -> Path {
        let (mut at, mut hops) = ((state, true), Vec::new());
        while let Some((parent, marks)) = self.parents[at.0 as usize][usize::from(at.1)].filter(|from| from.0 != at) {
            hops.push((marks, at.0));
            at = parent;
        }
        hops.reverse();
        Path { start: at.0, hops }
    }
}

/// The end components of the quotient, as real states see them.
pub struct Region<'s, 'q> {
    pub lifter: Lifter<'s, 'q>,
    components: &'s EndComponents,
    /// Of the fair components, once they are known.
    basin: Option<&'s Basin>,
}

impl Region<'_, '_> {
    /// Loads a real state, and gives the choices that miss the goal and stay in its end component. Outside the fair
    /// components they stay in the basin.
    pub fn staying_choices(&mut self, state: &[u64]) -> Result<Vec<(u32, usize)>, Stop> {
        let (components, basin) = (self.components, self.basin);
        let own = self.lifter.locate(state)?.0.and_then(|orbit| components.of(orbit));
        let is_inside = |orbit| match basin.filter(|basin| !own.is_some_and(|own| basin.is_chosen(own))) {
            Some(basin) => basin.contains(orbit),
            None => components.of(orbit) == own,
        };
        let mut choices = self.lifter.load(state)?;
        let mut stays = Vec::new();
        for leaf in 0..self.lifter.draft.leaf_count() {
            stays.push(self.stays(leaf, is_inside)?);
        }
        choices.retain(|&(_, leaf)| stays[leaf]);
        Ok(choices)
    }

    fn stays(&mut self, leaf: usize, is_inside: impl Fn(StateId) -> bool) -> Result<bool, Limit> {
        let branches = self.lifter.draft.leaf(leaf);
        for branch in branches.clone() {
            if self.lifter.marks(branch).has(Marks::GOAL) || !self.lifter.next_orbit(branch)?.is_some_and(&is_inside) {
                return Ok(false);
            }
        }
        Ok(!branches.is_empty())
    }

    /// Whether every instance moves in a real end component that lies over this one. The rota's classes are the
    /// group's orbits.
    fn is_fair(&mut self, component: u32, mut rota: Rota) -> Result<bool, Stop> {
        let (space, states) = (self.lifter.space, self.components.states(component));
        for &state in states {
            let moves = choices(&space.graph().step(state)).into_iter();
            moves.filter(|&(_, leaf)| self.components.stays(state, leaf)).for_each(|(mover, _)| rota.moved(mover));
        }
        // So far an instance has counted as moving if any in its orbit does, which is necessary but not enough.
        if !rota.is_full() || space.quotient.orbits.is_trivial() {
            return Ok(rota.is_full());
        }
        self.is_fair_under_renamings(states[0])
    }

    /// Walks the real end component, one state of each orbit. Meeting an orbit again under another renaming shows a
    /// permutation that maps the component to itself, so an instance moves in it if its image does (Emerson and
    /// Sistla). Those permutations carry the states visited to all the others.
    fn is_fair_under_renamings(&mut self, first: StateId) -> Result<bool, Stop> {
        let space = self.lifter.space;
        let mut rota = Rota::new(space);
        let mut from_representative = FxHashMap::from_iter([(first, Permutation::identity(rota.class.len()))]);
        let mut waiting = VecDeque::from([State::from(space.graph().states.get(first))]);
        while let Some(state) = waiting.pop_front() {
            for (mover, leaf) in self.staying_choices(&state)? {
                rota.moved(mover);
                for branch in self.lifter.draft.leaf(leaf) {
                    let next = self.lifter.next(branch);
                    let (orbit, renaming) = self.lifter.locate(&next)?;
                    let back = from_representative.entry(orbit.expect("it stays in the region")).or_insert_with(|| {
                        waiting.push_back(next);
                        Permutation::from_images(renaming.to_vec()).inverse()
                    });
                    rota.identify(|process| back.images()[renaming[process] as usize]);
                }
            }
            if rota.is_full() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Which instances move, up to a growing equivalence between processes.
#[derive(Clone)]
struct Rota<'s, 'q> {
    space: &'s Space<'q>,
    /// For each process, one that stands for its class.
    class: Vec<u32>,
    moved: FixedBitSet,
}

impl<'s, 'q> Rota<'s, 'q> {
    fn new(space: &'s Space<'q>) -> Rota<'s, 'q> {
        let alphabet = &space.graph().alphabet;
        let moved = FixedBitSet::with_capacity(alphabet.mover_count());
        Rota { space, class: (0..alphabet.processes as u32).collect(), moved }
    }

    fn moved(&mut self, mover: u32) {
        self.moved.insert(mover as usize);
    }

    /// Puts each process in one class with its image.
    fn identify(&mut self, image: impl Fn(usize) -> u32) {
        for process in 0..self.class.len() {
            let (kept, dropped) = (self.class[process], self.class[image(process) as usize]);
            if kept != dropped {
                self.class.iter_mut().filter(|class| **class == dropped).for_each(|class| *class = kept);
            }
        }
    }

    fn is_full(&self) -> bool {
        let stand_in = |mover: usize| self.space.quotient.rename_mover(mover as u32, &self.class) as usize;
        let covered: FixedBitSet = self.moved.ones().map(stand_in).collect();
        (0..self.moved.len()).all(|mover| covered.contains(stand_in(mover)))
    }
}

/// A shortest path on which a premise is left waiting where the inputs can keep its goal away for ever.
pub struct Starvation {
    pub path: Path,
    components: EndComponents,
    pub basin: Basin,
}

/// The first of `states` in each fair end component.
fn fair_homes(space: &Space, components: &EndComponents, states: &[StateId]) -> Result<Vec<StateId>, Stop> {
    let mut region = Region { lifter: Lifter::new(space), components, basin: None };
    let mut by_orbit = Rota::new(space);
    for generator in space.quotient.orbits.group.generators() {
        by_orbit.identify(|process| generator.apply(process) as u32);
    }
    let (mut judged, mut homes) = (FixedBitSet::with_capacity(space.graph().states.len()), Vec::new());
    for &state in states {
        let Some(component) = components.of(state).filter(|&found| !judged.put(found as usize)) else { continue };
        space.limits().check()?;
        homes.extend(region.is_fair(component, by_orbit.clone())?.then_some(state));
    }
    Ok(homes)
}

impl Starvation {
    pub fn find(space: &Space) -> Result<Option<Starvation>, Stop> {
        let approaches = Approaches::new(space)?;
        let components = EndComponents::new(space, |state| approaches.parents[state as usize][1].is_some())?;
        let basin = components.basin(&fair_homes(space, &components, &approaches.waiting)?, space.limits())?;
        let nearest = approaches.waiting.iter().find(|&&state| basin.contains(state));
        Ok(nearest.map(|&state| Starvation { path: approaches.path_to(state), components, basin }))
    }

    pub fn region<'s, 'q>(&'s self, space: &'s Space<'q>) -> Region<'s, 'q> {
        Region { lifter: Lifter::new(space), components: &self.components, basin: Some(&self.basin) }
    }
}
