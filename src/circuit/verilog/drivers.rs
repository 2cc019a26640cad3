//! Finds the wires with two drivers while the design still shows both. Yosys would join them, and let a constant win.
//!
//! Such bits get a marked cell as their only driver. It goes with the rest if nothing reads it, as with a variable that
//! counts the loops of two blocks. A wire that is left to a formal tool gets its cell in the same way.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rtlil::{Line, Rewritten, modules};

/// The attribute of such a cell, whose value is the wire's name.
pub const CONFLICT: &str = "ptxc_conflict";
/// The attributes that leave a wire to a formal tool. Each has a cell of its name.
pub const FREE: [&str; 4] = ["anyconst", "anyseq", "allconst", "allseq"];

/// A wire, or a constant, and a place in it.
pub type Bit<'a> = (&'a str, usize);

/// Some words of a line that name what is driven there.
struct Driver {
    line: usize,
    words: Range<usize>,
    /// The lines of one process drive as one.
    owner: usize,
}

fn drivers(lines: &[Line], outputs: &FxHashSet<(&str, &str)>) -> Vec<Driver> {
    let (mut drivers, mut cell, mut process, mut is_initial) = (Vec::new(), None::<&str>, 0, false);
    for (number, line) in lines.iter().enumerate() {
        let mut add =
            |start, owner| drivers.push(Driver { line: number, words: start..line.after_signal(start), owner });
        match (line.word(0), cell, line.word(1)) {
            ("cell", _, kind) => cell = Some(kind),
            ("end", ..) => cell = None,
            ("process", ..) => process = number,
            ("sync", _, event) => is_initial = event == "init",
            ("update", ..) if !is_initial => add(1, process),
            ("connect", None, _) => add(1, number),
            ("connect", Some(kind), port) => {
                let is_built_in = kind.starts_with('$') && !kind.starts_with("$paramod") && !kind.contains('@');
                if outputs.contains(&(kind, port)) || is_built_in && ["\\Y", "\\Q"].contains(&port) {
                    add(2, number);
                }
            }
            _ => {}
        }
    }
    drivers
}

/// Highest first.
pub fn bits<'a>(words: &[&'a str], wires: &FxHashMap<&str, &Line>) -> Vec<Bit<'a>> {
    let mut bits = Vec::new();
    for (at, &word) in words.iter().enumerate().filter(|(_, word)| !word.starts_with(['{', '}', '['])) {
        let select = words.get(at + 1).and_then(|next| next.strip_prefix('[')?.strip_suffix(']'));
        let bounds = select.map(|select| select.split_once(':').unwrap_or((select, select)));
        let places =
            match (bounds.and_then(|(high, low)| low.parse().ok().zip(high.parse::<usize>().ok())), wires.get(word)) {
                (Some((low, high)), _) => low..high + 1,
                (None, Some(wire)) => 0..wire.width(),
                (None, None) => 0..word.split_once('\'').and_then(|(width, _)| width.parse().ok()).unwrap_or(32),
            };
        bits.extend(places.rev().map(|place| (word, place)));
    }
    bits
}

fn concatenation(bits: impl Iterator<Item = String>) -> String {
    format!("{{ {} }}", bits.collect::<Vec<_>>().join(" "))
}

fn marked_module(lines: &[Line], outputs: &FxHashSet<(&str, &str)>) -> String {
    let wires: FxHashMap<&str, &Line> =
        lines.iter().filter(|it| it.word(0) == "wire").map(|it| (it.declared(), it)).collect();
    let drivers = drivers(lines, outputs);
    let driven = |driver: &Driver| bits(&lines[driver.line].words[driver.words.clone()], &wires);
    let freedom = |wire: &Line| FREE.into_iter().find(|name| wire.attribute(name).is_some());
    // The bits that get a new driver, by their wires.
    let (mut owners, mut taken) = (FxHashMap::<Bit, usize>::default(), BTreeMap::<&str, Vec<bool>>::new());
    for (&name, wire) in wires.iter().filter(|(_, wire)| freedom(wire).is_some() && !wire.words.contains(&"input")) {
        taken.insert(name, vec![true; wire.width()]);
    }
    // Slang gives a constant to a variable that nothing assigns.
    let is_constant = |driver: &Driver| {
        let (line, before) = (&lines[driver.line], &lines[driver.line - 1]);
        let value = match line.words[driver.words.end..] {
            [] if before.word(1) == "\\A" => &before.words[2..],
            [] => return false,
            _ => &line.words[driver.words.end..],
        };
        !value.iter().any(|word| wires.contains_key(word))
    };
    let assigned = drivers.iter().filter(|driver| !taken.is_empty() && !is_constant(driver));
    let assigned: FxHashSet<&str> = assigned.flat_map(driven).map(|(name, _)| name).collect();
    for driver in &drivers {
        for (name, place) in driven(driver) {
            let Some(wire) = wires.get(name).filter(|wire| place < wire.width()) else { continue };
            if *owners.entry((name, place)).or_insert(driver.owner) != driver.owner || wire.words.contains(&"input") {
                taken.entry(name).or_insert_with(|| vec![false; wire.width()])[place] = true;
            }
        }
    }
    let is_taken = |&(name, place): &Bit| taken.get(name).is_some_and(|places| places.get(place) == Some(&true));
    let (mut module, mut drivers) = (Rewritten::default(), drivers.iter().filter(|_| !taken.is_empty()).peekable());
    for (number, line) in lines.iter().enumerate() {
        match drivers.next_if(|driver| driver.line == number).map(|driver| (driver, driven(driver))) {
            Some((Driver { words, .. }, bits)) if bits.iter().any(is_taken) => {
                let spare = module.add_wire("spare", bits.len());
                let bit = |(at, bit): (usize, &Bit)| match is_taken(bit) || !wires.contains_key(bit.0) {
                    true => format!("{spare} [{at}]"),
                    false => format!("{} [{}]", bit.0, bit.1),
                };
                let (before, after) = (line.words[..words.start].join(" "), line.words[words.end..].join(" "));
                module.push(&format!("{before} {} {after}", concatenation(bits.iter().enumerate().map(bit))));
            }
            _ => module.push(line.text),
        }
        if let Some(places) = taken.get(line.declared()).filter(|_| line.word(0) == "wire") {
            let places: Vec<usize> = (0..places.len()).rev().filter(|&place| places[place]).collect();
            let signal = concatenation(places.iter().map(|place| format!("{} [{place}]", line.declared())));
            let name = format!("\"{}\"", line.name.trim_start_matches('\\').replace(['\\', '"'], "_"));
            let is_free = freedom(line).is_some() && !assigned.contains(line.declared());
            let conflict = (!is_free).then_some((CONFLICT, &*name));
            let attributes: Vec<_> =
                line.attribute("src").map(|source| ("src", source)).into_iter().chain(conflict).collect();
            let cell = module.free_cell(
                &format!("${}", freedom(line).unwrap_or("anyseq")),
                &attributes,
                &signal,
                places.len(),
            );
            module.text += &cell;
        }
    }
    module.finish()
}

pub fn with_conflicts_marked(rtlil: &str) -> String {
    let (modules, mut outputs) = (modules(rtlil), FxHashSet::default());
    for lines in &modules[1..] {
        let ports = lines.iter().filter(|line| line.word(0) == "wire" && line.words.contains(&"output"));
        outputs.extend(ports.map(|port| (lines[0].declared(), port.declared())));
    }
    // An `inout` is an output of a module that drives it, which may be through an `inout` of another.
    let is_inout = |line: &&Line| line.word(0) == "wire" && line.words.contains(&"inout");
    let mut known = None;
    while known.replace(outputs.len()) != Some(outputs.len()) {
        for lines in modules[1..].iter().filter(|lines| lines.iter().any(|line| is_inout(&line))) {
            let drivers = drivers(lines, &outputs).into_iter();
            let driven: FxHashSet<&&str> = drivers.flat_map(|it| &lines[it.line].words[it.words]).collect();
            let ports = lines.iter().filter(is_inout).map(Line::declared).filter(|port| driven.contains(port));
            outputs.extend(ports.map(|port| (lines[0].declared(), port)));
        }
    }
    modules.iter().map(|lines| marked_module(lines, &outputs)).collect()
}
