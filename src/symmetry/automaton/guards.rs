//! Sets of input letters as decision diagrams, so that equal sets are equal numbers.

use crate::base::{Diagram, Diagrams, Level};
use crate::ir::{Letter, Signals};
use crate::limits::{Limit, Limits};

pub type Guard = Diagram;

pub struct Guards {
    pub diagrams: Diagrams,
    pub signal_at: Vec<u32>,
    level_of: Vec<Level>,
}

impl Guards {
    /// A process's signals are read together, and stay together under every renaming, so they are neighbours.
    pub fn new(inputs: &Signals, limits: &Limits) -> Guards {
        let mut signal_at: Vec<u32> = inputs.all().collect();
        signal_at.sort_by_cached_key(|&signal| inputs.processes_of(signal));
        let mut level_of: Vec<Level> = inputs.all().collect();
        level_of.sort_by_key(|&level| signal_at[level as usize]);
        Guards { diagrams: Diagrams::new(limits), signal_at, level_of }
    }

    /// The letters in which the signal is true.
    pub fn of_signal(&mut self, signal: u32) -> Guard {
        self.diagrams.variable(self.level_of[signal as usize])
    }

    pub fn and(&mut self, left: Guard, right: Guard) -> Result<Guard, Limit> {
        self.diagrams.and(left, right)
    }

    pub fn minus(&mut self, left: Guard, right: Guard) -> Result<Guard, Limit> {
        self.diagrams.and(left, !right)
    }

    /// Each key once, in order, with the union of its guards.
    pub fn join<K: Ord + Copy>(&mut self, mut guarded: Vec<(K, Guard)>) -> Result<Vec<(K, Guard)>, Limit> {
        guarded.sort_unstable();
        let union = |same: &[(K, Guard)]| {
            Ok((same[0].0, same.iter().try_fold(Guard::FALSE, |union, &(_, guard)| self.diagrams.or(union, guard))?))
        };
        guarded.chunk_by(|a, b| a.0 == b.0).map(union).collect()
    }

    /// A letter in a guard that has one. A signal is true only where false would leave none.
    pub fn example(&self, guard: Guard) -> Letter {
        let mut letter: Letter =
            self.diagrams.example(guard).iter().map(|&level| self.signal_at[level as usize]).collect();
        letter.sort_unstable();
        letter
    }
}
