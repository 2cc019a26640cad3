//! What is compared, and what tells the two sides apart.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::ir::{Input, Letter, Renaming, Transducer};

/// The decidable notions of behaving alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notion {
    /// Every output word has the same probability.
    Exact,
    /// Every vector of output counts has the same probability.
    Parikh,
    /// Every output signal has the same expected count.
    Expected,
    /// The same output words are possible.
    Qualitative,
}

impl Notion {
    pub(crate) const ALL: [Notion; 4] = [Notion::Exact, Notion::Parikh, Notion::Expected, Notion::Qualitative];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Notion::Exact => "exact",
            Notion::Parikh => "parikh",
            Notion::Expected => "expected",
            Notion::Qualitative => "qualitative",
        }
    }
}

/// Where runs start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Start {
    /// As the model says, or from reset.
    #[default]
    Initial,
    /// In every reachable state alike, bisimilar states counted once.
    Uniform,
    /// The same, among the states to which a run can always return.
    Steady,
}

impl Start {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Start::Initial => "initial",
            Start::Uniform => "uniform",
            Start::Steady => "steady",
        }
    }
}

/// `left` on the words x and y is compared with `right` on their images under each renaming. For symmetry the two
/// are one transducer, with a renaming for each generator; for equivalence the one renaming matches the signals.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub left: &'a Transducer,
    pub right: &'a Transducer,
    pub renamings: &'a [Renaming],
}

/// An event or a quantity, in the left side's signals.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Observation {
    /// The probability of this output word.
    Outputs(Vec<Letter>),
    /// The probability that each signal is emitted this often, and no other at all.
    Counts(BTreeMap<u32, usize>),
    /// The expected count of this signal.
    Signal(u32),
}

/// What a search claims to tell the sides apart. It becomes a witness only by being replayed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The position of the renaming.
    pub renaming: usize,
    pub inputs: Vec<Input>,
    pub observation: Observation,
}
