//! What a fair schedule owes: a duty for each instance, and under `schedule any` one for each move of a `fair` rule.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::ir::Alphabet;
use crate::quotient::Element;

/// When a duty lapses, though none of its moves is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Excuse {
    None,
    /// In some state that comes again and again, none of its moves is enabled: weak fairness.
    SometimesDisabled,
    /// In every such state, each of its moves enters the sink.
    AlwaysBlocked,
}

pub struct Fairness {
    pub excuse: Excuse,
    /// The instances and then the moves, each with the number of the first of its kind.
    duties: Vec<(Element, usize)>,
    owed: FixedBitSet,
    /// The duties that each mover serves.
    served_by: Vec<Vec<usize>>,
}

impl Fairness {
    pub fn of(alphabet: &Alphabet) -> Fairness {
        let instances = alphabet.choice.as_ref().map_or(&alphabet.movers, |choice| &choice.instances);
        let mut duties: Vec<_> = instances.all().map(|instance| (Element::new(instances, instance), 0)).collect();
        let mut served_by = vec![Vec::new(); alphabet.mover_count()];
        for mover in alphabet.movers.all() {
            let served = &mut served_by[mover as usize];
            let Some(choice) = &alphabet.choice else {
                served.push(mover as usize);
                continue;
            };
            let own = choice.moves[mover as usize];
            served.extend((!alphabet.is_idle(mover)).then_some(own.instance as usize));
            served.extend(own.fair.then_some(duties.len()));
            duties.push((Element::new(&alphabet.movers, mover), instances.len()));
        }
        let mut owed = FixedBitSet::with_capacity(duties.len());
        owed.extend(served_by.iter().flatten().copied());
        let excuse = if alphabet.choice.is_some() { Excuse::SometimesDisabled } else { Excuse::None };
        Fairness { excuse, duties, owed, served_by }
    }

    pub fn rename(&self, duty: usize, renaming: &[u32]) -> usize {
        let (element, first) = &self.duties[duty];
        first + element.under(|point| renaming[point as usize])
    }

    pub fn serves(&self, mover: u32, duty: usize) -> bool {
        self.served_by[mover as usize].contains(&duty)
    }

    fn duties_of(&self, movers: impl Iterator<Item = u32>) -> FixedBitSet {
        let mut duties = FixedBitSet::with_capacity(self.duties.len());
        movers.flat_map(|mover| &self.served_by[mover as usize]).for_each(|&duty| duties.insert(duty));
        duties
    }

    /// The duties that lapse in a state in which these movers are enabled.
    pub fn excused(&self, enabled: impl Iterator<Item = u32>) -> FixedBitSet {
        match self.excuse {
            Excuse::SometimesDisabled => &self.owed ^ &self.duties_of(enabled),
            Excuse::None | Excuse::AlwaysBlocked => FixedBitSet::new(),
        }
    }
}

/// Which duties are met within a set of states, up to a growing group of renamings.
#[derive(Clone)]
pub struct Ledger<'f> {
    fairness: &'f Fairness,
    met: FixedBitSet,
    /// Those that some state lets move.
    possible: FixedBitSet,
    /// A forest whose trees are the orbits of the duties.
    parents: Vec<usize>,
    renamings: FxHashSet<Vec<u32>>,
}

impl<'f> Ledger<'f> {
    pub fn new(fairness: &'f Fairness) -> Ledger<'f> {
        let (none, parents) = (fairness.duties_of(std::iter::empty()), (0..fairness.duties.len()).collect());
        Ledger { fairness, met: none.clone(), possible: none, parents, renamings: FxHashSet::default() }
    }

    /// Adds a state in which these movers need not enter the sink.
    pub fn visit(&mut self, enabled: impl Iterator<Item = u32>) {
        match self.fairness.excuse {
            Excuse::None => {}
            Excuse::SometimesDisabled => self.met.union_with(&self.fairness.excused(enabled)),
            Excuse::AlwaysBlocked => self.possible.union_with(&self.fairness.duties_of(enabled)),
        }
    }

    pub fn take(&mut self, mover: u32) {
        self.met.extend(self.fairness.served_by[mover as usize].iter().copied());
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
        for duty in self.fairness.owed.ones() {
            let (own, image) = (self.root(duty), self.root(self.fairness.rename(duty, renaming)));
            self.parents[own] = image;
        }
    }

    /// A duty that is still owed.
    pub fn neglected(&mut self) -> Option<usize> {
        let met: FixedBitSet = self.met.clone().ones().map(|duty| self.root(duty)).collect();
        let owed = if self.fairness.excuse == Excuse::AlwaysBlocked { &self.possible } else { &self.fairness.owed };
        owed.clone().ones().find(|&duty| !met.contains(self.root(duty)))
    }
}
