//! What a fair schedule owes: a duty for each instance, and under `schedule any` one for each move of a `fair` rule.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::ir::{Alphabet, Strength};
use crate::quotient::Element;

/// Each duty has one strength, which says when one of its moves has to be taken again and again.
pub struct Schedule {
    /// The instances and then the moves, each with the number of the first of its kind.
    duties: Vec<(Element, usize)>,
    /// Always.
    unconditional: FixedBitSet,
    /// If one of them is enabled in every step from some point on.
    weak: FixedBitSet,
    /// If one of them is enabled again and again.
    strong: FixedBitSet,
    /// The duties that each mover serves.
    served_by: Vec<Vec<usize>>,
}

impl Schedule {
    /// With `excuses_blocked_movers`, the duties that would be unconditional are strong.
    pub fn of(alphabet: &Alphabet, excuses_blocked_movers: bool) -> Schedule {
        let instances = alphabet.choice.as_ref().map_or(&alphabet.movers, |choice| &choice.instances);
        let mut duties: Vec<_> = instances.all().map(|instance| (Element::new(instances, instance), 0)).collect();
        let (mut served_by, mut strong_moves) = (vec![Vec::new(); alphabet.mover_count()], Vec::new());
        for mover in alphabet.movers.all() {
            let served = &mut served_by[mover as usize];
            let Some(choice) = &alphabet.choice else {
                served.push(mover as usize);
                continue;
            };
            let own = choice.moves[mover as usize];
            served.extend((!alphabet.is_idle(mover)).then_some(own.instance as usize));
            served.extend(own.fairness.map(|_| duties.len()));
            strong_moves.extend((own.fairness == Some(Strength::Strong)).then_some(duties.len()));
            duties.push((Element::new(&alphabet.movers, mover), instances.len()));
        }
        let [mut unconditional, mut weak, mut strong] = [(); 3].map(|()| FixedBitSet::with_capacity(duties.len()));
        let owed = match (&alphabet.choice, excuses_blocked_movers) {
            (Some(_), _) => &mut weak,
            (None, true) => &mut strong,
            (None, false) => &mut unconditional,
        };
        owed.extend(served_by.iter().flatten().copied());
        for duty in strong_moves {
            weak.remove(duty);
            strong.insert(duty);
        }
        Schedule { duties, unconditional, weak, strong, served_by }
    }

    pub fn has_duties(&self) -> bool {
        !self.duties.is_empty()
    }

    pub fn has_strong_duties(&self) -> bool {
        !self.strong.is_clear()
    }

    pub fn rename(&self, duty: usize, renaming: &[u32]) -> usize {
        let (element, first) = &self.duties[duty];
        first + element.under(|point| renaming[point as usize])
    }

    pub fn serves(&self, mover: u32, duty: usize) -> bool {
        self.served_by[mover as usize].contains(&duty)
    }

    pub fn duties_of(&self, movers: impl Iterator<Item = u32>) -> FixedBitSet {
        let mut duties = FixedBitSet::with_capacity(self.duties.len());
        movers.flat_map(|mover| &self.served_by[mover as usize]).for_each(|&duty| duties.insert(duty));
        duties
    }

    /// Whether the duty is weak, and lapses in a state in which only these movers are enabled.
    pub fn lapses(&self, duty: usize, mut enabled: impl Iterator<Item = u32>) -> bool {
        self.weak.contains(duty) && !enabled.any(|mover| self.serves(mover, duty))
    }
}

/// Which duties are met within a set of states, up to a growing group of renamings.
#[derive(Clone)]
pub struct Duties<'s> {
    schedule: &'s Schedule,
    met: FixedBitSet,
    /// Those that some state lets move.
    enabled: FixedBitSet,
    /// A forest whose trees are the orbits of the duties.
    parents: Vec<usize>,
    renamings: FxHashSet<Vec<u32>>,
}

impl<'s> Duties<'s> {
    pub fn new(schedule: &'s Schedule) -> Duties<'s> {
        let (none, parents) = (schedule.duties_of(std::iter::empty()), (0..schedule.duties.len()).collect());
        Duties { schedule, met: none.clone(), enabled: none, parents, renamings: FxHashSet::default() }
    }

    /// Adds a state in which these movers need not enter the sink.
    pub fn visit(&mut self, enabled: impl Iterator<Item = u32>) {
        if !self.schedule.weak.is_clear() || self.schedule.has_strong_duties() {
            let enabled = self.schedule.duties_of(enabled);
            self.met.extend(self.schedule.weak.difference(&enabled));
            self.enabled.union_with(&enabled);
        }
    }

    pub fn take(&mut self, mover: u32) {
        self.met.extend(self.schedule.served_by[mover as usize].iter().copied());
    }

    fn root(&mut self, mut duty: usize) -> usize {
        while self.parents[duty] != duty {
            self.parents[duty] = self.parents[self.parents[duty]];
            duty = self.parents[duty];
        }
        duty
    }

    /// From now on a duty is met if its image is.
    pub fn identify(&mut self, renaming: &[u32]) {
        if self.renamings.contains(renaming) {
            return;
        }
        self.renamings.insert(renaming.to_vec());
        let schedule = self.schedule;
        for duty in schedule.unconditional.ones().chain(schedule.weak.ones()).chain(schedule.strong.ones()) {
            let (own, image) = (self.root(duty), self.root(schedule.rename(duty, renaming)));
            self.parents[own] = image;
        }
    }

    fn unmet(&mut self, owed: impl Iterator<Item = usize>) -> Vec<usize> {
        let met: FixedBitSet = self.met.clone().ones().map(|duty| self.root(duty)).collect();
        owed.filter(|&duty| !met.contains(self.root(duty))).collect()
    }

    /// Those that no smaller set of these states meets either.
    pub fn unmet_for_good(&mut self) -> Vec<usize> {
        let schedule = self.schedule;
        self.unmet(schedule.unconditional.union(&schedule.weak))
    }

    /// The strong duties that are owed here and not met. A run may still stay among the states that disable them.
    pub fn unmet_strong(&mut self) -> Vec<usize> {
        let owed = &self.schedule.strong & &self.enabled;
        self.unmet(owed.ones())
    }
}
