//! Makes a case statement mean to Yosys what it means to a simulator.

use std::ops::Range;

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

/// Whether the label is a number with one of these digits, such as `2'b0x`.
fn has_digit(tokens: &Tokens, label: Range<usize>, digits: &str) -> bool {
    let text = tokens.line(label).replace(' ', "").to_lowercase();
    text.split_once('\'').is_some_and(|(size, rest)| {
        let is_number =
            size.chars().all(|c| c.is_ascii_digit()) && rest.chars().all(|c| c.is_alphanumeric() || "_?".contains(c));
        is_number && rest.contains(|digit| digits.contains(digit))
    })
}

/// The items of the case whose keyword is here, as far as they can be told apart.
fn drop_items(edited: &mut Edited, at: usize, digits: &str) -> Option<()> {
    let (tokens, mut start) = (edited.tokens, edited.tokens.inside(at + 1)?.end + 1);
    while !["endcase", "inside"].contains(&tokens.get(start)) {
        let last = tokens.find(start..tokens.all().end, |token| [":", "default", ";"].contains(&token))?;
        let end = after_statement(tokens, last + 1)?;
        let labels = tokens.split(start..last, ",");
        let kept = labels.iter().filter(|&label| !has_digit(tokens, label.clone(), digits));
        let kept: Vec<String> = kept.map(|label| tokens.line(label.clone())).collect();
        if kept.is_empty() {
            edited.remove(start..end);
        } else if kept.len() < labels.len() {
            edited.remove(start..last);
            edited.replace(start, kept.join(","));
        }
        start = end;
    }
    Some(())
}

/// An item with an x never matches, but Yosys's own reader can take it to cover the items after it.
pub fn drop_unknown_items(edited: &mut Edited) {
    // An inner case goes first, since it may go with its item.
    for at in edited.tokens.all().rev() {
        match edited.tokens.get(at) {
            "case" => drop_items(edited, at, "xz?"),
            "casez" => drop_items(edited, at, "x"),
            _ => None,
        };
    }
}
