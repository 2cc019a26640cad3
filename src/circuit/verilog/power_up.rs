//! Slang runs an `initial` block as it elaborates. It knows no `<=` there, and takes every branch of a choice that rests
//! on an x.

use rustc_hash::FxHashSet;

use super::editor::Editor;
use super::effects::effects;
use super::statements::{Assignment, CASES, after_statement, assignment, simple_statements};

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

/// A `<=` becomes `=` where nothing can tell the two apart: no other use of its variable may run at the power-up.
pub fn assign_at_once(editor: &mut Editor) {
    let (tokens, procedures) = (editor.tokens, &editor.outline.procedures);
    let blocks = procedures.iter().filter(|procedure| procedure.keyword == "initial");
    let statements = blocks.flat_map(|procedure| simple_statements(tokens, procedure.body(tokens)));
    let is_plain = |it: &Assignment| !it.is_blocking && !["#", "@", "repeat"].contains(&tokens.get(it.operator.end));
    let late = Vec::from_iter(statements.filter_map(|it| assignment(tokens, it.start)).filter(is_plain));
    let is_alone = |it: &&Assignment| it.targets.len() == 1;
    let targets = FxHashSet::from_iter(late.iter().filter(is_alone).map(|it| it.targets[0]));
    let may_run = procedures.iter().filter(|procedure| procedure.keyword == "initial" || procedure.is_subroutine());
    let others = may_run.flat_map(|procedure| procedure.tokens.clone()).filter(|at| !targets.contains(at));
    let used = FxHashSet::from_iter(others.map(|at| tokens.get(at)));
    for assignment in late.iter().filter(|it| is_alone(it) && !used.contains(tokens.get(it.targets[0]))) {
        editor.edited.replace_all(assignment.operator.clone(), " = ");
    }
}
