//! The bits that the design leaves open, as inputs that are the adversary's.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::cells::Builder;
use super::json::{Bit, Cell};
use super::tokens::Tokens;
use crate::circuit::ports::split_numbers;
use crate::diagnostic::Diagnostic;
use crate::gates::names::{abridge, pin_name};
use crate::gates::{Lit, Netlist, Unknown};

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// An x or a z, or a net with no driver.
    NoValue,
    /// `anyseq` or `anyconst`.
    Free,
    OutOfRange,
    Quotient,
    Unset,
}

/// Why there is a pin. Most are never read, so a pin gets its name and its place only at the end.
pub struct Opening<'a> {
    cause: Cause,
    /// The one that reads or makes it.
    cell: Option<&'a Cell>,
    net: Option<Bit>,
}

/// The lines on which an operand of a comparison is a literal with an x or a z, or brackets around one.
fn compared_literals(tokens: &Tokens) -> BTreeSet<usize> {
    let is_compared = |&at: &usize| {
        let is_sized = tokens.before(at, 1).starts_with(|first: char| first.is_ascii_digit());
        let start = at - usize::from(is_sized || tokens.before(at, 1) == "'");
        let end = tokens.inside(at).map_or(at, |inside| inside.end) + 1;
        let follows = match (tokens.before(start, 2), tokens.before(start, 1)) {
            ("=" | "!" | ">", "=") => true,
            // At the end of a statement it is more likely an assignment.
            ("<", "=") => tokens.get(end) != ";",
            (other, sign) => ["<", ">"].contains(&sign) && other != sign,
        };
        follows
            || match (tokens.get(end), tokens.get(end + 1)) {
                ("=" | "!", "=") => true,
                (sign, other) => ["<", ">"].contains(&sign) && other != sign,
            }
    };
    let is_unknown = |&at: &usize| tokens.unknown_digits(at).next().is_some();
    let operands = tokens.all().filter(|at| ["(", "{"].contains(&tokens.get(*at)) || is_unknown(at));
    let inside = operands.filter(is_compared).flat_map(|at| tokens.inside(at).unwrap_or(at..at + 1));
    inside.filter(is_unknown).map(|at| tokens.line_of(at)).collect()
}

impl<'a> Builder<'a> {
    /// Whether the x in an operand of this comparison is written there. Yosys writes one for a constant index that is
    /// out of range, too.
    pub fn compares_with_literal(&self, cell: &Cell) -> bool {
        let source = cell.source();
        let lines = self.sources.unknown_literal(source).and(self.sources.spot(source));
        lines.is_some_and(|(unit, last)| {
            let of_units = || self.sources.units.iter().map(|it| compared_literals(&Tokens::new(&it.expanded.text)));
            let first = self.sources.first_spot(source).map_or(last, |(_, line)| line.min(last));
            self.compared_literals.get_or_init(|| of_units().collect())[unit].range(first..=last).next().is_some()
        })
    }

    pub fn unknown(&mut self, cause: Cause, cell: Option<&'a Cell>, net: Option<Bit>) -> Lit {
        self.openings.push(Opening { cause, cell, net });
        self.netlist.add_unknown(String::new(), Diagnostic::remark(""))
    }

    /// Whether a simulator has an x or a z for this input.
    pub fn is_undefined(&self, pin: usize) -> bool {
        pin.checked_sub(self.netlist.port_inputs()).is_some_and(|unknown| self.openings[unknown].cause != Cause::Free)
    }

    /// `value` where it is defined, and else a new unknown bit.
    pub fn unless_undefined(&mut self, is_defined: Lit, value: Lit, cause: Cause, cell: &'a Cell) -> Lit {
        if is_defined == Lit::TRUE {
            return value;
        }
        let unknown = self.unknown(cause, Some(cell), None);
        self.netlist.aig.mux(is_defined, value, unknown)
    }

    /// `$anyseq`, or `$anyconst`, which keeps the value of its first cycle.
    pub fn add_free_cell(&mut self, cell: &'a Cell, is_from_literal: bool) {
        let cause = if is_from_literal { Cause::NoValue } else { Cause::Free };
        for &net in cell.result() {
            let mut value = self.unknown(cause, Some(cell), Some(net));
            if cell.kind == "$anyconst" {
                let (is_first, kept) = (self.first_cycle(), self.add_latch_for(cell, net, Some(false)));
                value = self.netlist.aig.mux(is_first, value, kept);
                self.netlist.latches.last_mut().expect("it was just added").next = value;
            }
            self.drive(net, value);
        }
    }

    /// Its name, and a remark on its cause.
    fn describe(&self, Opening { cause, cell, net }: &Opening) -> (String, Diagnostic) {
        let name = net.and_then(|net| self.own_name(net));
        let (source, near) = (cell.map_or("", Cell::source), net.or(cell.and_then(|it| it.result().first().copied())));
        let spot = match (self.sources.unknown_literal(source), *cause) {
            (Some(literal), Cause::NoValue) => Some(literal),
            _ => self.sources.spot(source).or_else(|| self.assignment(near?)).or_else(|| self.declaration(near?)),
        };
        let remark = match (cause, &name) {
            (Cause::NoValue, Some(name)) => format!("`{name}` is undriven, or is an x or a z"),
            (Cause::NoValue, None) if self.sources.unknown_literal(source).is_none() => {
                "this can give an x, as an index that is out of range does".to_owned()
            }
            (Cause::NoValue, None) => "this gives an x or a z".to_owned(),
            (Cause::Free, _) => "this is left to the checker".to_owned(),
            (Cause::OutOfRange, _) => "this index may be out of range".to_owned(),
            (Cause::Quotient, _) => "this may divide by 0".to_owned(),
            (Cause::Unset, _) => "this may read a word that is out of range, or that has no value".to_owned(),
        };
        let place = spot.map_or("x".to_owned(), |spot| pin_name(&format!("x@{}", self.sources.place(spot))));
        // The latch of an `anyconst` has the plain name.
        let suffix = if *cause == Cause::Free { "?" } else { "" };
        (name.map_or(place, |name| name + suffix), self.sources.mark(Diagnostic::remark(remark), spot))
    }

    /// The settled netlist with only the unknown bits that something reads, and a warning about those of wires.
    pub fn with_named_unknowns(&self, mut netlist: Netlist) -> (Netlist, Option<Diagnostic>) {
        let ports = netlist.port_inputs();
        let checks = netlist.checks.iter().flat_map(|check| [check.broken, check.premise]);
        let roots = netlist.outputs.iter().map(|pin| pin.lit).chain(netlist.latches.iter().map(|latch| latch.next));
        let reached = netlist.reached(roots.chain(checks).chain(netlist.faults.iter().map(|fault| fault.0)), false);
        let read = (ports..netlist.inputs.len()).filter(|&pin| reached[netlist.inputs[pin].lit.gate()]);
        let mut read: Vec<_> = read.map(|pin| (pin, self.describe(&self.openings[pin - ports]))).collect();
        read.sort_by(|(_, a), (_, b)| split_numbers(&a.0).cmp(&split_numbers(&b.0)));
        let pins: Vec<usize> = (0..ports).chain(read.iter().map(|(pin, _)| *pin)).collect();
        netlist.unknowns.clear();
        let mut kept = netlist.only(&pins, &Vec::from_iter(0..netlist.latches.len()));

        let mut uses: FxHashMap<String, usize> = kept.inputs[..ports].iter().map(|pin| (pin.name.clone(), 1)).collect();
        let mut wires = Vec::new();
        for ((old, (name, place)), pin) in read.into_iter().zip(ports..) {
            let Opening { cause, net, .. } = self.openings[old - ports];
            wires.extend(net.and_then(|net| self.own_name(net)).filter(|_| cause == Cause::NoValue));
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            kept.inputs[pin].name = if *count > 1 { format!("{name}#{count}") } else { name };
            kept.unknowns.push(Unknown { pin, place });
        }
        let warning =
            Diagnostic::warning("W0612", format!("nothing gives a value to these wires: {}", abridge(&wires)));
        (kept, (!wires.is_empty()).then(|| warning.note("each may have any value in each cycle")))
    }
}
