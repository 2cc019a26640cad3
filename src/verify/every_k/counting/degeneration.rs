//! `leadsto` for every K, by induction on the processes that are still in play (Calder and Miller's degeneration).
//!
//! If the goal can be kept away, then some fair end component of some K avoids it. Its image is a strongly connected
//! set of abstract steps. Steps that cannot lie in such an image are struck out until none is left:
//!
//! - one that takes a process to a local state from which there is no way back, since that leaves one fewer in play;
//! - one that chance may turn into the goal, the sink or a step that is struck out;
//! - one from a state that holds a process which then never moves.

use rustc_hash::{FxHashMap, FxHashSet};

use super::abstraction::Cells;
use super::evaluate::{Evaluator, Mover, Writes};
use super::fixpoint::{Fixpoint, successors};
use super::value::{GroupId, Value};
use super::world::{Alarm, Cases, Eval, World};
use crate::budget::Budget;
use crate::ir::Digraph;
use crate::limits::{Limit, Limits};
use crate::model::{Expr, ProcessId, Schedule};

/// A local state: a process's cells, and which pins and shared variables hold it.
type Role = (Cells, Vec<usize>);
type RoleId = u32;

/// Which instance of a process moves.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Instance {
    /// By its place, where their number is fixed.
    Fixed(i64),
    WithRole(RoleId),
}

/// What one case of a step does.
struct Effect {
    writes: Writes,
    mover: Option<Mover>,
    premise: bool,
    goal: bool,
}

/// An abstract step without the goal.
struct Step {
    from: u32,
    to: u32,
    premise: bool,
    mover: Option<(ProcessId, Instance)>,
    /// At least one process goes from the first role to the second.
    changes: Vec<(RoleId, RoleId)>,
}

#[derive(Default)]
struct Graph {
    roles: FxHashMap<Role, RoleId>,
    steps: Vec<Step>,
    /// For each state, how its steps come about, and the roles that some process has in it.
    cases: Vec<Cases<usize>>,
    occupied: Vec<Vec<RoleId>>,
}

/// Each group's role, after these writes.
fn roles(world: &World, writes: &Writes) -> Vec<Role> {
    let shared = world.globals.iter().enumerate().map(|(slot, value)| writes.shared.get(&slot).unwrap_or(value));
    let pointers = shared.map(|value| if let Value::Process(who) = value { who.group() } else { None });
    let held: Vec<Option<GroupId>> = pointers.chain(world.pins.iter().copied().map(Some)).collect();
    let role = |group: GroupId| {
        let cells = world.groups[group].cells.iter().enumerate();
        let cells = cells.map(|(slot, code)| *writes.own.get(&(group, slot)).unwrap_or(code)).collect();
        (cells, (0..held.len()).filter(|&holder| held[holder] == Some(group)).collect())
    };
    (0..world.groups.len()).map(role).collect()
}

fn effect(mut evaluator: Evaluator, premise: &Expr, goal: &Expr) -> Eval<Option<Effect>> {
    evaluator.marks_chance = true;
    if !evaluator.step()? {
        return Ok(None);
    }
    evaluator.in_claim = true;
    let (premise, goal) = (evaluator.truth(premise)? != Some(false), evaluator.truth(goal)? == Some(true));
    let Evaluator { world, writes, mover, .. } = evaluator;
    let (before, after) = (roles(world, &Writes::default()), roles(world, &writes));
    for group in (0..before.len()).filter(|&group| before[group] != after[group]) {
        world.is_inhabited(&world.groups[group].size.clone())?;
    }
    Ok(Some(Effect { writes, mover, premise, goal }))
}

impl Graph {
    fn role_ids(&mut self, world: &World, writes: &Writes) -> Vec<RoleId> {
        let intern = |role| {
            let next = self.roles.len() as RoleId;
            *self.roles.entry(role).or_insert(next)
        };
        roles(world, writes).into_iter().map(intern).collect()
    }

    fn add_steps(
        &mut self,
        fixpoint: &Fixpoint,
        from: usize,
        mut world: World,
        effect: Effect,
        budget: &mut Budget,
    ) -> Result<Cases<usize>, Limit> {
        let (before, after) = (self.role_ids(&world, &Writes::default()), self.role_ids(&world, &effect.writes));
        let mover = effect.mover.map(|Mover { process, own }| match own {
            Some(Value::Process(who)) => (process, Instance::WithRole(before[who.group().expect("a mover is known")])),
            own => (process, Instance::Fixed(own.and_then(|own| own.as_i64()).unwrap_or(0))),
        });
        let changed = (0..before.len()).filter(|&group| before[group] != after[group]);
        let changed = changed.filter(|&group| world.may_be_inhabited(&world.groups[group].size.clone()));
        let changes: Vec<_> = changed.map(|group| (before[group], after[group])).collect();
        let mut cases = Vec::new();
        for summary in successors(&fixpoint.abstraction, world, effect.writes, budget)? {
            let to = fixpoint.find(&summary).ok_or(Limit::Work("linking the abstract states"))? as u32;
            cases.push(Cases::Leaf(self.steps.len()));
            self.steps.push(Step { from: from as u32, to, premise: effect.premise, mover, changes: changes.clone() });
        }
        Ok(Cases::Either(cases))
    }

    fn new(
        fixpoint: &Fixpoint,
        premise: &Expr,
        goal: &Expr,
        budget: &mut Budget,
    ) -> Result<Result<Graph, Alarm>, Limit> {
        let (mut graph, mut alarm, abstraction) = (Graph::default(), None, &fixpoint.abstraction);
        let evaluate = |world: &mut World, budget: &mut Budget| {
            effect(Evaluator::new(abstraction.shape, abstraction.focus, world, budget), premise, goal)
        };
        for state in 0..fixpoint.len() {
            let (mut cases, mut occupied) = (Cases::Either(Vec::new()), Vec::new());
            if let Some(world) = fixpoint.enter(state, budget)? {
                // With a cutoff, no class of a state is empty.
                occupied = graph.role_ids(&world, &Writes::default());
                cases = world.each_case(budget, 0, &evaluate, &mut |world, result, budget| match result {
                    Ok(Some(effect)) if !effect.goal => graph.add_steps(fixpoint, state, world, effect, budget),
                    other => {
                        alarm = alarm.take().or(other.err());
                        Ok(Cases::Either(Vec::new()))
                    }
                })?;
            }
            graph.cases.push(cases);
            graph.occupied.push(occupied);
        }
        Ok(alarm.map_or(Ok(graph), Err))
    }

    fn digraph(nodes: usize, edges: impl Iterator<Item = (u32, u32)>) -> Digraph {
        let mut rows = vec![Vec::new(); nodes];
        edges.for_each(|(from, to)| rows[from as usize].push(to));
        rows.into_iter().collect()
    }

    /// The steps that can be taken while a premise waits for the goal.
    fn waiting_steps(&self) -> Vec<usize> {
        let graph = Graph::digraph(self.cases.len(), self.steps.iter().map(|step| (step.from, step.to)));
        let mut open: Vec<u32> = self.steps.iter().filter(|step| step.premise).map(|step| step.to).collect();
        let mut reached = FxHashSet::default();
        while let Some(state) = open.pop() {
            if reached.insert(state) {
                open.extend(graph.successors(state));
            }
        }
        (0..self.steps.len()).filter(|&step| reached.contains(&self.steps[step].from)).collect()
    }

    /// Those steps of one strongly connected set that neither drop a process nor starve one.
    fn repeatable(&self, steps: &[usize], instances: &[Option<usize>], limits: &Limits) -> Result<Vec<usize>, Limit> {
        let changes = steps.iter().flat_map(|&step| self.steps[step].changes.iter().copied());
        let stage = Graph::digraph(self.roles.len(), changes).components(limits)?;
        let stage = |role: RoleId| stage[role as usize];
        let movers = steps.iter().filter_map(|&step| self.steps[step].mover);
        let by_stage = |(process, instance)| match instance {
            Instance::WithRole(role) => (process, Instance::WithRole(stage(role))),
            Instance::Fixed(_) => (process, instance),
        };
        let movers: FxHashSet<_> = movers.map(by_stage).collect();
        let is_fair = |state: u32| {
            let moves = |process, instance| movers.contains(&by_stage((process, instance)));
            instances.iter().enumerate().all(|(process, count)| match count {
                Some(count) => (0..*count as i64).all(|own| moves(process, Instance::Fixed(own))),
                None => self.occupied[state as usize].iter().all(|&role| moves(process, Instance::WithRole(role))),
            })
        };
        let repeats =
            |step: &Step| step.changes.iter().all(|&(from, to)| stage(from) == stage(to)) && is_fair(step.from);
        Ok(steps.iter().copied().filter(|&step| repeats(&self.steps[step])).collect())
    }

    /// Whether no run can go on for ever without the goal. `instances` has an entry for each process that is
    /// scheduled fairly: how many it has, if that is fixed.
    fn always_ends(&self, instances: &[Option<usize>], limits: &Limits) -> Result<bool, Limit> {
        let mut steps = self.waiting_steps();
        loop {
            let ends = |&step: &usize| (self.steps[step].from, self.steps[step].to);
            let component = Graph::digraph(self.cases.len(), steps.iter().map(ends)).components(limits)?;
            let mut inside: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
            for step in &steps {
                let [from, to] = <[u32; 2]>::from(ends(step)).map(|state| component[state as usize]);
                if from == to {
                    inside.entry(from).or_default().push(*step);
                }
            }
            let mut allowed = FxHashSet::default();
            for steps in inside.values() {
                limits.check()?;
                allowed.extend(self.repeatable(steps, instances, limits)?);
            }
            let mut kept = Vec::new();
            self.cases.iter().for_each(|cases| _ = stays(cases, &allowed, &mut kept));
            if kept.is_empty() || kept.len() == steps.len() {
                return Ok(kept.is_empty());
            }
            steps = kept;
        }
    }
}

/// Whether the inputs can make sure that an allowed step is taken. The steps that they can take so go into `kept`.
fn stays(cases: &Cases<usize>, allowed: &FxHashSet<usize>, kept: &mut Vec<usize>) -> bool {
    let before = kept.len();
    match cases {
        Cases::Leaf(step) => kept.extend(allowed.get(step)),
        Cases::Either(parts) => parts.iter().for_each(|part| _ = stays(part, allowed, kept)),
        Cases::Chance(parts) => {
            if !parts.iter().all(|part| stays(part, allowed, kept)) {
                kept.truncate(before);
            }
        }
    }
    kept.len() > before
}

/// What stands in the way of `premise leadsto goal`, if anything. The set is closed and its counts have a cutoff.
pub fn obstacle(fixpoint: &Fixpoint, premise: &Expr, goal: &Expr, budget: &mut Budget) -> Result<Option<Alarm>, Limit> {
    let graph = match Graph::new(fixpoint, premise, goal, budget)? {
        Ok(graph) => graph,
        Err(alarm) => return Ok(Some(alarm)),
    };
    let model = fixpoint.abstraction.shape.model;
    let scheduled = model.processes.iter().filter(|_| model.schedule != Schedule::Synchronous);
    let count = |process| match model.instance_axis(process) {
        Some(axis) if fixpoint.abstraction.shape.problem.is_process(axis.ty()) => None,
        axis => Some(model.elements(axis.as_slice())),
    };
    let instances: Vec<Option<usize>> = scheduled.map(count).collect();
    Ok((!graph.always_ends(&instances, &budget.limits)?).then_some(Alarm::Violation))
}
