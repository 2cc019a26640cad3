//! Finds the pins of a circuit's bus, and makes signals of them.

use rustc_hash::FxHashMap;

use super::guess::channel;
use super::{BusFlags, Condition, Expr, Named, Wire, ask_which, compile, guess, is_held_inactive, may_be_readiness};
use crate::circuit::interface::Interface;
use crate::circuit::names::{has_term, reset_level};
use crate::circuit::ports::Port;
use crate::circuit::roles::{Assigner, Fact, Roles};
use crate::diagnostic::Diagnostic;
use crate::gates::{Bus, Lit, Netlist, Signal, Term};
use crate::ir::{Alphabet, Signals};
use crate::limits::Stop;

/// The conditions of a bus, and the port for each of their names.
#[derive(Default)]
pub struct Assigned {
    conditions: Vec<Condition>,
    /// With whether a flag says that it has no fields.
    ports: Vec<(String, Port, bool)>,
    untaken: Option<String>,
    /// The names of the channels, if it has several.
    pub channels: Vec<String>,
}

impl Assigner<'_> {
    pub(super) fn is_name(&self, name: &str) -> bool {
        self.find(name, "").is_ok()
    }

    /// The ports that a condition names, each with whether it stands as a truth value.
    fn ports_in(&self, condition: &Condition) -> Result<Vec<(String, Port, bool)>, Diagnostic> {
        let flag = format!("--{}", condition.term.flag);
        let port = |(name, is_bare): (&str, bool)| Ok((name.to_owned(), self.find(name, &flag)?, is_bare));
        condition.expr.names().into_iter().map(port).collect()
    }

    fn is_shared(&self, port: &Port) -> bool {
        self.wiring.shared.iter().any(|name| self.find(name, "").is_ok_and(|shared| shared.is(port)))
    }

    /// The port of a condition that says how many requesters there are.
    fn anchor(&self, condition: &Condition, is_output: bool) -> Result<Option<(String, Port, bool)>, Diagnostic> {
        let mut ports = self.ports_in(condition)?;
        ports.retain(|(_, port, _)| port.is_output == is_output && !self.is_shared(port));
        Ok(ports.into_iter().min_by_key(|(_, port, is_bare)| (port.count() == 1, !is_bare, port.count())))
    }

    /// Gives the request and the grant their ports, and the names of the first of those.
    fn assign_sides(&mut self, texts: [Option<String>; 2], is_inferred: bool) -> Result<[String; 2], Diagnostic> {
        const FLAGS: [&str; 2] = ["request", "grant"];
        let is_bit = |text: &String| text.ends_with(']') && !text.contains('+');
        let are_bits = texts.iter().all(|text| text.as_ref().is_some_and(is_bit));
        let (mut conditions, mut anchors) = ([None, None], [None, None]);
        for (side, text) in texts.iter().enumerate().filter_map(|(side, text)| Some((side, text.as_ref()?))) {
            if !self.is_name(text.trim_start_matches('!')) || is_bit(text) && !are_bits {
                let term = Term { flag: FLAGS[side], text: text.clone(), is_inferred };
                let condition = Condition::parse(term, &|name| self.is_name(name))?;
                let missing = || condition.term.error(["it reads no input", "it reads no output"][side]);
                anchors[side] = Some(self.anchor(&condition, side == 1)?.ok_or_else(missing)?);
                conditions[side] = Some(condition);
            }
        }
        let [request, grant] = [0, 1].map(|side| anchors[side].as_ref().map(|it| &*it.0).or(texts[side].as_deref()));
        let is_sliced = anchors.iter().flatten().any(|(.., is_bare)| !is_bare);
        let pair = match (request, grant) {
            (Some(request), Some(grant)) if is_sliced => {
                let pair = [
                    self.find_directed(request.trim_start_matches('!'), "--request", false)?,
                    self.find(grant.trim_start_matches('!'), "--grant")?,
                ];
                let is_bare = |side: usize| anchors[side].as_ref().is_none_or(|it| it.2);
                let count = (0..2).map(|side| (!is_bare(side), pair[side].count())).min().map_or(1, |it| it.1);
                self.roles.processes = if self.roles.processes == 0 { count } else { self.roles.processes };
                for side in (0..2).filter(|&side| anchors[side].is_none()) {
                    let term = Term { flag: FLAGS[side], text: texts[side].clone().unwrap_or_default(), is_inferred };
                    conditions[side] = Some(Condition::parse(term, &|name| self.is_name(name))?);
                }
                conditions.iter().flatten().try_for_each(|condition| self.add_signals(condition))?;
                self.wiring.declared.iter().try_for_each(|declared| self.assign_declared(declared))?;
                pair
            }
            _ => {
                self.assign_pair(request, grant)?;
                self.roles.handshake.clone().expect("it has been found")
            }
        };
        for (side, (condition, port)) in conditions.into_iter().zip(&pair).enumerate() {
            let low = [&self.roles.low_inputs, &self.roles.low_outputs][side];
            let is_low = low.contains(&port.pins[0]) && self.roles.indices.iter().all(|index| !index.port.is(port));
            let (spelling, is_inferred) = (self.ports.spell([port]), is_inferred || texts[side].is_none());
            let condition = condition.unwrap_or_else(|| {
                self.roles.bus.ports.push((spelling.clone(), port.clone(), false));
                let text = format!("{}{spelling}", if is_low { "!" } else { "" });
                Condition { term: Term { flag: FLAGS[side], text, is_inferred }, expr: Expr::level(&spelling, is_low) }
            });
            self.roles.facts.iter_mut().filter(|it| it.role == FLAGS[side]).for_each(|it| it.is_inferred = is_inferred);
            self.add_signals(&condition)?;
            self.roles.bus.conditions.push(condition);
        }
        Ok(pair.map(|port| port.name))
    }

    /// What a condition reads becomes signals, unless it has a role.
    fn add_signals(&mut self, condition: &Condition) -> Result<(), Diagnostic> {
        let known = |roles: &Roles, name: &str| roles.bus.ports.iter().any(|known| known.0 == name);
        for (name, _) in condition.expr.names() {
            if known(&self.roles, name) {
                continue;
            }
            let mut port = self.find(name, &format!("--{}", condition.term.flag))?;
            let (is_shared, processes) = (self.is_shared(&port), self.roles.processes);
            let has_fields = !is_shared && port.width().is_multiple_of(processes) && condition.term.flag != "sink";
            if has_fields {
                self.align(&mut port);
            }
            let is_other = |pin: &usize| self.roles.coins.contains(pin) || self.roles.clocks.contains(pin);
            if !port.is_output && port.pins.iter().any(is_other) {
                return Err(condition.term.error(&format!("`{name}` is a clock or a random input")));
            }
            let free = port.pins.iter().copied().filter(|&pin| !self.is_claimed(port.is_output, pin));
            let single = |pin: usize| {
                let name = self.netlist.pins(port.is_output)[pin].name.clone();
                Port { name, is_output: port.is_output, pins: vec![pin], parts: Vec::new() }
            };
            let is_whole = self.is_free(&port);
            for part in if is_whole { vec![port.clone()] } else { free.map(single).collect() } {
                self.claim_quietly(&part, condition.term.flag);
                if is_whole && has_fields { &mut self.roles.per_process } else { &mut self.roles.shared }.push(part);
            }
            self.roles.bus.ports.push((name.to_owned(), port, is_shared));
        }
        Ok(())
    }

    /// The ports that have not been fixed, and on which no condition has settled.
    fn named(&self) -> Vec<Named> {
        let (running, count) = (self.roles.running(self.netlist), self.roles.processes);
        let grant = self.roles.bus.conditions[1].expr.names();
        let grants =
            self.roles.bus.ports.iter().filter(|(name, port, _)| port.is_output && grant.iter().any(|it| it.0 == name));
        let grants: Vec<Lit> = grants.flat_map(|it| &it.1.pins).map(|&pin| running.outputs[pin].lit).collect();
        let [ever, at_once] =
            [true, false].map(|through_latches| running.reached(grants.iter().copied(), through_latches));
        let fixed = FxHashMap::from_iter(self.roles.released());
        let is_open = |port: &Port| {
            let is_settled = self.roles.bus.ports.iter().any(|known| known.1.is(port));
            !is_settled
                && (port.is_output
                    || port.pins.iter().any(|pin| !self.roles.coins.contains(pin) && !fixed.contains_key(pin)))
        };
        let named = |port: Port| {
            let field = if port.width().is_multiple_of(count) { port.width() / count } else { port.width() };
            let is_in = |reached: &[bool], pin: usize| !port.is_output && reached[running.inputs[pin].lit.gate()];
            let read = (0..port.width()).filter(|&place| is_in(&ever, port.pins[place])).map(|place| place % field);
            Named {
                spelling: self.ports.spell([&port]),
                is_output: port.is_output,
                width: port.width(),
                read: read.clone().max().zip(read.min()).map(<[usize; 2]>::from),
                is_read_at_once: port.pins.iter().any(|&pin| is_in(&at_once, pin)),
                is_needless: !port.is_output && may_be_readiness(&port.name) && self.grants_without(&port),
                has_values: false,
                name: port.name.clone(),
            }
        };
        // The outputs of a switch may be a family of another size.
        let mut ports = self.ports.for_processes(count);
        for family in self.ports.families.iter().filter(|family| family.count() != count && self.is_free(family)) {
            ports.retain(|port| port.is_output != family.is_output || !family.pins.contains(&port.pins[0]));
            ports.push(family.clone());
        }
        ports.into_iter().filter(is_open).map(named).collect()
    }

    /// Those that flush or reset, and that no flag speaks of. The first reset is found later.
    fn hold_inactive(&mut self) -> Result<(), Diagnostic> {
        let (cone, has_reset) = (self.cone_of(self.roles.observed()), !self.roles.resets.is_empty());
        for port in self.free_ports(self.roles.processes).into_iter().filter(|port| cone.reads(port)) {
            let reset = reset_level(&port.name).filter(|_| has_reset && port.width() == 1).map(|active| !active);
            let is_narrow = [1, self.roles.processes].contains(&port.width());
            if let Some(level) = reset.or(is_held_inactive(&port.name).filter(|_| is_narrow)) {
                self.add_inactive(&port, level)?;
            }
        }
        Ok(())
    }

    pub fn add_inactive(&mut self, port: &Port, level: bool) -> Result<(), Diagnostic> {
        self.roles.ties.extend(port.pins.iter().map(|&pin| (pin, level)));
        self.roles.inactive.push(port.name.clone());
        self.claim(port, "held inactive", port.name.clone(), true)
    }

    /// The other channels of a bus that is `known` only follow from its addresses.
    fn ask_about_other_handshake(&self, is_known: bool) -> Result<(), Stop> {
        let [request, grant] = [0, 1].map(|side| &self.roles.bus.conditions[side]);
        let is_request = |name: &str| request.expr.names().iter().any(|it| it.0 == name);
        let requests = self.roles.bus.ports.iter().filter(|(name, port, _)| !port.is_output && is_request(name));
        let requests = Vec::from_iter(requests.flat_map(|it| it.1.pins.iter().copied()));
        let is_open = |port: &Port| !is_known || channel(&port.name).is_empty();
        let Some(other) = self.handshake_beside((&request.term.text, &requests), is_open)? else { return Ok(()) };
        let (design, chosen) = (format!("`{}`", self.netlist.name), [request, grant].map(|it| &*it.term.text));
        Err(ask_which("E0630", &design, chosen, other.each_ref()).into())
    }

    pub fn assign_arbiter(&mut self, flags: &BusFlags) -> Result<(), Stop> {
        let is_open = flags.request.is_none() && flags.grant.is_none() && self.roles.processes == 0;
        let is_open = is_open && self.wiring.declared.is_none() && self.roles.indices.is_empty();
        let mut flags = flags.clone();
        let recognised = match if is_open { self.wishbone(&flags)? } else { None } {
            None if is_open => self.address_channel(&mut flags)?,
            found => found,
        };
        let is_known = recognised.is_some();
        let (sides, known) = recognised.map_or((None, Vec::new()), |it| (Some(it.sides), it.terms));
        let [request, grant] = match sides {
            Some(texts) => self.assign_sides(texts.map(Some), true)?,
            None => match self.assign_sides([flags.request.clone(), flags.grant.clone()], false) {
                Err(error) if is_open && self.roles.handshake.is_none() => {
                    // Such as `v_i` and `yumi_o`, which would mean little by themselves.
                    let mut pairs = self.valid_pairs();
                    let is_terse =
                        |[valid, ready]: &[Port; 2]| has_term(&valid.name, "v") || has_term(&ready.name, "yumi");
                    let pair = pairs.pop().filter(|pair| pairs.is_empty() && is_terse(pair)).ok_or(error)?;
                    self.assign_sides(pair.map(|port| Some(self.ports.spell([&port]))), true)?
                }
                names => names?,
            },
        };
        if known.iter().any(|(flag, _)| *flag == "target") {
            flags.target = Some("none".to_owned());
        }
        let guessed = guess(&flags, &self.named(), [&request, &grant], self.roles.processes)?;
        let known = known.into_iter().map(|(flag, text)| Term { flag, text, is_inferred: true });
        if let Some(acceptance) = guessed.acceptance {
            let offer = &self.roles.bus.conditions[1];
            let text = offer.and(&acceptance);
            if offer.term.is_inferred {
                let taken =
                    Condition::parse(Term { text: acceptance, ..offer.term.clone() }, &|name| self.is_name(name))?;
                self.add_signals(&taken)?;
                let offer = &mut self.roles.bus.conditions[1];
                (offer.expr, offer.term.text) = (Expr::Binary("&&", [offer.expr.clone(), taken.expr].into()), text);
            } else {
                self.roles.bus.untaken = Some(text);
            }
        }
        for term in guessed.terms.into_iter().chain(known) {
            let condition = Condition::parse(term, &|name| self.is_name(name))?;
            self.add_signals(&condition)?;
            self.roles.bus.conditions.push(condition);
        }
        for Condition { term, expr } in &self.roles.bus.conditions {
            let is_plain = ["request", "grant"].contains(&term.flag) && !matches!(expr, Expr::Binary(..));
            if !is_plain || self.roles.handshake.is_none() {
                self.roles.facts.retain(|fact| fact.role != term.flag || fact.role == "assume");
                self.roles.facts.push(Fact {
                    role: term.flag,
                    ports: term.text.clone(),
                    is_inferred: term.is_inferred,
                });
            }
        }
        self.hold_inactive()?;
        if is_open { self.ask_about_other_handshake(is_known) } else { Ok(()) }
    }
}

impl Roles {
    /// `pins` has the design's pin for each input and each output signal, unless an index stands for the signal.
    pub fn compile_bus(
        &self,
        (design, interface): (&Netlist, &Interface),
        pins: [&[Option<usize>]; 2],
        alphabet: &Alphabet,
    ) -> Result<Bus, Diagnostic> {
        let signals =
            pins.map(|pins| FxHashMap::from_iter(pins.iter().zip(0..).filter_map(|(pin, at)| Some(((*pin)?, at)))));
        let (fixed, mut bus, mut wires) = (FxHashMap::from_iter(self.released()), Bus::default(), FxHashMap::default());
        let first_of = |signals: &Signals, name: &str| {
            signals.families().iter().position(|family| family.name == name).map_or(0, |it| signals.first(it) as u32)
        };
        for (name, port, is_shared) in &self.bus.ports {
            let (side, names) = (usize::from(port.is_output), design.pins(port.is_output));
            let bits: Vec<(String, Lit)> = if self.indices.iter().any(|index| index.port.is(port)) {
                let decoded = (first_of(&alphabet.outputs, &port.name)..).take(self.processes);
                decoded.map(|signal| (alphabet.outputs.name(signal), bus.signal(Signal::Output(signal)))).collect()
            } else {
                let low = [&self.low_inputs, &self.low_outputs][side];
                let bit = |pin: &usize| {
                    let lit = match (fixed.get(pin).filter(|_| !port.is_output), signals[side].get(pin)) {
                        (Some(&level), _) => level.into(),
                        (_, Some(&at)) => {
                            bus.signal([Signal::Input, Signal::Output][side](at)).inverted_if(low.contains(pin))
                        }
                        _ => return Err(crate::circuit::roles::bad_flag(format!("`{name}` has another role"))),
                    };
                    Ok((names[*pin].name.clone(), lit))
                };
                port.pins.iter().map(bit).collect::<Result<_, _>>()?
            };
            let is_ascending = interface.ascending.contains(&port.name) && bits[0].0.matches('[').count() == 1;
            let (is_output, is_shared) = (port.is_output, *is_shared);
            wires.insert(name.clone(), Wire { bits, is_output, is_shared, is_ascending, truths: Vec::new() });
        }
        (bus.untaken, bus.inactive) = (self.bus.untaken.clone(), self.inactive.clone());
        compile(bus, &self.bus.conditions, &|_| &wires, self.processes, alphabet)
    }
}
