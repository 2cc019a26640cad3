//! Runs an engine's witness on the machine itself, and checks that it shows what it is said to.

use super::{Arbiter, Moment, PortStep, history};
use crate::ir::{Path, Runner, Trace, TraceStep};
use crate::limits::{Limits, Stop};
use crate::marked::Bound;

/// What a run is said to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Wait(usize, Bound),
    Overtakes(usize, Bound),
    /// Its loop ends every transaction, and the port waits throughout while rivals begin some.
    Starves(usize),
    /// The same, while no rival is served.
    Blocked(usize),
    Interrupted,
    Unbalanced,
    /// It ends with the port waiting. That nothing gets it served from there is more than a run can show.
    Stuck(usize),
    AtOnce(usize),
    /// Only that the machine has this run.
    Example,
}

impl Arbiter<'_> {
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
        let moments = &history(&self.bus, trace)[..trace.steps.len()];
        moments.iter().rposition(|moment| !moment.ports[port].waits()).map_or(0, |before| before + 1)
    }

    fn shows(&self, trace: &Trace, claim: Claim) -> bool {
        let moments = history(&self.bus, trace);
        let (once, again) = moments.split_at(trace.steps.len());
        let last_wait = |port| &once[self.start_of_last_wait(trace, port)..];
        let waits_for_ever = |port: usize| !again.is_empty() && again.iter().all(|moment| moment.ports[port].waits());
        let overtakes = |moments: &[Moment], port| moments.iter().map(|moment| moment.overtakes(port)).sum::<u64>();
        let lets_go = |step: &PortStep| if self.bus.is_held { !step.holds } else { !step.stays_open };
        let is_fair =
            || (0..self.ports()).all(|port| waits_for_ever(port) || again.iter().any(|it| lets_go(&it.ports[port])));
        let gain = |moments: &[Moment]| moments.iter().map(Moment::gain).sum::<i64>();
        let is_shown = match claim {
            Claim::Wait(port, Bound::Finite(steps)) => last_wait(port).len() as u64 == steps,
            Claim::Wait(port, Bound::Unbounded) => waits_for_ever(port),
            Claim::Overtakes(port, Bound::Finite(times)) => overtakes(last_wait(port), port) == times,
            Claim::Overtakes(port, Bound::Unbounded) => waits_for_ever(port) && overtakes(again, port) > 0,
            Claim::Starves(port) => waits_for_ever(port) && overtakes(again, port) > 0 && is_fair(),
            Claim::Blocked(port) => {
                waits_for_ever(port) && !again.iter().any(|it| it.rivals(port).any(PortStep::is_served)) && is_fair()
            }
            Claim::Stuck(port) => !last_wait(port).is_empty(),
            Claim::AtOnce(ports) => once.last().is_some_and(|last| last.at_once() == ports),
            Claim::Interrupted => once.last().is_some_and(|last| last.interrupted().is_some()),
            Claim::Unbalanced => gain(once) < 0 || gain(again) > 0,
            Claim::Example => true,
        };
        is_shown && moments.iter().all(|moment| moment.is_legal)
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
    if is_whole(&trace) && arbiter.shows(&trace, claim) { Ok(trace) } else { Err(Trace::refusal().into()) }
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
    let longer = Trace::through(arbiter.machine, places, [&trace.steps[..], &[step]].concat());
    let last = history(&arbiter.bus, &longer).pop()?;
    (last.is_legal && last.ports[port].is_served() && arbiter.dead_ends.is_empty()).then_some(longer)
}
