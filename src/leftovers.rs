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

/// A child may be a script that starts the real program, so it leads a process group, and all of that is ended.
#[cfg(unix)]
mod group {
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command};

    pub fn lead(command: &mut Command) {
        command.process_group(0);
        // A SIGKILL to our own group does not reach the new one.
        #[cfg(target_os = "linux")]
        // SAFETY: the closure makes one system call, and touches no memory.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                Ok(())
            });
        }
    }

    /// The child must not have been waited for, or its number could be another's by now.
    pub fn end(child: &Child) {
        // SAFETY: it takes no pointer.
        unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    }
}

fn end(mut child: process::Child) {
    #[cfg(unix)]
    if matches!(child.try_wait(), Ok(None)) {
        group::end(&child);
    }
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
        #[cfg(unix)]
        group::lead(command);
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
