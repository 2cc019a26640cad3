//! Works out a step on decision diagrams, for all inputs at once.
//!
//! Following paths one by one is fastest while they lead to different results. But `count(p in proc: req[p]) > 1` has
//! 2^K paths and two results. The stepper comes here when it sees many more paths than results. Errors are only
//! located here; the plain evaluator describes them.

mod diagram;
mod effects;
mod open;
mod values;

use rustc_hash::FxHashMap;

pub use self::diagram::Refusal;
use self::diagram::{Built, Diagram, Diagrams, Leaf};
pub use self::open::{Condition, Decisions, Read};
use super::movers::Instance;
use super::program::Program;
use crate::ir::{Alphabet, Draft, Input, Machine, Ref};
use crate::limits::{Limit, Limits};
use crate::model::{Expr, LocalId, Model};
use crate::number::Rational;

pub struct Wide<'a> {
    program: &'a Program,
    model: &'a Model,
    alphabet: &'a Alphabet,
    /// The variables before the step.
    slots: &'a [i64],
    /// For a specification, in place of `slots` and `emitted`.
    unknowns: Option<open::Unknowns>,
    diagrams: Diagrams,
    nowhere: Diagram,
    /// The input that each level reads.
    signals: Vec<u32>,
    inputs: Vec<Diagram>,
    mover: usize,
    /// The region in which the `assume`s so far hold.
    allowed: Diagram,
    locals: Vec<Vec<Diagram>>,
    memo: FxHashMap<(*const Expr, Vec<i64>), Diagram>,
    /// During the epilogue, the keys of the step's outputs.
    emitted: Vec<u32>,
    /// For each draw of the statement at hand: the option taken, and how many there are.
    choices: Vec<(usize, usize)>,
    next_choice: usize,
    /// The probability of the options taken so far.
    chance: Diagram,
}

impl<'a> Wide<'a> {
    /// With an `input`, only that one is asked about. Otherwise a process's inputs are read together, and processes
    /// in `read_order`. It gives up after about `budget` diagram operations.
    pub fn new(
        program: &'a Program,
        slots: &'a [i64],
        read_order: &[i64],
        input: Option<&Input>,
        budget: usize,
        limits: &'a Limits,
    ) -> Wide<'a> {
        let (alphabet, mut diagrams) = (program.alphabet(), Diagrams::new(budget, limits));
        let mut rank: Vec<usize> = (0..alphabet.sorts().points()).collect();
        read_order.iter().enumerate().for_each(|(position, &process)| rank[process as usize] = position);
        let mut signals: Vec<u32> = alphabet.inputs.all().collect();
        signals.sort_by_cached_key(|&signal| {
            alphabet.inputs.processes_of(signal).iter().map(|&p| rank[p]).collect::<Vec<_>>()
        });
        let (no, yes, nowhere) = (diagrams.integer(0), diagrams.integer(1), diagrams.leaf(Leaf::Outside));
        let mut inputs = vec![no; signals.len()];
        match input {
            Some(input) => input.signals.iter().for_each(|&signal| inputs[signal as usize] = yes),
            None => signals
                .iter()
                .zip(0..)
                .for_each(|(&signal, level)| inputs[signal as usize] = diagrams.nodes.decision(level, no, yes)),
        }
        Wide {
            program,
            model: &program.model,
            alphabet,
            slots,
            unknowns: None,
            diagrams,
            nowhere,
            signals,
            inputs,
            mover: 0,
            allowed: yes,
            locals: vec![Vec::new(); program.model.locals.len()],
            memo: FxHashMap::default(),
            emitted: Vec::new(),
            choices: Vec::new(),
            next_choice: 0,
            chance: yes,
        }
    }

    pub fn unspent(&self) -> usize {
        self.diagrams.budget.left() as usize
    }

    fn bind(&mut self, local: LocalId, value: i64) {
        self.locals[local] = vec![self.diagrams.integer(value)];
    }

    /// Where an effect records an output signal.
    fn output_key(&self, signal: usize) -> u32 {
        (self.program.layout.fields.len() + signal) as u32
    }

    fn choose(&mut self, options: usize) -> usize {
        if self.next_choice == self.choices.len() {
            self.choices.push((0, options));
        }
        self.next_choice += 1;
        self.choices[self.next_choice - 1].0
    }

    fn advance_choices(&mut self) -> bool {
        while let Some((taken, options)) = self.choices.pop() {
            if taken + 1 < options {
                self.choices.push((taken + 1, options));
                return true;
            }
        }
        false
    }

    /// The effects of a step. It is outside where an `assume` is false.
    pub fn step(&mut self, mover: u32) -> Built {
        let (program, model) = (self.program, self.model);
        (self.mover, self.allowed) = (mover as usize, self.diagrams.integer(1));
        self.memo.clear();
        let chosen = program.moves.get(mover as usize).map(|chosen| {
            let Instance { process, own } = program.instances[chosen.instance];
            let (process, rule) = (&model.processes[process], &model.processes[process].rules[chosen.rule]);
            process.own.iter().for_each(|&local| self.bind(local, own));
            rule.binders.iter().zip(&chosen.binding).for_each(|(binder, &value)| self.bind(binder.0, value));
            (chosen.rule, &rule.guard)
        });
        // A move that is not enabled enters the sink, as a false `assume` does.
        for assume in model.assumes.iter().chain(chosen.map(|(_, guard)| guard)) {
            let holds = self.value(assume, self.allowed)?;
            let holds = self.diagrams.within(holds, self.allowed)?;
            self.diagrams.refuse_errors(holds)?;
            self.allowed = self.diagrams.region(holds, Leaf::is_true)?;
        }
        let untouched = Leaf::Effects([([].into(), Rational::ONE)].into());
        let mut state = self.diagrams.map(self.allowed, |_| untouched.clone())?;
        for &Instance { process: id, own } in &program.instances[program.moving(mover)] {
            model.processes[id].own.iter().for_each(|&local| self.bind(local, own));
            let tried = chosen.map_or(0..model.processes[id].rules.len(), |(rule, _)| rule..rule + 1);
            let fired = |rule| program.processes[id].note_fired(tried.start + rule);
            state = self.rules(&model.processes[id].rules[tried.clone()], state, fired)?;
        }
        if model.epilogue.is_empty() { Ok(state) } else { self.epilogue(state) }
    }

    /// The input in which the signals of these levels are true.
    pub fn input_at(&self, levels: &[u32]) -> Input {
        let mut signals: Vec<u32> = levels.iter().map(|&level| self.signals[level as usize]).collect();
        signals.sort_unstable();
        Input { mover: self.mover as u32, signals }
    }

    /// Copies the effects of a step from `state` into a draft.
    pub fn copy(
        &self,
        effects: Diagram,
        state: &[u64],
        draft: &mut Draft,
        done: &mut FxHashMap<Diagram, Ref>,
    ) -> Result<Ref, Limit> {
        if let Some(&copy) = done.get(&effects) {
            return Ok(copy);
        }
        let copy = match self.diagrams.as_leaf(effects) {
            None => {
                let level = self.diagrams.nodes.level(effects);
                let [low, high] = self.diagrams.nodes.cofactors(effects, level);
                let (low, high) = (self.copy(low, state, draft, done)?, self.copy(high, state, draft, done)?);
                draft.node(self.signals[level as usize], low, high)
            }
            Some(Leaf::Effects(outcomes)) => {
                for (effect, mass) in outcomes.iter() {
                    let (mut next, mut letter) = (state.to_vec(), vec![0; self.alphabet.letter_words()]);
                    for &(key, value) in effect.iter() {
                        match key.checked_sub(self.output_key(0)) {
                            Some(signal) => letter[signal as usize / 64] |= 1 << (signal % 64),
                            None => self.program.layout.fields[key as usize].set(&mut next, value),
                        }
                    }
                    draft.add_branch(&letter, &next, mass.clone())?;
                }
                draft.end_leaf()
            }
            Some(_) => draft.end_leaf(),
        };
        done.insert(effects, copy);
        Ok(copy)
    }
}
