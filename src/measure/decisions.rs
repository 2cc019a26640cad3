//! An explored observer as a Markov decision process.

use super::observer::{Ending, Marks};
use super::solver::{Mdp, MdpBuilder, Objective};
use crate::budget::Budget;
use crate::ir::{Edge, SINK, StateId, Step, Transducer};
use crate::limits::{Limit, Limits};
use crate::model::Quantity;
use crate::number::Rational;

/// A state's choices are its leaves that do not enter the sink, in their order. The states are the graph's without the
/// sink, and then one for each [`Ending`] unless the quantity is about the long run.
pub struct Decisions {
    pub mdp: Mdp,
    /// For each choice, the expected amount.
    pub rewards: Vec<Rational>,
    goal: u32,
}

/// Whether the adversary may not choose this leaf. Only the sink's own edge has label 0 and leads there.
pub fn is_forbidden(leaf: &[Edge]) -> bool {
    matches!(leaf, [Edge { label: 0, next: SINK }])
}

/// The first expanded state in which the adversary has no choice left.
pub fn dead_end(graph: &Transducer) -> Option<StateId> {
    (SINK + 1..graph.expanded()).find(|&state| graph.step(state).leaves().all(is_forbidden))
}

/// For each leaf, the fewest true inputs that lead to it.
fn inputs_needed(step: &Step) -> Vec<u32> {
    let mut needed = [step.nodes.len(), step.leaf_ends.len()].map(|count| vec![u32::MAX; count]);
    step.roots.iter().for_each(|root| needed[usize::from(root.is_leaf())][root.index()] = 0);
    for (position, node) in step.nodes.iter().enumerate().rev() {
        for (child, more) in [(node.low, 0), (node.high, 1)] {
            let here = needed[0][position].saturating_add(more);
            let there = &mut needed[usize::from(child.is_leaf())][child.index()];
            *there = here.min(*there);
        }
    }
    std::mem::take(&mut needed[1])
}

impl Decisions {
    pub fn new(graph: &Transducer, marks: &Marks, quantity: &Quantity, limits: &Limits) -> Result<Decisions, Limit> {
        let (mut builder, mut budget) = (MdpBuilder::default(), Budget::unbounded(limits));
        let (goal, mut rewards) = (graph.state_count() as u32, Vec::new());
        let letters = || graph.labels.iter().map(|label| graph.letters.get(label.letter));
        let weights: Vec<_> = graph.labels.iter().map(|label| builder.weight(&label.probability)).collect();
        let ends: Vec<_> = letters().map(|letter| marks.ending(letter).map(|it| goal + it as u32)).collect();
        let amounts: Vec<Rational> = letters().map(|letter| marks.amount(letter)).collect();
        let has_rewards = matches!(quantity, Quantity::Total { .. }) || quantity.is_long_run();
        for state in SINK + 1..=goal {
            let step = (state < graph.expanded()).then(|| graph.step(state));
            for leaf in step.into_iter().flat_map(Step::leaves).filter(|leaf| !is_forbidden(leaf)) {
                budget.spend(1 + leaf.len() as u64 / 4)?;
                for edge in leaf {
                    let target = ends[edge.label as usize].unwrap_or_else(|| edge.next - 1);
                    builder.weighted_branch(target, weights[edge.label as usize]);
                }
                builder.end_choice();
                if has_rewards {
                    let amount = |edge: &Edge| &amounts[edge.label as usize];
                    let earned = |sum: Rational, edge: &Edge| &sum + &(&graph.label(*edge).probability * amount(edge));
                    let is_certain = leaf.iter().all(|edge| amount(edge) == amount(&leaf[0]));
                    let reward =
                        if is_certain { amount(&leaf[0]).clone() } else { leaf.iter().fold(Rational::ZERO, earned) };
                    budget.spend_on(&reward)?;
                    rewards.push(reward);
                }
            }
            builder.end_state();
        }
        if !quantity.is_long_run() {
            [Ending::Goal, Ending::Rival].iter().for_each(|_| builder.end_state());
        }
        let start = graph.start.iter().map(|(state, mass)| (state - 1, mass.clone())).collect();
        Ok(Decisions { mdp: builder.finish(start), rewards, goal })
    }

    pub fn state_of(&self, ending: Ending) -> u32 {
        self.goal + ending as u32
    }

    pub fn is_ending(&self, state: u32) -> bool {
        state >= self.goal
    }

    pub fn objective(&self, quantity: &Quantity) -> Objective<'_> {
        let (goal, rewards) = (self.goal, &self.rewards[..]);
        match quantity {
            Quantity::Chance { within: Some(_), .. } => {
                Objective::ChanceWithin { goal, steps: quantity.deadline().map_or(0, |last| last + 1) }
            }
            Quantity::Chance { within: None, .. } | Quantity::ChanceBefore { .. } => Objective::Chance { goal },
            Quantity::Total { .. } => Objective::Total { rewards, goal },
            Quantity::Average(_) | Quantity::Ratio { .. } | Quantity::Delay { .. } => Objective::Average(rewards),
        }
    }

    /// The choice of a state that raises the fewest inputs.
    pub fn quietest_choice(&self, graph: &Transducer, state: u32) -> u32 {
        let step = graph.step(state + 1);
        let allowed = step.leaves().zip(inputs_needed(&step)).filter(|(leaf, _)| !is_forbidden(leaf));
        let quietest = allowed.zip(self.mdp.choices(state)).min_by_key(|((_, needed), _)| *needed);
        quietest.expect("the state has a choice").1
    }

    /// The chain that a policy leaves, and the state here of each of its own.
    pub fn under(&self, policy: impl Fn(u32) -> u32) -> (Decisions, Vec<u32>) {
        let goal = Some(self.goal).filter(|goal| self.mdp.states().contains(goal));
        let (mdp, states) = self.mdp.under(&policy, goal.as_slice());
        let choosers = states.iter().filter(|&&state| !self.mdp.choices(state).is_empty());
        let rewards = choosers.filter_map(|&state| self.rewards.get(policy(state) as usize)).cloned().collect();
        (Decisions { mdp, rewards, goal: 0 }, states)
    }
}
