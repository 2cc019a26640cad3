//! Replays the runs behind an audit's answers. An answer whose run does not replay is withdrawn.

use std::collections::BTreeMap;

use super::report::{Finding, Run};
use crate::audit::{self, Arbiter, Arrivals, Claim, Part, PortWaits, SetRates, Shown, Waits, history, part};
use crate::diagnostic::Diagnostic;
use crate::gates::Signal;
use crate::ir::{Path, Trace};
use crate::limits::Limits;
use crate::marked::Bound;

/// Names the grants, or the sink, that make a run what it is, and marks the step of a breach.
fn blame(arbiter: &Arbiter, run: &mut Run) {
    let (bus, Some(last)) = (&arbiter.bus, run.moments.last()) else { return };
    let since = run.trace.repeats_from.unwrap_or(run.moments.len() - 1);
    run.port = run.port.or(last.interrupted().filter(|_| run.shows == Finding::Interrupted));
    let is_rival = |moment: &audit::Moment, port: usize| {
        run.port.is_none_or(|own| own != port && moment.ports[own].target == moment.ports[port].target)
    };
    let is_served =
        |port: &usize| run.moments[since..].iter().any(|it| it.ports[*port].is_served() && is_rival(it, *port));
    let name = |signal| match signal {
        Signal::Input(input) => run.trace.alphabet.inputs.name(input),
        Signal::Output(output) => run.trace.alphabet.outputs.name(output),
    };
    run.cause = match run.shows {
        Finding::Starvation | Finding::Multiple | Finding::Interrupted => {
            (0..arbiter.ports()).filter(is_served).map(|port| bus.ports[port].names[1].clone()).collect()
        }
        Finding::Blocked => {
            let is_served = |at: &usize| run.moments[since..].iter().any(|it| it.neighbours[*at].is_served());
            (0..bus.neighbours.len()).filter(is_served).map(|at| bus.neighbours[at].names[1].clone()).collect()
        }
        Finding::Unbalanced => {
            bus.support(bus.sinks.clone()).into_iter().filter(|it| matches!(it, Signal::Output(_))).map(name).collect()
        }
        _ => Vec::new(),
    };
    let note = match (run.shows, run.port) {
        (Finding::Interrupted, Some(port)) => format!("{} still holds the resource", bus.ports[port].names[0]),
        (Finding::Unbalanced, _) if run.trace.repeats_from.is_none() => "more has left than was served".to_owned(),
        _ => return,
    };
    run.trace.steps[since].note = Some(note);
}

pub struct Replayer<'a> {
    arbiter: &'a Arbiter<'a>,
    limits: Limits,
    pub runs: Vec<Run>,
}

impl<'a> Replayer<'a> {
    pub fn new(arbiter: &'a Arbiter<'a>, limits: Limits) -> Replayer<'a> {
        Replayer { arbiter, limits, runs: Vec::new() }
    }

    fn add(
        &mut self,
        arbiter: &Arbiter,
        shows: Finding,
        port: Option<usize>,
        run: Option<&Path>,
        claim: Claim,
    ) -> Result<Part<()>, Diagnostic> {
        let Some(run) = run else { return Ok(Err(Trace::refusal())) };
        Ok(part(audit::replay(arbiter, run, claim, &self.limits))?.map(|mut trace| {
            if let Some(port) = port.filter(|_| claim != Claim::Example) {
                let first = arbiter.start_of_last_wait(&trace, port);
                let [request, _] = &arbiter.bus.ports[port].names;
                trace.steps[first].note = Some(format!("{request} waits from here on"));
                if let Claim::Wait(_, Bound::Finite(_)) = claim {
                    trace = audit::until_served(arbiter, &trace, port, &self.limits).unwrap_or(trace);
                }
            }
            // Each engine closes a loop in its own way.
            let may_be_shorter =
                run.may_detour || claim != Claim::Example && run.repeats_from.is_some() && run.steps.len() > 1;
            let mut moments = history(&arbiter.bus, &trace);
            moments.truncate(trace.steps.len());
            let mut run =
                Run { shows, port, shortest: may_be_shorter.then_some(false), cause: Vec::new(), trace, moments };
            blame(arbiter, &mut run);
            self.runs.push(run);
        }))
    }

    /// Replays one run for each value of a field that has a claim, the greatest first.
    fn confirm_field<T: Copy + Ord>(
        &mut self,
        shows: Finding,
        ports: &mut [PortWaits],
        field: fn(&mut PortWaits) -> &mut Part<Shown<T>>,
        claim: fn(usize, T) -> Option<Claim>,
    ) -> Result<(), Diagnostic> {
        let mut first_with = BTreeMap::new();
        for (port, waits) in ports.iter_mut().enumerate() {
            if let Ok(shown) = field(waits) {
                let first = first_with.entry(shown.value).or_insert((port, None));
                if first.1.is_none() {
                    *first = (port, shown.run.clone());
                }
            }
        }
        for (value, (port, run)) in first_with.into_iter().rev() {
            let Some(claim) = claim(port, value) else { continue };
            if let Err(limit) = self.add(self.arbiter, shows, Some(port), run.as_ref(), claim)? {
                let alike = ports.iter_mut().map(field).filter(|it| it.as_ref().is_ok_and(|it| it.value == value));
                alike.for_each(|part| *part = Err(limit.clone()));
            }
        }
        Ok(())
    }

    pub fn confirm_waits(&mut self, waits: &mut Waits) -> Result<(), Diagnostic> {
        let ports = &mut waits.ports;
        let starves = |port, starves: bool| starves.then_some(Claim::Starves(port));
        self.confirm_field(Finding::Starvation, ports, |port| &mut port.starves, starves)?;
        let stuck = |port, stuck: bool| stuck.then_some(Claim::Stuck(port));
        self.confirm_field(Finding::Stuck, ports, |port| &mut port.stuck, stuck)?;
        let blocked = |port, blocked: bool| blocked.then_some(Claim::Blocked(port));
        self.confirm_field(Finding::Blocked, ports, |port| &mut port.blocked, blocked)?;
        let wait = |port, steps| (steps > Bound::Finite(0)).then_some(Claim::Wait(port, steps));
        self.confirm_field(Finding::Wait, ports, |port| &mut port.wait, wait)?;
        let overtakes = |port, times| (times > Bound::Finite(0)).then_some(Claim::Overtakes(port, times));
        self.confirm_field(Finding::Overtakes, ports, |port| &mut port.overtakes, overtakes)?;
        if let Ok(Shown { value: most @ 2.., run }) = &waits.most_at_once
            && let Err(limit) = self.add(self.arbiter, Finding::Multiple, None, run.as_ref(), Claim::AtOnce(*most))?
        {
            waits.most_at_once = Err(limit);
        }
        for (part, shows, claim) in [
            (&mut waits.unbalanced, Finding::Unbalanced, Claim::Unbalanced),
            (&mut waits.interrupted, Finding::Interrupted, Claim::Interrupted),
        ] {
            if let Ok(Shown { value: true, run }) = &*part
                && let Err(limit) = self.add(self.arbiter, shows, None, run.as_ref(), claim)?
            {
                *part = Err(limit);
            }
        }
        Ok(())
    }

    /// `drawn` is the arbiter whose rates they are.
    pub fn confirm_skew(&mut self, drawn: &Arbiter, set: &SetRates) -> Result<Part<()>, Diagnostic> {
        let ports = set.extremes().map(|(port, _)| port);
        self.add_sample(drawn, Finding::Unequal, [ports[1], ports[0]], part(set.run(drawn, &self.limits))?)
    }

    /// The first of the ports has a greater mean wait than the second.
    pub fn confirm_bias(
        &mut self,
        drawn: &Arbiter,
        arrivals: Arrivals,
        ports: [usize; 2],
    ) -> Result<Part<()>, Diagnostic> {
        self.add_sample(
            drawn,
            Finding::Biased,
            ports,
            part(audit::run_under_load(drawn, arrivals, ports, &self.limits))?,
        )
    }

    fn add_sample(
        &mut self,
        drawn: &Arbiter,
        shows: Finding,
        [slighted, favoured]: [usize; 2],
        run: Part<Path>,
    ) -> Result<Part<()>, Diagnostic> {
        let added = run.map_or_else(
            |limit| Ok(Err(limit)),
            |run| self.add(drawn, shows, Some(slighted), Some(&run), Claim::Example),
        )?;
        let run = self.runs.last_mut().filter(|_| added.is_ok());
        run.into_iter().for_each(|run| run.cause = vec![drawn.bus.ports[favoured].names[1].clone()]);
        Ok(added)
    }
}
