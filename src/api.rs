//! The library's public interface. Everything here is promised to later releases, so it is kept small.

use std::fmt;
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Source};
use crate::group::Group;
use crate::ir::Machine;
use crate::limits::{Limits, STACK_BYTES, Stop};
use crate::lower::Program;
use crate::model::{self, Define};
use crate::symmetry::{Answer, Notion, Observation, Study};

/// A mistake in a model, in a group or in a constant's value. It displays as the command line shows it.
#[derive(Clone, Debug)]
pub struct Error(Vec<Diagnostic>);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().filter(|found| found.is_error()).try_for_each(|error| formatter.write_str(&error.render(false)))
    }
}

impl std::error::Error for Error {}

/// What [`Model::check`] is asked. Start from `Options::default()`, which asks for exact symmetry without limits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What must not change.
    pub notion: Notion,
    /// Ask only about input words of up to this many steps.
    pub depth: Option<usize>,
    /// Stop, undecided, beyond this many states.
    pub max_states: Option<usize>,
    /// Stop, undecided, after this long.
    pub timeout: Option<Duration>,
}

impl Default for Options {
    fn default() -> Options {
        Options { notion: Notion::Exact, depth: None, max_states: None, timeout: None }
    }
}

/// The answer of [`Model::check`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No renaming in the group changes the behaviour. A randomised proof errs with a chance below 2^-64.
    Symmetric,
    /// One does. The witness is a shortest one, unless the model's first steps have millions of branches.
    Asymmetric(Witness),
    /// A limit was reached, as the text says.
    Undecided(String),
}

/// An input on which a model and its renamed copy differ. Numbers are exact fractions such as `1/3`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    /// The renaming, in cycle notation.
    pub permutation: String,
    /// For each step, the moving instance if there is one, then the true inputs.
    pub inputs: Vec<Vec<String>>,
    /// For `Exact` and `Qualitative`, the outputs of each step. For `Parikh`, one list with each signal as often as
    /// it is emitted. For `Expected`, one list with the signal that is counted.
    pub outputs: Vec<Vec<String>>,
    /// The probability, or the expected count.
    pub value: String,
    /// The same with inputs and outputs renamed.
    pub permuted_value: String,
}

/// A compiled `.ptx` model.
pub struct Model(Program);

/// Deeply nested models need more stack than the caller's thread may have.
fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started").install(work)
}

impl Model {
    /// Compiles `text`. Errors name it `file_name`, and `constants` replaces constants' values as `-D` does.
    pub fn compile(file_name: &str, text: &str, constants: &[(&str, &str)]) -> Result<Model, Error> {
        let defines: Vec<Define> =
            constants.iter().map(|&(name, value)| Define { name: name.into(), value: value.into() }).collect();
        let source = Source::new(file_name, text.trim_start_matches('\u{feff}'));
        with_room(|| {
            let (model, _warnings) = model::compile(&source, &defines).map_err(Error)?;
            let declared: Vec<&str> = model.constants.iter().map(|constant| constant.name.as_str()).collect();
            match defines.iter().find(|define| !declared.contains(&define.name.as_str())) {
                Some(unknown) => Err(Error(vec![unknown.undeclared(&declared)])),
                None => Ok(Model(Program::new(model))),
            }
        })
    }

    /// Is the model symmetric under `group`: `Sk`, `Ak`, `Ck`, `Dk`, or generators such as `(1 2), (3 4)`?
    /// A run-time error that the check meets is an [`Error`].
    pub fn check(&self, group: &str, options: &Options) -> Result<Verdict, Error> {
        let limits = Limits { timeout: options.timeout, ..Limits::default() }.with_max_states(options.max_states);
        match with_room(|| self.decide(group, options, &limits)) {
            Ok(verdict) => Ok(verdict),
            Err(Stop::Limit(limit)) => Ok(Verdict::Undecided(limit.to_string())),
            Err(Stop::Error(error)) => Err(Error(vec![error])),
        }
    }

    fn decide(&self, group: &str, options: &Options, limits: &Limits) -> Result<Verdict, Stop> {
        let alphabet = self.0.alphabet();
        let group = Group::parse(group, alphabet.sorts(), limits)?;
        let answer = Study::of_model(&self.0, limits)?.check(group.generators(), options.notion, options.depth)?;
        let Answer::Different(witness) = answer else { return Ok(Verdict::Symmetric) };
        let outputs = match &witness.left.observation {
            Observation::Outputs(word) => word.clone(),
            Observation::Counts(counts) => {
                vec![counts.iter().flat_map(|(&signal, &count)| vec![signal; count]).collect()]
            }
            Observation::Signal(signal) => vec![vec![*signal]],
        };
        Ok(Verdict::Asymmetric(Witness {
            permutation: alphabet.sorts().show(&group.generators()[witness.renaming]),
            inputs: witness.left.inputs.iter().map(|input| alphabet.input_names(input)).collect(),
            outputs: outputs.iter().map(|letter| alphabet.outputs.names(letter)).collect(),
            value: witness.left.value().to_string(),
            permuted_value: witness.right.value().to_string(),
        }))
    }
}
