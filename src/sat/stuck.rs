//! Is there a way on from every state? Plans are collected until it is safe to say that one of them always works.
//!
//! A plan is a list of inputs. A state that a run gets to, and in which no plan works, either gives a new plan, or is
//! proved to have none.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::safety::{Likely, find_run};
use super::simulation::{Lanes, last_state};
use super::system::{Held, Run, System, spread};
use super::tidy::tidied;
use crate::gates::{Aig, Lit};
use crate::limits::Limit;

/// Inputs that never change are tried for so many steps.
const LONGEST_STEADY_PLAN: usize = 128;

pub enum Goal {
    Step(Lit),
    /// A state in which some input is no longer held, and no other has come to be.
    FewerHeld,
}

struct Planner<'s> {
    system: &'s System,
    goal: Goal,
    /// The inputs of the plans that never change them, and the steps of each.
    steady: Vec<(Vec<bool>, usize)>,
}

impl Planner<'_> {
    /// Whether a step gets to the goal, for a plan that began in the state `first`. `of` gives the step's gates.
    fn succeeds(&self, aig: &mut Aig, first: &[Lit], of: impl Fn(Lit) -> Lit) -> Lit {
        let (mut no_new, mut one_less) = (Lit::TRUE, Lit::FALSE);
        for held in &self.system.held {
            let (before, after) = (first[self.system.place(held.latch)], of(self.system.next(held.latch)));
            let (is_new, is_gone) = (aig.and(after, !before), aig.and(before, !after));
            (no_new, one_less) = (aig.and(no_new, !is_new), aig.or(one_less, is_gone));
        }
        let goal = if let Goal::Step(goal) = self.goal { of(goal) } else { aig.and(no_new, one_less) };
        aig.and(of(self.system.allowed), goal)
    }

    /// Adds gates for the states in which the plan works.
    fn works(&self, to: &mut System, plan: &[Vec<bool>]) -> Lit {
        let first = self.system.state();
        let (mut state, mut is_allowed, mut works) = (first.clone(), Lit::TRUE, Lit::FALSE);
        for values in plan {
            let mut inputs: Vec<Lit> = values.iter().map(|&value| value.into()).collect();
            for held in &self.system.held {
                inputs[held.input] = to.aig.or(inputs[held.input], state[self.system.place(held.latch)]);
            }
            let step = to.add_step(self.system, &state, &inputs);
            let succeeds = self.succeeds(&mut to.aig, &first, |lit| step.of(lit));
            let succeeds = to.aig.and(is_allowed, succeeds);
            (works, is_allowed) = (to.aig.or(works, succeeds), to.aig.and(is_allowed, step.of(self.system.allowed)));
            state = self.system.latches.iter().map(|latch| step.of(latch.next)).collect();
        }
        works
    }

    /// Such a plan tends to work in many states. It makes no new request, but for one of the `askers` in its first step,
    /// as a port does to end its packet.
    async fn steady_plan(&mut self, from: &System, goal: Lit, askers: &[Held]) -> Option<Vec<Vec<bool>>> {
        let mut random = ChaCha8Rng::seed_from_u64(self.steady.len() as u64);
        // The first lanes have the known plans, then all inputs high, and then all low.
        let known = &self.steady[self.steady.len().saturating_sub(32)..];
        let of_input = |input: usize| {
            let known_values: u64 = known.iter().enumerate().map(|(lane, it)| u64::from(it.0[input]) << lane).sum();
            known_values | (random.next_u64() << 2 | 1) << known.len()
        };
        let mut values: Vec<u64> = (0..from.inputs.len()).map(of_input).collect();
        // With askers, a lane is the plan of the first, and one request.
        values.iter_mut().filter(|_| !askers.is_empty()).for_each(|value| *value = spread(*value & 1 == 1));
        self.system.held.iter().for_each(|held| values[held.input] = spread(false));
        let (mut lanes, mut alive) = (Lanes::new(from, from.latches.iter().map(|latch| latch.samples)), u64::MAX);
        for steps in 1..=LONGEST_STEADY_PLAN {
            from.inputs.iter().zip(&values).for_each(|(&input, &value)| lanes.set(input, value));
            self.system.held.iter().for_each(|held| lanes.set(from.inputs[held.input], lanes.get(held.latch)));
            for (lane, asker) in askers.iter().enumerate().filter(|_| steps == 1) {
                lanes.set(from.inputs[asker.input], lanes.get(asker.latch) | 1 << lane);
            }
            lanes.evaluate();
            if let winners @ 1.. = lanes.get(goal) & alive {
                let inputs: Vec<bool> = values.iter().map(|value| value >> winners.trailing_zeros() & 1 == 1).collect();
                // A plan that was too short is likely to be so again.
                let before = self.steady.iter().filter(|known| known.0 == inputs).map(|known| known.1).max();
                if let Some(asker) = askers.get(winners.trailing_zeros() as usize) {
                    let mut plan = vec![inputs; steps.max(before.unwrap_or(0) + 1)];
                    plan[0][asker.input] = true;
                    return Some(plan);
                }
                let steps = steps.max(before.unwrap_or(0) * 3 / 2);
                self.steady.push((inputs.clone(), steps));
                return Some(vec![inputs; steps]);
            }
            alive &= lanes.get(from.allowed);
            lanes.advance(u64::MAX);
            from.meter.spend(from.inputs.len() as u64).await;
        }
        None
    }

    async fn plan(&mut self, state: &[bool]) -> Result<Option<Vec<Vec<bool>>>, Limit> {
        let mut from = self.system.starting_in(state);
        let first: Vec<Lit> = state.iter().map(|&value| value.into()).collect();
        let goal = self.succeeds(&mut from.aig, &first, |lit| lit);
        for askers in [&[][..]].into_iter().chain(self.system.held.chunks(64)) {
            if let Some(plan) = self.steady_plan(&from, goal, askers).await {
                return Ok(Some(plan));
            }
        }
        let Some(run) = find_run(&mut from, goal, Likely::Either).await? else { return Ok(None) };
        Ok(Some(tidied(&from, goal, run).await.0.inputs))
    }
}

/// A run to a state with `needs_way`, from which the goal is out of reach, and whether no such run is shorter.
pub async fn dead_end(system: &System, needs_way: Lit, goal: Goal) -> Result<Option<(Run, bool)>, Limit> {
    let mut planner = Planner { system, goal, steady: Vec::new() };
    let (mut planned, mut has_no_plan, mut memory) = (system.clone(), needs_way, system.meter.holding());
    while let Some(run) = find_run(&mut planned, has_no_plan, Likely::Proof).await? {
        let mut plan = planner.plan(&last_state(system, &run)).await?;
        if plan.is_none() {
            // A nearer state without a plan may be no dead end.
            let (mut run, is_shortest) = tidied(&planned, has_no_plan, run).await;
            plan = planner.plan(&last_state(system, &run)).await?;
            if plan.is_none() {
                run.inputs.pop();
                return Ok(Some((run, is_shortest)));
            }
        }
        let works = planner.works(&mut planned, &plan.expect("there is one"));
        has_no_plan = planned.aig.and(has_no_plan, !works);
        memory.set(planned.bytes());
    }
    Ok(None)
}
