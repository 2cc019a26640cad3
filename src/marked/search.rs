//! The searches that every engine has. A step that breaks an assumption is no step to any of them.

use super::{Bound, Mark, Strategy, Wait};
use crate::budget::Budget;
use crate::ir::{Path, Rows};
use crate::limits::Stop;

/// Under a bound above this, a wait that comes round to the same state is shown only that far.
pub const LONGEST_UNROLLED: u64 = 1000;

/// A step that has at least so many of these marks.
pub struct Target<'a> {
    pub marks: &'a [Mark],
    pub at_least: u64,
    /// If a run is wanted, the number of steps that it has to stay below to be of interest.
    pub run_shorter_than: Option<usize>,
}

pub enum Reached {
    /// With a shortest run that ends in such a step, if one was wanted.
    Yes(Option<Path>),
    No,
    /// Not by a run that is short enough. The search went no further.
    NotSoon,
}

/// Which wait a search should give a run for.
#[derive(Clone, Copy)]
pub enum ShowWait<'a> {
    /// The longest, unless it has weight 0 or one of these. The run ends with it, or has it go on throughout a loop.
    Longest { unless: &'a [Bound] },
    /// A shortest run that ends as soon as a wait passes this weight, if one does.
    Beyond(u64),
}

pub struct Longest {
    /// `None` if the search was cut short once it had a run.
    pub bound: Option<Bound>,
    pub run: Option<Path>,
}

/// Strong fairness: if steps with the mark `when` come again and again, so do steps with one of the marks `then`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Duty {
    pub when: Mark,
    pub then: Vec<Mark>,
}

/// What an endless run owes, beside what the machine's schedule asks of its movers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fairness {
    pub duties: Vec<Duty>,
    /// A mover has to move only if it can do so again and again.
    pub excuses_blocked_movers: bool,
}

/// How a search should show a trap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShowTrap {
    Nothing,
    /// One run, whose loop lies in the trap and meets the duties. It says nothing of the movers.
    Loop,
    /// A shortest run to a state from which the trap is sure to be reached, and how to go on from there. It is fair to
    /// the movers, and there must be no other duty.
    Strategy,
}

#[derive(Default)]
pub struct Trapped {
    pub run: Option<Path>,
    pub strategy: Option<Strategy>,
}

/// How much of a system the last search has seen.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    /// How they were found, unless one by one. The searches of other systems then share them.
    pub method: Option<&'static str>,
    pub states: u64,
    pub branches: usize,
    /// Every step that a run can take has been accounted for.
    pub is_complete: bool,
    /// Every run of up to this many steps was looked at.
    pub depth: usize,
    /// Whether some step may break an assumption.
    pub has_sink: bool,
    /// The fewest steps to a state in which no move is enabled.
    pub steps_to_deadlock: Option<usize>,
}

/// One engine at work on one marked system.
///
/// A search that runs out of its budget keeps what it has learnt, and goes on from there when it is asked again.
pub trait Searcher: Send {
    /// Whether a run can take such a step.
    fn reach(&mut self, target: &Target, budget: &mut Budget) -> Result<Reached, Stop>;

    /// The greatest weight of a wait. A step weighs as much as it has of these marks.
    fn longest_wait(
        &mut self,
        wait: Wait,
        weight: &[Mark],
        show: ShowWait,
        budget: &mut Budget,
    ) -> Result<Longest, Stop>;

    /// Whether the adversary can make a wait last for ever on a fair run, with positive probability.
    fn fair_trap(
        &mut self,
        wait: Wait,
        fairness: &Fairness,
        show: ShowTrap,
        budget: &mut Budget,
    ) -> Result<Option<Trapped>, Stop>;

    /// A run that ends with a step marked `after`, in a state from which no run has a step marked `goal`.
    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Option<Path>, Stop>;

    fn coverage(&mut self) -> Coverage;

    /// Of the last search, if it has listed them all. The first row is the sink's.
    fn listed_states(&self) -> Option<&Rows> {
        None
    }

    /// No more searches will be about this mark.
    fn release(&mut self, _mark: Mark) {}

    /// The memory that it holds.
    fn bytes(&self) -> usize;
}
