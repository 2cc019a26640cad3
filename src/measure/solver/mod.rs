//! The least and the most that a Markov decision process can give. It knows nothing of models.
//!
//! Floating point only guesses. A value is an exact fraction, or lies between bounds that integers have confirmed.

mod aim;
mod bounds;
mod deadline;
mod delays;
mod eliminate;
mod equations;
mod exact;
mod gain;
mod graph;
mod guess;
mod krylov;
mod lifting;
mod lumping;
mod mdp;
mod rounded;
mod scaled;
#[cfg(test)]
mod tests;
mod value;

pub use self::aim::Aim;
pub use self::deadline::FOLLOWED_STEPS;
use self::deadline::{Deadline, Policies};
pub use self::delays::{Delays, Distribution};
use self::equations::Equations;
pub use self::exact::shares;
pub use self::krylov::bicgstab;
pub use self::mdp::{Mdp, MdpBuilder};
use self::rounded::{Rounded, Rounding};
pub use self::value::{Bounds, Value, decimal};
use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// An exact value is cheap if it takes no more work than this: some hundredths of a second.
const CHEAP_WORK: u64 = 1 << 21;
/// The work that guessing gets for each branch, before exact arithmetic has a turn. Then both get four times as much.
const GUESS_WORK_PER_BRANCH: u64 = 1 << 9;
/// Each step moves the bounds apart by this share of the precision, which suits runs of up to some 50,000 steps.
const MARGIN_OF_PRECISION: f64 = 1.0 / (1 << 17) as f64;
/// A smaller margin drowns in rounding errors.
const LEAST_MARGIN: f64 = 1.0 / (1u64 << 46) as f64;
/// No bounds are further apart than one part in so many, since coarser ones would save little.
const COARSEST_PRECISION: i64 = 1000;
/// A deadline beyond this may be as good as none, so the value without it is worked out first.
const FAR_DEADLINE: u64 = 1 << 10;

/// A goal is a state with no choices. Rewards are listed for each choice.
#[derive(Clone, Copy)]
pub enum Objective<'m> {
    Chance {
        goal: u32,
    },
    ChanceWithin {
        goal: u32,
        steps: u64,
    },
    /// No reward is negative. It is infinite if the goal has a probability below 1.
    Total {
        rewards: &'m [Rational],
        goal: u32,
    },
    /// Every state has a choice.
    Average(&'m [Rational]),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Accuracy {
    Exact,
    /// Exact where that is cheap. Otherwise the bounds differ by at most this share of the value.
    Within(Rational),
}

impl Default for Accuracy {
    fn default() -> Accuracy {
        Accuracy::Within(Rational::new(1, 1_000_000))
    }
}

impl Accuracy {
    /// For one of several values whose errors add up.
    pub fn divided(&self, parts: i64) -> Accuracy {
        match self {
            Accuracy::Exact => Accuracy::Exact,
            Accuracy::Within(precision) => {
                Accuracy::Within(&precision.clone().min(Rational::new(1, COARSEST_PRECISION)) / &parts.into())
            }
        }
    }

    /// Bounds that are close enough, in as few digits as that allows.
    pub fn shorten(&self, bounds: Bounds) -> Bounds {
        if let Accuracy::Within(precision) = self { bounds.shortened(precision) } else { bounds }
    }
}

enum Method<'m> {
    /// The value is the system's plus `offset`, which was taken from the rewards so that none is negative.
    Fixpoint {
        equations: Box<Equations<'m>>,
        offset: Rational,
        /// Narrows the margins, once bounds have come out too far apart.
        caution: f64,
    },
    Induction(Deadline<'m>),
}

/// One extreme of one objective. It can be asked again, more accurately.
pub struct Solver<'m> {
    mdp: &'m Mdp,
    method: Method<'m>,
    is_chance: bool,
    limits: Limits,
}

impl<'m> Solver<'m> {
    pub fn new(mdp: &'m Mdp, objective: Objective<'m>, aim: Aim, limits: &Limits) -> Result<Solver<'m>, Limit> {
        let fixpoint = |equations, offset| Method::Fixpoint { equations: Box::new(equations), offset, caution: 1.0 };
        let method = match objective {
            Objective::Chance { goal } => fixpoint(Equations::chance(mdp, goal, aim, limits)?, Rational::ZERO),
            Objective::ChanceWithin { goal, steps } => Method::Induction(Deadline { mdp, goal, steps, aim }),
            Objective::Total { rewards, goal } => {
                fixpoint(Equations::total(mdp, rewards, goal, aim, limits)?, Rational::ZERO)
            }
            Objective::Average(rewards) => {
                let offset = rewards.iter().min().filter(|least| least.is_negative()).cloned().unwrap_or_default();
                let raised: Vec<Rational> = rewards.iter().map(|reward| reward - &offset).collect();
                fixpoint(Equations::average(mdp, &raised, aim, limits)?, offset)
            }
        };
        Ok(Solver { mdp, method, is_chance: matches!(objective, Objective::Chance { .. }), limits: limits.clone() })
    }

    pub fn value(&mut self, accuracy: &Accuracy) -> Result<Value, Limit> {
        self.value_with(accuracy, CHEAP_WORK)
    }

    /// As [`Solver::value`], but content with bounds.
    pub fn estimate(&mut self, accuracy: &Accuracy) -> Result<Value, Limit> {
        self.value_with(accuracy, 0)
    }

    fn value_with(&mut self, accuracy: &Accuracy, cheap_work: u64) -> Result<Value, Limit> {
        if matches!(&self.method, Method::Fixpoint { equations, .. } if equations.is_infinite()) {
            return Ok(Value::Infinite);
        }
        let budget = &mut Budget::unbounded(&self.limits);
        let mut work = CHEAP_WORK / 8 + GUESS_WORK_PER_BRANCH * self.mdp.branch_count() as u64;
        let exactly = |value| Value::Finite(Bounds::exact(value));
        let Accuracy::Within(precision) = accuracy else {
            if matches!(self.method, Method::Fixpoint { .. }) && !self.mdp.is_chain() {
                // This only serves to find a good policy to start from.
                budget.attempt(work, |budget| self.bounds(&Rational::new(1, 1 << 30), budget))?;
            }
            return self.exact(budget).map(exactly);
        };
        let precision = &precision.clone().min(Rational::new(1, COARSEST_PRECISION));
        loop {
            let guess_work = if matches!(self.method, Method::Induction(_)) { u64::MAX / 2 } else { work };
            let (exact_work, bounds) = match budget.attempt(guess_work, |budget| self.bounds(precision, budget))? {
                Some(Some(bounds)) if bounds.as_exact().is_some() => return Ok(Value::Finite(bounds)),
                Some(Some(bounds)) => (cheap_work, Some(bounds)),
                Some(None) => return self.exact(budget).map(exactly),
                None => (work, None),
            };
            if let Some(value) = budget.attempt(exact_work, |budget| self.exact(budget))? {
                return Ok(exactly(value));
            }
            if let Some(bounds) = bounds {
                return Ok(Value::Finite(bounds.shortened(precision)));
            }
            work = work.saturating_mul(4);
        }
    }

    fn exact(&mut self, budget: &mut Budget) -> Result<Rational, Limit> {
        match &mut self.method {
            Method::Fixpoint { equations, offset, .. } => Ok(&equations.exact(budget)? + offset),
            Method::Induction(deadline) => deadline.exact(budget),
        }
    }

    /// `None` if rounding errors are too large for this precision.
    pub fn bounds(&mut self, precision: &Rational, budget: &mut Budget) -> Result<Option<Bounds>, Limit> {
        match &mut self.method {
            Method::Fixpoint { equations, offset, caution } => {
                let share = Rounded::of(precision, Rounding::Down).to_f64();
                for _ in 0..2 {
                    let margin = (share * *caution * MARGIN_OF_PRECISION).max(LEAST_MARGIN);
                    let found = equations.bounds(margin, (share * *caution / 64.0).max(LEAST_MARGIN), budget)?;
                    let Some(Bounds { lower, upper }) = found else { break };
                    let upper = if self.is_chance { upper.min(Rational::ONE) } else { &upper + offset };
                    let found = Bounds { lower: &lower + offset, upper };
                    if found.is_within(precision) {
                        return Ok(Some(found));
                    }
                    let [size, width] =
                        [found.lower.abs(), &found.upper - &found.lower].map(|it| Rounded::of(&it, Rounding::Up));
                    *caution *= (share * size.to_f64() / width.to_f64() / 4.0).min(0.25);
                }
                Ok(None)
            }
            Method::Induction(deadline) => {
                let mut ceiling = Rational::ONE;
                if deadline.steps > FAR_DEADLINE {
                    let objective = Objective::Chance { goal: deadline.goal };
                    let mut ever = Solver::new(self.mdp, objective, deadline.aim, &self.limits)?;
                    let value = ever.value(&Accuracy::Within(precision / &Rational::from(4)))?;
                    ceiling = value.finite().map_or(ceiling, |bounds| bounds.upper.clone());
                }
                let below = |lower: &Rational| Bounds { lower: lower.clone(), upper: ceiling.clone() };
                let found = deadline.bounds(|lower| below(lower).is_within(precision), None, budget)?;
                let found = Bounds { upper: found.upper.min(ceiling), ..found };
                Ok(found.is_within(precision).then_some(found))
            }
        }
    }

    /// The best policy that [`Solver::value`] has found. After an exact value with no deadline, it is optimal.
    pub fn policy(&self) -> Result<Policy, Limit> {
        let mut by_step = Policies::new();
        match &self.method {
            Method::Fixpoint { equations, .. } => by_step.push_back(equations.original_policy()),
            Method::Induction(deadline) => {
                let near = Deadline { steps: deadline.steps.min(FAR_DEADLINE), ..*deadline };
                near.bounds(|_| false, Some(&mut by_step), &mut Budget::unbounded(&self.limits))?;
                // If the values stopped changing, the choices in the steps before are all alike.
                if by_step.len() as u64 != deadline.steps.min(FOLLOWED_STEPS as u64) {
                    let missing = (deadline.steps - by_step.len() as u64).min(FOLLOWED_STEPS as u64);
                    (0..missing).for_each(|_| by_step.push_front(by_step[0].clone()));
                }
            }
        }
        Ok(Policy { by_step })
    }
}

pub struct Policy {
    by_step: Policies,
}

impl Policy {
    /// Steps count from 0. The state has a choice.
    pub fn choice(&self, step: usize, state: u32) -> u32 {
        self.by_step[step.min(self.by_step.len() - 1)][state as usize]
    }
}
