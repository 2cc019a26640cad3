use super::session::{Outcome, Session};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: &Args, _session: &Session) -> Outcome {
    todo!()
}
