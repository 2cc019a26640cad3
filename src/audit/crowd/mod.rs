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
use self::waits::Waiting;
use crate::ir::{Machine, State, StateRenamer};
use crate::limits::{Limit, Limits};
use crate::measure::{Bounds, Value};
use crate::number::Rational;

/// What the solver keeps for each entry.
const BYTES_AN_ENTRY: usize = 112;

/// A renaming that maps the arbiter's steps onto themselves. It need not keep the start.
pub struct Renamer<'a> {
    /// The image of each port.
    pub ports: Vec<usize>,
    pub state: StateRenamer<'a>,
}

/// One start from each orbit of a group that keeps the steps and the ports.
pub struct Starts {
    pub states: Vec<State>,
    /// For each port, the first of its orbit under that group.
    pub alike: Vec<usize>,
}

#[derive(Default)]
pub struct Symmetries<'a> {
    /// Any will do. A state is renamed by one of them at a time, so it helps if all swaps are there.
    pub renamers: Vec<Renamer<'a>>,
    /// In place of all starts.
    pub starts: Option<Starts>,
}

/// Ports with no duty but to ask again, of which each that did not wait asks with probability `load`.
pub struct Crowd<'c> {
    pub load: &'c Rational,
    /// For each port, the first that is known to fare alike.
    pub representatives: Vec<usize>,
    pub most_entries: usize,
}

/// A table whose long run is known.
pub struct Tabled {
    table: Table,
    representatives: Vec<usize>,
    /// For each port, the long-run fractions of steps in which it is served, and in which it waits.
    pub fractions: Vec<[Bounds; 2]>,
}

/// What `find` gives on each port's chain. Ports with the same chain share that.
fn for_each_port<T: Clone>(
    (table, representatives): (&Table, &[usize]),
    load: &Rational,
    mut find: impl FnMut(usize, &mut Waiting) -> Result<T, Limit>,
) -> Result<Vec<T>, Limit> {
    let (mut solved, mut last) = (Vec::<(Vec<(usize, usize)>, T)>::new(), None);
    for (port, &first) in representatives.iter().enumerate() {
        // From a start that stands for its orbit, a port may have the part of any that is like it.
        let parts: Vec<usize> = (0..table.ports).filter(|&it| table.alike[it] == table.alike[first]).collect();
        let chain = Tagged::new(table, load, &parts);
        if let Some(known) = solved.iter().find(|known| known.0 == chain.blocks) {
            solved.push(known.clone());
            continue;
        }
        let mut waiting = Waiting::new(chain, last.take());
        solved.push((waiting.chain.blocks.clone(), find(port, &mut waiting)?));
        last = Some(waiting);
    }
    Ok(solved.into_iter().map(|(_, found)| found).collect())
}

impl Crowd<'_> {
    pub fn can_take(ports: usize, most_entries: usize) -> bool {
        ports <= MOST_PORTS.min(most_entries.ilog2() as usize)
    }

    /// For a machine with each port's request and grant, whose other inputs are random. It fails with
    /// [`Limit::Branches`] where this method has no answer.
    pub fn solve<'s>(
        self,
        (machine, handshakes): (&dyn Machine, &[[u32; 2]]),
        symmetries: impl FnOnce() -> Symmetries<'s>,
        precision: &Rational,
        limits: &Limits,
    ) -> Result<Tabled, Limit> {
        let table = |symmetries: &Symmetries| Table::new(machine, handshakes, symmetries, self.most_entries, limits);
        // Finding the symmetries may cost more than a few states do.
        let table = match table(&Symmetries::default()) {
            Err(Limit::Branches) => {
                table(&Some(symmetries()).filter(|found| !found.renamers.is_empty()).ok_or(Limit::Branches)?)?
            }
            plain => plain?,
        };
        self.solve_table(table, precision, limits)
    }

    fn solve_table(self, table: Table, precision: &Rational, limits: &Limits) -> Result<Tabled, Limit> {
        let fractions = for_each_port((&table, &self.representatives), self.load, |_, waiting| {
            if waiting.chain.entries() > self.most_entries {
                return Err(Limit::Branches);
            }
            limits.check_memory(waiting.chain.entries() * BYTES_AN_ENTRY)?;
            waiting.fractions(self.load, precision, limits)
        })?;
        Ok(Tabled { table, representatives: self.representatives, fractions })
    }
}

impl Tabled {
    pub fn bytes(&self) -> usize {
        self.table.bytes()
    }

    /// For each port, this quantile of its waits, unless they are too long to follow.
    pub fn quantiles(
        &self,
        load: &Rational,
        quantile: &Rational,
        limits: &Limits,
    ) -> Result<Vec<Option<Value>>, Limit> {
        for_each_port((&self.table, &self.representatives), load, |port, waiting| {
            match waiting.quantile(quantile, &self.fractions[port], limits) {
                Err(Limit::Branches) => Ok(None),
                found => Ok(Some(Value::Finite(found?))),
            }
        })
    }
}
