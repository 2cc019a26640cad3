//! Binders over a population, and the aggregates and draws built on them.

use super::evaluate::{Evaluator, question};
use super::numbers::require;
use super::shape::address;
use super::value::{GroupId, Member, Number, Truth, Value, Who, both, not};
use super::world::{Alarm, Eval, Interrupt, Topic};
use crate::base::Linear;
use crate::diagnostic::Span;
use crate::model::{Aggregate, Binder, Binders, Compare, Domain, Expr, LocalId, Over, Schedule};

/// A longer range is not gone through value by value.
const MAX_LISTED: i64 = 4096;

/// A value of a binder, and how many values it stands for. That may be none.
#[derive(Clone)]
pub struct Candidate {
    pub value: Value,
    pub weight: Linear,
}

/// A candidate that the `where` may let through, and the body's value for it.
struct Entry {
    candidate: Candidate,
    is_sure: bool,
    key: Number,
}

fn one(value: Value) -> Candidate {
    Candidate { value, weight: 1.into() }
}

fn group_of(value: &Value) -> Option<GroupId> {
    if let Value::Process(who) = value { who.group() } else { None }
}

impl Evaluator<'_> {
    /// Every process: the single ones, the members in scope, and a new member for the rest of each group.
    pub fn population(&mut self) -> Vec<Candidate> {
        let mut all = Vec::new();
        for group in 0..self.world.groups.len() {
            if self.world.groups[group].single {
                all.push(one(Value::Process(Who::Single(group))));
                continue;
            }
            let in_scope = self.members.iter().filter(|member| member.group == group).count();
            let member = |rank| Value::Process(Who::Member(Member { group, rank }));
            all.extend((0..in_scope).map(|rank| one(member(rank))));
            let weight = self.world.groups[group].size.plus(-(in_scope as i64));
            if self.world.may_be_inhabited(&weight) {
                all.push(Candidate { value: member(in_scope), weight });
            }
        }
        all
    }

    pub fn listed(&mut self, domain: Domain) -> Vec<Candidate> {
        let (low, high) = self.model.bounds(domain);
        match domain {
            _ if self.shape.problem.is_process(domain.ty()) => self.population(),
            Domain::Range(..) => (low..=high).map(|value| one(Value::Number(value.into()))).collect(),
            Domain::Bool | Domain::Enum(_) | Domain::Proc(_) | Domain::MaybeProc(_) => {
                (low..=high).map(|value| one(Value::Finite(Some(value)))).collect()
            }
        }
    }

    fn witnesses(&self, local: LocalId) -> Option<Vec<Candidate>> {
        let position = self.focus.witnesses.iter().position(|witness| self.in_claim && witness.0 == local)?;
        let first = self.focus.anchors() + self.focus.witnesses[..position].iter().map(|it| it.1).sum::<usize>();
        let mut groups = self.world.pins[first..][..self.focus.witnesses[position].1].to_vec();
        groups.sort_unstable();
        groups.dedup();
        Some(groups.into_iter().map(|group| one(Value::Process(Who::Single(group)))).collect())
    }

    pub fn candidates(&mut self, binder: &Binder) -> Eval<Vec<Candidate>> {
        let (from, to) = match &binder.over {
            Over::Domain(domain) => return Ok(self.witnesses(binder.local).unwrap_or_else(|| self.listed(*domain))),
            Over::Between(from, to) => (from, to),
        };
        let (low, high, span) = (self.number(from)?, self.number(to)?, from.span.to(to.span));
        require(Some(low.whole && high.whole), span, "a fraction where an integer is needed")?;
        if let (Some(low), Some(high)) = (low.as_i64(), high.as_i64())
            && high.saturating_sub(low) < MAX_LISTED
        {
            return Ok(self.listed(Domain::Range(low, high)));
        }
        let (Some(low), Some(high)) = (low.exact(), high.exact()) else {
            return Err(Alarm::Unsupported(span, "a range that differs between processes").into());
        };
        let all = Candidate {
            value: Value::Number(Number::between(low.clone(), high.clone())),
            weight: (high - low).plus(1),
        };
        Ok(if self.world.is_inhabited(&all.weight)? { vec![all] } else { Vec::new() })
    }

    /// Runs `body` with a candidate in scope. An alarm counts only if the candidate exists; else this gives `None`.
    pub fn with<T>(
        &mut self,
        local: Option<LocalId>,
        candidate: &Candidate,
        body: impl FnOnce(&mut Self) -> Eval<T>,
    ) -> Eval<Option<T>> {
        let depth = self.members.len();
        self.members.extend(candidate.value.member().filter(|member| !self.members.contains(member)));
        if let Some(local) = local {
            self.locals[local] = candidate.value.clone();
        }
        let result = body(self);
        self.members.truncate(depth);
        match result {
            Err(Interrupt::Alarm(_)) if !self.world.is_inhabited(&candidate.weight)? => Ok(None),
            result => result.map(Some),
        }
    }

    fn filter(&mut self, binders: &Binders) -> Eval<Truth> {
        binders.filter.as_ref().map_or(Ok(Some(true)), |filter| self.truth(filter))
    }

    /// Whether some binding from `level` on gives the body the value `wanted`.
    fn any(&mut self, binders: &Binders, level: usize, body: &Expr, wanted: bool) -> Eval<Truth> {
        let Some(binder) = binders.binders.get(level) else {
            let passes = self.filter(binders)?;
            return Ok(match passes {
                Some(false) => passes,
                _ if wanted => both(passes, self.truth(body)?),
                _ => both(passes, not(self.truth(body)?)),
            });
        };
        let (mut sure, mut possible) = (Linear::default(), Linear::default());
        for candidate in self.candidates(binder)? {
            match self.with(Some(binder.local), &candidate, |this| this.any(binders, level + 1, body, wanted))? {
                Some(Some(true)) if candidate.weight.as_constant().is_some_and(|it| it.is_one()) => {
                    return Ok(Some(true));
                }
                Some(Some(true)) => sure = &sure + &candidate.weight,
                Some(None) => possible = &possible + &candidate.weight,
                _ => {}
            }
        }
        if self.world.is_inhabited(&sure)? {
            return Ok(Some(true));
        }
        Ok(if self.world.may_be_inhabited(&possible) && self.world.is_inhabited(&possible)? {
            None
        } else {
            Some(false)
        })
    }

    fn total(&mut self, binders: &Binders, level: usize, body: &Expr) -> Eval<Number> {
        let Some(binder) = binders.binders.get(level) else {
            let passes = self.filter(binders)?;
            if passes == Some(false) {
                return Ok(0.into());
            }
            let term = match self.value(body)? {
                Value::Number(number) => number,
                truth => truth.as_i64().map_or(Number::between(0.into(), 1.into()), Number::from),
            };
            return if passes.is_some() { Ok(term) } else { self.world.either(&term, &0.into()) };
        };
        let mut total = Number::from(0);
        for candidate in self.candidates(binder)? {
            if let Some(term) =
                self.with(Some(binder.local), &candidate, |this| this.total(binders, level + 1, body))?
            {
                total = total.plus(&self.world.repeated(&term, &candidate.weight)?);
            }
        }
        Ok(total)
    }

    pub fn aggregate(&mut self, expr: &Expr, aggregate: Aggregate, binders: &Binders, body: &Expr) -> Eval<Value> {
        match aggregate {
            Aggregate::Exists => Ok(self.any(binders, 0, body, true)?.into()),
            Aggregate::Forall => Ok(not(self.any(binders, 0, body, false)?).into()),
            Aggregate::Count | Aggregate::Sum => self.total(binders, 0, body).map(Value::Number),
            Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax => {
                self.best(expr, aggregate, binders, body)
            }
        }
    }

    fn entries(&mut self, span: Span, binders: &Binders, key: Option<&Expr>) -> Eval<Vec<Entry>> {
        let [binder] = &binders.binders[..] else {
            return Err(Alarm::Unsupported(span, "a `min` or `max` with several binders").into());
        };
        let mut entries = Vec::new();
        for candidate in self.candidates(binder)? {
            let found = self.with(Some(binder.local), &candidate, |this| match this.filter(binders)? {
                Some(false) => Ok(None),
                passes => Ok(Some((passes.is_some(), key.map_or(Ok(1.into()), |key| this.number(key))?))),
            })?;
            entries.extend(found.flatten().map(|(is_sure, key)| Entry { candidate, is_sure, key }));
        }
        Ok(entries)
    }

    fn require_candidate(&mut self, span: Span, entries: &[Entry]) -> Eval<()> {
        let sure = entries.iter().filter(|entry| entry.is_sure);
        let count = sure.fold(Linear::default(), |count, entry| &count + &entry.candidate.weight);
        require(Some(self.world.is_inhabited(&count)?), span, "a choice with no candidate")
    }

    /// `min`, `max`, `argmin` and `argmax`.
    fn best(&mut self, expr: &Expr, aggregate: Aggregate, binders: &Binders, key: &Expr) -> Eval<Value> {
        let outer = self.shape.outer_locals.get(&address(expr));
        let outer = outer.ok_or(Alarm::Unsupported(expr.span, "this aggregate in a type or a constant"))?;
        // An array is filled once in each scope.
        let context = |&local: &LocalId| match self.model.locals[local].axes.is_empty() {
            true => vec![self.locals[local].clone()],
            false => self.scope.clone(),
        };
        let context: Vec<Value> = outer.iter().flat_map(context).collect();
        let is_common = matches!(question(Topic::Rule, &context), Some((_, None)));
        // What is the same for all members is worked out without them, since they may not exist.
        let members = if is_common { std::mem::take(&mut self.members) } else { self.members.clone() };
        let result = self.best_of(expr, aggregate, binders, key, is_common.then_some(&context));
        self.members = members;
        result
    }

    fn best_of(
        &mut self,
        expr: &Expr,
        aggregate: Aggregate,
        binders: &Binders,
        key: &Expr,
        context: Option<&[Value]>,
    ) -> Eval<Value> {
        let greatest = matches!(aggregate, Aggregate::Max | Aggregate::Argmax);
        let wants_key = matches!(aggregate, Aggregate::Min | Aggregate::Max);
        let entries = self.entries(expr.span, binders, Some(key))?;
        self.require_candidate(expr.span, &entries)?;
        let may_tie = !wants_key && !self.shape.is_injective(key, binders.binders[0].local);
        let is_plain = entries.iter().all(|entry| entry.is_sure && entry.key.exact().is_some());
        let context = context.filter(|_| entries.iter().all(|entry| entry.candidate.value.is_known()));
        let Some(context) = context.filter(|_| !(wants_key && is_plain)) else {
            return match wants_key {
                true => self.best_key(entries, greatest).map(Value::Number),
                false if may_tie => Err(Alarm::Error(expr.span, "a tie").into()),
                false if self.shape.problem.is_process(expr.ty) => Ok(Value::Process(Who::Anyone { or_nobody: false })),
                false => Ok(Value::Finite(None)),
            };
        };
        let value = self.select(expr, context, &entries, false)?;
        let winner = entries.iter().find(|entry| entry.candidate.value == value).ok_or(Interrupt::Impossible)?;
        let rivals = || entries.iter().filter(|entry| entry.candidate.value != value);
        let better = if greatest { Compare::Greater } else { Compare::Less };
        for rival in rivals().filter(|rival| rival.is_sure) {
            if self.compare_numbers(better, &rival.key, &winner.key)? == Some(true)
                && self.world.is_inhabited(&rival.candidate.weight)?
            {
                return Err(Interrupt::Impossible);
            }
        }
        for rival in rivals().filter(|_| may_tie) {
            let ties = self.compare_numbers(Compare::Equal, &rival.key, &winner.key)? != Some(false);
            require(Some(!(ties && self.world.is_inhabited(&rival.candidate.weight)?)), expr.span, "a tie")?;
        }
        Ok(if wants_key { Value::Number(winner.key.clone()) } else { value })
    }

    /// Some sure entry exists.
    fn best_key(&mut self, mut entries: Vec<Entry>, greatest: bool) -> Eval<Number> {
        // With the best first, it does not matter whether the others exist.
        entries.sort_by_key(|entry| (!entry.is_sure, entry.key.as_i64().map(|key| if greatest { !key } else { key })));
        let mut best: Option<Number> = None;
        for Entry { candidate, is_sure, key } in entries {
            let mut after = best.as_ref().map_or(Ok(key.clone()), |best| self.world.extreme(best, &key, greatest))?;
            if let Some(best) = best.as_ref().filter(|_| !is_sure) {
                after = self.world.either(best, &after)?;
            }
            after.id_of = None;
            if best.as_ref() != Some(&after) && self.world.is_inhabited(&candidate.weight)? {
                best = Some(after);
            }
        }
        Ok(best.unwrap_or(0.into()))
    }

    /// One of the entries, whose values are known, for a context without members.
    fn select(&mut self, expr: &Expr, context: &[Value], entries: &[Entry], chance: bool) -> Eval<Value> {
        let values = || entries.iter().map(|entry| &entry.candidate.value);
        let asked =
            question(Topic::Chosen(address(expr)), context).filter(|_| values().all(|it| group_of(it).is_some()));
        if let Some((question, _)) = asked {
            return Ok(Value::Process(Who::Single(self.world.pick(
                question,
                values().filter_map(group_of).collect(),
                chance,
            )?)));
        }
        self.select_finite(expr, context, entries, chance)
    }

    fn select_finite(&mut self, expr: &Expr, context: &[Value], entries: &[Entry], chance: bool) -> Eval<Value> {
        let values = || entries.iter().map(|entry| &entry.candidate.value);
        let codes: Option<Vec<i64>> = values().map(Value::as_i64).collect();
        let code =
            codes.map_or(Ok(None), |codes| self.decide(Topic::Outcome(address(expr)), context, codes, chance))?;
        match code {
            // The result is a candidate, which for `min` and `max` has another type than the expression.
            Some(code) if matches!(entries[0].candidate.value, Value::Number(_)) => Ok(Value::Number(code.into())),
            Some(code) => Ok(Value::Finite(Some(code))),
            None => {
                values().skip(1).try_fold(entries[0].candidate.value.clone(), |all, it| self.either(all, it.clone()))
            }
        }
    }

    /// Whether a draw here is marked as one. In a loop it is not, and so is left to the inputs.
    fn is_by_chance(&self) -> bool {
        self.marks_chance && self.scope.len() == self.acting_depth
    }

    /// Whether a probability is positive.
    pub fn is_likely(&mut self, probability: &Number, span: Span) -> Eval<Truth> {
        require(self.world.at_least(probability, &0.into())?, span, "a negative probability")?;
        self.world.compare(Compare::Greater, probability, &0.into())
    }

    /// One of the outcomes, each given with whether its probability is positive.
    pub fn outcome(&mut self, site: usize, outcomes: &[Truth]) -> Eval<Option<i64>> {
        let options = (0..).zip(outcomes).filter(|outcome| *outcome.1 != Some(false)).map(|outcome| outcome.0);
        let chance = self.is_by_chance() && outcomes.iter().all(Option::is_some);
        self.decide(Topic::Toss(site), &self.scope.clone(), options.collect(), chance)
    }

    pub fn flip(&mut self, probability: &Expr) -> Eval<Value> {
        let heads = self.number(probability)?;
        let tails = Number::from(1).minus(&heads);
        let outcomes = [self.is_likely(&tails, probability.span)?, self.is_likely(&heads, probability.span)?];
        self.outcome(address(probability), &outcomes).map(Value::Finite)
    }

    pub fn draw(&mut self, expr: &Expr, binders: &Binders, weight: Option<&Expr>) -> Eval<Value> {
        // The members of a group choose processes by another question, which they do not keep when singled out.
        let is_process = self.shape.problem.is_process(expr.ty);
        let is_alone = self.model.schedule != Schedule::Synchronous || self.scope.is_empty();
        let (mut entries, mut chance) = (Vec::new(), self.is_by_chance() && (is_alone || !is_process));
        for entry in self.entries(expr.span, binders, weight)? {
            let likely = self.with(None, &entry.candidate, |this| this.is_likely(&entry.key, expr.span))?;
            let Some(likely) = likely.filter(|&likely| likely != Some(false)) else { continue };
            if !chance || self.world.is_inhabited(&entry.candidate.weight)? {
                entries.push(Entry { is_sure: entry.is_sure && likely.is_some(), ..entry });
            }
        }
        self.require_candidate(expr.span, &entries)?;
        chance &= entries.iter().all(|entry| entry.is_sure);
        let scope = self.scope.clone();
        if !is_process {
            return self.select_finite(expr, &scope, &entries, chance);
        }
        let someone = Who::Anyone { or_nobody: false };
        let holder = match question(Topic::Rule, &scope) {
            Some((_, None)) => return self.select(expr, &scope, &entries, chance),
            Some((_, Some(member))) => Who::Member(member),
            None => return Ok(Value::Process(someone)),
        };
        let mut codes: Vec<i64> =
            entries.iter().flat_map(|it| self.pointer_codes(holder, it.candidate.value.who())).collect();
        codes.sort_unstable();
        codes.dedup();
        let code = self.decide(Topic::Outcome(address(expr)), &scope, codes, false)?;
        Ok(Value::Process(code.map_or(someone, |code| self.pointee(holder, code))))
    }
}
