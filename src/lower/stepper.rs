//! Enumerates the paths of a step: inputs on the outside, as a decision graph, and draws within each leaf.

use super::frame::{Eval, Frame};
use super::program::Program;
use crate::ir::{Draft, Halt, Input, Machine, Ref, Stepper};
use crate::limits::Stop;

pub struct ModelStepper<'p> {
    program: &'p Program,
    frame: Frame,
    /// For each input on the trail that is now true, the graph for its false side.
    false_sides: Vec<Ref>,
}

impl<'p> ModelStepper<'p> {
    pub fn new(program: &'p Program) -> ModelStepper<'p> {
        ModelStepper { program, frame: program.frame(), false_sides: Vec::new() }
    }

    /// Lends the frame the draft's dice and limits during `work`, and turns a trap into its cause.
    fn attached(
        &mut self,
        draft: &mut Draft,
        work: impl FnOnce(&mut Self, &mut Draft) -> Eval<()>,
    ) -> Result<(), Halt> {
        self.frame.limits.get_or_insert_with(|| draft.limits.clone());
        self.frame.state_clock += 1;
        if draft.dice.is_some() {
            self.frame.draws.dice = draft.dice.take();
        }
        let result = work(self, draft).map_err(|_| self.halt());
        if self.frame.draws.dice.is_some() {
            draft.dice = self.frame.draws.dice.take();
        }
        self.forget_inputs();
        self.frame.draws.clear();
        result
    }

    fn forget_inputs(&mut self) {
        while let Some(signal) = self.frame.input_trail.pop() {
            self.frame.set_input(signal, None);
        }
        self.false_sides.clear();
    }

    fn halt(&mut self) -> Halt {
        let frame = &mut self.frame;
        match frame.cause.take().expect("a trap has a cause").0 {
            Stop::Limit(limit) => Halt::Limit(limit),
            Stop::Error(error) => {
                let mut signals: Vec<u32> =
                    frame.input_trail.iter().copied().filter(|&signal| frame.is_true(signal)).collect();
                signals.sort_unstable();
                Halt::Fault(error.in_source(&self.program.model.source), Input { mover: frame.mover, signals })
            }
        }
    }

    #[inline]
    fn add_branch(&mut self, draft: &mut Draft) -> Eval<()> {
        let frame = &mut self.frame;
        draft.add_branch(&frame.letter, &frame.next, frame.draws.mass()).map_err(|limit| frame.stop(limit.into()))
    }

    /// The distribution for the inputs as they stand. A path may decide more of them, as false; the paths before it
    /// did not read those, so they stay valid.
    fn leaf(&mut self, state: &[u64], draft: &mut Draft) -> Eval<Ref> {
        let program = self.program;
        self.frame.begin_path(state);
        for assume in &program.assumes {
            if !assume.holds(&mut self.frame)? {
                return self.frame.spend(1).map(|()| draft.end_leaf());
            }
        }
        loop {
            for instance in program.moving(self.frame.mover) {
                let (process, own) = program.instances[instance];
                self.frame.instance = instance as u32;
                program.processes[process].run(&mut self.frame, own)?;
            }
            if let Some(epilogue) = &program.epilogue {
                epilogue(&mut self.frame)?;
            }
            self.add_branch(draft)?;
            if !self.frame.draws.advance() {
                return Ok(draft.end_leaf());
            }
            self.frame.begin_path(state);
        }
    }

    fn graph(&mut self, state: &[u64], draft: &mut Draft) -> Eval<Ref> {
        loop {
            let mut done = self.leaf(state, draft)?;
            loop {
                let Some(&signal) = self.frame.input_trail.last() else { return Ok(done) };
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
}

impl Stepper for ModelStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        let blank = vec![0; self.program.layout.words];
        self.attached(draft, |stepper, draft| {
            loop {
                let frame = &mut stepper.frame;
                frame.begin_path(&blank);
                frame.state_clock += 1;
                (stepper.program.setup)(frame)?;
                stepper.program.layout.pack(&frame.slots, &mut frame.next);
                stepper.add_branch(draft)?;
                if !stepper.frame.draws.advance() {
                    draft.end_leaf();
                    return Ok(());
                }
            }
        })
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let program = self.program;
        program.layout.unpack(state, &mut self.frame.slots);
        self.attached(draft, |stepper, draft| {
            if let Some(ranking) = &program.read_order {
                ranking.set_read_order(&mut stepper.frame)?;
            }
            let Some(input) = input else {
                return (0..program.alphabet().mover_count() as u32).try_for_each(|mover| {
                    stepper.frame.mover = mover;
                    stepper.graph(state, draft).map(|root| draft.add_root(root))
                });
            };
            stepper.frame.mover = input.mover;
            stepper.frame.input_trail.extend(&input.signals);
            input.signals.iter().for_each(|&signal| stepper.frame.set_input(signal, Some(true)));
            stepper.leaf(state, draft).map(drop)
        })
    }
}
