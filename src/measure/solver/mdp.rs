//! A sparse Markov decision process with exact probabilities.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rounded::{Rounded, Rounding};
use crate::number::Rational;

/// This many branches of a sweep are one unit of work.
pub const BRANCHES_IN_UNIT: u64 = 16;

/// The distinct probabilities, in each form that a solver needs. The first is 1.
#[derive(Default)]
struct Probabilities {
    exact: Vec<Rational>,
    guessed: Vec<f64>,
    rounded: Vec<[Rounded; 2]>,
}

/// A position in an [`Mdp`]'s table of probabilities.
#[derive(Clone, Copy)]
pub struct Weight(u32);

impl Weight {
    pub(super) const ONE: Weight = Weight(0);
}

/// An empty list stands for rewards that are all 0.
pub fn reward(rewards: &[Rational], choice: u32) -> &Rational {
    rewards.get(choice as usize).unwrap_or(const { &Rational::ZERO })
}

/// States and choices are numbered from 0, and a state's choices are consecutive. A run ends in a state that has none.
#[derive(Clone)]
pub struct Mdp {
    pub start: Vec<(u32, Rational)>,
    first_choice: Vec<u32>,
    first_branch: Vec<usize>,
    targets: Vec<u32>,
    weights: Vec<Weight>,
    probabilities: Arc<Probabilities>,
}

impl Mdp {
    pub fn states(&self) -> Range<u32> {
        0..self.first_choice.len() as u32 - 1
    }

    pub fn state_count(&self) -> usize {
        self.states().len()
    }

    pub fn choice_count(&self) -> usize {
        self.first_branch.len() - 1
    }

    pub fn branch_count(&self) -> usize {
        self.targets.len()
    }

    /// Whether there is never anything to choose.
    pub fn is_chain(&self) -> bool {
        self.states().all(|state| self.choices(state).len() <= 1)
    }

    #[inline]
    pub fn choices(&self, state: u32) -> Range<u32> {
        self.first_choice[state as usize]..self.first_choice[state as usize + 1]
    }

    #[inline]
    fn positions(&self, choice: u32) -> Range<usize> {
        self.first_branch[choice as usize]..self.first_branch[choice as usize + 1]
    }

    /// A state may be listed more than once.
    #[inline]
    pub fn targets(&self, choice: u32) -> &[u32] {
        &self.targets[self.positions(choice)]
    }

    /// The targets of all choices of a state.
    #[inline]
    pub fn successors(&self, state: u32) -> &[u32] {
        let choices = self.choices(state);
        &self.targets[self.first_branch[choices.start as usize]..self.first_branch[choices.end as usize]]
    }

    #[inline]
    pub(super) fn weights(&self, choice: u32) -> impl Iterator<Item = (u32, Weight)> + Clone + '_ {
        self.targets(choice).iter().copied().zip(self.weights[self.positions(choice)].iter().copied())
    }

    pub fn branches(&self, choice: u32) -> impl Iterator<Item = (u32, &Rational)> + Clone {
        self.weights(choice).map(|(target, weight)| (target, &self.probabilities.exact[weight.0 as usize]))
    }

    #[inline]
    pub(super) fn guessed_branches(&self, choice: u32) -> impl Iterator<Item = (u32, f64)> + '_ {
        let table = &self.probabilities.guessed[..];
        self.weights(choice).map(move |(target, weight)| (target, table[weight.0 as usize]))
    }

    /// The expected value after a choice, in floating point.
    #[inline]
    pub(super) fn guessed_mean(&self, choice: u32, values: &[f64]) -> f64 {
        self.guessed_branches(choice).map(|(target, probability)| probability * values[target as usize]).sum()
    }

    /// A bound on the expected value after a choice.
    #[inline]
    pub(super) fn rounded_mean(&self, choice: u32, values: &[Rounded], rounding: Rounding) -> Rounded {
        let table = &self.probabilities.rounded[..];
        let factors =
            |(target, weight): (u32, Weight)| (table[weight.0 as usize][rounding as usize], values[target as usize]);
        Rounded::sum_of_products(self.weights(choice).map(factors), rounding)
    }

    /// Each state's first choice.
    pub(super) fn first_policy(&self) -> Vec<u32> {
        self.first_choice[..self.state_count()].to_vec()
    }

    /// The chain of the states that a policy reaches, and each one's number here. `kept` become its first states.
    pub fn under(&self, policy: impl Fn(u32) -> u32, kept: &[u32]) -> (Mdp, Vec<u32>) {
        let (mut chain, mut states, mut numbers) = (self.blank(), Vec::new(), FxHashMap::default());
        let mut number = |state: u32, states: &mut Vec<u32>| {
            *numbers.entry(state).or_insert_with(|| {
                states.push(state);
                states.len() as u32 - 1
            })
        };
        kept.iter().for_each(|&state| _ = number(state, &mut states));
        chain.start = self.start.iter().map(|(state, mass)| (number(*state, &mut states), mass.clone())).collect();
        while let Some(&state) = states.get(chain.state_count()) {
            if !self.choices(state).is_empty() {
                chain.add_choice(self.weights(policy(state)).map(|(next, weight)| (number(next, &mut states), weight)));
            }
            chain.end_state();
        }
        (chain, states)
    }

    /// One with no states yet, to which this one's choices can be copied.
    pub(super) fn blank(&self) -> Mdp {
        Mdp { probabilities: self.probabilities.clone(), ..Mdp::empty() }
    }

    fn empty() -> Mdp {
        let (start, targets, weights, probabilities) = Default::default();
        Mdp { start, first_choice: vec![0], first_branch: vec![0], targets, weights, probabilities }
    }

    #[inline]
    fn add_branch(&mut self, target: u32, weight: Weight) {
        self.targets.push(target);
        self.weights.push(weight);
    }

    pub(super) fn add_choice(&mut self, branches: impl IntoIterator<Item = (u32, Weight)>) {
        branches.into_iter().for_each(|(target, weight)| self.add_branch(target, weight));
        self.first_branch.push(self.targets.len());
    }

    pub(super) fn end_state(&mut self) {
        self.first_choice.push(self.choice_count() as u32);
    }
}

/// Takes the states in order. The branches of each choice are positive and add up to 1.
pub struct MdpBuilder {
    mdp: Mdp,
    exact: Vec<Rational>,
    index: FxHashMap<Rational, Weight>,
}

impl Default for MdpBuilder {
    fn default() -> MdpBuilder {
        let index = FxHashMap::from_iter([(Rational::ONE, Weight::ONE)]);
        MdpBuilder { mdp: Mdp::empty(), exact: vec![Rational::ONE], index }
    }
}

impl MdpBuilder {
    pub fn weight(&mut self, probability: &Rational) -> Weight {
        *self.index.entry(probability.clone()).or_insert_with(|| {
            self.exact.push(probability.clone());
            Weight(self.exact.len() as u32 - 1)
        })
    }

    pub fn branch(&mut self, target: u32, probability: &Rational) {
        let weight = self.weight(probability);
        self.weighted_branch(target, weight);
    }

    #[inline]
    pub fn weighted_branch(&mut self, target: u32, weight: Weight) {
        self.mdp.add_branch(target, weight);
    }

    pub fn end_choice(&mut self) {
        self.mdp.add_choice([]);
    }

    pub fn end_state(&mut self) {
        self.mdp.end_state();
    }

    pub fn finish(self, start: Vec<(u32, Rational)>) -> Mdp {
        let both = |exact| Rounding::BOTH.map(|rounding| Rounded::of(exact, rounding));
        let rounded: Vec<_> = self.exact.iter().map(both).collect();
        let guessed = rounded.iter().map(|[lower, _]| lower.to_f64()).collect();
        Mdp { start, probabilities: Arc::new(Probabilities { exact: self.exact, guessed, rounded }), ..self.mdp }
    }
}
