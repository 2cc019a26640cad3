//! A run as it is shown: one type behind every table, waveform, testbench and JSON witness.

use std::hash::Hash;

use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer};

use super::{Alphabet, Input, Letter, Machine, Path, Place, Runner, Transition};
use crate::diagnostic::{Sources, Span};
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;

/// What a variable's value takes as text.
const VALUE_BYTES: usize = 56;

#[derive(Clone, Debug, Default)]
pub struct TraceState {
    pub packed: Box<[u64]>,
    /// The value of each of [`Trace::variables`], as the user reads it.
    pub values: Vec<String>,
}

/// An instance, followed by the rule's name if it has one, and the line of the rule that it took.
#[derive(Clone, Debug, Serialize)]
pub struct RuleTaken {
    pub instance: String,
    pub line: usize,
    /// If the rule is a library's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl RuleTaken {
    pub fn new(instance: String, rule: Span, sources: &Sources) -> RuleTaken {
        let source = sources.of(rule);
        RuleTaken { instance, line: source.position(rule).0, file: (rule.file > 0).then(|| source.name.clone()) }
    }
}

/// What is not known of a step is not shown.
#[derive(Clone, Debug, Default)]
pub struct TraceStep {
    /// Before the step. The sink has none.
    pub state: Option<TraceState>,
    pub input: Input,
    pub outputs: Option<Letter>,
    pub rules: Vec<RuleTaken>,
    /// Of these outputs and the next state.
    pub probability: Option<Rational>,
    /// The value of [`Trace::quantity`] after the step.
    pub so_far: Option<Rational>,
    /// Why the step matters, such as "it fails here".
    pub note: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub alphabet: Alphabet,
    pub variables: Vec<String>,
    pub steps: Vec<TraceStep>,
    /// The state after the last step.
    pub end: Option<TraceState>,
    /// The first so many steps are only the way from reset to where the run proper starts.
    pub prefix: usize,
    /// The steps from this one on, counted from 0, can repeat for ever.
    pub repeats_from: Option<usize>,
    /// What the steps add up, such as `probability`.
    pub quantity: Option<&'static str>,
}

/// A place that a search for a run has reached, and the step that led there.
struct Reached {
    place: Place,
    /// The position of the place before, in its layer.
    parent: usize,
    outputs: Letter,
    probability: Rational,
}

impl Trace {
    /// With no states.
    pub fn new(alphabet: &Alphabet, steps: Vec<TraceStep>) -> Trace {
        let (alphabet, variables) = (alphabet.clone(), Vec::new());
        Trace { alphabet, variables, steps, end: None, prefix: 0, repeats_from: None, quantity: None }
    }

    /// Adds the states of a machine to steps: the first one, and then the one after each step.
    pub fn through(machine: &dyn Machine, places: Vec<Place>, steps: Vec<TraceStep>) -> Trace {
        let mut trace = Trace::new(machine.alphabet(), steps);
        let mut states = places.into_iter().map(|place| {
            let packed = place?;
            let (variables, values) = machine.describe(&packed).into_iter().unzip();
            trace.variables = variables;
            Some(TraceState { packed, values })
        });
        trace.steps.iter_mut().zip(&mut states).for_each(|(step, state)| step.state = state);
        trace.end = states.next().flatten();
        trace
    }

    /// A run of positive probability on `word`, from the first of `starts` that has one, whose outputs are accepted.
    /// `watch` gets a step's number, its memory and the outputs, and gives the next memory unless it refuses them.
    pub fn search<Memory: Clone + Default + Eq + Hash>(
        machine: &dyn Machine,
        starts: impl IntoIterator<Item = Place>,
        word: &[Input],
        limits: &Limits,
        watch: impl Fn(usize, &Memory, &Letter) -> Option<Memory>,
    ) -> Result<Option<Trace>, Stop> {
        let mut runner = Runner::new(machine, limits);
        let start = |place| Reached { place, parent: 0, outputs: Letter::new(), probability: Rational::ONE };
        let mut layers: Vec<Vec<(Reached, Memory)>> =
            vec![starts.into_iter().map(|place| (start(place), Memory::default())).collect()];
        for step in 0..word.len() {
            let (mut layer, mut seen) = (Vec::new(), FxHashSet::default());
            for (parent, (before, memory)) in layers[step].iter().enumerate() {
                for (outputs, place, probability) in runner.step(&before.place, &word[..=step])? {
                    if let Some(memory) = watch(step, memory, &outputs)
                        && seen.insert((place.clone(), memory.clone()))
                    {
                        layer.push((Reached { place, parent, outputs, probability }, memory));
                    }
                }
            }
            layers.push(layer);
        }
        let (mut run, mut position) = (Vec::new(), 0);
        for layer in layers.into_iter().rev() {
            let Some((reached, _)) = layer.into_iter().nth(position) else { return Ok(None) };
            position = reached.parent;
            run.push(reached);
        }
        run.reverse();
        let steps = run[1..].iter().zip(word).map(|(reached, input)| TraceStep {
            input: input.clone(),
            outputs: Some(reached.outputs.clone()),
            probability: Some(reached.probability.clone()),
            ..TraceStep::default()
        });
        let steps = steps.collect();
        Ok(Some(Trace::through(machine, run.into_iter().map(|reached| reached.place).collect(), steps)))
    }

    /// Confirms that the machine can take each step of the path. The caller answers for its start, since there can be
    /// too many initial states to list.
    pub fn replay(machine: &dyn Machine, path: &Path, limits: &Limits) -> Result<Trace, Stop> {
        let step_bytes = size_of::<TraceStep>() + VALUE_BYTES * machine.describe(&path.start).len();
        limits.check_memory(path.steps.len().saturating_mul(step_bytes))?;
        let (mut runner, word) = (Runner::new(machine, limits), path.word());
        let (mut places, mut steps) = (vec![Some(path.start.clone())], Vec::new());
        for Transition { input, letter, next } in path.steps.iter().cloned() {
            let (branches, next) = (runner.step(&places[steps.len()], &word[..=steps.len()])?, Some(next));
            let taken = branches.into_iter().find(|branch| branch.0 == letter && branch.1 == next);
            let probability = Some(taken.ok_or_else(Trace::refusal)?.2);
            steps.push(TraceStep { input, outputs: Some(letter), probability, ..TraceStep::default() });
            places.push(next);
        }
        Ok(Trace { repeats_from: path.repeats_from, ..Trace::through(machine, places, steps) })
    }

    /// A wrong run is a fault of the search that found it, and must not become a verdict.
    pub fn refusal() -> Limit {
        Limit::Other("a run did not survive its replay, which is a fault in ptxc; please report it".to_owned())
    }

    pub fn word(&self) -> Vec<Input> {
        self.steps.iter().map(|step| step.input.clone()).collect()
    }

    /// The state after this many steps.
    pub fn state(&self, steps: usize) -> Option<&TraceState> {
        self.steps.get(steps).map_or(&self.end, |step| &step.state).as_ref()
    }

    /// A state of this trace's variables, for JSON.
    pub fn valuation<'a>(&'a self, values: &'a [String]) -> Valuation<'a> {
        Valuation(&self.variables, values)
    }
}

/// Serialises as an object from names to values.
pub struct Valuation<'a>(&'a [String], &'a [String]);

impl Serialize for Valuation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

#[derive(Serialize)]
struct NamedStep<'a> {
    state: Option<Valuation<'a>>,
    inputs: Vec<String>,
    outputs: Option<Vec<String>>,
    rules: &'a [RuleTaken],
    probability: Option<String>,
}

#[derive(Serialize)]
struct NamedTrace<'a> {
    steps: Vec<NamedStep<'a>>,
    end: Option<Valuation<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefix: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeats_from: Option<usize>,
}

impl Serialize for Trace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let state = |steps: usize| self.state(steps).map(|state| self.valuation(&state.values));
        let steps = self.steps.iter().enumerate().map(|(position, step)| NamedStep {
            state: state(position),
            inputs: self.alphabet.input_names(&step.input),
            outputs: step.outputs.as_ref().map(|letter| self.alphabet.outputs.names(letter)),
            rules: &step.rules,
            probability: step.probability.as_ref().map(ToString::to_string),
        });
        let named = NamedTrace {
            steps: steps.collect(),
            end: state(self.steps.len()),
            prefix: (self.prefix > 0).then_some(self.prefix),
            repeats_from: self.repeats_from.map(|step| step + 1),
        };
        named.serialize(serializer)
    }
}
