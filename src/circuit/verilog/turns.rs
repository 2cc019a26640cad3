//! What the text of a loop shows of its turns.

use std::ops::RangeInclusive;

use super::classic::needs_slang;
use super::editor::{Editor, unsupported};
use super::script::MOST_OPEN_TURNS;
use super::statements::{Procedure, after_statement, assignment, loops, simple_statements};

/// That of a variable, if numbers give it.
fn width(editor: &Editor, at: usize) -> Option<u32> {
    let tokens = editor.tokens;
    let range = tokens.joined(editor.outline.module(at)?.declarations(tokens.get(at)).first()?.packed(tokens)?);
    let (left, right) = range.split_once(':')?;
    left.parse::<u32>().ok()?.abs_diff(right.parse().ok()?).checked_add(1)
}

/// Yosys's own reader counts in 32 bits or more, so a narrow counter never wraps around there.
pub fn refuse_wrapping_counters(editor: &mut Editor, procedure: &Procedure) {
    let tokens = editor.tokens;
    for (at, range) in loops(tokens, procedure.tokens.clone()) {
        let (name, head) = (tokens.get(at), tokens.inside(range.start + 1).unwrap_or_default());
        let declarations = editor.outline.module(at).map_or(&[][..], |module| module.declarations(name));
        let Some(declaration) = declarations.iter().rfind(|it| it.at <= at) else { continue };
        let is_narrow =
            declaration.packed(tokens).is_some() || ["byte", "shortint"].contains(&tokens.before(declaration.first, 1));
        let (true, [_, condition, next]) = (is_narrow, &tokens.split(head, ";")[..]) else { continue };
        let step = tokens.joined(next.clone()).replace(name, "");
        let is_rising = ["=+", "+=", "++"].iter().any(|form| step.starts_with(form));
        let is_falling = ["=-", "-=", "--"].iter().any(|form| step.starts_with(form));
        let is_one_bound = tokens.get(condition.start) == name
            && ["<", ">"].contains(&tokens.get(condition.start + 1))
            && tokens.find(condition.clone(), |token| ["&", "|", "?"].contains(&token)).is_none();
        if !is_one_bound || !is_rising && !is_falling {
            editor.refuse(at, needs_slang(&format!("a loop that may end because `{name}` wraps around")));
        } else if let Some(width) = width(editor, at).filter(|&width| width < 31)
            && is_rising
            && tokens.get(condition.start + 1) == "<"
            && editor.variables(condition.start + 1..condition.end).is_empty()
            && !procedure.is_subroutine()
        {
            let goes_on = format!("{} {}", (1u32 << width) - 1, tokens.line(condition.start + 1..condition.end));
            let error = unsupported(format!("this loop never ends, since `{name}` wraps around before its bound"));
            let refusal = editor.refusal_if(&goes_on, at, error.help("count with an `integer`"));
            editor.edited.prepend(range.start, &format!(" begin begin : ptxc_loop_{at} {refusal} end "));
            editor.edited.append(range.end - 1, " end ");
        }
    }
}

/// The lines of the loops whose number of turns may depend on a signal. Slang unrolls such a loop up to its limit.
pub fn open_loops(editor: &Editor) -> Vec<RangeInclusive<usize>> {
    let (tokens, mut found) = (editor.tokens, Vec::new());
    for procedure in editor.outline.procedures.iter().filter(|it| it.keyword != "initial") {
        let counted = loops(tokens, procedure.tokens.clone());
        let is_counter = |at: usize| counted.iter().any(|(it, _)| tokens.get(*it) == tokens.get(at));
        let is_irregular = |start: usize| {
            counted.iter().filter(|(_, range)| range.start == start).any(|(variable, range)| {
                let statements = simple_statements(tokens, range.clone()).into_iter();
                let mut targets = statements.filter_map(|it| assignment(tokens, it.start)).flat_map(|it| it.targets);
                // A narrow counter may wrap around before its bound.
                width(editor, *variable).is_some_and(|width| width <= MOST_OPEN_TURNS.ilog2())
                    || targets.any(|at| tokens.get(at) == tokens.get(*variable))
            })
        };
        for at in procedure.tokens.clone() {
            let is_open = match (tokens.get(at), tokens.inside(at + 1)) {
                ("while" | "do", _) => true,
                ("for" | "repeat", Some(head)) => {
                    !editor.variables(head).into_iter().all(is_counter) || is_irregular(at)
                }
                _ => false,
            };
            let end = is_open.then(|| after_statement(tokens, at)).flatten();
            found.extend(end.map(|end| tokens.line_of(at)..=tokens.line_of(end - 1)));
        }
    }
    found
}
