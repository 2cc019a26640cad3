//! What an audit makes of random traffic: each port's figures, and whether some port is worse off.

use rayon::prelude::*;

use super::report::{Estimates, PortReport};
use super::{Gaps, Question};
use crate::audit::{Arbiter, Arrivals, Part, PortTraffic, Traffic, Under, part};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits};
use crate::measure::{Observer, Value};
use crate::number::Rational;
use crate::query::Subject;
use crate::query::measure::is_about_size;
use crate::simulate::Waited;

/// Of the chain, which has a state for each set of waiting ports.
pub const TRAFFIC_BRANCHES: usize = 1 << 22;
/// Of the chain for each point of a curve.
const CURVE_BRANCHES: usize = 1 << 16;
/// The loads of a curve, in hundredths. At 1 a curve may jump, since no port is ever idle.
const CURVE_LOADS: [i64; 10] = [5, 10, 15, 20, 30, 40, 50, 65, 80, 95];

pub fn precision() -> Rational {
    Rational::new(1, 1_000_000)
}

/// The subject with the memory of the load of this name.
pub fn observer<'s>(subject: &'s Subject, name: &str) -> Result<Observer<'s>, Diagnostic> {
    let (model, load) = subject.load_named(name)?;
    Observer::new(subject.system(model), Some(load), None)
}

pub fn under<'a>(
    subject: &Subject,
    name: &str,
    arbiter: &Arbiter<'a>,
    observer: &'a Observer<'_>,
) -> Result<Under<'a>, Diagnostic> {
    Ok(Under::new(arbiter, observer, subject.load_named(name)?, &subject.opposite_inputs()))
}

/// Empty unless it is affordable. The points cost about the same, so the first goes alone.
pub fn curve(arbiter: &Arbiter, limits: &Limits) -> Result<Vec<(Rational, Vec<PortTraffic>)>, Diagnostic> {
    let point = |&hundredths: &i64| {
        let load = Rational::new(hundredths, 100);
        let mut traffic = Traffic::new(arbiter, Arrivals::Coins(&load), Rational::new(1, 1000), CURVE_BRANCHES);
        let traffic = part(traffic.solve(&mut Budget::unbounded(limits)))?;
        Ok(traffic.ok().map(|traffic| (load.clone(), traffic)))
    };
    let Some(first) = point(&CURVE_LOADS[0])? else { return Ok(Vec::new()) };
    let others: Vec<Result<_, Diagnostic>> = CURVE_LOADS[1..].par_iter().map(point).collect();
    [Ok(first)].into_iter().chain(others.into_iter().filter_map(Result::transpose)).collect()
}

/// Of these ports, the ones with the greatest and the least mean wait, if those are further apart than the precision.
fn bias(traffic: &[PortTraffic], ports: impl DoubleEndedIterator<Item = usize> + Clone) -> Option<[usize; 2]> {
    let end = |port: usize, is_upper: bool| match &traffic[port].mean_wait {
        Value::Finite(bounds) if is_upper => (false, &bounds.upper * &(&Rational::ONE + &precision())),
        Value::Finite(bounds) => (false, bounds.lower.clone()),
        Value::Infinite => (true, Rational::ZERO),
    };
    let most = ports.clone().rev().max_by_key(|&port| end(port, false))?;
    let least = ports.min_by_key(|&port| end(port, true))?;
    (end(most, false) > end(least, true)).then_some([most, least])
}

/// For each port, the first whose mean wait ought to be the same. A load that favours a port is not the design's fault.
pub fn peers(arbiter: &Arbiter, arrivals: Arrivals) -> Vec<usize> {
    arrivals.under().map_or_else(|| vec![0; arbiter.ports()], |under| under.alike.clone())
}

/// False if the symmetry shows that all peers fare alike.
pub fn may_be_biased(arbiter: &Arbiter, arrivals: Arrivals) -> bool {
    let first = arrivals.representatives(arbiter);
    peers(arbiter, arrivals).into_iter().enumerate().any(|(port, peer)| first[port] != first[peer])
}

/// Each is there if it was asked for.
#[derive(Default)]
pub struct Figures {
    pub traffic: Option<Part<Vec<PortTraffic>>>,
    pub percentiles: Option<Part<Vec<Part<Value>>>>,
    pub estimates: Option<Part<Vec<Waited>>>,
}

impl Figures {
    fn limits(&self) -> impl Iterator<Item = &Limit> {
        let traffic = self.traffic.iter().filter_map(|it| it.as_ref().err());
        let percentiles = self.percentiles.iter().filter_map(|it| it.as_ref().err());
        traffic.chain(percentiles).chain(self.estimates.iter().filter_map(|it| it.as_ref().err()))
    }

    /// If the traffic cannot even be tried.
    pub fn doubted(question: &Question, doubt: &Limit) -> Figures {
        let is_asked = question.load.is_some() || question.under.is_some();
        let is_exact = is_asked && question.simulation.is_none();
        Figures {
            traffic: is_exact.then(|| Err(doubt.clone())),
            percentiles: is_exact.then(|| Err(doubt.clone())),
            estimates: (is_asked && !is_exact).then(|| Err(doubt.clone())),
        }
    }

    pub fn require_allowed(&self, subject: &Subject, question: &Question, arbiter: &Arbiter) -> Result<(), Diagnostic> {
        if self.limits().all(|limit| *limit != Traffic::forbidden()) {
            return Ok(());
        }
        let Some(name) = &question.under else {
            let error = Diagnostic::error("E1308", "`--load`: random traffic would break an assumption");
            return Err(error.note("under a load, any set of the ports that did not wait may ask"));
        };
        let ((model, load), bus) = (subject.load_named(name)?, &arbiter.bus);
        let duties = [
            (true, "a port that waited must ask again"),
            (bus.has_targets(), "it must keep its target until it is done"),
            (bus.is_held, "it may ask only while it holds"),
            (arbiter.has_assumptions || bus.stated != Default::default(), "every assumption must hold"),
        ];
        let duties: Vec<&str> = duties.into_iter().filter_map(|(is_owed, duty)| is_owed.then_some(duty)).collect();
        Err(Diagnostic::error("E1308", format!("`--under {name}`: this traffic can break a duty of the ports"))
            .at(load.span, "")
            .note(duties.join("; "))
            .help("`past(req[p] && !grant[p]) || flip(1/4)` holds a request until it is served")
            .in_sources(&model.sources))
    }

    /// Two peers whose mean waits are proved to differ, the one that waits longer first.
    pub fn bias(&self, peers: &[usize]) -> Option<[usize; 2]> {
        let traffic = self.traffic.as_ref()?.as_ref().ok()?;
        let like = |first| (0..peers.len()).filter(move |&port| peers[port] == first && traffic[port].is_in_use());
        (0..peers.len()).find_map(|first| bias(traffic, like(first)))
    }

    /// Whether fewer states would have given a figure that is missing. `ended_at` is what ended the audit from outside.
    pub fn is_too_large(&self, ended_at: Option<&Limit>) -> bool {
        self.estimates.is_none() && self.limits().any(|limit| is_about_size(limit) || Some(limit) == ended_at)
    }

    pub fn mixes_slowly(&self) -> bool {
        self.estimates.iter().flatten().flatten().any(|port| port.is_slow)
    }

    pub(super) fn fill(self, ports: &mut [PortReport], gaps: &mut Gaps) {
        for (number, port) in ports.iter_mut().enumerate() {
            if let Some(traffic) = &self.traffic {
                let own = traffic.as_ref().map(|all| all[number].clone()).map_err(Limit::clone);
                gaps.decided("throughput", own.clone());
                port.traffic = gaps.decided("mean_wait", own);
            }
            if let Some(percentiles) = &self.percentiles {
                port.p99 =
                    gaps.decided("p99", percentiles.as_ref().map_err(Limit::clone).and_then(|all| all[number].clone()));
            }
            if let Some(estimates) = &self.estimates {
                let mut own = |part, figure: fn(Waited) -> Part<_>| {
                    gaps.decided(
                        part,
                        estimates.as_ref().map_err(Limit::clone).and_then(|all| figure(all[number].clone())),
                    )
                };
                port.estimates = Some(Estimates {
                    throughput: own("throughput", |it| it.throughput),
                    mean_wait: own("mean_wait", |it| it.mean),
                    p99: own("p99", |it| it.quantile),
                });
            }
        }
    }
}
