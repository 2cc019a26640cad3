//! Keeps the task of each search from turn to turn, and replays the runs that it ends with.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::design::{Design, Places};
use super::loops::{Lasso, Loop};
use super::replay::{Replay, ensure, last_wait, weigh};
use super::searches::{Answer, Asked, Reach};
use super::traps::weight_of;
use super::waits::Extent;
use super::work::{Meter, Shared, Task};
use crate::budget::Budget;
use crate::gates::Lit;
use crate::ir::{Path, Runner, Trace};
use crate::limits::{Limit, Stop};
use crate::marked::{
    Bound, Coverage, Duty, Engine, Fairness, Longest, Mark, Marked, MarkedGates, Reached, Searcher, ShowTrap, ShowWait,
    Target, Trapped, Wait,
};

/// Gates are made in one piece, or not at all.
const SETUP_OVERDRAFT: u64 = 1 << 24;

pub const METHOD: &str = "SAT";

pub struct Sat;

impl Engine for Sat {
    fn open<'s>(&self, system: Arc<dyn Marked<'s> + 's>) -> Result<Box<dyn Searcher + 's>, &'static str> {
        if !system.has_gates() {
            return Err("the SAT engine needs gates, and this cannot be turned into gates");
        }
        Ok(Box::new(SatSearcher {
            system,
            meter: Meter::default(),
            opened: None,
            has_no_error: false,
            tasks: FxHashMap::default(),
            coverage: Coverage { method: Some(METHOD), ..Coverage::default() },
        }))
    }

    fn lists_inputs(&self) -> bool {
        false
    }

    fn keeps_states(&self) -> bool {
        false
    }
}

/// What a task is for. Each kind has its own type of result.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Error,
    Reach(Vec<Mark>, u64, Option<usize>),
    Extent(Wait, Vec<Mark>),
    LongestRun(Wait, Vec<Mark>),
    Beyond(Wait, Vec<Mark>, u64),
    Trap(Wait, Vec<Duty>),
    Drain,
    Stuck(Mark, Mark),
}

impl Key {
    fn is_about(&self, mark: Mark) -> bool {
        match *self {
            Key::Extent(wait, _) | Key::LongestRun(wait, _) | Key::Beyond(wait, ..) | Key::Trap(wait, _) => {
                wait.lasts == mark
            }
            Key::Stuck(after, _) => after == mark,
            Key::Error | Key::Reach(..) | Key::Drain => false,
        }
    }
}

struct Opened<'s> {
    marked: MarkedGates<'s>,
    places: Places,
    design: Shared<Arc<Design>>,
}

struct SatSearcher<'s> {
    system: Arc<dyn Marked<'s> + 's>,
    meter: Meter,
    opened: Option<Opened<'s>>,
    has_no_error: bool,
    /// Each is a `Shared`, with how far its bounded search has got.
    tasks: FxHashMap<Key, (Box<dyn Any + Send>, Arc<AtomicUsize>)>,
    coverage: Coverage,
}

impl<'s> SatSearcher<'s> {
    fn opened(&self) -> &Opened<'s> {
        self.opened.as_ref().expect("every search prepares first")
    }

    /// The one that is under way or done, or else a new one.
    fn task<T, F>(&mut self, key: Key, search: impl FnOnce(Asked) -> F + Send + 'static) -> Shared<T>
    where
        T: Clone + Send + 'static,
        F: Future<Output = T> + Send,
    {
        let design = self.opened().design.clone();
        let (task, _) = self.tasks.entry(key).or_insert_with(|| {
            let depth = Arc::<AtomicUsize>::default();
            let for_task = depth.clone();
            (Box::new(Shared::new(async move { search(Asked { design: design.await, depth: for_task }).await })), depth)
        });
        task.downcast_ref::<Shared<T>>().expect("a key has one type").clone()
    }

    fn drive<T: Clone + Send + 'static>(&self, task: Shared<T>, budget: &mut Budget) -> Result<T, Limit> {
        self.meter.drive(&mut (Box::pin(task) as Task<T>), budget)
    }

    fn search<T, F>(
        &mut self,
        key: Key,
        budget: &mut Budget,
        search: impl FnOnce(Asked) -> F + Send + 'static,
    ) -> Result<T, Limit>
    where
        T: Clone + Send + 'static,
        F: Future<Output = Answer<T>> + Send,
    {
        let task = self.task(key.clone(), search);
        let result = self.drive(task, budget);
        self.coverage.depth = self.tasks[&key].1.load(Relaxed);
        result?
    }

    fn replay<'r>(&'r self, budget: &'r mut Budget) -> Replay<'r> {
        Replay { gates: &self.opened().marked.gates, places: &self.opened().places, budget }
    }

    /// Makes the gates, and lets the machine's evaluator describe a run-time error if a run can raise one.
    fn prepare(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.coverage.is_complete = false;
        if self.opened.is_none() {
            let marked = budget.with_overdraft(SETUP_OVERDRAFT, |budget| self.system.gates(budget))?;
            let (places, design) = Design::new(&*self.system, &marked, &self.meter);
            budget.charge(self.meter.work());
            self.coverage.has_sink = marked.gates.constraint() != Lit::TRUE;
            self.has_no_error = marked.error == Lit::FALSE;
            self.opened = Some(Opened { marked, places, design: Shared::new(design) });
        }
        if self.has_no_error {
            return Ok(());
        }
        let search = |asked: Asked| {
            let error = vec![asked.design.error];
            asked.reach(error, 1, Some(usize::MAX))
        };
        let found = self.search(Key::Error, budget, search);
        self.coverage.depth = 0;
        if let Reach::Yes(run) = found? {
            let path = self.replay(budget).path(&run, true)?;
            let before = Some(path.state(path.steps.len() - 1).clone());
            Runner::new(self.system.machine(), &budget.limits).step(&before, &path.word())?;
            return Err(Trace::refusal().into());
        }
        self.has_no_error = true;
        Ok(())
    }

    fn extent(&mut self, wait: Wait, weight: &[Mark]) -> Shared<Answer<Extent>> {
        let weight = weight.to_vec();
        self.task(Key::Extent(wait, weight.clone()), move |asked| asked.extent(wait, weight))
    }

    /// The bound, once the run that reaches it has been replayed.
    fn bound(&self, extent: &Extent, wait: Wait, weight: &[Mark], budget: &mut Budget) -> Result<Bound, Limit> {
        let mut replay = self.replay(budget);
        match extent {
            Extent::Finite(heaviest, run) => {
                let path = run.as_ref().map(|run| replay.path(run, false)).transpose()?;
                ensure(path.map_or(0, |path| weight_of_last_wait(&path, wait, weight)) == *heaviest)?;
                Ok(Bound::Finite(*heaviest))
            }
            Extent::Endless(endless) => replay.lap(&endless.found, wait, &[gains(weight)]).map(|_| Bound::Unbounded),
        }
    }

    fn lasso(&self, found: &Loop, budget: &mut Budget) -> Result<Lasso, Limit> {
        self.drive(found.tidied.clone(), budget)
    }

    fn longest(
        &mut self,
        wait: Wait,
        weight: &[Mark],
        unless: &[Bound],
        budget: &mut Budget,
    ) -> Result<Longest, Limit> {
        let task = self.extent(wait, weight);
        let extent = self.drive(task, budget)??;
        let run = match &extent {
            Extent::Finite(heaviest, Some(run)) if !unless.contains(&Bound::Finite(*heaviest)) => {
                let (marks, run, heaviest) = (weight.to_vec(), run.clone(), *heaviest);
                let tidy = move |asked: Asked| async move { Ok(asked.tidied(wait, marks, heaviest - 1, run).await) };
                let (run, is_shortest) = self.search(Key::LongestRun(wait, weight.to_vec()), budget, tidy)?;
                let path = self.replay(budget).path(&run, is_shortest)?;
                ensure(weight_of_last_wait(&path, wait, weight) == heaviest)?;
                // A wait from the first step on has no way to it that could be shorter.
                Some(Path { may_detour: path.may_detour && last_wait(&path, wait).len() < path.steps.len(), ..path })
            }
            Extent::Endless(endless) if !unless.contains(&Bound::Unbounded) => {
                let lasso = self.lasso(endless, budget)?;
                Some(self.replay(budget).closed(&lasso, wait, &[gains(weight)])?)
            }
            _ => None,
        };
        Ok(Longest { bound: Some(self.bound(&extent, wait, weight, budget)?), run })
    }

    fn beyond(&mut self, wait: Wait, weight: &[Mark], most: u64, budget: &mut Budget) -> Result<Longest, Limit> {
        let (extent, marks) = (self.extent(wait, weight), weight.to_vec());
        let key = Key::Beyond(wait, marks.clone(), most);
        let (extent, run) = self.search(key, budget, move |asked| asked.beyond((wait, marks), most, extent))?;
        let run = match (run, &extent) {
            (Some((run, is_shortest)), _) => {
                let path = self.replay(budget).path(&run, is_shortest)?;
                ensure(weight_of_last_wait(&path, wait, weight) > most)?;
                Some(path)
            }
            (None, Some(Extent::Endless(endless))) => {
                let lasso = self.lasso(endless, budget)?;
                Some(Path { repeats_from: None, ..self.replay(budget).closed(&lasso, wait, &[gains(weight)])? })
            }
            (None, _) => None,
        };
        Ok(Longest { bound: extent.map(|extent| self.bound(&extent, wait, weight, budget)).transpose()?, run })
    }
}

/// The duty of a loop in which a wait gains weight.
fn gains(weight: &[Mark]) -> Duty {
    Duty { when: Mark::Always, then: weight.to_vec() }
}

fn weight_of_last_wait(path: &Path, wait: Wait, weight: &[Mark]) -> u64 {
    last_wait(path, wait).iter().map(|step| weigh(weight, step)).sum()
}

impl Searcher for SatSearcher<'_> {
    fn reach(&mut self, target: &Target, budget: &mut Budget) -> Result<Reached, Stop> {
        self.prepare(budget)?;
        let (marks, at_least, shorter_than) = (target.marks.to_vec(), target.at_least, target.run_shorter_than);
        let key = Key::Reach(marks.clone(), at_least, shorter_than);
        let search = move |asked: Asked| {
            let lits = asked.design.lits(&marks);
            asked.reach(lits, at_least, shorter_than)
        };
        Ok(match self.search(key, budget, search)? {
            Reach::Yes(run) => {
                let path = self.replay(budget).path(&run, true)?;
                ensure(path.steps.last().is_some_and(|last| weigh(target.marks, last) >= at_least))?;
                Reached::Yes(shorter_than.and(Some(path)))
            }
            Reach::No => {
                self.coverage.is_complete = true;
                Reached::No
            }
            Reach::NotSoon => Reached::NotSoon,
        })
    }

    fn longest_wait(
        &mut self,
        wait: Wait,
        weight: &[Mark],
        show: ShowWait,
        budget: &mut Budget,
    ) -> Result<Longest, Stop> {
        self.prepare(budget)?;
        let longest = match show {
            ShowWait::Longest { unless } => self.longest(wait, weight, unless, budget)?,
            ShowWait::Beyond(most) => self.beyond(wait, weight, most, budget)?,
        };
        self.coverage.is_complete = longest.run.is_none();
        Ok(longest)
    }

    fn fair_trap(
        &mut self,
        wait: Wait,
        fairness: &Fairness,
        show: ShowTrap,
        budget: &mut Budget,
    ) -> Result<Option<Trapped>, Stop> {
        self.prepare(budget)?;
        let (duties, extent) = (fairness.duties.clone(), self.extent(wait, &weight_of(&fairness.duties)));
        let key = Key::Trap(wait, duties.clone());
        let Some(found) = self.search(key, budget, move |asked| asked.trap(wait, duties, extent))? else {
            self.coverage.is_complete = true;
            return Ok(None);
        };
        let limits = budget.limits.clone();
        Ok(Some(match show {
            ShowTrap::Nothing => {
                self.replay(budget).lap(&found.found, wait, &fairness.duties).map(|_| Trapped::default())?
            }
            ShowTrap::Loop => {
                let lasso = self.lasso(&found, budget)?;
                Trapped { run: Some(self.replay(budget).closed(&lasso, wait, &fairness.duties)?), strategy: None }
            }
            ShowTrap::Strategy => {
                let lasso = self.lasso(&found, budget)?;
                let (run, strategy) = self.replay(budget).strategy(&lasso, wait, self.system.machine(), &limits)?;
                Trapped { run: Some(run), strategy: Some(strategy) }
            }
        }))
    }

    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Option<Path>, Stop> {
        self.prepare(budget)?;
        let can_drain = self.task(Key::Drain, Asked::can_drain);
        let found = self.search(Key::Stuck(after, goal), budget, move |asked| asked.stuck(after, goal, can_drain))?;
        let path = found.map(|(run, is_shortest)| self.replay(budget).path(&run, is_shortest)).transpose()?;
        ensure(path.iter().all(|path| path.steps.last().is_some_and(|last| after.is_among(&last.letter))))?;
        self.coverage.is_complete = path.is_none();
        Ok(path)
    }

    fn coverage(&mut self) -> Coverage {
        self.coverage
    }

    fn release(&mut self, mark: Mark) {
        self.tasks.retain(|key, _| !key.is_about(mark));
    }

    fn bytes(&self) -> usize {
        self.meter.bytes()
    }
}
