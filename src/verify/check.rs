//! One engine's work on one property or assertion, from turn to turn.

use super::case::Case;
use super::finding::Finding;
use super::observer::Observer;
use super::property::{Plan, Reduction};
use super::tally::Tally;
use crate::budget::{Attempt, Budget};
use crate::diagnostic::Diagnostic;
use crate::gates::{Bad, Circuit};
use crate::ir::Machine;
use crate::limits::{Limit, Limits, Stop};
use crate::listing::Listing;
use crate::marked::{Engine, System};
use crate::model::{Model, Property};
use crate::quotient::{Representative, show_binding};

/// What it takes to compile a case.
const CASE_WORK: u64 = 1 << 12;

#[derive(Clone, Copy)]
pub enum Claimed<'s> {
    Property(System<'s>, &'s Property, Reduction),
    Assertion(&'s Circuit, &'s Bad),
}

pub struct Check<'s> {
    claimed: Claimed<'s>,
    plan: Option<Plan<'s>>,
    case: Option<Case<'s>>,
    tally: Tally,
}

impl<'s> Check<'s> {
    pub fn new(claimed: Claimed<'s>) -> Check<'s> {
        Check { claimed, plan: None, case: None, tally: Tally::default() }
    }

    /// The next case that has to be examined.
    fn next_case(&mut self, engine: &dyn Engine, limits: &Limits) -> Result<Option<Observer<'s>>, Stop> {
        match (self.claimed, &mut self.plan) {
            (Claimed::Assertion(circuit, assertion), _) => {
                self.tally.finding.cases = 1;
                Ok((self.tally.finding.cases_checked == 0).then(|| Observer::of_assertion(circuit, assertion)))
            }
            (_, Some(plan)) => plan.next_case(&self.tally, limits),
            (Claimed::Property(system, property, reduction), None) => {
                let plan = Plan::new(system, property, reduction, engine.lists_inputs(), &mut self.tally, limits)?;
                self.plan.insert(plan).next_case(&self.tally, limits)
            }
        }
    }

    /// Gives the reason if the engine cannot take a case.
    fn examine_cases(&mut self, engine: &dyn Engine, budget: &mut Budget) -> Result<Option<&'static str>, Stop> {
        loop {
            let case = match &mut self.case {
                Some(case) => case,
                None => {
                    let Some(observer) = self.next_case(engine, &budget.limits)? else { return Ok(None) };
                    budget.charge(CASE_WORK);
                    match Case::open(observer, engine) {
                        Ok(case) => self.case.insert(case),
                        Err(reason) => return Ok(Some(reason)),
                    }
                }
            };
            let examined = case.examine(self.tally.shortest(), budget)?;
            let only = Representative { binding: Vec::new(), cases: 1 };
            match &mut self.plan {
                Some(plan) => plan.record(case, examined, &mut self.tally, &budget.limits)?,
                None => self.tally.add(&only, examined, &case.observer, &budget.limits)?,
            }
            self.case = None;
            budget.limits.note_freed_memory();
        }
    }

    /// Fails with the limit that has left it undecided. [`Check::finding`] then says how far it got.
    pub fn advance(&mut self, engine: &dyn Engine, budget: &mut Budget) -> Result<Attempt<Finding>, Stop> {
        match self.examine_cases(engine, budget) {
            Ok(None) => {}
            Ok(Some(reason)) => return Ok(Attempt::NotApplicable(reason)),
            Err(Stop::Limit(limit)) if !budget.only_pauses(&limit) => self.tally.give_up(limit),
            Err(stop) => return budget.turn(|_| Err(stop)),
        }
        self.case = None;
        match self.tally.open_limit() {
            Some(limit) => Err(limit.clone().into()),
            None => Ok(Attempt::Done(self.finding(None))),
        }
    }

    /// What it comes to, if it has to end at this limit.
    pub fn finding(&mut self, limit: Option<Limit>) -> Finding {
        let mut tally = std::mem::take(&mut self.tally);
        if let Some(limit) = limit.filter(|_| tally.open_limit().is_none()) {
            tally.give_up(limit);
        }
        match self.claimed {
            Claimed::Property(System { model, .. }, property, _) => {
                tally.remark_on_property(model, property);
                tally.conclude(model.process_count, |binding| show_binding(model, &property.binders, binding))
            }
            Claimed::Assertion(circuit, assertion) => {
                tally.remark_on_assertion(assertion);
                tally.conclude(circuit.alphabet().processes, |_| Vec::new())
            }
        }
    }

    /// The case in hand will begin again.
    pub fn forget(&mut self) {
        self.case = None;
    }

    pub fn cases_done(&self) -> usize {
        self.tally.finding.cases_checked as usize
    }

    pub fn bytes(&self) -> usize {
        self.case.as_ref().map_or(0, |case| case.searcher.bytes())
    }

    /// With one engine, in one turn. A limit gives an undecided finding.
    pub fn finish(mut self, engine: &dyn Engine, limits: &Limits) -> Result<Finding, Diagnostic> {
        match self.advance(engine, &mut Budget::unbounded(limits)) {
            Ok(Attempt::Done(finding)) => Ok(finding),
            Ok(Attempt::OutOfWork) => unreachable!("the turn has no bound"),
            Ok(Attempt::NotApplicable(reason)) => Ok(self.finding(Some(Limit::Other(reason.to_owned())))),
            Err(Stop::Limit(limit)) => Ok(self.finding(Some(limit))),
            Err(Stop::Error(error)) => Err(error),
        }
    }
}

/// By listing states. A limit gives an undecided finding.
pub fn check_property(
    model: &Model,
    property: &Property,
    reduction: Reduction,
    limits: &Limits,
) -> Result<Finding, Diagnostic> {
    Check::new(Claimed::Property(model.into(), property, reduction)).finish(&Listing, limits)
}
