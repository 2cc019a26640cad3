//! Finds the inputs that clock the registers and the assertions.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cells::Builder;
use super::json::Bit;
use crate::diagnostic::Diagnostic;
use crate::gates::Gate;

/// A register, a memory or an assertion.
pub struct Clocked<'a> {
    pub clock: Bit,
    pub is_rising: bool,
    pub name: String,
    pub source: &'a str,
    /// An assertion has none.
    pub latches: Range<usize>,
}

impl Builder<'_> {
    /// It is an error only for a question that depends on what is clocked so.
    fn refuse_clock(&mut self, clocked: &Clocked, error: Diagnostic) -> Result<(), Diagnostic> {
        let error = self.sources.mark(error, self.sources.first_spot(clocked.source));
        if clocked.latches.is_empty() {
            return Err(error);
        }
        clocked
            .latches
            .clone()
            .for_each(|latch| self.netlist.add_fault(self.netlist.latches[latch].lit, error.clone()));
        Ok(())
    }

    pub fn find_clocks(&mut self) -> Result<Vec<usize>, Diagnostic> {
        let mut by_input = BTreeMap::<usize, Vec<Clocked>>::new();
        for mut clocked in std::mem::take(&mut self.clocked) {
            let clock = self.read(clocked.clock);
            clocked.is_rising ^= clock.is_inverted();
            match self.netlist.aig.gates[clock.gate()] {
                Gate::Input(input) if input < self.netlist.port_inputs() => {
                    by_input.entry(input).or_default().push(clocked)
                }
                _ => {
                    let message = format!("the clock of `{}` is not an input of the circuit", clocked.name);
                    let error = Diagnostic::error("E0612", message)
                        .note("a step is one cycle of one clock, so gated and divided clocks have no meaning here")
                        .help("use a clock enable instead");
                    self.refuse_clock(&clocked, error)?;
                }
            }
        }
        self.interface.latch_clocks = vec![None; self.netlist.latches.len()];
        for (&input, all) in &by_input {
            let rising = all.iter().find(|clocked| clocked.is_rising);
            self.interface.falling_clocks.extend(rising.is_none().then_some(input));
            for clocked in all {
                self.interface.latch_clocks[clocked.latches.clone()].fill(Some(input));
                self.interface.check_clocks.extend(clocked.latches.is_empty().then_some(input));
                if let Some(Clocked { name: other, .. }) = rising.filter(|_| !clocked.is_rising) {
                    let message =
                        format!("the circuit uses both edges of the clock `{}`", self.netlist.inputs[input].name);
                    let note = format!(
                        "`{other}` changes on one and `{}` on the other, and a step is one whole cycle",
                        clocked.name
                    );
                    self.refuse_clock(clocked, Diagnostic::error("E0612", message).note(note))?;
                }
            }
        }
        self.interface.check_clocks.dedup();
        Ok(by_input.into_keys().collect())
    }
}
