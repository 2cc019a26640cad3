//! Probabilistic bisimulation by partition refinement, and the quotient under it.
//!
//! Two graphs may read the same inputs in different orders, so a state's signature is not its graph but its row of
//! the kernel's matrix, with a random weight for each block. Only states with a successor that moved are signed again.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::field::{Doubt, Field, Residue, Seed};
use super::weights::{Matrix, Weights, doubt};
use crate::ir::{Alphabet, Draft, Explorer, Halt, Input, Machine, Ref, Renaming, SINK, StateId, Stepper, Transducer};
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;

/// Fewer states than this are signed on one thread.
const PARALLEL_STATES: usize = 1 << 10;

/// A complete transducer, and for each of its signals the common signal that it stands for.
type Side<'a> = (&'a Transducer, Renaming);

/// The coarsest bisimulation on the states of one or two transducers, numbered one side after the other.
pub struct Blocks {
    pub of: Vec<u32>,
    pub count: usize,
    pub doubt: Doubt,
}

struct Signer<'a> {
    field: Field,
    /// For each side: its transducer, its first state's number, and a matrix for each thread.
    sides: Vec<(&'a Transducer, usize, Vec<Matrix>)>,
}

impl<'a> Signer<'a> {
    fn new(sides: &[Side<'a>], seed: Seed) -> Result<Signer<'a>, Limit> {
        let field = Field::random(seed);
        let weights = Weights::random(&field, &sides[0].0.alphabet, &mut seed.stream(0));
        let (mut prepared, mut offset) = (Vec::new(), 0);
        for (transducer, source) in sides {
            let threads = rayon::current_num_threads().min(transducer.states.len().div_ceil(PARALLEL_STATES));
            let mut matrices: Vec<Matrix> = (0..threads).map(|_| Matrix::new(field)).collect();
            matrices.iter_mut().try_for_each(|matrix| matrix.set(transducer, weights.through(source)))?;
            prepared.push((*transducer, offset, matrices));
            offset += transducer.states.len();
        }
        Ok(Signer { field, sides: prepared })
    }

    /// The signatures of `states`, which are in increasing order, given the weight of each state's block.
    fn sign(&mut self, mut states: &[u32], worth: &[Residue]) -> Vec<Residue> {
        let mut signatures = Vec::with_capacity(states.len());
        for (transducer, offset, matrices) in &mut self.sides {
            let own;
            (own, states) =
                states.split_at(states.partition_point(|&s| (s as usize) < *offset + transducer.states.len()));
            let worth = &worth[*offset..];
            let size = own.len().div_ceil(matrices.len()).max(PARALLEL_STATES);
            let parts = own.par_chunks(size).zip(matrices).map(|(part, matrix)| {
                let sign = |&state: &u32| matrix.row(transducer, state - *offset as u32, |next| worth[next as usize]);
                part.iter().map(sign).collect::<Vec<_>>()
            });
            signatures.extend(parts.collect::<Vec<_>>().into_iter().flatten());
        }
        signatures
    }
}

/// For each state, the states with an edge to it.
struct Predecessors {
    starts: Vec<usize>,
    states: Vec<u32>,
}

impl Predecessors {
    fn new(signer: &Signer, count: usize) -> Predecessors {
        let each_edge = |visit: &mut dyn FnMut(u32, usize)| {
            for &(transducer, offset, _) in &signer.sides {
                for state in 0..transducer.expanded() {
                    transducer
                        .edges_of(state)
                        .iter()
                        .for_each(|edge| visit(state + offset as u32, edge.next as usize + offset));
                }
            }
        };
        let mut starts = vec![0; count + 1];
        each_edge(&mut |_, next| starts[next] += 1);
        (1..=count).for_each(|state| starts[state] += starts[state - 1]);
        let mut states = vec![0; starts[count]];
        each_edge(&mut |state, next| {
            starts[next] -= 1;
            states[starts[next]] = state;
        });
        Predecessors { starts, states }
    }

    fn of(&self, moved: &[u32]) -> Vec<u32> {
        let lists =
            moved.iter().map(|&state| &self.states[self.starts[state as usize]..self.starts[state as usize + 1]]);
        let mut all: Vec<u32> = lists.flatten().copied().collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

#[derive(Clone, Copy, Default)]
struct Block {
    size: usize,
    /// The signature of its members that are not being signed again.
    signature: Residue,
}

/// Splits blocks by the new signatures of `signed`, and lists the states that got a new block. In each block the
/// states that were not signed keep their number; if there are none, the largest part does.
fn split(blocks: &mut Vec<Block>, of: &mut [u32], signed: &[u32], signatures: &[Residue]) -> Vec<u32> {
    let mut part_numbers: FxHashMap<(u32, Residue), usize> = FxHashMap::default();
    let mut parts: Vec<(u32, Block)> = Vec::new();
    let mut part_of = Vec::with_capacity(signed.len());
    for (&state, &signature) in signed.iter().zip(signatures) {
        let block = of[state as usize];
        let part = *part_numbers.entry((block, signature)).or_insert_with(|| {
            parts.push((block, Block { size: 0, signature }));
            parts.len() - 1
        });
        parts[part].1.size += 1;
        blocks[block as usize].size -= 1;
        part_of.push(part);
    }
    let mut largest_first: Vec<usize> = (0..parts.len()).collect();
    largest_first.sort_by_key(|&part| std::cmp::Reverse(parts[part].1.size));
    for index in largest_first {
        let (number, part) = parts[index];
        let old = &mut blocks[number as usize];
        if old.size == 0 || old.signature == part.signature {
            *old = Block { size: old.size + part.size, signature: part.signature };
        } else {
            parts[index].0 = blocks.len() as u32;
            blocks.push(part);
        }
    }
    let moves = signed.iter().zip(part_of).map(|(&state, part)| (state, parts[part].0));
    moves
        .filter(|&(state, block)| std::mem::replace(&mut of[state as usize], block) != block)
        .map(|(state, _)| state)
        .collect()
}

impl Blocks {
    fn refine(sides: &[Side], seed: Seed, limits: &Limits) -> Result<Blocks, Limit> {
        let states: usize = sides.iter().map(|side| side.0.states.len()).sum();
        let everyone: Vec<u32> = (0..states as u32).collect();
        let (mut signer, mut random) = (Signer::new(sides, seed.with("refine"))?, seed.with("blocks").stream(0));
        let mut blocks = vec![Block { size: states, signature: Residue::ZERO }];
        let mut block_weights = vec![signer.field.one];
        let (mut of, mut worth) = (vec![0; states], vec![signer.field.one; states]);
        let (mut signed, mut predecessors) = (everyone.clone(), None);
        while !signed.is_empty() {
            limits.check()?;
            let moved = split(&mut blocks, &mut of, &signed, &signer.sign(&signed, &worth));
            block_weights.resize_with(blocks.len(), || signer.field.draw(&mut random));
            moved.iter().for_each(|&state| worth[state as usize] = block_weights[of[state as usize] as usize]);
            signed = match moved.len() {
                0 => moved,
                many if many > states / 16 => everyone.clone(),
                _ => predecessors.get_or_insert_with(|| Predecessors::new(&signer, states)).of(&moved),
            };
        }

        // One round with fresh randomness, so that the doubt is that of one comparison and not of all those above.
        let mut signer = Signer::new(sides, seed.with("confirm"))?;
        block_weights.fill_with(|| signer.field.draw(&mut random));
        let worth: Vec<Residue> = of.iter().map(|&block| block_weights[block as usize]).collect();
        if !split(&mut blocks, &mut of, &everyone, &signer.sign(&everyone, &worth)).is_empty() {
            return Blocks::refine(sides, seed.with("again"), limits);
        }
        Ok(Blocks { of, count: blocks.len(), doubt: doubt([sides[0].0, sides[sides.len() - 1].0], 1) })
    }

    pub fn of(transducer: &Transducer, seed: Seed, limits: &Limits) -> Result<Blocks, Limit> {
        Blocks::refine(&[(transducer, transducer.alphabet.identity())], seed, limits)
    }

    /// Of `left` beside `right` read through the renaming. The right side's state s has the number
    /// `left.states.len() + s`.
    pub fn joint(
        left: &Transducer,
        right: &Transducer,
        renaming: &Renaming,
        seed: Seed,
        limits: &Limits,
    ) -> Result<Blocks, Limit> {
        Blocks::refine(&[(left, left.alphabet.identity()), (right, renaming.inverse())], seed, limits)
    }

    /// For joint blocks: whether both sides start in each with the same probability.
    pub fn start_alike(&self, left: &Transducer, right: &Transducer) -> bool {
        let masses = |side: &Transducer, offset: usize| {
            let mut masses: FxHashMap<u32, Rational> = FxHashMap::default();
            side.start
                .iter()
                .for_each(|(state, mass)| *masses.entry(self.of[offset + *state as usize]).or_default() += mass);
            masses
        };
        masses(left, 0) == masses(right, left.states.len())
    }

    /// For one transducer's blocks: each block that holds one of `states` is as likely as any other, and so are those.
    pub fn uniform_start(&self, states: &[StateId]) -> Vec<(StateId, Rational)> {
        let (mut sizes, block) = (vec![0; self.count], |state: StateId| self.of[state as usize] as usize);
        states.iter().for_each(|&state| sizes[block(state)] += 1);
        let occupied = sizes.iter().filter(|&&size| size > 0).count() as i64;
        states.iter().map(|&state| (state, Rational::new(1, occupied * sizes[block(state)]))).collect()
    }

    /// For one transducer's blocks: the transducer with a state for each.
    pub fn quotient(&self, transducer: &Transducer, limits: &Limits) -> Result<Transducer, Stop> {
        let mut members = vec![SINK; self.count];
        self.of.iter().zip(0..).for_each(|(&block, state)| members[block as usize] = state);
        let representatives: Vec<u64> = self.of.iter().map(|&block| members[block as usize].into()).collect();
        let limits = Limits { max_states: usize::MAX, ..limits.clone() };
        Explorer::build(&Quotient { transducer, representatives: &representatives }, &limits)
    }
}

/// Its states are the representatives' numbers in the original.
#[derive(Clone, Copy)]
struct Quotient<'a> {
    transducer: &'a Transducer,
    representatives: &'a [u64],
}

impl Machine for Quotient<'_> {
    fn alphabet(&self) -> &Alphabet {
        &self.transducer.alphabet
    }

    fn state_words(&self) -> usize {
        1
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(*self)
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        vec![("state".to_owned(), state[0].to_string())]
    }
}

impl Quotient<'_> {
    fn add(&self, draft: &mut Draft, letter: u32, next: StateId, probability: &Rational) -> Result<(), Limit> {
        draft.add_branch(
            self.transducer.letters.get(letter),
            &[self.representatives[next as usize]],
            probability.clone(),
        )
    }

    fn leaf(&self, draft: &mut Draft, edges: &[crate::ir::Edge]) -> Result<Ref, Limit> {
        for &edge in edges {
            let label = self.transducer.label(edge);
            self.add(draft, label.letter, edge.next, &label.probability)?;
        }
        Ok(draft.end_leaf())
    }
}

impl Stepper for Quotient<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.transducer.start.iter().try_for_each(|(state, mass)| self.add(draft, 0, *state, mass))?;
        draft.end_leaf();
        Ok(())
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let step = self.transducer.step(state[0] as StateId);
        if let Some(input) = input {
            return Ok(self.leaf(draft, step.on(input)).map(drop)?);
        }
        let leaves: Vec<Ref> = step.leaves().map(|edges| self.leaf(draft, edges)).collect::<Result<_, _>>()?;
        let mut nodes: Vec<Ref> = Vec::with_capacity(step.nodes.len());
        let copy = |nodes: &[Ref], at: Ref| if at.is_leaf() { leaves[at.index()] } else { nodes[at.index()] };
        for node in step.nodes {
            nodes.push(draft.node(node.signal, copy(&nodes, node.low), copy(&nodes, node.high)));
        }
        step.roots.iter().for_each(|&root| draft.add_root(copy(&nodes, root)));
        Ok(())
    }
}
