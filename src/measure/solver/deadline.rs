//! The chance of a goal within a number of steps, by induction from the last step.

use std::collections::VecDeque;

use num_bigint::BigInt;

use super::aim::Aim;
use super::bounds::Enclosure;
use super::exact::mean;
use super::lifting::{Fractions, fraction, words};
use super::mdp::Mdp;
use super::rounded::{Rounded, Rounding};
use super::value::Bounds;
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// A policy is known for at least this many steps from the start.
pub const FOLLOWED_STEPS: usize = 32;
/// Each step lengthens an exact value. Beyond this it would take days.
const MOST_BITS: u64 = 1 << 26;

pub struct Deadline<'m> {
    pub mdp: &'m Mdp,
    pub goal: u32,
    pub steps: u64,
    pub aim: Aim,
}

/// The best choices in each of the first steps.
pub type Policies = VecDeque<Vec<u32>>;

fn remember(policies: &mut Option<&mut Policies>, policy: &[u32]) {
    if let Some(policies) = policies {
        policies.truncate(FOLLOWED_STEPS - 1);
        policies.push_front(policy.to_vec());
    }
}

impl Deadline<'_> {
    fn choosers(&self) -> impl Iterator<Item = u32> + '_ {
        self.mdp.states().filter(|&state| !self.mdp.choices(state).is_empty())
    }

    /// All values of a round share a denominator, so nothing is put in lowest terms until the end.
    pub fn exact(&self, budget: &mut Budget) -> Result<Rational, Limit> {
        let mdp = self.mdp;
        let all = (0..mdp.choice_count() as u32).flat_map(|choice| mdp.branches(choice)).map(|branch| branch.1);
        let Fractions { numerators: weights, denominator: scale } = Fractions::of(all, budget)?;
        let mut values: Vec<BigInt> = mdp.states().map(|state| u8::from(state == self.goal).into()).collect();
        for step in 0..self.steps {
            // Values that still change after a step for each state have a cycle behind them, and will go on changing.
            if step > mdp.state_count() as u64 && self.steps.saturating_mul(scale.bits() - 1) > MOST_BITS {
                return Err(Limit::Other(format!(
                    "the exact chance within {} steps has too many digits",
                    self.steps - 1
                )));
            }
            let (mut weights, mut next) = (weights.iter(), vec![BigInt::default(); values.len()]);
            next[self.goal as usize] = &values[self.goal as usize] * &scale;
            let branch_work = 2 + words(&next[self.goal as usize]) * words(&scale) / 8;
            for state in self.choosers() {
                budget.spend(mdp.successors(state).len() as u64 * branch_work)?;
                let options = mdp.choices(state).map(|choice| -> BigInt {
                    mdp.targets(choice)
                        .iter()
                        .zip(&mut weights)
                        .map(|(&at, weight)| weight * &values[at as usize])
                        .sum()
                });
                let best = if self.aim == Aim::Most { options.max() } else { options.min() };
                next[state as usize] = best.expect("the state has a choice");
            }
            if next.iter().zip(&values).all(|(now, before)| *now == before * &scale) {
                break;
            }
            budget.limits.count_round();
            values = next;
        }
        let starts: Vec<Rational> = (mdp.start.iter())
            .map(|(state, _)| fraction(values[*state as usize].clone(), values[self.goal as usize].clone(), budget))
            .collect::<Result<_, _>>()?;
        mean(mdp.start.iter().map(|start| &start.1).zip(&starts), budget)
    }

    /// Stops early if `is_enough` accepts the lower bound so far, which later steps only raise. The upper is then 1.
    pub fn bounds(
        &self,
        is_enough: impl Fn(&Rational) -> bool,
        mut policies: Option<&mut Policies>,
        budget: &mut Budget,
    ) -> Result<Bounds, Limit> {
        let mdp = self.mdp;
        let at_goal = |state| if state == self.goal { Rounded::ONE } else { Rounded::ZERO };
        let mut values: Enclosure = [(); 2].map(|()| mdp.states().map(at_goal).collect());
        let (mut next, mut policy) = (values.clone(), mdp.first_policy());
        for step in 1..=self.steps {
            for state in self.choosers() {
                budget.spend(1 + mdp.successors(state).len() as u64 / 2)?;
                for (side, rounding) in Rounding::BOTH.into_iter().enumerate() {
                    let (value, choice) = mdp.rounded_step(state, &[], &values[side], self.aim, rounding);
                    next[side][state as usize] = value.min(Rounded::ONE);
                    // Where one more step gains nothing, making for the goal at once is as good as waiting.
                    if side == 0 && (self.aim == Aim::Least || value > values[side][state as usize]) {
                        policy[state as usize] = choice;
                    }
                }
            }
            budget.limits.count_round();
            remember(&mut policies, &policy);
            std::mem::swap(&mut values, &mut next);
            if values == next {
                break;
            }
            if step.is_multiple_of(FOLLOWED_STEPS as u64) {
                let lower = mdp.bounds_from_start(&values).lower;
                if is_enough(&lower) {
                    return Ok(Bounds { lower, upper: Rational::ONE });
                }
            }
        }
        Ok(mdp.bounds_from_start(&values))
    }
}
