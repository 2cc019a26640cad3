//! A machine, and the ports that it serves.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::pruned::DeadEnds;
use crate::gates::{Bus, Circuit, Lit, Requester, Signal};
use crate::group::{self, Permutation};
use crate::ir::{Input, Machine};
use crate::lower::Program;

#[derive(Clone)]
pub struct Arbiter<'m> {
    pub machine: &'m dyn Machine,
    /// The same states and steps as gates, assumptions included. Its starts may be too many for a machine to list.
    pub circuit: Option<&'m Circuit>,
    /// The machine, if it is a model.
    pub program: Option<&'m Program>,
    /// Whether some input may break an assumption.
    pub has_assumptions: bool,
    /// The input signals that stand for a design's `x`s. They are no ports of it.
    pub unknowns: Range<u32>,
    pub bus: Bus,
    /// No run may enter these.
    pub dead_ends: DeadEnds,
    /// Permutations of the ports, each of which comes from a renaming that maps the machine's states, steps and
    /// start onto themselves.
    pub symmetries: Vec<Permutation>,
}

/// An input that is held with all its bits at one level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tie {
    pub name: String,
    pub level: bool,
}

impl Arbiter<'_> {
    pub fn ports(&self) -> usize {
        self.bus.ports.len()
    }

    /// Each port's request and grant, if fixing or tossing the requests is all that traffic takes.
    pub fn handshakes(&self) -> Option<Vec<[u32; 2]>> {
        self.bus.handshakes().filter(|_| self.dead_ends.is_empty())
    }

    /// Each port's request, if that is a signal, and nothing but a port's own wait binds any input.
    pub fn free_requests(&self) -> Option<Vec<u32>> {
        let bus = &self.bus;
        let is_free = !self.has_assumptions && bus.binds_only_by_waits();
        bus.requests().filter(|_| is_free && bus.ports.iter().all(|port| [Lit::TRUE, port.asks].contains(&port.holds)))
    }

    /// False if it is plain that some inputs are allowed, and that those of any step are allowed again in the next.
    pub fn may_have_dead_ends(&self) -> bool {
        let reads_state = |circuit: &Circuit| {
            let netlist = &circuit.gates().netlist;
            let is_read = netlist.reached([netlist.constraint], false);
            netlist.latches.iter().any(|latch| is_read[latch.lit.gate()])
        };
        self.bus.assumption != Lit::TRUE || self.has_assumptions && self.circuit.is_none_or(reads_state)
    }

    /// False if it is plain that each port can end its transaction whenever it is served.
    pub fn may_not_end(&self) -> bool {
        (self.bus.is_held || self.bus.has_transactions()) && !self.can_go_quiet()
    }

    /// Whether it is plain that each port that does not wait can end its transaction and then stay away, whatever the
    /// others do. That would leave a port that is stuck idle for ever.
    pub fn can_go_quiet(&self) -> bool {
        let bus = &self.bus;
        let is_met = |wanted: &[Lit], level: bool| wanted.iter().copied().all(bus.values(|_| level));
        let lasts = Vec::from_iter(bus.ports.iter().filter(|_| !bus.is_held).map(|port| port.is_last));
        let targets = bus.support(bus.ports.iter().flat_map(|port| port.target.clone()));
        // A port that waits, or keeps its target, could pin an input that serves twice.
        let mut signals = [bus.support(lasts.iter().copied()), targets].concat();
        signals.extend(bus.ports.iter().flat_map(|port| bus.support([port.asks, port.holds])));
        let can = |wanted: &[Lit]| is_met(wanted, true) || is_met(wanted, false);
        let is_free = |port: &Requester| can(&[port.asks]) && can(&[!port.asks, port.holds.inverted_if(bus.is_held)]);
        !self.has_assumptions
            && bus.assumption == Lit::TRUE
            && signals.iter().all(|signal| matches!(signal, Signal::Input(_)))
            && FxHashSet::from_iter(&signals).len() == signals.len()
            && can(&lasts)
            && bus.ports.iter().all(is_free)
    }

    /// For each port, the first port of its orbit.
    pub fn representatives(&self) -> Vec<usize> {
        group::firsts(self.ports(), &self.symmetries)
    }

    /// The first port of each orbit.
    pub fn distinct_ports(&self) -> Vec<usize> {
        self.representatives().into_iter().enumerate().filter(|(port, first)| port == first).map(|it| it.0).collect()
    }

    /// For each input signal, the port whose request it is, if the requests are signals.
    pub fn port_of_input(&self) -> Vec<Option<usize>> {
        let mut ports = vec![None; self.machine.alphabet().inputs.len()];
        self.bus.requests().iter().flatten().enumerate().for_each(|(port, &input)| ports[input as usize] = Some(port));
        ports
    }

    /// For each input signal, its level if it is a request, while exactly this set of ports asks.
    pub fn levels(&self, asking: &[usize]) -> Vec<Option<bool>> {
        self.port_of_input().into_iter().map(|port| port.map(|port| asking.binary_search(&port).is_ok())).collect()
    }

    pub fn keeps_to(&self, inputs: &[Input], tie: &Tie) -> bool {
        let signals = self.input_signals(&tie.name);
        inputs.iter().all(|input| signals.clone().all(|signal| input.signals.contains(&signal) == tie.level))
    }

    /// The signals of the input of this name.
    pub fn input_signals(&self, name: &str) -> Range<u32> {
        let inputs = &self.machine.alphabet().inputs;
        let family = inputs.families().iter().position(|family| family.name == name);
        family.map_or(0..0, |family| inputs.first(family) as u32..inputs.first(family + 1) as u32)
    }

    /// The names of the inputs that the ports do not set themselves.
    pub fn free_inputs(&self) -> Vec<String> {
        let (names, own) =
            (self.machine.alphabet().inputs.families().iter().map(|it| it.name.clone()), self.bus.own_inputs());
        let is_free = |mut signals: Range<u32>| {
            !self.unknowns.contains(&signals.start) && signals.all(|signal| own.binary_search(&signal).is_err())
        };
        names.filter(|name| is_free(self.input_signals(name))).collect()
    }
}
