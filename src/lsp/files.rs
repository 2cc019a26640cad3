//! The editor's names for files, against the compiler's.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::diagnostic::Source;
use crate::files;
use crate::model::standard_library;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// By their real paths.
pub type OpenTexts = HashMap<PathBuf, Arc<Source>>;

pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = percent_decode_str(uri.0.strip_prefix("file://")?).decode_utf8().ok()?;
    // On Windows a drive's letter follows the first slash.
    Some(PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

/// An editor can show only files, so a standard library is copied into the user's cache.
fn copy_of(name: &str, text: &str) -> Option<PathBuf> {
    let cache = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().find_map(std::env::var_os).map(PathBuf::from);
    let cache = cache.filter(|path| path.is_absolute()).or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    let folder = cache.join(concat!("ptxc-", env!("CARGO_PKG_VERSION")));
    let path = folder.join(format!("{name}.ptx"));
    if fs::read(&path).ok().is_none_or(|bytes| bytes != text.as_bytes()) {
        fs::create_dir_all(&folder).ok()?;
        files::write_whole(&path, |out| out.write_all(text.as_bytes())).ok()?;
    }
    Some(path)
}

/// Of a library.
pub fn uri_of(source: &Source) -> Option<Uri> {
    let path = match standard_library(source) {
        Some((name, text)) => copy_of(name, text)?,
        None => files::real_path(Path::new(&source.name))?,
    };
    let path = if cfg!(windows) {
        path.to_str()?.trim_start_matches(r"\\?\").replace('\\', "/")
    } else {
        path.to_str()?.into()
    };
    Some(Uri(format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))))
}
