//! A certificate as it is written. Reading one checks its form, and nothing of what it says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Source};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

const FORMAT: &str = "ptxc certificate";
/// Version 2 adds sorts and the steady start, and version 3 a Verilog design's own assumptions.
pub const LATEST_VERSION: u64 = 3;
/// In characters. Bringing a fraction to lowest terms takes quadratic time, in which no limit is looked at.
const LONGEST_NUMBER: usize = 100_000;
const LONGEST_OUTLINE: usize = 64;

/// A fraction. A long one is read only when it is needed, under the limits.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Number(String);

impl TryFrom<String> for Number {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Number, &'static str> {
        // Whether it is well formed depends only on which runs of digits are all zeros.
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        let outline: String = runs.filter_map(|run| run.iter().max()).map(|&byte| char::from(byte)).collect();
        let is_number =
            outline.len() <= LONGEST_OUTLINE && !outline.contains(['e', 'E']) && outline.parse::<Rational>().is_ok();
        if is_number { Ok(Number(text)) } else { Err("expected a number such as \"1/3\"") }
    }
}

impl Number {
    pub fn value(&self, limits: &Limits) -> Result<Rational, Limit> {
        limits.check()?;
        if self.0.len() > LONGEST_NUMBER {
            return Err(Limit::Other(format!("the certificate has a number of more than {LONGEST_NUMBER} digits")));
        }
        self.0.parse().map_err(Limit::Other)
    }
}

/// Disjoint cycles of elements, which count from 1.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Cycles {
    pub text: String,
    /// By the name of their sort, which is empty for `proc`.
    pub cycles: BTreeMap<String, Vec<Vec<u32>>>,
}

/// `1 2)(3 4`
fn disjoint_cycles(inside: &str) -> Option<Vec<Vec<u32>>> {
    let mut seen = BTreeSet::from([0]);
    let mut element = |word: &str| word.parse().ok().filter(|&element| seen.insert(element));
    inside.split(")(").map(|cycle| cycle.split_terminator(' ').map(&mut element).collect()).collect()
}

impl TryFrom<String> for Cycles {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Cycles, &'static str> {
        let read = || {
            let mut cycles = BTreeMap::new();
            for part in text.strip_suffix(')')?.split(") ") {
                let (sort, inside) = part.split_once('(')?;
                cycles.insert(sort.to_owned(), disjoint_cycles(inside)?).is_none().then_some(())?;
            }
            Some(cycles)
        };
        Ok(Cycles { cycles: read().ok_or("expected disjoint cycles such as \"(1 2)(3 4)\"")?, text })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sort {
    pub name: String,
    pub size: usize,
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
    Steady,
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
    version: u64,
    pub origin: String,
    pub processes: usize,
    #[serde(default)]
    pub sorts: Vec<Sort>,
    pub group: Group,
    pub start: Start,
    pub notion: Notion,
    pub verdict: Verdict,
    pub epsilon: Option<Number>,
    pub witness: Option<Witness>,
    pub proof: Option<Proof>,
}

impl Certificate {
    /// Whether its claim is about all inputs of a Verilog design, whatever that assumes.
    pub fn ignores_assumptions(&self) -> bool {
        self.version < 3
    }

    pub fn read(source: &Arc<Source>) -> Result<Certificate, Diagnostic> {
        let foreign = |why: String| {
            Diagnostic::error("E0901", format!("{} is damaged, or is not a certificate: {why}", source.name))
                .help("`ptxc check MODEL --certificate FILE` writes one")
        };
        let heading: Heading = serde_json::from_str(&source.text).map_err(|error| foreign(error.to_string()))?;
        if heading.format != FORMAT {
            return Err(foreign(format!("its `format` is not \"{FORMAT}\"")));
        }
        if !(1..=LATEST_VERSION).contains(&heading.version) {
            let message = format!("{} is in version {} of the certificate format", source.name, heading.version);
            return Err(
                Diagnostic::error("E0902", message).note(format!("this ptxc reads versions 1 to {LATEST_VERSION}"))
            );
        }
        serde_json::from_str(&source.text).map_err(|error| foreign(error.to_string()))
    }
}
