//! What each port of a circuit is for, as far as the flags say.

use num_bigint::BigUint;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bus::Assigned;
use super::interface::Interface;
use super::names::words;
use super::options::{Purpose, Wiring};
use super::ports::{Port, Ports, split_numbers, without_numbers};
use crate::diagnostic::Diagnostic;
use crate::gates::names::grouped;
use crate::gates::{Cone, Netlist};
use crate::ir::Axis;
use crate::limits::{Limits, Stop};

/// An output that holds a process's number.
pub struct Index {
    pub port: Port,
    /// Its pins, lowest digit first.
    pub digits: Vec<usize>,
    pub valid: Option<Port>,
    /// The number of the first process.
    pub first: usize,
}

impl Index {
    pub fn can_number(&self, processes: usize) -> bool {
        self.port.width() >= index_width(self.first + processes)
    }
}

/// One line of the account of how the circuit was read.
#[derive(Clone)]
pub struct Fact {
    pub role: &'static str,
    pub ports: String,
    pub is_inferred: bool,
}

/// Inputs are given by their position in the netlist.
#[derive(Default)]
pub struct Roles {
    pub processes: usize,
    pub per_process: Vec<Port>,
    pub shared: Vec<Port>,
    pub indices: Vec<Index>,
    /// Those of the above that the purpose puts first, with their shapes.
    pub declared: Vec<(Port, Vec<Axis>)>,
    /// An arbiter's request and grant, if they have a bit for each process.
    pub handshake: Option<[Port; 2]>,
    pub bus: Assigned,
    /// The inputs that are tied because of their names.
    pub inactive: Vec<String>,
    /// Free inputs that are named as random ones are.
    pub like_coins: Vec<String>,
    pub has_doubtful_input: bool,
    pub clocks: Vec<usize>,
    /// Those that a flag says are one.
    pub named_clocks: Vec<usize>,
    /// The latches that a step does not describe, since they have another clock. None of them matters.
    pub out_of_step: Vec<usize>,
    /// With the level that resets.
    pub resets: Vec<(usize, bool)>,
    pub ties: Vec<(usize, bool)>,
    pub coins: Vec<usize>,
    /// Those whose signal is true when the pin is low.
    pub low_inputs: Vec<usize>,
    pub low_outputs: Vec<usize>,
    /// The latches that never change after reset, with their values.
    pub stuck: Vec<(usize, bool)>,
    pub facts: Vec<Fact>,
    /// The ports that have no role after the reset.
    pub ignored: Vec<String>,
    /// The aliases that are no ports, each with the port that it stands for.
    pub renamed: Vec<(String, String)>,
}

impl Roles {
    /// The inputs that are constant during reset.
    pub fn held(&self) -> Vec<(usize, bool)> {
        self.ties.iter().chain(&self.resets).copied().collect()
    }

    /// The per-process inputs, each with the level at which its signal is false.
    pub fn idle(&self) -> Vec<(usize, bool)> {
        let low: FxHashSet<&usize> = self.low_inputs.iter().collect();
        let tied: FxHashSet<usize> = self.ties.iter().map(|tie| tie.0).collect();
        let pins = self
            .per_process
            .iter()
            .filter(|port| !port.is_output)
            .flat_map(|port| &port.pins)
            .filter(|pin| !tied.contains(pin));
        pins.map(|pin| (*pin, low.contains(pin))).collect()
    }

    /// The inputs that are constant after it.
    pub fn released(&self) -> Vec<(usize, bool)> {
        self.resets.iter().map(|&(pin, active)| (pin, !active)).chain(self.ties.iter().copied()).collect()
    }

    /// The circuit after reset, as far as these roles go.
    pub fn running(&self, netlist: &Netlist) -> Netlist {
        netlist.with_fixed(&self.released(), &self.stuck)
    }

    /// The output pins that are looked at.
    pub fn observed(&self) -> Vec<usize> {
        let indices = self.indices.iter().flat_map(|index| std::iter::once(&index.port).chain(&index.valid));
        let outputs = self.per_process.iter().chain(&self.shared).chain(indices).filter(|port| port.is_output);
        outputs.flat_map(|port| port.pins.iter().copied()).collect()
    }
}

pub struct Assigner<'a> {
    pub netlist: &'a Netlist,
    pub interface: &'a Interface,
    pub ports: Ports<'a>,
    pub wiring: &'a Wiring,
    pub limits: &'a Limits,
    pub roles: Roles,
    /// The role of each pin that has one, by its direction and position.
    claims: FxHashMap<(bool, usize), &'static str>,
}

pub fn ask(message: String) -> Diagnostic {
    Diagnostic::error("E0630", message)
}

pub fn bad_flag(message: String) -> Diagnostic {
    Diagnostic::error("E0622", message)
}

/// `5`, `0x1f`, `0b101`, or Verilog's `8'h1f` and `'1`.
pub fn parse_level(text: &str, width: usize) -> Option<BigUint> {
    let text = text.replace('_', "").to_lowercase();
    let based = text
        .split_once('\'')
        .map(|(_, rest)| rest)
        .or(text.strip_prefix('0').filter(|rest| rest.starts_with(['x', 'b'])));
    let (radix, digits) = match based.map(|rest| rest.split_at_checked(1)) {
        None => (10, &*text),
        Some(Some(("1", ""))) => return Some((BigUint::from(1u8) << width) - 1u8),
        Some(Some(("0", ""))) => (10, "0"),
        Some(Some(("b", digits))) => (2, digits),
        Some(Some(("o", digits))) => (8, digits),
        Some(Some(("d", digits))) => (10, digits),
        Some(Some(("x" | "h", digits))) => (16, digits),
        Some(_) => return None,
    };
    BigUint::parse_bytes(digits.as_bytes(), radix)
}

/// A word that all the names have, or else the names.
fn common_name(ports: &[&Port]) -> String {
    let names: Vec<&str> = ports.iter().map(|port| &*port.name).collect();
    if names.iter().all(|name| split_numbers(name).0 == split_numbers(names[0]).0) {
        return without_numbers(&names);
    }
    let shared: Vec<String> =
        words(names[0]).into_iter().filter(|word| names.iter().all(|name| words(name).contains(word))).collect();
    if shared.is_empty() { names.join("+") } else { shared.join("_") }
}

fn join_in_order(ports: &[&Port]) -> Result<Port, Diagnostic> {
    let parts: Vec<(String, &Port)> = ports.iter().map(|&port| (port.name.clone(), port)).collect();
    if let [port] = ports { Ok((*port).clone()) } else { Port::joined(common_name(ports), &parts) }
}

/// Makes vectors of the single bits in `r0,r1,g0,g1` or `req_a,req_b,gnt_a,gnt_b`.
fn join_single_bits(ports: Vec<Port>) -> Result<Vec<Port>, Diagnostic> {
    let skeleton = |port: &Port| (port.is_output, split_numbers(&port.name).0.join("#"));
    let has_twin = |port: &Port| ports.iter().filter(|other| skeleton(other) == skeleton(port)).count() > 1;
    let groups = grouped(ports.iter().enumerate(), |&(position, port)| match port.width() {
        1 if has_twin(port) => Ok(skeleton(port)),
        1 => Ok((port.is_output, String::new())),
        _ => Err(position),
    });
    groups
        .into_iter()
        .map(|group| join_in_order(&group.into_iter().map(|(_, port)| port).collect::<Vec<_>>()))
        .collect()
}

impl<'a> Assigner<'a> {
    /// Any outputs after the first `outputs` are assertions.
    pub fn assign(
        netlist: &'a Netlist,
        interface: &'a Interface,
        wiring: &'a Wiring,
        outputs: usize,
        limits: &'a Limits,
    ) -> Result<Roles, Stop> {
        let (ports, roles, claims) =
            (Ports::new(netlist, outputs, limits)?.with_structs(interface), Roles::default(), FxHashMap::default());
        let mut assigner = Assigner { netlist, interface, ports, wiring, limits, roles, claims };
        let plain = |name: &String| name.trim_start_matches('!').to_owned();
        let pairs = wiring.aliases.iter().flat_map(|(a, b)| [(plain(a), plain(b)), (plain(b), plain(a))]);
        assigner.roles.renamed =
            pairs.filter(|(alias, own)| !assigner.ports.has(alias) && assigner.ports.has(own)).collect();
        assigner.read_controls()?;
        assigner.read_constants()?;
        assigner.read_signals()?;
        assigner.infer_clocks()?;
        match &wiring.purpose {
            Purpose::Symmetry if assigner.roles.per_process.is_empty() => assigner.infer_processes()?,
            Purpose::Symmetry => {}
            Purpose::Arbiter(flags) => assigner.assign_arbiter(flags)?,
            Purpose::Specification => {
                wiring.declared.iter().try_for_each(|signals| assigner.assign_declared(signals))?
            }
            Purpose::Assertions => assigner.assign_assertions(outputs),
        }
        assigner.infer_the_rest()?;
        assigner.check_indices()?;
        Ok(assigner.roles)
    }

    /// What the outputs depend on, with the inputs fixed that are so far known to be.
    pub fn cone_of(&self, outputs: impl IntoIterator<Item = usize>) -> Cone {
        self.roles.running(self.netlist).cone_of_outputs(outputs)
    }

    pub fn is_free(&self, port: &Port) -> bool {
        port.pins.iter().all(|&pin| !self.is_claimed(port.is_output, pin))
    }

    pub fn is_claimed(&self, is_output: bool, pin: usize) -> bool {
        self.claims.contains_key(&(is_output, pin))
    }

    /// Gives a port a role, and records that as `shown`.
    pub fn claim(
        &mut self,
        port: &Port,
        role: &'static str,
        shown: String,
        is_inferred: bool,
    ) -> Result<(), Diagnostic> {
        for &pin in &port.pins {
            if let Some(earlier) = self.claims.insert((port.is_output, pin), role) {
                let name = &self.netlist.pins(port.is_output)[pin].name;
                return Err(bad_flag(format!("`{name}` is given two roles: {earlier} and {role}")));
            }
        }
        match self.roles.facts.iter_mut().find(|fact| (fact.role, fact.is_inferred) == (role, is_inferred)) {
            Some(fact) => fact.ports += &format!(", {shown}"),
            None => self.roles.facts.push(Fact { role, ports: shown, is_inferred }),
        }
        Ok(())
    }

    /// Gives a free port a role that is recorded elsewhere.
    pub fn claim_quietly(&mut self, port: &Port, role: &'static str) {
        self.claims.extend(port.pins.iter().map(|&pin| ((port.is_output, pin), role)));
    }

    /// A port, or several joined by `+`.
    pub fn find(&self, name: &str, flag: &str) -> Result<Port, Diagnostic> {
        let own = |name| self.roles.renamed.iter().find(|(alias, _)| alias == name).map_or(name, |(_, own)| &**own);
        let parts = name.split('+').map(|part| self.ports.find(own(part.trim()), flag));
        join_in_order(&parts.collect::<Result<Vec<_>, _>>()?.iter().collect::<Vec<_>>())
    }

    pub fn find_directed(&self, name: &str, flag: &str, is_output: bool) -> Result<Port, Diagnostic> {
        let (port, kind) = (self.find(name, flag)?, |is_output| if is_output { "an output" } else { "an input" });
        if port.is_output != is_output {
            return Err(bad_flag(format!("`{flag}` takes {}, and `{name}` is {}", kind(is_output), kind(!is_output))));
        }
        Ok(port)
    }

    pub fn add_clock(&mut self, port: &Port, is_inferred: bool) -> Result<(), Diagnostic> {
        self.roles.clocks.extend(&port.pins);
        self.claim(port, "clock", port.name.clone(), is_inferred)
    }

    pub fn add_reset(&mut self, port: &Port, active: bool, is_inferred: bool) -> Result<(), Diagnostic> {
        self.roles.resets.extend(port.pins.iter().map(|&pin| (pin, active)));
        self.claim(port, "reset", format!("{}, active {}", port.name, if active { "high" } else { "low" }), is_inferred)
    }

    pub fn add_shared(&mut self, port: Port, is_inferred: bool) -> Result<(), Diagnostic> {
        self.claim(&port, "shared", port.name.clone(), is_inferred)?;
        self.roles.shared.push(port);
        Ok(())
    }

    /// Puts the parts in the order of the processes: `cpu_req, dma_req` goes with `dma_gnt, cpu_gnt` by name.
    pub fn align(&self, port: &mut Port) {
        let field = port.width() / self.roles.processes;
        let order = self.roles.per_process.iter().map(|earlier| &earlier.parts).find(|parts| {
            parts.len() == self.roles.processes
                && port.parts.len() == parts.len()
                && FxHashSet::from_iter(parts.iter()) == FxHashSet::from_iter(&port.parts)
        });
        if let Some(order) = order {
            let rows: FxHashMap<&String, &[usize]> = port.parts.iter().zip(port.pins.chunks(field)).collect();
            (port.pins, port.parts) = (order.iter().flat_map(|part| rows[part]).copied().collect(), order.clone());
        }
    }

    pub fn add_per_process(&mut self, mut port: Port, is_inferred: bool) -> Result<(), Diagnostic> {
        self.align(&mut port);
        let field = port.width() / self.roles.processes;
        let shown = if field == 1 { port.name.clone() } else { format!("{} ({field} bits each)", port.name) };
        self.claim(&port, "per process", shown, is_inferred)?;
        self.roles.per_process.push(port);
        Ok(())
    }

    fn read_controls(&mut self) -> Result<(), Diagnostic> {
        for name in &self.wiring.clock {
            self.add_clock(&self.find_directed(name, "--clock", false)?, false)?;
        }
        self.roles.named_clocks.clone_from(&self.roles.clocks);
        for (names, flag, active) in
            [(&self.wiring.reset, "--reset", true), (&self.wiring.reset_low, "--reset-low", false)]
        {
            for name in names {
                self.add_reset(&self.find_directed(name, flag, false)?, active, false)?;
            }
        }
        for tie in &self.wiring.tie {
            let (name, text) = tie
                .split_once('=')
                .ok_or_else(|| bad_flag(format!("`--tie {tie}` lacks a value, as in `--tie {tie}=1`")))?;
            let port = self.find_directed(name, "--tie", false)?;
            let value = parse_level(text.trim(), port.width())
                .filter(|value| value.bits() <= port.width() as u64)
                .ok_or_else(|| {
                    bad_flag(format!("`--tie {tie}`: the value is not a number that fits {}", port.title()))
                        .help("write it as 5, 0x5, 0b101 or 3'b101")
                })?;
            self.roles
                .ties
                .extend(port.digits(self.interface).into_iter().zip(0..).map(|(pin, place)| (pin, value.bit(place))));
            self.claim(&port, "tied", format!("{} = {value}", port.name), false)?;
        }
        for name in &self.wiring.random {
            let port = self.find_directed(name, "--random", false)?;
            self.roles.coins.extend(port.digits(self.interface).into_iter().rev());
            self.claim(&port, "random", port.name.clone(), false)?;
        }
        Ok(())
    }

    /// A port that is constant only in part can still have a role.
    fn read_constants(&mut self) -> Result<(), Diagnostic> {
        let constants = self.interface.constants.iter().copied().filter(|&(pin, _)| !self.is_claimed(false, pin));
        let levels: FxHashMap<usize, bool> = constants.collect();
        for wire in self.ports.wires.clone().into_iter().filter(|wire| !wire.is_output) {
            let fixed: Vec<(usize, bool)> =
                wire.pins.iter().filter_map(|&pin| Some((pin, *levels.get(&pin)?))).collect();
            let digits = wire.digits(self.interface).into_iter().rev();
            let digits: String =
                digits.map(|pin| levels.get(&pin).map_or('-', |&it| if it { '1' } else { '0' })).collect();
            let is_of_family = self.ports.families.iter().any(|it| {
                !it.is_output && it.pins.contains(&wire.pins[0]) && it.pins.iter().any(|pin| !levels.contains_key(pin))
            });
            if fixed.len() == wire.width() && !is_of_family {
                self.claim(&wire, "constant", format!("{} = {digits}", wire.name), false)?;
            } else if !fixed.is_empty() {
                self.roles.facts.push(Fact {
                    role: "constant",
                    ports: format!("{} = {digits}", wire.name),
                    is_inferred: false,
                });
            }
            self.roles.ties.extend(fixed);
        }
        Ok(())
    }

    fn read_signals(&mut self) -> Result<(), Diagnostic> {
        let named = self.wiring.ports.iter().map(|name| self.find_per_process(name)).collect::<Result<Vec<_>, _>>()?;
        let named = join_single_bits(named)?;
        if !named.is_empty() {
            self.roles.processes = count_processes(&named)?;
        }
        named.into_iter().try_for_each(|port| self.add_per_process(port, false))?;
        for text in &self.wiring.index {
            let (name, valid) = text.split_once(':').map_or((&**text, None), |(name, valid)| (name, Some(valid)));
            let port = self.find_directed(name, "--index", true)?;
            let valid = valid.map(|valid| self.find_directed(valid, "--index", true)).transpose()?;
            let shown = valid.iter().fold(port.name.clone(), |name, valid| format!("{name} when {}", valid.name));
            self.claim(&port, "index", shown, false)?;
            self.roles.indices.push(Index {
                digits: port.digits(self.interface),
                port,
                valid,
                first: self.wiring.index_from,
            });
        }
        self.wiring.shared.iter().try_for_each(|name| self.add_shared(self.find(name, "--shared")?, false))
    }

    /// `prio:2` has two bits for each process.
    fn find_per_process(&self, text: &str) -> Result<Port, Diagnostic> {
        let Some((name, field)) = text.rsplit_once(':').filter(|(_, field)| !field.contains(']')) else {
            return self.find(text, "--ports");
        };
        let mut port = self.find(name, "--ports")?;
        let field = field.parse().ok().filter(|&field| port.width().is_multiple_of(field));
        let field: usize =
            field.ok_or_else(|| bad_flag(format!("`--ports {text}`: {} has no fields of that width", port.title())))?;
        port.parts = (0..port.width() / field).map(|part| part.to_string()).collect();
        Ok(port)
    }

    fn check_indices(&self) -> Result<(), Diagnostic> {
        let processes = self.roles.processes;
        match self.roles.indices.iter().find(|index| !index.can_number(processes)) {
            Some(Index { port, .. }) => {
                Err(bad_flag(format!("`--index`: {} cannot number {processes} processes", port.title())))
            }
            None => Ok(()),
        }
    }
}

/// How many bits a process's number takes.
pub fn index_width(processes: usize) -> usize {
    processes.next_power_of_two().ilog2() as usize
}

/// The narrowest port has one bit for each process, and the others a whole number of bits.
fn count_processes(ports: &[Port]) -> Result<usize, Diagnostic> {
    let narrowest = ports.iter().min_by_key(|port| (port.count(), port.is_output)).expect("some port is named");
    let processes = narrowest.count();
    let may_be_index =
        |other: &Port| narrowest.is_output && narrowest.parts.is_empty() && index_width(other.count()) == processes;
    let is_packed = |port: &Port| {
        processes > 1 && port.parts.is_empty() && port.width().is_multiple_of(processes) && !may_be_index(port)
    };
    let Some(odd) = ports.iter().find(|port| port.count() != processes && !is_packed(port)) else {
        return Ok(processes);
    };
    let error = Diagnostic::error(
        "E0623",
        format!("the per-process ports have unequal widths: {} and {}", odd.title(), narrowest.title()),
    );
    Err(error.help(if processes == 1 {
        format!("if `{0}` belongs to no one process, name it with `--shared {0}`", narrowest.name)
    } else if may_be_index(odd) {
        format!("if `{0}` holds a process's number, name it with `--index {0}` or `--index {0}:VALID`", narrowest.name)
    } else {
        "each has one bit for each process, or one field, as in `--ports req,prio:2,gnt`".to_owned()
    }))
}
