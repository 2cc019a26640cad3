//! Refuses a subject whose `assume`s allow no first step, since any verdict on it would compare nothing.

use super::spec;
use crate::budget::Budget;
use crate::circuit::no_first_step;
use crate::gates::Circuit;
use crate::ir::{Dice, Draft, Halt, Input, Machine, Monitored, Runner};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::{Program, Specification};
use crate::model::{Expr, Model, Schedule, Type};

/// So many starts are drawn before all are listed.
const DRAWN_STARTS: u64 = 32;

/// A run-time error counts as a step here, and is left for the question to report.
fn can_leave(machine: &dyn Machine, state: &[u64], input: Option<&Input>, limits: &Limits) -> Result<bool, Limit> {
    let mut draft = Draft::new(machine, limits);
    draft.dice = input.map(|_| Dice::new(0));
    match machine.stepper().step(state, input, &mut draft) {
        Ok(()) => Ok(draft.branch_count() > 0),
        Err(Halt::Fault(..)) => Ok(true),
        Err(Halt::Limit(limit)) => Err(limit),
    }
}

fn can_leave_a_start(
    machine: &dyn Machine,
    mut runner: Runner,
    input: Option<&Input>,
    limits: &Limits,
) -> Result<bool, Limit> {
    let starts = match runner.start() {
        Ok(starts) => starts,
        Err(Stop::Error(_)) => return Ok(true),
        Err(Stop::Limit(limit)) => return Err(limit),
    };
    for state in starts.keys().flatten() {
        limits.check()?;
        if can_leave(machine, state, input, limits)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The same assumptions and moves, with rules that do nothing. A step then costs no more than its assumptions.
fn without_effects(model: &Model) -> Model {
    let mut bare = Model { epilogue: Vec::new(), ..model.clone() };
    for rule in bare.processes.iter_mut().flat_map(|process| &mut process.rules) {
        if model.schedule != Schedule::Any {
            rule.guard = Expr::literal(Type::Bool, 1, rule.span);
        }
        rule.branches.truncate(1);
        for branch in &mut rule.branches {
            (branch.probability, branch.body) = (Expr::literal(Type::Number, 1, rule.span), Vec::new());
        }
    }
    bare
}

fn model_can_move(model: &Model, limits: &Limits) -> Result<bool, Limit> {
    let bare = Program::new(without_effects(model));
    let drawn = |seed| Runner::sampling(&bare, limits, Dice::new(seed));
    if bare.alphabet().mover_count() > 0 && can_leave_a_start(&bare, drawn(0), Some(&Input::default()), limits)? {
        return Ok(true);
    }
    for seed in 0..DRAWN_STARTS {
        if can_leave_a_start(&bare, drawn(seed), None, limits)? {
            return Ok(true);
        }
    }
    can_leave_a_start(&bare, Runner::new(&bare, limits), None, limits)
}

fn circuit_can_move(circuit: &Circuit, model: &Model, limits: &Limits) -> Result<bool, Limit> {
    let machine = Monitored::new(circuit as &dyn Machine, Specification::new(model.clone(), circuit.alphabet()));
    let mut state = circuit.gates().start.states[0].0.clone();
    state.resize(machine.state_words(), 0);
    if can_leave(&machine, &state, Some(&Input::default()), limits)? {
        return Ok(true);
    }
    match spec::as_gates(circuit.gates(), model, &mut Budget::unbounded(limits))? {
        Some(gates) => gates.has_first_step(limits),
        None => can_leave_a_start(&machine, Runner::new(&machine, limits), None, limits),
    }
}

/// The model is the subject itself, or else the specification of the `circuit`.
pub fn require(model: &Model, circuit: Option<&Circuit>, limits: &Limits) -> Result<(), Stop> {
    let can_move = |assumes: &[Expr]| {
        let model = Model { assumes: assumes.to_vec(), ..model.clone() };
        circuit.map_or_else(|| model_can_move(&model, limits), |circuit| circuit_can_move(circuit, &model, limits))
    };
    // With no move enabled at all, it is a deadlock and no fault of theirs.
    if model.written_assumes().is_empty() || can_move(&model.assumes)? || !can_move(&[])? {
        return Ok(());
    }
    let mut last = 0;
    while can_move(&model.assumes[..=last])? {
        last += 1;
    }
    let blamed = &model.assumes[last..=last];
    let label = if can_move(blamed)? { "this cannot be met along with those before it" } else { "this cannot be met" };
    let mut error = no_first_step().at(blamed[0].span, label);
    if model.variables.iter().any(|variable| !variable.is_declared() && !variable.is_transient()) {
        error = error.note("in the first step, every `past(E)` is false");
    }
    Err(error.in_sources(&model.sources).into())
}
