//! `P leadsto Q` fails exactly when a wait can get into a fair end component of the steps that miss the goal.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::fairness::{Excuse, Fairness, Ledger};
use super::marks::Marks;
use super::space::Space;
use crate::budget::Budget;
use crate::group::Permutation;
use crate::ir::{Basin, Edge, EndComponents, SINK, StateId};
use crate::limits::{Limit, Stop};
use crate::quotient::{Lifter, Path, State, choices};

/// A state, and whether a premise is waiting for its goal.
type Situation = (StateId, bool);

/// A breadth-first search over situations.
struct Approaches {
    /// The situation and the label from which each was first reached; a start has itself as its parent.
    parents: Vec<[Option<(Situation, u32)>; 2]>,
    /// The states in which a premise can be waiting, nearest first.
    waiting: Vec<StateId>,
}

impl Approaches {
    fn new(space: &Space) -> Result<Approaches, Limit> {
        let mut parents = vec![[None; 2]; space.graph().states.len()];
        let mut order: Vec<Situation> = space.graph().start.iter().map(|start| (start.0, false)).collect();
        order.iter().for_each(|&start| parents[start.0 as usize][0] = Some((start, 0)));
        let (mut done, mut budget) = (0, Budget::unbounded(space.limits()));
        while let Some(&(state, waits)) = order.get(done) {
            for edge in space.edges(state) {
                budget.spend(1)?;
                let marks = space.marks(edge);
                let still_waits = (waits || marks.has(Marks::PREMISE)) && !marks.has(Marks::GOAL);
                if let parent @ None = &mut parents[edge.next as usize][usize::from(still_waits)] {
                    *parent = Some(((state, waits), edge.label));
                    order.push((edge.next, still_waits));
                }
            }
            done += 1;
        }
        Ok(Approaches { parents, waiting: order.into_iter().filter(|found| found.1).map(|found| found.0).collect() })
    }

    fn path_to(&self, state: StateId, space: &Space) -> Result<Path, Stop> {
        let (mut at, mut edges) = ((state, true), Vec::new());
        while let Some((parent, label)) = self.parents[at.0 as usize][usize::from(at.1)].filter(|from| from.0 != at) {
            edges.push(Edge { label, next: at.0 });
            at = parent;
        }
        edges.reverse();
        space.lifter().lift(at.0, &edges)
    }
}

/// Where the inputs can keep the goal away from a waiting premise.
pub struct Waiting<'s, 'q> {
    pub space: &'s Space<'q>,
    approaches: Approaches,
    /// Their actions are the leaves on which the goal and the sink are both impossible.
    components: EndComponents,
    leaf_of_action: Vec<u32>,
}

impl<'s, 'q> Waiting<'s, 'q> {
    pub fn new(space: &'s Space<'q>) -> Result<Waiting<'s, 'q>, Limit> {
        let (graph, approaches) = (space.graph(), Approaches::new(space)?);
        let misses = |edge: &Edge| edge.next != SINK && !space.marks(*edge).has(Marks::GOAL);
        let (mut owners, mut leaf_of_action) = (Vec::new(), Vec::new());
        for state in space.expanded().filter(|&state| approaches.parents[state as usize][1].is_some()) {
            let leaves = graph.step(state).leaves().zip(0..).filter(|(edges, _)| edges.iter().all(misses));
            leaf_of_action.extend(leaves.map(|(_, leaf)| leaf));
            owners.resize(leaf_of_action.len(), state);
        }
        let edges = owners.iter().zip(&leaf_of_action).map(|(&state, &leaf)| graph.step(state).leaf(leaf as usize));
        let targets = edges.map(|edges| edges.iter().map(|edge| edge.next)).collect();
        let components = EndComponents::new(graph.states.len(), owners, targets, space.limits())?;
        Ok(Waiting { space, approaches, components, leaf_of_action })
    }

    /// Loads a real state, and gives the choices that miss the goal and stay in its end component. If a basin is given,
    /// then outside its chosen components they stay in the basin.
    pub fn staying_choices(
        &self,
        lifter: &mut Lifter,
        state: &[u64],
        basin: Option<&Basin>,
    ) -> Result<Vec<(u32, usize)>, Stop> {
        let own = lifter.locate(state)?.0.and_then(|orbit| self.components.of(orbit));
        let is_inside = |orbit| match basin.filter(|basin| !own.is_some_and(|own| basin.is_chosen(own))) {
            Some(basin) => basin.contains(orbit),
            None => self.components.of(orbit) == own,
        };
        let mut choices = lifter.load(state)?;
        let mut stays = Vec::new();
        for leaf in 0..lifter.draft.leaf_count() {
            let mut all_stay = !lifter.draft.leaf(leaf).is_empty();
            for branch in lifter.draft.leaf(leaf) {
                all_stay = all_stay
                    && !self.space.marks_in(lifter.draft.branch(branch).0).has(Marks::GOAL)
                    && lifter.locate_next(branch)?.0.is_some_and(is_inside);
            }
            stays.push(all_stay);
        }
        choices.retain(|&(_, leaf)| stays[leaf]);
        Ok(choices)
    }

    /// Whether the component meets every duty, up to the renamings in the ledger.
    fn meets_duties(&self, component: u32, mut ledger: Ledger) -> bool {
        for &state in self.components.states(component) {
            let step = self.space.graph().step(state);
            let choices = choices(&step);
            ledger.visit(choices.iter().filter(|&&(_, leaf)| step.leaf(leaf)[0].next != SINK).map(|choice| choice.0));
            let staying: FixedBitSet =
                self.components.staying_actions(state).map(|it| self.leaf_of_action[it as usize] as usize).collect();
            choices.iter().filter(|choice| staying.contains(choice.1)).for_each(|choice| ledger.take(choice.0));
        }
        ledger.neglected().is_none()
    }

    /// Walks a real end component, one state of each orbit. Meeting an orbit again under another renaming shows a
    /// permutation that maps the component to itself, so a duty is met in it if its image is (Emerson and Sistla).
    /// Those permutations carry the states visited to all the others.
    fn is_fair_under_renamings(&self, first: StateId, fairness: &Fairness, lifter: &mut Lifter) -> Result<bool, Stop> {
        let (graph, mut ledger) = (self.space.graph(), Ledger::new(fairness));
        let mut from_representative =
            FxHashMap::from_iter([(first, Permutation::identity(graph.alphabet.sorts().points()))]);
        let mut waiting = VecDeque::from([State::from(graph.states.get(first))]);
        while let Some(state) = waiting.pop_front() {
            for (mover, leaf) in self.staying_choices(lifter, &state, None)? {
                ledger.take(mover);
                for branch in lifter.draft.leaf(leaf) {
                    let next = lifter.next(branch);
                    let (orbit, renaming) = lifter.locate_next(branch)?;
                    let back =
                        from_representative.entry(orbit.expect("it stays in the component")).or_insert_with(|| {
                            waiting.push_back(next);
                            Permutation::from_images(renaming.to_vec()).inverse()
                        });
                    ledger.identify(&renaming.iter().map(|&point| back.images()[point as usize]).collect::<Vec<_>>());
                }
            }
            ledger.visit(lifter.enabled_movers());
            if fairness.excuse != Excuse::AlwaysBlocked && ledger.neglected().is_none() {
                return Ok(true);
            }
        }
        Ok(ledger.neglected().is_none())
    }

    /// The nearest state of each fair end component.
    fn fair_homes(&self, fairness: &Fairness) -> Result<Vec<StateId>, Stop> {
        let (orbits, mut lifter, mut by_orbit) =
            (&self.space.quotient.orbits, self.space.lifter(), Ledger::new(fairness));
        orbits.generators.iter().for_each(|generator| by_orbit.identify(generator.images()));
        let (mut judged, mut homes) = (FixedBitSet::with_capacity(self.space.graph().states.len()), Vec::new());
        for &state in &self.approaches.waiting {
            let Some(component) = self.components.of(state).filter(|&it| !judged.put(it as usize)) else { continue };
            self.space.limits().check()?;
            let is_fair = if orbits.is_trivial() {
                self.meets_duties(component, by_orbit.clone())
            } else {
                // That some duty of each orbit is met is quick to see. It is needed where every duty is owed.
                (fairness.excuse == Excuse::AlwaysBlocked || self.meets_duties(component, by_orbit.clone()))
                    && self.is_fair_under_renamings(state, fairness, &mut lifter)?
            };
            homes.extend(is_fair.then_some(state));
        }
        Ok(homes)
    }

    pub fn can_starve(&self, fairness: &Fairness) -> Result<bool, Stop> {
        Ok(!self.fair_homes(fairness)?.is_empty())
    }

    /// A shortest path on which a premise is left waiting in the basin of the fair end components, and that basin.
    pub fn starvation(&self, fairness: &Fairness) -> Result<Option<(Path, Basin)>, Stop> {
        let basin = self.components.basin(&self.fair_homes(fairness)?, self.space.limits())?;
        let Some(&nearest) = self.approaches.waiting.iter().find(|&&state| basin.contains(state)) else {
            return Ok(None);
        };
        Ok(Some((self.approaches.path_to(nearest, self.space)?, basin)))
    }
}
