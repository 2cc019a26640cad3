//! What a question may want to know about the design behind a circuit.

use std::ops::Range;
use std::sync::Arc;

use super::design::{Design, Unread};
use super::options::Wiring;
use super::resetting::Resetting;
use super::roles::{Fact, Roles};
use crate::gates::{Bus, CheckKind, Circuit, Gates};
use crate::ir::Machine;
use crate::limits::{Limits, Stop};

/// A circuit, and how its signals lie on its design.
pub struct Wired {
    pub circuit: Arc<Circuit>,
    /// Its ports, if it was read as an arbiter.
    pub bus: Option<Bus>,
    pub(super) design: Design,
    pub(super) wiring: Wiring,
    pub(super) roles: Roles,
    /// The design's input for each of the circuit's.
    pub(super) input_pins: Vec<usize>,
    /// The design's output for each of the circuit's, unless an index stands for that.
    pub(super) output_pins: Vec<Option<usize>>,
    /// The design's latch for each of the circuit's.
    pub(super) kept: Vec<usize>,
    /// The assertions and assumptions that the question needs, and that could not be read.
    pub unread: Vec<Unread>,
    /// The design's unknown bits that can reach a named output.
    pub(super) unknown_pins: Vec<usize>,
    /// The gates with those as their last input signals, and the start that inputs at rest give.
    pub(super) open: Gates,
    pub(super) resetting: Resetting,
    /// The level of each of the design's inputs in such a reset.
    pub(super) resting: Vec<bool>,
    /// The circuit's start is not that one, but all that the adversary can bring about.
    pub(super) has_any_start: bool,
}

impl Wired {
    /// How the ports were understood.
    pub fn facts(&self) -> &[Fact] {
        &self.roles.facts
    }

    /// Whether the port for a specification's signal counts upwards, as `[0:3]` does. The inputs are counted first.
    pub fn is_ascending(&self, signal: usize) -> bool {
        self.design.interface.ascending.contains(&self.roles.declared[signal].0.name)
    }

    /// The latches that never change, copy another, or reach no named output.
    pub fn dropped_latches(&self) -> usize {
        self.design.latches.len() - self.kept.len()
    }

    /// Some free input may or may not belong to the processes, so symmetry is no fact to report.
    pub fn has_doubtful_input(&self) -> bool {
        self.roles.has_doubtful_input
    }

    /// The input signals that are no ports, but bits that the source leaves open.
    pub fn unknown_signals(&self) -> Range<u32> {
        let all = self.circuit.alphabet().inputs.len();
        (all - if self.wiring.is_for_worst_case() { self.unknown_pins.len() } else { 0 }) as u32..all as u32
    }

    /// Whether its runs rest on more than the ports' levels after the reset, a power-up and coins.
    pub fn has_unknown_values(&self) -> bool {
        self.has_any_start || !self.unknown_signals().is_empty()
    }

    /// The same signals and latches, with the unknown values at rest.
    pub fn at_rest(&self) -> Circuit {
        let low: Vec<_> = self.unknown_signals().map(|signal| (signal as usize, false)).collect();
        let mut gates = Gates { netlist: self.open.netlist.with_fixed(&low, &[]), ..self.open.clone() };
        for has_started in &self.circuit.gates().netlist.latches[self.open.netlist.latches.len()..] {
            gates.add_latch(has_started.name.clone(), true);
        }
        Circuit::from_gates(gates).showing(self.kept.len())
    }

    /// The positions of a specification's inputs, and of its outputs, that are true when the circuit's signals are false.
    pub fn opposite_families(&self) -> [Vec<usize>; 2] {
        let Wired { wiring, roles, .. } = self;
        let Some(declared) = &wiring.declared else { return Default::default() };
        let mut ports = roles.declared.iter();
        [(&declared.inputs, &roles.low_inputs), (&declared.outputs, &roles.low_outputs)].map(|(signals, low)| {
            let families = signals.families().iter().zip(&mut ports).enumerate();
            let opposite =
                families.filter(|(_, (it, (port, _)))| wiring.is_inverse(&it.name) != low.contains(&port.pins[0]));
            opposite.map(|(position, _)| position).collect()
        })
    }

    /// Whether it is Verilog with an `assume`. AIGER's constraints are part of the design.
    pub fn has_own_assumptions(&self) -> bool {
        !self.design.interface.is_aiger() && self.design.checks.iter().any(|check| check.kind == CheckKind::Assumption)
    }

    /// The same, or AIGER with a constraint.
    pub fn has_constraints(&self) -> bool {
        self.has_own_assumptions() || self.design.constraint != crate::gates::Lit::TRUE
    }

    /// The names of its bus's channels, if it has several.
    pub fn channels(&self) -> &[String] {
        &self.roles.bus.channels
    }

    /// Whether some of the circuit's starts only stand there to be ruled out in the first step.
    pub fn has_false_starts(&self) -> bool {
        self.circuit.gates().netlist.latches.len() > self.open.netlist.latches.len()
    }

    /// The same design, read with other flags. Signals and latches may get other numbers.
    pub fn rewired(&self, change: impl FnOnce(&mut Wiring), limits: &Limits) -> Result<Wired, Stop> {
        let mut wiring = self.wiring.clone();
        change(&mut wiring);
        Ok(Wired::new(&self.design, &wiring, limits)?.0)
    }

    /// The signals of a process by the circuit's own names, with a field as one.
    pub fn signals_of(&self, process: usize) -> Vec<String> {
        let mut names = Vec::new();
        for signals in [&self.circuit.alphabet().inputs, &self.circuit.alphabet().outputs] {
            let sort = signals.sorts().sort_of(process);
            let (row, rows) = (process - signals.sorts().first(sort), signals.sorts().size(sort));
            for (index, family) in signals.families().iter().enumerate() {
                if family.axes.first().and_then(|axis| axis.sort()) == Some(sort) {
                    let field = (signals.first(index + 1) - signals.first(index)) / rows;
                    let [first, last] = [0, field - 1].map(|bit| (signals.first(index) + row * field + bit) as u32);
                    let last = if field > 1 { format!(" to {}", signals.name(last)) } else { String::new() };
                    names.push(signals.name(first) + &last);
                }
            }
        }
        names
    }
}
