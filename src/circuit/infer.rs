//! Gives roles to the ports that the flags leave open, from their names, widths and wiring. In doubt it asks.

use super::netlist::Cone;
use super::ports::{GRANT_WORDS, Port, REQUEST_WORDS, abridge, words};
use super::roles::{Assigner, Fact, index_width};
use super::stuck::stuck_latches;
use crate::diagnostic::Diagnostic;

/// Trying whether an input acts as a reset takes a pass over the whole circuit.
const MOST_RESET_SUSPECTS: usize = 32;

const CLOCK_WORDS: &str = "clk clock aclk hclk pclk sclk wclk rclk sysclk ck clka clkb";
/// An output with one of these is no vector of grants, whatever else it is called.
const ENCODED_WORDS: &str = "id idx index enc encoded num number bin binary data tdata addr payload cnt count";
const FIELD_WORDS: &str = "prio pri priority priorities weight weights qos level levels len length age urgency class \
    credit credits tickets dest dst";
const SETTING_WORDS: &str = "cfg config mode limit timeout threshold quantum count cnt ptr pointer idx index";
const RANDOM_WORDS: &str = "rand random rnd rng seed lfsr coin coins entropy";

/// The level that resets, if the name is that of a reset: `rst`, `aresetn`, `rst_ni`, `nReset`.
fn reset_level(name: &str) -> Option<bool> {
    let words = words(name);
    let (before, after) = words.iter().find_map(|word| {
        let (before, after) = word.split_once("reset").or(word.split_once("rst"))?;
        let is_reset = ["", "n", "a", "s", "h", "p", "sys", "sync", "async"].contains(&before);
        (is_reset && ["", "n", "b", "l", "ni", "i"].contains(&after)).then_some((before, after))
    })?;
    let is_low = |word: &str| ["n", "b", "l", "ni", "low", "neg"].contains(&word);
    Some(!(before == "n" || is_low(after) || words.iter().any(|word| is_low(word))))
}

fn ask(message: String) -> Diagnostic {
    Diagnostic::error("E0630", message)
}

fn names<'a>(ports: impl IntoIterator<Item = &'a Port>) -> Vec<String> {
    ports.into_iter().map(|port| port.name.clone()).collect()
}

fn reads(cone: &Cone, port: &Port) -> bool {
    !port.is_output && port.pins.iter().any(|&pin| cone.inputs[pin])
}

/// A guess at the processes.
struct Reading {
    processes: usize,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// How many of "an input is called like a request" and "an output is called like a grant" hold.
    evidence: usize,
}

impl Reading {
    fn flag(&self) -> String {
        format!("`--ports {}`", names(self.inputs.iter().chain(&self.outputs)).join(","))
    }
}

impl Assigner<'_> {
    pub fn infer(&mut self) -> Result<(), Diagnostic> {
        self.infer_clock()?;
        if self.roles.per_process.is_empty() {
            self.infer_processes()?;
        }
        if self.roles.observed().is_empty() {
            let error = Diagnostic::error("E0624", "no output is named, so there is nothing to observe");
            return Err(self.ports.listed(error).help("add one to `--ports`, or name it with `--index` or `--shared`"));
        }
        if self.roles.resets.is_empty() {
            self.infer_reset()?;
        }
        self.check_reset_levels()?;
        self.roles.stuck = stuck_latches(self.netlist, &self.roles);
        self.infer_other_inputs()?;
        self.record_ignored();
        Ok(())
    }

    /// What the outputs depend on, with the inputs fixed that are so far known to be.
    fn cone_of(&self, outputs: impl IntoIterator<Item = usize>) -> Cone {
        self.roles.running(self.netlist).cone_of_outputs(outputs)
    }

    fn single_input(&self, pin: usize) -> Port {
        Port { name: self.netlist.inputs[pin].name.clone(), is_output: false, pins: vec![pin], parts: Vec::new() }
    }

    fn free_single_inputs(&self) -> impl Iterator<Item = &Port> {
        self.ports.wires.iter().filter(|wire| !wire.is_output && wire.width() == 1 && self.is_free(wire))
    }

    /// AIGER has no clock, but tools leave it in as an input that nothing reads.
    fn infer_clock(&mut self) -> Result<(), Diagnostic> {
        let read = self.netlist.cone_of_outputs(0..self.netlist.outputs.len());
        let is_clock = |port: &&Port| port.has_word(CLOCK_WORDS) && !port.has_word("en enable") && !reads(&read, port);
        let clocks: Vec<Port> = match &self.netlist.clocks {
            Some(pins) => pins.iter().map(|&pin| self.single_input(pin)).collect(),
            None if self.roles.clocks.is_empty() => self.free_single_inputs().filter(is_clock).cloned().collect(),
            None => Vec::new(),
        };
        match &clocks[..] {
            _ if clocks.iter().all(|clock| self.roles.clocks.contains(&clock.pins[0])) => Ok(()),
            [clock] => self.add_clock(clock, true),
            _ => {
                Err(Diagnostic::error("E0631", format!("the circuit has several clocks: {}", abridge(&names(&clocks))))
                    .note("a step is one cycle of one clock")
                    .help(format!("if they are the same clock, say so with `--clock {}`", names(&clocks).join(","))))
            }
        }
    }

    fn reading(&self, processes: usize) -> Option<Reading> {
        let ports: Vec<Port> =
            self.ports.for_processes(processes).into_iter().filter(|port| self.is_free(port)).collect();
        let fits = |port: &&Port| port.count() == processes;
        let is_grant = |port: &Port| port.has_word(GRANT_WORDS) && !port.has_word(ENCODED_WORDS);
        let mut outputs: Vec<Port> = ports.iter().filter(fits).filter(|port| port.is_output).cloned().collect();
        let indexed = self.roles.indices.iter().any(|index| index.port.width() >= index_width(processes));
        let has_grant = indexed || outputs.iter().any(is_grant);
        outputs.retain(|port| if has_grant { is_grant(port) } else { !port.has_word(ENCODED_WORDS) });
        let cone = self.cone_of(outputs.iter().flat_map(|port| port.pins.clone()).chain(self.roles.observed()));
        let is_candidate = |port: &&Port| fits(port) && reads(&cone, port) && !port.has_word(RANDOM_WORDS);
        let mut inputs: Vec<Port> = ports.iter().filter(is_candidate).cloned().collect();
        inputs.retain(|port| !port.has_word(SETTING_WORDS));
        let evidence = usize::from(has_grant) + usize::from(inputs.iter().any(|port| port.has_word(REQUEST_WORDS)));
        ((has_grant || !inputs.is_empty()) && (indexed || !outputs.is_empty()) && inputs.len() + outputs.len() > 0)
            .then_some(Reading { processes, inputs, outputs, evidence })
    }

    fn infer_processes(&mut self) -> Result<(), Diagnostic> {
        let ports = self.ports.wires.iter().chain(&self.ports.families);
        let mut widths: Vec<usize> = ports.map(Port::count).collect();
        widths.sort_unstable();
        widths.dedup();
        let mut readings: Vec<Reading> =
            widths.into_iter().filter(|&width| width > 1).filter_map(|width| self.reading(width)).collect();
        let best = readings.iter().map(|reading| (reading.evidence, !reading.inputs.is_empty())).max();
        readings.retain(|reading| Some((reading.evidence, !reading.inputs.is_empty())) == best);
        let is_clear = |reading: &Reading| {
            let is_named = reading.outputs.iter().all(|port| port.has_word(GRANT_WORDS));
            // A `winner` beside wider requests is more likely a process's number than a vector of grants.
            let numbers = |port: &Port| {
                !port.is_output && port.has_word(REQUEST_WORDS) && index_width(port.width()) == reading.processes
            };
            let has_request = reading.inputs.iter().any(|port| port.has_word(REQUEST_WORDS));
            (is_named || reading.outputs.len() == 1) && (has_request || !self.ports.wires.iter().any(numbers))
        };
        if readings.len() != 1 || !is_clear(&readings[0]) {
            return Err(self.ask_for_ports(&readings));
        }
        let reading = readings.remove(0);
        self.roles.processes = reading.processes;
        reading.inputs.into_iter().chain(reading.outputs).try_for_each(|port| self.add_per_process(port, true))
    }

    fn ask_for_ports(&self, readings: &[Reading]) -> Diagnostic {
        let wires = || self.ports.wires.iter().filter(|wire| self.is_free(wire));
        let request = wires().find(|wire| !wire.is_output && wire.width() > 1 && wire.has_word(REQUEST_WORDS));
        let indexed = request.and_then(|request| {
            let index = wires().find(|wire| wire.is_output && wire.width() == index_width(request.width()))?;
            let valid = wires().find(|wire| wire.is_output && wire.width() == 1 && wire.name != index.name);
            let valid = valid.map(|valid| format!(":{}", valid.name)).unwrap_or_default();
            Some(format!("`--ports {} --index {}{valid}`", request.name, index.name))
        });
        let guesses: Vec<String> = indexed
            .into_iter()
            .chain(readings.iter().filter(|reading| !reading.inputs.is_empty()).map(Reading::flag))
            .collect();
        let example = if guesses.is_empty() { "`--ports req,gnt`".to_owned() } else { guesses.join(" or ") };
        let error = ask(format!("cannot tell which ports of `{}` have one bit for each process", self.netlist.name));
        self.ports.listed(error).help(format!("name them, as in {example}"))
    }

    /// How many of the latches that matter this level of an input sets, whatever the other inputs are.
    fn latches_set_by(&self, pin: usize, level: bool, cone: &Cone) -> usize {
        let held = self.netlist.with_fixed(&[&self.roles.ties[..], &[(pin, level)]].concat(), &[]);
        let is_set =
            |latch: usize| held.latches[latch].next.is_constant() && !self.netlist.latches[latch].next.is_constant();
        (0..held.latches.len()).filter(|&latch| cone.latches[latch] && is_set(latch)).count()
    }

    fn infer_reset(&mut self) -> Result<(), Diagnostic> {
        let cone = self.cone_of(self.roles.observed());
        let inputs: Vec<Port> = self.free_single_inputs().filter(|port| reads(&cone, port)).cloned().collect();
        let named: Vec<(&Port, bool)> =
            inputs.iter().filter_map(|port| Some((port, reset_level(&port.name)?))).collect();
        let flag =
            |&(port, active): &(&Port, bool)| format!("`--reset{} {}`", if active { "" } else { "-low" }, port.name);
        let unset = self
            .netlist
            .latches
            .iter()
            .zip(&cone.latches)
            .filter(|&(latch, &kept)| kept && latch.initial.is_none())
            .count();
        let acts_as_reset =
            |&(port, level): &(&Port, bool)| unset > 0 && self.latches_set_by(port.pins[0], level, &cone) >= unset;
        let suspects: Vec<String> = match named[..] {
            [(port, active)] => return self.add_reset(port, active, true),
            [] => inputs
                .iter()
                .take(MOST_RESET_SUSPECTS)
                .flat_map(|port| [(port, true), (port, false)])
                .filter(acts_as_reset)
                .map(|s| flag(&s))
                .collect(),
            _ => named.iter().map(flag).collect(),
        };
        if suspects.is_empty() {
            return Ok(());
        }
        Err(ask("cannot tell which input is the reset".to_owned()).help(format!(
            "say {}; `--tie PORT=0` fixes an input, and `--shared PORT` leaves it free",
            suspects.join(" or ")
        )))
    }

    /// With the wrong level the circuit would stay in reset, and so be symmetric for no good reason.
    fn check_reset_levels(&self) -> Result<(), Diagnostic> {
        let cone = self.netlist.cone_of_outputs(self.roles.observed());
        for &(pin, active) in &self.roles.resets {
            if self.latches_set_by(pin, !active, &cone) > self.latches_set_by(pin, active, &cone) {
                let (name, [wrong, right]) =
                    (&self.netlist.inputs[pin].name, if active { ["high", "low"] } else { ["low", "high"] });
                return Err(Diagnostic::error(
                    "E0632",
                    format!("`{name}` resets the circuit when it is {right}, not {wrong}"),
                )
                .help(format!("say `--reset{} {name}`", if active { "-low" } else { "" })));
            }
        }
        Ok(())
    }

    fn infer_other_inputs(&mut self) -> Result<(), Diagnostic> {
        let (cone, processes) = (self.cone_of(self.roles.observed()), self.roles.processes);
        if let Some(&clock) = self.roles.clocks.iter().find(|&&clock| cone.inputs[clock]) {
            let message = format!("the clock `{}` is also read as data", self.netlist.inputs[clock].name);
            return Err(Diagnostic::error("E0612", message)
                .note("a step is one whole cycle, in which the clock has no one value"));
        }
        for mut port in self.ports.for_processes(processes).into_iter().filter(|port| !port.is_output) {
            let is_whole = self.is_free(&port);
            port.pins.retain(|&pin| !self.is_claimed(false, pin));
            let may_be_fields = processes > 1 && is_whole && port.width().is_multiple_of(processes);
            let is_fields = may_be_fields && (port.parts.len() == processes || port.has_word(FIELD_WORDS));
            match port {
                _ if !reads(&cone, &port) => {}
                _ if is_fields && self.wiring.ports.is_empty() => self.add_per_process(port, true)?,
                _ if may_be_fields || port.has_word(RANDOM_WORDS) => {
                    return Err(self.ask_for_role(&port, may_be_fields));
                }
                _ if is_whole => self.add_shared(port, true)?,
                _ => port.pins.iter().try_for_each(|&pin| self.add_shared(self.single_input(pin), true))?,
            }
        }
        Ok(())
    }

    fn ask_for_role(&self, port: &Port, may_be_fields: bool) -> Diagnostic {
        let (name, ports) = (&port.name, names(self.roles.per_process.iter().chain([port])).join(","));
        let mut error = ask(format!("the outputs depend on the input {}, and its role is not clear", port.title()));
        if may_be_fields {
            error = error.note(format!("`--ports {ports}` gives each process its own part of it"));
        }
        error
            .note(format!("`--shared {name}` makes it a plain signal, which renaming leaves alone"))
            .note(format!("`--random {name}` tosses a coin for each bit in each step"))
            .note(format!("`--tie {name}=0` fixes it"))
            .help("add one of these")
    }

    fn record_ignored(&mut self) {
        let observed = self.roles.observed();
        let is_ignored = |port: &Port| self.is_free(port) && !(port.is_output && observed.contains(&port.pins[0]));
        let ignored = names(self.ports.for_processes(self.roles.processes).iter().filter(|port| is_ignored(port)));
        self.roles.facts.extend((!ignored.is_empty()).then(|| Fact {
            role: "ignored",
            ports: abridge(&ignored),
            is_inferred: false,
        }));
        let order = ["clock", "reset", "per process"];
        self.roles.facts.sort_by_key(|fact| order.iter().position(|role| *role == fact.role).unwrap_or(order.len()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resets_are_known_by_name() {
        for name in ["rst", "reset", "i_rst", "rst_i", "arst", "sys_reset", "RST", "io_reset"] {
            assert_eq!(reset_level(name), Some(true), "{name}");
        }
        for name in ["rst_n", "rstn", "rst_ni", "aresetn", "HRESETn", "nReset", "nrst", "reset_b", "rstN"] {
            assert_eq!(reset_level(name), Some(false), "{name}");
        }
        for name in ["first", "burst", "worst_case", "ready"] {
            assert_eq!(reset_level(name), None, "{name}");
        }
    }
}
