//! Reduced ordered decision diagrams with complemented edges (Bryant; Brace, Rudell and Bryant). Equal functions are
//! equal numbers. Nothing is ever freed, so they suit the inputs of one step, not sets of states.

use rustc_hash::FxHashMap;

use crate::limits::{Limit, Limits};

const LEAST_CACHE_ENTRIES: usize = 1 << 16;
const MISSES_BETWEEN_CHECKS: usize = 1 << 13;
const MAX_NODES: usize = 1 << 29;
/// With its entries in the tables.
const BYTES_PER_NODE: usize = 64;

/// A variable's place in the order. Lower levels are read first.
pub type Level = u32;

/// The level of a terminal.
pub const BOTTOM: Level = Level::MAX;

/// Twice a node's number, plus 1 for its complement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Diagram(u32);

impl Diagram {
    /// Terminal 0.
    pub const FALSE: Diagram = Diagram(0);
    pub const TRUE: Diagram = Diagram(1);

    /// Nodes are numbered as they are made, children first.
    pub const fn of_node(node: usize) -> Diagram {
        Diagram(2 * node as u32)
    }

    pub fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn inverted_if(self, invert: bool) -> Diagram {
        Diagram(self.0 ^ u32::from(invert))
    }
}

impl std::ops::Not for Diagram {
    type Output = Diagram;

    fn not(self) -> Diagram {
        self.inverted_if(true)
    }
}

impl From<bool> for Diagram {
    fn from(value: bool) -> Diagram {
        Diagram(value.into())
    }
}

/// A level, the low child, which is never complemented, and the high child. A terminal holds its number instead.
type Node = (Level, [Diagram; 2]);

pub struct Diagrams {
    nodes: Vec<Node>,
    unique: FxHashMap<Node, Diagram>,
    cache: Vec<(Diagram, u32, Diagram)>,
    misses: usize,
    pub limits: Limits,
}

impl Diagrams {
    pub fn new(limits: &Limits) -> Diagrams {
        let (nodes, unique, cache) = Default::default();
        let mut diagrams = Diagrams { nodes, unique, cache, misses: 0, limits: limits.clone() };
        diagrams.terminal(0);
        diagrams
    }

    fn intern(&mut self, node: Node) -> Diagram {
        *self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Diagram::of_node(self.nodes.len() - 1)
        })
    }

    /// For diagrams with other values than false and true. The Boolean operations do not apply to those.
    pub fn terminal(&mut self, number: usize) -> Diagram {
        self.intern((BOTTOM, [Diagram(number as u32); 2]))
    }

    pub fn terminal_number(&self, f: Diagram) -> Option<usize> {
        let (level, [number, _]) = self.nodes[f.node()];
        (level == BOTTOM).then_some(number.0 as usize)
    }

    /// Neither side reads `level` or anything above it.
    pub fn decision(&mut self, level: Level, low: Diagram, high: Diagram) -> Diagram {
        if low == high {
            return low;
        }
        self.intern((level, [low, high].map(|child| child.inverted_if(low.is_inverted()))))
            .inverted_if(low.is_inverted())
    }

    pub fn variable(&mut self, level: Level) -> Diagram {
        self.decision(level, Diagram::FALSE, Diagram::TRUE)
    }

    pub fn level(&self, f: Diagram) -> Level {
        self.nodes[f.node()].0
    }

    /// `f` with the variable at `level` false and true. It reads nothing above that.
    pub fn cofactors(&self, f: Diagram, level: Level) -> [Diagram; 2] {
        let (own_level, children) = self.nodes[f.node()];
        if own_level == level { children.map(|child| child.inverted_if(f.is_inverted())) } else { [f, f] }
    }

    /// The true levels of a path to a terminal other than false. A level is true only where it has to be.
    pub fn example(&self, mut f: Diagram) -> Vec<Level> {
        let mut levels = Vec::new();
        while self.level(f) != BOTTOM {
            let [low, high] = self.cofactors(f, self.level(f));
            if low == Diagram::FALSE {
                levels.push(self.level(f));
                f = high;
            } else {
                f = low;
            }
        }
        levels
    }

    fn cached(
        &mut self,
        f: Diagram,
        other: u32,
        compute: impl FnOnce(&mut Diagrams) -> Result<Diagram, Limit>,
    ) -> Result<Diagram, Limit> {
        if self.cache.len() < self.nodes.len() {
            self.cache = vec![Default::default(); self.nodes.len().next_power_of_two().max(LEAST_CACHE_ENTRIES)];
        }
        let hash = (u64::from(f.0) << 32 | u64::from(other)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> (64 - self.cache.len().ilog2())) as usize;
        if (self.cache[slot].0, self.cache[slot].1) == (f, other) {
            return Ok(self.cache[slot].2);
        }
        self.misses += 1;
        if self.misses.is_multiple_of(MISSES_BETWEEN_CHECKS) {
            self.limits.check_memory(self.nodes.len() * BYTES_PER_NODE)?;
            if self.nodes.len() > MAX_NODES {
                return Err(Limit::Other("one step tells too many inputs apart".to_owned()));
            }
        }
        let result = compute(self)?;
        self.cache[slot] = (f, other, result);
        Ok(result)
    }

    pub fn and(&mut self, f: Diagram, g: Diagram) -> Result<Diagram, Limit> {
        match (f.min(g), f.max(g)) {
            (f, g) if f == Diagram::FALSE || f == !g => Ok(Diagram::FALSE),
            (f, g) if f == Diagram::TRUE || f == g => Ok(g),
            (f, g) => self.cached(f, g.0, |diagrams| {
                let level = diagrams.level(f).min(diagrams.level(g));
                let (f, g) = (diagrams.cofactors(f, level), diagrams.cofactors(g, level));
                let (low, high) = (diagrams.and(f[0], g[0])?, diagrams.and(f[1], g[1])?);
                Ok(diagrams.decision(level, low, high))
            }),
        }
    }

    pub fn or(&mut self, f: Diagram, g: Diagram) -> Result<Diagram, Limit> {
        Ok(!self.and(!f, !g)?)
    }
}
