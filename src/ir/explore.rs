//! Breadth-first exploration of a [`Machine`] into a [`Transducer`].
//!
//! Threads expand chunks of a layer against the tables as they stand, and the chunks are then merged in order. So
//! states get the same numbers, and the same error comes first, at any thread count.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::chunk::{Chunk, Worker};
use super::{Draft, Edge, Halt, Input, Machine, SINK, StateId, Transducer, has_bit};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;

/// A model with up to this many branches is always explored whole, so that no run-time error goes unseen.
pub const SMALL_MODEL_BRANCHES: usize = 10_000;

/// A batch aims at this many edges, so that what waits to be merged stays in the cache.
const BATCH_EDGES: usize = 1 << 17;
const CHUNKS_IN_BATCH: usize = 32;
/// Below this many expected edges, waking another thread costs more than it saves.
const PARALLEL_EDGES: usize = 1 << 9;
const EFFORT_A_BRANCH: u64 = 680;

/// How large a step, or a search, may be.
#[derive(Clone, Copy)]
struct Allowance {
    branches: usize,
    paths: usize,
    effort: u64,
}

impl Allowance {
    /// With 300 paths for each branch, up to about a second's worth, and then four.
    fn of(branches: usize) -> Allowance {
        let paths = branches.saturating_mul(300).min(branches.saturating_mul(4).max(3_000_000));
        Allowance { branches, paths, effort: (branches as u64).saturating_mul(EFFORT_A_BRANCH) }
    }
}

/// What an explorer has found. It can be put aside between turns, since it does not borrow the machine.
pub struct Explored {
    pub transducer: Transducer,
    /// The states first reached after `d` steps end at `layer_ends[d]`. Empty until the start is known.
    layer_ends: Vec<StateId>,
    /// Of the steps that were listed, and of those that were begun.
    paths: usize,
    effort: u64,
    /// Those of the start, which say nothing of a step's.
    start_paths: usize,
    /// What a step gets that was too large for the last turn.
    work_to_retry: u64,
}

impl Explored {
    pub fn is_complete(&self) -> bool {
        !self.layer_ends.is_empty() && self.transducer.expanded() as usize == self.transducer.states.len()
    }

    /// Every word of up to this many steps can be run on the transducer as it stands.
    pub fn depth(&self) -> usize {
        if self.is_complete() { usize::MAX } else { self.layer_ends.len().saturating_sub(1) }
    }

    /// The fewest steps from the start to a state.
    pub fn distance(&self, state: StateId) -> usize {
        self.layer_ends.partition_point(|&end| end <= state)
    }
}

/// Holds a transducer that grows on demand. After a limit it can be asked again.
pub struct Explorer<'m> {
    pub machine: &'m dyn Machine,
    pub limits: Limits,
    /// A step with one of these outputs ends the run: it leads to the sink, and what would follow is not explored.
    pub final_outputs: Vec<u32>,
    pub explored: Explored,
    idle_workers: Mutex<Vec<Worker<'m>>>,
}

impl<'m> Explorer<'m> {
    pub fn new(machine: &'m dyn Machine, limits: &Limits) -> Explorer<'m> {
        Explorer::resume(machine, None, limits)
    }

    /// Goes on from what was explored of the same machine, if anything.
    pub fn resume(machine: &'m dyn Machine, explored: Option<Explored>, limits: &Limits) -> Explorer<'m> {
        let explored = explored.unwrap_or_else(|| Explored {
            transducer: Transducer::new(machine.alphabet().clone(), machine.state_words()),
            layer_ends: Vec::new(),
            paths: 0,
            effort: 0,
            start_paths: 0,
            work_to_retry: 0,
        });
        Explorer {
            machine,
            limits: limits.clone(),
            final_outputs: Vec::new(),
            explored,
            idle_workers: Mutex::default(),
        }
    }

    /// The whole transducer of a machine.
    pub fn build(machine: &dyn Machine, limits: &Limits) -> Result<Transducer, Stop> {
        Explorer::build_within(machine, usize::MAX, limits)
    }

    /// As [`Explorer::build`], but stops with [`Limit::Branches`] beyond so many.
    pub fn build_within(machine: &dyn Machine, branches: usize, limits: &Limits) -> Result<Transducer, Stop> {
        let mut explorer = Explorer::new(machine, limits);
        explorer.grow(usize::MAX, branches)?;
        Ok(explorer.explored.transducer)
    }

    pub fn transducer(&self) -> &Transducer {
        &self.explored.transducer
    }

    pub fn is_complete(&self) -> bool {
        self.explored.is_complete()
    }

    pub fn depth(&self) -> usize {
        self.explored.depth()
    }

    /// Grows the transducer until [`Explorer::depth`] is at least `steps`.
    pub fn explore_to(&mut self, steps: usize) -> Result<(), Stop> {
        self.grow(steps, usize::MAX)
    }

    pub fn finish(&mut self) -> Result<(), Stop> {
        self.explore_to(usize::MAX)
    }

    /// Finishes if there are at most `branches` branches, and says whether it did.
    pub fn finish_if_small(&mut self, branches: usize) -> Result<bool, Stop> {
        self.explore_if_small(usize::MAX, branches)
    }

    /// As [`Explorer::explore_to`], but stops beyond `branches` branches, and says whether it got there.
    pub fn explore_if_small(&mut self, steps: usize, branches: usize) -> Result<bool, Stop> {
        match self.grow(steps, branches) {
            Err(Stop::Limit(Limit::Branches | Limit::States(_))) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Replaces the initial distribution of a complete transducer.
    pub fn restart(&mut self, start: Vec<(StateId, Rational)>) {
        assert!(self.is_complete(), "the layers would no longer be true");
        self.explored.transducer.start = start;
    }

    fn with_worker<T>(&self, allowance: Allowance, work: impl FnOnce(&mut Worker<'m>) -> T) -> T {
        let idle = || self.idle_workers.lock().expect("no holder panics");
        let spare = idle().pop();
        let mut worker = spare.unwrap_or_else(|| Worker::new(self.machine, &self.limits));
        (worker.draft.max_branches, worker.draft.max_work, worker.draft.work) =
            (allowance.branches, allowance.paths, 0);
        (worker.draft.max_effort, worker.draft.effort) = (allowance.effort, 0);
        let result = work(&mut worker);
        idle().push(worker);
        result
    }

    fn find_start(&mut self, allowance: Allowance) -> Result<(), Stop> {
        let mut draft = Draft::new(self.machine, &self.limits);
        (draft.max_branches, draft.max_work) = (allowance.branches.min(self.limits.max_states), allowance.paths);
        let started = self.with_worker(allowance, |worker| worker.stepper.start(&mut draft));
        self.explored.paths += draft.work;
        match started {
            Err(Halt::Fault(error, _)) => return Err(error.note("this happens before the first step").into()),
            Err(Halt::Limit(Limit::Branches))
                if allowance.branches > self.limits.max_states && draft.work <= draft.max_work =>
            {
                return Err(Limit::States(self.limits.max_states).into());
            }
            Err(Halt::Limit(limit)) => return Err(limit.into()),
            Ok(()) => {}
        }
        for (_, state, probability) in (0..draft.branch_count()).map(|branch| draft.branch(branch)) {
            let state = self.explored.transducer.states.intern(state);
            self.explored.transducer.start.push((state, probability.clone()));
        }
        self.explored.layer_ends.push(self.explored.transducer.states.len() as StateId);
        self.explored.start_paths = self.explored.paths;
        Ok(())
    }

    /// Finds the start, or else expands some more states of the last layer.
    fn advance(&mut self, allowance: Allowance) -> Result<(), Stop> {
        let Some(&layer_end) = self.explored.layer_ends.last() else { return self.find_start(allowance) };
        self.limits.check_states(self.explored.transducer.state_count())?;
        self.limits.check_memory(self.explored.transducer.bytes())?;
        if self.explored.transducer.branch_count().max(self.explored.transducer.state_count()) > allowance.branches {
            return Err(Limit::Branches.into());
        }
        let batch = self.next_batch(layer_end, allowance);
        // A lone thread merges each chunk while it is still in the cache.
        let at_once = if rayon::current_num_threads() > 1 { batch.len() } else { 1 };
        'batch: for ranges in batch.chunks(at_once) {
            for (states, chunk) in ranges.iter().zip(self.expand(ranges, allowance)) {
                self.explored.paths += chunk.work;
                self.explored.effort += chunk.effort;
                self.merge(chunk)?;
                if self.explored.transducer.expanded() != states.end {
                    break 'batch;
                }
            }
        }
        if self.explored.transducer.expanded() == layer_end {
            self.explored.layer_ends.push(self.explored.transducer.states.len() as StateId);
        }
        Ok(())
    }

    fn grow(&mut self, steps: usize, max_branches: usize) -> Result<(), Stop> {
        let allowance = Allowance::of(max_branches);
        if self.explored.layer_ends.is_empty() {
            self.advance(allowance)?;
        }
        let (paths, effort) = (self.explored.paths, self.explored.effort);
        while self.depth() < steps {
            if self.explored.paths - paths > allowance.paths || self.explored.effort - effort > allowance.effort {
                return Err(Limit::Branches.into());
            }
            self.advance(allowance)?;
        }
        Ok(())
    }

    /// What the steps so far have cost.
    pub fn work(&self) -> u64 {
        let cost = self.machine.step_cost();
        let paths = self.explored.paths.max(self.explored.transducer.branch_count());
        cost.state * u64::from(self.explored.transducer.expanded() - 1)
            + cost.path * paths as u64
            + self.explored.effort
    }

    /// Explores one more step, or stops with [`Limit::Branches`] beyond so many in all.
    ///
    /// It [requires](Budget::require) the work for the whole layer before it begins. So an explorer that has no hope
    /// of keeping up with another engine takes next to none of the time.
    pub fn deepen(&mut self, max_branches: usize, budget: &mut Budget) -> Result<(), Stop> {
        let (depth, most) = (self.depth(), Allowance { effort: u64::MAX, ..Allowance::of(max_branches) });
        while self.depth() == depth && !self.is_complete() {
            let (work, Explored { paths, effort, work_to_retry, .. }) = (self.work(), &self.explored);
            let (before, expanded) = ((*paths, *effort), self.transducer().expanded());
            let due = self.explored.layer_ends.last().map_or(0, |end| u64::from(end - expanded));
            let cost = self.machine.step_cost();
            let of_a_step = work.saturating_sub(cost.path * self.explored.start_paths as u64) / u64::from(expanded);
            budget.require((due * of_a_step.max(cost.state)).max(*work_to_retry).max(1))?;
            if *paths > most.paths {
                return Err(Limit::Branches.into());
            }
            let left = budget.left();
            let affordable = usize::try_from(left / cost.path).unwrap_or(usize::MAX);
            let turn = Allowance { paths: affordable.min(most.paths), effort: left, ..most };
            let result = self.advance(if budget.is_unbounded() { most } else { turn });
            budget.charge(self.work() - work);
            let is_short = self.explored.effort - before.1 > left
                || affordable < most.paths && self.explored.paths - before.0 > affordable;
            match result {
                Err(Stop::Limit(Limit::Branches)) if is_short => {
                    (self.explored.paths, self.explored.effort) = before;
                    self.explored.work_to_retry = left.saturating_mul(4);
                }
                Err(stop) => return Err(stop),
                Ok(()) => self.explored.work_to_retry = 0,
            }
        }
        Ok(())
    }

    /// The states of each chunk.
    fn next_batch(&self, layer_end: StateId, allowance: Allowance) -> Vec<Range<StateId>> {
        let known = &self.explored.transducer;
        let first = known.expanded();
        let edges_per_state = known.edges.len().div_ceil(first as usize);
        // Until some states are done there is no telling how large a step is.
        let wanted = (BATCH_EDGES.min(allowance.branches) / edges_per_state).min(first as usize * 4).max(2);
        let count = wanted.min((layer_end - first) as usize);
        let parallel = count * edges_per_state >= PARALLEL_EDGES;
        let size = if parallel { count.div_ceil(CHUNKS_IN_BATCH) } else { count };
        (0..count).step_by(size).map(|at| first + at as StateId..first + count.min(at + size) as StateId).collect()
    }

    fn expand(&self, ranges: &[Range<StateId>], allowance: Allowance) -> Vec<Chunk> {
        let expand = |states: &Range<StateId>| {
            self.with_worker(allowance, |worker| worker.expand(self.transducer(), states.clone()))
        };
        match ranges {
            [states] => vec![expand(states)],
            _ => ranges.par_iter().with_max_len(1).map(expand).collect(),
        }
    }

    fn merge(&mut self, mut chunk: Chunk) -> Result<(), Stop> {
        let known = &mut self.explored.transducer;
        for (letter, (edge, probability)) in
            chunk.new_letters.chunks_exact(known.letters.width()).zip(&chunk.new_labels)
        {
            chunk.edges[*edge].label = known.intern_label(letter, probability);
        }
        if !self.final_outputs.is_empty() {
            let has = |edge, &signal| has_bit(known.letters.get(known.label(edge).letter), signal);
            let is_final = |edge: &&mut Edge| self.final_outputs.iter().any(|signal| has(**edge, signal));
            chunk.edges.iter_mut().filter(is_final).for_each(|edge| edge.next = SINK);
        }
        for (state, &edge) in chunk.new_states.chunks_exact(known.states.width()).zip(&chunk.edges_to_new_states) {
            let edge = &mut chunk.edges[edge as usize];
            if edge.next != SINK {
                edge.next = known.states.intern(state);
            }
        }
        let shapes: Vec<u32> =
            (0..chunk.shapes.len() as u32).map(|id| known.shapes.intern(&chunk.shapes.get(id))).collect();
        known.shape_of.extend(chunk.steps.iter().map(|&(shape, _)| shapes[shape as usize]));
        known.edge_starts.extend(chunk.steps.iter().map(|&(_, end)| known.edges.len() + end));
        known.edges.extend_from_slice(&chunk.edges);
        match chunk.halt {
            None => Ok(()),
            Some(Halt::Limit(limit)) => Err(limit.into()),
            Some(Halt::Fault(error, input)) => {
                Err(self.locate(error, self.explored.transducer.expanded(), input).into())
            }
        }
    }

    fn locate(&self, error: Diagnostic, state: StateId, last: Input) -> Diagnostic {
        let mut word: Vec<Input> = self.path_to(state).into_iter().map(|(_, input, _)| input).collect();
        word.push(last);
        super::replay::place_fault(
            error,
            self.machine,
            self.explored.transducer.states.get(state),
            &word,
            "a shortest input",
        )
    }

    /// A shortest run from the start to `target`: each state on the way, its input, and the edge taken.
    pub fn path_to(&self, mut target: StateId) -> Vec<(StateId, Input, Edge)> {
        let layer = self.explored.distance(target);
        let mut path = Vec::new();
        for before in (0..layer).rev() {
            let states = before.checked_sub(1).map_or(SINK + 1, |d| self.explored.layer_ends[d])
                ..self.explored.layer_ends[before];
            let leads = |state| {
                let step = self.explored.transducer.step(state);
                let edge = step.edges.iter().position(|edge| edge.next == target)?;
                Some((
                    state,
                    step.input_for(step.leaf_ends.partition_point(|&end| end as usize <= edge)),
                    step.edges[edge],
                ))
            };
            let found = states.into_iter().find_map(leads).expect("a state has a parent in the layer before");
            target = found.0;
            path.push(found);
        }
        path.reverse();
        path
    }
}
