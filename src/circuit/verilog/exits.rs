//! Writes `disable` of a block as a flag that the block's later statements test, since neither reader knows it.

use std::ops::Range;

use super::editor::{Editor, unsupported};
use super::outline::{declarations, mentions};
use super::statements::{LOOPS, after_statement, loops, simple_statements};

/// A loop runs on to its end with nothing to do, so its variable does not stay where a simulator leaves it.
fn counter_read_outside(editor: &Editor, block: &Range<usize>) -> Option<usize> {
    let (tokens, module) = (editor.tokens, editor.outline.module(block.start));
    let scope = module.map_or(tokens.all(), |module| module.tokens.clone());
    let (counting, declared) = (loops(tokens, scope.clone()), declarations(tokens, scope.clone()));
    let is_local = |name: &str| declared.iter().any(|it| block.contains(&it.at) && tokens.get(it.at) == name);
    let own =
        counting.iter().filter(|(variable, _)| block.contains(variable)).map(|(variable, _)| tokens.get(*variable));
    let own: Vec<&str> = own.filter(|name| !is_local(name)).collect();
    mentions(tokens, scope).into_iter().filter(|&at| own.contains(&tokens.get(at)) && !block.contains(&at)).find(
        |&at| {
            let is_counted =
                counting.iter().any(|(it, range)| range.contains(&at) && tokens.get(*it) == tokens.get(at));
            !is_counted && !declared.iter().any(|declaration| declaration.at == at)
        },
    )
}

fn rewrite_block(editor: &mut Editor, block: Range<usize>, exits: &[usize]) {
    let (tokens, flag) = (editor.tokens, format!("ptxc_left_{}", block.start));
    if let Some(at) = counter_read_outside(editor, &block) {
        let message =
            format!("`{}` is used outside the block that this leaves, which is not supported", tokens.get(at));
        return editor.refuse(exits[0], unsupported(message).help("copy it to another variable before the `disable`"));
    }
    let first = block.clone().find(|&at| at == exits[0] || LOOPS.contains(&tokens.get(at))).unwrap_or(block.start);
    for statement in simple_statements(tokens, block.clone()).into_iter().filter(|statement| statement.start >= first) {
        if exits.contains(&statement.start) {
            editor.edited.replace(statement.start, format!("{flag} ="));
            editor.edited.replace(statement.start + 1, "1'b1");
        }
        if declarations(tokens, statement.clone()).is_empty() {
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
    let (tokens, outline) = (editor.tokens, editor.outline);
    for procedure in &outline.procedures {
        let is_exit = |&at: &usize| tokens.get(at) == "disable" && tokens.get(at + 2) == ";";
        let exits: Vec<usize> = procedure.tokens.clone().filter(is_exit).collect();
        let is_named_block = |&at: &usize| !exits.is_empty() && tokens.get(at) == "begin" && tokens.get(at + 1) == ":";
        // Inner blocks come first, so that the text of outer ones goes around theirs.
        for start in procedure.tokens.clone().rev().filter(is_named_block) {
            let block = start..after_statement(tokens, start).unwrap_or(start).min(tokens.all().end);
            let is_own = |at: &usize| block.contains(at) && tokens.get(at + 1) == tokens.get(start + 2);
            let own: Vec<usize> = exits.iter().copied().filter(is_own).collect();
            if !own.is_empty() {
                rewrite_block(editor, block, &own);
            }
        }
    }
}
