//! Writes down a verdict so that `ptxc recheck` can confirm it. `docs/certificates.md` has the format.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::automaton::{Automaton, Equivalence, Reach, Vector};
use super::{Answer, NamedDifference, Notion, Sides, Study, Witness};
use crate::budget::Budget;
use crate::group::{Group, PROC, Permutation};
use crate::ir::{Alphabet, SINK};
use crate::limits::Stop;
use crate::number::Rational;
use crate::recheck::LATEST_VERSION;

/// What every certificate states.
pub struct Statement<'a> {
    /// The model's name and the `-D` arguments: a hint for the reader, and no part of the claim.
    pub origin: String,
    pub group: &'a Group,
    pub start: &'a str,
}

#[derive(Serialize)]
struct Sort {
    name: String,
    size: usize,
}

#[derive(Serialize)]
struct Generated {
    generators: Vec<String>,
    order: String,
}

#[derive(Serialize)]
struct Refutation {
    permutation: String,
    #[serde(flatten)]
    difference: NamedDifference,
}

#[derive(Serialize)]
struct Proof {
    variables: Vec<String>,
    states: Vec<Option<String>>,
    classes: Vec<Vec<u32>>,
    basis: Vec<BTreeMap<u32, String>>,
}

#[derive(Serialize)]
pub struct Certificate {
    format: &'static str,
    version: u64,
    origin: String,
    processes: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sorts: Vec<Sort>,
    group: Generated,
    start: String,
    notion: String,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    epsilon: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: Option<Refutation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Proof>,
}

impl Certificate {
    /// One field a line, so that the claim can be read without scrolling through the proof.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let object = serde_json::to_value(self)?;
        let fields = object.as_object().into_iter().flatten().map(|(name, value)| format!("  \"{name}\": {value}"));
        writeln!(out, "{{\n{}\n}}", fields.collect::<Vec<_>>().join(",\n"))
    }
}

impl Statement<'_> {
    fn heading(&self, notion: &str, verdict: &'static str) -> Certificate {
        let sorts = self.group.sorts();
        let generators = self.group.generators().iter().map(|generator| sorts.show(generator)).collect();
        let sort = |sort| Sort { name: sorts.name(sort).to_owned(), size: sorts.size(sort) };
        Certificate {
            format: "ptxc certificate",
            version: LATEST_VERSION,
            origin: self.origin.clone(),
            processes: sorts.size(PROC),
            sorts: sorts.all().skip(1).map(sort).collect(),
            group: Generated { generators, order: self.group.order().to_string() },
            start: self.start.to_owned(),
            notion: notion.to_owned(),
            verdict,
            epsilon: None,
            witness: None,
            proof: None,
        }
    }

    pub fn refuted(
        &self,
        notion: &str,
        epsilon: Option<&Rational>,
        permutation: &Permutation,
        witness: &Witness,
        alphabet: &Alphabet,
    ) -> Certificate {
        let witness =
            Some(Refutation { permutation: alphabet.sorts().show(permutation), difference: witness.named(alphabet) });
        Certificate { epsilon: epsilon.map(ToString::to_string), witness, ..self.heading(notion, "asymmetric") }
    }

    /// A proof of `exact` symmetry for words of every length, if that holds. It is found afresh, in rationals.
    pub fn proved(&self, study: &mut Study) -> Result<Option<Certificate>, Stop> {
        study.explorer.finish()?;
        if let Answer::Different(_) = study.check(self.group.generators(), Notion::Exact, None)? {
            return Ok(None);
        }
        let (machine, transducer, limits) =
            (study.explorer.machine, study.explorer.transducer(), &study.explorer.limits);
        let renamings: Vec<_> = self.group.generators().iter().map(|g| transducer.alphabet.renaming(g)).collect();
        let sides = Sides { left: transducer, right: transducer, renamings: &renamings };
        let reach = Reach::new(transducer, usize::MAX, usize::MAX);
        let automaton = Automaton::new(sides, [&reach; 2], Equivalence::Probabilities, limits)?;
        let Some(basis) = automaton.balanced_space(automaton.starts(), &mut Budget::unbounded(limits))? else {
            return Ok(None);
        };

        let described = |state| machine.describe(transducer.states.get(state));
        let values = |&state| {
            (state != SINK).then(|| described(state).into_iter().map(|(_, value)| value).collect::<Vec<_>>().join(" "))
        };
        let entries = |row: &Vector| row.iter().map(|(class, mass)| (*class, mass.to_string())).collect();
        let proof = Proof {
            variables: described(reach.states[0]).into_iter().map(|(name, _)| name).collect(),
            states: reach.states.iter().map(values).collect(),
            classes: automaton.parts.iter().map(|part| part.vertices.clone()).collect(),
            basis: basis.iter().map(entries).collect(),
        };
        Ok(Some(Certificate { proof: Some(proof), ..self.heading(Notion::Exact.name(), "symmetric") }))
    }
}
