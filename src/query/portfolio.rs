//! Gives several methods, and the parts of a question, turns of growing work.
//!
//! All contestants get the same work in all, so an answer costs a small multiple of what the best one needs. Each goes
//! round its open parts, so a hard part never holds up an easy one. The contestants of a round run side by side, and
//! their answers are taken in order when it ends: the result depends on counted work alone.

use std::collections::VecDeque;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::budget::{Attempt, Budget};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};

/// The first turn at a part: some milliseconds. Each later one is half as long as all before it.
pub const FIRST_TURN: u64 = 1 << 18;
/// Work that has led to an answer is divided by this.
const FRUITFUL_DISCOUNT: u64 = 8;
/// Whoever has answered nothing, and has lost a part to another, pays so many times its price.
const FRUITLESS_SURCHARGE: u64 = 2;
/// Once all parts have had a turn, the first gets as much as this share of what the others do.
const FIRST_PART_DIVISOR: u64 = 4;
/// What a turn costs beside the work that it counts.
const TURN_WORK: u64 = 1 << 8;

/// One way to answer some parts of a question.
pub trait Contestant<Answer>: Send {
    /// Goes on with a part from where it stopped. After a limit, other than on memory, it is not asked that part again.
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Answer>, Stop>;

    /// It will not be asked this part again.
    fn close(&mut self, _part: usize) {}

    /// Parts of one kind tend to take the same work. The kinds are numbered from 0.
    fn kind(&self, _part: usize) -> usize {
        0
    }

    /// How many cases of a part it has settled, if the part has several. Each counts as an answer.
    fn cases_done(&self, _part: usize) -> usize {
        0
    }

    /// The memory that it keeps between turns.
    fn bytes(&self) -> usize;

    /// Frees that memory.
    fn forget(&mut self);

    fn terms(&self) -> Terms {
        Terms::EVEN
    }
}

/// How a contestant's work compares with that of the others.
#[derive(Clone, Copy)]
pub struct Terms {
    /// The work that they get before its first turn.
    pub handicap: u64,
    /// A unit of its work takes about as long as this many of theirs.
    pub price: u64,
    /// Most of its work comes before its first answer, so a part that it loses says nothing of the next.
    pub starts_slowly: bool,
}

impl Terms {
    pub const EVEN: Terms = Terms { handicap: 0, price: 1, starts_slowly: false };
}

/// Why a part has no answer.
#[derive(Clone)]
pub struct Unanswered {
    /// The position of the one whose reason tells most.
    pub contestant: usize,
    pub limit: Limit,
    /// False if none could take it.
    was_tried: bool,
}

impl Unanswered {
    fn telling(&self) -> impl Ord + use<> {
        (self.was_tried, self.limit.is_users(), matches!(self.limit, Limit::Explained(..)))
    }
}

#[derive(Clone, Copy)]
struct OpenPart {
    part: usize,
    /// The work of its turns so far, and what was really spent in them.
    had: u64,
    spent: u64,
}

struct Entry<'c, Answer> {
    position: usize,
    contestant: &'c mut dyn Contestant<Answer>,
    open: VecDeque<OpenPart>,
    work: u64,
    /// For each kind of part, what its costliest answer took.
    dearest: FxHashMap<usize, u64>,
    has_lost: bool,
    /// It has just answered a part like its next one.
    is_on_a_streak: bool,
    /// Of this round.
    outcomes: Vec<(usize, Result<Answer, Unanswered>)>,
    lacks_memory: bool,
}

impl<Answer> Entry<'_, Answer> {
    /// One turn at its next part. A lack of memory is final only if it `is_alone`.
    fn take_turn(&mut self, work: u64, is_alone: bool, limits: &Limits) -> Result<(), Diagnostic> {
        let Some(OpenPart { part, had, spent }) = self.open.pop_front() else { return Ok(()) };
        let terms = self.contestant.terms();
        let is_fruitless = self.has_lost && self.dearest.is_empty() && !terms.starts_slowly;
        let surcharge = if is_fruitless { FRUITLESS_SURCHARGE } else { 1 };
        let price = if work == u64::MAX { 1 } else { terms.price * surcharge };
        let mut budget = Budget::new("the search", work.div_ceil(price), limits);
        let cases_done = self.contestant.cases_done(part);
        let attempt = self.contestant.attempt(part, &mut budget);
        let used = (work.div_ceil(price) - budget.left()).saturating_add(budget.overrun()).saturating_mul(price);
        self.work = self.work.saturating_add(used).saturating_add(TURN_WORK);
        let mut spent = spent.saturating_add(used);
        if matches!(attempt, Ok(Attempt::Done(_))) || self.contestant.cases_done(part) > cases_done {
            // Whoever has answered one part is likely to answer the next, so that work counts for less.
            self.work = self.work.saturating_sub(spent - spent / FRUITFUL_DISCOUNT);
            let dearest = self.dearest.entry(self.contestant.kind(part)).or_default();
            *dearest = std::mem::take(&mut spent).max(*dearest);
        }
        let contestant = self.position;
        let unanswered = |limit, was_tried| Err(Unanswered { contestant, limit, was_tried });
        let outcome = match attempt {
            Ok(Attempt::Done(answer)) => {
                self.call_next_of_kind(self.contestant.kind(part));
                Ok(answer)
            }
            Ok(Attempt::NotApplicable(reason)) => unanswered(Limit::Other(reason.to_owned()), false),
            Ok(Attempt::OutOfWork) => {
                self.open.push_back(OpenPart { part, had: had.saturating_add(work), spent });
                return Ok(());
            }
            Err(Stop::Limit(limit)) if matches!(limit.cause(), Limit::Memory(_)) && !is_alone => {
                self.open.push_front(OpenPart { part, had, spent });
                self.lacks_memory = true;
                return Ok(());
            }
            Err(Stop::Limit(limit)) => unanswered(limit, true),
            Err(Stop::Error(error)) => return Err(error),
        };
        self.contestant.close(part);
        if outcome.as_ref().is_err_and(|it| matches!(it.limit.cause(), Limit::Memory(_))) {
            self.contestant.forget();
            limits.note_freed_memory();
        }
        self.outcomes.push((part, outcome));
        Ok(())
    }

    fn call_next_of_kind(&mut self, kind: usize) {
        let next = self.open.iter().position(|open| self.contestant.kind(open.part) == kind);
        if let Some(next) = next.and_then(|at| self.open.remove(at)) {
            self.open.push_front(next);
            self.is_on_a_streak = true;
        }
    }

    /// Parts that are alike would all end at once in equal turns, and until then nothing would show who is winning.
    fn favour_first_part(&mut self) {
        let first = self.open.iter().enumerate().filter(|(_, open)| open.spent > 0).min_by_key(|(_, open)| open.part);
        let all = self.open.iter().fold(0u64, |all, open| all.saturating_add(open.spent));
        if let Some((at, &first)) = first
            && first.had < (all - first.spent) / FIRST_PART_DIVISOR
            && self.open.iter().all(|open| open.had > 0)
        {
            self.open.remove(at);
            self.open.push_front(first);
        }
    }

    fn catch_up(&mut self, horizon: u64, limits: &Limits) -> Result<(), Diagnostic> {
        while !self.open.is_empty() && self.work < horizon && !self.lacks_memory {
            let is_on_a_streak = std::mem::take(&mut self.is_on_a_streak);
            if !is_on_a_streak {
                self.favour_first_part();
            }
            // A part may well take what another of its kind took, and is then best done in one piece.
            let OpenPart { part, had, .. } = self.open[0];
            let dearest = self.dearest.get(&self.contestant.kind(part)).filter(|_| had > 0 || is_on_a_streak);
            let dearest = dearest.copied().unwrap_or(0);
            let expected = dearest.saturating_add(dearest / 4).saturating_sub(had);
            self.take_turn(FIRST_TURN.max(had / 2).max(expected), false, limits)?;
        }
        Ok(())
    }
}

struct Portfolio<'c, Answer> {
    running: Vec<Entry<'c, Answer>>,
    /// Those that have had to give up their memory. In the end each has it alone, for one part at a time.
    set_aside: Vec<Entry<'c, Answer>>,
    outcomes: Vec<Option<Result<Answer, Unanswered>>>,
}

impl<Answer> Portfolio<'_, Answer> {
    fn collect_outcomes(&mut self) {
        let (outcomes, mut has_answers) = (&mut self.outcomes, false);
        for (part, new) in self.running.iter_mut().flat_map(|entry| entry.outcomes.drain(..)) {
            has_answers |= new.is_ok();
            match (&outcomes[part], &new) {
                (Some(Ok(_)), _) => {}
                (Some(Err(old)), Err(new)) if old.telling() >= new.telling() => {}
                _ => outcomes[part] = Some(new),
            }
        }
        for entry in self.running.iter_mut().chain(&mut self.set_aside).filter(|_| has_answers) {
            let before = entry.open.len();
            entry.open.retain(|&OpenPart { part, .. }| {
                let is_answered = matches!(outcomes[part], Some(Ok(_)));
                is_answered.then(|| entry.contestant.close(part)).is_none()
            });
            entry.has_lost |= entry.open.len() < before;
        }
        self.running.retain_mut(|entry| entry.open.is_empty().then(|| entry.contestant.forget()).is_none());
    }

    /// Those that are running have had all their work.
    fn give_up(&mut self) {
        for entry in &mut self.running {
            let out_of_work =
                Unanswered { contestant: entry.position, limit: Limit::Work("the search"), was_tried: true };
            entry.outcomes.extend(entry.open.drain(..).map(|open| (open.part, Err(out_of_work.clone()))));
        }
        self.collect_outcomes();
    }

    /// Whoever met the limit, the one that holds most gives way.
    fn reclaim_memory(&mut self, limits: &Limits) {
        if self.running.iter().any(|entry| entry.lacks_memory) {
            self.running.iter_mut().for_each(|entry| entry.lacks_memory = false);
            let largest = (0..self.running.len()).max_by_key(|&at| self.running[at].contestant.bytes());
            let entry = self.running.remove(largest.expect("one lacks memory"));
            entry.contestant.forget();
            self.set_aside.push(entry);
            limits.note_freed_memory();
        }
    }
}

/// The answer to each part. Each contestant gets about `most_work` at most.
pub fn run<Answer: Send>(
    parts: usize,
    contestants: Vec<&mut dyn Contestant<Answer>>,
    most_work: u64,
    limits: &Limits,
) -> Result<Vec<Result<Answer, Unanswered>>, Diagnostic> {
    let running = contestants.into_iter().enumerate().map(|(position, contestant)| Entry {
        position,
        open: (0..parts).map(|part| OpenPart { part, had: 0, spent: 0 }).collect(),
        work: contestant.terms().handicap,
        contestant,
        outcomes: Vec::new(),
        dearest: FxHashMap::default(),
        has_lost: false,
        is_on_a_streak: false,
        lacks_memory: false,
    });
    let outcomes = (0..parts).map(|_| None).collect();
    let mut portfolio = Portfolio { running: running.collect(), set_aside: Vec::new(), outcomes };
    let mut goes_one_by_one = false;
    loop {
        let least = portfolio.running.iter().map(|entry| entry.work).min().filter(|&least| least < most_work);
        match (&mut portfolio.running[..], least) {
            ([only], Some(work)) if goes_one_by_one || only.open.len() == 1 && portfolio.set_aside.is_empty() => {
                only.take_turn(if most_work == u64::MAX { most_work } else { most_work - work }, true, limits)?;
            }
            (entries, Some(work)) => {
                let horizon = work.saturating_add(FIRST_TURN.max(work / 4)).min(most_work);
                let turns: Vec<_> = entries.par_iter_mut().map(|entry| entry.catch_up(horizon, limits)).collect();
                turns.into_iter().collect::<Result<(), _>>()?;
            }
            (_, None) => {
                portfolio.give_up();
                let Some(entry) = portfolio.set_aside.pop() else { break };
                (portfolio.running, goes_one_by_one) = (vec![entry], true);
            }
        }
        portfolio.collect_outcomes();
        portfolio.reclaim_memory(limits);
    }
    let out_of_work = Unanswered { contestant: 0, limit: Limit::Work("the search"), was_tried: true };
    Ok(portfolio.outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|| Err(out_of_work.clone()))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Needs so much work for each part, holds a byte for each unit, and meets the limit on memory beyond `room`.
    struct Plodder {
        needs: Vec<Option<u64>>,
        done: Vec<u64>,
        total: u64,
        room: u64,
        kinds: usize,
    }

    impl Plodder {
        fn new(needs: &[Option<u64>], room: u64) -> Plodder {
            Plodder { needs: needs.to_vec(), done: vec![0; needs.len()], total: 0, room, kinds: 1 }
        }
    }

    impl Contestant<u64> for Plodder {
        fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<u64>, Stop> {
            let Some(needs) = self.needs[part] else { return Ok(Attempt::NotApplicable("it cannot")) };
            let work = budget.left().min(needs - self.done[part]).min(self.room + 1 - self.bytes() as u64);
            budget.charge(work);
            (self.done[part], self.total) = (self.done[part] + work, self.total + work);
            match self.done[part] == needs {
                _ if self.bytes() as u64 > self.room => Err(Limit::Memory(0).into()),
                true => Ok(Attempt::Done(needs)),
                false => Ok(Attempt::OutOfWork),
            }
        }

        fn close(&mut self, part: usize) {
            self.done[part] = 0;
        }

        fn kind(&self, part: usize) -> usize {
            part % self.kinds
        }

        fn bytes(&self) -> usize {
            self.done.iter().sum::<u64>() as usize
        }

        fn forget(&mut self) {
            self.done.fill(0);
        }
    }

    const ROOMY: u64 = 1 << 60;

    fn answers(plodders: &mut [Plodder], most_work: u64) -> Vec<Result<u64, Limit>> {
        let (parts, contestants) = (plodders[0].needs.len(), plodders.iter_mut().map(|it| it as _).collect());
        let outcomes = run(parts, contestants, most_work, &Limits::default()).unwrap();
        outcomes.into_iter().map(|outcome| outcome.map_err(|unanswered| unanswered.limit)).collect()
    }

    #[test]
    fn a_loser_gets_less_than_twice_the_work_of_the_winner() {
        for needs in (0..40).map(|step| (3 + step * step) * FIRST_TURN) {
            let mut plodders = [Plodder::new(&[Some(1 << 50)], ROOMY), Plodder::new(&[Some(needs)], ROOMY)];
            assert_eq!(answers(&mut plodders, u64::MAX), [Ok(needs)]);
            assert!(plodders[0].total < 2 * needs, "{needs}");
        }
    }

    #[test]
    fn whoever_keeps_answering_gets_most_of_the_work() {
        let mut plodders = [Plodder::new(&[Some(1 << 50); 200], ROOMY), Plodder::new(&[Some(FIRST_TURN); 200], ROOMY)];
        assert!(answers(&mut plodders, u64::MAX).iter().all(Result::is_ok));
        assert!(2 * plodders[0].total < plodders[1].total);
    }

    #[test]
    fn many_like_parts_show_early_who_is_winning() {
        let mut plodders = [1 << 50, 100 * FIRST_TURN].map(|needs| Plodder::new(&[Some(needs); 32], ROOMY));
        assert!(answers(&mut plodders, u64::MAX).iter().all(Result::is_ok));
        assert!(2 * plodders[0].total < plodders[1].total);
    }

    #[test]
    fn hard_parts_do_not_hold_up_an_easy_one() {
        let needs = [vec![Some(1 << 50); 50], vec![Some(FIRST_TURN), None]].concat();
        let answers = answers(&mut [Plodder::new(&needs, ROOMY)], 60 * FIRST_TURN);
        assert_eq!(
            answers[49..],
            [Err(Limit::Work("the search")), Ok(FIRST_TURN), Err(Limit::Other("it cannot".into()))]
        );
    }

    #[test]
    fn many_hard_parts_of_another_kind_do_not_hold_up_like_ones() {
        let needs: Vec<_> = (0..64).map(|part| Some(if part % 2 == 0 { 40 * FIRST_TURN } else { 1 << 50 })).collect();
        let mut plodders = [Plodder { kinds: 2, ..Plodder::new(&needs, ROOMY) }];
        assert_eq!(answers(&mut plodders, 600 * FIRST_TURN).iter().flatten().count(), 32);
    }

    #[test]
    fn parts_that_fit_only_one_at_a_time_are_all_answered() {
        let (fits, too_large) = (9 * FIRST_TURN, 11 * FIRST_TURN);
        let mut plodders = [Plodder::new(&[Some(fits), Some(too_large), Some(fits)], 10 * FIRST_TURN)];
        assert_eq!(answers(&mut plodders, u64::MAX), [Ok(fits), Err(Limit::Memory(0)), Ok(fits)]);
    }
}
