//! What a computation may spend, and why one stopped early.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::diagnostic::{Diagnostic, counted};

/// The stack of every thread that reads or evaluates a model: room for the deepest nesting that is accepted.
pub const STACK_BYTES: usize = 256 << 20;

/// Why a computation ended without an answer.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The input is at fault: exit 2.
    Error(Diagnostic),
    /// The answer is "undecided": exit 3.
    Limit(Limit),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    States(usize),
    Memory(usize),
    Time(Duration),
    Cancelled,
    /// A list of states or paths has outgrown the size that its caller allowed.
    Branches,
    /// A [`Budget`](crate::budget::Budget) for this task has run out.
    Work(&'static str),
    /// A bound of the method itself, as a clause that can follow "undecided: ".
    Other(String),
    /// With what follows it in the message, such as how far the work got.
    Explained(Box<Limit>, String),
}

impl Limit {
    pub fn explained(self, rest: String) -> Limit {
        Limit::Explained(self.into(), rest)
    }

    /// Without its explanations.
    pub fn cause(&self) -> &Limit {
        if let Limit::Explained(limit, _) = self { limit.cause() } else { self }
    }

    /// Whether the user set it, or can lift it with a flag.
    pub fn is_users(&self) -> bool {
        matches!(self.cause(), Limit::States(_) | Limit::Memory(_) | Limit::Time(_) | Limit::Cancelled)
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Stop {
        Stop::Error(diagnostic)
    }
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Stop {
        Stop::Limit(limit)
    }
}

/// As [`Stop`], for work that can find several errors at once.
#[derive(Debug)]
pub enum Failure {
    Errors(Vec<Diagnostic>),
    Limit(Limit),
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Failure {
        Failure::Errors(diagnostics)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Errors(vec![diagnostic])
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Failure {
        Failure::Limit(limit)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        match stop {
            Stop::Error(diagnostic) => diagnostic.into(),
            Stop::Limit(limit) => limit.into(),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Limit::States(states) => write!(formatter, "the limit of {states} states was reached (--max-states)"),
            Limit::Memory(bytes) => {
                write!(
                    formatter,
                    "the memory limit of {} was reached (--max-memory)",
                    indicatif::HumanBytes(*bytes as u64)
                )
            }
            Limit::Time(time) => write!(formatter, "the time limit of {time:?} was reached (--timeout)"),
            Limit::Cancelled => write!(formatter, "the work was cancelled"),
            Limit::Branches => write!(formatter, "there are too many branches"),
            Limit::Work(task) => write!(formatter, "{task} takes too much work"),
            Limit::Other(reason) => write!(formatter, "{reason}"),
            Limit::Explained(limit, rest) => write!(formatter, "{limit}{rest}"),
        }
    }
}

/// Shared between the workers and whoever watches them.
#[derive(Debug, Default)]
pub struct Progress {
    pub states: AtomicUsize,
    /// Every input word of up to this many steps has been covered.
    pub steps: AtomicUsize,
    /// The rounds that a solver has made over these states.
    pub rounds: AtomicUsize,
    /// The steps that a simulation has taken.
    pub simulated: AtomicUsize,
    /// Of a sweep. Its points run side by side, so the other counts are of no one question.
    pub points: AtomicUsize,
    pub points_done: AtomicUsize,
    /// Set by the watcher, which alone can ask the system how much memory is in use.
    pub out_of_memory: AtomicBool,
    pub cancelled: AtomicBool,
}

impl Progress {
    pub fn share_of_points(&self) -> Option<String> {
        let (done, all) = (self.points_done.load(Relaxed), self.points.load(Relaxed));
        (all > 0).then(|| format!("{done} of {} done", counted(all, "point")))
    }

    /// How far the work has got.
    pub fn reach(&self) -> Option<String> {
        if self.points.load(Relaxed) > 0 {
            return None;
        }
        if let steps @ 1.. = self.simulated.load(Relaxed) {
            return Some(format!("{} simulated", counted(steps, "step")));
        }
        let (states, steps) = (self.states.load(Relaxed), self.steps.load(Relaxed));
        let states = (states > 0).then(|| format!("{} found", counted(states, "state")));
        let steps = (steps > 0).then(|| format!("no difference within {}", counted(steps, "step")));
        let rounds = Some(self.rounds.load(Relaxed)).filter(|&rounds| rounds > 0);
        let rounds = rounds.map(|rounds| format!("{} of solving", counted(rounds, "round")));
        [states, steps, rounds].into_iter().flatten().reduce(|first, more| format!("{first}, {more}"))
    }
}

/// Waits for a computation's next turn, and gives its work. There may be none.
type NextTurn = Box<dyn FnMut() -> Option<u64> + Send>;

/// Holds up all budgets of one computation whenever they have spent a turn's work together.
pub struct Pacer(Mutex<(u64, NextTurn)>);

impl Pacer {
    pub fn new(first_turn: u64, next_turn: impl FnMut() -> Option<u64> + Send + 'static) -> Pacer {
        Pacer(Mutex::new((first_turn, Box::new(next_turn))))
    }

    #[cold]
    pub fn pass(&self, work: u64) -> Result<(), Limit> {
        let (left, next_turn) = &mut *self.0.lock().expect("no holder panics");
        while *left < work {
            *left = left.saturating_add(next_turn().ok_or(Limit::Cancelled)?);
        }
        *left -= work;
        Ok(())
    }
}

impl fmt::Debug for Pacer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Pacer")
    }
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub max_states: usize,
    pub max_memory: usize,
    pub timeout: Option<Duration>,
    pub started: Instant,
    pub progress: Arc<Progress>,
    pub pacer: Option<Arc<Pacer>>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            max_states: 1 << 31,
            max_memory: usize::MAX,
            timeout: None,
            started: Instant::now(),
            progress: Arc::default(),
            pacer: None,
        }
    }
}

impl Limits {
    /// State numbers are 32 bits wide, so a limit can only be lowered.
    pub fn with_max_states(self, max_states: Option<usize>) -> Limits {
        Limits { max_states: max_states.unwrap_or(usize::MAX).min(self.max_states), ..self }
    }

    /// A replay costs far less than the search did, and what was decided before a limit was reached still needs one.
    pub fn for_replay(&self) -> Limits {
        Limits { max_memory: self.max_memory, ..Limits::default() }
    }

    /// Every loop that can run long calls this about once a millisecond. It costs some 30 ns.
    pub fn check(&self) -> Result<(), Limit> {
        if self.progress.cancelled.load(Relaxed) {
            return Err(Limit::Cancelled);
        }
        if self.progress.out_of_memory.load(Relaxed) {
            return Err(Limit::Memory(self.max_memory));
        }
        match self.timeout {
            Some(timeout) if self.started.elapsed() > timeout => Err(Limit::Time(timeout)),
            _ => Ok(()),
        }
    }

    /// Like [`Limits::check`], for a search that holds this many states.
    pub fn check_states(&self, states: usize) -> Result<(), Limit> {
        self.progress.states.store(states, Relaxed);
        if states > self.max_states { Err(Limit::States(self.max_states)) } else { self.check() }
    }

    /// Like [`Limits::check`], for a table that holds, or is about to hold, this many bytes.
    pub fn check_memory(&self, bytes: usize) -> Result<(), Limit> {
        if bytes > self.max_memory { Err(Limit::Memory(self.max_memory)) } else { self.check() }
    }

    /// Memory has been freed, though the watcher has not seen that yet.
    pub fn note_freed_memory(&self) {
        self.progress.out_of_memory.store(false, Relaxed);
    }

    pub fn forget_steps(&self) {
        self.progress.steps.store(0, Relaxed);
    }

    /// Before a new question, to which the counts of the last one do not belong.
    pub fn forget_work(&self) {
        let Progress { states, rounds, simulated, .. } = &*self.progress;
        [states, rounds, simulated].into_iter().for_each(|count| count.store(0, Relaxed));
    }

    pub fn count_round(&self) {
        self.progress.rounds.fetch_add(1, Relaxed);
    }

    pub fn covered_steps(&self, steps: usize) {
        self.progress.steps.fetch_max(steps, Relaxed);
    }
}
