//! An audit as one row of a sweep: its findings, and the figures of the port that is worst off.

use crate::cli::sweep::{Figure, Row};
use crate::marked::Bound;
use crate::measure::{Bounds, Value};
use crate::query::audit::{PortReport, Report};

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
    let mean_wait = || greatest("worst mean wait", |port| Some(port.traffic.as_ref()?.mean_wait.clone()));
    figures.extend(report.load.is_some().then(mean_wait));
    let findings = Vec::from_iter(report.findings.iter().map(|finding| finding.name())).join(", ");
    let reason = report.undecided.first().map(|part| part.reason.clone());
    let verdict = match (&*findings, &reason) {
        ("", None) => "no findings",
        ("", Some(_)) => "undecided",
        (findings, _) => findings,
    };
    Row { figures, reason, may_hide_errors: !report.errors_excluded, ..Row::new(&report, report.status(), verdict) }
}
