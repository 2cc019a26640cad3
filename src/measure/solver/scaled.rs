//! Choices in integers, and the exact improvement of a policy.

use std::cmp::Ordering;

use num_bigint::BigInt;

use super::aim::Aim;
use super::lifting::{Fractions, words};
use super::mdp::Mdp;
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// A choice in integers: its value is `(constant + Σ weight * value of target) / scale`.
pub struct Scaled {
    pub scale: BigInt,
    pub constant: BigInt,
    pub weights: Vec<(u32, BigInt)>,
}

impl Scaled {
    pub fn new(mdp: &Mdp, choice: u32, reward: &Rational, budget: &mut Budget) -> Result<Scaled, Limit> {
        let numbers = mdp.branches(choice).map(|(_, probability)| probability).chain([reward]);
        let Fractions { mut numerators, denominator: scale } = Fractions::of(numbers, budget)?;
        let constant = numerators.pop().expect("the reward comes last");
        Ok(Scaled { scale, constant, weights: mdp.targets(choice).iter().copied().zip(numerators).collect() })
    }

    /// Its value, times its scale and the denominator of `values`.
    pub fn apply(&self, values: &Fractions, budget: &mut Budget) -> Result<BigInt, Limit> {
        let length = words(&values.denominator);
        budget.spend((1 + self.weights.len() as u64) * (2 + length * words(&self.scale) / 8))?;
        let terms = self.weights.iter().map(|(target, weight)| weight * &values.numerators[*target as usize]);
        Ok(terms.sum::<BigInt>() + &self.constant * &values.denominator)
    }

    /// The left side of the equation of `state`, in which the target `ignored` counts as 0.
    pub fn row(&self, state: u32, ignored: Option<u32>) -> Vec<(u32, BigInt)> {
        let others = self.weights.iter().filter(|(target, _)| Some(*target) != ignored);
        others.map(|(target, weight)| (*target, -weight)).chain([(state, self.scale.clone())]).collect()
    }
}

/// Switches to the best choice wherever that is strictly better, and gives the states that switched.
pub fn improve(
    mdp: &Mdp,
    choices: &[Scaled],
    values: &Fractions,
    aim: Aim,
    policy: &mut [u32],
    budget: &mut Budget,
) -> Result<Vec<u32>, Limit> {
    let better = if aim == Aim::Most { Ordering::Greater } else { Ordering::Less };
    let mut switched = Vec::new();
    for state in mdp.states().filter(|&state| mdp.choices(state).len() > 1) {
        let before = policy[state as usize];
        let mut best = (before, choices[before as usize].apply(values, budget)?);
        for choice in mdp.choices(state).filter(|&choice| choice != before) {
            let value = choices[choice as usize].apply(values, budget)?;
            if (&value * &choices[best.0 as usize].scale).cmp(&(&best.1 * &choices[choice as usize].scale)) == better {
                best = (choice, value);
            }
        }
        if best.0 != before {
            policy[state as usize] = best.0;
            switched.push(state);
        }
    }
    Ok(switched)
}
