use std::path::Path;

use super::session::{Failure, Session};
use crate::ir::Machine;
use crate::model::Define;

#[derive(clap::Args)]
pub struct CircuitArgs {}

pub fn is_circuit(_path: &Path, _bytes: &[u8]) -> bool {
    false
}

pub fn load(_: &Path, _: &[u8], _: &CircuitArgs, _: &[Define], _: &Session) -> Result<Box<dyn Machine>, Failure> {
    todo!()
}
