//! Runs an engine's witness on the machine itself, and checks that it shows what it is said to.

use super::port::Service;
use super::{Arbiter, Port};
use crate::ir::{Path, Runner, Trace, TraceStep};
use crate::limits::{Limits, Stop};
use crate::marked::Bound;

/// What a run is said to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Wait(usize, Bound),
    Overtakes(usize, Bound),
    /// It ends with the port waiting. That nothing gets it served from there is more than a run can show.
    Stuck(usize),
    AtOnce(usize),
    /// Only that the machine has this run.
    Example,
}

impl Arbiter<'_> {
    fn is_served(&self, step: &TraceStep, port: usize) -> bool {
        self.ports[port].service(step) == Service::Served
    }

    fn waits(&self, step: &TraceStep, port: usize) -> bool {
        self.ports[port].service(step) == Service::Waits
    }

    fn can_start_in(&self, state: &[u64], limits: &Limits) -> Result<bool, Stop> {
        let Some(start) = self.circuit.map(|circuit| &circuit.gates().start) else {
            return self.machine_can_start_in(state, limits);
        };
        let mut known = state.to_vec();
        start.unknown.iter().for_each(|&latch| known[latch / 64] &= !(1 << (latch % 64)));
        Ok(start.states.iter().any(|(latches, _)| *latches == known))
    }

    /// The first of the steps at the end throughout which the port waits.
    pub fn start_of_last_wait(&self, trace: &Trace, port: usize) -> usize {
        trace.steps.iter().rposition(|step| !self.waits(step, port)).map_or(0, |before| before + 1)
    }

    fn count_served(&self, steps: &[TraceStep]) -> u64 {
        steps.iter().flat_map(|step| (0..self.ports.len()).filter(|&port| self.is_served(step, port))).count() as u64
    }

    fn holds_requests(&self, trace: &Trace) -> bool {
        let following = trace.steps.iter().skip(1).chain(trace.repeats_from.and_then(|first| trace.steps.get(first)));
        let gives_up =
            |port: &Port, step, next| port.service(step) == Service::Waits && port.service(next) == Service::Idle;
        let holds = |(step, next)| !self.ports.iter().any(|port| gives_up(port, step, next));
        trace.steps.iter().zip(following).all(holds)
    }

    fn shows(&self, trace: &Trace, claim: Claim) -> bool {
        let last_wait = |port| &trace.steps[self.start_of_last_wait(trace, port)..];
        let endless_wait = |port| {
            let first = trace.repeats_from.filter(|&first| first >= self.start_of_last_wait(trace, port))?;
            Some(&trace.steps[first..])
        };
        match claim {
            Claim::Wait(port, Bound::Finite(steps)) => last_wait(port).len() as u64 == steps,
            Claim::Wait(port, Bound::Unbounded) => endless_wait(port).is_some(),
            Claim::Overtakes(port, Bound::Finite(times)) => self.count_served(last_wait(port)) == times,
            Claim::Overtakes(port, Bound::Unbounded) => {
                endless_wait(port).is_some_and(|all| self.count_served(all) > 0)
            }
            Claim::Stuck(port) => !last_wait(port).is_empty(),
            Claim::AtOnce(ports) => {
                self.count_served(&trace.steps[trace.steps.len().saturating_sub(1)..]) == ports as u64
            }
            Claim::Example => true,
        }
    }
}

/// No step enters the sink, and a loop comes back to its first state.
fn is_whole(trace: &Trace) -> bool {
    let Some(end) = &trace.end else { return false };
    let closes = |first| first < trace.steps.len() && trace.state(first).is_some_and(|at| at.packed == end.packed);
    trace.repeats_from.is_none_or(closes)
}

/// Starts a loop as early as it can. An engine's states also say who waits, so its loop closes later than the machine's.
fn tighten(trace: &mut Trace) {
    fn key(step: &TraceStep) -> impl PartialEq {
        (step.state.as_ref().map(|state| &state.packed), &step.input, &step.outputs)
    }
    while let Some(first @ 1..) = trace.repeats_from
        && is_whole(trace)
        && key(&trace.steps[first - 1]) == key(&trace.steps[trace.steps.len() - 1])
    {
        trace.end = trace.steps.pop().and_then(|last| last.state);
        trace.repeats_from = Some(first - 1);
    }
}

pub fn replay(arbiter: &Arbiter, run: &Path, claim: Claim, limits: &Limits) -> Result<Trace, Stop> {
    if !arbiter.can_start_in(&run.start, limits)? {
        return Err(Trace::refusal().into());
    }
    let mut trace = Trace::replay(arbiter.machine, run, limits)?;
    tighten(&mut trace);
    if is_whole(&trace) && arbiter.holds_requests(&trace) && arbiter.shows(&trace, claim) {
        Ok(trace)
    } else {
        Err(Trace::refusal().into())
    }
}

/// A run that ends with a longest wait, and one more step on the same input, if that serves the port.
pub fn until_served(arbiter: &Arbiter, trace: &Trace, port: usize, limits: &Limits) -> Option<Trace> {
    let mut places: Vec<_> = (0..=trace.steps.len()).map(|at| Some(trace.state(at)?.packed.clone())).collect();
    let word = [trace.word(), vec![trace.steps.last()?.input.clone()]].concat();
    let branches = Runner::new(arbiter.machine, limits).step(places.last()?, &word).ok()?;
    let (outputs, next, probability) = branches.into_iter().next()?;
    let (input, outputs, probability) = (word.last()?.clone(), Some(outputs), Some(probability));
    let step = TraceStep { input, outputs, probability, ..TraceStep::default() };
    places.push(next);
    let is_served = arbiter.is_served(&step, port);
    is_served.then(|| Trace::through(arbiter.machine, places, [&trace.steps[..], &[step]].concat()))
}
