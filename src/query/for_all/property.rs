//! A property for every value: small values exactly, the rest by an abstraction, and without a proof a search for the
//! least value that fails.

use serde::Serialize;

use super::exact::{Effort, Exact};
use super::setback::{Cause, Method, Setback, most_telling};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{self, Claim, Define};
use crate::verify::every_k::{Family, Obstacle, Problem, Proof, assumptions, counting, views};
use crate::verify::{Finding, Reduction, Verdict};

/// Values up to this one are checked exactly before any abstraction, as far as each is small.
const LAST_SMALL: i64 = 4;
const FOR_SMALL_VALUES: Effort = Effort { states: 20_000, work: 400_000_000 };
/// Without a proof, this many further values are searched, for some seconds.
const SEARCHED_VALUES: i64 = 128;
const FOR_LATER_VALUES: Effort = Effort { states: usize::MAX, work: 1_200_000_000 };
/// The work for one abstraction: a second or two. Views get much more if nothing else gives an answer.
const COUNTING_WORK: u64 = 100_000_000;
const FIRST_VIEW_WORK: u64 = 40_000_000;
const LAST_VIEW_WORK: u64 = 500_000_000;
const SMALLEST_VIEW: usize = 2;
const LARGEST_VIEW: usize = 3;

/// What is known of the values of the constant, beside the verdict.
#[derive(Clone, Serialize)]
pub struct Values {
    /// The least that was asked about.
    pub from: i64,
    /// The least for which the claim is not shown to hold.
    pub holds_below: Option<i64>,
    /// For a failure: the constant's value, and how many processes that makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fails_at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<usize>,
    #[serde(skip)]
    pub define: Option<Define>,
    /// If it is undecided: the run that an abstraction could not rule out, line by line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub abstract_run: Vec<String>,
}

/// How a row of exact checks ends.
enum Searched {
    AllHold,
    /// Or it is vacuous for that value.
    Fails(Box<Finding>),
    Stopped(Limit),
}

struct Check<'a> {
    exact: Exact<'a>,
    /// The claim holds for all values before this one.
    next: i64,
    /// Whether counter abstraction has shown that for some of them.
    has_skipped_values: bool,
    /// What the exact checks have taken, and their notes.
    total: Finding,
    /// The size of the next views that are worth trying.
    view_size: Option<usize>,
    attempts: Vec<Setback>,
    abstract_run: Vec<String>,
}

impl<'a> Check<'a> {
    fn new(exact: Exact<'a>) -> Check<'a> {
        Check {
            next: exact.family.first,
            exact,
            has_skipped_values: false,
            total: Finding { cases: 0, cases_checked: 0, ..Finding::new(Verdict::Holds, "exploration") },
            view_size: Some(SMALLEST_VIEW),
            attempts: Vec::new(),
            abstract_run: Vec::new(),
        }
    }

    fn check_exactly(&mut self, last: i64, mut effort: Effort) -> Result<Searched, Diagnostic> {
        while self.next <= last {
            let finding = match self.exact.check(self.next, &mut effort) {
                Ok(finding @ Finding { verdict: Verdict::Holds, .. }) => finding,
                Ok(failure) => return Ok(Searched::Fails(failure.into())),
                Err(Stop::Limit(limit)) => return Ok(Searched::Stopped(limit)),
                Err(Stop::Error(error)) => return Err(error),
            };
            self.total.cases += finding.cases;
            self.total.cases_checked += finding.cases_checked;
            self.total.states += finding.states;
            let value = format!("for {} = {}", self.exact.family.constant, self.next);
            self.total.notes = finding.warnings.iter().map(|warning| format!("{value}, {}", warning.message)).collect();
            self.next += 1;
        }
        Ok(Searched::AllHold)
    }

    /// The proof, if there is one and real runs confirm it.
    fn accept(&mut self, method: Method, result: Result<Proof, Obstacle>) -> Option<Proof> {
        let confirmed = result.and_then(|proof| self.exact.confirm(proof.from..i64::MAX).map(|()| proof));
        confirmed.map_err(|obstacle| self.attempts.push(Setback { method, obstacle })).ok()
    }

    /// After a proof that failed its check, nothing more is believed.
    fn has_met_a_fault(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.cause() == Cause::FaultInPtxc)
    }

    /// Larger views are tried while the smaller allow too much.
    fn try_views(&mut self, problem: &Problem, work: u64) -> Option<Proof> {
        while let Some(size) = self.view_size {
            let result = views::prove(problem, size, self.next, work, self.exact.limits);
            if let Some(proof) = self.accept(Method::Views(size), result) {
                return Some(proof);
            }
            self.view_size = match self.attempts.last()?.cause() {
                Cause::TooMuchWork => return None,
                Cause::TooCoarse => Some(size + 1).filter(|&larger| larger <= LARGEST_VIEW),
                Cause::NotCovered | Cause::UsersLimit | Cause::FaultInPtxc => None,
            };
        }
        None
    }

    /// An abstraction that fails may still show that the claim holds for more values.
    fn try_counting(&mut self, problem: &Problem) -> Option<Proof> {
        let result = counting::prove(problem, self.next, COUNTING_WORK, self.exact.limits).map_err(|partial| {
            if let Err(obstacle) = self.exact.confirm(self.next..partial.holds_below) {
                return obstacle;
            }
            self.has_skipped_values = partial.holds_below > self.next;
            self.next = partial.holds_below;
            partial.obstacle
        });
        self.accept(Method::Counting, result)
    }

    fn try_abstractions(&mut self, problem: &Problem) -> Option<Proof> {
        let by_views = self.try_views(problem, FIRST_VIEW_WORK);
        if by_views.is_some() || self.has_met_a_fault() { by_views } else { self.try_counting(problem) }
    }

    /// Looks for the least value that fails, from the first that is not known to hold.
    fn refute(&mut self) -> Result<Searched, Diagnostic> {
        let last = (self.next + SEARCHED_VALUES - 1).min(model::MAX_PROCESSES);
        Ok(match self.check_exactly(last, FOR_LATER_VALUES)? {
            Searched::Stopped(limit) => {
                self.exact.sample(self.next)?.map_or(Searched::Stopped(limit), |it| Searched::Fails(it.into()))
            }
            searched => searched,
        })
    }

    fn values_so_far(&self) -> Option<String> {
        let (name, first, last) = (&self.exact.family.constant, self.exact.family.first, self.next - 1);
        let values = if last == first { format!("{name} = {last}") } else { format!("{name} = {first} to {last}") };
        (last >= first).then_some(values)
    }

    fn undecided(&self, reason: Limit, more: Vec<String>) -> Finding {
        let notes = self.values_so_far().map(|values| format!("it holds for {values}")).into_iter().chain(more);
        Finding { verdict: Verdict::Undecided(reason), notes: notes.collect(), ..self.total.clone() }
    }

    /// Why a proof for the values that were not checked exactly may be about no run at all.
    fn doubt_of_assumptions(&self) -> Result<Option<Limit>, Diagnostic> {
        let (family, open) = (self.exact.family, self.exact.family.open()?);
        let (doubtful, what) = match open.model.properties[self.exact.property].claim {
            Claim::Leadsto { within: None, .. } => (assumptions::may_end_runs(&open), "lets runs go on for ever"),
            _ => (assumptions::may_rule_out_values(&open), "allows a first step"),
        };
        let reason = |span| {
            format!("it is not shown that the `assume` ({}) {what} for every {}", family.quote(span), family.constant)
        };
        Ok(doubtful.map(|span| Limit::Other(reason(span))))
    }

    /// Closes the gap between the exact checks and the proof.
    fn conclude(&mut self, proof: Proof) -> Result<Finding, Diagnostic> {
        let name = &self.exact.family.constant;
        match self.check_exactly(proof.from - 1, FOR_LATER_VALUES)? {
            Searched::AllHold => {}
            Searched::Fails(failure) => return Ok(*failure),
            Searched::Stopped(limit) => {
                let note = format!("it holds for {name} >= {}, by {}", proof.from, proof.description);
                return Ok(self.undecided(limit, vec![note]));
            }
        }
        if let Some(doubt) = self.doubt_of_assumptions()? {
            return Ok(self.undecided(doubt, vec![format!("no run refutes it for {name} >= {}", self.next)]));
        }
        let how = if self.has_skipped_values { "exactly, or by counter abstraction" } else { "exactly" };
        let mut notes = Vec::from_iter(self.values_so_far().map(|values| format!("{values} {how}")));
        notes.push(format!("{name} >= {} by {}", self.next, proof.description));
        notes.extend(self.total.notes.iter().cloned());
        let (method, states) = (proof.method.to_owned(), self.total.states + proof.states as u64);
        Ok(Finding { method, states, notes, saw_every_step: true, ..self.total.clone() })
    }

    /// `search` is what ended the search for a failure.
    fn explain(&mut self, search: Option<Limit>) -> Finding {
        let (family, (chief, other)) = (self.exact.family, most_telling(&self.attempts).expect("something was tried"));
        if let Obstacle::Run { lines, .. } = &chief.obstacle {
            self.abstract_run = lines.clone();
        }
        let mut reasons = vec![chief.reason(family)];
        reasons.extend(other.map(|attempt| attempt.reason(family)));
        reasons.extend(search.map(|limit| limit.to_string()));
        // With more time or memory, the search might have found a failure.
        if let (Err(limit), false) = (self.exact.limits.check(), self.has_met_a_fault()) {
            reasons.insert(0, limit.to_string());
        }
        let reason = reasons.remove(0);
        reasons.retain(|other| *other != reason);
        reasons.dedup();
        self.undecided(Limit::Other(reason), reasons)
    }

    fn run(&mut self) -> Result<Finding, Diagnostic> {
        if let Searched::Fails(failure) = self.check_exactly(LAST_SMALL, FOR_SMALL_VALUES)? {
            return Ok(*failure);
        }
        let family = self.exact.family;
        self.decide_the_rest(Problem::new(family, family.open()?, self.exact.property))
    }

    /// The values from the first that has not been checked exactly.
    fn decide_the_rest(&mut self, problem: Result<Problem, Obstacle>) -> Result<Finding, Diagnostic> {
        let exact_below = self.next;
        let problem = problem.map_err(|obstacle| self.attempts.push(Setback { method: Method::Any, obstacle })).ok();
        if let Some(proof) = problem.as_ref().and_then(|problem| self.try_abstractions(problem)) {
            return self.conclude(proof);
        }
        if self.has_met_a_fault() {
            self.next = exact_below;
            return Ok(self.explain(None));
        }
        let search = match self.refute()? {
            Searched::Fails(failure) => return Ok(*failure),
            Searched::Stopped(limit) => Some(limit),
            Searched::AllHold => None,
        };
        match problem.and_then(|problem| self.try_views(&problem, LAST_VIEW_WORK)) {
            Some(proof) => self.conclude(proof),
            None => Ok(self.explain(search)),
        }
    }
}

/// Checks the property at this position in the text.
pub fn check_property(
    family: &Family,
    property: usize,
    reduction: Reduction,
    limits: &Limits,
) -> Result<(Finding, Values), Diagnostic> {
    let mut check = Check::new(Exact { family, property, reduction, limits });
    let mut finding = check.run()?;
    if finding.vacuity.is_some() {
        finding.notes.push(format!("that is so for {} = {}", family.constant, check.next));
    }
    if family.first > 1 && !family.is_bounded_by_user {
        finding.notes.push(format!("the model does not compile for {} < {}", family.constant, family.first));
    }
    let (holds_below, processes) = match &finding.verdict {
        Verdict::Holds => (None, None),
        Verdict::Undecided(_) => (Some(check.next), None),
        Verdict::Fails(counterexample) => (Some(check.next), Some(counterexample.processes)),
    };
    let (fails_at, abstract_run) = (processes.and(holds_below), check.abstract_run);
    let define = fails_at.map(|value| family.define(value));
    Ok((finding, Values { from: family.first, holds_below, fails_at, processes, define, abstract_run }))
}

#[cfg(test)]
mod tests {
    use super::super::tests::family;
    use super::*;
    use crate::model::{Expr, Type};

    /// Why the claim is undecided once `inject` has spoilt what the abstractions read, and for which values it holds.
    fn with_fault(body: &str, inject: fn(&mut Problem)) -> (String, Vec<String>) {
        let family = family(&format!("model m; const K = 3; processes K; {body}"), "K").unwrap();
        let mut problem = Problem::new(&family, family.open().unwrap(), 0).unwrap();
        inject(&mut problem);
        let limits = Limits::default();
        let mut check =
            Check::new(Exact { family: &family, property: 0, reduction: Reduction::Symmetry, limits: &limits });
        assert!(matches!(check.check_exactly(LAST_SMALL, FOR_SMALL_VALUES), Ok(Searched::AllHold)));
        let finding = check.decide_the_rest(Ok(problem)).unwrap();
        let Verdict::Undecided(reason) = finding.verdict else { panic!("a spoilt proof was believed: {body}") };
        (reason.to_string(), finding.notes)
    }

    #[test]
    fn a_proof_that_fails_its_own_check_is_undecided() {
        let loses_a_rule: fn(&mut Problem) = |problem| problem.open.model.processes[0].rules.clear();
        let stops_growing: fn(&mut Problem) =
            |problem| problem.size = Expr::literal(Type::Number, 4, problem.size.span);
        let (few, counts) = ("count(p in proc: c[p].on) <= 5", "counter abstraction");
        for (schedule, effect, claim, inject, method, missed) in [
            (
                "interleaved",
                "n' = 1;",
                "n == 0",
                loses_a_rule,
                "view abstraction on 2 processes",
                "a real failure for K = 6",
            ),
            ("synchronous", "", few, loses_a_rule, counts, "a real failure for K = 6"),
            ("synchronous", "n' = 2;", "true", loses_a_rule, counts, "a run-time error for K = 6"),
            // The claim is true, so only the comparison with real steps can tell.
            ("synchronous", "", "true", stops_growing, counts, "a real step for K = 5"),
        ] {
            let body = format!(
                "schedule {schedule}; var n: 0..1 = 0; property p: always {claim};
                 process c[i] {{ var on: bool = false; when K > 5 -> {{ on' = true; {effect} }} }}"
            );
            let (reason, notes) = with_fault(&body, inject);
            let expected = format!("{method} gave a proof that misses {missed}, which is a fault in ptxc");
            assert!(reason.starts_with(&expected), "{reason}\n{body}");
            assert_eq!(notes[0], "it holds for K = 1 to 4");
        }
    }
}
