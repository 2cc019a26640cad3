//! Which renamings preserve the behaviour?

use serde::Serialize;

use super::inquiry::Inquiry;
use super::scope::warn_if_unobservable;
use super::{Context, Evidence, GroupSummary, Scope, Subject};
use crate::group::Group;
use crate::limits::Stop;
use crate::symmetry::Notion;

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    pub notion: Notion,
    #[serde(flatten)]
    pub scope: Scope,
    pub group: GroupSummary,
    #[serde(skip)]
    pub largest: Group,
    #[serde(flatten)]
    pub evidence: Evidence,
    pub errors_excluded: bool,
}

pub fn answer(subject: &Subject, notion: Notion, scope: Scope, context: &Context) -> Result<Report, Stop> {
    warn_if_unobservable(subject, context);
    let mut inquiry = Inquiry::new(subject, scope, context)?;
    let (largest, proof) = inquiry.largest_group(notion)?;
    let study = inquiry.study;
    subject.warn_if_explored(&study, context);
    Ok(Report {
        model: subject.name.clone(),
        processes: subject.alphabet().processes,
        notion,
        scope,
        group: GroupSummary::of(&largest),
        largest,
        evidence: Evidence::proved(proof, study.explorer.transducer().state_count()),
        errors_excluded: study.errors_excluded(),
    })
}
