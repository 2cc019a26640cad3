//! Runs a command on threads of its own, and ends the process if the command does not heed a limit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::memory;
use super::session::{Outcome, Session};
use crate::diagnostic::Diagnostic;
use crate::leftovers;
use crate::limits::{Limit, STACK_BYTES};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// Beyond a limit, a command has this long, and a twentieth of its time so far, to say what it has decided.
const GRACE: Duration = Duration::from_secs(1);
/// It may also take a quarter more memory, and this much. Twice as much more may be reserved but not yet in use.
const SPARE_BYTES: usize = 24 << 20;

fn resident_bytes(system: &mut System, process: u32) -> usize {
    let (pid, memory) = (Pid::from_u32(process), ProcessRefreshKind::nothing().with_memory());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    system.process(pid).map_or(0, |process| process.memory() as usize)
}

/// Catches Ctrl-C and its like while it lives.
#[derive(Default)]
struct Signals {
    caught: Arc<AtomicUsize>,
    released: Arc<AtomicBool>,
}

impl Signals {
    fn catch() -> Signals {
        let signals = Signals::default();
        for signal in [SIGINT, SIGTERM] {
            // Where this fails, a signal ends the process as it always does.
            let _ = signal_hook::flag::register_conditional_default(signal, signals.released.clone())
                .and_then(|_| signal_hook::flag::register_usize(signal, signals.caught.clone(), signal as usize));
        }
        signals
    }

    /// Dies of a signal that has come, leaving nothing behind.
    fn obey(&self) {
        let signal = self.caught.load(Relaxed) as i32;
        if signal != 0 {
            leftovers::clean_up_and_exit(|| {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                128 + signal as u8
            });
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.released.store(true, Relaxed);
        self.obey();
    }
}

/// The command's outcome, or the limit that it has overrun.
fn watch(session: &Session, receiver: &Receiver<Outcome>, signals: &Signals, most_resident: usize) -> Outcome {
    let (limits, mut system, mut passed_at) = (&session.limits, None, None);
    loop {
        if let Ok(outcome) = receiver.recv_timeout(WATCH_INTERVAL) {
            return outcome;
        }
        signals.obey();
        let system = system.get_or_insert_with(System::new);
        let resident = resident_bytes(system, std::process::id());
        limits.progress.out_of_memory.store(resident > limits.max_memory, Relaxed);
        if memory::is_exhausted() || resident > most_resident {
            return Err(Limit::Memory(limits.max_memory).into());
        }
        if leftovers::child_ids().into_iter().any(|child| resident_bytes(system, child) > most_resident) {
            return Err(Limit::Other(format!("in Yosys, {}", Limit::Memory(limits.max_memory))).into());
        }
        match limits.check() {
            Ok(()) => passed_at = None,
            Err(limit)
                if passed_at.get_or_insert_with(Instant::now).elapsed() > GRACE + limits.started.elapsed() / 20 =>
            {
                return Err(limit.into());
            }
            Err(_) => {}
        }
        session.show_progress();
    }
}

fn finish(session: &Session, outcome: Outcome) -> ! {
    leftovers::clean_up_and_exit(|| session.finish(outcome))
}

/// Runs `command`, prints its outcome and ends the process. `threads` is 0 for one a core.
pub fn run_and_exit(session: &Session, threads: usize, command: impl FnOnce(&Session) -> Outcome + Send) -> ! {
    let max_memory = session.limits.max_memory;
    let spare = max_memory / 4 + SPARE_BYTES;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .start_handler(move |_| memory::confine_this_thread(max_memory.saturating_add(2 * spare)))
        .build();
    let pool = pool.unwrap_or_else(|error| {
        finish(session, Err(Diagnostic::error("E0501", format!("cannot start threads: {error}")).into()))
    });
    let (signals, (sender, receiver)) = (Signals::catch(), mpsc::channel());
    let fault = || Limit::Other("the work broke off, which is a fault in ptxc; please report it".to_owned());
    // The process ends inside the scope, which would wait for a command that is still at work.
    pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            let outcome = catch_unwind(AssertUnwindSafe(|| command(session)));
            drop(sender.send(outcome.unwrap_or_else(|_| Err(fault().into()))));
        });
        let outcome = watch(session, &receiver, &signals, max_memory.saturating_add(spare));
        drop(signals);
        finish(session, outcome)
    })
}
