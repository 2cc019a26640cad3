//! Random requests at many ports, for an arbiter that has few states of its own up to renaming.
//!
//! The listed chain has a state for each set of waiting ports, and a branch for each set of the others: 3^K in all. Here
//! a `table` has one entry for each set of requests, and the `tagged` chain lets the ports ask one after the other.

mod table;
mod tagged;
#[cfg(test)]
mod tests;
mod waits;

use self::table::{MOST_PORTS, Table};
use self::tagged::Tagged;
use self::waits::{Waiting, Waits};
use crate::ir::{Machine, State, StateRenamer};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// What the solver keeps for each entry.
const BYTES_AN_ENTRY: usize = 112;

/// A renaming that maps the arbiter's steps onto themselves. It need not keep the start.
pub struct Renamer<'a> {
    /// The image of each port.
    pub ports: Vec<usize>,
    pub state: StateRenamer<'a>,
}

#[derive(Default)]
pub struct Symmetries<'a> {
    /// Any will do. A state is renamed by one of them at a time, so it helps if all swaps are there.
    pub renamers: Vec<Renamer<'a>>,
    /// In place of all starts, one from each orbit of the group that makes ports alike. It may be empty.
    pub starts: Vec<State>,
}

/// An arbiter with no assumptions, at which each port that did not wait asks with probability `load`.
pub struct Crowd<'c> {
    pub machine: &'c dyn Machine,
    /// Each port's request and grant. The other inputs are fair coins.
    pub handshakes: &'c [[u32; 2]],
    /// For each port, the first that is known to fare alike.
    pub representatives: Vec<usize>,
    pub load: &'c Rational,
    /// Of the lengths of the waits.
    pub quantile: Option<&'c Rational>,
    pub most_entries: usize,
}

impl<'c> Crowd<'c> {
    pub fn is_in_reach(&self) -> bool {
        self.handshakes.len() <= MOST_PORTS.min(self.most_entries.ilog2() as usize)
    }

    /// For each port, within the precision. It fails with [`Limit::Branches`] where this method has no answer.
    pub fn waits(
        &self,
        symmetries: impl FnOnce() -> Symmetries<'c>,
        precision: &Rational,
        limits: &Limits,
    ) -> Result<Vec<Waits>, Limit> {
        let table =
            |symmetries: &Symmetries| Table::new(self.machine, self.handshakes, symmetries, self.most_entries, limits);
        // Finding the symmetries may cost more than a few states do.
        let table = match table(&Symmetries::default()) {
            Err(Limit::Branches) => {
                table(&Some(symmetries()).filter(|found| !found.renamers.is_empty()).ok_or(Limit::Branches)?)?
            }
            plain => plain?,
        };
        self.solve(&table, precision, limits)
    }

    fn solve(&self, table: &Table, precision: &Rational, limits: &Limits) -> Result<Vec<Waits>, Limit> {
        let (mut solved, mut last) = (Vec::<(Vec<(usize, usize)>, Waits)>::new(), None);
        for &first in &self.representatives {
            let alike = (0..table.ports).filter(|&port| self.representatives[port] == first);
            // From a start that stands for its orbit, a port may have the part of any that is like it.
            let ports: Vec<usize> = alike.take(if table.has_all_starts { 1 } else { usize::MAX }).collect();
            let chain = Tagged::new(table, self.load, &ports);
            if let Some(known) = solved.iter().find(|known| known.0 == chain.blocks) {
                solved.push(known.clone());
                continue;
            } else if chain.entries() > self.most_entries {
                return Err(Limit::Branches);
            }
            limits.check_memory(chain.entries() * BYTES_AN_ENTRY)?;
            let mut waiting = Waiting::new(chain, last.take());
            solved.push((waiting.chain.blocks.clone(), waiting.solve((self.load, self.quantile), precision, limits)?));
            last = Some(waiting);
        }
        Ok(solved.into_iter().map(|(_, waits)| waits).collect())
    }
}
