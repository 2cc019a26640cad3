//! The values of a measure: one binding of each orbit, each on its own quotient.

use std::sync::atomic::Ordering::Relaxed;

use super::adversary::{Adversary, Idling};
use super::decisions::Decisions;
use super::observer::Observer;
use super::solver::{Accuracy, Aim, Distribution, Solver, Value};
use super::space::Space;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::ir::Trace;
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::marked::System;
use crate::model::{
    Bound, Expr, ExprKind, LocalId, Measure, Model, Quantity, Structure, check_deadline, check_quantile,
};
use crate::number::Rational;
use crate::quotient::{Binding, Cases, probe_letter, stabiliser};

/// An `at least` or `at most`, for one binding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Demand {
    pub aim: Aim,
    pub limit: Rational,
}

impl Demand {
    /// Whether the extreme that it is about meets it. `None` if the bounds on that do not tell.
    pub fn is_met_by(&self, value: &Value) -> Option<bool> {
        let Value::Finite(bounds) = value else { return Some(self.aim == Aim::Least) };
        let meets = |end: &Rational| if self.aim == Aim::Least { *end >= self.limit } else { *end <= self.limit };
        (meets(&bounds.lower) == meets(&bounds.upper)).then(|| meets(&bounds.lower))
    }
}

/// The least or the most.
#[derive(Clone)]
pub struct Extreme {
    pub value: Value,
    pub idling: Option<Idling>,
    /// What the adversary does, if this is the first value to fail a demand and there is anything to choose.
    pub run: Option<Trace>,
}

/// What holds for all bindings of one orbit. A limit can leave an extreme unknown.
#[derive(Default)]
pub struct Orbit {
    pub binding: Binding,
    pub extremes: [Option<Extreme>; 2],
    pub has_choices: bool,
    pub states: usize,
    /// Of a delay, if it was asked for.
    pub distribution: Distribution,
    pub(super) is_explored: bool,
    pub limit: Option<Limit>,
}

pub struct Case {
    pub binding: Binding,
    pub orbit: usize,
    pub demands: Vec<Demand>,
}

pub struct Finding {
    pub cases: Vec<Case>,
    pub orbits: Vec<Orbit>,
    pub group: Group,
    /// False if a dead end, or an error in the load, might lie in a state that was not visited.
    pub errors_excluded: bool,
}

#[derive(Clone, Copy)]
pub struct Task<'t> {
    pub measured: System<'t>,
    pub measure: &'t Measure,
    pub accuracy: &'t Accuracy,
    pub uses_symmetry: bool,
    /// Whether a delay's distribution is worked out too.
    pub wants_distribution: bool,
    pub limits: &'t Limits,
}

/// The value of a number that reads no state and no signal.
fn evaluate(model: &Model, number: Expr, limits: &Limits) -> Result<Rational, Stop> {
    if let ExprKind::Number(value) = number.kind {
        return Ok(value);
    }
    let mut probe = model.without_behaviour();
    probe.add_score(number, true);
    let program = Program::new(probe);
    let code = probe_letter(&program, limits)?[0] as u32;
    Ok(program.model.score.as_ref().expect("it was just added").decode(code))
}

impl Task<'_> {
    /// The renamings that the text of the model, the load and the quantity allows.
    fn group(&self) -> Group {
        let model = self.measured.model;
        if !self.uses_symmetry || self.measured.design.is_some() {
            return Group::trivial(model.sorts.points());
        }
        let mut parts = self.measure.quantity.parts();
        parts.extend(self.measure.load.iter().flat_map(|&load| model.loads[load].parts()));
        Structure::with_claims(model, &parts).group()
    }

    fn values_of(&self, binding: &[i64]) -> Vec<(LocalId, i64)> {
        self.measure.binders.binders.iter().map(|binder| binder.local).zip(binding.iter().copied()).collect()
    }

    fn demands(&self, binding: &[i64]) -> Result<Vec<Demand>, Stop> {
        let demand = |bound: &Bound| {
            let mut limit = bound.value.clone();
            limit.substitute(&self.values_of(binding));
            let aim = if bound.is_least { Aim::Least } else { Aim::Most };
            Ok(Demand { aim, limit: evaluate(self.measured.model, limit, self.limits)? })
        };
        self.limits.check()?;
        self.measure.bounds.iter().map(demand).collect()
    }

    fn observer(&self, quantity: Option<Quantity>) -> Result<Observer<'_>, Diagnostic> {
        Observer::new(self.measured, self.measure.load.map(|load| &self.measured.model.loads[load]), quantity)
    }

    pub(super) fn in_space<T>(
        &self,
        quantity: Option<Quantity>,
        group: &Group,
        work: impl FnOnce(&mut Space) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (model, observer) = (self.measured.model, self.observer(quantity)?);
        let loaded = observer.loaded();
        let quotient = observer.quotient(loaded.as_ref().map_or(observer.machine(), |loaded| loaded), group);
        work(&mut Space::new((model, self.measure), &observer, loaded.as_ref(), &quotient, self.limits))
    }

    /// Every binding, the first of each orbit, and the group that has those orbits.
    pub fn cases(&self) -> Result<(Vec<Case>, Vec<Binding>, Group), Stop> {
        self.limits.check()?;
        let (model, binders, group) = (self.measured.model, &self.measure.binders, self.group());
        let all = Cases::new(model, binders, self.limits)?;
        let sorted = all.orbits(&group, self.limits)?;
        let case = |(position, &orbit): (usize, &u32)| {
            let binding = all.binding(position);
            Ok::<_, Stop>(Case { demands: self.demands(&binding)?, binding, orbit: orbit as usize })
        };
        let cases = sorted.of_case.iter().enumerate().map(case).collect::<Result<_, _>>()?;
        Ok((cases, sorted.representatives.into_iter().map(|first| first.binding).collect(), group))
    }

    /// The quantity of one binding. The number after its `within` or `quantile` is a literal.
    pub fn quantity(&self, binding: &[i64]) -> Result<Quantity, Stop> {
        let (model, mut quantity) = (self.measured.model, self.measure.quantity.clone());
        quantity.parts_mut().into_iter().for_each(|part| part.substitute(&self.values_of(binding)));
        let is_delay = matches!(quantity, Quantity::Delay { .. });
        if let Quantity::Chance { within: Some(number), .. } | Quantity::Delay { quantile: Some(number), .. } =
            &mut quantity
        {
            let value = evaluate(model, number.clone(), self.limits)?;
            let checked = match is_delay {
                true => check_quantile(&value, number.span),
                false => check_deadline(&value, number.span).map(drop),
            };
            checked.map_err(|error| error.in_sources(&model.sources))?;
            number.kind = ExprKind::Number(value);
        }
        Ok(quantity)
    }

    /// A limit within one orbit leaves only that one undecided.
    pub fn run(&self) -> Result<Finding, Stop> {
        let (model, (cases, representatives, group)) = (self.measured.model, self.cases()?);
        let mut demands = vec![Vec::new(); representatives.len()];
        cases.iter().for_each(|case| demands[case.orbit].extend(&case.demands));
        // A measurement may end before a run meets a dead end, or an error in the load.
        let ends = !self.measure.quantity.is_long_run();
        let may_fail = !model.assumes.is_empty() || self.measure.load.is_some() && self.observer(None)?.load_may_fail();
        let needs_scan = may_fail && (ends || cases.is_empty());
        let is_scanned = needs_scan && self.in_space(None, &group, |space| space.scan())?;
        let (mut orbits, mut is_explained) = (Vec::new(), false);
        for (binding, demands) in representatives.into_iter().zip(demands) {
            let mut orbit = Orbit { binding, ..Orbit::default() };
            match self.examine(&mut orbit, &demands, &group, &mut is_explained) {
                Err(Stop::Limit(limit)) => orbit.limit = Some(limit),
                other => other?,
            }
            self.limits.note_freed_memory();
            orbits.push(orbit);
        }
        let errors_excluded = !may_fail || is_scanned || !ends && orbits.iter().any(|orbit| orbit.is_explored);
        Ok(Finding { cases, orbits, group, errors_excluded })
    }

    fn examine(
        &self,
        orbit: &mut Orbit,
        demands: &[&Demand],
        group: &Group,
        is_explained: &mut bool,
    ) -> Result<(), Stop> {
        self.limits.check()?;
        self.limits.progress.rounds.store(0, Relaxed);
        let fixing = stabiliser(self.measured.model, &self.measure.binders, &orbit.binding, group, self.limits)?;
        let quantity = self.quantity(&orbit.binding)?;
        match &quantity {
            Quantity::Ratio { amount, per } => return self.ratio([amount, per], &fixing, orbit, demands),
            Quantity::Delay { .. } => return self.delay(&quantity, &fixing, orbit, demands),
            _ => {}
        }
        let steps = quantity.deadline().and_then(|last| usize::try_from(last + 1).ok()).unwrap_or(usize::MAX);
        self.in_space(Some(quantity.clone()), &fixing, |space| {
            let explored = space.explore(steps);
            orbit.states = space.graph().state_count();
            explored?;
            orbit.is_explored = true;
            let decisions = Decisions::new(space.graph(), space.marks, &quantity, self.limits)?;
            let adversary = Adversary { space, decisions: &decisions, quantity: &quantity };
            self.solve(&adversary, orbit, demands, is_explained)
        })
    }

    fn solve(
        &self,
        adversary: &Adversary,
        orbit: &mut Orbit,
        demands: &[&Demand],
        is_explained: &mut bool,
    ) -> Result<(), Stop> {
        let mdp = &adversary.decisions.mdp;
        orbit.has_choices = !mdp.is_chain();
        for aim in [Aim::Least, Aim::Most] {
            let demands = || demands.iter().filter(|demand| demand.aim == aim || !orbit.has_choices);
            let mut solver = Solver::new(mdp, adversary.decisions.objective(adversary.quantity), aim, self.limits)?;
            let mut value = solver.value(self.accuracy)?;
            if demands().any(|demand| demand.is_met_by(&value).is_none()) {
                // If a limit strikes now, the bounds are still worth reporting.
                match solver.value(&Accuracy::Exact) {
                    Ok(exact) => value = exact,
                    Err(limit) => orbit.limit = Some(limit),
                }
            }
            let fails = demands().any(|demand| demand.is_met_by(&value) == Some(false));
            let extreme = Extreme { value, idling: None, run: None };
            if !orbit.has_choices {
                orbit.extremes = [Some(extreme.clone()), Some(extreme)];
                return Ok(());
            }
            let extreme = orbit.extremes[aim as usize].insert(extreme);
            let is_trivial = if aim == Aim::Least { extreme.value.is_zero() } else { extreme.value == Value::Infinite };
            if is_trivial {
                extreme.idling = adversary.idling(&solver, &extreme.value)?;
            }
            if fails && !std::mem::replace(is_explained, true) {
                extreme.run = Some(adversary.run(&solver, aim)?);
            }
        }
        Ok(())
    }
}
