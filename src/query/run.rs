//! What does it do on one input word?

use serde::{Serialize, Serializer};

use super::measure::exclude_errors;
use super::{Context, Start, Subject};
use crate::diagnostic::Source;
use crate::ir::{Dice, Input, Letter, Machine, Place, RuleTaken, Runner, Spread, Trace, TraceStep};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::number::Rational;
use crate::simulate::{Simulation, sample_run};

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub runs: usize,
    pub seed: u64,
    pub with_states: bool,
}

#[derive(Serialize)]
pub struct OutputWord {
    pub outputs: Vec<Vec<String>>,
    pub probability: Rational,
}

#[derive(Serialize)]
pub struct Sample {
    pub outputs: Vec<Vec<String>>,
    #[serde(rename = "states", serialize_with = "states", skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
    /// The step, from 1, in which an `assume` is false or the move not enabled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken_in_step: Option<usize>,
}

fn states<S: Serializer>(trace: &Option<Trace>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(trace.iter().flat_map(|trace| {
        (0..=trace.steps.len()).map(|steps| trace.state(steps).map(|state| trace.valuation(&state.values)))
    }))
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Runs {
    Exact {
        distribution: Vec<OutputWord>,
        /// The probability that an `assume` is false, or a move not enabled.
        assume_broken: Rational,
        /// The first step, from 1, in which that can happen.
        #[serde(skip_serializing_if = "Option::is_none")]
        broken_in_step: Option<usize>,
    },
    Sampled {
        seed: u64,
        samples: Vec<Sample>,
    },
    Loaded {
        seed: u64,
        load: String,
        #[serde(flatten)]
        run: Box<Trace>,
    },
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub runs: Runs,
    pub errors_excluded: bool,
}

fn names(machine: &dyn Machine, word: &[Letter]) -> Vec<Vec<String>> {
    word.iter().map(|letter| machine.alphabet().outputs.names(letter)).collect()
}

fn distribution(machine: &dyn Machine, mut runner: Runner, word: &[Input], limits: &Limits) -> Result<Runs, Stop> {
    let mut runs: Vec<(Vec<Letter>, Spread)> = vec![(Vec::new(), runner.start()?)];
    let mut broken_in_step = None;
    for step in 0..word.len() {
        for (mut outputs, spread) in std::mem::take(&mut runs) {
            let mut after = runner.advance(&spread, &word[..=step])?.into_iter().peekable();
            while let Some((letter, spread)) = after.next() {
                if spread.len() > limits.max_states {
                    return Err(Limit::States(limits.max_states).into());
                }
                if spread.contains_key(&None) {
                    broken_in_step.get_or_insert(step + 1);
                }
                let mut longer = if after.peek().is_some() { outputs.clone() } else { std::mem::take(&mut outputs) };
                longer.push(letter);
                runs.push((longer, spread));
            }
        }
    }
    let assume_broken = runs.iter().filter_map(|(_, spread)| spread.get(&None)).sum();
    let words = runs
        .into_iter()
        .map(|(outputs, spread)| OutputWord { outputs: names(machine, &outputs), probability: spread.values().sum() });
    Ok(Runs::Exact { distribution: words.collect(), assume_broken, broken_in_step })
}

fn add_rules(trace: &mut Trace, program: &Program) {
    for position in 0..trace.steps.len() {
        if let (Some(state), Some(_)) = (trace.state(position), trace.state(position + 1)) {
            let rules = program.rules_taken(&state.packed, &trace.steps[position].input).into_iter();
            trace.steps[position].rules =
                rules.map(|(instance, rule)| RuleTaken::new(instance, rule, &program.model.sources)).collect();
        }
    }
}

fn sample(subject: &Subject, runner: &mut Runner, word: &[Input], with_states: bool) -> Result<Sample, Stop> {
    let (mut letters, mut places): (_, Vec<Place>) = (Vec::new(), runner.start()?.into_keys().collect());
    for step in 0..word.len() {
        let (letter, next, _) = runner.step(&places[step], &word[..=step])?.remove(0);
        letters.push(letter);
        places.push(next);
    }
    let machine = subject.machine();
    let (outputs, broken_in_step) = (names(machine, &letters), places.iter().position(Option::is_none));
    let step = |(input, letter): (&Input, _)| TraceStep {
        input: input.clone(),
        outputs: Some(letter),
        ..TraceStep::default()
    };
    let mut trace = with_states.then(|| Trace::through(machine, places, word.iter().zip(letters).map(step).collect()));
    if let (Some(trace), Some(program)) = (&mut trace, subject.program()) {
        add_rules(trace, program);
    }
    Ok(Sample { outputs, trace, broken_in_step })
}

/// `word` is as `--input` takes it. Without `sampling` the answer is the exact distribution.
pub fn answer(
    subject: &Subject,
    word: &str,
    start: Start,
    sampling: Option<Sampling>,
    context: &Context,
) -> Result<Report, Stop> {
    let (machine, limits) = (subject.machine(), &context.limits);
    let word = machine.alphabet().parse_word(&Source::new("--input", word))?;
    let mut study = subject.study(context)?;
    study.start(start)?;
    subject.warn_if_explored(&study, context);
    let start = (start != Start::Initial).then(|| study.explorer.transducer().start_spread());
    let start = match subject.program().filter(|_| start.is_none() && sampling.is_none()) {
        Some(program) => super::model_inquiry::telling_starts(program, &word, limits)?,
        None => start,
    };
    let runs = match sampling {
        None => distribution(machine, Runner::new(machine, limits).starting_in(start), &word, limits)?,
        Some(Sampling { runs, seed, with_states }) => {
            let mut runner = Runner::sampling(machine, limits, Dice::new(seed)).starting_in(start);
            let samples = (0..runs).map(|_| sample(subject, &mut runner, &word, with_states));
            Runs::Sampled { seed, samples: samples.collect::<Result<_, _>>()? }
        }
    };
    Ok(Report { runs, errors_excluded: study.errors_excluded() })
}

/// One random run under the load of this name.
pub fn under_load(subject: &Subject, name: &str, simulation: Simulation, context: &Context) -> Result<Report, Stop> {
    let (model, load) = subject.load_named(name)?;
    let (model, errors_excluded) = (model.without_questions(), exclude_errors(subject, context)?);
    let mut run = sample_run((subject.system(&model), subject.alphabet()), load, simulation, &context.limits)?;
    subject.program().inspect(|program| add_rules(&mut run, program));
    let runs = Runs::Loaded { seed: simulation.seed, load: name.to_owned(), run: run.into() };
    Ok(Report { runs, errors_excluded })
}
