//! Reading and replacing files. The path `-` is standard input.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf, is_separator};
use std::sync::{Arc, Mutex};

use tempfile::NamedTempFile;

use crate::diagnostic::{Diagnostic, Source};
use crate::leftovers::Temporary;

/// Spans are 32 bits wide, and no real model, circuit or certificate comes near this.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The real paths of the files that have been read or written.
static USED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Of a plain file that exists.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(if is_stdin(path) { Path::new("/dev/stdin") } else { path }).ok().filter(|path| path.is_file())
}

fn note_use(path: &Path) {
    USED.lock().expect("no holder panics").extend(real_path(path));
}

/// Whether this process has read or written the file, under any name.
pub fn is_used(path: &Path) -> bool {
    real_path(path).is_some_and(|path| USED.lock().expect("no holder panics").contains(&path))
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Standard input, a pipe or a device: a second reading need not give the same.
pub fn is_stream(path: &Path) -> bool {
    is_stdin(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

pub fn display_name(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    note_use(path);
    let read = || -> io::Result<Vec<u8>> {
        let reader: Box<dyn Read> = if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other("it is larger than 1 GiB"));
        }
        Ok(bytes)
    };
    read().map_err(|error| Diagnostic::error("E0503", format!("cannot read {}: {error}", display_name(path))))
}

pub fn decode(path: &Path, bytes: &[u8]) -> Arc<Source> {
    Source::new(display_name(path), encoding_rs::UTF_8.decode(bytes).0)
}

pub fn read_source(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    Ok(decode(path, &read_bytes(path)?))
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error("E0504", format!("cannot write {}: {error}", path.display()))
}

/// The real path of the file to replace or to make. `None` for a device or a pipe, which can only be written to.
fn target(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(metadata) => metadata.is_file().then(|| fs::canonicalize(path)).transpose(),
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.to_string_lossy().ends_with(is_separator) => {
            let path = std::path::absolute(path)?;
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
            Ok(Some(fs::canonicalize(folder)?.join(name)))
        }
        Err(error) => Err(error),
    }
}

fn draft_beside(target: &Path) -> io::Result<(NamedTempFile, Temporary)> {
    let folder = target.parent().unwrap_or(target);
    Temporary::make(|| tempfile::Builder::new().make_in(folder, |name| File::create_new(name)))
}

/// Tries what [`write_whole`] will need, and changes nothing. Gives the real path, unless it is a device or a pipe.
pub fn check_writable(path: &Path) -> Result<Option<PathBuf>, Diagnostic> {
    let try_out = |target: PathBuf| draft_beside(&target).map(|_| target);
    target(path).and_then(|target| target.map(try_out).transpose()).map_err(|error| unwritable(path, &error))
}

/// Replaces the file only once `write` has produced all of the new one.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let replace = || -> io::Result<()> {
        let Some(target) = target(path)? else {
            let mut writer = BufWriter::new(File::create(path)?);
            return write(&mut writer).and_then(|()| writer.flush());
        };
        let (mut draft, _listed) = draft_beside(&target)?;
        let mut writer = BufWriter::new(draft.as_file_mut());
        write(&mut writer)?;
        writer.into_inner()?;
        if let Ok(metadata) = fs::metadata(&target) {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        draft.persist(&target)?;
        note_use(&target);
        Ok(())
    };
    replace().map_err(|error| unwritable(path, &error))
}
