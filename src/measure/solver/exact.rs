//! Exact values, by policy iteration in integers.

use num_bigint::BigInt;
use num_traits::{One, Zero};
use rustc_hash::FxHashMap;

use super::equations::{Equations, Known};
use super::graph::Backward;
use super::lifting::{Fractions, LinearSystem, fraction, words};
use super::mdp::{Mdp, reward};
use super::scaled::{Scaled, improve};
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

impl Equations<'_> {
    /// The value from the start, which is finite. It leaves an optimal policy.
    pub fn exact(&mut self, budget: &mut Budget) -> Result<Rational, Limit> {
        budget.spend(self.open_branches())?;
        let gains: Vec<_> = self.gains.iter_mut().map(|gain| gain.exact(budget)).collect::<Result<_, _>>()?;
        let known = |known: &Known| match known {
            Known::Open | Known::Zero | Known::Infinite => Rational::ZERO,
            Known::One => Rational::ONE,
            Known::Gain(gain) => gains[*gain as usize].clone(),
        };
        let mut values: Vec<Rational> = self.known.iter().map(known).collect();
        for component in self.components.nodes() {
            match *self.components.successors(component) {
                [state] if self.known[state as usize] != Known::Open => {}
                [state] => values[state as usize] = self.exact_state(state, &values, budget)?,
                _ => self.exact_component(component, &mut values, budget)?,
            }
        }
        mean(self.mdp.start.iter().map(|(state, mass)| (mass, &values[*state as usize])), budget)
    }

    fn exact_state(&mut self, state: u32, values: &[Rational], budget: &mut Budget) -> Result<Rational, Limit> {
        let mut best: Option<Rational> = None;
        for choice in self.mdp.choices(state) {
            let leaving = self.mdp.branches(choice).filter(|branch| branch.0 != state);
            let terms = leaving.map(|(target, probability)| (probability, &values[target as usize]));
            let earned = mean(terms.chain([(&Rational::ONE, reward(&self.rewards, choice))]), budget)?;
            let stays: Rational = self.mdp.branches(choice).filter(|b| b.0 == state).map(|b| b.1).sum();
            let value = match stays {
                _ if stays.is_one() => continue,
                _ if stays.is_zero() => earned,
                _ => &earned / &(&Rational::ONE - &stays),
            };
            budget.spend_on(&value)?;
            if best.as_ref().is_none_or(|best| self.aim.prefers(&value, best)) {
                (best, self.policy[state as usize]) = (Some(value), choice);
            }
        }
        Ok(best.expect("an open state can be left"))
    }

    /// The choices of a block in integers. What they get from outside it is in their constants, over the
    /// denominator that is returned.
    fn scaled_choices(
        &self,
        component: u32,
        values: &[Rational],
        budget: &mut Budget,
    ) -> Result<(Vec<Scaled>, BigInt), Limit> {
        let states = self.components.successors(component);
        let mut exits: Vec<u32> = states.iter().flat_map(|&state| self.mdp.successors(state)).copied().collect();
        exits.retain(|&target| self.component[target as usize] != component);
        exits.sort_unstable();
        exits.dedup();
        let outside = Fractions::of(exits.iter().map(|&exit| &values[exit as usize]), budget)?;
        let numerators: FxHashMap<u32, BigInt> = exits.into_iter().zip(outside.numerators).collect();
        let mut choices = Vec::new();
        for choice in states.iter().flat_map(|&state| self.mdp.choices(state)) {
            let mut scaled = Scaled::new(&self.mdp, choice, reward(&self.rewards, choice), budget)?;
            budget.spend(scaled.weights.len() as u64 * (1 + words(&outside.denominator) / 8))?;
            scaled.constant *= &outside.denominator;
            scaled.weights.retain_mut(|(target, weight)| match numerators.get(target) {
                Some(value) => {
                    scaled.constant += value * &*weight;
                    false
                }
                None => {
                    *target = self.position[*target as usize];
                    true
                }
            });
            choices.push(scaled);
        }
        Ok((choices, outside.denominator))
    }

    fn exact_component(&mut self, component: u32, values: &mut [Rational], budget: &mut Budget) -> Result<(), Limit> {
        let (block, mut policy) = self.block(component);
        let (choices, unit) = self.scaled_choices(component, values, budget)?;
        let outside = block.states().end - 1;
        if !block.is_chain() {
            Backward::new(&block).steer(&mut policy, &block.set_of([outside]), |_| true);
        }
        let mut solution = loop {
            let taken = || policy[..outside as usize].iter().map(|&choice| &choices[choice as usize]);
            let matrix = taken().zip(0..).map(|(choice, state)| choice.row(state, None)).collect();
            let right: Vec<BigInt> = taken().map(|choice| choice.constant.clone()).collect();
            let solution = LinearSystem::new(matrix, budget)?.solve(&right, budget)?;
            if improve(&block, &choices, &solution, self.aim, &mut policy, budget)?.is_empty() {
                break solution;
            }
        };
        self.adopt(component, &block, &policy);
        solution.denominator *= unit;
        for (position, &state) in self.components.successors(component).iter().enumerate() {
            // Lowest terms are costly, and only the states that are entered from elsewhere are read again.
            if self.entries.contains(state as usize) {
                values[state as usize] = solution.get(position, budget)?;
            }
        }
        Ok(())
    }
}

/// The sum of products. Long ones are put in lowest terms only at the end.
pub fn mean<'a>(
    terms: impl Iterator<Item = (&'a Rational, &'a Rational)>,
    budget: &mut Budget,
) -> Result<Rational, Limit> {
    let (mut short, mut long) = (Rational::ZERO, Vec::new());
    for (weight, value) in terms.filter(|term| !term.1.is_zero()) {
        budget.spend(2)?;
        if [weight, value, &short].iter().all(|number| number.small_parts().is_some()) {
            short += &(weight * value);
        } else {
            long.push((weight, value));
        }
    }
    if long.is_empty() {
        return Ok(short);
    }
    let one = Rational::ONE;
    let long = long.iter().copied().chain([(&one, &short)]);
    let weights = Fractions::of(long.clone().map(|term| term.0), budget)?;
    let values = Fractions::of(long.map(|term| term.1), budget)?;
    let sum = weights.numerators.iter().zip(&values.numerators).fold(BigInt::zero(), |sum, (a, b)| sum + a * b);
    fraction(sum, weights.denominator * values.denominator, budget)
}

/// Each state's expected share of the steps in the long run. Every state of the chain has one choice.
pub fn shares(chain: &Mdp, budget: &mut Budget) -> Result<Vec<Rational>, Limit> {
    let classes = chain.recurrent_classes(&chain.first_policy(), &budget.limits)?;
    let mut arrivals = vec![Rational::ZERO; chain.state_count()];
    chain.start.iter().for_each(|(state, mass)| arrivals[*state as usize] += mass);
    let recurrent = chain.set_of(classes.iter().flatten().copied());
    if classes.len() > 1 && recurrent.zeroes().next().is_some() {
        let transient: Vec<u32> = recurrent.zeroes().map(|state| state as u32).collect();
        let visits = visits(chain, &transient, |state| &arrivals[state as usize], None, budget)?;
        for (position, &state) in transient.iter().enumerate() {
            for (target, probability) in chain.branches(state).filter(|b| recurrent.contains(b.0 as usize)) {
                arrivals[target as usize] += &(&visits.get(position, budget)? * probability);
            }
        }
    }
    let mut shares = vec![Rational::ZERO; chain.state_count()];
    for class in &classes {
        let mass = if classes.len() == 1 { Rational::ONE } else { class.iter().map(|&s| &arrivals[s as usize]).sum() };
        let visits = if class.iter().all(|&state| chain.targets(state).len() == 1) {
            vec![BigInt::one(); class.len()]
        } else {
            let (one, zero) = (Rational::ONE, Rational::ZERO);
            visits(chain, class, |state| if state == class[0] { &one } else { &zero }, Some(class[0]), budget)?
                .numerators
        };
        let visits = Fractions { denominator: visits.iter().sum(), numerators: visits };
        for (position, &state) in class.iter().enumerate() {
            shares[state as usize] = &visits.get(position, budget)? * &mass;
        }
    }
    Ok(shares)
}

/// The expected visits to each of `states`, until the run leaves them or steps into `end`.
fn visits<'a>(
    chain: &Mdp,
    states: &[u32],
    start: impl Fn(u32) -> &'a Rational,
    end: Option<u32>,
    budget: &mut Budget,
) -> Result<Fractions, Limit> {
    let position: FxHashMap<u32, usize> = states.iter().copied().zip(0..).filter(|at| Some(at.0) != end).collect();
    let (mut matrix, mut scales) = (vec![Vec::new(); states.len()], Vec::new());
    // The unknown of a state is its visits divided by its scale.
    for (&state, column) in states.iter().zip(0..) {
        let Scaled { scale, weights, .. } = Scaled::new(chain, state, &Rational::ZERO, budget)?;
        for (target, weight) in weights {
            if let Some(&row) = position.get(&target) {
                matrix[row].push((column, -weight));
            }
        }
        matrix[column as usize].push((column, scale.clone()));
        scales.push(scale);
    }
    let right = Fractions::of(states.iter().map(|&state| start(state)), budget)?;
    let solution = LinearSystem::new(matrix, budget)?.solve(&right.numerators, budget)?;
    let numerators = solution.numerators.iter().zip(scales).map(|(unknown, scale)| unknown * scale).collect();
    Ok(Fractions { numerators, denominator: solution.denominator * right.denominator })
}
