//! A machine with one state for each orbit of another, which the common explorer can build.
//!
//! Each choice leads to each orbit, with each kept output, as likely as in the real machine. Renamings are dropped, so
//! the inputs along a path are not those of a real run: `lift` finds those.

use super::canonical::{Canoniser, Orbits};
use super::cells::{Cells, Element};
use super::sorted_start::sorted_start;
use crate::group::Group;
use crate::ir::{Alphabet, Draft, Halt, Input, Machine, Ref, Stepper};
use crate::limits::{Limit, Limits};
use crate::lower::Program;

pub struct Quotient<'m> {
    pub real: &'m dyn Machine,
    pub orbits: Orbits,
    /// The kept outputs, as bits.
    pub(super) kept: Vec<u64>,
    /// The same states with fewer starts.
    sorted: Option<Program>,
    movers: Vec<Element>,
}

impl<'m> Quotient<'m> {
    /// The group must map the machine's start and steps onto themselves, and fix each of the `kept` outputs.
    pub fn new(real: &'m dyn Machine, orbits: Orbits, kept: impl IntoIterator<Item = u32>) -> Quotient<'m> {
        let (movers, mut mask) = (&real.alphabet().movers, vec![0; real.alphabet().letter_words()]);
        kept.into_iter().for_each(|signal| mask[signal as usize / 64] |= 1 << (signal % 64));
        let movers = movers.all().map(|mover| Element::new(movers, mover)).collect();
        Quotient { real, orbits, kept: mask, sorted: None, movers }
    }

    /// For a machine that has the states and the start of `program`. It never lists the K! outcomes of a `shuffle()`.
    pub fn of_program(
        real: &'m dyn Machine,
        program: &Program,
        group: &Group,
        kept: impl IntoIterator<Item = u32>,
    ) -> Quotient<'m> {
        let sorted = sorted_start(&program.model, group).map(Program::new);
        Quotient { sorted, ..Quotient::new(real, Orbits::new(Cells::of(program), group), kept) }
    }

    /// With no symmetry.
    pub fn trivial(real: &'m dyn Machine, kept: impl IntoIterator<Item = u32>) -> Quotient<'m> {
        let sorts = real.alphabet().sorts();
        Quotient::new(real, Orbits::new(Cells::none(sorts), &Group::trivial(sorts.points())), kept)
    }

    /// Its starts are real ones, and include one from each orbit.
    pub(super) fn starter(&self) -> &dyn Machine {
        self.sorted.as_ref().map_or(self.real, |sorted| sorted)
    }

    /// What to explore. With no symmetry it is the real machine, with all its outputs.
    pub fn machine(&self) -> &dyn Machine {
        if self.orbits.is_trivial() { self.real } else { self }
    }

    /// An earlier mover that reaches the same orbits, since swapping two twins turns this one into it.
    #[inline]
    fn earlier_twin(&self, mover: usize, twins: &[u32]) -> Option<usize> {
        let element = self.movers.get(mover)?;
        element.axes.iter().find_map(|&(_, a)| {
            let b = Some(twins[a as usize]).filter(|&twin| twin != a)?;
            let image = element.under(|point| if point == a || point == b { a ^ b ^ point } else { point });
            (image < mover).then_some(image)
        })
    }
}

impl Machine for Quotient<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.real.alphabet()
    }

    fn state_words(&self) -> usize {
        self.real.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        let copier = Copier {
            canoniser: Canoniser::new(&self.orbits, self.state_words()),
            kept: &self.kept,
            letter: self.kept.clone(),
            leaves: Vec::new(),
            nodes: Vec::new(),
        };
        let real = Draft::new(self.real, &Limits::default());
        Box::new(QuotientStepper { quotient: self, stepper: self.real.stepper(), real, copier, twins: Vec::new() })
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.real.describe(state)
    }
}

/// Copies a decision graph, with each next state made canonical and each letter cut down to the kept outputs.
struct Copier<'q> {
    canoniser: Canoniser<'q>,
    kept: &'q [u64],
    letter: Vec<u64>,
    leaves: Vec<Option<Ref>>,
    nodes: Vec<Option<Ref>>,
}

impl Copier<'_> {
    /// `known` is a state that is canonical already, or empty.
    fn leaf(&mut self, from: &Draft, leaf: usize, known: &[u64], to: &mut Draft) -> Result<Ref, Limit> {
        for (letter, next, probability) in from.leaf(leaf).map(|branch| from.branch(branch)) {
            for ((kept, word), mask) in self.letter.iter_mut().zip(letter).zip(self.kept) {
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
    real: Draft,
    copier: Copier<'q>,
    twins: Vec<u32>,
}

impl Stepper for QuotientStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.real.on_behalf_of(draft, |real| {
            // The limit on states is for orbits, of which there may be far fewer.
            real.max_branches = usize::MAX;
            self.quotient.starter().stepper().start(real)
        })?;
        Ok(self.copier.leaf(&self.real, 0, &[], draft).map(drop)?)
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        self.real.on_behalf_of(draft, |real| self.stepper.step(state, input, real))?;
        let (real, copier) = (&self.real, &mut self.copier);
        if input.is_some() {
            return Ok(copier.leaf(real, 0, state, draft).map(drop)?);
        }
        for (copies, count) in [(&mut copier.leaves, real.leaf_count()), (&mut copier.nodes, real.nodes.len())] {
            copies.clear();
            copies.resize(count, None);
        }
        if !self.quotient.movers.is_empty() {
            copier.canoniser.find_twins(state, &mut self.twins);
        }
        for (mover, &root) in real.roots.iter().enumerate() {
            let root = match self.quotient.earlier_twin(mover, &self.twins) {
                Some(twin) => draft.roots[twin],
                None => copier.graph(real, root, state, draft)?,
            };
            draft.add_root(root);
        }
        Ok(())
    }
}
