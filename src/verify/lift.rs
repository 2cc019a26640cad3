//! Steps through real states beside the quotient, to undo its renamings.

use super::canonical::Canoniser;
use super::observer::Marks;
use super::space::{Path, Space, choices};
use super::witness::{Move, State, Trace, unconfirmed};
use crate::ir::{Draft, Halt, Input, Machine, Runner, StateId, Step, Stepper, bits};
use crate::limits::{Limit, Stop};

pub struct Lifter<'s, 'q> {
    pub space: &'s Space<'q>,
    stepper: Box<dyn Stepper + 's>,
    /// The step of the state that was loaded last.
    pub draft: Draft,
    canoniser: Canoniser<'s>,
}

impl<'s, 'q> Lifter<'s, 'q> {
    pub fn new(space: &'s Space<'q>) -> Lifter<'s, 'q> {
        let program = &space.quotient.observer.program;
        let canoniser = Canoniser::new(&space.quotient.orbits);
        Lifter { space, stepper: program.stepper(), draft: Draft::new(program, space.limits()), canoniser }
    }

    fn evaluate(&mut self, state: &[u64]) -> Result<(), Halt> {
        self.space.limits().check()?;
        self.draft.clear();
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

    /// An input, with few true signals, that makes this choice.
    pub fn input(&self, (mover, leaf): (u32, usize)) -> Input {
        let step = self.step();
        Input { mover, ..Step { roots: &step.roots[mover as usize..][..1], ..step }.input_for(leaf) }
    }

    pub fn marks(&self, branch: usize) -> Marks {
        self.space.quotient.observer.marks(self.draft.branch(branch).0)
    }

    pub fn next(&self, branch: usize) -> State {
        self.draft.branch(branch).1.into()
    }

    /// The orbit of a real state, if it has been found, and the renaming that gives its representative.
    pub fn locate(&mut self, state: &[u64]) -> Result<(Option<StateId>, &[u32]), Limit> {
        let orbit = self.space.graph().states.find(self.canoniser.canonical(state, self.space.limits())?);
        Ok((orbit, self.canoniser.renaming()))
    }

    pub fn next_orbit(&mut self, branch: usize) -> Result<Option<StateId>, Limit> {
        let representative = self.canoniser.canonical(self.draft.branch(branch).1, self.space.limits())?;
        Ok(self.space.graph().states.find(representative))
    }

    /// Adds a real step whose marks and next orbit pass the test.
    pub fn extend(&mut self, trace: &mut Trace, test: impl Fn(Marks, StateId) -> bool) -> Result<(), Stop> {
        for choice in self.load(trace.end())? {
            for branch in self.draft.leaf(choice.1) {
                if self.next_orbit(branch)?.is_some_and(|orbit| test(self.marks(branch), orbit)) {
                    let letter = bits(self.draft.branch(branch).0).collect();
                    trace.moves.push(Move { input: self.input(choice), letter, next: self.next(branch) });
                    return Ok(());
                }
            }
        }
        Err(unconfirmed())
    }

    fn start_in(&mut self, orbit: StateId) -> Result<State, Stop> {
        for start in Runner::new(self.space.quotient.starter(), self.space.limits()).start()?.into_keys().flatten() {
            if self.locate(&start)?.0 == Some(orbit) {
                return Ok(start);
            }
        }
        Err(unconfirmed())
    }

    pub fn lift(&mut self, path: &Path) -> Result<Trace, Stop> {
        let mut trace = Trace { start: self.start_in(path.start)?, moves: Vec::new() };
        for &hop in &path.hops {
            self.extend(&mut trace, |marks, orbit| (marks, orbit) == hop)?;
        }
        Ok(trace)
    }

    /// The run-time error in the step after a path, with a real input that reaches it.
    pub fn error_after(&mut self, path: &Path) -> Stop {
        let trace = match self.lift(path) {
            Ok(trace) => trace,
            Err(stop) => return stop,
        };
        let last = match self.evaluate(trace.end()) {
            Err(Halt::Fault(_, input)) => input,
            Err(Halt::Limit(limit)) => return limit.into(),
            Ok(()) => return unconfirmed(),
        };
        let word: Vec<Input> = trace.moves.iter().map(|step| step.input.clone()).chain([last]).collect();
        let mut runner = Runner::new(&self.space.quotient.observer.program, self.space.limits());
        runner.step(&Some(trace.end().clone()), &word).err().unwrap_or_else(unconfirmed)
    }
}
