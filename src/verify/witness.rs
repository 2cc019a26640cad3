//! Counterexamples as real runs. None is shown until it has been replayed, with no reduction, one step at a time.

use super::finding::{Counterexample, Run};
use super::marks::{Marks, Objective};
use super::observer::{Observed, Observer};
use super::trap::Trap;
use crate::ir::{Input, RuleTaken, Runner, Signals, Trace};
use crate::limits::{Limits, Stop};
use crate::model::{Model, Property};
use crate::quotient::{Path, State, Transition, show_binding, unconfirmed};

impl Observer<'_> {
    /// Replays a path whose start the evaluator has produced, and checks that it ends as a counterexample must.
    pub fn confirm(&self, path: &Path, trap: Option<Trap>, limits: &Limits) -> Result<Run, Stop> {
        let prolonged = trap.as_ref().map(|trap| self.prolong(path, trap, limits)).transpose()?;
        Ok(Run { prolonged, ..self.explain(self.trace(&path.start, &path.steps, limits)?, trap)? })
    }

    fn trace(&self, start: &State, steps: &[Transition], limits: &Limits) -> Result<Trace, Stop> {
        let steps = steps.iter().map(|step| (step.input.clone(), step.letter.clone(), step.next.clone()));
        Trace::replay(self.machine(), start.clone(), steps, limits)
    }

    /// The path, and a tour of the trap in which it ends.
    fn prolong(&self, path: &Path, trap: &Trap, limits: &Limits) -> Result<Trace, Stop> {
        let ((tour, loop_start), mut steps) = (trap.tour(), path.steps.clone());
        let (mut runner, mut state) = (Runner::new(self.machine(), limits), path.end());
        for (input, next) in tour {
            let branches = runner.step(&Some(state.clone()), std::slice::from_ref(input))?;
            let taken = branches.into_iter().find(|branch| branch.1.as_ref() == Some(next)).ok_or_else(unconfirmed)?;
            steps.push(Transition { input: input.clone(), letter: taken.0, next: next.clone() });
            state = next;
        }
        let mut trace = self.trace(&path.start, &steps, limits)?;
        trace.repeats_from = loop_start.map(|before| path.steps.len() + before);
        self.hide_claim(&mut trace);
        Ok(trace)
    }

    /// For a run of the observer.
    fn explain(&self, mut trace: Trace, mut trap: Option<Trap>) -> Result<Run, Stop> {
        let marks: Vec<Marks> =
            trace.steps.iter().map(|step| self.marks_among(step.outputs.iter().flatten().copied())).collect();
        let after_goal = marks.iter().rposition(|marks| marks.has(Marks::GOAL)).map_or(0, |goal| goal + 1);
        let premise_step = (after_goal..marks.len()).find(|&step| self.waits && marks[step].has(Marks::PREMISE));
        let refutes = match (self.objective, premise_step) {
            (Objective::Within(bound), Some(since)) if (marks.len() - since) as u64 <= bound => {
                let packed = |steps| trace.state(steps).map(|state| &state.packed);
                trace.repeats_from = (since..marks.len()).find(|&step| packed(step) == packed(marks.len()));
                trace.repeats_from.is_some()
            }
            (Objective::Within(_), since) => since.is_some(),
            (Objective::Eventually, since) => since.is_some() && trap.is_some(),
            (Objective::Never | Objective::Sometimes, _) => marks.last().is_some_and(|last| last.has(Marks::DECISIVE)),
        };
        if !refutes {
            return Err(unconfirmed());
        }
        if let Observed::Model(program) = &self.observed {
            for step in &mut trace.steps {
                let rules = step.state.iter().flat_map(|state| program.rules_taken(&state.packed, &step.input));
                let line = |rule| program.model.source.position(rule).0;
                step.rules = rules.map(|(instance, rule)| RuleTaken { instance, line: line(rule) }).collect();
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
        let families = &outputs.families()[..outputs.families().len() - Marks::NAMES.len()];
        trace.alphabet.outputs = Signals::new(outputs.sorts().clone(), families.to_vec());
        trace.variables.truncate(variables);
        for step in &mut trace.steps {
            step.outputs.iter_mut().for_each(|letter| letter.retain(|&signal| signal < self.first_mark()));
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
) -> Result<Option<Counterexample>, Stop> {
    let observer = Observer::new(model, property, binding)?;
    let is_decisive = |letter: &[u32]| observer.marks_among(letter.iter().copied()).has(Marks::DECISIVE);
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
            return Ok(Some(Counterexample { processes: model.process_count, binding, run: Some(run) }));
        }
        spread = after.into_values().flatten().collect();
        limits.check_states(spread.len())?;
    }
    Ok(None)
}
