//! Counterexamples as real runs. None is shown until it has been replayed, with no reduction, one step at a time.

use std::collections::BTreeMap;

use super::finding::{Counterexample, show_binding};
use super::observer::{Marks, Observer};
use super::trap::Trap;
use crate::diagnostic::Span;
use crate::ir::{Alphabet, Input, Letter, Machine, Runner, Signals};
use crate::limits::{Limit, Limits, Stop};
use crate::model::{Claim, Model, Property, Type};
use crate::number::Rational;

pub type State = Box<[u64]>;

/// One step of the observed model.
#[derive(Clone)]
pub struct Move {
    pub input: Input,
    pub letter: Letter,
    pub next: State,
}

/// What a search claims to be a run.
pub struct Trace {
    pub start: State,
    pub moves: Vec<Move>,
}

impl Trace {
    /// The state after this many steps.
    pub fn state(&self, steps: usize) -> &State {
        steps.checked_sub(1).map_or(&self.start, |last| &self.moves[last].next)
    }

    pub fn end(&self) -> &State {
        self.state(self.moves.len())
    }
}

/// The value of each of [`Run::variables`], as the user reads it.
pub type Values = Vec<String>;

#[derive(Clone, Debug)]
pub struct RunStep {
    /// Before the step.
    pub state: Values,
    pub input: Input,
    pub outputs: Letter,
    /// Each instance that took a rule, and that rule.
    pub rules: Vec<(String, Span)>,
    /// Of these outputs and the next state.
    pub probability: Rational,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub alphabet: Alphabet,
    pub variables: Vec<String>,
    pub steps: Vec<RunStep>,
    /// The state after the last step.
    pub end: Values,
    /// The step, from 0, whose premise is still unanswered at the end.
    pub premise_step: Option<usize>,
    /// For a bound too long to show: the run ends in the state before this step, so it can go round for ever.
    pub repeats_from: Option<usize>,
    /// For `leadsto` with no bound.
    pub trap: Option<Trap>,
}

/// A wrong counterexample is a fault of the search, and must not become a verdict.
pub fn unconfirmed() -> Stop {
    Limit::Other("a counterexample did not replay, which is a bug in ptxc".to_owned()).into()
}

impl Observer {
    /// Shows the original model's variables.
    pub fn value_reader(&self) -> impl Fn(&[u64]) -> Values {
        let (model, layout) = (&self.program.model, &self.program.layout);
        let types: Vec<Type> =
            (0..self.own_slots).map(|slot| model.variables[layout.variable(slot)].domain.ty()).collect();
        move |state| types.iter().zip(&layout.fields).map(|(&ty, field)| model.show(ty, field.get(state))).collect()
    }

    fn own_alphabet(&self) -> Alphabet {
        let alphabet = self.program.alphabet();
        let families = &alphabet.outputs.families()[..alphabet.outputs.locate(self.own_outputs as u32).0];
        Alphabet { outputs: Signals::new(alphabet.processes, families.to_vec()), ..alphabet.clone() }
    }

    fn open_premise(&self, moves: &[Move]) -> Option<usize> {
        let marks: Vec<Marks> = moves.iter().map(|step| self.marks_among(step.letter.iter().copied())).collect();
        let after_goal = marks.iter().rposition(|marks| marks.has(Marks::GOAL)).map_or(0, |goal| goal + 1);
        (after_goal..moves.len()).find(|&step| marks[step].has(Marks::PREMISE))
    }

    /// Replays a trace, and checks that it ends as a counterexample to the claim must.
    pub fn confirm(&self, claim: &Claim, trace: &Trace, limits: &Limits) -> Result<Run, Stop> {
        if !Runner::new(&self.program, limits).start()?.contains_key(&Some(trace.start.clone())) {
            return Err(unconfirmed());
        }
        self.confirm_steps(claim, trace, limits)
    }

    /// As [`Observer::confirm`], for a trace whose start the evaluator has produced.
    pub fn confirm_steps(&self, claim: &Claim, trace: &Trace, limits: &Limits) -> Result<Run, Stop> {
        let (program, values) = (&self.program, self.value_reader());
        let mut runner = Runner::new(program, limits);
        let word: Vec<Input> = trace.moves.iter().map(|step| step.input.clone()).collect();
        let mut steps = Vec::new();
        for (position, Move { input, letter, next }) in trace.moves.iter().enumerate() {
            let state = trace.state(position);
            let branches = runner.step(&Some(state.clone()), &word[..=position])?;
            let taken = branches.into_iter().find(|branch| branch.0 == *letter && branch.1.as_ref() == Some(next));
            steps.push(RunStep {
                state: values(state),
                input: input.clone(),
                outputs: letter.iter().copied().filter(|&signal| (signal as usize) < self.own_outputs).collect(),
                rules: program.rules_taken(state, input),
                probability: taken.ok_or_else(unconfirmed)?.2,
            });
        }
        let premise_step = self.open_premise(&trace.moves).filter(|_| !matches!(claim, Claim::Always(_)));
        let mut repeats_from = None;
        let refutes = match (claim, premise_step) {
            (Claim::Leadsto { within, .. }, Some(since)) if (steps.len() - since) as u64 <= within.unwrap_or(0) => {
                repeats_from = (since..steps.len()).find(|&step| trace.state(step) == trace.end());
                repeats_from.is_some()
            }
            (Claim::Leadsto { .. }, since) => since.is_some(),
            _ => trace.moves.last().is_some_and(|last| self.is_decisive(&last.letter)),
        };
        let variables = (0..self.own_slots).map(|slot| program.layout.name(&program.model, slot)).collect();
        let (alphabet, end) = (self.own_alphabet(), values(trace.end()));
        let run = Run { alphabet, variables, steps, end, premise_step, repeats_from, trap: None };
        if refutes { Ok(run) } else { Err(unconfirmed()) }
    }

    fn is_decisive(&self, letter: &Letter) -> bool {
        self.marks_among(letter.iter().copied()).has(Marks::DECISIVE)
    }

    /// A run on the shortest prefix of `word` that has one whose last step is decisive.
    fn decisive_run(&self, word: &[Input], limits: &Limits) -> Result<Option<Trace>, Stop> {
        let mut runner = Runner::new(&self.program, limits);
        let starts: Vec<State> = runner.start()?.into_keys().flatten().collect();
        // For each step, the moves to distinct states, each with the position of the move or start before it.
        let mut layers: Vec<Vec<(usize, Move)>> = Vec::new();
        let (mut frontier, mut kept) = (starts.clone(), 0);
        for length in 1..=word.len() {
            let mut reached = BTreeMap::new();
            for (mut before, state) in frontier.into_iter().enumerate() {
                for (letter, next, _) in runner.step(&Some(state), &word[..length])? {
                    let Some(next) = next else { continue };
                    let step = Move { input: word[length - 1].clone(), letter, next };
                    if self.is_decisive(&step.letter) {
                        let mut moves = vec![step];
                        for layer in layers.iter().rev() {
                            moves.push(layer[before].1.clone());
                            before = layer[before].0;
                        }
                        moves.reverse();
                        return Ok(Some(Trace { start: starts[before].clone(), moves }));
                    }
                    reached.entry(step.next.clone()).or_insert((before, step));
                }
                limits.check_states(kept + reached.len())?;
            }
            kept += reached.len();
            frontier = reached.keys().cloned().collect();
            layers.push(reached.into_values().collect());
        }
        Ok(None)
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
    let Some(trace) = observer.decisive_run(word, limits)? else { return Ok(None) };
    let run = observer.confirm(&property.claim, &trace, limits)?;
    let binding = show_binding(model, property, binding);
    Ok(Some(Counterexample { processes: model.process_count, binding, run: Some(run) }))
}
