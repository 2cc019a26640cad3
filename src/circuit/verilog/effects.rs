//! Yosys evaluates every operand of `?:`, `&&` and `||`. That matters where one that a simulator skips has an effect.

use rustc_hash::FxHashSet;

use super::editor::{Editor, unsupported};
use super::outline::declarations;
use super::statements::{Procedure, assignment, enclosing, simple_statements};
use super::tokens::Tokens;

/// Whether one of those operators comes before this token in its statement or its condition.
fn may_be_skipped(tokens: &Tokens, at: usize) -> bool {
    let is_double = |at: usize| ["&", "|"].contains(&tokens.get(at)) && tokens.get(at + 1) == tokens.get(at);
    let ends_condition =
        |open: usize| ["if", "case", "while"].contains(&tokens.before(open, 1)) && tokens.after(open) <= at;
    let before = (0..at).rev().take_while(|&it| ![";", "begin", "end", "else"].contains(&tokens.get(it)));
    let before: Vec<usize> = before.collect();
    let start = before.iter().find(|&&open| ends_condition(open)).map_or(0, |&open| tokens.after(open));
    before.into_iter().any(|it| it >= start && (tokens.get(it) == "?" || is_double(it)))
}

fn calls(tokens: &Tokens, function: &Procedure) -> Vec<usize> {
    let name = function.name(tokens).map_or("", |at| tokens.get(at));
    let is_call = |&at: &usize| tokens.get(at) == name && tokens.before(at, 1) != ":" && !function.tokens.contains(&at);
    tokens.all().filter(is_call).collect()
}

/// Whether the text shows that Yosys calls the function only when a simulator does.
pub fn is_always_called(tokens: &Tokens, procedures: &[Procedure], function: &Procedure) -> bool {
    let is_in_function = |at: usize| enclosing(procedures, at).is_some_and(|caller| caller.keyword == "function");
    let calls = calls(tokens, function);
    // If there is none, it may be called from another file.
    !calls.is_empty() && calls.into_iter().all(|at| !is_in_function(at) && !may_be_skipped(tokens, at))
}

/// Whether it assigns more than its result and its own variables.
fn has_effect(tokens: &Tokens, function: &Procedure) -> bool {
    let own = declarations(tokens, function.tokens.clone()).into_iter().map(|it| it.at).chain(function.name(tokens));
    let own: FxHashSet<&str> = own.map(|at| tokens.get(at)).collect();
    let statements = simple_statements(tokens, function.body(tokens)).into_iter();
    let mut targets = statements.filter_map(|it| assignment(tokens, it.start)).flat_map(|it| it.targets);
    targets.any(|at| !own.contains(tokens.get(at)))
        || function.tokens.clone().any(|at| ["output", "inout", "ref"].contains(&tokens.get(at)))
}

pub fn refuse_skipped_effects(editor: &mut Editor) {
    let (tokens, procedures) = (editor.tokens, &editor.outline.procedures);
    let functions = procedures.iter().filter(|it| it.keyword == "function" && has_effect(tokens, it));
    let is_step = |&at: &usize| {
        ["+", "-"].contains(&tokens.get(at)) && tokens.get(at + 1) == tokens.get(at) && tokens.gap(at + 1).is_empty()
    };
    let steps = procedures.iter().flat_map(|procedure| procedure.tokens.clone()).filter(is_step);
    for at in functions.flat_map(|it| calls(tokens, it)).chain(steps).filter(|&at| may_be_skipped(tokens, at)) {
        let error = unsupported("this assigns a variable in an operand of `?:`, `&&` or `||`, which is not supported");
        editor.refuse(at, error.note("Yosys evaluates every operand").help("write it with `if`"));
    }
}
