//! Words for a syntax error that is no known habit.

use super::lexer::{self, Kind, Token};
use super::words::CONTEXTUAL_KEYWORDS;
use crate::diagnostic::{Diagnostic, Span};

const OPERATORS: &[&str] = &["=>", "||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"];
const EXPRESSION_STARTS: &[&str] = &["!", "-", "(", "[", "true", "false", "none", "if", "proc", "NAME", "NUMBER"];
const LONGEST_QUOTE: usize = 40;

/// The place of a syntax error.
pub struct Site<'a> {
    pub text: &'a str,
    pub tokens: &'a [Token],
    pub at: usize,
    pub expected: &'a [String],
}

impl Site<'_> {
    /// The token this far from the one that does not fit.
    pub fn token(&self, offset: isize) -> Option<Token> {
        self.tokens.get(self.at.checked_add_signed(offset)?).copied()
    }

    pub fn word(&self, offset: isize) -> &str {
        self.token(offset).map_or("", |token| &self.text[token.span.range()])
    }

    /// The token that does not fit, or the end of the last one.
    pub fn span(&self) -> Span {
        self.token(0).map_or(self.gap(), |token| token.span)
    }

    /// The empty span after the last token that fitted.
    pub fn gap(&self) -> Span {
        self.token(-1).map_or(Span::default(), |token| Span { start: token.span.end, ..token.span })
    }

    pub fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|expected| expected == terminal)
    }

    pub fn accepts(&self, kind: Kind) -> bool {
        self.expects(match kind {
            Kind::Fixed(text) => text,
            Kind::Hole => "HOLE",
            _ => "NAME",
        })
    }

    fn found(&self) -> String {
        match self.word(0) {
            "" => "the end of the file".to_owned(),
            long if long.len() > LONGEST_QUOTE => "a very long word".to_owned(),
            word => format!("`{word}`"),
        }
    }

    fn wanted(&self) -> String {
        let mut terminals: Vec<&str> = self.expected.iter().map(String::as_str).collect();
        let mut take = |sign: &str, group: &[&str], phrase: &'static str| {
            let present = terminals.contains(&sign);
            terminals.retain(|terminal| !(present && (group.contains(terminal) || *terminal == sign)));
            present.then_some(phrase)
        };
        if self.expects("SKIPPED") {
            let parts = [
                ("processes", "a declaration"),
                ("when", "a rule, a declaration or `}`"),
                ("emit", "a statement or `}`"),
                ("const", "`const`, `state`, `start` or a transition"),
            ];
            let part = parts.iter().find(|(sign, _)| self.expects(sign));
            return part.map_or("a transition or `}`", |(_, phrase)| phrase).to_owned();
        }
        if self.expects("NAME") {
            take("on", CONTEXTUAL_KEYWORDS, "");
        }
        // An argument may be a type, but is seldom meant to be one.
        if self.is_in_argument() {
            take("bool", &[], "");
            take("..", &["?"], "");
        }
        let groups = [
            take("bool", &[EXPRESSION_STARTS, &["HOLE"]].concat(), "a type such as `proc`, `bool` or `0..3`"),
            take("HOLE", EXPRESSION_STARTS, "an expression"),
            take("NAME", &[], "a name"),
            take(
                "&&",
                &[OPERATORS, &["[", "(", "."], if self.expects("..") { &["of"] } else { &[] }].concat(),
                "an operator",
            ),
        ];
        let phrase = |terminal: &&str| match *terminal {
            "STRING" => "a file's name in quotes".to_owned(),
            _ => format!("`{terminal}`"),
        };
        let mut phrases: Vec<String> = terminals.iter().map(phrase).collect();
        phrases.extend(groups.into_iter().flatten().map(str::to_owned));
        let last = phrases.pop().unwrap_or_default();
        if phrases.is_empty() { last } else { format!("{} or {last}", phrases.join(", ")) }
    }

    /// Whether this is directly within the parentheses of a call, and not in a binder or a parameter.
    pub fn is_in_argument(&self) -> bool {
        let mut depth = 0;
        let start = self.tokens[..self.at].iter().rev().find(|token| {
            depth += i32::from(matches!(token.fixed(), ")" | "]")) - i32::from(matches!(token.fixed(), "(" | "["));
            depth < 0 || depth == 0 && matches!(token.fixed(), "in" | ":" | ";")
        });
        start.is_some_and(|token| token.fixed() == "(")
    }

    pub fn unexpected(&self) -> Diagnostic {
        if self.token(0).is_none() && self.expects("}") {
            return self.missing(Kind::Fixed("}"));
        }
        let error = Diagnostic::error("E0101", format!("expected {}, found {}", self.wanted(), self.found()));
        self.with_form(error.at(self.span(), "this cannot stand here"))
    }

    pub fn missing(&self, kind: Kind) -> Diagnostic {
        let Kind::Fixed(symbol) = kind else {
            let error = Diagnostic::error("E0102", format!("expected {}, found {}", self.wanted(), self.found()));
            return self.with_form(error.at(self.gap(), "something is missing here"));
        };
        if matches!(symbol, ":" | "," | "->") && self.expects("&&") && self.word(0) != "{" {
            // An operator may be what is missing.
            return self.unexpected();
        }
        let error = Diagnostic::error("E0102", format!("missing `{symbol}` before {}", self.found()))
            .at(self.gap(), format!("add `{symbol}` here"))
            .fix(
                self.gap(),
                if matches!(symbol, "->" | "=" | "{" | "}") { format!(" {symbol}") } else { symbol.into() },
            );
        match self.opener(symbol) {
            Some(opener) => error.also(opener, "to close this"),
            None => error,
        }
    }

    /// The innermost open bracket that `closer` would close.
    fn opener(&self, closer: &str) -> Option<Span> {
        let (opener, _) = [("(", ")"), ("[", "]"), ("{", "}")].into_iter().find(|pair| pair.1 == closer)?;
        let mut depth = 0;
        let open = self.tokens[..self.at].iter().rev().find(|token| {
            depth += i32::from(token.fixed() == closer) - i32::from(token.fixed() == opener);
            depth < 0
        });
        open.map(|token| token.span)
    }

    /// The keyword that begins the declaration, rule or statement around the error.
    pub fn construct(&self) -> Option<&'static str> {
        let part = self.part();
        // A contextual keyword begins one only in first place and before a name, or a file's.
        let is_named = part.get(1).is_some_and(|next| next.is_name() || next.kind == Kind::String);
        let begins = |at: usize| !part[at].is_name() || at == 0 && is_named;
        (0..part.len()).filter(|&at| begins(at)).map(|at| part[at].fixed()).find(|word| example(word).is_some())
    }

    /// The tokens before the error, back to a `;` or a brace.
    pub fn part(&self) -> &[Token] {
        let ends_part = |token: &Token| token.kind == Kind::Skipped || matches!(token.fixed(), ";" | "{" | "}");
        self.tokens[..self.at].rsplit(ends_part).next().unwrap_or_default()
    }

    /// Whether the part has this keyword or symbol before the error.
    pub fn has(&self, word: &str) -> bool {
        self.part().iter().any(|token| token.fixed() == word)
    }

    /// The keyword of the top-level item around the error.
    pub fn item(&self) -> &'static str {
        lexer::current_item(&self.tokens[..self.at]).first().map_or("", |token| token.fixed())
    }

    /// The innermost open bracket, and the name or keyword before it.
    pub fn bracket(&self) -> (&str, &str) {
        let text = |at: usize| &self.text[self.tokens[at].span.range()];
        lexer::open_bracket(&self.tokens[..self.at]).map_or(("", ""), |at| (text(at.saturating_sub(1)), text(at)))
    }

    /// Whether the file has this keyword before this name.
    pub fn declares(&self, keyword: &str, name: &str) -> bool {
        self.tokens.windows(2).any(|pair| pair[0].fixed() == keyword && &self.text[pair[1].span.range()] == name)
    }

    fn form(&self) -> Option<&'static str> {
        Some(match self.construct().unwrap_or(if self.item() == "record" { "record" } else { "" }) {
            "process" if self.has("=") => "process top = RoundRobin(proc, req, true);",
            "def" if self.has("(") && !self.has("=") => "def pick(S: sort, N: const, asks[S]: bool, start: S) = ...;",
            "const" if self.has("[") => "const WEIGHT[proc] = [2, 1, 1];",
            "var" if self.has("of") => "var waiting: queue(4) of proc = [];",
            "input" if self.has(":") => "input dest[proc]: Out?, size: 1..4;",
            "output" if self.has(":") => "output winner: proc?;",
            "measure" if self.has("quantile") => "measure name under load: quantile 0.99 of delay P until Q;",
            "measure" if self.has("delay") => "measure name under load: delay P until Q;",
            "measure" if self.has("per") => "measure name under load: average E per F;",
            keyword => example(keyword)?,
        })
    }

    fn with_form(&self, error: Diagnostic) -> Diagnostic {
        match self.form() {
            Some(example) => error.help(format!("the form is `{example}`")),
            None => error,
        }
    }
}

fn example(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "model" => "model arbiter;",
        "library" => "library parts;",
        "import" => "import arbiters;` or `import \"parts.ptx\";",
        "const" => "const N = 3;",
        "type" => "type Length = 1..4;",
        "record" => "record Job { who: proc, size: 1..4 }",
        "component" => "component Turns(S: sort, N: const, asks[S]: bool) { ... }",
        "strong" => "strong fair rule name when guard -> { ... }",
        "processes" => "processes 3;",
        "enum" => "enum Phase { idle, busy }",
        "input" => "input reset, req[proc];",
        "output" => "output busy, grant[proc];",
        "process" => "process arbiter { ... }` or `process client[i] { ... }",
        "property" => "property name: always P;` or `property name for i in proc: P leadsto Q;",
        "sort" => "sort Out = 4;",
        "load" => "load light drives req { for p in proc { if flip(1/4) { emit req[p]; } } }",
        "measure" => "measure name: chance P;` or `measure name for i in proc under load: average E at least 1/5;",
        "rule" | "fair" => "rule name when guard -> { ... }` or `fair rule name(v in 0..1) when guard -> { ... }",
        "var" => "var age[proc]: 0..3 = 0;",
        "init" => "init first = uniform(p in proc);",
        "def" => "def busy = ...;` or `def waits(p: proc) = ...;",
        "when" => "when guard -> { ... }` or `when guard -> 1/3: { ... } | 2/3: { ... }",
        "otherwise" => "otherwise -> { ... }",
        "emit" => "emit grant[p];",
        "let" => "let winner = ...;",
        "for" => "for p in proc where condition { ... }",
        _ => return None,
    })
}
