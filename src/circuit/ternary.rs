//! Cycles of a netlist, with some values unknown.

use super::reset::SETTLING_CYCLES;
use super::roles::Roles;
use crate::gates::{Gate, Lit, Netlist};
use crate::limits::{Limit, Limits};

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

/// The inputs that are not `fixed` may be anything.
pub fn next_latches(netlist: &Netlist, fixed: &[(usize, bool)], latches: &[Ternary]) -> Vec<Ternary> {
    let mut inputs = vec![None; netlist.inputs.len()];
    fixed.iter().for_each(|&(input, value)| inputs[input] = Some(value));
    Values::new(netlist, &inputs, latches).next_latches()
}

/// The values that the latches have now, and keep in every later cycle.
pub fn lasting(
    netlist: &Netlist,
    fixed: &[(usize, bool)],
    mut latches: Vec<Ternary>,
    limits: &Limits,
) -> Result<Vec<Ternary>, Limit> {
    loop {
        limits.check()?;
        let next = next_latches(netlist, fixed, &latches);
        let steady = latches.iter().zip(next).map(|(&now, next)| now.filter(|_| now == next)).collect();
        if std::mem::replace(&mut latches, steady) == latches {
            return Ok(latches);
        }
    }
}

/// The latches that the reset sets, whatever the power-up and the free inputs are, and however long it goes on.
pub fn after_reset(netlist: &Netlist, roles: &Roles, limits: &Limits) -> Result<Vec<Ternary>, Limit> {
    let mut latches: Vec<Ternary> = netlist.latches.iter().map(|latch| latch.initial).collect();
    if roles.resets.is_empty() {
        return Ok(latches);
    }
    for _ in 0..SETTLING_CYCLES {
        limits.check()?;
        let next = next_latches(netlist, &roles.held(), &latches);
        if std::mem::replace(&mut latches, next) == latches {
            return Ok(latches);
        }
    }
    lasting(netlist, &roles.held(), latches, limits)
}
