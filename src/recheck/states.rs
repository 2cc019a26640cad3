//! Which of the model's states a proof lists. The order of its variables, and of its states, does not matter.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Proof;
use super::proof::Copies;
use super::rejection::{Checked, Rejection, require};
use crate::ir::{Machine, SINK, StateId};

impl Proof {
    /// What is asked of the list whatever the model is.
    pub(super) fn check_list(&self, copies: usize) -> Checked<()> {
        let is_whole = self.classes.len() == copies && self.classes.iter().all(|row| row.len() == self.states.len());
        require(is_whole, || "the proof does not give each state a class under each generator".to_owned())?;
        if self.states.iter().all(Option::is_none) {
            return Err(Rejection::unlisted_state());
        }
        let mut seen = FxHashSet::default();
        let repeated = self.states.iter().position(|state| !seen.insert(state));
        repeated.map_or(Ok(()), |position| Err(Rejection::absent_state(position)))
    }

    /// The model's number for each listed state. Refused unless a run from the start stays among them.
    pub(super) fn locate(&self, machine: &dyn Machine, copies: &Copies) -> Checked<Vec<StateId>> {
        let Copies { transducer, start, limits, .. } = *copies;
        let described = |state| machine.describe(transducer.states.get(state));
        let own = described(SINK + 1);
        let mut places: BTreeMap<&str, usize> = own.iter().map(|(name, _)| name.as_str()).zip(0..).collect();
        // Variables that share a name cannot be told apart, so they never match.
        let order: Option<Vec<usize>> = self.variables.iter().map(|name| places.remove(name.as_str())).collect();
        let order = order
            .filter(|order| order.len() == own.len())
            .ok_or_else(|| Rejection::Refused("the proof is about other variables than the model has".to_owned()))?;

        let mut numbers = FxHashMap::default();
        for state in SINK + 1..transducer.expanded() {
            limits.check()?;
            let values = described(state);
            numbers.insert(Vec::from_iter(order.iter().map(|&place| &*values[place].1)).join(" "), state);
        }
        let number = |(values, position): (&Option<String>, usize)| match values {
            Some(values) => numbers.remove(values).ok_or_else(|| Rejection::absent_state(position)),
            None => Ok(SINK),
        };
        let states: Vec<StateId> = self.states.iter().zip(0..).map(number).collect::<Checked<_>>()?;
        let listed: FxHashSet<StateId> = states.iter().copied().collect();
        let is_closed = start.iter().all(|(members, _)| members.iter().any(|member| listed.contains(member)))
            && states.iter().flat_map(|&state| transducer.edges_of(state)).all(|edge| listed.contains(&edge.next));
        if is_closed { Ok(states) } else { Err(Rejection::unlisted_state()) }
    }
}
