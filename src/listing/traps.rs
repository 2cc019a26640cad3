//! A wait can last for ever exactly when it can get into a fair end component of the steps in which it is sure to last.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::fairness::{Duties, Schedule};
use super::space::Space;
use super::strategy;
use crate::budget::Budget;
use crate::group::Permutation;
use crate::ir::{Basin, Edge, EndComponents, Path, SINK, State, StateId};
use crate::limits::{Limit, Stop};
use crate::marked::{Fairness, Mark, ShowTrap, Trapped, Wait, count};
use crate::quotient::{Lifter, choices, unconfirmed};

/// A state, and whether a wait is under way.
type Situation = (StateId, bool);

/// A breadth-first search over situations.
struct Approaches {
    /// The situation and the label from which each was first reached; a start has itself as its parent.
    parents: Vec<[Option<(Situation, u32)>; 2]>,
    /// The states in which a wait can be under way, nearest first.
    waiting: Vec<StateId>,
}

impl Approaches {
    fn new(space: &Space, wait: Wait) -> Result<Approaches, Limit> {
        let continues = space.of_labels(|letter| [false, true].map(|before| wait.continues(before, letter)));
        let mut parents = vec![[None; 2]; space.states().len()];
        let mut order: Vec<Situation> = space.graph().start.iter().map(|start| (start.0, false)).collect();
        order.iter().for_each(|&start| parents[start.0 as usize][0] = Some((start, 0)));
        let (mut done, mut budget) = (0, Budget::unbounded(space.limits()));
        while let Some(&(state, waits)) = order.get(done) {
            for edge in space.edges(state) {
                budget.spend(1)?;
                let still_waits = continues[edge.label as usize][usize::from(waits)];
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

/// What an end component is worth to the adversary.
enum Judgement {
    Fair,
    Unfair,
    /// Unfair, but some part of it may be fair that does without these actions.
    FairOnlyWithout(Vec<u32>),
}

/// Where the inputs can keep a wait going.
pub struct Traps<'s, 'q> {
    pub space: &'s Space<'q>,
    pub lasts: Mark,
    pub schedule: Schedule,
    fairness: &'s Fairness,
    /// For each duty and each label, whether it has the duty's `when`, and its `then`.
    duty_labels: Vec<Vec<[bool; 2]>>,
    approaches: Approaches,
    /// Their actions are the leaves on which the wait is sure to last.
    components: EndComponents,
    leaf_of_action: Vec<u32>,
}

impl<'s, 'q> Traps<'s, 'q> {
    pub fn new(space: &'s Space<'q>, wait: Wait, fairness: &'s Fairness) -> Result<Traps<'s, 'q>, Limit> {
        let (graph, approaches) = (space.graph(), Approaches::new(space, wait)?);
        let lasts = space.of_labels(|letter| wait.lasts.is_in(letter));
        let goes_on = |edge: &Edge| edge.next != SINK && lasts[edge.label as usize];
        let (mut owners, mut leaf_of_action) = (Vec::new(), Vec::new());
        for state in space.expanded().filter(|&state| approaches.parents[state as usize][1].is_some()) {
            let leaves = graph.step(state).leaves().zip(0..).filter(|(edges, _)| edges.iter().all(goes_on));
            leaf_of_action.extend(leaves.map(|(_, leaf)| leaf));
            owners.resize(leaf_of_action.len(), state);
        }
        let edges = owners.iter().zip(&leaf_of_action).map(|(&state, &leaf)| graph.step(state).leaf(leaf as usize));
        let targets = edges.map(|edges| edges.iter().map(|edge| edge.next)).collect();
        let duties = fairness.duties.iter();
        Ok(Traps {
            space,
            lasts: wait.lasts,
            schedule: Schedule::of(&graph.alphabet, fairness.excuses_blocked_movers),
            fairness,
            duty_labels: duties.map(|it| space.of_labels(|l| [it.when.is_in(l), count(&it.then, l) > 0])).collect(),
            approaches,
            components: EndComponents::new(graph.states.len(), owners, targets, space.limits())?,
            leaf_of_action,
        })
    }

    /// Each action of a state that stays in its end component, with its edges.
    fn staying(&self, state: StateId) -> impl Iterator<Item = (u32, &'s [Edge])> + '_ {
        let step = self.space.graph().step(state);
        self.components.staying_actions(state).map(move |it| (it, step.leaf(self.leaf_of_action[it as usize] as usize)))
    }

    /// Loads a real state, and gives the choices that keep the wait going in its end component. If a basin is given,
    /// then outside its chosen components they stay in the basin. None has a `banned` mark.
    pub fn staying_choices(
        &self,
        lifter: &mut Lifter,
        state: &[u64],
        basin: Option<&Basin>,
        banned: &[Mark],
    ) -> Result<Vec<(u32, usize)>, Stop> {
        let own = lifter.locate(state)?.0.and_then(|orbit| self.components.of(orbit));
        let basin = basin.filter(|basin| !own.is_some_and(|own| basin.is_chosen(own)));
        let is_inside = |orbit| basin.map_or_else(|| self.components.of(orbit) == own, |basin| basin.contains(orbit));
        let mut choices = lifter.load(state)?;
        let mut stays = Vec::new();
        for leaf in 0..lifter.draft.leaf_count() {
            let mut all_stay = !lifter.draft.leaf(leaf).is_empty();
            for branch in lifter.draft.leaf(leaf) {
                let letter = lifter.draft.branch(branch).0;
                all_stay = all_stay
                    && self.lasts.is_in(letter)
                    && count(banned, letter) == 0
                    && lifter.locate_next(branch)?.0.is_some_and(is_inside);
            }
            stays.push(all_stay);
        }
        choices.retain(|&(_, leaf)| stays[leaf]);
        Ok(choices)
    }

    /// Whether the component has a step with a duty's `when`, and one with its `then`.
    fn marks_of(&self, component: u32, duty: usize) -> [bool; 2] {
        let actions = self.components.states(component).iter().flat_map(|&state| self.staying(state));
        let labels = actions.flat_map(|(_, edges)| edges).map(|edge| self.duty_labels[duty][edge.label as usize]);
        labels.fold([false; 2], |all, one| [all[0] | one[0], all[1] | one[1]])
    }

    /// The `when` of each duty that the component cannot meet.
    fn banned_marks(&self, component: u32) -> Vec<Mark> {
        let duties = self.fairness.duties.iter().enumerate();
        duties.filter(|&(duty, _)| !self.marks_of(component, duty)[1]).map(|(_, duty)| duty.when).collect()
    }

    fn judge_marks(&self, component: u32) -> Judgement {
        let Some(duty) = (0..self.duty_labels.len()).find(|&it| self.marks_of(component, it) == [true, false]) else {
            return Judgement::Fair;
        };
        if self.fairness.duties[duty].when == Mark::Always {
            return Judgement::Unfair;
        }
        let actions = self.components.states(component).iter().flat_map(|&state| self.staying(state));
        let owes = |edges: &[Edge]| edges.iter().any(|edge| self.duty_labels[duty][edge.label as usize][0]);
        Judgement::FairOnlyWithout(actions.filter(|(_, edges)| owes(edges)).map(|(action, _)| action).collect())
    }

    /// `visited` has each state with the duties that it enables.
    fn judge_duties(&self, mut duties: Duties, visited: Vec<(StateId, FixedBitSet)>) -> Judgement {
        let unmet: FixedBitSet = duties.unmet_strong().into_iter().collect();
        if !duties.unmet_for_good().is_empty() {
            Judgement::Unfair
        } else if unmet.is_clear() {
            Judgement::Fair
        } else {
            let owing = visited.into_iter().filter(|(_, enabled)| !enabled.is_disjoint(&unmet));
            Judgement::FairOnlyWithout(owing.flat_map(|(state, _)| self.components.staying_actions(state)).collect())
        }
    }

    /// Takes the moves of the quotient for real ones, up to the renamings that `duties` knows.
    fn judge_orbits(&self, component: u32, mut duties: Duties) -> Judgement {
        let mut visited = Vec::new();
        for &state in self.components.states(component) {
            let step = self.space.graph().step(state);
            let choices = choices(&step);
            let enabled = || choices.iter().filter(|&&(_, leaf)| step.leaf(leaf)[0].next != SINK).map(|it| it.0);
            duties.visit(enabled());
            visited.extend(self.schedule.has_strong_duties().then(|| (state, self.schedule.duties_of(enabled()))));
            let staying: FixedBitSet =
                self.components.staying_actions(state).map(|it| self.leaf_of_action[it as usize] as usize).collect();
            choices.iter().filter(|choice| staying.contains(choice.1)).for_each(|choice| duties.take(choice.0));
        }
        self.judge_duties(duties, visited)
    }

    /// Walks a real end component, one state of each orbit. Meeting an orbit again under another renaming shows a
    /// permutation that maps the component to itself, so a duty is met in it if its image is (Emerson and Sistla).
    /// Those permutations carry the states visited to all the others.
    fn judge_real_states(&self, first: StateId, lifter: &mut Lifter) -> Result<Judgement, Stop> {
        let (graph, mut duties, mut visited) = (self.space.graph(), Duties::new(&self.schedule), Vec::new());
        let mut from_representative =
            FxHashMap::from_iter([(first, Permutation::identity(graph.alphabet.sorts().points()))]);
        let mut waiting = VecDeque::from([(first, State::from(graph.states.get(first)))]);
        // An action that a duty has ruled out may lead where the others do, so it is known by its marks.
        let banned = self.components.of(first).map(|own| self.banned_marks(own)).unwrap_or_default();
        while let Some((own, state)) = waiting.pop_front() {
            for (mover, leaf) in self.staying_choices(lifter, &state, None, &banned)? {
                duties.take(mover);
                for branch in lifter.draft.leaf(leaf) {
                    let next = lifter.next(branch);
                    let (orbit, renaming) = lifter.locate_next(branch)?;
                    let orbit = orbit.expect("it stays in the component");
                    let back = from_representative.entry(orbit).or_insert_with(|| {
                        waiting.push_back((orbit, next));
                        Permutation::from_images(renaming.to_vec()).inverse()
                    });
                    duties.identify(&renaming.iter().map(|&point| back.images()[point as usize]).collect::<Vec<_>>());
                }
            }
            duties.visit(lifter.enabled_movers());
            if self.schedule.has_strong_duties() {
                visited.push((own, self.schedule.duties_of(lifter.enabled_movers())));
            } else if duties.unmet_for_good().is_empty() {
                break;
            }
        }
        Ok(self.judge_duties(duties, visited))
    }

    fn judge(&self, component: u32, first: StateId, by_orbit: &Duties, lifter: &mut Lifter) -> Result<Judgement, Stop> {
        match self.judge_marks(component) {
            Judgement::Fair if self.schedule.has_duties() => {}
            settled => return Ok(settled),
        }
        // That some duty of each orbit is met is quick to see, and it is needed.
        match self.judge_orbits(component, by_orbit.clone()) {
            Judgement::Fair if !self.space.quotient.orbits.is_trivial() => self.judge_real_states(first, lifter),
            settled => Ok(settled),
        }
    }

    /// Splits the end components until each is fair or has no fair part, and gives the nearest state of each fair one.
    fn fair_homes(&mut self) -> Result<Vec<StateId>, Stop> {
        loop {
            let (mut lifter, mut by_orbit) = (self.space.lifter(), Duties::new(&self.schedule));
            self.space.quotient.orbits.generators.iter().for_each(|generator| by_orbit.identify(generator.images()));
            let mut judged = FixedBitSet::with_capacity(self.space.states().len());
            let (mut homes, mut avoided) = (Vec::new(), Vec::new());
            for &state in &self.approaches.waiting {
                let Some(component) = self.components.of(state).filter(|&it| !judged.put(it as usize)) else {
                    continue;
                };
                self.space.limits().check()?;
                match self.judge(component, state, &by_orbit, &mut lifter)? {
                    Judgement::Fair => homes.push(state),
                    Judgement::Unfair => {}
                    Judgement::FairOnlyWithout(actions) => avoided.extend(actions),
                }
            }
            if avoided.is_empty() {
                return Ok(homes);
            }
            self.components.avoid(avoided, self.space.limits())?;
        }
    }

    /// A run into the end component of `home`, and round a loop of it that meets each duty that can be met there.
    fn looping(&self, home: StateId) -> Result<Path, Stop> {
        let staying = |state| self.staying(state).flat_map(|(_, edges)| edges.iter().copied());
        let (mut cycle, mut at): (Vec<Edge>, _) = (Vec::new(), home);
        for labels in &self.duty_labels {
            let meets = |edge: Edge| labels[edge.label as usize][1];
            if !cycle.iter().copied().any(meets) {
                cycle.extend(self.space.way(at, staying, meets)?.unwrap_or_default());
                at = cycle.last().map_or(home, |edge| edge.next);
            }
        }
        if at != home || cycle.is_empty() {
            cycle.extend(self.space.way(at, staying, |edge| edge.next == home)?.ok_or_else(unconfirmed)?);
        }
        let mut path = self.approaches.path_to(home, self.space)?;
        self.space.close_loop(&mut path, &cycle).map(|()| path)
    }

    /// `None` if there is no fair trap.
    pub fn shown(mut self, show: ShowTrap) -> Result<Option<Trapped>, Stop> {
        let homes = self.fair_homes()?;
        let Some(&nearest_home) = homes.first() else { return Ok(None) };
        Ok(Some(match show {
            ShowTrap::Nothing => Trapped::default(),
            ShowTrap::Loop => Trapped { run: Some(self.looping(nearest_home)?), strategy: None },
            ShowTrap::Strategy => {
                let basin = self.components.basin(&homes, self.space.limits())?;
                let nearest = self.approaches.waiting.iter().find(|&&state| basin.contains(state));
                let run = self.approaches.path_to(*nearest.ok_or_else(unconfirmed)?, self.space)?;
                Trapped { strategy: Some(strategy::from_entry(run.end(), &self, &basin)?), run: Some(run) }
            }
        }))
    }
}
