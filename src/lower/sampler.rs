//! One run of a model under a load, with one value for each draw.

use std::sync::Arc;

use super::code::{Code, Int};
use super::compile::{Action, CompiledProcess, Compiler};
use super::frame::{Eval, Frame, NOBODY, Sizes};
use super::layout::Layout;
use super::movers::{Instance, Movers};
use crate::budget::Budget;
use crate::ir::{Dice, Stream, has_bit};
use crate::limits::{Limits, Stop};
use crate::model::{Expr, Model, Statement};
use crate::number::Rational;

/// A model in which all instances move, with what drives it and what is read from it.
pub struct Rig {
    /// Its last outputs stand for its inputs, one for each.
    pub model: Arc<Model>,
    /// It runs first in each step. It reads no input, and emits the outputs that stand for the true ones.
    pub drive: Vec<Statement>,
    /// They are evaluated after the epilogue, and may read what that has named.
    pub probes: Vec<Expr>,
}

pub struct Sampler {
    pub rig: Rig,
    pub layout: Arc<Layout>,
    pub inputs: usize,
    /// Without those that stand for inputs.
    pub outputs: usize,
    sizes: Sizes,
    instances: Vec<Instance>,
    setup: Action,
    drive: Action,
    assumes: Vec<Int>,
    processes: Vec<CompiledProcess>,
    epilogue: Action,
    probes: Vec<Code>,
}

impl Sampler {
    pub fn new(rig: Rig) -> Sampler {
        let model = &*rig.model;
        let (layout, Movers { instances, alphabet, .. }) = (Layout::new(model), Movers::new(model));
        let mut compiler = Compiler::new(model, &layout, &alphabet);
        compiler.shuffles_at_once = true;
        // What the load assigns has not been counted.
        let contested = std::mem::replace(&mut compiler.contested, vec![true; model.variables.len()]);
        let (setup, drive) = (compiler.setup(), compiler.block(&rig.drive));
        compiler.contested = contested;
        let assumes = model.assumes.iter().map(|assume| compiler.int(assume)).collect();
        let processes = model.processes.iter().map(|process| compiler.rules(process)).collect();
        let epilogue = compiler.block(&model.epilogue);
        let probes = rig.probes.iter().map(|probe| compiler.code(probe)).collect();
        let (sizes, inputs) = (compiler.sizes, alphabet.inputs.len());
        let (layout, outputs) = (Arc::new(layout), alphabet.outputs.len() - inputs);
        Sampler { rig, layout, inputs, outputs, sizes, instances, setup, drive, assumes, processes, epilogue, probes }
    }

    pub fn walker(&self, limits: &Limits) -> Walker<'_> {
        let mut frame = Frame::new(&self.rig.model, &self.layout, self.sizes);
        frame.budget = Budget::unbounded(limits);
        Walker { sampler: self, frame, taken: Vec::new(), readings: Vec::new() }
    }
}

/// Scratch space for one thread. A step is [`Walker::drive`] and then [`Walker::finish`].
pub struct Walker<'s> {
    sampler: &'s Sampler,
    frame: Frame,
    taken: Vec<(usize, usize)>,
    /// The probes' values in the last step.
    pub readings: Vec<Rational>,
}

impl Walker<'_> {
    fn rolling<T>(&mut self, stream: &mut Stream, work: impl FnOnce(&mut Self) -> Eval<T>) -> Result<T, Stop> {
        self.frame.draws.clear();
        self.frame.draws.rewind();
        self.frame.draws.dice = Some(Dice::Quick(*stream));
        self.frame.instance = NOBODY;
        let result = work(self);
        if let Some(Dice::Quick(after)) = self.frame.draws.dice {
            *stream = after;
        }
        result.map_err(|_| match self.frame.cause.take().expect("a trap has a cause").0 {
            Stop::Error(error) => self.sampler.rig.model.placed(error).into(),
            limit @ Stop::Limit(_) => limit,
        })
    }

    /// Draws an initial state.
    pub fn start(&mut self, state: &mut [u64], stream: &mut Stream) -> Result<(), Stop> {
        self.frame.state_clock += 1;
        self.frame.begin_path(state);
        self.rolling(stream, |walker| (walker.sampler.setup)(&mut walker.frame))?;
        self.sampler.layout.pack(&self.frame.slots, state);
        Ok(())
    }

    /// Runs the load.
    pub fn drive(&mut self, state: &[u64], stream: &mut Stream) -> Result<(), Stop> {
        self.sampler.layout.unpack(state, &mut self.frame.slots);
        self.frame.state_clock += 1;
        self.frame.begin_path(state);
        self.rolling(stream, |walker| (walker.sampler.drive)(&mut walker.frame))?;
        (0..self.sampler.inputs as u32).for_each(|signal| self.frame.set_input(signal, Some(self.input(signal))));
        Ok(())
    }

    pub fn input(&self, signal: u32) -> bool {
        self.output(self.sampler.outputs as u32 + signal)
    }

    pub fn output(&self, signal: u32) -> bool {
        has_bit(&self.frame.letter, signal)
    }

    /// For the outputs of a design that the model watches.
    pub fn emit(&mut self, signal: usize) {
        self.frame.letter[signal / 64] |= 1 << (signal % 64);
    }

    /// Takes the rest of the step. If an `assume` is false, it gives that one's position, and leaves the state.
    pub fn finish(&mut self, state: &mut [u64], stream: &mut Stream) -> Result<Option<usize>, Stop> {
        self.rolling(stream, |Walker { sampler, frame, taken, readings }| {
            frame.path_clock += 1;
            for (position, assume) in sampler.assumes.iter().enumerate() {
                if !assume.holds(frame)? {
                    return Ok(Some(position));
                }
            }
            taken.clear();
            for (instance, &Instance { process, own }) in sampler.instances.iter().enumerate() {
                frame.instance = instance as u32;
                taken.extend(sampler.processes[process].enabled_rule(frame, own)?.map(|rule| (instance, rule)));
            }
            for &(instance, rule) in taken.iter() {
                let Instance { process, own } = sampler.instances[instance];
                frame.instance = instance as u32;
                sampler.processes[process].run(frame, own, rule)?;
            }
            frame.instance = NOBODY;
            frame.path_clock += 1;
            (sampler.epilogue)(frame)?;
            readings.clear();
            for probe in &sampler.probes {
                readings.push(probe.eval(frame)?);
            }
            state.copy_from_slice(&frame.next);
            Ok(None)
        })
    }
}
