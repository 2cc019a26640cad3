//! Reads AIGER, in its ASCII and its binary form.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use flussab_aiger::aig::{self, SymbolTarget};
use flussab_aiger::{InnerParseError, ParseError, ascii, binary};
use rustc_hash::{FxHashMap, FxHashSet};

use super::netlist::{Check, Gate, Lit, Netlist, Pin, Unread, pin_name};
use crate::diagnostic::{Diagnostic, Source, Span};

/// A binary file does not list its inputs, so its length sets no bound on them.
const MAX_INPUTS: usize = 1 << 20;

/// Whether the bytes start as an AIGER file does.
pub fn is_aiger(bytes: &[u8]) -> bool {
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(16)]).0;
    ["aag ", "aig "]
        .iter()
        .any(|magic| start.strip_prefix(magic).is_some_and(|rest| rest.starts_with(char::is_numeric)))
}

pub fn read_aiger(file: &str, bytes: &[u8]) -> Result<Netlist, Diagnostic> {
    let is_binary = bytes.starts_with(b"aig");
    let source = Source::new(file, if is_binary { String::new() } else { tidy(&encoding_rs::UTF_8.decode(bytes).0) });
    let parsed = if is_binary { parse_binary(bytes) } else { parse_ascii(&source) };
    let is_closed = encoding_rs::UTF_8.decode(bytes).0.trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
    let read = |parsed: aig::Aig<u32>| {
        let is_named =
            |symbol: &&aig::Symbol| matches!(symbol.target, SymbolTarget::Input(_) | SymbolTarget::Output(_));
        let all_named = parsed.symbols.iter().filter(is_named).count() == parsed.inputs.len() + parsed.outputs.len();
        let ends_in_gates = is_binary && parsed.symbols.is_empty();
        if !(is_closed || all_named || ends_in_gates || parsed.comment.is_some()) {
            return Err(truncated("its last line does not end").help("if the file is whole, end it with a newline"));
        }
        build(&parsed, &source)
    };
    parsed.and_then(read).map_err(|error| error.in_source(&source))
}

/// The format wants single spaces and a line feed after every line, which editors do not keep to.
fn tidy(text: &str) -> String {
    let line = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    text.trim_end().replace("\r\n", "\n").split_terminator(['\n', '\r']).map(line).collect()
}

fn malformed(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("E0601", format!("this is not valid AIGER: {message}"))
}

fn truncated(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("E0602", format!("the AIGER file is truncated: {cause}"))
}

fn line_span(source: &Source, line: usize) -> Span {
    let start: usize = source.text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    Span::new(start, start + source.text[start..].find('\n').unwrap_or(0))
}

fn explain(error: ParseError, source: Option<&Source>) -> Diagnostic {
    let InnerParseError::SyntaxError(error) = *error else { return malformed(error) };
    let message: String = error.msg.chars().take(200).collect();
    let diagnostic = if message.ends_with("found end of file") { truncated(message) } else { malformed(message) };
    source.into_iter().fold(diagnostic, |diagnostic, source| diagnostic.at(line_span(source, error.location.line), ""))
}

/// The parser reserves room for all that the header promises.
fn check_promise(counts: [usize; 8], length: usize) -> Result<(), Diagnostic> {
    match counts.iter().fold(0, |sum: usize, &count| sum.saturating_add(count)) {
        entries if entries > length => {
            Err(truncated(format!("its header promises {entries} entries, and it has {length} bytes")))
        }
        _ => Ok(()),
    }
}

macro_rules! promised {
    ($header:expr, $listed_inputs:expr) => {
        [
            $listed_inputs,
            $header.latch_count,
            $header.output_count,
            $header.and_gate_count,
            $header.bad_state_property_count,
            $header.invariant_constraint_count,
            $header.justice_property_count,
            $header.fairness_constraint_count,
        ]
    };
}

/// The parser wrongly takes each property and constraint to need a variable of its own, so it is told of more.
fn with_spare_variables(bytes: &[u8]) -> impl Read {
    let end = bytes.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let mut fields: Vec<String> = String::from_utf8_lossy(&bytes[..end]).split(' ').map(str::to_owned).collect();
    let number = |field: &String| field.parse::<u32>().ok().map(u64::from);
    if let (Some(variables), Some(spare)) =
        (fields.get(1).and_then(number), fields.iter().skip(6).filter_map(number).max())
    {
        fields[1] = (variables + spare).to_string();
    }
    std::io::Cursor::new(fields.join(" ")).chain(&bytes[end..])
}

fn parse_ascii(source: &Arc<Source>) -> Result<aig::Aig<u32>, Diagnostic> {
    let explain = |error| explain(error, Some(source));
    let parser = ascii::Parser::from_read(with_spare_variables(source.text.as_bytes()), ascii::Config::default())
        .map_err(explain)?;
    let (counts, lines) = (promised!(parser.header(), parser.header().input_count), source.text.lines().count());
    check_promise(counts, source.text.len())?;
    match counts.iter().sum::<usize>() + 1 {
        needed if needed > lines => Err(truncated(format!("its header promises {needed} lines, and it has {lines}"))
            .at(line_span(source, lines), "it ends here")),
        _ => parser.parse().map_err(explain),
    }
}

/// Where the text after the binary gates starts, if the file gets that far.
fn end_of_gates(bytes: &[u8], header: &binary::Header) -> Option<usize> {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let mut take =
        |count: usize| Some(lines.by_ref().take(count).collect::<Vec<_>>()).filter(|taken| taken.len() == count);
    let properties = header.bad_state_property_count + header.invariant_constraint_count;
    let first = take(1 + header.latch_count + header.output_count + properties)?;
    let sizes = take(header.justice_property_count)?;
    let size = |line: &&[u8]| String::from_utf8_lossy(line).trim().parse::<u32>().unwrap_or(0) as usize;
    let last = take(sizes.iter().map(size).sum::<usize>() + header.fairness_constraint_count)?;
    let start: usize = [first, sizes, last].iter().flatten().map(|line| line.len()).sum();
    // A gate is two numbers, and a number ends at a byte below 128.
    let ends = (start..bytes.len()).filter(|&at| bytes[at] < 128).map(|at| at + 1);
    std::iter::once(start).chain(ends).nth(2 * header.and_gate_count)
}

fn parse_binary(bytes: &[u8]) -> Result<aig::Aig<u32>, Diagnostic> {
    let explain = |error| explain(error, None);
    let parser =
        binary::Parser::<u32>::from_read(with_spare_variables(bytes), binary::Config::default()).map_err(explain)?;
    check_promise(promised!(parser.header(), 0), bytes.len())?;
    if parser.header().input_count > MAX_INPUTS {
        return Err(Diagnostic::error("E0603", format!("the circuit has more than {MAX_INPUTS} inputs")));
    }
    let gates = parser.header().and_gate_count;
    let end = end_of_gates(bytes, parser.header())
        .ok_or_else(|| truncated(format!("it ends before the last of its {gates} gates")))?;
    // The parser cannot report names that are not UTF-8.
    let names = tidy(&String::from_utf8_lossy(&bytes[end..]));
    let parser = binary::Parser::<u32>::from_read(
        with_spare_variables(&bytes[..end]).chain(names.as_bytes()),
        binary::Config::default(),
    );
    Ok(parser.and_then(binary::Parser::parse).map_err(explain)?.into())
}

struct Literals<'a> {
    source: &'a Source,
    variables: FxHashMap<u32, Lit>,
}

impl Literals<'_> {
    fn blame(&self, message: String, line: usize) -> Diagnostic {
        if self.source.text.is_empty() {
            malformed(message)
        } else {
            malformed(message).at(line_span(self.source, line), "")
        }
    }

    fn define(&mut self, code: u32, lit: Lit, line: usize) -> Result<(), Diagnostic> {
        match self.variables.insert(code / 2, lit.inverted_if(code % 2 == 1)) {
            None => Ok(()),
            Some(_) => Err(self.blame(format!("literal {code} is defined twice"), line)),
        }
    }

    fn get(&self, code: u32, line: usize) -> Result<Lit, Diagnostic> {
        let lit = self.variables.get(&(code / 2)).map(|lit| lit.inverted_if(code % 2 == 1));
        lit.ok_or_else(|| self.blame(format!("literal {code} is used but never defined"), line))
    }
}

fn build(parsed: &aig::Aig<u32>, source: &Source) -> Result<Netlist, Diagnostic> {
    if !parsed.fairness_constraints.is_empty() {
        return Err(Diagnostic::error("E0604", "the circuit has fairness constraints, which cannot be honoured")
            .note("they restrict infinite runs, and symmetry is about finite ones")
            .help("write the file without them; invariant constraints are honoured"));
    }
    let first_latch = 2 + parsed.inputs.len();
    let first_output = first_latch + parsed.latches.len();
    let first_constraint = first_output + parsed.outputs.len() + parsed.bad_state_properties.len();
    let justice_lines: usize = parsed.justice_properties.iter().map(|property| 1 + property.len()).sum();
    let first_and = first_constraint + parsed.invariant_constraints.len() + justice_lines;

    let stem = std::path::Path::new(&source.name).file_stem().map_or(Cow::from(""), |stem| stem.to_string_lossy());
    let mut netlist = Netlist { name: stem.into_owned(), ..Netlist::default() };
    let mut literals = Literals { source, variables: FxHashMap::from_iter([(0, Lit::FALSE)]) };
    for (index, &code) in parsed.inputs.iter().enumerate() {
        literals.define(code, netlist.add_input(format!("i{index}")), 2 + index)?;
    }
    for (index, latch) in parsed.latches.iter().enumerate() {
        literals.define(latch.state, netlist.add_latch(String::new(), latch.initialization), first_latch + index)?;
    }
    let first_gate = netlist.aig.gates.len();
    for (and, line) in parsed.and_gates.iter().zip(first_and..) {
        literals.define(and.output, netlist.aig.push(Gate::Forward(Lit::FALSE)), line)?;
    }
    for (index, and) in parsed.and_gates.iter().enumerate() {
        let [a, b] = and.inputs.map(|code| literals.get(code, first_and + index));
        netlist.aig.gates[first_gate + index] = Gate::Forward(netlist.aig.and(a?, b?));
    }
    for (index, latch) in parsed.latches.iter().enumerate() {
        netlist.latches[index].next = literals.get(latch.next_state, first_latch + index)?;
    }
    for (index, &code) in parsed.outputs.iter().enumerate() {
        netlist.outputs.push(Pin { name: format!("o{index}"), lit: literals.get(code, first_output + index)? });
    }
    for (&code, line) in parsed.invariant_constraints.iter().zip(first_constraint..) {
        netlist.constrain(literals.get(code, line)?);
    }
    for (index, &code) in parsed.bad_state_properties.iter().enumerate() {
        let broken = literals.get(code, first_output + parsed.outputs.len() + index)?;
        netlist.checks.push(Check { name: format!("b{index}"), is_assumption: false, broken, place: None });
    }
    netlist.unread.extend((0..parsed.justice_properties.len()).map(|index| {
        Unread {
            is_assumption: false,
            warning: Diagnostic::warning("W0613", format!("the justice property j{index} is not checked"))
                .note("only bad states are"),
        }
    }));
    apply_symbols(&mut netlist, &parsed.symbols)?;
    netlist.settled().map_err(|around| {
        let index = around.0[0] - first_gate;
        literals.blame(format!("the gate {} depends on itself", parsed.and_gates[index].output), first_and + index)
    })
}

fn apply_symbols(netlist: &mut Netlist, symbols: &[aig::Symbol]) -> Result<(), Diagnostic> {
    for symbol in symbols.iter().filter(|symbol| !pin_name(&symbol.name).is_empty()) {
        // Yosys lists every name of a latch; the shortest is the one nearest to the top.
        let shortest = || symbol.name.split_whitespace().min_by_key(|name| name.len()).unwrap_or_default();
        let (slot, name) = match symbol.target {
            SymbolTarget::Input(index) => (netlist.inputs.get_mut(index).map(|pin| &mut pin.name), &*symbol.name),
            SymbolTarget::Output(index) => (netlist.outputs.get_mut(index).map(|pin| &mut pin.name), &*symbol.name),
            SymbolTarget::Latch(index) => (netlist.latches.get_mut(index).map(|latch| &mut latch.name), shortest()),
            _ => continue,
        };
        *slot.ok_or_else(|| malformed(format!("the symbol `{name}` names something that is not there")))? =
            pin_name(name);
    }
    for (index, latch) in netlist.latches.iter_mut().enumerate().filter(|(_, latch)| latch.name.is_empty()) {
        latch.name = format!("latch[{index}]");
    }
    for (kind, pins) in [("inputs", &netlist.inputs), ("outputs", &netlist.outputs)] {
        let mut seen = FxHashSet::default();
        if let Some(pin) = pins.iter().find(|pin| !seen.insert(&pin.name)) {
            return Err(Diagnostic::error("E0605", format!("two {kind} are called `{}`", pin.name)));
        }
    }
    Ok(())
}
