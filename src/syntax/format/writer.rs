//! Copies tokens from the text to the layout, one by one, with the comments between them.
//!
//! The tree decides only the white space, so nothing but a trailing comma can be lost.

use super::layout::Piece;
use crate::syntax::lexer::{self, Kind, Token};

pub const INDENT: isize = 2;
/// For the rest of a long line, so that it does not look like the body that follows.
pub const CONTINUATION: isize = 4;

pub struct Writer<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    next: usize,
    pub pieces: Vec<Piece<'a>>,
    /// The positions of the open groups' `Open`s.
    groups: Vec<usize>,
    /// After a new line: how many of the groups that were open then still are. A word breaks them.
    crossed: Option<usize>,
}

impl<'a> Writer<'a> {
    pub fn new(text: &'a str) -> Writer<'a> {
        Writer {
            text,
            tokens: lexer::tokens(text).collect(),
            next: 0,
            pieces: Vec::new(),
            groups: Vec::new(),
            crossed: None,
        }
    }

    /// The next keyword or symbol; empty if something else comes first, comments aside.
    pub fn peek(&self) -> &'static str {
        self.tokens[self.next..].iter().find(|token| token.kind != Kind::Comment).map_or("", |token| token.fixed())
    }

    pub fn at_comment(&self) -> bool {
        self.tokens.get(self.next).is_some_and(|token| token.kind == Kind::Comment)
    }

    /// How many line breaks the text has before the next token.
    fn line_breaks(&self) -> usize {
        let (Some(before), Some(token)) = (self.next.checked_sub(1), self.tokens.get(self.next)) else { return 1 };
        self.text[self.tokens[before].span.end as usize..token.span.start as usize].matches('\n').count()
    }

    fn take(&mut self) -> &'a str {
        self.next += 1;
        self.text[self.tokens[self.next - 1].span.range()].trim_end()
    }

    pub fn word(&mut self, word: &'a str) {
        if let Some(count) = self.crossed.take() {
            self.break_groups(count);
        }
        self.pieces.push(Piece::Word(word));
    }

    fn break_groups(&mut self, count: usize) {
        for &open in self.groups[..count].iter().rev() {
            if let Piece::Open { broken: true } =
                std::mem::replace(&mut self.pieces[open], Piece::Open { broken: true })
            {
                break;
            }
        }
    }

    /// Keeps a group, and those around it, from going on one line.
    pub fn break_group(&mut self) {
        self.break_groups(self.groups.len());
    }

    pub fn new_line(&mut self, blank: bool) {
        self.pieces.push(Piece::NewLine { blank });
        self.crossed = Some(self.groups.len());
    }

    /// Keeps a blank line that the text has here, unless it follows a `{`.
    pub fn keep_blank_line(&mut self) {
        if self.line_breaks() > 1 && self.tokens[self.next - 1].fixed() != "{" {
            self.new_line(true);
        }
    }

    fn comment(&mut self) {
        let comment = self.take();
        self.word(comment);
        if comment.contains('\n') {
            self.break_group();
        }
    }

    /// The comments before the next token, which begin their lines.
    pub fn leading_comments(&mut self) {
        while self.at_comment() {
            self.keep_blank_line();
            self.new_line(false);
            self.comment();
            self.trailing_comments();
            self.new_line(false);
        }
    }

    fn trailing_comments(&mut self) {
        while self.at_comment() && self.line_breaks() == 0 {
            if self.text[self.tokens[self.next].span.range()].starts_with("//") {
                let remark = self.take();
                self.pieces.push(Piece::Remark(remark));
                return self.new_line(false);
            }
            if !matches!(self.tokens[self.next - 1].fixed(), "(" | "[") {
                self.space();
            }
            self.comment();
            if !matches!(self.tokens.get(self.next).map_or("", |token| token.fixed()), ")" | "]" | ";" | "," | ":") {
                self.space();
            }
        }
    }

    pub fn token(&mut self) {
        self.leading_comments();
        let word = self.take();
        self.word(word);
        self.trailing_comments();
    }

    /// A token and a space after it.
    pub fn keyword(&mut self) {
        self.token();
        self.space();
    }

    /// A token between spaces.
    pub fn infix(&mut self) {
        self.space();
        self.keyword();
    }

    pub fn space(&mut self) {
        self.pieces.push(Piece::Space);
    }

    /// A space, or a line break if the group is broken.
    pub fn gap(&mut self) {
        self.pieces.push(Piece::Break { space: true });
    }

    pub fn group(&mut self, write: impl FnOnce(&mut Self)) {
        self.groups.push(self.pieces.len());
        self.pieces.push(Piece::Open { broken: false });
        write(self);
        self.pieces.push(Piece::Close);
        self.groups.pop();
        self.crossed = self.crossed.map(|count| count.min(self.groups.len()));
    }

    pub fn indented(&mut self, by: isize, write: impl FnOnce(&mut Self)) {
        self.pieces.push(Piece::Indent(by));
        write(self);
        self.pieces.push(Piece::Indent(-by));
    }

    /// A pair of brackets, whose contents get lines of their own if the enclosing group is broken.
    pub fn bracketed(&mut self, space: bool, write: impl FnOnce(&mut Self)) {
        self.token();
        self.indented(INDENT, |writer| {
            writer.pieces.push(Piece::Break { space });
            write(writer);
            writer.leading_comments();
        });
        self.pieces.push(Piece::Break { space });
        self.token();
    }

    /// A list with commas. One at its end is dropped, unless a comment hangs on it.
    pub fn list<T>(&mut self, entries: &[T], mut write: impl FnMut(&mut Self, &T)) {
        for (index, entry) in entries.iter().enumerate() {
            if index > 0 {
                self.token();
                self.gap();
            }
            write(self, entry);
        }
        if self.peek() == "," {
            let neighbours = &self.tokens[self.next - 1..self.tokens.len().min(self.next + 2)];
            if neighbours.iter().any(|token| token.kind == Kind::Comment) { self.token() } else { self.next += 1 }
        }
    }
}
