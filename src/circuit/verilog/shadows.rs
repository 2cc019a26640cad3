//! Tells an assertion whether a bit is an x, by following unknown values through the gates as a simulator does.
//!
//! The shadow of a gate is true while its value rests on an unknown bit, or on a latch that nothing has set.

use rustc_hash::FxHashMap;

use super::cells::Builder;
use super::operators::Operand;
use crate::gates::{Gate, Lit};

#[derive(Default)]
pub struct Shadows {
    of_gates: FxHashMap<usize, Lit>,
    /// The gates whose shadow is still to be made.
    waiting: Vec<usize>,
}

impl Builder<'_> {
    fn shadow(&mut self, lit: Lit) -> Lit {
        let Shadows { of_gates, waiting } = &mut self.shadows;
        *of_gates.entry(lit.gate()).or_insert_with(|| {
            waiting.push(lit.gate());
            self.netlist.aig.push(Gate::Forward(Lit::FALSE))
        })
    }

    /// Makes the operands of `===` equal where one has a literal x and the other is unknown.
    pub fn compare_shadows(&mut self, [a, b]: [&mut Operand; 2]) {
        let width = a.bits.len().max(b.bits.len());
        let [a_literal, b_literal] = [&*a, &*b].map(|it| (0..width).map(|at| it.is_unknown(at)).collect::<Vec<_>>());
        for (operand, own, other) in [(a, &a_literal, &b_literal), (b, &b_literal, &a_literal)] {
            let bit = |(place, bit)| match (own[place], other[place]) {
                (true, _) => Lit::TRUE,
                (false, true) => self.shadow(bit),
                (false, false) => bit,
            };
            operand.bits = operand.resized(width).into_iter().enumerate().map(bit).collect();
            operand.unknown.clear();
        }
    }

    /// Once every other gate and latch is there.
    pub fn add_shadows(&mut self) {
        while let Some(gate) = self.shadows.waiting.pop() {
            let shadow = match self.netlist.aig.gates[gate] {
                Gate::False => Lit::FALSE,
                Gate::Input(pin) => self.is_undefined(pin).into(),
                Gate::Forward(lit) => self.shadow(lit),
                Gate::And(a, b) => {
                    let operands = [a, b].map(|lit| (lit, self.shadow(lit)));
                    self.netlist.aig.is_open(operands)
                }
                Gate::Latch(latch) => {
                    let latch = self.netlist.latches[latch].clone();
                    let held =
                        self.netlist.add_latch(format!("unknown({})", latch.name), Some(latch.initial.is_none()));
                    self.netlist.latches.last_mut().expect("it was just added").next = self.shadow(latch.next);
                    held
                }
            };
            self.netlist.aig.gates[self.shadows.of_gates[&gate].gate()] = Gate::Forward(shadow);
        }
    }
}
