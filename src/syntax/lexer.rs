//! Text to tokens. Nothing fails here: what the language has no use for becomes a token that the parser refuses.

use logos::{Lexer, Logos};

use super::words::{CONTEXTUAL_KEYWORDS, KEYWORDS};
use crate::diagnostic::Span;

/// An alias, because logos rewrites any lifetime that it sees to that of the text.
type Spelling = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[\s\u{feff}]+")]
pub enum Kind {
    #[regex(r"[_\p{XID_Start}]\p{XID_Continue}*")]
    Name,
    #[regex(r"[0-9]+(\.[0-9]+)?")]
    Number,
    /// The name of a file. It has no escapes.
    #[regex(r#""[^"\r\n]*""#)]
    String,
    /// A keyword or a symbol.
    #[regex(r"[-+*/%!<>=|;:,.?'(){}\[\]]|->|=>|==|!=|<=|>=|&&|\|\||\.\.", |lexer| spelling(SYMBOLS, lexer.slice()))]
    Fixed(Spelling),
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// Includes other languages' operators and numbers, whole, so that a message can name them.
    #[regex(r":=|\+=|\+\+|\*\*|===|!==|<=>|<->|<>|<<|>>|\.\.\.|\.\.=")]
    #[regex(r"[0-9]+(\.[0-9]+)?[eE][-+]?[0-9]+|0[xb][0-9a-fA-F]+|[0-9]+(_[0-9]+)+|[0-9]+'[bdh][0-9a-fA-F]+")]
    Stray,
    /// Made by error recovery: stands for a missing expression.
    Hole,
    /// Made by error recovery: stands for a skipped item, rule or statement.
    Skipped,
}

const SYMBOLS: &[&str] = &[
    ";", "(", ")", "[", "]", "{", "}", "'", "=", ",", ":", "->", "==", "&&", "||", "!", "+", "-", "*", "/", "%", "<",
    ">", "|", ".", "?", "=>", "!=", "<=", ">=", "..",
];

fn spelling(list: &[&'static str], text: &str) -> Option<&'static str> {
    list.iter().copied().find(|&entry| entry == text)
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
}

/// An unclosed comment takes the rest of the text, as a stray token.
fn block_comment(lexer: &mut Lexer<Kind>) -> Result<(), ()> {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.map(drop).ok_or(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

impl Token {
    /// The keyword or symbol; empty for any other token.
    pub fn fixed(self) -> &'static str {
        if let Kind::Fixed(text) = self.kind { text } else { "" }
    }

    pub fn is_name(self) -> bool {
        self.kind == Kind::Name || CONTEXTUAL_KEYWORDS.contains(&self.fixed())
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn opens(self) -> i32 {
        i32::from(matches!(self.fixed(), "(" | "[" | "{")) - i32::from(matches!(self.fixed(), ")" | "]" | "}"))
    }
}

/// The position of the innermost bracket that is open after the tokens.
pub fn open_bracket(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().rposition(|token| {
        depth += token.opens();
        depth > 0
    })
}

/// The tokens of the top-level item that is still open after these.
pub fn current_item(tokens: &[Token]) -> &[Token] {
    let (mut depth, mut start) = (0, 0);
    for (position, token) in tokens.iter().enumerate() {
        depth += i32::from(token.fixed() == "{") - i32::from(token.fixed() == "}");
        if depth <= 0 && (matches!(token.fixed(), ";" | "}") || token.kind == Kind::Skipped) {
            (depth, start) = (0, position + 1);
        }
    }
    &tokens[start..]
}

/// All tokens, comments included.
pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    Kind::lexer(text).spanned().map(|(kind, range)| {
        let span = Span::new(range.start, range.end);
        let kind = match kind {
            Ok(Kind::Name) => {
                let word = &text[range];
                spelling(KEYWORDS, word).or_else(|| spelling(CONTEXTUAL_KEYWORDS, word)).map_or(Kind::Name, Kind::Fixed)
            }
            other => other.unwrap_or(Kind::Stray),
        };
        Token { kind, span }
    })
}
