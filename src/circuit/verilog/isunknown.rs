//! Finds where a text asks whether a value is an x or a z. Only an assertion's own condition gets a true answer.

use std::ops::Range;

use super::statements::after_statement;
use super::tokens::{Edited, Tokens};

/// The digits that are not 0 or 1 in the literals which an `===` or a `!==` here compares.
fn compared_digits(tokens: &Tokens, at: usize) -> Vec<char> {
    if !["=", "!"].contains(&tokens.get(at)) || tokens.get(at + 1) != "=" || tokens.get(at + 2) != "=" {
        return Vec::new();
    }
    let end = tokens.find(at..tokens.all().end, |token| ["&", "|", "|->", "|=>", ";", "?", ")"].contains(&token));
    (at.saturating_sub(3)..end.unwrap_or(tokens.all().end)).flat_map(|at| tokens.unknown_digits(at)).collect()
}

fn is_test(tokens: &Tokens, at: usize) -> bool {
    tokens.get(at) == "$isunknown" || !compared_digits(tokens, at).is_empty()
}

/// The `if` statements whose condition asks.
pub fn branches_on_unknowns(tokens: &Tokens) -> Vec<Range<usize>> {
    let asks = |&at: &usize| {
        tokens.get(at) == "if" && tokens.inside(at + 1).into_iter().flatten().any(|it| is_test(tokens, it))
    };
    tokens.all().filter(asks).filter_map(|at| Some(at..after_statement(tokens, at)?)).collect()
}

/// A condition with each `$isunknown` as a comparison with x, or why it cannot be checked.
pub fn with_plain_tests(condition: &str) -> Result<String, String> {
    let tokens = Tokens::new(condition);
    let mut edited = Edited::new(&tokens);
    for at in tokens.all() {
        let arguments = tokens.inside(at + 1).unwrap_or_default();
        match tokens.get(at) {
            "$isunknown" if !arguments.is_empty() => {
                edited.replace(at, "(^");
                edited.append(arguments.end, " === 1'bx)");
            }
            // Slang reads these through a macro, and loses the place of their arguments.
            name if name.starts_with('$') && name != "$past" && arguments.clone().any(|it| is_test(&tokens, it)) => {
                return Err(format!("an argument of `{name}` asks whether a value is an x or a z"));
            }
            _ if compared_digits(&tokens, at).iter().any(|&digit| digit != 'x') => {
                return Err("it tells a z from an x".to_owned());
            }
            _ => {}
        }
    }
    Ok(edited.finish())
}
