//! The report of an audit.

use serde::{Serialize, Serializer};

use crate::audit::{Moment, PortTraffic, SetRates};
use crate::gates::Bus;
use crate::ir::Trace;
use crate::marked::Bound;
use crate::number::Rational;
use crate::query::measure::{ADVISED_STEPS, Estimate, Statistical, Value};
use crate::query::{GroupSummary, Status};

/// What can be wrong with an arbiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Finding {
    /// A port can be kept waiting for ever while rivals begin transactions.
    Starvation,
    /// A port can be waiting where nothing gets it served.
    Stuck,
    /// The ports alone can keep one waiting for ever while no rival is served.
    Blocked,
    /// Ports that all ask get different shares.
    Unequal,
    /// Under a load, ports have different mean waits.
    Biased,
    /// Two rivals can be served in one step.
    Multiple,
    /// What leaves at the sink is not what was served.
    Unbalanced,
    /// A rival can be served while a port holds the resource.
    Interrupted,
    /// A port can wait longer than allowed.
    Wait,
    /// A port can be overtaken more often than allowed.
    Overtakes,
}

impl Finding {
    pub(crate) const ALL: [Finding; 10] = {
        use Finding::*;
        [Starvation, Stuck, Blocked, Unequal, Biased, Multiple, Unbalanced, Interrupted, Wait, Overtakes]
    };

    pub(crate) fn name(self) -> &'static str {
        match self {
            Finding::Starvation => "starvation",
            Finding::Stuck => "stuck",
            Finding::Unequal => "unequal",
            Finding::Multiple => "multiple",
            Finding::Blocked => "blocked",
            Finding::Biased => "biased",
            Finding::Unbalanced => "unbalanced",
            Finding::Interrupted => "interrupted",
            Finding::Wait => "wait",
            Finding::Overtakes => "overtakes",
        }
    }
}

impl Serialize for Bound {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Bound::Finite(count) => serializer.serialize_u64(*count),
            Bound::Unbounded => serializer.serialize_none(),
        }
    }
}

/// What is undecided is left out.
#[derive(Default, Serialize)]
pub struct PortReport {
    pub request: String,
    pub grant: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overtakes: Option<Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starves: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stuck: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saturated: Option<Rational>,
    #[serde(flatten)]
    pub traffic: Option<PortTraffic>,
    /// Under a load, 99% of its requests wait at most so many steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99: Option<Value>,
    /// In place of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimates: Option<Estimates>,
}

/// From random runs. What is undecided is left out.
#[derive(Clone, Default, Serialize)]
pub struct Estimates {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throughput: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_wait: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99: Option<Estimate>,
}

#[derive(Serialize)]
pub struct Undecided {
    /// The field that is left out.
    pub part: &'static str,
    pub reason: String,
    /// Whether its answer could be a finding that is not allowed.
    #[serde(skip)]
    pub could_fail: bool,
}

/// A flag that describes the ports, and its value.
#[derive(Serialize)]
pub struct Choice {
    pub flag: &'static str,
    pub value: String,
    pub inferred: bool,
}

/// What an audit finds if each port holds the resource for as long as it asks, and lets go in the end.
#[derive(Serialize)]
pub struct IfHeld {
    /// The value of `--hold`.
    pub hold: String,
    pub findings: Vec<Finding>,
    /// Whether those are all.
    pub complete: bool,
    /// The positions of the ports that still starve.
    pub starving: Vec<usize>,
}

/// What an audit finds if the grant counts only the offers that are accepted.
#[derive(Serialize)]
pub struct IfTaken {
    /// The value of `--grant`.
    pub grant: String,
    pub findings: Vec<Finding>,
    /// Whether those are all.
    pub complete: bool,
}

/// The sets of requesters that would break an assumption.
#[derive(Serialize)]
pub struct LeftOut {
    pub sets: usize,
    pub first: Vec<String>,
}

#[derive(Serialize)]
pub struct TiedInput {
    pub input: String,
    pub width: usize,
    /// Of all its bits.
    pub level: bool,
}

/// With these inputs tied, no wait is longer than `wait`.
#[derive(Serialize)]
pub struct Stall {
    pub ties: Vec<TiedInput>,
    pub wait: u64,
}

/// A run from reset that has been replayed.
#[derive(Serialize)]
pub struct Run {
    /// A finding, or a port's worst `wait` or `overtakes`.
    pub shows: Finding,
    /// The position in `ports` of the port that suffers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<usize>,
    /// False if a shorter run may show the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortest: Option<bool>,
    /// The signals that bring it about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cause: Vec<String>,
    #[serde(flatten)]
    pub trace: Trace,
    /// One for each step.
    #[serde(skip)]
    pub moments: Vec<Moment>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    pub findings: Vec<Finding>,
    /// Those of the findings that do not count against the design.
    pub allowed: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_at_once: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skew: Option<Rational>,
    /// The first set with that skew; empty if the skew is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skew_set: Option<Vec<String>>,
    pub ports: Vec<PortReport>,
    pub undecided: Vec<Undecided>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load: Option<Rational>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// That load's text tells some ports apart.
    #[serde(skip)]
    pub has_uneven_load: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistical: Option<Statistical>,
    /// A limit has left figures of the load undecided, and a simulation has been tried.
    #[serde(skip)]
    pub wants_simulation: bool,
    /// A command that would estimate them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<LeftOut>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall: Option<Stall>,
    /// Inputs without which no port waits for ever, where tying them might hide a finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_held: Option<IfHeld>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_taken: Option<IfTaken>,
    /// How the ports were read.
    pub reading: Vec<Choice>,
    #[serde(skip)]
    pub bus: Bus,
    /// The ports with the greatest and the least mean wait, if those differ.
    #[serde(skip)]
    pub biased: Option<[usize; 2]>,
    /// The largest symmetry group from a steady start, if that was cheap to find.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<GroupSummary>,
    pub errors_excluded: bool,
    /// By what they show, and then the worst first.
    pub runs: Vec<Run>,
    #[serde(skip)]
    pub most_skewed: Option<SetRates>,
    #[serde(skip)]
    pub sets_solved: usize,
    #[serde(skip)]
    pub shares_cost_too_much: bool,
    #[serde(skip)]
    pub free_inputs: Vec<String>,
    #[serde(skip)]
    pub has_own_assumptions: bool,
    /// Each port's traffic at each of some loads, if that was asked for and is affordable.
    #[serde(skip)]
    pub curve: Vec<(Rational, Vec<PortTraffic>)>,
}

impl Report {
    pub fn status(&self) -> Status {
        if self.findings.len() > self.allowed.len() {
            Status::Fails
        } else if !self.undecided.iter().any(|gap| gap.could_fail) {
            Status::Holds
        } else {
            Status::Undecided
        }
    }

    /// `command` repeats the audit.
    pub fn advise(&mut self, command: &str) {
        self.advice = self.wants_simulation.then(|| format!("{command} --simulate {ADVISED_STEPS}"));
    }

    /// The worst run of each kind.
    pub fn main_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.chunk_by(|a, b| a.shows == b.shows).map(|alike| &alike[0])
    }
}
