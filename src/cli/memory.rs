//! How much memory there is, and an allocator that does not let a command take much more.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use indicatif::HumanBytes;

use crate::limits::{Limit, STACK_BYTES};

/// A thread adds to the shared count in amounts of at least this, so that counting costs next to nothing.
const BATCH_BYTES: isize = 1 << 18;
/// About what the system's allocator adds to a block.
const BLOCK_OVERHEAD: usize = 16;
const RESERVE_BYTES: usize = 16 << 20;
const PAUSE: Duration = Duration::from_millis(200);
/// The addresses that a thread takes: its stack, and the heap that the system's allocator reserves for it.
const THREAD_BYTES: usize = STACK_BYTES + (64 << 20);
/// And those of the program and its libraries.
const PROGRAM_BYTES: usize = 96 << 20;

static ALLOCATED: AtomicIsize = AtomicIsize::new(0);
static CEILING: AtomicIsize = AtomicIsize::new(isize::MAX);
static EXHAUSTED: AtomicBool = AtomicBool::new(false);
static REFUSED: AtomicBool = AtomicBool::new(false);
/// Given back once the system refuses memory, so that the result can still be printed.
static RESERVE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

thread_local! {
    static UNCOUNTED: Cell<isize> = const { Cell::new(0) };
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// From now on this thread waits, rather than take the bytes allocated by all threads beyond `ceiling`.
pub fn confine_this_thread(ceiling: usize) {
    CEILING.store(ceiling.try_into().unwrap_or(isize::MAX), Relaxed);
    IS_WORKER.set(true);
}

/// The limit at which a thread is waiting for memory, and so for the process to be ended.
pub fn exhausted(max_memory: usize) -> Option<Limit> {
    if !REFUSED.load(Relaxed) {
        return EXHAUSTED.load(Relaxed).then_some(Limit::Memory(max_memory));
    }
    Some(Limit::Other("the system refused to give more memory".to_owned()))
}

/// An allocator cannot unwind, and a refusal aborts. So the thread waits for the watcher to end the process.
#[cold]
fn wait_for_the_end(for_ever: bool) {
    while IS_WORKER.get() {
        EXHAUSTED.store(true, Relaxed);
        thread::sleep(PAUSE);
        if !for_ever {
            return;
        }
    }
}

#[inline]
fn count(bytes: isize) {
    let batch = UNCOUNTED.get().saturating_add(bytes);
    if (-BATCH_BYTES..BATCH_BYTES).contains(&batch) {
        return UNCOUNTED.set(batch);
    }
    UNCOUNTED.set(0);
    if ALLOCATED.fetch_add(batch, Relaxed).saturating_add(batch) > CEILING.load(Relaxed) && bytes > 0 {
        // A small block is given in the end, since the thread may hold a lock that the watcher needs.
        wait_for_the_end(bytes >= BATCH_BYTES);
    }
}

#[inline]
fn cost(size: usize) -> isize {
    (size + BLOCK_OVERHEAD).try_into().unwrap_or(isize::MAX)
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        refused();
    }
    block
}

#[cold]
fn refused() {
    if let Ok(mut reserve) = RESERVE.try_lock() {
        *reserve = Vec::new();
    }
    REFUSED.store(true, Relaxed);
    wait_for_the_end(true);
}

/// The allocator of the `ptxc` binary. It is no part of the library's interface.
pub struct Allocator;

// SAFETY: every call is passed to the system's allocator unchanged, and the counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(cost(layout.size()));
        granted(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(cost(layout.size()));
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(cost(size) - cost(layout.size()));
        granted(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-cost(layout.size()));
        unsafe { System.dealloc(block, layout) }
    }
}

/// What a control group still allows. Cached files do not count as used, since they give way.
fn room_in(folder: &Path, limit_file: &str, used_key: &str) -> Option<u64> {
    let limit: u64 = fs::read_to_string(folder.join(limit_file)).ok()?.trim().parse().ok()?;
    let statistics = fs::read_to_string(folder.join("memory.stat")).unwrap_or_default();
    let used = statistics.lines().find_map(|line| line.strip_prefix(used_key)?.parse().ok());
    Some(limit.saturating_sub(used.unwrap_or(0)))
}

/// The least room in any control group around the process. `memberships` is the text of `/proc/self/cgroup`.
fn room_in_control_groups(root: &Path, memberships: &str) -> Option<u64> {
    let room = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        let (root, limit_file, used_key) = match controllers {
            "" => (root.to_owned(), "memory.max", "anon "),
            "memory" => (root.join("memory"), "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        Path::new(path).ancestors().filter_map(|group| room_in(&root.join(group), limit_file, used_key)).min()
    };
    memberships.lines().filter_map(room).min()
}

/// Three quarters of what is free.
fn default_limit() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let container = room_in_control_groups(Path::new("/sys/fs/cgroup"), &memberships);
    let free = Some(system.available_memory()).filter(|&free| free > 0).into_iter().chain(container).min();
    free.map_or(usize::MAX, |free| (free / 4 * 3) as usize)
}

/// The tighter of the limits on the process's addresses, and the command that sets it.
#[cfg(unix)]
fn address_limit() -> Option<(usize, &'static str)> {
    let read = |(resource, command)| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only fills in `limit`.
        let is_set = unsafe { libc::getrlimit(resource, &mut limit) } == 0 && limit.rlim_cur != libc::RLIM_INFINITY;
        Some((usize::try_from(limit.rlim_cur).ok().filter(|_| is_set)?, command))
    };
    [(libc::RLIMIT_AS, "ulimit -v"), (libc::RLIMIT_DATA, "ulimit -d")].into_iter().filter_map(read).min()
}

#[cfg(not(unix))]
fn address_limit() -> Option<(usize, &'static str)> {
    None
}

/// The threads and the memory that a command gets.
#[derive(Debug, PartialEq)]
pub struct Allowance {
    /// `None` for one a core.
    pub threads: Option<usize>,
    pub max_memory: usize,
    /// The limit on addresses, if that has lowered `max_memory`.
    confined_by: Option<(usize, &'static str)>,
}

impl Allowance {
    pub fn new(threads: Option<usize>, max_memory: Option<usize>) -> Allowance {
        let wanted = Allowance { threads, max_memory: max_memory.unwrap_or_else(default_limit), confined_by: None };
        let Some(limit) = address_limit() else { return wanted };
        drop(RESERVE.lock().map(|mut reserve| reserve.try_reserve_exact(RESERVE_BYTES)));
        wanted.within(limit, thread::available_parallelism().map_or(1, usize::from))
    }

    /// The threads get up to a third of the addresses. A table that grows reserves up to twice what it uses.
    fn within(self, limit @ (addresses, _): (usize, &'static str), cores: usize) -> Allowance {
        let threads = (addresses / 3 / THREAD_BYTES).clamp(1, self.threads.unwrap_or(cores));
        let room = (addresses.saturating_sub(threads * THREAD_BYTES + PROGRAM_BYTES) / 2).max(RESERVE_BYTES);
        let confined_by = (room < self.max_memory).then_some(limit);
        Allowance { threads: Some(threads), max_memory: self.max_memory.min(room), confined_by }
    }

    /// Why there is less memory than the user may expect.
    pub fn note(&self) -> Option<String> {
        let (addresses, command) = self.confined_by?;
        let [addresses, room] = [addresses, self.max_memory].map(|bytes| HumanBytes(bytes as u64));
        Some(format!("`{command}` allows {addresses} of addresses, which lowers --max-memory to {room}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_addresses_lowers_the_threads_and_the_memory() {
        let within = |threads, max_memory, addresses: usize| {
            let allowance = Allowance { threads, max_memory, confined_by: None }.within((addresses << 20, ""), 64);
            (allowance.threads, allowance.max_memory >> 20, allowance.note().is_some())
        };
        assert_eq!(within(None, usize::MAX, 1000), (Some(1), 292, true));
        assert_eq!(within(Some(8), 100 << 20, 3000), (Some(3), 100, false));
        assert_eq!(within(Some(2), usize::MAX, 3000), (Some(2), 1132, true));
    }

    #[test]
    fn the_tightest_of_nested_control_groups_counts() {
        let root = tempfile::tempdir().unwrap();
        let group = |path: &str, limit_file: &str, limit: &str, statistics: &str| {
            let folder = root.path().join(path);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(limit_file), limit).unwrap();
            fs::write(folder.join("memory.stat"), statistics).unwrap();
        };
        group("", "memory.max", "9000\n", "anon 1000\n");
        group("jobs", "memory.max", "5000\n", "anon_thp 7\nanon 800\nfile 4000\n");
        group("jobs/mine", "memory.max", "max\n", "anon 100\n");
        group("memory/old", "memory.limit_in_bytes", "700\n", "rss 1\ntotal_rss 200\n");
        assert_eq!(room_in_control_groups(root.path(), "0::/jobs/mine\n"), Some(4200));
        assert_eq!(room_in_control_groups(root.path(), "0::/not/mounted\n"), Some(8000));
        assert_eq!(room_in_control_groups(root.path(), "4:memory:/old\n3:cpu:/\n0::/\n"), Some(500));
        assert_eq!(room_in_control_groups(root.path(), ""), None);
    }
}
