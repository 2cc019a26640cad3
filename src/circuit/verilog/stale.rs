//! Finds a block without a clock whose results depend on what a variable held before the block changed it.
//!
//! Synthesis feeds the new value back, and a simulator does not. Flattening loses the bounds of a block, so one run of
//! it becomes gates here, straight from its process. Inside a block all wires are private, and variables are public.

use rustc_hash::{FxHashMap, FxHashSet};

use super::drivers::{Bit, bits};
use super::operators::{OPERATORS, Operand, apply};
use super::reads::{Block, TESTED};
use super::rtlil::{Line, modules};
use super::sources::Units;
use crate::gates::{Aig, Gate, Lit, Netlist, Pin, can_be_true};
use crate::limits::{Failure, Limit, Limits};

/// A wider product or quotient is taken for any function of its operands.
const MAX_ARITHMETIC_WIDTH: usize = 64;

/// The lines of a cell or a process, or one line that connects two signals.
#[derive(Clone, Copy)]
struct Item<'a>(&'a [Line<'a>]);

impl<'a> Item<'a> {
    fn kind(self) -> &'a str {
        if self.0[0].word(0) == "cell" { self.0[0].word(1) } else { self.0[0].word(0) }
    }

    fn port(self, name: &str) -> &'a [&'a str] {
        let is_named = |line: &&Line| line.word(0) == "connect" && line.word(1).strip_prefix('\\') == Some(name);
        self.0.iter().find(is_named).map_or(&[], |line| &line.words[2..])
    }

    fn is_signed(self, port: &str) -> bool {
        self.0.iter().any(|line| line.text.contains(&format!("\\{port}_SIGNED ")) && line.text.ends_with('1'))
    }

    /// The words of what it drives, and those of what it reads.
    fn signals(self) -> (Vec<&'a str>, Vec<&'a str>) {
        let (mut driven, mut read) = (Vec::new(), Vec::new());
        for line in self.0 {
            let split = match (line.word(0), line.word(1)) {
                ("connect", port) if self.kind() != "connect" => {
                    let is_output = ["\\Y", "\\Q", "\\DATA"].contains(&port);
                    if is_output { &mut driven } else { &mut read }.extend(&line.words[2..]);
                    continue;
                }
                ("connect" | "assign" | "update", _) => line.after_signal(1),
                ("switch" | "case", _) => 1,
                _ => continue,
            };
            driven.extend(&line.words[1..split]);
            read.extend(&line.words[split..]);
        }
        (driven, read)
    }
}

fn items<'a>(lines: &'a [Line<'a>]) -> Vec<Item<'a>> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, line) in lines.iter().enumerate() {
        match (line.word(0), depth) {
            ("cell" | "process", 0) => (start, depth) = (at, 1),
            ("connect", 0) => items.push(Item(&lines[at..=at])),
            ("switch", _) => depth += 1,
            ("end", 1..) => {
                depth -= 1;
                items.extend((depth == 0).then(|| Item(&lines[start..at])));
            }
            _ => {}
        }
    }
    items
}

/// Yosys's own reader makes up the names of blocks that have none.
fn is_public(name: &str) -> bool {
    !name.starts_with('$')
        || ["$unnamed_block$", "$for_loop$", "$fordecl_block$"].iter().any(|block| name.starts_with(block))
}

struct Module<'a> {
    wires: FxHashMap<&'a str, &'a Line<'a>>,
    items: Vec<Item<'a>>,
    /// Of each private wire.
    drivers: FxHashMap<&'a str, Vec<usize>>,
    readers: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Module<'a> {
    fn new(lines: &'a [Line<'a>]) -> Module<'a> {
        let wires = lines.iter().filter(|it| it.word(0) == "wire").map(|it| (it.declared(), it)).collect();
        let (drivers, readers) = Default::default();
        let mut module = Module { wires, items: items(lines), drivers, readers };
        for (at, item) in module.items.iter().enumerate() {
            let is_private = |word: &&str| module.wires.get(word).is_some_and(|wire| !is_public(wire.name));
            let (driven, read) = item.signals();
            for (words, users) in [(driven, &mut module.drivers), (read, &mut module.readers)] {
                for word in FxHashSet::from_iter(words.into_iter().filter(is_private)) {
                    users.entry(word).or_default().push(at);
                }
            }
        }
        module
    }

    fn is_variable(&self, word: &str) -> bool {
        self.wires.get(word).is_some_and(|wire| is_public(wire.name))
    }

    /// The number of the marked block that this is the process of.
    fn block(&self, item: Item) -> Option<usize> {
        let mut tested = item.0.iter().filter(|line| line.word(0) == "switch").flat_map(|line| &line.words);
        tested.find_map(|word| self.wires.get(word)?.name.rsplit_once(TESTED)?.1.parse().ok())
    }

    /// The process with the cells that take its results, and all that those read short of a variable. There is none if
    /// they read no variable that they assign.
    fn cone(&self, process: usize) -> Option<Vec<Item<'a>>> {
        let (assigned, _) = self.items[process].signals();
        let takers = assigned.iter().filter_map(|word| self.readers.get(word)).flatten();
        let mut waiting: Vec<usize> = takers.copied().chain([process]).collect();
        let (mut seen, mut cone) = (FxHashSet::default(), Vec::new());
        let (mut all_driven, mut all_read) = (FxHashSet::default(), FxHashSet::default());
        while let Some(at) = waiting.pop() {
            if (at == process || self.items[at].kind() != "process") && seen.insert(at) {
                let (driven, read) = self.items[at].signals();
                waiting.extend(read.iter().filter_map(|word| self.drivers.get(word)).flatten());
                all_driven.extend(driven);
                all_read.extend(read);
                cone.push(self.items[at]);
            }
        }
        all_driven.intersection(&all_read).any(|word| self.is_variable(word)).then_some(cone)
    }
}

/// One run of a block. The inputs are what the variables hold when it begins.
struct Run<'a> {
    module: &'a Module<'a>,
    netlist: Netlist,
    /// A private bit is a [`Gate::Forward`] once it has a driver.
    values: FxHashMap<Bit<'a>, Lit>,
    /// Each bit of a variable, before the run and after it.
    changes: Vec<(&'a str, Lit, Lit)>,
    /// What assertions see.
    seen: Vec<Lit>,
}

/// That of a constant: `0`, `1`, `x`, `z`, or `-` for any.
fn digit((word, place): Bit) -> char {
    let Some((_, digits)) = word.split_once('\'') else {
        return if word.parse::<i64>().is_ok_and(|number| number >> place.min(63) & 1 == 1) { '1' } else { '0' };
    };
    let digits = digits.trim_start_matches('s').as_bytes();
    let fill = digits.first().filter(|&&digit| digit != b'1').unwrap_or(&b'0');
    char::from(*digits.len().checked_sub(place + 1).map_or(fill, |at| &digits[at]))
}

impl<'a> Run<'a> {
    /// Lowest first.
    fn bits(&self, words: &[&'a str]) -> Vec<Bit<'a>> {
        bits(words, &self.module.wires).into_iter().rev().collect()
    }

    fn value(&mut self, bit: Bit<'a>) -> Lit {
        let netlist = &mut self.netlist;
        match digit(bit) {
            _ if self.module.wires.contains_key(bit.0) => {
                *self.values.entry(bit).or_insert_with(|| match self.module.is_variable(bit.0) {
                    true => netlist.add_input(String::new()),
                    false => netlist.aig.push(Gate::Forward(Lit::FALSE)),
                })
            }
            digit @ ('0' | '1') => (digit == '1').into(),
            _ => netlist.add_input(String::new()),
        }
    }

    fn read(&mut self, words: &[&'a str]) -> Vec<Lit> {
        self.bits(words).into_iter().map(|bit| self.value(bit)).collect()
    }

    fn drive(&mut self, bits: impl IntoIterator<Item = (Bit<'a>, Lit)>) {
        for (bit, new) in bits.into_iter().filter(|(bit, _)| self.module.wires.contains_key(bit.0)) {
            let old = self.value(bit);
            if self.module.is_variable(bit.0) {
                self.changes.push((self.module.wires[bit.0].name, old, new));
            } else {
                self.netlist.aig.gates[old.gate()] = Gate::Forward(new);
            }
        }
    }

    /// Each bit on the left of a line with its value on the right.
    fn pairs(&mut self, line: &Line<'a>) -> Vec<(Bit<'a>, Lit)> {
        let (left, right) = line.words[1..].split_at(line.after_signal(1) - 1);
        self.bits(left).into_iter().zip(self.read(right)).collect()
    }

    fn matches(&mut self, selector: &[Lit], label: &[&'a str]) -> Lit {
        let mut all = Lit::TRUE;
        for (bit, &selected) in self.bits(label).into_iter().zip(selector) {
            if self.module.wires.contains_key(bit.0) || digit(bit) != '-' {
                let wanted = self.value(bit);
                let differs = self.netlist.aig.xor(wanted, selected);
                all = self.netlist.aig.and(all, !differs);
            }
        }
        all
    }

    fn add_process(&mut self, process: Item<'a>) {
        // Each open switch has its selector, when it is reached, and when no case has been taken yet.
        let (mut switches, mut taken, mut assigned) = (Vec::new(), Lit::TRUE, FxHashMap::default());
        for line in process.0 {
            match line.word(0) {
                "switch" => switches.push((self.read(&line.words[1..]), taken, taken)),
                "case" if let Some((selector, _, untaken)) = switches.last_mut() => {
                    let labels = line.words[1..].split(|&word| word == ",");
                    let matches: Vec<Lit> = labels.map(|label| self.matches(selector, label)).collect();
                    let is_matched = self.netlist.aig.any(matches);
                    [taken, *untaken] = [is_matched, !is_matched].map(|it| self.netlist.aig.and(*untaken, it));
                }
                "end" if let Some((_, reached, _)) = switches.pop() => taken = reached,
                "assign" => {
                    for (bit, value) in self.pairs(line) {
                        let so_far = assigned.entry(bit).or_insert(value);
                        *so_far = self.netlist.aig.mux(taken, value, *so_far);
                    }
                }
                "update" => {
                    let pairs = self.pairs(line);
                    self.seen.extend(pairs.iter().map(|&(_, value)| value));
                    self.drive(pairs);
                }
                _ => {}
            }
        }
        self.drive(assigned);
    }

    fn add_cell(&mut self, cell: Item<'a>) {
        let (kind, (driven, read)) = (cell.kind(), cell.signals());
        let (results, enable) = (self.bits(&driven), self.read(cell.port("EN")).first().copied());
        let [a, b] = ["A", "B"].map(|port| Operand {
            bits: self.read(cell.port(port)),
            signed: cell.is_signed(port),
            unknown: Vec::new(),
        });
        let is_costly = ["$mul", "$div", "$mod", "$pow"].contains(&kind)
            && a.bits.len().max(b.bits.len()).max(results.len()) > MAX_ARITHMETIC_WIDTH;
        let values = match enable {
            Some(enable) if kind == "$dlatch" => {
                let (offered, held) = (self.read(cell.port("D")), self.read(&driven));
                offered.into_iter().zip(held).map(|(new, old)| self.netlist.aig.mux(enable, new, old)).collect()
            }
            Some(enable) if results.is_empty() => {
                return self.seen.extend(a.bits.iter().map(|&holds| self.netlist.aig.and(enable, !holds)));
            }
            _ if !is_costly && OPERATORS.split(' ').any(|known| known == kind) => {
                let selectors = self.read(cell.port("S"));
                apply(&mut self.netlist.aig, kind, &a, &b, &selectors, results.len()).unwrap_or_default()
            }
            _ => {
                let parity = self.read(&read).into_iter().fold(Lit::FALSE, |all, bit| self.netlist.aig.xor(all, bit));
                let any_value = |_| {
                    let free = self.netlist.add_input(String::new());
                    self.netlist.aig.xor(free, parity)
                };
                results.iter().map(any_value).collect::<Vec<_>>()
            }
        };
        self.drive(results.into_iter().zip(values));
    }
}

/// Whether a result can rest on an old value among these pairs that is not the new one.
fn is_stale(aig: &Aig, changes: &[[Lit; 2]], results: &[Lit], limits: &Limits) -> Result<bool, Limit> {
    let (mut rests, mut extended) = (vec![Lit::FALSE; aig.gates.len()], aig.clone());
    changes.iter().for_each(|&[old, new]| rests[old.gate()] = extended.xor(old, new));
    for (at, gate) in aig.gates.iter().enumerate() {
        if let Gate::And(a, b) = *gate {
            rests[at] = extended.is_open([a, b].map(|lit| (lit, rests[lit.gate()])));
        }
    }
    let any = extended.any(results.iter().map(|result| rests[result.gate()]));
    can_be_true(&extended, any, [Vec::new()], limits)
}

/// A variable that the block reads too early.
fn stale_variable<'a>(
    module: &'a Module<'a>,
    cone: Vec<Item<'a>>,
    block: &Block,
    limits: &Limits,
) -> Result<Option<&'a str>, Limit> {
    let (netlist, values, changes, seen) = Default::default();
    let mut run = Run { module, netlist, values, changes, seen };
    for item in cone {
        limits.check()?;
        match item.kind() {
            "process" => run.add_process(item),
            "connect" => {
                let pairs = run.pairs(&item.0[0]);
                run.drive(pairs);
            }
            _ => run.add_cell(item),
        }
    }
    let Run { mut netlist, mut changes, seen, .. } = run;
    changes.sort_by_key(|&(name, ..)| name);
    let outputs = changes.iter().flat_map(|&(_, old, new)| [old, new]).chain(seen);
    netlist.outputs = outputs.map(|lit| Pin { name: String::new(), lit }).collect();
    // A loop is reported once the design is flat.
    let Ok(settled) = netlist.settled() else { return Ok(None) };
    let outputs: Vec<Lit> = settled.outputs.iter().map(|pin| pin.lit).collect();
    let (pairs, seen) = outputs.split_at(2 * changes.len());
    let results: Vec<Lit> = pairs.iter().skip(1).step_by(2).chain(seen).copied().collect();
    let mut suspects: Vec<(&str, [Lit; 2])> =
        changes.iter().zip(pairs.chunks(2)).map(|(&(name, ..), pair)| (name, [pair[0], pair[1]])).collect();
    suspects.retain(|(name, _)| !block.is_woken_by(name));
    let are_stale = |some: &[(&str, [Lit; 2])]| {
        is_stale(&settled.aig, &Vec::from_iter(some.iter().map(|&(_, pair)| pair)), &results, limits)
    };
    if !are_stale(&suspects)? {
        return Ok(None);
    }
    for variable in suspects.chunk_by(|a, b| a.0 == b.0) {
        if are_stale(variable)? {
            return Ok(Some(variable[0].0));
        }
    }
    Ok(suspects.first().map(|&(name, _)| name))
}

pub fn refuse_stale_reads(rtlil: &str, blocks: &[Block], sources: &Units, limits: &Limits) -> Result<(), Failure> {
    for lines in modules(if rtlil.contains(TESTED) { rtlil } else { "" }) {
        let module = Module::new(&lines);
        for (at, &item) in module.items.iter().enumerate() {
            if let Some(block) = module.block(item).and_then(|number| blocks.get(number))
                && let Some(cone) = module.cone(at)
                && let Some(variable) = stale_variable(&module, cone, block, limits)?
            {
                return Err(block.early_read(variable, sources).into());
            }
        }
    }
    Ok(())
}
