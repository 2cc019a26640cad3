//! The command line: arguments, files and printing.

mod audit;
mod build;
mod check;
mod circuit;
mod equiv;
mod estimate;
mod fmt;
mod for_all;
mod gap;
mod group;
mod law;
mod measure;
mod memory;
mod output;
mod question;
mod recheck;
mod registers;
mod run;
mod safety;
mod session;
mod signals;
mod subject;
mod sweep;
mod text;
mod trace;
mod verify;
mod watcher;
mod witness;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::query::Status;
pub use memory::Allocator;
use session::{Options, Outcome, Session};

const EXAMPLES: &str = "\
Examples:
  ptxc audit arbiter.v                  Who starves, who waits, and who gets what share?
  ptxc check arbiter.ptx                Does it treat all processes alike?
  ptxc check arbiter.ptx --group Ck     ... at least under rotations?
  ptxc group arbiter.ptx -D K=8         Which processes are interchangeable?
  ptxc verify arbiter.ptx               Do its properties hold?
  ptxc measure arbiter.ptx              What are its shares, waits and chances?

Exit status: 0 it holds, 1 it does not, 2 bad input, 3 undecided.";

/// Decides whether an arbiter or a protocol treats its processes alike, and fairly
#[derive(Parser)]
#[command(name = "ptxc", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    Audit(Box<audit::Args>),
    Check(check::Args),
    Gap(gap::Args),
    Group(group::Args),
    Equiv(equiv::Args),
    Verify(verify::Args),
    Measure(measure::Args),
    Recheck(recheck::Args),
    Run(run::Args),
    Build(build::Args),
    Law(law::Args),
    Fmt(fmt::Args),
    /// Serve an editor over standard input and output
    Lsp {
        /// Accepted because editors pass it; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  ptxc completions bash > ~/.local/share/bash-completion/completions/ptxc")]
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(Serialize)]
struct Completions<'a> {
    script: &'a str,
}

fn completions(shell: clap_complete::Shell, session: &Session) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ptxc", &mut script);
    let script = &*String::from_utf8_lossy(&script);
    session.present(Status::Holds, &Completions { script }, || script.to_owned())
}

/// The `ptxc` binary. It is no part of the library's interface.
pub fn main() -> ExitCode {
    let parse = |arguments| Ok((Cli::from_arg_matches(&arguments)?, arguments));
    let (cli, arguments) = match Cli::command().try_get_matches().and_then(parse) {
        Ok(parsed) => parsed,
        Err(error) => return session::refuse_usage(&error),
    };
    if let Command::Lsp { .. } = cli.command {
        return crate::lsp::serve();
    }
    watcher::run_and_exit(&Session::new(&cli.options), |session| {
        arguments.subcommand().map(|(_, arguments)| output::check_paths(arguments)).transpose()?;
        match &cli.command {
            Command::Audit(args) => audit::run(args, session),
            Command::Check(args) => check::run(args, session),
            Command::Gap(args) => gap::run(args, session),
            Command::Group(args) => group::run(args, session),
            Command::Equiv(args) => equiv::run(args, session),
            Command::Verify(args) => verify::run(args, session),
            Command::Measure(args) => measure::run(args, session),
            Command::Recheck(args) => recheck::run(args, session),
            Command::Run(args) => run::run(args, session),
            Command::Build(args) => build::run(args, session),
            Command::Law(args) => law::run(args, session),
            Command::Fmt(args) => fmt::run(args, session),
            Command::Completions { shell } => completions(*shell, session),
            Command::Lsp { .. } => unreachable!("the server runs without a session"),
        }
    })
}
