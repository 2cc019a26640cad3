//! Throughput and waits under random requests.

use serde::Serialize;

use super::chain::{Building, Chain};
use super::crowd::{Crowd, Symmetries, Tabled};
use super::rules::Rules;
use super::scene::Scene;
use super::walk::Walker;
use super::{Arbiter, Held, Part, Under};
use crate::budget::Budget;
use crate::ir::{Coins, Dice, Loaded, Machine, Monitored};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::{Mark, Marked};
use crate::measure::{Accuracy, Bounds, Value};
use crate::number::Rational;
use crate::simulate::{Simulation, Waited, estimate_waits};

/// One exact solution serves all ports. It is tried on a small chain, for about a tenth of a second.
const EXACT_BRANCHES: usize = 1 << 13;
const EXACT_WORK: u64 = 1 << 22;
/// Finding bounds cannot be resumed. It begins once this much has been saved for each branch and each port.
const SOLVING_WORK: u64 = 16;
/// From this many ports on, a table of the sets of requests is tried before the chain is listed.
const CROWD: usize = 9;
/// About what that takes for each set. It cannot be resumed either.
const CROWD_WORK: u64 = 1 << 10;
/// Before a simulation is suggested, a run takes so many steps.
const TRIED_STEPS: usize = 1 << 9;

type Finder<'a> = Box<dyn Fn() -> Symmetries<'a> + Send + Sync + 'a>;

/// Who asks when. The inputs that this leaves open are uniform among those that the duties then allow.
#[derive(Clone, Copy)]
pub enum Arrivals<'a> {
    /// A port that did not wait asks with this probability, which is positive.
    Coins(&'a Rational),
    Under(&'a Under<'a>),
}

impl<'a> Arrivals<'a> {
    pub fn under(self) -> Option<&'a Under<'a>> {
        if let Arrivals::Under(under) = self { Some(under) } else { None }
    }

    /// For each port, the first that is known to fare alike.
    pub fn representatives(self, arbiter: &Arbiter) -> Vec<usize> {
        self.under().map_or(arbiter, |under| &under.arbiter).representatives()
    }

    /// Whether a short run can be drawn.
    pub fn can_be_simulated(self, arbiter: &Arbiter, limits: &Limits) -> bool {
        let run = || Walker::start(arbiter, self, Dice::new(0).stream(), limits)?.path(TRIED_STEPS);
        arbiter.dead_ends.is_empty() && run().is_ok()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PortTraffic {
    /// The long-run fraction of steps in which the port is served.
    pub throughput: Bounds,
    /// The long-run fraction of steps in which it waits, divided by its throughput.
    pub mean_wait: Value,
}

impl PortTraffic {
    /// Bounds on a fraction that is not 0 are close enough to exclude 0.
    fn new([throughput, waiting]: [Bounds; 2], precision: &Rational) -> PortTraffic {
        let mean_wait = match waiting.divided_by(&throughput) {
            Some(ratio) => Value::Finite(ratio.shortened(precision)),
            None if waiting.upper.is_zero() => Value::Finite(waiting),
            None => Value::Infinite,
        };
        PortTraffic { throughput: throughput.shortened(precision), mean_wait }
    }

    /// False if, in the long run, it makes no request.
    pub fn is_in_use(&self) -> bool {
        !self.throughput.upper.is_zero() || self.mean_wait == Value::Infinite
    }
}

/// The share of a port's waits that are no longer than its `p99`.
fn most_waits() -> Rational {
    Rational::new(99, 100)
}

pub struct Traffic<'a> {
    arbiter: &'a Arbiter<'a>,
    arrivals: Arrivals<'a>,
    /// With the memory of a load.
    held: Held<'a>,
    /// Bounds differ by at most this times the value.
    precision: Rational,
    max_branches: usize,
    building: Building,
    tabled: Option<Tabled>,
    saved: u64,
    /// `None` once the table has failed.
    symmetries: Option<Finder<'a>>,
}

impl<'a> Traffic<'a> {
    pub fn new(
        arbiter: &'a Arbiter<'a>,
        arrivals: Arrivals<'a>,
        precision: Rational,
        max_branches: usize,
    ) -> Traffic<'a> {
        Traffic {
            arbiter,
            arrivals,
            held: Held::new(arrivals.under().map_or(arbiter, |under| &under.arbiter), &[]),
            precision,
            max_branches,
            building: Building::default(),
            tabled: None,
            saved: 0,
            symmetries: Some(Box::new(Symmetries::default)),
        }
    }

    /// They are asked for if the arbiter has too many states.
    pub fn with_symmetries(self, find: impl Fn() -> Symmetries<'a> + Send + Sync + 'a) -> Traffic<'a> {
        Traffic { symmetries: Some(Box::new(find)), ..self }
    }

    /// Why there is no answer if the duties rule the traffic out.
    pub fn forbidden() -> Limit {
        Limit::Other("random traffic would break an assumption".to_owned())
    }

    /// The same, if the traffic may only have failed to avoid a dead end.
    pub(super) fn refusal(arbiter: &Arbiter) -> Limit {
        match arbiter.dead_ends.is_empty() {
            true => Traffic::forbidden(),
            false => Limit::Other("the assumptions let some runs end, and this traffic does not avoid them".to_owned()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.building.bytes() + self.tabled.as_ref().map_or(0, Tabled::bytes)
    }

    pub fn forget(&mut self) {
        (self.building, self.tabled) = Default::default();
    }

    /// It leaves no table if that does not apply, or has no answer.
    fn tabulate(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let (arbiter, most_entries) = (self.arbiter, self.max_branches);
        let (Arrivals::Coins(load), Some(find), Some(requests), None) =
            (self.arrivals, &self.symmetries, arbiter.free_requests(), &self.tabled)
        else {
            return Ok(());
        };
        if load.is_one() || arbiter.ports() < CROWD || !Crowd::can_take(arbiter.ports(), most_entries) {
            return Ok(());
        }
        // The errors of a quotient add up.
        let (work, share) = (CROWD_WORK << arbiter.ports(), &self.precision / &Rational::from(4));
        let found = budget.with_savings(&mut self.saved, |budget| {
            budget.require(work)?;
            budget.charge(work);
            let mut rules = Rules::new(&arbiter.bus, arbiter.machine.alphabet().outputs.len());
            arbiter.bus.ports.iter().for_each(|port| _ = rules.output(port.is_granted));
            let of_conditions = requests.into_iter().zip(rules.outputs()).map(<[u32; 2]>::from).collect();
            let monitored = Monitored::new(arbiter.machine, rules);
            let (machine, handshakes) = match arbiter.handshakes() {
                Some(handshakes) => (arbiter.machine, handshakes),
                None => (&monitored as &dyn Machine, of_conditions),
            };
            let crowd = Crowd { load, representatives: arbiter.representatives(), most_entries };
            Ok(crowd.solve((machine, &handshakes), find, &share, &budget.limits)?)
        });
        match found {
            Err(Stop::Limit(Limit::Branches)) => self.symmetries = None,
            found => self.tabled = Some(found?),
        }
        Ok(())
    }

    /// Lists the chain, and gives it to `solve` once there is work enough.
    fn on_chain<T>(
        &mut self,
        budget: &mut Budget,
        solve: impl FnOnce(&Held, &Chain, &Limits) -> Result<T, Limit>,
    ) -> Result<T, Stop> {
        let (held, arbiter, under) = (&self.held, self.held.arbiter, self.arrivals.under());
        let load = if let Arrivals::Coins(load) = self.arrivals { Some(load) } else { None };
        // The first step alone has a branch for each set of requests.
        if load.is_some_and(|load| !load.is_one()) && arbiter.ports() > self.max_branches.ilog2() as usize {
            return Err(Limit::Branches.into());
        }
        let (port_of, chances) = (arbiter.port_of_input(), arbiter.machine.alphabet().inputs.even_chances());
        let is_taken = |signal: usize| under.map_or(port_of[signal].is_some(), |under| under.is_taken[signal]);
        let others =
            Coins(|_: &[u64], signal: u32| (!is_taken(signal as usize)).then(|| chances[signal as usize].clone()));
        let all = Coins(|state: &[u64], signal: u32| match port_of[signal as usize] {
            Some(port) if held.has_waited(state, port) => Some(Rational::ONE),
            Some(_) => load.cloned(),
            None => Some(chances[signal as usize].clone()),
        });
        // Drawing the others for each set of requests apart costs more, and only a duty can tell.
        let allowed = Loaded::within_assumptions(held.machine(), &others);
        let asked = Loaded::new(if arbiter.free_requests().is_some() { held.machine() } else { &allowed }, &all);
        let driven = under.map(|under| Loaded::new(&allowed, under));
        let driven = driven.as_ref().zip(under).map(|(driven, under)| Loaded::new(driven, &under.read));
        let scene = load.filter(|_| arbiter.bus.requests().is_none()).map(|load| Scene::under_load(held, load));
        let machine = scene.as_ref().map_or(driven.as_ref().unwrap_or(&asked) as &dyn Machine, |scene| scene);
        let refusal = || if under.is_some() { Traffic::refusal(self.arbiter) } else { Traffic::forbidden() };
        budget.with_savings(&mut self.saved, |budget| {
            let chain = self.building.finish(machine, self.max_branches, budget)?.ok_or_else(refusal)?;
            let work = SOLVING_WORK * (chain.branch_count() * arbiter.ports()) as u64;
            budget.require(work)?;
            budget.charge(work);
            Ok(solve(held, chain, &budget.limits)?)
        })
    }

    /// After a limit it can be asked again.
    pub fn solve(&mut self, budget: &mut Budget) -> Result<Vec<PortTraffic>, Stop> {
        self.tabulate(budget)?;
        let (arrivals, precision) = (self.arrivals, self.precision.clone());
        let fractions = match &self.tabled {
            Some(tabled) => tabled.fractions.clone(),
            None => {
                self.on_chain(budget, |held, chain, limits| fractions(held, chain, arrivals, &precision, limits))?
            }
        };
        Ok(fractions.into_iter().map(|fractions| PortTraffic::new(fractions, &precision)).collect())
    }

    /// The 99th percentile of each port's waits. After a limit it can be asked again.
    pub fn percentiles(&mut self, budget: &mut Budget) -> Result<Vec<Part<Value>>, Stop> {
        self.tabulate(budget)?;
        let found = match (&self.tabled, self.arrivals) {
            (Some(tabled), Arrivals::Coins(load)) => budget.with_savings(&mut self.saved, |budget| {
                budget.require(CROWD_WORK << self.arbiter.ports())?;
                budget.charge(CROWD_WORK << self.arbiter.ports());
                Ok(tabled.quantiles(load, &most_waits(), &budget.limits)?)
            })?,
            _ => self.on_chain(budget, |held, chain, limits| {
                for_each_orbit(held, |port| {
                    chain.quantile([held.served(port), held.waits(port)], &most_waits(), limits)
                })
            })?,
        };
        let too_long = || Limit::Other("some waits are too long to follow".to_owned());
        Ok(found.into_iter().map(|value| value.ok_or_else(too_long)).collect())
    }

    /// From random runs, in place of the other two.
    pub fn estimate(&mut self, simulation: Simulation, budget: &mut Budget) -> Result<Vec<Waited>, Stop> {
        let (arbiter, arrivals) = (self.arbiter, self.arrivals);
        if !arbiter.dead_ends.is_empty() {
            return Err(Traffic::refusal(arbiter).into());
        }
        budget.with_savings(&mut self.saved, |budget| {
            let work = simulation.steps * arbiter.ports() as u64;
            budget.require(work)?;
            budget.charge(work);
            let start = |stream| Walker::start(arbiter, arrivals, stream, &budget.limits);
            estimate_waits(start, &arrivals.representatives(arbiter), &most_waits(), simulation, &budget.limits)
        })
    }
}

/// For each port, what is found for the first of its orbit.
fn for_each_orbit<T: Clone>(held: &Held, find: impl Fn(usize) -> Result<T, Limit>) -> Result<Vec<T>, Limit> {
    let mut ports: Vec<T> = Vec::new();
    for (port, first) in held.arbiter.representatives().into_iter().enumerate() {
        ports.push(ports.get(first).cloned().map_or_else(|| find(port), Ok)?);
    }
    Ok(ports)
}

/// For each port, the long-run fractions of steps in which it is served, and in which it waits.
fn fractions(
    held: &Held,
    chain: &Chain,
    arrivals: Arrivals,
    precision: &Rational,
    limits: &Limits,
) -> Result<Vec<[Bounds; 2]>, Limit> {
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
    for_each_orbit(held, |port| {
        let waiting = fraction(held.waits(port))?;
        let served = if let Arrivals::Coins(load) = arrivals { Some(served(load, &waiting)) } else { None };
        let served = served.filter(|served| served.is_within(&share));
        Ok([served.map_or_else(|| fraction(held.served(port)), Ok)?, waiting])
    })
}

/// In the long run a port is served as often as it makes a new request.
pub(super) fn served(load: &Rational, waiting: &Bounds) -> Bounds {
    let [lower, upper] = [&waiting.upper, &waiting.lower].map(|waiting| load * &(&Rational::ONE - waiting));
    Bounds { lower, upper }
}
