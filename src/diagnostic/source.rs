//! Texts, and places in them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The number of its source, among those that are read together.
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// In a text that is read on its own, or in the first of several.
    pub fn new(start: usize, end: usize) -> Span {
        Span { file: 0, start: start as u32, end: end as u32 }
    }

    /// The smallest span that covers both. It is the first alone if they lie in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }

    pub fn holds(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A named text that spans point into.
#[derive(Debug)]
pub struct Source {
    /// Its number, among those that are read together.
    pub file: u32,
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Source) -> bool {
        (self.file, &self.name, &self.text) == (other.file, &other.name, &other.text)
    }
}

impl Eq for Source {}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Source::numbered(0, name, text)
    }

    pub fn numbered(file: u32, name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { file, name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span { file: self.file, ..Span::new(range.start, range.end) }
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// A line ends with `\n`, `\r\n` or `\r`.
    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let ends = self.text.match_indices(['\n', '\r']).map(|(end, _)| end);
            [0].into_iter()
                .chain(ends.filter(|&end| !self.text[end..].starts_with("\r\n")).map(|end| end + 1))
                .collect()
        })
    }

    /// The line that has this byte, counted from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of a line, with its end. A line past the last is empty.
    pub fn line(&self, line: usize) -> Range<usize> {
        let start = |line: usize| self.line_starts().get(line).copied().unwrap_or(self.text.len());
        start(line)..start(line.saturating_add(1))
    }

    /// The line and the column, in characters, at which `span` starts. Both count from 1.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let line = self.line_of(span.start as usize);
        (line + 1, self.text[self.line(line).start..span.start as usize].chars().count() + 1)
    }
}

/// The texts that are read together, in the order of their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sources(pub Vec<Arc<Source>>);

impl Sources {
    /// The one that the user has named.
    pub fn first(&self) -> &Arc<Source> {
        &self.0[0]
    }

    pub fn of(&self, span: Span) -> &Arc<Source> {
        &self.0[span.file as usize]
    }

    pub fn slice(&self, span: Span) -> &str {
        self.of(span).slice(span)
    }
}
