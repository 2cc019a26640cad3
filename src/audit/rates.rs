//! What share each port gets while a fixed set of them asks in every step. The other inputs are uniform among those
//! that the assumptions allow.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::alike::Alike;
use super::chain::Building;
use super::scene::Scene;
use super::{Arbiter, Held};
use crate::budget::Budget;
use crate::gates::{Lit, Tossed, Tossing};
use crate::ir::{Coins, Loaded, Machine, bits};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::Mark;
use crate::measure::Bounds;
use crate::number::Rational;
use crate::quotient::Quotient;

/// With more ports than this, only the pairs, the full set and the sets that lack one port are tried.
pub const MOST_PORTS_FOR_ALL_SETS: usize = 8;
/// The chains of the sets share so many branches, but each may have at least the second number.
const BRANCHES_OF_ALL: usize = 1 << 24;
const BRANCHES_OF_ONE: usize = 1 << 19;
/// Solving a chain cannot be resumed. It gets each of these in turn, once that much has been saved up for it.
const SOLVING_WORK: [u64; 4] = [1 << 16, 1 << 20, 1 << 24, 1 << 28];
/// Where that fails, the skew is undecided, but bounds may still show that shares differ. They get this much work for
/// one set, and for all. Once a set has needed them, a smaller one gets only so many tries at exact rates.
const BOUNDING_WORK: [u64; 2] = [1 << 28, 1 << 29];
const HASTY_TRIES: usize = 2;
const BOUNDS_TO_ONE_IN: i64 = 1_000_000;
/// What it takes to prepare a set's machine, for each unit of one step.
const SETTING_UP: u64 = 2;
const BYTES_OF_A_SET: usize = 80;
/// Sets are solved this many at a time, so that a limit ends the work at the same set on any number of threads.
const BATCH: usize = 16;
/// With so few ports a chain is listed whole, which also shows whether it has one run only.
const FEW_PORTS: usize = 6;
/// Each value of a target has sets of its own.
const MOST_TARGET_DIGITS: usize = 8;

/// What is meant to be equal.
#[derive(Clone, Default)]
pub struct Comparison {
    /// For each port, what its rate is divided by. Empty if all are meant to get the same.
    pub weights: Vec<Rational>,
    pub has_only_full_sets: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetRates {
    /// In increasing order.
    pub ports: Vec<usize>,
    /// For each of them, the expected long-run fraction of steps in which it is served.
    pub rates: Vec<Rational>,
    /// The same, each divided by its port's weight.
    pub weighted: Vec<Rational>,
    /// Empty if the rates are exact. Otherwise they are lower bounds, and these are the upper ones.
    pub upper_bounds: Vec<Rational>,
    pub target: u64,
    /// Whether the set has one run only.
    pub is_certain: bool,
}

impl SetRates {
    pub fn total(&self) -> Rational {
        self.rates.iter().sum()
    }

    /// None for a port that does not ask.
    pub fn rate(&self, port: usize) -> Option<&Rational> {
        self.ports.binary_search(&port).ok().map(|member| &self.rates[member])
    }

    /// As [`SetRates::rate`], with both bounds.
    pub fn bounds(&self, port: usize) -> Option<Bounds> {
        let member = self.ports.binary_search(&port).ok()?;
        let lower = self.rates[member].clone();
        Some(Bounds { upper: self.upper_bounds.get(member).unwrap_or(&lower).clone(), lower })
    }

    /// The first port with the greatest weighted rate, and the first with the least, each with that.
    pub fn extremes(&self) -> [(usize, &Rational); 2] {
        let members = || self.ports.iter().copied().zip(&self.weighted);
        let most = members().rev().max_by_key(|&(_, rate)| rate);
        [most, members().min_by_key(|&(_, rate)| rate)].map(|member| member.expect("a set is not empty"))
    }

    pub fn skew(&self) -> Rational {
        let ([(_, most), (_, least)], total) = (self.extremes(), self.weighted.iter().sum::<Rational>());
        if total.is_zero() { total } else { &(most - least) / &total }
    }
}

const EXACT_SOLUTION: &str = "the exact solution";

fn not_exact() -> Limit {
    Limit::Other(Limit::Work(EXACT_SOLUTION).to_string())
}

/// The work on the first set of an orbit.
pub(super) struct SetSearch {
    ports: Vec<usize>,
    target: u64,
    /// How many sets the orbit has.
    count: usize,
    building: Building,
    failed_solutions: usize,
    pub(super) few_ports: usize,
    /// How many of [`SOLVING_WORK`] it may try, and what its bounds have taken.
    pub(super) tries: usize,
    bounding_work: u64,
    saved: u64,
}

impl SetSearch {
    pub(super) fn new(ports: Vec<usize>, target: u64, count: usize) -> SetSearch {
        SetSearch {
            ports,
            target,
            count,
            building: Building::default(),
            failed_solutions: 0,
            few_ports: FEW_PORTS,
            tries: SOLVING_WORK.len(),
            bounding_work: 0,
            saved: 0,
        }
    }

    fn forget(&mut self) {
        self.building = Building::default();
    }

    /// None if the assumptions rule the set out.
    pub(super) fn solve(
        &mut self,
        arbiter: &Arbiter,
        tossing: &Tossing,
        max_branches: usize,
        budget: &mut Budget,
    ) -> Result<Option<SetRates>, Stop> {
        let (set, handshakes) = (&self.ports, arbiter.handshakes());
        let held = handshakes.is_none().then(|| Held::new(arbiter, &[]));
        let scene = held.as_ref().map(|held| Scene::of_set(held, set, self.target));
        let (levels, served) = match &scene {
            Some(scene) => (scene.levels.clone(), scene.served.clone()),
            None => (arbiter.levels(set), handshakes.iter().flatten().map(|&[_, grant]| Mark::With(grant)).collect()),
        };
        let alike = (arbiter.ports() > self.few_ports).then(|| Alike::of_set(arbiter, set)).flatten();
        let followed = alike.as_ref().map_or(set, |alike| &alike.followed);
        let watched: Vec<u32> = followed.iter().filter_map(|&port| served[port].output()).collect();
        let design = arbiter.circuit.filter(|_| arbiter.dead_ends.is_empty() && alike.is_none());
        let staged = scene.as_ref().zip(design).map(|(scene, design)| scene.circuit(design));
        let tossed = staged.as_ref().or(design).map(|circuit| Tossed::new(circuit, &levels, &watched, tossing));
        let even = arbiter.machine.alphabet().inputs.even_chances();
        let coins = Coins(|_: &[u64], signal: u32| {
            Some(levels[signal as usize].map_or_else(|| even[signal as usize].clone(), |level| i64::from(level).into()))
        });
        let load = if arbiter.has_assumptions { Loaded::within_assumptions } else { Loaded::new };
        let loaded = load(arbiter.machine, &coins);
        let quotient = alike.as_ref().zip(arbiter.program);
        let quotient = quotient.map(|(it, program)| Quotient::of_program(&loaded, program, &it.group, watched.clone()));
        let plain = quotient.as_ref().map_or(&loaded as &dyn Machine, Quotient::machine);
        let listed = scene.as_ref().map_or(plain, |scene| scene);
        let machine = tossed.as_ref().map_or(listed, |tossed| tossed);
        let result = budget.with_savings(&mut self.saved, |budget| {
            let Some(chain) = self.building.finish(machine, max_branches, budget)? else { return Ok(None) };
            let frequencies = loop {
                let next = if budget.is_unbounded() { self.tries.saturating_sub(1) } else { 0 };
                self.failed_solutions = self.failed_solutions.max(next);
                let Some(&work) = SOLVING_WORK[..self.tries].get(self.failed_solutions) else { break None };
                budget.require(work)?;
                let mut share = Budget::new(EXACT_SOLUTION, work, &budget.limits);
                let solved = chain.frequencies(&mut share);
                budget.charge(work - share.left());
                match solved {
                    Err(Limit::Work(_)) => self.failed_solutions += 1,
                    solved => break Some(solved?),
                }
            };
            let (rates, upper_bounds): (Vec<Rational>, Vec<Rational>) = if let Some(frequencies) = frequencies {
                let rate = |&port: &usize| {
                    frequencies.iter().filter(|(letter, _)| served[port].is_in(letter)).map(|it| &it.1).sum()
                };
                (followed.iter().map(rate).collect(), Vec::new())
            } else {
                let mut share = Budget::new(EXACT_SOLUTION, BOUNDING_WORK[0], &budget.limits);
                let precision = Rational::new(1, BOUNDS_TO_ONE_IN);
                let mut known = FxHashMap::<usize, Option<Bounds>>::default();
                let bound = |&port: &usize| match known.entry(port) {
                    Entry::Occupied(bounds) => Ok(bounds.get().clone()),
                    Entry::Vacant(new) => {
                        Ok(new.insert(chain.estimate(|it| served[port].is_in(it), &precision, &mut share)?).clone())
                    }
                };
                let found: Result<Option<Vec<Bounds>>, Limit> = followed.iter().map(bound).collect();
                self.bounding_work = BOUNDING_WORK[0] - share.left();
                budget.charge(self.bounding_work);
                match found {
                    Ok(None) | Err(Limit::Work(_)) => return Err(not_exact().into()),
                    found => found?.into_iter().flatten().map(|bounds| (bounds.lower, bounds.upper)).unzip(),
                }
            };
            let (ports, is_certain) = (set.clone(), chain.has_one_run() && alike.is_none());
            Ok(Some(SetRates { ports, weighted: rates.clone(), rates, upper_bounds, target: self.target, is_certain }))
        });
        budget.charge(SETTING_UP * machine.step_cost().state);
        result
    }
}

/// The sets of requesters that are tried, by size and then in dictionary order. One port alone is the full set.
pub(super) fn sets(ports: usize) -> Vec<Vec<usize>> {
    let mut sets: Vec<Vec<usize>> = if ports <= MOST_PORTS_FOR_ALL_SETS {
        let subsets = (0..1u64 << ports).filter(|subset| subset.count_ones() as usize >= ports.min(2));
        subsets.map(|subset| bits(&[subset]).map(|port| port as usize).collect()).collect()
    } else {
        let pairs = (0..ports).flat_map(|first| (first + 1..ports).map(move |second| vec![first, second]));
        pairs.chain((0..=ports).map(|absent| (0..ports).filter(|&port| port != absent).collect())).collect()
    };
    sets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    sets
}

/// Each target in increasing order, with the ports that can ask for it.
pub(super) fn targets(arbiter: &Arbiter) -> Result<Vec<(u64, Vec<usize>)>, Limit> {
    let ports = &arbiter.bus.ports;
    if ports[0].target.len() > MOST_TARGET_DIGITS {
        return Err(Limit::Other(format!("the target has more than {MOST_TARGET_DIGITS} bits")));
    }
    let can_ask = |port: usize, target: u64| {
        (0..).zip(&ports[port].target).all(|(place, &digit)| digit != Lit::from(target >> place & 1 == 0))
    };
    let askers = |target| (target, Vec::from_iter((0..ports.len()).filter(|&port| can_ask(port, target))));
    let is_value =
        |target: &u64| arbiter.bus.targets.is_empty() || arbiter.bus.targets.iter().any(|it| it.0 == *target);
    Ok((0..1 << ports[0].target.len()).filter(is_value).map(askers).filter(|(_, ports)| !ports.is_empty()).collect())
}

/// The full set of each port's first target, and the first of each orbit of the other sets.
fn orbits(arbiter: &Arbiter, comparison: &Comparison, limits: &Limits) -> Result<[VecDeque<SetSearch>; 2], Limit> {
    let targets = targets(arbiter)?;
    let symmetries = if comparison.weights.is_empty() && targets.len() == 1 { &arbiter.symmetries[..] } else { &[] };
    let (mut full, mut orbits, mut has_set) = (VecDeque::new(), VecDeque::new(), vec![false; arbiter.ports()]);
    for (target, members) in targets {
        let is_first = members.iter().any(|&port| !has_set[port]);
        members.iter().for_each(|&port| has_set[port] = true);
        if is_first || members.len() > 1 {
            let searches = if is_first { &mut full } else { &mut orbits };
            searches.push_back(SetSearch::new(members.clone(), target, 1));
        }
        if comparison.has_only_full_sets {
            continue;
        }
        limits.check_memory(members.len().pow(2).saturating_mul(BYTES_OF_A_SET))?;
        let mut seen = FxHashSet::default();
        for positions in sets(members.len()).into_iter().filter(|set| set.len() < members.len()) {
            let first: Vec<usize> = positions.into_iter().map(|position| members[position]).collect();
            let (before, mut pending) = (seen.len(), vec![first.clone()]);
            while let Some(set) = pending.pop() {
                limits.check()?;
                if seen.insert(set.clone()) {
                    for symmetry in symmetries {
                        let mut image: Vec<usize> = set.iter().map(|&port| symmetry.apply(port)).collect();
                        image.sort_unstable();
                        pending.push(image);
                    }
                }
            }
            orbits.extend((seen.len() > before).then(|| SetSearch::new(first, target, seen.len() - before)));
        }
    }
    orbits.make_contiguous().sort_by_key(|search| search.ports.len());
    Ok([full, orbits])
}

/// The two parts of the question.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sets {
    Full,
    Smaller,
}

#[derive(Clone, Default)]
pub struct Rates {
    /// Each port's rate when all ask for its first target, unless the assumptions rule that out or it was not solved.
    pub saturated: std::collections::BTreeMap<usize, Rational>,
    /// The first set with the greatest skew, among those that were solved or whose bounds show that shares differ.
    pub most_skewed: Option<SetRates>,
    pub solved: usize,
    /// How many sets the assumptions rule out, and the first of them.
    pub left_out: usize,
    pub first_left_out: Option<Vec<usize>>,
}

impl Rates {
    fn record(&mut self, search: &SetSearch, solved: Option<SetRates>, is_full: bool, weights: &[Rational]) {
        let place = |set: &[usize]| (set.len(), set.to_vec());
        let Some(mut solved) = solved else {
            self.left_out += search.count;
            self.first_left_out =
                self.first_left_out.take().into_iter().chain([search.ports.clone()]).min_by_key(|it| place(it));
            return;
        };
        let is_exact = solved.upper_bounds.is_empty();
        self.solved += if is_exact { search.count } else { 0 };
        for (member, &port) in solved.ports.iter().enumerate() {
            if is_full && is_exact {
                self.saturated.entry(port).or_insert_with(|| solved.rates[member].clone());
            }
            weights.get(port).into_iter().for_each(|weight| solved.weighted[member] = &solved.rates[member] / weight);
        }
        let [(_, most), (slighted, _)] = solved.extremes();
        let least = solved.bounds(slighted).expect("it is of the set").upper;
        if !is_exact && *most <= &least / weights.get(slighted).unwrap_or(&Rational::ONE) {
            return;
        }
        let both = self.most_skewed.take().into_iter().chain([solved]);
        self.most_skewed = both.max_by_key(|set| (set.skew(), std::cmp::Reverse((place(&set.ports), set.target))));
    }
}

/// Solves set after set, and goes on after a limit.
pub struct RatesSearch<'a> {
    arbiter: &'a Arbiter<'a>,
    comparison: &'a Comparison,
    pub rates: Rates,
    tossing: Tossing,
    /// Finds an order for a circuit's coins. It is used once, if the circuit's own proves too costly.
    better_order: Option<&'a (dyn Fn() -> Vec<Lit> + Sync)>,
    /// For the full set and for the smaller ones.
    open: [Option<VecDeque<SetSearch>>; 2],
    max_branches: usize,
    /// The size of the last set that was solved.
    last_size: usize,
    /// For each of the two, why some set was not solved.
    unsolved: [Option<Limit>; 2],
    /// What bounds have taken so far.
    bounding_work: u64,
}

impl<'a> RatesSearch<'a> {
    pub fn new(
        arbiter: &'a Arbiter<'a>,
        comparison: &'a Comparison,
        better_order: &'a (dyn Fn() -> Vec<Lit> + Sync),
    ) -> RatesSearch<'a> {
        RatesSearch {
            arbiter,
            comparison,
            rates: Rates::default(),
            tossing: Tossing::default(),
            better_order: Some(better_order),
            open: [None, None],
            max_branches: 0,
            last_size: 0,
            unsolved: [None, None],
            bounding_work: 0,
        }
    }

    /// Fails with a limit for good if some set has no answer.
    pub fn advance(&mut self, sets: Sets, budget: &mut Budget) -> Result<(), Stop> {
        if self.open[Sets::Smaller as usize].is_none() {
            let [full, others] = orbits(self.arbiter, self.comparison, &budget.limits)?;
            self.max_branches = BRANCHES_OF_ONE.max(BRANCHES_OF_ALL / (full.len() + others.len()));
            self.open = [Some(full), Some(others)];
        }
        let mut open = self.open[sets as usize].take().expect("it has been filled");
        let result = self.solve_all(&mut open, sets, budget);
        self.open[sets as usize] = Some(open);
        result?;
        self.unsolved[sets as usize].clone().map_or(Ok(()), |limit| Err(limit.into()))
    }

    fn solve_all(&mut self, open: &mut VecDeque<SetSearch>, sets: Sets, budget: &mut Budget) -> Result<(), Stop> {
        while let Some(size) = open.front().map(|first| first.ports.len()) {
            let is_hasty = sets == Sets::Smaller && self.bounding_work > 0;
            let is_unequal = self.rates.most_skewed.as_ref().is_some_and(|set| !set.skew().is_zero());
            if is_hasty && (is_unequal || self.bounding_work > BOUNDING_WORK[1]) {
                open.clear();
                self.unsolved[sets as usize].get_or_insert_with(not_exact);
                break;
            }
            budget.require(1)?;
            // Sets of one size cost about the same, so the first goes alone, and after a failure no more are tried.
            let alike = open.iter().take(if size == self.last_size { BATCH } else { 1 });
            let batch: Vec<SetSearch> = open.drain(..alike.take_while(|it| it.ports.len() == size).count()).collect();
            let share = if budget.is_unbounded() { u64::MAX } else { budget.left().div_ceil(batch.len() as u64) };
            let solve = |mut search: SetSearch| {
                search.tries = if is_hasty { HASTY_TRIES } else { SOLVING_WORK.len() };
                let mut own = Budget::new("the search for shares", share, &budget.limits);
                let result = search.solve(self.arbiter, &self.tossing, self.max_branches, &mut own);
                (search, result, own)
            };
            let results: Vec<_> = batch.into_par_iter().map(solve).collect();
            let (mut unfinished, mut is_reordered, mut pause, mut failure) = (Vec::new(), false, None, None);
            for (search, result, own) in results {
                budget.charge((share - own.left()).saturating_add(own.overrun()));
                self.bounding_work += search.bounding_work;
                match super::part(result)? {
                    Ok(Some(bounded)) if !bounded.upper_bounds.is_empty() => {
                        self.rates.record(&search, Some(bounded), sets == Sets::Full, &self.comparison.weights);
                        self.unsolved[sets as usize].get_or_insert_with(not_exact);
                        self.last_size = 0;
                    }
                    Ok(solved) => {
                        self.rates.record(&search, solved, sets == Sets::Full, &self.comparison.weights);
                        self.last_size = if sets == Sets::Full { self.last_size } else { size };
                    }
                    Err(limit) if own.only_pauses(&limit) => {
                        pause = pause.or(Some(limit).filter(|limit| !matches!(limit, Limit::Work(_))));
                        unfinished.push(search);
                    }
                    Err(limit) if Tossing::is_cause_of(&limit) && self.better_order.is_some() => {
                        is_reordered = true;
                        unfinished.push(search);
                    }
                    Err(limit) => failure = failure.or(Some(limit)),
                }
            }
            unfinished.into_iter().rev().for_each(|search| open.push_front(search));
            if let Some(order) = self.better_order.take_if(|_| is_reordered) {
                // States store coins by the order of tossing, so no chain can be kept.
                self.tossing = Tossing::beginning_with(order());
                open.iter_mut().chain(self.open.iter_mut().flatten().flatten()).for_each(SetSearch::forget);
            }
            match (failure, pause) {
                (Some(limit), _) => {
                    open.retain(|search| search.ports.len() != size);
                    self.unsolved[sets as usize].get_or_insert(limit);
                }
                (None, Some(limit)) => return Err(limit.into()),
                (None, None) => {}
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.open.iter().flatten().flat_map(|open| open.iter().take(BATCH)).map(|search| search.building.bytes()).sum()
    }

    /// The sets in hand will begin again.
    pub fn forget(&mut self) {
        self.open.iter_mut().flatten().flatten().for_each(SetSearch::forget);
    }
}
