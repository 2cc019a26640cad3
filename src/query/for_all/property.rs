//! A property for every value: small values exactly, the rest by an abstraction, and without a proof a search for the
//! least value that fails.

use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{self, Binders, Claim, Expr, Model, Property, Type};
use crate::verify::every_k::{Family, Obstacle, Problem, Proof, checked_values, counting, sampling, views};
use crate::verify::{self, Finding, Reduction, Verdict};

/// Values up to this one are checked exactly before any abstraction, as far as each is small.
const LAST_SMALL: i64 = 4;
const FEW_STATES: usize = 20_000;
/// The exact checks, in units of one variable on one path of a step: for small values, and for all later ones.
const SMALL_WORK: u64 = 400_000_000;
const SEARCH_WORK: u64 = 1_200_000_000;
const SEARCHED_VALUES: i64 = 128;
/// The work for one abstraction: a second or two. Views get it first, and much more if nothing else gives a proof.
const COUNTING_WORK: u64 = 100_000_000;
const VIEW_WORK: [u64; 2] = [40_000_000, 800_000_000];
const VIEW_SIZES: [usize; 2] = [2, 3];

/// What is known of the values of the constant, beside the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The least that was asked about.
    pub first: i64,
    /// The least for which the claim is not shown to hold: where it fails, if it does.
    pub holds_below: Option<i64>,
}

/// Why one method gave no proof.
struct Attempt {
    /// As the subject of a sentence.
    method: String,
    obstacle: Obstacle,
}

struct Check<'a> {
    family: &'a Family,
    property: usize,
    reduction: Reduction,
    limits: &'a Limits,
    /// The claim holds for all values before this one.
    next: i64,
    /// What the exact checks have taken, and their notes.
    total: Finding,
    attempts: Vec<Attempt>,
}

fn is_own_limit(limit: &Limit) -> bool {
    matches!(limit, Limit::Work(_) | Limit::Branches)
}

impl Attempt {
    /// The higher, the more it tells the user.
    fn rank(&self) -> usize {
        match &self.obstacle {
            Obstacle::Unsupported(..) => 0,
            Obstacle::Limit(limit) if is_own_limit(limit) => 1,
            Obstacle::Run { .. } | Obstacle::Cycle => 2,
            Obstacle::Limit(_) => 3,
            Obstacle::SelfCheck(..) => 4,
        }
    }

    fn reason(&self, family: &Family) -> String {
        let method = &self.method;
        match &self.obstacle {
            Obstacle::Unsupported(span, what) => format!("{method} does not cover {what} ({})", family.quote(*span)),
            Obstacle::Run { error: None, .. } => format!("{method} cannot rule out a run that breaks the claim"),
            Obstacle::Run { error: Some((span, what)), .. } => {
                format!("{method} cannot rule out a run-time error: {what} ({})", family.quote(*span))
            }
            Obstacle::Cycle => format!("{method} has a fair cycle without the goal in which no process drops out"),
            Obstacle::SelfCheck(value, what) => format!(
                "{method} gave a proof that {what} for {} = {value}, which is a fault in ptxc; please report it",
                family.constant
            ),
            Obstacle::Limit(limit) if is_own_limit(limit) => format!("{method} takes too much work"),
            Obstacle::Limit(limit) => limit.to_string(),
        }
    }
}

impl Check<'_> {
    /// One value, if that takes at most `states` states and fits into what is left of `work`.
    fn check_value(&self, value: i64, model: &Model, states: usize, work: &mut u64) -> Result<Finding, Diagnostic> {
        let undecided = |limit| Finding::new(Verdict::Undecided(limit), "exploration");
        let too_large = Limit::Other(format!("{} = {value} is too large to check exactly", self.family.constant));
        let state_work = match sampling::work_per_state(model, *work / 16, self.limits) {
            Ok(Some(state_work)) => state_work,
            Ok(None) => return Ok(undecided(too_large)),
            Err(limit) => return Ok(undecided(limit)),
        };
        let max_states = states.min((*work / state_work) as usize);
        let limits = self.limits.clone().with_max_states(Some(max_states));
        let check = |property: &Property| match verify::check_property(model, property, self.reduction, &limits) {
            Ok(finding) => Ok(finding),
            Err(Stop::Limit(limit)) => Ok(undecided(limit)),
            Err(Stop::Error(error)) => Err(self.family.at_value(value, error)),
        };
        let property = &model.properties[self.property];
        let mut finding = check(property)?;
        // With no case at this value nothing was explored, yet `holds` also rules out run-time errors.
        if matches!(finding.verdict, Verdict::Holds) && finding.cases == 0 {
            let claim = Claim::Always(Expr::literal(Type::Bool, 1, property.span));
            finding.verdict = check(&Property { binders: Binders::over([]), claim, ..property.clone() })?.verdict;
        }
        if matches!(finding.verdict, Verdict::Undecided(Limit::States(limit)) if limit < self.limits.max_states) {
            finding.verdict = Verdict::Undecided(too_large);
        }
        *work = work.saturating_sub(finding.states.saturating_mul(state_work));
        Ok(finding)
    }

    /// Checks the values up to `last` until one does not hold, and returns that one's finding.
    fn check_exactly(&mut self, last: i64, states: usize, mut work: u64) -> Result<Option<Finding>, Diagnostic> {
        while self.next <= last {
            let finding = self.check_value(self.next, &self.family.model(self.next)?, states, &mut work)?;
            if !matches!(finding.verdict, Verdict::Holds) {
                return Ok(Some(finding));
            }
            self.total.cases += finding.cases;
            self.total.cases_checked += finding.cases_checked;
            self.total.states += finding.states;
            let remark =
                |warning: &Diagnostic| format!("for {} = {}, {}", self.family.constant, self.next, warning.message);
            self.total.notes = finding.warnings.iter().map(remark).collect();
            self.next += 1;
        }
        Ok(None)
    }

    /// The part of a proof's check that needs nothing of the abstraction: the model as it is compiled for each value
    /// has no failure and no error that a short search finds.
    fn confirm(&self, claimed: std::ops::Range<i64>) -> Result<(), Obstacle> {
        let mut work = SMALL_WORK / 16;
        for value in checked_values(claimed) {
            let Ok(model) = self.family.model(value) else { continue };
            let searched = self.check_value(value, &model, FEW_STATES / 4, &mut work).map_err(Stop::Error);
            let sampled = sampling::refute(&model, &model.properties[self.property], self.limits);
            for finding in [searched.map(Some), sampled] {
                match finding {
                    Ok(Some(Finding { verdict: Verdict::Fails(_), .. })) => {
                        return Err(Obstacle::SelfCheck(value, "misses a real failure"));
                    }
                    Err(Stop::Error(_)) => return Err(Obstacle::SelfCheck(value, "misses a run-time error")),
                    Err(Stop::Limit(limit)) => return Err(limit.into()),
                    Ok(_) => {}
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, method: String, result: Result<Proof, Obstacle>) -> Option<Proof> {
        let confirmed = result.and_then(|proof| self.confirm(proof.from..i64::MAX).map(|()| proof));
        confirmed.map_err(|obstacle| self.attempts.push(Attempt { method, obstacle })).ok()
    }

    /// Whether the last attempt leaves room for another.
    fn may_go_on(&self) -> bool {
        let is_faulty = |attempt: &Attempt| matches!(attempt.obstacle, Obstacle::SelfCheck(..));
        self.limits.check().is_ok() && !self.attempts.iter().any(is_faulty)
    }

    /// Larger views are tried while the smaller allow too much. `sizes` keeps those that more work may get through.
    fn try_views(&mut self, problem: &Problem, sizes: &mut &[usize], work: u64) -> Option<Proof> {
        while let Some((&size, larger)) = sizes.split_first().filter(|_| self.may_go_on()) {
            let result = views::prove(problem, size, self.next, work, self.limits);
            let is_unfinished = matches!(&result, Err(Obstacle::Limit(limit)) if is_own_limit(limit));
            let method = match result {
                Err(Obstacle::Unsupported(..)) => "view abstraction".to_owned(),
                _ => format!("view abstraction on {size} processes"),
            };
            if !is_unfinished {
                *sizes = if matches!(result, Err(Obstacle::Run { .. })) { larger } else { &[] };
            }
            let proof = self.note(method, result);
            if proof.is_some() || is_unfinished {
                return proof;
            }
        }
        None
    }

    fn try_counting(&mut self, problem: &Problem) -> Option<Proof> {
        let result = counting::prove(problem, self.next, COUNTING_WORK, self.limits).map_err(|partial| {
            let confirmed = self.confirm(self.next..partial.holds_below);
            self.next = if confirmed.is_ok() { partial.holds_below } else { self.next };
            confirmed.err().unwrap_or(partial.obstacle)
        });
        self.note("counter abstraction".to_owned(), result)
    }

    fn values_so_far(&self) -> Option<String> {
        let (name, first, last) = (&self.family.constant, self.family.first, self.next - 1);
        (last >= first)
            .then(|| if last == first { format!("{name} = {last}") } else { format!("{name} = {first} to {last}") })
    }

    /// Closes the gap between the exact checks and the proof. `exact_below` is where those checks ended.
    fn conclude(&mut self, proof: Proof, exact_below: i64) -> Result<Finding, Diagnostic> {
        let how = if self.next == exact_below { "exactly" } else { "exactly, or by counter abstraction" };
        match self.check_exactly(proof.from - 1, usize::MAX, SEARCH_WORK)? {
            None => {}
            Some(Finding { verdict: Verdict::Undecided(limit), .. }) => {
                let note = format!("it holds for {} >= {}, by {}", self.family.constant, proof.from, proof.description);
                return Ok(self.undecided(limit, vec![note]));
            }
            Some(failure) => return Ok(failure),
        }
        let mut notes = Vec::from_iter(self.values_so_far().map(|values| format!("{values} {how}")));
        notes.push(format!("{} >= {} by {}", self.family.constant, self.next, proof.description));
        notes.extend(self.total.notes.iter().cloned());
        let (method, states) = (proof.method.to_owned(), self.total.states + proof.states as u64);
        Ok(Finding { method, states, notes, saw_every_step: true, ..self.total.clone() })
    }

    fn undecided(&self, reason: Limit, more: Vec<String>) -> Finding {
        let notes = self.values_so_far().map(|values| format!("it holds for {values}")).into_iter().chain(more);
        Finding { verdict: Verdict::Undecided(reason), notes: notes.collect(), ..self.total.clone() }
    }

    /// The most telling obstacle is the reason. Of the others, the last of each method is a note.
    fn explain(&self, search: Option<Limit>) -> Finding {
        let is_view = |attempt: &Attempt| attempt.method.starts_with("view");
        let chief = self.attempts.iter().max_by_key(|it| (it.rank(), is_view(it) == (it.rank() > 0)));
        let chief = chief.expect("something was tried");
        let other = self.attempts.iter().rfind(|attempt| is_view(attempt) != is_view(chief));
        let mut notes = Vec::from_iter(search.map(|limit| limit.to_string()));
        notes.extend(other.map(|attempt| attempt.reason(self.family)));
        if let Obstacle::Run { lines, .. } = &chief.obstacle
            && !lines.is_empty()
        {
            notes.push("this run of the abstraction may not be a real one:".to_owned());
            notes.extend(lines.iter().map(|line| format!("  {line}")));
        }
        let reason = chief.reason(self.family);
        notes.retain(|note| *note != reason);
        self.undecided(Limit::Other(reason), notes)
    }

    /// Looks for the least value that fails, from the first that is not known to hold. Else it says why it stopped.
    fn refute(&mut self) -> Result<Result<Finding, Option<Limit>>, Diagnostic> {
        let last = (self.next + SEARCHED_VALUES - 1).min(model::MAX_PROCESSES);
        let limit = match self.check_exactly(last, usize::MAX, SEARCH_WORK)? {
            Some(Finding { verdict: Verdict::Undecided(limit), .. }) => limit,
            failure => return Ok(failure.ok_or(None)),
        };
        let model = self.family.model(self.next)?;
        match sampling::refute(&model, &model.properties[self.property], self.limits) {
            Err(Stop::Error(error)) => Err(self.family.at_value(self.next, error)),
            found => Ok(found.ok().flatten().ok_or(Some(limit))),
        }
    }

    fn run(&mut self) -> Result<Finding, Diagnostic> {
        if let Some(failure @ Finding { verdict: Verdict::Fails(_), .. }) =
            self.check_exactly(LAST_SMALL, FEW_STATES, SMALL_WORK)?
        {
            return Ok(failure);
        }
        let (exact_below, mut sizes) = (self.next, &VIEW_SIZES[..]);
        let problem = Problem::new(self.family, self.family.open()?, self.property);
        let problem = problem.map_err(|obstacle| self.note("the proof".to_owned(), Err(obstacle))).ok();
        if let Some(problem) = &problem {
            let mut proof = self.try_views(problem, &mut sizes, VIEW_WORK[0]);
            if proof.is_none() && self.may_go_on() {
                proof = self.try_counting(problem);
            }
            if let Some(proof) = proof {
                return self.conclude(proof, exact_below);
            }
        }
        if self.attempts.iter().any(|attempt| matches!(attempt.obstacle, Obstacle::SelfCheck(..))) {
            self.next = exact_below;
            return Ok(self.explain(None));
        }
        let search = match self.refute()? {
            Ok(failure) => return Ok(failure),
            Err(search) => search,
        };
        match problem.and_then(|problem| self.try_views(&problem, &mut sizes, VIEW_WORK[1])) {
            Some(proof) => self.conclude(proof, exact_below),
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
) -> Result<(Finding, Extent), Diagnostic> {
    let (first, total) =
        (family.first, Finding { cases: 0, cases_checked: 0, ..Finding::new(Verdict::Holds, "exploration") });
    let mut check = Check { family, property, reduction, limits, next: first, total, attempts: Vec::new() };
    let mut finding = check.run()?;
    if first > 1 && !family.is_bounded_by_user {
        finding.notes.push(format!("the model does not compile for {} < {first}", family.constant));
    }
    let holds_below = (!matches!(finding.verdict, Verdict::Holds)).then_some(check.next);
    Ok((finding, Extent { first, holds_below }))
}
