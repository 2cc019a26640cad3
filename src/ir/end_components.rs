//! Maximal end components: the sets of states in which whoever picks the actions can stay for ever.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use super::{Digraph, StateId};
use crate::limits::{Limit, Limits};

pub struct EndComponents {
    /// The state of each action.
    owners: Vec<StateId>,
    /// Each state's actions, each action's next states, and the actions that can lead to each state.
    actions_of: Digraph,
    targets: Digraph,
    sources: Digraph,
    /// The actions that stay within an end component.
    live: FixedBitSet,
    component: Vec<u32>,
    members: Digraph,
}

/// Removes actions, and with them those that lead to a state which can no longer be left.
struct Pruner {
    /// For each state, how many live actions can leave it.
    exits: Vec<u32>,
    stuck: Vec<StateId>,
}

impl EndComponents {
    /// Each action has an owner among the `states` and some `targets`. One with no target is never taken.
    pub fn new(states: usize, owners: Vec<StateId>, targets: Digraph, limits: &Limits) -> Result<EndComponents, Limit> {
        let mut live = FixedBitSet::with_capacity(owners.len());
        live.extend(targets.nodes().filter(|&action| !targets.successors(action).is_empty()).map(|it| it as usize));
        let mut found = EndComponents {
            actions_of: Digraph::positions(&owners, states),
            sources: targets.reversed(states),
            owners,
            targets,
            live,
            component: Vec::new(),
            members: Digraph::members(&[]),
        };
        found.decompose(limits)?;
        Ok(found)
    }

    fn state(&self, action: u32) -> StateId {
        self.owners[action as usize]
    }

    fn can_leave(&self, action: u32) -> bool {
        self.targets.successors(action).iter().any(|&target| target != self.state(action))
    }

    /// The actions of a state that stay within its end component.
    pub fn staying_actions(&self, state: StateId) -> impl Iterator<Item = u32> + '_ {
        self.actions_of.successors(state).iter().copied().filter(|&action| self.live.contains(action as usize))
    }

    /// The action is live and can leave its state.
    fn remove(&mut self, action: u32, pruner: &mut Pruner) {
        self.live.remove(action as usize);
        let exits = &mut pruner.exits[self.state(action) as usize];
        *exits -= 1;
        pruner.stuck.extend((*exits == 0).then_some(self.state(action)));
    }

    fn decompose(&mut self, limits: &Limits) -> Result<(), Limit> {
        let states = self.actions_of.nodes();
        let exits: Vec<u32> = states
            .clone()
            .map(|state| self.staying_actions(state).filter(|&a| self.can_leave(a)).count() as u32)
            .collect();
        let stuck = states.clone().filter(|&state| exits[state as usize] == 0).collect();
        let mut pruner = Pruner { exits, stuck };
        loop {
            while let Some(state) = pruner.stuck.pop() {
                for position in 0..self.sources.successors(state).len() {
                    let action = self.sources.successors(state)[position];
                    if self.live.contains(action as usize) && self.state(action) != state {
                        self.remove(action, &mut pruner);
                    }
                }
            }
            let reach = |state| self.staying_actions(state).flat_map(|action| self.targets.successors(action)).copied();
            let component = states.clone().map(reach).collect::<Digraph>().components(limits)?;
            let strays = |&action: &u32| {
                let own = component[self.state(action) as usize];
                self.targets.successors(action).iter().any(|&target| component[target as usize] != own)
            };
            let straying: Vec<u32> = self.live.ones().map(|action| action as u32).filter(strays).collect();
            if straying.is_empty() {
                (self.members, self.component) = (Digraph::members(&component), component);
                return Ok(());
            }
            limits.check()?;
            straying.into_iter().for_each(|action| self.remove(action, &mut pruner));
        }
    }

    /// Splits the components as if no run took these actions for ever. A basin may still pass through them.
    pub fn avoid(&mut self, actions: impl IntoIterator<Item = u32>, limits: &Limits) -> Result<(), Limit> {
        actions.into_iter().for_each(|action| self.live.remove(action as usize));
        self.decompose(limits)
    }

    /// The end component that a state lies in. Its number is below the number of states.
    pub fn of(&self, state: StateId) -> Option<u32> {
        self.staying_actions(state).next().map(|_| self.component[state as usize])
    }

    pub fn states(&self, component: u32) -> &[StateId] {
        self.members.successors(component)
    }

    /// Whether an action stays within the end component of its state.
    pub fn stays(&self, action: u32) -> bool {
        self.live.contains(action as usize)
    }

    /// The states that can get to one of `homes` with probability 1. No two homes are in one end component.
    pub fn basin(&self, homes: &[StateId], limits: &Limits) -> Result<Basin, Limit> {
        let chosen = homes.iter().map(|&home| self.component[home as usize] as usize).collect();
        let mut basin = Basin { chosen, distances: vec![0; self.component.len()] };
        loop {
            limits.check()?;
            let distances = self.distances(homes, &basin);
            if distances == basin.distances {
                return Ok(basin);
            }
            basin.distances = distances;
        }
    }

    /// By actions that stay in a home's end component, or that elsewhere stay in `basin`.
    fn distances(&self, homes: &[StateId], basin: &Basin) -> Vec<u32> {
        let is_usable = |action: u32| match basin.is_chosen(self.component[self.state(action) as usize]) {
            true => self.stays(action),
            false => self.targets.successors(action).iter().all(|&target| basin.contains(target)),
        };
        let mut distances = vec![u32::MAX; self.component.len()];
        homes.iter().for_each(|&home| distances[home as usize] = 0);
        let mut waiting = VecDeque::from(homes.to_vec());
        while let Some(state) = waiting.pop_front() {
            for &action in self.sources.successors(state) {
                let source = self.state(action);
                if distances[source as usize] == u32::MAX && is_usable(action) {
                    distances[source as usize] = distances[state as usize] + 1;
                    waiting.push_back(source);
                }
            }
        }
        distances
    }
}

/// Some end components, and the states from which the actions can make sure of getting into one.
pub struct Basin {
    chosen: FixedBitSet,
    /// For each state, the fewest steps to the home of a chosen component: its own, if it is in one.
    pub distances: Vec<u32>,
}

impl Basin {
    pub fn is_chosen(&self, component: u32) -> bool {
        self.chosen.contains(component as usize)
    }

    pub fn contains(&self, state: StateId) -> bool {
        self.distances[state as usize] != u32::MAX
    }
}
