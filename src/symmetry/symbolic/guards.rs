//! Sets of input letters as ordered binary decision diagrams, so that equal sets are equal numbers.

use rustc_hash::FxHashMap;

use crate::ir::{Letter, Signals};
use crate::limits::{Limit, Limits};

const MAX_CACHED: usize = 1 << 21;
const RESULTS_BETWEEN_CHECKS: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guard(u32);

impl Guard {
    pub const NEVER: Guard = Guard(0);
    pub const ALWAYS: Guard = Guard(1);
}

/// A signal's place in the order of decisions.
pub type Level = u32;

/// The level of the two guards that read nothing.
pub const BOTTOM: Level = Level::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    And,
    Or,
    Minus,
}

pub struct Guards {
    signal_at: Vec<u32>,
    level_of: Vec<Level>,
    /// Each guard's level, and what is left of it if that signal is false and if it is true.
    decisions: Vec<(Level, [Guard; 2])>,
    numbers: FxHashMap<(Level, [Guard; 2]), Guard>,
    cache: FxHashMap<(Operation, Guard, Guard), Guard>,
    limits: Limits,
}

impl Guards {
    /// A process's signals are read together, and stay together under every renaming, so they are neighbours.
    pub fn new(inputs: &Signals, limits: &Limits) -> Guards {
        let mut signal_at: Vec<u32> = inputs.all().collect();
        signal_at.sort_by_cached_key(|&signal| inputs.processes_of(signal));
        let mut level_of: Vec<Level> = inputs.all().collect();
        level_of.sort_by_key(|&level| signal_at[level as usize]);
        let decisions = vec![(BOTTOM, [Guard::NEVER; 2]), (BOTTOM, [Guard::ALWAYS; 2])];
        Guards {
            signal_at,
            level_of,
            decisions,
            numbers: <_>::default(),
            cache: <_>::default(),
            limits: limits.clone(),
        }
    }

    fn decide(&mut self, level: Level, sides: [Guard; 2]) -> Guard {
        if sides[0] == sides[1] {
            return sides[0];
        }
        *self.numbers.entry((level, sides)).or_insert_with(|| {
            self.decisions.push((level, sides));
            Guard(self.decisions.len() as u32 - 1)
        })
    }

    /// The letters in which the signal is true.
    pub fn of_signal(&mut self, signal: u32) -> Guard {
        self.decide(self.level_of[signal as usize], [Guard::NEVER, Guard::ALWAYS])
    }

    pub fn level(&self, guard: Guard) -> Level {
        self.decisions[guard.0 as usize].0
    }

    pub fn signal_at(&self, level: Level) -> u32 {
        self.signal_at[level as usize]
    }

    /// What is left if the signal at `level` is false, and if it is true. The guard reads nothing above it.
    pub fn sides(&self, guard: Guard, level: Level) -> [Guard; 2] {
        let (own_level, sides) = self.decisions[guard.0 as usize];
        if own_level == level { sides } else { [guard; 2] }
    }

    pub fn and(&mut self, left: Guard, right: Guard) -> Result<Guard, Limit> {
        self.apply(Operation::And, left, right)
    }

    pub fn or(&mut self, left: Guard, right: Guard) -> Result<Guard, Limit> {
        self.apply(Operation::Or, left, right)
    }

    pub fn minus(&mut self, left: Guard, right: Guard) -> Result<Guard, Limit> {
        self.apply(Operation::Minus, left, right)
    }

    /// Each key once, in order, with the union of its guards.
    pub fn join<K: Ord + Copy>(&mut self, mut guarded: Vec<(K, Guard)>) -> Result<Vec<(K, Guard)>, Limit> {
        guarded.sort_unstable();
        let union = |same: &[(K, Guard)]| {
            Ok((same[0].0, same.iter().try_fold(Guard::NEVER, |union, &(_, guard)| self.or(union, guard))?))
        };
        guarded.chunk_by(|a, b| a.0 == b.0).map(union).collect()
    }

    fn apply(&mut self, operation: Operation, left: Guard, right: Guard) -> Result<Guard, Limit> {
        use Operation::{And, Minus, Or};
        match (operation, left, right) {
            (And | Minus, Guard::NEVER, _) | (And, _, Guard::NEVER) | (Minus, _, Guard::ALWAYS) => {
                return Ok(Guard::NEVER);
            }
            (Or, Guard::ALWAYS, _) | (Or, _, Guard::ALWAYS) => return Ok(Guard::ALWAYS),
            (And, _, Guard::ALWAYS) | (Or | Minus, _, Guard::NEVER) => return Ok(left),
            (And, Guard::ALWAYS, _) | (Or, Guard::NEVER, _) => return Ok(right),
            (Minus, ..) if left == right => return Ok(Guard::NEVER),
            _ if left == right => return Ok(left),
            _ => {}
        }
        if let Some(&known) = self.cache.get(&(operation, left, right)) {
            return Ok(known);
        }
        let level = self.level(left).min(self.level(right));
        let (lefts, rights) = (self.sides(left, level), self.sides(right, level));
        let sides = [self.apply(operation, lefts[0], rights[0])?, self.apply(operation, lefts[1], rights[1])?];
        let result = self.decide(level, sides);
        if self.cache.len() >= MAX_CACHED.max(self.decisions.len()) {
            self.cache.clear();
        }
        self.cache.insert((operation, left, right), result);
        if self.cache.len().is_multiple_of(RESULTS_BETWEEN_CHECKS) {
            self.limits.check_memory(self.decisions.len() * 48)?;
        }
        Ok(result)
    }

    /// A letter in a guard that has one. A signal is true only where false would leave none.
    pub fn example(&self, mut guard: Guard) -> Letter {
        let mut letter = Letter::new();
        while self.level(guard) != BOTTOM {
            let (level, [low, high]) = self.decisions[guard.0 as usize];
            guard = low;
            if guard == Guard::NEVER {
                letter.push(self.signal_at(level));
                guard = high;
            }
        }
        letter.sort_unstable();
        letter
    }
}
