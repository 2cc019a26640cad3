//! What each step of a run is to the ports, worked out from the definitions and without the monitors.

use crate::gates::{Bus, Lit, Requester, Signal};
use crate::ir::{Input, Trace};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PortStep {
    pub asks: bool,
    pub is_granted: bool,
    pub holds: bool,
    pub target: Vec<bool>,
    /// A transaction of an earlier step goes on in this one.
    pub was_open: bool,
    /// Its transaction goes on after this step.
    pub stays_open: bool,
}

impl PortStep {
    /// `value` gives each condition's in the step.
    pub fn new(port: &Requester, before: &PortStep, value: impl Fn(Lit) -> bool) -> PortStep {
        let (asks, is_granted, holds) = (value(port.asks), value(port.is_granted), value(port.holds));
        let (target, was_open) = (Vec::from_iter(port.target.iter().map(|&it| value(it))), before.stays_open && holds);
        let stays_open = if asks && is_granted { !value(port.is_last) } else { was_open };
        PortStep { asks, is_granted, holds, target, was_open, stays_open }
    }

    /// Whether the port keeps to its protocol.
    pub fn may_follow(&self, before: &PortStep) -> bool {
        // `==` calls `memcmp`, which is slow for the empty targets of most ports.
        let keeps_target = !before.waits() && !self.was_open || self.target.iter().eq(&before.target);
        (self.asks || !before.waits()) && (self.holds || !self.asks) && keeps_target
    }

    pub fn is_served(&self) -> bool {
        self.asks && self.is_granted
    }

    pub fn waits(&self) -> bool {
        self.asks && !self.is_granted
    }
}

#[derive(Clone, Debug)]
pub struct Moment {
    pub ports: Vec<PortStep>,
    pub neighbours: Vec<PortStep>,
    /// How many transfers leave at the sink.
    pub leaving: usize,
    /// The ports keep to their protocol, and the step to what the bus assumes.
    pub is_legal: bool,
}

impl Moment {
    pub fn new(bus: &Bus, before: Option<&Moment>, input: &Input, outputs: &[u32]) -> Moment {
        let value = bus.values(|signal| match signal {
            Signal::Input(signal) => input.signals.binary_search(&signal).is_ok(),
            Signal::Output(signal) => outputs.contains(&signal),
        });
        let (mut is_legal, idle) = (value(bus.assumption), PortStep::default());
        let mut steps = |ports: &[Requester], before: Option<&Vec<PortStep>>| {
            let step = |(number, port): (usize, &Requester)| {
                let before = before.map_or(&idle, |before| &before[number]);
                let step = PortStep::new(port, before, &value);
                is_legal &= step.may_follow(before);
                step
            };
            Vec::from_iter(ports.iter().enumerate().map(step))
        };
        let ports = steps(&bus.ports, before.map(|it| &it.ports));
        let neighbours = steps(&bus.neighbours, before.map(|it| &it.neighbours));
        Moment { ports, neighbours, leaving: bus.sinks.iter().filter(|&&sink| value(sink)).count(), is_legal }
    }

    pub fn rivals(&self, port: usize) -> impl Iterator<Item = &PortStep> {
        let is_rival =
            move |&(other, step): &(usize, &PortStep)| other != port && step.target == self.ports[port].target;
        self.ports.iter().enumerate().filter(is_rival).map(|(_, step)| step)
    }

    /// How many rivals begin a transaction.
    pub fn overtakes(&self, port: usize) -> u64 {
        self.rivals(port).filter(|rival| rival.is_served() && !rival.was_open).count() as u64
    }

    /// The most ports with one target that are served.
    pub fn at_once(&self) -> usize {
        let served = (0..self.ports.len()).filter(|&port| self.ports[port].is_served());
        served.map(|port| 1 + self.rivals(port).filter(|rival| rival.is_served()).count()).max().unwrap_or(0)
    }

    /// A port within whose transaction a rival is served.
    pub fn interrupted(&self) -> Option<usize> {
        let is_within = |port: usize| self.ports[port].was_open || self.ports[port].is_served();
        (0..self.ports.len()).find(|&port| is_within(port) && self.rivals(port).any(PortStep::is_served))
    }

    /// The transfers that are served, less those that leave.
    pub fn gain(&self) -> i64 {
        self.ports.iter().filter(|port| port.is_served()).count() as i64 - self.leaving as i64
    }
}

/// A loop comes a second time, as it is from then on.
pub fn history(bus: &Bus, trace: &Trace) -> Vec<Moment> {
    let mut moments: Vec<Moment> = Vec::new();
    for step in trace.steps.iter().chain(trace.steps.iter().skip(trace.repeats_from.unwrap_or(usize::MAX))) {
        moments.push(Moment::new(bus, moments.last(), &step.input, step.outputs.as_deref().unwrap_or_default()));
    }
    moments
}
