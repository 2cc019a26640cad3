//! When a port asks, and when it is served. Nothing else reads its signals.
//!
//! A port is served in a step with its request and its grant, and waits in a step with the request alone.

use crate::gates::{Gates, Lit};
use crate::ir::{Alphabet, Pause, Seen, TraceStep, has_bit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    request: u32,
    grant: u32,
}

/// What a step is to a port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Idle,
    Waits,
    Served,
}

impl Service {
    fn of(asks: bool, is_granted: bool) -> Service {
        match (asks, is_granted) {
            (false, _) => Service::Idle,
            (true, false) => Service::Waits,
            (true, true) => Service::Served,
        }
    }
}

impl Port {
    /// Of an input signal and an output signal.
    pub fn new(request: u32, grant: u32) -> Port {
        Port { request, grant }
    }

    /// The input by which it asks. A load drives it, and it stays high while the port waits.
    pub fn input(self) -> u32 {
        self.request
    }

    /// The outputs that say whether it is served.
    pub fn outputs(self) -> impl Iterator<Item = u32> {
        [self.grant].into_iter()
    }

    /// Of its request and its grant.
    pub fn names(self, alphabet: &Alphabet) -> [String; 2] {
        [alphabet.inputs.name(self.request), alphabet.outputs.name(self.grant)]
    }

    /// Whether it is served if it asks, in a step with these outputs as bits.
    pub fn is_granted(self, letter: &[u64]) -> bool {
        has_bit(letter, self.grant)
    }

    /// Whether it asks in a step of a run, and whether it has the grant.
    pub fn levels(self, step: &TraceStep) -> (bool, bool) {
        (step.input.signals.contains(&self.request), step.outputs.iter().any(|letter| letter.contains(&self.grant)))
    }

    pub fn service(self, step: &TraceStep) -> Service {
        let (asks, is_granted) = self.levels(step);
        Service::of(asks, is_granted)
    }

    /// As a monitor sees it. Unless its wait `matters`, it does not make a request that nothing reads or grants.
    pub fn watch(self, seen: &Seen, matters: bool) -> Result<Service, Pause> {
        let is_granted = seen.output(self.grant);
        let asks =
            if is_granted || matters { seen.input(self.request)? } else { seen.known(self.request) == Some(true) };
        Ok(Service::of(asks, is_granted))
    }

    /// The gates for a step in which it is served, and for one in which it waits.
    pub fn gates(self, gates: &mut Gates) -> [Lit; 2] {
        let (request, grant) = (gates.input(self.request), gates.output(self.grant));
        [grant, !grant].map(|grant| gates.netlist.aig.and(request, grant))
    }
}
