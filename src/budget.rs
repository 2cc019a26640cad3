//! A bound on work, so that where a method gives up never depends on the clock.

use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// The user's limits are looked at whenever this many bits of what is left have run through.
const CHECK_BITS: u32 = 12;

/// A unit of work is some tens of nanoseconds: a table look-up, or an operation on short numbers.
#[derive(Clone)]
pub struct Budget {
    pub limits: Limits,
    left: u64,
    task: &'static str,
}

impl Budget {
    /// Running out is [`Limit::Work`] with the `task`, a noun phrase such as "the search for a group".
    pub fn new(task: &'static str, work: u64, limits: &Limits) -> Budget {
        Budget { limits: limits.clone(), left: work, task }
    }

    /// Only the user's limits can end this one.
    pub fn unbounded(limits: &Limits) -> Budget {
        Budget::new("the computation", u64::MAX, limits)
    }

    pub fn left(&self) -> u64 {
        self.left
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
