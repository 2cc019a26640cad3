//! The short way to the commonest question: is this `.ptx` model symmetric?

use super::{Error, Options, with_room};
use crate::diagnostic::Source;
use crate::limits::Stop;
use crate::model::{self, Define};
use crate::query::{self, Context, Loading, check};
use crate::symmetry::Observation;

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

impl Witness {
    fn of(witness: &query::Witness) -> Witness {
        let [(alphabet, run), (_, renamed)] = witness.sides();
        let outputs = match &run.observation {
            Observation::Outputs(word) => word.clone(),
            Observation::Counts(counts) => {
                vec![counts.iter().flat_map(|(&signal, &count)| vec![signal; count]).collect()]
            }
            Observation::Signal(signal) => vec![vec![*signal]],
        };
        Witness {
            permutation: witness.permutation.iter().map(|renaming| alphabet.sorts().show(renaming)).collect(),
            inputs: run.inputs.iter().map(|input| alphabet.input_names(input)).collect(),
            outputs: outputs.iter().map(|letter| alphabet.outputs.names(letter)).collect(),
            value: run.value().to_string(),
            permuted_value: renamed.value().to_string(),
        }
    }
}

/// A compiled `.ptx` model. For other questions, and for circuits, see [`Subject`](super::Subject).
pub struct Model(model::Model);

impl Model {
    /// Compiles `text`. Errors name it `file_name`, and `constants` replaces constants' values as `-D` does.
    pub fn compile(file_name: &str, text: &str, constants: &[(&str, &str)]) -> Result<Model, Error> {
        let defines = constants.iter().map(|&(name, value)| Define { name: name.into(), value: value.into() });
        let loading = Loading { defines: defines.collect(), ..Loading::default() };
        let source = Source::new(file_name, text.trim_start_matches('\u{feff}'));
        with_room(|| {
            let model = Model(model::compile(&source, &loading.defines).map_err(Error)?.0);
            loading.refuse_unused(&[&model.subject()]).map_err(|error| Error(vec![error]))?;
            Ok(model)
        })
    }

    fn subject(&self) -> query::Subject {
        query::Subject::of_model(self.0.clone())
    }

    /// Is the model symmetric under `group`: `Sk`, `Ak`, `Ck`, `Dk`, or generators such as `(1 2), (3 4)`?
    /// A run-time error that the check meets is an [`Error`].
    pub fn check(&self, group: &str, options: &Options) -> Result<Verdict, Error> {
        let context = Context::new(options.limits(), drop);
        let answer = || Ok(check::answer(&self.subject(), &options.symmetry_under(group), &context)?.evidence);
        match with_room(answer) {
            Ok(query::Evidence { reason: Some(reason), .. }) => Ok(Verdict::Undecided(reason)),
            Ok(query::Evidence { witness: Some(witness), .. }) => Ok(Verdict::Asymmetric(Witness::of(&witness))),
            Ok(_) => Ok(Verdict::Symmetric),
            Err(Stop::Limit(limit)) => Ok(Verdict::Undecided(limit.to_string())),
            Err(Stop::Error(error)) => Err(Error(vec![error])),
        }
    }
}
