//! Slang runs an `initial` block as it elaborates, and takes every branch of a choice that rests on an x.

use super::editor::Editor;
use super::effects::effects;
use super::statements::{CASES, after_statement};

/// An `if` takes its `else` then, as in a simulator. A check under such a choice gets a twin that claims an x, which is
/// reported as a claim about the power-up.
pub fn guard_power_up(editor: &mut Editor) {
    let (tokens, outline, effects) = (editor.tokens, editor.outline, effects(editor));
    let blocks = outline.procedures.iter().filter(|procedure| procedure.keyword == "initial");
    for at in blocks.flat_map(|procedure| procedure.tokens.clone()) {
        let is_if = tokens.get(at) == "if";
        let head = tokens.inside(at + 1).filter(|_| is_if || CASES.contains(&tokens.get(at)));
        let Some(head) = head.filter(|head| !editor.variables(head.clone()).is_empty()) else { continue };
        let Some(end) = after_statement(tokens, at) else { continue };
        let has = |keyword: &&str| (at..end).any(|at| tokens.get(at) == *keyword);
        if let Some(check) = ["assume", "restrict", "assert", "cover"].into_iter().find(has)
            && !effects.iter().any(|effect| head.contains(effect))
        {
            let (value, otherwise) = (tokens.line(head.clone()), if is_if { "" } else { "else" });
            let twin = format!(" begin if ((({value}) == ({value})) === 1'bx) begin {check} (1'bx); end {otherwise} ");
            editor.edited.prepend(at, &twin);
            editor.edited.append(end - 1, " end ");
        }
        if is_if {
            editor.edited.append(head.start - 1, "(!(");
            editor.edited.prepend(head.end, ")) === 1'b0");
        }
    }
}
