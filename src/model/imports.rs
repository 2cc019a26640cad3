//! Reads a text with all the libraries that it imports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::diagnostic::{Diagnostic, Source, Sources, Span, closest};
use crate::files;
use crate::syntax::{self, Item, ItemKind, Name};

/// The libraries that ship inside the program, by name.
pub const STANDARD_LIBRARIES: &[(&str, &str)] = &[("arbiters", include_str!("../../library/arbiters.ptx"))];

const MAX_FILES: usize = 256;

/// The name and the text of the standard library that a source is.
pub fn standard_library(source: &Source) -> Option<(&'static str, &'static str)> {
    STANDARD_LIBRARIES.iter().copied().find(|(name, _)| source.name == format!("<{name}>"))
}

type Parsed = (syntax::File, Vec<Diagnostic>);

/// A sweep or a proof for every K compiles a model many times, and a standard library is longer than most models.
fn parsed_once(library: &Source) -> Parsed {
    static KNOWN: Mutex<BTreeMap<(String, u32), Parsed>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().expect("no holder panics");
    known.entry((library.name.clone(), library.file)).or_insert_with(|| syntax::parse(library)).clone()
}

/// One file. Its position among the others is the `file` of its spans.
pub struct Unit {
    pub source: Arc<Source>,
    pub file: syntax::File,
    /// Each file that it imports, once.
    pub imports: Vec<(u32, Span)>,
    pub is_standard: bool,
    /// Some `import` of its own has an error.
    pub is_incomplete: bool,
    /// What makes two paths one file.
    real_path: Option<PathBuf>,
}

/// Gives the text that an editor has for a file, in place of the one on disk.
pub type Overlay<'o> = &'o dyn Fn(&Path) -> Option<String>;

pub struct Texts {
    pub units: Vec<Unit>,
    /// Each file after those that it imports.
    pub order: Vec<u32>,
    pub errors: Vec<Diagnostic>,
}

/// The text, and then the libraries that it needs.
pub fn sources(source: &Arc<Source>, overlay: Overlay) -> Sources {
    Sources(Texts::read(source, overlay).units.into_iter().map(|unit| unit.source).collect())
}

impl Texts {
    /// A file is looked for beside the one that the source's name is the path of.
    pub fn read(source: &Arc<Source>, overlay: Overlay) -> Texts {
        let mut texts = Texts { units: Vec::new(), order: Vec::new(), errors: Vec::new() };
        texts.add(
            source.clone(),
            syntax::parse(source),
            files::real_path(Path::new(&source.name)),
            &mut Vec::new(),
            overlay,
        );
        texts
    }

    /// Marks the `import` that leads to an error in a library, if nothing else in the first file is marked.
    pub fn traced(&self, error: Diagnostic) -> Diagnostic {
        let Some(at) = error.span().filter(|_| error.labels.iter().all(|label| label.span.file > 0)) else {
            return error;
        };
        // Files are numbered as they are first read, so each comes right after the one of these that led to it.
        match self.units[0].imports.iter().filter(|import| import.0 <= at.file).max() {
            Some(&(_, import)) => error.also(import, "imported here"),
            None => error,
        }
    }

    /// `way` has the `import`s that lead here.
    fn add(
        &mut self,
        source: Arc<Source>,
        parsed: Parsed,
        real_path: Option<PathBuf>,
        way: &mut Vec<Span>,
        overlay: Overlay,
    ) {
        let (id, (mut file, mut errors)) = (self.units.len(), parsed);
        if let Some(&import) = way.last() {
            if !file.is_library {
                let error = Diagnostic::error("E0209", format!("{} is not a library", source.name));
                errors = vec![error.at(import, "imported here").help("a library begins with `library NAME;`")];
                file = syntax::File { abandoned: true, ..syntax::File::default() };
            }
            let mark = |error: Diagnostic| if file.is_library { error.also(import, "imported here") } else { error };
            errors = errors.into_iter().map(mark).collect();
        }
        self.errors.extend(errors);
        if file.is_library {
            self.errors.extend(
                file.items.extract_if(.., |item| out_of_place(item).is_some()).filter_map(|it| out_of_place(&it)),
            );
        }
        let imports = file.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Import { name, is_file } => Some((name.clone(), *is_file)),
            _ => None,
        });
        let (imports, is_standard) = (imports.collect::<Vec<_>>(), id > 0 && standard_library(&source).is_some());
        self.units.push(Unit { source, file, imports: Vec::new(), is_standard, is_incomplete: false, real_path });
        for (name, is_file) in imports {
            way.push(name.span);
            let found = if is_file { self.file(&name, way, overlay) } else { self.standard(&name, way, overlay) };
            way.pop();
            match found {
                Ok(other) if self.units[id].imports.iter().any(|import| import.0 == other) => {}
                Ok(other) => {
                    self.units[id].is_incomplete |= self.units[other as usize].file.abandoned;
                    self.units[id].imports.push((other, name.span));
                }
                Err(error) => {
                    self.units[id].is_incomplete = true;
                    self.errors.extend((!name.text.is_empty() || is_file).then_some(error));
                }
            }
        }
        self.order.push(id as u32);
    }

    fn standard(&mut self, name: &Name, way: &mut Vec<Span>, overlay: Overlay) -> Result<u32, Diagnostic> {
        let Some((_, text)) = STANDARD_LIBRARIES.iter().find(|library| library.0 == name.text) else {
            let error = Diagnostic::error("E0208", format!("there is no standard library `{}`", name.text));
            let error = error.at(name.span, "not built in");
            return Err(match closest(&name.text, STANDARD_LIBRARIES.iter().map(|library| library.0)) {
                Some(near) => error.help(format!("did you mean `{near}`?")).fix(name.span, near),
                None => error
                    .note("the standard library is `arbiters`")
                    .help(format!("a file's name stands in quotes: `import \"{}.ptx\";`", name.text)),
            });
        };
        let title = format!("<{}>", name.text);
        if let Some(known) = self.units.iter().find(|unit| unit.is_standard && unit.source.name == title) {
            return Ok(known.source.file);
        }
        let source = Source::numbered(self.units.len() as u32, title, *text);
        self.add(source.clone(), parsed_once(&source), None, way, overlay);
        Ok(source.file)
    }

    fn file(&mut self, name: &Name, way: &mut Vec<Span>, overlay: Overlay) -> Result<u32, Diagnostic> {
        let importer = Path::new(&self.units[name.span.file as usize].source.name);
        let path = importer.parent().unwrap_or(Path::new("")).join(&name.text);
        let Some(real_path) = files::real_path(&Path::new(".").join(&path)) else {
            if Path::new(".").join(&path).is_dir() {
                let error = Diagnostic::error("E0208", "this names a folder, and not a file").at(name.span, "");
                return Err(error.help("name one library, as in `import \"parts/timers.ptx\";`"));
            }
            let error = Diagnostic::error("E0208", format!("there is no file {}", path.display()));
            let stem = name.text.trim_end_matches(".ptx");
            if path.with_extension("ptx").is_file() && !name.text.contains('.') {
                let meant = format!("\"{stem}.ptx\"");
                return Err(error
                    .at(name.span, "imported here")
                    .help(format!("write `{meant}`"))
                    .fix(name.span, meant));
            }
            return Err(error.at(name.span, "imported here").help(
                match STANDARD_LIBRARIES.iter().any(|library| library.0 == stem) {
                    true => format!("the standard library is named without quotes: `import {stem};`"),
                    false => "the name is relative to the file that imports it".to_owned(),
                },
            ));
        };
        if let Some(known) = self.units.iter().position(|unit| unit.real_path.as_ref() == Some(&real_path)) {
            return if self.order.contains(&(known as u32)) { Ok(known as u32) } else { Err(self.circle(known, way)) };
        }
        if self.units.len() >= MAX_FILES {
            let error = Diagnostic::error("E0208", format!("the model has more than {MAX_FILES} files"));
            return Err(error.at(name.span, "the limit is passed here"));
        }
        let text = match overlay(&real_path) {
            Some(text) => text,
            None => files::read_source(&real_path).map_err(|error| error.at(name.span, "imported here"))?.text.clone(),
        };
        let source = Source::numbered(self.units.len() as u32, path.display().to_string(), text);
        self.add(source.clone(), syntax::parse(&source), Some(real_path), way, overlay);
        Ok(source.file)
    }

    fn circle(&self, first: usize, way: &[Span]) -> Diagnostic {
        let (last, earlier) = way.split_last().expect("an import leads here");
        let error = Diagnostic::error("E0203", format!("{} imports itself", self.units[first].source.name));
        let steps = earlier.iter().skip_while(|import| import.file as usize != first);
        steps
            .fold(error.at(*last, "this closes the circle"), |error, &import| error.also(import, "by way of this"))
            .help("move what both need into a library of its own")
    }
}

/// Why a library cannot hold an item.
fn out_of_place(item: &Item) -> Option<Diagnostic> {
    let (what, help) = match &item.kind {
        ItemKind::Process { .. } | ItemKind::Instance { .. } => {
            ("process", "declare a `component`, for a model to use")
        }
        ItemKind::Var(..) | ItemKind::Init(..) => ("state of its own", "move it into a `component`"),
        ItemKind::Inputs(_) | ItemKind::Outputs(_) => {
            ("signals", "a component reads its parameters, and gives its results as `def`s")
        }
        ItemKind::Sort(..) | ItemKind::Processes(_) => ("sorts", "take one as a parameter, as in `S: sort`"),
        ItemKind::Schedule(_) => ("schedule", "the model that imports it chooses one"),
        ItemKind::Assume(_) | ItemKind::Property { .. } | ItemKind::Load(_) | ItemKind::Measure(_) => {
            ("assumptions, properties, loads or measures", "name the condition with a `def`, for a model to use")
        }
        _ => return None,
    };
    let error = Diagnostic::error("E0209", format!("a library has no {what}")).at(item.span, "not allowed here");
    Some(error.note("it holds constants, types, enums, records, `def`s, components and imports").help(help))
}
