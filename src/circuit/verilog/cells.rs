//! Turns Yosys's cells into gates.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::assertions::Kind;
use super::clocks::Clocked;
use super::drivers::CONFLICT;
use super::json::{Bit, Cell, Dump, MEMORY, Module, REGISTER, Wire, digit, unreadable};
use super::marks::{Marks, without_monitors};
use super::monitor::MONITOR;
use super::operators::{Operand, apply, defined};
use super::rtlil::FROM_LITERAL;
use super::shadows::Shadows;
use super::sources::{Spot, Units};
use super::tree::Top;
use super::unknowns::{Cause, Opening};
use crate::circuit::design::{Design, Unread};
use crate::circuit::interface::{Declared, Interface, Register};
use crate::circuit::ports::split_numbers;
use crate::diagnostic::Diagnostic;
use crate::gates::names::{abridge, pin_name};
use crate::gates::{Gate, Lit, Naming, Netlist, Pin};
use crate::limits::{Failure, Limit, Limits};

const MAX_GATES: usize = 1 << 27;
/// Of a product or a quotient, whose gates grow with its square.
const MAX_ARITHMETIC_WIDTH: usize = 1 << 10;
const MAX_POWER_WIDTH: usize = 64;
const BYTES_PER_GATE: usize = 32;

/// By Yosys, or in rewriting the text.
fn is_made_up(name: &str) -> bool {
    name.contains('$') || name.contains("ptxc_") && !name.contains(MONITOR)
}

pub struct Builder<'a> {
    pub sources: &'a Units<'a>,
    limits: &'a Limits,
    pub marks: &'a Marks,
    pub shadows: Shadows,
    pub netlist: Netlist,
    /// A net that is read before its cell is made is a [`Gate::Forward`].
    nets: FxHashMap<Bit, Lit>,
    /// The position of the cell that drives each net.
    drivers: FxHashMap<Bit, usize>,
    /// For each input after those of the ports.
    pub openings: Vec<Opening<'a>>,
    /// The best name of each net: wire, its name, and the place in it.
    names: FxHashMap<Bit, (&'a Wire, &'a str, usize)>,
    initial: FxHashMap<Bit, bool>,
    /// Each register with its first latch.
    pub registers: Vec<(&'a Cell, usize)>,
    pub clocked: Vec<Clocked<'a>>,
    /// The latch that is true only at power-up, if the design asks.
    pub first_cycle: Option<Lit>,
    pub interface: Interface,
    pub unread: Vec<Unread>,
    /// For each unit, the lines that compare something with a literal x or z.
    pub compared_literals: OnceCell<Vec<BTreeSet<usize>>>,
}

impl<'a> Builder<'a> {
    fn new(name: &str, module: &'a Module, sources: &'a Units, marks: &'a Marks, limits: &'a Limits) -> Builder<'a> {
        let (mut names, mut initial) = (FxHashMap::default(), FxHashMap::default());
        // Tools and flattening add names of their own, and temporaries are often wider than the register.
        let mut wires: Vec<_> = module.netnames.iter().collect();
        let is_whole = |wire: &Wire| wire.bits.iter().all(|bit| matches!(bit, Bit::Net(_)));
        wires.sort_by_key(|(name, wire)| {
            (is_made_up(name), !is_whole(wire), name.matches('.').count(), wire.bits.len())
        });
        for (name, wire) in wires {
            for (place, &bit) in wire.bits.iter().enumerate() {
                names.entry(bit).or_insert((wire, name.as_str(), place));
                initial.extend(digit(wire.attributes.get("init"), place).map(|value| (bit, value)));
            }
        }
        let netlist = Netlist { name: name.to_owned(), ..Netlist::default() };
        let (nets, drivers, openings, registers, clocked, first_cycle, interface) = Default::default();
        Builder {
            sources,
            limits,
            marks,
            shadows: Shadows::default(),
            unread: Vec::new(),
            compared_literals: OnceCell::new(),
            netlist,
            nets,
            drivers,
            openings,
            names,
            initial,
            registers,
            clocked,
            first_cycle,
            interface,
        }
    }

    fn name(&self, bit: Bit) -> String {
        self.names
            .get(&bit)
            .map_or("a constant".to_owned(), |(wire, name, place)| wire.bit_name(name, *place, wire.bounds()))
    }

    /// Only one that the source gives it.
    pub fn own_name(&self, net: Bit) -> Option<String> {
        self.names.get(&net).filter(|(_, name, _)| !is_made_up(name)).map(|_| self.name(net))
    }

    pub fn declaration(&self, net: Bit) -> Option<Spot> {
        let &(wire, name, _) = self.names.get(&net)?;
        let source = wire.attributes.get("src").and_then(|source| source.as_str()).unwrap_or_default();
        self.sources.spot(source).or_else(|| Some(self.sources.signal(name, &self.netlist.name)?.declaration))
    }

    /// Where the text assigns its wire, if it does so once.
    pub fn assignment(&self, net: Bit) -> Option<Spot> {
        let writes = self.sources.signal(self.names.get(&net)?.1, &self.netlist.name)?.writes;
        writes.first().copied().filter(|_| writes.len() == 1)
    }

    pub fn read(&mut self, bit: Bit) -> Lit {
        let lit = match bit {
            _ if bit.is_open() => return self.unknown(Cause::NoValue, None, None),
            Bit::Constant(value) => return (value == '1').into(),
            net if let Some(&known) = self.nets.get(&net) => return known,
            net if self.drivers.contains_key(&net) => self.netlist.aig.push(Gate::Forward(Lit::FALSE)),
            net if let Some(&value) = self.initial.get(&net) => value.into(),
            net => self.unknown(Cause::NoValue, None, Some(net)),
        };
        self.nets.insert(bit, lit);
        lit
    }

    /// An x there has the cell's place.
    pub fn read_for(&mut self, cell: &'a Cell, bit: Bit) -> Lit {
        if bit.is_open() { self.unknown(Cause::NoValue, Some(cell), None) } else { self.read(bit) }
    }

    pub fn read_all(&mut self, cell: &'a Cell, bits: &[Bit]) -> Vec<Lit> {
        bits.iter().map(|&bit| self.read_for(cell, bit)).collect()
    }

    pub fn drive(&mut self, net: Bit, value: Lit) {
        match self.nets.get(&net) {
            Some(forward) => self.netlist.aig.gates[forward.gate()] = Gate::Forward(value),
            None => drop(self.nets.insert(net, value)),
        }
    }

    /// What a register's bit shows when it holds `value`: controls that do not wait for the clock come first.
    fn overridden(&mut self, cell: &'a Cell, place: usize, mut value: Lit) -> Lit {
        let reset_value = digit(cell.parameters.get("ARST_VALUE"), place);
        let bit = |port| cell.port(port).get(place).copied().unwrap_or(Bit::Constant('0'));
        let level = |value| Bit::Constant(if value { '1' } else { '0' });
        let controls = [
            ("EN", bit("D")),
            ("ALOAD", bit("AD")),
            ("ARST", reset_value.map_or(Bit::Constant('x'), level)),
            ("SET", level(true)),
            ("CLR", level(false)),
        ];
        for (port, forced) in controls {
            if let Some(&control) = cell.port(port).get(place).or(cell.port(port).first()) {
                let active = self.read_for(cell, control).inverted_if(!cell.flag(&format!("{port}_POLARITY")));
                let forced = self.read_for(cell, forced);
                value = self.netlist.aig.mux(active, forced, value);
            }
        }
        value
    }

    pub fn add_latch_for(&mut self, cell: &Cell, net: Bit, initial: Option<bool>) -> Lit {
        // Such as those of `$past`.
        let number = self.netlist.latches.len();
        let unnamed =
            || self.sources.spot(cell.source()).map(|spot| pin_name(&format!("{}#{number}", self.sources.place(spot))));
        let name = self.own_name(net).or_else(unnamed);
        let naming = if name.is_some() { Naming::Source } else { Naming::MadeUp };
        let held = self.netlist.add_latch(without_monitors(&name.unwrap_or(format!("latch[{number}]"))), initial);
        self.netlist.latches[number].naming = naming;
        held
    }

    fn add_register(&mut self, cell: &'a Cell) {
        let latches = self.netlist.latches.len()..self.netlist.latches.len() + cell.result().len();
        self.registers.push((cell, latches.start));
        if let (Some(&clock), Some(&first)) = (cell.port("CLK").first(), cell.result().first()) {
            let (is_rising, name) = (cell.flag("CLK_POLARITY"), self.name(first));
            self.clocked.push(Clocked { clock, is_rising, name, source: cell.source(), latches });
        }
        for (place, &net) in cell.result().iter().enumerate() {
            let held = self.add_latch_for(cell, net, self.initial.get(&net).copied());
            let shown = self.overridden(cell, place, held);
            self.drive(net, shown);
        }
    }

    fn close_registers(&mut self) {
        for (cell, first) in self.registers.clone() {
            for (place, &bit) in cell.port(if cell.is_level_sensitive() { "Q" } else { "D" }).iter().enumerate() {
                let offered = self.read_for(cell, bit);
                self.netlist.latches[first + place].next = self.overridden(cell, place, offered);
            }
        }
    }

    fn list_registers(&mut self, module: &Module) {
        let latches = self.registers.iter().flat_map(|&(cell, first)| cell.result().iter().zip(first..));
        let latches: FxHashMap<&Bit, usize> = latches.collect();
        for (name, wire) in module.netnames.iter().filter(|(_, wire)| wire.attributes.contains_key(REGISTER)) {
            let latches = wire.bits.iter().map(|bit| latches.get(bit).copied()).collect();
            let is_own = !is_made_up(name) && !name.contains(MONITOR);
            self.interface.registers.extend(is_own.then(|| Register { name: name.clone(), latches }));
        }
    }

    pub fn unsupported(&self, cell: &Cell, message: String) -> Failure {
        self.sources.mark(Diagnostic::error("E0610", message), self.sources.spot(cell.source())).into()
    }

    pub fn check_size(&self) -> Result<(), Limit> {
        match self.netlist.aig.gates.len() {
            gates if gates > MAX_GATES => Err(Limit::Other(format!("the circuit has more than {MAX_GATES} gates"))),
            gates => self.limits.check_memory(gates * BYTES_PER_GATE),
        }
    }

    fn add_operator(&mut self, name: &str, cell: &'a Cell) -> Result<(), Failure> {
        // A comparison with a literal x is false. With an x from elsewhere, such as an index out of range, it is open.
        let compares = ["$eq", "$ne", "$lt", "$le", "$gt", "$ge"].contains(&&*cell.kind);
        let is_literal = !compares || self.compares_with_literal(cell);
        // The x of a multiplexer that stands for a process is never selected.
        let is_filler = |bit: Bit| bit == Bit::Constant('x') && name.contains("$procmux");
        let [mut a, mut b] = ["A", "B"].map(|port| Operand {
            bits: cell
                .port(port)
                .iter()
                .map(|&it| if is_filler(it) { Lit::FALSE } else { self.read_for(cell, it) })
                .collect(),
            signed: cell.flag(&format!("{port}_SIGNED")),
            unknown: cell.port(port).iter().map(|bit| is_literal && bit.is_open()).collect(),
        });
        let mark = || self.sources.spot(cell.source()).and_then(|spot| self.marks.get(&spot));
        if ["$eqx", "$nex"].contains(&&*cell.kind) && mark().is_some_and(|mark| mark.kind != Kind::Assumption) {
            self.compare_shadows([&mut a, &mut b]);
        }
        let selectors = self.read_all(cell, &[cell.port("S"), cell.port("E"), cell.port("EN")].concat());
        let width = cell.result().len();
        let widest = width.max(a.bits.len()).max(b.bits.len());
        let most = if cell.kind == "$pow" { MAX_POWER_WIDTH } else { MAX_ARITHMETIC_WIDTH };
        if ["$mul", "$div", "$mod", "$pow"].contains(&&*cell.kind) && widest > most {
            let message = format!("the design multiplies, divides or raises numbers of more than {most} bits");
            return Err(self.unsupported(cell, message));
        }
        let Some(bits) = apply(&mut self.netlist.aig, &cell.kind, &a, &b, &selectors, width) else {
            return Err(
                self.unsupported(cell, format!("the design uses `{}`, whose behaviour is not given", cell.kind))
            );
        };
        let cause = match &*cell.kind {
            "$div" | "$mod" | "$pow" => Cause::Quotient,
            "$shiftx" => Cause::OutOfRange,
            // Those that `selects` writes.
            "$add" if self.sources.unknown_literal(cell.source()).is_none() => Cause::OutOfRange,
            _ => Cause::NoValue,
        };
        let defined = defined(&mut self.netlist.aig, &cell.kind, &a, &b, &selectors, width);
        for ((&net, value), is_defined) in cell.result().iter().zip(bits).zip(defined) {
            let value = self.unless_undefined(is_defined, value, cause, cell);
            self.drive(net, value);
        }
        Ok(())
    }

    pub fn first_cycle(&mut self) -> Lit {
        *self.first_cycle.get_or_insert_with(|| {
            let latch = self.netlist.add_latch("$initstate".to_owned(), Some(true));
            self.netlist.latches.last_mut().expect("it was just added").next = Lit::FALSE;
            latch
        })
    }

    /// `spot` is that of the wire's declaration, if Yosys gives it.
    fn conflict(&self, name: &str, spot: Option<Spot>) -> Failure {
        let mut error = Diagnostic::error("E0611", format!("`{name}` has more than one driver"));
        let signal = spot.and_then(|spot| self.sources.signal_at(name, spot));
        let Some(mut signal) = signal.or_else(|| self.sources.signal(name, &self.netlist.name)) else {
            return self.sources.mark(error, spot).into();
        };
        signal.writes.dedup();
        let last = signal.writes.pop();
        if !signal.writes.is_empty() {
            let places: Vec<String> = signal.writes.iter().map(|&spot| self.sources.place(spot).to_string()).collect();
            error = error.note(format!("it is also assigned at {}", abridge(&places)));
        }
        self.sources.mark(error, last.or(Some(signal.declaration))).into()
    }

    fn add_cell(&mut self, name: &str, cell: &'a Cell) -> Result<(), Failure> {
        match &*cell.kind {
            _ if let Some(wire) = cell.attribute(CONFLICT) => {
                return Err(self.conflict(wire.trim(), self.sources.spot(cell.source())));
            }
            _ if cell.is_check() => {}
            _ if cell.is_register() => self.add_register(cell),
            MEMORY => self.add_memory(cell)?,
            "$anyseq" | "$anyconst" => self.add_free_cell(cell, cell.attribute(FROM_LITERAL).is_some()),
            "$initstate" => {
                let first_cycle = self.first_cycle();
                cell.result().iter().for_each(|&net| self.drive(net, first_cycle));
            }
            _ => self.add_operator(name, cell)?,
        }
        Ok(())
    }

    /// Each cell comes after those that it reads, where there is such an order, so that constants fold at once.
    fn add_cells(&mut self, module: &'a Module) -> Result<(), Failure> {
        let cells: Vec<(&String, &Cell)> = module.cells.iter().collect();
        for (index, (_, cell)) in cells.iter().enumerate() {
            for &net in cell.result() {
                let is_taken = self.drivers.insert(net, index).is_some() || self.nets.contains_key(&net);
                if cell.attribute(CONFLICT).is_none() && (is_taken || matches!(net, Bit::Constant(_))) {
                    let name = self.names.get(&net).map_or("a constant", |&(_, name, _)| name);
                    return Err(self.conflict(name, self.declaration(net).or(self.sources.spot(cell.source()))));
                }
            }
        }
        let mut opened = vec![false; cells.len()];
        let mut waiting: Vec<(usize, bool)> = (0..cells.len()).rev().map(|index| (index, false)).collect();
        while let Some((index, is_ready)) = waiting.pop() {
            self.check_size()?;
            if is_ready {
                self.add_cell(cells[index].0, cells[index].1)?;
            } else if !std::mem::replace(&mut opened[index], true) {
                waiting.push((index, true));
                waiting.extend(cells[index].1.reads().filter_map(|net| Some((*self.drivers.get(net)?, false))));
            }
        }
        self.close_registers();
        Ok(())
    }

    fn level_sensitive_latches(&self) -> Option<Diagnostic> {
        let cells = self.registers.iter().filter(|(cell, _)| cell.is_level_sensitive());
        let mut names: Vec<String> = cells.flat_map(|(cell, _)| cell.result()).map(|&net| self.name(net)).collect();
        names.sort_by(|a, b| split_numbers(a).cmp(&split_numbers(b)));
        let warning =
            Diagnostic::warning("W0611", format!("the design has level-sensitive latches: {}", abridge(&names)));
        (!names.is_empty()).then(|| warning.note("each sees one value of its inputs in a cycle"))
    }

    fn settle(&self) -> Result<Netlist, Diagnostic> {
        self.netlist.settled().map_err(|around| {
            let around: FxHashSet<usize> = around.0.into_iter().collect();
            let nets = self.nets.iter().filter(|(_, lit)| around.contains(&lit.gate()));
            let named = nets.filter_map(|(&net, _)| Some((self.own_name(net)?, net))).min_by(|a, b| a.0.cmp(&b.0));
            let through = named.as_ref().map(|(name, _)| format!(" through `{name}`")).unwrap_or_default();
            let error = Diagnostic::error("E0613", format!("the circuit has a combinational loop{through}"));
            self.sources.mark(error, named.and_then(|(_, net)| self.declaration(net)))
        })
    }
}

/// The top module as gates, and warnings about it.
pub fn read_cells(
    json: &[u8],
    top: &Top,
    sources: &Units,
    marks: &Marks,
    limits: &Limits,
) -> Result<(Design, Vec<Diagnostic>), Failure> {
    let unsupported = |message: String| Diagnostic::error("E0610", message);
    let (design, bounds): (Dump, _) = (serde_json::from_slice(json).map_err(unreadable)?, &top.bounds);
    let module = design
        .modules
        .get(top.key.as_ref().unwrap_or(&top.name))
        .ok_or_else(|| unsupported(format!("Yosys wrote no module `{}`", top.name)))?;
    let mut builder = Builder::new(&top.name, module, sources, marks, limits);
    let mut outputs = Vec::new();
    let positions: FxHashMap<&String, usize> = top.ports.iter().zip(0..).collect();
    let mut ports = Vec::from_iter(&module.ports);
    ports.sort_by_key(|(name, _)| positions.get(name));
    for (name, port) in ports {
        let port = Wire::deserialize(port).map_err(unreadable)?;
        let (left, right) = bounds.get(name).copied().unwrap_or(port.bounds());
        builder.interface.ascending.extend((left < right).then(|| pin_name(name)));
        let first = if port.direction == "output" { outputs.len() } else { builder.netlist.inputs.len() };
        let members = top.members.get(name).filter(|members| members.len() == port.bits.len()).into_iter().flatten();
        let member = |(suffix, pin)| (port.direction == "output", pin, format!("{}{suffix}", pin_name(name)));
        builder.interface.members.extend(members.zip(first..).map(member));
        builder.interface.ports.push(Declared {
            name: name.clone(),
            is_output: port.direction == "output",
            pins: (first..first + port.bits.len()).collect(),
            elements: top.unpacked.contains(name).then_some((left, right)),
        });
        for (place, &bit) in port.bits.iter().enumerate() {
            match &*port.direction {
                "output" => outputs.push((port.bit_name(name, place, (left, right)), bit)),
                "input" if matches!(bit, Bit::Net(_)) && !builder.nets.contains_key(&bit) => {
                    builder.nets.insert(bit, builder.netlist.add_input(port.bit_name(name, place, (left, right))));
                }
                _ => {
                    return Err(unsupported(format!(
                        "the port `{name}` is driven from both sides, which is not supported"
                    ))
                    .into());
                }
            }
        }
    }
    builder.add_cells(module)?;
    builder.add_checks(module);
    builder.add_shadows();
    builder.netlist.outputs = outputs.into_iter().map(|(name, bit)| Pin { name, lit: builder.read(bit) }).collect();
    builder.interface.clocks = Some(builder.find_clocks()?);
    builder.list_registers(module);
    let (netlist, undriven) = builder.with_named_unknowns(builder.settle()?);
    let warnings = builder.level_sensitive_latches().into_iter().chain(undriven).collect();
    Ok((Design { interface: builder.interface, unread: builder.unread, ..netlist.into() }, warnings))
}
