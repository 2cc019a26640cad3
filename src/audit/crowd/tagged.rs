//! The chain that follows one port through the renamings, and bounds on its long-run averages.
//!
//! A vector has an entry for each place, each number that the port can have there, and each set of waiting ports. For
//! any such h, a long-run average lies between the least and the greatest entry of F(h) - h. Floating point finds an h
//! for which those are close, and integers then work them out.

use std::ops::{Add, Sub};

use super::table::{Chance, Naming, Place, Table};
use crate::ir::mix;
use crate::limits::{Limit, Limits};
use crate::measure::{Bounds, bicgstab};
use crate::number::Rational;

/// The search for h may take this many steps of the chain, and may visit so many entries in all.
const MOST_STEPS: usize = 1 << 12;
const MOST_VISITS: usize = 1 << 31;
/// In integers, no entry has more bits than this.
const ENTRY_BITS: i32 = 57;
/// States are compared on this many sets of requests, for so many steps.
const SAMPLED_SETS: u64 = 64;
const SAMPLED_STEPS: usize = 3;

trait Entry: Copy + Default + Add<Output = Self> + Sub<Output = Self> {
    fn times(self, chance: Chance) -> Self;
}

impl Entry for f64 {
    #[inline]
    fn times(self, chance: Chance) -> f64 {
        self * chance.guessed
    }
}

impl Entry for i64 {
    /// It is off by less than 2.
    #[inline]
    fn times(self, chance: Chance) -> i64 {
        ((i128::from(self) * i128::from(chance.units)) >> Chance::BITS) as i64
    }
}

pub struct Tagged<'t> {
    table: &'t Table,
    load: Chance,
    /// Each place with a number of the port, in order.
    pub blocks: Vec<(usize, usize)>,
    /// For each place and then each number, where its block begins in a vector.
    firsts: Vec<usize>,
    /// For each entry, whether it stands for a state. The others are kept at 0.
    is_used: Vec<bool>,
    /// In integers, a step adds no more than this to the error of a vector.
    step_error: i64,
}

/// A probability for each entry, in units of 2^-[`ENTRY_BITS`].
pub struct Rewards {
    units: Vec<i64>,
    /// It is 0 only if they all are.
    error: i64,
}

impl<'t> Tagged<'t> {
    /// It follows any of these ports.
    pub fn new(table: &'t Table, load: &Rational, ports: &[usize]) -> Tagged<'t> {
        let enter =
            |&(place, naming): &(u32, u32), port: usize| (place as usize, table.namings[naming as usize].ports[port]);
        let mut pending: Vec<_> =
            ports.iter().flat_map(|&port| table.starts.iter().map(move |it| enter(it, port))).collect();
        let mut blocks = std::collections::BTreeSet::new();
        while let Some((place, port)) = pending.pop() {
            if blocks.insert((place, port)) {
                pending.extend(table.places[place].targets.iter().map(|target| enter(target, port)));
            }
        }
        let mut firsts = vec![usize::MAX; table.places.len() * table.ports];
        for (position, (place, port)) in blocks.iter().enumerate() {
            firsts[place * table.ports + port] = position << table.ports;
        }
        let is_used = blocks.iter().flat_map(|block| &table.places[block.0].is_asked).copied().collect();
        // Each product is off by less than 2, and a mean is off by no more than its terms are.
        let step_error = 2 * (table.most_branches + table.ports) as i64;
        Tagged { table, load: Chance::of(load), blocks: Vec::from_iter(blocks), firsts, is_used, step_error }
    }

    pub fn entries(&self) -> usize {
        self.blocks.len() << self.table.ports
    }

    /// Writes the mean of `h` after a step.
    fn step<E: Entry>(&self, h: &[E], after: &mut [E]) {
        let (table, load) = (self.table, self.load);
        for (&(place, port), means) in self.blocks.iter().zip(after.chunks_mut(1 << table.ports)) {
            let place = &table.places[place];
            for (asking, mean) in means.iter_mut().enumerate() {
                *mean = E::default();
                for branch in if place.is_asked[asking] { place.branches(asking) } else { &[] } {
                    let (naming, waiting) =
                        (&table.namings[branch.target.1 as usize], asking & !branch.granted as usize);
                    let first = self.firsts[branch.target.0 as usize * table.ports + naming.ports[port]];
                    *mean = *mean + h[first + naming.of_set(waiting)].times(branch.chance);
                }
            }
            // Each idle port asks by its own coin, so K passes do what 3^K branches would.
            for half in (0..table.ports).map(|port| 1 << port) {
                for (idle, asks) in means.chunks_mut(2 * half).map(|sets| sets.split_at_mut(half)) {
                    idle.iter_mut().zip(asks).for_each(|(idle, asks)| *idle = *idle + (*asks - *idle).times(load));
                }
            }
        }
    }

    /// The least and greatest entry that stands for a state.
    fn range<E: Entry + PartialOrd>(&self, entries: impl Iterator<Item = E>) -> [E; 2] {
        let mut used = entries.zip(&self.is_used).filter_map(|(entry, &is_used)| is_used.then_some(entry));
        let first = used.next().expect("there is a start");
        used.fold([first; 2], |[least, most], it| {
            [if it < least { it } else { least }, if it > most { it } else { most }]
        })
    }

    /// Sets the entries to 0 in which the port waits, or those in which it does not.
    fn clear(&self, entries: &mut [i64], where_it_waits: bool) {
        for (&(_, port), block) in self.blocks.iter().zip(entries.chunks_mut(1 << self.table.ports)) {
            block.chunks_mut(1 << port).skip(where_it_waits.into()).step_by(2).for_each(|sets| sets.fill(0));
        }
    }

    /// From each entry, the probability that the port waits in all of so many steps.
    pub fn waits_for(&self, steps: u64, limits: &Limits) -> Result<Rewards, Limit> {
        if steps as usize > MOST_STEPS.min(MOST_VISITS / self.entries()) {
            return Err(Limit::Branches);
        }
        let waits = |&(place, port): &(usize, usize)| {
            let place = &self.table.places[place];
            let mut asked = (0..place.is_asked.len()).filter(|&set| place.is_asked[set] && set >> port & 1 == 1);
            asked.any(|set| place.branches(set).iter().any(|branch| branch.granted >> port & 1 == 0))
        };
        if !self.blocks.iter().any(waits) {
            return Ok(Rewards { units: vec![0; self.entries()], error: 0 });
        }
        let (mut units, mut before) = (vec![1 << ENTRY_BITS; self.entries()], vec![0; self.entries()]);
        for _ in 0..steps {
            limits.check()?;
            self.clear(&mut units, false);
            self.step(&units, &mut before);
            std::mem::swap(&mut units, &mut before);
        }
        Ok(Rewards { units, error: self.step_error * steps as i64 })
    }

    /// The same, for a wait that begins in the first of them.
    pub fn begins_to_wait_for(&self, steps: u64, limits: &Limits) -> Result<Rewards, Limit> {
        let mut rewards = self.waits_for(steps, limits)?;
        self.clear(&mut rewards.units, true);
        Ok(rewards)
    }

    /// Improves `h` until the least and greatest entry of F(h) - h are enough.
    fn guess(
        &self,
        rewards: &Rewards,
        h: &mut [f64],
        is_enough: impl Fn([f64; 2]) -> bool,
        limits: &Limits,
    ) -> Result<(), Limit> {
        // Taking one entry from all makes the equations regular. That entry then tends to the average itself.
        let anchor = self.is_used.iter().position(|&is_used| is_used).expect("there is a start");
        let mut steps = MOST_STEPS.min(MOST_VISITS / h.len());
        let mut change = |h: &[f64], change: &mut [f64]| {
            steps = steps.checked_sub(1).ok_or(Limit::Branches)?;
            limits.count_round();
            self.step(h, change);
            for ((change, own), &is_used) in change.iter_mut().zip(h).zip(&self.is_used) {
                *change = if is_used { *change - own - h[anchor] } else { 0.0 };
            }
            limits.check()
        };
        let is_calm =
            |h: &[f64], residual: &[f64]| is_enough(self.range(residual.iter().copied()).map(|end| end + h[anchor]));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
        let (mut residual, unit) = (vec![0.0; h.len()], 0.5f64.powi(ENTRY_BITS));
        h.iter_mut().zip(&self.is_used).filter(|entry| !entry.1).for_each(|entry| *entry.0 = 0.0);
        loop {
            change(h, &mut residual)?;
            let entries = residual.iter_mut().zip(&rewards.units).zip(&self.is_used).filter(|entry| *entry.1);
            entries.for_each(|((residual, &reward), _)| *residual += reward as f64 * unit);
            if is_calm(h, &residual) {
                return Ok(());
            }
            bicgstab(h, &mut residual, &mut change, dot, is_calm)?;
            if !h.iter().all(|entry| entry.is_finite()) {
                return Err(Limit::Branches);
            }
        }
    }

    /// Proved bounds on the long-run average, which are about as close as `is_enough` asks. `h` is a first guess, and
    /// is left as the last.
    pub fn average(
        &self,
        rewards: &Rewards,
        h: &mut [f64],
        is_enough: impl Fn([f64; 2]) -> bool,
        limits: &Limits,
    ) -> Result<Bounds, Limit> {
        if rewards.error == 0 {
            return Ok(Bounds::exact(Rational::ZERO));
        }
        self.guess(rewards, h, is_enough, limits)?;
        let shift = h.iter().fold(1.0, |most: f64, entry| most.max(entry.abs())).log2().ceil() as i32;
        let one = 1i64 << u32::try_from(ENTRY_BITS - shift).map_err(|_| Limit::Branches)?;
        let whole: Vec<i64> = h.iter().map(|entry| (entry * one as f64) as i64).collect();
        let mut after = vec![0; whole.len()];
        self.step(&whole, &mut after);
        let gains = after.iter().zip(&whole).zip(&rewards.units);
        let [least, most] = self.range(gains.map(|((after, before), reward)| after - before + (reward >> shift)));
        let error = self.step_error + (rewards.error >> shift) + 2;
        let [lower, upper] = [least - error, most + error].map(|end| Rational::new(end.clamp(0, one), one));
        Ok(Bounds { lower, upper })
    }

    /// A guess at h from that of the port before, which is good if the arbiter treats its ports as a ring. That need
    /// not show in its latches, so states are paired by what they do.
    pub fn rotated_guess(&self, before: &Tagged, h: &[f64]) -> Vec<f64> {
        let (table, ports) = (self.table, self.table.ports);
        let rotation = Naming::new((0..ports).map(|port| (port + 1) % ports).collect());
        let same = Naming::new((0..ports).collect());
        let [old, new] = [[&same, &rotation], [&rotation, &same]].map(|[asks, grants]| {
            (0..SAMPLED_STEPS).fold(vec![0; table.places.len()], |hashes, _| {
                let on = |place: &Place, sample: u64| {
                    let asking = mix(1, sample) as usize % (1 << ports);
                    let branches = place.branches(asks.of_set(asking)).iter().map(|branch| {
                        let granted = grants.of_set(branch.granted as usize) as u64;
                        mix(mix(hashes[branch.target.0 as usize], granted), branch.chance.units as u64)
                    });
                    branches.fold(0, u64::wrapping_add)
                };
                let samples = |place: &Place| if place.is_asked.is_empty() { 0 } else { SAMPLED_SETS };
                table.places.iter().map(|place| (0..samples(place)).map(|it| on(place, it)).fold(1, mix)).collect()
            })
        });
        let mut guess = vec![0.0; self.entries()];
        for (&(place, port), guess) in self.blocks.iter().zip(guess.chunks_mut(1 << ports)) {
            let is_twin = |block: &&(usize, usize)| old[block.0] == new[place] && rotation.ports[block.1] == port;
            for &(twin, port) in before.blocks.iter().filter(is_twin) {
                let sets = (0..1 << ports).filter(|&set| table.places[twin].is_asked[set]);
                sets.for_each(|set| guess[rotation.of_set(set)] = h[before.firsts[twin * ports + port] + set]);
            }
        }
        guess
    }
}
