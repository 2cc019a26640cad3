//! The searches of a marked system, each as one task on a design.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::bounded::shortest;
use super::design::Design;
use super::loops::Loop;
use super::safety::{Likely, find_run, shorten};
use super::stuck::{Goal, dead_end};
use super::system::{Run, System};
use super::tidy::{edited, tidied};
use super::traps;
use super::waits::{self, Extent, HEAVIEST};
use super::work::{Shared, Won};
use crate::gates::Lit;
use crate::limits::Limit;
use crate::marked::{Duty, LONGEST_UNROLLED, Mark, Wait};

/// Once a run has passed a bound, the greatest weight gets this much work, and as much as that run took.
const AFTERTHOUGHT_WORK: u64 = 1 << 22;
/// What each port gives to the proof that is for all, before it tries one of its own.
const DRAINING_WORK: u64 = 1 << 24;

pub type Answer<T> = Result<T, Limit>;

/// With whether no such run is shorter.
pub type Shown = (Run, bool);

#[derive(Clone)]
pub enum Reach {
    Yes(Run),
    No,
    NotSoon,
}

/// One search's view of a design.
#[derive(Clone)]
pub struct Asked {
    pub design: Arc<Design>,
    pub depth: Arc<AtomicUsize>,
}

impl Asked {
    fn system(&self) -> System {
        self.design.system.meter.charge(self.design.system.aig.gates.len() as u64 / 4);
        self.design.system.clone()
    }

    /// With the steps in which the wait is under way.
    fn waiting(&self, wait: Wait) -> (System, Lit) {
        let mut system = self.system();
        let waits = system.waiting(self.design.lit(wait.premise), self.design.lit(wait.lasts));
        (system, waits)
    }

    /// A step with so many of these. The run is a shortest one if that is asked for.
    pub async fn reach(self, lits: Vec<Lit>, at_least: u64, shorter_than: Option<usize>) -> Answer<Reach> {
        if at_least > lits.len() as u64 {
            return Ok(Reach::No);
        }
        let mut system = System { depth: self.depth.clone(), ..self.system() };
        let enough = system.at_least(&lits, at_least as usize)[at_least as usize];
        let bad = system.step_with(enough);
        let Some(steps) = shorter_than else {
            return Ok(find_run(&mut system, bad, Likely::Either).await?.map_or(Reach::No, Reach::Yes));
        };
        let (mut searched, most_steps) = (system.clone(), steps.saturating_sub(1));
        let any = find_run(&mut searched, bad, Likely::Either);
        let found = match steps {
            usize::MAX => Won::First(any.await),
            _ => system.meter.race([1, 1], any, shortest(&system, bad, most_steps)).await,
        };
        let run = match found {
            Won::Second(run) => run,
            Won::First(run) => match run? {
                None => return Ok(Reach::No),
                Some(run) if run.inputs.len() > most_steps => shortest(&system, bad, most_steps).await,
                Some(run) => Some(shorten(&system, bad, run, u64::MAX).await.0),
            },
        };
        let Some(run) = run else { return Ok(Reach::NotSoon) };
        Ok(Reach::Yes(edited(&system, bad, run, true).await))
    }

    pub async fn extent(self, wait: Wait, weight: Vec<Mark>) -> Answer<Extent> {
        let (system, waits) = self.waiting(wait);
        waits::extent(system, waits, self.design.lits(&weight), self.design.events.clone()).await
    }

    /// With the steps that take a wait beyond this weight.
    fn counting(&self, wait: Wait, weight: &[Mark], most: u64) -> (System, Lit) {
        let (mut system, waits) = self.waiting(wait);
        let beyond = system.count_beyond(waits, &self.design.lits(weight), most as usize + 1, most as usize);
        let bad = system.step_with(beyond);
        (System { depth: self.depth.clone(), ..system }, bad)
    }

    /// Of a run in which a wait passes this weight. It ends as soon as one does.
    pub async fn tidied(self, wait: Wait, weight: Vec<Mark>, most: u64, run: Run) -> Shown {
        let (system, bad) = self.counting(wait, &weight, most);
        tidied(&system, bad, run).await
    }

    /// The extent, unless a run came long before it, and a run that passes the weight, unless it takes a long loop.
    pub async fn beyond(
        self,
        (wait, weight): (Wait, Vec<Mark>),
        most: u64,
        extent: Shared<Answer<Extent>>,
    ) -> Answer<(Option<Extent>, Option<Shown>)> {
        let meter = self.design.system.meter.clone();
        if most <= LONGEST_UNROLLED {
            let ((mut system, bad), before) = (self.counting(wait, &weight, most), meter.work());
            let early =
                async { Some(find_run(&mut system, bad, Likely::Run).await).filter(|it| !matches!(it, Ok(None))) };
            let whole = async { extent.clone().await.map(|_| None) };
            if let Some(run) = meter.helped([1, 2], early, whole).await? {
                let extent = meter.within(AFTERTHOUGHT_WORK + meter.work() - before, extent).await;
                return Ok((extent.and_then(Result::ok), Some(self.tidied(wait, weight, most, run).await)));
            }
        }
        let extent = extent.await?;
        let run = match &extent {
            Extent::Finite(heaviest, run) => run.clone().filter(|_| *heaviest > most),
            Extent::Endless(_) if most > LONGEST_UNROLLED => None,
            Extent::Endless(endless) => {
                let (mut run, first) = (endless.found.run.clone(), endless.found.first);
                let lap = first..run.inputs.len();
                (0..most).for_each(|_| run.inputs.extend_from_within(lap.clone()));
                Some(run)
            }
        };
        let Some(run) = run else { return Ok((Some(extent), None)) };
        Ok((Some(extent), Some(self.tidied(wait, weight, most.min(HEAVIEST), run).await)))
    }

    /// The `extent` is that of the weight which [`traps::weight_of`] gives.
    pub async fn trap(self, wait: Wait, duties: Vec<Duty>, extent: Shared<Answer<Extent>>) -> Answer<Option<Loop>> {
        traps::trap(&self.design, self.system(), wait, &duties, extent).await
    }

    /// Whether every state that a run gets to leads to one in which no input is held.
    pub async fn can_drain(self) -> Answer<bool> {
        let mut system = self.system();
        let is_held = system.aig.any(system.held.iter().map(|held| held.latch));
        Ok(dead_end(&system, is_held, Goal::FewerHeld).await?.is_none())
    }

    pub async fn stuck(self, after: Mark, goal: Mark, can_drain: Shared<Answer<bool>>) -> Answer<Option<Shown>> {
        let (mut system, design) = (self.system(), &self.design);
        let needs_way = system.recorded(design.lit(after));
        let mut own = Box::pin(dead_end(&system, needs_way, Goal::Step(design.lit(goal))));
        if goal != !after || !design.held_waits.contains(&after) {
            return own.await;
        }
        // One proof then serves all ports.
        match system.meter.race_after(DRAINING_WORK, [8, 1], can_drain, &mut own).await {
            Won::First(can_drain) if can_drain.clone()? => Ok(None),
            Won::First(_) => own.await,
            Won::Second(found) => found,
        }
    }
}
