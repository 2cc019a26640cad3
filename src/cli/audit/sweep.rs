//! An audit as one row of a sweep: its findings, and the figures of the port that is worst off.

use super::load;
use crate::cli::sweep::{Figure, Row};
use crate::marked::Bound;
use crate::measure::{Bounds, Value};
use crate::number::Rational;
use crate::query::audit::{PortReport, Report};
use crate::query::measure::Estimate;

fn count(bound: Bound) -> Value {
    match bound {
        Bound::Finite(count) => Value::Finite(Bounds::exact((count as i64).into())),
        Bound::Unbounded => Value::Infinite,
    }
}

fn greater(a: Value, b: Value) -> Value {
    match (a, b) {
        (Value::Finite(a), Value::Finite(b)) => {
            Value::Finite(Bounds { lower: a.lower.max(b.lower), upper: a.upper.max(b.upper) })
        }
        _ => Value::Infinite,
    }
}

/// Of estimates, the greatest, with the greatest of each end.
fn worst(name: &str, ports: Vec<Figure>) -> Figure {
    let values: Option<Vec<Value>> = ports.iter().map(|port| port.value.clone()).collect();
    let estimates: Option<Vec<Estimate>> = ports.into_iter().map(|port| port.estimate).collect();
    let larger = |a: String, b: String| std::cmp::max_by_key(a, b, |decimal| decimal.parse::<Rational>().ok());
    let estimate = estimates.into_iter().flatten().reduce(|a, b| Estimate {
        value: larger(a.value, b.value),
        lower: larger(a.lower, b.lower),
        upper: larger(a.upper, b.upper),
    });
    Figure { estimate, ..Figure::new(name, values.and_then(|values| values.into_iter().reduce(greater))) }
}

pub fn row(report: Report) -> Row {
    let greatest = |name, value: fn(&PortReport) -> Option<Value>| {
        let values: Option<Vec<Value>> = report.ports.iter().map(value).collect();
        Figure::new(name, values.and_then(|values| values.into_iter().reduce(greater)))
    };
    let mut figures = vec![
        greatest("longest wait", |port| port.wait.map(count)),
        greatest("most overtakes", |port| port.overtakes.map(count)),
        Figure::new("skew", report.skew.clone().map(|skew| Value::Finite(Bounds::exact(skew)))),
    ];
    if report.load.is_some() || report.under.is_some() {
        let of_ports = |at: usize| report.ports.iter().filter_map(move |port| load::figures(port).into_iter().nth(at));
        figures.extend([worst("worst mean wait", of_ports(1).collect()), worst("worst p99", of_ports(2).collect())]);
    }
    let findings = Vec::from_iter(report.findings.iter().map(|finding| finding.name())).join(", ");
    let advice = report.advice.as_ref().map(|command| format!("; for an estimate: `{command}`")).unwrap_or_default();
    let reason = report.undecided.first().map(|part| part.reason.clone() + &advice);
    let verdict = match (&*findings, &reason) {
        ("", None) => "no findings",
        ("", Some(_)) => "undecided",
        (findings, _) => findings,
    };
    Row { figures, reason, may_hide_errors: !report.errors_excluded, ..Row::new(&report, report.status(), verdict) }
}
