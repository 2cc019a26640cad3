//! A bound on work, so that where a method gives up does not depend on the clock.

use crate::limits::{Limit, Limits};

pub struct Budget<'a> {
    pub limits: &'a Limits,
    pub left: u64,
}

impl Budget<'_> {
    /// Running out is [`Limit::Branches`]. It also checks the user's limits now and then.
    pub fn spend(&mut self, work: u64) -> Result<(), Limit> {
        let before = self.left;
        self.left = before.checked_sub(work).ok_or(Limit::Branches)?;
        if before >> 12 == self.left >> 12 { Ok(()) } else { self.limits.check() }
    }
}
