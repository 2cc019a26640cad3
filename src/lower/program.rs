//! A compiled model.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::aggregates::Ranking;
use super::code::Int;
use super::expressions::Compiler;
use super::frame::{Frame, Sizes};
use super::layout::{Layout, family};
use super::statements::{Action, CompiledProcess};
use super::stepper::ModelStepper;
use crate::diagnostic::{Diagnostic, Span};
use crate::group::Permutation;
use crate::ir::{Alphabet, Input, Machine, Signals, StateRenamer, Stepper};
use crate::model::{Domain, Model, ProcessId, Signal};

/// Every instance of every process, numbered as movers are.
pub fn instances(model: &Model) -> Signals {
    let families = model
        .processes
        .iter()
        .map(|process| family(model, &process.name, if process.own.is_some() { &[Domain::Proc] } else { &[] }));
    Signals::new(model.process_count, families.collect())
}

fn alphabet(model: &Model) -> Alphabet {
    let processes = model.process_count;
    let signals = |declared: &[Signal]| {
        Signals::new(processes, declared.iter().map(|signal| family(model, &signal.name, &signal.axes)).collect())
    };
    let movers = if model.interleaved { instances(model) } else { signals(&[]) };
    Alphabet { processes, inputs: signals(&model.inputs), outputs: signals(&model.outputs), movers }
}

pub struct Program {
    pub model: Arc<Model>,
    pub layout: Arc<Layout>,
    /// False if the text alone rules out every run-time error.
    pub may_fail: bool,
    alphabet: Alphabet,
    sizes: Sizes,
    /// For each instance, its process and its own `proc`.
    pub(super) instances: Vec<(ProcessId, i64)>,
    pub(super) contested: Vec<bool>,
    /// Makes every step take the diagrams, to compare them with the paths.
    #[cfg(test)]
    pub(super) diagrams_first: bool,
    pub(super) setup: Action,
    pub(super) assumes: Vec<Int>,
    pub(super) processes: Vec<CompiledProcess>,
    pub(super) epilogue: Option<Action>,
    pub(super) read_order: Option<Arc<Ranking>>,
}

impl Program {
    pub fn new(model: Model) -> Program {
        let (layout, alphabet) = (Layout::new(&model), alphabet(&model));
        let mut compiler = Compiler::new(&model, &layout, &alphabet);
        let setup = compiler.setup();
        let assumes = model.assumes.iter().map(|assume| compiler.int(assume)).collect();
        let processes = model.processes.iter().map(|process| compiler.rules(process)).collect();
        let epilogue = (!model.epilogue.is_empty()).then(|| compiler.block(&model.epilogue));
        let Compiler { sizes, failure_sites, read_order, contested, .. } = compiler;
        let instances = model.processes.iter().enumerate().flat_map(|(id, process)| {
            (0..if process.own.is_some() { model.process_count as i64 } else { 1 }).map(move |own| (id, own))
        });
        Program {
            instances: instances.collect(),
            model: Arc::new(model),
            layout: Arc::new(layout),
            may_fail: failure_sites > 0,
            alphabet,
            sizes,
            contested,
            #[cfg(test)]
            diagrams_first: false,
            setup,
            assumes,
            processes,
            epilogue,
            read_order,
        }
    }

    pub(super) fn frame(&self) -> Frame {
        Frame::new(&self.model, &self.layout, self.sizes)
    }

    /// The instances that take part in a step: the mover, or all.
    #[inline]
    pub(super) fn moving(&self, mover: u32) -> std::ops::Range<usize> {
        let all = self.instances.len();
        if self.model.interleaved { all.min(mover as usize)..all.min(mover as usize + 1) } else { 0..all }
    }

    /// The rules taken in a step that raises no error and breaks no `assume`: each instance's name and its rule.
    pub fn rules_taken(&self, state: &[u64], input: &Input) -> Vec<(String, Span)> {
        let (mut frame, names) = (self.frame(), instances(&self.model));
        self.layout.unpack(state, &mut frame.slots);
        frame.mover = input.mover;
        input.signals.iter().for_each(|&signal| frame.set_input(signal, Some(true)));
        let taken = self.moving(input.mover).filter_map(|instance| {
            let (process, own) = self.instances[instance];
            let rule = self.processes[process].enabled_rule(&mut frame, own).ok()??;
            Some((names.name(instance as u32), self.model.processes[process].rules[rule].span))
        });
        taken.collect()
    }

    /// Warnings for the rules that no step has taken. They are true once the model is fully explored.
    pub fn unfired_rules(&self) -> Vec<Diagnostic> {
        let rules = self
            .model
            .processes
            .iter()
            .zip(&self.processes)
            .flat_map(|(text, code)| text.rules.iter().zip(code.fired()));
        let warnings = rules.filter(|(_, fired)| !fired.load(Relaxed)).map(|(rule, _)| {
            Diagnostic::warning("W0401", "this rule never fires")
                .at(rule.span, "in no reachable step is this the first guard that holds")
                .in_source(&self.model.source)
        });
        warnings.collect()
    }
}

impl Machine for Program {
    fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    fn state_words(&self) -> usize {
        self.layout.words
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(ModelStepper::new(self))
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.layout.describe(&self.model, state)
    }

    fn state_renamer(&self, permutation: &Permutation) -> Option<StateRenamer<'_>> {
        Some(self.layout.renamer(&self.model, permutation))
    }
}
