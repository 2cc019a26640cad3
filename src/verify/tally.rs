//! What the searches for the cases of one property add up to.

use super::case::{Answer, Examined};
use super::claims::premise;
use super::finding::{Finding, Run, Vacuity, Verdict, Witness};
use super::observer::{Objective, Observer};
use crate::diagnostic::{Diagnostic, counted};
use crate::gates::Bad;
use crate::limits::{Limit, Limits, Stop};
use crate::marked::Bound;
use crate::model::{Claim, Model, Property};
use crate::quotient::{Binding, Representative, show_binding};

pub struct Tally {
    pub finding: Finding,
    failure: Option<(Binding, Option<Run>)>,
    limit: Option<Limit>,
    /// No counterexample that was missed has this many steps or fewer.
    sure_to: usize,
    /// The first case whose premise is never true, and how many there are.
    idle: Option<(Binding, u64)>,
}

/// The bound of two cases together, or `None` if that of one is unknown. That one has none is enough.
fn greater_bound(a: Option<Bound>, b: Option<Bound>) -> Option<Bound> {
    if a.max(b) == Some(Bound::Unbounded) { a.max(b) } else { a.zip(b).map(|(a, b)| a.max(b)) }
}

fn says_nothing(name: &str) -> Diagnostic {
    Diagnostic::warning("W1001", format!("`{name}` says nothing: its premise is never true"))
}

impl Default for Tally {
    fn default() -> Tally {
        let nothing = Finding::new(Verdict::Holds, "exploration");
        let finding = Finding { cases: 0, cases_checked: 0, least_bound: Some(Bound::Finite(0)), ..nothing };
        Tally { finding, failure: None, limit: None, sure_to: usize::MAX, idle: None }
    }
}

impl Tally {
    /// No other case can improve on that.
    pub fn has_failed_without_run(&self) -> bool {
        matches!(self.failure, Some((_, None)))
    }

    /// What keeps the cases so far from a verdict.
    pub fn open_limit(&self) -> Option<&Limit> {
        self.limit.as_ref().filter(|_| self.failure.is_none())
    }

    /// The length of the shortest counterexample so far.
    pub fn shortest(&self) -> usize {
        self.failure.as_ref().and_then(|failure| failure.1.as_ref()).map_or(usize::MAX, |run| run.trace.steps.len())
    }

    pub fn add_idle(&mut self, case: &Representative) {
        self.idle.get_or_insert_with(|| (case.binding.clone(), 0)).1 += case.cases;
    }

    /// The only case so far has turned out to stand for more.
    pub fn recount_idle(&mut self, case: &Representative) {
        self.idle.iter_mut().for_each(|idle| idle.1 = case.cases);
    }

    /// A counterexample is replayed on the observer.
    pub fn add(
        &mut self,
        case: &Representative,
        examined: Examined,
        observer: &Observer,
        limits: &Limits,
    ) -> Result<(), Stop> {
        let (finding, coverage) = (&mut self.finding, examined.coverage);
        finding.cases_checked += 1;
        match coverage.method {
            Some(method) => (finding.method, finding.states) = (method.to_owned(), coverage.states),
            None => finding.states += coverage.states,
        }
        finding.saw_every_step |= coverage.is_complete;
        finding.steps_to_deadlock = finding.steps_to_deadlock.or(coverage.steps_to_deadlock);
        finding.least_bound = greater_bound(finding.least_bound, examined.least_bound);
        let is_wait = matches!(observer.objective, Objective::Within(_) | Objective::Eventually);
        match examined.answer {
            Answer::Holds if !examined.premise_seen => self.add_idle(case),
            Answer::Holds | Answer::NoShorter => {}
            Answer::Vacuous(vacuity) => finding.vacuity = finding.vacuity.or(Some(vacuity)),
            Answer::Fails(path, strategy) => {
                let may_detour = strategy.is_some() && path.as_ref().is_some_and(|path| path.may_detour);
                if is_wait && !coverage.is_complete || may_detour {
                    self.sure_to = self.sure_to.min(if strategy.is_some() { 0 } else { coverage.depth });
                }
                if self.failure.is_none() || path.as_ref().is_some_and(|path| path.steps.len() < self.shortest()) {
                    let run = path.map(|path| observer.confirm(path, strategy, &limits.for_replay())).transpose()?;
                    self.failure = Some((case.binding.clone(), run));
                }
            }
            Answer::Undecided(limit) => {
                self.sure_to = self.sure_to.min(if is_wait { 0 } else { coverage.depth });
                self.limit.get_or_insert(limit);
            }
        }
        Ok(())
    }

    /// For the cases that are never looked at.
    pub fn give_up(&mut self, limit: Limit) {
        (self.sure_to, self.finding.least_bound) = (0, greater_bound(self.finding.least_bound, None));
        self.limit.get_or_insert(limit);
    }

    /// Says how far an invariant that is left open was followed.
    fn note_depth(&mut self, outcome: &str) {
        if self.open_limit().is_some() && (1..usize::MAX).contains(&self.sure_to) {
            self.finding.notes.push(format!("no run of up to {} {outcome}", counted(self.sure_to, "step")));
        }
    }

    pub fn remark_on_assertion(&mut self, assertion: &Bad) {
        self.finding.least_bound = None;
        self.note_depth(if assertion.is_cover { "gets there" } else { "breaks it" });
        if self.idle.is_some() {
            self.finding.warnings.push(says_nothing(&assertion.name).placed_as(assertion.place.as_ref(), ""));
        }
    }

    /// Points out a success that says less than it seems to.
    pub fn remark_on_property(&mut self, model: &Model, property: &Property) {
        if !matches!(property.claim, Claim::Leadsto { within: Some(_), .. }) {
            self.finding.least_bound = None;
        }
        if !matches!(property.claim, Claim::Reachable(_)) {
            self.note_depth("breaks it");
        }
        let (name, all, mut warnings) = (&property.name, self.finding.cases, Vec::new());
        match (premise(&property.claim), &self.idle) {
            _ if all == 0 && self.limit.is_none() => warnings.push(
                Diagnostic::warning("W1002", format!("`{name}` says nothing: it has no case"))
                    .at(property.span, "no binding meets its `for`"),
            ),
            (Some(premise), Some((_, cases))) if *cases == all => {
                warnings.push(says_nothing(name).at(premise.span, "no reachable step has this"));
            }
            (Some(_), Some((binding, cases))) => {
                let shown = show_binding(model, &property.binders, binding).into_iter();
                let example = shown.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
                self.finding.notes.push(format!("the premise is never true in {cases} of the cases, as for {example}"));
            }
            _ => {}
        }
        if self.finding.vacuity == Some(Vacuity::MoveBreaksAssumption) && self.failure.is_none() {
            let warning = Diagnostic::warning("W1005", format!("only a broken `assume` ends a wait of `{name}`"))
                .at(property.span, "this wait can last for ever while some instance is kept from moving")
                .note("every instance must move again and again, and a run that breaks an `assume` counts as a success")
                .help("to let only enabled rules fire, write `schedule any;` in place of the `assume`");
            warnings
                .push(model.written_assumes().iter().fold(warning, |warning, assume| warning.also(assume.span, "")));
        }
        self.finding.warnings.extend(warnings.into_iter().map(|warning| warning.in_sources(&model.sources)));
    }

    pub fn conclude(mut self, processes: usize, show: impl Fn(&[i64]) -> Vec<(String, String)>) -> Finding {
        if self.shortest() != usize::MAX && self.shortest() - 1 > self.sure_to {
            self.finding.notes.push("not every state was explored, so a shorter run may exist".to_owned());
        }
        self.finding.vacuity = self.finding.vacuity.filter(|_| self.failure.is_none());
        let vacuous = self.finding.vacuity.map(|vacuity| Limit::Other(vacuity.reason().to_owned()));
        self.finding.verdict = match (self.failure, self.limit.or(vacuous)) {
            (Some((binding, run)), _) => Verdict::Fails(Witness { processes, binding: show(&binding), run }.into()),
            (None, Some(limit)) => Verdict::Undecided(limit),
            (None, None) => Verdict::Holds,
        };
        self.finding
    }
}
