//! The throughput and the waits of some ports, from runs that someone else takes.

use super::interval::Estimate;
use super::lanes::{Batch, Mishap, float};
use super::long_run::{Ledger, LongRun, Meter};
use super::runs::{Pace, Simulation, run_batches};
use crate::ir::Stream;
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;

/// For each port: it is served, 1, it waits, and it makes a new request.
const PROBES_A_PORT: usize = 4;
const STEPS_BETWEEN_CHECKS: u64 = 64;

/// What a step is to a port.
#[derive(Clone, Copy, Default)]
pub struct Requests {
    pub is_served: bool,
    pub waits: bool,
}

/// One run. A port that waited asks again.
pub trait Queue {
    /// Takes a step.
    fn serve(&mut self, ports: &mut [Requests]) -> Result<(), Stop>;
}

#[derive(Clone)]
pub struct Waited {
    pub throughput: Result<Estimate, Limit>,
    pub mean: Result<Estimate, Limit>,
    pub quantile: Result<Estimate, Limit>,
    /// The runs were slow to forget their start, and an interval is wider for that.
    pub is_slow: bool,
}

struct Alone<Q> {
    queue: Result<Q, Stop>,
    now: Vec<Requests>,
    before: Vec<Requests>,
}

impl<Q: Queue> Batch for Alone<Q> {
    fn start(&mut self, lane: usize) -> Result<(), Mishap> {
        self.queue.as_ref().map(drop).map_err(|stop| (lane, stop.clone()))
    }

    fn step(&mut self, _: &[bool], readings: &mut [f64]) -> Result<(), Mishap> {
        std::mem::swap(&mut self.now, &mut self.before);
        let queue = self.queue.as_mut().map_err(|stop| stop.clone());
        queue.and_then(|queue| queue.serve(&mut self.now)).map_err(|stop| (0, stop))?;
        for ((readings, now), before) in readings.chunks_mut(PROBES_A_PORT).zip(&self.now).zip(&self.before) {
            let is_new = (now.is_served || now.waits) && !before.waits;
            readings.copy_from_slice(&[now.is_served, true, now.waits, is_new].map(f64::from));
        }
        Ok(())
    }
}

/// For each port, with this quantile of its waits. `alike` has for each the first that is known to fare the same.
pub fn estimate_waits<Q: Queue>(
    start: impl Fn(Stream) -> Result<Q, Stop> + Sync,
    alike: &[usize],
    fraction: &Rational,
    simulation: Simulation,
    limits: &Limits,
) -> Result<Vec<Waited>, Stop> {
    let meters = alike.iter().enumerate().flat_map(|(port, &first)| {
        [0, 1].map(|part| Meter {
            account: 2 * first + part,
            probe: PROBES_A_PORT * port + 2 * part,
            is_delay: part == 1,
        })
    });
    let (meters, steps, idle) =
        (Vec::from_iter(meters), simulation.steps_of_a_run(), vec![Requests::default(); alike.len()]);
    let pace = Pace { width: 1, probes: PROBES_A_PORT * alike.len(), steps_between_checks: STEPS_BETWEEN_CHECKS };
    let batch = |streams: &[Stream]| {
        Box::new(Alone { queue: start(streams[0]), now: idle.clone(), before: idle.clone() }) as Box<dyn Batch>
    };
    let tally = |streams: &[Stream]| LongRun::new(&meters, meters.len(), steps, streams);
    let records = run_batches(simulation, pace, limits, batch, tally)?;
    let mut ports: Vec<Waited> = Vec::new();
    for &first in alike {
        let [served, waits] =
            [0, 1].map(|part| Ledger { runs: records.iter().map(|run| &run[2 * first + part]).collect(), steps });
        let waited = || {
            let (throughput, mean) = (served.ratio("the runs were too short"), waits.mean_delay());
            let is_slow = [&throughput, &mean].into_iter().flatten().any(|settled| settled.is_slow);
            Waited {
                is_slow,
                throughput: throughput.and_then(|settled| settled.interval.clamped((0.0, 1.0)).rounded()),
                quantile: mean.as_ref().map_err(Limit::clone).and_then(|_| waits.quantile(float(fraction))),
                mean: mean.and_then(|settled| settled.interval.rounded()),
            }
        };
        ports.push(ports.get(first).cloned().unwrap_or_else(waited));
    }
    Ok(ports)
}
