//! References and rename, which reach into every file that shares a library with the one at hand.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::{Location, TextEdit, Uri, WorkspaceEdit};

use super::document::Document;
use super::files;
use super::positions::Lines;
use crate::diagnostic::{Source, Span};
use crate::model::index::DeclarationId;
use crate::syntax::lexer;
use crate::syntax::words::KEYWORDS;

#[derive(Clone, Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    /// What the editor has for a file, by its real path.
    pub open: HashMap<PathBuf, (Uri, Arc<Source>)>,
}

/// A real path, or `None` for the text at hand if it is not on disk.
type FileKey = Option<PathBuf>;

/// Where one declaration is named.
struct Uses {
    /// Those that read some file with a use. The first is the one at hand.
    readers: Vec<Document>,
    declared: (FileKey, Span),
    files: BTreeMap<FileKey, (Uri, Arc<Source>, BTreeSet<Span>)>,
}

fn keys(document: &Document) -> Vec<FileKey> {
    document.analysis.sources.0.iter().map(|source| files::on_disk(source)).collect()
}

/// The same for every document that reads the file.
fn place(keys: &[FileKey], span: Span) -> (FileKey, Span) {
    (keys[span.file as usize].clone(), Span { file: 0, ..span })
}

fn errors(document: &Document) -> usize {
    document.analysis.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
}

/// Whether the word stands somewhere that an error has kept the compiler from.
fn hides_a_use(document: &Document, name: &str) -> bool {
    let sources = &document.analysis.sources;
    let known: BTreeSet<Span> = document.all_occurrences().map(|(span, _)| span).collect();
    let is_hidden = |source: &Arc<Source>| {
        let mut words = lexer::tokens(&source.text).map(|token| source.span(token.span.range()));
        !files::is_standard(source) && words.any(|span| source.slice(span) == name && !known.contains(&span))
    };
    errors(document) > 0 && sources.0.iter().any(is_hidden)
}

impl Workspace {
    pub fn text(&self, path: &Path) -> Option<String> {
        Some(self.open.get(path)?.1.text.clone())
    }

    fn uri(&self, path: &Path) -> Option<Uri> {
        self.open.get(path).map(|open| open.0.clone()).or_else(|| files::uri_of(path))
    }

    /// The other files that import any of these: those that are open, in a folder of the workspace, or beside one.
    fn importers(&self, libraries: &BTreeSet<PathBuf>, own: &FileKey) -> Vec<Document> {
        let beside = libraries.iter().chain(own).filter_map(|path| path.parent()).map(|folder| (folder, 1));
        let folders = self.folders.iter().map(|folder| (&**folder, usize::MAX)).chain(beside);
        let found = folders.flat_map(|(folder, depth)| files::sources_in(folder, depth));
        let paths: BTreeSet<PathBuf> = found.chain(self.open.keys().cloned()).collect();
        let importer = |path: &PathBuf| {
            let text = self.text(path).or_else(|| Some(crate::files::read_source(path).ok()?.text.clone()))?;
            let document = Document::new(self.uri(path)?, 0, Some(text).filter(|text| text.contains("import"))?, self);
            keys(&document).iter().flatten().any(|read| libraries.contains(read)).then_some(document)
        };
        paths.iter().filter(|&path| Some(path) != own.as_ref()).filter_map(importer).collect()
    }

    fn uses(&self, document: &Document, id: DeclarationId) -> Uses {
        let own = keys(document);
        let declared = place(&own, document.analysis.index.declarations[id].span);
        let shared =
            document.spans_of(id).into_iter().filter(|span| span.file > 0 || document.analysis.file.is_library);
        let libraries: BTreeSet<PathBuf> = shared.filter_map(|span| own[span.file as usize].clone()).collect();
        let mut readers = vec![Document::new(document.uri.clone(), 0, document.source.text.clone(), self)];
        if !libraries.is_empty() {
            readers.extend(self.importers(&libraries, &own[0]));
        }
        let mut files = BTreeMap::new();
        for reader in &readers {
            let (keys, declarations) = (keys(reader), &reader.analysis.index.declarations);
            let Some(id) = declarations.iter().position(|it| place(&keys, it.span) == declared) else { continue };
            for span in reader.spans_of(id) {
                let (key, range) = place(&keys, span);
                let uri =
                    if span.file == 0 { Some(reader.uri.clone()) } else { key.as_ref().and_then(|it| self.uri(it)) };
                if let Some(uri) = uri {
                    let source = reader.analysis.sources.of(span).clone();
                    files.entry(key).or_insert((uri, source, BTreeSet::new())).2.insert(range);
                }
            }
        }
        Uses { readers, declared, files }
    }

    pub fn references(&self, document: &Document, offset: u32, with_declaration: bool) -> Option<Vec<Location>> {
        let Uses { declared, files, .. } = self.uses(document, document.name_at(offset)?.1);
        let mut locations = Vec::new();
        for (key, (uri, source, spans)) in files {
            let wanted =
                spans.into_iter().filter(|&span| with_declaration || (&key, span) != (&declared.0, declared.1));
            locations.extend(wanted.map(|span| Location { uri: uri.clone(), range: Lines::new(&source).range(span) }));
        }
        Some(locations)
    }

    /// Refuses, with the reason, whatever would change the meaning of any file.
    pub fn rename(&self, document: &Document, offset: u32, new: &str) -> Result<WorkspaceEdit, String> {
        let (span, id) = document.name_at(offset).ok_or("there is no declared name here")?;
        let old = document.source.slice(span);
        if files::is_standard(document.analysis.sources.of(document.analysis.index.declarations[id].span)) {
            return Err(format!("`{old}` belongs to the standard library"));
        }
        if KEYWORDS.contains(&new) {
            return Err(format!("`{new}` is a reserved word"));
        }
        if !lexer::tokens(new).next().is_some_and(|token| token.is_name() && token.span.range() == (0..new.len())) {
            return Err(format!("`{new}` is not a name"));
        }
        let Uses { readers, files, .. } = self.uses(document, id);
        if let Some(Document { source, .. }) = readers.iter().find(|reader| hides_a_use(reader, old)) {
            return Err(format!("an error in {} hides what some uses of `{old}` mean; mend it first", source.name));
        }
        let (mut after, mut texts, mut changes) = (self.clone(), HashMap::new(), Vec::new());
        for (key, (uri, source, spans)) in files {
            let (mut text, lines) = (source.text.clone(), Lines::new(&source));
            spans.iter().rev().for_each(|span| text.replace_range(span.range(), new));
            after.open.extend(key.map(|path| (path, (uri.clone(), Source::new("", &text)))));
            texts.insert(uri.clone(), text);
            let edit = |&span: &Span| TextEdit { range: lines.range(span), new_text: new.to_owned() };
            changes.push((uri, spans.iter().map(edit).collect()));
        }
        let meanings = |document: &Document| document.all_occurrences().map(|(_, id)| id).collect::<Vec<_>>();
        for reader @ Document { uri, source, .. } in &readers {
            let renamed = Document::new(uri.clone(), 0, texts.get(uri).unwrap_or(&source.text).clone(), &after);
            if errors(&renamed) > errors(reader) || meanings(&renamed) != meanings(reader) {
                return Err(format!("`{new}` already means something where `{old}` is visible, in {}", source.name));
            }
        }
        Ok(WorkspaceEdit { changes: Some(changes.into_iter().collect()), ..WorkspaceEdit::default() })
    }
}
