//! Requests that change one text: quick fixes and formatting.

use gen_lsp_types::{CodeAction, CodeActionKind, Range, TextEdit, WorkspaceEdit};

use super::document::Document;
use crate::diagnostic::{Diagnostic, Fix, Span};
use crate::syntax;

impl Document {
    fn workspace_edit(&self, edits: Vec<TextEdit>) -> WorkspaceEdit {
        WorkspaceEdit { changes: Some([(self.uri.clone(), edits)].into()), ..WorkspaceEdit::default() }
    }

    pub fn prepare_rename(&self, offset: u32) -> Option<Range> {
        self.name_at(offset).map(|(span, _)| self.lines.range(span))
    }

    pub fn quick_fixes(&self, range: Range) -> Vec<CodeAction> {
        let lines = range.start.line..=range.end.line;
        let is_near = |span: Span| {
            let place = self.lines.range(span);
            place.start.line <= *lines.end() && *lines.start() <= place.end.line
        };
        let near = self
            .analysis
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.span().is_some_and(|span| span.file == 0 && is_near(span)));
        near.filter_map(|diagnostic| {
            Some(self.quick_fix(diagnostic, diagnostic.fix.as_ref().filter(|fix| fix.span.file == 0)?))
        })
        .collect()
    }

    fn quick_fix(&self, diagnostic: &Diagnostic, fix: &Fix) -> CodeAction {
        let title = match (self.source.slice(fix.span).trim(), fix.replacement.trim()) {
            ("", new) => format!("Insert `{new}`"),
            (old, "") => format!("Remove `{old}`"),
            (old, new) => format!("Replace `{old}` with `{new}`"),
        };
        CodeAction {
            title,
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![self.translate(diagnostic)]),
            is_preferred: Some(diagnostic.is_error()),
            edit: Some(self.workspace_edit(vec![self.edit(fix.span, &fix.replacement)])),
            ..CodeAction::default()
        }
    }

    /// `None` if there are syntax errors. Only the lines from the first change to the last are replaced.
    pub fn formatting(&self) -> Option<Vec<TextEdit>> {
        let (old, new) = (&self.source.text, syntax::format(&self.source).ok()?);
        fn shared<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
            old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
        }
        let start = shared(old.split_inclusive('\n'), new.split_inclusive('\n'));
        let end = shared(old[start..].split_inclusive('\n').rev(), new[start..].split_inclusive('\n').rev());
        let edit = self.edit(Span::new(start, old.len() - end), &new[start..new.len() - end]);
        Some(if *old == new { Vec::new() } else { vec![edit] })
    }
}
