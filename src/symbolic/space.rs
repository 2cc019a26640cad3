//! A system with its reachable states, and what the searches on it have in common.

use std::cell::{Cell, OnceCell, RefCell};

use num_traits::ToPrimitive;

use super::diagram::Bdd;
use super::encoding::Encoding;
use super::reachable::Reachable;
use super::relation::Relation;
use super::search::{Path, lost};
use crate::budget::Budget;
use crate::limits::Limit;

/// What only saves work later may take this much.
pub const SHORTCUT_WORK: u64 = 1 << 22;
/// The search for the states may run over a turn by this much, or by a quarter of all work so far. It serves every
/// part of a question, and in slices as small as theirs it would begin the same image again and again.
pub const SEARCH_OVERDRAFT: u64 = 1 << 19;
/// The same, for relations, shortcuts and runs, which begin again with only the memo to help.
pub const WHOLE_OVERDRAFT: u64 = 1 << 21;

/// Steps with a mark.
#[derive(Clone, PartialEq)]
pub struct Steps {
    pub guard: Bdd,
    /// If a latch records the mark, the guard is true and this is that latch. All marks then share one relation.
    pub into: Bdd,
}

pub struct Space {
    pub encoding: Encoding,
    pub any: Bdd,
    /// All allowed steps, or all those from reachable states.
    pub steps: Relation,
    pub reached: Reachable,
    /// Whether `steps` has been fitted to the reachable states.
    is_narrowed: bool,
    relations: RefCell<Vec<(Bdd, Relation)>>,
    pub(super) steps_with_inputs: OnceCell<Relation>,
    /// The states for which they were sought, and some or all steps among those that leave the state as it is.
    standstills: RefCell<Option<(Bdd, Bdd)>>,
    pub(super) has_dead_ends: Cell<Option<bool>>,
    counted: Option<(Bdd, u64)>,
}

impl Encoding {
    /// Lets a task run over the turn.
    pub fn overdrawing<T>(&self, overdraft: u64, task: impl FnOnce() -> T) -> T {
        let (diagrams, mut budget) = (&self.diagrams, self.diagrams.budget());
        let result = budget.with_overdraft(overdraft.max(diagrams.work() / 4), |more| {
            diagrams.replace_budget(more.clone());
            let result = task();
            *more = diagrams.budget();
            result
        });
        diagrams.replace_budget(budget);
        result
    }
}

impl Space {
    /// `steps` are all that are allowed.
    pub fn new(encoding: Encoding, steps: Relation) -> Space {
        Space {
            any: encoding.diagrams.constant(true),
            reached: Reachable::new(&encoding),
            encoding,
            steps,
            is_narrowed: false,
            relations: RefCell::default(),
            steps_with_inputs: OnceCell::new(),
            standstills: RefCell::default(),
            has_dead_ends: Cell::default(),
            counted: None,
        }
    }

    pub fn states(&self) -> &Bdd {
        self.reached.states()
    }

    /// Of those found so far, up to the largest number that fits.
    pub fn count_states(&mut self) -> u64 {
        let (diagrams, states) = (&self.encoding.diagrams, self.reached.states());
        if self.counted.as_ref().is_none_or(|(counted, _)| counted != states) {
            diagrams.replace_budget(Budget::unbounded(&diagrams.budget().limits));
            let count = diagrams.count(states, self.encoding.latches().count());
            self.counted = count.ok().map(|count| (states.clone(), count.to_u64().unwrap_or(u64::MAX)));
        }
        self.counted.as_ref().map_or(0, |&(_, count)| count)
    }

    pub fn find_nearest_states(&mut self) -> Result<(), Limit> {
        let Space { encoding, steps, reached, .. } = self;
        encoding.overdrawing(SEARCH_OVERDRAFT, || reached.find_nearest(encoding, steps))
    }

    /// Each hint is a guard.
    pub fn find_all_states(&mut self, hints: &[Bdd]) -> Result<(), Limit> {
        let Space { encoding, steps, reached, is_narrowed, .. } = self;
        encoding.overdrawing(SEARCH_OVERDRAFT, || reached.find_all(encoding, steps, hints))?;
        if !*is_narrowed {
            *steps =
                encoding.overdrawing(WHOLE_OVERDRAFT, || encoding.relation_from(steps.clone(), reached.states()))?;
            *is_narrowed = true;
        }
        Ok(())
    }

    /// Once all states are known: the steps from those in which the guard holds.
    pub fn relation(&self, guard: &Bdd) -> Result<Relation, Limit> {
        if guard.is_true() {
            return Ok(self.steps.clone());
        } else if let Some((_, known)) = self.relations.borrow().iter().find(|(known, _)| known == guard) {
            return Ok(known.clone());
        }
        let encoding = &self.encoding;
        let make = || encoding.relation(&encoding.diagrams.and(guard, self.states())?);
        let relation = encoding.overdrawing(WHOLE_OVERDRAFT, make)?;
        self.relations.borrow_mut().push((guard.clone(), relation.clone()));
        Ok(relation)
    }

    /// A relation's guard is seldom wanted again once its marked system is done with.
    pub fn forget_relations(&self) {
        self.relations.borrow_mut().clear();
    }

    /// The reachable states from which one of the steps that satisfy `guard` leads to one of these.
    pub fn before(&self, steps: &Steps, guard: &Bdd, states: &Bdd) -> Result<Bdd, Limit> {
        let diagrams = &self.encoding.diagrams;
        let (guard, states) = (diagrams.and(&steps.guard, guard)?, diagrams.and(states, &steps.into)?);
        if guard.is_false() || states.is_false() {
            return Ok(!&self.any);
        }
        diagrams.and(&self.encoding.preimage(&self.relation(&guard)?, &states)?, self.states())
    }

    /// Adds to a path one of the steps that satisfy `guard` and lead to one of these states. False if there is none.
    pub fn try_extend(&self, path: &mut Path, steps: &Steps, guard: &Bdd, to: &Bdd) -> Result<bool, Limit> {
        let diagrams = &self.encoding.diagrams;
        self.encoding.extend(path, &diagrams.and(&steps.guard, guard)?, &diagrams.and(to, &steps.into)?)
    }

    /// As [`Space::try_extend`], where there must be one.
    pub fn extend(&self, path: &mut Path, steps: &Steps, guard: &Bdd, to: &Bdd) -> Result<(), Limit> {
        self.try_extend(path, steps, guard, to)?.then_some(()).ok_or_else(lost)
    }

    /// From the start to one of these states, some of which have been found.
    pub fn path_to(&self, goal: &Bdd) -> Result<Path, Limit> {
        self.reached.path_to(&self.encoding, &self.steps, goal)
    }

    /// From the start, with one of the steps last, which leads to one of these states.
    pub fn path_through(&self, steps: &Steps, to: &Bdd) -> Result<Path, Limit> {
        let mut path = self.path_to(&self.before(steps, &self.any, to)?)?;
        self.extend(&mut path, steps, &self.any, to).map(|()| path)
    }

    /// Some of the states found so far in which one of the steps can satisfy `guard` and be repeated for ever. Most
    /// endless waits can be like that.
    pub fn standing(&self, steps: &Steps, guard: &Bdd) -> Result<Bdd, Limit> {
        let (encoding, diagrams, states) = (&self.encoding, &self.encoding.diagrams, self.states());
        let mut known = self.standstills.borrow_mut();
        let standstills = match known.take().filter(|(sought_among, _)| sought_among == states) {
            Some((_, standstills)) => standstills,
            None => {
                let seek = || diagrams.attempt(SHORTCUT_WORK, || encoding.standstills(states));
                encoding.overdrawing(WHOLE_OVERDRAFT, seek)?.unwrap_or(!&self.any)
            }
        };
        let (_, standstills) = known.insert((states.clone(), standstills));
        let guard = diagrams.and(&steps.guard, guard)?;
        diagrams.and(&diagrams.and_exists(standstills, &guard, &encoding.inputs_and_coins)?, &steps.into)
    }
}
