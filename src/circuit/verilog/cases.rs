//! Makes a case statement mean to Yosys what it means to a simulator.

use std::ops::Range;

use super::editor::{Editor, unsupported};
use super::effects::effects;
use super::labels::WILD;
use super::statements::after_statement;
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

/// Yosys's own reader lets no wildcard match when it works out a call with constant arguments. So each label gets a
/// twin that is the head itself there. In logic a comparison with an x is false, and the twin matches nothing.
/// The x is a quotient, since a literal one would be read as a wildcard.
fn keep_wildcards_in_constant_calls(editor: &mut Editor, at: usize) {
    let tokens = editor.tokens;
    let Some(head) = tokens.inside(at + 1).map(|head| tokens.line(head)) else { return };
    let items = items(tokens, at).into_iter().flatten().filter(|(labels, _)| !labels.is_empty());
    for label in items.flat_map(|(labels, _)| tokens.split(labels, ",")) {
        if tokens.get(at) == "casex" || !editor.shared.may_have_x(tokens, label.clone()) {
            let twin =
                format!(", ((({head}) != ({})) === 1'b1 / 1'b0 ? ({head}) : ~({head}))", tokens.line(label.clone()));
            editor.edited.append(label.end - 1, &twin);
        }
    }
}

pub fn rewrite_cases(editor: &mut Editor, by_slang: bool) {
    let (tokens, effects) = (editor.tokens, effects(editor));
    for at in tokens.all() {
        if !by_slang
            && ["casez", "casex"].contains(&tokens.get(at))
            && editor.outline.procedure(at).is_some_and(|procedure| procedure.keyword == "function")
            && !effects.iter().any(|effect| (at..tokens.after(at + 1)).contains(effect))
        {
            keep_wildcards_in_constant_calls(editor, at);
        }
        match (tokens.get(at), tokens.get(at + 1)) {
            // Synthesis takes these as promises, and makes a case do anything where they are broken. A simulator takes
            // the first item that matches, or none.
            ("unique" | "unique0" | "priority", "case" | "casez" | "casex" | "if") => editor.edited.replace(at, ""),
            ("casez", _) if by_slang => keep_wildcards_for_slang(editor, at),
            // The other reader forgets which kind a case is, and its labels are mended later.
            ("casez", _) => editor.edited.replace(at, format!("(* {WILD} = \"{WILD}_z\" *) casez")),
            ("casex", _) if !by_slang => editor.edited.replace(at, format!("(* {WILD} = \"{WILD}_xz\" *) casex")),
            _ => {}
        }
    }
}
