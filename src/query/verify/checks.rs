//! Runs the portfolio on some claims, each of which is a part.

use std::sync::OnceLock;

use super::weak::{self, Weak};
use super::{Question, Reduce};
use crate::budget::{Attempt, Budget};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limits, Stop};
use crate::marked::System;
use crate::query::engines::Started;
use crate::query::interim::Overheard;
use crate::query::portfolio::{self, Contestant, Terms};
use crate::verify::{Check, Claimed, Finding};

/// One engine's checks.
struct Verifier<'s> {
    started: Started,
    checks: Vec<Check<'s>>,
}

impl Contestant<Finding> for Verifier<'_> {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Finding>, Stop> {
        self.checks[part].advance(&*self.started.engine, budget)
    }

    fn close(&mut self, part: usize) {
        self.checks[part].forget();
    }

    fn cases_done(&self, part: usize) -> usize {
        self.checks[part].cases_done()
    }

    fn bytes(&self) -> usize {
        self.checks.iter().map(Check::bytes).sum()
    }

    fn forget(&mut self) {
        self.checks.iter_mut().for_each(Check::forget);
        self.started.engine.forget();
    }

    fn terms(&self) -> Terms {
        self.started.terms
    }
}

/// A finding for each claim. They are all about the same model or design.
pub fn check_all(claims: &[Claimed], question: &Question, limits: &Limits) -> Result<Vec<Finding>, Diagnostic> {
    check_telling(claims, question, &|_, _| (), limits)
}

/// As [`check_all`]. The listener gets each finding, with its position, as soon as some engine has it.
pub fn check_telling(
    claims: &[Claimed],
    question: &Question,
    listener: &(dyn Fn(usize, &Finding) + Sync),
    limits: &Limits,
) -> Result<Vec<Finding>, Diagnostic> {
    let (mut model, mut properties) = (None, Vec::new());
    for claimed in claims {
        if let Claimed::Property(System { model: own, design: None }, property, _) = *claimed {
            model = Some(own);
            properties.push(property);
        }
    }
    let patience = match question.reduce {
        Reduce::Auto => Some(weak::TRIAL).filter(|_| question.engine.allows(crate::query::Engine::Explicit)),
        Reduce::Weak => Some(weak::ASKED_FOR),
        Reduce::None | Reduce::Symmetry => None,
    };
    let problems: Vec<_> = properties.iter().map(|_| OnceLock::new()).collect();
    let mut weak =
        model.zip(patience).map(|(model, patience)| Weak::new(model, &properties, &problems, patience, limits));
    let favours_weak = weak.is_some() && question.reduce == Reduce::Weak;
    let verifier = |mut started: Started| {
        if favours_weak {
            started.terms.handicap += weak::FAVOUR.handicap;
            started.terms.price *= weak::FAVOUR.price;
        }
        Verifier { started, checks: claims.iter().copied().map(Check::new).collect() }
    };
    let engines =
        model.map_or_else(|| question.engine.start(true, 0), |it| question.engine.start_on_model(it, true, limits));
    let mut verifiers: Vec<Verifier> = engines.into_iter().map(verifier).collect();
    let contestants = verifiers.iter_mut().map(|verifier| verifier as &mut dyn Contestant<Finding>);
    let contestants = contestants.chain(weak.as_mut().map(|weak| weak as _));
    let mut overheard: Vec<_> = contestants.map(|contestant| Overheard { contestant, listener }).collect();
    let outcomes = portfolio::run(claims.len(), overheard.iter_mut().map(|it| it as _).collect(), u64::MAX, limits)?;
    let finding = |(part, outcome): (usize, Result<Finding, portfolio::Unanswered>)| {
        let mut finding = outcome.unwrap_or_else(|unanswered| {
            let verifier = unanswered.contestant.min(verifiers.len() - 1);
            verifiers[verifier].checks[part].finding(Some(unanswered.limit))
        });
        let reason = weak
            .as_ref()
            .filter(|_| favours_weak && finding.pruned.is_none())
            .map(|weak| weak.reason_for_giving_way(part));
        finding.notes.extend(reason.map(str::to_owned));
        finding
    };
    Ok(outcomes.into_iter().enumerate().map(finding).collect())
}
