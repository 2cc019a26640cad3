//! A shortcut for large models with little hidden state: Tzeng's closure, letter by letter, in the prime field.
//!
//! A random step mixes all letters, so the kernel's vectors fill up. One letter leads only to the states that an
//! observer cannot tell apart, so here vectors stay short and elimination is nearly linear in the states.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::Sides;
use super::field::{Field, Residue};
use super::kernel::Lane;
use crate::base::Subspace;
use crate::budget::Budget;
use crate::ir::{Letter, Ref, Renaming, Step, Transducer};
use crate::limits::{Limit, Limits};

/// It may do one operation for every so many that the kernel's full walk would, which are that much cheaper.
const WALK_SHARE: usize = 32;
const LEAST_WORK: usize = 10_000;

/// The left side's weights and the right side's negated, in the order of their columns.
type Signed = Vec<(u32, Residue)>;

struct Side<'a> {
    transducer: &'a Transducer,
    /// The column of its first state.
    first: u32,
    /// To the left side's signals.
    source: Renaming,
    /// For each label, a number for its letter that both sides share, and its probability.
    labels: Vec<(u32, Residue)>,
}

/// A state of a vector, on its way down its decision graph.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    side: usize,
    step: Step<'a>,
    at: Ref,
    weight: Residue,
}

struct Closure<'a> {
    field: Field,
    sides: [Side<'a>; 2],
    decided: Vec<Option<bool>>,
    span: Subspace<Field>,
    /// Independent vectors whose successors are still to be added.
    waiting: VecDeque<Signed>,
    budget: Budget,
}

impl<'a> Closure<'a> {
    /// `None` if the sides' totals differ on the vector, or the work runs out.
    fn add(&mut self, vector: Signed) -> Option<()> {
        vector.iter().fold(Residue::ZERO, |sum, &(_, weight)| self.field.add(sum, weight)).is_zero().then_some(())?;
        if self.span.insert(vector.clone(), &mut self.budget).ok()?.is_some() {
            self.waiting.push_back(vector);
        }
        Some(())
    }

    /// Adds the successors for every class of inputs that the cursors' graphs tell apart.
    fn branch(&mut self, mut cursors: Vec<Cursor<'a>>) -> Option<()> {
        self.budget.spend(cursors.len() as u64).ok()?;
        let mut undecided = None;
        for cursor in &mut cursors {
            while !cursor.at.is_leaf() {
                let node = cursor.step.nodes[cursor.at.index()];
                let signal = self.sides[cursor.side].source.inputs[node.signal as usize] as usize;
                let Some(value) = self.decided[signal] else {
                    undecided.get_or_insert(signal);
                    break;
                };
                cursor.at = if value { node.high } else { node.low };
            }
        }
        if let Some(signal) = undecided {
            for value in [false, true] {
                self.decided[signal] = Some(value);
                self.branch(cursors.clone())?;
            }
            self.decided[signal] = None;
            return Some(());
        }
        let mut weights = FxHashMap::<(u32, u32), Residue>::default();
        for Cursor { side, step, at, weight } in cursors {
            for edge in step.leaf(at.index()) {
                let (letter, probability) = self.sides[side].labels[edge.label as usize];
                let entry = weights.entry((letter, self.sides[side].first + edge.next)).or_default();
                *entry = self.field.add(*entry, self.field.mul(weight, probability));
            }
            self.budget.spend(step.leaf(at.index()).len() as u64).ok()?;
        }
        let mut reached = Vec::from_iter(weights);
        reached.sort_unstable_by_key(|&(place, _)| place);
        let mut by_letter = reached.chunk_by(|((a, _), _), ((b, _), _)| a == b);
        by_letter
            .try_for_each(|entries| self.add(entries.iter().map(|&((_, column), weight)| (column, weight)).collect()))
    }

    fn expand(&mut self, vector: &Signed, movers: &[u32]) -> Option<()> {
        movers.iter().enumerate().try_for_each(|(mover, &image)| {
            let cursors = vector.iter().map(|&(column, weight)| {
                let side = if column < self.sides[1].first { 0 } else { 1 };
                let step = self.sides[side].transducer.step(column - self.sides[side].first);
                Cursor { side, step, at: step.roots[[mover, image as usize][side]], weight }
            });
            self.branch(cursors.collect())
        })
    }
}

/// Whether it finds a proof that the complete sides agree exactly under one renaming.
pub fn prove<'a>(sides: Sides<'a>, renaming: usize, field: Field, limits: &Limits) -> Result<bool, Limit> {
    let (mut letters, mut start) = (FxHashMap::<Letter, u32>::default(), BTreeMap::new());
    let mut prepare = |side: usize, transducer: &'a Transducer, lane: Lane| {
        let signed = |weight| if side == 0 { weight } else { field.sub(Residue::ZERO, weight) };
        let first = (side * sides.left.states.len()) as u32;
        start.extend(lane.vector.iter().map(|&(state, weight)| (first + state, signed(weight))));
        let labels = &transducer.labels;
        let numbers = labels.iter().map(|label| {
            let fresh = letters.len() as u32;
            *letters.entry(lane.source.output(&transducer.signals(label.letter).collect::<Letter>())).or_insert(fresh)
        });
        let labels = numbers.zip(field.embed(labels.iter().map(|label| &label.probability))?).collect();
        Ok::<_, Limit>(Side { transducer, first, source: lane.source, labels })
    };
    let [left, right] = Lane::pair(field, sides, renaming)?;
    let walk =
        (sides.left.states.len() + sides.right.states.len()) * (sides.left.branch_count() + sides.right.branch_count());
    let mut closure = Closure {
        field,
        sides: [prepare(0, sides.left, left)?, prepare(1, sides.right, right)?],
        decided: vec![None; sides.left.alphabet.inputs.len()],
        span: Subspace::new(field),
        waiting: VecDeque::new(),
        budget: Budget::new("the closure", (LEAST_WORK + walk / WALK_SHARE) as u64, limits),
    };
    let mut balanced = closure.add(Vec::from_iter(start)).is_some();
    while balanced && let Some(vector) = closure.waiting.pop_front() {
        balanced = closure.expand(&vector, &sides.renamings[renaming].movers).is_some();
    }
    limits.check().map(|()| balanced)
}
