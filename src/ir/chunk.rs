//! Expands consecutive states against a transducer's tables as they stand, for the explorer to merge.

use std::ops::Range;

use super::draft::Branch;
use super::rows::push_words;
use super::transducer::Shapes;
use super::{Draft, Edge, Halt, Machine, Rows, SINK, StateId, Step, Stepper, Transducer};
use crate::limits::Limits;
use crate::number::Rational;

const UNKNOWN: u32 = Rows::ABSENT;
const MOST_RESERVED_EDGES: usize = 1 << 13;

pub struct Worker<'m> {
    pub stepper: Box<dyn Stepper + 'm>,
    pub draft: Draft,
    leaf_ends: Vec<u32>,
    /// The next states of the chunk at hand, and then their numbers.
    targets: Vec<u64>,
    ids: Vec<u32>,
}

/// The steps of consecutive states. What the tables lacked is listed, with the positions of its edges.
#[derive(Default)]
pub struct Chunk {
    pub shapes: Shapes,
    /// For each state, its shape in `shapes` and where its edges end.
    pub steps: Vec<(u32, usize)>,
    pub edges: Vec<Edge>,
    pub new_states: Vec<u64>,
    pub edges_to_new_states: Vec<u32>,
    pub new_letters: Vec<u64>,
    pub new_labels: Vec<(usize, Rational)>,
    /// Why the state after the last of `steps` has none.
    pub halt: Option<Halt>,
    pub work: usize,
    pub effort: u64,
}

impl Chunk {
    /// Their next states are added to `targets`.
    #[inline(never)]
    fn add_edges(&mut self, known: &Transducer, draft: &Draft, branches: Range<usize>, targets: &mut Vec<u64>) {
        let (first, mut has_new_labels) = (self.edges.len(), false);
        let mut edge = |label: Option<u32>| {
            has_new_labels |= label.is_none();
            Edge { label: label.unwrap_or(UNKNOWN), next: UNKNOWN }
        };
        if let Some((keys, probabilities)) = draft.short_branches(branches.clone()) {
            // With constant widths the loops over words vanish.
            targets.extend(keys.iter().map(|&[_, next]| next));
            self.edges.extend(keys.iter().zip(probabilities).map(|(key, it)| edge(known.find_label(&key[..1], it))));
        } else {
            for (letter, next, probability) in branches.clone().map(|branch| draft.branch(branch)) {
                self.edges.push(edge(known.find_label(letter, probability)));
                push_words(targets, next);
            }
        }
        if has_new_labels {
            self.list_new_labels(first, branches.map(|branch| draft.branch(branch)));
        }
    }

    #[cold]
    fn list_new_labels<'d>(&mut self, first_edge: usize, branches: impl Iterator<Item = Branch<'d>>) {
        for (edge, (letter, _, probability)) in (first_edge..).zip(branches) {
            if self.edges[edge].label == UNKNOWN {
                self.new_letters.extend_from_slice(letter);
                self.new_labels.push((edge, probability.clone()));
            }
        }
    }

    /// Numbers the next states that are known. There is a target for each edge.
    #[inline(never)]
    fn look_up_states(&mut self, known: &Rows, targets: &[u64], ids: &mut Vec<u32>) {
        ids.clear();
        known.find_all(targets, ids);
        for (edge, &id) in self.edges.iter_mut().zip(&*ids) {
            edge.next = if edge.next == SINK { SINK } else { id };
        }
        // Which edges are new cannot be predicted, so they are listed without a branch.
        let mut count = 0;
        for position in 0..ids.len() {
            let is_new = ids[position] == UNKNOWN;
            ids[count] = position as u32;
            count += usize::from(is_new);
        }
        self.edges_to_new_states = ids[..count].to_vec();
        self.new_states.reserve(count * known.width());
        for &position in &ids[..count] {
            push_words(&mut self.new_states, &targets[position as usize * known.width()..][..known.width()]);
        }
    }
}

impl<'m> Worker<'m> {
    pub fn new(machine: &'m dyn Machine, limits: &Limits) -> Worker<'m> {
        let (stepper, draft) = (machine.stepper(), Draft::new(machine, limits));
        Worker { stepper, draft, leaf_ends: Vec::new(), targets: Vec::new(), ids: Vec::new() }
    }

    pub fn expand(&mut self, known: &Transducer, states: Range<StateId>) -> Chunk {
        let expected = (states.len() * known.edges.len().div_ceil(known.expanded() as usize)).min(MOST_RESERVED_EDGES);
        let mut chunk = Chunk { edges: Vec::with_capacity(expected), ..Chunk::default() };
        self.targets.clear();
        for state in states {
            self.draft.clear();
            if let Err(halt) = self.stepper.step(known.states.get(state), None, &mut self.draft) {
                chunk.halt = Some(halt);
                break;
            }
            self.record(known, &mut chunk);
            if chunk.edges.len() > self.draft.max_branches {
                break;
            }
        }
        chunk.look_up_states(&known.states, &self.targets, &mut self.ids);
        Chunk { work: self.draft.work, effort: self.draft.effort, ..chunk }
    }

    #[inline(never)]
    fn record(&mut self, known: &Transducer, chunk: &mut Chunk) {
        let (draft, targets) = (&self.draft, &mut self.targets);
        self.leaf_ends.clone_from(&draft.leaf_ends);
        let mut rest = 0..draft.branch_count();
        if let Some(sink) = draft.sink() {
            rest.start = draft.leaf(sink).start;
            chunk.add_edges(known, draft, 0..rest.start, targets);
            chunk.edges.push(Transducer::INTO_SINK);
            // Any row that is known will do.
            push_words(targets, known.states.get(SINK + 1));
            self.leaf_ends[sink..].iter_mut().for_each(|end| *end += 1);
        }
        chunk.add_edges(known, draft, rest, targets);
        let step = Step { roots: &draft.roots, nodes: &draft.nodes, leaf_ends: &self.leaf_ends, edges: &[] };
        let repeated =
            chunk.steps.last().map(|&(shape, _)| shape).filter(|&last| chunk.shapes.get(last).has_shape_of(&step));
        chunk.steps.push((repeated.unwrap_or_else(|| chunk.shapes.intern(&step)), chunk.edges.len()));
    }
}
