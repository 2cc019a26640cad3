//! Mends what Yosys's own reader gets wrong as it works out a constant, other than its width.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::{UNKNOWN, labels};
use super::classic::needs_slang;
use super::editor::Editor;
use super::keywords::is_name;
use super::outline::{Meaning, declarations, mentions};
use super::statements::{CASES, Procedure, after_reference, assignment, simple_statements};

/// Where it works out a constant, it takes `'1` and its kin to be one digit long. Outside functions, it can be trusted
/// with the whole of a port's connection or of a label, and with an unknown value for the whole of a signal.
pub fn fill_literals(editor: &mut Editor) {
    let (tokens, outline) = (editor.tokens, editor.outline);
    let cases = tokens.all().filter(|&at| CASES.contains(&tokens.get(at)));
    let labels =
        cases.flat_map(|at| labels(tokens, at)).flat_map(|label| label.clone().map(move |at| (at, label.len())));
    let label_lengths = FxHashMap::from_iter(labels);
    for at in tokens.all().filter(|&at| tokens.get(at) == "'") {
        let (earlier, before, after) = (tokens.before(at, 2), tokens.before(at, 1), tokens.get(at + 2));
        let is_in_function = outline.procedure(at).is_some_and(Procedure::is_function);
        let is_listed = match (before, after) {
            ("(", ")") => is_name(earlier) || earlier == "]",
            _ => ["(", ","].contains(&before) && [")", ","].contains(&after),
        };
        let is_assigned = before == "=" && !["=", "!", "<", ">"].contains(&earlier) && [";", ",", ")"].contains(&after);
        let is_parameter = is_assigned && editor.shared.is_constant(outline.module(at), earlier);
        let is_unknown_signal = is_assigned && !is_parameter && tokens.get(at + 1) != "1";
        let is_in_label = label_lengths.contains_key(&at);
        if !is_in_function && (is_listed || is_unknown_signal || label_lengths.get(&at) == Some(&2)) {
            continue;
        }
        match tokens.get(at + 1) {
            "1" => editor.edited.replace_all(at..at + 2, "(~1'b0)"),
            "z" | "Z" if is_in_label || is_parameter => editor.refuse(at, needs_slang("this `'z`")),
            "x" | "X" | "z" | "Z" => editor.edited.replace_all(at..at + 2, UNKNOWN),
            _ => {}
        }
    }
}

/// In a call with constant arguments, it takes a part of a signed variable to be signed.
pub fn make_parts_unsigned(editor: &mut Editor) {
    let tokens = editor.tokens;
    for function in editor.outline.procedures.iter().filter(|it| it.is_function()) {
        let (body, declared) = (function.body(tokens), declarations(tokens, function.tokens.clone()));
        let vectors = declared.iter().filter(|it| it.dimensions == 0).map(|it| it.at).chain(function.name(tokens));
        let vectors = FxHashSet::from_iter(vectors.map(|at| tokens.get(at)));
        let assignments =
            simple_statements(tokens, body.clone()).into_iter().filter_map(|it| assignment(tokens, it.start));
        let targets =
            FxHashSet::from_iter(assignments.flat_map(|it| it.targets).chain(declared.iter().map(|it| it.at)));
        for at in mentions(tokens, body).into_iter().rev() {
            if tokens.get(at + 1) == "[" && vectors.contains(tokens.get(at)) && !targets.contains(&at) {
                editor.edited.prepend(at, " $unsigned(");
                editor.edited.append(after_reference(tokens, at) - 1, ")");
            }
        }
    }
}

/// Of a part of a variable it would give the width of the whole, unless that part is in braces.
pub fn mend_bits(editor: &mut Editor, at: usize) {
    let (tokens, name, end) = (editor.tokens, at + 2, after_reference(editor.tokens, at + 2));
    let declared = editor.outline.module(at).and_then(|module| module.declarations(tokens.get(name)).first());
    let count = |wanted| tokens.outside_indices(name..end).filter(|&at| tokens.get(at) == wanted).count();
    let (dimensions, selects) = (declared.map_or(0, |it| it.dimensions), count("["));
    if tokens.get(end) != ")" || declared.is_some_and(|it| it.meaning == Meaning::Type) {
        return;
    }
    let may_be_struct = declared.map(|it| tokens.before(it.first, 1)).is_some_and(|it| is_name(it) || it == "}");
    if (1..dimensions).contains(&selects) || dimensions > 0 && selects > 0 && may_be_struct {
        editor.refuse(at, needs_slang("`$bits` of this part of an array"));
    } else if selects > 0 || count(".") > 0 {
        editor.edited.prepend(name, "{");
        editor.edited.prepend(end, "}");
    }
}
