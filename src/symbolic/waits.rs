//! The longest wait needs no counter: the sets of states from which a wait can gather a weight of 1, 2, 3, … shrink
//! until no wait can begin that reaches one, or they stay the same.

use super::diagram::Bdd;
use super::search::{Path, Rings, lost};
use super::space::{Space, Steps};
use super::traps::Trap;
use crate::limits::Limit;
use crate::marked::Bound;

/// A wait, as sets of steps.
#[derive(Clone)]
pub struct Waiting {
    pub lasts: Steps,
    /// The guard of its first step, unless it begins with any that lasts.
    pub premise: Option<Bdd>,
}

/// For k = 0, 1, …, the steps that weigh at least k, for as long as one can be taken.
#[derive(Clone)]
pub struct Weights(pub Vec<Bdd>);

impl Weights {
    /// Of steps that have these marks, among the `possible` ones.
    pub fn new(space: &Space, marks: &[Bdd], possible: &Bdd, enough: u64) -> Result<Weights, Limit> {
        let (diagrams, mut at_least) = (&space.encoding.diagrams, vec![space.any.clone()]);
        // For each mark, the steps that have enough of the marks before it for the last entry of `at_least`.
        let mut before = vec![space.any.clone(); marks.len()];
        while at_least.len() as u64 <= enough {
            let mut one_more = diagrams.constant(false);
            for (mark, before) in marks.iter().zip(&mut before) {
                let with_this = diagrams.or(&one_more, &diagrams.and(mark, before)?)?;
                *before = std::mem::replace(&mut one_more, with_this);
            }
            if !diagrams.intersects(&one_more, possible)? {
                break;
            }
            at_least.push(one_more);
        }
        Ok(Weights(at_least))
    }

    pub fn most(&self) -> usize {
        self.0.len() - 1
    }

    /// The steps that weigh anything.
    pub fn positive(&self) -> Bdd {
        self.0.get(1).cloned().unwrap_or_else(|| !&self.0[0])
    }
}

/// The search for the longest wait. It goes on after a limit.
pub struct Levels {
    waiting: Waiting,
    weights: Weights,
    /// For each weight, the states after a first step that has it. Empty if any step that lasts is a first one.
    begun: Vec<Bdd>,
    /// For k = 0, 1, …, the states from which a wait can gather k. Each is in rings, by the steps without weight that
    /// come first. If there is no bound, from the last set it can gather any weight without leaving that set.
    levels: Vec<Rings>,
    growing: Option<Rings>,
    pub work: u64,
    pub bound: Option<Bound>,
}

impl Levels {
    pub fn new(space: &Space, waiting: Waiting, weights: Weights) -> Levels {
        let levels = vec![Rings::new(space.states().clone())];
        Levels { waiting, weights, begun: Vec::new(), levels, growing: None, work: 0, bound: None }
    }

    fn level(&self, weight: u64) -> &Rings {
        &self.levels[weight.min(self.levels.len() as u64 - 1) as usize]
    }

    /// If the wait has no bound, the states from which it can go on gathering weight.
    pub fn endless_states(&self) -> &Bdd {
        &self.level(u64::MAX).all
    }

    fn add_level(&mut self, space: &Space) -> Result<(), Limit> {
        let (encoding, lasts) = (&space.encoding, &self.waiting.lasts);
        let level = match &mut self.growing {
            Some(level) => level,
            None => {
                let mut first = !&space.any;
                for (guard, rest) in self.weights.0[1..].iter().zip(self.levels.iter().rev()) {
                    first = encoding.diagrams.or(&first, &space.before(lasts, guard, &rest.all)?)?;
                }
                self.growing.insert(Rings::new(first))
            }
        };
        let idle = !self.weights.positive();
        while !idle.is_false() && level.add(encoding, &space.before(lasts, &idle, level.frontier(encoding))?)? {}
        self.levels.extend(self.growing.take());
        Ok(())
    }

    /// The bound, if the levels so far show it.
    fn settled(&self, space: &Space) -> Result<Option<Bound>, Limit> {
        let (diagrams, last, most) = (&space.encoding.diagrams, self.levels.len() - 1, self.weights.most());
        let mut reaches = Vec::new();
        for (begun, rest) in self.begun.iter().zip(self.levels.iter().rev()) {
            reaches.push(diagrams.intersects(begun, &rest.all)?);
        }
        reaches.extend(self.begun.is_empty().then(|| !self.levels[last].all.is_false()));
        // A level depends only on the `most` before it.
        Ok(match reaches.iter().position(|&is_reached| is_reached) {
            None => Some(Bound::Finite(last.saturating_sub(1) as u64)),
            Some(0) if last >= most.max(1) && self.levels[last].all == self.levels[last - most].all => {
                Some(Bound::Unbounded)
            }
            Some(_) => None,
        })
    }

    pub fn longest(&mut self, space: &Space) -> Result<Bound, Limit> {
        let (encoding, diagrams, lasts) = (&space.encoding, &space.encoding.diagrams, &self.waiting.lasts);
        if let Some(premise) = &self.waiting.premise {
            for weighs in &self.weights.0[self.begun.len()..] {
                let relation = space.relation(&diagrams.and(&diagrams.and(premise, weighs)?, &lasts.guard)?)?;
                self.begun.push(diagrams.and(&encoding.image(&relation, space.states())?, &lasts.into)?);
            }
        }
        loop {
            if self.bound.is_none() {
                self.bound = self.settled(space)?;
            }
            match self.bound {
                Some(bound) => return Ok(bound),
                None => self.add_level(space)?,
            }
        }
    }

    /// Adds the heaviest step that satisfies `guard` and leaves the rest of `due` in reach, and gives that rest.
    fn gather(&self, space: &Space, path: &mut Path, guard: &Bdd, due: u64) -> Result<u64, Limit> {
        for (weight, weighs) in self.weights.0.iter().enumerate().rev() {
            let (guard, rest) = (space.encoding.diagrams.and(guard, weighs)?, due.saturating_sub(weight as u64));
            if space.try_extend(path, &self.waiting.lasts, &guard, &self.level(rest).all)? {
                return Ok(rest);
            }
        }
        Err(lost())
    }

    /// A run that ends with a wait of this weight, which some wait reaches. It ends sooner if `is_over` says so.
    pub fn run(
        &self,
        space: &Space,
        mut due: u64,
        mut is_over: impl FnMut(&Path) -> Result<bool, Limit>,
    ) -> Result<Path, Limit> {
        let (encoding, diagrams, lasts) = (&space.encoding, &space.encoding.diagrams, &self.waiting.lasts);
        let mut path = match &self.waiting.premise {
            None => space.path_to(&self.level(due).all)?,
            Some(premise) => {
                let mut sources = !&space.any;
                for (weighs, weight) in self.weights.0.iter().zip(0..) {
                    let (guard, rest) = (diagrams.and(premise, weighs)?, self.level(due.saturating_sub(weight)));
                    sources = diagrams.or(&sources, &space.before(lasts, &guard, &rest.all)?)?;
                }
                let mut path = space.path_to(&sources)?;
                due = self.gather(space, &mut path, premise, due)?;
                path
            }
        };
        let positive = self.weights.positive();
        while due > 0 && !is_over(&path)? {
            let rings = &self.level(due).rings;
            let idle_steps = rings.iter().position(|ring| encoding.contains(ring, path.end())).ok_or_else(lost)?;
            for ring in rings[..idle_steps].iter().rev() {
                space.extend(&mut path, lasts, &!&positive, ring)?;
            }
            due = self.gather(space, &mut path, &positive, due)?;
        }
        Ok(path)
    }

    /// Where a wait with no bound can stay, if chance is on its side.
    pub fn endless_trap(&self, space: &Space) -> Result<Trap, Limit> {
        let lasts = &self.waiting.lasts;
        let states = space.encoding.diagrams.and(self.endless_states(), &lasts.into)?;
        let (guard, relation) = (lasts.guard.clone(), space.relation(&lasts.guard)?);
        Ok(Trap { states, guard, relation, recurring: vec![self.weights.positive()] })
    }
}

/// The search for the most steps of a wait with no premise, forwards. That is often far cheaper than [`Levels`], but
/// gives no run. It goes on after a limit.
pub struct Ageing {
    steps: u64,
    /// The states after so many steps in a row.
    states: Bdd,
    pub bound: Option<Bound>,
}

impl Ageing {
    pub fn new(space: &Space) -> Ageing {
        Ageing { steps: 0, states: space.states().clone(), bound: None }
    }

    pub fn longest(&mut self, space: &Space, lasts: &Steps) -> Result<Bound, Limit> {
        let encoding = &space.encoding;
        loop {
            if let Some(bound) = self.bound {
                return Ok(bound);
            }
            let after = encoding.image(&space.relation(&lasts.guard)?, &self.states)?;
            let after = encoding.diagrams.and(&after, &lasts.into)?;
            if after.is_false() {
                self.bound = Some(Bound::Finite(self.steps));
            } else if after == self.states {
                self.bound = Some(Bound::Unbounded);
            }
            (self.steps, self.states) = (self.steps + 1, after);
        }
    }
}
