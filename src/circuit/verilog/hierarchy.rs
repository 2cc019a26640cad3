//! The instances of an elaborated design, and which of their inputs are constant.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::drivers::{Bit, bits};
use super::rtlil::{Line, modules};

/// The search for the driver of one bit gives up after so many wires and cells. The input is then free.
const MOST_FOLLOWED: usize = 512;

/// One of a module's ports.
pub struct Terminal<'a> {
    /// What the other lines call it.
    id: &'a str,
    pub name: &'a str,
    pub is_output: bool,
    pub width: usize,
}

struct Cell<'a> {
    kind: &'a str,
    name: &'a str,
    /// The line that opens it.
    line: usize,
}

#[derive(Clone, Copy)]
enum Driver<'a> {
    Wire(Bit<'a>),
    /// A cell, one of its ports, and a place in that.
    Cell(usize, &'a str, usize),
    Several,
}

#[derive(Default)]
struct Nets<'a> {
    drivers: FxHashMap<Bit<'a>, Driver<'a>>,
    /// For each cell and each of its ports, lowest bit first.
    connections: FxHashMap<(usize, &'a str), Vec<Bit<'a>>>,
}

pub struct Module<'a> {
    lines: Vec<Line<'a>>,
    pub terminals: Vec<Terminal<'a>>,
    cells: Vec<Cell<'a>>,
    nets: OnceCell<Nets<'a>>,
}

/// Of a module that Yosys has named.
pub fn source_name(name: &str) -> &str {
    match name.strip_prefix("$paramod") {
        Some(derived) => derived.split('\\').nth(1).unwrap_or(derived),
        None => name.trim_start_matches('\\').split('$').next().unwrap_or_default(),
    }
}

impl<'a> Module<'a> {
    fn new(mut lines: Vec<Line<'a>>) -> Module<'a> {
        // The attributes of the next module go, since one would say that it is the top.
        while lines.last().is_some_and(|line| line.word(0) != "end") {
            lines.pop();
        }
        let plain = |line: &Line<'a>| line.name.trim_start_matches('\\');
        let wires = lines.iter().filter(|line| line.word(0) == "wire");
        let ports = wires.filter(|line| line.words.iter().any(|word| ["input", "output"].contains(word)));
        let terminal = |line: &Line<'a>| Terminal {
            id: line.declared(),
            name: plain(line),
            is_output: line.words.contains(&"output"),
            width: line.width(),
        };
        let cells = lines.iter().enumerate().filter(|(_, line)| line.word(0) == "cell");
        let cells = cells.map(|(number, line)| Cell { kind: line.word(1), name: plain(line), line: number }).collect();
        Module { terminals: ports.map(terminal).collect(), cells, lines, nets: OnceCell::new() }
    }

    /// As Yosys's JSON has it.
    pub fn key(&self) -> &'a str {
        self.lines[0].name.trim_start_matches('\\')
    }

    /// As the source has it.
    pub fn name(&self) -> &'a str {
        source_name(self.key())
    }

    /// Those that Yosys's own reader records, if they are numbers.
    pub fn parameters(&self) -> Vec<(String, String)> {
        let own =
            self.lines.iter().take_while(|line| line.word(0) != "cell").filter(|line| line.word(0) == "parameter");
        let parameter = |line: &Line| {
            let (name, value) = line.text.split_once('\\')?.1.split_once(' ')?;
            value
                .starts_with(|first: char| first.is_ascii_digit())
                .then(|| (name.to_owned(), value.replace('\'', "'b")))
        };
        own.filter_map(parameter).collect()
    }
}

/// A module, and the cells that lead to it from the top, each with the module that has it.
#[derive(Clone)]
pub struct Instance {
    pub module: usize,
    pub path: String,
    way: Vec<(usize, usize)>,
}

pub struct Hierarchy<'a> {
    preamble: Vec<Line<'a>>,
    pub modules: Vec<Module<'a>>,
    positions: FxHashMap<&'a str, usize>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(rtlil: &'a str) -> Hierarchy<'a> {
        let mut parts = modules(rtlil).into_iter();
        let mut preamble = parts.next().unwrap_or_default();
        preamble.retain(|line| line.word(0) != "attribute");
        let modules: Vec<Module> = parts.map(Module::new).filter(|module| !module.lines.is_empty()).collect();
        let positions = modules.iter().map(|module| module.lines[0].declared()).zip(0..).collect();
        Hierarchy { preamble, modules, positions }
    }

    pub fn top(&self, name: &str) -> Option<Instance> {
        let module = self.modules.iter().position(|module| module.key() == name)?;
        Some(Instance { module, path: String::new(), way: Vec::new() })
    }

    pub fn children(&self, parent: &Instance) -> Vec<Instance> {
        let child = |(position, cell): (usize, &Cell)| {
            let path =
                if parent.path.is_empty() { cell.name.to_owned() } else { format!("{}.{}", parent.path, cell.name) };
            let way = [&parent.way[..], &[(parent.module, position)]].concat();
            Some(Instance { module: *self.positions.get(cell.kind)?, path, way })
        };
        self.modules[parent.module].cells.iter().enumerate().filter_map(child).collect()
    }

    /// The module, and then those that it uses, each once.
    fn below(&self, module: usize) -> Vec<usize> {
        let (mut found, mut seen, mut done) = (vec![module], FxHashSet::from_iter([module]), 0);
        while let Some(&module) = found.get(done) {
            let used = self.modules[module].cells.iter().filter_map(|cell| self.positions.get(cell.kind).copied());
            found.extend(used.filter(|&used| seen.insert(used)));
            done += 1;
        }
        found
    }

    /// The names of those in a module that the design lacks, or that stand in for one.
    pub fn unknown_modules(&self, module: usize, stands_in: fn(&Module) -> bool) -> Vec<String> {
        let modules = Vec::from_iter(self.below(module).into_iter().map(|it| &self.modules[it]));
        let kinds = modules.iter().flat_map(|module| &module.cells).map(|cell| cell.kind);
        let lacking =
            kinds.filter(|kind| !self.positions.contains_key(kind)).filter_map(|kind| kind.strip_prefix('\\'));
        let names = lacking.chain(modules.iter().filter(|module| stands_in(module)).map(|module| module.name()));
        BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
    }

    /// A design that has only this module and what it uses.
    pub fn text(&self, module: usize) -> String {
        let lines = self.preamble.iter().chain(self.below(module).into_iter().flat_map(|it| &self.modules[it].lines));
        lines.flat_map(|line| [line.text, "\n"]).collect()
    }

    /// The same, with numbers for the names that Yosys has made up. Two modules with one outline are one circuit.
    pub fn outline(&self, module: usize) -> String {
        let (below, mut outline) = (self.below(module), self.modules[module].name().to_owned());
        let modules: FxHashMap<&str, usize> =
            below.iter().map(|&it| self.modules[it].lines[0].declared()).zip(0..).collect();
        for lines in below.into_iter().map(|module| &self.modules[module].lines) {
            let declarations = lines.iter().filter(|line| ["wire", "cell", "process"].contains(&line.word(0)));
            let made_up = declarations.filter(|line| line.name.starts_with('$')).map(Line::declared);
            let numbers: FxHashMap<&str, usize> = made_up.zip(modules.len()..).collect();
            for line in lines {
                if line.words.len() == 1 {
                    outline += line.text;
                }
                for word in line.words.iter().filter(|_| line.words.len() > 1) {
                    outline +=
                        &modules.get(word).or(numbers.get(word)).map_or(format!("{word} "), |it| format!("#{it} "));
                }
                outline.push('\n');
            }
        }
        outline
    }

    fn nets(&self, module: usize) -> &Nets<'a> {
        let Module { lines, cells, nets, .. } = &self.modules[module];
        nets.get_or_init(|| {
            let wires: FxHashMap<&str, &Line> =
                lines.iter().filter(|it| it.word(0) == "wire").map(|it| (it.declared(), it)).collect();
            let signal = |words: &[&'a str]| Vec::from_iter(bits(words, &wires).into_iter().rev());
            let (mut nets, mut cell) = (Nets::default(), None);
            for (number, line) in lines.iter().enumerate() {
                let driven: Vec<(Bit, Driver)> = match (line.word(0), cell) {
                    ("cell" | "end", _) => {
                        cell = cells.binary_search_by_key(&number, |cell| cell.line).ok();
                        continue;
                    }
                    ("connect", None) => {
                        let (left, right) = line.words[1..].split_at(line.after_signal(1) - 1);
                        signal(left).into_iter().zip(signal(right).into_iter().map(Driver::Wire)).collect()
                    }
                    ("connect", Some(cell)) => {
                        let (port, connected) = (line.word(1), signal(&line.words[2..]));
                        let is_output = match self.positions.get(cells[cell].kind) {
                            Some(&inner) => {
                                self.modules[inner].terminals.iter().any(|it| it.id == port && it.is_output)
                            }
                            None => ["\\Y", "\\Q"].contains(&port),
                        };
                        let drivers = (0..).map(|place| Driver::Cell(cell, port, place)).take_while(|_| is_output);
                        nets.connections.insert((cell, port), connected.clone());
                        connected.into_iter().zip(drivers).collect()
                    }
                    _ => continue,
                };
                for (bit, driver) in driven {
                    nets.drivers.entry(bit).and_modify(|known| *known = Driver::Several).or_insert(driver);
                }
            }
            nets
        })
    }

    /// Of a bit of the `module` at the end of the `way`, if plain gates on constants give it.
    fn level(&self, way: &[(usize, usize)], module: usize, (word, place): Bit, left: &mut usize) -> Option<bool> {
        *left = left.checked_sub(1)?;
        if word.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            return match word.split_once('\'') {
                Some((_, digits)) => {
                    digits.bytes().nth_back(place).filter(|it| b"01".contains(it)).map(|it| it == b'1')
                }
                None => Some(word.parse::<i64>().ok()? >> place & 1 == 1),
            };
        }
        let nets = self.nets(module);
        let (cell, port, place) = match nets.drivers.get(&(word, place)) {
            Some(Driver::Wire(bit)) => return self.level(way, module, *bit, left),
            Some(&Driver::Cell(cell, port, place)) => (cell, port, place),
            Some(Driver::Several) => return None,
            None => {
                let port = self.modules[module].terminals.iter().find(|port| port.id == word && !port.is_output)?;
                let (&(parent, cell), way) = way.split_last()?;
                return self.level(
                    way,
                    parent,
                    *self.nets(parent).connections.get(&(cell, port.id))?.get(place)?,
                    left,
                );
            }
        };
        let kind = self.modules[module].cells[cell].kind;
        if let Some(&inner) = self.positions.get(kind) {
            return self.level(&[way, &[(module, cell)]].concat(), inner, (port, place), left);
        }
        let is_logic = kind.starts_with("$logic_");
        let mut operand = |port: &str, place: usize| {
            let bits = nets.connections.get(&(cell, port)).filter(|bits| !is_logic || bits.len() == 1)?;
            self.level(way, module, *bits.get(place)?, left)
        };
        match kind.trim_start_matches("$logic_").trim_start_matches('$') {
            "buf" | "pos" => operand("\\A", place),
            "not" => operand("\\A", place).map(|level| !level),
            name @ ("and" | "or") => match [operand("\\A", place), operand("\\B", place)] {
                levels if levels.contains(&Some(name == "or")) => Some(name == "or"),
                [first, second] => first.and(second),
            },
            "mux" => operand("\\S", 0).and_then(|selects| operand(if selects { "\\B" } else { "\\A" }, place)),
            _ => None,
        }
    }

    /// Each constant bit of an input: the port's name, the place, and the level.
    pub fn constants(&self, instance: &Instance) -> Vec<(&'a str, usize, bool)> {
        let inputs = self.modules[instance.module].terminals.iter().filter(|port| !port.is_output);
        let places = inputs.flat_map(|port| (0..port.width).map(move |place| (port, place)));
        let level = |port: &Terminal, place| {
            self.level(&instance.way, instance.module, (port.id, place), &mut { MOST_FOLLOWED })
        };
        places.filter_map(|(port, place)| Some((port.name, place, level(port, place)?))).collect()
    }
}
