//! One type for every error and warning. It renders as text through codespan, or as JSON.

use std::ops::{Deref, Range};
use std::sync::Arc;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::termcolor::{Buffer, BufferWriter, ColorChoice};
use codespan_reporting::term::{self, Config};
use indicatif::HumanCount;
use serde::{Serialize, Serializer};

/// A line longer than this is not quoted: it would fill the screen.
const LONGEST_QUOTED_LINE: usize = 400;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A named text that spans point into.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { name: name.into(), text: text.into() })
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The line and the column, in characters, at which `span` starts. Both count from 1.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let before = &self.text[..span.start as usize];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }

    fn is_quotable(&self, span: Span) -> bool {
        let start = self.text[..span.start as usize].rfind('\n').map_or(0, |newline| newline + 1);
        let end = self.text[span.end as usize..].find('\n').map_or(self.text.len(), |n| n + span.end as usize);
        self.text[start..end].lines().all(|line| line.len() <= LONGEST_QUOTED_LINE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub message: String,
    pub primary: bool,
}

/// An edit that an editor can apply as a quick fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub span: Span,
    pub replacement: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub source: Option<Arc<Source>>,
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub fix: Option<Fix>,
    /// For a run-time error, the whole input word that reaches it.
    pub inputs: Option<Vec<Vec<String>>>,
}

/// Boxed, so that a `Result` that carries one stays small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl Diagnostic {
    fn new(severity: Severity, code: &'static str, message: String) -> Diagnostic {
        let (labels, notes) = (Vec::new(), Vec::new());
        Diagnostic(Box::new(Details {
            severity,
            code,
            message,
            source: None,
            labels,
            notes,
            help: None,
            fix: None,
            inputs: None,
        }))
    }

    pub fn error(code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, code, message.into())
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, code, message.into())
    }

    /// Points at source lines without blaming them.
    pub fn remark(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Note, "", message.into())
    }

    /// Marks the place of the fault.
    pub fn at(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.0.labels.push(Label { span, message: message.into(), primary: true });
        self
    }

    /// Marks a place that helps to explain it.
    pub fn also(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.0.labels.push(Label { span, message: message.into(), primary: false });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Diagnostic {
        self.0.notes.push(note.into());
        self
    }

    /// Says what to write instead.
    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.help = Some(help.into());
        self
    }

    pub fn fix(mut self, span: Span, replacement: impl Into<String>) -> Diagnostic {
        self.0.fix = Some(Fix { span, replacement: replacement.into() });
        self
    }

    pub fn reached_by(mut self, inputs: Vec<Vec<String>>) -> Diagnostic {
        self.0.inputs = Some(inputs);
        self
    }

    /// Names the text that the spans point into, unless one is named already.
    pub fn in_source(mut self, source: &Arc<Source>) -> Diagnostic {
        self.0.source.get_or_insert_with(|| source.clone());
        self
    }

    /// Marks the places that another marks, if there is one.
    pub fn placed_as(mut self, other: Option<&Diagnostic>) -> Diagnostic {
        if let Some(other) = other {
            (self.0.source, self.0.labels) = (other.source.clone(), other.labels.clone());
        }
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The place of the fault, if it has one.
    pub fn span(&self) -> Option<Span> {
        self.labels.iter().find(|label| label.primary).map(|label| label.span)
    }

    /// The line and column of the fault, counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        Some(self.source.as_ref()?.position(self.span()?))
    }

    pub fn render(&self, colour: bool) -> String {
        let (name, text) = self.source.as_ref().map_or(("", ""), |source| (&source.name, &source.text));
        let quotable = self.source.as_ref().is_some_and(|s| self.labels.iter().all(|l| s.is_quotable(l.span)));
        let mut report = match self.severity {
            Severity::Error => codespan::Diagnostic::error().with_code(self.code),
            Severity::Warning => codespan::Diagnostic::warning().with_code(self.code),
            Severity::Note => codespan::Diagnostic::note(),
        }
        .with_message(&self.message);
        for label in &self.labels {
            if quotable {
                let style = if label.primary { codespan::LabelStyle::Primary } else { codespan::LabelStyle::Secondary };
                report.labels.push(codespan::Label::new(style, (), label.span.range()).with_message(&label.message));
            } else if let Some(source) = &self.source {
                let (line, column) = source.position(label.span);
                report.notes.push(format!("{name}:{line}:{column}: {}", label.message));
            }
        }
        if self.labels.is_empty() && !name.is_empty() {
            report.notes.push(format!("in {name}"));
        }
        report.notes.extend(self.notes.iter().cloned());
        report.notes.extend(self.help.iter().map(|help| format!("help: {help}")));

        let mut buffer =
            if colour { BufferWriter::stderr(ColorChoice::AlwaysAnsi).buffer() } else { Buffer::no_color() };
        term::emit_to_write_style(&mut buffer, &Config::default(), &SimpleFile::new(name, text), &report)
            .expect("spans lie inside their source");
        String::from_utf8_lossy(buffer.as_slice()).into_owned()
    }
}

#[derive(Serialize)]
struct Fields<'a> {
    code: &'a str,
    message: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
    notes: &'a [String],
    help: &'a Option<String>,
    inputs: &'a Option<Vec<Vec<String>>>,
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Details { code, message, source, notes, help, inputs, .. } = &**self;
        let (file, (line, column)) = (source.as_ref().map(|source| &*source.name), self.position().unzip());
        Fields { code, message, file, line, column, notes, help, inputs }.serialize(serializer)
    }
}

/// `1 state`, `2 branches`, `94,253 states`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with("ch") || noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { plural })
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lowered = name.to_lowercase();
    let tolerance = lowered.chars().count().div_ceil(3).min(4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * tolerance && candidate.len() <= 200)
        .map(|candidate| (strsim::damerau_levenshtein(&lowered, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, candidate)| distance <= tolerance && distance < candidate.chars().count())
        .min()
        .map(|(_, candidate)| candidate)
}
