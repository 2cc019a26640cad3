//! One version of an open file, with all that the compiler says about it.

use std::sync::Arc;

use gen_lsp_types::{self as lsp, Location, TextEdit, Uri};

use super::positions::Lines;
use super::{automaton, labels};
use crate::diagnostic::{Diagnostic, Severity, Source, Span, Topic};
use crate::model::Analysis;
use crate::model::index::DeclarationId;
use crate::syntax;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub source: Arc<Source>,
    pub lines: Lines,
    pub analysis: Analysis,
}

/// An editor's cursor stands between characters, so it touches a span at both ends.
pub fn touches(span: Span, offset: u32) -> bool {
    (span.start..=span.end).contains(&offset)
}

impl Document {
    pub fn new(uri: Uri, version: i32, text: String) -> Document {
        let source = Source::new(uri.0.rsplit('/').next().unwrap_or_default(), text);
        let analysis =
            if syntax::is_automaton(&source.text) { automaton::analyse(&source) } else { labels::analyse(&source) };
        Document { uri, version, lines: Lines::new(&source), source, analysis }
    }

    /// Each declaration's name, and each use of one.
    pub fn occurrences(&self) -> impl Iterator<Item = (Span, DeclarationId)> {
        let index = &self.analysis.index;
        let declared = index.declarations.iter().enumerate().map(|(id, declaration)| (declaration.span, id));
        declared.chain(index.references.iter().copied()).filter(|(span, _)| span.start < span.end)
    }

    pub fn name_at(&self, offset: u32) -> Option<(Span, DeclarationId)> {
        self.occurrences().find(|&(span, _)| touches(span, offset))
    }

    /// In text order.
    pub fn spans_of(&self, id: DeclarationId) -> Vec<Span> {
        let mut spans: Vec<_> = self.occurrences().filter(|found| found.1 == id).map(|found| found.0).collect();
        spans.sort();
        spans
    }

    pub fn location(&self, span: Span) -> Location {
        Location { uri: self.uri.clone(), range: self.lines.range(span) }
    }

    pub fn edit(&self, span: Span, new_text: &str) -> TextEdit {
        TextEdit { range: self.lines.range(span), new_text: new_text.to_owned() }
    }

    /// The compiler's diagnostics, and then `more`.
    pub fn report(&self, more: &[Diagnostic]) -> lsp::PublishDiagnosticsParams {
        let diagnostics = self.analysis.diagnostics.iter().chain(more).map(|diagnostic| self.translate(diagnostic));
        lsp::PublishDiagnosticsParams {
            uri: self.uri.clone(),
            version: Some(self.version),
            diagnostics: diagnostics.collect(),
        }
    }

    pub fn translate(&self, diagnostic: &Diagnostic) -> lsp::Diagnostic {
        let (first, others) = match diagnostic.labels.iter().position(|label| label.primary) {
            Some(first) => (
                Some(&diagnostic.labels[first]),
                [&diagnostic.labels[..first], &diagnostic.labels[first + 1..]].concat(),
            ),
            None => (None, diagnostic.labels.clone()),
        };
        let label = first.map(|label| label.message.clone()).filter(|message| !message.is_empty());
        let help = diagnostic.help.as_ref().map(|help| format!("help: {help}"));
        let lines =
            [diagnostic.message.clone()].into_iter().chain(label).chain(diagnostic.notes.iter().cloned()).chain(help);
        let related = others.into_iter().filter(|label| !label.message.is_empty()).map(|label| {
            lsp::DiagnosticRelatedInformation { location: self.location(label.span), message: label.message }
        });
        lsp::Diagnostic {
            range: self.lines.range(diagnostic.span().unwrap_or_default()),
            severity: Some(match diagnostic.severity {
                Severity::Error => lsp::DiagnosticSeverity::Error,
                Severity::Warning => lsp::DiagnosticSeverity::Warning,
                Severity::Note => lsp::DiagnosticSeverity::Information,
            }),
            code: (!diagnostic.code.is_empty()).then(|| lsp::Code::String(diagnostic.code.to_owned())),
            code_description: None,
            source: Some("ptxc".to_owned()),
            message: lsp::Message::String(lines.collect::<Vec<_>>().join("\n")),
            tags: diagnostic.is_about(Topic::Unused).then(|| vec![lsp::DiagnosticTag::Unnecessary]),
            related_information: Some(related.collect::<Vec<_>>()).filter(|related| !related.is_empty()),
            data: None,
        }
    }
}
