//! The elaborated design as Yosys writes it, in which each line is one statement.

use super::editor::REFUSED;

/// The attribute of a cell that stands for an x or a z.
pub const FROM_LITERAL: &str = "ptxc_literal";

pub struct Line<'a> {
    pub text: &'a str,
    /// Newer versions of Yosys write a number for most names, and the name in a comment, which is left out here.
    pub words: Vec<&'a str>,
    /// The last name on the line, as it is spelt.
    pub name: &'a str,
    /// The attributes before it, as names and values.
    pub attributes: Vec<(&'a str, &'a str)>,
}

impl<'a> Line<'a> {
    /// Empty past the end.
    pub fn word(&self, at: usize) -> &'a str {
        self.words.get(at).copied().unwrap_or_default()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.attributes.iter().find(|(known, _)| known.strip_prefix('\\') == Some(name)).map(|&(_, value)| value)
    }

    /// Of a wire.
    pub fn width(&self) -> usize {
        let position = self.words.iter().position(|&word| word == "width");
        position.and_then(|position| self.word(position + 1).parse().ok()).unwrap_or(1)
    }

    /// What the other lines call the wire, cell or module that this one declares.
    pub fn declared(&self) -> &'a str {
        self.words.last().copied().unwrap_or_default()
    }

    /// The end of the signal that begins at this word.
    pub fn after_signal(&self, mut at: usize) -> usize {
        let mut depth = 0usize;
        loop {
            depth = (depth + usize::from(self.word(at) == "{")).saturating_sub((self.word(at) == "}").into());
            at += 1 + usize::from(self.word(at + 1).starts_with('['));
            if depth == 0 || at >= self.words.len() {
                return at.min(self.words.len());
            }
        }
    }
}

/// The lines of each module, after those that come before the first.
pub fn modules(rtlil: &str) -> Vec<Vec<Line<'_>>> {
    let (mut modules, mut attributes) = (vec![Vec::new()], Vec::new());
    for text in rtlil.lines().map(str::trim) {
        let (keyword, rest) = text.split_once(' ').unwrap_or((text, ""));
        let words = match keyword {
            "attribute" | "parameter" | "root" => vec![keyword],
            _ => text.split(' ').filter(|word| !word.is_empty()).take_while(|&word| word != "#").collect(),
        };
        let mut line = Line { text, words, name: text.rsplit(' ').next().unwrap_or_default(), attributes: Vec::new() };
        match keyword {
            "attribute" => attributes.extend(rest.split_once(' ')),
            _ => line.attributes = std::mem::take(&mut attributes),
        }
        modules.extend((keyword == "module").then(Vec::new));
        modules.last_mut().expect("there is one from the start").push(line);
    }
    modules
}

/// Whether the process whose lines come next is an `initial` block.
pub fn is_initial<'a>(rest: impl Iterator<Item = &'a str>) -> bool {
    rest.take_while(|line| !line.starts_with("process ")).any(|line| line == "sync init")
}

/// The text of a module that is being rewritten, and the wires and cells that are added to it.
#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    added: String,
    wires: usize,
}

impl Rewritten {
    pub fn push(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    pub fn add_wire(&mut self, purpose: &str, width: usize) -> String {
        self.wires += 1;
        let name = format!("$ptxc_{purpose}${}", self.wires);
        self.added += &format!("wire width {width} {name}\n");
        name
    }

    /// The text of a cell that gives the signal any value.
    pub fn free_cell(&mut self, kind: &str, attributes: &[(&str, &str)], signal: &str, width: usize) -> String {
        self.wires += 1;
        let attributes: String =
            attributes.iter().map(|(name, value)| format!("attribute \\{name} {value}\n")).collect();
        let name = format!("$ptxc_free${}${}", self.text.len(), self.wires);
        format!("{attributes}cell {kind} {name}\nparameter \\WIDTH {width}\nconnect \\Y {signal}\nend\n")
    }

    /// A new wire, which such a cell drives.
    pub fn add_unknown(&mut self, source: Option<&str>, width: usize) -> String {
        let wire = self.add_wire("unknown", width);
        let attributes: Vec<_> =
            source.map(|source| ("src", source)).into_iter().chain([(FROM_LITERAL, "1")]).collect();
        let cell = self.free_cell("$anyseq", &attributes, &wire, width);
        self.added += &cell;
        wire
    }

    /// What is added goes just after the line that opens the module.
    pub fn finish(mut self) -> String {
        self.text.insert_str(self.text.find('\n').map_or(0, |end| end + 1), &self.added);
        self.text
    }
}

/// The lowest number of a refusal that is due.
pub fn first_refusal(rtlil: &str) -> Option<usize> {
    let wires = rtlil.lines().map(str::trim).filter(|line| line.starts_with("wire width 2 "));
    wires.filter_map(|line| line.rsplit_once(REFUSED)?.1.parse().ok()).min()
}

pub fn has_negative_memory(rtlil: &str) -> bool {
    rtlil.lines().map(str::trim).any(|line| line.starts_with("memory ") && line.contains(" offset -"))
}

/// The attribute of a process that waits for several edges.
pub const ASYNCHRONOUS: &str = "ptxc_asynchronous";

/// Yosys searches the whole module for each process in which it looks for an asynchronous reset.
pub fn with_asynchronous_marked(rtlil: &str) -> String {
    let (mut lines, mut edges) = (Vec::new(), 0);
    for line in rtlil.lines().rev() {
        lines.extend(["\n", line]);
        edges += usize::from(line.starts_with("sync ") && line.contains("edge "));
        if line.starts_with("process ") && std::mem::take(&mut edges) > 1 {
            lines.extend([" 1\n", ASYNCHRONOUS, "attribute \\"]);
        }
    }
    lines.into_iter().rev().collect()
}
