//! A compiled model.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::code::Int;
use super::compile::{Action, CompiledProcess, Compiler, Ranking};
use super::frame::{Eval, Frame, Sizes};
use super::layout::Layout;
use super::movers::{BoundRule, Instance, Movers, instances, move_name};
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{Alphabet, Input};
use crate::model::{Model, Schedule};

pub struct Program {
    pub model: Arc<Model>,
    pub layout: Arc<Layout>,
    /// False if the text alone rules out every run-time error.
    pub may_fail: bool,
    pub(super) alphabet: Alphabet,
    sizes: Sizes,
    pub instances: Vec<Instance>,
    /// Under `schedule any`, one for each mover.
    pub moves: Vec<BoundRule>,
    pub contested: Vec<bool>,
    /// Makes every step take the diagrams, to compare them with the paths.
    #[cfg(test)]
    pub(super) diagrams_first: bool,
    pub(super) setup: Action,
    pub(super) assumes: Vec<Int>,
    pub(super) processes: Vec<CompiledProcess>,
    pub(super) epilogue: Option<Action>,
    pub(super) epilogue_draws: bool,
    pub(super) epilogue_reads_inputs: bool,
    pub(super) read_order: Option<Arc<Ranking>>,
    pub(super) path_work: OnceLock<u64>,
}

impl Program {
    pub fn new(model: Model) -> Program {
        let (layout, Movers { instances, moves, alphabet }) = (Layout::new(&model), Movers::new(&model));
        let mut compiler = Compiler::new(&model, &layout, &alphabet);
        let setup = compiler.setup();
        let assumes = model.assumes.iter().map(|assume| compiler.int(assume)).collect();
        let processes = model.processes.iter().map(|process| compiler.rules(process)).collect();
        let epilogue = (!model.epilogue.is_empty()).then(|| compiler.epilogue());
        let (mut epilogue_draws, mut epilogue_reads_inputs) = (false, false);
        for statement in &model.epilogue {
            statement.each_expr(&mut |expr| {
                epilogue_draws |= compiler.draws(expr);
                epilogue_reads_inputs |= compiler.facts.reads(&model, expr).inputs;
            });
        }
        let Compiler { sizes, failure_sites, read_order, contested, .. } = compiler;
        Program {
            instances,
            moves,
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
            epilogue_draws,
            epilogue_reads_inputs,
            read_order,
            path_work: OnceLock::new(),
        }
    }

    pub(super) fn frame(&self) -> Frame {
        Frame::new(&self.model, &self.layout, self.sizes)
    }

    /// The instances that take part in a step: the mover, or all.
    #[inline]
    pub(super) fn moving(&self, mover: u32) -> std::ops::Range<usize> {
        if self.alphabet.movers.is_empty() {
            return 0..self.instances.len();
        }
        let instance = self.alphabet.instance_of(mover) as usize;
        instance..instance + 1
    }

    /// The rule that a moving instance takes, if any, with its binders set.
    #[inline(always)]
    pub(super) fn rule_taken(&self, frame: &mut Frame, instance: usize) -> Eval<Option<usize>> {
        let Instance { process, own } = self.instances[instance];
        match self.moves.get(frame.mover as usize) {
            Some(BoundRule { rule, binding, .. }) => {
                Ok(self.processes[process].is_enabled(frame, own, *rule, binding)?.then_some(*rule))
            }
            None => self.processes[process].enabled_rule(frame, own),
        }
    }

    /// The rules taken in a step that raises no error and breaks no `assume`. Each comes with the name of its
    /// instance, which is followed by its own if it has one.
    pub fn rules_taken(&self, state: &[u64], input: &Input) -> Vec<(String, Span)> {
        let (mut frame, names) = (self.frame(), instances(&self.model));
        self.layout.unpack(state, &mut frame.slots);
        frame.mover = input.mover;
        input.signals.iter().for_each(|&signal| frame.set_input(signal, Some(true)));
        let taken = self.moving(input.mover).filter_map(|instance| {
            let process = Some(&self.model.processes[self.instances[instance].process]).filter(|it| !it.is_idle())?;
            let (rule, name) =
                (&process.rules[self.rule_taken(&mut frame, instance).ok()??], names.name(instance as u32));
            let name = match self.moves.get(input.mover as usize) {
                Some(chosen) => move_name(&self.model, &name, rule, &chosen.binding),
                None if rule.is_named => move_name(&self.model, &name, rule, &[]),
                None => name,
            };
            Some((name, rule.span))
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
            .enumerate()
            // One use of a component need not call for all its rules.
            .filter(|(process, _)| !self.model.expansions.process_uses.contains_key(process))
            .flat_map(|(_, (text, code))| text.rules.iter().zip(code.fired()));
        let label = match self.model.schedule {
            Schedule::Any => "its guard holds in no reachable state",
            Schedule::Synchronous | Schedule::Interleaved => "in no reachable step is this the first guard that holds",
        };
        let warnings = rules.filter(|(_, fired)| !fired.load(Relaxed)).map(|(rule, _)| {
            Diagnostic::warning("W0401", "this rule never fires").at(rule.span, label).in_sources(&self.model.sources)
        });
        warnings.collect()
    }
}
