//! The recursive operations. Each step that the memo does not answer is a unit of work.

use oxidd_core::Edge as _;

use super::memo::{Key, Memo};
use super::store::{BOTTOM, Edge, Store, not};
use crate::budget::Budget;
use crate::limits::Limit;

const AND: u32 = 1;
const ITE: u32 = 2;
const AND_EXISTS: u32 = 3;
const SIMPLIFY: u32 = 4;
/// Each substitution is an operation of its own, from this one on.
pub const FIRST_SUBSTITUTION: u32 = 5;

/// Steps are paid for in batches.
const BATCH: u64 = 1 << 10;

/// Why an operation ended early.
pub enum Interrupt {
    /// It made as many nodes as it had room for.
    Crowded,
    Limit(Box<Limit>),
}

pub type Applied<'id> = Result<Edge<'id>, Interrupt>;

pub struct Apply<'a, 'id> {
    pub store: Store<'a, 'id>,
    pub memo: &'a mut Memo<Edge<'id>>,
    pub budget: &'a mut Budget,
    /// How many more nodes may be made.
    pub room: usize,
    pub steps: u64,
}

/// The sides of an opened edge at a level that is no lower than its own.
#[inline]
fn sides<'id>(edge: Edge<'id>, opened: (u32, [Edge<'id>; 2]), level: u32) -> [Edge<'id>; 2] {
    if opened.0 == level { opened.1 } else { [edge; 2] }
}

impl<'id> Apply<'_, 'id> {
    /// The steps that no batch has paid for.
    pub fn unpaid(&self) -> u64 {
        self.steps % BATCH
    }

    #[inline]
    fn remember(&mut self, key: Key<Edge<'id>>, result: Edge<'id>) -> Applied<'id> {
        self.memo.insert(key, result);
        self.steps += 1;
        if self.steps.is_multiple_of(BATCH) {
            self.budget.spend(BATCH).map_err(|limit| Interrupt::Limit(limit.into()))?;
        }
        Ok(result)
    }

    #[inline]
    pub fn decide(&mut self, level: u32, low: Edge<'id>, high: Edge<'id>) -> Applied<'id> {
        if low == high {
            return Ok(low);
        }
        if self.room == 0 {
            return Err(Interrupt::Crowded);
        }
        let (edge, made) = self.store.decide(level, low, high).ok_or(Interrupt::Crowded)?;
        self.room -= made;
        Ok(edge)
    }

    pub fn and(&mut self, f: Edge<'id>, g: Edge<'id>) -> Applied<'id> {
        let Store { yes, no, .. } = self.store;
        if f == no || g == no || f == not(g) {
            return Ok(no);
        } else if f == yes || f == g {
            return Ok(g);
        } else if g == yes {
            return Ok(f);
        }
        let key = (AND, [f.min(g), f.max(g), yes]);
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

    fn or(&mut self, f: Edge<'id>, g: Edge<'id>) -> Applied<'id> {
        self.and(not(f), not(g)).map(not)
    }

    pub fn ite(&mut self, test: Edge<'id>, then: Edge<'id>, otherwise: Edge<'id>) -> Applied<'id> {
        let Store { yes, no, .. } = self.store;
        if test.tag() {
            return self.ite(not(test), otherwise, then);
        } else if test == yes || then == otherwise {
            return Ok(then);
        } else if then == yes || then == test {
            return self.or(test, otherwise);
        } else if then == no || then == not(test) {
            return self.and(not(test), otherwise);
        } else if otherwise == no || otherwise == test {
            return self.and(test, then);
        } else if otherwise == yes || otherwise == not(test) {
            return self.or(not(test), then);
        } else if then.tag() {
            return self.ite(test, not(then), not(otherwise)).map(not);
        }
        let key = (ITE, [test, then, otherwise]);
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
    pub fn and_exists(&mut self, f: Edge<'id>, g: Edge<'id>, mut variables: Edge<'id>) -> Applied<'id> {
        let Store { yes, no, .. } = self.store;
        if f == no || g == no || f == not(g) {
            return Ok(no);
        }
        let g = if f == g { yes } else { g };
        let (f_open, g_open) = (self.store.open(f), self.store.open(g));
        let level = f_open.0.min(g_open.0);
        if level == BOTTOM {
            return Ok(yes);
        }
        let mut first = self.store.open(variables);
        while first.0 < level {
            variables = first.1[1];
            first = self.store.open(variables);
        }
        if first.0 == BOTTOM {
            return self.and(f, g);
        }
        let key = (AND_EXISTS, [f.min(g), f.max(g), variables]);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let (f, g) = (sides(f, f_open, level), sides(g, g_open, level));
        let result = if first.0 == level {
            let low = self.and_exists(f[0], g[0], first.1[1])?;
            let high = if low == yes { yes } else { self.and_exists(f[1], g[1], first.1[1])? };
            self.or(low, high)?
        } else {
            let (low, high) = (self.and_exists(f[0], g[0], variables)?, self.and_exists(f[1], g[1], variables)?);
            self.decide(level, low, high)?
        };
        self.remember(key, result)
    }

    /// Coudert and Madre's `restrict`.
    pub fn simplify(&mut self, f: Edge<'id>, care: Edge<'id>) -> Applied<'id> {
        let Store { yes, no, .. } = self.store;
        let ((level, f_sides), care_open) = (self.store.open(f), self.store.open(care));
        if level == BOTTOM || care_open.0 == BOTTOM {
            return Ok(f);
        } else if f == care {
            return Ok(yes);
        } else if f == not(care) {
            return Ok(no);
        }
        let key = (SIMPLIFY, [f, care, yes]);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let result = if care_open.0 < level {
            let wider = self.or(care_open.1[0], care_open.1[1])?;
            self.simplify(f, wider)?
        } else {
            match sides(care, care_open, level) {
                [low, high] if low == no => self.simplify(f_sides[1], high)?,
                [low, high] if high == no => self.simplify(f_sides[0], low)?,
                [low, high] => {
                    let (low, high) = (self.simplify(f_sides[0], low)?, self.simplify(f_sides[1], high)?);
                    self.decide(level, low, high)?
                }
            }
        };
        self.remember(key, result)
    }

    /// Replaces each variable by the function that `image` gives for it, if any.
    pub fn substitute(
        &mut self,
        f: Edge<'id>,
        operation: u32,
        image: &impl Fn(u32) -> Option<Edge<'id>>,
    ) -> Applied<'id> {
        let Store { yes, no, .. } = self.store;
        if f.tag() {
            return self.substitute(not(f), operation, image).map(not);
        } else if f == yes {
            return Ok(yes);
        }
        let key = (operation, [f, yes, yes]);
        if let Some(result) = self.memo.get(key) {
            return Ok(result);
        }
        let (level, [low, high]) = self.store.open(f);
        let test = match image(self.store.variable_at(level)) {
            Some(test) => test,
            None => self.decide(level, no, yes)?,
        };
        let result = if test == yes || test == no {
            self.substitute(if test == yes { high } else { low }, operation, image)?
        } else {
            let (low, high) = (self.substitute(low, operation, image)?, self.substitute(high, operation, image)?);
            match self.store.open(test) {
                (level, sides) if sides == [no, yes] && level < self.store.open(low).0.min(self.store.open(high).0) => {
                    self.decide(level, low, high)?
                }
                _ => self.ite(test, high, low)?,
            }
        };
        self.remember(key, result)
    }
}
