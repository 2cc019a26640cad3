//! The uniform start and the steady one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::rejection::Checked;
use super::steps::{Diagram, Steps};
use crate::ir::{Digraph, SINK, StateId, Transducer};
use crate::limits::Limits;
use crate::number::Rational;

fn graph(transducer: &Transducer) -> Digraph {
    (0..transducer.expanded()).map(|state| transducer.edges_of(state).iter().map(|edge| edge.next)).collect()
}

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

#[derive(Default)]
struct Class {
    size: usize,
    /// Of its members that are not waiting to be looked at again.
    behaviour: Vec<Diagram>,
}

/// The class of each state under the coarsest bisimulation. A state is looked at again only when a successor has got
/// a new class, and the largest part of a class that falls apart keeps the old one.
fn bisimulation(transducer: &Transducer, limits: &Limits) -> Checked<Vec<Option<u32>>> {
    let (count, unchanged) = (transducer.expanded() as usize, transducer.alphabet.identity());
    let (predecessors, mut steps) = (graph(transducer).reversed(count), Steps::new(transducer, limits));
    let (mut class_of, mut classes) = (vec![Some(0); count], vec![Class { size: count, ..Class::default() }]);
    let mut waiting: BTreeSet<StateId> = predecessors.nodes().collect();
    while !waiting.is_empty() {
        let mut parts: BTreeMap<(usize, Vec<Diagram>), Vec<StateId>> = BTreeMap::new();
        for state in std::mem::take(&mut waiting) {
            let class = class_of[state as usize].unwrap_or_default() as usize;
            classes[class].size -= 1;
            parts.entry((class, steps.of(state, &unchanged, &class_of)?)).or_default().push(state);
        }
        let mut parts = Vec::from_iter(parts);
        parts.sort_by_key(|(_, states)| Reverse(states.len()));
        for ((old, behaviour), states) in parts {
            if classes[old].size == 0 || classes[old].behaviour == behaviour {
                classes[old] = Class { size: classes[old].size + states.len(), behaviour };
                continue;
            }
            for &state in &states {
                class_of[state as usize] = Some(classes.len() as u32);
                waiting.extend(predecessors.successors(state));
            }
            classes.push(Class { size: states.len(), behaviour });
        }
    }
    Ok(class_of)
}

/// Every class of bisimilar states that has one of `states`, with the same probability, which one member holds.
pub fn among(
    states: impl IntoIterator<Item = StateId>,
    transducer: &Transducer,
    limits: &Limits,
) -> Checked<Vec<(StateId, Rational)>> {
    let classes = bisimulation(transducer, limits)?;
    let members: BTreeMap<_, StateId> = states.into_iter().map(|state| (classes[state as usize], state)).collect();
    Ok(members.values().map(|&state| (state, Rational::new(1, members.len() as i64))).collect())
}
