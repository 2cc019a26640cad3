//! Reads the flat, word-level design that Yosys writes as JSON.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;

use super::arrays::{Bounds, port_bounds};
use super::netlist::{Gate, Lit, Netlist, Pin, pin_name};
use super::operators::{Operand, apply};
use super::ports::{abridge, split_numbers};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};

/// The cells that hold state.
pub const REGISTERS: &str = "$dff $adff $aldff $dffsr $dlatch $ff";

const MAX_GATES: usize = 1 << 27;
/// Of a product or a quotient, whose gates grow with its square.
const MAX_ARITHMETIC_WIDTH: usize = 1 << 10;

#[derive(Deserialize, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(untagged)]
enum Bit {
    Net(u32),
    Constant(char),
}

#[derive(Deserialize)]
struct Wire {
    bits: Vec<Bit>,
    #[serde(default)]
    direction: String,
    #[serde(default)]
    offset: i64,
    #[serde(default)]
    upto: u8,
    #[serde(default)]
    attributes: BTreeMap<String, Value>,
}

impl Wire {
    fn bounds(&self) -> (i64, i64) {
        let (low, high) = (self.offset, self.offset + self.bits.len() as i64 - 1);
        if self.upto == 1 { (low, high) } else { (high, low) }
    }

    /// As the source would write it, given the bounds of the outermost dimension. Inner ones count from 0 as one.
    fn bit_name(&self, name: &str, place: usize, (left, right): (i64, i64)) -> String {
        let field = (self.bits.len() / (left.abs_diff(right) as usize + 1)).max(1);
        let index = right + (left - right).signum() * (place / field) as i64;
        match (self.bits.len(), field) {
            (1, _) => pin_name(name),
            (_, 1) => format!("{}[{index}]", pin_name(name)),
            _ => format!("{}[{index}][{}]", pin_name(name), place % field),
        }
    }
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    parameters: BTreeMap<String, Value>,
    connections: BTreeMap<String, Vec<Bit>>,
}

/// A bit of a constant, which Yosys writes highest bit first.
fn digit(constant: Option<&Value>, place: usize) -> Option<bool> {
    constant?.as_str()?.bytes().nth_back(place).filter(|digit| b"01".contains(digit)).map(|digit| digit == b'1')
}

impl Cell {
    fn port(&self, name: &str) -> &[Bit] {
        self.connections.get(name).map_or(&[], Vec::as_slice)
    }

    fn flag(&self, name: &str) -> bool {
        digit(self.parameters.get(name), 0) == Some(true)
    }

    fn is_register(&self) -> bool {
        REGISTERS.split(' ').any(|kind| kind == self.kind)
    }

    fn result(&self) -> &[Bit] {
        self.port(if self.is_register() { "Q" } else { "Y" })
    }

    /// What the result depends on within a step.
    fn reads(&self) -> impl Iterator<Item = &Bit> {
        ["A", "B", "S", "ARST", "ALOAD", "AD", "SET", "CLR", "EN"].iter().flat_map(|name| self.port(name))
    }
}

#[derive(Deserialize)]
struct Module {
    /// In the order of their declaration.
    ports: serde_json::Map<String, Value>,
    cells: BTreeMap<String, Cell>,
    netnames: BTreeMap<String, Wire>,
}

#[derive(Deserialize)]
struct Design {
    modules: BTreeMap<String, Module>,
}

fn unsupported(message: String) -> Stop {
    Diagnostic::error("E0610", message).into()
}

struct Builder<'a> {
    netlist: Netlist,
    /// A net that is read before it is driven is a [`Gate::Forward`]. If nothing drives it, it stays 0.
    nets: FxHashMap<Bit, Lit>,
    /// The best name of each net: wire, its name, and the place in it.
    names: FxHashMap<Bit, (&'a Wire, &'a str, usize)>,
    initial: FxHashMap<Bit, bool>,
    /// Each register with its first latch.
    registers: Vec<(&'a Cell, usize)>,
}

impl<'a> Builder<'a> {
    fn new(name: &str, module: &'a Module) -> Builder<'a> {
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
        Builder { netlist, nets: FxHashMap::default(), names, initial, registers: Vec::new() }
    }

    fn name(&self, bit: Bit) -> String {
        self.names
            .get(&bit)
            .map_or("a constant".to_owned(), |(wire, name, place)| wire.bit_name(name, *place, wire.bounds()))
    }

    fn read(&mut self, bit: Bit) -> Lit {
        match bit {
            Bit::Constant(value) => (value == '1').into(),
            net => *self.nets.entry(net).or_insert_with(|| self.netlist.aig.push(Gate::Forward(Lit::FALSE))),
        }
    }

    fn read_all(&mut self, bits: &[Bit]) -> Vec<Lit> {
        bits.iter().map(|&bit| self.read(bit)).collect()
    }

    fn drive(&mut self, net: Bit, value: Lit) {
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
        for (place, &net) in cell.result().iter().enumerate() {
            let held = self.netlist.add_latch(self.name(net), self.initial.get(&net).copied());
            let shown = self.overridden(cell, place, held);
            self.drive(net, shown);
        }
    }

    fn close_registers(&mut self) {
        for (cell, first) in self.registers.clone() {
            for (place, &bit) in cell.port(if cell.kind == "$dlatch" { "Q" } else { "D" }).iter().enumerate() {
                let offered = self.read(bit);
                self.netlist.latches[first + place].next = self.overridden(cell, place, offered);
            }
        }
    }

    fn add_operator(&mut self, cell: &Cell) -> Result<(), Stop> {
        let [a, b] = ["A", "B"]
            .map(|port| Operand { bits: self.read_all(cell.port(port)), signed: cell.flag(&format!("{port}_SIGNED")) });
        let (selectors, width) = (self.read_all(cell.port("S")), cell.result().len());
        let widest = width.max(a.bits.len()).max(b.bits.len());
        if ["$mul", "$div", "$mod"].contains(&&*cell.kind) && widest > MAX_ARITHMETIC_WIDTH {
            return Err(unsupported(format!(
                "the design multiplies or divides numbers of more than {MAX_ARITHMETIC_WIDTH} bits"
            )));
        }
        let bits = apply(&mut self.netlist.aig, &cell.kind, &a, &b, &selectors, width)
            .ok_or_else(|| unsupported(format!("the design uses `{}`, whose behaviour is not given", cell.kind)))?;
        cell.result().iter().zip(bits).for_each(|(&net, value)| self.drive(net, value));
        Ok(())
    }

    /// Each cell comes after those that it reads, where there is such an order, so that constants fold at once.
    fn add_cells(&mut self, module: &'a Module, limits: &Limits) -> Result<(), Stop> {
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
            limits.check()?;
            if self.netlist.aig.gates.len() > MAX_GATES {
                return Err(Limit::Other(format!("the circuit has more than {MAX_GATES} gates")).into());
            }
            if is_ready && cells[index].is_register() {
                self.add_register(cells[index]);
            } else if is_ready {
                self.add_operator(cells[index])?;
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
        for (cell, first) in self.registers.clone() {
            let Some(&net) = cell.port("CLK").first() else { continue };
            let (clock, register) = (self.read(net), &self.netlist.latches[first].name);
            let Gate::Input(input) = self.netlist.aig.gates[clock.gate()] else {
                return Err(Diagnostic::error(
                    "E0612",
                    format!("the clock of `{register}` is not an input of the circuit"),
                )
                .note("a step is one cycle of one clock, so gated and divided clocks have no meaning here")
                .help("use a clock enable instead"));
            };
            let rising = cell.flag("CLK_POLARITY") != clock.is_inverted();
            let (edge, other) = edges.entry(input).or_insert((rising, register.clone()));
            if *edge != rising {
                let clock = &self.netlist.inputs[input].name;
                return Err(Diagnostic::error("E0612", format!("the circuit uses both edges of the clock `{clock}`"))
                    .note(format!(
                        "`{other}` changes on one and `{register}` on the other, and a step is one whole cycle"
                    )));
            }
        }
        Ok(edges.into_keys().collect())
    }

    fn warnings(&self, module: &Module) -> Vec<Diagnostic> {
        let transparent = self.registers.iter().filter(|(cell, _)| cell.kind == "$dlatch");
        let transparent: Vec<String> =
            transparent.map(|&(_, first)| self.netlist.latches[first].name.clone()).collect();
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

/// The module `top` as gates, and warnings about it. `tree` is from slang, if that read it.
pub fn read_cells(
    json: &[u8],
    tree: Option<&[u8]>,
    top: &str,
    limits: &Limits,
) -> Result<(Netlist, Vec<Diagnostic>), Stop> {
    let unreadable = |error: serde_json::Error| unsupported(format!("cannot read what Yosys wrote: {error}"));
    let design: Design = serde_json::from_slice(json).map_err(unreadable)?;
    let module = design.modules.get(top).ok_or_else(|| unsupported(format!("Yosys wrote no module `{top}`")))?;
    let bounds: Bounds = tree.map(port_bounds).transpose().map_err(unreadable)?.unwrap_or_default();
    let mut builder = Builder::new(top, module);
    let mut outputs = Vec::new();
    for (name, port) in &module.ports {
        let port = Wire::deserialize(port).map_err(unreadable)?;
        let (left, right) = bounds.get(name).copied().unwrap_or(port.bounds());
        builder.netlist.ascending.extend((left < right).then(|| pin_name(name)));
        for (place, &bit) in port.bits.iter().enumerate() {
            match &*port.direction {
                "output" => outputs.push((port.bit_name(name, place, (left, right)), bit)),
                "input" if matches!(bit, Bit::Net(_)) && !builder.nets.contains_key(&bit) => {
                    builder.nets.insert(bit, builder.netlist.add_input(port.bit_name(name, place, (left, right))));
                }
                _ => {
                    return Err(unsupported(format!(
                        "the port `{name}` is driven from both sides, which is not supported"
                    )));
                }
            }
        }
    }
    builder.add_cells(module, limits)?;
    builder.netlist.outputs = outputs.into_iter().map(|(name, bit)| Pin { name, lit: builder.read(bit) }).collect();
    builder.netlist.clocks = Some(builder.find_clocks()?);
    Ok((builder.settle()?, builder.warnings(module)))
}
