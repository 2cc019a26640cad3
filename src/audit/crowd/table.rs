//! What an arbiter does in each of its states on each set of requests, up to its symmetries.

use std::collections::BTreeSet;

use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;

use super::{Renamer, Starts, Symmetries};
use crate::ir::{Coins, Draft, Halt, Loaded, Machine, Ref, Rows, State, has_bit};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// A set of ports is renamed by two tables, each for this many.
const PORTS_A_TABLE: usize = 10;
pub const MOST_PORTS: usize = 2 * PORTS_A_TABLE;
/// The steps may lead to this many states, before those are renamed.
const MOST_TARGETS: usize = 1 << 13;

/// A probability in floating point, and in whole units of 2^-62, rounded down.
#[derive(Clone, Copy)]
pub struct Chance {
    pub guessed: f64,
    pub units: i64,
}

impl Chance {
    pub const BITS: u32 = 62;

    pub fn of(probability: &Rational) -> Chance {
        let units = match probability.small_parts() {
            Some((numerator, denominator)) => {
                ((i128::from(numerator) << Chance::BITS) / i128::from(denominator)) as i64
            }
            None => {
                let big = probability.to_big();
                ((big.numer() << Chance::BITS) / big.denom()).to_i64().expect("it is at most 1")
            }
        };
        Chance { guessed: units as f64 / (1u64 << Chance::BITS) as f64, units }
    }
}

/// A permutation of the ports.
pub struct Naming {
    pub ports: Vec<usize>,
    tables: [Vec<u32>; 2],
}

impl Naming {
    pub fn new(ports: Vec<usize>) -> Naming {
        let table = |first: usize| {
            let images = ports.iter().skip(first).take(PORTS_A_TABLE);
            images
                .fold(vec![0], |sets, image| [sets.clone(), sets.iter().map(|set| set | 1 << image).collect()].concat())
        };
        Naming { tables: [table(0), table(PORTS_A_TABLE)], ports }
    }

    #[inline]
    pub fn of_set(&self, set: usize) -> usize {
        (self.tables[0][set % (1 << PORTS_A_TABLE)] | self.tables[1][set >> PORTS_A_TABLE]) as usize
    }
}

/// A place, and the position of the naming that gives a state's ports their numbers there.
pub type Target = (u32, u32);

#[derive(Clone, Copy)]
pub struct Branch {
    pub chance: Chance,
    pub granted: u32,
    pub target: Target,
}

/// A state of the arbiter. Each list is empty unless a run can get there.
#[derive(Default)]
pub struct Place {
    /// For each set of requests, whether it can be made here. If so, so can any larger one.
    pub is_asked: Vec<bool>,
    /// For each set of requests, where its branches lie.
    spans: Vec<[u32; 2]>,
    branches: Vec<Branch>,
    /// Of the sets that can be made.
    pub targets: BTreeSet<Target>,
    /// Sets that have been found waiting here, and are not yet followed.
    arrived: Vec<bool>,
}

impl Place {
    #[inline]
    pub fn branches(&self, asking: usize) -> &[Branch] {
        let [first, end] = self.spans[asking];
        &self.branches[first as usize..end as usize]
    }
}

pub struct Table {
    pub ports: usize,
    pub places: Vec<Place>,
    pub namings: Vec<Naming>,
    pub starts: Vec<Target>,
    /// For each port, the first whose part it may have in a start that stands for others.
    pub alike: Vec<usize>,
    /// Of one set of requests.
    pub most_branches: usize,
}

struct Builder<'b> {
    table: Table,
    states: Rows,
    targets: FxHashMap<State, Target>,
    renamers: &'b [Renamer<'b>],
    /// States are renamed towards this one.
    home: State,
}

/// The table is not to be had, though the listed chain may be.
fn unfit(halt: Halt) -> Limit {
    if let Halt::Limit(limit) = halt { limit } else { Limit::Branches }
}

impl Builder<'_> {
    /// How far a state is from home. One swap brings any order closer, whether it is kept as ranks or as a matrix.
    fn distance(&self, state: &[u64]) -> (u32, Vec<u64>) {
        let different: Vec<u64> = state.iter().zip(&self.home).map(|(own, home)| own ^ home).rev().collect();
        (different.iter().map(|word| word.count_ones()).sum(), different)
    }

    /// Renames a state for as long as that brings it closer to home. An orbit may keep several states.
    fn target(&mut self, state: &[u64]) -> Result<Target, Limit> {
        if let Some(&known) = self.targets.get(state) {
            return Ok(known);
        } else if self.targets.len() == MOST_TARGETS {
            return Err(Limit::Branches);
        }
        let (mut nearest, mut image, mut ports) = (state.to_vec(), state.to_vec(), Vec::from_iter(0..self.table.ports));
        let (mut distance, mut failures) = (self.distance(state), 0);
        for renamer in self.renamers.iter().cycle() {
            image.copy_from_slice(&nearest);
            (renamer.state)(&nearest, &mut image);
            let other = self.distance(&image);
            failures += 1;
            if other < distance {
                std::mem::swap(&mut nearest, &mut image);
                ports.iter_mut().for_each(|port| *port = renamer.ports[*port]);
                (distance, failures) = (other, 0);
            } else if failures == self.renamers.len() {
                break;
            }
        }
        let (place, namings) = (self.states.intern(&nearest), &mut self.table.namings);
        self.table.places.resize_with(self.states.len(), Place::default);
        let naming = namings.iter().position(|naming| naming.ports == ports).unwrap_or_else(|| {
            namings.push(Naming::new(ports));
            namings.len() - 1
        });
        Ok(*self.targets.entry(state.into()).or_insert((place, naming as u32)))
    }

    /// Copies a step, which reads only the requests.
    fn fill(&mut self, place: usize, step: &Draft, handshakes: &[[u32; 2]]) -> Result<(), Limit> {
        let mut branches = Vec::with_capacity(step.branch_count());
        for (letter, next, probability) in (0..step.branch_count()).map(|branch| step.branch(branch)) {
            let granted = (0..).zip(handshakes).map(|(port, it)| u32::from(has_bit(letter, it[1])) << port).sum();
            branches.push(Branch { chance: Chance::of(probability), granted, target: self.target(next)? });
        }
        let port_of = |signal| handshakes.iter().position(|it| it[0] == signal).expect("the other inputs are drawn");
        let ports: Vec<usize> = step.nodes.iter().map(|node| port_of(node.signal)).collect();
        let span = |asking: usize| {
            let mut at: Ref = step.roots[0];
            while !at.is_leaf() {
                let node = step.nodes[at.index()];
                at = if asking >> ports[at.index()] & 1 == 1 { node.high } else { node.low };
            }
            let leaf = step.leaf(at.index());
            if leaf.is_empty() { Err(Limit::Branches) } else { Ok([leaf.start as u32, leaf.end as u32]) }
        };
        let (place, sets) = (&mut self.table.places[place], 1 << self.table.ports);
        place.spans = (0..sets).map(span).collect::<Result<_, _>>()?;
        (place.branches, place.is_asked) = (branches, vec![false; sets]);
        let lengths = (0..step.leaf_count()).map(|leaf| step.leaf(leaf).len());
        self.table.most_branches = lengths.fold(self.table.most_branches, usize::max);
        Ok(())
    }

    fn arrive(&mut self, (place, naming): Target, waiting: usize) {
        let (place, waiting) =
            (&mut self.table.places[place as usize], self.table.namings[naming as usize].of_set(waiting));
        if place.is_asked.get(waiting) != Some(&true) {
            place.arrived.resize(1 << self.table.ports, false);
            place.arrived[waiting] = true;
        }
    }

    /// Takes the steps for the sets that have arrived at a place, and for all larger ones.
    fn follow(&mut self, place: usize) {
        let mut asked = std::mem::take(&mut self.table.places[place].arrived);
        for half in (0..self.table.ports).map(|port| 1 << port) {
            for (without, with) in asked.chunks_mut(2 * half).map(|sets| sets.split_at_mut(half)) {
                with.iter_mut().zip(without).for_each(|(with, without)| *with |= *without);
            }
        }
        for asking in (0..asked.len()).filter(|&asking| asked[asking]) {
            if !std::mem::replace(&mut self.table.places[place].is_asked[asking], true) {
                let [first, end] = self.table.places[place].spans[asking];
                for branch in first..end {
                    let Branch { granted, target, .. } = self.table.places[place].branches[branch as usize];
                    self.table.places[place].targets.insert(target);
                    self.arrive(target, asking & !granted as usize);
                }
            }
        }
    }
}

impl Table {
    /// Fails with [`Limit::Branches`] if it would have more entries than that, or if a step has no result.
    pub fn new(
        machine: &dyn Machine,
        handshakes: &[[u32; 2]],
        symmetries: &Symmetries,
        most_entries: usize,
        limits: &Limits,
    ) -> Result<Table, Limit> {
        let is_request = |signal| handshakes.iter().any(|it| it[0] == signal);
        let even = machine.alphabet().inputs.even_chances();
        let others = Coins(|_: &[u64], signal: u32| (!is_request(signal)).then(|| even[signal as usize].clone()));
        let loaded = Loaded::new(machine, &others);
        let machine = if machine.alphabet().inputs.all().all(is_request) { machine } else { &loaded };
        let (mut stepper, mut draft, ports) = (machine.stepper(), Draft::new(machine, limits), handshakes.len());
        (draft.max_branches, draft.max_work) = (MOST_TARGETS, 4 * most_entries);
        let (starts, alike): (Vec<State>, _) = match &symmetries.starts {
            Some(Starts { states, alike }) => (states.clone(), alike.clone()),
            None => {
                stepper.start(&mut draft).map_err(unfit)?;
                ((0..draft.branch_count()).map(|branch| draft.branch(branch).1.into()).collect(), (0..ports).collect())
            }
        };
        let mut builder = Builder {
            table: Table {
                ports,
                places: Vec::new(),
                namings: Vec::new(),
                starts: Vec::new(),
                alike,
                most_branches: 0,
            },
            states: Rows::new(machine.state_words()),
            targets: FxHashMap::default(),
            renamers: &symmetries.renamers,
            home: starts[0].clone(),
        };
        for start in starts {
            let target = builder.target(&start)?;
            builder.table.starts.push(target);
            builder.arrive(target, 0);
            builder.table.check_size(most_entries)?;
        }
        draft.max_branches = most_entries;
        while let Some(place) = builder.table.places.iter().position(|place| !place.arrived.is_empty()) {
            limits.check()?;
            if builder.table.places[place].spans.is_empty() {
                draft.clear();
                stepper.step(builder.states.get(place as u32), None, &mut draft).map_err(unfit)?;
                builder.fill(place, &draft, handshakes)?;
                // Any of them may be reached, and each then has a list of its own.
                limits.check_memory(builder.states.len() << ports)?;
            }
            builder.follow(place);
            builder.table.check_size(most_entries)?;
        }
        Ok(builder.table)
    }

    pub fn bytes(&self) -> usize {
        self.places
            .iter()
            .map(|it| size_of_val(&it.spans[..]) + size_of_val(&it.branches[..]) + it.is_asked.len())
            .sum()
    }

    fn check_size(&self, most_entries: usize) -> Result<(), Limit> {
        let size = |place: &Place| place.arrived.len().max(place.spans.len()).max(place.branches.len());
        if self.places.iter().map(size).sum::<usize>() > most_entries { Err(Limit::Branches) } else { Ok(()) }
    }
}
