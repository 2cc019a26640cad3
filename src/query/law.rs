//! Does a law hold of all probabilistic programs?

use std::sync::Arc;

use serde::Serialize;

use super::json::as_object;
use super::{Context, Status};
use crate::diagnostic::{Source, counted};
use crate::laws::{self, Coverage, Outcome};
use crate::limits::Failure;
use crate::number::Rational;

/// As [`laws::Witness`], in the law's own words.
#[derive(Serialize)]
pub struct Witness {
    pub states: usize,
    /// For each name and each state, the outcomes that the scheduler chooses from.
    #[serde(serialize_with = "as_object")]
    pub programs: Vec<(String, Vec<Vec<Outcome>>)>,
    pub start: usize,
    pub allowed_by: String,
    pub refused_by: String,
    pub outcome: Outcome,
    pub scores: Vec<Rational>,
    pub value: Rational,
    pub bound: Rational,
}

#[derive(Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Holds { method: &'static str },
    Fails { witness: Box<Witness> },
    Undecided { reason: String, searched: Vec<Coverage> },
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip)]
    pub has_hypotheses: bool,
}

impl Report {
    pub fn status(&self) -> Status {
        match self.verdict {
            Verdict::Holds { .. } => Status::Holds,
            Verdict::Fails { .. } => Status::Fails,
            Verdict::Undecided { .. } => Status::Undecided,
        }
    }
}

pub fn answer(source: &Arc<Source>, max_states: Option<usize>, context: &Context) -> Result<Report, Failure> {
    let law = laws::parse(source)?;
    law.warnings.iter().for_each(|warning| context.warn(warning.clone()));
    let verdict = match laws::decide(&law, max_states, &context.limits)? {
        laws::Verdict::Holds => Verdict::Holds { method: "simulation" },
        laws::Verdict::Fails(laws::Witness { programs, broken, start, outcome, scores, value, bound }) => {
            let [allowed_by, refused_by] = [broken.lower, broken.upper]
                .map(|side| source.slice(side.span).split_whitespace().collect::<Vec<_>>().join(" "));
            let (states, programs) = (outcome.len(), law.names.iter().cloned().zip(programs).collect());
            let witness = Witness { states, programs, start, allowed_by, refused_by, outcome, scores, value, bound };
            Verdict::Fails { witness: witness.into() }
        }
        laws::Verdict::Undecided(searched) => {
            let reason = format!("no counterexample with up to {} was found", counted(searched.len(), "state"));
            Verdict::Undecided { reason, searched }
        }
    };
    Ok(Report { verdict, has_hypotheses: !law.hypotheses.is_empty() })
}
