//! Conditions on one step, and what is counted with them.

use crate::ir::has_bit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Always,
    Never,
    /// The step emits this output.
    With(u32),
    Without(u32),
}

impl std::ops::Not for Mark {
    type Output = Mark;

    fn not(self) -> Mark {
        match self {
            Mark::Always => Mark::Never,
            Mark::Never => Mark::Always,
            Mark::With(output) => Mark::Without(output),
            Mark::Without(output) => Mark::With(output),
        }
    }
}

impl Mark {
    pub fn output(self) -> Option<u32> {
        match self {
            Mark::Always | Mark::Never => None,
            Mark::With(output) | Mark::Without(output) => Some(output),
        }
    }

    /// Whether it is the opposite of its output, or of true.
    pub fn is_negated(self) -> bool {
        matches!(self, Mark::Never | Mark::Without(_))
    }

    fn holds_if(self, is_emitted: impl FnOnce(u32) -> bool) -> bool {
        self.output().is_none_or(is_emitted) != self.is_negated()
    }

    /// Of an output letter as bits.
    pub fn is_in(self, letter: &[u64]) -> bool {
        self.holds_if(|output| has_bit(letter, output))
    }

    /// Of an output letter as a list of signals.
    pub fn is_among(self, letter: &[u32]) -> bool {
        self.holds_if(|output| letter.contains(&output))
    }
}

/// How many of the marks an output letter has.
pub fn count(marks: &[Mark], letter: &[u64]) -> u64 {
    marks.iter().filter(|mark| mark.is_in(letter)).count() as u64
}

/// Steps in a row that all have the mark `lasts`, of which the first has the premise too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    pub premise: Mark,
    pub lasts: Mark,
}

impl Wait {
    /// Any steps in a row with this mark.
    pub const fn throughout(mark: Mark) -> Wait {
        Wait { premise: mark, lasts: mark }
    }

    /// Whether it is under way after a step with this letter.
    pub fn continues(self, was_waiting: bool, letter: &[u64]) -> bool {
        (was_waiting || self.premise.is_in(letter)) && self.lasts.is_in(letter)
    }
}

/// The greatest value of a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    Finite(u64),
    Unbounded,
}
