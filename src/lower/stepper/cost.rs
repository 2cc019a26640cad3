//! What a path through a step costs. One model's takes a thousand times as long as another's.

use super::ModelStepper;
use crate::budget::Budget;
use crate::ir::{Dice, Draft, Input, Machine, Stepper};
use crate::limits::Limits;
use crate::lower::Program;
use crate::lower::movers::instances;

/// So many states of a random run are listed, each for so many paths, within this much work in all.
const SAMPLED_STATES: usize = 3;
const SAMPLED_PATHS: usize = 24;
/// A path may visit every instance, so a model with many gets fewer paths: this many visits from each state.
const SAMPLED_VISITS: usize = 2400;
const SAMPLING_WORK: u64 = 1 << 17;
/// So many rounds of a loop or calls are part of any path, and then so many are a unit of work.
const FREE_ROUNDS: u64 = 32;
const ROUNDS_A_UNIT: u64 = 2;

/// Beyond that of the simplest path. It is sampled once, since what the caches save depends on the threads.
pub fn path_work(program: &Program) -> u64 {
    let (limits, alphabet, mut dice) = (Limits::default(), program.alphabet(), Dice::new(0));
    let (mut stepper, mut draft) = (ModelStepper::new(program), Draft::new(program, &limits));
    (stepper.has_limits, stepper.frame.budget) = (true, Budget::new("the sample", SAMPLING_WORK, &limits));
    draft.dice = Some(Dice::new(1));
    if stepper.start(&mut draft).is_err() {
        return 0;
    }
    let (mut state, mut rounds, mut paths) = (draft.branch(0).1.to_vec(), 0, 0);
    let most_paths = (SAMPLED_VISITS / instances(&program.model).len().max(1)).clamp(2, SAMPLED_PATHS);
    for _ in 0..SAMPLED_STATES {
        let (mut listed, before) = (Draft::new(program, &limits), stepper.frame.budget.left());
        listed.max_work = most_paths;
        // A limit or an error ends it early, and those paths count.
        drop(stepper.step(&state, None, &mut listed));
        rounds += before - stepper.frame.budget.left();
        paths += listed.work.min(most_paths).max(listed.branch_count()).max(1) as u64;
        let signals = alphabet.inputs.all().filter(|_| dice.below(2) == 1).collect();
        let input = Input { mover: dice.below(alphabet.mover_count() as u64) as u32, signals };
        draft.clear();
        match stepper.step(&state, Some(&input), &mut draft) {
            Ok(()) if draft.branch_count() > 0 => state = draft.branch(0).1.to_vec(),
            _ => break,
        }
    }
    (rounds / paths).saturating_sub(FREE_ROUNDS) / ROUNDS_A_UNIT
}
