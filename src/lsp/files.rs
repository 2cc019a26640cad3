//! The editor's names for files, against the compiler's.

use std::fs;
use std::path::{Path, PathBuf};

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use walkdir::{DirEntry, WalkDir};

use crate::diagnostic::Source;
use crate::files;
use crate::model::{STANDARD_LIBRARIES, standard_library};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = percent_decode_str(uri.0.strip_prefix("file://")?).decode_utf8().ok()?;
    // On Windows a drive's letter follows the first slash.
    Some(PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

/// An editor can show only files, so a standard library has a copy in the user's cache.
fn place_of_copy(name: &str) -> Option<PathBuf> {
    let cache = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().find_map(std::env::var_os).map(PathBuf::from);
    let cache = cache.filter(|path| path.is_absolute()).or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(cache.join(concat!("ptxc-", env!("CARGO_PKG_VERSION"))).join(format!("{name}.ptx")))
}

/// The real path of a source, or of its copy, which this writes.
pub fn on_disk(source: &Source) -> Option<PathBuf> {
    let Some((name, text)) = standard_library(source) else { return files::real_path(Path::new(&source.name)) };
    let path = place_of_copy(name)?;
    if fs::read(&path).ok().is_none_or(|bytes| bytes != text.as_bytes()) {
        fs::create_dir_all(path.parent()?).ok()?;
        files::write_whole(&path, |out| out.write_all(text.as_bytes())).ok()?;
    }
    files::real_path(&path)
}

/// Whether it is a standard library, or the copy of one.
pub fn is_standard(source: &Source) -> bool {
    let mut copies = STANDARD_LIBRARIES.iter().filter_map(|library| files::real_path(&place_of_copy(library.0)?));
    standard_library(source).is_some() || on_disk(source).is_some_and(|path| copies.any(|copy| copy == path))
}

/// The real paths of the files with our extensions, at most `depth` levels down and outside hidden folders.
pub fn sources_in(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(is_shown).flatten();
    entries
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "ptx" || extension == "ptxc"))
        .filter_map(|entry| files::real_path(entry.path()))
}

/// Of a real path.
pub fn uri_of(path: &Path) -> Option<Uri> {
    let path = if cfg!(windows) {
        path.to_str()?.trim_start_matches(r"\\?\").replace('\\', "/")
    } else {
        path.to_str()?.into()
    };
    Some(Uri(format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))))
}
