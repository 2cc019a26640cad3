//! Each question about waiting, as searches of the marked system. Any engine can answer them.

use std::sync::Arc;

use super::{Arbiter, Held, Shown};
use crate::budget::Budget;
use crate::ir::Path;
use crate::limits::Stop;
use crate::marked::{Bound, Duty, Engine, Fairness, Mark, Reached, Searcher, ShowTrap, ShowWait, Target, Wait};

/// All but the first and the last are about one port. [`PortWaits`](super::PortWaits) has their meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    MostAtOnce,
    Wait(usize),
    Overtakes(usize),
    Starves(usize),
    Stuck(usize),
    CanBeServed(usize),
    /// Whether a run can get to where every input breaks an assumption.
    HasDeadEnd,
}

#[derive(Clone, Debug)]
pub enum Found {
    Count(Shown<Bound>),
    Truth(Shown<bool>),
}

impl Question {
    /// Those of an audit, for one port of each orbit.
    pub fn all(arbiter: &Arbiter) -> Vec<Question> {
        let ports = arbiter.representatives().into_iter().enumerate().filter(|(port, first)| port == first);
        let of_port =
            |(port, _)| [Question::Wait, Question::Overtakes, Question::Starves, Question::Stuck].map(|it| it(port));
        [Question::MostAtOnce].into_iter().chain(ports.flat_map(of_port)).collect()
    }

    /// Whose wait it is about. Any port's will do for the others.
    pub fn port(self) -> usize {
        match self {
            Question::Wait(port) | Question::Overtakes(port) | Question::Starves(port) | Question::Stuck(port) => port,
            Question::MostAtOnce | Question::CanBeServed(_) | Question::HasDeadEnd => 0,
        }
    }
}

/// One engine at work on one arbiter. After a limit, a question can be asked again.
pub struct Auditor<'m> {
    held: Arc<Held<'m>>,
    pub searcher: Box<dyn Searcher + 'm>,
    /// The waits and the overtakes for which it has given a run, and whether it has for starvation.
    shown: [Vec<Bound>; 2],
    has_shown_starvation: bool,
    /// The ports whose wait or overtakes it has bounded.
    bounded: Vec<usize>,
    most_at_once: Shown<Bound>,
}

impl<'m> Auditor<'m> {
    /// Fails with the reason why the engine cannot take it.
    pub fn new(held: Arc<Held<'m>>, engine: &dyn Engine) -> Result<Auditor<'m>, &'static str> {
        Ok(Auditor {
            searcher: engine.open(held.clone())?,
            held,
            shown: Default::default(),
            has_shown_starvation: false,
            bounded: Vec::new(),
            most_at_once: Shown { value: Bound::Finite(0), run: None },
        })
    }

    fn truth(&self, value: bool, run: Option<Path>) -> Found {
        Found::Truth(Shown { value, run: run.map(|run| self.held.unmarked(run)) })
    }

    fn longest(&mut self, port: usize, counts_overtakes: bool, budget: &mut Budget) -> Result<Found, Stop> {
        let weight = if counts_overtakes { self.held.services() } else { &[Mark::Always] };
        let (wait, shown) = (Wait::throughout(self.held.waits(port)), &mut self.shown[usize::from(counts_overtakes)]);
        let longest = self.searcher.longest_wait(wait, weight, ShowWait::Longest { unless: shown }, budget)?;
        let value = longest.bound.expect("the longest wait is shown only once it is known");
        shown.extend(longest.run.as_ref().map(|_| value));
        self.bounded.extend((value != Bound::Unbounded).then_some(port));
        Ok(Found::Count(Shown { value, run: longest.run.map(|run| self.held.unmarked(run)) }))
    }

    fn starves(&mut self, port: usize, budget: &mut Budget) -> Result<Found, Stop> {
        if self.bounded.contains(&port) {
            return Ok(self.truth(false, None));
        }
        let others_are_served = Duty { when: Mark::Always, then: self.held.services().to_vec() };
        let fairness = Fairness { duties: vec![others_are_served], ..Fairness::default() };
        let show = if self.has_shown_starvation { ShowTrap::Nothing } else { ShowTrap::Loop };
        let trapped = self.searcher.fair_trap(Wait::throughout(self.held.waits(port)), &fairness, show, budget)?;
        self.has_shown_starvation |= trapped.is_some();
        Ok(self.truth(trapped.is_some(), trapped.and_then(|trapped| trapped.run)))
    }

    fn most_at_once(&mut self, budget: &mut Budget) -> Result<Found, Stop> {
        while let Bound::Finite(most) = self.most_at_once.value {
            let run_shorter_than = (most > 0).then_some(usize::MAX);
            let target = Target { marks: self.held.services(), at_least: most + 1, run_shorter_than };
            let Reached::Yes(run) = self.searcher.reach(&target, budget)? else { break };
            self.most_at_once = Shown { value: Bound::Finite(most + 1), run: run.map(|run| self.held.unmarked(run)) };
        }
        Ok(Found::Count(self.most_at_once.clone()))
    }

    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Found, Stop> {
        let run = self.searcher.stuck(after, goal, budget)?;
        Ok(self.truth(run.is_some(), run))
    }

    pub fn answer(&mut self, question: Question, budget: &mut Budget) -> Result<Found, Stop> {
        match question {
            Question::MostAtOnce => self.most_at_once(budget),
            Question::Wait(port) => self.longest(port, false, budget),
            Question::Overtakes(port) => self.longest(port, true, budget),
            Question::Starves(port) => self.starves(port, budget),
            // A port that waits asks again, so only being served ends its wait.
            Question::Stuck(port) => self.stuck(self.held.waits(port), !self.held.waits(port), budget),
            Question::HasDeadEnd => self.stuck(Mark::Always, Mark::Always, budget),
            Question::CanBeServed(port) => {
                let target = Target { marks: &[self.held.served(port)], at_least: 1, run_shorter_than: None };
                let reached = self.searcher.reach(&target, budget)?;
                Ok(self.truth(matches!(reached, Reached::Yes(_)), None))
            }
        }
    }

    /// No more questions will be about this port.
    pub fn release(&mut self, port: usize) {
        self.searcher.release(self.held.waits(port));
    }
}
