//! The engine that lists a marked system's states, one for each orbit.
//!
//! A `space` is the part that has been explored. On it, `waits` finds the longest wait, `traps` the fair end components
//! and `stuck` the states with no way out. `fairness` keeps the movers' duties, and `strategy` shows a trap.

mod fairness;
mod space;
mod strategy;
mod stuck;
mod traps;
mod waits;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::space::Space;
use self::traps::Traps;
use self::waits::Lengths;
use crate::budget::Budget;
use crate::ir::{Explored, Explorer, Input, Path, Rows, SINK};
use crate::limits::{Limit, Stop};
use crate::marked::{
    Bound, Coverage, Engine, Fairness, Longest, Mark, Marked, Reached, Searcher, ShowTrap, ShowWait, Target, Trapped,
    Wait, count,
};

/// A growing space is searched for a run at this size, and again whenever it has grown this much.
const FIRST_LOOK: usize = 1 << 16;
const GROWTH: usize = 4;
/// Beyond this many states, a run in hand is worth more than the search for a shorter one.
const PATIENCE: usize = 1 << 20;
/// A stuck run that a focus has shown gives way to a shortest one, if the whole has at most so many branches.
const BRANCHES_FOR_SHORTEST: usize = 1 << 14;

pub struct Listing;

impl Engine for Listing {
    fn open<'s>(&self, system: Arc<dyn Marked<'s> + 's>) -> Result<Box<dyn Searcher + 's>, &'static str> {
        let spaces = Spaces { system, paused: FxHashMap::default(), last: None };
        Ok(Box::new(Lister { spaces, waits: FxHashMap::default(), traps: FxHashMap::default(), is_open: Vec::new() }))
    }

    fn lists_inputs(&self) -> bool {
        true
    }
}

/// What has been explored of each focus, and the work that is saved for it.
struct Spaces<'s> {
    system: Arc<dyn Marked<'s> + 's>,
    paused: FxHashMap<Option<usize>, (Explored, u64)>,
    last: Option<usize>,
}

impl Spaces<'_> {
    fn search<T>(
        &mut self,
        focus: Option<usize>,
        budget: &mut Budget,
        search: impl FnOnce(&mut Space, &mut Budget) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (quotient, (explored, saved)) = (self.system.quotient(focus), self.paused.remove(&focus).unzip());
        let mut space =
            Space { quotient: &quotient, explorer: Explorer::resume(quotient.machine(), explored, &budget.limits) };
        let mut saved = saved.unwrap_or(0);
        let result = budget.with_savings(&mut saved, |budget| search(&mut space, budget));
        self.paused.insert(focus, (space.explorer.explored, saved));
        self.last = focus;
        result
    }

    fn last(&self) -> Option<&Explored> {
        self.paused.get(&self.last).map(|(explored, _)| explored)
    }
}

/// A search of a space that is still growing.
struct Look<T> {
    due_at: usize,
    /// It stays true however the rest of the space turns out.
    found: Option<T>,
}

impl<T> Look<T> {
    fn first_at(states: usize) -> Look<T> {
        Look { due_at: states, found: None }
    }

    /// Grows the space and searches it, until it is complete or what was found is enough for a space of that size.
    fn finish(
        &mut self,
        space: &mut Space,
        budget: &mut Budget,
        search: impl Fn(&Space) -> Result<Option<T>, Stop>,
        is_enough: impl Fn(&T, usize) -> bool,
    ) -> Result<Option<T>, Stop> {
        loop {
            let grown = space.grow_to(self.due_at, budget);
            let result = match grown {
                Ok(()) | Err(Stop::Limit(Limit::States(_))) => search(space).map(|found| self.found = found).and(grown),
                Err(stop) => Err(stop),
            };
            let states = space.graph().state_count();
            match result {
                Ok(()) if space.is_complete() || self.found.as_ref().is_some_and(|it| is_enough(it, states)) => break,
                Ok(()) => self.due_at = states * GROWTH,
                Err(Stop::Limit(limit)) if self.found.is_some() && is_final(&limit, budget) => break,
                Err(stop) => return Err(stop),
            }
        }
        Ok(self.found.take())
    }
}

/// Exploring stops for lack of work with some still in hand, which is then saved.
fn is_final(limit: &Limit, budget: &Budget) -> bool {
    !matches!(limit, Limit::Work(_)) && !budget.only_pauses(limit)
}

struct Lister<'s> {
    spaces: Spaces<'s>,
    waits: FxHashMap<(Wait, Vec<Mark>), Look<Longest>>,
    traps: FxHashMap<(Wait, Fairness), Look<Trapped>>,
    /// The searches for stuck states that their focus has not settled.
    is_open: Vec<[Mark; 2]>,
}

impl Searcher for Lister<'_> {
    fn reach(&mut self, target: &Target, budget: &mut Budget) -> Result<Reached, Stop> {
        let system = &self.spaces.system;
        let (focus, may_fail) = (target.marks.first().and_then(|&mark| system.focus(mark)), system.may_fail());
        let is_hit = |letter: &[u64]| count(target.marks, letter) >= target.at_least;
        self.spaces.search(focus, budget, |space, budget| {
            let (shorter_than, mut scan) = (target.run_shorter_than.unwrap_or(usize::MAX), space.scan(is_hit));
            while scan.first(space).is_none() && !space.is_complete() && space.depth() + 1 < shorter_than {
                match space.deepen(budget) {
                    Err(Stop::Limit(_)) if scan.first(space).is_some() => {}
                    other => other?,
                }
            }
            if may_fail && let Err(error @ Stop::Error(_)) = space.look_for_errors() {
                return Err(error);
            }
            Ok(match scan.first(space) {
                Some(last) => Reached::Yes(target.run_shorter_than.map(|_| space.path_through(last)).transpose()?),
                None if space.is_complete() => Reached::No,
                None => Reached::NotSoon,
            })
        })
    }

    fn longest_wait(
        &mut self,
        wait: Wait,
        weight: &[Mark],
        show: ShowWait,
        budget: &mut Budget,
    ) -> Result<Longest, Stop> {
        let look = self.waits.entry((wait, weight.to_vec())).or_insert(Look::first_at(FIRST_LOOK));
        let search = |space: &Space| {
            let lengths = Lengths::new(space, wait, weight)?;
            let longest = lengths.longest();
            let bound = Some(longest).filter(|&bound| space.is_complete() || bound == Bound::Unbounded);
            let run = match (show, bound) {
                (ShowWait::Beyond(most), _) if longest > Bound::Finite(most) => Some(lengths.run_beyond(most)?),
                (_, None) => return Ok(None),
                (ShowWait::Longest { unless }, Some(bound)) if !unless.contains(&bound) => lengths.run_of(bound)?,
                _ => None,
            };
            Ok(Some(Longest { bound, run }))
        };
        let is_enough = |longest: &Longest, states| states >= PATIENCE && longest.bound.is_some();
        let focus = self.spaces.system.focus(wait.lasts);
        let longest =
            self.spaces.search(focus, budget, |space, budget| look.finish(space, budget, search, is_enough))?;
        Ok(longest.expect("a complete space has a longest wait"))
    }

    fn fair_trap(
        &mut self,
        wait: Wait,
        fairness: &Fairness,
        show: ShowTrap,
        budget: &mut Budget,
    ) -> Result<Option<Trapped>, Stop> {
        let (first, patience) = if show == ShowTrap::Nothing { (1, 0) } else { (FIRST_LOOK, PATIENCE) };
        let look = self.traps.entry((wait, fairness.clone())).or_insert(Look::first_at(first));
        let search = |space: &Space| Traps::new(space, wait, fairness)?.shown(show);
        let focus = self.spaces.system.focus(wait.lasts);
        self.spaces
            .search(focus, budget, |space, budget| look.finish(space, budget, search, |_, size| size >= patience))
    }

    /// A focus ties the adversary's hands less than the whole does, so what is stuck there is stuck. And nothing is if
    /// the goal can be reached with all held inputs high, which is always allowed. Only in between is the whole listed.
    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Option<Path>, Stop> {
        let system = self.spaces.system.clone();
        let in_whole = |space: &mut Space, budget: &mut Budget| {
            space.grow_to(usize::MAX, budget)?;
            space.stuck(after, goal, &[])?.map(|last| space.path_through(last)).transpose()
        };
        if let Some(focus) = system.focus(after).filter(|_| !self.is_open.contains(&[after, goal])) {
            let crowd: Vec<u32> = system.held_inputs().iter().map(|held| held.input).collect();
            let (may_be_stuck, run) = self.spaces.search(Some(focus), budget, |space, budget| {
                space.grow_to(usize::MAX, budget)?;
                let may_be_stuck = space.stuck(after, goal, &crowd)?.is_some();
                Ok((may_be_stuck, if may_be_stuck { in_whole(space, budget)? } else { None }))
            })?;
            if let Some(run) = run {
                let shortest = self.spaces.search(None, budget, |space, budget| {
                    if space.finish_if_small(BRANCHES_FOR_SHORTEST)? { in_whole(space, budget) } else { Ok(None) }
                });
                return Ok(shortest.ok().flatten().or(Some(Path { may_detour: run.steps.len() > 1, ..run })));
            } else if !may_be_stuck {
                return Ok(None);
            }
            self.is_open.push([after, goal]);
        }
        self.spaces.search(None, budget, in_whole)
    }

    fn coverage(&mut self) -> Coverage {
        let Some(explored) = self.spaces.last() else { return Coverage::default() };
        let graph = &explored.transducer;
        let mut expanded = SINK + 1..graph.expanded();
        let idle = graph.alphabet.choice.as_ref().and_then(|choice| choice.idle);
        let idle = idle.map(|mover| Input { mover, signals: Vec::new() });
        let deadlock = idle.and_then(|idle| expanded.clone().find(|&it| graph.step(it).on(&idle)[0].next != SINK));
        Coverage {
            method: None,
            states: graph.state_count() as u64,
            branches: graph.branch_count(),
            is_complete: explored.is_complete(),
            depth: explored.depth(),
            // Under `schedule any`, a move into the sink is one that is not enabled.
            has_sink: graph.alphabet.choice.is_none()
                && expanded.any(|state| graph.edges_of(state).iter().any(|edge| edge.next == SINK)),
            steps_to_deadlock: deadlock.map(|state| explored.distance(state)),
        }
    }

    fn listed_states(&self) -> Option<&Rows> {
        self.spaces.last().filter(|explored| explored.is_complete()).map(|explored| &explored.transducer.states)
    }

    fn release(&mut self, mark: Mark) {
        self.spaces.paused.remove(&self.spaces.system.focus(mark));
    }

    fn bytes(&self) -> usize {
        self.spaces.paused.values().map(|(explored, _)| explored.transducer.bytes()).sum()
    }
}
