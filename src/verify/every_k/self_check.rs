//! A proof checks itself, as a witness does: the abstraction has to have the real steps of a few small instances.

use super::problem::Obstacle;
use super::sampling::random_run;
use crate::ir::Path;
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;

/// How far above the first value that the abstraction claims the values to check lie.
const OFFSETS: [i64; 4] = [0, 1, 2, 5];
const RUNS: u64 = 4;
const STEPS_PER_PROCESS: usize = 12;
const MAX_STEPS: usize = 256;

/// The values to check, of those in a range that an abstraction claims.
pub fn checked_values(claimed: std::ops::Range<i64>) -> impl Iterator<Item = i64> {
    OFFSETS.into_iter().map(move |offset| claimed.start + offset).filter(move |&value| value < claimed.end)
}

/// Says whether the abstraction has all of these real steps of the instance for a value.
pub type Covers<'a> = dyn FnMut(i64, &Program, &Path) -> Result<bool, Limit> + 'a;

/// `instance` gives the model for a value, if the text compiles for it.
pub fn self_check(
    instance: &dyn Fn(i64) -> Option<Program>,
    claimed: std::ops::Range<i64>,
    limits: &Limits,
    covers: &mut Covers,
) -> Result<(), Obstacle> {
    for value in checked_values(claimed) {
        let Some(program) = instance(value) else { continue };
        let length = MAX_STEPS.min(STEPS_PER_PROCESS * program.model.sorts.points().max(4));
        for seed in 0..RUNS {
            let run = match random_run(&program, seed, length, limits, &|_| false) {
                Ok(run) => run,
                Err(Stop::Limit(limit)) => return Err(limit.into()),
                Err(Stop::Error(_)) => return Err(Obstacle::SelfCheck(value, "misses a run-time error")),
            };
            if !covers(value, &program, &run)? {
                return Err(Obstacle::SelfCheck(value, "misses a real step"));
            }
        }
    }
    Ok(())
}
