//! Groups a circuit's pins into the ports that users name: `req[0]`, `r_0`, `s0_valid`, `cpu_req`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::interface::Interface;
use super::names::{self, Vocabulary, has_term, is_among, words};
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::names::{abridge, grouped, vector_of};
use crate::gates::{Cone, Netlist, Pin};
use crate::limits::{Limit, Limits};

#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub is_output: bool,
    /// Positions among the netlist's inputs or outputs, lowest index first.
    pub pins: Vec<usize>,
    /// If its names split it into equal parts, as `data0[7]` and `cpu_req` do, what each part is called.
    pub parts: Vec<String>,
}

impl Port {
    pub fn width(&self) -> usize {
        self.pins.len()
    }

    /// For how many processes it has a part, or else a bit.
    pub fn count(&self) -> usize {
        if self.parts.is_empty() { self.width() } else { self.parts.len() }
    }

    pub fn has_word(&self, known: Vocabulary) -> bool {
        has_term(&self.name, known)
    }

    /// Whether the two have the same pins, in whatever order.
    pub fn is(&self, other: &Port) -> bool {
        let key = |port: &Port| (port.is_output, port.width(), port.pins.iter().min().copied());
        key(self) == key(other) && FxHashSet::from_iter(&self.pins) == FxHashSet::from_iter(&other.pins)
    }

    /// The name and the width.
    pub fn title(&self) -> String {
        if self.width() == 1 { self.name.clone() } else { format!("{} ({} bits)", self.name, self.width()) }
    }

    /// The pins as the digits of a number, lowest first.
    pub fn digits(&self, interface: &Interface) -> Vec<usize> {
        let mut digits = self.pins.clone();
        if interface.ascending.contains(&self.name) {
            digits.sort_unstable();
        }
        digits
    }

    /// One port that has each of these as a part.
    pub fn joined(name: String, parts: &[(String, &Port)]) -> Result<Port, Diagnostic> {
        let first = parts[0].1;
        if let Some((_, odd)) = parts.iter().find(|(_, p)| (p.width(), p.is_output) != (first.width(), first.is_output))
        {
            let how = if odd.width() == first.width() { "direction" } else { "width" };
            let message = format!("{} and {} differ in {how}, so they are not one port", first.title(), odd.title());
            return Err(Diagnostic::error("E0621", message));
        }
        let pins = parts.iter().flat_map(|(_, port)| port.pins.iter().copied()).collect();
        Ok(Port {
            name,
            is_output: first.is_output,
            pins,
            parts: parts.iter().map(|(label, _)| label.clone()).collect(),
        })
    }
}

impl Cone {
    pub fn reads(&self, port: &Port) -> bool {
        !port.is_output && port.pins.iter().any(|&pin| self.inputs[pin])
    }
}

/// The text between the numbers of a name, and the numbers.
pub fn split_numbers(name: &str) -> (Vec<&str>, Vec<i64>) {
    let (mut texts, mut numbers, mut rest) = (Vec::new(), Vec::new(), name);
    while let Some(mut start) = rest.find(|c: char| c.is_ascii_digit()) {
        let end = rest[start..].find(|c: char| !c.is_ascii_digit()).map_or(rest.len(), |length| start + length);
        start -= usize::from(rest[..start].ends_with("[-"));
        texts.push(&rest[..start]);
        numbers.push(rest[start..end].parse().unwrap_or(i64::MAX));
        rest = &rest[end..];
    }
    texts.push(rest);
    (texts, numbers)
}

/// What is left of a name once a part of it is cut out.
fn tidy(name: &str) -> String {
    let name = name.replace("[]", "").replace("__", "_").trim_matches(['_', '.']).to_owned();
    if name.is_empty() { "port".to_owned() } else { name }
}

/// Puts pins whose names differ only in numbers in order. Several numbers that vary make parts.
fn numbered(name: String, is_output: bool, mut members: Vec<usize>, pins: &[Pin]) -> Port {
    members.sort_by_cached_key(|&pin| split_numbers(&pins[pin].name).1);
    let numbers: Vec<Vec<i64>> = members.iter().map(|&pin| split_numbers(&pins[pin].name).1).collect();
    let mut varying =
        (0..numbers[0].len()).filter(|&at| numbers.iter().any(|other| other.get(at) != numbers[0].get(at)));
    let rows: Vec<&[Vec<i64>]> = match (varying.next(), varying.next()) {
        (Some(outer), Some(_)) => numbers.chunk_by(|a, b| a.get(outer) == b.get(outer)).collect(),
        _ => Vec::new(),
    };
    let is_even = rows.iter().all(|row| row.len() == rows[0].len());
    Port {
        name,
        is_output,
        pins: members,
        parts: (0..rows.len()).filter(|_| is_even).map(|row| row.to_string()).collect(),
    }
}

/// The name that some names share, if they differ only in numbers: `s_valid` for `s0_valid` and `s1_valid`.
pub fn without_numbers(names: &[&str]) -> String {
    let split: Vec<_> = names.iter().map(|name| split_numbers(name)).collect();
    let (texts, numbers) = &split[0];
    let kept = |at: usize| numbers.get(at).filter(|&number| split.iter().all(|other| other.1.get(at) == Some(number)));
    let pieces = texts.iter().enumerate().map(|(at, text)| kept(at).map_or(text.to_string(), |n| format!("{text}{n}")));
    tidy(&pieces.collect::<String>())
}

pub struct Ports<'a> {
    netlist: &'a Netlist,
    /// As they were declared: vectors and single bits.
    pub wires: Vec<Port>,
    /// Wires that are listed one by one, and whose names belong together.
    pub families: Vec<Port>,
    /// The structs whose members are the wires.
    structs: Vec<Port>,
}

impl<'a> Ports<'a> {
    /// Only the first `outputs` are ports.
    pub fn new(netlist: &'a Netlist, outputs: usize, limits: &Limits) -> Result<Ports<'a>, Limit> {
        let (mut wires, mut families) = (Vec::new(), Vec::new());
        for is_output in [false, true] {
            let pins = if is_output { &netlist.outputs[..outputs] } else { &netlist.inputs[..netlist.port_inputs()] };
            let vectors = grouped(0..pins.len(), |&pin| vector_of(&pins[pin].name)).into_iter();
            let vectors: Vec<Port> = vectors
                .map(|bits| numbered(vector_of(&pins[bits[0]].name).to_owned(), is_output, bits, pins))
                .collect();
            for members in grouped(&vectors, |wire| (split_numbers(&wire.name).0.join("#"), wire.width())) {
                limits.check()?;
                let name = without_numbers(&members.iter().map(|wire| &*wire.name).collect::<Vec<_>>());
                let bits = members.iter().flat_map(|wire| wire.pins.iter().copied()).collect();
                families.extend((members.len() > 1).then(|| numbered(name, is_output, bits, pins)));
            }
            wires.extend(vectors);
        }
        let mut ports = Ports { netlist, wires, families, structs: Vec::new() };
        ports.add_named_families();
        Ok(ports)
    }

    /// A flag may also name a struct as a whole.
    pub fn with_structs(mut self, interface: &Interface) -> Ports<'a> {
        let firsts: FxHashSet<_> = interface.members.iter().map(|&(is_output, pin, _)| (is_output, pin)).collect();
        for port in
            interface.ports.iter().filter(|port| port.pins.iter().any(|&pin| firsts.contains(&(port.is_output, pin))))
        {
            let count =
                port.elements.filter(|(left, right)| left < right).map_or(1, |(left, right)| left.abs_diff(right) + 1);
            let pins = port.pins.chunks(port.pins.len() / count as usize).rev().flatten().copied().collect();
            self.structs.push(Port { name: port.name.clone(), is_output: port.is_output, pins, parts: Vec::new() });
        }
        self
    }

    /// Where the requests are `cpu_req` and `dma_req`, so is `cpu_lock` with `dma_lock` a family.
    fn add_named_families(&mut self) {
        let label = |wire: &'_ Port| {
            let is_generic = |word: &&str| is_among(word, names::REQUEST) || is_among(word, names::DIRECTION);
            let mut rest = wire.name.split('_').filter(|word| !is_generic(word));
            rest.next().filter(|word| rest.next().is_none() && !word.contains(char::is_numeric)).map(str::to_owned)
        };
        let requests =
            self.wires.iter().filter(|wire| !wire.is_output && wire.width() == 1 && wire.has_word(names::REQUEST));
        let labels: Vec<String> =
            grouped(requests.filter_map(label), String::clone).into_iter().map(|mut same| same.remove(0)).collect();
        let positions: FxHashMap<&str, usize> = labels.iter().map(String::as_str).zip(0..).collect();
        let labelled = self.wires.iter().filter_map(|wire| {
            let label = wire.name.split('_').filter_map(|word| positions.get(word).copied()).min()?;
            let rest: Vec<&str> = wire.name.split('_').filter(|word| *word != labels[label]).collect();
            Some((tidy(&rest.join("_")), label, wire))
        });
        for mut members in grouped(labelled, |(stem, _, wire)| (stem.clone(), wire.is_output)) {
            members.sort_by_key(|&(_, label, _)| label);
            let parts: Vec<_> = members.iter().map(|&(_, label, wire)| (labels[label].clone(), wire)).collect();
            if parts.len() == labels.len() && parts.len() > 1 {
                self.families.extend(Port::joined(members[0].0.clone(), &parts));
            }
        }
    }

    /// Every pin once: in its family if that has one part for each process, and otherwise in its wire.
    pub fn for_processes(&self, processes: usize) -> Vec<Port> {
        let mut taken = FxHashSet::default();
        let all = self.families.iter().filter(|family| family.count() == processes).chain(&self.wires);
        let mut ports: Vec<Port> =
            all.filter(|port| port.pins.iter().all(|&pin| taken.insert((port.is_output, pin)))).cloned().collect();
        ports.sort_by_key(|port| (port.is_output, port.pins.iter().min().copied()));
        ports
    }

    /// A wire, a family, a single bit, or the wires that match a name with one `*`.
    fn lookup(&self, name: &str) -> Option<Result<Port, Diagnostic>> {
        if let Some((before, after)) = name.split_once('*') {
            let label = |wire: &Port| Some(wire.name.strip_prefix(before)?.strip_suffix(after)?.to_owned());
            let mut parts: Vec<(String, &Port)> =
                self.wires.iter().filter_map(|wire| Some((label(wire)?, wire))).collect();
            parts.sort_by_key(|(label, _)| label.parse::<u64>().ok());
            return (!parts.is_empty()).then(|| Port::joined(tidy(&format!("{before}{after}")), &parts));
        }
        let bit = |is_output: bool| {
            let pin = self.netlist.pins(is_output).iter().position(|pin| pin.name == name);
            let pin = pin.filter(|&pin| is_output || pin < self.netlist.port_inputs())?;
            Some(Port { name: name.to_owned(), is_output, pins: vec![pin], parts: Vec::new() })
        };
        let wire = self.wires.iter().chain(&self.structs).find(|wire| wire.name == name).cloned();
        let family = || self.families.iter().find(|family| family.name == tidy(name)).cloned();
        wire.or_else(|| bit(false)).or_else(|| bit(true)).or_else(family).map(Ok)
    }

    /// The ports as a flag would list them.
    pub fn spell<'p>(&self, ports: impl IntoIterator<Item = &'p Port>) -> String {
        let spell = |port: &Port| match self.lookup(&port.name) {
            Some(Ok(found)) if found.is(port) => port.name.clone(),
            _ => {
                let pins = self.netlist.pins(port.is_output);
                let mut wires: Vec<&str> = port.pins.iter().map(|&pin| vector_of(&pins[pin].name)).collect();
                wires.dedup();
                wires.join("+")
            }
        };
        ports.into_iter().map(spell).collect::<Vec<_>>().join(",")
    }

    pub fn has(&self, name: &str) -> bool {
        self.lookup(name).is_some()
    }

    /// The port that a flag names.
    pub fn find(&self, name: &str, flag: &str) -> Result<Port, Diagnostic> {
        self.lookup(name).unwrap_or_else(|| Err(self.unknown(name, flag)))
    }

    fn unknown(&self, name: &str, flag: &str) -> Diagnostic {
        let error =
            self.listed(Diagnostic::error("E0620", format!("`{flag}`: `{}` has no port `{name}`", self.netlist.name)));
        let known = || self.wires.iter().chain(&self.families).map(|port| &*port.name);
        let (wanted, mut near) = (name.to_lowercase(), Vec::from_iter(closest(vector_of(name), known())));
        let is_part = |short: &str, long: &str| {
            let mut letters = long.chars();
            short.len() > 1
                && short.chars().next() == long.chars().next()
                && short.chars().all(|c| letters.any(|l| l == c))
        };
        let resembles = |other: &str| words(other).iter().any(|word| is_part(word, &wanted) || is_part(&wanted, word));
        near.extend(known().filter(|other| resembles(other) && !near.contains(other)).take(3).collect::<Vec<_>>());
        if near.is_empty() { error } else { error.help(format!("did you mean `{}`?", near.join("` or `"))) }
    }

    /// Adds the circuit's ports to an error.
    pub fn listed(&self, error: Diagnostic) -> Diagnostic {
        [(false, "inputs"), (true, "outputs")].into_iter().fold(error, |error, (is_output, kind)| {
            let titles: Vec<String> =
                self.wires.iter().filter(|wire| wire.is_output == is_output).map(Port::title).collect();
            error.note(if titles.is_empty() {
                format!("it has no {kind}")
            } else {
                format!("its {kind} are {}", abridge(&titles))
            })
        })
    }
}
