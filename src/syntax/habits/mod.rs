//! Syntax errors with a known cause: mostly what people bring from PRISM, Verilog, C and Python.

mod questions;
mod structure;

use std::ops::Range;

use super::explain::Site;
use super::lexer::Kind;
use super::words::{CONTEXTUAL_KEYWORDS, KEYWORDS};
use crate::diagnostic::{Diagnostic, Span, closest};

/// Replaces some tokens by others.
pub struct Edit {
    pub range: Range<usize>,
    pub with: Vec<Kind>,
}

pub struct Habit {
    pub error: Diagnostic,
    /// What was meant. Without one, the parser skips the statement, rule or item.
    pub edit: Option<Edit>,
    /// Whether to report it even if a missing token would explain the error as well.
    pub sure: bool,
}

type Recogniser = fn(&Site) -> Option<Habit>;

/// What was written, what this language writes where the grammar allows it, and what that is.
const TRANSLATIONS: &[(&[&str], &str, &str)] = &[
    (&["=", ":="], "==", "a comparison"),
    (&["===", "<=>", "<->"], "==", "equality, also of Booleans,"),
    (&["==", ":="], "=", "a definition"),
    (&["!==", "<>", "≠"], "!=", "inequality"),
    (&["≤"], "<=", "\"at most\""),
    (&["≥"], ">=", "\"at least\""),
    (&["&", "and", "∧"], "&&", "conjunction"),
    (&["|", "or", "∨"], "||", "disjunction"),
    (&["~", "¬"], "!", "negation"),
    (&["→"], "->", "the arrow"),
    (&["->", "implies", "⇒", "→"], "=>", "implication"),
    (&["mod"], "%", "the remainder"),
    (&["−", "–"], "-", "minus"),
    (&["...", "..=", ":", "to"], "..", "a range, which includes both ends,"),
    (&["’", "′", "`"], "'", "the prime"),
    (&["+", "||", ","], "|", "the bar between branches"),
    (&["=>", ":"], "->", "the arrow after a guard"),
    (&["else", "default"], "otherwise", "a rule without a guard"),
    (&["if"], "when", "a rule's guard"),
    (&["module", "proctype", "proc", "instance"], "process", "a process"),
    (&["formula", "fn", "fun", "func", "function", "wire", "assign"], "def", "a named expression"),
    (&["parameter", "localparam"], "const", "a constant"),
    (&["global", "reg", "logic"], "var", "a variable"),
    (&["var", "const", "def"], "let", "a name inside a block"),
    (&["assert", "invariant", "ltl"], "property", "a claim"),
    (&["scalarset"], "sort", "a set of interchangeable values"),
    (&["typedef", "alias"], "type", "another name for a type"),
    (&["struct", "structure"], "record", "a value with fields"),
    (&["include", "use", "using", "require", "open"], "import", "reading a library"),
    (&["class", "template", "entity", "generic"], "component", "a process with parameters"),
    (&["package", "namespace"], "library", "a file of parts"),
    (&["strongly"], "strong", "strong fairness"),
    (&["mean", "avg", "expected", "rate"], "average", "a long-run mean"),
    (&["probability", "prob"], "chance", "a probability"),
    (&["latency", "wait", "waiting"], "delay", "the length of a wait"),
    (&["percentile"], "quantile", "a percentile, as a fraction,"),
    (&["to", "leadsto", "before"], "until", "the end of a `delay` or a `total`"),
    (&["begin"], "{", "the start of a block"),
    (&["endmodule"], "}", "the end of a process"),
];

pub fn recognise(site: &Site) -> Option<Habit> {
    site.token(0)?;
    let special = structure::RECOGNISERS.iter().chain(questions::RECOGNISERS);
    let general = [assignment, misplaced, reserved_word, declaration, rule, translation, expression, stray, misspelt];
    special.chain(&general).find_map(|recogniser| recogniser(site))
}

fn advice(site: &Site, message: impl Into<String>, help: impl Into<String>) -> Habit {
    Habit { error: Diagnostic::error("E0105", message).at(site.span(), "").help(help), edit: None, sure: true }
}

/// Blames the token before the one that does not fit, which was read as a name.
fn about_last(site: &Site, message: impl Into<String>, help: impl Into<String>) -> Option<Habit> {
    let error = Diagnostic::error("E0105", message).at(site.token(-1)?.span, "").help(help);
    Some(Habit { error, edit: None, sure: true })
}

impl Habit {
    /// Reads the `count` tokens from `offset` on as `with`.
    fn reading(mut self, site: &Site, offset: isize, count: usize, with: &[Kind]) -> Habit {
        let start = site.at.saturating_add_signed(offset);
        self.edit = Some(Edit { range: start..start + count, with: with.to_vec() });
        self
    }

    fn fix(self, span: Span, replacement: &str) -> Habit {
        Habit { error: self.error.fix(span, replacement), ..self }
    }

    fn unless_a_token_is_missing(self) -> Habit {
        Habit { sure: false, ..self }
    }
}

fn assignment(site: &Site) -> Option<Habit> {
    let prime = [Kind::Fixed("'"), Kind::Fixed("=")];
    let target = || site.part().first().map_or("x", |first| &site.text[first.span.to(site.gap()).range()]);
    Some(match (site.word(-1), site.word(0)) {
        (_, "=" | ":=" | "<=" | "==") if site.expects("'") => {
            let error = Diagnostic::error("E0106", "an assignment needs a prime")
                .at(site.span(), "expected `' =`")
                .help(format!("write `{}' = ...`: the prime means the value after this step", target()))
                .fix(site.gap().to(site.span()), "' =");
            Habit { error, edit: None, sure: true }.reading(site, 0, 1, &prime)
        }
        (_, "++" | "+=" | "+" | "-" | "*" | "|" | "&") if site.expects("'") => {
            let (target, sign) = (target(), &site.word(0)[..1]);
            let example = match sign {
                "|" | "&" => format!("{target}' = {target} {sign}{sign} ...;"),
                _ => format!("{target}' = {target} {sign} 1;"),
            };
            advice(site, "there is no shorthand for an update", format!("write it out, as in `{example}`"))
        }
        (_, ".") if site.expects("'") => advice(
            site,
            "a variable is assigned by its plain name",
            "only its own process assigns it; a variable that processes share is declared at the top level",
        ),
        (_, ";") if site.expects("'") => {
            advice(site, "this statement does nothing", format!("write `emit {0};` or `{0}' = ...;`", target()))
        }
        ("'", "[") => advice(site, "the prime comes after the indices", "write `x[i]' = ...`"),
        (_, "'") if site.expects("&&") && !site.word(1).starts_with('=') => advice(
            site,
            "a value after the step cannot be read",
            "all reads see the state before the step; name the new value with `let` and use that name",
        )
        .reading(site, 0, 1, &[]),
        _ => return None,
    })
}

/// A declaration, rule or statement that is right in itself.
fn misplaced(site: &Site) -> Option<Habit> {
    if !site.expects("SKIPPED") || matches!(site.word(1), "'" | "=") {
        return None;
    }
    let (top, in_process) = (site.expects("processes"), site.expects("when"));
    Some(match site.word(0) {
        "when" | "otherwise" | "rule" | "fair" | "strong" if top => {
            advice(site, "a rule stands inside a process", "put it in `process name { ... }`")
        }
        "emit" | "let" | "for" if top || in_process => advice(
            site,
            "a statement stands inside a rule",
            "put it in `when guard -> { ... }`, or in `otherwise -> { ... }` to run it in every step",
        ),
        word @ ("enum" | "input" | "output" | "assume" | "property" | "sort" | "load" | "measure" | "type"
        | "record" | "import" | "component")
            if in_process =>
        {
            advice(site, format!("`{word}` stands at the top level"), "move it out of the process")
                .unless_a_token_is_missing()
        }
        "process" if in_process => advice(
            site,
            "a process stands at the top level",
            "declare both there, and let one read the other's `def`s, or take them as arguments",
        )
        .unless_a_token_is_missing(),
        ";" => advice(site, "this `;` ends nothing", "remove it; no `;` follows a `}` that closes a block")
            .reading(site, 0, 1, &[])
            .fix(site.span(), ""),
        "}" if site.expects("const") => advice(
            site,
            "this `}` closes nothing",
            "remove it, or add the `{` that is missing",
        )
        .reading(site, 0, 1, &[]),
        _ => return None,
    })
}

fn reserved_word(site: &Site) -> Option<Habit> {
    let is_reserved = |offset| KEYWORDS.contains(&site.word(offset));
    let follows_a_name = ["'", ",", ";", ":", "=", ")", "]", "}", "==", "!=", "&&", "||", "->", "in"];
    let offset = if is_reserved(0) && site.expects("NAME") {
        0
    } else if is_reserved(-1) && site.word(0) == "'" {
        -1
    } else {
        return None;
    };
    let (word, span) = (site.word(offset), site.token(offset)?.span);
    let error = Diagnostic::error("E0104", format!("`{word}` is a reserved word"))
        .at(span, "it cannot be a name")
        .help(format!("choose another name, such as `{word}_`"))
        .fix(span, format!("{word}_"));
    let next = site.word(offset + 1);
    let sure = follows_a_name.contains(&next) || matches!(next, "[" | "{" | "(") && !site.expects("HOLE");
    (sure && !matches!((word, next), ("in" | "when" | "assume", "(") | ("otherwise", "->")))
        .then(|| Habit { error, edit: None, sure }.reading(site, offset, 1, &[Kind::Name]))
}

fn declaration(site: &Site) -> Option<Habit> {
    let is_type = |word| matches!(word, "int" | "double" | "float" | "bool" | "integer" | "bit" | "byte");
    let untyped = |offset: isize| {
        let span = Span { end: site.token(offset + 1)?.span.start, ..site.token(offset)?.span };
        let error = Diagnostic::error("E0105", "a constant has no written type").at(site.token(offset)?.span, "");
        let habit = Habit { error: error.help(format!("remove `{}`", site.word(offset))), edit: None, sure: true };
        Some(habit.reading(site, offset, 1, &[]).fix(span, ""))
    };
    let variable = "write `var name: 0..3 = 0;`, with a range, `bool`, `proc`, `proc?` or an enum";
    Some(match (site.construct(), site.word(-1), site.word(0)) {
        (Some("const"), "const", "bool") => return untyped(0),
        (Some("const"), word, _) if is_type(word) && site.token(0)?.is_name() => return untyped(-1),
        (Some("const"), _, ";") if site.expects("=") => {
            advice(site, "a constant needs a value", "give it one, as in `const N = 3;`; `-D N=5` replaces it")
        }
        (Some("var"), _, ";") if site.expects("=") => {
            advice(site, "a variable needs an initial value", "add one after the type, as in `var x: bool = false;`")
                .reading(site, 0, 0, &[Kind::Fixed("="), Kind::Hole])
        }
        (Some("var"), _, "=") if site.expects(":") => advice(site, "a variable needs a type", variable),
        (Some("var"), _, "init") if site.expects("=") && site.word(2) != "=" => {
            advice(site, "an initial value follows `=`", "write `=` for `init`")
                .reading(site, 0, 1, &[Kind::Fixed("=")])
                .fix(site.span(), "=")
        }
        (Some("var"), _, "..")
            if site.part().windows(2).any(|pair| pair[0].fixed() == ":" && pair[1].fixed() == "[") =>
        {
            advice(site, "a range has no brackets", variable)
        }
        (Some("let"), _, ":") if site.expects("=") => {
            advice(site, "a `let` has no written type", "write `let name = value;`")
        }
        (Some("def"), "(", ")") if site.word(-3) == "def" => {
            advice(site, "a `def` without parameters has no parentheses", "remove `()`")
                .reading(site, -1, 2, &[])
                .fix(site.token(-1)?.span.to(site.span()), "")
        }
        (_, _, word) if site.expects("var") && (is_type(word) || site.token(0)?.is_name() && site.word(1) == ":") => {
            advice(site, "a variable is declared with `var`", variable)
        }
        _ => return None,
    })
}

fn rule(site: &Site) -> Option<Habit> {
    let blocks = "write `when guard -> { x' = 1; y' = 2; }`, or `-> 1/2: { ... } | 1/2: { ... }`";
    let in_rule = matches!(site.construct(), Some("when" | "otherwise" | "rule" | "fair" | "strong"));
    Some(match (site.word(-1), site.word(0)) {
        (_, "[") if site.expects("when") => advice(site, "a rule begins with `when`", blocks),
        (_, "'") if in_rule && site.word(1) == "=" => advice(site, "a rule's updates stand in a block", blocks),
        ("->" | ":", "emit" | "let" | "for") if in_rule => {
            advice(site, "a rule's updates stand in a block", blocks).unless_a_token_is_missing()
        }
        ("elif" | "elsif" | "elseif", _) if site.expects("'") => respelt(site, -1, "a further condition", "else if")?,
        ("=>", "{") if in_rule => respelt(site, -1, "the arrow after a guard", "->")?,
        ("for", "(") => {
            advice(site, "a `for` has no parentheses", "write `for p in proc { ... }` or `for n in 0..3 { ... }`")
        }
        (_, "emit" | "then") if site.expects("{") && site.expects("&&") => {
            advice(site, "the body of an `if` or a `for` stands in braces", "write `if condition { ... }`")
                .unless_a_token_is_missing()
        }
        _ => return None,
    })
}

/// The token at `offset` should have been `right`.
fn respelt(site: &Site, offset: isize, what: &str, right: &'static str) -> Option<Habit> {
    let span = site.token(offset)?.span;
    let error = Diagnostic::error("E0105", format!("{what} is written `{right}`, not `{}`", site.word(offset)))
        .at(span, format!("write `{right}`"))
        .fix(span, right);
    let meant: Vec<_> = right.split(' ').map(Kind::Fixed).collect();
    Some(Habit { error, edit: None, sure: false }.reading(site, offset, 1, &meant))
}

fn translation(site: &Site) -> Option<Habit> {
    if site.word(-1) == "not" && site.expects("&&") {
        return respelt(site, -1, "negation", "!");
    }
    let is_meant = |right: &str| site.expects(right) && !(right == ".." && site.is_in_argument());
    let &(_, right, what) =
        TRANSLATIONS.iter().find(|(wrong, right, _)| wrong.contains(&site.word(0)) && is_meant(right))?;
    respelt(site, 0, what, right)
}

fn expression(site: &Site) -> Option<Habit> {
    let after_operand = site.expects("&&");
    Some(match site.word(0) {
        "==" | "!=" | "<" | "<=" | ">" | ">=" if after_operand => {
            advice(site, "comparisons do not chain", "write `a < b && b < c`, or put one in parentheses")
        }
        "?" if matches!(site.word(1), "=" | "," | ")" | ";" | "}") => advice(
            site,
            "only a type with a name can take a `?`",
            "name it first, as in `type Length = 1..4;`, and write `Length?`",
        )
        .reading(site, 0, 1, &[]),
        _ if site.word(-1) == "?" && site.is_in_argument() => {
            advice(site, "there is no `? :`", "write `if condition { a } else { b }`")
        }
        _ if site.word(-1) == "proc" && site.expected == ["("] => about_last(
            site,
            "`proc` is a type, not a value",
            "a whole array goes by its name alone, and one process by a bound name or as `proc(1)`",
        )?,
        _ if after_operand && matches!(site.word(-1), "match" | "switch" | "case") => about_last(
            site,
            format!("there is no `{}`", site.word(-1)),
            "write `if x == a { ... } else if x == b { ... } else { ... }`",
        )?,
        ":" if after_operand && site.word(1) == ":" => {
            advice(site, "there is no `::`", "an enum member, and what a library declares, goes by its own name alone")
        }
        "?" if after_operand => advice(site, "there is no `? :`", "write `if condition { a } else { b }`"),
        "^" | "**" if after_operand => {
            advice(site, format!("there is no `{}`", site.word(0)), "write `pow(a, n)`, or `a != b` for exclusive or")
        }
        "<<" | ">>" => advice(site, "there are no shifts", "write `a * pow(2, n)` or `floor(a / pow(2, n))`"),
        "[" if after_operand && site.word(-1) == "]" => {
            advice(site, "indices share one pair of brackets", "write `a[i, j]`")
                .reading(site, -1, 2, &[Kind::Fixed(",")])
                .fix(site.token(-1)?.span.to(site.span()), ", ")
        }
        "(" if after_operand && site.word(-2) == "." && site.word(1) == ")" => {
            advice(site, "a member is read without parentheses", "remove `()`")
                .reading(site, 0, 2, &[])
                .fix(site.span().to(site.token(1)?.span), "")
        }
        "(" if after_operand && site.word(-2) == "." => advice(
            site,
            "a `def` with parameters cannot be called through its process",
            "declare it at the top level, with the instance as one more parameter",
        ),
        "." if site.expects("NUMBER") && site.token(1)?.kind == Kind::Number => {
            advice(site, "a number begins with a digit", format!("write `0.{}`", site.word(1)))
                .reading(site, 0, 2, &[Kind::Hole])
                .fix(site.span(), "0.")
        }
        _ if site.expected == ["else"] => {
            advice(site, "an `if` that gives a value needs an `else`", "write `if condition { a } else { b }`")
        }
        _ => return None,
    })
}

fn stray(site: &Site) -> Option<Habit> {
    let word = site.word(0);
    let is_stray = site.token(0).is_some_and(|token| matches!(token.kind, Kind::Stray | Kind::String));
    let first = word.chars().next().filter(|_| is_stray)?;
    let refuse = |message: String, span, help: &str| Habit {
        error: Diagnostic::error("E0107", message).at(span, "").help(help),
        edit: None,
        sure: true,
    };
    let span = site.span();
    Some(match first {
        '/' => refuse("this comment never ends".into(), Span { end: span.start + 2, ..span }, "close it with `*/`"),
        '0'..='9' => {
            let help = "write plain decimal digits, such as `12` or `0.001`, or use `pow(10, -3)`";
            refuse("this is not how a number is written".into(), span, help).reading(site, 0, 1, &[Kind::Hole])
        }
        '#' => {
            let line_end = site.text[span.end as usize..].find('\n').map_or(u32::MAX, |end| span.end + end as u32);
            let count = site.tokens[site.at..].iter().take_while(|token| token.span.start < line_end).count();
            let help = "a comment begins with `//`, and a constant is `const N = 3;`";
            refuse("`#` means nothing here".into(), span, help).reading(site, 0, count, &[]).fix(span, "//")
        }
        '"' if site.word(-1) == "import" => refuse("this name never ends".into(), span, "close it with `\"`"),
        '"' => refuse("only an `import` takes a string".into(), span, "write a name without quotes"),
        _ if first.is_ascii_graphic() => return None,
        _ => {
            let message = format!("the character U+{:04X} is not part of the language", first as u32);
            let help = if first == '\u{fffd}' { "save the file as UTF-8" } else { "remove it" };
            refuse(message, span, help).reading(site, 0, 1, &[])
        }
    })
}

fn misspelt(site: &Site) -> Option<Habit> {
    let keywords = || KEYWORDS.iter().chain(CONTEXTUAL_KEYWORDS).copied();
    // A statement may begin with a name, so a misspelt keyword there is noticed one token late.
    let (offset, keyword) = if site.expects("'") {
        (-1, closest(site.word(-1), ["emit", "let", "if", "for"])?)
    } else {
        (0, closest(site.word(0), keywords().filter(|keyword| site.expects(keyword)))?)
    };
    let span = site.token(offset).filter(|token| token.kind == Kind::Name)?.span;
    let error = Diagnostic::error("E0108", format!("`{}` is not a keyword", site.word(offset)))
        .at(span, "")
        .help(format!("did you mean `{keyword}`?"))
        .fix(span, keyword);
    Some(Habit { error, edit: None, sure: false }.reading(site, offset, 1, &[Kind::Fixed(keyword)]))
}
