//! An explored machine with no inputs left, as a Markov chain whose output letters are counted.

use fixedbitset::FixedBitSet;

use super::lumping::lumped;
use crate::budget::Budget;
use crate::ir::{Explored, Explorer, Machine, SINK, StateId, Transducer};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::Mark;
use crate::measure::{Accuracy, Aim, Bounds, Delays, Mdp, MdpBuilder, Objective, Solver, Value, shares};
use crate::number::Rational;

/// About what lumping takes for each branch.
const LUMPING_WORK: u64 = 16;
/// A quantile may take the first, which is about a second, and the second for each branch.
const QUANTILE_WORK: [u64; 2] = [1 << 26, 1 << 8];

/// Only its letters mean anything: a state may stand for several of the machine's.
pub struct Chain {
    graph: Transducer,
    mdp: Mdp,
    has_one_run: bool,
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
            budget.charge(LUMPING_WORK * explorer.transducer().branch_count() as u64);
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
    fn new(graph: Transducer, limits: &Limits) -> Result<Option<Chain>, Stop> {
        if (SINK + 1..graph.expanded()).any(|state| graph.edges_of(state).iter().any(|edge| edge.next == SINK)) {
            return Ok(None);
        }
        let has_one_run = graph.start.len() == 1 && graph.branch_count() == graph.state_count();
        // A single run needs no equations.
        let graph = if has_one_run { graph } else { lumped(&graph, limits)?.unwrap_or(graph) };
        Ok(Some(Chain::unlumped(graph, has_one_run, limits)?))
    }

    fn unlumped(graph: Transducer, has_one_run: bool, limits: &Limits) -> Result<Chain, Limit> {
        let mut builder = MdpBuilder::default();
        for state in 0..graph.expanded() {
            limits.check()?;
            for &edge in graph.edges_of(state) {
                builder.branch(edge.next, &graph.label(edge).probability);
            }
            builder.end_choice();
            builder.end_state();
        }
        Ok(Chain { mdp: builder.finish(graph.start.clone()), graph, has_one_run })
    }

    pub fn branch_count(&self) -> usize {
        self.graph.branch_count()
    }

    pub fn has_one_run(&self) -> bool {
        self.has_one_run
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

    /// For each state, the probability that its letter counts.
    fn rewards(&self, counts: impl Fn(&[u64]) -> bool) -> Vec<Rational> {
        let chance = |state: StateId| {
            let labels = self.graph.edges_of(state).iter().map(|&edge| self.graph.label(edge));
            labels.filter(|label| counts(self.graph.letters.get(label.letter))).map(|label| &label.probability).sum()
        };
        (0..self.graph.expanded()).map(chance).collect()
    }

    /// As [`Chain::bounds`], but it never turns to exact values. `None` if floating point is too coarse.
    pub fn estimate(
        &self,
        counts: impl Fn(&[u64]) -> bool,
        precision: &Rational,
        budget: &mut Budget,
    ) -> Result<Option<Bounds>, Limit> {
        budget.spend(4 * self.branch_count() as u64)?;
        let rewards = self.rewards(counts);
        let mut solver = Solver::new(&self.mdp, Objective::Average(&rewards), Aim::Most, &budget.limits)?;
        Ok(solver.bounds(precision, budget)?.map(|bounds| bounds.shortened(precision)))
    }

    /// Of the numbers of steps for which a port waits before it is served. `None` if they are too many to follow.
    pub fn quantile(
        &self,
        [served, waits]: [Mark; 2],
        fraction: &Rational,
        limits: &Limits,
    ) -> Result<Option<Value>, Limit> {
        // Lumping forgets whether the port waited, so here each state comes with that.
        let (graph, mut builder, mut states, mut begins) = (&self.graph, MdpBuilder::default(), Vec::new(), Vec::new());
        let mut numbers = vec![[None; 2]; graph.states.len()];
        let mut number = |state: StateId, waited: bool, states: &mut Vec<_>| {
            *numbers[state as usize][usize::from(waited)].get_or_insert_with(|| {
                states.push((state, waited));
                states.len() as u32 - 1
            })
        };
        let start =
            graph.start.iter().map(|(state, mass)| (number(*state, false, &mut states), mass.clone())).collect();
        while let Some(&(state, waited)) = states.get(begins.len()) {
            limits.check()?;
            let mut asks = Rational::ZERO;
            for (next, label) in graph.edges_of(state).iter().map(|&edge| (edge.next, graph.label(edge))) {
                let letter = graph.letters.get(label.letter);
                builder.branch(number(next, waits.is_in(letter), &mut states), &label.probability);
                if !waited && (served.is_in(letter) || waits.is_in(letter)) {
                    asks += &label.probability;
                }
            }
            builder.end_choice();
            builder.end_state();
            begins.push(asks);
        }
        let mut running = FixedBitSet::with_capacity(states.len());
        running.extend((0..states.len()).filter(|&state| states[state].1));
        let (mdp, work) = (builder.finish(start), QUANTILE_WORK[0] + QUANTILE_WORK[1] * self.branch_count() as u64);
        match Delays::new(&mdp, running, begins, limits).within(work).quantile(fraction) {
            Err(Limit::Work(_)) => Ok(None),
            found => Ok(found?.or(Some(Value::Finite(Bounds::exact(Rational::ZERO))))),
        }
    }

    /// Proved bounds on the long-run fraction of the steps whose letter counts.
    pub fn bounds(
        &self,
        counts: impl Fn(&[u64]) -> bool,
        accuracy: &Accuracy,
        limits: &Limits,
    ) -> Result<Bounds, Limit> {
        let rewards = self.rewards(counts);
        match Solver::new(&self.mdp, Objective::Average(&rewards), Aim::Most, limits)?.estimate(accuracy)? {
            Value::Finite(bounds) => Ok(bounds),
            Value::Infinite => unreachable!("an average of probabilities is at most 1"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::testing::{explore, seeded};

    /// Two pointers into a ring, and a mode. What it does depends on their difference, or in some also on one of them.
    fn ring(rng: &mut fastrand::Rng) -> String {
        let size = rng.usize(9..13);
        let mut test = || match rng.usize(..8) {
            0 => format!("a == {}", rng.usize(..size)),
            1 => "mode".to_owned(),
            _ => format!("(a - b) % {size} < {}", rng.usize(1..size)),
        };
        let [first, second, third, fourth] = [(); 4].map(|()| test());
        format!(
            "model m; processes 1; output x, y; var mode: bool = flip(1/3);
             var a: 0..{size} = uniform(n in 0..1); var b: 0..{size} = 0;
             process p {{ otherwise -> {{
               if flip(if {first} {{ 1/2 }} else {{ 1/3 }}) {{ a' = (a + 1) % {size}; if {second} {{ emit x; }} }}
               if flip(1/2) {{ b' = (b + 1) % {size}; if {third} && {fourth} {{ emit y; }} }} }} }}"
        )
    }

    #[test]
    fn lumping_keeps_the_frequency_of_each_letter() {
        let (limits, mut smaller) = (Limits::default(), 0);
        for text in seeded(12, ring) {
            let plain = Chain::unlumped(explore(&text), false, &limits).unwrap();
            let lumped = Chain::new(explore(&text), &limits).unwrap().unwrap();
            let [expected, found] = [&plain, &lumped].map(|chain| {
                let frequencies = chain.frequencies(&mut Budget::unbounded(&limits)).unwrap();
                BTreeMap::from_iter(frequencies.into_iter().filter(|(_, frequency)| !frequency.is_zero()))
            });
            assert_eq!(found, expected, "{text}");
            smaller += usize::from(4 * lumped.branch_count() < plain.branch_count());
        }
        assert!(smaller > 3, "{smaller}");
    }
}
