//! The nodes: one array, and for each level a table that keeps its nodes unique.
//!
//! A node keeps its number and its function for as long as it lives, also when the order changes.

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;

use super::Variable;

/// The level of a constant, below every variable.
pub const BOTTOM: u32 = u32::MAX;
/// An edge fits in this many bits, which leaves the memo room for an operation.
pub const EDGE_BITS: u32 = 30;

/// Twice a node's number, and 1 more for its complement. It stays valid until the next collection.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge(pub u32);

pub const YES: Edge = Edge(0);
pub const NO: Edge = Edge(1);

impl Edge {
    #[inline]
    pub fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline]
    pub fn is_complement(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline]
    pub fn inverted_if(self, invert: bool) -> Edge {
        Edge(self.0 ^ u32::from(invert))
    }
}

#[inline]
pub fn not(edge: Edge) -> Edge {
    edge.inverted_if(true)
}

#[derive(Clone, Copy)]
struct Node {
    /// In a free node, the number of the next free one, or 0.
    level: u32,
    /// Low and high. The low one is never a complement.
    sides: [Edge; 2],
}

#[inline]
fn hash([low, high]: [Edge; 2]) -> u32 {
    let product = (u64::from(low.0) << 32 | u64::from(high.0)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((product ^ product >> 32).wrapping_mul(0xc2b2_ae3d_27d4_eb4f) >> 32) as u32
}

/// A node in the table of its level. With its hash at hand, a table grows without reading the nodes.
#[derive(Clone, Copy)]
struct Listed {
    node: u32,
    hash: u32,
}

/// A table reads both the lowest and the highest bits.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn hasher(listed: &Listed) -> u64 {
    spread(listed.hash)
}

#[inline]
fn list(table: &mut HashTable<Listed>, node: u32, sides: [Edge; 2]) {
    let listed = Listed { node, hash: hash(sides) };
    table.insert_unique(hasher(&listed), listed, hasher);
}

pub struct Store {
    /// Node 0 is the constant.
    nodes: Vec<Node>,
    first_free: u32,
    len: usize,
    tables: Vec<HashTable<Listed>>,
    variable_at: Vec<Variable>,
    level_of: Vec<u32>,
    /// Empty between walks, so that each costs only as much as its diagram.
    seen: FixedBitSet,
}

/// How often each node is referred to, so that reordering knows at once which ones it has made garbage.
pub struct References {
    counts: Vec<u32>,
    /// The nodes that have lived all along.
    pub survivors: FixedBitSet,
}

impl Store {
    pub fn new(variables: u32) -> Store {
        Store {
            nodes: vec![Node { level: BOTTOM, sides: [YES; 2] }],
            first_free: 0,
            len: 0,
            tables: vec![HashTable::new(); variables as usize],
            variable_at: (0..variables).collect(),
            level_of: (0..variables).collect(),
            seen: FixedBitSet::new(),
        }
    }

    /// Garbage included.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + self.tables.iter().map(HashTable::allocation_size).sum::<usize>()
    }

    pub fn width(&self, level: u32) -> usize {
        self.tables[level as usize].len()
    }

    pub fn level_of_variable(&self, variable: Variable) -> u32 {
        self.level_of[variable as usize]
    }

    #[inline]
    pub fn variable_at(&self, level: u32) -> Variable {
        self.variable_at[level as usize]
    }

    /// The level of its first variable, and its low and high sides. A constant is both its sides.
    #[inline]
    pub fn open(&self, edge: Edge) -> (u32, [Edge; 2]) {
        let Node { level, sides: [low, high] } = self.nodes[edge.node()];
        (level, [low.inverted_if(edge.is_complement()), high.inverted_if(edge.is_complement())])
    }

    /// One edge to each node that the root reaches, other than the constant.
    pub fn nodes_of(&mut self, root: Edge) -> Vec<Edge> {
        self.seen.grow(self.nodes.len());
        let (mut found, mut sides, mut opened) = (Vec::new(), [root; 2], 0);
        loop {
            found.extend(sides.into_iter().filter(|side| side.node() != 0 && !self.seen.put(side.node())));
            let Some(edge) = found.get(opened) else { break };
            (sides, opened) = (self.nodes[edge.node()].sides, opened + 1);
        }
        found.iter().for_each(|edge| self.seen.remove(edge.node()));
        found
    }

    /// The function that tests a level above both sides.
    #[inline]
    pub fn decide(&mut self, level: u32, low: Edge, high: Edge) -> Edge {
        if low == high {
            return low;
        }
        let invert = low.is_complement();
        let sides = [low.inverted_if(invert), high.inverted_if(invert)];
        let is_same = |listed: &Listed| self.nodes[listed.node as usize].sides == sides;
        let known = self.tables[level as usize].find(spread(hash(sides)), is_same).map(|listed| listed.node);
        let node = known.unwrap_or_else(|| self.add(Node { level, sides }));
        Edge(node << 1).inverted_if(invert)
    }

    #[inline]
    fn add(&mut self, node: Node) -> u32 {
        if self.first_free == 0 {
            self.lengthen();
        }
        let number = self.first_free;
        self.first_free = std::mem::replace(&mut self.nodes[number as usize], node).level;
        list(&mut self.tables[node.level as usize], number, node.sides);
        self.len += 1;
        number
    }

    /// By less than doubling, since memory that is only reserved counts against some limits.
    #[cold]
    fn lengthen(&mut self) {
        let first = self.nodes.len() as u32;
        let end = first + first / 4 + 64;
        assert!(end < 1 << (EDGE_BITS - 1), "the bound on nodes is far lower");
        self.nodes.reserve_exact((end - first) as usize);
        self.nodes.extend((first + 1..end).chain([0]).map(|next| Node { level: next, sides: [YES; 2] }));
        self.first_free = first;
    }

    fn release(&mut self, node: u32) {
        self.nodes[node as usize].level = std::mem::replace(&mut self.first_free, node);
    }

    /// Frees every node that the roots do not reach, and gives the others.
    pub fn collect(&mut self, roots: impl Iterator<Item = Edge>) -> FixedBitSet {
        let (mut live, mut pending) = (FixedBitSet::with_capacity(self.nodes.len()), Vec::from_iter(roots));
        live.insert(0);
        while let Some(edge) = pending.pop() {
            if !live.put(edge.node()) {
                pending.extend(self.nodes[edge.node()].sides);
            }
        }
        for table in &mut self.tables {
            // A level is likely to grow as wide again.
            let width = table.len();
            table.clear();
            table.shrink_to(width, hasher);
        }
        (self.first_free, self.len) = (0, live.count_ones(1..));
        for number in (1..self.nodes.len() as u32).rev() {
            if live.contains(number as usize) {
                let Node { level, sides } = self.nodes[number as usize];
                list(&mut self.tables[level as usize], number, sides);
            } else {
                self.release(number);
            }
        }
        live
    }

    /// The store holds no garbage.
    pub fn count_references(&mut self, roots: impl Iterator<Item = Edge>) -> References {
        let (mut counts, mut survivors) = (vec![0; self.nodes.len()], FixedBitSet::with_capacity(self.nodes.len()));
        survivors.insert(0);
        roots.for_each(|root| counts[root.node()] = 1);
        for table in &mut self.tables {
            table.shrink_to_fit(hasher);
            for &Listed { node, .. } in table.iter() {
                survivors.insert(node as usize);
                self.nodes[node as usize].sides.iter().for_each(|side| counts[side.node()] += 1);
            }
        }
        References { counts, survivors }
    }

    /// As [`Store::decide`], for one more reference.
    fn refer_to(&mut self, level: u32, low: Edge, high: Edge, counts: &mut Vec<u32>) -> Edge {
        let (before, edge) = (self.len, self.decide(level, low, high));
        if self.len > before {
            counts.resize(self.nodes.len(), 0);
            counts[low.node()] += 1;
            counts[high.node()] += 1;
        }
        counts[edge.node()] += 1;
        edge
    }

    /// Exchanges a level with the one below it, and leaves no garbage.
    pub fn swap_levels(&mut self, upper: u32, References { counts, survivors }: &mut References) {
        let lower = upper + 1;
        self.tables.swap(upper as usize, lower as usize);
        self.variable_at.swap(upper as usize, lower as usize);
        for level in [upper, lower] {
            self.level_of[self.variable_at[level as usize] as usize] = level;
        }

        // A node that reads the rising variable stays where it is, and will test that one. The others sink.
        let mut staying = Vec::new();
        self.tables[lower as usize].retain(|&mut Listed { node, .. }| {
            let stays = self.nodes[node as usize].sides.iter().any(|side| self.nodes[side.node()].level == lower);
            if stays {
                staying.push(node);
            } else {
                self.nodes[node as usize].level = lower;
            }
            !stays
        });
        for &node in &staying {
            let [low, high] = self.nodes[node as usize].sides.map(|side| {
                counts[side.node()] -= 1;
                let (level, sides) = self.open(side);
                if level == lower { sides } else { [side; 2] }
            });
            self.nodes[node as usize].sides = [0, 1].map(|side| self.refer_to(lower, low[side], high[side], counts));
        }

        // The new nodes refer to all that an unused one did, so nothing further down becomes garbage.
        let mut risen = std::mem::take(&mut self.tables[upper as usize]);
        risen.retain(|&mut Listed { node, .. }| {
            let is_used = counts[node as usize] > 0;
            if is_used {
                self.nodes[node as usize].level = upper;
            } else {
                self.nodes[node as usize].sides.iter().for_each(|side| counts[side.node()] -= 1);
                survivors.grow(self.nodes.len());
                survivors.remove(node as usize);
                self.release(node);
                self.len -= 1;
            }
            is_used
        });
        risen.reserve(staying.len(), hasher);
        for node in staying {
            list(&mut risen, node, self.nodes[node as usize].sides);
        }
        self.tables[upper as usize] = risen;
        for table in &mut self.tables[upper as usize..=lower as usize] {
            table.shrink_to(4 * table.len(), hasher);
        }
    }
}
