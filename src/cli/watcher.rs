//! Runs a command on threads of its own, and ends the process if the command does not heed a limit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::memory;
use super::session::{Failure, Outcome, Session};
use super::signals::Interrupts;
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

/// With its descendants, where Linux lists them: a child may be a script that starts the real program.
fn family_bytes(system: &mut System, process: u32) -> usize {
    let children = std::fs::read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap_or_default();
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    resident_bytes(system, process) + children.map(|child| family_bytes(system, child)).sum::<usize>()
}

/// The command's outcome, or the limit that it has overrun.
fn watch(
    session: &Session,
    receiver: &Receiver<Result<Outcome, Limit>>,
    signals: &mut Interrupts,
    most_resident: usize,
) -> Result<Outcome, Limit> {
    let (limits, mut system, mut passed_at) = (&session.limits, None, None);
    loop {
        let outcome = receiver.recv_timeout(WATCH_INTERVAL);
        let is_interrupted = signals.is_interrupted();
        match outcome {
            // Ctrl-C also reaches Yosys, whose death is then no fault of the design.
            Ok(Ok(Err(Failure::Errors(_)))) if is_interrupted => return Err(Limit::Cancelled),
            Ok(outcome) => return outcome,
            Err(_) => limits.progress.cancelled.store(is_interrupted, Relaxed),
        }
        if let Some(limit) = memory::exhausted(limits.max_memory) {
            return Err(limit);
        }
        let system = system.get_or_insert_with(System::new);
        let resident = resident_bytes(system, std::process::id());
        limits.progress.out_of_memory.store(resident > limits.max_memory, Relaxed);
        if resident > most_resident {
            return Err(Limit::Memory(limits.max_memory));
        }
        if leftovers::child_ids().into_iter().any(|child| family_bytes(system, child) > most_resident) {
            return Err(Limit::Other(format!("in Yosys, {}", Limit::Memory(limits.max_memory))));
        }
        match limits.check() {
            Ok(()) => passed_at = None,
            Err(limit)
                if passed_at.get_or_insert_with(Instant::now).elapsed() > GRACE + limits.started.elapsed() / 20 =>
            {
                return Err(limit);
            }
            Err(_) => {}
        }
        session.show_progress();
    }
}

/// Runs `command`, prints its outcome and ends the process.
pub fn run_and_exit(session: &Session, command: impl FnOnce(&Session) -> Outcome + Send) -> ! {
    let max_memory = session.limits.max_memory;
    let spare = max_memory / 4 + SPARE_BYTES;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(session.allowance.threads.unwrap_or(0))
        .stack_size(STACK_BYTES)
        .start_handler(move |_| memory::confine_this_thread(max_memory.saturating_add(2 * spare)))
        .build();
    let (mut signals, (sender, receiver)) = (Interrupts::catch(), mpsc::channel());
    let pool = match pool {
        Ok(pool) => pool,
        Err(error) => {
            let error = Diagnostic::error("E0501", format!("cannot start threads: {error}"))
                .note(format!("each reserves {} MiB for its stack, which `ulimit -v` must allow", STACK_BYTES >> 20));
            signals.exit(|| session.finish(Err(error.into())))
        }
    };
    let fault = |_| Limit::Other("the work broke off, which is a fault in ptxc; please report it".to_owned());
    // The process ends inside the scope, which would wait for a command that is still at work.
    pool.in_place_scope(|scope| {
        scope.spawn(|_| drop(sender.send(catch_unwind(AssertUnwindSafe(|| command(session))).map_err(fault))));
        let watched = watch(session, &receiver, &mut signals, max_memory.saturating_add(spare));
        signals.exit(|| session.finish(watched.unwrap_or_else(|limit| session.overrun(limit))))
    })
}
