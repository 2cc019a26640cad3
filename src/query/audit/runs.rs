//! Replays the runs behind an audit's answers. An answer whose run does not replay is withdrawn.

use std::collections::BTreeMap;

use super::report::{Finding, Run};
use crate::audit::{self, Arbiter, Claim, Part, PortWaits, SetRates, Shown, Waits, part};
use crate::diagnostic::Diagnostic;
use crate::ir::{Path, Trace};
use crate::limits::Limits;
use crate::marked::Bound;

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
                let [request, _] = arbiter.ports[port].names(&trace.alphabet);
                trace.steps[first].note = Some(format!("{request} waits from here on"));
                if let Claim::Wait(_, Bound::Finite(_)) = claim {
                    trace = audit::until_served(arbiter, &trace, port, &self.limits).unwrap_or(trace);
                }
            }
            // Each engine closes a loop in its own way.
            let may_be_shorter =
                run.may_detour || claim != Claim::Example && run.repeats_from.is_some() && run.steps.len() > 1;
            self.runs.push(Run { shows, port, shortest: may_be_shorter.then_some(false), trace });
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
        let starves = |port, starves: bool| starves.then_some(Claim::Overtakes(port, Bound::Unbounded));
        self.confirm_field(Finding::Starvation, ports, |port| &mut port.starves, starves)?;
        let stuck = |port, stuck: bool| stuck.then_some(Claim::Stuck(port));
        self.confirm_field(Finding::Stuck, ports, |port| &mut port.stuck, stuck)?;
        let wait = |port, steps| (steps > Bound::Finite(0)).then_some(Claim::Wait(port, steps));
        self.confirm_field(Finding::Wait, ports, |port| &mut port.wait, wait)?;
        let overtakes = |port, times| (times > Bound::Finite(0)).then_some(Claim::Overtakes(port, times));
        self.confirm_field(Finding::Overtakes, ports, |port| &mut port.overtakes, overtakes)?;
        if let Ok(Shown { value: most @ 2.., run }) = &waits.most_at_once
            && let Err(limit) = self.add(self.arbiter, Finding::Multiple, None, run.as_ref(), Claim::AtOnce(*most))?
        {
            waits.most_at_once = Err(limit);
        }
        Ok(())
    }

    /// `drawn` is the arbiter whose rates they are.
    pub fn confirm_skew(&mut self, drawn: &Arbiter, set: &SetRates) -> Result<Part<()>, Diagnostic> {
        let [_, (slighted, _)] = set.extremes();
        match part(set.run(drawn, &self.limits))? {
            Ok(run) => self.add(drawn, Finding::Unequal, Some(slighted), Some(&run), Claim::Example),
            Err(limit) => Ok(Err(limit)),
        }
    }
}
