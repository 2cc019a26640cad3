//! The observed model with one state for each orbit, as a machine that the common explorer can build.
//!
//! Its edges say which orbits and marks are possible, and no more: renamings are dropped, so its inputs are not those
//! of a real run. `lift` turns its paths back into runs.

use super::canonical::{Canoniser, Orbits};
use super::observer::Observer;
use super::sorted_start::sorted_start;
use crate::group::Group;
use crate::ir::{Alphabet, Draft, Halt, Input, Machine, Ref, Stepper};
use crate::limits::Limit;
use crate::lower::Program;

pub struct Quotient<'o> {
    pub observer: &'o Observer,
    pub orbits: Orbits,
    /// The same states with fewer starts, which still meet every orbit.
    sorted: Option<Program>,
    /// For each mover, its own process, if it is one of K instances.
    mover_processes: Vec<Option<u32>>,
}

impl<'o> Quotient<'o> {
    /// Every element of `group` must permute the observer's states and keep its marks.
    pub fn new(observer: &'o Observer, group: &Group) -> Quotient<'o> {
        let movers = &observer.program.alphabet().movers;
        let own = |mover| movers.processes_of(mover).first().map(|&process| process as u32);
        let mover_processes = if movers.is_empty() { vec![None] } else { movers.all().map(own).collect() };
        let sorted = sorted_start(&observer.program.model, group).map(Program::new);
        Quotient { observer, orbits: Orbits::new(&observer.program, group), sorted, mover_processes }
    }

    /// Its starts are real ones, and include one from each orbit.
    pub fn starter(&self) -> &Program {
        self.sorted.as_ref().unwrap_or(&self.observer.program)
    }

    /// The instance of the same `process` that belongs to the image of a mover's own.
    pub fn rename_mover(&self, mover: u32, images: &[u32]) -> u32 {
        self.mover_processes[mover as usize].map_or(mover, |own| mover - own + images[own as usize])
    }

    /// What to explore: with no symmetry, the program itself.
    pub fn machine(&self) -> &dyn Machine {
        if self.orbits.is_trivial() { &self.observer.program } else { self }
    }
}

impl Machine for Quotient<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.observer.program.alphabet()
    }

    fn state_words(&self) -> usize {
        self.observer.program.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        let mask = self.observer.mark_mask();
        let copier = Copier {
            canoniser: Canoniser::new(&self.orbits),
            letter: mask.clone(),
            mask,
            leaves: Vec::new(),
            nodes: Vec::new(),
        };
        let stepper = self.observer.program.stepper();
        Box::new(QuotientStepper { quotient: self, stepper, real: None, copier, twins: Vec::new() })
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.observer.program.describe(state)
    }
}

/// Copies a decision graph, with each next state made canonical and each letter cut down to its marks.
struct Copier<'q> {
    canoniser: Canoniser<'q>,
    mask: Vec<u64>,
    letter: Vec<u64>,
    leaves: Vec<Option<Ref>>,
    nodes: Vec<Option<Ref>>,
}

impl Copier<'_> {
    /// `known` is a state that is canonical already, or empty.
    fn leaf(&mut self, from: &Draft, leaf: usize, known: &[u64], to: &mut Draft) -> Result<Ref, Limit> {
        for (letter, next, probability) in from.leaf(leaf).map(|branch| from.branch(branch)) {
            for ((kept, word), mask) in self.letter.iter_mut().zip(letter).zip(&self.mask) {
                *kept = word & mask;
            }
            let next = if next.iter().eq(known) { next } else { self.canoniser.canonical(next, &from.limits)? };
            to.add_branch(&self.letter, next, probability.clone())?;
        }
        Ok(to.end_leaf())
    }

    fn graph(&mut self, from: &Draft, at: Ref, known: &[u64], to: &mut Draft) -> Result<Ref, Limit> {
        if let Some(copy) = if at.is_leaf() { self.leaves[at.index()] } else { self.nodes[at.index()] } {
            return Ok(copy);
        }
        if at.is_leaf() {
            let copy = self.leaf(from, at.index(), known, to)?;
            return Ok(*self.leaves[at.index()].insert(copy));
        }
        let node = from.nodes[at.index()];
        let (low, high) = (self.graph(from, node.low, known, to)?, self.graph(from, node.high, known, to)?);
        Ok(*self.nodes[at.index()].insert(to.node(node.signal, low, high)))
    }
}

struct QuotientStepper<'q> {
    quotient: &'q Quotient<'q>,
    stepper: Box<dyn Stepper + 'q>,
    /// The step before it is made canonical.
    real: Option<Draft>,
    copier: Copier<'q>,
    twins: Vec<u32>,
}

/// An empty draft with the limits of `like`.
fn cleared<'d>(spare: &'d mut Option<Draft>, machine: &dyn Machine, like: &Draft) -> &'d mut Draft {
    let draft = spare.get_or_insert_with(|| Draft::new(machine, &like.limits));
    draft.max_branches = like.max_branches;
    draft.clear();
    draft
}

impl Stepper for QuotientStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        let real = cleared(&mut self.real, self.quotient, draft);
        // The limit on states is for orbits, of which there may be far fewer.
        real.max_branches = usize::MAX;
        self.quotient.starter().stepper().start(real)?;
        Ok(self.copier.leaf(real, 0, &[], draft).map(drop)?)
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let (real, copier) = (cleared(&mut self.real, self.quotient, draft), &mut self.copier);
        self.stepper.step(state, input, real)?;
        if input.is_some() {
            return Ok(copier.leaf(real, 0, state, draft).map(drop)?);
        }
        for (copies, count) in [(&mut copier.leaves, real.leaf_count()), (&mut copier.nodes, real.nodes.len())] {
            copies.clear();
            copies.resize(count, None);
        }
        if real.roots.len() > 1 {
            copier.canoniser.find_twins(state, &mut self.twins);
        }
        // An instance reaches the same orbits as its twin, so only the first of them is made canonical.
        for mover in 0..real.roots.len() as u32 {
            let twin = if mover == 0 { 0 } else { self.quotient.rename_mover(mover, &self.twins) };
            let root = copier.graph(real, real.roots[twin as usize], state, draft)?;
            draft.add_root(root);
        }
        Ok(())
    }
}
