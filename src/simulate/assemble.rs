//! From a builder's wires to instructions on registers.
//!
//! Most values fit a byte, and the shorter a register is, the more runs one machine instruction serves. So there are two
//! banks of registers, and an operation uses the wide one only if one of its values needs it.

use super::tape::{Builder, Node, Op, Wire};

/// Operations are sorted within so many. More would give longer stretches, but keep more values in the cache at once.
const SORTED_TOGETHER: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Bytes,
    Wide,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub bank: Bank,
    pub register: u32,
}

/// Instructions that do the same, one after another. Their operands lie in the same bank as their results, but that of
/// [`Op::Convert`] in the other.
pub struct Stretch {
    pub op: Op,
    pub bank: Bank,
    /// The registers of each one's result and operands.
    pub instructions: Vec<[u32; 4]>,
}

/// What a step gives.
pub struct Results {
    /// For each cell.
    pub next: Vec<Wire>,
    /// The top and the bottom of each.
    pub probes: Vec<[Wire; 2]>,
    pub doubt: Wire,
}

/// No instruction writes a cell or a constant.
pub struct Tape {
    pub cells: Vec<Slot>,
    pub constants: Vec<(Slot, i32)>,
    /// How many each bank has.
    pub registers: [usize; 2],
    pub stretches: Vec<Stretch>,
    /// In each bank, the cells that may change, each with the register of its next value. That is never a cell.
    pub updates: [Vec<(u32, u32)>; 2],
    /// In the wide bank, the top of each, and its bottom unless that is 1.
    pub probes: Vec<(u32, Option<u32>)>,
    /// Among the bytes.
    pub doubt: u32,
    pub thresholds: Vec<u64>,
    /// Whether 16 bits are enough for the wide bank. 32 always are.
    pub fits_16_bits: bool,
}

impl Tape {
    pub fn operations(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.instructions.len()).sum()
    }
}

/// The nodes that are needed, each in a bank.
struct Placing<'b> {
    builder: &'b Builder,
    nodes: Vec<(Node, Bank)>,
    /// For each of the builder's wires and each bank, the node that has its value there.
    places: Vec<[Option<Wire>; 2]>,
}

impl Placing<'_> {
    fn fits(&self, wire: Wire, bits: u32) -> bool {
        let (low, high) = self.builder.range(wire);
        low >= -1 << (bits - 1) && high < 1 << (bits - 1)
    }

    fn bank_for(&self, wires: &[Wire]) -> Bank {
        if wires.iter().all(|&wire| self.fits(wire, 8)) { Bank::Bytes } else { Bank::Wide }
    }

    fn push(&mut self, node: Node, bank: Bank) -> Wire {
        self.nodes.push((node, bank));
        Wire(self.nodes.len() as u32 - 1)
    }

    fn place(&mut self, wire: Wire, node: Node, bank: Bank) -> Wire {
        let placed = self.push(node, bank);
        *self.places[wire.index()][bank as usize].insert(placed)
    }

    fn in_bank(&mut self, wire: Wire, bank: Bank) -> Wire {
        let places = self.places[wire.index()];
        places[bank as usize].unwrap_or_else(|| match places[1 - bank as usize] {
            _ if let constant @ Node::Constant(_) = self.builder.node(wire) => self.place(wire, constant, bank),
            other => self.place(wire, Node::Apply(Op::Convert, [other.expect("it came earlier"); 3]), bank),
        })
    }

    /// Gives the cells, in their order.
    fn place_all(&mut self, wires: &[Wire]) -> Vec<Wire> {
        let mut cells = Vec::new();
        for &wire in wires {
            match self.builder.node(wire) {
                Node::Constant(_) => {}
                Node::Cell => cells.push(self.place(wire, Node::Cell, self.bank_for(&[wire]))),
                Node::Apply(op, [a, b, c]) => {
                    let bank = self.bank_for(&[wire, a, b, c]);
                    let operands = [a, b, c].map(|operand| self.in_bank(operand, bank));
                    self.place(wire, Node::Apply(op, operands), bank);
                }
            }
        }
        cells
    }

    /// Cells are written one after another, so one that takes another's value takes a copy of it.
    fn next_of(&mut self, cell: Wire, next: Wire) -> Option<Wire> {
        let bank = self.nodes[cell.index()].1;
        let next = Some(self.in_bank(next, bank)).filter(|&next| next != cell)?;
        let is_cell = self.nodes[next.index()].0 == Node::Cell;
        Some(if is_cell { self.push(Node::Apply(Op::Or, [next; 3]), bank) } else { next })
    }
}

/// The cells, every roll, and what those and the results read.
fn needed(builder: &Builder, results: &Results) -> Vec<Wire> {
    let mut is_needed = vec![false; builder.size()];
    let read = results.next.iter().chain(results.probes.as_flattened()).chain([&results.doubt]);
    read.for_each(|wire| is_needed[wire.index()] = true);
    for wire in builder.wires().rev() {
        match builder.node(wire) {
            Node::Cell => is_needed[wire.index()] = true,
            Node::Apply(op, operands) if op.rolls() || is_needed[wire.index()] => {
                operands.iter().chain([&wire]).for_each(|it| is_needed[it.index()] = true);
            }
            Node::Apply(..) | Node::Constant(_) => {}
        }
    }
    builder.wires().filter(|wire| is_needed[wire.index()]).collect()
}

/// Brings like operations together, since choosing what to do costs as much as doing it. Each still follows its
/// operands, and the cells and the rolls keep their order.
fn sort_alike(builder: &Builder, wires: &mut [Wire]) {
    let mut depths = vec![0; builder.size()];
    for window in wires.chunks_mut(SORTED_TOGETHER) {
        let mut last_roll = 0;
        for &wire in &*window {
            let Some((op, operands)) = builder.operation(wire) else { continue };
            let deepest = operands.iter().fold(0, |deepest: u32, operand| deepest.max(depths[operand.index()]));
            depths[wire.index()] = 1 + if op.rolls() { deepest.max(last_roll) } else { deepest };
            last_roll = if op.rolls() { depths[wire.index()] } else { last_roll };
        }
        window.sort_by_key(|&wire| (depths[wire.index()], builder.operation(wire).map(|it| it.0)));
        window.iter().for_each(|wire| depths[wire.index()] = 0);
    }
}

/// A register for each node, and how many each bank has. One is used again once its value has had its last reader.
fn allocate(nodes: &[(Node, Bank)], results: impl Iterator<Item = Wire>) -> (Vec<u32>, [usize; 2]) {
    const KEPT: usize = usize::MAX;
    let mut last_reader = vec![KEPT; nodes.len()];
    for (position, &(node, _)) in nodes.iter().enumerate() {
        if let Node::Apply(_, operands) = node {
            let computed = operands.into_iter().filter(|it| matches!(nodes[it.index()].0, Node::Apply(..)));
            computed.for_each(|operand| last_reader[operand.index()] = position);
        }
    }
    results.for_each(|wire| last_reader[wire.index()] = KEPT);
    let (mut registers, mut counts, mut free) = (Vec::new(), [0; 2], [Vec::new(), Vec::new()]);
    for (position, &(node, bank)) in nodes.iter().enumerate() {
        let mut reused = None;
        if let Node::Apply(_, operands) = node {
            for operand in operands.map(Wire::index) {
                if last_reader[operand] == position {
                    free[nodes[operand].1 as usize].push(registers[operand]);
                    last_reader[operand] = KEPT;
                }
            }
            reused = free[bank as usize].pop();
        }
        registers.push(reused.unwrap_or_else(|| {
            counts[bank as usize] += 1;
            counts[bank as usize] as u32 - 1
        }));
    }
    (registers, counts)
}

pub fn assemble(builder: &Builder, results: &Results) -> Tape {
    let mut wires = needed(builder, results);
    sort_alike(builder, &mut wires);
    let mut placing = Placing { builder, nodes: Vec::new(), places: vec![[None; 2]; builder.size()] };
    let fits_16_bits = wires.iter().all(|&wire| placing.fits(wire, 16));
    let cells = placing.place_all(&wires);
    let changes =
        cells.iter().zip(&results.next).filter_map(|(&cell, &next)| Some((cell, placing.next_of(cell, next)?)));
    let changes: Vec<(Wire, Wire)> = changes.collect();
    let probes = results.probes.iter().map(|&[top, bottom]| {
        let is_whole = builder.as_constant(bottom) == Some(1);
        (placing.in_bank(top, Bank::Wide), (!is_whole).then(|| placing.in_bank(bottom, Bank::Wide)))
    });
    let probes: Vec<(Wire, Option<Wire>)> = probes.collect();
    let (doubt, nodes) = (placing.in_bank(results.doubt, Bank::Bytes), placing.nodes);
    let read = probes.iter().flat_map(|&(top, bottom)| bottom.into_iter().chain([top]));
    let (registers, counts) = allocate(&nodes, read.chain(changes.iter().map(|it| it.1)).chain([doubt]));
    let register = |wire: Wire| registers[wire.index()];
    let slot = |wire: Wire| Slot { bank: nodes[wire.index()].1, register: register(wire) };
    let (mut constants, mut stretches, mut updates) = (Vec::new(), Vec::<Stretch>::new(), [Vec::new(), Vec::new()]);
    for (&(node, bank), &to) in nodes.iter().zip(&registers) {
        match node {
            Node::Constant(value) => constants.push((Slot { bank, register: to }, value)),
            Node::Apply(op, [a, b, c]) => {
                let instruction = [to, register(a), register(b), register(c)];
                match stretches.last_mut().filter(|last| (last.op, last.bank) == (op, bank)) {
                    Some(last) => last.instructions.push(instruction),
                    None => stretches.push(Stretch { op, bank, instructions: vec![instruction] }),
                }
            }
            Node::Cell => {}
        }
    }
    changes
        .into_iter()
        .for_each(|(cell, next)| updates[slot(cell).bank as usize].push((register(cell), register(next))));
    Tape {
        cells: cells.into_iter().map(slot).collect(),
        constants,
        registers: counts,
        stretches,
        updates,
        probes: probes.into_iter().map(|(top, bottom)| (register(top), bottom.map(register))).collect(),
        doubt: register(doubt),
        thresholds: builder.thresholds(),
        fits_16_bits,
    }
}
