//! The quantities that divide two averages: `per`, and the mean and the quantiles of a delay.
//!
//! An adversary's best ratio is another problem than its best average, so these need a load that leaves it no say.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::case::{Demand, Extreme, Orbit, Task};
use super::decisions::Decisions;
use super::observer::part_text;
use super::solver::{Accuracy, Aim, Bounds, Delays, Objective, Solver, Value};
use super::space::Space;
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::ir::SINK;
use crate::limits::Stop;
use crate::model::{Expr, ExprKind, Quantity};

/// A quantity's decision process, and what the adversary chooses in it.
struct Explored {
    decisions: Decisions,
    /// The states in which a delay is running.
    running: FixedBitSet,
    free_inputs: Vec<String>,
    free_moves: bool,
}

fn explore(space: &mut Space, quantity: &Quantity, orbit: &mut Orbit) -> Result<Explored, Stop> {
    let explored = space.explore(usize::MAX);
    let graph = space.graph();
    orbit.states = orbit.states.max(graph.state_count());
    explored?;
    orbit.is_explored = true;
    let decisions = Decisions::new(graph, space.marks, quantity, space.limits())?;
    let (mut running, mut read) = (FixedBitSet::with_capacity(decisions.mdp.state_count()), BTreeSet::new());
    for state in SINK + 1..graph.expanded() {
        let is_outlasted = |edge| space.marks.is_outlasted(graph.letters.get(graph.label(edge).letter));
        let edges = graph.edges_of(state).iter().filter(|&&edge| is_outlasted(edge));
        running.extend(edges.map(|edge| edge.next as usize - 1));
        read.extend(graph.step(state).nodes.iter().map(|node| node.signal));
    }
    let inputs = &graph.alphabet.inputs;
    let families: BTreeSet<usize> = read.into_iter().map(|signal| inputs.locate(signal).0).collect();
    let free_inputs = families.into_iter().map(|family| inputs.families()[family].name.clone()).collect();
    Ok(Explored { decisions, running, free_inputs, free_moves: graph.alphabet.mover_count() > 1 })
}

impl Task<'_> {
    fn explored(&self, quantity: Quantity, group: &Group, orbit: &mut Orbit) -> Result<Explored, Stop> {
        self.in_space(Some(quantity.clone()), group, |space| explore(space, &quantity, orbit))
    }

    fn choice_matters(&self, explored: &Explored) -> Stop {
        let (model, names) = (self.measured.model, explored.free_inputs.join(", "));
        let inputs = explored.free_inputs.iter().map(|name| format!("`{name}`"));
        let chosen = Vec::from_iter(explored.free_moves.then(|| "who moves".to_owned()).into_iter().chain(inputs));
        let message = format!("`{}` depends on what an adversary chooses: {}", self.measure.name, chosen.join(", "));
        let error =
            Diagnostic::error("E1207", message).at(self.measure.span, "a ratio or a delay needs random traffic");
        let help = match self.measure.load.map(|load| &model.loads[load]) {
            _ if explored.free_moves => "use `schedule synchronous`, and draw who moves with `uniform`".to_owned(),
            Some(load) => format!("let the load `{}` drive `{names}` too", load.name),
            None => format!("measure it `under` a load: `load traffic drives {names} {{ ... }}`"),
        };
        error.help(help).in_sources(&model.sources).into()
    }

    fn zero_divisor(&self, message: &str, place: &Expr, label: &str) -> Stop {
        let error = Diagnostic::error("E1208", format!("`{}` divides by 0: {message}", self.measure.name));
        error.at(place.span, label).in_sources(&self.measured.model.sources).into()
    }

    /// Bounds that hold whatever the adversary does.
    fn settled_average(&self, explored: &Explored, accuracy: &Accuracy) -> Result<Bounds, Stop> {
        let Decisions { mdp, rewards, .. } = &explored.decisions;
        let extreme = |aim| {
            let value = Solver::new(mdp, Objective::Average(rewards), aim, self.limits)?.value(accuracy)?;
            Ok::<_, Stop>(value.finite().expect("an average is finite").clone())
        };
        let least = extreme(Aim::Least)?;
        let most = if mdp.is_chain() { least.clone() } else { extreme(Aim::Most)? };
        if least.upper < most.lower {
            return Err(self.choice_matters(explored));
        }
        Ok(Bounds { lower: least.lower, upper: most.upper })
    }

    /// A stated bound that lies between the bounds on the value is settled exactly.
    fn conclude(
        &self,
        mut value: impl FnMut(&Accuracy) -> Result<Value, Stop>,
        orbit: &mut Orbit,
        demands: &[&Demand],
    ) -> Result<(), Stop> {
        let extremes = |value: Value| [(); 2].map(|()| Some(Extreme { value: value.clone(), idling: None, run: None }));
        let found = value(self.accuracy)?;
        let is_open = demands.iter().any(|demand| demand.is_met_by(&found).is_none());
        orbit.extremes = extremes(found);
        if is_open {
            orbit.extremes = extremes(value(&Accuracy::Exact)?);
        }
        Ok(())
    }

    pub(super) fn ratio(
        &self,
        [amount, per]: [&Expr; 2],
        group: &Group,
        orbit: &mut Orbit,
        demands: &[&Demand],
    ) -> Result<(), Stop> {
        let top = self.explored(Quantity::Average(amount.clone()), group, orbit)?;
        let bottom = self.explored(Quantity::Average(per.clone()), group, orbit)?;
        let value = |accuracy: &Accuracy| {
            let dividend = self.settled_average(&top, &accuracy.divided(8))?;
            let divisor = self.settled_average(&bottom, &accuracy.divided(8))?;
            let ratio = dividend.divided_by(&divisor).ok_or_else(|| {
                let message = format!("the average of `{}` is 0", part_text(self.measured.model, per));
                self.zero_divisor(&message, per, "this is the divisor")
            })?;
            Ok(Value::Finite(accuracy.shorten(ratio)))
        };
        self.conclude(value, orbit, demands)
    }

    pub(super) fn delay(
        &self,
        quantity: &Quantity,
        group: &Group,
        orbit: &mut Orbit,
        demands: &[&Demand],
    ) -> Result<(), Stop> {
        let Quantity::Delay { quantile, from, .. } = quantity else { unreachable!("it is asked only of a delay") };
        let mut explored = self.explored(quantity.clone(), group, orbit)?;
        let Explored { decisions, running, .. } = &explored;
        if !decisions.mdp.is_chain() {
            let (is_running, budget) =
                (|state: u32| running.contains(state as usize), &mut Budget::unbounded(self.limits));
            if !decisions.mdp.has_only_alike_choices(&decisions.rewards, is_running, budget)? {
                return Err(self.choice_matters(&explored));
            }
            let (chain, states) = decisions.under(|state| decisions.mdp.choices(state).start);
            let running = (0..states.len()).filter(|&state| is_running(states[state])).collect();
            (explored.decisions, explored.running) = (chain, running);
        }
        let Decisions { mdp, rewards, .. } = explored.decisions;
        let mut delays = Delays::new(&mdp, explored.running, rewards, self.limits);
        let value = |accuracy: &Accuracy| {
            let value = match quantile.as_ref().map(|fraction| &fraction.kind) {
                Some(ExprKind::Number(fraction)) => delays.quantile(fraction)?,
                _ => delays.mean(accuracy)?,
            };
            value.ok_or_else(|| self.zero_divisor("in the long run, no delay begins", from, "this stops happening"))
        };
        self.conclude(value, orbit, demands)?;
        if self.wants_distribution {
            orbit.distribution = delays.distribution()?;
        }
        Ok(())
    }
}
