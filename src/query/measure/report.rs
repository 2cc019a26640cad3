//! What is found of each measure, and the rows in which it is shown.

use serde::Serialize;

use crate::diagnostic::Diagnostic;
use crate::ir::{Alphabet, Trace};
use crate::limits::Limit;
use crate::marked::System;
use crate::measure::{Aim, Case, Demand, Distribution, Finding, Idling, Orbit, Value, part_text};
use crate::model::{ExprKind, Measure, Model, Quantity};
use crate::query::json::as_object;
use crate::query::{GroupSummary, Status};
use crate::quotient::show_binding;
use crate::simulate::{self, Estimate, Estimation, Simulation};

/// More bindings than this are abridged in a row.
const LISTED_BINDINGS: usize = 8;
pub const ADVISED_STEPS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Holds,
    Fails,
    Undecided,
}

/// The values for one binding. A limit can leave either out.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(serialize_with = "as_object")]
    pub binding: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most: Option<Value>,
    /// In place of those two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// Of a delay, if that was asked for, and is not an earlier measure's.
    #[serde(skip)]
    pub distribution: Distribution,
    /// Bindings with the same number are alike by symmetry.
    pub orbit: usize,
    /// Each stated bound, and whether it is kept.
    #[serde(skip)]
    pub demands: Vec<(Demand, Option<bool>)>,
}

/// Bindings that have the same values and state the same bounds.
pub struct Row<'m> {
    /// Such as `i = 1, 2` or `every i`. Empty if the measure has no `for`.
    pub bindings: String,
    pub outcome: &'m Outcome,
}

/// What the adversary does to break a bound.
#[derive(Serialize)]
pub struct Witness {
    #[serde(serialize_with = "as_object")]
    pub binding: Vec<(String, String)>,
    pub extreme: Aim,
    #[serde(flatten)]
    pub run: Trace,
}

/// How estimates came about.
#[derive(Serialize)]
pub struct Statistical {
    pub confidence: &'static str,
    pub steps: u64,
    pub runs: usize,
    pub seed: u64,
    /// The runs were slow to forget their start, and some interval is wider for that.
    pub mixes_slowly: bool,
}

impl Statistical {
    pub fn of(simulation: Simulation) -> Statistical {
        let Simulation { steps, seed } = simulation;
        Statistical { confidence: "0.99", steps, runs: simulation.runs(), seed, mixes_slowly: false }
    }
}

#[derive(Serialize)]
pub struct Measurement {
    pub name: String,
    /// As the text has it, such as `average grant[i]`.
    pub quantity: String,
    pub load: Option<String>,
    /// `None` if it states no bound.
    pub verdict: Option<Verdict>,
    pub cases: usize,
    pub cases_checked: usize,
    pub states: usize,
    pub group: Option<GroupSummary>,
    /// The inputs that the adversary chooses, and whether it chooses who moves.
    pub free_inputs: Vec<String>,
    pub free_moves: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistical: Option<Statistical>,
    pub results: Vec<Outcome>,
    /// The extremes that are 0 or infinite when the adversary does nothing, and not otherwise always.
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    pub idling: Vec<(Aim, Idling)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// Why something is undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// A command that would estimate what a limit has left undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// If it is a delay's mean or quantile, that delay as the text has it.
    #[serde(skip)]
    pub delay: Option<String>,
    #[serde(skip)]
    pub(super) can_be_simulated: bool,
    #[serde(skip)]
    pub(super) is_too_large: bool,
    #[serde(skip)]
    pub(super) is_pending: bool,
}

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    /// Those that `ptxc build` would find, errors in the loads, and states in which every choice could break an `assume`.
    /// None lies where a measure's runs go, so the values stand either way.
    pub errors_excluded: bool,
    pub measures: Vec<Measurement>,
    /// The run-time errors that have left some measures without a value.
    #[serde(skip)]
    pub errors: Vec<Diagnostic>,
}

impl Report {
    pub fn status(&self) -> Status {
        Status::of_all(self.measures.iter().map(Measurement::status))
    }

    /// `command` is the one that measures this subject, with no option.
    pub fn advise(&mut self, command: &str) {
        for measurement in self.measures.iter_mut().filter(|it| it.is_too_large && it.can_be_simulated) {
            measurement.advice = Some(format!("{command} --measure {} --simulate {ADVISED_STEPS}", measurement.name));
        }
    }
}

fn quantity_text(model: &Model, quantity: &Quantity) -> String {
    let text = |part| part_text(model, part);
    match quantity {
        Quantity::Chance { goal, within: None } => format!("chance {}", text(goal)),
        Quantity::Chance { goal, within: Some(last) } => match &last.kind {
            ExprKind::Number(last) => format!("chance {} within {last}", text(goal)),
            _ => format!("chance {} within {}", text(goal), text(last)),
        },
        Quantity::ChanceBefore { goal, rival } => format!("chance {} before {}", text(goal), text(rival)),
        Quantity::Total { amount, until } => format!("total {} until {}", text(amount), text(until)),
        Quantity::Average(amount) => format!("average {}", text(amount)),
        Quantity::Ratio { amount, per } => format!("average {} per {}", text(amount), text(per)),
        Quantity::Delay { quantile, .. } => {
            let quantile = quantile.as_ref().map(|fraction| format!("quantile {} of ", text(fraction)));
            quantile.into_iter().chain(delay_text(model, quantity)).collect()
        }
    }
}

pub(super) fn delay_text(model: &Model, quantity: &Quantity) -> Option<String> {
    let Quantity::Delay { from, until, .. } = quantity else { return None };
    Some(format!("delay {} until {}", part_text(model, from), part_text(model, until)))
}

/// Whether fewer states would avoid it.
pub fn is_about_size(limit: &Limit) -> bool {
    matches!(limit.cause(), Limit::States(_) | Limit::Memory(_) | Limit::Time(_) | Limit::Branches | Limit::Work(_))
}

pub fn binding_text(binding: &[(String, String)]) -> String {
    binding.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

impl Outcome {
    pub fn has_figure(&self) -> bool {
        self.least.is_some() || self.most.is_some() || self.estimate.is_some()
    }

    /// Whether the least and the most are not known to be alike, to the digits that are shown.
    pub fn has_range(&self) -> bool {
        match (&self.least, &self.most) {
            (Some(Value::Finite(least)), Some(Value::Finite(most))) => {
                least.upper < most.lower || least.to_string() != most.to_string()
            }
            (least, most) => least != most,
        }
    }
}

impl Measurement {
    pub fn status(&self) -> Status {
        match self.verdict {
            Some(Verdict::Fails) => Status::Fails,
            _ if self.reason.is_some() => Status::Undecided,
            _ => Status::Holds,
        }
    }

    /// One for each orbit, unless its bindings state different bounds.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let mut sorted: Vec<&Outcome> = self.results.iter().collect();
        sorted.sort_by_key(|result| result.orbit);
        let bindings = |alike: &[&Outcome]| match (&alike[0].binding[..], alike.len()) {
            (only, 1) => binding_text(only),
            ([(name, _)], count) if count == self.cases => format!("every {name}"),
            ([(name, _)], ..=LISTED_BINDINGS) => {
                format!("{name} = {}", Vec::from_iter(alike.iter().map(|it| &*it.binding[0].1)).join(", "))
            }
            (first, count) => format!("{} ({} more alike)", binding_text(first), count - 1),
        };
        let chunks = sorted.chunk_by(|a, b| (a.orbit, &a.demands) == (b.orbit, &b.demands));
        chunks.map(|alike| Row { bindings: bindings(alike), outcome: alike[0] }).collect()
    }

    /// Before any work.
    pub(super) fn new(
        system: System,
        measure: &Measure,
        alphabet: &Alphabet,
        simulation: Option<Simulation>,
    ) -> Measurement {
        let (model, load) = (system.model, measure.load.map(|load| &system.model.loads[load]));
        let inputs = alphabet.inputs.families().iter().enumerate();
        let free = inputs.filter(|(input, _)| load.is_none_or(|load| !load.drives.contains(input)));
        Measurement {
            name: measure.name.clone(),
            quantity: quantity_text(model, &measure.quantity),
            load: load.map(|load| load.name.clone()),
            verdict: (!measure.bounds.is_empty()).then_some(Verdict::Undecided),
            cases: 0,
            cases_checked: 0,
            states: 0,
            group: None,
            free_inputs: free.map(|(_, family)| family.name.clone()).collect(),
            free_moves: alphabet.mover_count() > 1,
            statistical: simulation.map(Statistical::of),
            results: Vec::new(),
            idling: Vec::new(),
            witness: None,
            reason: None,
            advice: None,
            delay: delay_text(model, &measure.quantity),
            can_be_simulated: simulation.is_none() && simulate::undriven(system, load) == (Vec::new(), false),
            is_too_large: false,
            is_pending: false,
        }
    }

    pub(super) fn record_estimates(&mut self, model: &Model, measure: &Measure, estimation: Estimation) {
        let Estimation { cases, orbits, group } = estimation;
        let outcome = |Case { binding, orbit, demands }: Case| Outcome {
            binding: show_binding(model, &measure.binders, &binding),
            least: None,
            most: None,
            estimate: orbits[orbit].estimate.clone().ok(),
            distribution: orbits[orbit].distribution.clone(),
            orbit,
            demands: demands.into_iter().map(|demand| (demand, None)).collect(),
        };
        self.results = cases.into_iter().map(outcome).collect();
        (self.cases, self.cases_checked) = (self.results.len(), self.results.len());
        self.group = (orbits.len() < self.cases).then(|| GroupSummary::of(&group));
        self.statistical.iter_mut().for_each(|it| it.mixes_slowly = orbits.iter().any(|orbit| orbit.is_slow));
        let limit = orbits.iter().find_map(|orbit| orbit.estimate.as_ref().err()).map(Limit::to_string);
        self.reason = limit.or(self.verdict.map(|_| "an estimate proves no bound".to_owned()));
    }

    pub(super) fn record(&mut self, model: &Model, measure: &Measure, finding: Finding) {
        let Finding { cases, orbits, group, .. } = finding;
        let value = |orbit: &Orbit, aim: Aim| orbit.extremes[aim as usize].as_ref().map(|it| it.value.clone());
        let outcome = |Case { binding, orbit, demands }: Case| {
            let found: &Orbit = &orbits[orbit];
            let judge = |demand: Demand| {
                let is_met = value(found, demand.aim).and_then(|value| demand.is_met_by(&value));
                (demand, is_met)
            };
            Outcome {
                binding: show_binding(model, &measure.binders, &binding),
                least: value(found, Aim::Least),
                most: value(found, Aim::Most),
                estimate: None,
                distribution: found.distribution.clone(),
                orbit,
                demands: demands.into_iter().map(judge).collect(),
            }
        };
        self.results = cases.into_iter().map(outcome).collect();
        let has = |answer| self.results.iter().flat_map(|result| &result.demands).any(|demand| demand.1 == answer);
        let open = if has(None) { Verdict::Undecided } else { Verdict::Holds };
        self.verdict = self.verdict.map(|_| if has(Some(false)) { Verdict::Fails } else { open });
        (self.cases, self.cases_checked) = (self.results.len(), orbits.len());
        self.states = orbits.iter().map(|orbit| orbit.states).sum();
        self.group = (!group.generators().is_empty()).then(|| GroupSummary::of(&group));
        // How far it got is in `states`.
        let limit = orbits.iter().find_map(|orbit| orbit.limit.as_ref());
        (self.reason, self.is_too_large) = (limit.map(Limit::to_string), limit.is_some_and(is_about_size));
        for orbit in &orbits {
            for (extreme, aim) in orbit.extremes.iter().zip([Aim::Least, Aim::Most]) {
                let Some(extreme) = extreme else { continue };
                let matters = value(orbit, aim.opposite()).is_some_and(|other| other != extreme.value);
                let is_new = self.idling.iter().all(|known| known.0 != aim);
                self.idling.extend(extreme.idling.filter(|_| matters && is_new).map(|idling| (aim, idling)));
                if let Some(run) = extreme.run.clone() {
                    let binding = show_binding(model, &measure.binders, &orbit.binding);
                    self.witness = Some(Witness { binding, extreme: aim, run });
                }
            }
        }
    }
}
