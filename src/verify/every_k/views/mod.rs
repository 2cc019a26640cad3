//! View abstraction (Abdulla, Haziza and Holík): an invariant for every number of processes, on the ordinary evaluator.
//!
//! A *view* is a state with all but k processes dropped. If dropping processes, but for a few witnesses, leaves every
//! step as it is, then each view after a step of any large state also comes from a step of n of its processes, where
//! [`room`] reads n off the text. So a set of views that is closed under the steps of all instances of n processes
//! holds the views of every reachable state of n or more.

mod closure;
mod cost;
mod outsider;
mod part;
mod ring;
mod room;
mod run;
mod witnesses;

use self::closure::{Closure, Stepping};
use self::part::Codec;
use self::room::Room;
use super::problem::{Goal, Obstacle, Problem, Proof, integer};
use super::self_check::self_check;
use crate::budget::Budget;
use crate::ir::Path;
use crate::ir::{Draft, Halt, Machine};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::{Arithmetic, Binders, Expr, ExprKind, Model, Schedule};

/// The most processes of an instance that is stepped, and of one that is started or checked against the views.
const MAX_INSTANCE: u64 = 7;
const MAX_REAL_INSTANCE: u64 = 14;

/// Whether a size rises with the constant, without end.
fn grows(problem: &Problem, size: &Expr) -> bool {
    if let ExprKind::Call(def, arguments) = &size.kind {
        let body = &problem.open.model.defs[*def].body;
        return *def == problem.open.parameter || arguments.is_empty() && grows(problem, body);
    }
    let ExprKind::Arithmetic(operator, left, right) = &size.kind else { return false };
    match operator {
        Arithmetic::Add => {
            [left, right].iter().all(|side| integer(side).is_some() || grows(problem, side)) && integer(size).is_none()
        }
        Arithmetic::Subtract => integer(right).is_some() && grows(problem, left),
        Arithmetic::Multiply => [[left, right], [right, left]]
            .iter()
            .any(|[factor, rest]| integer(factor) > Some(0) && grows(problem, rest)),
        Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::Power | Arithmetic::Min | Arithmetic::Max => false,
    }
}

/// The conditions on the declarations, and then the invariant for one binding.
fn invariant(problem: &Problem) -> Result<(&Binders, &Expr), Obstacle> {
    let model = &problem.open.model;
    let Goal::Invariant(Expr { kind: ExprKind::Aggregate(_, binders, invariant), .. }) = &problem.goal else {
        return Err(Obstacle::Unsupported(problem.claims()[0].span, "`leadsto`"));
    };
    if model.schedule == Schedule::Synchronous {
        return Err(Obstacle::Unsupported(model.name_span, "a synchronous model"));
    }
    if !grows(problem, &problem.size) {
        return Err(Obstacle::Unsupported(problem.size.span, "this number of processes"));
    }
    if let Some(&name) = problem.open.ranges.keys().min() {
        return Err(Obstacle::Unsupported(name, "a type that varies"));
    }
    for variable in &model.variables {
        let types = variable.axes.iter().chain([&variable.domain]).map(|domain| domain.ty());
        if types.filter(|&ty| problem.is_process(ty)).count() > 2 {
            return Err(Obstacle::Unsupported(variable.span, "a variable that relates three processes"));
        }
    }
    Ok((binders, invariant))
}

/// The model with the variables that the views have.
fn real_instance(problem: &Problem, room: &Room, mut model: Model) -> Program {
    if room.uses_ring {
        ring::add_pointers(problem, &mut model);
    }
    Program::new(model)
}

fn add_initial_views(
    program: &Program,
    codec: &Codec,
    closure: &mut Closure,
    budget: &mut Budget,
) -> Result<(), Obstacle> {
    let mut draft = Draft::new(program, &budget.limits);
    draft.max_work = (budget.left() >> 8) as usize;
    match program.stepper().start(&mut draft) {
        Ok(()) => {}
        Err(Halt::Limit(limit)) => return Err(limit.into()),
        Err(Halt::Fault(error, _)) => return Err(run::obstacle(Some(&error), vec!["at the start".to_owned()])),
    }
    for branch in 0..draft.branch_count() {
        let part = codec.encode(draft.branch(branch).1, &mut closure.tables);
        closure.add_views(&part, None, budget)?;
    }
    Ok(())
}

/// Tries views of `view_size` processes, 2 or more, for the values from `least` on. The proof may start later.
pub fn prove(problem: &Problem, view_size: usize, least: i64, work: u64, limits: &Limits) -> Result<Proof, Obstacle> {
    let (binders, invariant) = invariant(problem)?;
    let room = Room::new(problem, binders, invariant, limits)?;
    if room.instance_size(view_size) > MAX_INSTANCE || room.start_size(view_size) > MAX_REAL_INSTANCE {
        return Err(Obstacle::Unsupported(invariant.span, "steps or claims that depend on this many processes"));
    }
    let (size, mut budget) =
        (room.instance_size(view_size) as usize, Budget::new("the search for views", work, limits));
    let program = Program::new(outsider::with_outsider(problem, binders, invariant, &room, size));
    let codec = Codec::new(&program, problem.sort, size);
    let mut closure = Closure::new(codec.tables(), view_size, room.is_ordered);
    let mut stepping = Stepping::new(&program, &codec, &budget);
    for size in size..=room.start_size(view_size) as usize {
        let real = real_instance(problem, &room, problem.with_size(size));
        add_initial_views(&real, &Codec::new(&real, problem.sort, size), &mut closure, &mut budget)?;
    }
    if let Some(alarm) = closure.close(&mut stepping, size, &mut budget)? {
        let lines = run::describe(problem, &program, &mut closure, &mut stepping, &alarm)?;
        return Err(run::obstacle(alarm.error.as_ref(), lines));
    }

    // Each value has at least one process more than the one before.
    let is_large = |&value: &i64| problem.family.model(value).is_ok_and(|model| model.sorts.size(problem.sort) >= size);
    let from = (least..least + size as i64).find(is_large).unwrap_or(least + size as i64);
    let instance = |value| Some(real_instance(problem, &room, problem.instance(value)?));
    self_check(&instance, from..i64::MAX, limits, &mut |_, instance, run| {
        Ok(covers(problem, &mut closure, instance, run))
    })?;
    let order = if room.is_ordered { ", in the order of their ids" } else { "" };
    let description = format!("an abstraction (views of {view_size} processes{order})");
    Ok(Proof { from, method: "abstraction", description, states: closure.views.len() })
}

fn covers(problem: &Problem, closure: &mut Closure, instance: &Program, run: &Path) -> bool {
    // The views of a large state are too many, so those of its first processes stand for them.
    let size = instance.model.sorts.size(problem.sort).min(MAX_REAL_INSTANCE as usize);
    let codec = Codec::new(instance, problem.sort, size);
    (0..=run.steps.len()).all(|steps| {
        let part = codec.encode(run.state(steps), &mut closure.tables);
        closure.views_of(&part).all(|(_, number)| number.is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Source;
    use crate::verify::every_k::Family;

    #[test]
    fn views_that_are_not_closed_fail_their_check() {
        let text = "model m; const K = 3; processes K; schedule interleaved; property p: always true;
                    process c[i] { var on: bool = false; otherwise -> { on' = true; } }";
        let (model, _) = crate::model::compile(&Source::new("test.ptx", text), &[]).unwrap();
        let (family, limits) = (Family::new(&model, &[], &"K".parse().unwrap()).unwrap(), Limits::default());
        let problem = Problem::new(&family, family.open().unwrap(), 0).unwrap();
        let program = Program::new(problem.with_size(2));
        let codec = Codec::new(&program, problem.sort, 2);
        let mut closure = Closure::new(codec.tables(), 2, false);
        add_initial_views(&program, &codec, &mut closure, &mut Budget::unbounded(&limits)).unwrap();
        let instance = |value| problem.instance(value).map(Program::new);
        let result = self_check(&instance, 5..i64::MAX, &limits, &mut |_, instance, run| {
            Ok(covers(&problem, &mut closure, instance, run))
        });
        assert!(matches!(result, Err(Obstacle::SelfCheck(5, "misses a real step"))), "{result:?}");
    }
}
