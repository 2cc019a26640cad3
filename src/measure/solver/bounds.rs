//! Proved bounds on the solution of a system.
//!
//! The operator F of a system has one fixpoint. Any u with F(u) ≤ u lies above it, and any l with l ≤ F(l) below.
//! Floating point finds such vectors by solving with slightly higher and lower rewards; integers then check them.

use super::aim::Aim;
use super::equations::{Equations, Known};
use super::guess::Guesser;
use super::krylov::NEGLIGIBLE;
use super::mdp::{BRANCHES_IN_UNIT, Mdp, reward};
use super::rounded::{Rounded, Rounding};
use super::value::Bounds;
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// For each state, a lower and an upper bound.
pub type Enclosure = [Vec<Rounded>; 2];

impl Mdp {
    /// A bound on F at one state, and the choice that gives it.
    #[inline]
    pub(super) fn rounded_step(
        &self,
        state: u32,
        rewards: &[Rational],
        values: &[Rounded],
        aim: Aim,
        rounding: Rounding,
    ) -> (Rounded, u32) {
        let options = self.choices(state).map(|choice| {
            let earned = Rounded::of(reward(rewards, choice), rounding);
            (earned.plus(self.rounded_mean(choice, values, rounding), rounding), choice)
        });
        let best = options.reduce(|best, other| if aim.prefers(&other.0, &best.0) { other } else { best });
        best.expect("the state has a choice")
    }

    pub(super) fn bounds_from_start(&self, enclosure: &Enclosure) -> Bounds {
        let [lower, upper] = Rounding::BOTH.map(|rounding| {
            let weigh = |(state, mass): &(u32, Rational)| {
                Rounded::of(mass, rounding).times(enclosure[rounding as usize][*state as usize], rounding)
            };
            self.start.iter().map(weigh).fold(Rounded::ZERO, |sum, term| sum.plus(term, rounding)).to_rational()
        });
        Bounds { lower, upper }
    }
}

impl Equations<'_> {
    /// Bounds on the value from the start, if the guesses are confirmed. Each step moves them apart by the share
    /// `margin`, and a gain by the share `precision`.
    pub fn bounds(&mut self, margin: f64, precision: f64, budget: &mut Budget) -> Result<Option<Bounds>, Limit> {
        let gains: Vec<_> =
            self.gains.iter_mut().map(|gain| gain.bounds(precision, budget)).collect::<Result<_, _>>()?;
        let mut enclosure: Enclosure = [0, 1].map(|side| {
            let known = |known: &Known| match known {
                Known::Open | Known::Zero | Known::Infinite => Rounded::ZERO,
                Known::One => Rounded::ONE,
                Known::Gain(gain) => gains[*gain as usize][side],
            };
            self.known.iter().map(known).collect()
        });
        for component in self.components.nodes() {
            match *self.components.successors(component) {
                [state] if self.known[state as usize] != Known::Open => {}
                [state] if !self.mdp.successors(state).contains(&state) => {
                    budget.spend(self.mdp.successors(state).len() as u64)?;
                    for (values, rounding) in enclosure.iter_mut().zip(Rounding::BOTH) {
                        (values[state as usize], self.policy[state as usize]) =
                            self.mdp.rounded_step(state, &self.rewards, values, self.aim, rounding);
                    }
                }
                _ => {
                    self.guess_component(component, &mut enclosure, margin, budget)?;
                    if !self.confirms(component, &enclosure, budget)? {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(Some(self.mdp.bounds_from_start(&enclosure)))
    }

    /// What each choice of a component gets from its reward and from outside, while the values inside are still 0.
    fn constants(&self, component: u32, values: &[Rounded]) -> Vec<f64> {
        let choices = self.components.successors(component).iter().flat_map(|&state| self.mdp.choices(state));
        let constant = |choice| {
            let outside = self.mdp.guessed_branches(choice).map(|(target, p)| p * values[target as usize].to_f64());
            Rounded::of(reward(&self.rewards, choice), Rounding::Down).to_f64() + outside.sum::<f64>()
        };
        choices.map(constant).collect()
    }

    fn guess_component(
        &mut self,
        component: u32,
        enclosure: &mut Enclosure,
        margin: f64,
        budget: &mut Budget,
    ) -> Result<(), Limit> {
        let (block, policy) = self.block(component);
        let mut guesser = Guesser::new(&block, self.aim, policy);
        let constants = [0, 1].map(|side| self.constants(component, &enclosure[side]));
        let mut guess = vec![0.0; block.state_count()];
        let solved = guesser.solve(&constants[0], &mut guess, margin / 4.0, budget);
        self.adopt(component, &block, &guesser.policy);
        solved?;
        for ((bounds, mut constants), sign) in enclosure.iter_mut().zip(constants).zip([-1.0, 1.0]) {
            for state in block.states() {
                let push = sign * (margin * guess[state as usize] + NEGLIGIBLE);
                block.choices(state).for_each(|at| constants[at as usize] += push * guesser.leaving[at as usize]);
            }
            let mut values = guess.clone();
            guesser.solve(&constants, &mut values, margin / 4.0, budget)?;
            for (&state, value) in self.components.successors(component).iter().zip(values) {
                bounds[state as usize] = Rounded::from_f64(value);
            }
        }
        Ok(())
    }

    fn confirms(&self, component: u32, [lower, upper]: &Enclosure, budget: &mut Budget) -> Result<bool, Limit> {
        for &state in self.components.successors(component) {
            budget.spend(1 + 8 * self.mdp.successors(state).len() as u64 / BRANCHES_IN_UNIT)?;
            let step = |values, rounding| self.mdp.rounded_step(state, &self.rewards, values, self.aim, rounding).0;
            if step(lower, Rounding::Down) < lower[state as usize] || step(upper, Rounding::Up) > upper[state as usize]
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
