//! Which searches decide one case of a claim, whatever the engine.

use std::sync::Arc;

use super::finding::Vacuity;
use super::observer::{Objective, Observer};
use crate::budget::Budget;
use crate::ir::Path;
use crate::limits::{Limit, Stop};
use crate::marked::{
    Bound, Coverage, Engine, Fairness, Mark, Reached, Searcher, ShowTrap, ShowWait, Strategy, Target, Wait,
};

/// For the search for a step with the premise, on which only a warning depends.
const PREMISE_WORK: u64 = 1 << 24;

pub enum Answer {
    Holds,
    /// It holds, but only because runs break an assumption.
    Vacuous(Vacuity),
    /// A goal that is never reached has no path, and only a wait without a bound has a strategy.
    Fails(Option<Path>, Option<Strategy>),
    /// It has no counterexample shorter than one that is known.
    NoShorter,
    Undecided(Limit),
}

pub struct Examined {
    pub answer: Answer,
    pub least_bound: Option<Bound>,
    pub coverage: Coverage,
    pub premise_seen: bool,
}

/// A case that an engine is at work on.
pub struct Case<'s> {
    pub observer: Arc<Observer<'s>>,
    pub searcher: Box<dyn Searcher + 's>,
    least_bound: Option<Bound>,
    /// The search for a failure is over, and found none.
    holds: bool,
}

impl<'s> Case<'s> {
    /// Fails with the reason why the engine cannot take it.
    pub fn open(observer: Observer<'s>, engine: &dyn Engine) -> Result<Case<'s>, &'static str> {
        let observer = Arc::new(observer);
        Ok(Case { searcher: crate::marked::open(engine, observer.clone())?, observer, least_bound: None, holds: false })
    }

    fn reach(&mut self, mark: Mark, run_shorter_than: Option<usize>, budget: &mut Budget) -> Result<Reached, Stop> {
        self.searcher.reach(&Target { marks: &[mark], at_least: 1, run_shorter_than }, budget)
    }

    fn has_trap(&mut self, wait: Wait, excuses_blocked_movers: bool, budget: &mut Budget) -> Result<bool, Stop> {
        let fairness = Fairness { duties: Vec::new(), excuses_blocked_movers };
        Ok(self.searcher.fair_trap(wait, &fairness, ShowTrap::Nothing, budget)?.is_some())
    }

    /// Whether some fair run can keep to the assumptions for ever.
    pub fn can_survive(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        self.has_trap(Wait::throughout(Mark::Always), false, budget)
    }

    fn refute(&mut self, shorter_than: usize, budget: &mut Budget) -> Result<Answer, Stop> {
        let (decisive, wait) = (self.observer.decisive, self.observer.wait());
        Ok(match self.observer.objective {
            Objective::Never => match self.reach(decisive, Some(shorter_than), budget)? {
                Reached::Yes(run) => Answer::Fails(run, None),
                Reached::No => Answer::Holds,
                Reached::NotSoon => Answer::NoShorter,
            },
            Objective::Sometimes => match self.reach(decisive, None, budget)? {
                Reached::Yes(_) => Answer::Holds,
                Reached::No | Reached::NotSoon => Answer::Fails(None, None),
            },
            Objective::Within(most) => {
                let longest = self.searcher.longest_wait(wait, &[Mark::Always], ShowWait::Beyond(most), budget)?;
                self.least_bound = longest.bound;
                longest.run.map_or(Answer::Holds, |run| Answer::Fails(Some(run), None))
            }
            Objective::Eventually => {
                let trapped = self.searcher.fair_trap(wait, &Fairness::default(), ShowTrap::Strategy, budget)?;
                trapped.map_or(Answer::Holds, |trapped| Answer::Fails(trapped.run, trapped.strategy))
            }
        })
    }

    /// A run that breaks an assumption counts as reaching the goal, so that may be all that ends a wait.
    fn vacuity(&mut self, budget: &mut Budget) -> Result<Option<Vacuity>, Stop> {
        if self.observer.objective != Objective::Eventually || !self.searcher.coverage().has_sink {
            return Ok(None);
        }
        let may_block = self.observer.may_block_a_mover();
        Ok(if !self.can_survive(budget)? {
            Some(Vacuity::EveryRunEnds)
        } else {
            (may_block && self.has_trap(self.observer.wait(), true, budget)?).then_some(Vacuity::MoveBreaksAssumption)
        })
    }

    fn decide(&mut self, shorter_than: usize, budget: &mut Budget) -> Result<Answer, Stop> {
        if !self.holds {
            match self.refute(shorter_than, budget)? {
                Answer::Holds => self.holds = true,
                other => return Ok(other),
            }
        }
        Ok(self.vacuity(budget)?.map_or(Answer::Holds, Answer::Vacuous))
    }

    /// A decisive step is only looked for in runs of fewer than `shorter_than` steps. It fails with a limit only if it
    /// can go on in a later turn.
    pub fn examine(&mut self, shorter_than: usize, budget: &mut Budget) -> Result<Examined, Stop> {
        let answer = match self.decide(shorter_than, budget) {
            Err(Stop::Limit(limit)) if !budget.only_pauses(&limit) => Answer::Undecided(limit),
            other => other?,
        };
        let (coverage, premise) = (self.searcher.coverage(), self.observer.premise);
        let mut aside = Budget::new("the search for the premise", PREMISE_WORK, &budget.limits);
        let premise_seen = !matches!(answer, Answer::Holds)
            || premise == Mark::Always
            || !matches!(self.reach(premise, None, &mut aside), Ok(Reached::No));
        Ok(Examined { answer, least_bound: self.least_bound, coverage, premise_seen })
    }
}
