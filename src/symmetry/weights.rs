//! One step of a transducer as a matrix over the prime field: a combination of all letters' matrices.
//!
//! A decision on input s weighs its sides r[s] and 1 - r[s], and an output letter weighs by its signals' t. The
//! result is a polynomial in r and t from which every letter's matrix can be read off, yet one pass over the
//! decision graphs applies it.

use super::field::{Doubt, Field, Random, Residue};
use crate::ir::{Alphabet, Edge, Ref, Renaming, StateId, Transducer};
use crate::limits::Limit;

/// How the weights of output signals make the weight of a letter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Letters {
    Product,
    Sum,
    Ignored,
}

#[derive(Clone)]
pub struct Weights {
    pub inputs: Vec<Residue>,
    pub movers: Vec<Residue>,
    pub outputs: Vec<Residue>,
    pub letters: Letters,
}

impl Weights {
    pub fn random(field: &Field, alphabet: &Alphabet, random: &mut Random) -> Weights {
        let mut draw = |count: usize| (0..count).map(|_| field.draw(random)).collect();
        Weights {
            inputs: draw(alphabet.inputs.len()),
            movers: draw(alphabet.mover_count()),
            outputs: draw(alphabet.outputs.len()),
            letters: Letters::Product,
        }
    }

    /// Each signal takes the weight of its image.
    pub fn through(&self, images: &Renaming) -> Weights {
        let pull = |weights: &[Residue], images: &[u32]| images.iter().map(|&image| weights[image as usize]).collect();
        Weights {
            inputs: pull(&self.inputs, &images.inputs),
            movers: pull(&self.movers, &images.movers),
            outputs: pull(&self.outputs, &images.outputs),
            letters: self.letters,
        }
    }
}

/// Weights of states, each state at most once.
pub type Vector = Vec<(StateId, Residue)>;

pub fn total(field: &Field, vector: &Vector) -> Residue {
    vector.iter().fold(Residue::ZERO, |sum, &(_, weight)| field.add(sum, weight))
}

/// For trusting that two transducers agree on words of `steps` steps because they do at one random point.
pub fn doubt(sides: [&Transducer; 2], steps: usize) -> Doubt {
    let alphabet = &sides[0].alphabet;
    let degree = alphabet.inputs.len() + alphabet.outputs.len() + 2;
    let bits = |side: &Transducer| -> u128 {
        let probabilities =
            side.labels.iter().map(|label| &label.probability).chain(side.start.iter().map(|start| &start.1));
        probabilities.map(|probability| u128::from(probability.bits())).sum()
    };
    let steps = steps as u128 + 1;
    Doubt::of_polynomial(steps * degree as u128, steps * (bits(sides[0]) + bits(sides[1])))
}

/// Applies one step's matrix. It keeps up with a transducer that is still growing.
pub struct Matrix {
    field: Field,
    weights: Weights,
    probabilities: Vec<Residue>,
    /// Advances with the weights. A cached entry counts while it bears this stamp.
    clock: u64,
    labels: Vec<(u64, Residue)>,
    letters: Vec<(u64, Residue)>,
    /// The stamp and the shape that `leaves` was worked out for.
    shape: (u64, u32),
    nodes: Vec<Residue>,
    leaves: Vec<Residue>,
    /// For each state, 1 more than its position in the vector being built, or 0.
    positions: Vec<u32>,
    /// How many nodes and edges have been visited.
    pub work: usize,
}

impl Matrix {
    pub fn new(field: Field) -> Matrix {
        Matrix {
            field,
            weights: Weights { inputs: Vec::new(), movers: Vec::new(), outputs: Vec::new(), letters: Letters::Ignored },
            probabilities: Vec::new(),
            clock: 0,
            labels: Vec::new(),
            letters: Vec::new(),
            shape: (0, 0),
            nodes: Vec::new(),
            leaves: Vec::new(),
            positions: Vec::new(),
            work: 0,
        }
    }

    pub fn start(&self, transducer: &Transducer) -> Result<Vector, Limit> {
        let masses = self.field.embed(transducer.start.iter().map(|start| &start.1))?;
        Ok(transducer.start.iter().map(|start| start.0).zip(masses).collect())
    }

    pub fn set(&mut self, transducer: &Transducer, weights: Weights) -> Result<(), Limit> {
        let new_labels = &transducer.labels[self.probabilities.len()..];
        self.probabilities.extend(self.field.embed(new_labels.iter().map(|label| &label.probability))?);
        self.labels.resize(transducer.labels.len(), Default::default());
        self.letters.resize(transducer.letters.len(), Default::default());
        self.weights = weights;
        self.clock += 1;
        Ok(())
    }

    #[inline]
    fn edge_weight(&mut self, transducer: &Transducer, edge: Edge) -> Residue {
        match self.labels[edge.label as usize] {
            (stamp, weight) if stamp == self.clock => weight,
            _ => self.weigh_label(transducer, edge),
        }
    }

    fn weigh_label(&mut self, transducer: &Transducer, edge: Edge) -> Residue {
        let (field, letter) = (&self.field, transducer.label(edge).letter);
        if self.letters[letter as usize].0 != self.clock {
            let signals = transducer.signals(letter).map(|signal| self.weights.outputs[signal as usize]);
            let weight = match self.weights.letters {
                Letters::Product => signals.reduce(|a, b| field.mul(a, b)).unwrap_or(field.one),
                Letters::Sum => signals.fold(Residue::ZERO, |a, b| field.add(a, b)),
                Letters::Ignored => field.one,
            };
            self.letters[letter as usize] = (self.clock, weight);
        }
        let weight = field.mul(self.letters[letter as usize].1, self.probabilities[edge.label as usize]);
        self.labels[edge.label as usize] = (self.clock, weight);
        weight
    }

    /// Sets `leaves` to the total weight of the inputs that lead to each leaf.
    #[inline]
    fn weigh_leaves(&mut self, transducer: &Transducer, state: StateId) {
        if self.shape == (self.clock, transducer.shape(state)) {
            return;
        }
        self.shape = (self.clock, transducer.shape(state));
        let (step, field) = (transducer.step(state), self.field);
        self.nodes.clear();
        self.nodes.resize(step.nodes.len(), Residue::ZERO);
        self.leaves.clear();
        self.leaves.resize(step.leaf_ends.len(), Residue::ZERO);
        let pour = |nodes: &mut [Residue], leaves: &mut [Residue], into: Ref, weight| {
            let place = if into.is_leaf() { &mut leaves[into.index()] } else { &mut nodes[into.index()] };
            *place = field.add(*place, weight);
        };
        for (&root, &weight) in step.roots.iter().zip(&self.weights.movers) {
            pour(&mut self.nodes, &mut self.leaves, root, weight);
        }
        for (position, node) in step.nodes.iter().enumerate().rev() {
            let weight = self.nodes[position];
            let high = field.mul(weight, self.weights.inputs[node.signal as usize]);
            pour(&mut self.nodes, &mut self.leaves, node.high, high);
            pour(&mut self.nodes, &mut self.leaves, node.low, field.sub(weight, high));
        }
        self.work += step.nodes.len() + step.roots.len();
    }

    /// The vector times the matrix. It lists every successor, also one whose weight is 0.
    pub fn forward(&mut self, transducer: &Transducer, vector: &Vector) -> Vector {
        let field = self.field;
        self.positions.resize(transducer.states.len(), 0);
        let mut after: Vector = Vec::with_capacity(vector.len());
        for &(state, weight) in vector {
            self.weigh_leaves(transducer, state);
            let step = transducer.step(state);
            for (leaf, edges) in step.leaves().enumerate() {
                let leaf_weight = field.mul(weight, self.leaves[leaf]);
                for &edge in edges {
                    let flow = field.mul(leaf_weight, self.edge_weight(transducer, edge));
                    match self.positions[edge.next as usize] as usize {
                        0 => {
                            after.push((edge.next, flow));
                            self.positions[edge.next as usize] = after.len() as u32;
                        }
                        position => after[position - 1].1 = field.add(after[position - 1].1, flow),
                    }
                }
            }
            self.work += step.edges.len();
        }
        after.iter().for_each(|&(state, _)| self.positions[state as usize] = 0);
        // In the order of the tables, the next step reads memory in sequence.
        after.sort_unstable_by_key(|entry| entry.0);
        after
    }

    /// One row of the matrix times the column `worth`.
    #[inline]
    pub fn row(&mut self, transducer: &Transducer, state: StateId, worth: impl Fn(StateId) -> Residue) -> Residue {
        let (field, step) = (self.field, transducer.step(state));
        self.weigh_leaves(transducer, state);
        self.work += step.edges.len();
        let mut sum = Residue::ZERO;
        for (leaf, edges) in step.leaves().enumerate() {
            if !self.leaves[leaf].is_zero() {
                let flows = edges.iter().map(|&edge| field.mul(self.edge_weight(transducer, edge), worth(edge.next)));
                let leaf_sum = flows.fold(Residue::ZERO, |a, b| field.add(a, b));
                sum = field.add(sum, field.mul(leaf_sum, self.leaves[leaf]));
            }
        }
        sum
    }

    /// The vector times the matrix times the column `worth`.
    pub fn between(&mut self, transducer: &Transducer, vector: &Vector, worth: impl Fn(StateId) -> Residue) -> Residue {
        let field = self.field;
        vector.iter().fold(Residue::ZERO, |sum, &(state, weight)| {
            field.add(sum, field.mul(weight, self.row(transducer, state, &worth)))
        })
    }
}
