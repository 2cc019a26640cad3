//! An explored machine with no inputs left, as a Markov chain whose output letters are counted.

use crate::budget::Budget;
use crate::ir::{Explored, Explorer, Machine, SINK, StateId, Transducer};
use crate::limits::{Limit, Limits, Stop};
use crate::measure::{Accuracy, Aim, Bounds, Mdp, MdpBuilder, Objective, Solver, Value, shares};
use crate::number::Rational;

pub struct Chain {
    graph: Transducer,
    mdp: Mdp,
}

/// The work on a chain, from turn to turn.
#[derive(Default)]
pub struct Building {
    explored: Option<Explored>,
    chain: Option<Chain>,
}

impl Building {
    /// None if a run can get to where every input breaks an assumption. The machine is the same in every call.
    pub fn finish(
        &mut self,
        machine: &dyn Machine,
        max_branches: usize,
        budget: &mut Budget,
    ) -> Result<Option<&Chain>, Stop> {
        if self.chain.is_none() {
            let (mut explorer, mut result) = (Explorer::resume(machine, self.explored.take(), &budget.limits), Ok(()));
            while result.is_ok() && !explorer.is_complete() {
                result = explorer.deepen(max_branches, budget);
            }
            if let Err(stop) = result {
                self.explored = Some(explorer.explored);
                return Err(stop);
            }
            self.chain = Chain::new(explorer.explored.transducer, &budget.limits)?;
        }
        Ok(self.chain.as_ref())
    }

    pub fn bytes(&self) -> usize {
        let chain = self.chain.as_ref().map_or(0, |chain| 3 * chain.graph.bytes());
        chain + self.explored.as_ref().map_or(0, |explored| explored.transducer.bytes())
    }
}

impl Chain {
    fn new(graph: Transducer, limits: &Limits) -> Result<Option<Chain>, Limit> {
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
