//! Verilog as tokens. That is enough to edit a text, and to keep each line where it is.

use std::ops::Range;

use logos::{Lexer, Logos};

fn block_comment(lexer: &mut Lexer<Piece>) {
    lexer.bump(lexer.remainder().find("*/").map_or(lexer.remainder().len(), |end| end + 2));
}

/// Any other character is a piece of its own.
#[derive(Logos)]
enum Piece {
    #[regex(r"//[^\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Comment,
    #[regex(r"[ \t]+")]
    Space,
    #[regex(r#""([^"\\\n]|\\.|\\\n)*""#)]
    #[regex(r"[A-Za-z0-9_`$][A-Za-z0-9_$]*")]
    #[regex(r"\\[!-~]+")]
    #[regex(r#"\|->|\|=>|##|::|``|`"|`\\`"|\\\n"#)]
    Code,
}

/// The token, comment, gap or line feed that a text begins with.
pub fn first_piece(text: &str) -> Option<&str> {
    let (first, mut lexer) = (text.chars().next()?, Piece::lexer(text));
    Some(if lexer.next()?.is_ok() { lexer.slice() } else { &text[..first.len_utf8()] })
}

pub fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || first_piece(text).inspect(|piece| text = &text[piece.len()..]))
}

pub fn is_comment(piece: &str) -> bool {
    piece.starts_with("//") || piece.starts_with("/*")
}

pub fn is_blank(piece: &str) -> bool {
    piece.trim().is_empty() || is_comment(piece)
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
}

pub struct Tokens<'a> {
    pub text: &'a str,
    pub spans: Vec<Range<usize>>,
    /// For an opening bracket, the token that closes it.
    closers: Vec<Option<usize>>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let (mut tokens, mut start) = (Tokens { text, spans: Vec::new(), closers: Vec::new() }, 0);
        for piece in pieces(text) {
            tokens.spans.extend((!is_blank(piece)).then(|| start..start + piece.len()));
            start += piece.len();
        }
        let (mut closers, mut open) = (vec![None; tokens.spans.len()], Vec::new());
        for at in tokens.all() {
            match tokens.get(at) {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|opener| closers[opener] = Some(at)),
                _ => {}
            }
        }
        Tokens { closers, ..tokens }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.spans.len()
    }

    /// Empty past the end.
    pub fn get(&self, at: usize) -> &'a str {
        self.spans.get(at).map_or("", |span| &self.text[span.clone()])
    }

    /// The token so many before this one.
    pub fn before(&self, at: usize, distance: usize) -> &'a str {
        at.checked_sub(distance).map_or("", |at| self.get(at))
    }

    /// What lies between the bracket that opens here and its partner.
    pub fn inside(&self, at: usize) -> Option<Range<usize>> {
        Some(at + 1..(*self.closers.get(at)?)?)
    }

    /// The first token of the range that passes the test and is in no bracket.
    pub fn find(&self, mut range: Range<usize>, test: impl Fn(&str) -> bool) -> Option<usize> {
        while range.start < range.end && !test(self.get(range.start)) {
            range.start = self.inside(range.start).map_or(range.start, |inside| inside.end) + 1;
        }
        (range.start < range.end).then_some(range.start)
    }

    /// The parts of the range between the separators that are in no bracket.
    pub fn split(&self, mut range: Range<usize>, separator: &str) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        while let Some(at) = self.find(range.clone(), |token| token == separator) {
            parts.push(range.start..at);
            range.start = at + 1;
        }
        parts.push(range);
        parts
    }

    /// Without the parentheses that enclose all of it.
    pub fn bare(&self, mut range: Range<usize>) -> Range<usize> {
        while self.get(range.start) == "("
            && let Some(inside) = self.inside(range.start).filter(|inside| inside.end + 1 == range.end)
        {
            range = inside;
        }
        range
    }

    /// A space, unless the token touches the one before.
    pub fn gap(&self, at: usize) -> &'static str {
        let touches = |span: &Range<usize>| at > 0 && self.spans[at - 1].end == span.start;
        if self.spans.get(at).is_some_and(touches) { "" } else { " " }
    }

    /// The text of these tokens, on one line.
    pub fn line(&self, range: Range<usize>) -> String {
        range.flat_map(|at| [self.gap(at), self.get(at)]).chain([" "]).collect()
    }
}

/// A text with some of its tokens replaced.
pub struct Edited<'a> {
    pub tokens: &'a Tokens<'a>,
    replacements: Vec<Option<String>>,
}

impl<'a> Edited<'a> {
    pub fn new(tokens: &'a Tokens<'a>) -> Edited<'a> {
        Edited { tokens, replacements: vec![None; tokens.spans.len()] }
    }

    pub fn replace(&mut self, at: usize, text: impl Into<String>) {
        self.replacements[at] = Some(text.into());
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replacements.iter_mut().skip(range.start).take(range.len()).for_each(|token| *token = Some(String::new()));
    }

    pub fn finish(self) -> String {
        let (text, mut edited, mut copied) = (self.tokens.text, String::new(), 0);
        for (span, new) in self.tokens.spans.iter().zip(self.replacements) {
            if let Some(new) = new {
                edited.extend([&text[copied..span.start], &new]);
                copied = span.end;
            }
        }
        edited + &text[copied..] + "\n"
    }
}
