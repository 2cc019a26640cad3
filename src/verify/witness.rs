//! Counterexamples as real runs. None is shown until it has been replayed, with no reduction, one step at a time.

use super::finding::{Run, Witness};
use super::observer::{Objective, Observer};
use crate::ir::{Input, Path, RuleTaken, Runner, Signals, Trace, TraceStep, Transition};
use crate::limits::{Limits, Stop};
use crate::marked::{Mark, Marked, Observed, Strategy};
use crate::model::{Model, Property};
use crate::quotient::{show_binding, unconfirmed};

fn has(step: &TraceStep, mark: Mark) -> bool {
    step.outputs.as_ref().is_some_and(|letter| mark.is_among(letter))
}

impl Observer<'_> {
    /// Replays a path whose start the evaluator has produced, and checks that it ends as a counterexample must. The
    /// path may have the marks of another observer with the same states, such as that of all cases together.
    pub fn confirm(&self, mut path: Path, trap: Option<Strategy>, limits: &Limits) -> Result<Run, Stop> {
        let mut runner = Runner::new(self.machine(), limits);
        for Transition { input, letter, next } in std::mem::take(&mut path.steps) {
            let is_alike = |other: &[u32]| self.shown_outputs(other) == self.shown_outputs(&letter);
            self.extend(&mut runner, &mut path, input, |outputs, state| is_alike(outputs) && *state == *next)?;
        }
        let trace = Trace::replay(self.machine(), &path, limits)?;
        let prolonged = trap.as_ref().map(|trap| self.prolong(path, trap, limits)).transpose()?;
        Ok(Run { prolonged, ..self.explain(trace, trap)? })
    }

    /// A letter without the claim's marks.
    fn shown_outputs<'l>(&self, letter: &'l [u32]) -> &'l [u32] {
        let shown = self.machine().alphabet().outputs.len() - self.hidden_outputs;
        &letter[..letter.partition_point(|&signal| (signal as usize) < shown)]
    }

    /// Adds the first branch on this input whose outputs and next state pass the test.
    fn extend(
        &self,
        runner: &mut Runner,
        path: &mut Path,
        input: Input,
        test: impl Fn(&[u32], &[u64]) -> bool,
    ) -> Result<(), Stop> {
        let branches = runner.step(&Some(path.end().clone()), std::slice::from_ref(&input))?;
        let mut branches = branches.into_iter().filter_map(|(letter, next, _)| Some((letter, next?)));
        let (letter, next) = branches.find(|(letter, next)| test(letter, next)).ok_or_else(unconfirmed)?;
        path.steps.push(Transition { input, letter, next });
        Ok(())
    }

    /// The path, and a tour of the trap in which it ends.
    fn prolong(&self, mut path: Path, trap: &Strategy, limits: &Limits) -> Result<Trace, Stop> {
        let ((tour, loop_start), mut runner) = (trap.tour(), Runner::new(self.machine(), limits));
        path.repeats_from = loop_start.map(|before| path.steps.len() + before);
        for (input, next) in tour {
            self.extend(&mut runner, &mut path, input.clone(), |_, state| *state == **next)?;
        }
        let mut trace = Trace::replay(self.machine(), &path, limits)?;
        self.hide_claim(&mut trace);
        Ok(trace)
    }

    /// For a run of the observer.
    fn explain(&self, mut trace: Trace, mut trap: Option<Strategy>) -> Result<Run, Stop> {
        let steps = trace.steps.len();
        let after_goal = trace.steps.iter().rposition(|step| has(step, self.goal)).map_or(0, |goal| goal + 1);
        let premise_step = (after_goal..steps).find(|&step| self.waits && has(&trace.steps[step], self.premise));
        let refutes = match (self.objective, premise_step) {
            (Objective::Within(bound), Some(since)) if (steps - since) as u64 <= bound => {
                let packed = |steps| trace.state(steps).map(|state| &state.packed);
                trace.repeats_from = (since..steps).find(|&step| packed(step) == packed(steps));
                trace.repeats_from.is_some()
            }
            (Objective::Within(_), since) => since.is_some(),
            (Objective::Eventually, since) => since.is_some() && trap.is_some(),
            (Objective::Never | Objective::Sometimes, _) => trace.steps.last().is_some_and(|it| has(it, self.decisive)),
        };
        if !refutes {
            return Err(unconfirmed());
        }
        if let Observed::Model(program) = &self.observed {
            for step in &mut trace.steps {
                let rules = step.state.iter().flat_map(|state| program.rules_taken(&state.packed, &step.input));
                step.rules =
                    rules.map(|(instance, rule)| RuleTaken::new(instance, rule, &program.model.sources)).collect();
            }
        }
        self.hide_claim(&mut trace);
        premise_step.inspect(|&step| trace.steps[step].note = Some("the premise".to_owned()));
        if let Some(last) = trace.steps.last_mut().filter(|_| trap.is_none() && trace.repeats_from.is_none()) {
            last.note =
                Some(if last.note.is_some() { "the premise, and it fails here" } else { "it fails here" }.to_owned());
        }
        for state in trap.iter_mut().flat_map(|trap| &mut trap.states) {
            let values = self.machine().describe(&state.packed).into_iter().map(|(_, value)| value);
            state.values = values.take(trace.variables.len()).collect();
        }
        Ok(Run { trace, premise_step, trap, prolonged: None })
    }

    /// Takes out the marks, and the variables that only the claim has.
    fn hide_claim(&self, trace: &mut Trace) {
        let (variables, outputs) = (trace.variables.len() - self.hidden_variables, &trace.alphabet.outputs);
        let families = &outputs.families()[..outputs.families().len() - self.hidden_outputs];
        trace.alphabet.outputs = Signals::new(outputs.sorts().clone(), families.to_vec());
        trace.variables.truncate(variables);
        for step in &mut trace.steps {
            step.outputs.iter_mut().for_each(|letter| letter.truncate(self.shown_outputs(letter).len()));
        }
        let states = trace.steps.iter_mut().map(|step| &mut step.state).chain([&mut trace.end]);
        states.flatten().for_each(|state| state.values.truncate(variables));
    }
}

/// The counterexample to one case of an `always` claim on this input word, cut at the first step that can break the
/// claim. `None` if no run on the word breaks it.
pub fn replay(
    model: &Model,
    property: &Property,
    binding: &[i64],
    word: &[Input],
    limits: &Limits,
) -> Result<Option<Witness>, Stop> {
    let observer = Observer::new(model, property, binding)?;
    let is_decisive = |letter: &[u32]| observer.decisive.is_among(letter);
    let mut runner = Runner::new(observer.machine(), limits);
    let starts = runner.start()?;
    let mut spread = starts.clone();
    for length in 1..=word.len() {
        let after = runner.advance(&spread, &word[..length])?;
        if after.keys().any(|letter| is_decisive(letter)) {
            let ends_so = |step, _: &(), letter: &Vec<u32>| (step + 1 < length || is_decisive(letter)).then_some(());
            let trace = Trace::search(observer.machine(), starts.into_keys(), &word[..length], limits, ends_so)?;
            let run = observer.explain(trace.ok_or_else(unconfirmed)?, None)?;
            let binding = show_binding(model, &property.binders, binding);
            return Ok(Some(Witness { processes: model.process_count, binding, run: Some(run) }));
        }
        spread = after.into_values().flatten().collect();
        limits.check_states(spread.len())?;
    }
    Ok(None)
}
