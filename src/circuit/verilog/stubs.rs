//! Empty modules in place of those that have no source, since slang knows no black box, and of those that have an error.
//!
//! A stub is connected to nothing, so what it would drive has no driver, and may be anything.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::drivers::bits;
use super::hierarchy::{Module, source_name};
use super::keywords::is_name;
use super::log::Message;
use super::outline::{self, Meaning, Outline};
use super::rtlil::{Line, modules};
use super::tokens::{Edited, Tokens, is_identifier};
use crate::diagnostic::Diagnostic;

/// The only port of a stub.
const PORT: &str = "ptxc_stub";

pub fn is_stub(module: &Module) -> bool {
    module.terminals.iter().any(|port| port.name == PORT)
}

#[derive(Default)]
pub struct Stubs {
    /// Each module, with its error if it has a source.
    modules: BTreeMap<String, Option<Diagnostic>>,
    /// For each module that has instances of them, the names that those may drive.
    driven: FxHashMap<String, FxHashSet<String>>,
}

/// For each instance in the list that begins here with the name of a module: where it is named, and its connections.
fn instances(tokens: &Tokens, start: usize) -> Vec<(usize, Range<usize>)> {
    let is_label = tokens.before(start, 1) == ":" && ["begin", "end"].contains(&tokens.before(start, 2));
    let mut name = if tokens.get(start + 1) == "#" { tokens.after(start + 2) } else { start + 1 };
    let mut found = Vec::new();
    while !is_label && is_name(tokens.get(name)) {
        let open =
            std::iter::successors(Some(name + 1), |&at| Some(tokens.after(at))).find(|&at| tokens.get(at) != "[");
        let Some(list) = open.filter(|&at| tokens.get(at) == "(").and_then(|at| tokens.inside(at)) else { break };
        found.push((name, list.clone()));
        if tokens.get(list.end + 1) != "," {
            break;
        }
        name = list.end + 2;
    }
    found
}

/// Whether the module itself gives all of this its value, in a declaration of a net or with `assign`.
fn is_assigned(tokens: &Tokens, module: &outline::Module, name: &str) -> bool {
    let is_net = |first: usize| {
        (1..=first).map(|it| tokens.before(first, it)).take_while(|it| *it != ";").any(|it| it == "wire")
    };
    let declared = module.declarations(name).iter().filter(|it| is_net(it.first)).map(|it| it.at);
    declared.chain(module.writes.get(name).into_iter().flatten().copied()).any(|at| tokens.get(at + 1) == "=")
}

impl Stubs {
    pub fn text(&self) -> String {
        self.modules.keys().map(|name| format!("module {name} (input wire {PORT}); endmodule\n")).collect()
    }

    /// Why the module was left out, if it was.
    pub fn error_in(&self, module: &str) -> Option<&Diagnostic> {
        self.modules.get(module)?.as_ref()
    }

    /// Whether one of the errors is about a module that had no stub yet.
    pub fn add_missing(&mut self, errors: &[Message]) -> bool {
        let before = self.modules.len();
        let forms = ["unknown module '", "unknown user-defined primitive '"];
        let missing = errors.iter().flat_map(|it| forms.map(|form| it.text.strip_prefix(form)?.split('\'').next()));
        missing
            .flatten()
            .filter(|name| is_identifier(name))
            .for_each(|name| _ = self.modules.entry(name.to_owned()).or_default());
        self.modules.len() > before
    }

    /// Takes each module that has one of the errors for a black box. False if there is none.
    pub fn add_faulty(
        &mut self,
        errors: &[Message],
        texts: &[Tokens],
        explain: impl Fn(&Message) -> Diagnostic,
    ) -> bool {
        let (before, mut outlines) = (self.modules.len(), FxHashMap::default());
        for (error, (unit, line)) in errors.iter().filter_map(|error| Some((error, error.spot?))) {
            let tokens = &texts[unit];
            let has_error = |module: &&outline::Module| {
                let Range { start, end } = module.tokens;
                tokens.get(start) == "module" && (tokens.line_of(start)..=tokens.line_of(end)).contains(&line)
            };
            let module = outlines.entry(unit).or_insert_with(|| Outline::new(tokens)).modules.iter().find(has_error);
            if let Some(module) = module.filter(|it| is_identifier(it.name)) {
                self.modules.entry(module.name.to_owned()).or_insert_with(|| Some(explain(error)));
            }
        }
        self.modules.len() > before
    }

    /// Takes the parameters and the connections from the module's stubs, since those may be of any type.
    fn disconnect(&mut self, module: &outline::Module, edited: &mut Edited) {
        let tokens = edited.tokens;
        let starts = Vec::from_iter(module.tokens.clone().filter(|&at| self.modules.contains_key(tokens.get(at))));
        let scopes =
            module.tokens.clone().filter(|&at| !starts.is_empty() && ["(", ".", "["].contains(&tokens.get(at + 1)));
        let scopes: FxHashSet<&str> =
            scopes.filter(|&at| tokens.before(at, 1) != ".").map(|at| tokens.get(at)).collect();
        for start in starts {
            for (position, (name, list)) in instances(tokens, start).into_iter().enumerate() {
                edited.remove(start + 1..if position == 0 { name } else { start });
                let is_read =
                    |&at: &usize| is_name(tokens.get(at)) && (tokens.before(at, 1), tokens.get(at + 1)) != (".", "(");
                let mut named = BTreeSet::from_iter(list.clone().filter(is_read).map(|at| tokens.get(at)));
                // A connection declares a net that nothing else does.
                let is_implicit = |&at: &usize| {
                    let (name, is_alone) = (tokens.get(at), ["(", "{", ","].contains(&tokens.before(at, 1)));
                    is_alone
                        && tokens.get(at + 1) != "::"
                        && !module.declared.contains_key(name)
                        && !scopes.contains(name)
                };
                let nets = list.clone().filter(is_read).filter(is_implicit).map(|at| format!(", {} ", tokens.get(at)));
                edited.replace_all(name + 1..list.end + 1, format!(" ({{1'b0{}}})", String::from_iter(nets)));
                if list.clone().any(|at| tokens.joined(at..at + 2).starts_with(".*")) {
                    named.extend(module.declared.keys().filter(|name| module.declares(name, Meaning::Signal)));
                }
                named.retain(|name| !is_assigned(tokens, module, name));
                self.driven.entry(module.name.to_owned()).or_default().extend(named.into_iter().map(str::to_owned));
            }
        }
    }

    /// The text of a unit as it is with the stubs. Only the line breaks stay of the modules that are left out.
    pub fn put_in(&mut self, text: String) -> String {
        if self.modules.is_empty() {
            return text;
        }
        let tokens = Tokens::new(&text);
        let mut edited = Edited::new(&tokens);
        for module in &Outline::new(&tokens).modules {
            let Range { start, end } = module.tokens;
            match self.error_in(module.name) {
                Some(_) => edited.remove(start..end + if tokens.get(end + 1) == ":" { 3 } else { 1 }),
                None => self.disconnect(module, &mut edited),
            }
        }
        edited.finish()
    }

    /// Slang gives a variable that nothing assigns its initial value, which is 0 for a `bit`. Here that becomes an x.
    pub fn with_unknowns(&self, rtlil: String) -> String {
        if self.driven.is_empty() {
            return rtlil;
        }
        let mut text = String::new();
        for lines in modules(&rtlil) {
            let names = lines.first().and_then(|first| self.driven.get(source_name(first.name)));
            let wires: FxHashMap<&str, &Line> =
                lines.iter().filter(|it| it.word(0) == "wire").map(|it| (it.declared(), it)).collect();
            let is_driven = |wire: &&Line| {
                let mut path = wire.name.trim_start_matches('\\').split(['.', '[']);
                names.is_some_and(|names| path.any(|name| names.contains(name)))
            };
            let mut is_in_cell = false;
            for (at, line) in lines.iter().enumerate() {
                is_in_cell = line.word(0) == "cell" || is_in_cell && line.word(0) != "end";
                // A buffer has its result on the next line.
                let (value, results) = match (line.word(0), line.word(1)) {
                    ("connect", "\\A") if lines[at - 2].word(1) == "$buf" => (2, &lines[at + 1].words[2..]),
                    ("connect", _) if !is_in_cell => (line.after_signal(1), &line.words[1..line.after_signal(1)]),
                    _ => (0, &[][..]),
                };
                let (kept, value) = line.words.split_at(value);
                if results.iter().filter_map(|word| wires.get(word)).any(is_driven)
                    && !value.iter().any(|word| wires.contains_key(word))
                {
                    let width = bits(value, &wires).len();
                    text += &format!("{} {width}'{}\n", kept.join(" "), "x".repeat(width));
                } else {
                    text.extend([line.text, "\n"]);
                }
            }
        }
        text
    }
}
