//! Writes down a verdict so that `ptxc recheck` can confirm it. `docs/certificates.md` has the format.

use serde_json::{Map, Value, json};

use super::automaton::{Automaton, Equivalence, Reach, Vector};
use super::{Answer, Notion, Sides, Study};
use crate::budget::Budget;
use crate::group::Group;
use crate::ir::SINK;
use crate::limits::Stop;
use crate::number::Rational;

const VERSION: u32 = 1;

/// What every certificate states.
pub struct Statement<'a> {
    /// The model's name and the `-D` arguments: a hint for the reader, and no part of the claim.
    pub origin: String,
    pub group: &'a Group,
    pub start: &'a str,
}

impl Statement<'_> {
    fn heading(&self, notion: &str, verdict: &str) -> Value {
        let generators: Vec<String> = self.group.generators().iter().map(ToString::to_string).collect();
        json!({
            "format": "ptxc certificate",
            "version": VERSION,
            "origin": self.origin,
            "processes": self.group.degree(),
            "group": { "generators": generators, "order": self.group.order().to_string() },
            "start": self.start,
            "notion": notion,
            "verdict": verdict,
        })
    }

    /// `witness` is as `check --json` prints it.
    pub fn refuted(&self, notion: &str, epsilon: Option<&Rational>, witness: &Value) -> Value {
        let mut certificate = self.heading(notion, "asymmetric");
        if let Some(epsilon) = epsilon {
            certificate["epsilon"] = epsilon.to_string().into();
        }
        let fields = ["permutation", "inputs", "outputs", "counts", "signal", "value", "permuted_value"];
        certificate["witness"] =
            fields.iter().filter_map(|&field| Some((field, witness.get(field)?.clone()))).collect();
        certificate
    }

    /// A proof of `exact` symmetry for words of every length, if that holds. It is found afresh, in rationals.
    pub fn proved(&self, study: &mut Study) -> Result<Option<Value>, Stop> {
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
        let entries = |row: &Vector| -> Map<String, Value> {
            row.iter().map(|(class, mass)| (class.to_string(), mass.to_string().into())).collect()
        };
        let mut certificate = self.heading(Notion::Exact.name(), "symmetric");
        certificate["proof"] = json!({
            "variables": described(reach.states[0]).into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "states": reach.states.iter().map(values).collect::<Vec<_>>(),
            "classes": automaton.parts.iter().map(|part| &part.vertices).collect::<Vec<_>>(),
            "basis": basis.iter().map(entries).collect::<Vec<_>>(),
        });
        Ok(Some(certificate))
    }
}
