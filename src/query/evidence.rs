//! What a verdict on behaviour rests on.

use serde::{Serialize, Serializer};

use super::{Status, Witness};
use crate::number::Rational;
use crate::symmetry::{Method, Proof};

/// A verdict has one of the three parts. Bounds on a gap can have them all.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub proof: Option<Proof>,
    pub witness: Option<Witness>,
    /// Why the question is still open.
    pub reason: Option<String>,
    /// How many states were explored for the proof.
    pub states: usize,
}

impl Evidence {
    pub fn proved(proof: Proof, states: usize) -> Evidence {
        Evidence { proof: Some(proof), states, ..Evidence::default() }
    }

    pub fn refuted(witness: Witness) -> Evidence {
        Evidence { witness: Some(witness), ..Evidence::default() }
    }

    pub fn open(reason: String) -> Evidence {
        Evidence { reason: Some(reason), ..Evidence::default() }
    }

    pub fn status(&self) -> Status {
        match (&self.reason, &self.proof) {
            (Some(_), _) => Status::Undecided,
            (None, Some(_)) => Status::Holds,
            (None, None) => Status::Fails,
        }
    }

    pub fn method(&self) -> &'static str {
        match (&self.reason, self.proof.map(|proof| proof.method)) {
            (Some(_), _) => "none",
            (None, None) => "witness",
            (None, Some(Method::Trivial)) => "trivial",
            (None, Some(Method::Structural)) => "structural",
            (None, Some(Method::Netlist)) => "netlist",
            (None, Some(Method::Diagrams)) => "decision diagrams",
            (None, Some(Method::StatePermutation)) => "state permutation",
            (None, Some(Method::Bisimulation)) => "bisimulation",
            (None, Some(Method::LinearAlgebra)) => "linear algebra",
            (None, Some(Method::LanguageEquivalence)) => "language equivalence",
            (None, Some(Method::BoundedSearch)) => "branch and bound",
        }
    }
}

#[derive(Serialize)]
struct Fields<'a> {
    error_bound: Rational,
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: &'a Option<Witness>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: &'a Option<String>,
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let error_bound = self.proof.map_or(Rational::ZERO, |proof| proof.doubt.bound());
        Fields { error_bound, method: self.method(), witness: &self.witness, reason: &self.reason }
            .serialize(serializer)
    }
}
