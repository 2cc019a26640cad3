//! Draws the inputs of one step, uniformly among those that the ports' duties allow.
//!
//! What a duty plainly forces is set first. The other inputs are drawn again until all duties are met, but only those of
//! a group that failed: groups share no input, so that favours none of the allowed values.

use super::scene::force;
use super::{Arbiter, Moment, PortStep};
use crate::gates::{Bus, Gate, Lit, Signal};
use crate::ir::{Carrier, Input, Stream};

/// Ports and assumptions that read the same inputs.
#[derive(Default)]
struct Group {
    elements: Vec<Carrier>,
    ports: Vec<usize>,
    assumptions: Vec<Lit>,
}

pub struct Duties<'b> {
    bus: &'b Bus,
    /// Each input is in one.
    groups: Vec<Group>,
}

/// What is settled in a step before the rest is drawn.
pub struct Settled<'s> {
    pub before: Option<&'s Moment>,
    /// For each port, whether it asks.
    pub asking: Vec<Option<bool>>,
    /// For each input signal.
    pub levels: Vec<Option<bool>>,
}

pub enum Refusal {
    /// No values are allowed.
    Forbidden,
    OutOfTries,
}

fn conjuncts(bus: &Bus, lit: Lit) -> Vec<Lit> {
    let (mut pending, mut found) = (vec![lit], Vec::new());
    while let Some(lit) = pending.pop() {
        match bus.aig.gates[lit.gate()] {
            Gate::And(a, b) if !lit.is_inverted() => pending.extend([a, b]),
            _ => found.extend((lit != Lit::TRUE).then_some(lit)),
        }
    }
    found
}

/// Gives an element any value that its levels leave open.
pub fn roll(element: &Carrier, levels: &[Option<bool>], stream: &mut Stream, is_high: &mut [bool]) {
    let signals = element.signals.start as usize..element.signals.end as usize;
    signals.clone().for_each(|signal| is_high[signal] = levels[signal] == Some(true));
    let mut open = signals.clone().filter(|&signal| levels[signal].is_none());
    let count = open.clone().count() as u64;
    if count > 0 && !is_high[signals].contains(&true) {
        let value = open.nth(stream.below(count + u64::from(element.is_optional)) as usize);
        value.into_iter().for_each(|signal| is_high[signal] = true);
    }
}

impl<'b> Duties<'b> {
    pub fn new(arbiter: &'b Arbiter) -> Duties<'b> {
        let (bus, inputs) = (&arbiter.bus, &arbiter.machine.alphabet().inputs);
        let alone = |element| Group { elements: vec![element], ..Group::default() };
        let mut groups: Vec<Group> = inputs.elements().map(alone).collect();
        let mut add = |mut new: Group, support: Vec<Signal>| {
            let is_read = |it: &Carrier| it.signals.clone().any(|it| support.binary_search(&Signal::Input(it)).is_ok());
            for old in groups.extract_if(.., |group| group.elements.iter().any(is_read)) {
                new.elements.extend(old.elements);
                new.ports.extend(old.ports);
                new.assumptions.extend(old.assumptions);
            }
            groups.push(new);
        };
        for (number, port) in bus.ports.iter().enumerate() {
            let support = bus.support([port.asks, port.holds].into_iter().chain(port.target.iter().copied()));
            add(Group { ports: vec![number], ..Group::default() }, support);
        }
        for assumption in conjuncts(bus, bus.assumption) {
            let support = bus.support([assumption]);
            if support.iter().all(|signal| matches!(signal, Signal::Input(_))) {
                add(Group { assumptions: vec![assumption], ..Group::default() }, support);
            }
        }
        Duties { bus, groups }
    }

    /// Adds to the levels what the duties plainly force.
    pub fn settle(&self, Settled { before, asking, levels }: &mut Settled) {
        let (aig, idle) = (&self.bus.aig, PortStep::default());
        for (number, port) in self.bus.ports.iter().enumerate() {
            let (before, asks) = (before.map_or(&idle, |before| &before.ports[number]), asking[number]);
            asks.into_iter().for_each(|asks| force(aig, port.asks.inverted_if(!asks), levels));
            let holds = asks == Some(true) || port.holds == Lit::TRUE;
            if holds {
                force(aig, port.holds, levels);
            }
            if before.waits() || before.stays_open && holds {
                let digits = port.target.iter().zip(&before.target);
                digits.for_each(|(digit, &was_set)| force(aig, digit.inverted_if(!was_set), levels));
            }
        }
        self.groups.iter().flat_map(|group| &group.assumptions).for_each(|&it| force(aig, it, levels));
    }

    /// Each round of drawing takes one of the `tries`. What is assumed of outputs is left to the caller.
    pub fn draw(&self, settled: &Settled, stream: &mut Stream, tries: &mut usize) -> Result<Input, Refusal> {
        let (Settled { before, asking, levels }, idle) = (settled, PortStep::default());
        let (mut failed, mut is_high) = (Vec::from_iter(&self.groups), vec![false; levels.len()]);
        loop {
            *tries = tries.checked_sub(1).ok_or(Refusal::OutOfTries)?;
            failed.iter().flat_map(|group| &group.elements).for_each(|it| roll(it, levels, stream, &mut is_high));
            let value = self.bus.values(|signal| matches!(signal, Signal::Input(input) if is_high[input as usize]));
            let keeps_duties = |&port: &usize| {
                let before = before.map_or(&idle, |before| &before.ports[port]);
                let step = PortStep::new(&self.bus.ports[port], before, &value);
                step.may_follow(before) && asking[port].is_none_or(|asks| asks == step.asks)
            };
            failed.retain(|it| !(it.ports.iter().all(keeps_duties) && it.assumptions.iter().all(|&it| value(it))));
            drop(value);
            let is_fixed = |it: &Carrier| it.signals.clone().all(|signal| levels[signal as usize].is_some());
            if failed.is_empty() {
                let signals = (0..).zip(&is_high).filter_map(|(signal, &is_high)| is_high.then_some(signal));
                return Ok(Input { mover: 0, signals: signals.collect() });
            } else if failed.iter().any(|group| group.elements.iter().all(is_fixed)) {
                return Err(Refusal::Forbidden);
            }
        }
    }
}
