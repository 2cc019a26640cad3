//! Guesses values and policies in floating point. Nothing here is trusted.

use super::aim::Aim;
use super::eliminate::{Floats, Lu};
use super::graph::Backward;
use super::krylov::{NEGLIGIBLE, Sweeper};
use super::mdp::{BRANCHES_IN_UNIT, Mdp};
use crate::budget::Budget;
use crate::limits::Limit;

/// Sweeps and policy iteration take turns, with twice the work in each turn. The first has this many sweeps.
pub const FIRST_SWEEPS: u64 = 64;
/// Elimination may always do this much.
const LEAST_WORK: u64 = 1 << 14;
/// Krylov's method gets this many times the work of the sweeps, since it usually gets much further with it.
const KRYLOV_SHARE: u64 = 16;
/// Sweeps carry an improvement further than one step, so that fewer policies are solved for.
const SWEEPS_BETWEEN_POLICIES: u64 = 16;
/// Policy iteration takes far fewer rounds, unless rounding errors drive it.
pub const MOST_POLICIES: usize = 200;

enum Method {
    Elimination(Lu<Floats>),
    Krylov(Sweeper),
}

/// Solves the equations of one policy after another. Each may take about as much work as some sweeps.
pub struct PolicySolver {
    work: u64,
    /// Once elimination has been too much work for one policy, it is not tried on the next.
    fills_in: bool,
    prepared: Option<(Vec<u32>, u32, Method)>,
}

impl PolicySolver {
    pub fn new(sweeps_work: u64) -> PolicySolver {
        PolicySolver { work: LEAST_WORK + sweeps_work, fills_in: false, prepared: None }
    }

    /// The values that `right` earns in each state, where the state `end` counts as 0. `None` if it fails.
    pub fn solve(
        &mut self,
        (mdp, policy, end): (&Mdp, &[u32], u32),
        right: Vec<f64>,
        guess: &[f64],
        tolerance: f64,
        budget: &mut Budget,
    ) -> Result<Option<Vec<f64>>, Limit> {
        if self.prepared.as_ref().is_none_or(|known| (&known.0[..], known.1) != (policy, end)) {
            let rows = || policy.iter().zip(0..).map(|(&choice, state)| equation(mdp, state, choice, end));
            self.prepared = None;
            let factor = |budget: &mut Budget| Lu::factor(Floats, rows().collect(), budget);
            let method = match if self.fills_in { None } else { budget.attempt(self.work, factor)? } {
                Some(Some(factors)) => Method::Elimination(factors),
                Some(None) => return Ok(None),
                None => Method::Krylov(Sweeper::new(rows())),
            };
            self.fills_in = matches!(method, Method::Krylov(_));
            self.prepared = Some((policy.to_vec(), end, method));
        }
        let solution = match &self.prepared.as_ref().expect("it was just prepared").2 {
            Method::Elimination(factors) => Some(factors.solve(right, budget)?),
            Method::Krylov(sweeper) => {
                let solve = |budget: &mut Budget| sweeper.solve(&right, guess.to_vec(), tolerance, budget);
                budget.attempt(self.work.saturating_mul(KRYLOV_SHARE), solve)?.flatten()
            }
        };
        Ok(solution.filter(|solution| solution.iter().all(|value| value.is_finite())))
    }
}

/// The left side for a state. Its diagonal is a sum, since 1 less the loop would lose digits.
fn equation(mdp: &Mdp, state: u32, choice: u32, end: u32) -> Vec<(u32, f64)> {
    let leaving = || mdp.guessed_branches(choice).filter(|&(target, _)| target != state || target == end);
    let mut row: Vec<(u32, f64)> = leaving().filter(|b| b.0 != end).map(|(target, p)| (target, -p)).collect();
    row.push((state, leaving().map(|branch| branch.1).sum()));
    row.sort_by_key(|entry| entry.0);
    row.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|entry| entry.1).sum())).collect()
}

/// Solves one block of a system, for one set of constants after another.
pub struct Guesser<'b> {
    /// Its last state stands for all that lies outside, and has the value 0.
    block: &'b Mdp,
    aim: Aim,
    /// For each choice, the probability of moving to another state.
    pub leaving: Vec<f64>,
    pub policy: Vec<u32>,
    /// While solving for policies goes well.
    solver: Option<PolicySolver>,
    sweeps: u64,
}

impl<'b> Guesser<'b> {
    pub fn new(block: &'b Mdp, aim: Aim, policy: Vec<u32>) -> Guesser<'b> {
        let leaving = block.states().flat_map(|state| {
            let leaving = move |choice| block.guessed_branches(choice).filter(|b| b.0 != state).map(|b| b.1).sum();
            block.choices(state).map(leaving)
        });
        Guesser { block, aim, leaving: leaving.collect(), policy, solver: None, sweeps: FIRST_SWEEPS }
    }

    fn sweep_work(&self) -> u64 {
        1 + (self.block.branch_count() + 2 * self.block.choice_count()) as u64 / BRANCHES_IN_UNIT
    }

    /// One round of Gauss and Seidel. It says whether no value changed by more than its share `tolerance`.
    fn sweep(&mut self, constants: &[f64], values: &mut [f64], tolerance: f64) -> bool {
        let (sign, mut is_calm) = (if self.aim == Aim::Most { 1.0 } else { -1.0 }, true);
        for state in (0..self.policy.len()).rev() {
            // With its own value out of the way, a state's loop is solved for at once.
            let before = std::mem::take(&mut values[state]);
            let (mut best, mut best_choice, mut kept) = (f64::NEG_INFINITY, self.policy[state], f64::NEG_INFINITY);
            for choice in self.block.choices(state as u32).filter(|&choice| self.leaving[choice as usize] > 0.0) {
                let earned = constants[choice as usize] + self.block.guessed_mean(choice, values);
                let value = sign * earned / self.leaving[choice as usize];
                if choice == self.policy[state] {
                    kept = value;
                }
                if value > best {
                    (best, best_choice) = (value, choice);
                }
            }
            let slack = tolerance * best.abs();
            if best - kept > slack / 4.0 {
                self.policy[state] = best_choice;
            }
            values[state] = sign * best;
            is_calm &= (values[state] - before).abs() <= slack + NEGLIGIBLE / 4.0;
        }
        is_calm
    }

    fn iterate(
        &mut self,
        sweeps: u64,
        constants: &[f64],
        values: &mut [f64],
        tolerance: f64,
        budget: &mut Budget,
    ) -> Result<bool, Limit> {
        for _ in 0..sweeps {
            budget.spend(self.sweep_work())?;
            budget.limits.count_round();
            if self.sweep(constants, values, tolerance) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives the policy's own values, unless that takes too much work or fails.
    fn evaluate(
        &mut self,
        constants: &[f64],
        values: &mut [f64],
        tolerance: f64,
        budget: &mut Budget,
    ) -> Result<bool, Limit> {
        let (outside, work) = (self.policy.len(), self.sweeps.saturating_mul(self.sweep_work()));
        let right = self.policy.iter().map(|&choice| constants[choice as usize]).collect();
        let (solver, equations) = (
            self.solver.get_or_insert_with(|| PolicySolver::new(work)),
            (self.block, &self.policy[..], outside as u32),
        );
        let solution = solver.solve(equations, right, &values[..outside], tolerance / 2.0, budget)?;
        Ok(solution.map(|solution| values[..outside].copy_from_slice(&solution)).is_some())
    }

    /// Improves `values` until they nearly solve the equations. If they never do, the budget ends it.
    pub fn solve(
        &mut self,
        constants: &[f64],
        values: &mut [f64],
        tolerance: f64,
        budget: &mut Budget,
    ) -> Result<(), Limit> {
        loop {
            if self.solver.is_none() {
                if self.iterate(self.sweeps, constants, values, tolerance, budget)? {
                    return Ok(());
                }
                if self.aim == Aim::Least && !self.block.is_chain() {
                    let outside = self.block.set_of([self.policy.len() as u32]);
                    Backward::new(self.block).steer(&mut self.policy, &outside, |_| true);
                }
            }
            for _ in 0..MOST_POLICIES {
                if !self.evaluate(constants, values, tolerance, budget)? {
                    break;
                }
                if self.iterate(SWEEPS_BETWEEN_POLICIES, constants, values, tolerance, budget)? {
                    return Ok(());
                }
            }
            (self.solver, self.sweeps) = (None, 2 * self.sweeps);
        }
    }
}
