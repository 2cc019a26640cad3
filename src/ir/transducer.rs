//! The explored transducer: for each state, a decision graph over the inputs that it reads.
//!
//! A graph reads an input at most once on a path, but paths may read in different orders. States that decide in
//! the same way share one shape, so that a state costs little more than its edges.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::rows::{hash_words, mix, same_words};
use super::{Alphabet, Input, Rows, bits};
use crate::number::Rational;

/// States are numbered in breadth-first order from 1.
pub type StateId = u32;

/// Where a false `assume` leads. It emits nothing and stays, and is not counted as a state.
pub const SINK: StateId = 0;

/// A node or a leaf of one state's graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ref(pub(super) u32);

impl Ref {
    const LEAF: u32 = 1 << 31;

    #[inline]
    pub fn leaf(leaf: usize) -> Ref {
        Ref(leaf as u32 | Ref::LEAF)
    }

    #[inline]
    pub fn is_leaf(self) -> bool {
        self.0 & Ref::LEAF != 0
    }

    /// Its position among the leaves, or among the nodes.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Ref::LEAF) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub signal: u32,
    pub low: Ref,
    pub high: Ref,
}

/// An output letter with a positive probability.
#[derive(Clone, Debug)]
pub struct Label {
    pub letter: u32,
    pub probability: Rational,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub label: u32,
    pub next: StateId,
}

/// What one state does. In a leaf, no two edges have the same letter and next state.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// One for each mover.
    pub roots: &'a [Ref],
    /// Children come before their parents.
    pub nodes: &'a [Node],
    pub leaf_ends: &'a [u32],
    pub edges: &'a [Edge],
}

impl<'a> Step<'a> {
    #[inline]
    pub fn leaf(&self, leaf: usize) -> &'a [Edge] {
        let start = leaf.checked_sub(1).map_or(0, |before| self.leaf_ends[before]);
        &self.edges[start as usize..self.leaf_ends[leaf] as usize]
    }

    pub fn leaves(self) -> impl Iterator<Item = &'a [Edge]> {
        (0..self.leaf_ends.len()).map(move |leaf| self.leaf(leaf))
    }

    /// The distribution on one input letter.
    pub fn on(&self, input: &Input) -> &'a [Edge] {
        let mut at = self.roots[input.mover as usize];
        while !at.is_leaf() {
            let node = self.nodes[at.index()];
            at = if input.signals.binary_search(&node.signal).is_ok() { node.high } else { node.low };
        }
        self.leaf(at.index())
    }

    /// An input that leads to this leaf, with few true signals.
    pub fn input_for(&self, leaf: usize) -> Input {
        const NEVER: u32 = u32::MAX;
        let mut costs: Vec<u32> = Vec::with_capacity(self.nodes.len());
        let cost = |costs: &[u32], at: Ref| match at.is_leaf() {
            true if at.index() == leaf => 0,
            true => NEVER,
            false => costs[at.index()],
        };
        for node in self.nodes {
            costs.push(cost(&costs, node.low).min(cost(&costs, node.high).saturating_add(1)));
        }
        let mover = (0..self.roots.len()).min_by_key(|&mover| cost(&costs, self.roots[mover])).unwrap_or(0);
        let (mut at, mut signals) = (self.roots[mover], Vec::new());
        while !at.is_leaf() {
            let node = self.nodes[at.index()];
            at = if cost(&costs, node.low) == costs[at.index()] { node.low } else { node.high };
            signals.extend((at == node.high).then_some(node.signal));
        }
        signals.sort_unstable();
        Input { mover: mover as u32, signals }
    }

    /// Each leaf that the first mover can reach with these values of some signals, and an input for it.
    pub fn inputs_given(&self, given: &[(u32, bool)]) -> Vec<(usize, Input)> {
        let high: Vec<u32> = given.iter().filter(|(_, value)| *value).map(|&(signal, _)| signal).collect();
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(self.roots[0], high)]);
        while let Some((at, mut signals)) = pending.pop() {
            if !seen.insert(at) {
                continue;
            } else if at.is_leaf() {
                signals.sort_unstable();
                found.push((at.index(), Input { mover: 0, signals }));
                continue;
            }
            let node = self.nodes[at.index()];
            match given.iter().find(|(signal, _)| *signal == node.signal) {
                Some(&(_, value)) => pending.push((if value { node.high } else { node.low }, signals)),
                None => pending.extend([(node.high, [&signals[..], &[node.signal]].concat()), (node.low, signals)]),
            }
        }
        found
    }

    fn shape_hash(&self) -> u64 {
        FxBuildHasher.hash_one((self.roots, self.nodes, self.leaf_ends))
    }

    pub(super) fn has_shape_of(&self, other: &Step) -> bool {
        self.roots == other.roots && self.nodes == other.nodes && self.leaf_ends == other.leaf_ends
    }
}

/// The graphs of steps, without their edges.
#[derive(Default)]
pub(super) struct Shapes {
    roots: Vec<Ref>,
    nodes: Vec<Node>,
    leaf_ends: Vec<u32>,
    /// Where each shape lies in the three tables.
    extents: Vec<[Range<usize>; 3]>,
    index: HashTable<(u64, u32)>,
}

impl Shapes {
    #[inline]
    pub fn get(&self, shape: u32) -> Step<'_> {
        let [roots, nodes, leaves] = self.extents[shape as usize].clone();
        Step { roots: &self.roots[roots], nodes: &self.nodes[nodes], leaf_ends: &self.leaf_ends[leaves], edges: &[] }
    }

    pub fn len(&self) -> usize {
        self.extents.len()
    }

    pub fn intern(&mut self, step: &Step) -> u32 {
        fn append<T: Copy>(table: &mut Vec<T>, items: &[T]) -> Range<usize> {
            table.extend_from_slice(items);
            table.len() - items.len()..table.len()
        }
        let hash = step.shape_hash();
        if let Some(&(_, shape)) = self.index.find(hash, |&(h, shape)| h == hash && self.get(shape).has_shape_of(step))
        {
            return shape;
        }
        let shape = self.len() as u32;
        self.extents.push([
            append(&mut self.roots, step.roots),
            append(&mut self.nodes, step.nodes),
            append(&mut self.leaf_ends, step.leaf_ends),
        ]);
        self.index.insert_unique(hash, (hash, shape), |&(hash, _)| hash);
        shape
    }

    fn bytes(&self) -> usize {
        (self.roots.len() + self.leaf_ends.len()) * 4 + self.nodes.len() * 12 + self.len() * 72
    }
}

pub struct Transducer {
    pub alphabet: Alphabet,
    pub start: Vec<(StateId, Rational)>,
    /// The packed states. Those from [`Transducer::expanded`] on have no step yet.
    pub states: Rows,
    /// Output letters as bits. Letter 0 is empty.
    pub letters: Rows,
    pub labels: Vec<Label>,
    label_index: HashTable<(u64, u32)>,
    pub(super) shapes: Shapes,
    pub(super) shape_of: Vec<u32>,
    /// Where each state's edges start, and then the total.
    pub(super) edge_starts: Vec<usize>,
    pub(super) edges: Vec<Edge>,
}

impl Transducer {
    /// The sink's only edge.
    pub(super) const INTO_SINK: Edge = Edge { label: 0, next: SINK };

    pub(super) fn new(alphabet: Alphabet, state_words: usize) -> Transducer {
        let (letter_words, roots) = (alphabet.letter_words(), vec![Ref::leaf(0); alphabet.mover_count()]);
        let mut transducer = Transducer {
            alphabet,
            start: Vec::new(),
            states: Rows::new(state_words),
            letters: Rows::new(letter_words),
            labels: Vec::new(),
            label_index: HashTable::new(),
            shapes: Shapes::default(),
            shape_of: vec![0],
            edge_starts: vec![0, 1],
            edges: vec![Transducer::INTO_SINK],
        };
        transducer.states.reserve_number();
        transducer.intern_label(&vec![0; letter_words], &Rational::ONE);
        transducer.shapes.intern(&Step { roots: &roots, nodes: &[], leaf_ends: &[1], edges: &[] });
        transducer
    }

    /// How many states have been found, the sink not counted.
    pub fn state_count(&self) -> usize {
        self.states.len() - 1
    }

    /// The states below this one have their step, the sink among them.
    pub fn expanded(&self) -> StateId {
        self.shape_of.len() as StateId
    }

    /// How many edges the expanded states have, the sink not counted.
    pub fn branch_count(&self) -> usize {
        self.edges.len() - 1
    }

    /// About how many branches the states that are found but not expanded have.
    pub fn next_layer_estimate(&self) -> usize {
        let expanded = self.expanded() as usize;
        (self.states.len() - expanded) * self.branch_count().div_ceil((expanded - 1).max(1))
    }

    pub fn bytes(&self) -> usize {
        let per_state = self.states.bytes() + self.shape_of.len() * 12;
        per_state + self.letters.bytes() + self.labels.len() * 96 + self.shapes.bytes() + self.edges.len() * 8
    }

    #[inline]
    pub fn edges_of(&self, state: StateId) -> &[Edge] {
        &self.edges[self.edge_starts[state as usize]..self.edge_starts[state as usize + 1]]
    }

    #[inline]
    pub fn step(&self, state: StateId) -> Step<'_> {
        Step { edges: self.edges_of(state), ..self.shapes.get(self.shape_of[state as usize]) }
    }

    /// States with the same number here have the same roots, nodes and leaf sizes.
    pub fn shape(&self, state: StateId) -> u32 {
        self.shape_of[state as usize]
    }

    #[inline]
    pub fn label(&self, edge: Edge) -> &Label {
        &self.labels[edge.label as usize]
    }

    /// The signals of an output letter, in increasing order.
    pub fn signals(&self, letter: u32) -> impl Iterator<Item = u32> + '_ {
        bits(self.letters.get(letter))
    }

    #[inline(always)]
    pub fn find_label(&self, letter: &[u64], probability: &Rational) -> Option<u32> {
        let key = label_key(letter, probability);
        let matches =
            |&(other, id): &(u64, u32)| other == key && (key & HASHED == 0 || self.is_label(id, letter, probability));
        self.label_index.find(hash_words(&[key]), matches).map(|entry| entry.1)
    }

    #[inline(never)]
    fn is_label(&self, id: u32, letter: &[u64], probability: &Rational) -> bool {
        let label = &self.labels[id as usize];
        label.probability == *probability && same_words(self.letters.get(label.letter), letter)
    }

    pub(super) fn intern_label(&mut self, letter: &[u64], probability: &Rational) -> u32 {
        self.find_label(letter, probability).unwrap_or_else(|| {
            let id = self.labels.len() as u32;
            self.labels.push(Label { letter: self.letters.intern(letter), probability: probability.clone() });
            let key = label_key(letter, probability);
            self.label_index.insert_unique(hash_words(&[key]), (key, id), |entry| hash_words(&[entry.0]));
            id
        })
    }
}

const HASHED: u64 = 1 << 63;

/// A short letter and a short fraction stand here whole, so that finding their label reads no other table.
/// Anything longer stands as its hash, marked [`HASHED`].
#[inline(always)]
fn label_key(letter: &[u64], probability: &Rational) -> u64 {
    match (letter, probability.small_parts()) {
        (&[letter], Some((top, bottom))) if letter >> 23 | (top | bottom) as u64 >> 20 == 0 => {
            letter << 40 | (top << 20 | bottom) as u64
        }
        _ => mix(hash_words(letter), probability.quick_hash()) | HASHED,
    }
}
