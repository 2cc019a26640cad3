//! Makes a case statement mean to Yosys what it means to a simulator.

use std::collections::BTreeSet;
use std::ops::Range;

use super::editor::{Editor, unsupported};
use super::effects::effects;
use super::labels::WILD;
use super::statements::{CASES, after_statement};
use super::tokens::Tokens;

/// The labels and the statement of each item of the case whose keyword is here, if they can be told apart.
pub fn items(tokens: &Tokens, at: usize) -> Option<Vec<(Range<usize>, Range<usize>)>> {
    let (mut items, mut start) = (Vec::new(), tokens.inside(at + 1)?.end + 1);
    while tokens.get(start) != "endcase" {
        let mut conditionals = 0usize;
        let last = tokens.find(start..tokens.all().end, |token| {
            let ends = ["default", ";"].contains(&token) || token == ":" && conditionals == 0;
            conditionals = (conditionals + usize::from(token == "?")).saturating_sub((token == ":").into());
            ends
        })?;
        let end = after_statement(tokens, last + 1)?;
        items.push((start..last, last + 1..end));
        start = end;
    }
    Some(items)
}

/// Slang turns a z into an x in a label that depends on a variable, such as that of a loop. So both must match anything
/// there, which is right only if no label has an x of its own.
fn keep_wildcards_for_slang(editor: &mut Editor, at: usize) {
    let tokens = editor.tokens;
    let labels: Vec<_> =
        items(tokens, at).into_iter().flatten().flat_map(|(labels, _)| tokens.split(labels, ",")).collect();
    if labels.iter().all(|label| editor.variables(label.clone()).is_empty()) {
        return;
    }
    if labels.into_iter().any(|label| editor.shared.may_have_x(tokens, label)) {
        let error = unsupported("a label of this `casez` depends on a variable, and one may have an x");
        editor.refuse(at, error.note("Yosys cannot tell an x from a wildcard there"));
    }
    editor.edited.replace(at, "casex");
}

/// A literal as a 0 of its width and sign, and anything else as it is.
fn shape(label: String) -> String {
    let is_literal = label.chars().all(|it| it.is_ascii_alphanumeric() || "'_? ".contains(it));
    match label.split_once('\'').filter(|(width, _)| is_literal && width.trim().parse::<u32>().is_ok()) {
        Some((width, digits)) => format!("{width}'{}b0", if digits.starts_with(['s', 'S']) { "s" } else { "" }),
        None => label,
    }
}

/// Where Yosys's own reader works out a call with constant arguments, it does not widen the head to the labels, and lets
/// no wildcard match. So each label gets a twin that is the head itself there. In logic a comparison with an x is false,
/// and the twin matches nothing. The x is a quotient, since a literal one would be read as a wildcard.
fn mend_for_constant_calls(editor: &mut Editor, at: usize) -> Option<()> {
    let (tokens, inside) = (editor.tokens, editor.tokens.inside(at + 1)?);
    let items = items(tokens, at)?.into_iter().filter(|(labels, _)| !labels.is_empty());
    let labels = Vec::from_iter(items.flat_map(|(labels, _)| tokens.split(labels, ",")));
    let shapes = BTreeSet::from_iter(labels.iter().map(|label| format!("({})", shape(tokens.line(label.clone())))));
    let mut head = tokens.line(inside.clone());
    if !labels.is_empty() && !editor.variables(inside.clone()).is_empty() {
        let rest = format!(") : {}", Vec::from_iter(shapes).join(" | "));
        editor.edited.prepend(inside.start, "1'b1 ? (");
        editor.edited.append(inside.end - 1, &rest);
        head = format!("1'b1 ? ({head}{rest}");
    }
    for label in labels {
        if tokens.get(at) == "casex" || tokens.get(at) == "casez" && !editor.shared.may_have_x(tokens, label.clone()) {
            let wanted = tokens.line(label.clone());
            let twin = format!(", ((({head}) != ({wanted})) === 1'b1 / 1'b0 ? ({head}) : ~({head}))");
            editor.edited.append(label.end - 1, &twin);
        }
    }
    Some(())
}

pub fn rewrite_cases(editor: &mut Editor, by_slang: bool) {
    let (tokens, effects) = (editor.tokens, effects(editor));
    for at in tokens.all() {
        if !by_slang
            && CASES.contains(&tokens.get(at))
            && editor.outline.procedure(at).is_some_and(|procedure| procedure.keyword == "function")
            && !effects.iter().any(|effect| (at..tokens.after(at + 1)).contains(effect))
        {
            mend_for_constant_calls(editor, at);
        }
        match (tokens.get(at), tokens.get(at + 1)) {
            // Synthesis takes these as promises, and makes a case do anything where they are broken. A simulator takes
            // the first item that matches, or none.
            ("unique" | "unique0" | "priority", "case" | "casez" | "casex" | "if") => editor.edited.replace(at, ""),
            // The other reader can lose a default that has no colon.
            ("default", next) if next != ":" && !by_slang && editor.outline.procedure(at).is_some() => {
                editor.edited.append(at, ":");
            }
            ("casez", _) if by_slang => keep_wildcards_for_slang(editor, at),
            // The other reader forgets which kind a case is, and its labels are mended later.
            ("casez", _) => editor.edited.replace(at, format!("(* {WILD} = \"{WILD}_z\" *) casez")),
            ("casex", _) if !by_slang => editor.edited.replace(at, format!("(* {WILD} = \"{WILD}_xz\" *) casex")),
            _ => {}
        }
    }
}
