//! One step on given values, gate by gate.

use super::{Gate, Gates, Lit};
use crate::ir::{Input, Transition, has_bit};

impl Gates {
    /// There is a value for each input and each coin. A step that breaks the constraint is none.
    pub fn step(&self, state: &[u64], inputs: &[bool]) -> Option<Transition> {
        let mut values = Vec::with_capacity(self.netlist.aig.gates.len());
        let read = |values: &[bool], lit: Lit| values[lit.gate()] != lit.is_inverted();
        for gate in &self.netlist.aig.gates {
            values.push(match *gate {
                Gate::False => false,
                Gate::Input(input) => inputs[input],
                Gate::Latch(latch) => has_bit(state, latch as u32),
                Gate::And(a, b) => read(&values, a) && read(&values, b),
                Gate::Forward(_) => unreachable!("the netlist is settled"),
            });
        }
        let mut next = vec![0; self.state_words()];
        for (place, latch) in self.netlist.latches.iter().enumerate() {
            next[place / 64] |= u64::from(read(&values, latch.next)) << (place % 64);
        }
        let signals = self.alphabet.inputs.all().filter(|&signal| inputs[signal as usize]).collect();
        let letter = self.alphabet.outputs.all().filter(|&signal| read(&values, self.output(signal))).collect();
        let step = Transition { input: Input { mover: 0, signals }, letter, next: next.into() };
        read(&values, self.constraint()).then_some(step)
    }
}
