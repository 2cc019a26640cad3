//! Whether the abstraction has a real step: both states are among its own, and the one steps into the other.

use rustc_hash::FxHashSet;

use super::abstraction::{Abstraction, Summary};
use super::cells::FAR;
use super::evaluate::Evaluator;
use super::fixpoint::{Fixpoint, Outcome};
use super::region::Bounds;
use super::value::{Value, Who};
use super::world::{Interrupt, Opaque, World};
use crate::budget::Budget;
use crate::ir::Path;
use crate::limits::{Limit, Limits};
use crate::lower::Program;
use crate::model::{NONE, Type};

/// For evaluating the steps of one run anew. Once it is spent, only their states are looked for.
const STEP_WORK: u64 = 1_000_000;

/// A real state as a world, in which each process is a group of its own. `spread` varies whom the claim follows.
fn world(abstraction: &Abstraction, value: i64, instance: &Program, state: &[u64], spread: usize) -> World {
    let (shape, focus, layout) = (abstraction.shape, abstraction.focus, &instance.layout);
    let (size, mut world) = (instance.model.sorts.size(shape.problem.sort), World::default());
    (world.parameter, world.total) = (value.into(), (size as i64).into());
    world.opaque.extend((0..size).map(|process| (Opaque::Id(process), (process as i64 + 1).into())));
    world.pins.extend(focus.lowest_ids.into_iter().flat_map(|lowest| (0..lowest).chain([size - 1])));
    world.pins.extend(focus.witness_pins().map(|pin| (pin + 1) * spread % size));
    let mut budget = Budget::unbounded(&Limits::default());
    let evaluator = Evaluator::new(shape, focus, &mut world, &mut budget);
    let (mut shared, mut own) = (Vec::new(), vec![Vec::new(); size]);
    for (slot, field) in layout.slots.all().zip(&layout.fields) {
        let ((id, position), code) = (layout.slots.locate(slot), field.get(state));
        let (axes, ty) = (&shape.model.variables[id].axes, shape.model.variables[id].domain.ty());
        let holder = axes.iter().position(|axis| shape.problem.is_process(axis.ty())).map(|axis| position[axis]);
        let target =
            shape.problem.is_process(ty).then_some(if code == NONE { Who::Nobody } else { Who::Single(code as usize) });
        match (holder, target) {
            (Some(holder), Some(target)) => own[holder].push(evaluator.pointer_codes(Who::Single(holder), target)[0]),
            (Some(holder), None) => own[holder].push(if shape.storage[id].wide { code.clamp(-FAR, FAR) } else { code }),
            (None, Some(target)) => shared.push(Value::Process(target)),
            (None, None) if ty == Type::Number => shared.push(Value::Number(code.into())),
            (None, None) => shared.push(Value::Finite(Some(code))),
        }
    }
    world.globals = shared;
    own.into_iter().for_each(|cells| _ = world.add_group(None, cells.into()));
    world
}

/// Whether an abstract state may hold a real one, of which some comparisons are not known.
fn holds(state: &Summary, real: &Summary) -> bool {
    let mut point = real.region.clone();
    let unknown = point.measures.iter_mut().zip(&state.region.measures).filter(|(own, _)| **own == Bounds::ANY);
    unknown.for_each(|(own, bounds)| *own = *bounds);
    state.control == real.control && state.region.includes(&point)
}

fn has_step(fixpoint: &Fixpoint, [from, to]: &[Summary; 2], budget: &mut Budget) -> Result<bool, Limit> {
    let steps = match fixpoint.abstraction.world(from, budget) {
        Ok(world) => fixpoint.steps(world, budget)?,
        Err(Interrupt::Limit(limit)) => return Err(limit),
        Err(_) => return Ok(false),
    };
    Ok(steps.iter().any(|(outcome, _)| match outcome {
        Outcome::Next(next) => holds(next, to),
        // It stands for any step.
        Outcome::Alarm(..) => true,
    }))
}

pub fn covers(fixpoint: &Fixpoint, value: i64, instance: &Program, run: &Path, limits: &Limits) -> Result<bool, Limit> {
    let (abstraction, mut seen) = (&fixpoint.abstraction, FxHashSet::default());
    let mut budget = Budget::new("the check of the proof", STEP_WORK, limits);
    let spread = run.steps.first().map_or(0, |step| step.input.mover as usize + step.input.signals.len());
    let summarise = |state: &[u64]| {
        let mut world = world(abstraction, value, instance, state, spread);
        abstraction.summarise_real(&mut world, &mut Budget::unbounded(limits))
    };
    let steps = (0..run.steps.len()).map(|step| [run.state(step), run.state(step + 1)]);
    for states in steps.filter(|&states| seen.insert(states)) {
        let ends = match states.map(|state| summarise(state)) {
            [Ok(from), Ok(to)] => [from, to],
            [Err(Interrupt::Limit(limit)), _] | [_, Err(Interrupt::Limit(limit))] => return Err(limit),
            _ => return Ok(false),
        };
        if !ends.iter().all(|real| fixpoint.states_with(&real.control).any(|state| holds(state, real))) {
            return Ok(false);
        }
        match has_step(fixpoint, &ends, &mut budget) {
            Ok(true) | Err(Limit::Work(_)) => {}
            missed_or_stopped => return missed_or_stopped,
        }
    }
    Ok(true)
}
