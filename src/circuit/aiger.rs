//! Reads AIGER 1.9, in its ASCII and its binary form.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::design::{Design, Unread};
use super::names::{DIRECTION, GRANT, has_term, is_among, words};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::gates::names::pin_name;
use crate::gates::{Check, CheckKind, Gate, Lit, Naming, Netlist, Pin};
use crate::limits::{Limits, Stop};

/// A binary file does not list its inputs, so its length sets no bound on them.
const MAX_INPUTS: usize = 1 << 20;
/// With its name and its port, in the copies of a netlist that loading makes.
const BYTES_PER_PIN: usize = 512;
const BYTES_PER_GATE: usize = 128;
/// What a synthesis tool prints before its circuit.
const VERDICT: &[u8] = b"REALIZABLE";

/// Whether the bytes start as an AIGER file does.
pub fn is_aiger(bytes: &[u8]) -> bool {
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(48)]).0;
    let start = without_verdict(start.as_bytes());
    matches!(start, [b'a', b'a' | b'i', b'g', b' ', b'0'..=b'9', ..])
}

fn without_verdict(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(VERDICT).unwrap_or(bytes).trim_ascii_start()
}

fn malformed(message: String) -> Diagnostic {
    Diagnostic::error("E0601", format!("this is not valid AIGER: {message}"))
}

fn truncated(cause: String) -> Diagnostic {
    Diagnostic::error("E0602", format!("the AIGER file is truncated: {cause}"))
}

/// A literal as the file numbers it, and the line that it is on.
#[derive(Clone, Copy)]
struct Code(u32, Span);

struct Reader<'a> {
    bytes: &'a [u8],
    source: &'a Arc<Source>,
    position: usize,
    /// Of the last line. A binary file has no text to show.
    span: Span,
    is_binary: bool,
    limits: &'a Limits,
    netlist: Netlist,
    variables: FxHashMap<u32, Lit>,
}

impl<'a> Reader<'a> {
    fn blame(&self, error: Diagnostic, span: Span) -> Stop {
        if self.is_binary { error } else { error.at(span, "") }.into()
    }

    /// The next that is not blank.
    fn line(&mut self) -> Result<Option<&'a [u8]>, Stop> {
        self.limits.check()?;
        let rest = Some(self.bytes[self.position..].trim_ascii_start()).filter(|rest| !rest.is_empty());
        Ok(rest.map(|rest| {
            let (start, line) =
                (self.bytes.len() - rest.len(), rest.split(|&byte| byte == b'\n').next().unwrap_or(rest));
            (self.span, self.position) =
                (Span::new(start, start + line.len()), self.bytes.len().min(start + line.len() + 1));
            line.trim_ascii_end()
        }))
    }

    fn unexpected(&self, what: &str, line: &[u8]) -> Stop {
        let found: String = String::from_utf8_lossy(line).chars().take(60).collect();
        self.blame(malformed(format!("expected {what}, found {found:?}")), self.span)
    }

    /// A line of `least` to `N` numbers after the `keyword`. Those that are left out are 0.
    fn numbers<const N: usize>(&mut self, keyword: &[u8], least: usize, what: &str) -> Result<[Code; N], Stop> {
        let line = self.line()?.ok_or_else(|| self.blame(truncated(format!("it ends before {what}")), self.span))?;
        let text = line.strip_prefix(keyword).and_then(|rest| str::from_utf8(rest).ok());
        let numbers = text.and_then(|text| text.split_whitespace().map(|word| word.parse().ok()).collect());
        let numbers: Option<Vec<u32>> = numbers.filter(|all: &Vec<_>| (least..=N).contains(&all.len()));
        let numbers = numbers.ok_or_else(|| self.unexpected(what, line))?;
        Ok(std::array::from_fn(|at| Code(numbers.get(at).copied().unwrap_or(0), self.span)))
    }

    fn literals(&mut self, count: usize, what: &str) -> Result<Vec<Code>, Stop> {
        (0..count).map(|_| Ok(self.numbers::<1>(b"", 1, what)?[0])).collect()
    }

    /// A binary file numbers its inputs, latches and gates in order.
    fn implied(&self) -> Code {
        Code(2 * self.variables.len() as u32, self.span)
    }

    /// A gate's operand in a binary file: its distance below `from`, seven bits to a byte.
    fn operand(&mut self, from: Code) -> Result<Code, Stop> {
        let rest = &self.bytes[self.position..];
        let last = rest.iter().position(|&byte| byte < 128);
        let last = last.ok_or_else(|| truncated("it ends before the last of its gates".to_owned()))?;
        self.position += last + 1;
        let digits = rest[..=last].iter().rev();
        let distance = digits.fold(0u32, |high, byte| high.saturating_mul(128).saturating_add((byte & 127).into()));
        let code =
            from.0.checked_sub(distance).ok_or_else(|| malformed("a gate reads a literal below 0".to_owned()))?;
        Ok(Code(code, self.span))
    }

    fn define(&mut self, Code(code, span): Code, lit: Lit) -> Result<(), Stop> {
        self.limits.check()?;
        match self.variables.insert(code / 2, lit) {
            None if code % 2 == 0 => Ok(()),
            None => Err(self.blame(malformed(format!("literal {code} is odd, so it cannot be defined")), span)),
            Some(_) => Err(self.blame(malformed(format!("literal {code} is defined twice")), span)),
        }
    }

    fn get(&self, Code(code, span): Code) -> Result<Lit, Stop> {
        self.limits.check()?;
        let lit = self.variables.get(&(code / 2)).map(|lit| lit.inverted_if(code % 2 == 1));
        lit.ok_or_else(|| self.blame(malformed(format!("literal {code} is used but never defined")), span))
    }

    /// Gives its next value.
    fn latch(&mut self) -> Result<Code, Stop> {
        let [own, next, initial] = if self.is_binary {
            let [next, initial] = self.numbers(b"", 1, "a latch")?;
            [self.implied(), next, initial]
        } else {
            self.numbers(b"", 2, "a latch")?
        };
        if ![0, 1, own.0].contains(&initial.0) {
            return Err(self.blame(malformed("a latch starts as 0, as 1 or as itself".to_owned()), self.span));
        }
        let lit = self.netlist.add_unnamed_latch((initial.0 < 2).then_some(initial.0 == 1));
        self.define(own, lit).map(|()| next)
    }

    /// Gives each gate's own literal, by its position in the graph.
    fn gates(&mut self, count: usize) -> Result<FxHashMap<usize, Code>, Stop> {
        let mut gates = Vec::new();
        for _ in 0..count {
            let codes = if self.is_binary {
                let (own, first) = (self.implied(), self.operand(self.implied())?);
                [own, first, self.operand(first)?]
            } else {
                self.numbers(b"", 3, "a gate of three literals")?
            };
            let lit = self.netlist.aig.push(Gate::Forward(Lit::FALSE));
            self.define(codes[0], lit)?;
            gates.push((lit.gate(), codes));
        }
        for &(gate, [_, a, b]) in &gates {
            let (a, b) = (self.get(a)?, self.get(b)?);
            self.netlist.aig.gates[gate] = Gate::Forward(self.netlist.aig.and(a, b));
        }
        Ok(gates.into_iter().map(|(gate, codes)| (gate, codes[0])).collect())
    }

    /// `others` are the names of the constraints, the justice properties and the fairness constraints.
    fn symbols(&mut self, others: &mut [Vec<String>; 3]) -> Result<(), Stop> {
        let (mut unnamed, mut last) = (self.netlist.inputs.len() + self.netlist.outputs.len(), None);
        while let Some(line) = self.line()? {
            let text = String::from_utf8_lossy(line);
            let (target, name) = text.split_once([' ', '\t']).unwrap_or((&text, ""));
            // ABC writes its own data straight after the `c`.
            if target.strip_prefix('c').is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit())) {
                return Ok(());
            }
            let netlist = &mut self.netlist;
            let slot = match target.split_at_checked(1).map(|(kind, index)| (kind, index.parse::<usize>())) {
                Some(("i", Ok(index))) => netlist.inputs.get_mut(index).map(|pin| &mut pin.name),
                // ABC also counts the bad states and the constraints among the outputs.
                Some(("o", Ok(index))) => {
                    let bad = netlist.checks.len();
                    match index.checked_sub(netlist.outputs.len()) {
                        None => Some(&mut netlist.outputs[index].name),
                        Some(index) if index < bad => Some(&mut netlist.checks[index].name),
                        Some(index) => others[0].get_mut(index - bad),
                    }
                }
                Some(("l", Ok(index))) => netlist.latches.get_mut(index).map(|latch| {
                    if !name.trim().is_empty() {
                        latch.naming = Naming::Source;
                    }
                    &mut latch.name
                }),
                Some(("b", Ok(index))) => netlist.checks.get_mut(index).map(|check| &mut check.name),
                Some(("c", Ok(index))) => others[0].get_mut(index),
                Some(("j", Ok(index))) => others[1].get_mut(index),
                Some(("f", Ok(index))) => others[2].get_mut(index),
                _ => return Err(self.unexpected("a symbol or a comment", line)),
            };
            // Yosys lists every name of a latch; the shortest is the one nearest to the top.
            let shortest = name.split_whitespace().min_by_key(|name| name.len()).filter(|_| target.starts_with('l'));
            match (slot, pin_name(shortest.unwrap_or(name))) {
                (None, _) => {
                    return Err(self.blame(malformed(format!("the symbol `{target}` names nothing")), self.span));
                }
                (Some(_), name) if name.is_empty() => {}
                (Some(slot), name) => *slot = name,
            }
            unnamed = unnamed.saturating_sub(target.starts_with(['i', 'o']).into());
            last = Some(line);
        }
        // Otherwise a number or a name may have lost its end.
        let is_closed = self.bytes.iter().rfind(|byte| !b" \t".contains(byte)) == Some(&b'\n');
        if is_closed || unnamed == 0 || self.is_binary && last.is_none() {
            return Ok(());
        }
        Err(truncated("its last line does not end".to_owned())
            .help("if the file is whole, end it with a newline")
            .into())
    }

    fn read(mut self, is_for_bad_states: bool) -> Result<Design, Stop> {
        if self.bytes.starts_with(b"aig2 ") {
            let error = malformed("it is in ABC's own compact form".to_owned());
            return Err(error.help("write it with `write_aiger -s`, without `-c`").into());
        }
        let header =
            self.numbers(if self.is_binary { b"aig" } else { b"aag" }, 5, "a header such as `aag 3 2 0 1 1`")?;
        let [_, inputs, latches, outputs, gates, bad, constraints, justice, fairness] = header.map(|it| it.0 as usize);
        let (listed, length) = (latches + outputs + gates + bad + constraints + justice + fairness, self.bytes.len());
        if listed > length {
            return Err(truncated(format!("its header promises {listed} entries, and it has {length} bytes")).into());
        } else if inputs > MAX_INPUTS {
            return Err(Diagnostic::error("E0603", format!("the circuit has more than {MAX_INPUTS} inputs")).into());
        } else if fairness > 0 && !is_for_bad_states {
            let error = Diagnostic::error("E0604", "the circuit has fairness constraints, which cannot be honoured")
                .note("they restrict infinite runs, and symmetry is about finite ones")
                .help("write the file without them; invariant constraints are honoured");
            return Err(error.into());
        }
        self.limits.check_memory((inputs + listed - gates) * BYTES_PER_PIN + gates * BYTES_PER_GATE)?;
        for index in 0..inputs {
            let code = if self.is_binary { self.implied() } else { self.literals(1, "an input")?[0] };
            let lit = self.netlist.add_input(format!("i{index}"));
            self.define(code, lit)?;
        }
        let nexts = (0..latches).map(|_| self.latch()).collect::<Result<Vec<_>, _>>()?;
        let (outputs, bad) = (self.literals(outputs, "an output")?, self.literals(bad, "a bad state")?);
        let required = self.literals(constraints, "a constraint")?;
        let sizes = self.literals(justice, "the size of a justice property")?;
        self.literals(
            sizes.iter().map(|size| size.0 as usize).sum::<usize>() + fairness,
            "a literal about infinite runs",
        )?;
        let gates = self.gates(gates)?;

        for (index, code) in nexts.into_iter().enumerate() {
            self.netlist.latches[index].next = self.get(code)?;
        }
        for (index, code) in outputs.into_iter().enumerate() {
            self.netlist.outputs.push(Pin { name: format!("o{index}"), lit: self.get(code)? });
        }
        for (index, code) in bad.into_iter().enumerate() {
            let (name, kind, broken) = (format!("b{index}"), CheckKind::Assertion, self.get(code)?);
            self.netlist.checks.push(Check { name, kind, broken, premise: Lit::TRUE, place: None });
        }
        let numbered = |(kind, count)| (0..count).map(|index| format!("{kind}{index}")).collect();
        let mut others = [("c", constraints), ("j", justice), ("f", fairness)].map(numbered);
        self.symbols(&mut others)?;
        if is_for_bad_states && self.netlist.checks.is_empty() && justice == 0 {
            take_outputs_as_bad(&mut self.netlist);
        }
        for (code, name) in required.into_iter().zip(&others[0]) {
            let (name, kind, broken) = (name.clone(), CheckKind::Assumption, !self.get(code)?);
            let place = Diagnostic::remark(format!("this is `{name}`")).at(code.1, "").in_source(self.source);
            let place = (!self.is_binary).then_some(place);
            self.netlist.checks.push(Check { name, kind, broken, premise: Lit::TRUE, place });
            self.netlist.constrain(!broken);
        }
        let unread = others[1].iter().map(|name| {
            let warning = Diagnostic::warning("W0613", format!("the justice property `{name}` is not checked"));
            Unread { is_assumption: false, warning: warning.note("only bad states are") }
        });
        refuse_twins(&self.netlist)?;
        let netlist = self.netlist.settled().map_err(|around| {
            let Code(code, span) = gates[&around.0[0]];
            self.blame(malformed(format!("the gate {code} depends on itself")), span)
        })?;
        Ok(Design { unread: unread.collect(), ..netlist.into() })
    }
}

/// Before version 1.9 a bad state was an output, and ABC still writes it so. An arbiter's grants are none.
fn take_outputs_as_bad(netlist: &mut Netlist) {
    let is_grant = |pin: &Pin| {
        words(&pin.name).iter().all(|word| is_among(word, GRANT) || is_among(word, DIRECTION))
            && has_term(&pin.name, GRANT)
    };
    if !netlist.outputs.iter().any(is_grant) {
        let bad = |Pin { name, lit }| {
            let place = Diagnostic::remark(format!("the file has no bad states, so its output `{name}` counts as one"));
            Check { name, kind: CheckKind::Assertion, broken: lit, premise: Lit::TRUE, place: Some(place) }
        };
        netlist.checks = netlist.outputs.drain(..).map(bad).collect();
    }
}

fn refuse_twins(netlist: &Netlist) -> Result<(), Diagnostic> {
    for (kind, pins) in [("inputs", &netlist.inputs), ("outputs", &netlist.outputs)] {
        let mut seen = FxHashSet::default();
        if let Some(pin) = pins.iter().find(|pin| !seen.insert(&pin.name)) {
            return Err(Diagnostic::error("E0605", format!("two {kind} are called `{}`", pin.name)));
        }
    }
    Ok(())
}

/// Fairness constraints have no bearing on bad states, and are an error for any other question.
pub fn read_aiger(file: &str, bytes: &[u8], is_for_bad_states: bool, limits: &Limits) -> Result<Design, Stop> {
    let is_binary = without_verdict(bytes).starts_with(b"aig");
    let text = || encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    let source: Arc<Source> = Source::new(file, if is_binary { String::new() } else { text() });
    let bytes = if is_binary { bytes } else { source.text.as_bytes() };
    let name = std::path::Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let reader = Reader {
        bytes,
        source: &source,
        position: bytes.len() - without_verdict(bytes).len(),
        span: Span::new(0, 0),
        is_binary,
        limits,
        netlist: Netlist { name, ..Netlist::default() },
        variables: FxHashMap::from_iter([(0, Lit::FALSE)]),
    };
    reader.read(is_for_bad_states).map_err(|stop| match stop {
        Stop::Error(error) => error.in_source(&source).into(),
        limit @ Stop::Limit(_) => limit,
    })
}
