//! Turns Yosys's cells into gates.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::json::{Bit, Cell, Design, MEMORY, Module, REGISTER, Wire, digit, unreadable};
use super::marks::{Marks, without_monitors};
use super::monitor::MONITOR;
use super::operators::{Operand, apply};
use super::sources::Sources;
use super::tree::Top;
use crate::circuit::interface::{Declared, Interface, Register};
use crate::circuit::netlist::{Gate, Lit, Netlist, Pin, pin_name};
use crate::circuit::ports::{abridge, split_numbers};
use crate::diagnostic::Diagnostic;
use crate::limits::{Failure, Limit, Limits};

const MAX_GATES: usize = 1 << 27;
/// Of a product or a quotient, whose gates grow with its square.
const MAX_ARITHMETIC_WIDTH: usize = 1 << 10;
const MAX_POWER_WIDTH: usize = 64;
const BYTES_PER_GATE: usize = 32;

pub struct Builder<'a> {
    pub sources: &'a Sources<'a>,
    limits: &'a Limits,
    pub netlist: Netlist,
    /// A net that is read before it is driven is a [`Gate::Forward`]. If nothing drives it, it stays 0.
    nets: FxHashMap<Bit, Lit>,
    /// The best name of each net: wire, its name, and the place in it.
    names: FxHashMap<Bit, (&'a Wire, &'a str, usize)>,
    initial: FxHashMap<Bit, bool>,
    /// Each register with its first latch.
    registers: Vec<(&'a Cell, usize)>,
    /// Each clock, whether it acts when it rises, and the name of what it clocks.
    pub clocked: Vec<(Bit, bool, String)>,
    /// The latch that is true only at power-up, if the design asks.
    pub first_cycle: Option<Lit>,
    pub interface: Interface,
}

impl<'a> Builder<'a> {
    fn new(name: &str, module: &'a Module, sources: &'a Sources, limits: &'a Limits) -> Builder<'a> {
        let (mut names, mut initial) = (FxHashMap::default(), FxHashMap::default());
        // Tools and flattening add names of their own, and temporaries are often wider than the register.
        let mut wires: Vec<_> = module.netnames.iter().collect();
        let is_whole = |wire: &Wire| wire.bits.iter().all(|bit| matches!(bit, Bit::Net(_)));
        wires.sort_by_key(|(name, wire)| {
            (name.contains('$'), !is_whole(wire), name.matches('.').count(), wire.bits.len())
        });
        for (name, wire) in wires {
            for (place, &bit) in wire.bits.iter().enumerate() {
                names.entry(bit).or_insert((wire, name.as_str(), place));
                initial.extend(digit(wire.attributes.get("init"), place).map(|value| (bit, value)));
            }
        }
        let netlist = Netlist { name: name.to_owned(), ..Netlist::default() };
        let (nets, registers, clocked, interface) = Default::default();
        Builder { sources, limits, netlist, nets, names, initial, registers, clocked, first_cycle: None, interface }
    }

    fn name(&self, bit: Bit) -> String {
        self.names
            .get(&bit)
            .map_or("a constant".to_owned(), |(wire, name, place)| wire.bit_name(name, *place, wire.bounds()))
    }

    pub fn read(&mut self, bit: Bit) -> Lit {
        match bit {
            Bit::Constant(value) => (value == '1').into(),
            net => *self.nets.entry(net).or_insert_with(|| self.netlist.aig.push(Gate::Forward(Lit::FALSE))),
        }
    }

    pub fn read_all(&mut self, bits: &[Bit]) -> Vec<Lit> {
        bits.iter().map(|&bit| self.read(bit)).collect()
    }

    pub fn drive(&mut self, net: Bit, value: Lit) {
        match self.nets.get(&net) {
            Some(forward) => self.netlist.aig.gates[forward.gate()] = Gate::Forward(value),
            None => drop(self.nets.insert(net, value)),
        }
    }

    /// What a register's bit shows when it holds `value`: controls that do not wait for the clock come first.
    fn overridden(&mut self, cell: &Cell, place: usize, mut value: Lit) -> Lit {
        let reset_value = digit(cell.parameters.get("ARST_VALUE"), place) == Some(true);
        let bit = |port| cell.port(port).get(place).copied().unwrap_or(Bit::Constant('0'));
        let level = |value| Bit::Constant(if value { '1' } else { '0' });
        let controls = [
            ("EN", bit("D")),
            ("ALOAD", bit("AD")),
            ("ARST", level(reset_value)),
            ("SET", level(true)),
            ("CLR", level(false)),
        ];
        for (port, forced) in controls {
            if let Some(&control) = cell.port(port).get(place).or(cell.port(port).first()) {
                let active = self.read(control).inverted_if(!cell.flag(&format!("{port}_POLARITY")));
                let forced = self.read(forced);
                value = self.netlist.aig.mux(active, forced, value);
            }
        }
        value
    }

    fn add_register(&mut self, cell: &'a Cell) {
        self.registers.push((cell, self.netlist.latches.len()));
        if let (Some(&clock), Some(&first)) = (cell.port("CLK").first(), cell.result().first()) {
            self.clocked.push((clock, cell.flag("CLK_POLARITY"), self.name(first)));
        }
        for (place, &net) in cell.result().iter().enumerate() {
            // Such as those of `$past`.
            let number = self.netlist.latches.len();
            let unnamed = || {
                self.sources.spot(cell.source()).map(|spot| pin_name(&format!("{}#{number}", self.sources.place(spot))))
            };
            let name = Some(self.name(net)).filter(|name| !name.contains('$') && self.names.contains_key(&net));
            let name = name.or_else(unnamed).unwrap_or(format!("latch[{number}]"));
            let held = self.netlist.add_latch(without_monitors(&name), self.initial.get(&net).copied());
            let shown = self.overridden(cell, place, held);
            self.drive(net, shown);
        }
    }

    fn close_registers(&mut self) {
        for (cell, first) in self.registers.clone() {
            for (place, &bit) in cell.port(if cell.is_level_sensitive() { "Q" } else { "D" }).iter().enumerate() {
                let offered = self.read(bit);
                self.netlist.latches[first + place].next = self.overridden(cell, place, offered);
            }
        }
    }

    fn list_registers(&mut self, module: &Module) {
        let latches = self.registers.iter().flat_map(|&(cell, first)| cell.result().iter().zip(first..));
        let latches: FxHashMap<&Bit, usize> = latches.collect();
        for (name, wire) in module.netnames.iter().filter(|(_, wire)| wire.attributes.contains_key(REGISTER)) {
            let latches = wire.bits.iter().map(|bit| latches.get(bit).copied()).collect();
            let is_own = !name.contains('$') && !name.contains(MONITOR);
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

    fn add_operator(&mut self, cell: &Cell) -> Result<(), Failure> {
        let [a, b] = ["A", "B"].map(|port| Operand {
            bits: self.read_all(cell.port(port)),
            signed: cell.flag(&format!("{port}_SIGNED")),
            unknown: cell.port(port).iter().map(|bit| matches!(bit, Bit::Constant('x' | 'z'))).collect(),
        });
        let selectors = self.read_all(&[cell.port("S"), cell.port("E"), cell.port("EN")].concat());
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
        cell.result().iter().zip(bits).for_each(|(&net, value)| self.drive(net, value));
        Ok(())
    }

    fn add_cell(&mut self, cell: &'a Cell) -> Result<(), Failure> {
        match &*cell.kind {
            _ if cell.is_check() => {}
            _ if cell.is_register() => self.add_register(cell),
            MEMORY => self.add_memory(cell)?,
            "$initstate" => {
                let first_cycle = *self.first_cycle.get_or_insert_with(|| {
                    let latch = self.netlist.add_latch("$initstate".to_owned(), Some(true));
                    self.netlist.latches.last_mut().expect("it was just added").next = Lit::FALSE;
                    latch
                });
                cell.result().iter().for_each(|&net| self.drive(net, first_cycle));
            }
            _ => self.add_operator(cell)?,
        }
        Ok(())
    }

    /// Each cell comes after those that it reads, where there is such an order, so that constants fold at once.
    fn add_cells(&mut self, module: &'a Module) -> Result<(), Failure> {
        let cells: Vec<&Cell> = module.cells.values().collect();
        let mut drivers = FxHashMap::default();
        for (index, net) in
            cells.iter().enumerate().flat_map(|(index, cell)| cell.result().iter().map(move |&net| (index, net)))
        {
            if drivers.insert(net, index).is_some() || self.nets.contains_key(&net) || matches!(net, Bit::Constant(_)) {
                return Err(Diagnostic::error("E0611", format!("`{}` has more than one driver", self.name(net))).into());
            }
        }
        let mut opened = vec![false; cells.len()];
        let mut waiting: Vec<(usize, bool)> = (0..cells.len()).rev().map(|index| (index, false)).collect();
        while let Some((index, is_ready)) = waiting.pop() {
            self.check_size()?;
            if is_ready {
                self.add_cell(cells[index])?;
            } else if !std::mem::replace(&mut opened[index], true) {
                waiting.push((index, true));
                waiting.extend(cells[index].reads().filter_map(|net| Some((*drivers.get(net)?, false))));
            }
        }
        self.close_registers();
        Ok(())
    }

    fn find_clocks(&mut self) -> Result<Vec<usize>, Diagnostic> {
        let mut edges = BTreeMap::new();
        for (net, polarity, register) in std::mem::take(&mut self.clocked) {
            let clock = self.read(net);
            let Gate::Input(input) = self.netlist.aig.gates[clock.gate()] else {
                return Err(Diagnostic::error(
                    "E0612",
                    format!("the clock of `{register}` is not an input of the circuit"),
                )
                .note("a step is one cycle of one clock, so gated and divided clocks have no meaning here")
                .help("use a clock enable instead"));
            };
            let rising = polarity != clock.is_inverted();
            let (edge, other) = edges.entry(input).or_insert((rising, register.clone()));
            if *edge != rising {
                let clock = &self.netlist.inputs[input].name;
                return Err(Diagnostic::error("E0612", format!("the circuit uses both edges of the clock `{clock}`"))
                    .note(format!(
                        "`{other}` changes on one and `{register}` on the other, and a step is one whole cycle"
                    )));
            }
        }
        self.interface.falling_clocks = edges.iter().filter(|(_, edge)| !edge.0).map(|(&input, _)| input).collect();
        Ok(edges.into_keys().collect())
    }

    fn warnings(&self, module: &Module) -> Vec<Diagnostic> {
        let transparent = self.registers.iter().filter(|(cell, _)| cell.is_level_sensitive());
        let mut transparent: Vec<String> =
            transparent.flat_map(|(cell, _)| cell.result()).map(|&net| self.name(net)).collect();
        transparent.sort_by(|a, b| split_numbers(a).cmp(&split_numbers(b)));
        let driven: FxHashSet<&Bit> = module.cells.values().flat_map(Cell::result).collect();
        let is_open = |lit: &Lit| matches!(self.netlist.aig.gates[lit.gate()], Gate::Forward(_));
        let open = self.nets.iter().filter(|(net, lit)| is_open(lit) && !driven.contains(net));
        let mut undriven: Vec<String> =
            open.map(|(&net, _)| self.name(net)).filter(|name| !name.contains('$')).collect();
        undriven.sort_by(|a, b| split_numbers(a).cmp(&split_numbers(b)));
        let kinds = [
            (
                "W0611",
                "the design has level-sensitive latches",
                transparent,
                "each sees one value of its inputs in a cycle",
            ),
            ("W0612", "nothing drives these wires", undriven, "they are taken to be 0"),
        ];
        let found = kinds.into_iter().filter(|(_, _, names, _)| !names.is_empty());
        found
            .map(|(code, what, names, note)| {
                Diagnostic::warning(code, format!("{what}: {}", abridge(&names))).note(note)
            })
            .collect()
    }

    fn settle(&self) -> Result<Netlist, Diagnostic> {
        self.netlist.settled().map_err(|around| {
            let nets =
                self.nets.iter().filter(|(_, lit)| around.0.contains(&lit.gate())).map(|(&net, _)| self.name(net));
            let through = nets.filter(|name| !name.contains('$')).min().map(|name| format!(" through `{name}`"));
            Diagnostic::error("E0613", format!("the circuit has a combinational loop{}", through.unwrap_or_default()))
        })
    }
}

/// The top module as gates, and warnings about it.
pub fn read_cells(
    json: &[u8],
    top: &Top,
    sources: &Sources,
    marks: Marks,
    limits: &Limits,
) -> Result<(Netlist, Vec<Diagnostic>), Failure> {
    let unsupported = |message: String| Diagnostic::error("E0610", message);
    let (design, bounds): (Design, _) = (serde_json::from_slice(json).map_err(unreadable)?, &top.bounds);
    let module =
        design.modules.get(&top.name).ok_or_else(|| unsupported(format!("Yosys wrote no module `{}`", top.name)))?;
    let mut builder = Builder::new(&top.name, module, sources, limits);
    let mut outputs = Vec::new();
    for (name, port) in &module.ports {
        let port = Wire::deserialize(port).map_err(unreadable)?;
        let (left, right) = bounds.get(name).copied().unwrap_or(port.bounds());
        builder.netlist.ascending.extend((left < right).then(|| pin_name(name)));
        let first = if port.direction == "output" { outputs.len() } else { builder.netlist.inputs.len() };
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
    builder.add_checks(module, &marks);
    builder.netlist.outputs = outputs.into_iter().map(|(name, bit)| Pin { name, lit: builder.read(bit) }).collect();
    builder.netlist.clocks = Some(builder.find_clocks()?);
    builder.list_registers(module);
    builder.netlist.interface = std::mem::take(&mut builder.interface).into();
    Ok((builder.settle()?, builder.warnings(module)))
}
