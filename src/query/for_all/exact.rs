//! A property for single values, each within a bound on work.

use std::ops::Range;

use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{Binders, Claim, Expr, ExprKind, Model, Property, Structure, Type};
use crate::query::subject::first_step;
use crate::quotient::Cases;
use crate::verify::every_k::{Family, Obstacle, checked_values, sampling};
use crate::verify::{self, Finding, Reduction, Verdict};

/// One state may take this share of the work that is left, and no more.
const STATES_AT_LEAST: u64 = 16;
const FOR_CONFIRMING: Effort = Effort { states: 5_000, work: 25_000_000 };

/// What a row of exact checks may take.
#[derive(Clone, Copy)]
pub struct Effort {
    /// For each value.
    pub states: usize,
    /// For all values together, in units of one variable on one path of a step.
    pub work: u64,
}

pub struct Exact<'a> {
    pub family: &'a Family,
    /// Its position in the text.
    pub property: usize,
    pub reduction: Reduction,
    pub limits: &'a Limits,
}

impl Exact<'_> {
    /// How many searches the property takes at most. One serves all cases of an invariant on states and outputs.
    fn searches(&self, model: &Model, property: &Property) -> Result<u64, Stop> {
        let claim = &property.claim;
        let group = match self.reduction {
            Reduction::None => return Ok(Cases::new(model, &property.binders, self.limits)?.count()),
            Reduction::Symmetry => Structure::with_claims(model, &verify::claim_parts(claim)).group(),
        };
        let keeps_cases_apart = |part: &ExprKind| matches!(part, ExprKind::Input(..) | ExprKind::Past(_));
        if matches!(claim, Claim::Always(_)) && !verify::mentions(model, claim, keeps_cases_apart) {
            return Ok(1);
        }
        Ok(Cases::new(model, &property.binders, self.limits)?.orbits(&group, self.limits)?.representatives.len() as u64)
    }

    fn search(&self, model: &Model, effort: &mut Effort) -> Result<Finding, Stop> {
        let too_large = Limit::Work("the exact check");
        let property = &model.properties[self.property];
        first_step::require(model, None, self.limits)?;
        let state_work = sampling::work_per_state(model, effort.work / STATES_AT_LEAST, self.limits)?;
        let state_work = state_work.ok_or(too_large.clone())?;
        let affordable = effort.work / state_work / self.searches(model, property)?.max(1);
        let limits = self.limits.clone().with_max_states(Some(effort.states.min(affordable as usize)));
        let mut finding = verify::check_property(model, property, self.reduction, &limits)?;
        // With no case at this value nothing was explored, yet `holds` also rules out run-time errors.
        if matches!(finding.verdict, Verdict::Holds) && finding.cases == 0 {
            let claim = Claim::Always(Expr::literal(Type::Bool, 1, property.span));
            let trivial = Property { binders: Binders::over([]), claim, ..property.clone() };
            finding.verdict = verify::check_property(model, &trivial, self.reduction, &limits)?.verdict;
        }
        effort.work = effort.work.saturating_sub(finding.states.saturating_mul(state_work));
        match finding.verdict {
            Verdict::Undecided(_) if finding.vacuity.is_some() => Ok(finding),
            Verdict::Undecided(Limit::States(states)) if states < self.limits.max_states => Err(too_large.into()),
            Verdict::Undecided(limit) => Err(limit.into()),
            Verdict::Holds | Verdict::Fails(_) => Ok(finding),
        }
    }

    fn at_value(&self, value: i64, stop: Stop) -> Stop {
        match stop {
            Stop::Error(error) => self.family.at_value(value, error).into(),
            Stop::Limit(Limit::Work(_)) => {
                Limit::Other(format!("{} = {value} is too large to check exactly", self.family.constant)).into()
            }
            Stop::Limit(limit) => limit.into(),
        }
    }

    /// That it holds, fails or is vacuous for this value. The work is taken from the `effort`.
    pub fn check(&self, value: i64, effort: &mut Effort) -> Result<Finding, Stop> {
        self.search(&self.family.model(value)?, effort).map_err(|stop| self.at_value(value, stop))
    }

    /// A failure for this value, if random runs meet one.
    pub fn sample(&self, value: i64) -> Result<Option<Finding>, Diagnostic> {
        let model = self.family.model(value)?;
        match sampling::refute(&model, &model.properties[self.property], self.limits) {
            Ok(failure) => Ok(failure),
            Err(Stop::Limit(_)) => Ok(None),
            Err(Stop::Error(error)) => Err(self.family.at_value(value, error)),
        }
    }

    /// The part of a proof's check that needs nothing of the abstraction: the model, as it is compiled for some of the
    /// claimed values, has no failure and no error that a short search or a random run finds.
    pub fn confirm(&self, claimed: Range<i64>) -> Result<(), Obstacle> {
        let mut effort = FOR_CONFIRMING;
        for value in checked_values(claimed).filter(|&value| self.family.model(value).is_ok()) {
            let model = self.family.model(value).expect("it has compiled");
            if let Err(Stop::Error(_)) = first_step::require(&model, None, self.limits) {
                return Err(Obstacle::Unsupported(model.assumes[0].span, "assumptions that rule out some values"));
            }
            let failure = match self.check(value, &mut effort) {
                Ok(finding) => Ok(Some(finding).filter(|finding| matches!(finding.verdict, Verdict::Fails(_)))),
                Err(Stop::Limit(_)) => self.sample(value),
                Err(Stop::Error(error)) => Err(error),
            };
            match failure {
                Ok(None) => self.limits.check()?,
                Ok(Some(_)) => return Err(Obstacle::SelfCheck(value, "misses a real failure")),
                Err(_) => return Err(Obstacle::SelfCheck(value, "misses a run-time error")),
            }
        }
        Ok(())
    }
}
