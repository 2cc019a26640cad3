//! The signals that a question needs: an arbiter's requests and grants, those of a specification, or assertions.

use super::names::{self, has_term, is_active_low, is_among, prefer, qualifiers, reset_level, terms};
use super::ports::Port;
use super::processes::{is_grant, is_grant_of_payload, is_request};
use super::roles::{Assigner, Fact, ask, bad_flag};
use crate::diagnostic::{Diagnostic, closest};
use crate::group::PROC;
use crate::ir::{Alphabet, Axis, Family, Signals};

const MOST_SUGGESTED: usize = 6;
/// A wider output is more likely data than something that explains a run.
const WIDEST_SHOWN: usize = 16;

/// A port that could be a family of signals, and how many it would have.
#[derive(Clone)]
struct Candidate {
    port: Port,
    signals: usize,
    /// Whether a flag has made it a signal already.
    is_named: bool,
}

/// Whether it is named as what a bus carries, and not as a handshake.
fn is_payload(port: &Port) -> bool {
    !is_request(port) && !is_grant(port) && names::is_payload(&port.name)
}

fn ask_for_level(signal: &str, port: &str) -> Diagnostic {
    ask(format!("cannot tell whether the specification's `{signal}` is the port `{port}` or its inverse"))
        .note(format!("`--match '{signal}=!{port}'` makes it true when the port is low"))
        .note(format!("`--match {signal}={port}` makes it true when the port is high"))
        .help("add one of these")
}

impl Assigner<'_> {
    fn candidates(&self, processes: usize, is_output: bool) -> Vec<Candidate> {
        let candidate = |port: &Port, is_named| Candidate { port: port.clone(), signals: port.width(), is_named };
        let named = self.roles.per_process.iter().chain(&self.roles.shared).map(|port| candidate(port, true));
        let indices = self.roles.indices.iter().filter(|index| index.can_number(processes));
        let indices = indices.map(|index| Candidate { signals: processes, ..candidate(&index.port, true) });
        let free = self.free_ports(processes).into_iter().map(|port| candidate(&port, false));
        named.chain(indices).chain(free).filter(|candidate| candidate.port.is_output == is_output).collect()
    }

    /// The port that a flag names, be it a signal already or not.
    fn candidate(&self, port: Port, processes: usize) -> Candidate {
        let known = self.candidates(processes, port.is_output).into_iter().find(|known| known.port.is(&port));
        known.unwrap_or(Candidate { signals: port.width(), port, is_named: false })
    }

    /// The likeliest pairs of a request and its grant among ports of this many bits.
    fn handshakes(&self, processes: usize, given: &[Option<Port>; 2]) -> Vec<[Candidate; 2]> {
        let [mut requests, mut grants] = [false, true].map(|is_output| {
            let mut candidates = match &given[usize::from(is_output)] {
                Some(port) => vec![self.candidate(port.clone(), processes)],
                None => self.candidates(processes, is_output),
            };
            candidates.retain(|candidate| candidate.signals == processes);
            prefer(&mut candidates, |candidate| candidate.is_named);
            candidates
        });
        prefer(&mut requests, |request| is_request(&request.port));
        prefer(&mut grants, |grant| is_grant(&grant.port));
        if given[0].is_none() {
            requests.retain(|request| {
                let is_other = request.port.has_word("ready rdy sel") && !is_request(&request.port);
                request.is_named || !request.port.has_word(names::RANDOM) && !is_payload(&request.port) && !is_other
            });
        }
        if given[1].is_none() {
            grants.retain(|Candidate { port, is_named, .. }| {
                *is_named || is_grant_of_payload(port) || !port.has_word(names::ENCODED) && !is_payload(port)
            });
        }
        requests.truncate(MOST_SUGGESTED);
        grants.truncate(MOST_SUGGESTED);
        let pairs = requests.iter().flat_map(|request| grants.iter().map(|grant| [request.clone(), grant.clone()]));
        let mut pairs: Vec<[Candidate; 2]> = pairs.collect();
        prefer(&mut pairs, |[request, grant]| qualifiers(&request.port.name) == qualifiers(&grant.port.name));
        pairs
    }

    /// A specification that has a request and a grant says which they are.
    pub fn assign_pair(&mut self, request: Option<&str>, grant: Option<&str>) -> Result<(), Diagnostic> {
        let Some(declared) = &self.wiring.declared else { return self.assign_handshake(request, grant) };
        let only = |signals: &Signals, known| {
            let fits =
                |(_, family): &(usize, &Family)| family.axes == [Axis::Process(PROC)] && has_term(&family.name, known);
            let mut fitting = signals.families().iter().enumerate().filter(fits);
            fitting.next().filter(|_| fitting.next().is_none()).map(|(position, _)| position)
        };
        match (request.or(grant), only(&declared.inputs, names::REQUEST), only(&declared.outputs, names::GRANT)) {
            (None, Some(request), Some(grant)) => {
                self.assign_declared(declared)?;
                let positions = [request, declared.inputs.families().len() + grant];
                let pair = positions.map(|position| self.roles.declared[position].0.clone());
                let signals = [&declared.inputs.families()[request].name, &declared.outputs.families()[grant].name];
                let is_in_doubt = |(signal, port): (&String, &Port)| {
                    is_active_low(signal) || is_active_low(&port.name) && !self.wiring.is_inverse(signal)
                };
                if signals.into_iter().zip(&pair).any(is_in_doubt) {
                    return Err(self.ask_for_levels(pair.each_ref()));
                }
                self.roles.handshake = Some(pair);
                Ok(())
            }
            _ => {
                self.assign_handshake(request, grant)?;
                self.roles.declared.clear();
                self.assign_declared(declared)
            }
        }
    }

    fn assign_handshake(&mut self, request: Option<&str>, grant: Option<&str>) -> Result<(), Diagnostic> {
        let given = [
            request.map(|name| self.find_directed(name.trim_start_matches('!'), "--request", false)).transpose()?,
            grant.map(|name| self.find_directed(name.trim_start_matches('!'), "--grant", true)).transpose()?,
        ];
        let counts = match (&given[0], self.roles.processes) {
            (Some(request), 0) => vec![request.width()],
            (None, 0) => self.counts().into_iter().chain(given[1].as_ref().map(Port::width)).collect(),
            (_, processes) => vec![processes],
        };
        let mut pairs: Vec<[Candidate; 2]> = Vec::new();
        for pair in counts.into_iter().flat_map(|count| self.handshakes(count, &given)) {
            if !pairs.iter().any(|known| known[0].port.is(&pair[0].port) && known[1].port.is(&pair[1].port)) {
                pairs.push(pair);
            }
        }
        let is_said = |side: usize, candidate: &Candidate| candidate.is_named || given[side].is_some();
        let is_sure_request = |[request, _]: &[Candidate; 2]| is_said(0, request) || is_request(&request.port);
        let is_sure_grant = |[_, grant]: &[Candidate; 2]| is_said(1, grant) || is_grant(&grant.port);
        prefer(&mut pairs, |pair| is_sure_request(pair) && is_sure_grant(pair));
        let is_of_payload = |[request, grant]: &[Candidate; 2]| {
            is_grant_of_payload(&grant.port) && qualifiers(&request.port.name) == qualifiers(&grant.port.name)
        };
        let are_twins =
            |[valid, ready]: &[Candidate; 2]| names::are_valid_and_ready(&valid.port.name, &ready.port.name);
        let is_sure = |pair: &[Candidate; 2]| {
            let is_likely = is_sure_request(pair) && is_of_payload(pair) || are_twins(pair);
            is_sure_request(pair) && is_sure_grant(pair) || is_likely && self.stands_alone(&pair[0].port)
        };
        prefer(&mut pairs, is_sure);
        // Beside a valid, a `req` is what it carries.
        if pairs.iter().all(|[_, grant]| grant.port.is(&pairs[0][1].port)) {
            prefer(&mut pairs, are_twins);
        }
        let pair = match &pairs[..] {
            [pair] if is_sure(pair) => pair.clone(),
            _ => return Err(self.ask_for_handshake(&pairs, &given)),
        };
        if let Some(error) = self.ask_about_extra_port(&pair).filter(|_| given.iter().all(Option::is_none)) {
            return Err(error);
        }
        if (0..2).any(|side| given[side].is_none() && is_active_low(&pair[side].port.name)) {
            return Err(self.ask_for_levels(pair.each_ref().map(|candidate| &candidate.port)));
        }
        self.roles.processes = pair[0].signals;
        let is_low = |name: Option<&str>| name.is_some_and(|name| name.starts_with('!'));
        self.roles.low_inputs = if is_low(request) { pair[0].port.pins.clone() } else { Vec::new() };
        self.roles.low_outputs = if is_low(grant) { pair[1].port.pins.clone() } else { Vec::new() };
        for (side, (Candidate { mut port, is_named, .. }, role)) in
            pair.into_iter().zip(["request", "grant"]).enumerate()
        {
            let shown = port.name.clone() + if is_low([request, grant][side]) { ", active low" } else { "" };
            if is_named {
                self.roles.facts.push(Fact { role, ports: shown, is_inferred: given[side].is_none() });
            } else {
                self.align(&mut port);
                self.claim(&port, role, shown, given[side].is_none())?;
                self.roles.per_process.push(port.clone());
            }
            self.roles.declared.push((port, vec![Axis::Process(PROC)]));
        }
        self.roles.handshake = Some([0, 1].map(|side| self.roles.declared[side].0.clone()));
        Ok(())
    }

    /// A `dma_req` and a `dma_gnt` beside `req` and `gnt` may be one more port, or part of the surroundings.
    fn ask_about_extra_port(&self, pair: &[Candidate; 2]) -> Option<Diagnostic> {
        let [requests, grants] = pair.each_ref().map(|Candidate { port, is_named, .. }| {
            let is_like = |wire: &&Port| {
                let is_shared = |word: &String| {
                    terms(&port.name).contains(word)
                        && [names::REQUEST, names::GRANT].iter().any(|it| is_among(word, it))
                };
                let is_apart = self.is_free(wire) && wire.width() == 1 && !port.pins.contains(&wire.pins[0]);
                !is_named && wire.is_output == port.is_output && is_apart && terms(&wire.name).iter().any(is_shared)
            };
            self.ports.wires.iter().filter(is_like).collect::<Vec<_>>()
        });
        let goes_with =
            |request: &Port| grants.iter().find(|grant| qualifiers(&grant.name) == qualifiers(&request.name));
        // A `req_ready` comes from the sink.
        let mut requests = requests.into_iter().filter(|request| !request.has_word(names::READY));
        let (request, grant) = requests.find_map(|request| Some((request, *goes_with(request)?)))?;
        let flags = |[request, grant]: [String; 2]| format!("`--request {request} --grant {grant}`");
        let joined = |(candidate, extra): (&Candidate, &Port)| {
            let pins = self.netlist.pins(extra.is_output);
            candidate.port.pins.iter().chain(&extra.pins).map(|&pin| &*pins[pin].name).collect::<Vec<_>>().join("+")
        };
        let error = ask(format!("cannot tell whether `{}` and `{}` are one more port", request.name, grant.name))
            .note(flags([(&pair[0], request), (&pair[1], grant)].map(joined)) + " takes them as one")
            .note(flags(pair.each_ref().map(|candidate| self.ports.spell([&candidate.port]))) + " does not");
        Some(error.help("add one of these"))
    }

    fn ask_for_levels(&self, pair: [&Port; 2]) -> Diagnostic {
        let [request, grant] = pair.map(|port| self.ports.spell([port]));
        let low = |name: &str| if is_active_low(name) { format!("'!{name}'") } else { name.to_owned() };
        ask(format!("cannot tell whether `{request}` and `{grant}` are active when high or when low"))
            .note(format!(
                "`--request {} --grant {}` takes a name with `!` as active when low",
                low(&request),
                low(&grant)
            ))
            .note(format!("`--request {request} --grant {grant}` takes both as active when high"))
            .help("add one of these")
    }

    fn ask_for_handshake(&self, pairs: &[[Candidate; 2]], given: &[Option<Port>; 2]) -> Diagnostic {
        if let ([], [Some(request), Some(grant)]) = (pairs, given) {
            let (request, name, grant) = (request.title(), &grant.name, grant.title());
            return bad_flag(format!("{request} and {grant} do not have one bit for each port"))
                .help(format!("if `{name}` holds a port's number, add `--index {name}:VALID`"));
        }
        let flags = |[request, grant]: &[Candidate; 2]| {
            format!("`--request {} --grant {}`", self.ports.spell([&request.port]), self.ports.spell([&grant.port]))
        };
        let request = self.ports.wires.iter().find(|wire| wire.width() > 1 && is_request(wire));
        let is_likely = |[request, grant]: &[Candidate; 2]| is_request(&request.port) && is_grant(&grant.port);
        let indexed = request.filter(|_| !pairs.iter().any(is_likely)).and_then(|request| {
            Some(format!("`--request {} --index {}`", request.name, self.likely_index(request.width())?))
        });
        let guesses: Vec<String> = indexed.into_iter().chain(pairs.iter().take(MOST_SUGGESTED).map(flags)).collect();
        let example = if guesses.is_empty() { "`--request req --grant gnt`".to_owned() } else { guesses.join(" or ") };
        let error = ask(format!("cannot tell which ports of `{}` are the requests and the grants", self.netlist.name));
        let error = self.ports.listed(error).help(format!("name them, as in {example}"));
        if !guesses.is_empty() || self.interface.is_aiger() {
            return error;
        }
        let lone = self.ports.wires.iter().filter(|wire| request.is_none() && is_request(wire)).take(1);
        let note = |wire: &Port| format!("`{}` has one bit; `-D` sets a parameter for the number of ports", wire.name);
        let error = lone.map(note).fold(error, Diagnostic::note);
        error.note("`--top` names another module, and `--all` finds the arbiters inside this one")
    }

    /// The port for each family of one direction: by name, or else the only one that is left and has its shape.
    fn partners(&self, signals: &Signals, is_output: bool) -> Result<Vec<(Candidate, bool)>, Diagnostic> {
        let (families, processes) = (signals.families(), self.roles.processes);
        let size = |family: usize| signals.first(family + 1) - signals.first(family);
        let by_name = |family: usize| {
            let name = &families[family].name;
            let named = self.candidates(processes, is_output).into_iter().find(|known| known.port.name == *name);
            let found =
                || self.find_directed(name, "--spec", is_output).ok().map(|port| self.candidate(port, processes));
            named.or_else(found)
        };
        let named: Vec<Option<Candidate>> = (0..families.len()).map(by_name).collect();
        let partner = |family: usize| {
            if let Some(candidate) = &named[family] {
                return Ok((candidate.clone(), false));
            }
            let mut left = self.candidates(processes, is_output);
            left.retain(|Candidate { port, signals, .. }| {
                let is_control = port.has_word(names::CLOCK) || reset_level(&port.name).is_some();
                *signals == size(family) && !is_control && !named.iter().flatten().any(|taken| taken.port.is(port))
            });
            prefer(&mut left, |candidate| candidate.is_named && self.roles.handshake.is_none());
            if size(family) == processes
                && has_term(&families[family].name, if is_output { names::GRANT } else { names::REQUEST })
            {
                prefer(&mut left, |Candidate { port, .. }| is_request(port) || is_grant(port));
            }
            let rivals = (0..families.len()).filter(|&other| named[other].is_none() && size(other) == size(family));
            match (&left[..], rivals.count()) {
                ([only], 1) if names::differ_in_level(&families[family].name, &only.port.name) => {
                    Err(ask_for_level(&families[family].name, &self.ports.spell([&only.port])))
                }
                ([only], 1) => Ok((only.clone(), true)),
                _ => Err(self.no_partner(&families[family].name, is_output, &left)),
            }
        };
        (0..families.len()).map(partner).collect()
    }

    fn no_partner(&self, name: &str, is_output: bool, alike: &[Candidate]) -> Diagnostic {
        let kind = if is_output { "output" } else { "input" };
        let message = format!("the specification has the {kind} `{name}`, and `{}` has none", self.netlist.name);
        let own = self.ports.wires.iter().filter(|wire| wire.is_output == is_output).map(|wire| &*wire.name);
        let near = closest(name, own).or(alike.first().map(|candidate| &*candidate.port.name)).unwrap_or("PORT");
        let help = format!("pair it with a port, as in `--match {name}={near}`");
        self.ports.listed(Diagnostic::error("E0625", message)).help(help)
    }

    /// A request and a grant keep the level that their own flags give them.
    fn settle_level(&mut self, port: &Port, is_inverse: bool) -> Result<(), Diagnostic> {
        let roles = &mut self.roles;
        let low = if port.is_output { &mut roles.low_outputs } else { &mut roles.low_inputs };
        if roles.indices.iter().any(|index| index.port.is(port)) && (is_inverse || low.contains(&port.pins[0])) {
            return Err(bad_flag(format!(
                "`{}` holds a number, which a specification cannot read with `!`",
                port.name
            )));
        }
        if is_inverse && roles.handshake.iter().flatten().all(|known| known.name != port.name) {
            low.extend(&port.pins);
        }
        Ok(())
    }

    pub fn assign_declared(&mut self, alphabet: &Alphabet) -> Result<(), Diagnostic> {
        if ![0, alphabet.processes].contains(&self.roles.processes) {
            let (own, declared) = (self.roles.processes, alphabet.processes);
            let message = format!("the ports are for {own} processes, and the specification has {declared}");
            return Err(Diagnostic::error("E0625", message).help("`-D` sets the sizes of both"));
        }
        self.roles.processes = alphabet.processes;
        for (signals, is_output) in [(&alphabet.inputs, false), (&alphabet.outputs, true)] {
            for (index, (candidate, is_inferred)) in self.partners(signals, is_output)?.into_iter().enumerate() {
                let (family, mut port) = (&signals.families()[index], candidate.port);
                let size = signals.first(index + 1) - signals.first(index);
                if candidate.signals != size {
                    let (name, title) = (&family.name, port.title());
                    let message = format!("the specification's `{name}` has {size} signals, and the port is {title}");
                    return Err(Diagnostic::error("E0625", message).help("`-D` sets the sizes of both"));
                }
                let is_inverse = self.wiring.is_inverse(&family.name);
                self.settle_level(&port, is_inverse)?;
                let shown = match is_inverse {
                    true => format!("!{} as {}", port.name, family.name),
                    false if port.name == family.name => port.name.clone(),
                    false => format!("{} as {}", port.name, family.name),
                };
                if !candidate.is_named && family.axes.first() == Some(&Axis::Process(PROC)) {
                    self.align(&mut port);
                    self.claim(&port, "per process", shown, is_inferred)?;
                    self.roles.per_process.push(port.clone());
                } else if !candidate.is_named {
                    self.claim(&port, "declared", shown, is_inferred)?;
                    self.roles.shared.push(port.clone());
                } else if self.roles.declared.iter().any(|(earlier, _)| earlier.is(&port)) {
                    return Err(bad_flag(format!("`{}` stands for two signals of the specification", port.name)));
                }
                self.roles.declared.push((port, family.axes.clone()));
            }
        }
        Ok(())
    }

    /// The assertions are the outputs from `first` on.
    pub fn assign_assertions(&mut self, first: usize) {
        self.roles.processes = self.roles.processes.max(1);
        for (pin, output) in self.netlist.outputs.iter().enumerate().skip(first) {
            let port = Port { name: output.name.clone(), is_output: true, pins: vec![pin], parts: Vec::new() };
            self.roles.shared.push(port.clone());
            self.roles.declared.push((port, Vec::new()));
        }
    }

    /// A run is easier to follow with the outputs that the assertions read, and those cost nothing.
    pub fn show_asserted_outputs(&mut self) -> Result<(), Diagnostic> {
        let running = self.roles.running(self.netlist);
        let read = running.reached(self.roles.observed().into_iter().map(|pin| running.outputs[pin].lit), true);
        let is_read = |&pin: &usize| running.outputs[pin].lit.is_constant() || read[running.outputs[pin].lit.gate()];
        let mut shown = self.free_ports(0);
        shown.retain(|port| port.is_output && port.width() <= WIDEST_SHOWN && port.pins.iter().all(is_read));
        shown.into_iter().try_for_each(|port| self.add_shared(port, true))
    }
}
