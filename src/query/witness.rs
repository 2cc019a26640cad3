//! An input on which two sides differ: a subject and its renamed copy, or two subjects.

use serde::{Serialize, Serializer};

use super::Subject;
use crate::group::Permutation;
use crate::ir::{Alphabet, Trace, TraceStep};
use crate::symmetry::{self, NamedDifference, Observation, Run};

#[derive(Clone, Debug)]
pub struct Witness {
    pub runs: symmetry::Witness,
    pub alphabets: [Alphabet; 2],
    pub titles: [String; 2],
    /// What renames the run, for a witness against a symmetry.
    pub permutation: Option<Permutation>,
    /// Whether no shorter input would do, where that is worth saying.
    pub shortest: Option<bool>,
}

impl Witness {
    pub fn renamed(subject: &Subject, permutation: &Permutation, runs: symmetry::Witness) -> Witness {
        let (titles, permutation) = (["original", "renamed"].map(String::from), Some(permutation.clone()));
        Witness { titles, permutation, ..Witness::between([subject; 2], runs) }
    }

    pub fn between(subjects: [&Subject; 2], runs: symmetry::Witness) -> Witness {
        let names = subjects.map(|subject| subject.name.as_str());
        Witness {
            alphabets: subjects.map(|subject| subject.alphabet().clone()),
            titles: (if names[0] == names[1] { ["first", "second"] } else { names }).map(String::from),
            permutation: None,
            shortest: (!runs.is_shortest).then_some(false),
            runs,
        }
    }

    pub fn sides(&self) -> [(&Alphabet, &Run); 2] {
        [(&self.alphabets[0], &self.runs.left), (&self.alphabets[1], &self.runs.right)]
    }

    pub fn traces(&self) -> [Trace; 2] {
        self.sides().map(|(alphabet, run)| {
            let step = |position: usize| TraceStep {
                input: run.inputs[position].clone(),
                outputs: if let Observation::Outputs(word) = &run.observation {
                    Some(word[position].clone())
                } else {
                    None
                },
                // Until the last step, the value of a count is not that of anything that the user asked about.
                so_far: (!matches!(run.observation, Observation::Counts(_))).then(|| run.values[position].clone()),
                ..TraceStep::default()
            };
            let quantity = match run.observation {
                Observation::Outputs(_) => Some("probability"),
                Observation::Signal(_) => Some("expected_count"),
                Observation::Counts(_) => None,
            };
            Trace { quantity, ..Trace::new(alphabet, (0..run.inputs.len()).map(step).collect()) }
        })
    }

    /// As [`Witness::traces`], but a circuit's side is its real run from reset.
    pub fn waveforms(&self) -> [Trace; 2] {
        let mut traces = self.traces();
        for (trace, (_, run)) in traces.iter_mut().zip(self.sides()) {
            if let Some(mut real) = run.from_reset.clone() {
                let proper = real.steps.iter_mut().skip(real.prefix);
                proper.zip(&trace.steps).for_each(|(real, claimed)| real.so_far = claimed.so_far.clone());
                *trace = Trace { quantity: trace.quantity, ..real };
            }
        }
        traces
    }
}

#[derive(Serialize)]
struct Fields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    permutation: Option<String>,
    #[serde(flatten)]
    difference: NamedDifference,
    breaks_assume: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    shortest: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from_reset: &'a Option<Trace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permuted_from_reset: &'a Option<Trace>,
}

impl Serialize for Witness {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = Fields {
            permutation: self.permutation.as_ref().map(|permutation| self.alphabets[0].sorts().show(permutation)),
            difference: self.runs.named(&self.alphabets[0]),
            breaks_assume: self.sides().iter().any(|(_, run)| run.breaks_assume.is_some()),
            shortest: self.shortest,
            from_reset: &self.runs.left.from_reset,
            permuted_from_reset: &self.runs.right.from_reset,
        };
        fields.serialize(serializer)
    }
}
