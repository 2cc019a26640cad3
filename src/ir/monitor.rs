//! A monitor watches the steps of any machine. It remembers, adds outputs, and may refuse an input.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::{Alphabet, Draft, Family, Halt, Input, Machine, Ref, Signals, StepCost, Stepper, bits};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits};

pub trait Monitor: Sync {
    /// The outputs that it adds.
    fn signals(&self) -> Vec<Family>;

    /// Whether it ever asks for this input.
    fn reads(&self, input: u32) -> bool;

    /// What it adds to [`StepCost::path`].
    fn path_cost(&self) -> u64 {
        2
    }

    /// Its memory starts as this many words of zeroes.
    fn memory_words(&self) -> usize;

    /// Scratch space for one thread.
    fn watcher(&self) -> Box<dyn Watcher + '_>;

    /// The name and value of each thing that it remembers.
    fn describe(&self, memory: &[u64]) -> Vec<(String, String)>;
}

pub trait Watcher: Send {
    /// Fills in the next memory and its own outputs as bits, which are both cleared.
    fn step(&mut self, memory: &[u64], seen: &Seen, next: &mut [u64], letter: &mut [u64]) -> Result<(), Pause>;
}

/// Why a watcher has no result for a step.
pub enum Pause {
    /// It needs this input, and will be asked again with each value.
    Ask(u32),
    /// The input breaks an assumption, and leads to the sink. That must not depend on the step's outputs.
    Reject,
    Fault(Diagnostic),
    Limit(Limit),
}

/// One branch of the watched machine's step.
pub struct Seen<'a> {
    /// The whole input, if only one is asked about.
    pub whole: Option<&'a Input>,
    pub limits: &'a Limits,
    /// The most paths that a watcher may go through for one answer. Beyond, it stops with [`Limit::Branches`].
    pub max_work: usize,
    decided: &'a [Option<bool>],
    outputs: &'a [u64],
}

impl Seen<'_> {
    #[inline]
    pub fn input(&self, signal: u32) -> Result<bool, Pause> {
        match self.whole {
            Some(input) => Ok(input.signals.binary_search(&signal).is_ok()),
            None => self.decided[signal as usize].ok_or(Pause::Ask(signal)),
        }
    }

    /// The value of an input that the monitor reads, if this path has decided it already.
    #[inline]
    pub fn known(&self, signal: u32) -> Option<bool> {
        self.input(signal).ok()
    }

    #[inline]
    pub fn output(&self, signal: u32) -> bool {
        self.outputs[signal as usize / 64] >> (signal % 64) & 1 == 1
    }
}

/// A machine with a monitor. The machine's words come first in a state, and its outputs first in a letter.
pub struct Monitored<'m, O> {
    machine: Box<dyn Deref<Target = dyn Machine + 'm> + Send + Sync + 'm>,
    pub monitor: O,
    alphabet: Alphabet,
}

impl<'m, O: Monitor> Monitored<'m, O> {
    /// The machine may be borrowed or owned.
    pub fn new(machine: impl Deref<Target = dyn Machine + 'm> + Send + Sync + 'm, monitor: O) -> Monitored<'m, O> {
        let watched = machine.alphabet();
        let outputs = Signals::new(watched.sorts().clone(), [watched.outputs.families(), &monitor.signals()].concat());
        Monitored { alphabet: Alphabet { outputs, ..watched.clone() }, machine: Box::new(machine), monitor }
    }
}

impl<O: Monitor> Machine for Monitored<'_, O> {
    fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    fn state_words(&self) -> usize {
        self.machine.state_words() + self.monitor.memory_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        let first_signal = self.machine.alphabet().outputs.len();
        let product = Product {
            watcher: self.monitor.watcher(),
            first_word: self.machine.state_words(),
            first_signal,
            letter_words: self.alphabet.letter_words(),
            state_words: self.state_words(),
            is_read: self.alphabet.inputs.all().map(|input| self.monitor.reads(input)).collect(),
            mover: 0,
            decided: vec![None; self.alphabet.inputs.len()],
            read_so_far: Vec::new(),
            copies: FxHashMap::default(),
            added: vec![0; (self.alphabet.outputs.len() - first_signal).div_ceil(64)],
            branches: Vec::new(),
        };
        let watched = Draft::new(&**self.machine, &Limits::default());
        Box::new(MonitoredStepper { stepper: self.machine.stepper(), watched, product })
    }

    fn step_cost(&self) -> StepCost {
        let StepCost { state, path } = self.machine.step_cost();
        StepCost { state, path: path + self.monitor.path_cost() }
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        let (own, memory) = state.split_at(self.machine.state_words());
        [self.machine.describe(own), self.monitor.describe(memory)].concat()
    }
}

/// Copies the watched machine's decision graph, and splits its leaves on the inputs that the monitor asks for.
struct Product<'m> {
    watcher: Box<dyn Watcher + 'm>,
    /// Where the monitor's part begins, in a state and in a letter.
    first_word: usize,
    first_signal: usize,
    letter_words: usize,
    state_words: usize,
    is_read: Vec<bool>,
    mover: u32,
    decided: Vec<Option<bool>>,
    /// The decisions on the way here that matter to the monitor.
    read_so_far: Vec<(u32, bool)>,
    copies: FxHashMap<(Ref, Vec<(u32, bool)>), Ref>,
    added: Vec<u64>,
    /// The letter and next state of each branch of a leaf, kept back until the monitor has accepted them all.
    branches: Vec<u64>,
}

/// The step that is being copied.
#[derive(Clone, Copy)]
struct Source<'a> {
    draft: &'a Draft,
    memory: &'a [u64],
    whole: Option<&'a Input>,
}

impl Product<'_> {
    fn watch(&mut self, source: Source, leaf: usize) -> Result<(), Pause> {
        self.branches.clear();
        for (outputs, next, _) in source.draft.leaf(leaf).map(|branch| source.draft.branch(branch)) {
            let start = self.branches.len();
            self.branches.resize(start + self.letter_words + self.state_words, 0);
            let (letter, state) = self.branches[start..].split_at_mut(self.letter_words);
            letter[..outputs.len()].copy_from_slice(outputs);
            state[..self.first_word].copy_from_slice(next);
            let Draft { limits, max_work, .. } = source.draft;
            let seen = Seen { whole: source.whole, limits, max_work: *max_work, decided: &self.decided, outputs };
            self.added.fill(0);
            self.watcher.step(source.memory, &seen, &mut state[self.first_word..], &mut self.added)?;
            for signal in bits(&self.added).map(|own| own as usize + self.first_signal) {
                letter[signal / 64] |= 1 << (signal % 64);
            }
        }
        Ok(())
    }

    fn leaf(&mut self, source: Source, leaf: usize, to: &mut Draft) -> Result<Ref, Halt> {
        match self.watch(source, leaf) {
            Ok(()) => {
                let rows = self.branches.chunks(self.letter_words + self.state_words);
                for (row, branch) in rows.zip(source.draft.leaf(leaf)) {
                    let (letter, next) = row.split_at(self.letter_words);
                    to.add_branch(letter, next, source.draft.branch(branch).2.clone())?;
                }
                Ok(to.end_leaf())
            }
            Err(Pause::Reject) => Ok(to.end_leaf()),
            Err(Pause::Ask(signal)) => self.split(signal, to, |this, _, to| this.leaf(source, leaf, to)),
            Err(Pause::Limit(Limit::Branches)) => {
                to.work = to.work.max(to.max_work.saturating_add(1));
                Err(Limit::Branches.into())
            }
            Err(Pause::Limit(limit)) => Err(limit.into()),
            Err(Pause::Fault(error)) => {
                let signals = (0..self.decided.len() as u32).filter(|&it| self.decided[it as usize] == Some(true));
                let so_far = Input { mover: self.mover, signals: signals.collect() };
                Err(Halt::Fault(error, source.whole.cloned().unwrap_or(so_far)))
            }
        }
    }

    fn split(
        &mut self,
        signal: u32,
        to: &mut Draft,
        side: impl Fn(&mut Self, bool, &mut Draft) -> Result<Ref, Halt>,
    ) -> Result<Ref, Halt> {
        if let Some(given) = self.decided[signal as usize] {
            return side(self, given, to);
        }
        let (depth, mut sides) = (self.read_so_far.len(), [Ref::leaf(0); 2]);
        for value in [false, true] {
            self.decided[signal as usize] = Some(value);
            self.read_so_far.extend(self.is_read[signal as usize].then_some((signal, value)));
            sides[usize::from(value)] = side(self, value, to)?;
            self.read_so_far.truncate(depth);
        }
        self.decided[signal as usize] = None;
        to.spend(1)?;
        Ok(to.node(signal, sides[0], sides[1]))
    }

    fn graph(&mut self, source: Source, at: Ref, to: &mut Draft) -> Result<Ref, Halt> {
        if at.is_leaf() {
            return self.leaf(source, at.index(), to);
        }
        let key = (at, self.read_so_far.clone());
        if let Some(&copy) = self.copies.get(&key) {
            return Ok(copy);
        }
        to.limits.check_memory(self.copies.len() * (key.1.len() * 8 + 48))?;
        let node = source.draft.nodes[at.index()];
        let side =
            |this: &mut Self, value, to: &mut Draft| this.graph(source, if value { node.high } else { node.low }, to);
        let copy = self.split(node.signal, to, side)?;
        self.copies.insert(key, copy);
        Ok(copy)
    }
}

struct MonitoredStepper<'m> {
    stepper: Box<dyn Stepper + 'm>,
    watched: Draft,
    product: Product<'m>,
}

impl Stepper for MonitoredStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.watched.on_behalf_of(draft, |watched| self.stepper.start(watched))?;
        let (letter, mut state) = (vec![0; self.product.letter_words], vec![0; self.product.state_words]);
        for (_, own, probability) in self.watched.leaf(0).map(|branch| self.watched.branch(branch)) {
            state[..own.len()].copy_from_slice(own);
            draft.add_branch(&letter, &state, probability.clone())?;
        }
        draft.end_leaf();
        Ok(())
    }

    fn step(&mut self, state: &[u64], whole: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let product = &mut self.product;
        let (own, memory) = state.split_at(product.first_word);
        self.watched.on_behalf_of(draft, |watched| self.stepper.step(own, whole, watched))?;
        let source = Source { draft: &self.watched, memory, whole };
        if whole.is_some() {
            return product.leaf(source, 0, draft).map(drop);
        }
        product.decided.fill(None);
        draft.given.iter().for_each(|&(signal, value)| product.decided[signal as usize] = Some(value));
        product.read_so_far.clear();
        product.copies.clear();
        for (&root, mover) in self.watched.roots.iter().zip(0..) {
            product.mover = mover;
            let root = product.graph(source, root, draft)?;
            draft.add_root(root);
        }
        Ok(())
    }
}

impl Draft {
    /// Clears this draft and fills it, with the dice and under the limits of `outer`, which pays for the work.
    pub fn on_behalf_of<T>(&mut self, outer: &mut Draft, fill: impl FnOnce(&mut Draft) -> T) -> T {
        self.clear();
        if !std::sync::Arc::ptr_eq(&self.limits.progress, &outer.limits.progress) {
            self.limits = outer.limits.clone();
        }
        (self.max_branches, self.max_work, self.work) = (outer.max_branches, outer.max_work, outer.work);
        (self.max_effort, self.effort) = (outer.max_effort, outer.effort);
        self.given.clone_from(&outer.given);
        if outer.dice.is_some() {
            self.dice = outer.dice.take();
        }
        let result = fill(self);
        if self.dice.is_some() {
            outer.dice = self.dice.take();
        }
        (outer.work, outer.effort) = (self.work, self.effort);
        result
    }
}
