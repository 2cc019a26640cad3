//! Reduced ordered binary decision diagrams with complemented edges, over the inputs of one step.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Draft;
use crate::limits::{Limit, Limits};

/// The cache starts small, since many steppers take only a few steps, and doubles as it is used.
const LEAST_CACHE_ENTRIES: usize = 1 << 8;
const CACHE_ENTRIES: usize = 1 << 16;
const MISSES_BETWEEN_CHECKS: usize = 1 << 13;
/// The work of an operation that is not in the cache.
const MISS_WORK: u64 = 8;
const MAX_NODES: usize = 1 << 29;
/// The second operand of a cached restriction, which no diagram can be.
const RESTRICTION: u32 = 1 << 31;

/// The level of a constant, below every variable.
pub const BOTTOM: u32 = u32::MAX;

/// A set of the first 128 variables that are not coins.
pub type SignalSet = u128;

/// Twice a node's number, plus 1 for its complement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bdd(u32);

impl Bdd {
    pub const FALSE: Bdd = Bdd(0);
    pub const TRUE: Bdd = Bdd(1);
    /// Some function that is not constant, and has not been worked out.
    pub const OPEN: Bdd = Bdd(2);

    pub fn is_constant(self) -> bool {
        self.0 < 2
    }

    pub fn inverted_if(self, invert: bool) -> Bdd {
        Bdd(self.0 ^ u32::from(invert))
    }

    fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }
}

impl From<bool> for Bdd {
    fn from(value: bool) -> Bdd {
        Bdd(value.into())
    }
}

pub fn too_many_nodes() -> Limit {
    Limit::Other("one step of the circuit tells too many inputs apart".to_owned())
}

struct Node {
    level: u32,
    /// The first level that it depends on and that is not a coin.
    first_signal: u32,
    /// Low, which is never complemented, and high.
    children: [Bdd; 2],
    /// `forcing[value][result]`: the signals that make it `result` as soon as one of them is `value`.
    forcing: [[SignalSet; 2]; 2],
}

/// The first `coins` levels are coins, and the rest are signals.
pub struct Bdds {
    coins: u32,
    nodes: Vec<Node>,
    unique: FxHashMap<(u32, [Bdd; 2]), Bdd>,
    cache: Vec<(Bdd, u32, Bdd)>,
    misses: usize,
    /// The misses that a draft has paid for, and the most that it can.
    paid_misses: usize,
    max_misses: usize,
    pub max_nodes: usize,
    pub limits: Limits,
}

impl Bdds {
    pub fn new(coins: u32, limits: &Limits) -> Bdds {
        let constant =
            Node { level: BOTTOM, first_signal: BOTTOM, children: [Bdd::FALSE; 2], forcing: [[SignalSet::MAX, 0]; 2] };
        let cache = vec![Default::default(); LEAST_CACHE_ENTRIES];
        let (nodes, unique) = (vec![constant], FxHashMap::default());
        Bdds {
            coins,
            nodes,
            unique,
            cache,
            misses: 0,
            paid_misses: 0,
            max_misses: usize::MAX,
            max_nodes: MAX_NODES,
            limits: limits.clone(),
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Whether what they have cached would change the effort that the draft counts.
    pub fn are_stale_for(&self, draft: &Draft) -> bool {
        draft.max_effort != u64::MAX && draft.effort == 0 && self.misses > 0
    }

    /// From now on they stop with [`Limit::Branches`] soon after the draft's effort is used up.
    pub fn work_for(&mut self, draft: &Draft) {
        let affordable = draft.max_effort.saturating_sub(draft.effort) / MISS_WORK;
        self.max_misses = self.misses.saturating_add(affordable.try_into().unwrap_or(usize::MAX));
    }

    pub fn charge(&mut self, draft: &mut Draft) {
        let misses = self.misses - std::mem::replace(&mut self.paid_misses, self.misses);
        draft.effort += if draft.max_effort == u64::MAX { 0 } else { misses as u64 * MISS_WORK };
    }

    fn node(&self, f: Bdd) -> &Node {
        &self.nodes[(f.0 >> 1) as usize]
    }

    pub fn level(&self, f: Bdd) -> u32 {
        self.node(f).level
    }

    pub fn first_signal(&self, f: Bdd) -> u32 {
        self.node(f).first_signal
    }

    /// The signals that make `f` constant by being false, and those that do by being true.
    pub fn settling(&self, f: Bdd) -> [SignalSet; 2] {
        self.node(f).forcing.map(|[to_false, to_true]| to_false | to_true)
    }

    fn signal(&self, level: u32) -> SignalSet {
        level.checked_sub(self.coins).and_then(|signal| SignalSet::checked_shl(1, signal)).unwrap_or(0)
    }

    pub fn variable(&mut self, level: u32) -> Bdd {
        self.decide(level, Bdd::FALSE, Bdd::TRUE)
    }

    fn decide(&mut self, level: u32, low: Bdd, high: Bdd) -> Bdd {
        if low == high {
            return low;
        }
        let children = [low, high].map(|child| child.inverted_if(low.is_inverted()));
        let fresh = Bdd(2 * self.nodes.len() as u32);
        let found = *self.unique.entry((level, children)).or_insert(fresh);
        if found == fresh {
            let own = self.signal(level);
            let forces = |value: usize, result: bool| {
                let of = |f: Bdd| self.node(f).forcing[value][usize::from(result != f.is_inverted())];
                of(children[0]) & of(children[1]) & !own | if children[value] == result.into() { own } else { 0 }
            };
            let forcing = [[forces(0, false), forces(0, true)], [forces(1, false), forces(1, true)]];
            let below = self.first_signal(low).min(self.first_signal(high));
            self.nodes.push(Node {
                level,
                first_signal: if level < self.coins { below } else { level },
                children,
                forcing,
            });
        }
        found.inverted_if(low.is_inverted())
    }

    /// `f` with the variable at `level` false and true, where `f` starts no higher.
    pub fn cofactors(&self, f: Bdd, level: u32) -> [Bdd; 2] {
        let node = self.node(f);
        if node.level == level { node.children.map(|child| child.inverted_if(f.is_inverted())) } else { [f, f] }
    }

    fn cached(&mut self, f: Bdd, other: u32, work: impl FnOnce(&mut Bdds) -> Result<Bdd, Limit>) -> Result<Bdd, Limit> {
        let hash = (u64::from(f.0) << 32 | u64::from(other)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> (64 - CACHE_ENTRIES.ilog2())) as usize & (self.cache.len() - 1);
        if (self.cache[slot].0, self.cache[slot].1) == (f, other) {
            return Ok(self.cache[slot].2);
        }
        self.misses += 1;
        if self.misses == self.cache.len() && self.misses < CACHE_ENTRIES {
            self.cache.extend_from_within(..);
        }
        if self.misses.is_multiple_of(MISSES_BETWEEN_CHECKS) {
            self.limits.check_memory(self.nodes.len() * (size_of::<Node>() + 24))?;
            if self.nodes.len() > self.max_nodes {
                return Err(too_many_nodes());
            } else if self.misses > self.max_misses {
                return Err(Limit::Branches);
            }
        }
        let result = work(self)?;
        self.cache[slot] = (f, other, result);
        Ok(result)
    }

    pub fn and(&mut self, f: Bdd, g: Bdd) -> Result<Bdd, Limit> {
        match (f.min(g), f.max(g)) {
            (f, g) if f == Bdd::FALSE || f == g.inverted_if(true) => Ok(Bdd::FALSE),
            (f, g) if f == Bdd::TRUE || f == g => Ok(g),
            (f, g) => self.cached(f, g.0, |bdds| {
                let level = bdds.level(f).min(bdds.level(g));
                let (f, g) = (bdds.cofactors(f, level), bdds.cofactors(g, level));
                let (low, high) = (bdds.and(f[0], g[0])?, bdds.and(f[1], g[1])?);
                Ok(bdds.decide(level, low, high))
            }),
        }
    }

    pub fn or(&mut self, f: Bdd, g: Bdd) -> Result<Bdd, Limit> {
        Ok(self.and(f.inverted_if(true), g.inverted_if(true))?.inverted_if(true))
    }

    pub fn equal(&mut self, f: Bdd, g: Bdd) -> Result<Bdd, Limit> {
        let (both, neither) = (self.and(f, g)?, self.and(f.inverted_if(true), g.inverted_if(true))?);
        self.or(both, neither)
    }

    /// `f` with each variable at its new level, or for some value if it has none. The new levels keep the order.
    pub fn project(&mut self, f: Bdd, new_level: impl Fn(u32) -> Option<u32>) -> Result<Bdd, Limit> {
        self.project_with(f, &new_level, &mut FxHashMap::default())
    }

    fn project_with(
        &mut self,
        f: Bdd,
        new_level: &dyn Fn(u32) -> Option<u32>,
        done: &mut FxHashMap<Bdd, Bdd>,
    ) -> Result<Bdd, Limit> {
        if let Some(known) = Some(f).filter(|f| f.is_constant()).or_else(|| done.get(&f).copied()) {
            return Ok(known);
        }
        let level = self.level(f);
        let [low, high] = self.cofactors(f, level);
        let (low, high) = (self.project_with(low, new_level, done)?, self.project_with(high, new_level, done)?);
        let result = match new_level(level) {
            Some(level) => self.decide(level, low, high),
            None => self.or(low, high)?,
        };
        done.insert(f, result);
        Ok(result)
    }

    /// The levels that `f` depends on.
    pub fn support(&self, f: Bdd) -> FxHashSet<u32> {
        let (mut seen, mut waiting) = (FxHashSet::default(), vec![f]);
        while let Some(f) = waiting.pop() {
            if !f.is_constant() && seen.insert(f) {
                waiting.extend(self.cofactors(f, self.level(f)));
            }
        }
        seen.into_iter().map(|f| self.level(f)).collect()
    }

    /// Changes a level's value only where that is needed to make `f` true. False if nothing does.
    pub fn satisfy(&self, mut f: Bdd, values: &mut [bool]) -> bool {
        while !f.is_constant() {
            let (sides, value) = (self.cofactors(f, self.level(f)), &mut values[self.level(f) as usize]);
            *value ^= sides[usize::from(*value)] == Bdd::FALSE;
            f = sides[usize::from(*value)];
        }
        f == Bdd::TRUE
    }

    pub fn restrict(&mut self, f: Bdd, level: u32, value: bool) -> Result<Bdd, Limit> {
        let (top, signal) = (self.level(f), self.signal(level));
        if top >= level {
            return Ok(self.cofactors(f, level)[usize::from(value)]);
        }
        if let Some(result) = self.node(f).forcing[usize::from(value)].iter().position(|signals| signals & signal != 0)
        {
            return Ok(Bdd::from(result == 1).inverted_if(f.is_inverted()));
        }
        self.cached(f, RESTRICTION | level << 1 | u32::from(value), |bdds| {
            let [low, high] = bdds.cofactors(f, top);
            let (low, high) = (bdds.restrict(low, level, value)?, bdds.restrict(high, level, value)?);
            Ok(bdds.decide(top, low, high))
        })
    }
}
