//! Yosys evaluates every operand of `?:`, `&&` and `||`. That matters where one that a simulator skips has an effect.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::{Editor, unsupported};
use super::outline::{declarations, mentions};
use super::rewrite::is_report;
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
    let is_call = |&at: &usize| tokens.get(at) == name && !function.tokens.contains(&at);
    // The label after `endfunction` is no call, but the last operand of `?:` is.
    tokens
        .all()
        .filter(is_call)
        .filter(|&at| tokens.before(at, 2) != "endfunction" || tokens.before(at, 1) != ":")
        .collect()
}

/// Whether the text shows that Yosys calls the function only when a simulator does.
pub fn is_always_called(tokens: &Tokens, procedures: &[Procedure], function: &Procedure) -> bool {
    let is_in_function = |at: usize| enclosing(procedures, at).is_some_and(Procedure::is_function);
    let calls = calls(tokens, function);
    // If there is none, it may be called from another file.
    !calls.is_empty() && calls.into_iter().all(|at| !is_in_function(at) && !may_be_skipped(tokens, at))
}

/// What a function assigns beside its result and its own variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Arguments,
    Others,
}

pub type Effects = FxHashMap<String, Effect>;

/// Where an expression of the range may assign: `x++`, or `(x = 1)`.
fn inner_assignments(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    let is_step = |at: usize| {
        ["+", "-"].contains(&tokens.get(at)) && tokens.get(at + 1) == tokens.get(at) && tokens.gap(at + 1).is_empty()
    };
    let assigns = |operator: Range<usize>| {
        let signs: String = operator.clone().map(|at| tokens.get(at)).collect();
        signs.ends_with('=') && signs != "<=" && signs != ">=" && tokens.get(operator.end) != "="
    };
    range.filter(move |&at| {
        let is_enclosed = tokens.before(at, 1) == "(" && tokens.before(at, 2) != "for";
        is_step(at) || is_enclosed && assignment(tokens, at).is_some_and(|it| assigns(it.operator))
    })
}

fn effect(tokens: &Tokens, function: &Procedure, known: &Effects) -> Option<Effect> {
    let own = declarations(tokens, function.tokens.clone()).into_iter().map(|it| it.at).chain(function.name(tokens));
    let own: FxHashSet<&str> = own.map(|at| tokens.get(at)).collect();
    let is_other = |at: usize| !own.contains(tokens.get(at));
    let statements = simple_statements(tokens, function.body(tokens)).into_iter();
    let mut targets = statements.filter_map(|it| assignment(tokens, it.start)).flat_map(|it| it.targets);
    let is_call_with_effect = |at: usize| match known.get(tokens.get(at)).filter(|_| is_other(at)) {
        Some(Effect::Arguments) => {
            mentions(tokens, tokens.inside(at + 1).unwrap_or_default()).into_iter().any(is_other)
        }
        effect => effect.is_some(),
    };
    if targets.any(is_other) || function.body(tokens).any(is_call_with_effect) {
        return Some(Effect::Others);
    }
    function.has_outputs(tokens).then_some(Effect::Arguments)
}

/// Adds the effects of these functions, which may come from the functions that they call.
pub fn add_effects<'a>(tokens: &Tokens, procedures: impl Iterator<Item = &'a Procedure<'a>>, known: &mut Effects) {
    let functions: Vec<&Procedure> = procedures.filter(|it| it.is_function()).collect();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for function in &functions {
            let name = function.name(tokens).map_or("", |at| tokens.get(at));
            if known.get(name) != Some(&Effect::Others)
                && let Some(effect) = effect(tokens, function, known)
            {
                has_grown |= known.insert(name.to_owned(), effect) != Some(effect);
            }
        }
    }
}

/// Where an expression assigns a variable, itself or through a call.
pub fn effects(editor: &Editor) -> Vec<usize> {
    let (tokens, outline, mut known) = (editor.tokens, editor.outline, editor.shared.effects.clone());
    add_effects(tokens, outline.procedures.iter(), &mut known);
    let names: FxHashSet<&str> =
        outline.procedures.iter().filter_map(|it| Some(tokens.get(it.name(tokens)?))).collect();
    let is_call = |&at: &usize| {
        let caller = || outline.procedure(at).and_then(|it| it.name(tokens)).map(|it| tokens.get(it));
        known.contains_key(tokens.get(at))
            && (tokens.get(at + 1) == "(" || tokens.before(at, 1) == "::" || names.contains(tokens.get(at)))
            && caller() != Some(tokens.get(at))
    };
    let inner = outline.procedures.iter().flat_map(|it| inner_assignments(tokens, it.tokens.clone()));
    let mut found: Vec<usize> = tokens.all().filter(is_call).chain(inner).collect();
    found.sort();
    found
}

pub fn refuse_skipped_effects(editor: &mut Editor) {
    let tokens = editor.tokens;
    let reports = tokens.all().filter(|&at| is_report(tokens.get(at)));
    let reported: FxHashSet<usize> = reports.filter_map(|at| tokens.inside(at + 1)).flatten().collect();
    for at in effects(editor) {
        if may_be_skipped(tokens, at) {
            let error =
                unsupported("this assigns a variable in an operand of `?:`, `&&` or `||`, which is not supported");
            editor.refuse(at, error.note("Yosys evaluates every operand").help("write it with `if`"));
        } else if reported.contains(&at) {
            let error = unsupported("this assigns a variable in the argument of a message, which is not supported");
            editor.refuse(at, error.note("messages are left out").help("assign it in a statement of its own"));
        }
    }
}
