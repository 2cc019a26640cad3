//! Enumerates the paths of a step: inputs on the outside, as a decision graph, and draws within each leaf.

use rustc_hash::FxHashMap;

use super::cache::{Found, Reached};
use super::facts::least_initial_states;
use super::frame::{CONFLICT, Frame, NOBODY, Trap};
use super::movers::{Instance, instances};
use super::outcomes::Outcomes;
use super::product::Product;
use super::program::Program;
use super::wide::{Refusal, Wide};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::group::Permutation;
use crate::ir::{Alphabet, Draft, Halt, Input, Machine, Ref, StateRenamer, Stepper};
use crate::limits::{Limit, Stop};

/// After this many paths, and then each time that there are four times as many, diagrams are considered.
const FEW_PATHS: u64 = 512;
/// They are tried if there are this many paths for each branch found, and get this many operations for each path.
const PATHS_PER_BRANCH: u64 = 8;
const DIAGRAM_WORK_PER_PATH: u64 = 64;
/// A path may go over every variable and input, and takes a unit of work for this many.
const ELEMENTS_PER_PATH_WORK: usize = 8;
/// The cache's tree is followed by recursion for at most this many inputs.
const MAX_FOLLOWED_INPUTS: usize = 64;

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
        ModelStepper {
            program,
            frame: program.frame(),
            has_limits: false,
            product: Product::new(program),
            wasted_path_work: (program.layout.fields.len() + program.alphabet.inputs.len()) / ELEMENTS_PER_PATH_WORK,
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
        let error = error.in_source(&model.source);
        match self.program.instances.get(instance as usize) {
            Some(&Instance { process, .. }) if model.processes[process].own.is_some() && error.code != CONFLICT => {
                error.note(format!("in the rule that {} takes", instances(model).name(instance)))
            }
            _ => error,
        }
    }

    #[inline]
    fn count_paths(&mut self, paths: usize, request: Request, draft: &mut Draft) -> Flow<()> {
        self.paths += paths as u64;
        if self.paths < self.patience { Ok(()) } else { self.consider_diagrams(request, draft) }
    }

    #[cold]
    fn consider_diagrams(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        self.patience *= 4;
        if self.paths < PATHS_PER_BRANCH * draft.branch_count() as u64 {
            return Ok(());
        }
        self.try_diagrams(request, (self.paths * DIAGRAM_WORK_PER_PATH) as usize, draft)
    }

    /// Leaves everything as it is if the diagrams give up.
    fn try_diagrams(&self, request: Request, budget: usize, draft: &mut Draft) -> Flow<()> {
        let (frame, limits) = (&self.frame, draft.limits.clone());
        let budget = budget.min(draft.max_work.saturating_sub(draft.work));
        let mut wide = Wide::new(self.program, &frame.slots, &frame.read_order, request.input, budget, &limits);
        if request.input.is_none() {
            wide.take_as_given(&draft.given);
        }
        let movers = request.input.map_or(0..self.program.alphabet().mover_count() as u32, |i| i.mover..i.mover + 1);
        let roots: Result<Vec<_>, _> = movers.map(|mover| wide.step(mover)).collect();
        draft.spend(budget - wide.unspent())?;
        match roots {
            Ok(roots) => {
                draft.clear();
                let mut copies = FxHashMap::default();
                for root in roots {
                    let root = wide.copy(root, request.state, draft, &mut copies)?;
                    draft.add_root(root);
                }
                Err(Interrupt::Done.into())
            }
            Err(Refusal::GiveUp) => Ok(()),
            Err(Refusal::Limit(limit)) => Err(limit.into()),
            Err(Refusal::Error(levels)) => {
                let mut input = wide.input_at(&levels);
                input.signals.extend(draft.given.iter().filter(|given| given.1).map(|given| given.0));
                input.signals.sort_unstable();
                Err(Interrupt::Errs(request.input.cloned().unwrap_or(input)).into())
            }
        }
    }

    /// The distribution for the inputs as they stand. A path may decide more of them, as false; the paths before it
    /// did not read those, so they stay valid.
    fn leaf(&mut self, request: Request, draft: &mut Draft) -> Flow<Ref> {
        let program = self.program;
        self.frame.path_clock += 1;
        for assume in &program.assumes {
            if !assume.holds(&mut self.frame)? {
                self.frame.spend(1)?;
                draft.spend(1)?;
                self.count_paths(1, request, draft)?;
                return Ok(draft.end_leaf());
            }
        }
        // A step on a given input is a replay, and shares as little as it can with the search that it confirms.
        if request.input.is_none()
            && self.frame.draws.dice.is_none()
            && let Some(product) = &mut self.product
            && product.begin(program, &mut self.frame, request.state)?
        {
            self.add_product(request, draft)?;
        } else {
            self.add_joint_paths(request, draft)?;
        }
        Ok(draft.end_leaf())
    }

    #[inline(always)]
    fn add_product(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        self.frame.instance = NOBODY;
        loop {
            let (product, frame) = (self.product.as_mut().expect("it has begun"), &mut self.frame);
            let (are_distinct, epilogue) = (product.are_distinct, &self.program.epilogue);
            let Some((table, batch)) = product.next_batch(frame)? else { return Ok(()) };
            let (masses, paths) = (&table.masses[batch.clone()], batch.len());
            if are_distinct && epilogue.is_none() && table.width == Outcomes::SHORT {
                draft.add_new_branches(table.short_keys(batch, request.state[0]), masses)?;
            } else {
                for (outcome, mass) in batch.zip(masses) {
                    frame.begin_path(request.state);
                    table.apply(outcome, request.state, frame);
                    epilogue.iter().try_for_each(|epilogue| epilogue(frame))?;
                    frame.spend_on(mass)?;
                    if are_distinct {
                        draft.add_new_branch(&frame.letter, &frame.next, mass.clone())?;
                    } else if !draft.add_branch_or_mass(&frame.letter, &frame.next, mass.clone())? {
                        draft.spend(self.wasted_path_work)?;
                    }
                }
            }
            self.count_paths(paths, request, draft)?;
        }
    }

    /// Runs all moving instances for each path.
    #[inline(never)]
    fn add_joint_paths(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        let program = self.program;
        // Guards draw nothing, so all paths of a leaf take the same rules.
        self.taken.clear();
        for instance in program.moving(self.frame.mover) {
            self.frame.instance = instance as u32;
            if let Some(rule) = program.rule_taken(&mut self.frame, instance)? {
                self.taken.push((instance, rule));
            }
        }
        if self.taken.is_empty() && !program.moves.is_empty() {
            return Ok(());
        }
        loop {
            let frame = &mut self.frame;
            frame.undo_effects(request.state);
            for &(instance, rule) in &self.taken {
                let Instance { process, own } = program.instances[instance];
                frame.instance = instance as u32;
                program.processes[process].run(frame, own, rule)?;
            }
            frame.instance = NOBODY;
            if let Some(epilogue) = &program.epilogue {
                frame.path_clock += 1;
                epilogue(frame)?;
            }
            let mass = frame.draws.mass();
            frame.spend_on(&mass)?;
            if !draft.add_branch_or_mass(&frame.letter, &frame.next, mass)? {
                draft.spend(self.wasted_path_work)?;
            }
            self.count_paths(1, request, draft)?;
            if !self.frame.draws.advance() {
                return Ok(());
            }
        }
    }

    /// A mover's decision graph. If one instance moves and nothing is assumed, its tree in the cache shows the way.
    #[inline(always)]
    fn graph(&mut self, state: &[u64], mover: u32, follows_cache: bool, draft: &mut Draft) -> Flow<Ref> {
        (self.frame.mover, self.paths, self.patience) = (mover, 0, FEW_PATHS);
        if follows_cache { self.graph_below(mover as usize, state, draft) } else { self.enumerated_graph(state, draft) }
    }

    /// The same as [`Self::enumerated_graph`], for the inputs that lead to a cell of the cache.
    #[inline(always)]
    fn graph_below(&mut self, cell: usize, state: &[u64], draft: &mut Draft) -> Flow<Ref> {
        let cache = &self.product.as_ref().expect("there is a cache").cache;
        match cache.follow(cell, state) {
            Reached::Known(Found { outcomes, .. }) if outcomes.is_empty() => Ok(draft.end_leaf()),
            Reached::Known(Found { outcomes, are_distinct: true })
                if self.program.epilogue.is_none() && cache.outcomes.width == Outcomes::SHORT =>
            {
                let masses = &cache.outcomes.masses[outcomes.clone()];
                draft.add_new_branches(cache.outcomes.short_keys(outcomes, state[0]), masses)?;
                self.count_paths(masses.len(), Request { state, input: None }, draft)?;
                Ok(draft.end_leaf())
            }
            Reached::Input { signal, when_false } if self.frame.input_trail.len() < MAX_FOLLOWED_INPUTS => {
                self.split_on(signal, when_false, state, draft)
            }
            _ => self.enumerated_graph(state, draft),
        }
    }

    fn split_on(&mut self, signal: u32, when_false: usize, state: &[u64], draft: &mut Draft) -> Flow<Ref> {
        self.frame.input_trail.push(signal);
        self.frame.set_input(signal, Some(false));
        let low = self.graph_below(when_false, state, draft)?;
        self.frame.set_input(signal, Some(true));
        let high = self.graph_below(when_false + 1, state, draft)?;
        self.frame.set_input(signal, None);
        self.frame.input_trail.pop();
        Ok(draft.node(signal, low, high))
    }

    /// The graph over the inputs that are not yet on the trail.
    fn enumerated_graph(&mut self, state: &[u64], draft: &mut Draft) -> Flow<Ref> {
        let settled = self.frame.input_trail.len();
        loop {
            let mut done = self.leaf(Request { state, input: None }, draft)?;
            loop {
                let Some(&signal) = self.frame.input_trail[settled..].last() else { return Ok(done) };
                if !self.frame.is_true(signal) {
                    self.false_sides.push(done);
                    self.frame.set_input(signal, Some(true));
                    break;
                }
                done = draft.node(signal, self.false_sides.pop().expect("the false side came first"), done);
                self.frame.set_input(signal, None);
                self.frame.input_trail.pop();
            }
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
            let mass = frame.draws.mass();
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

    fn state_renamer(&self, permutation: &Permutation) -> Option<StateRenamer<'_>> {
        Some(self.layout.renamer(&self.model, permutation))
    }
}
