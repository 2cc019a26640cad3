//! The run that the views could not rule out, in the model's words.
//!
//! It is a chain of real steps of small instances. Between two of them, processes outside the view that links them may
//! be exchanged for any that the views allow, and that is where a run that is not real departs from the model.

use super::closure::{Alarm, Closure, Instance, Stepping};
use super::part::{Part, selections};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::ir::{Draft, Halt, Input, Machine, Ref};
use crate::limits::Limit;
use crate::lower::{Field, Program};
use crate::verify::every_k::problem::{Obstacle, Problem};

/// Only the last steps of a longer run are shown.
const SHOWN_STEPS: usize = 24;

pub fn obstacle(error: Option<&Diagnostic>, lines: Vec<String>) -> Obstacle {
    Obstacle::Run { error: error.map(|error| (error.span().unwrap_or_default(), error.message.clone())), lines }
}

/// The true signals on some way from `root` to the leaf.
fn signals_to(draft: &Draft, root: Ref, leaf: Ref, visited: &mut [bool]) -> Option<Vec<u32>> {
    if root.is_leaf() || std::mem::replace(&mut visited[root.index()], true) {
        return (root == leaf).then(Vec::new);
    }
    let node = draft.nodes[root.index()];
    let by_high = |visited| signals_to(draft, node.high, leaf, visited).map(|rest| [vec![node.signal], rest].concat());
    signals_to(draft, node.low, leaf, visited).or_else(|| by_high(visited))
}

fn input_to(draft: &Draft, branch: usize) -> Input {
    let leaf = Ref::leaf(draft.leaf_ends.partition_point(|&end| end as usize <= branch));
    let mut visited = vec![false; draft.nodes.len()];
    let on_mover = |(mover, &root)| Some(Input { mover, signals: signals_to(draft, root, leaf, &mut visited)? });
    (0..).zip(&draft.roots).find_map(on_mover).expect("every leaf lies below a root")
}

struct Narrator<'a> {
    problem: &'a Problem,
    program: &'a Program,
    size: usize,
}

impl Narrator<'_> {
    /// The variables that differ from `before`. The outsider's are left out.
    fn differences(&self, before: &[u64], after: &[u64]) -> Vec<String> {
        let (layout, model) = (&self.program.layout, &self.program.model);
        let outsider = model.sorts.first(self.problem.sort) + self.size;
        let differs = |&(slot, field): &(usize, &Field)| {
            field.get(before) != field.get(after) && !layout.slots.processes_of(slot as u32).contains(&outsider)
        };
        let show = |(slot, field): (usize, &Field)| {
            let (ty, value) = (model.variables[layout.variable(slot)].domain.ty(), field.get(after));
            let is_outsider = self.problem.is_process(ty) && value == self.size as i64;
            format!(
                "{} = {}",
                layout.name(model, slot),
                if is_outsider { "another".into() } else { model.show(ty, value) }
            )
        };
        layout.fields.iter().enumerate().filter(differs).map(show).collect()
    }

    /// The state that the run is shown from.
    fn opening(&self, skipped: usize, state: &[u64]) -> String {
        let when = if skipped > 0 { format!("after {skipped} steps") } else { "at the start".to_owned() };
        let values = self.differences(&vec![0; state.len()], state);
        let rest = if values.is_empty() { "every variable" } else { "every other variable" };
        let values = [values, vec![format!("{rest} has the first value of its type")]].concat().join(", ");
        format!("{} processes {when}: {values}", self.size)
    }

    fn mover(&self, input: &Input) -> String {
        let names = self.program.alphabet().input_names(input).join(" ");
        if names.is_empty() { "an idle step".to_owned() } else { names }
    }
}

/// The instances on the way to the alarm, from the start on.
fn chain(closure: &Closure, alarm: &Alarm) -> Vec<Instance> {
    let earlier = |instance: &&Instance| closure.views[instance.newest_view].origin.as_ref();
    let mut chain: Vec<Instance> = std::iter::successors(Some(&alarm.instance), earlier).cloned().collect();
    chain.reverse();
    chain
}

pub fn describe(
    problem: &Problem,
    program: &Program,
    closure: &mut Closure,
    stepping: &mut Stepping,
    alarm: &Alarm,
) -> Result<Vec<String>, Limit> {
    let (chain, size) = (chain(closure, alarm), alarm.instance.part.size());
    let (narrator, codec) = (Narrator { problem, program, size }, stepping.codec);
    let (orders, mut budget) = (selections(size, size, closure.is_ordered), Budget::unbounded(&stepping.draft.limits));
    let (mut lines, mut reached) = (Vec::new(), None::<Vec<u64>>);
    let skipped = chain.len().saturating_sub(SHOWN_STEPS);
    for (step, instance) in chain.iter().enumerate().skip(skipped) {
        let state_of = |part: Part| codec.decode(&part, &closure.tables).expect("it has been stepped");
        let states = orders.iter().map(|order| state_of(instance.part.select(order)));
        let changes = |state: &Vec<u64>| {
            let fields = program.layout.fields.iter();
            fields.filter(|field| reached.as_ref().is_some_and(|it| field.get(it) != field.get(state))).count()
        };
        let state = states.min_by_key(changes).expect("there is an order");
        match reached.as_ref().map(|reached| narrator.differences(reached, &state)) {
            None => lines.push(narrator.opening(skipped, &state)),
            Some(values) if values.is_empty() => {}
            Some(values) => lines.push(format!("   suppose that {}", values.join(", "))),
        }
        match stepping.step(&state, &mut budget) {
            Ok(()) => {}
            Err(Halt::Limit(limit)) => return Err(limit),
            Err(Halt::Fault(_, input)) => {
                lines.push(format!("{}. {}: the error", step + 1, narrator.mover(&input)));
                break;
            }
        }
        let leads_on = |&branch: &usize| match chain.get(step + 1) {
            None => stepping.breaks_invariant(branch),
            Some(next) => {
                let part = codec.encode(stepping.draft.branch(branch).1, &mut closure.tables);
                closure.views_of(&part).any(|(_, number)| number == Some(next.newest_view))
            }
        };
        let branch = (0..stepping.draft.branch_count()).find(leads_on).expect("this step was taken before");
        let (mover, next) = (narrator.mover(&input_to(&stepping.draft, branch)), stepping.draft.branch(branch).1);
        lines.push(if step + 1 < chain.len() {
            format!("{}. {mover}: {}", step + 1, narrator.differences(&state, next).join(", "))
        } else if problem.steps_matter {
            format!("{}. {mover}: the claim is false", step + 1)
        } else {
            "the claim is false here".to_owned()
        });
        reached = Some(next.to_vec());
    }
    Ok(lines)
}
