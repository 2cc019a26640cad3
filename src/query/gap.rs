//! How far from symmetric is it?

use num_bigint::BigInt;
use num_rational::BigRational;
use serde::Serialize;

use super::inquiry::Inquiry;
use super::scope::warn_if_unobservable;
use super::{Context, Evidence, GroupSummary, Scope, Status, Subject, Witness};
use crate::group::Group;
use crate::limits::Stop;
use crate::number::Rational;
use crate::symmetry::approx::{Effort, Measure};

/// An upper bound that is not reached is rounded up to about this many bits.
const UPPER_BOUND_BITS: u64 = 20;

#[derive(Debug, Serialize)]
pub struct Bounds {
    pub lower: Rational,
    pub upper: Rational,
}

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    pub group: GroupSummary,
    #[serde(flatten)]
    pub scope: Scope,
    pub errors_excluded: bool,
    #[serde(flatten)]
    pub gap: Bounds,
    /// The witness reaches the lower bound, and the proof is of the upper one.
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl Report {
    pub fn status(&self) -> Status {
        self.evidence.status()
    }
}

fn rounded_up(value: &Rational) -> Rational {
    let big = value.to_big();
    let scale = BigInt::from(1) << (UPPER_BOUND_BITS + big.denom().bits()).saturating_sub(big.numer().bits());
    if *big.denom() <= scale {
        value.clone()
    } else {
        BigRational::new((big * &scale).ceil().to_integer(), scale).into()
    }
}

/// With an `epsilon` the evidence is about whether the gap is at most that, and otherwise about its value.
pub(super) fn bound(
    subject: &Subject,
    inquiry: &mut Inquiry,
    group: &Group,
    scope: &Scope,
    epsilon: Option<&Rational>,
) -> Result<(Bounds, Evidence), Stop> {
    if let Some(runs) = epsilon.map(|epsilon| inquiry.early_gap(group.generators(), epsilon)).transpose()?.flatten() {
        let (lower, shortest) = ((runs.left.value() - runs.right.value()).abs(), Some(runs.is_shortest));
        let witness = Witness::renamed(subject, &group.generators()[runs.renaming], runs);
        return Ok((Bounds { lower, upper: Rational::ONE }, Evidence::refuted(Witness { shortest, ..witness })));
    }
    let study = inquiry.listed(usize::MAX)?;
    let effort = if study.explorer.limits.timeout.is_some() { Effort::TIMED } else { Effort::DEFAULT };
    let mut found = Measure { group, depth: scope.depth, epsilon, effort }.bounds(study)?;
    let states = study.explorer.transducer().state_count();
    if let Some((_, runs)) = &mut found.witness {
        // The search may have ended on a limit, which must not cost it its witness.
        let limits = std::mem::take(&mut inquiry.study.explorer.limits);
        let added = [&mut runs.left, &mut runs.right].into_iter().try_for_each(|run| inquiry.complete(run));
        inquiry.study.explorer.limits = limits;
        added?;
    }
    let is_proved = found.upper <= *epsilon.unwrap_or(&found.lower);
    let upper = if is_proved || found.lower == found.upper { found.upper } else { rounded_up(&found.upper) };
    let witness = found.witness.map(|(permutation, runs)| Witness::renamed(subject, &permutation, runs));
    let reason = (!is_proved).then(|| found.gave_up.map(|limit| limit.to_string()).unwrap_or_default());
    let evidence = Evidence { reason, ..Evidence::proved(found.proof, states) };
    let evidence = match (epsilon, witness) {
        (None, witness) => Evidence { witness, ..evidence },
        (Some(epsilon), Some(witness)) if found.lower > *epsilon => {
            Evidence::refuted(Witness { shortest: Some(found.is_shortest), ..witness })
        }
        (Some(_), _) => evidence,
    };
    Ok((Bounds { lower: found.lower, upper }, evidence))
}

pub fn answer(subject: &Subject, group: &str, scope: Scope, context: &Context) -> Result<Report, Stop> {
    let group = subject.group(group, context)?;
    warn_if_unobservable(subject, context);
    let mut inquiry = Inquiry::new(subject, scope, context)?;
    let (gap, evidence) = bound(subject, &mut inquiry, &group, &scope, None)?;
    subject.warn_if_explored(&inquiry.study, context);
    Ok(Report {
        model: subject.name.clone(),
        processes: subject.alphabet().processes,
        group: GroupSummary::of(&group),
        scope,
        errors_excluded: inquiry.study.errors_excluded(),
        gap,
        evidence,
    })
}
