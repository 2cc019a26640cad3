//! Turns measures into probes, and what the runs show into their estimates.

use super::episodes::{self, Episodes, GOAL, RIVAL};
use super::interval::{Estimate, Interval, Settled};
use super::long_run::{Account, Ledger, LongRun, Meter};
use super::plant::Plant;
use super::runs::{Simulation, run_all};
use crate::diagnostic::Span;
use crate::group::Group;
use crate::ir::{Alphabet, Dice, Trace, TraceState, TraceStep};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::System;
use crate::measure::{Case, Distribution, Task, keep, watch_delay};
use crate::model::{Compare, Domain, Expr, ExprKind, Load, Logic, Model, Quantity, Score, Statement, Type, history};
use crate::quotient::Binding;

/// What a variable's value takes as text.
const VALUE_BYTES: usize = 56;

/// For all bindings of one orbit.
pub struct Estimated {
    pub estimate: Result<Estimate, Limit>,
    /// The runs were slow to forget their start, and the interval is wider for that.
    pub is_slow: bool,
    /// Of a delay, if it was asked for. Its bounds are intervals.
    pub distribution: Distribution,
}

pub struct Estimation {
    pub cases: Vec<Case>,
    pub orbits: Vec<Estimated>,
    pub group: Group,
}

fn number(value: i64, span: Span) -> Expr {
    Expr::literal(Type::Number, value, span)
}

fn choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr { span: condition.span, kind: ExprKind::If(condition.into(), then.into(), otherwise.into()), ty: Type::Number }
}

/// The quantity of a binding, whose every `past` the model now records.
fn recorded(model: &mut Model, task: &Task, binding: &[i64]) -> Result<Quantity, Stop> {
    let mut quantity = task.quantity(binding)?;
    for part in quantity.parts_mut() {
        history::record(model, std::slice::from_mut(part))?;
    }
    Ok(quantity)
}

fn plant<'s>(task: &Task<'s>, probe: impl FnOnce(&mut Model) -> Result<Vec<Expr>, Stop>) -> Result<Plant<'s>, Stop> {
    Plant::new(task.measured, task.measure.load.map(|load| &task.measured.model.loads[load]), probe)
}

/// How a step ends the measurement, and what it adds. Nothing is evaluated once it has ended.
fn watch_episode(model: &mut Model, quantity: Quantity) -> (episodes::Case, [Expr; 2]) {
    let (deadline, span) = (quantity.deadline(), quantity.parts()[0].span);
    let ends = |condition, ending, otherwise| choice(condition, number(ending, span), otherwise);
    let (case, ending, amount) = match quantity {
        Quantity::Chance { goal, .. } => (episodes::Case::Chance(deadline), ends(goal, GOAL, number(0, span)), None),
        Quantity::ChanceBefore { goal, rival } => {
            (episodes::Case::Chance(None), ends(goal, GOAL, ends(rival, RIVAL, number(0, span))), None)
        }
        Quantity::Total { amount, until } => {
            let error = Score::negative(amount.span, "negative").in_sources(&model.sources);
            (episodes::Case::Total(error), ends(until, GOAL, number(0, span)), Some(amount))
        }
        Quantity::Average(_) | Quantity::Ratio { .. } | Quantity::Delay { .. } => unreachable!("it has no end"),
    };
    let variable = model.add_variable(String::new(), Vec::new(), Domain::Bool, Expr::literal(Type::Bool, 0, span));
    let had_ended = Expr::condition(ExprKind::Variable(variable, Vec::new()), span);
    let ending = keep(model, choice(had_ended.clone(), number(0, span), ending));
    let ends_now = ExprKind::Compare(Compare::NotEqual, ending.clone().into(), number(0, span).into());
    let has_ended = had_ended.joined(Logic::Or, Expr::condition(ends_now, span));
    model.epilogue.push(Statement::Assign { span, variable, indices: Vec::new(), value: has_ended.clone() });
    (case, [ending, choice(has_ended, number(0, span), amount.unwrap_or(number(0, span)))])
}

fn from_episodes(task: &Task, firsts: &[Binding], simulation: Simulation) -> Result<Vec<Estimated>, Stop> {
    let mut cases = Vec::new();
    let plant = plant(task, |model| {
        let mut probes = Vec::new();
        for binding in firsts {
            let quantity = recorded(model, task, binding)?;
            let (case, pair) = watch_episode(model, quantity);
            cases.push(case);
            probes.extend(pair);
        }
        Ok(probes)
    })?;
    let records = run_all(&plant, simulation, task.limits, |streams| Episodes::new(&cases, simulation, streams.len()))?;
    let estimated = |(position, case): (usize, &episodes::Case)| Estimated {
        estimate: case.interval(&Vec::from_iter(records.iter().map(|run| run[position]))).and_then(Interval::rounded),
        is_slow: false,
        distribution: Distribution::new(),
    };
    Ok(cases.iter().enumerate().map(estimated).collect())
}

/// Whether the text has a Boolean here.
fn is_indicator(amount: &Expr) -> bool {
    let is_bit = |side: &Expr| matches!(&side.kind, ExprKind::Number(value) if value.is_zero() || value.is_one());
    is_bit(amount) || matches!(&amount.kind, ExprKind::If(_, then, otherwise) if is_bit(then) && is_bit(otherwise))
}

fn from_ledger(ledger: &Ledger, quantity: &Quantity, wants_distribution: bool) -> Estimated {
    let mut settled = match quantity {
        Quantity::Delay { .. } => ledger.mean_delay(),
        _ => ledger.ratio("its divisor was 0 once the runs had warmed up"),
    };
    if let (Quantity::Average(amount), Ok(Settled { interval, .. })) = (quantity, &mut settled)
        && is_indicator(amount)
    {
        *interval = interval.clamped((0.0, 1.0));
    }
    let has_distribution = wants_distribution && settled.is_ok() && matches!(quantity, Quantity::Delay { .. });
    Estimated {
        is_slow: settled.as_ref().is_ok_and(|settled| settled.is_slow),
        distribution: if has_distribution { ledger.distribution() } else { Distribution::new() },
        estimate: settled.and_then(|settled| match quantity {
            Quantity::Delay { quantile: Some(Expr { kind: ExprKind::Number(fraction), .. }), .. } => {
                ledger.quantile(super::lanes::float(fraction))
            }
            _ => settled.interval.rounded(),
        }),
    }
}

/// Of measures under the same load: one `chance` or `total`, or any number about the long run. Those share their runs,
/// which changes no estimate.
pub fn estimate(tasks: &[Task], simulation: Simulation) -> Result<Vec<Estimation>, Stop> {
    let (first, listed) = (&tasks[0], tasks.iter().map(Task::cases).collect::<Result<Vec<_>, _>>()?);
    let estimation = |((cases, _, group), orbits)| Estimation { cases, orbits, group };
    if !first.measure.quantity.is_long_run() {
        let orbits = from_episodes(first, &listed[0].1, simulation)?;
        return Ok(listed.into_iter().zip([orbits]).map(estimation).collect());
    }
    let (mut meters, mut accounts) = (Vec::new(), 0);
    let plant = plant(first, |model| {
        let mut probes = Vec::new();
        for (task, (cases, firsts, _)) in tasks.iter().zip(&listed) {
            for Case { binding, orbit, .. } in cases {
                let quantity = recorded(model, task, binding)?;
                let is_delay = matches!(quantity, Quantity::Delay { .. });
                meters.push(Meter { account: accounts + orbit, probe: probes.len(), is_delay });
                probes.extend(match quantity {
                    Quantity::Average(amount) => [amount, number(1, task.measure.span)],
                    Quantity::Ratio { amount, per } => [amount, per],
                    Quantity::Delay { from, until, .. } => {
                        let [begins, outlasts] = watch_delay(model, from, until);
                        [outlasts, begins]
                    }
                    _ => unreachable!("measures that share runs are about the long run"),
                });
            }
            accounts += firsts.len();
        }
        Ok(probes)
    })?;
    first.limits.check_memory(accounts.saturating_mul(simulation.runs() * size_of::<Account>()))?;
    let steps = simulation.steps_of_a_run();
    let records = run_all(&plant, simulation, first.limits, |streams| LongRun::new(&meters, accounts, steps, streams))?;
    let mut ledgers =
        (0..accounts).map(|account| Ledger { runs: records.iter().map(|run| &run[account]).collect(), steps });
    let mut estimations = Vec::new();
    for (task, listed) in tasks.iter().zip(listed) {
        let estimated = |(binding, ledger): (&Binding, Ledger)| {
            Ok::<_, Stop>(from_ledger(&ledger, &task.quantity(binding)?, task.wants_distribution))
        };
        let orbits = listed.1.iter().zip(&mut ledgers).map(estimated).collect::<Result<_, _>>()?;
        estimations.push(estimation((listed, orbits)));
    }
    Ok(estimations)
}

/// The first steps of a random run. A packed state is the design's, or else begins with the model's own.
pub fn sample_run(
    (system, alphabet): (System, &Alphabet),
    load: &Load,
    Simulation { steps, seed }: Simulation,
    limits: &Limits,
) -> Result<Trace, Stop> {
    let plant = Plant::new(system, Some(load), |_| Ok(Vec::new()))?;
    let (mut runner, mut place) = (plant.runner(limits), plant.place(Dice::new(seed).stream()));
    runner.start(&mut place)?;
    let mut trace = Trace::new(alphabet, Vec::new());
    trace.variables = plant.describe(&place).into_iter().map(|variable| variable.0).collect();
    limits
        .check_memory((steps as usize).saturating_mul(size_of::<TraceStep>() + VALUE_BYTES * trace.variables.len()))?;
    for step in 0..=steps {
        limits.check()?;
        let packed = if plant.design.is_some() { &place.latches } else { &place.variables };
        let values = plant.describe(&place).into_iter().map(|variable| variable.1).collect();
        let state = Some(TraceState { packed: packed[..].into(), values });
        if step == steps {
            trace.end = state;
            break;
        }
        runner.step(&mut place).map_err(|stop| match stop {
            Stop::Error(error) => error.note(format!("in step {} of the run with seed {seed}", step + 1)).into(),
            limit @ Stop::Limit(_) => limit,
        })?;
        let (input, outputs) = runner.letters();
        trace.steps.push(TraceStep { state, input, outputs: Some(outputs), ..TraceStep::default() });
    }
    Ok(trace)
}
