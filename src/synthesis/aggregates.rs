//! Binders and aggregates as gates. A binder runs over every value that it may take.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{Builder, Made, no_gates};
use super::values::{MOST_CASES, Value};
use crate::gates::Lit;
use crate::model::{Aggregate, Arithmetic, Binder, Binders, Compare, Domain, Expr, Over};

/// A binding that may be a candidate.
pub struct Candidate {
    pub when: Lit,
    /// Of the first binder.
    pub element: Value,
    /// Of the body.
    pub value: Value,
}

/// Whether no two of these values are ever equal, as far as the numbers in their cases show.
fn are_distinct(candidates: &[Candidate]) -> bool {
    let shared =
        candidates.iter().find_map(|it| if let Value::Cases(cases) = &it.value { Some(&cases.when) } else { None });
    (0..shared.map_or(1, |when| when.len())).all(|case| {
        let mut seen = BTreeSet::new();
        candidates.iter().all(|candidate| match &candidate.value {
            Value::Known(value) => seen.insert(value),
            Value::Cases(cases) => Some(&cases.when) == shared && seen.insert(&cases.values[case]),
            Value::Bit(_) | Value::Word(_) => false,
        })
    })
}

impl<'p> Builder<'p> {
    /// Runs the body with the binder set to each value, and tells it when that is within the bounds.
    fn each_value(&mut self, binder: &Binder, body: &mut dyn FnMut(&mut Self, Lit) -> Made<()>) -> Made<()> {
        let (low, high) = match &binder.over {
            Over::Domain(domain) => (Value::of(self.model.bounds(*domain).0), Value::of(self.model.bounds(*domain).1)),
            Over::Between(low, high) => (self.value_in(low, Domain::WIDEST)?, self.value_in(high, Domain::WIDEST)?),
        };
        let ((least, _), (_, most)) = low.bounds().zip(high.bounds()).expect("they are within a domain");
        if most - least >= MOST_CASES as i64 {
            return Err(no_gates(&format!("a binder may range over more than {MOST_CASES} values")));
        }
        let is_varying = matches!(binder.over, Over::Between(..));
        for value in (least..=most).map(Value::of) {
            self.spend(2)?;
            let mut is_inside = Lit::TRUE;
            for (below, above) in [(&low, &value), (&value, &high)].into_iter().filter(|_| is_varying) {
                let holds = self.compare(Compare::AtMost, below, above)?;
                is_inside = self.and(is_inside, holds);
            }
            self.bind(binder.local, value);
            self.under(is_inside, |this| body(this, is_inside))?;
        }
        Ok(())
    }

    /// Runs the body for each binding, and tells it when that is a candidate and `outer` holds.
    pub fn each(
        &mut self,
        (binders, filter): (&[Binder], Option<&Expr>),
        outer: Lit,
        body: &mut dyn FnMut(&mut Self, Lit) -> Made<()>,
    ) -> Made<()> {
        let Some((first, rest)) = binders.split_first() else {
            let passes = filter.map_or(Ok(Lit::TRUE), |filter| self.holds(filter))?;
            let when = self.and(outer, passes);
            return self.under(passes, |this| body(this, when)).map(drop);
        };
        self.each_value(first, &mut |this, is_inside| {
            let outer = this.and(outer, is_inside);
            this.each((rest, filter), outer, body)
        })
    }

    /// With no body, each has the value 1.
    pub fn candidates(&mut self, binders: &Binders, body: Option<&Expr>) -> Made<Vec<Candidate>> {
        let mut candidates = Vec::new();
        self.each((&binders.binders, binders.filter.as_deref()), Lit::TRUE, &mut |this, when| {
            let element = binders.binders.first().map_or(Value::of(0), |first| this.locals[first.local][0].clone());
            let value = body.map_or(Ok(Value::of(1)), |body| this.value(body))?;
            candidates.push(Candidate { when, element, value });
            Ok(())
        })?;
        Ok(candidates)
    }

    /// Whether some candidate gives the body the value `wanted`. An error in another counts only if none does.
    fn finds(&mut self, binders: &[Binder], filter: Option<&Expr>, body: &Expr, wanted: bool) -> Made<Lit> {
        let Some((binder, rest)) = binders.split_first() else {
            let passes = filter.map_or(Ok(Lit::TRUE), |filter| self.holds(filter))?;
            return self.and_then(passes, body, !wanted);
        };
        let (mut found, mut first) = (Lit::FALSE, None);
        self.each_value(binder, &mut |this, is_inside| {
            if found != Lit::TRUE {
                let before = this.errors.len();
                first.get_or_insert(before);
                let (decides, has_failed) = (this.finds(rest, filter, body, wanted)?, this.has_failed_since(before));
                let decides = this.aig().all([decides, !has_failed, is_inside]);
                found = this.or(found, decides);
            }
            Ok(())
        })?;
        self.confine(first.unwrap_or(self.errors.len()), !found);
        Ok(found)
    }

    /// A count stops at `enough`.
    pub fn total(&mut self, binders: &Binders, body: &Expr, enough: Option<Value>) -> Made<Value> {
        let mut total = Value::of(0);
        for Candidate { when, value, .. } in self.candidates(binders, Some(body))? {
            let term = self.mux(when, value, Value::of(0))?;
            total = self.arithmetic(Arithmetic::Add, &total, &term)?;
            if let Some(enough) = &enough {
                total = self.arithmetic(Arithmetic::Min, &total, enough)?;
            }
        }
        Ok(total)
    }

    /// The best value, and for each candidate whether it has that.
    fn best_by_cases(&mut self, candidates: &[Candidate], is_least: bool) -> Made<(Value, Vec<Lit>)> {
        let (mut occurring, mut keys) = (BTreeMap::new(), Vec::new());
        for candidate in candidates {
            let mut cases = self.distinct_cases(&candidate.value)?;
            for (value, when) in &mut cases {
                *when = self.and(*when, candidate.when);
                self.add_case(&mut occurring, value, *when);
            }
            keys.push(cases);
        }
        let mut ranked: Vec<_> = occurring.into_iter().collect();
        if !is_least {
            ranked.reverse();
        }
        let (mut unbeaten, mut is_beaten) = (BTreeMap::new(), Lit::FALSE);
        for (value, occurs) in &mut ranked {
            unbeaten.insert(value.clone(), !is_beaten);
            (*occurs, is_beaten) = (self.and(*occurs, !is_beaten), self.or(is_beaten, *occurs));
        }
        let mut wins = Vec::new();
        for cases in keys {
            self.spend(cases.len())?;
            let ways = cases.iter().filter_map(|(value, &when)| Some(self.and(when, *unbeaten.get(value)?)));
            let ways: Vec<Lit> = ways.collect();
            wins.push(self.aig().any(ways));
        }
        Ok((Value::of_cases(ranked), wins))
    }

    /// As [`Builder::best_by_cases`], by one comparison after another.
    fn best_in_turn(&mut self, candidates: &[Candidate], is_least: bool) -> Made<(Value, Vec<Lit>)> {
        let (mut best, mut has_any) = (candidates[0].value.clone(), candidates[0].when);
        for Candidate { when, value, .. } in &candidates[1..] {
            let is_better = self.compare(if is_least { Compare::Less } else { Compare::Greater }, value, &best)?;
            let is_better = self.or(is_better, !has_any);
            let replaces = self.and(*when, is_better);
            (best, has_any) = (self.mux(replaces, value.clone(), best)?, self.or(has_any, *when));
        }
        let wins = |it: &Candidate| self.compare(Compare::Equal, &it.value, &best).map(|is| self.and(it.when, is));
        let wins = candidates.iter().map(wins).collect::<Made<_>>()?;
        Ok((best, wins))
    }

    fn extreme(&mut self, kind: Aggregate, binders: &Binders, key: &Expr) -> Made<Value> {
        let candidates = self.candidates(binders, Some(key))?;
        let has_any = self.aig().any(candidates.iter().map(|candidate| candidate.when));
        self.fail(!has_any);
        let is_least = matches!(kind, Aggregate::Min | Aggregate::Argmin);
        let (best, wins) = match candidates.iter().any(|candidate| candidate.value.is_word()) {
            true => self.best_in_turn(&candidates, is_least)?,
            false => self.best_by_cases(&candidates, is_least)?,
        };
        if matches!(kind, Aggregate::Min | Aggregate::Max) {
            return Ok(best);
        }
        if !are_distinct(&candidates) {
            let mut has_won = Lit::FALSE;
            for &wins in &wins {
                let is_tied = self.and(has_won, wins);
                self.fail(is_tied);
                has_won = self.or(has_won, wins);
            }
        }
        self.select(wins.into_iter().zip(candidates.into_iter().map(|candidate| candidate.element)).collect())
    }

    pub fn aggregate(&mut self, kind: Aggregate, binders: &Binders, body: &Expr) -> Made<Value> {
        match kind {
            Aggregate::Forall | Aggregate::Exists => {
                let wanted = kind == Aggregate::Exists;
                Ok(self.finds(&binders.binders, binders.filter.as_deref(), body, wanted)?.inverted_if(!wanted).into())
            }
            Aggregate::Count | Aggregate::Sum => self.total(binders, body, None),
            Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax => {
                self.extreme(kind, binders, body)
            }
        }
    }
}
