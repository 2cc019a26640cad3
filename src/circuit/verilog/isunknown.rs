//! Finds where a text asks whether a value is an x or a z. Only an assertion's own condition gets a true answer.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::keywords::is_name;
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

/// The variables that are assigned the answer of `$isunknown`, which is always false there.
pub fn flags_of_unknowns<'a>(tokens: &Tokens<'a>) -> FxHashSet<&'a str> {
    let flag = |call: usize| {
        let start = (0..call).rev().find(|&at| [";", "begin", "end"].contains(&tokens.get(at))).map_or(0, |at| at + 1);
        let end = tokens.find(start..tokens.all().end, |token| [";", "?"].contains(&token))?;
        let is_whole = tokens.get(end) == ";" && call < end;
        let sign = tokens.find(start..call, |token| token == "=").filter(|_| is_whole)?;
        let outer = std::iter::successors(Some(start), |&at| Some(tokens.after(at)).filter(|&next| next < sign));
        outer.map(|at| tokens.get(at)).filter(|token| is_name(token)).last()
    };
    tokens.all().filter(|&at| tokens.get(at) == "$isunknown").filter_map(flag).collect()
}

/// The `if` statements whose condition asks, or reads one of those flags.
pub fn branches_on_unknowns(tokens: &Tokens, flags: &FxHashSet<&str>) -> Vec<Range<usize>> {
    let asks = |at: usize| is_test(tokens, at) || flags.contains(tokens.get(at));
    let ifs =
        tokens.all().filter(|&at| tokens.get(at) == "if" && tokens.inside(at + 1).into_iter().flatten().any(asks));
    ifs.filter_map(|at| Some(at..after_statement(tokens, at)?)).collect()
}

/// A condition with each `$isunknown` as a comparison with x, or why it cannot be checked.
pub fn with_plain_tests(condition: &str, flags: &FxHashSet<&str>) -> Result<String, String> {
    let tokens = Tokens::new(condition);
    let mut edited = Edited::new(&tokens);
    let is_unknown = |at: usize| tokens.unknown_digits(at).next().is_some();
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
            name if flags.contains(name) => return Err(format!("`{name}` holds the answer of `$isunknown`")),
            "$countbits" if arguments.clone().any(is_unknown) => return Err("it counts x or z bits".to_owned()),
            // `==` and `!=` give an x here, which fails an assertion whether it is negated or not.
            "=" if ["=", "!"].contains(&tokens.before(at, 1))
                && !["=", "!"].contains(&tokens.before(at, 2))
                && !["=", "?"].contains(&tokens.get(at + 1))
                && (at.saturating_sub(2)..at + 3).any(is_unknown) =>
            {
                return Err("it compares with an x or a z, which gives an x".to_owned());
            }
            _ if compared_digits(&tokens, at).iter().any(|&digit| digit != 'x') => {
                return Err("it tells a z from an x".to_owned());
            }
            _ => {}
        }
    }
    Ok(edited.finish())
}
