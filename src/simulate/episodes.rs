//! Chances and totals: each run starts afresh as soon as all cases have their outcome.

use super::interval::{Interval, more_steps};
use super::lanes::{Batch, Mishap};
use super::runs::{Simulation, Tally};
use crate::diagnostic::Diagnostic;
use crate::limits::Limit;

/// To finish its last episode, a run may go beyond its share by as much again, or by up to this many steps.
const OVERRUN: u64 = 1 << 16;

/// The readings of a case's first probe. The second reads the amount that the step adds.
pub const GOAL: i64 = 1;
pub const RIVAL: i64 = 2;

pub enum Case {
    /// With the last step that counts, from 0.
    Chance(Option<u64>),
    /// With the error for a negative amount.
    Total(Diagnostic),
}

/// The outcomes of one case. Their powers are taken from the first one, so that a large mean drowns no digits.
#[derive(Clone, Copy, Default)]
pub struct Outcomes {
    count: f64,
    first: f64,
    powers: [f64; 3],
    range: (f64, f64),
    /// The steps of a last episode in which it has had no outcome.
    unended: u64,
}

impl Outcomes {
    fn add(&mut self, outcome: f64) {
        if self.count == 0.0 {
            (self.first, self.range) = (outcome, (outcome, outcome));
        }
        let offset = outcome - self.first;
        self.count += 1.0;
        self.powers =
            [self.powers[0] + offset, self.powers[1] + offset * offset, self.powers[2] + offset * offset * offset];
        self.range = (self.range.0.min(outcome), self.range.1.max(outcome));
    }

    /// The sums of the squares and of the cubes of their distances from a point.
    fn moments_about(&self, point: f64) -> [f64; 2] {
        let (shift, [first, second, third]) = (self.first - point, self.powers);
        [
            second + shift * (2.0 * first + shift * self.count),
            third + shift * (3.0 * second + shift * (3.0 * first + shift * self.count)),
        ]
    }
}

impl Case {
    /// Episodes are independent, and each run has had at least one.
    pub fn interval(&self, runs: &[Outcomes]) -> Result<Interval, Limit> {
        if let Some(steps @ 1..) = runs.iter().map(|run| run.unended).max() {
            return Err(more_steps(&match self {
                Case::Chance(Some(_)) => format!("a run had not reached its `within` after {steps} steps"),
                _ => format!("a run had not ended after {steps} steps, and may never end"),
            }));
        }
        let count: f64 = runs.iter().map(|run| run.count).sum();
        let total: f64 = runs.iter().map(|run| run.first * run.count + run.powers[0]).sum();
        if matches!(self, Case::Chance(_)) {
            return Ok(Interval::of_chance(total, count));
        }
        let value = total / count;
        let moments = [0, 1].map(|it| runs.iter().map(|run| run.moments_about(value)[it]).sum::<f64>() / count);
        let (least, most) =
            runs.iter().fold(runs[0].range, |all, run| (all.0.min(run.range.0), all.1.max(run.range.1)));
        let unit = [most - least, most].into_iter().find(|&unit| unit > 0.0).unwrap_or(1.0);
        Ok(Interval::around(value, count, moments, unit / count).clamped((0.0, f64::MAX)))
    }
}

pub struct Episodes<'c> {
    cases: &'c [Case],
    /// No episode begins after the first number of steps, and each has ended by the second.
    share: u64,
    last_step: u64,
    live: Vec<bool>,
    /// For each run, the step in which its episode began, and each case's total unless it has its outcome.
    open: Vec<(u64, Vec<Option<f64>>)>,
    outcomes: Vec<Vec<Outcomes>>,
}

impl<'c> Episodes<'c> {
    pub fn new(cases: &'c [Case], simulation: Simulation, width: usize) -> Episodes<'c> {
        let share = simulation.steps_of_a_run();
        Episodes {
            cases,
            share,
            last_step: share + share.max(OVERRUN.min(simulation.steps / 4)),
            live: vec![true; width],
            open: vec![(0, vec![Some(0.0); cases.len()]); width],
            outcomes: vec![vec![Outcomes::default(); cases.len()]; width],
        }
    }
}

impl Tally for Episodes<'_> {
    type Record = Vec<Outcomes>;

    fn live(&self) -> &[bool] {
        &self.live
    }

    fn count(&mut self, step: u64, readings: &[f64], batch: &mut dyn Batch) -> Result<(), Mishap> {
        let width = self.live.len();
        for lane in 0..width {
            let (began, totals) = &mut self.open[lane];
            for (position, (case, open)) in self.cases.iter().zip(&mut *totals).enumerate() {
                let Some(total) = open else { continue };
                let [ending, amount] = [0, 1].map(|probe| readings[(2 * position + probe) * width + lane]);
                let outcome = match case {
                    Case::Total(error) if amount < 0.0 => return Err((lane, error.clone().into())),
                    Case::Total(_) => {
                        *total += amount;
                        (ending == GOAL as f64).then_some(*total)
                    }
                    Case::Chance(_) if ending == GOAL as f64 => Some(1.0),
                    Case::Chance(last) => (ending == RIVAL as f64 || *last == Some(step - *began)).then_some(0.0),
                };
                if let Some(outcome) = outcome {
                    self.outcomes[lane][position].add(outcome);
                    *open = None;
                }
            }
            // Cutting the last episode off would favour short ones.
            match totals.iter().any(Option::is_some) {
                true if step >= self.last_step => {
                    for (outcomes, open) in self.outcomes[lane].iter_mut().zip(totals) {
                        outcomes.unended = open.take().map_or(0, |_| step + 1 - *began);
                    }
                    self.live[lane] = false;
                }
                true => {}
                false if step + 1 >= self.share => self.live[lane] = false,
                false => {
                    batch.start(lane)?;
                    totals.fill(Some(0.0));
                    *began = step + 1;
                }
            }
        }
        Ok(())
    }

    fn records(self) -> Vec<Vec<Outcomes>> {
        self.outcomes
    }
}
