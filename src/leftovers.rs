//! The temporary files and child processes that exist now, for a program that must end without unwinding.

use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

struct Leftovers {
    paths: Vec<PathBuf>,
    children: Vec<process::Child>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { paths: Vec::new(), children: Vec::new() });

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn end(mut child: process::Child) {
    drop(child.kill().and_then(|()| child.wait()));
}

/// Keeps a file or folder on the list while it lives. Whoever made the file still removes it.
pub struct Temporary(PathBuf);

impl Temporary {
    /// Makes and lists it in one step, so that the program cannot end in between.
    pub fn make<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<(T, Temporary)> {
        let mut leftovers = leftovers();
        let made = make()?;
        let listed = Temporary(made.as_ref().to_owned());
        leftovers.paths.push(listed.0.clone());
        Ok((made, listed))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        leftovers().paths.retain(|path| *path != self.0);
    }
}

/// A child process, which is ended when this is dropped.
pub struct Child(u32);

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        let mut leftovers = leftovers();
        let child = command.spawn()?;
        let id = child.id();
        leftovers.children.push(child);
        Ok(Child(id))
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        let mut leftovers = leftovers();
        leftovers.children.iter_mut().find(|child| child.id() == self.0).expect("it is listed until dropped").try_wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        leftovers().children.extract_if(.., |child| child.id() == self.0).for_each(end);
    }
}

pub fn child_ids() -> Vec<u32> {
    leftovers().children.iter().map(process::Child::id).collect()
}

/// Ends every child, removes every temporary file, and exits with the status that `last_words` gives. No other thread
/// can add to them meanwhile.
pub fn clean_up_and_exit(last_words: impl FnOnce() -> u8) -> ! {
    let mut leftovers = leftovers();
    leftovers.children.drain(..).for_each(end);
    for path in &leftovers.paths {
        drop(fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)));
    }
    process::exit(last_words().into())
}
