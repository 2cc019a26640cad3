//! A witness in the user's names, as reports and certificates both state it.

use serde::{Serialize, Serializer};

use super::{Observation, Witness};
use crate::ir::Alphabet;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Observed {
    Outputs(Vec<Vec<String>>),
    #[serde(serialize_with = "in_order")]
    Counts(Vec<(String, usize)>),
    Signal(String),
}

fn in_order<S: Serializer>(counts: &[(String, usize)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter().cloned())
}

#[derive(Serialize)]
pub struct NamedDifference {
    inputs: Vec<Vec<String>>,
    #[serde(flatten)]
    observed: Observed,
    value: String,
    permuted_value: String,
}

impl Witness {
    /// `alphabet` is that of the left side.
    pub fn named(&self, alphabet: &Alphabet) -> NamedDifference {
        let outputs = &alphabet.outputs;
        NamedDifference {
            inputs: self.left.inputs.iter().map(|input| alphabet.input_names(input)).collect(),
            observed: match &self.left.observation {
                Observation::Outputs(word) => Observed::Outputs(word.iter().map(|it| outputs.names(it)).collect()),
                Observation::Counts(counts) => {
                    Observed::Counts(counts.iter().map(|(&signal, &count)| (outputs.name(signal), count)).collect())
                }
                Observation::Signal(signal) => Observed::Signal(outputs.name(*signal)),
            },
            value: self.left.value().to_string(),
            permuted_value: self.right.value().to_string(),
        }
    }
}
