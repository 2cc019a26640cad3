//! Throughput and mean wait under random requests.

use serde::Serialize;

use super::Arbiter;
use super::chain::Chain;
use super::holding::{Holding, Signals};
use crate::budget::Budget;
use crate::ir::{Coins, Loaded, Monitored};
use crate::limits::{Limit, Limits, Stop};
use crate::measure::{Accuracy, Bounds, Value};
use crate::number::Rational;

/// One exact solution serves all ports. It is tried on a small chain, for about a tenth of a second.
const EXACT_BRANCHES: usize = 1 << 13;
const EXACT_WORK: u64 = 1 << 22;

#[derive(Clone, Debug, Serialize)]
pub struct PortTraffic {
    /// The long-run fraction of steps in which the port is served.
    pub throughput: Bounds,
    /// The long-run fraction of steps in which it waits, divided by its throughput.
    pub mean_wait: Value,
}

impl PortTraffic {
    /// Bounds on a throughput that is not 0 are close enough to exclude 0.
    fn new([throughput, waiting]: [Bounds; 2], precision: &Rational) -> PortTraffic {
        if throughput.lower.is_zero() {
            return PortTraffic { throughput, mean_wait: Value::Infinite };
        }
        let ratio = Bounds { lower: &waiting.lower / &throughput.upper, upper: &waiting.upper / &throughput.lower };
        let (throughput, ratio) = (throughput.shortened(precision), ratio.shortened(precision));
        PortTraffic { throughput, mean_wait: Value::Finite(ratio) }
    }
}

/// A port that did not wait asks with probability `load`, which is positive, and every other input is a fair coin.
/// Bounds differ by at most `precision` times the value.
pub fn traffic(
    arbiter: &Arbiter,
    load: &Rational,
    precision: &Rational,
    max_branches: usize,
    limits: &Limits,
) -> Result<Vec<PortTraffic>, Stop> {
    // The first step alone has a branch for each set of requests.
    if !load.is_one() && arbiter.ports.len() > max_branches.ilog2() as usize {
        return Err(Limit::Branches.into());
    }
    let signals = Signals::new(arbiter);
    let held = Monitored::new(arbiter.machine, Holding { signals: &signals, focus: None, tied: &[] });
    let chance = |state: &[u64], signal: u32| match signals.port_of(signal) {
        Some(port) if signals.has_waited(state, port) => Some(Rational::ONE),
        Some(_) => Some(load.clone()),
        None => Some(Rational::new(1, 2)),
    };
    let chain = Chain::new(&Loaded::new(&held, &Coins(chance)), max_branches, limits)?;
    let chain = chain.ok_or_else(|| Limit::Other("random traffic would break an assumption".to_owned()))?;

    let exact = match chain.branch_count() {
        ..=EXACT_BRANCHES => Budget::unbounded(limits).attempt(EXACT_WORK, |budget| chain.frequencies(budget))?,
        _ => None,
    };
    // The errors of a quotient add up.
    let share = precision / &Rational::from(4);
    let accuracy = Accuracy::Within(share.clone());
    let fraction = |counts: &dyn Fn(&[u64]) -> bool| match &exact {
        Some(letters) => Ok(Bounds::exact(letters.iter().filter(|(letter, _)| counts(letter)).map(|(_, it)| it).sum())),
        None => chain.bounds(counts, &accuracy, limits),
    };
    let mut ports: Vec<PortTraffic> = Vec::new();
    for (port, first) in arbiter.representatives().into_iter().enumerate() {
        ports.push(match ports.get(first) {
            Some(like) => like.clone(),
            None => {
                let waiting = fraction(&|letter| signals.waits(letter, port))?;
                // In the long run a port is served as often as it makes a new request.
                let served = |waiting: &Rational| load * &(&Rational::ONE - waiting);
                let mut served = Bounds { lower: served(&waiting.upper), upper: served(&waiting.lower) };
                if !served.is_within(&share) {
                    served = fraction(&|letter| signals.is_served(letter, port))?;
                }
                PortTraffic::new([served, waiting], precision)
            }
        });
    }
    Ok(ports)
}
