//! Which inputs are clocks. Only those that clock something that matters must be one clock.

use super::names;
use super::options::Purpose;
use super::ports::Port;
use super::roles::Assigner;
use crate::diagnostic::Diagnostic;
use crate::gates::names::abridge;

fn several_clocks(clocks: &[Port]) -> Diagnostic {
    let names: Vec<String> = clocks.iter().map(|clock| clock.name.clone()).collect();
    Diagnostic::error("E0631", format!("the circuit has several clocks: {}", abridge(&names)))
        .note("a step is one cycle of one clock")
        .help(format!("if they are the same clock, say so with `--clock {}`", names.join(",")))
}

impl Assigner<'_> {
    /// Before the ports get their roles, so that no clock is taken for one.
    pub fn infer_clocks(&mut self) -> Result<(), Diagnostic> {
        let read = self.netlist.cone_of_outputs(0..self.netlist.outputs.len());
        if let Some(pins) = &self.interface.clocks {
            // Beside a plain clock, an input that is data too may only clock what does not matter.
            let mut clocks: Vec<Port> = pins.iter().map(|&pin| self.single_input(pin)).collect();
            names::prefer(&mut clocks, |port| port.has_word(names::CLOCK) || !read.reads(port));
            clocks.retain(|port| self.is_free(port));
            return clocks.iter().try_for_each(|clock| self.add_clock(clock, true));
        }
        // AIGER has no clock, but tools leave it in as an input that nothing reads.
        let is_clock = |port: &&Port| port.has_word(names::CLOCK) && !port.has_word("en enable") && !read.reads(port);
        match &self.free_single_inputs().filter(is_clock).cloned().collect::<Vec<_>>()[..] {
            _ if !self.roles.clocks.is_empty() => Ok(()),
            [] => Ok(()),
            [clock] => self.add_clock(clock, true),
            // Its bad states mean what they do, whatever its unread inputs are called.
            _ if matches!(self.wiring.purpose, Purpose::Assertions) => Ok(()),
            clocks => Err(several_clocks(clocks)),
        }
    }

    /// Once the outputs that matter are known. All that they read must step on one edge of one clock.
    pub fn check_clocks(&mut self) -> Result<(), Diagnostic> {
        let (tied, interface) = (self.netlist.with_fixed(&self.roles.ties, &[]), self.interface);
        let observed = self.roles.observed().into_iter().map(|pin| tied.outputs[pin].lit);
        let reached = tied.reached(observed.chain([tied.constraint]), true);
        if let Some((_, error)) = tied.faults.iter().find(|(lit, _)| !lit.is_constant() && reached[lit.gate()]) {
            return Err(error.clone());
        }
        let read = tied.latches.iter().zip(&interface.latch_clocks).filter(|(latch, _)| reached[latch.lit.gate()]);
        let mut pins: Vec<usize> = read.filter_map(|(_, &pin)| pin).chain(interface.check_clocks.clone()).collect();
        pins.sort_unstable();
        pins.dedup();
        let clocks: Vec<Port> = pins.iter().map(|&pin| self.single_input(pin)).collect();
        match &clocks[..] {
            [clock] if !self.roles.clocks.contains(&pins[0]) => self.add_clock(clock, true)?,
            [_, _, ..] if !pins.iter().all(|pin| self.roles.named_clocks.contains(pin)) => {
                return Err(several_clocks(&clocks));
            }
            _ => {}
        }
        let on_edge = |falls| clocks.iter().find(|clock| interface.falling_clocks.contains(&clock.pins[0]) == falls);
        if let (Some(rising), Some(falling)) = (on_edge(false), on_edge(true)) {
            let message = format!("the circuit uses both edges of the clock `{},{}`", rising.name, falling.name);
            let note = format!(
                "`{}` acts as it rises and `{}` as it falls, and a step is one whole cycle",
                rising.name, falling.name
            );
            return Err(Diagnostic::error("E0612", message).note(note));
        }

        let faulty = self.netlist.faults.iter().filter_map(|(lit, _)| self.netlist.latch_at(*lit));
        let elsewhere = |latch: &usize| interface.latch_clocks[*latch].is_some_and(|pin| !pins.contains(&pin));
        let elsewhere = (0..interface.latch_clocks.len())
            .filter(elsewhere)
            .filter(|_| self.interface.clocks.iter().flatten().count() > 1);
        self.roles.out_of_step = faulty.chain(elsewhere).collect();
        Ok(())
    }
}
