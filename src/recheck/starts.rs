//! The uniform start and the steady one.

use std::collections::BTreeMap;

use super::classes::{coarsest, graph};
use super::rejection::Checked;
use crate::ir::{Digraph, SINK, StateId, Transducer};
use crate::limits::Limits;
use crate::number::Rational;

/// The states of the components that a run can leave only for the sink.
pub fn steady_states(transducer: &Transducer, limits: &Limits) -> Checked<Vec<StateId>> {
    let graph = graph(transducer);
    let component = graph.components(limits)?;
    let stays = |&state: &StateId| {
        graph
            .successors(state)
            .iter()
            .all(|&next| next == SINK || component[next as usize] == component[state as usize])
    };
    let members = Digraph::members(&component);
    let closed = members.nodes().map(|number| members.successors(number)).filter(|states| states.iter().all(stays));
    Ok(closed.flatten().copied().filter(|&state| state != SINK).collect())
}

/// Bisimilar states, and the probability of starting in one of them. Which one is nobody's concern.
pub type Share = (Vec<StateId>, Rational);

/// Every class of bisimilar states that has one of `states`, with the same probability.
pub fn among(
    states: impl IntoIterator<Item = StateId>,
    transducer: &Transducer,
    limits: &Limits,
) -> Checked<Vec<Share>> {
    let classes = coarsest(transducer, &[transducer.alphabet.identity()], limits)?.remove(0);
    let mut members: BTreeMap<_, _> = states.into_iter().map(|state| (classes[state as usize], Vec::new())).collect();
    for state in SINK + 1..transducer.expanded() {
        members.entry(classes[state as usize]).and_modify(|members| members.push(state));
    }
    let count = members.len() as i64;
    Ok(members.into_values().map(|members| (members, Rational::new(1, count))).collect())
}
