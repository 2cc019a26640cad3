//! What the graph of an [`Mdp`] alone decides.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use super::mdp::Mdp;
use crate::ir::{Digraph, EndComponents};
use crate::limits::{Limit, Limits};

/// The states that get to some seeds with positive probability.
pub struct Attractor {
    pub inside: FixedBitSet,
    /// Inside, a choice that leads towards the seeds. Outside, one that stays outside.
    pub policy: Vec<u32>,
}

impl Attractor {
    pub fn outside(&self) -> FixedBitSet {
        let mut outside = self.inside.clone();
        outside.toggle_range(..);
        outside
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policies {
    Some,
    Every,
}

/// The graph, for searches against the direction of its edges.
pub struct Backward<'m> {
    mdp: &'m Mdp,
    owners: Vec<u32>,
    /// For each state, the choices that can lead to it.
    sources: Digraph,
}

impl Mdp {
    fn owners(&self) -> Vec<u32> {
        self.states().flat_map(|state| self.choices(state).map(move |_| state)).collect()
    }

    fn targets_of(&self, usable: impl Fn(u32) -> bool) -> Digraph {
        let targets = |choice| if usable(choice) { self.targets(choice) } else { &[] };
        (0..self.choice_count() as u32).map(|choice| targets(choice).iter().copied()).collect()
    }

    pub(super) fn set_of(&self, states: impl IntoIterator<Item = u32>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.state_count());
        states.into_iter().for_each(|state| set.insert(state as usize));
        set
    }

    pub(super) fn end_components(&self, usable: impl Fn(u32) -> bool, limits: &Limits) -> Result<EndComponents, Limit> {
        EndComponents::new(self.state_count(), self.owners(), self.targets_of(usable), limits)
    }

    /// The recurrent classes of a policy. Every state has a choice.
    pub fn recurrent_classes(&self, policy: &[u32], limits: &Limits) -> Result<Vec<Vec<u32>>, Limit> {
        let graph: Digraph = policy.iter().map(|&choice| self.targets(choice).iter().copied()).collect();
        let component = graph.components(limits)?;
        let members = Digraph::members(&component);
        let stays = |&state: &u32| {
            graph.successors(state).iter().all(|&next| component[next as usize] == component[state as usize])
        };
        let all = members.nodes().map(|class| members.successors(class));
        Ok(all.filter(|class| class.iter().all(stays)).map(<[u32]>::to_vec).collect())
    }
}

impl<'m> Backward<'m> {
    pub fn new(mdp: &'m Mdp) -> Backward<'m> {
        Backward { mdp, owners: mdp.owners(), sources: mdp.targets_of(|_| true).reversed(mdp.state_count()) }
    }

    pub fn owner(&self, choice: u32) -> u32 {
        self.owners[choice as usize]
    }

    pub fn attract(&self, seeds: &FixedBitSet, policies: Policies) -> Attractor {
        self.search(seeds, |_| false, |_| true, policies)
    }

    /// The states that take one of some choices with positive probability.
    pub fn attract_to_choices(&self, is_seed: impl Fn(u32) -> bool, policies: Policies) -> Attractor {
        self.search(&self.mdp.set_of([]), is_seed, |_| true, policies)
    }

    /// Changes a policy to lead to `homes` from wherever usable choices can. Where it does already, it is kept.
    pub fn steer(&self, policy: &mut [u32], homes: &FixedBitSet, usable: impl Fn(u32) -> bool) {
        let is_taken = |choice| usable(choice) && policy[self.owner(choice) as usize] == choice;
        let kept = self.search(homes, |_| false, is_taken, Policies::Some).inside;
        let steered = self.search(&kept, |_| false, usable, Policies::Some);
        steered.inside.difference(&kept).for_each(|state| policy[state] = steered.policy[state]);
    }

    fn search(
        &self,
        seeds: &FixedBitSet,
        is_seed: impl Fn(u32) -> bool,
        usable: impl Fn(u32) -> bool,
        policies: Policies,
    ) -> Attractor {
        let mdp = self.mdp;
        let mut found = Attractor { inside: seeds.clone(), policy: mdp.first_policy() };
        let needed = |state| if policies == Policies::Some { 1 } else { mdp.choices(state).len() as u32 };
        let mut missing: Vec<u32> = mdp.states().map(needed).collect();
        let mut leads_in = FixedBitSet::with_capacity(mdp.choice_count());
        let mut waiting: VecDeque<u32> = seeds.ones().map(|state| state as u32).collect();
        let mut reach = |choice: u32, waiting: &mut VecDeque<u32>| {
            let state = self.owner(choice) as usize;
            if found.inside.contains(state) || !usable(choice) || leads_in.put(choice as usize) {
                return;
            }
            missing[state] -= 1;
            if missing[state] == 0 {
                found.inside.insert(state);
                found.policy[state] = choice;
                waiting.push_back(state as u32);
            }
        };
        (0..mdp.choice_count() as u32).filter(|&choice| is_seed(choice)).for_each(|choice| reach(choice, &mut waiting));
        while let Some(state) = waiting.pop_front() {
            self.sources.successors(state).iter().for_each(|&choice| reach(choice, &mut waiting));
        }
        for state in found.inside.zeroes() {
            if let Some(safe) = mdp.choices(state as u32).find(|&choice| !leads_in.contains(choice as usize)) {
                found.policy[state] = safe;
            }
        }
        found
    }
}
