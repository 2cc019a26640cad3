//! Do two subjects behave alike?

use serde::Serialize;

use super::inquiry::Inquiry;
use super::matching::match_signals;
use super::{Context, Evidence, Pair, Scope, Subject, Witness};
use crate::ir::Carrier;
use crate::limits::Stop;
use crate::symmetry::{Answer, Notion};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Equivalent,
    Different,
}

#[derive(Serialize)]
pub struct Report {
    pub models: [String; 2],
    pub notion: Notion,
    #[serde(flatten)]
    pub scope: Scope,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub evidence: Evidence,
    pub errors_excluded: bool,
}

/// `pairs` are signals that have different names on the two sides.
pub fn answer(
    subjects: [&Subject; 2],
    pairs: &[Pair],
    notion: Notion,
    scope: Scope,
    context: &Context,
) -> Result<Report, Stop> {
    let matching = match_signals(subjects, pairs, context)?;
    // Several values of an input stand for the first of them, so two sides that order them differently get only one.
    let is_reordered = |carrier: Carrier| !carrier.signals.map(|it| matching.inputs[it as usize]).is_sorted();
    let strict = subjects[0].alphabet().inputs.carriers().any(is_reordered);
    let strict = strict.then(|| subjects.map(Subject::with_one_value_each));
    let subjects = strict.as_ref().map_or(subjects, <[Subject; 2]>::each_ref);
    let (mut left, mut right) =
        (Inquiry::new(subjects[0], scope, context)?, Inquiry::new(subjects[1], scope, context)?);
    let answer = left.compare(&mut right, &matching, notion)?;
    let (left, right) = (left.study, right.study);
    subjects[0].warn_if_explored(&left, context);
    subjects[1].warn_if_explored(&right, context);
    let states = left.explorer.transducer().state_count() + right.explorer.transducer().state_count();
    let (verdict, evidence) = match answer {
        Answer::Alike(proof) => (Verdict::Equivalent, Evidence::proved(proof, states)),
        Answer::Different(runs) => (Verdict::Different, Evidence::refuted(Witness::between(subjects, *runs))),
    };
    let errors_excluded = left.errors_excluded() && right.errors_excluded();
    Ok(Report {
        models: subjects.map(|subject| subject.name.clone()),
        notion,
        scope,
        verdict,
        evidence,
        errors_excluded,
    })
}
