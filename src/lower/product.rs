//! The paths of a step as the product of its instances' outcomes, so that no instance runs again for another's draw.

use std::ops::Range;

use super::cache::{Cache, Found, Lookup};
use super::frame::{Eval, Frame};
use super::outcomes::Outcomes;
use super::program::Program;
use crate::number::Rational;

/// With wider rows, combining them costs more than running the rules.
const MAX_ROW_WORDS: usize = 24;
/// Paths are handed over in batches. The last factors are multiplied out until they have about this many.
const BATCH: usize = 64;

/// An instance with several outcomes.
struct Factor {
    outcomes: Range<usize>,
    chosen: usize,
}

impl Factor {
    /// Chooses the next outcome. After the last it returns to the first, and is false.
    fn advance(&mut self) -> bool {
        self.chosen += 1;
        let has_more = self.chosen < self.outcomes.end;
        if !has_more {
            self.chosen = self.outcomes.start;
        }
        has_more
    }
}

/// What is left to enumerate.
enum Remaining {
    Nothing,
    /// When one instance moves: these outcomes of the cache, or of those that were listed.
    Cached(Range<usize>),
    Listed(Range<usize>),
    /// The combinations from the chosen one on. The prefixes are right up to this factor.
    Combinations {
        changed: usize,
    },
}

pub struct Product {
    pub cache: Cache,
    /// The outcomes of the factors.
    listed: Outcomes,
    /// The last one is taken whole in each batch.
    factors: Vec<Factor>,
    /// First what the other instances do, then that with the chosen outcome of each further factor, then the batch.
    combined: Outcomes,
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
            combined: Outcomes::new(program),
            remaining: Remaining::Nothing,
            are_distinct: false,
        })
    }

    /// Prepares the paths for the frame's mover and inputs. It is false if the instances must run together after all:
    /// one has too many paths, or two assignments conflict, which only that can explain.
    #[inline(always)]
    pub fn begin(&mut self, program: &Program, frame: &mut Frame, state: &[u64]) -> Eval<bool> {
        let moving = program.moving(frame.mover);
        if moving.len() != 1 {
            return self.list_factors(program, frame, state, moving);
        }
        (self.remaining, self.are_distinct) = match self.cache.find(program, frame, state, moving.start)? {
            Lookup::Found(found) => (Remaining::Cached(found.outcomes), found.are_distinct),
            Lookup::TooManyPaths => return Ok(false),
            Lookup::Skipped => {
                frame.spend(1)?;
                self.listed.truncate(0);
                let Some(found) = self.list(program, frame, state, moving.start)? else { return Ok(false) };
                (Remaining::Listed(found.outcomes), found.are_distinct)
            }
        };
        Ok(true)
    }

    /// Runs an instance, and adds its outcomes to those listed. `None` if it has too many paths.
    #[inline(never)]
    fn list(&mut self, program: &Program, frame: &mut Frame, state: &[u64], instance: usize) -> Eval<Option<Found>> {
        let listed = self.listed.list(program, frame, state, instance)?;
        Ok(listed.map(|outcomes| Found { are_distinct: self.listed.are_distinct(outcomes.clone()), outcomes }))
    }

    #[inline(never)]
    fn list_factors(
        &mut self,
        program: &Program,
        frame: &mut Frame,
        state: &[u64],
        moving: Range<usize>,
    ) -> Eval<bool> {
        (self.remaining, self.are_distinct) = (Remaining::Nothing, true);
        self.listed.truncate(0);
        self.factors.clear();
        self.possible.fill(0);
        self.combined.truncate(0);
        self.combined.rows.resize(self.combined.width, 0);
        self.combined.masses.push(Rational::ONE);
        frame.spend(moving.len() as u64)?;
        for instance in moving {
            let first = self.listed.len();
            let (Found { outcomes, are_distinct }, table) = match self.cache.find(program, frame, state, instance)? {
                Lookup::Found(found) => (found, &self.cache.outcomes),
                Lookup::TooManyPaths => return Ok(false),
                Lookup::Skipped => {
                    let Some(found) = self.list(program, frame, state, instance)? else { return Ok(false) };
                    (found, &self.listed)
                }
            };
            self.are_distinct &= are_distinct;
            if outcomes.clone().any(|outcome| table.contradict(table.row(outcome), &self.possible)) {
                return Ok(false);
            }
            outcomes.clone().for_each(|outcome| include(&mut self.possible, table.row(outcome)));
            if outcomes.len() == 1 {
                include(&mut self.combined.rows, table.row(outcomes.start));
                self.listed.truncate(first);
                continue;
            }
            if self.listed.len() == first {
                self.listed.extend_from(&self.cache.outcomes, outcomes);
            }
            self.factors.push(Factor { outcomes: first..self.listed.len(), chosen: first });
        }
        self.multiply_out_last_factors(frame)?;
        self.remaining = Remaining::Combinations { changed: 0 };
        Ok(true)
    }

    fn multiply_out_last_factors(&mut self, frame: &mut Frame) -> Eval<()> {
        while let [.., before, last] = &mut self.factors[..]
            && before.outcomes.len() * last.outcomes.len() <= BATCH
        {
            self.combined.extend_from(&self.listed, before.outcomes.clone());
            for copy in 1..=before.outcomes.len() {
                self.combined.extend_with_products(copy, &self.listed, last.outcomes.clone(), frame)?;
            }
            let first = self.listed.len();
            self.listed.extend_from(&self.combined, 1 + before.outcomes.len()..self.combined.len());
            self.combined.truncate(1);
            *before = Factor { outcomes: first..self.listed.len(), chosen: first };
            self.factors.pop();
        }
        Ok(())
    }

    /// The next paths, as outcomes of a table. The last instance's outcome changes fastest.
    #[inline(always)]
    pub fn next_batch(&mut self, frame: &mut Frame) -> Eval<Option<(&Outcomes, Range<usize>)>> {
        Ok(match std::mem::replace(&mut self.remaining, Remaining::Nothing) {
            Remaining::Nothing => None,
            Remaining::Cached(outcomes) => Some((&self.cache.outcomes, outcomes)),
            Remaining::Listed(outcomes) => Some((&self.listed, outcomes)),
            Remaining::Combinations { changed } => {
                let batch = self.combine(changed, frame)?;
                Some((&self.combined, batch))
            }
        })
    }

    #[inline(never)]
    fn combine(&mut self, changed: usize, frame: &mut Frame) -> Eval<Range<usize>> {
        let Some((last, others)) = self.factors.split_last_mut() else { return Ok(0..1) };
        self.combined.truncate(changed + 1);
        for (level, factor) in others.iter().enumerate().skip(changed) {
            self.combined.extend_with_products(level, &self.listed, factor.chosen..factor.chosen + 1, frame)?;
        }
        self.combined.extend_with_products(others.len(), &self.listed, last.outcomes.clone(), frame)?;
        if let Some(changed) = others.iter_mut().rposition(Factor::advance) {
            self.remaining = Remaining::Combinations { changed };
        }
        Ok(others.len() + 1..self.combined.len())
    }
}
