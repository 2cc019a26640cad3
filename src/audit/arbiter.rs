//! A machine, and which of its signals are requests and grants.

use std::ops::Range;

use super::Port;
use crate::gates::Circuit;
use crate::group::{self, Permutation};
use crate::ir::{Input, Machine};
use crate::lower::Program;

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
    /// At least one. Their requests are the signals of one input.
    pub ports: Vec<Port>,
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
    /// For each port, the first port of its orbit.
    pub fn representatives(&self) -> Vec<usize> {
        let mut first = vec![0; self.ports.len()];
        for orbit in group::orbits(self.ports.len(), &self.symmetries) {
            orbit.iter().for_each(|&port| first[port] = orbit[0]);
        }
        first
    }

    /// For each input signal, the port whose request it is.
    pub fn port_of_input(&self) -> Vec<Option<usize>> {
        let mut ports = vec![None; self.machine.alphabet().inputs.len()];
        self.ports.iter().enumerate().for_each(|(number, port)| ports[port.input() as usize] = Some(number));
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

    /// The names of the inputs that are not requests.
    pub fn free_inputs(&self) -> Vec<String> {
        let names = self.machine.alphabet().inputs.families().iter().map(|family| family.name.clone());
        let is_free =
            |signals: Range<u32>| !signals.contains(&self.ports[0].input()) && !self.unknowns.contains(&signals.start);
        names.filter(|name| is_free(self.input_signals(name))).collect()
    }
}
