//! Who moves, as further inputs: a number for the searches, and one signal for each mover where they are renamed.

use super::words::width;
use crate::ir::{Alphabet, Axis, Draft, Family, Halt, Input, Machine, Renaming, Signals, Stepper, Trace};
use crate::lower::Program;

fn mover_bits(alphabet: &Alphabet) -> usize {
    width(1, alphabet.mover_count() as i64)
}

/// The input signals, and then the mover's number in binary.
pub fn flat_inputs(alphabet: &Alphabet) -> Signals {
    let axes = vec![Axis::Range(0, mover_bits(alphabet) as i64 - 1)];
    let mover = (mover_bits(alphabet) > 0).then(|| Family::new("(mover)", axes));
    Signals::new(alphabet.sorts().clone(), alphabet.inputs.families().iter().cloned().chain(mover).collect())
}

/// The model's own input signals, and the others.
fn split<'i>(alphabet: &Alphabet, input: &'i Input) -> (&'i [u32], &'i [u32]) {
    input.signals.split_at(input.signals.partition_point(|&signal| (signal as usize) < alphabet.inputs.len()))
}

/// The input that some of the [`flat_inputs`] stand for. A bit that would make the number too large is ignored.
pub fn mover_of(alphabet: &Alphabet, flat: &Input) -> Input {
    let (own, (signals, bits)) = (alphabet.inputs.len() as u32, split(alphabet, flat));
    let add =
        |mover: u32, bit: &u32| Some(mover | 1 << (bit - own)).filter(|&it| (it as usize) < alphabet.mover_count());
    Input { mover: bits.iter().rev().fold(0, |mover, bit| add(mover, bit).unwrap_or(mover)), signals: signals.to_vec() }
}

pub fn named_inputs(alphabet: &Alphabet) -> Signals {
    Signals::new(alphabet.sorts().clone(), [alphabet.inputs.families(), alphabet.movers.families()].concat())
}

/// A model as a synchronous machine, which only replays. Each mover is an input. In its gates, a step in which not
/// exactly one is true leads to the sink. That is so under every renaming, so no shortest witness has such a step.
pub struct NamedMovers<'p> {
    program: &'p Program,
    alphabet: Alphabet,
}

impl<'p> NamedMovers<'p> {
    pub fn new(program: &'p Program) -> NamedMovers<'p> {
        NamedMovers { program, alphabet: program.alphabet().synchronous(named_inputs(program.alphabet())) }
    }

    /// Of the model that has this alphabet.
    pub fn own_input(alphabet: &Alphabet, input: &Input) -> Option<Input> {
        let (signals, mover) = match split(alphabet, input) {
            (signals, []) if alphabet.movers.is_empty() => (signals, 0),
            (signals, [only]) => (signals, only - alphabet.inputs.len() as u32),
            _ => return None,
        };
        Some(Input { mover, signals: signals.to_vec() })
    }

    /// From one between two models, the first of which has this alphabet.
    pub fn renaming(alphabet: &Alphabet, own: &Renaming) -> Renaming {
        let movers = alphabet.movers.all().map(|mover| own.movers[mover as usize] + own.inputs.len() as u32);
        Renaming {
            inputs: own.inputs.iter().copied().chain(movers).collect(),
            outputs: own.outputs.clone(),
            movers: vec![0],
        }
    }
}

impl Machine for NamedMovers<'_> {
    fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    fn state_words(&self) -> usize {
        self.program.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(NamedStepper { alphabet: self.program.alphabet(), own: self.program.stepper() })
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.program.describe(state)
    }
}

struct NamedStepper<'p> {
    alphabet: &'p Alphabet,
    own: Box<dyn Stepper + 'p>,
}

impl Stepper for NamedStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.own.start(draft)
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let input = input.and_then(|input| NamedMovers::own_input(self.alphabet, input));
        self.own.step(state, Some(&input.ok_or_else(Trace::refusal)?), draft)
    }
}
