//! What is decided while a question is being worked out, for someone who may not be able to wait for the rest.

use std::sync::Mutex;

use super::portfolio::{Contestant, Terms};
use crate::budget::{Attempt, Budget};
use crate::limits::Stop;

pub struct Interim<T>(Mutex<Option<T>>);

impl<T> Default for Interim<T> {
    fn default() -> Interim<T> {
        Interim(Mutex::new(None))
    }
}

impl<T> Interim<T> {
    pub(super) fn begin(&self, nothing_decided: T) {
        *self.0.lock().expect("no holder panics") = Some(nothing_decided);
    }

    pub(super) fn edit(&self, change: impl FnOnce(&mut T)) {
        if let Some(decided) = &mut *self.0.lock().expect("no holder panics") {
            change(decided);
        }
    }

    /// It never waits, since the thread that is editing may have been stopped for good.
    pub(super) fn take(&self) -> Option<T> {
        self.0.try_lock().ok()?.take()
    }
}

/// A contestant that passes on each answer at once.
pub struct Overheard<'c, Answer> {
    pub contestant: &'c mut dyn Contestant<Answer>,
    pub listener: &'c (dyn Fn(usize, &Answer) + Sync),
}

impl<Answer> Contestant<Answer> for Overheard<'_, Answer> {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Answer>, Stop> {
        let attempt = self.contestant.attempt(part, budget)?;
        if let Attempt::Done(answer) = &attempt {
            (self.listener)(part, answer);
        }
        Ok(attempt)
    }

    fn close(&mut self, part: usize) {
        self.contestant.close(part);
    }

    fn kind(&self, part: usize) -> usize {
        self.contestant.kind(part)
    }

    fn cases_done(&self, part: usize) -> usize {
        self.contestant.cases_done(part)
    }

    fn bytes(&self) -> usize {
        self.contestant.bytes()
    }

    fn forget(&mut self) {
        self.contestant.forget();
    }

    fn terms(&self) -> Terms {
        self.contestant.terms()
    }
}
