//! Blocks that wait for several edges, as Yosys's own reader should see them. Slang checks these itself.

use std::ops::Range;

use super::assertions::is_alarm;
use super::editor::{Editor, unsupported};
use super::statements::{CASES, Procedure, after_reference, after_statement, assignment, loops, simple_statements};
use super::tokens::Tokens;

/// What a condition tests, and whether it negates that: `!s`, `~s` and `s == 0` all negate `s`.
fn polarity(tokens: &Tokens, condition: Range<usize>) -> (Range<usize>, bool) {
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

/// The `then` and the `else` of the `if` with this condition.
fn branches(tokens: &Tokens, condition: &Range<usize>) -> Option<[Range<usize>; 2]> {
    let middle = after_statement(tokens, condition.end + 1)?;
    let end = if tokens.get(middle) == "else" { after_statement(tokens, middle + 1)? } else { middle };
    Some([condition.end + 1..middle, middle..end])
}

/// Whether all that these statements assign is constant.
fn assigns_constants(editor: &Editor, branch: Range<usize>) -> bool {
    let tokens = editor.tokens;
    let assignments =
        simple_statements(tokens, branch.clone()).into_iter().filter_map(|it| assignment(tokens, it.start));
    let targets: Vec<usize> = assignments.flat_map(|it| it.targets).collect();
    let counters: Vec<&str> = loops(tokens, branch.clone()).into_iter().map(|(at, _)| tokens.get(at)).collect();
    editor.variables(branch).into_iter().all(|at| targets.contains(&at) || counters.contains(&tokens.get(at)))
}

/// Refuses an edge that leads to the ordinary branch, and puts the clock first, where a check's cell will show it.
pub fn order_edges(editor: &mut Editor, procedure: &Procedure) {
    let (tokens, body) = (editor.tokens, procedure.body(editor.tokens));
    let Some(events) = procedure.events(tokens).filter(|_| procedure.is_clocked(tokens)) else { return };
    let edges: Vec<_> =
        tokens.split(events.clone(), ",").into_iter().flat_map(|part| tokens.split(part, "or")).collect();
    if edges.len() < 2 || edges.iter().any(|edge| edge.len() < 2) {
        return;
    }
    let choices = body.clone().filter(|&at| tokens.get(at) == "if" || CASES.contains(&tokens.get(at)));
    let heads: Vec<Range<usize>> = choices.filter_map(|at| tokens.inside(at + 1)).collect();
    let (mut clocks, mut resets) = (Vec::new(), Vec::new());
    for edge in edges {
        let signal = tokens.bare(edge.start + 1..edge.end);
        let (signal, is_inverted) = polarity(tokens, signal);
        let name = tokens.joined(signal.clone());
        let names_it =
            |head: &&Range<usize>| (head.start..head.end).any(|at| tokens.joined(at..at + signal.len()) == name);
        let Some(head) = heads.iter().find(names_it) else {
            clocks.push(tokens.line(edge));
            continue;
        };
        let (tested, is_negated) = polarity(tokens, head.clone());
        if tokens.before(head.start, 2) == "if"
            && tokens.joined(tested) == name
            && (is_negated != is_inverted) != (tokens.get(edge.start) == "negedge")
            && branches(tokens, head).is_some_and(|[_, otherwise]| !assigns_constants(editor, otherwise))
        {
            let message = format!("this block waits for `{}`, but tests for the other level", tokens.line(edge).trim());
            let help = "`posedge rst` goes with `if (rst)`, and `negedge rst_n` with `if (!rst_n)`";
            return editor.refuse(head.start, unsupported(message).help(help));
        }
        resets.push(tokens.line(edge));
    }
    let is_check = |at| ["assert", "assume", "restrict", "cover"].contains(&tokens.get(at)) || is_alarm(tokens.get(at));
    if clocks.len() > 1 && body.clone().any(is_check) {
        let error = unsupported("this block has a check, and more than one edge that could be its clock");
        editor.refuse(events.start, error.help("wait for the clock alone, or test each reset with an `if`"));
    } else if body.clone().any(is_check) {
        editor.edited.replace_all(events, [clocks, resets].concat().join("or "));
    }
}
