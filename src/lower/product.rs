//! The paths of a step as the product of its instances' outcomes, so that no instance runs again for another's draw.

use std::ops::Range;

use super::cache::{Cache, Found};
use super::frame::{Eval, Frame};
use super::outcomes::Outcomes;
use super::program::Program;
use crate::number::Rational;

/// With wider rows, combining them costs more than running the rules.
const MAX_ROW_WORDS: usize = 24;

/// An instance with several outcomes.
struct Factor {
    outcomes: Range<usize>,
    chosen: usize,
    /// The last two probabilities that were multiplied here. With fair coins they are always the same.
    operands: [Rational; 2],
}

/// What is left to enumerate.
enum Remaining {
    /// These outcomes of the cache, when one instance moves.
    Cached(Range<usize>),
    All,
    AfterChosen,
}

pub struct Product {
    cache: Cache,
    /// The outcomes of the factors.
    listed: Outcomes,
    factors: Vec<Factor>,
    /// First what the other instances do, then that with the chosen outcome of each further factor.
    prefixes: Outcomes,
    /// The bitwise or of all outcomes so far.
    possible: Vec<u64>,
    remaining: Remaining,
    /// Whether all combinations are sure to lead to different states.
    pub are_distinct: bool,
}

fn include(row: &mut [u64], other: &[u64]) {
    row.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

impl Product {
    pub fn new(program: &Program) -> Option<Product> {
        let listed = Outcomes::new(program);
        // A read order comes from the whole state, and the cache would not see that.
        let is_sound = program.read_order.is_none() && !program.epilogue_draws && Cache::suits(program);
        (is_sound && listed.width <= MAX_ROW_WORDS).then(|| Product {
            cache: Cache::new(program),
            possible: vec![0; listed.width],
            listed,
            factors: Vec::new(),
            prefixes: Outcomes::new(program),
            remaining: Remaining::Cached(0..0),
            are_distinct: false,
        })
    }

    /// Prepares the paths for the frame's mover and inputs. It is false if the instances must run together after all:
    /// one has too many paths, or two assignments conflict, which only that can explain.
    #[inline(always)]
    pub fn begin(&mut self, program: &Program, frame: &mut Frame, state: &[u64]) -> Eval<bool> {
        let moving = program.moving(frame.mover);
        if moving.len() == 1 {
            if let Some(found) = self.cache.find(program, frame, state, moving.start)? {
                (self.remaining, self.are_distinct) = (Remaining::Cached(found.outcomes), found.are_distinct);
                return Ok(true);
            }
            // An epilogue would read its inputs between the paths, so the graph would depend on what is cached.
            if program.epilogue.is_none() {
                return Ok(false);
            }
        }
        self.list_factors(program, frame, state, moving)
    }

    fn list_factors(
        &mut self,
        program: &Program,
        frame: &mut Frame,
        state: &[u64],
        moving: Range<usize>,
    ) -> Eval<bool> {
        (self.remaining, self.are_distinct) = (Remaining::All, true);
        self.listed.truncate(0);
        self.factors.clear();
        self.possible.fill(0);
        self.prefixes.truncate(0);
        self.prefixes.rows.resize(self.prefixes.width, 0);
        frame.spend(moving.len() as u64)?;
        for instance in moving {
            let first = self.listed.len();
            let (table, Found { outcomes, are_distinct }) = match self.cache.find(program, frame, state, instance)? {
                Some(found) => (&self.cache.outcomes, found),
                None => {
                    let Some(outcomes) = self.listed.list(program, frame, state, instance)? else { return Ok(false) };
                    (&self.listed, Found { are_distinct: self.listed.are_distinct(outcomes.clone()), outcomes })
                }
            };
            if outcomes.is_empty() {
                self.remaining = Remaining::Cached(outcomes);
                return Ok(true);
            }
            if outcomes.clone().any(|outcome| table.contradict(table.row(outcome), &self.possible)) {
                return Ok(false);
            }
            outcomes.clone().for_each(|outcome| include(&mut self.possible, table.row(outcome)));
            if outcomes.len() == 1 {
                include(&mut self.prefixes.rows, table.row(outcomes.start));
                self.listed.truncate(first);
                continue;
            }
            if self.listed.len() == first {
                self.listed.extend_from(&self.cache.outcomes, outcomes);
            }
            self.are_distinct &= are_distinct;
            self.factors.push(Factor {
                outcomes: first..self.listed.len(),
                chosen: first,
                operands: Default::default(),
            });
        }
        self.prefixes.rows.resize((self.factors.len() + 1) * self.prefixes.width, 0);
        self.prefixes.masses.resize(self.factors.len() + 1, Rational::ONE);
        Ok(true)
    }

    /// The next path, as an outcome of a table. The last instance's outcome changes fastest.
    #[inline(always)]
    pub fn next(&mut self, frame: &mut Frame) -> Eval<Option<(&Outcomes, usize)>> {
        let changed = match &mut self.remaining {
            Remaining::Cached(outcomes) => return Ok(outcomes.next().map(|outcome| (&self.cache.outcomes, outcome))),
            Remaining::All => 0,
            Remaining::AfterChosen => {
                let Some(changed) = self.factors.iter_mut().rposition(Factor::advance) else { return Ok(None) };
                changed
            }
        };
        self.remaining = Remaining::AfterChosen;
        let Outcomes { width, rows, masses, .. } = &mut self.prefixes;
        for (level, factor) in self.factors.iter_mut().enumerate().skip(changed) {
            let (before, after) = rows[level * *width..].split_at_mut(*width);
            for ((word, before), chosen) in after.iter_mut().zip(before).zip(self.listed.row(factor.chosen)) {
                *word = *before | chosen;
            }
            let operands = [&masses[level], &self.listed.masses[factor.chosen]];
            if factor.operands.each_ref() != operands {
                factor.operands = operands.map(Rational::clone);
                masses[level + 1] = &factor.operands[0] * &factor.operands[1];
                frame.spend_on(&masses[level + 1])?;
            }
        }
        Ok(Some((&self.prefixes, self.factors.len())))
    }
}

impl Factor {
    /// Chooses the next outcome. After the last it returns to the first, and is false.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        self.chosen += 1;
        let has_more = self.chosen < self.outcomes.end;
        if !has_more {
            self.chosen = self.outcomes.start;
        }
        has_more
    }
}
