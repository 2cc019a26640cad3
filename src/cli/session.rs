//! What every command shares: its limits, its progress line, and how its result and its errors are printed.

use std::io::{self, IsTerminal, Write};
use std::ops::Deref;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use indicatif::ProgressBar;
use serde::Serialize;

use super::memory::Allowance;
use crate::diagnostic::Diagnostic;
pub use crate::limits::Failure;
use crate::limits::{Limit, Limits};
use crate::query::{Context, Status, Stopped};

const QUIET_START: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Output and limits")]
pub struct Options {
    /// Print one JSON object, also for errors
    #[arg(long, global = true)]
    json: bool,
    /// Stop, undecided, beyond this many states
    #[arg(long, global = true, value_name = "N")]
    max_states: Option<usize>,
    /// Stop, undecided, beyond this much memory, such as 500M or 4G [default: 3/4 of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
    /// Stop, undecided, after this long
    #[arg(long, global = true, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// How many threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn parse_size(text: &str) -> Result<usize, String> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let amount = text[..text.len() - unit.len()].parse::<f64>().ok().filter(|amount| *amount > 0.0);
    let unit = unit.trim().to_uppercase();
    let power = ["", "K", "M", "G", "T"].iter().position(|p| *p == unit.trim_end_matches("IB").trim_end_matches('B'));
    let (amount, power) = amount.zip(power).ok_or("expected a size such as 500M or 4G")?;
    Ok((amount * 1024f64.powi(power as i32)) as usize)
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, such as 30 or 0.5")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Holds = 0,
    Fails = 1,
    BadInput = 2,
    Undecided = 3,
}

/// What a command prints on standard output, and how it exits.
#[derive(Clone)]
pub struct Printout {
    exit: Exit,
    text: String,
}

pub type Outcome = Result<Printout, Failure>;

#[derive(Serialize)]
struct Errors {
    errors: Vec<Diagnostic>,
}

/// A report with no field.
#[derive(Serialize)]
struct Nothing {}

#[derive(Serialize)]
struct WithDiagnostics<'a, R> {
    #[serde(flatten)]
    report: &'a R,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    errors: &'a [Diagnostic],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [Diagnostic],
}

fn json_line(report: &impl Serialize) -> String {
    let text = serde_json::to_string(report).expect("a report has only text as keys");
    debug_assert!(
        serde_json::to_value(report).is_ok_and(|value| value.to_string().len() == text.len()),
        "a field is repeated: {text}"
    );
    text + "\n"
}

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Bad,
    Unsure,
    Strong,
    Faint,
}

impl Tone {
    /// For a verdict on a web page.
    pub fn class(self) -> &'static str {
        match self {
            Tone::Good => "good",
            Tone::Bad => "bad",
            Tone::Unsure | Tone::Strong | Tone::Faint => "unsure",
        }
    }
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    let set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    stream.is_terminal() && !set("NO_COLOR") && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Reports a mistake in the arguments, or prints the help that was asked for.
pub fn refuse_usage(error: &clap::Error) -> ExitCode {
    if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
        let text = error.render().to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let message = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        let _ =
            io::stdout().write_all(json_line(&Errors { errors: vec![Diagnostic::error("E0500", message)] }).as_bytes());
    }
    let _ = error.print();
    ExitCode::from(error.exit_code() as u8)
}

/// Standard error, and the diagnostics that have gone to it.
#[derive(Default)]
struct Console {
    errors: Mutex<Vec<Diagnostic>>,
    warnings: Mutex<Vec<Diagnostic>>,
    progress_line: OnceLock<ProgressBar>,
}

impl Console {
    fn tell(&self, text: &str) {
        let print = || drop(io::stderr().write_all(text.as_bytes()));
        self.progress_line.get().map_or_else(print, |line| line.suspend(print));
    }

    fn warn(&self, diagnostic: Diagnostic) {
        self.tell(&diagnostic.render(wants_colour(&io::stderr())));
        if !diagnostic.code.is_empty() {
            self.warnings.lock().expect("no holder panics").push(diagnostic);
        }
    }
}

/// Given why a command is being ended, what it has decided by then, if anything.
type Salvage = Box<dyn FnOnce(&str, &Session) -> Option<Outcome> + Send>;

/// The [`Context`] of a command, and its terminal.
pub struct Session {
    context: Context,
    console: Arc<Console>,
    salvage: Mutex<Option<Salvage>>,
    pub allowance: Allowance,
    /// Whether JSON is printed.
    pub json: bool,
    /// Whether the report's text may hold colour.
    pub colour: bool,
}

impl Deref for Session {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Session {
    pub fn new(options: &Options) -> Session {
        let allowance = Allowance::new(options.threads.map(usize::from), options.max_memory);
        let max_memory = allowance.max_memory;
        let limits =
            Limits { max_memory, timeout: options.timeout, ..Limits::default() }.with_max_states(options.max_states);
        let console = Arc::new(Console::default());
        let listener = console.clone();
        Session {
            context: Context::new(limits, move |diagnostic| listener.warn(diagnostic)),
            console,
            salvage: Mutex::default(),
            allowance,
            json: options.json,
            colour: !options.json && wants_colour(&io::stdout()),
        }
    }

    pub fn show_progress(&self) {
        let elapsed = self.limits.started.elapsed();
        if elapsed > QUIET_START {
            let line = self.console.progress_line.get_or_init(ProgressBar::new_spinner);
            let reach =
                self.limits.progress.reach().or(self.limits.progress.share_of_points()).unwrap_or("working".to_owned());
            line.set_message(format!("{} s, {reach}", elapsed.as_secs()));
            line.tick();
        }
    }

    /// Prints on standard error, above the progress line.
    pub fn tell(&self, text: &str) {
        self.console.tell(text);
    }

    /// Reports an error that leaves the rest of the result true. That is still printed, and the exit status is 2.
    pub fn fail_in_part(&self, error: Diagnostic) {
        self.tell(&error.render(wants_colour(&io::stderr())));
        self.console.errors.lock().expect("no holder panics").push(error);
    }

    /// Says what to print if the command has to be ended from outside, because it does not stop at a limit.
    pub fn if_overrun(&self, salvage: impl FnOnce(&str, &Session) -> Option<Outcome> + Send + 'static) {
        *self.salvage.lock().expect("no holder panics") = Some(Box::new(salvage));
    }

    /// Writes the files that go with a report, which is printed whatever becomes of them.
    pub fn present_with_files(
        &self,
        present: impl Fn() -> Outcome,
        write: impl FnOnce() -> Result<(), Diagnostic>,
    ) -> Outcome {
        let printout = present()?;
        let kept = printout.clone();
        self.if_overrun(move |reason, session| {
            session.tell(&format!("not every file was written: {reason}\n"));
            Some(Ok(kept))
        });
        write().unwrap_or_else(|error| self.fail_in_part(error));
        let has_error = !self.console.errors.lock().expect("no holder panics").is_empty();
        if has_error { present() } else { Ok(printout) }
    }

    /// The outcome of a command that is ended from outside.
    pub fn overrun(&self, limit: Limit) -> Outcome {
        let salvage = self.salvage.lock().expect("no holder panics").take();
        salvage.and_then(|salvage| salvage(&self.explain(&limit), self)).unwrap_or(Err(limit.into()))
    }

    /// A report in the form that was asked for.
    pub fn present(&self, status: Status, report: &impl Serialize, text: impl FnOnce() -> String) -> Outcome {
        let exit = match status {
            Status::Holds => Exit::Holds,
            Status::Fails => Exit::Fails,
            Status::Undecided => Exit::Undecided,
        };
        Ok(self.printout(exit, report, text))
    }

    fn printout(&self, exit: Exit, report: &impl Serialize, text: impl FnOnce() -> String) -> Printout {
        let errors = self.console.errors.lock().expect("no holder panics").clone();
        let exit = if errors.is_empty() { exit } else { Exit::BadInput };
        if !self.json {
            return Printout { exit, text: text() };
        }
        let warnings = self.console.warnings.lock().expect("no holder panics").clone();
        Printout { exit, text: json_line(&WithDiagnostics { report, errors: &errors, warnings: &warnings }) }
    }

    pub fn paint(&self, tone: Tone, text: impl std::fmt::Display) -> String {
        let code = match tone {
            Tone::Good => "1;32",
            Tone::Bad => "1;31",
            Tone::Unsure => "1;33",
            Tone::Strong => "1",
            Tone::Faint => "2",
        };
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_string() }
    }

    fn report_failure(&self, failure: Failure) -> Printout {
        match failure {
            Failure::Limit(limit) => {
                let stopped = Stopped { reason: self.explain(&limit) };
                let text = || format!("{}: {}\n", self.paint(Tone::Unsure, "undecided"), stopped.reason);
                self.printout(Exit::Undecided, &stopped, text)
            }
            Failure::Errors(diagnostics) => {
                for diagnostic in diagnostics {
                    if diagnostic.is_error() { self.fail_in_part(diagnostic) } else { self.warn(diagnostic) }
                }
                self.printout(Exit::BadInput, &Nothing {}, String::new)
            }
        }
    }

    /// Prints the outcome, and gives the exit status.
    pub fn finish(&self, outcome: Outcome) -> u8 {
        self.console.progress_line.get().inspect(|line| line.finish_and_clear());
        let Printout { exit, text } = outcome.unwrap_or_else(|failure| self.report_failure(failure));
        if let Some(note) = self.allowance.note().filter(|_| exit == Exit::Undecided) {
            self.tell(&format!("note: {note}\n"));
        }
        let mut stdout = io::stdout();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.tell(&Diagnostic::error("E0502", format!("cannot write the result: {error}")).render(false));
                Exit::BadInput as u8
            }
            _ => exit as u8,
        }
    }
}
