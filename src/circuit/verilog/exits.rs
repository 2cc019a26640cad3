//! Writes `disable` of a block as a flag that the block's later statements test, since neither reader knows it.

use std::ops::Range;

use super::editor::{Editor, unsupported};
use super::effects::effects;
use super::outline::{Declaration, declarations, mentions};
use super::statements::{LOOPS, after_statement, assignment, loops, simple_statements};
use super::tokens::Tokens;

/// What is in the parentheses of each `for` of the range.
fn loop_heads(tokens: &Tokens, range: Range<usize>) -> Vec<Range<usize>> {
    range.filter(|&at| tokens.get(at) == "for").filter_map(|at| tokens.inside(at + 1)).collect()
}

fn is_output(tokens: &Tokens, declaration: &Declaration) -> bool {
    let before = (0..declaration.first).rev().map(|at| tokens.get(at));
    before
        .take_while(|&token| token != ";")
        .find(|token| ["input", "output", "inout"].contains(token))
        .is_some_and(|it| it != "input")
}

/// A loop runs on to its end with nothing to do, so what its head assigns does not stay where a simulator leaves it.
fn counter_read_outside(editor: &Editor, block: &Range<usize>) -> Option<usize> {
    let (tokens, module) = (editor.tokens, editor.outline.module(block.start));
    let scope = module.map_or(tokens.all(), |module| module.tokens.clone());
    let (counting, declared) = (loops(tokens, scope.clone()), declarations(tokens, scope.clone()));
    let is_local = |name: &str| declared.iter().any(|it| block.contains(&it.at) && tokens.get(it.at) == name);
    let parts =
        loop_heads(tokens, block.clone()).into_iter().flat_map(|head| tokens.split(head, ";").into_iter().step_by(2));
    let assignments = parts.flat_map(|part| tokens.split(part, ",")).filter_map(|it| assignment(tokens, it.start));
    let own = assignments.flat_map(|it| it.targets).map(|at| tokens.get(at));
    let own: Vec<&str> = own.filter(|name| !is_local(name)).collect();
    // Another loop gives it a value first.
    let is_counted = |at: usize| {
        counting.iter().filter(|(it, range)| range.contains(&at) && tokens.get(*it) == tokens.get(at)).any(
            |(it, range)| {
                let start_end = tokens.find(range.start + 2..range.end, |token| token == ";");
                start_end.is_some_and(|end| *it < end && (at == *it || at > end))
            },
        )
    };
    let is_read = |&at: &usize| match declared.iter().find(|declaration| declaration.at == at) {
        Some(declaration) => is_output(tokens, declaration),
        None => !is_counted(at),
    };
    let is_connected = |&at: &usize| tokens.before(at, 1) == "." && [",", ")"].contains(&tokens.get(at + 1));
    let named = mentions(tokens, scope.clone()).into_iter().chain(scope.filter(is_connected));
    named.filter(|&at| own.contains(&tokens.get(at)) && !block.contains(&at)).find(is_read)
}

fn rewrite_block(editor: &mut Editor, block: Range<usize>, exits: &[usize], effects: &[usize]) {
    let (tokens, flag) = (editor.tokens, format!("ptxc_left_{}", block.start));
    if let Some(at) = counter_read_outside(editor, &block) {
        let message =
            format!("`{}` is used outside the block that this leaves, which is not supported", tokens.get(at));
        return editor.refuse(exits[0], unsupported(message).help("copy it to another variable before the `disable`"));
    }
    let first = block.clone().find(|&at| at == exits[0] || LOOPS.contains(&tokens.get(at))).unwrap_or(block.start);
    let statements = simple_statements(tokens, block.clone());
    let is_guarded = |statement: &Range<usize>| declarations(tokens, statement.clone()).is_empty();
    let heads = loop_heads(tokens, first..block.end);
    let is_skipped = |at: &usize| {
        statements.iter().any(|statement| statement.contains(at) && is_guarded(statement))
            || ["+", "-"].contains(&tokens.get(*at)) && heads.iter().any(|head| head.contains(at))
    };
    if let Some(&at) = effects.iter().find(|&at| (first..block.end).contains(at) && !is_skipped(at)) {
        let error = unsupported("this assigns a variable where a `disable` may skip it, which is not supported");
        return editor.refuse(at, error.help("assign it in a statement of its own"));
    }
    for statement in statements.iter().filter(|statement| statement.start >= first) {
        if exits.contains(&statement.start) {
            editor.edited.replace(statement.start, format!("{flag} ="));
            editor.edited.replace(statement.start + 1, "1'b1");
        }
        if is_guarded(statement) {
            editor.edited.prepend(statement.start, &format!(" begin if (!{flag}) "));
            editor.edited.append(statement.end - 1, " end ");
        }
    }
    for condition in (first..block.end).filter(|&at| tokens.get(at) == "while").filter_map(|at| tokens.inside(at + 1)) {
        editor.edited.append(condition.start - 1, &format!("!{flag} && ("));
        editor.edited.prepend(condition.end, ")");
    }
    editor.edited.prepend(block.start, &format!(" begin (* nosync *) reg {flag}; {flag} = 1'b0; "));
    editor.edited.append(block.end - 1, " end ");
}

pub fn rewrite_exits(editor: &mut Editor) {
    let (tokens, outline, effects) = (editor.tokens, editor.outline, effects(editor));
    for procedure in &outline.procedures {
        let is_exit = |&at: &usize| tokens.get(at) == "disable" && tokens.get(at + 2) == ";";
        let mut exits: Vec<usize> = procedure.tokens.clone().filter(is_exit).collect();
        let is_named_block = |&at: &usize| tokens.get(at) == "begin" && tokens.get(at + 1) == ":";
        // Inner blocks come first, so that they hide a name, and the text of outer ones goes around theirs.
        for start in procedure.tokens.clone().rev().filter(is_named_block) {
            if exits.is_empty() {
                break;
            }
            let block = start..after_statement(tokens, start).unwrap_or(start).min(tokens.all().end);
            let is_own = |at: &mut usize| block.contains(at) && tokens.get(*at + 1) == tokens.get(start + 2);
            let own: Vec<usize> = exits.extract_if(.., is_own).collect();
            if !own.is_empty() {
                rewrite_block(editor, block, &own, &effects);
            }
        }
    }
}
