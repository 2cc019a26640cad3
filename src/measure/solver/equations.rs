//! Reduces a question to equations that have one solution.
//!
//! The graph gives the states of value 0, 1 and infinity. End components that earn nothing are collapsed, each into one
//! state with the choices that leave it. The open states that remain are solved one component at a time.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;

use super::aim::Aim;
use super::gain::Gain;
use super::graph::{Attractor, Backward, Policies};
use super::mdp::{Mdp, Weight, reward};
use crate::ir::{Digraph, EndComponents};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Open,
    Zero,
    One,
    Infinite,
    /// The long-run average of this one of [`Equations::gains`].
    Gain(u32),
}

/// Where the choices of a collapsed process come from.
struct Collapse {
    ends: EndComponents,
    /// `None` for the choice to stay in an end component for ever.
    origins: Vec<Option<u32>>,
}

/// An open state's value is the best, over its choices, of the reward and the expected value of the next state.
pub struct Equations<'m> {
    original: &'m Mdp,
    collapse: Option<Collapse>,
    pub mdp: Cow<'m, Mdp>,
    /// For each choice, or empty if all are 0. None is negative.
    pub rewards: Cow<'m, [Rational]>,
    pub aim: Aim,
    pub known: Vec<Known>,
    pub gains: Vec<Gain>,
    /// The best choices found so far.
    pub policy: Vec<u32>,
    /// The states of each component, from the bottom. A state that is not open is alone in its own.
    pub components: Digraph,
    /// Each state's component, and its position there.
    pub component: Vec<u32>,
    pub position: Vec<u32>,
    /// The states in which a run can start, or come from another component.
    pub entries: FixedBitSet,
}

impl Aim {
    /// For which policies something must be possible, to make the value positive.
    fn gaining(self) -> Policies {
        if self == Aim::Most { Policies::Some } else { Policies::Every }
    }
}

impl<'m> Equations<'m> {
    fn new(mdp: &'m Mdp, rewards: &'m [Rational], aim: Aim) -> Equations<'m> {
        Equations {
            original: mdp,
            collapse: None,
            mdp: Cow::Borrowed(mdp),
            rewards: Cow::Borrowed(rewards),
            aim,
            known: vec![Known::Open; mdp.state_count()],
            gains: Vec::new(),
            policy: mdp.first_policy(),
            components: Digraph::members(&[]),
            component: Vec::new(),
            position: Vec::new(),
            entries: FixedBitSet::new(),
        }
    }

    pub fn chance(mdp: &'m Mdp, goal: u32, aim: Aim, limits: &Limits) -> Result<Equations<'m>, Limit> {
        let aim = if mdp.is_chain() { Aim::Least } else { aim };
        Equations::qualitative_chance(mdp, goal, aim, limits)?.ordered(limits)
    }

    fn qualitative_chance(mdp: &'m Mdp, goal: u32, aim: Aim, limits: &Limits) -> Result<Equations<'m>, Limit> {
        let mut equations = Equations::new(mdp, &[], aim);
        if aim == Aim::Most {
            equations.collapse(mdp.end_components(|_| true, limits)?, |_| true, |_| None);
        }
        let backward = Backward::new(&equations.mdp);
        let possible = backward.attract(&mdp.set_of([goal]), aim.gaining());
        limits.check()?;
        let can_fail = backward.attract(&possible.outside(), aim.opposite().gaining());
        equations.settle(&possible.outside(), Known::Zero, &possible);
        equations.settle(&can_fail.outside(), Known::One, &can_fail);
        Ok(equations)
    }

    pub fn total(
        mdp: &'m Mdp,
        rewards: &'m [Rational],
        goal: u32,
        aim: Aim,
        limits: &Limits,
    ) -> Result<Equations<'m>, Limit> {
        let mut equations = Equations::new(mdp, rewards, if mdp.is_chain() { Aim::Most } else { aim });
        let backward = if equations.aim == Aim::Most {
            let backward = Backward::new(mdp);
            let forced = backward.attract(&mdp.set_of([goal]), Policies::Every);
            let can_miss = backward.attract(&forced.outside(), Policies::Some);
            equations.settle(&forced.outside(), Known::Infinite, &forced);
            equations.settle(&can_miss.inside, Known::Infinite, &can_miss);
            backward
        } else {
            let reach = Equations::qualitative_chance(mdp, goal, Aim::Most, limits)?;
            let is_sure = |state: u32| reach.known[reach.representative(state) as usize] == Known::One;
            let is_safe = |choice| mdp.targets(choice).iter().all(|&target| is_sure(target));
            let free = mdp.end_components(|choice| reward(rewards, choice).is_zero() && is_safe(choice), limits)?;
            equations.collapse(free, is_safe, |_| None);
            mdp.states().filter(|&state| !is_sure(state)).for_each(|s| equations.known[s as usize] = Known::Infinite);
            Backward::new(&equations.mdp)
        };
        limits.check()?;
        let earns = |choice| !reward(&equations.rewards, choice).is_zero();
        let earning = backward.attract_to_choices(earns, equations.aim.gaining());
        equations.settle(&earning.outside(), Known::Zero, &earning);
        equations.ordered(limits)
    }

    /// A run ends up in an end component, and stays for its gain. Every state has a choice.
    pub fn average(mdp: &'m Mdp, rewards: &[Rational], aim: Aim, limits: &Limits) -> Result<Equations<'m>, Limit> {
        let (mut equations, ends) = (Equations::new(mdp, &[], aim), mdp.end_components(|_| true, limits)?);
        let (mut position, mut homes) = (vec![0; mdp.state_count()], Vec::new());
        for state in mdp.states() {
            if let Some(states) = ends.of(state).map(|end| ends.states(end)).filter(|states| states[0] == state) {
                limits.check()?;
                states.iter().zip(0..).for_each(|(&member, at)| position[member as usize] = at);
                equations.gains.push(Gain::new(mdp, rewards, &ends, states, &position, aim, limits)?);
                homes.push(state);
            }
        }
        let first_gain = mdp.states().end;
        equations.collapse(
            ends,
            |_| true,
            |state| homes.binary_search(&state).ok().map(|gain| first_gain + gain as u32),
        );
        if equations.gains.len() == 1 {
            equations.known.fill(Known::Gain(0));
            return equations.ordered(limits);
        }
        equations.known[first_gain as usize..].iter_mut().zip(0..).for_each(|(known, gain)| *known = Known::Gain(gain));
        let positive = equations.gains.iter().zip(first_gain..).filter(|(gain, _)| !gain.is_zero());
        let seeds = equations.mdp.set_of(positive.map(|(_, state)| state));
        let earning = Backward::new(&equations.mdp).attract(&seeds, aim.gaining());
        equations.settle(&earning.outside(), Known::Zero, &earning);
        equations.ordered(limits)
    }

    fn settle(&mut self, states: &FixedBitSet, value: Known, by: &Attractor) {
        for state in states.ones() {
            if self.known[state] == Known::Open {
                (self.known[state], self.policy[state]) = (value, by.policy[state]);
            }
        }
    }

    fn representative(&self, state: u32) -> u32 {
        self.collapse.as_ref().map_or(state, |collapse| representative(&collapse.ends, state))
    }

    /// Keeps the `usable` choices that do not stay in an end component. `staying` may give its representative one more,
    /// to a new last state.
    fn collapse(&mut self, ends: EndComponents, usable: impl Fn(u32) -> bool, staying: impl Fn(u32) -> Option<u32>) {
        let original = self.original;
        let images: Vec<u32> = original.states().map(|state| representative(&ends, state)).collect();
        let (mut mdp, mut origins, mut added) = (original.blank(), Vec::new(), 0);
        for state in original.states() {
            if images[state as usize] == state {
                if let Some(target) = staying(state) {
                    mdp.add_choice([(target, Weight::ONE)]);
                    origins.push(None);
                    added += 1;
                }
                let alone = [state];
                let states = ends.of(state).map_or(&alone[..], |end| ends.states(end));
                let choices = states.iter().flat_map(|&member| original.choices(member));
                for choice in choices.filter(|&choice| !ends.stays(choice) && usable(choice)) {
                    mdp.add_choice(original.weights(choice).map(|(target, weight)| (images[target as usize], weight)));
                    origins.push(Some(choice));
                }
            }
            mdp.end_state();
        }
        (0..added).for_each(|_| mdp.end_state());
        mdp.start = original.start.iter().map(|(state, mass)| (images[*state as usize], mass.clone())).collect();
        if !self.rewards.is_empty() {
            self.rewards = origins.iter().flatten().map(|&choice| self.rewards[choice as usize].clone()).collect();
        }
        (self.known, self.policy) = (vec![Known::Open; mdp.state_count()], mdp.first_policy());
        (self.mdp, self.collapse) = (Cow::Owned(mdp), Some(Collapse { ends, origins }));
    }

    fn open_successors(&self, state: u32) -> &[u32] {
        if self.known[state as usize] == Known::Open { self.mdp.successors(state) } else { &[] }
    }

    pub fn open_branches(&self) -> u64 {
        self.mdp.states().map(|state| self.open_successors(state).len() as u64).sum()
    }

    pub fn is_infinite(&self) -> bool {
        self.mdp.start.iter().any(|(state, _)| self.known[*state as usize] == Known::Infinite)
    }

    fn ordered(mut self, limits: &Limits) -> Result<Equations<'m>, Limit> {
        // Only what the start can reach through open states needs a value.
        let mut waiting: Vec<u32> = self.mdp.start.iter().map(|start| start.0).collect();
        let mut reached = self.mdp.set_of(waiting.iter().copied());
        self.entries = reached.clone();
        while let Some(state) = waiting.pop() {
            waiting.extend(self.open_successors(state).iter().filter(|&&next| !reached.put(next as usize)));
        }
        reached.zeroes().for_each(|state| self.known[state] = Known::Zero);
        let graph: Digraph = self.mdp.states().map(|state| self.open_successors(state).iter().copied()).collect();
        self.component = graph.components(limits)?;
        self.components = Digraph::members(&self.component);
        self.position = vec![0; self.mdp.state_count()];
        for component in self.components.nodes() {
            for (&state, position) in self.components.successors(component).iter().zip(0..) {
                self.position[state as usize] = position;
                let exits = graph.successors(state).iter().filter(|&&next| self.component[next as usize] != component);
                exits.for_each(|&next| self.entries.insert(next as usize));
            }
        }
        Ok(self)
    }

    /// A component on its own, with one more state for all that lies outside, and the policy on it.
    pub fn block(&self, component: u32) -> (Mdp, Vec<u32>) {
        let (states, mut block, mut policy) = (self.components.successors(component), self.mdp.blank(), Vec::new());
        let local = |target: u32| match self.component[target as usize] == component {
            true => self.position[target as usize],
            false => states.len() as u32,
        };
        for &state in states {
            policy.push(block.choice_count() as u32 + self.policy[state as usize] - self.mdp.choices(state).start);
            for choice in self.mdp.choices(state) {
                block.add_choice(self.mdp.weights(choice).map(|(target, weight)| (local(target), weight)));
            }
            block.end_state();
        }
        block.end_state();
        (block, policy)
    }

    /// Takes over a policy on a [`Equations::block`].
    pub fn adopt(&mut self, component: u32, block: &Mdp, policy: &[u32]) {
        for (&state, local) in self.components.successors(component).iter().zip(0..) {
            let offset = policy[local as usize] - block.choices(local).start;
            self.policy[state as usize] = self.mdp.choices(state).start + offset;
        }
    }

    /// The policy on the original states. In an end component it makes for the choice that leaves, or stays for the gain.
    pub fn original_policy(&self) -> Vec<u32> {
        let Some(Collapse { ends, origins }) = &self.collapse else { return self.policy.clone() };
        let (original, backward) = (self.original, Backward::new(self.original));
        let (mut policy, mut exits) = (original.first_policy(), original.set_of([]));
        for state in original.states() {
            if let Some(staying) = original.choices(state).find(|&choice| ends.stays(choice)) {
                policy[state as usize] = staying;
            }
        }
        self.gains.iter().flat_map(Gain::choices).for_each(|choice| policy[backward.owner(choice) as usize] = choice);
        for state in original.states().filter(|&state| !self.mdp.choices(state).is_empty()) {
            if let Some(choice) = origins[self.policy[state as usize] as usize] {
                policy[backward.owner(choice) as usize] = choice;
                exits.insert(backward.owner(choice) as usize);
            }
        }
        backward.steer(&mut policy, &exits, |choice| ends.stays(choice));
        policy
    }
}

fn representative(ends: &EndComponents, state: u32) -> u32 {
    ends.of(state).map_or(state, |end| ends.states(end)[0])
}
