//! How long the delays of a Markov chain are, in the long run.
//!
//! From a state in which a delay is running, its chance to outlast n more steps follows by induction on n. Give each other
//! state the chance to begin such a delay as its reward. The average of those is the rate of delays longer than n, so
//! no state has to count.

use fixedbitset::FixedBitSet;

use super::bounds::Enclosure;
use super::exact::mean;
use super::mdp::Mdp;
use super::rounded::{Rounded, Rounding};
use super::{Accuracy, Aim, Bounds, Objective, Solver, Value};
use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Each step of a delay is a round of the induction.
const LONGEST_QUANTILE: u64 = 1 << 26;
/// A share of the delays is first worked out to one part in so many. Only a near tie needs the second, or the exact value.
const PRECISIONS: [i64; 2] = [1000, 1_000_000_000];
/// A distribution goes on until fewer than one delay in so many is longer.
const RAREST_SHOWN: i64 = 1000;
/// Its lengths grow by 1, or by one part in so many.
const SPACING: u64 = 6;

/// Some lengths in increasing order, each with the share of the delays that are at most that long.
pub type Distribution = Vec<(u64, Bounds)>;

pub struct Delays<'m> {
    /// Each state has one choice.
    chain: &'m Mdp,
    /// The states that a step leads to if a delay outlasts it. No other step does.
    running: FixedBitSet,
    /// For each state, the chance that a delay begins in its step.
    begins: Vec<Rational>,
    limits: &'m Limits,
    /// The rate at which they begin, at each of the [`PRECISIONS`].
    rates: [Option<Bounds>; 2],
    /// For following delays, and for settling a tie.
    budget: Budget,
}

/// From each running state, the chance that its delay outlasts so many more steps. It is 0 from the others.
#[derive(Clone)]
struct Survival {
    steps: u64,
    chances: Enclosure,
}

/// A length, and about what share of the delays is longer.
type Probe = (u64, f64);

/// The next length to try, if long delays thin out geometrically. `short` were too short, the last one least so.
fn guess(short: [Probe; 2], long: Option<Probe>, wanted: f64) -> u64 {
    let ((first, first_share), (last, last_share)) = long.map_or((short[0], short[1]), |long| (short[1], long));
    let slope = (last_share / first_share).ln() / (last - first) as f64;
    let crossing = (first as f64 + (wanted / first_share).ln() / slope).ceil();
    let most = long.map_or(8 * (last + 1), |long| long.0 - 1);
    match long {
        _ if crossing.is_finite() && last_share > 0.0 && slope < 0.0 => (crossing as u64).clamp(short[1].0 + 1, most),
        Some(_) => first.midpoint(last),
        None => 2 * last + 1,
    }
}

impl<'m> Delays<'m> {
    pub fn new(chain: &'m Mdp, running: FixedBitSet, begins: Vec<Rational>, limits: &'m Limits) -> Delays<'m> {
        Delays { chain, running, begins, limits, rates: [None, None], budget: Budget::unbounded(limits) }
    }

    /// A quantile that takes more fails with [`Limit::Work`].
    pub fn within(self, work: u64) -> Delays<'m> {
        Delays { budget: Budget::new("the quantile", work, self.limits), ..self }
    }

    fn solver<'s>(&'s self, rewards: &'s [Rational]) -> Result<Solver<'s>, Limit> {
        Solver::new(self.chain, Objective::Average(rewards), Aim::Most, self.limits)
    }

    fn average(&self, rewards: &[Rational], accuracy: &Accuracy) -> Result<Bounds, Limit> {
        Ok(self.solver(rewards)?.value(accuracy)?.finite().expect("an average is finite").clone())
    }

    fn rough_average(&self, rewards: &[Rational], level: usize) -> Result<Bounds, Limit> {
        let accuracy = Accuracy::Within(Rational::new(1, PRECISIONS[level]));
        Ok(self.solver(rewards)?.estimate(&accuracy)?.finite().expect("an average is finite").clone())
    }

    fn rate(&mut self, level: usize) -> Result<Bounds, Limit> {
        let rate = self.rates[level].take().map_or_else(|| self.rough_average(&self.begins, level), Ok)?;
        Ok(self.rates[level].insert(rate).clone())
    }

    fn may_never_end(&self) -> Result<bool, Limit> {
        let classes = self.chain.recurrent_classes(&self.chain.first_policy(), self.limits)?;
        Ok(classes.iter().any(|class| class.iter().all(|&state| self.running.contains(state as usize))))
    }

    /// `None` if, in the long run, none begins.
    pub fn mean(&self, accuracy: &Accuracy) -> Result<Option<Value>, Limit> {
        if self.may_never_end()? {
            return Ok(Some(Value::Infinite));
        }
        let running = self.chain.states().map(|state| i64::from(self.running.contains(state as usize)).into());
        let outlasted = self.average(&running.collect::<Vec<_>>(), &accuracy.divided(4))?;
        let mean = outlasted.divided_by(&self.average(&self.begins, &accuracy.divided(4))?);
        Ok(mean.map(|mean| Value::Finite(accuracy.shorten(mean))))
    }

    fn at_first(&self) -> Survival {
        let chance = |state: u32| if self.running.contains(state as usize) { Rounded::ONE } else { Rounded::ZERO };
        Survival { steps: 0, chances: [(); 2].map(|()| self.chain.states().map(chance).collect()) }
    }

    fn advance(&mut self, survival: &mut Survival, steps: u64) -> Result<(), Limit> {
        let mut next = survival.chances.clone();
        for _ in survival.steps..steps {
            for state in self.running.ones() {
                self.budget.spend(1 + self.chain.successors(state as u32).len() as u64 / 2)?;
                for (side, rounding) in Rounding::BOTH.into_iter().enumerate() {
                    let chance = self.chain.rounded_mean(state as u32, &survival.chances[side], rounding);
                    next[side][state] = chance.min(Rounded::ONE);
                }
            }
            std::mem::swap(&mut survival.chances, &mut next);
        }
        survival.steps = steps;
        Ok(())
    }

    /// The share of the delays that are longer than its steps. Some do begin.
    fn longer(&mut self, survival: &Survival, level: usize) -> Result<Bounds, Limit> {
        let [lower, upper] = Rounding::BOTH.map(|rounding| {
            let begins = |state: u32| match self.running.contains(state as usize) {
                true => Rounded::ZERO,
                false => self.chain.rounded_mean(state, &survival.chances[rounding as usize], rounding),
            };
            self.chain.states().map(begins).collect::<Vec<_>>()
        });
        let largest = *upper.iter().max().expect("a chain has a state");
        if largest == Rounded::ZERO {
            return Ok(Bounds::exact(Rational::ZERO));
        }
        // Whole numbers are quick, and one solution serves both bounds: no upper reward exceeds its lower by more than the slack.
        let units: Vec<i64> = lower.iter().map(|chance| chance.in_units_of(largest, Rounding::Down)).collect();
        let slack = upper.iter().zip(&units).map(|(chance, units)| chance.in_units_of(largest, Rounding::Up) - units);
        let slack = Rational::from(slack.max().unwrap_or(0));
        let found = self.rough_average(&Vec::from_iter(units.into_iter().map(Rational::from)), level)?;
        let unit = largest.unit().to_rational();
        let rate = Bounds { lower: &found.lower * &unit, upper: &(&found.upper + &slack) * &unit };
        Ok(rate.divided_by(&self.rate(level)?).expect("some delays begin"))
    }

    fn exactly_longer(&self, steps: u64) -> Result<Rational, Limit> {
        let (chain, mut budget) = (self.chain, self.budget.clone());
        let is_running = |state: u32| self.running.contains(state as usize);
        let mut chances: Vec<Rational> = chain.states().map(|state| i64::from(is_running(state)).into()).collect();
        // The last round is for the states in which a delay begins.
        for is_inside in (0..=steps).map(|step| step < steps) {
            let next = |state: u32| match is_running(state) == is_inside {
                true => mean(chain.branches(state).map(|(to, chance)| (chance, &chances[to as usize])), &mut budget),
                false => Ok(Rational::ZERO),
            };
            chances = chain.states().map(next).collect::<Result<_, _>>()?;
        }
        Ok(&self.solver(&chances)?.exact(&mut budget)? / &self.solver(&self.begins)?.exact(&mut budget)?)
    }

    /// Whether more than the `allowed` share of the delays is longer than its steps, and about what share is.
    fn is_too_short(&mut self, survival: &Survival, allowed: &Rational) -> Result<(bool, f64), Limit> {
        let near = |share: &Rational| Rounded::of(share, Rounding::Down).to_f64();
        for level in 0..PRECISIONS.len() {
            let share = self.longer(survival, level)?;
            if share.lower > *allowed || share.upper <= *allowed {
                return Ok((share.lower > *allowed, near(&share.lower)));
            }
        }
        let share = self.exactly_longer(survival.steps)?;
        Ok((share > *allowed, near(&share)))
    }

    /// The least length that at least this `fraction` of the delays keeps to. `None` if, in the long run, none begins.
    pub fn quantile(&mut self, fraction: &Rational) -> Result<Option<Value>, Limit> {
        if self.may_never_end()? {
            return Ok(Some(Value::Infinite));
        } else if self.rate(0)?.upper.is_zero() {
            return Ok(None);
        }
        let (allowed, mut known) = (&Rational::ONE - fraction, self.at_first());
        let wanted = Rounded::of(&allowed, Rounding::Down).to_f64();
        let (is_too_short, share) = self.is_too_short(&known, &allowed)?;
        let (mut short, mut long, mut tries) = ([(0, share); 2], (!is_too_short).then_some((0, share)), 0);
        loop {
            let steps = match long {
                Some((steps, _)) if steps <= known.steps + 1 => {
                    return Ok(Some(Value::Finite(Bounds::exact((steps as i64).into()))));
                }
                // Bisection bounds the number of tries, however poor the guesses are.
                Some((steps, _)) if tries % 3 == 2 => steps.midpoint(known.steps),
                None if known.steps == LONGEST_QUANTILE => {
                    return Err(Limit::Other(format!("the quantile lies beyond {LONGEST_QUANTILE} steps")));
                }
                None => guess(short, long, wanted).max(known.steps + known.steps / 16).min(LONGEST_QUANTILE),
                Some(_) => guess(short, long, wanted),
            };
            let mut survival = known.clone();
            self.advance(&mut survival, steps)?;
            tries += usize::from(long.is_some());
            match self.is_too_short(&survival, &allowed)? {
                (true, share) => (short, known) = ([short[1], (steps, share)], survival),
                (false, share) => long = Some((steps, share)),
            }
        }
    }

    /// It is empty if a delay may never end, or none begins.
    pub fn distribution(&mut self) -> Result<Distribution, Limit> {
        let (mut distribution, mut survival) = (Distribution::new(), self.at_first());
        if self.may_never_end()? || self.rate(0)?.upper.is_zero() {
            return Ok(distribution);
        }
        loop {
            let (steps, longer) = (survival.steps, self.longer(&survival, 0)?);
            let lower = (&Rational::ONE - &longer.upper).max(Rational::ZERO);
            distribution.push((steps, Bounds { lower, upper: &Rational::ONE - &longer.lower }));
            if longer.upper < Rational::new(1, RAREST_SHOWN) || steps > LONGEST_QUANTILE {
                return Ok(distribution);
            }
            self.advance(&mut survival, steps + (steps / SPACING).max(1))?;
        }
    }
}
