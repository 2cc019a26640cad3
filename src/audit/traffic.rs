//! Throughput and mean wait under random requests.

use serde::Serialize;

use super::chain::{Building, Chain};
use super::crowd::{Crowd, Symmetries};
use super::scene::Scene;
use super::{Arbiter, Held};
use crate::budget::Budget;
use crate::ir::{Coins, Loaded, Machine};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::{Mark, Marked};
use crate::measure::{Accuracy, Bounds, Value};
use crate::number::Rational;

/// One exact solution serves all ports. It is tried on a small chain, for about a tenth of a second.
const EXACT_BRANCHES: usize = 1 << 13;
const EXACT_WORK: u64 = 1 << 22;
/// Finding bounds cannot be resumed. It begins once this much has been saved for each branch and each port.
const SOLVING_WORK: u64 = 16;
/// From this many ports on, a table of the sets of requests is tried before the chain is listed.
const CROWD: usize = 9;
/// About what that takes for each set. It cannot be resumed either.
const CROWD_WORK: u64 = 1 << 10;

type Finder<'a> = Box<dyn Fn() -> Symmetries<'a> + Send + Sync + 'a>;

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

/// A port that did not wait asks with probability `load`, which is positive. The other inputs are uniform among those
/// that the assumptions then allow.
pub struct Traffic<'a> {
    held: Held<'a>,
    load: Rational,
    /// Bounds differ by at most this times the value.
    precision: Rational,
    max_branches: usize,
    building: Building,
    saved: u64,
    /// `None` once the table has failed.
    symmetries: Option<Finder<'a>>,
}

impl<'a> Traffic<'a> {
    pub fn new(arbiter: &'a Arbiter<'a>, load: Rational, precision: Rational, max_branches: usize) -> Traffic<'a> {
        Traffic {
            held: Held::new(arbiter, &[]),
            load,
            precision,
            max_branches,
            building: Building::default(),
            saved: 0,
            symmetries: Some(Box::new(Symmetries::default)),
        }
    }

    /// They are asked for if the arbiter has too many states.
    pub fn with_symmetries(self, find: impl Fn() -> Symmetries<'a> + Send + Sync + 'a) -> Traffic<'a> {
        Traffic { symmetries: Some(Box::new(find)), ..self }
    }

    /// `None` if it does not apply, or has no answer.
    fn by_table(&mut self, budget: &mut Budget) -> Result<Option<Vec<PortTraffic>>, Stop> {
        let (arbiter, load, most_entries) = (self.held.arbiter, &self.load, self.max_branches);
        let applies = arbiter.ports() >= CROWD && !arbiter.has_assumptions && !load.is_one();
        let Some((find, handshakes)) = self.symmetries.as_ref().filter(|_| applies).zip(arbiter.handshakes()) else {
            return Ok(None);
        };
        let (machine, representatives) = (arbiter.machine, arbiter.representatives());
        let crowd = Crowd { machine, handshakes: &handshakes, representatives, load, quantile: None, most_entries };
        if !crowd.is_in_reach() {
            return Ok(None);
        }
        // The errors of a quotient add up.
        let (work, share) = (CROWD_WORK << arbiter.ports(), &self.precision / &Rational::from(4));
        let found = budget.with_savings(&mut self.saved, |budget| {
            budget.require(work)?;
            budget.charge(work);
            Ok(crowd.waits(|| find(), &share, &budget.limits)?)
        });
        if let Err(Stop::Limit(Limit::Branches)) = found {
            self.symmetries = None;
            return Ok(None);
        }
        Ok(Some(found?.into_iter().map(|port| PortTraffic::new(port.fractions, &self.precision)).collect()))
    }

    /// Why there is no answer if the assumptions rule the load out.
    pub fn forbidden() -> Limit {
        Limit::Other("random traffic would break an assumption".to_owned())
    }

    pub fn bytes(&self) -> usize {
        self.building.bytes()
    }

    pub fn forget(&mut self) {
        self.building = Building::default();
    }

    /// After a limit it can be asked again.
    pub fn solve(&mut self, budget: &mut Budget) -> Result<Vec<PortTraffic>, Stop> {
        if let Some(ports) = self.by_table(budget)? {
            return Ok(ports);
        }
        let (held, arbiter) = (&self.held, self.held.arbiter);
        // The first step alone has a branch for each set of requests.
        if !self.load.is_one() && arbiter.ports() > self.max_branches.ilog2() as usize {
            return Err(Limit::Branches.into());
        }
        let (port_of, half) = (arbiter.port_of_input(), Rational::new(1, 2));
        let others = Coins(|_: &[u64], signal: u32| port_of[signal as usize].is_none().then(|| half.clone()));
        let all = Coins(|state: &[u64], signal: u32| match port_of[signal as usize] {
            Some(port) if held.has_waited(state, port) => Some(Rational::ONE),
            Some(_) => Some(self.load.clone()),
            None => Some(half.clone()),
        });
        // Drawing the others for each set of requests apart costs more, and only an assumption can tell.
        let allowed = Loaded::within_assumptions(held.machine(), &others);
        let machine = Loaded::new(if arbiter.has_assumptions { &allowed } else { held.machine() }, &all);
        let scene = arbiter.handshakes().is_none().then(|| Scene::under_load(held, &self.load));
        let machine = scene.as_ref().map_or(&machine as &dyn Machine, |scene| scene);
        budget.with_savings(&mut self.saved, |budget| {
            let chain = self.building.finish(machine, self.max_branches, budget)?;
            let chain = chain.ok_or_else(Traffic::forbidden)?;
            let work = SOLVING_WORK * (chain.branch_count() * arbiter.ports()) as u64;
            budget.require(work)?;
            budget.charge(work);
            Ok(solve(held, chain, &self.load, &self.precision, &budget.limits)?)
        })
    }
}

fn solve(
    held: &Held,
    chain: &Chain,
    load: &Rational,
    precision: &Rational,
    limits: &Limits,
) -> Result<Vec<PortTraffic>, Limit> {
    let exact = match chain.branch_count() {
        ..=EXACT_BRANCHES => Budget::unbounded(limits).attempt(EXACT_WORK, |budget| chain.frequencies(budget))?,
        _ => None,
    };
    // The errors of a quotient add up.
    let share = precision / &Rational::from(4);
    let accuracy = Accuracy::Within(share.clone());
    let fraction = |mark: Mark| match &exact {
        Some(letters) => Ok(Bounds::exact(letters.iter().filter(|it| mark.is_in(it.0)).map(|(_, it)| it).sum())),
        None => chain.bounds(|letter| mark.is_in(letter), &accuracy, limits),
    };
    let mut ports: Vec<PortTraffic> = Vec::new();
    for (port, first) in held.arbiter.representatives().into_iter().enumerate() {
        ports.push(match ports.get(first) {
            Some(like) => like.clone(),
            None => {
                let waiting = fraction(held.waits(port))?;
                // In the long run a port is served as often as it makes a new request.
                let served = |waiting: &Rational| load * &(&Rational::ONE - waiting);
                let mut served = Bounds { lower: served(&waiting.upper), upper: served(&waiting.lower) };
                if !served.is_within(&share) {
                    served = fraction(held.served(port))?;
                }
                PortTraffic::new([served, waiting], precision)
            }
        });
    }
    Ok(ports)
}
