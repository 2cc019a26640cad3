//! Checks a property: one case of each orbit, each on its own quotient.

use std::sync::atomic::Ordering::Relaxed;

use super::case::{Answer, Examined, always_sinks, examine};
use super::cases::{Cases, Representative};
use super::finding::{Binding, Counterexample, Finding, LeastBound, Verdict, show_binding};
use super::hidden_symmetry;
use super::observer::{Observer, claim_parts, premise};
use super::witness::Run;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::group::PROC;
use crate::limits::{Limit, Limits, Stop};
use crate::model::Schedule;
use crate::model::{Claim, Expr, Model, Property, Structure, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    None,
    Symmetry,
}

impl Reduction {
    /// The permutations of states that the text of the model and of these claims allows.
    fn group(self, model: &Model, claims: &[&Expr]) -> Group {
        match self {
            Reduction::None => Group::trivial(model.process_count),
            Reduction::Symmetry => Structure::with_claims(model, claims).group(),
        }
    }
}

/// What the cases so far add up to.
struct Tally<'m> {
    model: &'m Model,
    property: &'m Property,
    finding: Finding,
    failure: Option<(Binding, Option<Run>)>,
    limit: Option<Limit>,
    /// No counterexample that was missed has this many steps or fewer.
    sure_to: usize,
    /// `None` once the bound of some case is unknown.
    bound: Option<LeastBound>,
    /// The first case whose premise is never true, and how many there are.
    idle: Option<(Binding, u64)>,
}

/// The bound of two cases together. That one has none is enough.
fn greater_bound(a: Option<LeastBound>, b: Option<LeastBound>) -> Option<LeastBound> {
    if a.max(b) == Some(LeastBound::Unbounded) { a.max(b) } else { a.zip(b).map(|(a, b)| a.max(b)) }
}

impl Tally<'_> {
    fn shortest(&self) -> usize {
        self.failure.as_ref().and_then(|failure| failure.1.as_ref()).map_or(usize::MAX, |run| run.steps.len())
    }

    fn add(&mut self, case: Representative, examined: Examined) {
        self.finding.cases_checked += 1;
        self.finding.states += examined.states as u64;
        self.finding.saw_every_step |= examined.is_complete;
        self.bound = greater_bound(self.bound, examined.least_bound);
        let is_endless = matches!(self.property.claim, Claim::Leadsto { within: None, .. });
        match examined.answer {
            Answer::Holds if !examined.premise_seen => self.idle.get_or_insert((case.binding, 0)).1 += case.cases,
            Answer::Holds | Answer::NoShorter => {}
            Answer::Fails(run) => {
                if matches!(self.property.claim, Claim::Leadsto { .. }) && !examined.is_complete {
                    self.sure_to = self.sure_to.min(if is_endless { 0 } else { examined.depth });
                }
                if self.failure.is_none() || run.as_ref().is_some_and(|run| run.steps.len() < self.shortest()) {
                    self.failure = Some((case.binding, run.map(|run| *run)));
                }
            }
            Answer::Undecided(limit) => {
                let is_wait = matches!(self.property.claim, Claim::Leadsto { .. });
                self.sure_to = self.sure_to.min(if is_wait { 0 } else { examined.depth });
                self.limit.get_or_insert(limit);
            }
        }
    }

    /// For the cases that are never looked at.
    fn give_up(&mut self, limit: Limit) {
        (self.sure_to, self.bound) = (0, greater_bound(self.bound, None));
        self.limit.get_or_insert(limit);
    }

    /// Points out a success that says nothing.
    fn note_emptiness(&mut self) {
        let (name, all) = (&self.property.name, self.finding.cases);
        let warning = match (premise(&self.property.claim), &self.idle) {
            _ if all == 0 => Diagnostic::warning("W1002", format!("`{name}` says nothing: it has no case"))
                .at(self.property.span, "no binding meets its `for`"),
            (Some(premise), Some((_, cases))) if *cases == all => {
                Diagnostic::warning("W1001", format!("`{name}` says nothing: its premise is never true"))
                    .at(premise.span, "no reachable step has this")
            }
            (Some(_), Some((binding, cases))) => {
                let shown = show_binding(self.model, self.property, binding).into_iter();
                let example = shown.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
                return self
                    .finding
                    .notes
                    .push(format!("the premise is never true in {cases} of the cases, as for {example}"));
            }
            _ => return,
        };
        self.finding.warnings.push(warning.in_source(&self.model.source));
    }

    fn conclude(mut self) -> Finding {
        self.note_emptiness();
        if self.shortest() != usize::MAX && self.shortest() - 1 > self.sure_to {
            self.finding.notes.push("not every state was explored, so a shorter run may exist".to_owned());
        }
        self.finding.least_bound =
            self.bound.filter(|_| matches!(self.property.claim, Claim::Leadsto { within: Some(_), .. }));
        self.finding.verdict = match (self.failure, self.limit) {
            (Some((binding, run)), _) => {
                let binding = show_binding(self.model, self.property, &binding);
                Verdict::Fails(Counterexample { processes: self.model.process_count, binding, run }.into())
            }
            (None, Some(limit)) => Verdict::Undecided(limit),
            (None, None) => Verdict::Holds,
        };
        self.finding
    }

    fn examine(&self, binding: &[i64], group: &Group, limits: &Limits) -> Result<Examined, Stop> {
        limits.check()?;
        let values = self.property.binders.binders.iter().zip(binding);
        let named = values.filter(|(binder, _)| self.model.locals[binder.local].ty == Type::Proc(PROC));
        let fixing = group.stabiliser(&named.map(|(_, &process)| process as usize).collect::<Vec<_>>(), limits)?;
        let observer = Observer::new(self.model, self.property, binding)?;
        let examined = examine(&observer, &self.property.claim, &fixing, self.shortest(), limits);
        // The memory is free again, though the watcher has not seen that yet.
        limits.progress.out_of_memory.store(false, Relaxed);
        examined
    }

    fn use_group(&mut self, group: &Group) {
        if !group.generators().is_empty() {
            (self.finding.method, self.finding.group) = ("symmetry".to_owned(), Some(group.clone()));
        }
    }

    /// Fewer than `count` representatives, under a larger group than the text's, if that is worth `branches`.
    fn fewer_cases(
        &mut self,
        (cases, count): (&Cases, usize),
        known: &Group,
        branches: usize,
        limits: &Limits,
    ) -> Result<Option<Vec<Representative>>, Stop> {
        let allowed = hidden_symmetry::claim_group(self.model, self.property);
        if cases.representatives(&allowed, limits)?.len() == count {
            return Ok(None);
        }
        let found = hidden_symmetry::find(self.model, self.property, [known, &allowed], branches, limits)?;
        let Some((group, evidence)) = found else { return Ok(None) };
        let fewer = Some(cases.representatives(&group, limits)?).filter(|fewer| fewer.len() < count);
        if fewer.is_some() {
            self.use_group(&group);
            self.finding.notes.push(format!("the text hides this symmetry; {evidence} shows it"));
        }
        Ok(fewer)
    }

    fn check_cases(&mut self, reduction: Reduction, limits: &Limits) -> Result<(), Stop> {
        let cases = Cases::new(self.model, self.property, limits)?;
        self.finding.cases = cases.count();
        let group = reduction.group(self.model, &claim_parts(&self.property.claim));
        self.use_group(&group);
        let mut chosen = cases.representatives(&group, limits)?;
        let Some(first) = chosen.first() else { return Ok(()) };
        // The first case comes first under any group. It shows what the others would cost.
        let mut first = Some(self.examine(&first.binding, &group, limits)?);
        if reduction == Reduction::Symmetry && chosen.len() > 1 {
            let branches = first.as_ref().map_or(0, |first| first.branches).saturating_mul(chosen.len() - 1);
            chosen = match self.fewer_cases((&cases, chosen.len()), &group, branches, limits) {
                Err(Stop::Limit(_)) => chosen,
                fewer => fewer?.unwrap_or(chosen),
            };
        }
        for case in chosen {
            let examined = first.take().map_or_else(|| self.examine(&case.binding, &group, limits), Ok)?;
            self.add(case, examined);
            if matches!(self.failure, Some((_, None))) {
                break;
            }
        }
        Ok(())
    }
}

/// A limit gives an undecided finding, so the only `Stop` is an error.
pub fn check_property(
    model: &Model,
    property: &Property,
    reduction: Reduction,
    limits: &Limits,
) -> Result<Finding, Stop> {
    let mut tally = Tally {
        model,
        property,
        finding: Finding { cases_checked: 0, ..Finding::new(Verdict::Holds, "exploration") },
        failure: None,
        limit: None,
        sure_to: usize::MAX,
        bound: Some(LeastBound::Steps(0)),
        idle: None,
    };
    match tally.check_cases(reduction, limits) {
        Err(Stop::Limit(limit)) => tally.give_up(limit),
        other => other?,
    }
    Ok(tally.conclude())
}

/// A warning if no run can meet the `assume`s for ever. It looks at no more than `states` states.
pub fn sink_warning(
    model: &Model,
    reduction: Reduction,
    states: usize,
    limits: &Limits,
) -> Result<Option<Diagnostic>, Diagnostic> {
    if model.assumes.is_empty() {
        return Ok(None);
    }
    let limits = Limits { max_states: limits.max_states.min(states), ..limits.clone() };
    match always_sinks(&Observer::of_survival(model), &reduction.group(model, &[]), &limits) {
        Err(Stop::Error(error)) => Err(error),
        Err(Stop::Limit(_)) | Ok(false) => Ok(None),
        Ok(true) => {
            let runs = if model.schedule != Schedule::Synchronous {
                "every run in which all instances keep moving"
            } else {
                "every run"
            };
            let warning = Diagnostic::warning("W1003", format!("{runs} ends by breaking an `assume`")).note(
                "properties ignore all that follows, so every `leadsto` without a bound holds for no good reason",
            );
            let marked = model.assumes.iter().fold(warning, |warning, assume| warning.at(assume.span, ""));
            Ok(Some(marked.in_source(&model.source)))
        }
    }
}
