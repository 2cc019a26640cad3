//! Each question about waiting, as searches of marked systems. Any engine can answer them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::systems::{Counted, Halved};
use super::{Arbiter, Held, Moment, Shown};
use crate::budget::Budget;
use crate::ir::Path;
use crate::limits::{Limit, Stop};
use crate::marked::{Bound, Duty, Engine, Fairness, Mark, Reached, Searcher, ShowTrap, ShowWait, Target, Wait};

/// The transfers under way are counted with so many more digits than the ports take, each in turn.
const SPARE_DIGITS: [usize; 4] = [1, 3, 6, 9];

/// [`Waits`](super::Waits) has their meanings. A number is that of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    MostAtOnce,
    Interrupted,
    Unbalanced,
    Wait(usize),
    Overtakes(usize),
    Starves(usize),
    Stuck(usize),
    /// As far as the marks say that it is idle. They may do so where it is stuck.
    Blocked(usize),
    CanBeServed(usize),
    /// Whether its transaction can get to where nothing ends it.
    CannotEnd(usize),
    /// Whether it ever ends a packet, or is without the hold.
    EverEnds(usize),
    /// Whether a run can get to where every input breaks an assumption.
    HasDeadEnd,
}

#[derive(Clone, Debug)]
pub enum Found {
    Count(Shown<Bound>),
    Truth(Shown<bool>),
}

impl Question {
    pub const OF_A_PORT: [fn(usize) -> Question; 5] =
        [Question::Wait, Question::Overtakes, Question::Starves, Question::Stuck, Question::Blocked];

    /// Those of an audit, for one port of each orbit.
    pub fn all(arbiter: &Arbiter) -> Vec<Question> {
        let mut questions = vec![Question::MostAtOnce];
        questions.extend(arbiter.bus.is_held.then_some(Question::Interrupted));
        let may_not_end = arbiter.may_not_end();
        for port in arbiter.distinct_ports() {
            questions.extend(Question::OF_A_PORT.map(|question| question(port)));
            questions.extend([Question::CannotEnd(port), Question::EverEnds(port)].into_iter().filter(|_| may_not_end));
        }
        questions.extend((!arbiter.bus.sinks.is_empty()).then_some(Question::Unbalanced));
        questions
    }

    /// Whose wait it is about. Any port's will do for the others.
    pub fn port(self) -> usize {
        use Question::*;
        match self {
            Wait(port) | Overtakes(port) | Starves(port) | Stuck(port) | Blocked(port) => port,
            CannotEnd(port) | EverEnds(port) => port,
            MostAtOnce | Interrupted | Unbalanced | CanBeServed(_) | HasDeadEnd => 0,
        }
    }
}

type Opened<'m> = Result<Box<dyn Searcher + 'm>, &'static str>;

fn opened<'s, 'm>(searcher: &'s mut Opened<'m>) -> Result<&'s mut Box<dyn Searcher + 'm>, Limit> {
    searcher.as_mut().map_err(|reason| Limit::Other((*reason).to_owned()))
}

/// One engine at work on one arbiter. After a limit, a question can be asked again.
pub struct Auditor<'m> {
    held: Arc<Held<'m>>,
    searcher: Box<dyn Searcher + 'm>,
    halved: Option<(Arc<Halved<'m>>, Opened<'m>)>,
    lists_inputs: bool,
    keeps_states: bool,
    /// The narrowest count that may still be enough is the last.
    counted: Vec<(Mark, Opened<'m>)>,
    /// The waits and the overtakes for which it has given a run, and whether it has for starvation and for blocking.
    shown: [Vec<Bound>; 2],
    has_shown: [bool; 2],
    /// The ports whose wait it has bounded, and those whose overtakes.
    bounded: [Vec<usize>; 2],
    /// Those that the adversary can keep idle if it has all the inputs.
    may_idle: Vec<usize>,
    /// Those that are not blocked, if that shows that they are not stuck.
    never_stuck: Vec<usize>,
    most_at_once: Shown<Bound>,
    /// So many rows of rivals have no more at once than that.
    rows_done: usize,
}

impl<'m> Auditor<'m> {
    /// Fails with the reason why the engine cannot take it.
    pub fn new(held: Arc<Held<'m>>, engine: &dyn Engine) -> Result<Auditor<'m>, &'static str> {
        let bus = &held.arbiter.bus;
        let counted = |(spare, is_by_output): (usize, bool)| {
            let digits = bus.ports.len().max(bus.sinks.len()).ilog2() as usize + 1 + spare;
            let counted = Counted::new(held.clone(), digits, is_by_output);
            (counted.leaves_range, engine.open(Arc::new(counted)))
        };
        // If each output of a switch is in balance, so is the whole, and that is far easier to show.
        let by_output = (bus.has_targets() && bus.sinks.len() > 1).then_some((0, true));
        let counts = SPARE_DIGITS.into_iter().rev().filter(|_| !bus.sinks.is_empty()).map(|spare| (spare, false));
        Ok(Auditor {
            searcher: engine.open(held.clone())?,
            halved: Halved::new(held.clone()).map(Arc::new).map(|halved| (halved.clone(), engine.open(halved))),
            lists_inputs: engine.lists_inputs(),
            keeps_states: engine.keeps_states(),
            counted: counts.chain(by_output).map(counted).collect(),
            shown: Default::default(),
            has_shown: [false; 2],
            bounded: Default::default(),
            may_idle: Vec::new(),
            never_stuck: Vec::new(),
            most_at_once: Shown { value: Bound::Finite(0), run: None },
            rows_done: 0,
            held,
        })
    }

    pub fn bytes(&self) -> usize {
        let others = self.halved.iter().map(|it| &it.1).chain(self.counted.iter().map(|it| &it.1)).flatten();
        others.chain([&self.searcher]).map(|searcher| searcher.bytes()).sum()
    }

    fn truth(&self, value: bool, run: Option<Path>) -> Found {
        Found::Truth(Shown { value, run: run.map(|run| self.held.arbiter.unmarked(run)) })
    }

    fn longest(&mut self, port: usize, counts_overtakes: bool, budget: &mut Budget) -> Result<Found, Stop> {
        let weight = if counts_overtakes { self.held.marks.overtaking(port) } else { &[Mark::Always] };
        let (wait, shown) = (Wait::throughout(self.held.waits(port)), &mut self.shown[usize::from(counts_overtakes)]);
        let longest = self.searcher.longest_wait(wait, weight, ShowWait::Longest { unless: shown }, budget)?;
        let value = longest.bound.expect("the longest wait is shown only once it is known");
        shown.extend(longest.run.as_ref().map(|_| value));
        self.bounded[usize::from(counts_overtakes)].extend((value != Bound::Unbounded).then_some(port));
        Ok(Found::Count(Shown { value, run: longest.run.map(|run| self.held.arbiter.unmarked(run)) }))
    }

    fn starves(&mut self, port: usize, budget: &mut Budget) -> Result<Found, Stop> {
        if self.bounded.iter().any(|ports| ports.contains(&port)) {
            return Ok(self.truth(false, None));
        }
        let rivals_begin = Duty { when: Mark::Always, then: self.held.marks.overtaking(port).to_vec() };
        let fairness =
            Fairness { duties: [vec![rivals_begin], self.held.duties(port)].concat(), ..Fairness::default() };
        let show = if self.has_shown[0] { ShowTrap::Nothing } else { ShowTrap::Loop };
        let trapped = self.searcher.fair_trap(Wait::throughout(self.held.waits(port)), &fairness, show, budget)?;
        self.has_shown[0] |= trapped.is_some();
        Ok(self.truth(trapped.is_some(), trapped.and_then(|trapped| trapped.run)))
    }

    fn blocked(&mut self, port: usize, budget: &mut Budget) -> Result<Found, Stop> {
        if self.bounded[0].contains(&port) {
            return Ok(self.truth(false, None));
        }
        let wait = Wait::throughout(self.held.marks.idles[port]);
        let fairness = Fairness { duties: self.held.duties(port), ..Fairness::default() };
        let show = if self.has_shown[1] { ShowTrap::Nothing } else { ShowTrap::Loop };
        let run = match &mut self.halved {
            None => self.searcher.fair_trap(wait, &fairness, show, budget)?.map(|trapped| trapped.run),
            Some((halved, searcher)) => {
                // The states that are already known often show that even all the inputs are not enough.
                if self.keeps_states && !self.may_idle.contains(&port) {
                    if self.searcher.fair_trap(wait, &Fairness::default(), ShowTrap::Nothing, budget)?.is_none() {
                        return Ok(self.truth(false, None));
                    }
                    self.may_idle.push(port);
                }
                match opened(searcher)?.fair_trap(wait, &fairness, show, budget)?.map(|trapped| trapped.run) {
                    Some(Some(run)) if self.lists_inputs => Some(Some(halved.completed(run, &budget.limits)?)),
                    other => other,
                }
            }
        };
        self.has_shown[1] |= run.is_some();
        Ok(self.truth(run.is_some(), run.flatten()))
    }

    fn most_at_once(&mut self, budget: &mut Budget) -> Result<Found, Stop> {
        while let (Bound::Finite(most), Some(marks)) =
            (self.most_at_once.value, self.held.marks.together.get(self.rows_done))
        {
            let target = Target { marks, at_least: most + 1, run_shorter_than: (most > 0).then_some(usize::MAX) };
            match self.searcher.reach(&target, budget)? {
                Reached::Yes(run) => {
                    let run = run.map(|run| self.held.arbiter.unmarked(run));
                    self.most_at_once = Shown { value: Bound::Finite(most + 1), run };
                }
                Reached::No | Reached::NotSoon => self.rows_done += 1,
            }
        }
        Ok(Found::Count(self.most_at_once.clone()))
    }

    /// A run to an overflow of the count shows nothing, unless it comes to a state again with more under way.
    fn unbalanced(&mut self, budget: &mut Budget) -> Result<Found, Stop> {
        let words = self.held.whole().state_words();
        while let Some((mark, searcher)) = self.counted.last_mut() {
            let target = Target { marks: &[*mark], at_least: 1, run_shorter_than: Some(usize::MAX) };
            let Reached::Yes(Some(mut run)) = opened(searcher)?.reach(&target, budget)? else {
                self.counted.clear();
                return Ok(self.truth(false, None));
            };
            let (mut under_way, mut first_met) = (0, FxHashMap::default());
            for steps in 1..=run.steps.len() {
                first_met.entry(run.state(steps - 1)[..words].to_vec()).or_insert((steps - 1, under_way));
                let step = &run.steps[steps - 1];
                under_way += Moment::new(&self.held.arbiter.bus, None, &step.input, &step.letter).gain();
                let grown = first_met.get(&step.next[..words]).filter(|(_, before)| *before < under_way);
                if under_way < 0 || grown.is_some() {
                    run.repeats_from = grown.map(|&(first, _)| first);
                    run.steps.truncate(steps);
                    self.counted.clear();
                    return Ok(self.truth(true, Some(run)));
                }
            }
            self.counted.pop();
        }
        Err(Limit::Other("too many transfers can be under way to count them".to_owned()).into())
    }

    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Found, Stop> {
        let run = self.searcher.stuck(after, goal, budget)?;
        Ok(self.truth(run.is_some(), run))
    }

    /// A step with all these marks.
    fn reaches(&mut self, marks: &[Mark], wants_run: bool, budget: &mut Budget) -> Result<Found, Stop> {
        let target = Target { marks, at_least: marks.len() as u64, run_shorter_than: wants_run.then_some(usize::MAX) };
        Ok(match self.searcher.reach(&target, budget)? {
            Reached::Yes(run) => self.truth(true, run),
            Reached::No | Reached::NotSoon => self.truth(false, None),
        })
    }

    pub fn answer(&mut self, question: Question, budget: &mut Budget) -> Result<Found, Stop> {
        let marks = &self.held.marks;
        match question {
            Question::MostAtOnce => self.most_at_once(budget),
            Question::Interrupted => self.reaches(&[marks.interrupted], true, budget),
            Question::Unbalanced => self.unbalanced(budget),
            Question::Wait(port) => self.longest(port, false, budget),
            Question::Overtakes(port) => self.longest(port, true, budget),
            Question::Starves(port) => self.starves(port, budget),
            Question::Stuck(port) if self.never_stuck.contains(&port) => Ok(self.truth(false, None)),
            // A port that waits asks again, so only being served ends its wait.
            Question::Stuck(port) => self.stuck(marks.waits[port], !marks.waits[port], budget),
            Question::Blocked(port) => self.blocked(port, budget).inspect(|found| {
                let is_free = matches!(found, Found::Truth(Shown { value: false, .. }));
                self.never_stuck.extend((is_free && self.held.arbiter.can_go_quiet()).then_some(port));
            }),
            Question::CannotEnd(port) => self.stuck(!marks.lets_go[port], marks.lets_go[port], budget),
            Question::EverEnds(port) => {
                let served = if self.held.arbiter.bus.is_held { Mark::Always } else { marks.served[port] };
                self.reaches(&[served, marks.lets_go[port]], false, budget)
            }
            Question::HasDeadEnd => self.stuck(Mark::Always, Mark::Always, budget),
            Question::CanBeServed(port) => self.reaches(&[marks.served[port]], false, budget),
        }
    }

    /// No more questions will be about this port.
    pub fn release(&mut self, port: usize) {
        let [waits, idles] = [self.held.waits(port), self.held.marks.idles[port]];
        // Without a focus, all ports have the same states.
        if self.held.has_focus() || !self.lists_inputs {
            self.searcher.release(waits);
            self.searcher.release(idles);
        }
    }
}
