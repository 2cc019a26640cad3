//! Gives each x and z of the elaborated design a cell of its own, before Yosys adds others.
//!
//! As it turns processes into multiplexers, Yosys writes an x for each input that is never selected. Once this is done,
//! an x there is always one of those.

use rustc_hash::FxHashSet;

use super::rtlil::{Line, Rewritten, is_initial, modules};

/// The digits of a constant with an x or a z, highest first.
fn open_digits(word: &str) -> Option<String> {
    let (width, digits) = word.split_once('\'')?;
    let (width, digits) = (width.parse::<usize>().ok()?, digits.trim_start_matches('s'));
    let fill = digits.chars().next().filter(|&digit| digit != '1').unwrap_or('0');
    let padding = std::iter::repeat_n(fill, width.saturating_sub(digits.len()));
    (width > 0 && digits.contains(['x', 'z'])).then(|| padding.chain(digits.chars()).collect())
}

fn with_cell(module: &mut Rewritten, digits: &str, source: Option<&str>) -> String {
    let wire = module.add_unknown(source, digits.len());
    if !digits.contains(['0', '1']) {
        return wire;
    }
    let bit = |(digit, place): (char, usize)| match digit {
        'x' | 'z' => format!("{wire} [{place}] "),
        _ => format!("1'{digit} "),
    };
    format!("{{ {}}}", digits.chars().zip((0..digits.len()).rev()).map(bit).collect::<String>())
}

/// The wires that hold a value only while something enables it, and an x at other times.
fn staging_wires<'a>(lines: &[Line<'a>]) -> FxHashSet<&'a str> {
    let (mut wires, mut cell) = (FxHashSet::default(), "");
    for line in lines {
        match (line.word(0), line.word(1)) {
            ("cell", kind) => cell = kind,
            ("connect", "\\D") if cell == "$dlatch" => {
                wires.extend(line.words[2..].iter().filter(|it| it.starts_with('$')))
            }
            ("wire", _) if line.name.contains("$memwr$") || line.name.contains("$formal$") => {
                wires.insert(line.declared());
            }
            _ => {}
        }
    }
    wires
}

fn rewritten_module(lines: &[Line]) -> String {
    let (mut module, staging) = (Rewritten::default(), staging_wires(lines));
    // The cell, or else the process and each switch and case that is open, with their sources.
    let (mut cell, mut sources, mut is_power_up) = (None::<&str>, Vec::<Option<&str>>::new(), false);
    for (number, line) in lines.iter().enumerate() {
        let source = line.attribute("src").filter(|source| !source.contains(":0.0-0.0"));
        match line.word(0) {
            "cell" => (cell, sources) = (Some(line.word(1)), vec![source]),
            "process" => {
                (sources, is_power_up) = (vec![source], is_initial(lines[number + 1..].iter().map(|line| line.text)));
            }
            "switch" => sources.extend([source, None]),
            "case" => sources.last_mut().into_iter().for_each(|last| *last = source),
            "end" => (cell, _) = (None, sources.truncate(sources.len().saturating_sub(2))),
            _ => {}
        }
        // The other cells keep theirs, since it may be a literal that is compared.
        let passes_on = |kind: &str| {
            ["$buf", "$pos"].contains(&kind)
                || kind.starts_with('\\')
                || kind.starts_with("$paramod")
                || kind.contains('@')
        };
        let start = match (line.word(0), cell) {
            ("assign", _) if sources.len() == 1 && line.words.iter().any(|word| staging.contains(word)) => None,
            ("assign" | "update" | "connect", None) => Some(line.after_signal(1)),
            ("switch", _) => Some(1),
            ("connect", Some(kind)) if passes_on(kind) => Some(2),
            _ => None,
        };
        let Some(start) = start.filter(|&start| line.words.iter().skip(start).any(|word| open_digits(word).is_some()))
        else {
            module.push(line.text);
            continue;
        };
        let source = sources.iter().rev().find_map(|source| *source);
        let word = |(at, &word): (usize, &&str)| match open_digits(word).filter(|_| at >= start) {
            // An initial value has to stay a constant.
            Some(digits) if is_power_up && cell.is_none() && !sources.is_empty() => {
                format!("{}'{}", digits.len(), digits.replace('x', "z"))
            }
            Some(digits) => with_cell(&mut module, &digits, source),
            None => word.to_owned(),
        };
        let words: Vec<String> = line.words.iter().enumerate().map(word).collect();
        module.push(&words.join(" "));
    }
    module.finish()
}

pub fn with_unknowns_as_cells(rtlil: &str) -> String {
    modules(rtlil).iter().map(|lines| rewritten_module(lines)).collect()
}
