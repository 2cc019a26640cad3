//! A transducer and its renamed copies as one automaton over one alphabet, with a guard on each arc.
//!
//! Guards are canonical, so what is computed here is certain: nothing rests on a fingerprint.

mod guards;
mod refine;
mod trail;
mod vectors;

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub use self::guards::{Guard, Guards};
pub use self::trail::Origin;
pub use self::vectors::{Split, Terms, Vector, cost, gather, total};
use super::Sides;
use crate::ir::{Letter, Ref, Renaming, StateId, Step, Transducer};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

pub type Vertex = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arc {
    /// The number of a mover with an output letter.
    pub action: u32,
    pub next: Vertex,
    /// The number of a probability.
    pub weight: u32,
    pub guard: Guard,
}

struct Numbering<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Numbering<T> {
        Numbering { items: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

/// The arcs that leave each vertex.
pub struct Arcs {
    arcs: Vec<Arc>,
    starts: Vec<usize>,
}

impl Arcs {
    fn new() -> Arcs {
        Arcs { arcs: Vec::new(), starts: vec![0] }
    }

    fn end_vertex(&mut self) {
        self.starts.push(self.arcs.len());
    }

    pub fn vertex_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn leaving(&self, vertex: Vertex) -> &[Arc] {
        &self.arcs[self.starts[vertex as usize]..self.starts[vertex as usize + 1]]
    }

    /// Only for a quotient, whose arcs are sorted.
    pub fn with_action(&self, vertex: Vertex, action: u32) -> &[Arc] {
        let arcs = self.leaving(vertex);
        &arcs[arcs.partition_point(|arc| arc.action < action)..arcs.partition_point(|arc| arc.action <= action)]
    }

    pub fn predecessors(&self) -> Vec<Vec<Vertex>> {
        let mut predecessors = vec![Vec::new(); self.vertex_count()];
        for vertex in 0..self.vertex_count() as Vertex {
            for arc in self.leaving(vertex) {
                if predecessors[arc.next as usize].last() != Some(&vertex) {
                    predecessors[arc.next as usize].push(vertex);
                }
            }
        }
        predecessors
    }
}

/// The states that words of up to some length pass through, nearest first.
pub struct Reach {
    pub states: Vec<StateId>,
    /// How many of them such a word takes a step from.
    stepping: usize,
    /// That length, or `usize::MAX` if no state is left out.
    pub steps: usize,
}

impl Reach {
    /// Stops short of `max_steps` where another step would bring in more than `max_branches` branches.
    pub fn new(transducer: &Transducer, max_steps: usize, max_branches: usize) -> Reach {
        let mut seen = vec![false; transducer.states.len()];
        let mut is_new = |state: &StateId| !std::mem::replace(&mut seen[*state as usize], true);
        let states = transducer.start.iter().map(|(state, _)| *state).filter(&mut is_new).collect();
        let (mut reach, mut branches) = (Reach { states, stepping: 0, steps: 0 }, 0);
        while reach.stepping < reach.states.len() && reach.steps < max_steps {
            let layer = reach.stepping..reach.states.len();
            branches +=
                reach.states[layer.clone()].iter().map(|&state| transducer.edges_of(state).len()).sum::<usize>();
            if branches > max_branches {
                break;
            }
            for position in layer.clone() {
                let edges = transducer.edges_of(reach.states[position]);
                reach.states.extend(edges.iter().map(|edge| edge.next).filter(&mut is_new));
            }
            (reach.stepping, reach.steps) = (layer.end, reach.steps + 1);
        }
        if reach.stepping == reach.states.len() {
            reach.steps = usize::MAX;
        }
        reach
    }
}

/// What a vertex must share with another to be merged with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Equivalence {
    /// The same steps are possible, as far as the reach goes.
    Possibilities,
    /// Steps have the same probabilities, as far as the reach goes.
    Probabilities,
    /// Steps have the same probabilities for ever, so a state at the edge of the reach is like no other.
    ProbabilitiesForEver,
}

/// One side of a comparison within the automaton.
pub struct Part {
    pub start: Vec<(Vertex, Rational)>,
    /// The vertex of each of [`Reach::states`].
    pub vertices: Vec<Vertex>,
}

/// No two of its vertices are bisimilar. Arcs with the same action and target have disjoint guards.
pub struct Automaton {
    pub guards: Guards,
    pub arcs: Arcs,
    /// The left side, then the right side under each renaming.
    pub parts: Vec<Part>,
    actions: Numbering<(u32, Letter)>,
    weights: Numbering<Rational>,
    equivalence: Equivalence,
}

impl Automaton {
    pub fn new(
        sides: Sides,
        reaches: [&Reach; 2],
        equivalence: Equivalence,
        limits: &Limits,
    ) -> Result<Automaton, Limit> {
        let mut automaton = Automaton {
            guards: Guards::new(&sides.left.alphabet.inputs, limits),
            arcs: Arcs::new(),
            parts: Vec::new(),
            actions: Numbering::new(),
            weights: Numbering::new(),
            equivalence,
        };
        automaton.add(sides.left, reaches[0], &sides.left.alphabet.identity(), limits)?;
        for renaming in sides.renamings {
            automaton.add(sides.right, reaches[1], &renaming.inverse(), limits)?;
        }
        automaton.merge_bisimilar(limits)?;
        Ok(automaton)
    }

    /// Until vertices are merged, a vertex's arcs are its edges: for one mover, their guards are equal or disjoint.
    fn add(
        &mut self,
        transducer: &Transducer,
        reach: &Reach,
        renaming: &Renaming,
        limits: &Limits,
    ) -> Result<(), Limit> {
        let first = self.arcs.vertex_count() as Vertex;
        let vertices: Vec<Vertex> = (first..).take(reach.states.len()).collect();
        let mut vertex_of = vec![0; transducer.states.len()];
        reach.states.iter().zip(&vertices).for_each(|(&state, &vertex)| vertex_of[state as usize] = vertex);
        let (mut shapes, mut labels) = (FxHashMap::default(), FxHashMap::default());
        for &state in &reach.states[..reach.stepping] {
            limits.check_memory(self.arcs.arcs.len() * size_of::<Arc>())?;
            let (step, shape) = (transducer.step(state), transducer.shape(state));
            let leaves = match shapes.get(&shape) {
                Some(known) => known,
                None => shapes.entry(shape).or_insert(self.leaf_guards(&step, renaming)?),
            };
            for &(mover, leaf, guard) in leaves {
                for &edge in step.leaf(leaf) {
                    let (action, weight) = *labels.entry((mover, edge.label)).or_insert_with(|| {
                        let label = transducer.label(edge);
                        let letter = renaming.output(&transducer.signals(label.letter).collect::<Letter>());
                        let weight = if self.equivalence == Equivalence::Possibilities {
                            &Rational::ONE
                        } else {
                            &label.probability
                        };
                        (self.actions.number((mover, letter)), self.weights.number(weight.clone()))
                    });
                    self.arcs.arcs.push(Arc { action, next: vertex_of[edge.next as usize], weight, guard });
                }
            }
            self.arcs.end_vertex();
        }
        (reach.stepping..reach.states.len()).for_each(|_| self.arcs.end_vertex());
        let start = transducer.start.iter().map(|(state, mass)| (vertex_of[*state as usize], mass.clone())).collect();
        self.parts.push(Part { start, vertices });
        Ok(())
    }

    /// For each mover and each leaf below its root, the renamed letters that lead there.
    fn leaf_guards(&mut self, step: &Step, renaming: &Renaming) -> Result<Vec<(u32, usize, Guard)>, Limit> {
        type Leaves = Vec<(usize, Guard)>;
        let below = |nodes: &[Leaves], at: Ref| -> Leaves {
            if at.is_leaf() { vec![(at.index(), Guard::TRUE)] } else { nodes[at.index()].clone() }
        };
        let mut nodes: Vec<Leaves> = Vec::with_capacity(step.nodes.len());
        for node in step.nodes {
            let signal = self.guards.of_signal(renaming.inputs[node.signal as usize]);
            let (mut low, mut high) = (below(&nodes, node.low), below(&nodes, node.high));
            low.iter_mut().try_for_each(|(_, on)| self.guards.minus(*on, signal).map(|guard| *on = guard))?;
            high.iter_mut().try_for_each(|(_, on)| self.guards.and(*on, signal).map(|guard| *on = guard))?;
            nodes.push(self.guards.join([low, high].concat())?);
        }
        let of_mover = |(&root, &mover)| below(&nodes, root).into_iter().map(move |(leaf, guard)| (mover, leaf, guard));
        Ok(step.roots.iter().zip(&renaming.movers).flat_map(of_mover).collect())
    }
}
