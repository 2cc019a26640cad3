//! An explored machine with no inputs left, as a Markov chain whose output letters are counted.

use crate::budget::Budget;
use crate::ir::{Explorer, Machine, SINK, StateId, Transducer};
use crate::limits::{Limit, Limits, Stop};
use crate::measure::{Accuracy, Aim, Bounds, Mdp, MdpBuilder, Objective, Solver, Value, shares};
use crate::number::Rational;

pub struct Chain {
    graph: Transducer,
    mdp: Mdp,
}

impl Chain {
    /// None if a run can break an assumption.
    pub fn new(machine: &dyn Machine, max_branches: usize, limits: &Limits) -> Result<Option<Chain>, Stop> {
        let graph = Explorer::build_within(machine, max_branches, limits)?;
        let mut builder = MdpBuilder::default();
        for state in 0..graph.expanded() {
            limits.check()?;
            for &edge in graph.edges_of(state) {
                if edge.next == SINK && state != SINK {
                    return Ok(None);
                }
                builder.branch(edge.next, &graph.label(edge).probability);
            }
            builder.end_choice();
            builder.end_state();
        }
        Ok(Some(Chain { mdp: builder.finish(graph.start.clone()), graph }))
    }

    pub fn branch_count(&self) -> usize {
        self.graph.branch_count()
    }

    pub fn has_one_run(&self) -> bool {
        self.graph.start.len() == 1 && self.graph.branch_count() == self.graph.state_count()
    }

    /// Each output letter, with the expected long-run fraction of the steps that emit it.
    pub fn frequencies(&self, budget: &mut Budget) -> Result<Vec<(&[u64], Rational)>, Limit> {
        let mut frequencies = vec![Rational::ZERO; self.graph.letters.len()];
        for (state, share) in (0..).zip(shares(&self.mdp, budget)?).filter(|(_, share)| !share.is_zero()) {
            for label in self.graph.edges_of(state).iter().map(|&edge| self.graph.label(edge)) {
                budget.spend_on(&share)?;
                frequencies[label.letter as usize] += &(&share * &label.probability);
            }
        }
        Ok((0..).zip(frequencies).map(|(letter, frequency)| (self.graph.letters.get(letter), frequency)).collect())
    }

    /// Proved bounds on the long-run fraction of the steps whose letter counts.
    pub fn bounds(
        &self,
        counts: impl Fn(&[u64]) -> bool,
        accuracy: &Accuracy,
        limits: &Limits,
    ) -> Result<Bounds, Limit> {
        let chance = |state: StateId| {
            let labels = self.graph.edges_of(state).iter().map(|&edge| self.graph.label(edge));
            labels.filter(|label| counts(self.graph.letters.get(label.letter))).map(|label| &label.probability).sum()
        };
        let rewards: Vec<Rational> = (0..self.graph.expanded()).map(chance).collect();
        match Solver::new(&self.mdp, Objective::Average(&rewards), Aim::Most, limits)?.estimate(accuracy)? {
            Value::Finite(bounds) => Ok(bounds),
            Value::Infinite => unreachable!("an average of probabilities is at most 1"),
        }
    }
}
