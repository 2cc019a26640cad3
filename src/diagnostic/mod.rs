//! One type for every error and warning. It renders as text through codespan, or as JSON.

mod render;
mod source;

use std::ops::Deref;
use std::sync::Arc;

use indicatif::HumanCount;
use serde::{Serialize, Serializer};

pub use self::source::{Source, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// What code needs to know about a diagnostic. Its code is for people, and for scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// The text does not parse.
    Syntax,
    /// A declaration has no use.
    Unused,
    /// No signal shows who is served.
    Unobservable,
    /// Two writes disagree, and it names both writers.
    Conflict,
    /// The input as a whole passes a limit.
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    /// The span's, once it has been named.
    pub source: Option<Arc<Source>>,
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
    pub topic: Option<Topic>,
    /// What it is about, if it marks no place.
    source: Option<Arc<Source>>,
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
            topic: None,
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
        self.0.labels.push(Label { span, source: None, message: message.into(), primary: true });
        self
    }

    /// Marks a place that helps to explain it.
    pub fn also(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.0.labels.push(Label { span, source: None, message: message.into(), primary: false });
        self
    }

    /// Marks the use of the component or the `def` that has the fault, unless something there is marked already.
    pub fn used_at(self, span: Span) -> Diagnostic {
        if self.labels.iter().any(|label| span.holds(label.span)) { self } else { self.also(span, "used here") }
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

    /// Replaces the help, and drops the fix that went with it.
    pub fn help_instead(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.fix = None;
        self.help(help)
    }

    pub fn fix(mut self, span: Span, replacement: impl Into<String>) -> Diagnostic {
        self.0.fix = Some(Fix { span, replacement: replacement.into() });
        self
    }

    pub fn reached_by(mut self, inputs: Vec<Vec<String>>) -> Diagnostic {
        self.0.inputs = Some(inputs);
        self
    }

    pub fn about(mut self, topic: Topic) -> Diagnostic {
        self.0.topic = Some(topic);
        self
    }

    /// Names the text of the spans that have its number and no text yet.
    pub fn in_source(mut self, source: &Arc<Source>) -> Diagnostic {
        for label in self.0.labels.iter_mut().filter(|label| label.span.file == source.file) {
            label.source.get_or_insert_with(|| source.clone());
        }
        self.0.source.get_or_insert_with(|| source.clone());
        self
    }

    pub fn in_sources(self, sources: &Sources) -> Diagnostic {
        sources.0.iter().fold(self, Diagnostic::in_source)
    }

    /// Marks the place of another's fault, if there is one, with this label.
    pub fn placed_as(self, other: Option<&Diagnostic>, label: &str) -> Diagnostic {
        match other.and_then(Diagnostic::place) {
            Some((source, span)) => self.at(span, label).in_source(source),
            None => self,
        }
    }

    /// Takes a remark as the label of its place, or else as a note.
    pub fn explained_by(self, remark: &Diagnostic) -> Diagnostic {
        if remark.place().is_some() {
            self.placed_as(Some(remark), &remark.message)
        } else {
            self.note(&remark.message)
        }
    }

    pub fn is_about(&self, topic: Topic) -> bool {
        self.topic == Some(topic)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The place of the fault, if it has one.
    pub fn span(&self) -> Option<Span> {
        self.labels.iter().find(|label| label.primary).map(|label| label.span)
    }

    /// As [`Diagnostic::span`], with its text.
    pub fn place(&self) -> Option<(&Arc<Source>, Span)> {
        let label = self.labels.iter().find(|label| label.primary)?;
        Some((label.source.as_ref()?, label.span))
    }

    /// The name of the text that has the fault.
    pub fn file(&self) -> Option<&str> {
        self.place().map(|(source, _)| source).or(self.source.as_ref()).map(|source| &*source.name)
    }

    /// The line and column of the fault, counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.place().map(|(source, span)| source.position(span))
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
        let Details { code, message, notes, help, inputs, .. } = &**self;
        let (file, (line, column)) = (self.file(), self.position().unzip());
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
