//! What share each port gets while a fixed set of them asks in every step, and every other input is a fair coin.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::Chain;
use super::{Arbiter, Outcomes, Part, Run, part};
use crate::budget::Budget;
use crate::circuit::{Tossed, Tossing};
use crate::diagnostic::Diagnostic;
use crate::ir::{Coins, Dice, Input, Loaded, Runner, bits};
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;

/// With more ports than this, only the pairs, the full set and the sets that lack one port are tried.
pub const MOST_PORTS_FOR_ALL_SETS: usize = 8;
/// The chains of the sets share so many branches, but each may have at least the second number.
const BRANCHES_OF_ALL: usize = 1 << 24;
const BRANCHES_OF_ONE: usize = 1 << 19;
/// For solving one chain.
const MAX_WORK: u64 = 1 << 28;
const BYTES_OF_A_SET: usize = 80;
/// Sets are solved this many at a time, so that a limit ends the work at the same set on any number of threads.
const BATCH: usize = 16;
/// A sample has the first number of steps. A set's only run is cut off after the second if it has not come round.
const SAMPLE_STEPS: usize = 16;
const MOST_STEPS: usize = 1 << 12;
const SAMPLES: u64 = 16;

/// An arbiter, and one choice of its requests.
struct Asked<'a> {
    arbiter: &'a Arbiter<'a>,
    set: &'a [usize],
    /// For each input, its level if it is a request.
    levels: Vec<Option<bool>>,
}

impl<'a> Asked<'a> {
    fn new(arbiter: &'a Arbiter<'a>, set: &'a [usize]) -> Asked<'a> {
        let levels = arbiter.port_of_input().into_iter().map(|port| port.map(|port| set.binary_search(&port).is_ok()));
        Asked { arbiter, set, levels: levels.collect() }
    }

    fn input(&self, mut free: impl FnMut() -> bool) -> Input {
        let high = (0..).zip(&self.levels).filter(|(_, level)| level.unwrap_or_else(&mut free));
        Input { mover: 0, signals: high.map(|(signal, _)| signal).collect() }
    }

    fn chain(&self, tossing: &Tossing, max_branches: usize, limits: &Limits) -> Result<Option<Chain>, Stop> {
        if let Some(circuit) = self.arbiter.circuit {
            let grants: Vec<u32> = self.set.iter().map(|&port| self.arbiter.ports[port].grant).collect();
            return Chain::new(&Tossed::new(circuit, &self.levels, &grants, tossing), max_branches, limits);
        }
        let chance = |_: &[u64], signal: u32| match self.levels[signal as usize] {
            Some(level) => Some(Rational::from(i64::from(level))),
            None => Some(Rational::new(1, 2)),
        };
        Chain::new(&Loaded::new(self.arbiter.machine, &Coins(chance)), max_branches, limits)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetRates {
    /// In increasing order.
    pub ports: Vec<usize>,
    /// For each of them, the expected long-run fraction of steps in which it is served.
    pub rates: Vec<Rational>,
    /// Whether the set has one run only.
    pub is_certain: bool,
}

impl SetRates {
    /// None if the set would break an assumption.
    pub(super) fn new(
        arbiter: &Arbiter,
        set: &[usize],
        tossing: &Tossing,
        max_branches: usize,
        limits: &Limits,
    ) -> Result<Option<SetRates>, Stop> {
        let Some(chain) = Asked::new(arbiter, set).chain(tossing, max_branches, limits)? else { return Ok(None) };
        let mut rates = vec![Rational::ZERO; set.len()];
        for (letter, frequency) in chain.frequencies(&mut Budget::new("the exact solution", MAX_WORK, limits))? {
            for grant in bits(letter) {
                let member = set.iter().position(|&port| arbiter.ports[port].grant == grant);
                member.into_iter().for_each(|member| rates[member] += &frequency);
            }
        }
        Ok(Some(SetRates { ports: set.to_vec(), rates, is_certain: chain.has_one_run() }))
    }

    pub fn total(&self) -> Rational {
        self.rates.iter().sum()
    }

    /// None for a port that does not ask.
    pub fn rate(&self, port: usize) -> Option<&Rational> {
        self.ports.binary_search(&port).ok().map(|member| &self.rates[member])
    }

    /// The first port with the greatest rate, and the first with the least, each with its rate.
    pub fn extremes(&self) -> [(usize, &Rational); 2] {
        let members = || self.ports.iter().copied().zip(&self.rates);
        let most = members().rev().max_by_key(|&(_, rate)| rate);
        [most, members().min_by_key(|&(_, rate)| rate)].map(|member| member.expect("a set is not empty"))
    }

    pub fn skew(&self) -> Rational {
        let ([(_, most), (_, least)], total) = (self.extremes(), self.total());
        if total.is_zero() { total } else { &(most - least) / &total }
    }

    /// The set's only run, or else a sample, if possible one in which the favoured port does get more.
    pub fn run(&self, arbiter: &Arbiter, limits: &Limits) -> Result<Run, Stop> {
        let grants = |run: &Run, port: usize| {
            let steps = run.outcomes.iter().flat_map(|outcomes| &outcomes.steps);
            steps.filter(|(outputs, _)| outputs.contains(&arbiter.ports[port].grant)).count()
        };
        let [(favoured, _), (slighted, _)] = self.extremes();
        let mut run = self.sample(arbiter, 0, limits)?;
        for seed in 1..SAMPLES {
            if self.is_certain || grants(&run, favoured) > grants(&run, slighted) {
                break;
            }
            run = self.sample(arbiter, seed, limits)?;
        }
        Ok(run)
    }

    fn sample(&self, arbiter: &Arbiter, seed: u64, limits: &Limits) -> Result<Run, Stop> {
        let (asked, mut coins) = (Asked::new(arbiter, &self.ports), Dice::new(2 * seed));
        let mut runner = Runner::sampling(arbiter.machine, limits, Dice::new(2 * seed + 1));
        let start: Box<[u64]> = match arbiter.circuit {
            Some(circuit) => circuit.gates().start.states[0].0.clone().into(),
            None => runner.start()?.into_keys().flatten().next().expect("a machine starts somewhere"),
        };
        let most_steps = if self.is_certain { MOST_STEPS } else { SAMPLE_STEPS };
        let (mut inputs, mut steps, mut first_seen) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut state = start.clone();
        let loop_start = loop {
            match first_seen.insert(state.clone(), inputs.len()) {
                Some(first) if self.is_certain => break Some(first),
                _ if inputs.len() == most_steps => break None,
                _ => inputs.push(asked.input(|| !self.is_certain && coins.below(2) == 1)),
            }
            let (outputs, next, _) = runner.step(&Some(state), &inputs)?.swap_remove(0);
            state = next.expect("the set breaks no assumption");
            steps.push((outputs, state.clone()));
        };
        Ok(Run { inputs, loop_start, outcomes: Some(Outcomes { start, steps }), may_detour: false })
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

/// The first set of each orbit, and how many the orbit has.
fn orbits(arbiter: &Arbiter, limits: &Limits) -> Result<Vec<(Vec<usize>, usize)>, Limit> {
    limits.check_memory(arbiter.ports.len().pow(2).saturating_mul(BYTES_OF_A_SET))?;
    let (mut seen, mut orbits) = (FxHashSet::default(), Vec::new());
    for first in sets(arbiter.ports.len()) {
        let (before, mut pending) = (seen.len(), vec![first.clone()]);
        while let Some(set) = pending.pop() {
            limits.check()?;
            if seen.insert(set.clone()) {
                for symmetry in &arbiter.symmetries {
                    let mut image: Vec<usize> = set.iter().map(|&port| symmetry.apply(port)).collect();
                    image.sort_unstable();
                    pending.push(image);
                }
            }
        }
        orbits.extend((seen.len() > before).then(|| (first, seen.len() - before)));
    }
    Ok(orbits)
}

pub struct Rates {
    /// Each port's rate when all ask, or none if that would break an assumption.
    pub saturated: Part<Option<Vec<Rational>>>,
    /// The first set with the greatest skew, among those that were solved.
    pub most_skewed: Option<SetRates>,
    pub solved: usize,
    /// How many sets would break an assumption, and the first of them.
    pub left_out: usize,
    pub first_left_out: Option<Vec<usize>>,
    /// Why some sets were not solved.
    pub unsolved: Option<Limit>,
}

impl Rates {
    pub fn new(arbiter: &Arbiter, tossing: &Tossing, limits: &Limits) -> Result<Rates, Diagnostic> {
        let mut rates = Rates {
            saturated: Ok(None),
            most_skewed: None,
            solved: 0,
            left_out: 0,
            first_left_out: None,
            unsolved: None,
        };
        let orbits = match orbits(arbiter, limits) {
            Ok(orbits) => orbits,
            Err(limit) => return Ok(Rates { saturated: Err(limit.clone()), unsolved: Some(limit), ..rates }),
        };
        let max_branches = BRANCHES_OF_ONE.max(BRANCHES_OF_ALL / orbits.len());
        for of_one_size in orbits.chunk_by(|a, b| a.0.len() == b.0.len()) {
            // Sets of one size cost about the same, so the first goes alone, and after a failure no more are tried.
            let (first, rest) = of_one_size.split_at(1);
            for batch in [first].into_iter().chain(rest.chunks(BATCH)) {
                let solve = |(set, _): &(Vec<usize>, usize)| SetRates::new(arbiter, set, tossing, max_branches, limits);
                let results: Vec<_> = batch.par_iter().map(solve).collect();
                let has_failed = results.iter().any(Result::is_err);
                for ((set, count), result) in batch.iter().zip(results) {
                    rates.record(set, *count, part(result)?, set.len() == arbiter.ports.len());
                }
                if has_failed {
                    break;
                }
            }
        }
        Ok(rates)
    }

    fn record(&mut self, set: &[usize], count: usize, result: Part<Option<SetRates>>, is_full: bool) {
        if is_full {
            self.saturated = result.clone().map(|solved| solved.map(|solved| solved.rates));
        }
        match result {
            Ok(Some(solved)) => {
                self.solved += count;
                if self.most_skewed.as_ref().is_none_or(|so_far| solved.skew() > so_far.skew()) {
                    self.most_skewed = Some(solved);
                }
            }
            Ok(None) => {
                self.left_out += count;
                self.first_left_out.get_or_insert_with(|| set.to_vec());
            }
            Err(limit) => self.unsolved = self.unsolved.take().or(Some(limit)),
        }
    }
}
