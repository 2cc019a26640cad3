//! The language server, on standard input and output.

mod automaton;
mod completion;
mod cursor;
mod document;
mod edits;
mod files;
mod generics;
mod labels;
mod navigation;
mod positions;
mod server;
mod verdict;
mod workspace;

use std::error::Error;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use lsp_server::Connection;

use self::server::{Job, Publisher, Server};
use crate::limits::STACK_BYTES;

/// Exits with 0 after a `shutdown`, and with 1 otherwise, as the protocol asks.
pub fn serve() -> ExitCode {
    let orderly = session().inspect_err(|error| eprintln!("ptxc lsp: {error}"));
    if matches!(orderly, Ok(true)) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn session() -> Result<bool, Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global()?;
    let (connection, io_threads) = Connection::stdio();

    let publisher = &Publisher::new(&connection);
    let (jobs, queue) = mpsc::channel::<Job>();
    let orderly = thread::scope(|scope| -> Result<bool, Box<dyn Error>> {
        let roomy = || thread::Builder::new().stack_size(STACK_BYTES);
        roomy().spawn_scoped(scope, || queue.into_iter().for_each(|job| job.run(publisher)))?;
        let serving = roomy().spawn_scoped(scope, || Server::new(publisher, jobs).run())?;
        Ok(serving.join().map_err(|_| "the server has failed")?)
    })?;
    drop(connection);
    io_threads.join()?;
    Ok(orderly)
}
