//! Shares the steps among independent runs, and the runs among the threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::lanes::{Batch, InTurn, Mishap, WIDTHS, on_tape};
use super::plant::Plant;
use super::unroll::unroll;
use crate::ir::{Dice, Stream};
use crate::limits::{Limits, Stop};

/// Fewer leave a run too short to cut into slices.
pub const FEWEST_STEPS: u64 = 1000;
/// With more, a slice's counts would not fit.
pub const MOST_STEPS: u64 = 1_000_000_000_000;

/// Many runs find a rare closed class and fill the threads, and long ones forget their start. So both grow alike: 32 runs
/// up to two million steps, and at most 256.
const STEPS_FOR_A_BATCH: u64 = 1 << 19;
const BATCHES: (u64, u64) = (1, 8);
/// The limits are looked at after about so many operations of a tape.
const OPERATIONS_BETWEEN_CHECKS: usize = 1 << 18;

#[derive(Clone, Copy, Debug)]
pub struct Simulation {
    /// Of all runs together.
    pub steps: u64,
    pub seed: u64,
}

impl Simulation {
    pub fn runs(&self) -> usize {
        WIDTHS[0] * (self.steps / STEPS_FOR_A_BATCH).isqrt().clamp(BATCHES.0, BATCHES.1) as usize
    }

    pub fn steps_of_a_run(&self) -> u64 {
        self.steps / self.runs() as u64
    }
}

/// Counts what some runs show.
pub trait Tally {
    /// What one run has shown.
    type Record: Send;

    /// Whether each run still takes steps.
    fn live(&self) -> &[bool];

    /// Takes the readings of the step with this number, from 0. It may start runs afresh.
    fn count(&mut self, step: u64, readings: &[f64], batch: &mut dyn Batch) -> Result<(), Mishap>;

    fn records(self) -> Vec<Self::Record>;
}

/// Where something went wrong: the step, whether it was the tally that found it, and the run.
type Failure = ((u64, bool, usize), Stop);

struct Progress<'p> {
    /// No run need go beyond the step in which one has failed.
    last_step: AtomicU64,
    steps_between_checks: u64,
    limits: &'p Limits,
}

impl Progress<'_> {
    fn follow(&self, batch: &mut dyn Batch, tally: &mut impl Tally, probes: usize) -> Result<(), Failure> {
        let width = tally.live().len();
        let mut readings = vec![0.0; probes * width];
        (0..width).try_for_each(|lane| batch.start(lane)).map_err(|(lane, stop)| ((0, false, lane), stop))?;
        let mut step = 0;
        while tally.live().contains(&true) && step < self.last_step.load(Relaxed) {
            batch.step(tally.live(), &mut readings).map_err(|(lane, stop)| ((step + 1, false, lane), stop))?;
            tally.count(step, &readings, batch).map_err(|(lane, stop)| ((step + 1, true, lane), stop))?;
            step += 1;
            if step.is_multiple_of(self.steps_between_checks) {
                self.limits.progress.simulated.fetch_add(self.steps_between_checks as usize * width, Relaxed);
                self.limits.check().map_err(|limit| ((step, true, width), limit.into()))?;
            }
        }
        Ok(())
    }
}

/// The record of each run, in order. `tally` gets streams of its own, one for each of its runs.
pub fn run_all<T: Tally>(
    plant: &Plant,
    simulation: Simulation,
    limits: &Limits,
    tally: impl Fn(&[Stream]) -> T + Sync,
) -> Result<Vec<T::Record>, Stop> {
    let (runs, tape) = (simulation.runs(), unroll(plant));
    // The width changes no result. The points of a sweep fill the threads too.
    let points = limits.progress.points.load(Relaxed).max(1);
    let fills_threads = |width: &usize| runs / width * points >= rayon::current_num_threads();
    let width = if tape.is_some() { WIDTHS.into_iter().find(fills_threads).unwrap_or(WIDTHS[2]) } else { 1 };
    let operations = tape.as_ref().map_or(OPERATIONS_BETWEEN_CHECKS / 64, |tape| tape.operations() + 64);
    let steps_between_checks = OPERATIONS_BETWEEN_CHECKS.div_ceil(operations).next_power_of_two() as u64;
    let batch = |streams: &[Stream]| -> Box<dyn Batch> {
        match &tape {
            Some(tape) => on_tape(plant, tape, streams, limits),
            None => Box::new(InTurn::new(plant, streams, limits)),
        }
    };
    let pace = Pace { width, probes: plant.sampler.rig.probes.len(), steps_between_checks };
    run_batches(simulation, pace, limits, batch, tally)
}

pub struct Pace {
    /// The runs of a batch, and the readings that each gives in a step.
    pub width: usize,
    pub probes: usize,
    pub steps_between_checks: u64,
}

/// As [`run_all`], for any kind of batch.
pub fn run_batches<'b, T: Tally>(
    simulation: Simulation,
    Pace { width, probes, steps_between_checks }: Pace,
    limits: &Limits,
    batch: impl Fn(&[Stream]) -> Box<dyn Batch + 'b> + Sync,
    tally: impl Fn(&[Stream]) -> T + Sync,
) -> Result<Vec<T::Record>, Stop> {
    let (mut dice, runs) = (Dice::new(simulation.seed), simulation.runs());
    let [streams, own_streams] = [(); 2].map(|()| Vec::from_iter((0..runs).map(|_| dice.stream())));
    let progress = Progress { last_step: u64::MAX.into(), steps_between_checks, limits };
    limits.progress.simulated.store(0, Relaxed);
    let follow = |first: usize| {
        let (streams, mut tally) = (&streams[first..first + width], tally(&own_streams[first..first + width]));
        let followed = progress.follow(&mut *batch(streams), &mut tally, probes);
        followed.map(|()| tally.records()).map_err(|((step, is_tallys, lane), stop)| {
            progress.last_step.fetch_min(step, Relaxed);
            ((step, is_tallys, first + lane), stop)
        })
    };
    let results: Vec<_> = (0..runs / width).into_par_iter().map(|batch| follow(batch * width)).collect();
    let failures = results.iter().filter_map(|result| result.as_ref().err());
    match failures.min_by_key(|failure| failure.0) {
        Some(((step @ 1.., _, run), Stop::Error(error))) => {
            Err(error.clone().note(format!("in step {step} of run {}, with seed {}", run + 1, simulation.seed)).into())
        }
        Some((.., stop)) => Err(stop.clone()),
        None => Ok(results.into_iter().flatten().flatten().collect()),
    }
}
