//! Grows a set of abstract states until no step leaves it.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::abstraction::{Abstraction, Bucket, Control, Precision, Summary, apply};
use super::evaluate::{Evaluator, Writes};
use super::region::Bounds;
use super::world::{Alarm, Cases, Eval, Interrupt, World};
use crate::budget::Budget;
use crate::diagnostic::Span;
use crate::limits::Limit;
use crate::model::Expr;

/// The alarm that can come with the least K.
pub struct Doubt {
    pub alarm: Alarm,
    pub least: i64,
    /// The abstract state that it comes in, or `None` for the start.
    pub state: Option<usize>,
}

/// A step from an abstract state, or the start.
pub struct Origin {
    pub state: Option<usize>,
    pub rules: Vec<Span>,
}

/// How one case of a step ends.
pub enum Outcome {
    Next(Summary),
    /// With the least K for which the case exists.
    Alarm(Alarm, i64),
}

struct Entry {
    summary: Summary,
    /// The first step that led here.
    origin: Origin,
    is_waiting: bool,
    /// Another state includes it.
    is_retired: bool,
}

pub struct Fixpoint<'a> {
    pub abstraction: Abstraction<'a>,
    invariant: Option<&'a Expr>,
    /// Smaller values of K are not looked at.
    first: i64,
    /// Values of K from this doubt's on are given up.
    pub doubt: Option<Doubt>,
    entries: Vec<Entry>,
    index: FxHashMap<Control, FxHashMap<Bucket, usize>>,
    /// States with more classes come first, since they may include the others.
    waiting: BinaryHeap<(usize, usize)>,
}

fn nothing<T>() -> Cases<T> {
    Cases::Either(Vec::new())
}

impl<'a> Fixpoint<'a> {
    pub fn new(abstraction: Abstraction<'a>, invariant: Option<&'a Expr>, first: i64) -> Fixpoint<'a> {
        let (entries, index, waiting) = Default::default();
        Fixpoint { abstraction, invariant, first, doubt: None, entries, index, waiting }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn state(&self, state: usize) -> &Summary {
        &self.entries[state].summary
    }

    pub fn origin(&self, state: usize) -> &Origin {
        &self.entries[state].origin
    }

    /// The states with this finite part, but for those that another includes.
    pub fn states_with(&self, control: &Control) -> impl Iterator<Item = &Summary> {
        self.index.get(control).into_iter().flat_map(|states| states.values()).map(|&state| self.state(state))
    }

    /// The state that includes this summary, once the set is closed and counts have a cutoff.
    pub fn find(&self, summary: &Summary) -> Option<usize> {
        let state = *self.index.get(&summary.control)?.get(&summary.bucket)?;
        self.state(state).region.includes(&summary.region).then_some(state)
    }

    /// Goes on until the set is closed for all K below the doubt, or the doubt begins at `hopeless` or before.
    pub fn close(&mut self, hopeless: i64, budget: &mut Budget) -> Result<(), Limit> {
        let mut world = World::default();
        world.parameter = world.space.fresh(Some(self.first.into()), true);
        let starts = self.outcomes(world, budget, &|evaluator| evaluator.start().map(|()| true))?;
        self.record(None, starts, budget)?;
        while let Some((_, state)) =
            self.waiting.pop().filter(|_| self.doubt.as_ref().is_none_or(|it| it.least > hopeless))
        {
            budget.limits.check_states(self.len())?;
            self.entries[state].is_waiting = false;
            let Some(world) = self.enter(state, budget)? else { continue };
            let steps = self.steps(world, budget)?;
            self.record(Some(state), steps, budget)?;
        }
        Ok(())
    }

    /// All cases of a step from the world, each with the rules that it takes.
    pub fn steps(&self, world: World, budget: &mut Budget) -> Result<Vec<(Outcome, Vec<Span>)>, Limit> {
        self.outcomes(world, budget, &|evaluator| {
            let counts = evaluator.step()?;
            evaluator.in_claim = true;
            match self.invariant {
                Some(invariant) if counts && evaluator.truth(invariant)? != Some(true) => Err(Alarm::Violation.into()),
                _ => Ok(counts),
            }
        })
    }

    pub fn enter(&self, state: usize, budget: &mut Budget) -> Result<Option<World>, Limit> {
        if self.entries[state].is_retired {
            return Ok(None);
        }
        let world = self.abstraction.world(self.state(state), budget).and_then(|mut world| {
            if let Some(doubt) = &self.doubt {
                world.assume(&world.parameter.plus(-doubt.least), false)?;
            }
            Ok(world)
        });
        match world {
            Ok(world) => Ok(Some(world)),
            Err(Interrupt::Impossible) => Ok(None),
            Err(Interrupt::Limit(limit)) => Err(limit),
            Err(_) => unreachable!("entering a state only adds facts"),
        }
    }

    /// `run` says whether its step stays out of the sink.
    fn outcomes(
        &self,
        world: World,
        budget: &mut Budget,
        run: &dyn Fn(&mut Evaluator) -> Eval<bool>,
    ) -> Result<Vec<(Outcome, Vec<Span>)>, Limit> {
        let (abstraction, mut found) = (&self.abstraction, Vec::new());
        let evaluate = |world: &mut World, budget: &mut Budget| {
            let mut evaluator = Evaluator::new(abstraction.shape, abstraction.focus, world, budget);
            Ok(run(&mut evaluator)?.then_some((evaluator.writes, evaluator.taken)))
        };
        world.each_case::<_, ()>(budget, 0, &evaluate, &mut |mut world, result, budget| {
            match result {
                Ok(None) => {}
                Ok(Some((writes, rules))) => {
                    let next = successors(abstraction, world, writes, budget)?;
                    found.extend(next.into_iter().map(|summary| (Outcome::Next(summary), rules.clone())));
                }
                Err(alarm) => {
                    let least = Bounds::of(&world.parameter, true, &mut world.space).low.unwrap_or(0);
                    found.push((Outcome::Alarm(alarm, least), Vec::new()));
                }
            }
            Ok(nothing())
        })?;
        Ok(found)
    }

    fn record(
        &mut self,
        from: Option<usize>,
        steps: Vec<(Outcome, Vec<Span>)>,
        budget: &mut Budget,
    ) -> Result<(), Limit> {
        for (outcome, rules) in steps {
            match outcome {
                Outcome::Next(summary) => self.add(summary, Origin { state: from, rules }, budget)?,
                Outcome::Alarm(alarm, least) if self.doubt.as_ref().is_none_or(|doubt| least < doubt.least) => {
                    self.doubt = Some(Doubt { alarm, least, state: from });
                }
                Outcome::Alarm(..) => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, summary: Summary, origin: Origin, budget: &mut Budget) -> Result<(), Limit> {
        let siblings = self.index.entry(summary.control.clone()).or_default();
        let compares_all = matches!(self.abstraction.precision, Precision::Occupied);
        if compares_all {
            budget.spend(4 * siblings.len() as u64)?;
            if siblings.values().any(|&state| self.entries[state].summary.region.includes(&summary.region)) {
                return Ok(());
            }
        }
        let state = *siblings.entry(summary.bucket.clone()).or_insert(self.entries.len());
        match self.entries.get_mut(state) {
            Some(entry) if entry.summary.region.includes(&summary.region) => return Ok(()),
            Some(entry) => entry.summary.region.widen(&summary.region),
            None => self.entries.push(Entry { summary, origin, is_waiting: false, is_retired: false }),
        }
        if compares_all {
            siblings.retain(|_, &mut other| {
                let includes =
                    |other: usize| self.entries[state].summary.region.includes(&self.entries[other].summary.region);
                self.entries[other].is_retired = other != state && includes(other);
                !self.entries[other].is_retired
            });
        }
        if !std::mem::replace(&mut self.entries[state].is_waiting, true) {
            self.waiting.push((self.entries[state].summary.bucket.counts.len(), state));
        }
        Ok(())
    }
}

/// The abstract states that cover a world after these writes.
pub fn successors(
    abstraction: &Abstraction,
    mut world: World,
    writes: Writes,
    budget: &mut Budget,
) -> Result<Vec<Summary>, Limit> {
    apply(&mut world, writes);
    let mut found = Vec::new();
    world.each_case::<_, ()>(
        budget,
        0,
        &|world, budget| abstraction.summarise(world, budget),
        &mut |_, summary, _| {
            found.push(summary.expect("a summary raises no alarm"));
            Ok(nothing())
        },
    )?;
    Ok(found)
}
