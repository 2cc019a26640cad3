//! The `if` and `case` statements whose branch is picked as the design runs, and not by the elaborator.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::cases::items;
use super::editor::Editor;
use super::statements::{CASES, after_reference, after_statement, loops};
use super::tokens::Tokens;

pub struct Choice {
    /// The condition or the selector.
    pub head: Range<usize>,
    /// One of them is taken. An empty one stands for a missing `else` or `default`.
    pub branches: Vec<Range<usize>>,
    /// Of an `if` that is directly in a block: that block with what it tests, and whether it negates that.
    pub test: Option<((usize, String), bool)>,
}

/// What a condition tests, and whether it negates that: `!s`, `~s` and `s == 0` all negate `s`.
pub fn polarity(tokens: &Tokens, condition: Range<usize>) -> (Range<usize>, bool) {
    let (mut rest, mut is_negated) = (tokens.bare(condition), false);
    loop {
        let after_operand = |at| if tokens.get(at) == "(" { tokens.after(at) } else { after_reference(tokens, at) };
        let end = after_operand(rest.start).min(rest.end);
        let (operand, negates) = match (tokens.get(end), tokens.get(end + 1)) {
            _ if ["!", "~"].contains(&tokens.get(rest.start)) && after_operand(rest.start + 1) == rest.end => {
                (rest.start + 1..rest.end, true)
            }
            (sign @ ("=" | "!"), "=") if end < rest.end => match &*tokens.joined(end + 2..rest.end) {
                "0" | "'0" | "1'b0" | "1'd0" | "1'h0" => (rest.start..end, sign == "="),
                "1" | "1'b1" | "1'd1" | "1'h1" => (rest.start..end, sign == "!"),
                _ => return (rest, is_negated),
            },
            _ => return (rest, is_negated),
        };
        (rest, is_negated) = (tokens.bare(operand), is_negated != negates);
    }
}

/// The text that a condition shares with its opposite, and which of the two it is.
fn test(editor: &Editor, condition: Range<usize>) -> (String, bool) {
    let tokens = editor.tokens;
    let (tested, is_negated) = polarity(tokens, condition.clone());
    let (whole, text) = (tokens.joined(condition), tokens.joined(tested.clone()));
    // Of several bits, `~s` and `s != 1` are not `!s`.
    let declared = editor.outline.module(tested.start).map_or(&[][..], |module| module.declarations(&text));
    let is_wide = text.contains(':') || declared.iter().any(|it| it.packed(tokens).is_some());
    if is_wide && whole.replacen(&text, "", 1).replace("1'", "").contains(['~', '1']) {
        return (whole, false);
    }
    let is_one_comparison = text.matches(['<', '>', '=', '!', '&', '|', '^', '?']).count() == 2;
    let opposites = [("!=", "=="), ("<=", ">"), (">=", "<")];
    match opposites.into_iter().find(|(sign, _)| is_one_comparison && text.contains(sign)) {
        Some((sign, opposite)) => (text.replace(sign, opposite), !is_negated),
        None => (text, is_negated),
    }
}

/// The `then` and the `else` of the `if` with this condition.
pub fn branches(tokens: &Tokens, condition: &Range<usize>) -> Option<[Range<usize>; 2]> {
    let middle = after_statement(tokens, condition.end + 1)?;
    let end = if tokens.get(middle) == "else" { after_statement(tokens, middle + 1)? } else { middle };
    Some([condition.end + 1..middle, middle..end])
}

/// That of a variable or a part of one, if numbers give it.
pub fn width(editor: &Editor, selector: Range<usize>) -> Option<u32> {
    let (tokens, at) = (editor.tokens, selector.start);
    let span = |range| {
        let text = tokens.joined(range);
        let (left, right) = text.split_once(':')?;
        left.parse::<u32>().ok()?.abs_diff(right.parse().ok()?).checked_add(1)
    };
    match tokens.inside(at + 1) {
        Some(select) if select.end + 1 == selector.end => span(select),
        None if selector.len() == 1 => {
            span(editor.outline.module(at)?.declarations(tokens.get(at)).first()?.packed(tokens)?)
        }
        _ => None,
    }
}

/// Whether there is a label for each value. Where the text does not show the width, any power of two will do.
fn is_full(editor: &Editor, selector: Range<usize>, labels: Vec<Range<usize>>) -> bool {
    let tokens = editor.tokens;
    let sized = labels.iter().filter(|label| label.len() == 2).find_map(|label| tokens.get(label.start).parse().ok());
    let values = |label: &Range<usize>| {
        2u64.saturating_pow(label.clone().flat_map(|at| tokens.unknown_digits(at)).count() as u32)
    };
    let count = labels.iter().map(values).fold(0, u64::saturating_add);
    labels.into_iter().all(|label| editor.variables(label).is_empty())
        && match width(editor, selector).or(sized) {
            Some(width) => count >= 2u64.saturating_pow(width),
            None => count > 1 && count.is_power_of_two(),
        }
}

/// Each comes after those inside it, and those before it.
pub fn choices(editor: &Editor, body: Range<usize>) -> Vec<Choice> {
    let tokens = editor.tokens;
    let counters: FxHashSet<&str> = loops(tokens, body.clone()).into_iter().map(|(it, _)| tokens.get(it)).collect();
    let varies = |range| editor.variables(range).into_iter().any(|at| !counters.contains(tokens.get(at)));
    let (mut found, mut blocks) = (Vec::new(), Vec::new());
    for at in body {
        match (tokens.get(at), tokens.inside(at + 1)) {
            ("begin", _) => blocks.push(at),
            ("end", _) => drop(blocks.pop()),
            ("if", Some(head)) if varies(head.clone()) => {
                let (tested, is_negated) = test(editor, head.clone());
                let block = blocks.last().filter(|_| ![")", "else", ":", "default"].contains(&tokens.before(at, 1)));
                let test = block.map(|&block| ((block, tested), is_negated));
                found.extend(branches(tokens, &head).map(|it| Choice { head, branches: it.into(), test }));
            }
            (keyword, Some(head)) if CASES.contains(&keyword) => {
                let Some(items) = items(tokens, at) else { continue };
                let labels: Vec<_> = items.iter().flat_map(|(labels, _)| tokens.split(labels.clone(), ",")).collect();
                if varies(head.clone()) || labels.iter().cloned().any(varies) {
                    let is_whole = labels.iter().any(Range::is_empty) || is_full(editor, head.clone(), labels);
                    let none = (!is_whole).then_some(head.end..head.end);
                    let branches = items.into_iter().map(|(_, statement)| statement).chain(none).collect();
                    found.push(Choice { head, branches, test: None });
                }
            }
            _ => {}
        }
    }
    found.reverse();
    found.sort_by_key(|choice| choice.branches.iter().map(|branch| branch.end).max());
    found
}
