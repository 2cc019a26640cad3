//! The chain that follows one port through the renamings, and bounds on how often that port waits.
//!
//! A vector has an entry for each place, each number that the port can have there, and each set of waiting ports. For
//! any such h, the long-run fraction lies between the least and the greatest entry of F(h) - h. Floating point finds
//! an h for which those are close, and integers then work them out.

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
const ENTRY_BITS: i32 = 58;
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
        Tagged { table, load: Chance::of(load), blocks: Vec::from_iter(blocks), firsts, is_used: Vec::new() }
    }

    pub fn entries(&self) -> usize {
        self.blocks.len() << self.table.ports
    }

    /// Writes the mean of `h` after a step, with `reward` added where the port waits in that step.
    fn step<E: Entry>(&self, h: &[E], reward: E, after: &mut [E]) {
        let (table, load) = (self.table, self.load);
        for (&(place, port), means) in self.blocks.iter().zip(after.chunks_mut(1 << table.ports)) {
            let place = &table.places[place];
            for (asking, mean) in means.iter_mut().enumerate() {
                *mean = E::default();
                for branch in if place.is_asked[asking] { place.branches(asking) } else { &[] } {
                    let (naming, waiting) =
                        (&table.namings[branch.target.1 as usize], asking & !branch.granted as usize);
                    let first = self.firsts[branch.target.0 as usize * table.ports + naming.ports[port]];
                    let earned = if waiting >> port & 1 == 1 { reward } else { E::default() };
                    *mean = *mean + (h[first + naming.of_set(waiting)] + earned).times(branch.chance);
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

    /// Improves `h` until the entries of F(h) - h agree to the share `tolerance` of their distance from 0 and from 1.
    fn guess(&self, h: &mut [f64], tolerance: f64, limits: &Limits) -> Result<(), Limit> {
        // Taking one entry from all makes the equations regular. That entry then tends to the fraction itself.
        let anchor = self.is_used.iter().position(|&is_used| is_used).expect("there is a start");
        let mut steps = MOST_STEPS.min(MOST_VISITS / h.len());
        let mut change = |h: &[f64], reward: f64, change: &mut [f64]| {
            steps = steps.checked_sub(1).ok_or(Limit::Branches)?;
            limits.count_round();
            self.step(h, reward, change);
            for ((change, own), &is_used) in change.iter_mut().zip(h).zip(&self.is_used) {
                *change = if is_used { *change - own - h[anchor] } else { 0.0 };
            }
            limits.check()
        };
        let is_calm = |h: &[f64], residual: &[f64]| {
            let [least, most] = self.range(residual.iter().copied()).map(|end| end + h[anchor]);
            most - least <= tolerance * least.min(1.0 - most)
        };
        let (mut residual, dot) =
            (vec![0.0; h.len()], |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum());
        loop {
            change(h, 1.0, &mut residual)?;
            if is_calm(h, &residual) {
                return Ok(());
            }
            bicgstab(h, &mut residual, |h, image| change(h, 0.0, image), dot, is_calm)?;
            if !h.iter().all(|entry| entry.is_finite()) {
                return Err(Limit::Branches);
            }
        }
    }

    /// The bounds that `h` proves, if no set of requests has more branches than so many.
    fn confirm(&self, h: &[f64], most_branches: usize) -> Option<Bounds> {
        let largest = h.iter().fold(1.0, |most: f64, entry| most.max(entry.abs()));
        let one = 1i64 << u32::try_from(ENTRY_BITS - 1 - largest.log2().ceil() as i32).ok()?;
        let whole: Vec<i64> = h.iter().map(|entry| (entry * one as f64) as i64).collect();
        let mut after = vec![0; whole.len()];
        self.step(&whole, one, &mut after);
        // Each product is off by less than 2, and a mean is off by no more than its terms are.
        let error = 2 * (most_branches + self.table.ports) as i64;
        let [least, most] = self.range(after.iter().zip(&whole).map(|(after, before)| after - before));
        Some(Bounds {
            lower: Rational::new((least - error).max(0), one),
            upper: Rational::new((most + error).min(one), one),
        })
    }

    /// The long-run fraction of steps in which the port waits. Both it and its distance from 1 are within the
    /// precision. `h` is a first guess, and is left as the last.
    pub fn waiting(&mut self, h: &mut [f64], precision: &Rational, limits: &Limits) -> Result<Bounds, Limit> {
        self.is_used = self.blocks.iter().flat_map(|block| &self.table.places[block.0].is_asked).copied().collect();
        h.iter_mut().zip(&self.is_used).filter(|entry| !entry.1).for_each(|entry| *entry.0 = 0.0);
        let (mut most_branches, mut can_wait) = (0, false);
        for &(place, port) in &self.blocks {
            let place = &self.table.places[place];
            for asking in (0..place.is_asked.len()).filter(|&asking| place.is_asked[asking]) {
                most_branches = most_branches.max(place.branches(asking).len());
                can_wait |= place.branches(asking).iter().any(|it| (asking & !it.granted as usize) >> port & 1 == 1);
            }
        }
        if !can_wait {
            return Ok(Bounds::exact(Rational::ZERO));
        }
        self.guess(h, Chance::of(precision).guessed / 2.0, limits)?;
        let is_close = |bounds: &Bounds| {
            let rest = Bounds { lower: &Rational::ONE - &bounds.upper, upper: &Rational::ONE - &bounds.lower };
            bounds.is_within(precision) && rest.is_within(precision)
        };
        self.confirm(h, most_branches).filter(is_close).ok_or(Limit::Branches)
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
