//! The coarsest bisimulation on a model and renamed copies of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::rejection::Checked;
use super::steps::{Diagram, Steps};
use crate::ir::{Digraph, Renaming, StateId, Transducer};
use crate::limits::Limits;

/// For each state of one copy, its class if it has one.
pub type Classes = Vec<Option<u32>>;

/// A copy, and a state of it.
type Member = (usize, StateId);

pub fn graph(transducer: &Transducer) -> Digraph {
    (0..transducer.expanded()).map(|state| transducer.edges_of(state).iter().map(|edge| edge.next)).collect()
}

#[derive(Default)]
struct Class {
    size: usize,
    /// Of its members that are not waiting to be looked at again.
    behaviour: Vec<Diagram>,
}

/// A state is looked at again only when a successor has got a new class, and the largest part of a class that falls
/// apart keeps the old one.
pub fn coarsest(transducer: &Transducer, copies: &[Renaming], limits: &Limits) -> Checked<Vec<Classes>> {
    let count = transducer.expanded() as usize;
    limits.check_memory(copies.len() * count * size_of::<(Option<u32>, Member)>())?;
    let (predecessors, mut steps) = (graph(transducer).reversed(count), Steps::new(transducer, limits));
    let mut class_of = vec![vec![Some(0); count]; copies.len()];
    let mut classes = vec![Class { size: copies.len() * count, ..Class::default() }];
    let mut waiting: BTreeSet<Member> =
        (0..copies.len()).flat_map(|copy| predecessors.nodes().map(move |state| (copy, state))).collect();
    while !waiting.is_empty() {
        let mut parts: BTreeMap<(usize, Vec<Diagram>), Vec<Member>> = BTreeMap::new();
        for (copy, state) in std::mem::take(&mut waiting) {
            let class = class_of[copy][state as usize].unwrap_or_default() as usize;
            classes[class].size -= 1;
            parts.entry((class, steps.of(state, &copies[copy], &class_of[copy])?)).or_default().push((copy, state));
        }
        let mut parts = Vec::from_iter(parts);
        parts.sort_by_key(|(_, states)| Reverse(states.len()));
        for ((old, behaviour), states) in parts {
            if classes[old].size == 0 || classes[old].behaviour == behaviour {
                classes[old] = Class { size: classes[old].size + states.len(), behaviour };
                continue;
            }
            for &(copy, state) in &states {
                class_of[copy][state as usize] = Some(classes.len() as u32);
                waiting.extend(predecessors.successors(state).iter().map(|&before| (copy, before)));
            }
            classes.push(Class { size: states.len(), behaviour });
        }
    }
    Ok(class_of)
}
