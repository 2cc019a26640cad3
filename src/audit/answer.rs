//! What an engine finds out about waiting, whichever engine it is.
//!
//! A port is served in a step with its request and its grant, and waits in a step with the request alone. A port that
//! waited asks again in the next step. A step that breaks an assumption is no step.

use crate::diagnostic::Diagnostic;
use crate::ir::{Input, Letter};
use crate::limits::{Limit, Stop};

/// An input signal and an output signal of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    pub request: u32,
    pub grant: u32,
}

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

/// The greatest value of a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    Finite(u64),
    Unbounded,
}

/// What chance decided in a run: the packed state that it starts in, and the outputs and next state of each step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcomes {
    pub start: Box<[u64]>,
    pub steps: Vec<(Letter, Box<[u64]>)>,
}

/// A run from reset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub inputs: Vec<Input>,
    /// The steps from this one on repeat for ever: the last step leads to the state before this one, and the ports
    /// that wait in the last step ask in this one.
    pub loop_start: Option<usize>,
    /// Needed only where the machine has several starts, or makes random choices.
    pub outcomes: Option<Outcomes>,
    /// The search for a shortest way from reset was given up.
    pub may_detour: bool,
}

/// A value, with a run that shows it.
///
/// An engine may leave a run out if an earlier port has the same value and a run.
#[derive(Clone, Debug)]
pub struct Shown<T> {
    pub value: T,
    pub run: Option<Run>,
}

#[derive(Clone, Debug)]
pub struct PortWaits {
    /// The most steps in a row in which the port waits. Its run ends with them, or has it wait throughout its loop.
    pub wait: Part<Shown<Bound>>,
    /// The most times that other ports are served during one wait; two served in one step count twice. Its run ends
    /// in such a wait, or has a loop throughout which the port waits and in which another is served.
    pub overtakes: Part<Shown<Bound>>,
    /// With positive probability it can be kept waiting for ever while others are served again and again. If so,
    /// the run is like that of unbounded `overtakes`.
    pub starves: Part<Shown<bool>>,
    /// It can be waiting in a state from which no inputs get it served. If so, the run ends in such a state, with a
    /// step in which the port waits.
    pub stuck: Part<Shown<bool>>,
}

#[derive(Clone, Debug)]
pub struct Waits {
    /// In the order of the ports.
    pub ports: Vec<PortWaits>,
    /// The most ports that are served in one step. Above 1, its run ends with such a step.
    pub most_at_once: Part<Shown<usize>>,
}

impl PortWaits {
    pub fn undecided(limit: &Limit) -> PortWaits {
        PortWaits {
            wait: Err(limit.clone()),
            overtakes: Err(limit.clone()),
            starves: Err(limit.clone()),
            stuck: Err(limit.clone()),
        }
    }
}

impl Waits {
    pub fn undecided(ports: usize, limit: &Limit) -> Waits {
        Waits { ports: vec![PortWaits::undecided(limit); ports], most_at_once: Err(limit.clone()) }
    }

    /// Why the first undecided part is so.
    pub fn first_limit(&self) -> Option<&Limit> {
        let of_ports = self.ports.iter().flat_map(|PortWaits { wait, overtakes, starves, stuck }| {
            [wait.as_ref().err(), overtakes.as_ref().err(), starves.as_ref().err(), stuck.as_ref().err()]
        });
        of_ports.flatten().chain(self.most_at_once.as_ref().err()).next()
    }

    /// Takes from another engine's answer the parts that are undecided here.
    pub fn fill(&mut self, other: Waits) {
        /// A bound on the effort says less than any other reason.
        fn fill<T>(part: &mut Part<T>, other: Part<T>) {
            if matches!(part, Err(Limit::Branches | Limit::Work(_))) || part.is_err() && other.is_ok() {
                *part = other;
            }
        }
        for (port, other) in self.ports.iter_mut().zip(other.ports) {
            fill(&mut port.wait, other.wait);
            fill(&mut port.overtakes, other.overtakes);
            fill(&mut port.starves, other.starves);
            fill(&mut port.stuck, other.stuck);
        }
        fill(&mut self.most_at_once, other.most_at_once);
    }
}
