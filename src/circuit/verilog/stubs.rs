//! Empty modules in place of those that have no source, since slang knows no black box, and of those that have an error.

use std::collections::{BTreeMap, BTreeSet};

use super::hierarchy::Module;
use super::log::Message;
use super::outline::module_ranges;
use super::tokens::{Edited, Tokens, is_identifier};
use crate::diagnostic::Diagnostic;

/// Every stub has this port.
const FIRST_PORT: &str = "ptxc_i0";

pub fn is_stub(module: &Module) -> bool {
    module.terminals.iter().any(|port| port.name == FIRST_PORT)
}

#[derive(Default)]
pub struct Stubs {
    /// By the name of the module.
    texts: BTreeMap<String, String>,
    errors: BTreeMap<String, Diagnostic>,
}

impl Stubs {
    pub fn text(&self) -> String {
        self.texts.values().map(String::as_str).collect()
    }

    /// Why the module was left out, if it was.
    pub fn error_in(&self, module: &str) -> Option<&Diagnostic> {
        self.errors.get(module)
    }

    fn add(&mut self, module: &str, texts: &[Tokens]) -> bool {
        let is_new = is_identifier(module) && !self.texts.contains_key(module);
        self.texts.extend(is_new.then(|| (module.to_owned(), stub(module, texts))));
        is_new
    }

    /// Whether one of the errors is about a module that had no stub yet.
    pub fn add_missing(&mut self, errors: &[Message], texts: &[Tokens]) -> bool {
        let missing = errors.iter().filter_map(|it| it.text.strip_prefix("unknown module '")?.split('\'').next());
        missing.filter(|name| self.add(name, texts)).count() > 0
    }

    /// Takes each module that has one of the errors for a black box. False if there is none.
    pub fn add_faulty(
        &mut self,
        errors: &[Message],
        texts: &[Tokens],
        explain: impl Fn(&Message) -> Diagnostic,
    ) -> bool {
        let before = self.errors.len();
        for (error, (unit, line)) in errors.iter().filter_map(|error| Some((error, error.spot?))) {
            let tokens = &texts[unit];
            let mut modules = module_ranges(tokens).into_iter().filter(|it| tokens.get(it.start) == "module");
            let module = modules.find(|it| (tokens.line_of(it.start)..=tokens.line_of(it.end)).contains(&line));
            if let Some(name) = module.map(|it| tokens.get(it.start + 1)).filter(|name| self.add(name, texts)) {
                self.errors.insert(name.to_owned(), explain(error));
            }
        }
        self.errors.len() > before
    }

    /// The text of a unit, with no more than the line breaks of the modules that are left out.
    pub fn without_faulty(&self, text: String) -> String {
        if self.errors.is_empty() {
            return text;
        }
        let tokens = Tokens::new(&text);
        let mut edited = Edited::new(&tokens);
        for module in module_ranges(&tokens).into_iter().filter(|it| self.errors.contains_key(tokens.get(it.start + 1)))
        {
            edited.remove(module.start..module.end + if tokens.get(module.end + 1) == ":" { 3 } else { 1 });
        }
        edited.finish()
    }
}

/// The parameters, or the ports, that some instance of a module has.
#[derive(Default)]
struct Names<'a> {
    positional: usize,
    named: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn add(&mut self, tokens: &Tokens<'a>, open: usize) {
        for (position, item) in tokens.inside(open).into_iter().flat_map(|list| tokens.split(list, ",")).enumerate() {
            match (tokens.get(item.start), tokens.get(item.start + 1)) {
                (".", name) if is_identifier(name) => _ = self.named.insert(name),
                _ => self.positional = self.positional.max(position + 1),
            }
        }
    }

    /// At least one.
    fn declared(&self, keyword: &str, value: &str) -> String {
        let positional = (0..self.positional.max(1)).map(|position| format!("ptxc_{}{position}", &keyword[..1]));
        let names = positional.chain(self.named.iter().map(|&name| name.to_owned()));
        Vec::from_iter(names.map(|name| format!("{keyword} {name}{value}"))).join(", ")
    }
}

/// All its ports are inputs, so what it would drive has no driver, and may be anything.
fn stub(module: &str, texts: &[Tokens]) -> String {
    let (mut parameters, mut ports) = (Names::default(), Names::default());
    for tokens in texts {
        for mut at in tokens.all().filter(|&at| tokens.get(at) == module).map(|at| at + 1) {
            if (tokens.get(at), tokens.get(at + 1)) == ("#", "(") {
                parameters.add(tokens, at + 1);
                at = tokens.after(at + 1);
            }
            while is_identifier(tokens.get(at)) {
                at = if tokens.get(at + 1) == "[" { tokens.after(at + 1) } else { at + 1 };
                if tokens.get(at) != "(" {
                    break;
                }
                ports.add(tokens, at);
                at = tokens.after(at);
                if tokens.get(at) != "," {
                    break;
                }
                at += 1;
            }
        }
    }
    format!(
        "module {module} #({}) ({}); endmodule\n",
        parameters.declared("parameter", " = 0"),
        ports.declared("input wire", "")
    )
}
