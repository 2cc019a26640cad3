//! A certificate as it is written. Reading one checks its form, and nothing of what it says.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Source};
use crate::number::Rational;

const FORMAT: &str = "ptxc certificate";
const VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Number(pub Rational);

impl TryFrom<String> for Number {
    type Error = String;

    fn try_from(text: String) -> Result<Number, String> {
        text.parse().map(Number).map_err(|_| "expected a number such as \"1/3\"".to_owned())
    }
}

/// Disjoint cycles of processes, which count from 1.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Cycles {
    pub text: String,
    pub cycles: Vec<Vec<u32>>,
}

impl TryFrom<String> for Cycles {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Cycles, &'static str> {
        let mut seen = std::collections::BTreeSet::from([0]);
        let mut process = |word: &str| word.parse().ok().filter(|&process| seen.insert(process));
        let inside = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let cycles = inside.and_then(|inside| {
            inside.split(")(").map(|cycle| cycle.split_terminator(' ').map(&mut process).collect()).collect()
        });
        Ok(Cycles { cycles: cycles.ok_or("expected disjoint cycles such as \"(1 2)(3 4)\"")?, text })
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notion {
    Exact,
    Parikh,
    Expected,
    Qualitative,
    Approx,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    Initial,
    Uniform,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Symmetric,
    Asymmetric,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub generators: Vec<Cycles>,
    pub order: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Witness {
    pub permutation: Cycles,
    pub inputs: Vec<Vec<String>>,
    pub outputs: Option<Vec<Vec<String>>>,
    pub counts: Option<BTreeMap<String, usize>>,
    pub signal: Option<String>,
    pub value: Number,
    pub permuted_value: Number,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    pub variables: Vec<String>,
    /// `None` is the sink.
    pub states: Vec<Option<String>>,
    /// For the model and then for each generator's copy, the class of each state.
    pub classes: Vec<Vec<u32>>,
    pub basis: Vec<BTreeMap<u32, Number>>,
}

#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    #[serde(rename = "format")]
    _format: String,
    #[serde(rename = "version")]
    _version: u64,
    pub origin: String,
    pub processes: usize,
    pub group: Group,
    pub start: Start,
    pub notion: Notion,
    pub verdict: Verdict,
    pub epsilon: Option<Number>,
    pub witness: Option<Witness>,
    pub proof: Option<Proof>,
}

impl Certificate {
    pub fn read(source: &Arc<Source>) -> Result<Certificate, Diagnostic> {
        let foreign = |why: String| {
            Diagnostic::error("E0901", format!("{} is damaged, or is not a certificate: {why}", source.name))
                .help("`ptxc check MODEL --certificate FILE` writes one")
        };
        let heading: Heading = serde_json::from_str(&source.text).map_err(|error| foreign(error.to_string()))?;
        if heading.format != FORMAT {
            return Err(foreign(format!("its `format` is not \"{FORMAT}\"")));
        }
        if heading.version != VERSION {
            let message = format!("{} is in version {} of the certificate format", source.name, heading.version);
            return Err(Diagnostic::error("E0902", message).note(format!("this ptxc reads version {VERSION}")));
        }
        serde_json::from_str(&source.text).map_err(|error| foreign(error.to_string()))
    }
}
