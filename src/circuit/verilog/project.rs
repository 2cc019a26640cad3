//! The files that the flags name, and the folders in which to find more.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::list::Listed;
use super::tokens::is_identifier;
use crate::circuit::options::VerilogOptions;
use crate::diagnostic::{Diagnostic, Source};
use crate::files;
use crate::limits::{Limits, Stop};

/// A search for a missing file, which only gives a hint, starts so many folders up, and reads so many entries.
const HINT_ANCESTORS: usize = 2;
const HINT_ENTRIES: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The top module may be in it.
    Own,
    Library,
}

#[derive(Default)]
pub struct Project {
    /// In the order in which they are read.
    pub files: Vec<(Arc<Source>, Role)>,
    /// With those of the file lists.
    pub options: VerilogOptions,
    /// Of the files in a library folder.
    extensions: Vec<String>,
    /// Those of the files, and the libraries.
    folders: Vec<PathBuf>,
}

fn folder_of(source: &Source) -> PathBuf {
    Path::new(&source.name).parent().map(Path::to_owned).unwrap_or_default()
}

pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.to_owned())
}

fn macro_source(macros: &[String]) -> Result<Arc<Source>, Diagnostic> {
    let line = |given: &String| match given.split_once('=').unwrap_or((given, "1")) {
        (name, text) if is_identifier(name) && !text.contains('\n') => Ok(format!("`define {name} {text}\n")),
        _ => Err(Diagnostic::error("E0644", format!("`--macro {given}` is not of the form NAME or NAME=TEXT"))),
    };
    Ok(Source::new("--macro", macros.iter().map(line).collect::<Result<String, _>>()?))
}

impl Project {
    pub fn new(own: Vec<Arc<Source>>, listed: Listed, limits: &Limits) -> Result<Project, Stop> {
        let Listed { options, files: listed_files, extensions, .. } = listed;
        for (flag, folders) in [("-I", &options.include_folders), ("-y", &options.library_folders)] {
            if let Some(missing) = folders.iter().find(|folder| !folder.is_dir()) {
                let message = format!("`{flag} {}`: there is no such folder", missing.display());
                return Err(Diagnostic::error("E0644", message).into());
            }
        }
        let listed_role = if own.is_empty() { Role::Own } else { Role::Library };
        let libraries = options.sources.iter().map(|path| (path, Role::Library));
        let others = libraries.chain(listed_files.iter().map(|path| (path, listed_role)));
        let others = others.map(|(path, role)| files::read_source(path).map(|source| (source, role)));
        let (mut files, mut positions) = (vec![(macro_source(&options.macros)?, Role::Library)], FxHashMap::default());
        for file in others.chain(own.into_iter().map(|source| Ok((source, Role::Own)))) {
            limits.check()?;
            let (source, role) = file?;
            let position = *positions.entry(identity(Path::new(&source.name))).or_insert(files.len());
            match files.get_mut(position) {
                Some(known) => known.1 = role,
                None => files.push((source, role)),
            }
        }
        let beside = files[1..].iter().map(|(source, _)| folder_of(source));
        let mut seen = FxHashSet::default();
        let folders = beside.chain(options.library_folders.clone()).filter(|it| seen.insert(it.clone())).collect();
        Ok(Project { files, options, extensions, folders })
    }

    pub fn is_system_verilog(&self) -> bool {
        self.files.iter().any(|(source, _)| source.name.to_lowercase().ends_with(".sv"))
    }

    /// Beside the file that names it, in a folder of `-I`, in the current folder, or beside exactly one other source.
    pub fn resolve(&self, name: &str, by: &Source) -> Option<PathBuf> {
        let first = [folder_of(by)].into_iter().chain(self.options.include_folders.clone()).chain([PathBuf::new()]);
        first.map(|folder| folder.join(name)).find(|path| path.is_file()).or_else(|| {
            let mut others = self.folders.iter().map(|folder| folder.join(name)).filter(|path| path.is_file());
            others.next().filter(|found| others.all(|other| identity(&other) == identity(found)))
        })
    }

    /// What the file of a module or package may be called.
    pub fn file_names(&self, name: &str, is_package: bool) -> Vec<String> {
        let stems = [name.to_owned()].into_iter().chain(is_package.then(|| format!("{name}_pkg")));
        stems.flat_map(|stem| self.extensions.iter().map(move |extension| format!("{stem}{extension}"))).collect()
    }

    pub fn library_file(&self, name: &str, is_package: bool) -> Option<PathBuf> {
        let (folders, names) = (self.options.library_folders.iter(), self.file_names(name, is_package));
        folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file())
    }

    /// The folder nearest to the design that has a file of one of these names.
    pub fn folder_with(&self, names: &[String]) -> Option<PathBuf> {
        let start = folder_of(&self.files.last()?.0);
        let mut entries_left = HINT_ENTRIES;
        for root in start.ancestors().take(1 + HINT_ANCESTORS).filter(|root| *root != Path::new("/")) {
            let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
            let mut waiting = VecDeque::from([root.to_owned()]);
            while let Some(folder) = waiting.pop_front() {
                if names.iter().any(|name| folder.join(name).is_file()) {
                    return Some(folder);
                }
                let entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().take(entries_left).collect();
                entries_left -= entries.len();
                let is_shown = |entry: &&std::fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
                let folders =
                    entries.iter().filter(is_shown).filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
                let mut folders: Vec<PathBuf> = folders.map(|entry| entry.path()).collect();
                folders.sort();
                waiting.extend(folders);
            }
        }
        None
    }
}
