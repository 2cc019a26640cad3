//! Signals, letters, and the one place where a permutation acts on them.

use std::sync::Arc;

use super::Carries;
use crate::group::{Permutation, SortId, Sorts};

/// The true signals of one step, in increasing order.
pub type Letter = Vec<u32>;

/// An input letter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Input {
    /// The instance that moves, or under `schedule any` the move; 0 if all move together.
    pub mover: u32,
    pub signals: Letter,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Axis {
    Process(SortId),
    /// Both ends included.
    Range(i64, i64),
    Labels(Vec<String>),
}

impl Axis {
    pub fn sort(&self) -> Option<SortId> {
        if let Axis::Process(sort) = self { Some(*sort) } else { None }
    }
}

/// An array of signals, numbered with the last axis running fastest.
#[derive(Clone, Debug)]
pub struct Family {
    pub name: String,
    pub axes: Vec<Axis>,
    /// A name for each signal to use in place of `name[1,2]`, such as a circuit's own. Empty for none.
    pub spellings: Vec<String>,
    pub carries: Carries,
}

impl Family {
    /// Of Boolean signals that are spelt by their indices.
    pub fn new(name: impl Into<String>, axes: Vec<Axis>) -> Family {
        Family { name: name.into(), axes, spellings: Vec::new(), carries: Carries::Truth }
    }
}

#[derive(Clone, Debug)]
pub struct Signals {
    sorts: Sorts,
    families: Arc<[Family]>,
    /// Where each family starts, and then the total.
    starts: Vec<usize>,
}

impl Signals {
    pub fn new(sorts: impl Into<Sorts>, families: Vec<Family>) -> Signals {
        let mut signals = Signals { sorts: sorts.into(), families: families.into(), starts: vec![0] };
        for family in 0..signals.families.len() {
            let size: usize = signals.families[family].axes.iter().map(|axis| signals.extent(axis)).product();
            signals.starts.push(signals.len() + size);
        }
        signals
    }

    pub fn extent(&self, axis: &Axis) -> usize {
        match axis {
            Axis::Process(sort) => self.sorts.size(*sort),
            Axis::Range(low, high) => (high - low + 1) as usize,
            Axis::Labels(labels) => labels.len(),
        }
    }

    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn sorts(&self) -> &Sorts {
        &self.sorts
    }

    pub fn families(&self) -> &[Family] {
        &self.families
    }

    /// The first signal of a family.
    pub fn first(&self, family: usize) -> usize {
        self.starts[family]
    }

    pub(super) fn family_of(&self, signal: u32) -> usize {
        self.starts.partition_point(|&start| start <= signal as usize) - 1
    }

    /// A signal's family, and its position from 0 on each axis.
    pub fn locate(&self, signal: u32) -> (usize, Vec<usize>) {
        let family = self.family_of(signal);
        let mut rest = signal as usize - self.starts[family];
        let mut position = vec![0; self.families[family].axes.len()];
        for (index, axis) in position.iter_mut().zip(&self.families[family].axes).rev() {
            (rest, *index) = (rest / self.extent(axis), rest % self.extent(axis));
        }
        (family, position)
    }

    /// `req[1]`, `route[1,2]` or `dest[1]=2`, with processes counted from 1, whatever the signal's own spelling.
    pub fn indexed_name(&self, signal: u32) -> String {
        let (family, position) = self.locate(signal);
        let family = &self.families[family];
        let indices = family.axes.iter().zip(position).map(|(axis, index)| match axis {
            Axis::Process(_) => (index + 1).to_string(),
            Axis::Range(low, _) => (low + index as i64).to_string(),
            Axis::Labels(labels) => labels[index].clone(),
        });
        let mut indices: Vec<String> = indices.collect();
        let value =
            indices.pop_if(|_| family.carries != Carries::Truth).map_or(String::new(), |value| format!("={value}"));
        match indices.join(",") {
            indices if indices.is_empty() => format!("{}{value}", family.name),
            indices => format!("{}[{indices}]{value}", family.name),
        }
    }

    /// The name that the user reads and writes.
    pub fn name(&self, signal: u32) -> String {
        let family = self.family_of(signal);
        let spelling = self.families[family].spellings.get(signal as usize - self.starts[family]);
        spelling.cloned().unwrap_or_else(|| self.indexed_name(signal))
    }

    pub fn names(&self, letter: &[u32]) -> Vec<String> {
        letter.iter().map(|&signal| self.name(signal)).collect()
    }

    pub fn all(&self) -> std::ops::Range<u32> {
        0..self.len() as u32
    }

    /// The points on a signal's axes over sorts, in axis order.
    pub fn processes_of(&self, signal: u32) -> Vec<usize> {
        let (family, position) = self.locate(signal);
        let on_axes = self.families[family].axes.iter().zip(position);
        on_axes.filter_map(|(axis, index)| Some(self.sorts.first(axis.sort()?) + index)).collect()
    }

    /// The image of every signal when each point `p` becomes `process_map[p]`, of the same sort. It need not be one to one.
    pub fn images(&self, process_map: &[u32]) -> Vec<u32> {
        let mut images = Vec::with_capacity(self.len());
        for (family, &start) in self.families.iter().zip(&self.starts) {
            let mut offsets = vec![0];
            for axis in &family.axes {
                let extent = self.extent(axis);
                let first = axis.sort().map(|sort| self.sorts.first(sort));
                let image = |index: usize| first.map_or(index, |first| process_map[first + index] as usize - first);
                offsets =
                    offsets.iter().flat_map(|outer| (0..extent).map(move |i| outer * extent + image(i))).collect();
            }
            images.extend(offsets.into_iter().map(|offset| (start + offset) as u32));
        }
        images
    }
}

#[derive(Clone, Debug)]
pub struct Alphabet {
    /// The size of the sort `proc`. A renaming has [`Sorts::points`] points.
    pub processes: usize,
    pub inputs: Signals,
    pub outputs: Signals,
    /// The instances of an interleaved model, or the moves under `schedule any`; empty for a synchronous one.
    pub movers: Signals,
    /// Set under `schedule any`.
    pub choice: Option<Arc<Choice>>,
}

/// Each mover is an instance, one of its rules and a binding. One that is not enabled enters the sink, and nothing
/// else does.
#[derive(Debug)]
pub struct Choice {
    pub instances: Signals,
    /// One for each mover.
    pub moves: Vec<Move>,
    /// The mover, if there is one, that is enabled exactly in a deadlock. It has no name.
    pub idle: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub instance: u32,
    /// Of a `fair` rule.
    pub fairness: Option<Strength>,
}

/// When a move has to be taken again and again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// If it is enabled in every step from some point on.
    Weak,
    /// If it is enabled again and again.
    Strong,
}

impl Alphabet {
    pub fn sorts(&self) -> &Sorts {
        self.inputs.sorts()
    }

    /// The instance that a mover is, or is a move of.
    #[inline]
    pub fn instance_of(&self, mover: u32) -> u32 {
        self.choice.as_ref().map_or(mover, |choice| choice.moves[mover as usize].instance)
    }

    /// With no movers, and these inputs.
    pub fn synchronous(&self, inputs: Signals) -> Alphabet {
        let (outputs, movers) = (self.outputs.clone(), Signals::new(self.sorts().clone(), Vec::new()));
        Alphabet { processes: self.processes, inputs, outputs, movers, choice: None }
    }

    pub fn is_idle(&self, mover: u32) -> bool {
        self.choice.as_ref().is_some_and(|choice| choice.idle == Some(mover))
    }

    /// How many values [`Input::mover`] takes.
    pub fn mover_count(&self) -> usize {
        self.movers.len().max(1)
    }

    /// How many machine words hold an output letter as bits.
    pub fn letter_words(&self) -> usize {
        self.outputs.len().div_ceil(64).max(1)
    }

    /// Whether renaming the processes changes any signal.
    pub fn has_process_signal(&self) -> bool {
        let moves = if self.choice.is_some() { self.movers.families() } else { &[] };
        let families = self.inputs.families().iter().chain(self.outputs.families()).chain(moves);
        families.flat_map(|family| &family.axes).any(|axis| axis.sort().is_some())
    }

    pub fn renaming(&self, permutation: &Permutation) -> Renaming {
        self.images(permutation.images())
    }

    /// As [`Signals::images`], for all three kinds.
    pub fn images(&self, process_map: &[u32]) -> Renaming {
        Renaming {
            inputs: self.inputs.images(process_map),
            outputs: self.outputs.images(process_map),
            movers: if self.movers.is_empty() { vec![0] } else { self.movers.images(process_map) },
        }
    }

    pub fn identity(&self) -> Renaming {
        self.renaming(&Permutation::identity(self.sorts().points()))
    }

    /// The moving instance, if any, then the true signals.
    pub fn input_names(&self, input: &Input) -> Vec<String> {
        let mover = (!self.movers.is_empty() && !self.is_idle(input.mover)).then(|| self.movers.name(input.mover));
        mover.into_iter().chain(self.inputs.names(&self.inputs.as_input(&input.signals))).collect()
    }
}

/// The image of every input, output and mover: under a permutation, or in another model's alphabet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Renaming {
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
    pub movers: Vec<u32>,
}

fn map_letter(images: &[u32], letter: &[u32]) -> Letter {
    let mut mapped: Letter = letter.iter().map(|&signal| images[signal as usize]).collect();
    mapped.sort_unstable();
    mapped
}

impl Renaming {
    pub fn input(&self, input: &Input) -> Input {
        Input { mover: self.movers[input.mover as usize], signals: map_letter(&self.inputs, &input.signals) }
    }

    pub fn output(&self, letter: &[u32]) -> Letter {
        map_letter(&self.outputs, letter)
    }

    pub fn inverse(&self) -> Renaming {
        let invert = |images: &[u32]| {
            let mut sources = vec![0; images.len()];
            images.iter().zip(0..).for_each(|(&image, source)| sources[image as usize] = source);
            sources
        };
        Renaming { inputs: invert(&self.inputs), outputs: invert(&self.outputs), movers: invert(&self.movers) }
    }
}
