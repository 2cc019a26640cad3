//! Slang runs an `initial` block as it elaborates, and knows no `<=` there. It takes every branch that it cannot rule
//! out at a glance: those that rest on an x or a signal, and most items of a case.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::cases::items;
use super::editor::{Editor, unsupported};
use super::effects::effects;
use super::keywords::is_name;
use super::outline::{Declaration, Meaning};
use super::rewrite::is_report;
use super::shared::Digit;
use super::statements::{Assignment, CASES, after_statement, assignment, simple_statements};

/// Slang refuses to store what has no value yet.
fn stored(condition: &str) -> String {
    format!(" begin static reg ptxc_known; ptxc_known = !({condition}); ")
}

/// Slang has no value for the word of a memory at the power-up.
fn reads_memory(editor: &Editor, mut range: Range<usize>) -> bool {
    let (tokens, module) = (editor.tokens, editor.outline.module(range.start));
    let is_outside = |it: &Declaration| it.dimensions > 0 && editor.outline.procedure(it.at).is_none();
    range.any(|at| {
        module.is_some_and(|it| {
            it.declarations(tokens.get(at)).iter().any(|it| it.meaning == Meaning::Signal && is_outside(it))
        })
    })
}

/// An `if` on an x takes its `else`, as in a simulator. A check under such a choice gets a twin that claims an x, which
/// is reported as a claim about the power-up. Any other choice is first [`stored`].
fn guard_choice(editor: &mut Editor, at: usize, is_in_block: bool, has_effect: bool) -> Option<()> {
    let (tokens, is_if) = (editor.tokens, editor.tokens.get(at) == "if");
    let head = tokens.inside(at + 1).filter(|head| !editor.variables(head.clone()).is_empty())?;
    let (end, value) = (after_statement(tokens, at)?, tokens.line(head.clone()));
    let has = |keyword: &&str| is_in_block && (at..end).any(|at| tokens.get(at) == *keyword);
    let opening = match ["assume", "restrict", "assert", "cover"].into_iter().find(has) {
        Some(check) => {
            let otherwise = if is_if { "" } else { "else" };
            format!(" begin if ((({value}) == ({value})) === 1'bx) begin {check} (1'bx); end {otherwise} ")
        }
        None => stored(&value),
    };
    let only_reports = || simple_statements(tokens, at..end).iter().all(|it| is_report(tokens.get(it.start)));
    if (is_in_block || reads_memory(editor, head.clone())) && !has_effect && !only_reports() {
        editor.edited.prepend(at, &opening);
        editor.edited.append(end - 1, " end ");
    }
    if is_if {
        editor.edited.append(head.start - 1, "(!(");
        editor.edited.prepend(head.end, ")) === 1'b0");
    }
    Some(())
}

fn guard_loop(editor: &mut Editor, at: usize) -> Option<()> {
    let (tokens, head) = (editor.tokens, editor.tokens.inside(at + 1)?);
    let (body, end) = (head.end + 1, after_statement(tokens, head.end + 1)?);
    let condition = if tokens.get(at) == "for" { tokens.split(head, ";").get(1)?.clone() } else { head };
    if reads_memory(editor, condition.clone()) {
        editor.edited.prepend(body, &stored(&tokens.line(condition)));
        editor.edited.append(end - 1, " end ");
    }
    Some(())
}

pub fn guard_power_up(editor: &mut Editor) {
    let (tokens, outline, shared, effects) = (editor.tokens, editor.outline, editor.shared, effects(editor));
    for procedure in outline.procedures.iter().filter(|procedure| shared.runs_at_power_up(tokens, procedure)) {
        // The inner ones come first, so that the edits of the outer ones go round theirs.
        for at in procedure.tokens.clone().rev() {
            let has_effect = || effects.iter().any(|effect| (at..tokens.after(at + 1)).contains(effect));
            match tokens.get(at) {
                "for" | "while" => guard_loop(editor, at),
                "if" | "case" | "casez" | "casex" => guard_choice(editor, at, !procedure.is_subroutine(), has_effect()),
                _ => None,
            };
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
    // A hierarchical name or a `let` may be another name for a variable.
    let has_let = tokens.all().any(|at| tokens.get(at) == "let");
    let is_alone = |it: &&Assignment| {
        !has_let && it.targets.len() == 1 && (it.targets[0]..it.operator.start).all(|at| tokens.get(at) != ".")
    };
    let targets = FxHashSet::from_iter(late.iter().filter(is_alone).map(|it| it.targets[0]));
    let may_run = procedures.iter().filter(|procedure| procedure.keyword == "initial" || procedure.is_subroutine());
    let others = may_run.flat_map(|procedure| procedure.tokens.clone()).filter(|at| !targets.contains(at));
    let used = FxHashSet::from_iter(others.map(|at| tokens.get(at)));
    for assignment in late.iter().filter(|it| is_alone(it) && !used.contains(tokens.get(it.targets[0]))) {
        editor.edited.replace_all(assignment.operator.clone(), " = ");
    }
}

/// Whether the label has a digit or a constant that may be a wildcard. Slang takes `==?` only before a constant.
fn may_be_wild(editor: &Editor, label: Range<usize>) -> bool {
    let (tokens, variables) = (editor.tokens, editor.variables(label.clone()));
    let is_constant = |at| is_name(tokens.get(at)) && tokens.before(at, 1) != "'" && !variables.contains(&at);
    let is_wild = |at| tokens.get(at) == "?" || tokens.unknown_digits(at).next().is_some() || is_constant(at);
    variables.is_empty() || tokens.outside_indices(label).any(is_wild)
}

/// Whether `head` matches one of these labels of a case of this kind. It is never an x.
fn matches(editor: &Editor, kind: &str, head: &str, labels: &[Range<usize>]) -> String {
    let equals = |label: &Range<usize>| if may_be_wild(editor, label.clone()) { "==?" } else { "==" };
    let test = |range: &Range<usize>| match (kind, editor.tokens.line(range.clone())) {
        ("inside", label) => format!(" || ({head} inside {{{label}}}) === 1'b1"),
        ("casez", label) => format!(" || ({head} {} ({label})) === 1'b1 || {head} === ({label})", equals(range)),
        ("casex", label) => format!(" || ({head} {} ({label})) !== 1'b0", equals(range)),
        (_, label) => format!(" || {head} === ({label})"),
    };
    format!("(1'b0{})", String::from_iter(labels.iter().map(test)))
}

/// The case at `at` becomes a row of `if`s. A long table would nest too deeply with `else`.
fn as_ifs(editor: &mut Editor, at: usize) -> Option<()> {
    let (tokens, head, mut items) = (editor.tokens, editor.tokens.inside(at + 1)?, items(editor.tokens, at)?);
    let (end, is_inside) = (items.last()?.1.end, tokens.get(head.end + 1) == "inside");
    items[0].0.start += usize::from(is_inside);
    let default = items.iter().position(|(labels, _)| tokens.get(labels.end) == "default");
    let labels_of =
        |item: usize| if Some(item) == default { Vec::new() } else { tokens.split(items[item].0.clone(), ",") };
    let labels_from = |first: usize| Vec::from_iter((first..items.len()).flat_map(labels_of));
    let (kind, name) = (if is_inside { "inside" } else { tokens.get(at) }, format!("ptxc_head_{at}"));
    let (shared, procedure) = (editor.shared, editor.outline.procedure(at)?);
    if kind == "casez" && labels_from(0).into_iter().any(|label| shared.may_have(Digit::X, tokens, label)) {
        editor.refuse(at, unsupported("a label of this `casez` may have an x, and it may run at the power-up"));
    } else if kind == "casez" && shared.may_store(Digit::Z, tokens, procedure) {
        let error = unsupported("this `casez` may run at the power-up, where a variable or its head may have a z");
        editor.refuse(at, error.note("Yosys cannot tell an x from a wildcard there"));
    }
    for (item, (labels, statement)) in items.iter().enumerate() {
        let test = match default == Some(item) {
            true => format!("!{}", matches(editor, kind, &name, &labels_from(item))),
            false => matches(editor, kind, &name, &labels_of(item)),
        };
        let start = statement.start + usize::from(tokens.get(statement.start) == ":");
        let before = if item == 0 { "" } else { "end" };
        editor
            .edited
            .replace_all(labels.start..start, format!(" {before} if ({name}_open && {test}) begin {name}_open = 0; "));
    }
    // The head is as wide as the widest label, and signed only if they all are.
    let operands = [head.clone()].into_iter().chain(labels_from(0).into_iter().filter(|_| !is_inside));
    let all = Vec::from_iter(operands.map(|operand| format!("({})", tokens.line(operand)))).join(" | ");
    editor.edited.replace(at, format!(" begin var automatic type({all} | 1'sb0) {name}_0 = 0, {name} = 1'b1 ? "));
    editor.edited.replace_all(
        head.end..head.end + 1 + usize::from(is_inside),
        format!(") : {name}_0; automatic bit {name}_open = 1; "),
    );
    editor.edited.replace(end, " end end ");
    Some(())
}

pub fn take_one_item(editor: &mut Editor) {
    let (tokens, shared) = (editor.tokens, editor.shared);
    let procedures = editor.outline.procedures.iter().filter(|procedure| shared.runs_at_power_up(tokens, procedure));
    for at in procedures.flat_map(|it| it.tokens.clone()).filter(|&at| CASES.contains(&tokens.get(at))) {
        as_ifs(editor, at);
    }
}
