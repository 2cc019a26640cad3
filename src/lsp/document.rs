//! One version of an open file, with all that the compiler says about it.

use std::sync::{Arc, OnceLock};

use gen_lsp_types::{self as lsp, Location, TextEdit, Uri};

use super::positions::Lines;
use super::workspace::Workspace;
use super::{automaton, files, generics, labels};
use crate::diagnostic::{Diagnostic, Severity, Source, Span, Topic};
use crate::model::index::DeclarationId;
use crate::model::{self, Analysis};
use crate::syntax::{self, ItemKind, lexer};

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub source: Arc<Source>,
    pub lines: Lines,
    pub analysis: Analysis,
    /// Of each source.
    comments: OnceLock<Vec<Vec<Span>>>,
}

/// An editor's cursor stands between characters, so it touches a span at both ends.
pub fn touches(span: Span, offset: u32) -> bool {
    span.file == 0 && (span.start..=span.end).contains(&offset)
}

impl Document {
    pub fn new(uri: Uri, version: i32, text: String, workspace: &Workspace) -> Document {
        let name = files::path_of(&uri).map(|path| path.display().to_string());
        let source = Source::new(name.unwrap_or_else(|| uri.0.rsplit('/').next().unwrap_or_default().to_owned()), text);
        let analysis = if syntax::is_automaton(&source.text) {
            automaton::analyse(&source)
        } else {
            let mut analysis = labels::analyse(&source, &|path| workspace.text(path));
            generics::describe_as_written(&mut analysis);
            analysis
        };
        Document { uri, version, lines: Lines::new(&source), source, analysis, comments: OnceLock::new() }
    }

    pub fn imports_files(&self) -> bool {
        self.analysis.file.items.iter().any(|item| matches!(item.kind, ItemKind::Import { is_file: true, .. }))
    }

    /// Whether a file that it imports has changed, come or gone, in the editor or on disk.
    pub fn is_stale(&self, workspace: &Workspace) -> bool {
        self.imports_files() && model::sources(&self.source, &|path| workspace.text(path)).0 != self.analysis.sources.0
    }

    pub fn comments(&self, file: u32) -> &[Span] {
        let of = |source: &Arc<Source>| {
            let comments = lexer::tokens(&source.text).filter(|token| token.kind == lexer::Kind::Comment);
            comments.map(|comment| source.span(comment.span.range())).collect()
        };
        &self.comments.get_or_init(|| self.analysis.sources.0.iter().map(of).collect())[file as usize]
    }

    /// Each declaration's name, and each use of one, in this file and in its libraries.
    pub fn all_occurrences(&self) -> impl Iterator<Item = (Span, DeclarationId)> {
        let index = &self.analysis.index;
        let declared = index.declarations.iter().enumerate().map(|(id, declaration)| (declaration.span, id));
        declared.chain(index.references.iter().copied()).filter(|(span, _)| span.start < span.end)
    }

    /// Those in this file.
    pub fn occurrences(&self) -> impl Iterator<Item = (Span, DeclarationId)> {
        self.all_occurrences().filter(|(span, _)| span.file == 0)
    }

    pub fn name_at(&self, offset: u32) -> Option<(Span, DeclarationId)> {
        self.occurrences().find(|&(span, _)| touches(span, offset))
    }

    /// In text order.
    pub fn spans_of(&self, id: DeclarationId) -> Vec<Span> {
        let mut spans: Vec<_> = self.all_occurrences().filter(|found| found.1 == id).map(|found| found.0).collect();
        spans.sort();
        spans
    }

    /// `None` if the file cannot be shown.
    pub fn location(&self, span: Span) -> Option<Location> {
        if span.file == 0 {
            return Some(Location { uri: self.uri.clone(), range: self.lines.range(span) });
        }
        let source = self.analysis.sources.of(span);
        Some(Location { uri: files::uri_of(&files::on_disk(source)?)?, range: Lines::new(source).range(span) })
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
        // A fault in a library is shown where this file uses it.
        let own = || diagnostic.labels.iter().enumerate().filter(|(_, label)| label.span.file == 0);
        let mut others = diagnostic.labels.clone();
        let first =
            own().find(|(_, label)| label.primary).or(own().next()).map(|(position, _)| others.remove(position));
        let place =
            first.as_ref().map(|label| label.span).or(self.analysis.file.items.first().map(|header| header.span));
        let place = place.filter(|_| !diagnostic.labels.is_empty()).unwrap_or_default();
        let label = first.map(|label| label.message.clone()).filter(|message| !message.is_empty());
        let help = diagnostic.help.as_ref().map(|help| format!("help: {help}"));
        let origin = diagnostic.span().filter(|span| span.file > 0).map(|span| {
            let source = self.analysis.sources.of(span);
            format!("in {}, line {}", source.name, source.position(span).0)
        });
        let lines = [diagnostic.message.clone()].into_iter().chain(origin.or(label));
        let lines = lines.chain(diagnostic.notes.iter().cloned()).chain(help);
        let related =
            others.into_iter().filter(|label| !label.message.is_empty() || label.span.file > 0).filter_map(|label| {
                let message = if label.message.is_empty() { "here".to_owned() } else { label.message };
                Some(lsp::DiagnosticRelatedInformation { location: self.location(label.span)?, message })
            });
        lsp::Diagnostic {
            range: self.lines.range(place),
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
