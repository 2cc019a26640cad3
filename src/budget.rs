//! A bound on work, so that where a method gives up never depends on the clock.

use crate::limits::{Limit, Limits, Pacer, Stop};
use crate::number::Rational;

/// The user's limits are looked at whenever this many bits of what is left have run through.
const CHECK_BITS: u32 = 12;

/// How an engine's turn at a question ends, unless an error or a limit ends it.
pub enum Attempt<T> {
    Done(T),
    /// It goes on from here in its next turn.
    OutOfWork,
    /// The question is not for this engine, for a reason that can follow "undecided: ".
    NotApplicable(&'static str),
}

/// A unit of work is some tens of nanoseconds: a table look-up, or an operation on short numbers.
#[derive(Clone)]
pub struct Budget {
    pub limits: Limits,
    left: u64,
    /// What was spent beyond the bound.
    overrun: u64,
    task: &'static str,
}

impl Budget {
    /// Running out is [`Limit::Work`] with the `task`, a noun phrase such as "the search for a group".
    pub fn new(task: &'static str, work: u64, limits: &Limits) -> Budget {
        Budget { limits: limits.clone(), left: work, overrun: 0, task }
    }

    /// No overdraft gets past this one, nor does a budget that is made from its limits. They end with
    /// [`Limit::Cancelled`].
    pub fn strict(task: &'static str, work: u64, limits: &Limits) -> Budget {
        Budget::new(task, work, &Limits { pacer: Some(Pacer::new(work, || None).into()), ..limits.clone() })
    }

    /// Only the user's limits can end this one.
    pub fn unbounded(limits: &Limits) -> Budget {
        Budget::new("the computation", u64::MAX, limits)
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn overrun(&self) -> u64 {
        self.overrun
    }

    pub fn is_unbounded(&self) -> bool {
        self.left > u64::MAX / 2
    }

    /// Whether a task that stopped at this limit can go on in a later turn. Memory may be short only because others
    /// hold it, and a turn has no bound only if there are no others.
    pub fn only_pauses(&self, limit: &Limit) -> bool {
        match limit.cause() {
            Limit::Work(_) => self.left == 0,
            Limit::Memory(_) => !self.is_unbounded(),
            _ => false,
        }
    }

    /// Uses the budget as one turn of a task that keeps its progress.
    pub fn turn<T>(&mut self, task: impl FnOnce(&mut Budget) -> Result<T, Stop>) -> Result<Attempt<T>, Stop> {
        match task(self) {
            Err(Stop::Limit(Limit::Work(_))) if self.left == 0 => Ok(Attempt::OutOfWork),
            result => result.map(Attempt::Done),
        }
    }

    /// Fails, and spends nothing, unless this much is left.
    pub fn require(&self, work: u64) -> Result<(), Limit> {
        if work > self.left && !self.is_unbounded() { Err(Limit::Work(self.task)) } else { Ok(()) }
    }

    /// Lets a task also use what was `saved` in earlier turns. If it [requires](Budget::require) more, all is saved.
    pub fn with_savings<T>(
        &mut self,
        saved: &mut u64,
        task: impl FnOnce(&mut Budget) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (turn, name) = (self.left, self.task);
        self.left = turn.saturating_add(*saved);
        let result = task(self);
        let unused = self.left;
        let is_short = matches!(result, Err(Stop::Limit(Limit::Work(short))) if short == name);
        self.left = if is_short { 0 } else { unused.min(turn) };
        *saved = unused - self.left;
        result
    }

    /// Lets a task run over by up to this much, which counts as [`Budget::overrun`].
    pub fn with_overdraft<T>(&mut self, overdraft: u64, task: impl FnOnce(&mut Budget) -> T) -> T {
        let lent = overdraft.min(u64::MAX - self.left);
        self.left += lent;
        let result = task(self);
        self.overrun += lent.saturating_sub(self.left);
        self.left = self.left.saturating_sub(lent);
        result
    }

    /// Pays for work that is done, and whose result is kept even if it took too much.
    pub fn charge(&mut self, work: u64) {
        self.overrun += work.saturating_sub(self.left);
        self.left = self.left.saturating_sub(work);
    }

    /// Gives a task at most `work` of what is left. It has no result if only that share runs out.
    pub fn attempt<T>(
        &mut self,
        work: u64,
        task: impl FnOnce(&mut Budget) -> Result<T, Limit>,
    ) -> Result<Option<T>, Limit> {
        let kept = self.left.saturating_sub(work);
        self.left -= kept;
        let result = task(self);
        self.left += kept;
        match result {
            Err(Limit::Work(_)) if kept > 0 => Ok(None),
            other => other.map(Some),
        }
    }

    /// Once it has run out, it stays so.
    #[inline]
    pub fn spend(&mut self, work: u64) -> Result<(), Limit> {
        let before = self.left;
        self.left = before.saturating_sub(work);
        if work > before {
            Err(Limit::Work(self.task))
        } else if before >> CHECK_BITS == self.left >> CHECK_BITS {
            Ok(())
        } else {
            if let Some(pacer) = &self.limits.pacer {
                pacer.pass(((before >> CHECK_BITS) - (self.left >> CHECK_BITS)) << CHECK_BITS)?;
            }
            self.limits.check()
        }
    }

    /// Pays for computing with `number` if it is long. Keeping a fraction in lowest terms takes quadratic time.
    #[inline]
    pub fn spend_on(&mut self, number: &Rational) -> Result<(), Limit> {
        if number.small_parts().is_some() {
            return Ok(());
        }
        let words = number.bits() / 64;
        self.spend(words * (words + 64))
    }
}
