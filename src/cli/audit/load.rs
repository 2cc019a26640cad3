//! The figures and the sentences of an audit under a load, which its text, its page and a sweep share.

use crate::cli::estimate::{NO_PROOF, SLOW_MIXING, estimate_text, origin_text};
use crate::cli::sweep::Figure;
use crate::measure::Value;
use crate::query::audit::{PortReport, Report};

/// Its throughput, its mean wait and its 99th percentile.
pub fn figures(port: &PortReport) -> [Figure; 3] {
    let (traffic, estimates) = (port.traffic.clone(), port.estimates.clone().unwrap_or_default());
    let (throughput, mean_wait) = traffic.map(|it| (Value::Finite(it.throughput), it.mean_wait)).unzip();
    [
        Figure { estimate: estimates.throughput, ..Figure::new("throughput", throughput) },
        Figure { estimate: estimates.mean_wait, ..Figure::new("mean wait", mean_wait) },
        Figure { estimate: estimates.p99, ..Figure::new("p99", port.p99.clone()) },
    ]
}

/// For a value that is no more than bounds on a whole number.
pub fn range_text(value: &Value) -> Option<String> {
    let bounds =
        value.finite().filter(|it| it.as_exact().is_none() && it.lower.is_integer() && it.upper.is_integer())?;
    Some(format!("{} to {}", bounds.lower, bounds.upper))
}

pub fn cell(figure: &Figure) -> Option<String> {
    let value = figure.value.as_ref().map(|value| range_text(value).unwrap_or_else(|| value.to_string()));
    value.or(figure.estimate.as_ref().map(estimate_text))
}

/// Each figure that some port has: its name, and a cell for each port.
pub fn columns<T>(report: &Report, cell: impl Fn(&Figure) -> Option<T>) -> Vec<(String, Vec<Option<T>>)> {
    let all: Vec<[Figure; 3]> = report.ports.iter().map(figures).collect();
    let column = |at: usize| (all[0][at].quantity.clone(), Vec::from_iter(all.iter().map(|port| cell(&port[at]))));
    (0..3).map(column).filter(|(_, cells)| cells.iter().any(Option::is_some)).collect()
}

pub fn remarks(report: &Report) -> Vec<String> {
    let slow = report.statistical.iter().filter(|it| it.mixes_slowly).map(|_| SLOW_MIXING.to_owned());
    slow.chain(report.advice.iter().map(|command| format!("For an estimate: `{command}`"))).collect()
}

pub fn assumptions(report: &Report) -> Vec<String> {
    let mut sentences = Vec::new();
    sentences.extend(report.load.iter().map(|load| format!("Under load, an idle port asks with probability {load}.")));
    sentences
        .extend(report.under.iter().map(|name| format!("The load is `{name}`, and what it does not drive is random.")));
    if !sentences.is_empty() {
        sentences.push("Of a port's requests, 99% wait no more steps than its p99.".to_owned());
    }
    if report.has_uneven_load {
        sentences.push("Mean waits are compared only between ports that the load's text treats alike.".to_owned());
    }
    if let Some(statistical) = &report.statistical {
        sentences.extend([format!("The estimates come from {}.", origin_text(statistical)), NO_PROOF.to_owned()]);
    }
    sentences
}
