//! What is found out about waiting, whichever engine finds it.

use super::{Arbiter, Found, Question};
use crate::diagnostic::Diagnostic;
use crate::ir::Path;
use crate::limits::{Limit, Stop};
use crate::marked::Bound;

/// A part of the answer, or why there is none.
pub type Part<T> = Result<T, Limit>;

/// Separates an error in the model, which ends the audit, from a limit, which leaves a part undecided.
pub fn part<T>(result: Result<T, Stop>) -> Result<Part<T>, Diagnostic> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Limit(limit)) => Ok(Err(limit)),
        Err(Stop::Error(error)) => Err(error),
    }
}

/// A value, with a run that shows it.
///
/// An engine may leave a run out if another port has the same value and a run.
#[derive(Clone, Debug)]
pub struct Shown<T> {
    pub value: T,
    pub run: Option<Path>,
}

#[derive(Clone, Debug)]
pub struct PortWaits {
    /// The most steps in a row in which the port waits. Its run ends with them, or has it wait throughout its loop.
    pub wait: Part<Shown<Bound>>,
    /// The most transactions of rivals that begin during one wait. Its run ends in such a wait, or has a loop
    /// throughout which the port waits and in which one begins.
    pub overtakes: Part<Shown<Bound>>,
    /// With positive probability it can be kept waiting for ever while rivals begin transactions again and again. If
    /// so, the run is like that of unbounded `overtakes`, and every transaction in its loop ends.
    pub starves: Part<Shown<bool>>,
    /// It can be waiting in a state from which no inputs get it served. If so, the run ends in such a state, with a
    /// step in which the port waits.
    pub stuck: Part<Shown<bool>>,
    /// The ports' own inputs are enough to keep it waiting for ever, though not stuck, while no rival is served. If
    /// so, the run has such a loop.
    pub blocked: Part<Shown<bool>>,
    /// It can be in a transaction that nothing ends.
    pub cannot_end: Part<Shown<bool>>,
    /// Some transaction of it can end. This is asked only along with that.
    pub ever_ends: Part<Shown<bool>>,
}

#[derive(Clone, Debug)]
pub struct Waits {
    /// In the order of the ports.
    pub ports: Vec<PortWaits>,
    /// The most rivals that are served in one step. Above 1, its run ends with such a step.
    pub most_at_once: Part<Shown<usize>>,
    /// A rival can be served within the transaction of a port that holds the resource. The run ends with that.
    pub interrupted: Part<Shown<bool>>,
    /// More transfers can leave than were served, and the run ends so; or its loop serves more than leave.
    pub unbalanced: Part<Shown<bool>>,
    /// A run can get to where every input breaks an assumption.
    pub has_dead_end: Part<Shown<bool>>,
}

impl<T> Shown<T> {
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Shown<U> {
        Shown { value: convert(self.value), run: self.run }
    }
}

impl Found {
    pub fn count(self) -> Shown<Bound> {
        if let Found::Count(count) = self { count } else { unreachable!("the question is about a count") }
    }

    pub fn truth(self) -> Shown<bool> {
        if let Found::Truth(truth) = self { truth } else { unreachable!("the question is not about a count") }
    }
}

impl Waits {
    /// From the answers to [`Question::all`]. What was not asked cannot happen.
    pub fn new(arbiter: &Arbiter, answers: &[(Question, Part<Found>)]) -> Waits {
        let found = |question| {
            let answer = answers.iter().find(|(asked, _)| *asked == question);
            answer.map_or(Ok(Found::Truth(Shown { value: false, run: None })), |(_, found)| found.clone())
        };
        let of_port = |(port, first): (usize, usize)| {
            // A run is about the port for which it was found.
            let own = |found| match found {
                Found::Count(count) if port != first => Found::Count(Shown { run: None, ..count }),
                Found::Truth(truth) if port != first => Found::Truth(Shown { run: None, ..truth }),
                own => own,
            };
            PortWaits {
                wait: found(Question::Wait(first)).map(own).map(Found::count),
                overtakes: found(Question::Overtakes(first)).map(own).map(Found::count),
                starves: found(Question::Starves(first)).map(own).map(Found::truth),
                stuck: found(Question::Stuck(first)).map(own).map(Found::truth),
                blocked: found(Question::Blocked(first)).map(own).map(Found::truth),
                ever_ends: found(Question::EverEnds(first)).map(Found::truth),
                cannot_end: found(Question::CannotEnd(first)).map(own).map(Found::truth),
            }
        };
        let ports = |most| if let Bound::Finite(most) = most { most as usize } else { arbiter.ports() };
        Waits {
            ports: arbiter.representatives().into_iter().enumerate().map(of_port).collect(),
            most_at_once: found(Question::MostAtOnce).map(|found| found.count().map(ports)),
            interrupted: found(Question::Interrupted).map(Found::truth),
            unbalanced: found(Question::Unbalanced).map(Found::truth),
            has_dead_end: found(Question::HasDeadEnd).map(Found::truth),
        }
    }
}
