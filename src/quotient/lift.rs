//! Steps through real states beside the quotient, to undo its renamings.

use std::collections::BTreeSet;

use super::canonical::Canoniser;
use super::machine::Quotient;
use crate::ir::{
    Draft, Edge, Explorer, Halt, Input, Path, State, StateId, Step, Stepper, Trace, Transducer, Transition, bits,
    place_fault,
};
use crate::limits::{Limit, Limits, Stop};

/// A step or a start that the quotient may have merged is listed only within this much work.
const MERGED_STEP_WORK: usize = 1 << 23;

/// A wrong counterexample is a fault of the search, and must not become a verdict.
pub fn unconfirmed() -> Stop {
    Trace::refusal().into()
}

/// Each mover of a step with each leaf that some input gives it.
pub fn choices(step: &Step) -> Vec<(u32, usize)> {
    let mut choices = Vec::with_capacity(step.roots.len());
    let (mut node_seen_by, mut leaf_seen_by) = (vec![u32::MAX; step.nodes.len()], vec![u32::MAX; step.leaf_ends.len()]);
    let mut waiting = Vec::new();
    for (&root, mover) in step.roots.iter().zip(0..) {
        waiting.push(root);
        while let Some(at) = waiting.pop() {
            let seen_by = if at.is_leaf() { &mut leaf_seen_by } else { &mut node_seen_by };
            if std::mem::replace(&mut seen_by[at.index()], mover) == mover {
                continue;
            }
            match at.is_leaf() {
                true => choices.push((mover, at.index())),
                false => waiting.extend([step.nodes[at.index()].high, step.nodes[at.index()].low]),
            }
        }
    }
    choices
}

pub struct Lifter<'q> {
    quotient: &'q Quotient<'q>,
    graph: &'q Transducer,
    stepper: Box<dyn Stepper + 'q>,
    /// The step of the state that was loaded last.
    pub draft: Draft,
    canoniser: Canoniser<'q>,
}

impl<'q> Lifter<'q> {
    /// The graph is what has been explored of the quotient.
    pub fn new(quotient: &'q Quotient<'q>, graph: &'q Transducer, limits: &Limits) -> Lifter<'q> {
        let (real, canoniser) = (quotient.real, Canoniser::new(&quotient.orbits, quotient.real.state_words()));
        let mut draft = Draft::new(real, limits);
        draft.max_work = if quotient.may_merge() { MERGED_STEP_WORK } else { usize::MAX };
        Lifter { quotient, graph, stepper: real.stepper(), draft, canoniser }
    }

    fn evaluate(&mut self, state: &[u64]) -> Result<(), Halt> {
        self.draft.limits.check()?;
        self.draft.clear();
        self.draft.work = 0;
        self.stepper.step(state, None, &mut self.draft)
    }

    fn step(&self) -> Step<'_> {
        Step { roots: &self.draft.roots, nodes: &self.draft.nodes, leaf_ends: &self.draft.leaf_ends, edges: &[] }
    }

    /// Evaluates a real state of an expanded orbit, and gives each mover with each of its leaves.
    pub fn load(&mut self, state: &[u64]) -> Result<Vec<(u32, usize)>, Stop> {
        match self.evaluate(state) {
            Ok(()) => Ok(choices(&self.step())),
            Err(Halt::Limit(limit)) => Err(limit.into()),
            Err(Halt::Fault(..)) => Err(unconfirmed()),
        }
    }

    /// The movers that need not enter the sink.
    pub fn enabled_movers(&self) -> impl Iterator<Item = u32> {
        choices(&self.step()).into_iter().filter(|&(_, leaf)| !self.draft.leaf(leaf).is_empty()).map(|choice| choice.0)
    }

    /// An input, with few true signals, that makes this choice.
    pub fn input(&self, (mover, leaf): (u32, usize)) -> Input {
        let step = self.step();
        Input { mover, ..Step { roots: &step.roots[mover as usize..][..1], ..step }.input_for(leaf) }
    }

    pub fn next(&self, branch: usize) -> State {
        self.draft.branch(branch).1.into()
    }

    /// The orbit of a real state, if it has been found, and the renaming that gives its representative.
    pub fn locate(&mut self, state: &[u64]) -> Result<(Option<StateId>, &[u32]), Limit> {
        let orbit = self.graph.states.find(self.canoniser.canonical(state, &self.draft.limits)?);
        Ok((orbit, self.canoniser.renaming()))
    }

    /// As [`Lifter::locate`], for the next state of a branch.
    pub fn locate_next(&mut self, branch: usize) -> Result<(Option<StateId>, &[u32]), Limit> {
        let orbit = self.graph.states.find(self.canoniser.canonical(self.draft.branch(branch).1, &self.draft.limits)?);
        Ok((orbit, self.canoniser.renaming()))
    }

    /// Adds a real step whose letter, as bits, and next orbit pass the test.
    pub fn extend(&mut self, path: &mut Path, test: impl Fn(&[u64], StateId) -> bool) -> Result<(), Stop> {
        for choice in self.load(path.end())? {
            for branch in self.draft.leaf(choice.1) {
                let (orbit, letter) = (self.locate_next(branch)?.0, self.draft.branch(branch).0);
                if orbit.is_some_and(|orbit| test(letter, orbit)) {
                    let letter = bits(letter).collect();
                    path.steps.push(Transition { input: self.input(choice), letter, next: self.next(branch) });
                    return Ok(());
                }
            }
        }
        Err(unconfirmed())
    }

    fn start_in(&mut self, orbit: StateId) -> Result<State, Stop> {
        self.draft.clear();
        self.draft.work = 0;
        self.quotient.starter().stepper().start(&mut self.draft).map_err(|halt| match halt {
            Halt::Limit(limit) => limit.into(),
            Halt::Fault(..) => unconfirmed(),
        })?;
        let starts: BTreeSet<State> = (0..self.draft.branch_count()).map(|branch| self.next(branch)).collect();
        for start in starts {
            if self.locate(&start)?.0 == Some(orbit) {
                return Ok(start);
            }
        }
        Err(unconfirmed())
    }

    /// Adds a real step into the same orbit as this edge, with the same kept outputs.
    pub fn follow(&mut self, path: &mut Path, edge: Edge) -> Result<(), Stop> {
        let (wanted, kept) = (self.graph.letters.get(self.graph.label(edge).letter), &self.quotient.kept);
        let agrees = |letter: &[u64]| (0..kept.len()).all(|word| (letter[word] ^ wanted[word]) & kept[word] == 0);
        self.extend(path, |letter, orbit| orbit == edge.next && agrees(letter))
    }

    /// A real path that follows these edges.
    pub fn lift(&mut self, start: StateId, edges: &[Edge]) -> Result<Path, Stop> {
        let mut path = Path::at(self.start_in(start)?);
        edges.iter().try_for_each(|&edge| self.follow(&mut path, edge))?;
        Ok(path)
    }

    /// A shortest real path into an orbit.
    pub fn path_to(&mut self, explorer: &Explorer, orbit: StateId) -> Result<Path, Stop> {
        let steps = explorer.path_to(orbit);
        self.lift(steps.first().map_or(orbit, |first| first.0), &steps.iter().map(|step| step.2).collect::<Vec<_>>())
    }

    /// Raises the run-time error of the state at which exploring stopped, with a real input that reaches it.
    fn raise_error(&mut self, explorer: &Explorer) -> Result<(), Stop> {
        let path = self.path_to(explorer, self.graph.expanded())?;
        let (error, last) = match self.evaluate(path.end()) {
            Err(Halt::Fault(error, input)) => (error, input),
            Err(Halt::Limit(limit)) => return Err(limit.into()),
            Ok(()) => return Ok(()),
        };
        let word = [path.word(), vec![last]].concat();
        Err(place_fault(error, self.quotient.real, path.end(), &word, "a shortest input").into())
    }
}

impl Quotient<'_> {
    /// The explorer's own account of an error follows the quotient's inputs. This gives one with a real run's.
    pub fn real_stop(&self, explorer: &Explorer, stop: Stop) -> Stop {
        let graph = explorer.transducer();
        if matches!(stop, Stop::Limit(_)) || self.is_real() || graph.start.is_empty() {
            return stop;
        }
        Lifter::new(self, graph, &explorer.limits).raise_error(explorer).err().unwrap_or_else(unconfirmed)
    }
}
