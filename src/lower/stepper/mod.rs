//! Enumerates the paths of a step: inputs on the outside, as a decision graph, and draws within each leaf.

mod cost;
mod diagrams;
mod graph;
mod leaf;

use self::diagrams::FEW_PATHS;
use super::facts::least_initial_states;
use super::frame::{Frame, NOBODY, Trap};
use super::movers::{Instance, instances};
use super::product::Product;
use super::program::Program;
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Topic};
use crate::group::Permutation;
use crate::ir::{Alphabet, Draft, Halt, Input, Machine, Ref, StateRenamer, StepCost, Stepper};
use crate::limits::{Limit, Stop};

/// A path may go over every variable and input, and takes a unit of work for this many.
const ELEMENTS_PER_PATH_WORK: usize = 8;

/// Why the enumeration of paths ends early.
enum Interrupt {
    /// The frame knows the cause.
    Trap,
    Limit(Limit),
    /// Diagrams have filled the draft.
    Done,
    /// Diagrams have found a run-time error on this input.
    Errs(Input),
}

impl From<Trap> for Box<Interrupt> {
    fn from(_: Trap) -> Box<Interrupt> {
        Interrupt::Trap.into()
    }
}

impl From<Limit> for Box<Interrupt> {
    fn from(limit: Limit) -> Box<Interrupt> {
        Interrupt::Limit(limit).into()
    }
}

type Flow<T> = Result<T, Box<Interrupt>>;

/// The step that is asked for.
#[derive(Clone, Copy)]
struct Request<'a> {
    state: &'a [u64],
    input: Option<&'a Input>,
}

pub struct ModelStepper<'p> {
    program: &'p Program,
    frame: Frame,
    has_limits: bool,
    product: Option<Product>,
    /// What a path that finds no new branch costs, beyond the one unit that any path does.
    wasted_path_work: usize,
    /// For each input on the trail that is now true, the graph for its false side.
    false_sides: Vec<Ref>,
    /// The instances that move in the current leaf, each with its rule.
    taken: Vec<(usize, usize)>,
    /// How many paths the current mover has taken, and at how many diagrams are next considered.
    paths: u64,
    patience: u64,
}

impl<'p> ModelStepper<'p> {
    pub fn new(program: &'p Program) -> ModelStepper<'p> {
        // The values of an input are passed a word at a time.
        let inputs = &program.alphabet.inputs;
        let skipped: usize = inputs.carriers().map(|carrier| carrier.signals.len() / 64 * 63).sum();
        ModelStepper {
            program,
            frame: program.frame(),
            has_limits: false,
            product: Product::new(program),
            wasted_path_work: (program.layout.fields.len() + inputs.len() - skipped) / ELEMENTS_PER_PATH_WORK,
            false_sides: Vec::new(),
            taken: Vec::new(),
            paths: 0,
            patience: 0,
        }
    }

    /// Lends the frame the draft's dice and limits during `work`.
    fn attached<T>(&mut self, draft: &mut Draft, work: impl FnOnce(&mut Self, &mut Draft) -> T) -> T {
        if !std::mem::replace(&mut self.has_limits, true) {
            self.frame.budget = Budget::unbounded(&draft.limits);
        }
        self.frame.state_clock += 1;
        if draft.dice.is_some() {
            self.frame.draws.dice = draft.dice.take();
        }
        let result = work(self, draft);
        if self.frame.draws.dice.is_some() {
            draft.dice = self.frame.draws.dice.take();
        }
        self.forget_path();
        result
    }

    fn forget_path(&mut self) {
        while let Some(signal) = self.frame.input_trail.pop() {
            self.frame.set_input(signal, None);
        }
        self.false_sides.clear();
        self.frame.instance = NOBODY;
        self.frame.draws.clear();
    }

    fn conclude(&mut self, flow: Flow<()>, state: &[u64], draft: &mut Draft) -> Result<(), Halt> {
        let Err(interrupt) = flow else { return Ok(()) };
        match *interrupt {
            Interrupt::Done => Ok(()),
            Interrupt::Limit(limit) => Err(limit.into()),
            Interrupt::Errs(input) => {
                self.forget_path();
                draft.clear();
                let flow = self.on_input(state, &input, u64::MAX, draft);
                self.conclude(flow, state, draft)?;
                Err(Limit::Other("two evaluators disagree, which is a fault in ptxc; please report it".into()).into())
            }
            Interrupt::Trap => Err(match self.frame.cause.take().expect("a trap has a cause").0 {
                Stop::Limit(limit) => limit.into(),
                Stop::Error(error) => Halt::Fault(self.placed(error), self.frame.input()),
            }),
        }
    }

    /// Adds the file, and which of several instances ran into the error.
    fn placed(&self, error: Diagnostic) -> Diagnostic {
        let (model, instance) = (&self.program.model, self.frame.instance);
        let used =
            self.program.instances.get(instance as usize).and_then(|it| model.expansions.process_uses.get(&it.process));
        let error = model.placed(used.into_iter().copied().fold(error, Diagnostic::used_at));
        match self.program.instances.get(instance as usize) {
            Some(&Instance { process, .. })
                if model.processes[process].own.is_some() && !error.is_about(Topic::Conflict) =>
            {
                error.note(format!("in the rule that {} takes", instances(model).name(instance)))
            }
            _ => error,
        }
    }

    fn on_input(&mut self, state: &[u64], input: &Input, patience: u64, draft: &mut Draft) -> Flow<()> {
        (self.frame.mover, self.paths, self.patience) = (input.mover, 0, patience);
        self.frame.input_trail.extend(&input.signals);
        input.signals.iter().for_each(|&signal| self.frame.set_input(signal, Some(true)));
        self.leaf(Request { state, input: Some(input) }, draft).map(drop)
    }

    fn all_paths(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        if let Some(ranking) = &self.program.read_order {
            ranking.set_read_order(&mut self.frame)?;
        }
        #[cfg(test)]
        if self.program.diagrams_first {
            self.try_diagrams(request, usize::MAX, draft)?;
        }
        match request.input {
            Some(input) => self.on_input(request.state, input, FEW_PATHS, draft),
            None => {
                for &(signal, value) in &draft.given {
                    self.frame.input_trail.push(signal);
                    self.frame.set_input(signal, Some(value));
                }
                let follows_cache = self.product.is_some()
                    && self.program.assumes.is_empty()
                    && self.program.moving(0).len() == 1
                    && draft.given.is_empty()
                    && self.frame.draws.dice.is_none();
                for mover in 0..self.program.alphabet().mover_count() as u32 {
                    let root = match draft.repeats.get(mover as usize) {
                        Some(&earlier) if earlier < mover => draft.roots[earlier as usize],
                        _ => self.graph(request.state, mover, follows_cache, draft)?,
                    };
                    draft.add_root(root);
                }
                Ok(())
            }
        }
    }

    fn all_starts(&mut self, draft: &mut Draft) -> Flow<()> {
        let (program, frame) = (self.program, &mut self.frame);
        let blank = vec![0; program.layout.words];
        let too_many = least_initial_states(&program.model) > draft.max_branches;
        loop {
            frame.begin_path(&blank);
            frame.state_clock += 1;
            (program.setup)(frame)?;
            if too_many {
                return Err(Limit::Branches.into());
            }
            program.layout.pack(&frame.slots, &mut frame.next);
            let mass = frame.draws.mass().clone();
            frame.spend_on(&mass)?;
            draft.add_branch(&frame.letter, &frame.next, mass)?;
            if !frame.draws.advance() {
                draft.end_leaf();
                return Ok(());
            }
        }
    }
}

impl Stepper for ModelStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.attached(draft, |stepper, draft| {
            let flow = stepper.all_starts(draft);
            stepper.conclude(flow, &[], draft)
        })
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        self.program.layout.unpack(state, &mut self.frame.slots);
        self.attached(draft, |stepper, draft| {
            let flow = stepper.all_paths(Request { state, input }, draft);
            stepper.conclude(flow, state, draft)
        })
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

    fn step_cost(&self) -> StepCost {
        let simplest = StepCost::simplest(&self.alphabet);
        StepCost { path: simplest.path + self.path_work.get_or_init(|| cost::path_work(self)), ..simplest }
    }

    fn state_renamer(&self, permutation: &Permutation) -> Option<StateRenamer<'_>> {
        Some(self.layout.renamer(&self.model, permutation))
    }
}
