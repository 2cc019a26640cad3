//! Verilog as tokens. That is enough to edit a text, and to keep each line where it is.

use std::collections::BTreeMap;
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
    #[regex(r"'[sS]?([bB][01xXzZ?_]+|[oO][0-7xXzZ?_]+|[hH][0-9a-fA-FxXzZ?_]+|[dD]([0-9_]+|[xXzZ?]_*))")]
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
    line_ends: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let line_ends = text.match_indices('\n').map(|(end, _)| end).collect();
        let (mut tokens, mut start) = (Tokens { text, spans: Vec::new(), closers: Vec::new(), line_ends }, 0);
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

    /// The token after this one, or after the partner of the bracket that opens here.
    pub fn after(&self, at: usize) -> usize {
        self.inside(at).map_or(at, |inside| inside.end) + 1
    }

    /// Counted from 1.
    pub fn line_of(&self, at: usize) -> usize {
        let start = self.spans.get(at).map_or(self.text.len(), |span| span.start);
        self.line_ends.partition_point(|&end| end < start) + 1
    }

    /// The x, z and ? among the digits here, in lower case.
    pub fn unknown_digits(&self, at: usize) -> impl Iterator<Item = char> {
        let digits = match (self.before(at, 1), self.get(at)) {
            (_, digits) if digits.starts_with('\'') => digits,
            ("'", digit) if digit.len() == 1 => digit,
            _ => "",
        };
        digits.chars().map(|digit| digit.to_ascii_lowercase()).filter(|&digit| "xz?".contains(digit))
    }

    /// The first token of the range that passes the test and is in no bracket.
    pub fn find(&self, mut range: Range<usize>, mut test: impl FnMut(&str) -> bool) -> Option<usize> {
        while range.start < range.end && !test(self.get(range.start)) {
            range.start = self.after(range.start);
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

    /// Of the parentheses that end just before this token.
    pub fn opener_before(&self, at: usize) -> Option<usize> {
        let mut earlier = (0..at).rev().take_while(|_| self.before(at, 1) == ")");
        earlier.find(|&opener| self.get(opener) == "(" && self.after(opener) == at)
    }

    pub fn outside_indices(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(if self.get(at) == "[" { self.after(at) } else { at + 1 });
        std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
    }

    /// A space, unless the token touches the one before.
    pub fn gap(&self, at: usize) -> &'static str {
        let touches = |span: &Range<usize>| at > 0 && self.spans[at - 1].end == span.start;
        if self.spans.get(at).is_some_and(touches) { "" } else { " " }
    }

    /// The text of these tokens, without spaces.
    pub fn joined(&self, range: Range<usize>) -> String {
        range.map(|at| self.get(at)).collect()
    }

    /// The text of these tokens, on one line.
    pub fn line(&self, range: Range<usize>) -> String {
        range.flat_map(|at| [self.gap(at), self.get(at)]).chain([" "]).collect()
    }
}

/// What becomes of a token.
#[derive(Clone, Default)]
struct Edit {
    before: String,
    word: Option<String>,
    after: String,
}

/// A text with some of its tokens replaced. Each stays on its line.
pub struct Edited<'a> {
    pub tokens: &'a Tokens<'a>,
    edits: BTreeMap<usize, Edit>,
}

impl<'a> Edited<'a> {
    pub fn new(tokens: &'a Tokens<'a>) -> Edited<'a> {
        Edited { tokens, edits: BTreeMap::new() }
    }

    /// What has been put around the token stays.
    pub fn replace(&mut self, at: usize, text: impl Into<String>) {
        self.edits.entry(at).or_default().word = Some(text.into());
    }

    /// With all that has been put around the tokens.
    pub fn replace_all(&mut self, range: Range<usize>, text: impl Into<String>) {
        let mut text = text.into();
        for at in range {
            self.edits.insert(at, Edit { word: Some(std::mem::take(&mut text)), ..Edit::default() });
        }
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replace_all(range, "");
    }

    pub fn prepend(&mut self, at: usize, text: &str) {
        self.edits.entry(at).or_default().before.insert_str(0, text);
    }

    pub fn append(&mut self, at: usize, text: &str) {
        self.edits.entry(at).or_default().after += text;
    }

    pub fn finish(self) -> String {
        let (text, mut edited, mut copied) = (self.tokens.text, String::new(), 0);
        for (&at, Edit { before, word, after }) in self.edits.range(self.tokens.all()) {
            let span = &self.tokens.spans[at];
            edited.extend([&text[copied..span.start], before, word.as_deref().unwrap_or(self.tokens.get(at)), after]);
            copied = span.end;
        }
        edited + &text[copied..]
    }
}
