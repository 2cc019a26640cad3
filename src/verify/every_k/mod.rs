//! A property for every value of a constant, as a rule the number of processes.
//!
//! Small values are checked exactly. For the rest, the model runs on a [`world`] of groups of alike processes whose
//! sizes are symbols. A [`fixpoint`] of abstract states, each a finite part and a [`region`] of counts, then covers
//! the reachable states of every size at once. If that proves the claim only below some value, an exact search goes
//! on from there.

mod abstraction;
mod aggregates;
mod cells;
mod degeneration;
mod evaluate;
mod fixpoint;
mod identities;
mod numbers;
mod prover;
mod region;
mod sampling;
mod shape;
mod step;
#[cfg(test)]
mod tests;
mod value;
mod world;

use std::sync::Arc;
use std::time::Duration;

use self::abstraction::Precision;
use self::prover::{Obstacle, Proof};
use self::world::Alarm;
use super::reading::walk_with_defs;
use super::{Finding, Reduction, Verdict, check_property};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::limits::{Limit, Limits, Stop};
use crate::model::{self, Binders, Claim, Define, Expr, ExprKind, Identity, Model, OpenModel, Property, Type};

/// Values up to this one are checked exactly before any abstraction, as far as that takes few states and little time.
const LAST_SMALL: i64 = 4;
const FEW_STATES: usize = 20_000;
/// The model has to compile for some value up to this one.
const LATEST_START: i64 = 64;
/// The work that one abstraction may take: a second or two.
const WORK: u64 = 100_000_000;
/// Without a proof, this many further values are searched for a counterexample, for this long.
const SEARCHED_VALUES: i64 = 128;
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// A model's text with one constant left to vary over 1, 2, 3, ...
pub struct Family<'a> {
    pub source: &'a Arc<Source>,
    pub defines: &'a [Define],
    /// A number that the text declares.
    pub constant: &'a str,
    pub reduction: Reduction,
}

/// What is known of the values of the constant, beside the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The model does not compile for a smaller one.
    pub first: i64,
    /// The least for which the claim is not shown to hold: where it fails, if it does.
    pub holds_below: Option<i64>,
}

struct Inquiry<'a> {
    family: &'a Family<'a>,
    property: usize,
    limits: &'a Limits,
    first: i64,
    /// The claim holds for all values before this one.
    next: i64,
    /// What the exact checks have taken, and their notes.
    tally: Finding,
}

impl Family<'_> {
    pub fn define(&self, value: i64) -> Define {
        Define { name: self.constant.to_owned(), value: value.to_string() }
    }

    fn defines_with(&self, value: i64) -> Vec<Define> {
        self.defines.iter().cloned().chain([self.define(value)]).collect()
    }

    pub fn blame(&self, value: i64, error: Diagnostic) -> Stop {
        error.note(format!("with {} = {value}", self.constant)).into()
    }

    pub fn model(&self, value: i64) -> Result<Model, Stop> {
        let compiled = model::compile(self.source, &self.defines_with(value));
        compiled.map(|(model, _)| model).map_err(|mut errors| self.blame(value, errors.swap_remove(0)))
    }

    /// The least value for which the model compiles, or 1 if no small one does.
    pub fn first(&self) -> i64 {
        (1..=LATEST_START).find(|&value| self.model(value).is_ok()).unwrap_or(1)
    }

    /// The model compiles for the `sample` value.
    fn open(&self, sample: i64) -> Result<OpenModel, Diagnostic> {
        model::compile_open(self.source, &self.defines_with(sample), self.constant)
    }

    /// The calls that may tell processes apart for some value, in text order.
    pub fn suspects(&self) -> Result<Vec<(Span, Identity)>, Diagnostic> {
        let model = self.open(self.first())?.pruned();
        let (mut roots, mut suspects) = (Vec::new(), Vec::new());
        model.each_behaviour_expr(&mut |expr| roots.push(expr));
        walk_with_defs(&model, &roots, &mut |expr| {
            if let ExprKind::Identity(function, _) = expr.kind {
                suspects.push((expr.span, function));
            }
        });
        suspects.sort_by_key(|suspect| suspect.0);
        Ok(suspects)
    }

    /// Checks the property at this position in the text. The only `Stop` is an error.
    pub fn check(&self, property: usize, limits: &Limits) -> Result<(Finding, Extent), Stop> {
        let first = self.first();
        let tally = Finding { cases: 0, cases_checked: 0, ..Finding::new(Verdict::Holds, "exploration") };
        let mut inquiry = Inquiry { family: self, property, limits, first, next: first, tally };
        let mut finding = inquiry.run()?;
        if first > 1 {
            finding.notes.push(format!("the model does not compile for {} < {first}", self.constant));
        }
        let holds_below = (!matches!(finding.verdict, Verdict::Holds)).then_some(inquiry.next);
        Ok((finding, Extent { first, holds_below }))
    }

    pub fn quote(&self, span: Span) -> String {
        let text = self.source.slice(span).split_whitespace().collect::<Vec<_>>().join(" ");
        let shown = if text.chars().count() > 40 { text.chars().take(37).collect::<String>() + "..." } else { text };
        format!("`{shown}`, line {}", self.source.position(span).0)
    }

    fn explain(&self, obstacle: &Obstacle, claim: &Claim) -> String {
        match obstacle {
            Obstacle::ClaimKind => {
                "only `always`, and `leadsto` without a bound, can be proved for every value".to_owned()
            }
            Obstacle::Time => "no abstraction gave a proof in half of the time allowed (--timeout)".to_owned(),
            Obstacle::Size => "every abstraction passed its limit of work".to_owned(),
            Obstacle::Alarm(Alarm::Unsupported(span, what)) => {
                format!("the abstraction does not cover {what} ({})", self.quote(*span))
            }
            Obstacle::Alarm(Alarm::Error(span, what)) => {
                format!("the abstraction cannot rule out {what} ({})", self.quote(*span))
            }
            Obstacle::Alarm(Alarm::Violation) if matches!(claim, Claim::Always(_)) => {
                "no abstraction within the limit of work is fine enough to prove the claim".to_owned()
            }
            Obstacle::Alarm(Alarm::Violation) => {
                "the abstraction has a fair cycle without the goal in which no process drops out".to_owned()
            }
        }
    }
}

impl Inquiry<'_> {
    /// Checks values exactly, up to `last`, until one does not hold; and returns that one's finding.
    fn check_exactly(&mut self, last: i64, limits: &Limits) -> Result<Option<Finding>, Stop> {
        while self.next <= last {
            let model = self.family.model(self.next)?;
            let check = |property: &Property| match check_property(&model, property, self.family.reduction, limits) {
                Err(Stop::Error(error)) => Err(self.family.blame(self.next, error)),
                finding => finding,
            };
            let property = &model.properties[self.property];
            let mut finding = check(property)?;
            // With no case at this value nothing was explored, yet `holds` also rules out run-time errors.
            if matches!(finding.verdict, Verdict::Holds) && finding.cases == 0 {
                let claim = Claim::Always(Expr::literal(Type::Bool, 1, property.span));
                finding.verdict = check(&Property { binders: Binders::over([]), claim, ..property.clone() })?.verdict;
            }
            if !matches!(finding.verdict, Verdict::Holds) {
                return Ok(Some(finding));
            }
            self.tally.cases += finding.cases;
            self.tally.cases_checked += finding.cases_checked;
            self.tally.states += finding.states;
            let remark =
                |warning: &Diagnostic| format!("for {} = {}, {}", self.family.constant, self.next, warning.message);
            self.tally.notes = finding.warnings.iter().map(remark).collect();
            self.next += 1;
        }
        Ok(None)
    }

    fn values_so_far(&self) -> String {
        let (name, last) = (self.family.constant, self.next - 1);
        if last == self.first { format!("{name} = {last}") } else { format!("{name} = {} to {last}", self.first) }
    }

    fn proved(&self, claim: &Claim, precision: Precision, pins: usize, states: usize) -> Finding {
        let mut how = match precision {
            Precision::Merged => "linear facts about counts".to_owned(),
            Precision::Occupied => "which local states may be occupied".to_owned(),
            Precision::Counted(cutoff) => format!("counts cut off at {cutoff}"),
        };
        if pins > 0 {
            how += &format!(", following {pins} of the processes");
        }
        let (method, proof) = match claim {
            Claim::Always(_) => ("abstraction", "an abstraction"),
            _ => ("degeneration", "induction as processes drop out"),
        };
        let (name, next) = (self.family.constant, self.next);
        let mut notes = vec![format!("{name} >= {next} by {proof} ({how})")];
        notes.splice(..0, (next > self.first).then(|| format!("{} exactly", self.values_so_far())));
        notes.extend(self.tally.notes.iter().cloned());
        let states = self.tally.states + states as u64;
        Finding { method: method.to_owned(), states, notes, saw_every_step: true, ..self.tally.clone() }
    }

    fn undecided(&self, reason: String) -> Finding {
        let notes =
            (self.next > self.first).then(|| format!("it holds for {}", self.values_so_far())).into_iter().collect();
        Finding { verdict: Verdict::Undecided(Limit::Other(reason)), notes, ..self.tally.clone() }
    }

    /// The limits, cut to `time` from now, or with `--timeout` to a share of what is left.
    fn for_a_while(&self, time: Duration) -> Limits {
        let now = self.limits.started.elapsed();
        let time = self.limits.timeout.map_or(time, |timeout| timeout.saturating_sub(now) / 3);
        Limits { timeout: Some(now + time), ..self.limits.clone() }
    }

    /// Looks for the least value that fails, from the first that is not known to hold.
    fn refute(&mut self) -> Result<Option<Finding>, Stop> {
        let last = (self.next + SEARCHED_VALUES - 1).min(model::MAX_PROCESSES);
        let found = self.check_exactly(last, &self.for_a_while(SEARCH_TIME))?;
        let Some(Verdict::Undecided(_)) = found.as_ref().map(|finding| &finding.verdict) else { return Ok(found) };
        let model = self.family.model(self.next)?;
        match sampling::refute(&model, &model.properties[self.property], &self.for_a_while(SEARCH_TIME / 4)) {
            Err(Stop::Error(error)) => Err(self.family.blame(self.next, error)),
            found => Ok(found.ok().flatten()),
        }
    }

    fn run(&mut self) -> Result<Finding, Stop> {
        let (family, sample) = (self.family, self.family.model(self.first)?);
        let claim = &sample.properties[self.property].claim;
        let few = Limits { max_states: self.limits.max_states.min(FEW_STATES), ..self.for_a_while(SEARCH_TIME) };
        match self.check_exactly(LAST_SMALL, &few)? {
            Some(finding) if matches!(finding.verdict, Verdict::Fails(_)) => return Ok(finding),
            _ => {}
        }
        // Under `--timeout`, time has to be left for the exact search.
        let timeout = self.limits.timeout.map(|timeout| (timeout + self.limits.started.elapsed()) / 2);
        let limits = Limits { timeout, ..self.limits.clone() };
        let obstacle = match prover::prove(family.open(self.first)?, self.property, self.next, WORK, &limits) {
            Ok(Proof::Complete { precision, pins, states }) => return Ok(self.proved(claim, precision, pins, states)),
            Ok(Proof::Partial { safe_below, obstacle }) => {
                self.next = safe_below;
                obstacle
            }
            Err(Stop::Limit(Limit::Time(_))) => Obstacle::Time,
            Err(Stop::Limit(limit)) => return Ok(self.undecided(limit.to_string())),
            Err(error) => return Err(error),
        };
        Ok(self.refute()?.unwrap_or_else(|| self.undecided(family.explain(&obstacle, claim))))
    }
}
