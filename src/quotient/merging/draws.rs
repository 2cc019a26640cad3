//! Takes a row through the stages, and multiplies factors out where a stage needs that.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::One;
use rustc_hash::FxHashMap;

use super::likeness::Likeness;
use super::tidy::{Blocks, Tidier};
use super::{Merging, Plan, Turn};
use crate::ir::{Draft, Machine, Ref};
use crate::limits::{Limit, Limits};
use crate::lower::{Factor, Ran, Row, Sequence, StageRunner};
use crate::number::Rational;

/// Rows have merged enough if each stands for this many.
const OUTCOMES_A_ROW: usize = 8;
/// Tidying a row takes as long as a path does for each so many cells and points.
const ENTRIES_A_PATH: usize = 8;
const WORK_BETWEEN_CHECKS: usize = 1 << 12;

pub enum Refusal {
    /// For this turn.
    TooCostly,
    /// It cannot be merged, or it has a run-time error.
    Unfit,
    Limit(Limit),
}

impl From<Limit> for Refusal {
    fn from(limit: Limit) -> Refusal {
        Refusal::Limit(limit)
    }
}

type Open = Vec<Arc<Factor>>;

/// Rows with whole weights, since lowest terms would cost more than all the rest.
struct Frontier {
    rows: Vec<(Row, BigInt)>,
    total: BigInt,
}

impl Frontier {
    fn at(row: Row) -> Frontier {
        Frontier { rows: vec![(row, BigInt::one())], total: BigInt::one() }
    }
}

/// The probability of a partial outcome, and about how many of the listing's paths stand behind it and its like.
struct Share {
    mass: Rational,
    paths: usize,
}

fn combinations(factors: &[Arc<Factor>]) -> usize {
    factors.iter().map(|factor| factor.outcomes.len()).fold(1, usize::saturating_mul)
}

pub struct Merger<'m> {
    pub merging: &'m Merging<'m>,
    pub plan: &'m Plan,
    pub sequence: &'m Sequence,
    runner: StageRunner<'m>,
    tidier: Tidier,
    limits: Limits,
    turn: Turn,
    /// In the units of a draft. The turn may take so much, and the draft can afford so much.
    pub work: usize,
    max_work: usize,
    affordable: usize,
    results: FxHashMap<Row, Rational>,
    may_sink: bool,
}

impl<'m> Merger<'m> {
    pub fn new(merging: &'m Merging, plan: &'m Plan, sequence: &'m Sequence, turn: Turn, draft: &Draft) -> Merger<'m> {
        Merger {
            merging,
            plan,
            sequence,
            runner: StageRunner::new(&plan.stages, &draft.limits),
            tidier: Tidier::default(),
            limits: draft.limits.clone(),
            turn,
            work: 0,
            max_work: turn.work[0],
            affordable: draft.max_work.saturating_sub(draft.work),
            results: FxHashMap::default(),
            may_sink: false,
        }
    }

    pub fn expect_paths(&mut self, paths: usize) {
        self.max_work = self.max_work.max((paths / 2).min(self.turn.work[1]));
    }

    fn spend(&mut self, work: usize) -> Result<(), Refusal> {
        self.work += work;
        if self.work > self.max_work.min(self.affordable) {
            return Err(Refusal::TooCostly);
        }
        if self.work % WORK_BETWEEN_CHECKS < work {
            self.limits.check()?;
        }
        Ok(())
    }

    /// `beside` is how many rows have been found with it, for so many `outcomes`.
    pub fn tidy(&mut self, blocks: &Blocks, row: &mut Row, beside: usize, outcomes: usize) -> Result<(), Refusal> {
        if beside > (outcomes / OUTCOMES_A_ROW).clamp(self.turn.rows[0], self.turn.rows[1]) {
            return Err(Refusal::TooCostly);
        }
        if beside % WORK_BETWEEN_CHECKS == WORK_BETWEEN_CHECKS - 1 {
            self.limits.check_memory(2 * beside * (size_of_val(&row[..]) + size_of::<(Row, BigInt)>()))?;
        }
        self.tidier.tidy(&self.plan.cells, blocks, row);
        self.spend(1 + (row.len() + blocks.first.len()) / ENTRIES_A_PATH)
    }

    /// Adds the leaf for a row that has all the free inputs, which is one of about so many.
    pub fn leaf(&mut self, row: Row, open: Open, paths: usize, draft: &mut Draft) -> Result<Ref, Refusal> {
        self.may_sink = false;
        self.enter(0, row, open, &Share { mass: Rational::ONE, paths })?;
        let mut results = Vec::from_iter(std::mem::take(&mut self.results));
        if !self.may_sink {
            // In order, so that equal distributions are one leaf.
            results.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let program = self.merging.program;
            let (mut letter, mut state) = (vec![0; program.alphabet().letter_words()], vec![0; program.state_words()]);
            for (row, mass) in results {
                self.plan.stages.pack(self.sequence, &row, &mut letter, &mut state);
                draft.add_branch(&letter, &state, mass)?;
            }
        }
        Ok(draft.end_leaf())
    }

    /// Forgets what no longer matters at a stage, and writes what is certain into the row.
    fn enter(&mut self, stage: usize, mut row: Row, factors: Open, share: &Share) -> Result<(), Refusal> {
        let (stages, sequence) = (&self.plan.stages, self.sequence);
        let is_live = |cell: u32| stages.is_live(sequence, stage, cell);
        self.expect_paths(share.paths.saturating_mul(combinations(&factors)));
        row.retain(|entry| is_live(entry.0));
        let (mut open, mut written) = (Open::new(), Row::new());
        for mut factor in factors {
            if !factor.cells().all(is_live) {
                let live = |(row, mass): &(Row, Rational)| {
                    (row.iter().copied().filter(|entry| is_live(entry.0)).collect(), mass.clone())
                };
                factor = Arc::new(Factor::new(factor.outcomes.iter().map(live).collect(), factor.origin));
            }
            if let [(only, _)] = &factor.outcomes[..] {
                written.extend(only);
                continue;
            }
            // A value that is sure to be overwritten would only tell rows apart.
            for &(cell, _) in &factor.outcomes[0].0 {
                let has_cell = |row: &Row| row.binary_search_by_key(&cell, |entry| entry.0);
                if let Ok(at) = has_cell(&row)
                    && factor.outcomes.iter().all(|outcome| has_cell(&outcome.0).is_ok())
                {
                    row.remove(at);
                }
            }
            open.push(factor);
        }
        written.sort_unstable();
        written.dedup();
        let mut entered = Row::new();
        stages.apply(&row, &written, &mut entered);
        self.advance(stage, entered, open, share)
    }

    fn advance(&mut self, stage: usize, mut row: Row, open: Open, share: &Share) -> Result<(), Refusal> {
        let (stages, sequence) = (&self.plan.stages, self.sequence);
        let Some(own) = sequence.stages.get(stage) else {
            if !open.is_empty() {
                return self.draw(stage, row, open, |_| true, share);
            }
            self.tidy(&self.merging.blocks, &mut row, self.results.len(), usize::MAX)?;
            *self.results.entry(row).or_default() += &share.mass;
            return Ok(());
        };
        if open.iter().any(|factor| stages.must_draw(own, factor)) {
            return self.draw(stage, row, open, |factor| stages.must_draw(own, factor), share);
        }
        if let Some((cells, count)) = &own.shuffle {
            return self.shuffle(stage, row, open, (cells.clone(), *count), share);
        }
        let ran = self.runner.run((sequence, stage), &row, &open, self.turn.rows[1]);
        self.spend(self.runner.paths + (row.len() + open.len()) / ENTRIES_A_PATH)?;
        match ran {
            Ok(Ran::Factors(factors, may_sink)) => {
                self.may_sink |= may_sink;
                if own.begins_next {
                    stages.begin_next(&mut row);
                }
                self.enter(stage + 1, row, open.into_iter().chain(factors.into_iter().map(Arc::new)).collect(), share)
            }
            Ok(Ran::Sink) => {
                self.may_sink = true;
                Ok(())
            }
            Ok(Ran::Needs(origin)) => self.draw(stage, row, open, |factor| factor.origin == origin, share),
            Ok(Ran::Error) => Err(Refusal::Unfit),
            Err(Limit::Branches) => Err(Refusal::TooCostly),
            Err(limit) => Err(limit.into()),
        }
    }

    fn blocks(&mut self, likeness: &mut Likeness, from: usize) -> Result<Blocks, Refusal> {
        let blocks = likeness.blocks(&self.merging.blocks, from);
        self.spend(1 + likeness.work / 2)?;
        Ok(blocks)
    }

    /// Adds a row, with an outcome written over it, to those that have been merged.
    fn add(
        &mut self,
        (row, outcome): (&Row, &[(u32, i64)]),
        weight: BigInt,
        (blocks, outcomes): (&Blocks, usize),
        merged: &mut FxHashMap<Row, BigInt>,
    ) -> Result<(), Refusal> {
        let mut next = Row::with_capacity(row.len() + outcome.len());
        self.plan.stages.apply(row, outcome, &mut next);
        self.tidy(blocks, &mut next, merged.len(), outcomes)?;
        *merged.entry(next).or_default() += weight;
        Ok(())
    }

    /// Multiplies out the factors that are `needed`, and tries the stage again.
    fn draw(
        &mut self,
        stage: usize,
        row: Row,
        open: Open,
        needed: impl Fn(&Factor) -> bool,
        share: &Share,
    ) -> Result<(), Refusal> {
        let (mut drawn, open): (Open, Open) = open.into_iter().partition(|factor| needed(factor));
        // The widest go first, while the rows are few.
        drawn.sort_by_key(|factor| Reverse(factor.outcomes.len()));
        let all = drawn.iter().chain(&open).map(|factor| &**factor).collect();
        let mut likeness = Likeness::new(&self.plan.cells, self.merging.blocks.first.len(), all);
        let mut frontier = Frontier::at(row);
        for (position, factor) in drawn.iter().enumerate() {
            let (blocks, mut merged) = (self.blocks(&mut likeness, position + 1)?, FxHashMap::default());
            let masses: Vec<BigRational> = factor.outcomes.iter().map(|outcome| outcome.1.to_big()).collect();
            let total = masses.iter().fold(BigInt::one(), |total, mass| total.lcm(mass.denom()));
            let outcomes = share.paths.saturating_mul(combinations(&drawn[..=position]));
            for ((outcome, _), mass) in factor.outcomes.iter().zip(masses) {
                let weight = mass.numer() * (&total / mass.denom());
                for (row, so_far) in &frontier.rows {
                    self.add((row, outcome), so_far * &weight, (&blocks, outcomes), &mut merged)?;
                }
            }
            frontier = Frontier { rows: merged.into_iter().collect(), total: frontier.total * total };
        }
        let paths = share.paths.saturating_mul(combinations(&drawn));
        for (row, weight) in frontier.rows {
            let mass = &share.mass * &BigRational::new(weight, frontier.total.clone()).into();
            self.advance(stage, row, open.clone(), &Share { mass, paths })?;
        }
        Ok(())
    }

    /// Gives out the numbers of each line of `count` cells in turn, each to any cell that has none.
    fn shuffle(
        &mut self,
        stage: usize,
        row: Row,
        open: Open,
        (cells, count): (Range<u32>, usize),
        share: &Share,
    ) -> Result<(), Refusal> {
        let paths = (0..cells.len()).map(|given| count - given % count).fold(share.paths, usize::saturating_mul);
        self.expect_paths(paths);
        let all = open.iter().map(|factor| &**factor).collect();
        let blocks = self.blocks(&mut Likeness::new(&self.plan.cells, self.merging.blocks.first.len(), all), 0)?;
        let (mut frontier, mut outcomes) = (Frontier::at(row), 1usize);
        for number in (0..cells.len()).map(|given| given % count + 1) {
            let mut merged = FxHashMap::default();
            outcomes = outcomes.saturating_mul(count + 1 - number);
            for (row, weight) in &frontier.rows {
                let lines = cells.clone().step_by(count).map(|first| {
                    let line = first..first + count as u32;
                    Vec::from_iter(line.filter(|cell| row.binary_search_by_key(cell, |entry| entry.0).is_err()))
                });
                let free = lines.into_iter().find(|free| free.len() == count + 1 - number);
                for cell in free.expect("one line has been given just the lower numbers") {
                    self.add((row, &[(cell, number as i64)]), weight.clone(), (&blocks, outcomes), &mut merged)?;
                }
            }
            frontier = Frontier { rows: merged.into_iter().collect(), total: frontier.total * (count + 1 - number) };
        }
        for (row, weight) in frontier.rows {
            let mass = &share.mass * &BigRational::new(weight, frontier.total.clone()).into();
            self.enter(stage + 1, row, open.clone(), &Share { mass, paths })?;
        }
        Ok(())
    }
}
