//! What the searches for the cases of one property add up to.

use super::claims::premise;
use super::deadline::LeastBound;
use super::finding::{Counterexample, Finding, Run, Verdict};
use super::marks::Objective;
use super::observer::Observer;
use super::search::{Answer, Examined};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{Model, Property};
use crate::quotient::{Binding, Representative, show_binding};

pub struct Tally {
    objective: Objective,
    pub finding: Finding,
    pub failure: Option<(Binding, Option<Run>)>,
    limit: Option<Limit>,
    /// No counterexample that was missed has this many steps or fewer.
    sure_to: usize,
    /// `None` once the bound of some case is unknown.
    bound: Option<LeastBound>,
    /// The first case whose premise is never true, and how many there are.
    idle: Option<(Binding, u64)>,
    is_forced_to_sink: bool,
}

/// The bound of two cases together. That one has none is enough.
fn greater_bound(a: Option<LeastBound>, b: Option<LeastBound>) -> Option<LeastBound> {
    if a.max(b) == Some(LeastBound::Unbounded) { a.max(b) } else { a.zip(b).map(|(a, b)| a.max(b)) }
}

impl Tally {
    pub fn new(objective: Objective) -> Tally {
        Tally {
            objective,
            finding: Finding { cases: 0, cases_checked: 0, ..Finding::new(Verdict::Holds, "exploration") },
            failure: None,
            limit: None,
            sure_to: usize::MAX,
            bound: Some(LeastBound::Steps(0)),
            idle: None,
            is_forced_to_sink: false,
        }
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
        let finding = &mut self.finding;
        finding.cases_checked += 1;
        finding.states += examined.states as u64;
        finding.saw_every_step |= examined.is_complete;
        finding.steps_to_deadlock = finding.steps_to_deadlock.or(examined.steps_to_deadlock);
        self.bound = greater_bound(self.bound, examined.least_bound);
        self.is_forced_to_sink |= examined.is_forced_to_sink;
        let is_wait = matches!(self.objective, Objective::Within(_) | Objective::Eventually);
        match examined.answer {
            Answer::Holds if !examined.premise_seen => self.add_idle(case),
            Answer::Holds | Answer::NoShorter => {}
            Answer::Fails(path, trap) => {
                if is_wait && !examined.is_complete {
                    self.sure_to = self.sure_to.min(if trap.is_some() { 0 } else { examined.depth });
                }
                if self.failure.is_none() || path.as_ref().is_some_and(|path| path.steps.len() < self.shortest()) {
                    let run = path.map(|path| observer.confirm(&path, trap, limits)).transpose()?;
                    self.failure = Some((case.binding.clone(), run));
                }
            }
            Answer::Undecided(limit) => {
                self.sure_to = self.sure_to.min(if is_wait { 0 } else { examined.depth });
                self.limit.get_or_insert(limit);
            }
        }
        Ok(())
    }

    /// For the cases that are never looked at.
    pub fn give_up(&mut self, limit: Limit) {
        (self.sure_to, self.bound) = (0, greater_bound(self.bound, None));
        self.limit.get_or_insert(limit);
    }

    /// Points out a success that says less than it seems to.
    pub fn warn_of_emptiness(&mut self, model: &Model, property: &Property) {
        let (name, all, mut warnings) = (&property.name, self.finding.cases, Vec::new());
        match (premise(&property.claim), &self.idle) {
            _ if all == 0 && self.limit.is_none() => warnings.push(
                Diagnostic::warning("W1002", format!("`{name}` says nothing: it has no case"))
                    .at(property.span, "no binding meets its `for`"),
            ),
            (Some(premise), Some((_, cases))) if *cases == all => warnings.push(
                Diagnostic::warning("W1001", format!("`{name}` says nothing: its premise is never true"))
                    .at(premise.span, "no reachable step has this"),
            ),
            (Some(_), Some((binding, cases))) => {
                let shown = show_binding(model, &property.binders, binding).into_iter();
                let example = shown.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
                self.finding.notes.push(format!("the premise is never true in {cases} of the cases, as for {example}"));
            }
            _ => {}
        }
        if self.is_forced_to_sink && self.failure.is_none() && self.limit.is_none() {
            let warning = Diagnostic::warning("W1005", format!("`{name}` holds only because an `assume` has to break"))
                .at(property.span, "this wait can last for ever while some instance is kept from moving")
                .note("every instance must move again and again, and a run that breaks an `assume` counts as a success")
                .help("to let only enabled rules fire, write `schedule any;` in place of the `assume`");
            warnings.push(model.assumes.iter().fold(warning, |warning, assume| warning.also(assume.span, "")));
        }
        self.finding.warnings.extend(warnings.into_iter().map(|warning| warning.in_source(&model.source)));
    }

    pub fn conclude(mut self, processes: usize, show: impl Fn(&[i64]) -> Vec<(String, String)>) -> Finding {
        if self.shortest() != usize::MAX && self.shortest() - 1 > self.sure_to {
            self.finding.notes.push("not every state was explored, so a shorter run may exist".to_owned());
        }
        self.finding.least_bound = self.bound.filter(|_| matches!(self.objective, Objective::Within(_)));
        self.finding.verdict = match (self.failure, self.limit) {
            (Some((binding, run)), _) => {
                Verdict::Fails(Counterexample { processes, binding: show(&binding), run }.into())
            }
            (None, Some(limit)) => Verdict::Undecided(limit),
            (None, None) => Verdict::Holds,
        };
        self.finding
    }
}
