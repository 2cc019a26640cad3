//! Explores an observer under its load, and turns what is found on the quotient back into real runs.

use super::decisions::dead_end;
use super::observer::{Marks, Observer};
use crate::diagnostic::Diagnostic;
use crate::ir::{
    Draft, Explorer, Halt, Input, Loaded, Machine, Path, SMALL_MODEL_BRANCHES, StateId, Trace, Transducer, Transition,
    as_bits, place_fault,
};
use crate::limits::{Limits, Stop};
use crate::listing;
use crate::model::{Measure, Model};
use crate::quotient::{Lifter, Quotient, unconfirmed};

pub struct Space<'s> {
    pub model: &'s Model,
    measure: &'s Measure,
    /// The observer's, with all its inputs free.
    pub machine: &'s dyn Machine,
    pub marks: &'s Marks,
    loaded: Option<&'s Loaded<'s>>,
    listed: listing::Space<'s>,
}

impl<'s> Space<'s> {
    /// The quotient is of the loaded machine, if there is a load.
    pub fn new(
        (model, measure): (&'s Model, &'s Measure),
        observer: &'s Observer,
        loaded: Option<&'s Loaded<'s>>,
        quotient: &'s Quotient<'s>,
        limits: &Limits,
    ) -> Space<'s> {
        let mut explorer = Explorer::new(quotient.machine(), limits);
        explorer.final_outputs = vec![observer.marks.first, observer.marks.first + 1];
        let listed = listing::Space { quotient, explorer };
        Space { model, measure, machine: observer.machine(), marks: &observer.marks, loaded, listed }
    }

    pub fn graph(&self) -> &Transducer {
        self.listed.graph()
    }

    pub fn limits(&self) -> &Limits {
        self.listed.limits()
    }

    pub fn lifter(&self) -> Lifter<'_> {
        self.listed.lifter()
    }

    /// Finds all that a run can meet in this many steps, up to the step that ends the measurement.
    pub fn explore(&mut self, steps: usize) -> Result<(), Stop> {
        let explored = self.listed.explorer.explore_to(steps);
        self.raise_errors(explored)
    }

    /// Looks for run-time errors in as much as counts as a small model, and says whether that was all.
    pub fn scan(&mut self) -> Result<bool, Stop> {
        let explored = self.listed.explorer.finish_if_small(SMALL_MODEL_BRANCHES);
        self.raise_errors(explored)
    }

    fn raise_errors<T>(&self, explored: Result<T, Stop>) -> Result<T, Stop> {
        match (dead_end(self.graph()), explored) {
            (Some(state), _) => Err(self.dead_end_error(state)?.into()),
            (None, Err(Stop::Error(_))) if !self.graph().start.is_empty() => Err(self.fault()?.into()),
            (None, explored) => explored,
        }
    }

    /// Adds to each step's input what the load drove in it.
    pub fn complete(&self, path: &mut Path) -> Result<(), Stop> {
        let Some(loaded) = self.loaded else { return Ok(()) };
        for position in 0..path.steps.len() {
            let step = &path.steps[position];
            let letter = as_bits(&step.letter, self.graph().letters.width());
            match loaded.complete(path.state(position), &step.input, (&letter, &step.next), self.limits()) {
                Ok(input) => path.steps[position].input = input,
                Err(Halt::Limit(limit)) => return Err(limit.into()),
                Err(Halt::Fault(..)) => return Err(unconfirmed()),
            }
        }
        Ok(())
    }

    /// Confirms a path that is [complete](Space::complete), on the machine without its load.
    pub fn replay(&self, path: &Path) -> Result<Trace, Stop> {
        let mut steps = Vec::new();
        for (position, step) in path.steps.iter().enumerate() {
            let state = path.state(position);
            let next = self.loaded.map_or(step.next.clone(), |it| it.unloaded_next(state, &step.next).into());
            let alone = Path { steps: vec![Transition { next, ..step.clone() }], ..Path::at(state.clone()) };
            steps.append(&mut Trace::replay(self.machine, &alone, self.limits())?.steps);
        }
        let places = (0..=steps.len()).map(|steps| Some(path.state(steps).clone())).collect();
        Ok(Trace { repeats_from: path.repeats_from, ..Trace::through(self.machine, places, steps) })
    }

    fn path_to(&self, orbit: StateId) -> Result<Path, Stop> {
        let mut path = self.listed.path_to(orbit)?;
        self.complete(&mut path).map(|()| path)
    }

    fn placed(&self, error: Diagnostic, path: &Path, last: Input) -> Diagnostic {
        let word = [path.word(), vec![last]].concat();
        let under = self.measure.load.map(|load| format!(" under the load `{}`", self.model.loads[load].name));
        place_fault(error, self.machine, path.end(), &word, "a shortest input").note(format!(
            "while measuring `{}`{}",
            self.measure.name,
            under.unwrap_or_default()
        ))
    }

    /// The run-time error at which exploring stopped.
    fn fault(&self) -> Result<Diagnostic, Stop> {
        let (path, real) = (self.path_to(self.graph().expanded())?, self.listed.quotient.real);
        match real.stepper().step(path.end(), None, &mut Draft::new(real, self.limits())) {
            Err(Halt::Fault(error, last)) => Ok(self.placed(error, &path, last)),
            Err(Halt::Limit(limit)) => Err(limit.into()),
            Ok(()) => Err(unconfirmed()),
        }
    }

    fn dead_end_error(&self, orbit: StateId) -> Result<Diagnostic, Stop> {
        let error = Diagnostic::error("E1202", "a run reaches a state in which every choice could break an `assume`");
        let error = self.model.written_assumes().iter().fold(error, |error, assume| error.at(assume.span, ""));
        let error = match self.measure.load.map(|load| &self.model.loads[load]) {
            Some(load) => error
                .at(load.span, "whatever the other inputs are, this load may break an assumption here")
                .help("make the load keep the assumptions; `past(req[p] && !grant[p]) || flip(1/4)` holds a request"),
            None => error
                .at(self.measure.span, "this needs runs that go on for ever")
                .help("weaken the assumptions, so that they allow some input in every state"),
        };
        Ok(self.placed(error.in_sources(&self.model.sources), &self.path_to(orbit)?, Input::default()))
    }
}
