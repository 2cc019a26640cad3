//! The recursive operations. Each step that the memo does not answer is a unit of work.

use super::memo::{Key, Memo};
use super::store::{BOTTOM, Edge, NO, Store, YES, not};
use crate::budget::Budget;
use crate::limits::Limit;

/// Steps are paid for in batches.
const BATCH: u64 = 1 << 10;

/// An operation ended early: at its `limit` if it has one, or else for lack of room.
pub struct Interrupt;

pub type Applied = Result<Edge, Interrupt>;

pub struct Apply<'a> {
    pub store: &'a mut Store,
    pub memo: &'a mut Memo,
    pub budget: &'a mut Budget,
    /// How many nodes the store may come to hold.
    pub room: usize,
    pub steps: u64,
    pub limit: Option<Limit>,
}

/// The sides of an opened edge at a level that is no lower than its own.
#[inline]
fn sides(edge: Edge, opened: (u32, [Edge; 2]), level: u32) -> [Edge; 2] {
    if opened.0 == level { opened.1 } else { [edge; 2] }
}

impl Apply<'_> {
    /// The steps that no batch has paid for.
    pub fn unpaid(&self) -> u64 {
        self.steps % BATCH
    }

    #[inline]
    fn remember(&mut self, key: Key, result: Edge) -> Applied {
        self.memo.insert(key, result);
        self.steps += 1;
        if self.steps.is_multiple_of(BATCH) {
            self.pay()?;
        }
        Ok(result)
    }

    #[cold]
    fn pay(&mut self) -> Result<(), Interrupt> {
        self.limit = self.budget.spend(BATCH).err();
        if self.limit.is_some() { Err(Interrupt) } else { Ok(()) }
    }

    #[inline]
    pub fn decide(&mut self, level: u32, low: Edge, high: Edge) -> Applied {
        if low == high {
            return Ok(low);
        }
        if self.store.len() >= self.room { Err(Interrupt) } else { Ok(self.store.decide(level, low, high)) }
    }

    pub fn and(&mut self, f: Edge, g: Edge) -> Applied {
        if f == NO || g == NO || f == not(g) {
            return Ok(NO);
        } else if f == YES || f == g {
            return Ok(g);
        } else if g == YES {
            return Ok(f);
        }
        let key = Key::ite(f.min(g), f.max(g), NO);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let (f_open, g_open) = (self.store.open(f), self.store.open(g));
        let level = f_open.0.min(g_open.0);
        let (f_sides, g_sides) = (sides(f, f_open, level), sides(g, g_open, level));
        let both = [self.and(f_sides[0], g_sides[0])?, self.and(f_sides[1], g_sides[1])?];
        let result = match both {
            _ if both == f_sides => f,
            _ if both == g_sides => g,
            [low, high] => self.decide(level, low, high)?,
        };
        self.remember(key, result)
    }

    fn or(&mut self, f: Edge, g: Edge) -> Applied {
        self.and(not(f), not(g)).map(not)
    }

    pub fn ite(&mut self, test: Edge, then: Edge, otherwise: Edge) -> Applied {
        if test.is_complement() {
            return self.ite(not(test), otherwise, then);
        } else if test == YES || then == otherwise {
            return Ok(then);
        } else if then == YES || then == test {
            return self.or(test, otherwise);
        } else if then == NO || then == not(test) {
            return self.and(not(test), otherwise);
        } else if otherwise == NO || otherwise == test {
            return self.and(test, then);
        } else if otherwise == YES || otherwise == not(test) {
            return self.or(not(test), then);
        } else if then.is_complement() {
            return self.ite(test, not(then), not(otherwise)).map(not);
        }
        let key = Key::ite(test, then, otherwise);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let opened = [self.store.open(test), self.store.open(then), self.store.open(otherwise)];
        let level = opened[0].0.min(opened[1].0).min(opened[2].0);
        let (f, g) = (sides(test, opened[0], level), sides(then, opened[1], level));
        let h = sides(otherwise, opened[2], level);
        let (low, high) = (self.ite(f[0], g[0], h[0])?, self.ite(f[1], g[1], h[1])?);
        let result = self.decide(level, low, high)?;
        self.remember(key, result)
    }

    /// `variables` is their conjunction.
    pub fn and_exists(&mut self, f: Edge, g: Edge, mut variables: Edge) -> Applied {
        if f == NO || g == NO || f == not(g) {
            return Ok(NO);
        }
        let g = if f == g { YES } else { g };
        let (f_open, g_open) = (self.store.open(f), self.store.open(g));
        let level = f_open.0.min(g_open.0);
        if level == BOTTOM {
            return Ok(YES);
        }
        let mut first = self.store.open(variables);
        while first.0 < level {
            variables = first.1[1];
            first = self.store.open(variables);
        }
        if first.0 == BOTTOM {
            return self.and(f, g);
        }
        let key = Key::and_exists(f.min(g), f.max(g), variables);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let (f, g) = (sides(f, f_open, level), sides(g, g_open, level));
        let result = if first.0 == level {
            let low = self.and_exists(f[0], g[0], first.1[1])?;
            let high = if low == YES { YES } else { self.and_exists(f[1], g[1], first.1[1])? };
            self.or(low, high)?
        } else {
            let (low, high) = (self.and_exists(f[0], g[0], variables)?, self.and_exists(f[1], g[1], variables)?);
            self.decide(level, low, high)?
        };
        self.remember(key, result)
    }

    /// Coudert and Madre's `restrict`.
    pub fn simplify(&mut self, f: Edge, care: Edge) -> Applied {
        let ((level, f_sides), care_open) = (self.store.open(f), self.store.open(care));
        if level == BOTTOM || care_open.0 == BOTTOM {
            return Ok(f);
        } else if f == care {
            return Ok(YES);
        } else if f == not(care) {
            return Ok(NO);
        }
        let key = Key::simplify(f, care);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let result = if care_open.0 < level {
            let wider = self.or(care_open.1[0], care_open.1[1])?;
            self.simplify(f, wider)?
        } else {
            match sides(care, care_open, level) {
                [low, high] if low == NO => self.simplify(f_sides[1], high)?,
                [low, high] if high == NO => self.simplify(f_sides[0], low)?,
                [low, high] => {
                    let (low, high) = (self.simplify(f_sides[0], low)?, self.simplify(f_sides[1], high)?);
                    self.decide(level, low, high)?
                }
            }
        };
        self.remember(key, result)
    }

    /// Replaces each variable by the function that `image` gives for it, if any. Each `image` has its `number`.
    pub fn substitute(&mut self, f: Edge, number: u32, image: &impl Fn(u32) -> Option<Edge>) -> Applied {
        if f.is_complement() {
            return self.substitute(not(f), number, image).map(not);
        } else if f == YES {
            return Ok(YES);
        }
        let key = Key::substitute(f, number);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let (level, [low, high]) = self.store.open(f);
        let test = match image(self.store.variable_at(level)) {
            Some(test) => test,
            None => self.decide(level, NO, YES)?,
        };
        let result = if test == YES || test == NO {
            self.substitute(if test == YES { high } else { low }, number, image)?
        } else {
            let (low, high) = (self.substitute(low, number, image)?, self.substitute(high, number, image)?);
            match self.store.open(test) {
                (level, sides) if sides == [NO, YES] && level < self.store.open(low).0.min(self.store.open(high).0) => {
                    self.decide(level, low, high)?
                }
                _ => self.ite(test, high, low)?,
            }
        };
        self.remember(key, result)
    }
}
