//! Gives roles to the ports that the flags and the purpose leave open. In doubt it asks.

use rustc_hash::FxHashSet;

use super::names::{self, reset_level};
use super::options::Purpose;
use super::ports::Port;
use super::processes::{goes_with, is_request};
use super::roles::{Assigner, ask};
use super::stuck::stuck_latches;
use crate::diagnostic::Diagnostic;
use crate::gates::Cone;
use crate::limits::Stop;

/// Trying whether an input acts as a reset takes a pass over the whole circuit.
const MOST_RESET_SUSPECTS: usize = 32;

fn names<'a>(ports: impl IntoIterator<Item = &'a Port>) -> Vec<String> {
    ports.into_iter().map(|port| port.name.clone()).collect()
}

impl Assigner<'_> {
    /// Once the signals that the question is about are known.
    pub fn infer_the_rest(&mut self) -> Result<(), Stop> {
        let checks_assertions = matches!(self.wiring.purpose, Purpose::Assertions);
        if self.roles.observed().is_empty() && !checks_assertions {
            let error = Diagnostic::error("E0624", "no output is named, so there is nothing to observe");
            let help = "add one to `--ports`, or name it with `--index` or `--shared`";
            return Err(self.ports.listed(error).help(help).into());
        }
        self.check_clocks()?;
        // The bad states of an AIGER file are about every input, unless its start is left to a reset.
        let is_plain_aiger = self.interface.is_aiger() && self.netlist.latches.iter().all(|l| l.initial.is_some());
        if self.roles.resets.is_empty() && !(checks_assertions && is_plain_aiger) {
            self.infer_reset()?;
        }
        self.check_reset_levels()?;
        self.roles.stuck = stuck_latches(self.netlist, &self.roles, self.limits)?;
        if checks_assertions {
            self.show_asserted_outputs()?;
        }
        self.infer_other_inputs()?;
        self.record_ignored();
        Ok(())
    }

    pub fn single_input(&self, pin: usize) -> Port {
        Port { name: self.netlist.inputs[pin].name.clone(), is_output: false, pins: vec![pin], parts: Vec::new() }
    }

    pub fn free_single_inputs(&self) -> impl Iterator<Item = &Port> {
        self.ports.wires.iter().filter(|wire| !wire.is_output && wire.width() == 1 && self.is_free(wire))
    }

    /// How many of the latches that matter an input sets when it is low, and when it is high, whatever the other inputs
    /// are. Also how many it sets at both levels, which only copy it.
    fn latches_set_by(&self, pin: usize, cone: &Cone) -> ([usize; 2], usize) {
        let held =
            [false, true].map(|level| self.netlist.with_fixed(&[&self.roles.ties[..], &[(pin, level)]].concat(), &[]));
        let is_set = |latch: usize| held.each_ref().map(|held| held.latches[latch].next.is_constant());
        let count =
            |wanted| (0..cone.latches.len()).filter(|&latch| cone.latches[latch] && is_set(latch) == wanted).count();
        ([count([true, false]), count([false, true])], count([true, true]))
    }

    fn infer_reset(&mut self) -> Result<(), Diagnostic> {
        let cone = self.cone_of(self.roles.observed());
        let inputs: Vec<Port> = self.free_single_inputs().filter(|port| cone.reads(port)).cloned().collect();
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
        let acts_as_reset = |&(port, level): &(&Port, bool)| {
            let (set, copies) = self.latches_set_by(port.pins[0], &cone);
            set[usize::from(level)] > 0 && set[usize::from(level)] + copies >= unset
        };
        let suspects: Vec<String> = match named[..] {
            [(port, active)] => return self.add_reset(port, active, true),
            [_, _, ..] if matches!(self.wiring.purpose, Purpose::Arbiter(_)) => {
                let sets =
                    |&(port, level): &(&Port, bool)| self.latches_set_by(port.pins[0], &cone).0[usize::from(level)];
                let first = *named.iter().rev().max_by_key(|reset| sets(reset)).expect("there are some");
                // If one is not enough for a start, the others help.
                let is_enough = unset == 0 || acts_as_reset(&first);
                for &(port, active) in &named {
                    match is_enough && !port.is(first.0) {
                        true => self.add_inactive(port, !active)?,
                        false => self.add_reset(port, active, true)?,
                    }
                }
                return Ok(());
            }
            // In AIGER a latch with no initial value may start as anything, and nothing says that it is ever reset.
            [] if self.interface.is_aiger() && matches!(self.wiring.purpose, Purpose::Assertions) => Vec::new(),
            [] if unset == 0 => Vec::new(),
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
            let (set, _) = self.latches_set_by(pin, &cone);
            if set[usize::from(!active)] > set[usize::from(active)] {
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

    fn infer_other_inputs(&mut self) -> Result<(), Stop> {
        let (cone, processes) = (self.cone_of(self.roles.observed()), self.roles.processes);
        if let Some(&clock) = self.roles.clocks.iter().find(|&&clock| cone.inputs[clock]) {
            let message = format!("the clock `{}` is also read as data", self.netlist.inputs[clock].name);
            return Err(Diagnostic::error("E0612", message)
                .note("a step is one whole cycle, in which the clock has no one value")
                .into());
        }
        let inputs = || self.roles.per_process.iter().filter(|port| !port.is_output);
        let request = inputs().find(|port| is_request(port)).or(inputs().next()).cloned();
        for mut port in self.ports.for_processes(processes).into_iter().filter(|port| !port.is_output) {
            self.limits.check()?;
            let is_whole = self.is_free(&port);
            port.pins.retain(|&pin| !self.is_claimed(false, pin));
            if !cone.reads(&port) {
                continue;
            }
            let may_be_fields = processes > 1 && is_whole && port.width().is_multiple_of(processes);
            let is_own = may_be_fields && request.as_ref().is_none_or(|request| goes_with(&port, request));
            let is_fields = is_own && (port.parts.len() == processes || port.has_word(names::FIELD));
            let is_random = port.has_word(names::RANDOM);
            match self.wiring.purpose {
                Purpose::Symmetry if is_fields && self.wiring.ports.is_empty() => self.add_per_process(port, true)?,
                Purpose::Symmetry if may_be_fields || is_random => {
                    return Err(self.ask_for_role(&port, may_be_fields).into());
                }
                Purpose::Symmetry => self.add_plain(port, is_whole, "shared")?,
                Purpose::Arbiter(_) if is_own && !is_random => {
                    self.align(&mut port);
                    self.claim(&port, "free", port.name.clone(), false)?;
                    self.roles.per_process.push(port);
                }
                Purpose::Arbiter(_) | Purpose::Specification | Purpose::Assertions => {
                    self.roles.has_doubtful_input |= may_be_fields;
                    self.roles.like_coins.extend(is_random.then(|| port.name.clone()));
                    self.add_plain(port, is_whole, "free")?;
                }
            }
        }
        Ok(())
    }

    /// What is left of a port, some bits of which have a role, becomes single signals.
    fn add_plain(&mut self, port: Port, is_whole: bool, role: &'static str) -> Result<(), Diagnostic> {
        let ports = if is_whole { vec![port] } else { port.pins.iter().map(|&pin| self.single_input(pin)).collect() };
        for port in ports {
            self.claim(&port, role, port.name.clone(), role == "shared")?;
            self.roles.shared.push(port);
        }
        Ok(())
    }

    fn ask_for_role(&self, port: &Port, may_be_fields: bool) -> Diagnostic {
        let (name, ports) = (self.ports.spell([port]), self.ports.spell(self.roles.per_process.iter().chain([port])));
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
        let observed: FxHashSet<usize> = self.roles.observed().into_iter().collect();
        let is_ignored = |port: &Port| self.is_free(port) && !(port.is_output && observed.contains(&port.pins[0]));
        self.roles.ignored =
            names(self.ports.for_processes(self.roles.processes).iter().filter(|port| is_ignored(port)));
        let order = ["clock", "reset", "request", "grant", "last", "hold", "target", "sink", "assume", "per process"];
        self.roles.facts.sort_by_key(|fact| order.iter().position(|role| *role == fact.role).unwrap_or(order.len()));
    }
}
