//! Files that are not in this language at all get one message that says what they are.

use super::lexer::{self, Kind};
use crate::diagnostic::Diagnostic;

pub fn recognise(text: &str) -> Option<Diagnostic> {
    let mut tokens = lexer::tokens(text).filter(|token| token.kind != Kind::Comment);
    let first = tokens.next()?;
    let word = &text[first.span.range()];
    let second = tokens.next().map_or("", |token| &text[token.span.range()]);
    let shares_extension = "it shares the extension `.ptx` with ptxc's models, and nothing else";
    let (what, note) = match (word, second) {
        ("model" | "library" | "automaton", _) => return None,
        (".", "version" | "target" | "address_size" | "visible" | "entry" | "func") => {
            ("NVIDIA PTX assembly", shares_extension)
        }
        ("<", _) => ("XML, such as a PreTeXt document", shares_extension),
        ("dtmc" | "mdp" | "ctmc" | "pomdp" | "pta" | "probabilistic" | "nondeterministic", _) => {
            ("a PRISM model", "the languages are alike, but ptxc needs to be told the processes, inputs and outputs")
        }
        ("module", _) | ("`", "timescale" | "define" | "include" | "default_nettype") => {
            ("a Verilog or PRISM module", "Verilog is read from a file whose name ends in `.v` or `.sv`")
        }
        _ if text.contains('\0') => ("binary data", "a model is text in UTF-8"),
        _ => return None,
    };
    let error = Diagnostic::error("E0100", format!("this file is {what}, not a ptxc model"));
    let error = if text.contains('\0') { error } else { error.at(first.span, "a model begins with `model NAME;`") };
    Some(error.note(note))
}
