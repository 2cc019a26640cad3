//! Compiles binders and aggregates.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Compiler;
use super::logic::flatten;
use super::places::{Expected, Storage};
use crate::diagnostic::{Diagnostic, Span};
use crate::lower::code::{Code, Int, Op, narrow};
use crate::lower::frame::{Eval, Frame};
use crate::model::fold::cannot_fail;
use crate::model::history::outer_locals;
use crate::model::{Aggregate, Arithmetic, Binder, Binders, Domain, Expr, ExprKind, Over, PROC, Type};
use crate::number::Rational;

/// The most values that one binder may range over.
pub const MAX_BINDER_VALUES: i64 = 1 << 24;

/// One binder.
pub struct Loop {
    pub slot: usize,
    low: Int,
    high: Int,
    span: Span,
}

impl Loop {
    pub fn bounds(&self) -> (i64, i64) {
        (self.low.low, self.high.high.max(self.low.low))
    }

    #[inline(always)]
    fn values(&self, frame: &mut Frame) -> Eval<std::ops::Range<i64>> {
        let values = self.low.eval(frame)?..self.high.eval(frame)? + 1;
        if values.end - values.start > MAX_BINDER_VALUES {
            return Err(frame.stop(too_many_values(self.span, values.end - values.start).into()));
        }
        frame.spend((values.end - values.start).max(0) as u64)?;
        Ok(values)
    }
}

#[cold]
fn too_many_values(span: Span, values: i64) -> Diagnostic {
    Diagnostic::error("E0415", format!("this ranges over {values} values"))
        .at(span, format!("the limit is {MAX_BINDER_VALUES}"))
}

/// Binders with their `where`.
pub struct Scan {
    loops: Vec<Loop>,
    filter: Int,
    filter_may_fail: bool,
}

impl Scan {
    pub fn first(&self) -> &Loop {
        &self.loops[0]
    }

    pub fn is_never_empty(&self) -> bool {
        matches!(self.filter.op, Op::Constant(1)) && self.loops.iter().all(|each| each.low.high <= each.high.low)
    }

    fn most_candidates(&self) -> i128 {
        let sizes = self.loops.iter().map(Loop::bounds).map(|(low, high)| i128::from(high - low + 1));
        sizes.fold(1, |most, size| (most * size).min(1 << 63))
    }

    /// Runs `body` with the binders set to each candidate.
    #[inline(always)]
    pub fn each(&self, frame: &mut Frame, mut body: impl FnMut(&mut Frame) -> Eval<()>) -> Eval<()> {
        match &self.loops[..] {
            [only] => self.innermost(only, frame, &mut body),
            loops => self.nested(loops, frame, &mut body),
        }
    }

    #[inline(always)]
    fn innermost(&self, last: &Loop, frame: &mut Frame, body: &mut impl FnMut(&mut Frame) -> Eval<()>) -> Eval<()> {
        for value in last.values(frame)? {
            frame.slots[last.slot] = value;
            if self.filter.holds(frame)? {
                body(frame)?;
            }
        }
        Ok(())
    }

    fn nested(&self, loops: &[Loop], frame: &mut Frame, body: &mut impl FnMut(&mut Frame) -> Eval<()>) -> Eval<()> {
        match loops {
            [] if self.filter.holds(frame)? => body(frame),
            [] => Ok(()),
            [last] => self.innermost(last, frame, body),
            [outer, inner @ ..] => outer.values(frame)?.try_for_each(|value| {
                frame.slots[outer.slot] = value;
                self.nested(inner, frame, body)
            }),
        }
    }
}

/// `min`, `max`, `argmin` or `argmax`.
pub struct Ranking {
    scan: Scan,
    key: Code,
    /// How a better key compares with a worse one.
    better: Ordering,
    /// Where the frame keeps the sorted elements, if trying them in that order reads fewer inputs and hides no error.
    sorted: Option<usize>,
    /// Whether the keys depend on the state alone.
    stable: bool,
}

/// The best key, the first element that has it, and a second one if there is a tie.
type Best = (Rational, i64, Option<i64>);

impl Ranking {
    /// Fills the frame's table with every element by key, best first. It is left empty if a key has no value.
    fn sort(&self, frame: &mut Frame, table: usize) -> Eval<()> {
        if self.stable && frame.rankings[table].stamp == frame.state_clock {
            return Ok(());
        }
        let mut sorted = std::mem::take(&mut frame.rankings[table].value);
        sorted.clear();
        for element in self.scan.first().values(frame)? {
            frame.slots[self.scan.first().slot] = element;
            match self.key.eval(frame) {
                Ok(key) => sorted.push((key, element)),
                Err(trap) if frame.has_reached_limit() => return Err(trap),
                Err(_) => {
                    sorted.clear();
                    break;
                }
            }
        }
        sorted.sort_by(|a, b| if self.better == Ordering::Less { a.0.cmp(&b.0) } else { b.0.cmp(&a.0) });
        (frame.rankings[table].stamp, frame.rankings[table].value) = (frame.state_clock, sorted);
        Ok(())
    }

    /// Makes quantifiers try the processes best first. Then `when exists(...)` before an `argmin` reads no input that
    /// the `argmin` does not, and a priority arbiter has K + 1 paths.
    pub fn set_read_order(&self, frame: &mut Frame) -> Eval<()> {
        let table = self.sorted.expect("a read order comes from a sorted ranking");
        self.sort(frame, table)?;
        match &frame.rankings[table].value[..] {
            [] => frame.read_order.sort_unstable(),
            sorted => frame.read_order.iter_mut().zip(sorted).for_each(|(place, entry)| *place = entry.1),
        }
        Ok(())
    }

    fn best_in_order(&self, frame: &mut Frame, table: usize, find_tie: bool) -> Eval<Option<Best>> {
        let mut best: Option<Best> = None;
        for position in 0..frame.rankings[table].value.len() {
            let (key, element) = &frame.rankings[table].value[position];
            if best.as_ref().is_some_and(|best| !find_tie || best.0 != *key) {
                break;
            }
            let element = *element;
            frame.slots[self.scan.first().slot] = element;
            if self.scan.filter.holds(frame)? {
                match best {
                    Some((key, first, _)) => return Ok(Some((key, first, Some(element)))),
                    None => best = Some((frame.rankings[table].value[position].0.clone(), element, None)),
                }
            }
        }
        Ok(best)
    }

    fn best(&self, frame: &mut Frame, find_tie: bool, span: Span) -> Eval<Best> {
        let mut best: Option<Best> = None;
        if let Some(table) = self.sorted {
            self.sort(frame, table)?;
            best = self.best_in_order(frame, table, find_tie)?;
        }
        if best.is_none() {
            self.scan.each(frame, |frame| {
                let (element, key) = (frame.slots[self.scan.first().slot], self.key.eval(frame)?);
                match &mut best {
                    Some((so_far, _, tie)) if *so_far == key => *tie = tie.or(Some(element)),
                    Some((so_far, ..)) if key.cmp(so_far) != self.better => {}
                    _ => best = Some((key, element, None)),
                }
                Ok(())
            })?;
        }
        best.ok_or_else(|| frame.fail(no_candidate(span)))
    }
}

#[cold]
pub fn no_candidate(span: Span) -> Diagnostic {
    Diagnostic::error("E0416", "there is nothing to choose from")
        .at(span, "there is no candidate")
        .help("choose only when there is a candidate: guard it with `exists(...)`")
}

#[cold]
fn tie(frame: &Frame, span: Span, ty: Type, key: &Rational, elements: [i64; 2]) -> Diagnostic {
    let [first, second] = elements.map(|element| frame.model.show(ty, element));
    Diagnostic::error("E0417", "this choice is tied")
        .at(span, format!("{first} and {second} both have the value {key}"))
        .note("breaking a tie silently would favour one process")
        .help("draw among the best with `uniform(p in proc where ...)`, or break the tie in the key, with `id(p)`")
}

/// A count as a sum over the rows that pass its first test, if that does not read the last binder. So a claim about all
/// pairs, such as mutual exclusion, costs next to nothing for a process that does not meet its premise.
fn by_rows(whole: &Expr, binders: &Binders, body: &Expr) -> Option<(Binders, Expr)> {
    let (last, outer) = binders.binders.split_last().filter(|(_, outer)| !outer.is_empty())?;
    let mut tests = Vec::new();
    flatten(body, false, &mut tests);
    let (test, rejects) = tests[0];
    let skips_no_error = matches!(last.over, Over::Domain(_)) && binders.filter.as_deref().is_none_or(cannot_fail);
    (skips_no_error && cannot_fail(test) && !outer_locals(test).contains(&last.local)).then(|| {
        let passes = if rejects { test.clone().negated() } else { test.clone() };
        let inner = Binders { binders: vec![last.clone()], filter: binders.filter.clone() };
        let row = Expr { kind: ExprKind::Aggregate(Aggregate::Count, inner, body.clone().into()), ..*whole };
        (Binders { binders: outer.to_vec(), filter: Some(passes.into()) }, row)
    })
}

/// Whether `test` gives `decisive` for some value. An error counts only if none does.
#[inline(always)]
fn any_decides(frame: &mut Frame, each: &Loop, ordered: bool, test: &Int, decisive: bool) -> Eval<bool> {
    let mut first_error = None;
    for value in each.values(frame)? {
        frame.slots[each.slot] = if ordered { frame.read_order[value as usize] } else { value };
        match test.holds(frame) {
            Ok(result) if result == decisive => return Ok(true),
            Ok(_) => {}
            Err(trap) if !frame.may_look_past_trap() => return Err(trap),
            Err(trap) => drop(first_error.get_or_insert((trap, Box::new(frame.cause.take())))),
        }
    }
    first_error.map_or(Ok(false), |(trap, cause)| {
        frame.cause = *cause;
        Err(trap)
    })
}

impl Compiler<'_> {
    fn binder(&mut self, binder: &Binder) -> Loop {
        let (low, high) = match &binder.over {
            Over::Domain(domain) => {
                (Int::constant(self.model.bounds(*domain).0), Int::constant(self.model.bounds(*domain).1))
            }
            Over::Between(low, high) => {
                (self.within(low, Domain::WIDEST, Expected::Bound), self.within(high, Domain::WIDEST, Expected::Bound))
            }
        };
        let mut each = Loop { slot: 0, low, high, span: self.model.locals[binder.local].span };
        each.slot = self.bind(binder.local, each.bounds());
        self.may_fail_unless(each.bounds().1 - each.bounds().0 < MAX_BINDER_VALUES);
        each
    }

    pub fn scan(&mut self, binders: &Binders) -> Scan {
        let loops = binders.binders.iter().map(|binder| self.binder(binder)).collect();
        let sites_before = self.failure_sites;
        let filter = binders.filter.as_ref().map_or(Int::constant(1), |filter| self.int(filter));
        Scan { loops, filter, filter_may_fail: self.failure_sites > sites_before }
    }

    pub fn aggregate(&mut self, whole: &Expr, kind: Aggregate, binders: &Binders, body: &Expr) -> Code {
        let code = match kind {
            _ if let Some(search) = self.search_of_signal(kind, binders, body, whole.span) => Code::Int(search),
            Aggregate::Forall | Aggregate::Exists => self.quantifier(whole, binders, body, kind == Aggregate::Exists),
            Aggregate::Count if let Some((outer, row)) = by_rows(whole, binders, body) => {
                self.total(&outer, &row, whole.span)
            }
            Aggregate::Count | Aggregate::Sum => self.total(binders, body, whole.span),
            Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax => {
                self.extreme(whole, kind, binders, body)
            }
        };
        self.remember_if_closed(whole, code)
    }

    fn remember_if_closed(&mut self, whole: &Expr, code: Code) -> Code {
        let reads_signals = self.facts.reads(self.model, whole).signals;
        // On one path of a model with a single instance, it is rarely asked for twice.
        let repeats = !reads_signals || self.model.processes.iter().any(|process| process.own.is_some());
        if repeats && outer_locals(whole).is_empty() { self.remember(code, Vec::new(), reads_signals) } else { code }
    }

    fn quantifier(&mut self, whole: &Expr, binders: &Binders, body: &Expr, exists: bool) -> Code {
        let reads_signals = self.facts.reads(self.model, whole).signals;
        let loops: Vec<Loop> = binders.binders.iter().map(|binder| self.binder(binder)).collect();
        let filter = binders.filter.iter().map(|filter| -> (&Expr, bool) { (filter, false) });
        let mut test = self.chain(&filter.chain([(body, !exists)]).collect::<Vec<_>>(), !exists);
        for (each, binder) in loops.into_iter().zip(&binders.binders).rev() {
            let ordered = reads_signals && matches!(binder.over, Over::Domain(Domain::Proc(PROC)));
            test = Int::boolean(move |frame| Ok(any_decides(frame, &each, ordered, &test, exists)? == exists));
        }
        Code::Int(test)
    }

    fn total(&mut self, binders: &Binders, term: &Expr, span: Span) -> Code {
        let (scan, term) = (self.scan(binders), self.code(term));
        let most = scan.most_candidates();
        match (
            term.int_bounds().and_then(|(low, high)| narrow([0, most * i128::from(low), most * i128::from(high)])),
            term,
        ) {
            (Some(bounds), Code::Int(term)) => Code::Int(Int::new(bounds, move |frame| {
                let mut total = 0;
                scan.each(frame, |frame| term.eval(frame).map(|term| total += term))?;
                Ok(total)
            })),
            (_, term) => {
                self.may_fail_unless(false);
                Code::fraction(move |frame| {
                    let mut total = Rational::ZERO;
                    scan.each(frame, |frame| {
                        let term = term.eval(frame)?;
                        total =
                            Arithmetic::Add.apply(&total, &term).map_err(|error| frame.stop(error.at(span).into()))?;
                        frame.spend_on(&total)
                    })?;
                    Ok(total)
                })
            }
        }
    }

    fn ranking(&mut self, kind: Aggregate, binders: &Binders, key: &Expr) -> Arc<Ranking> {
        let scan = self.scan(binders);
        let better =
            if matches!(kind, Aggregate::Min | Aggregate::Argmin) { Ordering::Less } else { Ordering::Greater };
        let (code, free) = (self.code(key), outer_locals(key));
        let filter_reads_signals =
            binders.filter.as_ref().is_some_and(|filter| self.facts.reads(self.model, filter).signals);
        let sortable = filter_reads_signals
            && !scan.filter_may_fail
            && matches!(binders.binders[..], [Binder { over: Over::Domain(_), .. }])
            && scan.most_candidates() <= MAX_BINDER_VALUES.into()
            && !self.facts.reads(self.model, key).signals
            && !free.iter().any(|&local| matches!(self.locals.get(&local), Some(Storage::Shuffle { .. })));
        let sorted = sortable.then_some(self.sizes.rankings);
        self.sizes.rankings += usize::from(sortable);
        let stable = free.iter().all(|&local| local == binders.binders[0].local);
        let ranking = Arc::new(Ranking { scan, key: code, better, sorted, stable });
        if sortable && stable && matches!(binders.binders[0].over, Over::Domain(Domain::Proc(PROC))) {
            self.read_order.get_or_insert_with(|| ranking.clone());
        }
        ranking
    }

    fn extreme(&mut self, whole: &Expr, kind: Aggregate, binders: &Binders, key: &Expr) -> Code {
        let (ranking, span, ty) = (self.ranking(kind, binders, key), whole.span, whole.ty);
        let wants_element = matches!(kind, Aggregate::Argmin | Aggregate::Argmax);
        self.may_fail_unless(!wants_element && ranking.scan.is_never_empty());
        match ranking.key.int_bounds() {
            _ if wants_element => Code::Int(Int::new(ranking.scan.first().bounds(), move |frame| {
                match ranking.best(frame, true, span)? {
                    (_, element, None) => Ok(element),
                    (key, first, Some(second)) => Err(frame.fail(tie(frame, span, ty, &key, [first, second]))),
                }
            })),
            Some(bounds) => Code::Int(Int::new(bounds, move |frame| {
                Ok(ranking.best(frame, false, span)?.0.to_i64().expect("the key has integer bounds"))
            })),
            None => Code::fraction(move |frame| Ok(ranking.best(frame, false, span)?.0)),
        }
    }
}
