//! What `verify` answers.

use serde::Serialize;

use crate::diagnostic::Diagnostic;
use crate::ir::{Trace, Valuation};
use crate::marked::Bound;
use crate::model::{Binder, Claim, Expr, Model, PROC, Property, Type};
use crate::number::Rational;
use crate::query::for_all::Values;
use crate::query::json::as_object;
use crate::query::{GroupSummary, Status};
use crate::verify::{Finding, Run, Vacuity, Verdict};

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_all: Option<String>,
    pub errors_excluded: bool,
    /// Of a deadlock that was met, if no claim speaks of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps_to_deadlock: Option<usize>,
    pub properties: Vec<PropertyReport>,
}

/// A claim with its conditions as the user wrote them.
pub enum Wording {
    Always(String),
    Reachable(String),
    Leadsto {
        premise: String,
        goal: String,
        within: Option<u64>,
    },
    Before {
        premise: String,
        goal: String,
        rival: String,
    },
    /// With a remark that shows it in the source.
    Assertion(Option<Diagnostic>),
    Cover(Option<Diagnostic>),
}

#[derive(Serialize)]
pub struct PropertyReport {
    pub name: String,
    #[serde(skip)]
    pub wording: Wording,
    #[serde(skip)]
    pub has_cases: bool,
    #[serde(skip)]
    pub status: Status,
    #[serde(skip)]
    pub(super) every_run_ends: bool,
    pub verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// `None` if a limit left them uncounted.
    pub cases: Option<u64>,
    pub cases_checked: u64,
    pub states: u64,
    pub method: String,
    pub group: Option<GroupSummary>,
    pub error_bound: Rational,
    pub notes: Vec<String>,
    /// The inner `None` says that no bound holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_bound: Option<Option<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned: Option<u64>,
    #[serde(flatten)]
    pub values: Option<Values>,
    #[serde(flatten)]
    pub failure: Option<FailedCase>,
}

#[derive(Serialize)]
pub struct FailedCase {
    #[serde(serialize_with = "as_object")]
    pub binding: Vec<(String, String)>,
    /// For each binder, the process from 0 that it stands for, if any.
    #[serde(skip)]
    pub processes: Vec<Option<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Run>,
}

#[derive(Serialize)]
struct NamedRun<'a> {
    #[serde(flatten)]
    trace: &'a Trace,
    #[serde(skip_serializing_if = "Option::is_none")]
    premise_step: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trap: Option<Vec<NamedTrapState<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trap_complete: Option<bool>,
}

#[derive(Serialize)]
struct NamedTrapState<'a> {
    state: Valuation<'a>,
    inputs: Vec<Vec<String>>,
}

impl Serialize for Run {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let trace = &self.trace;
        let states = self.trap.iter().flat_map(|trap| &trap.states).map(|state| NamedTrapState {
            state: trace.valuation(&state.values),
            inputs: state.inputs.iter().map(|(input, _)| trace.alphabet.input_names(input)).collect(),
        });
        let (trap, trap_complete) = self.trap.as_ref().map(|trap| (states.collect(), trap.is_whole)).unzip();
        NamedRun { trace, premise_step: self.premise_step.map(|step| step + 1), trap, trap_complete }
            .serialize(serializer)
    }
}

impl Report {
    pub fn status(&self) -> Status {
        Status::of_all(self.properties.iter().map(|property| property.status))
    }

    /// Each counterexample, with the name of its property. One that ends in a trap goes on into it.
    pub fn traces(&self) -> Vec<(&str, &Trace)> {
        let runs = self.properties.iter().filter_map(|it| Some((&*it.name, it.failure.as_ref()?.witness.as_ref()?)));
        runs.map(|(name, run)| (name, run.prolonged.as_ref().unwrap_or(&run.trace))).collect()
    }
}

impl Wording {
    fn of(model: &Model, claim: &Claim) -> Wording {
        let quote = |part: &Expr| model.sources.slice(part.span).split_whitespace().collect::<Vec<_>>().join(" ");
        match claim {
            Claim::Always(invariant) => Wording::Always(quote(invariant)),
            Claim::Reachable(goal) => Wording::Reachable(quote(goal)),
            Claim::Leadsto { premise, goal, within } => {
                Wording::Leadsto { premise: quote(premise), goal: quote(goal), within: *within }
            }
            Claim::Before { premise, goal, rival } => {
                Wording::Before { premise: quote(premise), goal: quote(goal), rival: quote(rival) }
            }
        }
    }
}

impl PropertyReport {
    pub(super) fn of(model: &Model, property: &Property, finding: Finding) -> PropertyReport {
        let binders = &property.binders.binders;
        let mut report = PropertyReport::new(&property.name, Wording::of(model, &property.claim), finding);
        if let Some(failure) = &mut report.failure {
            let process = |(binder, (_, value)): (&Binder, &(String, String))| {
                value
                    .parse::<usize>()
                    .ok()
                    .filter(|_| model.locals[binder.local].ty == Type::Proc(PROC))?
                    .checked_sub(1)
            };
            failure.processes = binders.iter().zip(&failure.binding).map(process).collect();
        }
        PropertyReport { has_cases: !binders.is_empty(), ..report }
    }

    pub(super) fn new(name: &str, wording: Wording, finding: Finding) -> PropertyReport {
        let (status, verdict, reason, failure) = match finding.verdict {
            Verdict::Holds => (Status::Holds, "holds", None, None),
            Verdict::Undecided(limit) => (Status::Undecided, "undecided", Some(limit.to_string()), None),
            Verdict::Fails(it) => {
                let failure = FailedCase { binding: it.binding, processes: Vec::new(), witness: it.run };
                (Status::Fails, "fails", None, Some(failure))
            }
        };
        PropertyReport {
            name: name.to_owned(),
            wording,
            has_cases: false,
            status,
            every_run_ends: finding.vacuity == Some(Vacuity::EveryRunEnds),
            verdict,
            cases: Some(finding.cases).filter(|&cases| cases > 0 || reason.is_none()),
            reason,
            cases_checked: finding.cases_checked,
            states: finding.states,
            method: finding.method,
            group: finding.group.as_ref().map(GroupSummary::of),
            // A counterexample has been replayed, whatever group led to it.
            error_bound: if failure.is_some() { Rational::ZERO } else { finding.doubt.bound() },
            notes: finding.notes,
            least_bound: finding.least_bound.map(|bound| match bound {
                Bound::Finite(steps) => Some(steps),
                Bound::Unbounded => None,
            }),
            pruned: finding.pruned,
            values: None,
            failure,
        }
    }
}
