//! Makes a case statement mean to Yosys what it means to a simulator.

use std::ops::Range;

use super::rtlil::WILD;
use super::tokens::{Edited, Tokens};

const HINTS: [&str; 2] = ["full_case", "parallel_case"];
const OPENERS: [&str; 4] = ["begin", "case", "casez", "casex"];

/// Synthesis takes these as promises, and makes a case do anything where they are broken. A simulator takes the first
/// item that matches, or none.
pub fn drop_hints(edited: &mut Edited) {
    let (tokens, mut in_attribute) = (edited.tokens, false);
    for at in tokens.all() {
        match (tokens.get(at), tokens.get(at + 1)) {
            ("(", "*") => in_attribute = true,
            ("*", ")") => in_attribute = false,
            // The name of a block, in plain Verilog.
            _ if tokens.before(at, 2) == "begin" && tokens.before(at, 1) == ":" => {}
            ("unique" | "unique0" | "priority", "case" | "casez" | "casex" | "if") => edited.replace(at, ""),
            (hint, _) if in_attribute && HINTS.contains(&hint) => edited.replace(at, format!("no_{hint}")),
            _ => {}
        }
    }
}

/// Where the statement that begins here ends.
pub fn after_statement(tokens: &Tokens, mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        let token = tokens.get(at);
        at = tokens.inside(at).map_or(at, |inside| inside.end) + 1;
        match token {
            "" => return None,
            "end" | "endcase" => depth = depth.checked_sub(1)?,
            _ => depth += usize::from(OPENERS.contains(&token)),
        }
        at += if token == "end" && tokens.get(at) == ":" { 2 } else { 0 };
        if depth == 0 && [";", "end", "endcase"].contains(&token) && tokens.get(at) != "else" {
            return Some(at);
        }
    }
}

/// The labels of the case whose keyword is here, if its items can be told apart.
fn labels(tokens: &Tokens, at: usize) -> Option<Vec<Range<usize>>> {
    let (mut labels, mut start) = (Vec::new(), tokens.inside(at + 1)?.end + 1);
    while tokens.get(start) != "endcase" {
        let last = tokens.find(start..tokens.all().end, |token| [":", "default", ";"].contains(&token))?;
        labels.extend(tokens.split(start..last, ","));
        start = after_statement(tokens, last + 1)?;
    }
    Some(labels)
}

/// Whether a label of the case here is more than a number or a name, and none shows an x.
fn has_computed_label(tokens: &Tokens, at: usize) -> bool {
    let all = labels(tokens, at).into_iter().flatten().flatten();
    let is_plain = |at: usize| tokens.get(at).chars().all(|c| c.is_alphanumeric() || "_'?:".contains(c));
    let has_x = |at: usize| ["'", "?"].contains(&tokens.before(at, 1)) && tokens.get(at).contains(['x', 'X']);
    !all.clone().all(is_plain) && !all.clone().any(has_x)
}

/// Slang turns a z into an x in a label that depends on a variable, such as that of a loop. The other reader forgets
/// which kind a case is, and its labels are mended later.
pub fn keep_wildcards(edited: &mut Edited, by_slang: bool) {
    let tokens = edited.tokens;
    for at in tokens.all() {
        match (tokens.get(at), by_slang) {
            ("casez", true) if has_computed_label(tokens, at) => edited.replace(at, "casex"),
            ("casez", false) => edited.replace(at, format!("(* {WILD} = \"{WILD}_z\" *) casez")),
            ("casex", false) => edited.replace(at, format!("(* {WILD} = \"{WILD}_xz\" *) casex")),
            _ => {}
        }
    }
}

/// For each token in an `initial` or `always` block, the keyword of that. For the others it is empty.
pub fn procedures<'a>(tokens: &Tokens<'a>) -> Vec<&'a str> {
    let mut keywords = Vec::new();
    while keywords.len() < tokens.all().end {
        let (at, last) = (keywords.len(), tokens.all().end);
        let (keyword, end) = match tokens.get(at) {
            keyword @ ("initial" | "always" | "always_ff" | "always_comb" | "always_latch") => {
                (keyword, after_statement(tokens, at).unwrap_or(last))
            }
            _ => ("", at + 1),
        };
        keywords.resize(end.min(last), keyword);
    }
    keywords
}
