//! A path through sets of states, as a run of the circuit that others can replay.

use super::encoding::Encoding;
use super::search::{Path, lost};
use crate::gates::Gates;
use crate::ir::{self, Input};
use crate::limits::Limit;

pub fn bit(state: &[u64], latch: usize) -> bool {
    state[latch / 64] >> (latch % 64) & 1 == 1
}

/// The input signals among values for the inputs and the coins.
pub fn input(gates: &Gates, values: &[bool]) -> Input {
    Input { mover: 0, signals: gates.alphabet.inputs.all().filter(|&signal| values[signal as usize]).collect() }
}

impl Encoding {
    /// A start of the circuit that agrees with a state on the latches of the cone.
    fn whole_start(&self, gates: &Gates, state: &[bool]) -> Option<Box<[u64]>> {
        let mut starts = gates.start.states.iter().map(|(start, _)| {
            let mut start = start.clone();
            gates.start.unknown.iter().for_each(|&latch| start[latch / 64] |= u64::from(state[latch]) << (latch % 64));
            start
        });
        let own = || self.latches().map(|(latch, _)| latch).filter(|&latch| latch < gates.netlist.latches.len());
        starts.find(|start| own().all(|latch| bit(start, latch) == state[latch])).map(Into::into)
    }

    /// A path from the start, with the values of the latches outside the cone.
    pub fn whole_path(&self, gates: &Gates, path: &Path) -> Result<ir::Path, Limit> {
        let start = self.whole_start(gates, &path.states[0]).ok_or_else(lost)?;
        let mut whole = ir::Path { may_detour: path.may_detour, ..ir::Path::at(start) };
        for values in &path.inputs {
            self.add_step(gates, &mut whole, values)?;
        }
        Ok(whole)
    }

    /// There is a value for each input and each coin.
    pub fn add_step(&self, gates: &Gates, whole: &mut ir::Path, values: &[bool]) -> Result<(), Limit> {
        self.diagrams.spend(gates.netlist.aig.gates.len() as u64 / 8)?;
        self.diagrams.check_memory(whole.steps.len() * (values.len() + gates.netlist.latches.len() + 256))?;
        whole.steps.push(gates.step(whole.end(), values).ok_or_else(lost)?);
        Ok(())
    }
}
