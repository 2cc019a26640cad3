//! The best long-run average within one end component, which is the same from all its states.
//!
//! For every vector h it lies between the least and the greatest entry of F(h) - h. A policy's own h, its bias, comes
//! from the expected reward R and time T until one recurrent state: the gain g is R/T for a round trip, and h = R - gT.

use num_bigint::BigInt;

use super::aim::Aim;
use super::graph::Backward;
use super::guess::{FIRST_SWEEPS, MOST_POLICIES, PolicySolver};
use super::lifting::{Fractions, LinearSystem, fraction};
use super::mdp::{BRANCHES_IN_UNIT, Mdp, reward};
use super::rounded::{Rounded, Rounding};
use super::scaled::{Scaled, improve};
use crate::budget::Budget;
use crate::ir::{Dice, EndComponents};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// A sweep moves this share of the way, so that a periodic chain settles too.
const DAMPING: f64 = 0.875;
/// A random walk of this length shows well enough where a chain spends its time.
const WALK_PER_STATE: u64 = 16;
const LEAST_WALK: u64 = 1 << 12;

/// Round trips may be far longer than the bias is large, so they are wanted nearly as closely as floating point allows.
const TRIP_TOLERANCE: f64 = 1e-14;

/// From each state, the expected reward and time until `home`. Those of one policy are a guess for the next.
#[derive(Default)]
struct Trips {
    home: u32,
    lengths: [Vec<f64>; 2],
}

pub struct Gain {
    mdp: Mdp,
    /// For each choice, its number in the whole process, and its reward.
    origins: Vec<u32>,
    rewards: Vec<Rational>,
    aim: Aim,
    policy: Vec<u32>,
    exact: Option<Rational>,
    /// How long a turn of guessing is. A later attempt goes on from here.
    sweeps: u64,
}

impl Gain {
    /// `position` gives the place of each of `states` among them.
    pub fn new(
        whole: &Mdp,
        rewards: &[Rational],
        ends: &EndComponents,
        states: &[u32],
        position: &[u32],
        aim: Aim,
        limits: &Limits,
    ) -> Result<Gain, Limit> {
        let (mut mdp, mut origins) = (whole.blank(), Vec::new());
        for &state in states {
            for choice in whole.choices(state).filter(|&choice| ends.stays(choice)) {
                mdp.add_choice(whole.weights(choice).map(|(target, weight)| (position[target as usize], weight)));
                origins.push(choice);
            }
            mdp.end_state();
        }
        let rewards = origins.iter().map(|&choice| reward(rewards, choice).clone()).collect();
        let mut gain =
            Gain { policy: mdp.first_policy(), mdp, origins, rewards, aim, exact: None, sweeps: FIRST_SWEEPS };
        gain.settle_on_graph(limits)?;
        Ok(gain)
    }

    /// If the best reward can be had in every step, that is the gain.
    fn settle_on_graph(&mut self, limits: &Limits) -> Result<(), Limit> {
        let best = self.rewards.iter().reduce(|best, other| if self.aim.prefers(other, best) { other } else { best });
        let best = best.expect("an end component has a choice");
        if self.rewards.iter().all(|reward| reward == best) {
            self.exact = Some(best.clone());
        } else if !self.mdp.is_chain() {
            let ends = self.mdp.end_components(|choice| self.rewards[choice as usize] == *best, limits)?;
            let mut homes = self.mdp.set_of([]);
            for state in self.mdp.states() {
                if let Some(choice) = self.mdp.choices(state).find(|&choice| ends.stays(choice)) {
                    self.policy[state as usize] = choice;
                    homes.insert(state as usize);
                }
            }
            if !homes.is_clear() {
                Backward::new(&self.mdp).steer(&mut self.policy, &homes, |_| true);
                self.exact = Some(best.clone());
            }
        }
        Ok(())
    }

    pub fn is_zero(&self) -> bool {
        self.exact.as_ref().is_some_and(Rational::is_zero)
    }

    /// The choices of the best policy found, as the whole process numbers them.
    pub fn choices(&self) -> impl Iterator<Item = u32> + '_ {
        self.policy.iter().map(|&choice| self.origins[choice as usize])
    }

    /// Leaves the policy one recurrent class, and gives it. A class in which a state has `switched` to a better choice has
    /// a better gain than the policy before.
    fn single_class(&mut self, switched: &[u32], budget: &mut Budget) -> Result<Vec<u32>, Limit> {
        budget.spend(self.mdp.branch_count() as u64 / 4)?;
        let mut classes = self.mdp.recurrent_classes(&self.policy, &budget.limits)?;
        let is_new = |class: &Vec<u32>| class.iter().any(|state| switched.binary_search(state).is_ok());
        let class = classes.swap_remove(classes.iter().position(is_new).unwrap_or(0));
        if !classes.is_empty() {
            Backward::new(&self.mdp).steer(&mut self.policy, &self.mdp.set_of(class.iter().copied()), |_| true);
        }
        Ok(class)
    }

    pub fn exact(&mut self, budget: &mut Budget) -> Result<Rational, Limit> {
        if let Some(known) = &self.exact {
            return Ok(known.clone());
        }
        budget.spend(self.mdp.branch_count() as u64)?;
        let scaled = self.rewards.iter().zip(0..).map(|(reward, at)| Scaled::new(&self.mdp, at, reward, budget));
        let choices: Vec<Scaled> = scaled.collect::<Result<_, _>>()?;
        let mut switched = Vec::new();
        loop {
            let home = self.single_class(&switched, budget)?[0];
            let taken = || self.policy.iter().map(|&choice| &choices[choice as usize]);
            let matrix = taken().zip(0..).map(|(choice, state)| choice.row(state, Some(home))).collect();
            let equations = LinearSystem::new(matrix, budget)?;
            let earned = equations.solve(&taken().map(|choice| choice.constant.clone()).collect::<Vec<_>>(), budget)?;
            let time = equations.solve(&taken().map(|choice| choice.scale.clone()).collect::<Vec<_>>(), budget)?;
            let (trip_earned, trip_time) = (&earned.numerators[home as usize], &time.numerators[home as usize]);
            let denominator: BigInt = trip_time * &earned.denominator;
            if !self.mdp.is_chain() {
                let pairs = earned.numerators.iter().zip(&time.numerators);
                let numerators = pairs.map(|(earned, time)| earned * trip_time - trip_earned * time).collect();
                let bias = Fractions { numerators, denominator: denominator.clone() };
                switched = improve(&self.mdp, &choices, &bias, self.aim, &mut self.policy, budget)?;
            }
            if switched.is_empty() {
                return Ok(self.exact.insert(fraction(trip_earned * &time.denominator, denominator, budget)?).clone());
            }
        }
    }

    /// Proved bounds, which differ by about the share `precision`. If floating point cannot get there, the budget ends it.
    pub fn bounds(&mut self, precision: f64, budget: &mut Budget) -> Result<[Rounded; 2], Limit> {
        if let Some(known) = &self.exact {
            return Ok(Rounding::BOTH.map(|rounding| Rounded::of(known, rounding)));
        }
        let guess = self.guess_bias(precision, budget)?;
        let least = guess.iter().copied().fold(f64::INFINITY, f64::min);
        let bias: Vec<Rounded> = guess.iter().map(|value| Rounded::from_f64(value - least)).collect();
        let increase = |state: u32, rounding| {
            let after = self.mdp.rounded_step(state, &self.rewards, &bias, self.aim, rounding).0;
            after.minus(bias[state as usize], rounding)
        };
        let lower = self.mdp.states().map(|state| increase(state, Rounding::Down)).min();
        let upper = self.mdp.states().map(|state| increase(state, Rounding::Up)).max();
        Ok([lower, upper].map(|bound| bound.expect("an end component has a state")))
    }

    fn guess_bias(&mut self, precision: f64, budget: &mut Budget) -> Result<Vec<f64>, Limit> {
        let rewards: Vec<f64> =
            self.rewards.iter().map(|reward| Rounded::of(reward, Rounding::Down).to_f64()).collect();
        let sweep_work = 1 + (self.mdp.branch_count() + 2 * self.mdp.choice_count()) as u64 / BRANCHES_IN_UNIT;
        let mut bias = vec![0.0; self.mdp.state_count()];
        let (mut increase, mut switched) = (bias.clone(), Vec::new());
        loop {
            for _ in 0..self.sweeps {
                budget.spend(sweep_work)?;
                budget.limits.count_round();
                if self.sweep(&rewards, &bias, precision, &mut increase, &mut switched) {
                    return Ok(bias);
                }
                let drift = increase[0];
                bias.iter_mut().zip(&increase).for_each(|(bias, increase)| *bias += DAMPING * (increase - drift));
            }
            let (mut solver, mut trips) = (PolicySolver::new(self.sweeps * sweep_work), Trips::default());
            for _ in 0..MOST_POLICIES {
                let class = self.single_class(&switched, budget)?;
                let Some(solved) = self.policy_bias(&rewards, &class, &mut solver, &mut trips, budget)? else { break };
                if self.sweep(&rewards, &solved, precision, &mut increase, &mut switched) {
                    return Ok(solved);
                }
                if switched.is_empty() {
                    break;
                }
            }
            self.sweeps *= 2;
        }
    }

    /// Works out F(h) - h, improves the policy, and says whether the entries agree closely enough.
    fn sweep(
        &mut self,
        rewards: &[f64],
        bias: &[f64],
        precision: f64,
        increase: &mut [f64],
        switched: &mut Vec<u32>,
    ) -> bool {
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        switched.clear();
        for state in self.mdp.states() {
            let value = |choice| rewards[choice as usize] + self.mdp.guessed_mean(choice, bias) - bias[state as usize];
            let before = self.policy[state as usize];
            let kept = value(before);
            let others = self.mdp.choices(state).filter(|&choice| choice != before).map(|at| (value(at), at));
            let best = others.fold((kept, before), |best, it| if self.aim.prefers(&it.0, &best.0) { it } else { best });
            if (best.0 - kept).abs() > precision / 4.0 * kept.abs() {
                self.policy[state as usize] = best.1;
                switched.push(state);
            }
            (increase[state as usize], least, most) = (best.0, least.min(best.0), most.max(best.0));
        }
        most - least <= precision * least
    }

    /// Round trips from a state that is seldom visited are so long that R - gT would lose all its digits.
    fn busiest(&self, class: &[u32]) -> u32 {
        let (mut visits, mut state, mut dice) = (vec![0u64; self.mdp.state_count()], class[0], Dice::new(0));
        for step in 0..(WALK_PER_STATE * class.len() as u64).max(LEAST_WALK) {
            let mut left = dice.below(1 << 53) as f64 / (1u64 << 53) as f64;
            let taken = self.mdp.guessed_branches(self.policy[state as usize]).find(|(_, chance)| {
                left -= chance;
                left < 0.0
            });
            state = taken.map_or(state, |branch| branch.0);
            // Later steps count for more, since the walk may start far from where the chain spends its time.
            visits[state as usize] += step.isqrt();
        }
        *class.iter().max_by_key(|&&state| visits[state as usize]).expect("a class has a state")
    }

    fn policy_bias(
        &self,
        rewards: &[f64],
        class: &[u32],
        solver: &mut PolicySolver,
        trips: &mut Trips,
        budget: &mut Budget,
    ) -> Result<Option<Vec<f64>>, Limit> {
        let (home, count) = (self.busiest(class), self.mdp.state_count());
        if std::mem::replace(&mut trips.home, home) != home || trips.lengths[0].is_empty() {
            trips.lengths = [vec![0.0; count], vec![0.0; count]];
        }
        let rights = [self.policy.iter().map(|&at| rewards[at as usize]).collect(), vec![1.0; count]];
        for (right, length) in rights.into_iter().zip(&mut trips.lengths) {
            let Some(found) = solver.solve((&self.mdp, &self.policy, home), right, length, TRIP_TOLERANCE, budget)?
            else {
                return Ok(None);
            };
            *length = found;
        }
        let [earned, time] = &trips.lengths;
        let gain = earned[home as usize] / time[home as usize];
        let bias: Vec<f64> = earned.iter().zip(time).map(|(earned, time)| earned - gain * time).collect();
        Ok(bias.iter().all(|value| value.is_finite()).then_some(bias))
    }
}
