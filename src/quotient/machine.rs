//! A machine with one state for each orbit of another, which the common explorer can build.
//!
//! Each choice leads to each orbit, with each kept output, as likely as in the real machine. Renamings are dropped, so
//! the inputs along a path are not those of a real run: `lift` finds those.

use std::sync::Arc;

use super::canonical::{Canoniser, Orbits};
use super::cells::{Cells, Element};
use super::merging::Merging;
use super::sorted_start::sorted_start;
use crate::group::Group;
use crate::ir::{Alphabet, Axis, Choice, Draft, Family, Halt, Input, Machine, Move, Ref, Signals, StepCost, Stepper};
use crate::limits::{Limit, Limits};
use crate::lower::Program;
use crate::number::Rational;

pub struct Quotient<'m> {
    pub real: &'m dyn Machine,
    pub orbits: Orbits,
    /// The kept outputs, as bits.
    pub(super) kept: Vec<u64>,
    /// The same states with fewer starts.
    sorted: Option<Program>,
    merging: Option<Merging<'m>>,
    movers: Vec<Element>,
    /// For each point, the movers that have it on an axis.
    movers_at: Vec<Vec<usize>>,
    /// The alphabet of [`Quotient::merging_choices`].
    merged: Option<Alphabet>,
}

impl<'m> Quotient<'m> {
    /// The group must map the machine's start and steps onto themselves, and fix each of the `kept` outputs.
    pub fn new(real: &'m dyn Machine, orbits: Orbits, kept: impl IntoIterator<Item = u32>) -> Quotient<'m> {
        let (movers, mut mask) = (&real.alphabet().movers, vec![0; real.alphabet().letter_words()]);
        kept.into_iter().for_each(|signal| mask[signal as usize / 64] |= 1 << (signal % 64));
        let mut movers_at = vec![Vec::new(); movers.sorts().points()];
        let movers: Vec<Element> = movers.all().map(|mover| Element::new(movers, mover)).collect();
        for (mover, element) in movers.iter().enumerate() {
            element.axes.iter().for_each(|&(_, point)| movers_at[point as usize].push(mover));
        }
        Quotient { real, orbits, kept: mask, sorted: None, merging: None, movers, movers_at, merged: None }
    }

    /// For a machine that has the states and the start of `program`. It never lists the K! outcomes of a `shuffle()`.
    pub fn of_program(
        real: &'m dyn Machine,
        program: &'m Program,
        group: &Group,
        kept: impl IntoIterator<Item = u32>,
    ) -> Quotient<'m> {
        let sorted = sorted_start(&program.model, group).map(Program::new);
        let quotient = Quotient::new(real, Orbits::new(Cells::of(program), group), kept);
        Quotient { sorted, merging: Merging::new(real, program, group, &quotient.kept), ..quotient }
    }

    /// For a machine whose states begin with those of `program`. The group need not keep its start, so the quotient only
    /// says what is possible.
    pub fn of_steps(real: &'m dyn Machine, program: &Program, group: &Group, kept: Vec<u32>) -> Quotient<'m> {
        Quotient::new(real, Orbits::new(Cells::of(program), group), kept)
    }

    /// With no symmetry.
    pub fn trivial(real: &'m dyn Machine, kept: impl IntoIterator<Item = u32>) -> Quotient<'m> {
        let sorts = real.alphabet().sorts();
        Quotient::new(real, Orbits::new(Cells::none(sorts), &Group::trivial(sorts.points())), kept)
    }

    /// Keeps only which steps are possible, which takes far less room. One mover has a single leaf with all of them,
    /// whose probabilities mean nothing, and which may repeat one. The idle move stays apart.
    pub fn merging_choices(self) -> Quotient<'m> {
        let real = self.real.alphabet();
        let movers = |families| Signals::new(real.sorts().clone(), families);
        let mut merged = Alphabet { movers: movers(Vec::new()), choice: None, ..real.clone() };
        if let Some(choice) = real.choice.as_ref().filter(|choice| choice.idle.is_some()) {
            let moves = vec![Move { instance: 0, fairness: None }; 2];
            merged.movers = movers(vec![Family::new(String::new(), vec![Axis::Range(0, 1)])]);
            merged.choice = Some(Arc::new(Choice { instances: choice.instances.clone(), moves, idle: Some(1) }));
        }
        Quotient { merged: Some(merged), ..self }
    }

    /// Whether [`Quotient::machine`] is the real one.
    pub(super) fn is_real(&self) -> bool {
        self.orbits.is_trivial() && self.merged.is_none()
    }

    /// Whether it may have steps that are too large to list.
    pub(super) fn may_merge(&self) -> bool {
        self.merging.is_some()
    }

    /// Its starts are real ones, and include one from each orbit.
    pub(super) fn starter(&self) -> &dyn Machine {
        self.sorted.as_ref().map_or(self.real, |sorted| sorted)
    }

    /// What to explore. With nothing to leave out it is the real machine, with all its outputs.
    pub fn machine(&self) -> &dyn Machine {
        if self.is_real() { self.real } else { self }
    }

    /// The step from a state, or else the start, before its states are made canonical.
    #[inline]
    fn fill(
        &self,
        state: Option<&[u64]>,
        draft: &mut Draft,
        mut list: impl FnMut(&mut Draft) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        match &self.merging {
            Some(merging) => merging.fill(state, draft, list),
            None => list(draft),
        }
    }

    /// For each mover, itself or an earlier one that reaches the same orbits, since swapping two twins gives that one.
    #[inline]
    fn find_repeats(&self, twins: &[u32], repeats: &mut Vec<u32>) {
        repeats.clear();
        repeats.extend(0..self.movers.len() as u32);
        for (a, &b) in (0..).zip(twins).filter(|&(point, &twin)| twin != point) {
            for &mover in &self.movers_at[a as usize] {
                let image =
                    self.movers[mover].under(|point| if point == a || point == b { a ^ b ^ point } else { point });
                repeats[mover] = repeats[mover].min(image as u32);
            }
        }
    }
}

impl Machine for Quotient<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.merged.as_ref().unwrap_or(self.real.alphabet())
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

    fn step_cost(&self) -> StepCost {
        self.real.step_cost()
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
    /// The kept outputs and the next orbit. `known` is a state that is canonical already, or empty.
    #[inline(always)]
    fn branch<'a>(&'a mut self, from: &'a Draft, branch: usize, known: &[u64]) -> Result<[&'a [u64]; 2], Limit> {
        let (letter, next, _) = from.branch(branch);
        for (word, kept) in self.letter.iter_mut().enumerate() {
            *kept = letter[word] & self.kept[word];
        }
        let next = if next.iter().eq(known) { next } else { self.canoniser.canonical(next, &from.limits)? };
        Ok([&self.letter, next])
    }

    fn leaf(&mut self, from: &Draft, leaf: usize, known: &[u64], to: &mut Draft) -> Result<Ref, Limit> {
        for branch in from.leaf(leaf) {
            let [letter, next] = self.branch(from, branch, known)?;
            to.add_branch(letter, next, from.branch(branch).2.clone())?;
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
            self.quotient.fill(None, real, |real| self.quotient.starter().stepper().start(real))
        })?;
        Ok(self.copier.leaf(&self.real, 0, &[], draft).map(drop)?)
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        if let Some(merged) = &self.quotient.merged {
            // The real input means nothing in this alphabet. `Quotient::real_stop` finds it again.
            self.evaluate(state, draft).map_err(|halt| match halt {
                Halt::Fault(error, _) => Halt::Fault(error, Input::default()),
                limit => limit,
            })?;
            let movers = input.map_or(0..merged.mover_count() as u32, |input| input.mover..input.mover + 1);
            for mover in movers {
                let leaf = self.merged_leaf(state, merged.is_idle(mover), draft)?;
                draft.add_root(leaf);
            }
            return Ok(());
        }
        if input.is_some() {
            self.real.on_behalf_of(draft, |real| self.stepper.step(state, input, real))?;
            return Ok(self.copier.leaf(&self.real, 0, state, draft).map(drop)?);
        }
        self.evaluate(state, draft)?;
        let (real, copier) = (&self.real, &mut self.copier);
        for (copies, count) in [(&mut copier.leaves, real.leaf_count()), (&mut copier.nodes, real.nodes.len())] {
            copies.clear();
            copies.resize(count, None);
        }
        for (mover, &root) in real.roots.iter().enumerate() {
            let root = match real.repeats.get(mover) {
                Some(&earlier) if earlier as usize != mover => draft.roots[earlier as usize],
                _ => copier.graph(real, root, state, draft)?,
            };
            draft.add_root(root);
        }
        Ok(())
    }
}

impl QuotientStepper<'_> {
    fn evaluate(&mut self, state: &[u64], draft: &mut Draft) -> Result<(), Halt> {
        if !self.quotient.orbits.is_trivial() {
            self.copier.canoniser.find_twins(state, &mut self.twins);
            self.quotient.find_repeats(&self.twins, &mut self.real.repeats);
        }
        let list = |real: &mut Draft| self.stepper.step(state, None, real);
        self.real.on_behalf_of(draft, |real| self.quotient.fill(Some(state), real, list))
    }

    /// All branches of the real step if it is idle as asked, else none: where the idle move is enabled, no other is.
    fn merged_leaf(&mut self, state: &[u64], is_idle: bool, draft: &mut Draft) -> Result<Ref, Limit> {
        let (real, choice) = (&self.real, self.quotient.real.alphabet().choice.as_ref());
        let idle = choice.and_then(|choice| choice.idle).map(|idle| real.roots[idle as usize]);
        if is_idle == idle.is_some_and(|root| !real.leaf(root.index()).is_empty()) {
            // With a branch for each mover at most, few are alike, and looking for those costs more than it saves.
            let are_few = real.branch_count() <= real.roots.len();
            for branch in 0..real.branch_count() {
                let [letter, next] = self.copier.branch(real, branch, state)?;
                match are_few {
                    true => draft.add_new_branch(letter, next, Rational::ONE)?,
                    false => draft.add_branch(letter, next, Rational::ONE)?,
                }
            }
        }
        Ok(draft.end_leaf())
    }
}
