//! One cycle of a netlist, with some values unknown.

use super::netlist::{Gate, Lit, Netlist};

/// `None` is either value.
pub type Ternary = Option<bool>;

/// Of every gate.
pub struct Values<'a> {
    netlist: &'a Netlist,
    gates: Vec<Ternary>,
}

impl<'a> Values<'a> {
    pub fn new(netlist: &'a Netlist, inputs: &[Ternary], latches: &[Ternary]) -> Values<'a> {
        let mut values = Values { netlist, gates: Vec::with_capacity(netlist.aig.gates.len()) };
        for &gate in &netlist.aig.gates {
            values.gates.push(match gate {
                Gate::False | Gate::Forward(_) => Some(false),
                Gate::Input(input) => inputs[input],
                Gate::Latch(latch) => latches[latch],
                Gate::And(a, b) => match (values.of(a), values.of(b)) {
                    (Some(false), _) | (_, Some(false)) => Some(false),
                    (a, b) => a.and(b),
                },
            });
        }
        values
    }

    pub fn of(&self, lit: Lit) -> Ternary {
        self.gates[lit.gate()].map(|value| value != lit.is_inverted())
    }

    pub fn next_latches(&self) -> Vec<Ternary> {
        self.netlist.latches.iter().map(|latch| self.of(latch.next)).collect()
    }
}
