//! Empty modules in place of those that have no source, since slang knows no black box.

use std::collections::BTreeSet;

use super::tokens::{Tokens, is_identifier};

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
pub fn stub(module: &str, texts: &[Tokens]) -> String {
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
